#include "common/signals.h"
#include "jaild/witness.h"
#include "tests/unit/unit.h"

/* Setting the default action of one of these discards it, even while it is blocked. */
static const int ignored_by_default[] = { SIGCHLD, SIGCONT, SIGURG, SIGWINCH };

/* A child that is quick has ended before the witness starts, and its SIGCHLD is the only news of that. */
START_TEST(a_signal_that_came_before_the_witness_stays_pending)
{
	sigset_t all, before;
	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, &before);
	kill(getpid(), ignored_by_default[_i]);
	struct witness witness;
	witness_start(&witness);
	bool was_pending = signal_take(ignored_by_default[_i], NULL);
	witness_stop(&witness);
	sigprocmask(SIG_SETMASK, &before, NULL);
	ck_assert(was_pending);
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, a_signal_that_came_before_the_witness_stays_pending, 0, COUNT(ignored_by_default));
}
