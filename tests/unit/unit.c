#include "tests/unit/unit.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
	HANG_SECONDS = 120,
	TEXT_MAX = 16384
};

bool bytes_equal(struct bytes a, struct bytes b)
{
	return a.len == b.len && (!a.len || memcmp(a.at, b.at, a.len) == 0);
}

struct address address_of(const char *text)
{
	struct address address;
	ck_assert_msg(address_parse(text, &address), "%s is no address", text);
	return address;
}

struct destination destination_of(const char *text)
{
	struct destination to;
	ck_assert_msg(destination_parse(bytes_of(text), 443, &to), "%s is no destination", text);
	return to;
}

static void add_rules(struct ruleset *set, struct bytes rules)
{
	struct fault fault;
	for (struct bytes rule; bytes_word(&rules, " ", &rule);)
		ck_assert_msg(policy_add(set, rule, &fault) == 0, "%s", fault.cause);
}

struct policy policy_of(const char *allow, const char *deny)
{
	struct policy policy = { 0 };
	add_rules(&policy.allow, bytes_of(allow));
	add_rules(&policy.deny, bytes_of(deny));
	policy_seal(&policy);
	return policy;
}

const char *spelling_of(const struct destination *to)
{
	static char text[DESTINATION_TEXT_MAX];
	return host_port_format(to->host, to->port, text);
}

const char *rules_of(const struct ruleset *set)
{
	static char text[TEXT_MAX];
	text[0] = '\0';
	for (size_t i = 0; i < set->count; i++) {
		size_t used = strlen(text);
		snprintf(text + used, sizeof(text) - used, "%s%s", i ? " " : "", set->entries[i].rule.text);
	}
	return text;
}

const char *repeated(const char *before, const char *part, size_t count, const char *after)
{
	static char text[TEXT_MAX];
	ck_assert_uint_lt(strlen(before) + count * strlen(part) + strlen(after), sizeof(text));
	char *end = stpcpy(text, before);
	while (count--)
		end = stpcpy(end, part);
	stpcpy(end, after);
	return text;
}

const char *file_of(const char *text)
{
	static char path[sizeof("/proc/self/fd/-2147483648")];
	int fd = memfd_create("unit", MFD_CLOEXEC);
	ck_assert_int_eq(write(fd, text, strlen(text)), strlen(text));
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	return path;
}

void assert_needs_all(enum parse (*parse)(struct bytes *in, void *out), struct bytes message, void *out)
{
	for (size_t length = 0; length < message.len; length++) {
		struct bytes in = { message.at, length };
		ck_assert_int_eq(parse(&in, out), PARSE_NEED_MORE);
		ck_assert(in.at == message.at && in.len == length);
	}
	ck_assert_int_eq(parse(&message, out), PARSE_DONE);
	ck_assert_uint_eq(message.len, 0);
}

unsigned random_below(unsigned limit)
{
	static unsigned short state[3] = { 1, 2, 3 };
	return (unsigned)(erand48(state) * limit);
}

int main(void)
{
	TCase *tests = tcase_create("unit");
	tcase_set_timeout(tests, HANG_SECONDS);
	add_tests(tests);
	Suite *suite = suite_create(program_invocation_short_name);
	suite_add_tcase(suite, tests);
	SRunner *runner = srunner_create(suite);
	srunner_run_all(runner, CK_ENV);
	bool passed = srunner_ntests_run(runner) > 0 && srunner_ntests_failed(runner) == 0;
	srunner_free(runner);
	return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
