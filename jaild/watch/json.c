/* jaild watch --json: one object a line on stdout, and one answer a line on stdin. */
#include "jaild/report/log.h"
#include "jaild/report/say.h"
#include "jaild/watch/view.h"

#include <string.h>

enum {
	ANSWER_LINE_MAX = 4096
};

static struct {
	struct channel *jail;
	char line[ANSWER_LINE_MAX];
	size_t length; /* beyond the buffer for a line that is too long */
} state;

static void start(struct ev_loop *loop, struct channel *jail)
{
	state.jail = jail;
}

static void show_attempt(const struct event *event)
{
	json_auto_t *object = log_object(event);
	log_print(object);
}

static void show_question(uint32_t id, const struct event *event)
{
	json_auto_t *object = log_object(event);
	json_object_set_new(object, "verdict", json_string("ask"));
	json_object_set_new(object, "id", json_integer(id));
	log_print(object);
}

static void withdraw_question(uint32_t id)
{
}

static void show_notice(const char *text)
{
	say("%s", text);
}

static bool send_answer(struct bytes line)
{
	json_auto_t *object = json_loadb((const char *)line.at, line.len, JSON_REJECT_DUPLICATES, NULL);
	json_int_t id;
	const char *word;
	if (json_unpack(object, "{s:I, s:s}", "id", &id, "answer", &word) < 0 || id < 0 || id > UINT32_MAX)
		return false;
	for (enum choice choice = 0; choice < CHOICES; choice++) {
		if (strcmp(word, choice_words[choice]) == 0) {
			channel_send(state.jail,
			             &(struct message){ MSG_DECISION, .decision = { (uint32_t)id, choice } }, NULL);
			return true;
		}
	}
	return false;
}

static void end_line(void)
{
	struct bytes line = { (const uint8_t *)state.line, state.length };
	if (line.len > sizeof(state.line) || (bytes_trim(line).len && !send_answer(line)))
		say("ignored a line that is not {\"id\": N, \"answer\": \"once\"}, with \"once\", \"always\" or "
		    "\"no\"");
	state.length = 0;
}

static void take_input(struct bytes input)
{
	if (!input.len)
		end_line();
	for (uint8_t byte; bytes_u8(&input, &byte);) {
		if (byte == '\n')
			end_line();
		else if (state.length++ < sizeof(state.line))
			state.line[state.length - 1] = (char)byte;
	}
}

static void finish(void)
{
}

const struct watch_view json_view = { start,       show_attempt, show_question, withdraw_question,
	                              show_notice, take_input,   finish };
