#include "common/fd.h"
#include "common/polling.h"
#include "tests/unit/unit.h"

#include <sys/eventfd.h>

static const char IDLE[] = "0.20 0.18 0.12 4/900 4711\n", BUSY[] = "0.20 0.18 0.12 5/900 4711\n";
static const double SOON = 50e-6, LATE = 300e-6;

static struct polling polling;
static double now;

static void set_load(const char *text)
{
	polling.load = fd_of_bytes(text, strlen(text));
	ck_assert_int_ge(polling.load, 0);
}

static void start_on_four_cores(const char *load)
{
	polling = (struct polling){ .cores = 4 };
	now = 1000;
	set_load(load);
}

/* Returns after how many of the events the loop would poll. */
static int serve(int events, double gap)
{
	int polls = 0;
	for (int i = 0; i < events; i++) {
		polling_note_event(&polling, now += gap);
		polls += polling_is_worthwhile(&polling, now);
	}
	return polls;
}

START_TEST(it_polls_in_a_quick_exchange_and_only_briefly_after_the_last_event)
{
	start_on_four_cores(IDLE);
	ck_assert_int_eq(serve(10, SOON), 0);
	serve(10, SOON);
	ck_assert_int_eq(serve(1000, SOON), 1000);
	ck_assert(polling_is_worthwhile(&polling, now + 199e-6));
	ck_assert(!polling_is_worthwhile(&polling, now + 201e-6));
}
END_TEST

START_TEST(a_pause_does_not_end_it_but_slow_traffic_does)
{
	start_on_four_cores(IDLE);
	serve(100, SOON);
	ck_assert_int_eq(serve(1, 1) + serve(10, SOON), 11);
	ck_assert_int_eq(serve(1000, LATE), 4);
}
END_TEST

START_TEST(quick_answers_to_slow_requests_never_start_it)
{
	start_on_four_cores(IDLE);
	for (int i = 0; i < 1000; i++)
		ck_assert_int_eq(serve(1, LATE) + serve(1, SOON), 0);
}
END_TEST

START_TEST(it_gives_way_within_3_ms_when_the_cores_are_wanted_and_comes_back)
{
	start_on_four_cores(IDLE);
	serve(100, SOON);
	set_load(BUSY);
	serve(61, SOON);
	ck_assert_int_eq(serve(1000, SOON), 0);
	set_load(IDLE);
	serve(21, SOON);
	ck_assert_int_eq(serve(1000, SOON), 1000);
}
END_TEST

static const char *const no_spare_core[] = { BUSY, "", "0.00 0.00 0.00 0/0 0\n", "4/900", "0.20 0.18 0.12 4" };

START_TEST(it_never_starts_on_a_machine_that_is_busy_or_does_not_say)
{
	start_on_four_cores(no_spare_core[_i]);
	ck_assert_int_eq(serve(1000, SOON), 0);
}
END_TEST

static void on_ready(struct ev_loop *loop, ev_io *watcher, int events)
{
}

/* Either loop would never end if the polling did not start, or did not stop. */
START_TEST(a_real_loop_stays_awake_after_a_run_of_events_and_then_sleeps)
{
	struct ev_loop *loop = loop_new();
	start_on_four_cores(IDLE);
	polling_attach(&polling, loop);
	ev_io always;
	ev_io_init(&always, on_ready, eventfd(1, 0), EV_READ);
	ev_io_start(loop, &always);
	while (!ev_is_active(&polling.awake))
		ev_run(loop, EVRUN_ONCE);
	ev_io_stop(loop, &always);
	while (ev_is_active(&polling.awake))
		ev_run(loop, EVRUN_NOWAIT);
	ck_assert(!polling.has_new_event);
	ev_loop_destroy(loop);
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_test(tests, a_real_loop_stays_awake_after_a_run_of_events_and_then_sleeps);
	tcase_add_test(tests, it_polls_in_a_quick_exchange_and_only_briefly_after_the_last_event);
	tcase_add_test(tests, a_pause_does_not_end_it_but_slow_traffic_does);
	tcase_add_test(tests, quick_answers_to_slow_requests_never_start_it);
	tcase_add_test(tests, it_gives_way_within_3_ms_when_the_cores_are_wanted_and_comes_back);
	tcase_add_loop_test(tests, it_never_starts_on_a_machine_that_is_busy_or_does_not_say, 0, COUNT(no_spare_core));
}
