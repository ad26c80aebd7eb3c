#include "nsbridge/write_reports.h"

struct held_write {
	struct write_reports *reports;
	uint32_t id, receipt;
	ev_timer release;
};

static void answer(struct events *events, uint32_t id)
{
	if (id)
		channel_send(events->gate, &(struct message){ MSG_ANSWER, .answer = { id } }, NULL);
}

static void on_release(struct ev_loop *loop, ev_timer *timer, int revents)
{
	struct held_write *held = timer->data;
	ev_timer_stop(loop, timer);
	events_stop_waiting(held->reports->events, held->receipt);
	answer(held->reports->events, held->id);
	held->reports->held--;
	free(held);
}

void write_reports_on_write(struct write_reports *reports, const struct write_report *write)
{
	struct event event = { OUTCOME_DENY,
		               ROUTE_WRITE,
		               write->reason,
		               write->caller,
		               write->path,
		               .rule = write->rule,
		               .to_allow = write->to_allow };
	if (write->reason == REASON_LEARNED) {
		event.outcome = OUTCOME_ALLOW;
		events_send(reports->events, &event);
		return;
	}
	struct held_write *held = write->id && reports->held < SLOTS_MAX ? malloc(sizeof(*held)) : NULL;
	if (!held) {
		events_send_denial(reports->events, &event, NULL);
		answer(reports->events, write->id);
		return;
	}
	*held = (struct held_write){ reports, write->id };
	ev_init(&held->release, on_release);
	held->release.data = held;
	reports->held++;
	held->receipt = events_send_denial(reports->events, &event, &held->release);
}
