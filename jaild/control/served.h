/* What the launcher keeps of the control socket and of each client that it serves, and its replies. See server.h. */
#pragma once

#include "common/slots.h"
#include "jaild/control/questions.h"
#include "jaild/control/status.h"
#include "jaild/control/unrelayed.h"
#include "jaild/report/report.h"

struct control_config {
	struct options *options;
	struct report *report;
	struct channel *bridge, *gate;
	struct roots *roots;
	struct agent_session *agent; /* or NULL */
	void (*wake)(void *owner);   /* the gate and the bridge, which the jail may have stopped */
	void (*stop)(void *owner);   /* the jail */
	void *owner;
};

/* Starts zeroed. */
struct control {
	struct control_config config;
	struct ev_loop *loop;
	int listener;
	ev_io arrivals;
	ev_timer pause;
	struct channel spawner;
	struct slots numbers;
	LIST_HEAD(, control_client) clients;
	struct changes changes;
	struct watchers watchers;
	struct open_questions questions;
	struct unrelayed unrelayed;
	bool has_lost_track;
	struct status status;
};

struct control_client {
	LIST_ENTRY(control_client) link;
	struct control *control;
	uint32_t id;
	struct channel channel;
	ev_timer deadline;
	bool has_asked_to_stop;
	bool awaits_end; /* of the jail: it watches, runs a command or has asked to stop */
	int monitor;     /* its channel to a monitor, until the gate has checked the files; or -1 */

	struct policy_change change;
	json_t *document;            /* a status that waits for its connections, or rulings that wait for more */
	struct path_inquiry inquiry; /* it owns the path, which is NULL unless the client has asked that */
	struct watcher watcher;
	struct hearer hearer;
	bool is_hearer;
};

void served_stop_hearing(struct control_client *client);
/* Sends the fault and hangs up. Any further message that the client has sent already is not handled. */
void served_refuse(struct control_client *client, const struct fault *fault);
void served_reply_done(struct control_client *client, bool has_ended);
void served_reply_text(struct control_client *client, const char *json);
void served_reply_document(struct control_client *client);
void served_await_sync(struct control_client *client, enum sync_purpose purpose);
void served_check_files(const struct control_client *client);
