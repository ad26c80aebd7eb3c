#include "nsbridge/hub.h"

#include <stdio.h>
#include <string.h>

/* The signal may be the very one that ended the command, so what can be delivered at once still is. */
static const double ABANDON_SECONDS = 0.2;

bool hub_is_own_name(const struct hub *hub, const char *name)
{
	return strcmp(name, hub->hostname) == 0 && !ruleset_find_name(&hub->policy->allow, name, 1, true);
}

const char *hub_notice(struct hub *hub, enum notice notice, const char *text)
{
	if (!hub->noticed[notice])
		channel_send(&hub->launcher, &(struct message){ .type = MSG_NOTICE, .text = text }, NULL);
	hub->noticed[notice] = true;
	return text;
}

bool hub_has_room(struct hub *hub)
{
	if (hub->job_count < hub->job_limit)
		return true;
	char text[160];
	snprintf(text, sizeof(text), "%zu connections are open, which is the limit%s; new ones fail until some close",
	         hub->job_limit, hub->job_limit < CONNECTIONS_MAX ? " under this 'ulimit -Hn'" : "");
	hub_notice(hub, NOTICE_CONNECTIONS, text);
	return false;
}

void job_start(struct hub *hub, struct job *job, void (*drain)(void *owner), void *owner)
{
	*job = (struct job){ .drain = drain, .owner = owner };
	LIST_INSERT_HEAD(&hub->jobs, job, link);
	hub->job_count++;
}

static void stop_if_drained(struct hub *hub)
{
	if (hub->draining && hub->job_count == 0)
		ev_break(hub->loop, EVBREAK_ALL);
}

void job_end(struct hub *hub, struct job *job)
{
	LIST_REMOVE(job, link);
	hub->job_count--;
	stop_if_drained(hub);
}

void hub_drain(struct hub *hub)
{
	hub->draining = true;
	for (struct job *job = LIST_FIRST(&hub->jobs), *next; job; job = next) {
		next = LIST_NEXT(job, link);
		job->drain(job->owner);
	}
	stop_if_drained(hub);
}

static void on_abandon(struct ev_loop *loop, ev_timer *timer, int events)
{
	struct hub *hub = timer->data;
	hub->abandoning = true;
	hub_notice(hub, NOTICE_UNDELIVERED, "stopped waiting, so not all that the command sent was delivered");
	hub_drain(hub);
}

void hub_abandon(struct hub *hub)
{
	if (ev_is_active(&hub->abandon))
		return;
	ev_init(&hub->abandon, on_abandon);
	hub->abandon.data = hub;
	timer_restart(hub->loop, &hub->abandon, ABANDON_SECONDS);
}
