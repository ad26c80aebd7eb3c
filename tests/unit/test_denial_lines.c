#include "jaild/report/denial_lines.h"
#include "tests/unit/unit.h"

static const struct policy policy;
static struct denial_lines denials = { &policy };
static char line[SAY_LINE_MAX];

static bool is_told(pid_t pid, uint16_t port, double now)
{
	struct event event = { OUTCOME_DENY, ROUTE_SOCKET, REASON_NO_RULE, { pid, "curl" }, "a.test",
		               port,         "",           .to_allow = "" };
	return denial_lines_next(&denials, &event, now, line);
}

START_TEST(a_repeat_is_told_for_a_new_process_and_after_the_window)
{
	ck_assert(is_told(1, 80, 100));
	ck_assert(!is_told(1, 80, 100 + DENIAL_WINDOW_SECONDS - 0.1));
	ck_assert(is_told(2, 80, 100 + DENIAL_WINDOW_SECONDS - 0.1));
	ck_assert(is_told(1, 80, 100 + DENIAL_WINDOW_SECONDS));
	ck_assert_ptr_null(denial_lines_rest(&denials, line));
}
END_TEST

START_TEST(a_process_over_its_cap_silences_no_other_and_is_counted_once)
{
	for (int port = 1; port <= DENIAL_LINES_PER_PROCESS + 3; port++)
		ck_assert_int_eq(is_told(1, port, 100), port <= DENIAL_LINES_PER_PROCESS);
	ck_assert(!is_told(1, DENIAL_LINES_PER_PROCESS + 1, 100));
	ck_assert(is_told(2, 1, 100));
	ck_assert_ptr_nonnull(denial_lines_rest(&denials, line));
	assert_holds(line, "denied 3 more destinations");
	ck_assert_ptr_null(denial_lines_rest(&denials, line));
}
END_TEST

START_TEST(each_window_has_its_share_of_lines_however_many_came_before)
{
	for (int window = 0; window < 10; window++) {
		int told = 0;
		for (pid_t pid = 1; pid <= 2 * DENIAL_LINES_MAX; pid++)
			told += is_told(pid, 80, 100 + window * DENIAL_WINDOW_SECONDS);
		ck_assert_int_eq(told, DENIAL_LINES_MAX);
	}
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_test(tests, a_repeat_is_told_for_a_new_process_and_after_the_window);
	tcase_add_test(tests, a_process_over_its_cap_silences_no_other_and_is_counted_once);
	tcase_add_test(tests, each_window_has_its_share_of_lines_however_many_came_before);
}
