#include "jaild/watch/view.h"
#include "tests/unit/unit.h"

static void on_decision(void *answers, const struct message *message, int *fd)
{
	strncat(answers, choice_words[message->decision.choice], 1);
}

/* Each word of `typed` is one read of the keyboard. */
static const struct {
	const char *typed, *answers;
} typings[] = {
	{ "n n a o", "nnao" },  { "n o", "n" },        { "N O", "n" },    { "o n c e", "o" },
	{ "a l w a y s", "a" }, { "al ways o", "ao" }, { "n o o", "no" }, { "n \n o", "no" },
	{ "no\n o", "no" },     { "noa", "n" },        { "\033[A", "" },  { "\na", "a" },
};

/* The loop never runs, so its clock stands still. */
START_TEST(an_answer_that_is_spelled_out_settles_only_one_question)
{
	static const struct message_rule rules[] = { { MSG_DECISION, PHASE_SERVING, on_decision } };
	static const struct protocol protocol = { rules, COUNT(rules) };
	static struct ev_loop *loop;
	struct channel watch, jail;
	char answers[16] = "";
	int one, other;
	ck_assert(freopen("/dev/null", "r", stdin) && freopen("/dev/null", "w", stdout) && (loop = loop_new()));
	ck_assert_int_eq(channel_pair(&one, &other, &(struct fault){ 0 }), 0);
	channel_open(&watch, &one, &protocol, NULL);
	channel_open(&jail, &other, &protocol, answers);
	screen_view.start(loop, &watch);
	for (uint16_t id = 1; id < 10; id++)
		screen_view.show_question(id, &(struct event){ .subject = "a.test", .port = id });
	for (const char *keys = typings[_i].typed; *keys; keys += *keys == ' ') {
		size_t length = strcspn(keys, " ");
		screen_view.take_input((struct bytes){ (const uint8_t *)keys, length });
		keys += length;
	}
	channel_catch_up(&jail);
	ck_assert_str_eq(answers, typings[_i].answers);
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, an_answer_that_is_spelled_out_settles_only_one_question, 0, COUNT(typings));
}
