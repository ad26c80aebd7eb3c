#include "jaild/control/server.h"

#include "common/fd.h"
#include "common/process.h"
#include "jaild/control/agent_requests.h"
#include "jaild/control/peer.h"
#include "jaild/roots/entry.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

static const double PAUSE_SECONDS = 0.1; /* out of descriptors, a listener stays readable and would spin */

static void client_free(void *owner)
{
	struct control_client *client = owner;
	struct control *control = client->control;
	if (client->watcher.channel) {
		LIST_REMOVE(&client->watcher, link);
		open_questions_drop_if_unwatched(&control->questions);
	}
	served_stop_hearing(client);
	fd_close(&client->monitor);
	ev_timer_stop(control->loop, &client->deadline);
	channel_close(&client->channel);
	policy_change_free(&client->change);
	json_decref(client->document);
	free((char *)client->inquiry.path);
	slots_remove(&control->numbers, client->id);
	LIST_REMOVE(client, link);
	free(client);
}

static void tell(struct control_client *client, const char *text)
{
	channel_send(&client->channel, &(struct message){ MSG_NOTICE, .notice = { text } }, NULL);
}

static void tell_warnings(struct control_client *client, const struct warnings *warnings)
{
	for (size_t i = 0; i < warnings->count; i++)
		tell(client, warnings->texts[i]);
	if (!warnings->left_out)
		return;
	char text[64];
	snprintf(text, sizeof(text), "and %zu more such warning%s", warnings->left_out,
	         warnings->left_out == 1 ? "" : "s");
	tell(client, text);
}

static void on_change(void *owner, const struct message *message, int *fd)
{
	struct control_client *client = owner;
	struct fault fault;
	if (policy_change_add(&client->change, message->change.verb, message->change.rule, &fault) < 0)
		served_refuse(client, &fault);
}

static void on_commit(void *owner, const struct message *message, int *fd)
{
	struct control_client *client = owner;
	struct fault fault;
	struct warnings warnings = { 0 };
	if (changes_commit(&client->control->changes, &client->change, &warnings, &fault) < 0)
		served_refuse(client, &fault);
	else
		served_await_sync(client, SYNC_CHANGE);
	tell_warnings(client, &warnings);
	warnings_free(&warnings);
}

static void on_publish(void *owner, const struct message *message, int *fd)
{
	struct control_client *client = owner;
	struct fault fault;
	if (changes_publish(&client->control->changes, message->publish.text, &fault) < 0)
		served_refuse(client, &fault);
	else
		served_await_sync(client, SYNC_CHANGE);
}

static void on_status(void *owner, const struct message *message, int *fd)
{
	struct control_client *client = owner;
	client->document = (message->status.is_brief ? status_brief : status_whole)(&client->control->status);
	if (message->status.is_brief)
		served_reply_document(client);
	else
		served_await_sync(client, SYNC_STATUS);
}

static void on_stop(void *owner, const struct message *message, int *fd)
{
	struct control_client *client = owner;
	client->awaits_end = client->has_asked_to_stop = true;
	client->control->config.stop(client->control->config.owner);
}

static void on_watch(void *owner, const struct message *message, int *fd)
{
	struct control_client *client = owner;
	client->awaits_end = true;
	client->watcher = (struct watcher){ .channel = &client->channel, .is_attendant = message->type == MSG_ATTEND };
	client->watcher.is_asked =
	        client->watcher.is_attendant || client->control->config.options->on_deny == ON_DENY_ASK;
	LIST_INSERT_HEAD(&client->control->watchers, &client->watcher, link);
	channel_send(&client->channel, &(struct message){ MSG_READY }, NULL);
	if (client->watcher.is_asked)
		open_questions_show(&client->control->questions, &client->channel);
}

static void on_attend(void *owner, const struct message *message, int *fd)
{
	struct control_client *client = owner;
	if (watchers_find_attendant(&client->control->watchers))
		channel_hang_up(&client->channel);
	else
		on_watch(owner, message, fd);
}

static void on_decision(void *owner, const struct message *message, int *fd)
{
	struct control_client *client = owner;
	struct fault fault;
	if (!client->watcher.channel || client->channel.backlog_bytes > WATCHER_DROPPED_BYTES)
		channel_hang_up(&client->channel);
	else if (open_questions_answer(&client->control->questions, message->decision.id, message->decision.choice,
	                               &fault) < 0)
		tell(client, fault.cause);
}

static void on_hear(void *owner, const struct message *message, int *fd)
{
	struct control_client *client = owner;
	fd_close(&client->hearer.fd);
	client->hearer.fd = fd_move(fd);
}

static void on_launch(void *owner, const struct message *message, int *fd)
{
	struct control_client *client = owner;
	struct roots *roots = client->control->config.roots;
	struct fault fault;
	if (roots->added && launch_revise(*fd, entry_revise, roots, &fault) < 0)
		served_refuse(client, &fault);
}

static void spawn(struct control_client *client)
{
	struct control *control = client->control;
	struct fault fault;
	if (control->spawner.fd < 0) {
		fault_set(&fault, 0, "starting the jail anew",
		          "the jail can start no command: its process jaild-spawner has been killed");
		served_refuse(client, &fault);
		return;
	}
	client->is_hearer = true;
	LIST_INSERT_HEAD(&control->config.report->hearers.all, &client->hearer, link);
	channel_send(&control->spawner, &(struct message){ MSG_SPAWN, .spawn = { client->id } }, &client->monitor);
}

static void on_spawn(void *owner, const struct message *message, int *fd)
{
	struct control_client *client = owner;
	struct control *control = client->control;
	struct fault fault;
	if (*fd < 0)
		fault_set(&fault, EMFILE, "starting the jail anew", "the jail can start no command");
	if (*fd < 0 || agent_requests_consult(control, &fault) < 0) {
		served_refuse(client, &fault);
		return;
	}
	client->monitor = fd_move(fd);
	client->awaits_end = true; /* so no deadline runs while the gate searches a large tree */
	if (control->config.agent)
		served_await_sync(client, SYNC_CHANGE);
	else if (control->config.options->files.confines)
		served_check_files(client);
	else
		spawn(client);
}

/* The command of a client that has left or given up meanwhile never starts. */
static void on_files_checked(struct control *control, uint32_t id)
{
	struct control_client *client = slots_find(&control->numbers, id);
	if (client && client->monitor >= 0)
		spawn(client);
	else if (client && client->change.files.count)
		served_reply_done(client, false);
	else if (client && client->inquiry.path)
		channel_send(control->config.gate,
		             &(struct message){ MSG_INQUIRE_PATH, .inquire_path = client->inquiry }, NULL);
}

static void on_command_ended(void *owner, const struct message *message, int *fd)
{
	struct control_client *client = owner;
	fd_close(&client->monitor);
	if (message->exited.wait_status) {
		control_catch_up(client->control);
		report_failure(client->control->config.report, client->hearer.monitor);
	}
	served_await_sync(client, SYNC_COMMAND_ENDED);
}

static const struct message_rule from_client[] = {
	{ MSG_CHANGE, PHASE_SETUP, on_change },
	{ MSG_COMMIT, PHASE_SETUP, on_commit, .next = PHASE_ENDED },
	{ MSG_PUBLISH, PHASE_SETUP, on_publish, .next = PHASE_ENDED },
	{ MSG_STATUS, PHASE_SETUP, on_status, .next = PHASE_ENDED },
	{ MSG_AGENT_FACTS, PHASE_SETUP, agent_requests_on_facts, .next = PHASE_ENDED },
	{ MSG_NEW_SKILLS, PHASE_SETUP, agent_requests_on_new_skills, .next = PHASE_ENDED },
	{ MSG_INQUIRE_PATH, PHASE_SETUP, agent_requests_on_inquire_path, .next = PHASE_ENDED },
	{ MSG_INQUIRE_HOST, PHASE_SETUP, agent_requests_on_inquire_host, .next = PHASE_ENDED },
	{ MSG_RELEASE_PATHS, PHASE_SETUP, agent_requests_on_release_paths, .next = PHASE_ENDED },
	{ MSG_STOP, PHASE_SETUP, on_stop, .next = PHASE_ENDED },
	{ MSG_WATCH, PHASE_SETUP, on_watch, .next = PHASE_SERVING },
	{ MSG_DECISION, PHASE_SERVING, on_decision },
	{ MSG_ATTEND, PHASE_SETUP, on_attend, .next = PHASE_SERVING },
	{ MSG_WITHDRAW, PHASE_SERVING, agent_requests_on_let_go },
	{ MSG_VISIT, PHASE_SETUP, agent_requests_on_visit, .brings_fd = true, .next = PHASE_ENDED },
	{ MSG_HEAR, PHASE_SETUP, on_hear, .brings_fd = true },
	{ MSG_LAUNCH, PHASE_SETUP, on_launch, .brings_fd = true },
	{ MSG_SPAWN, PHASE_SETUP, on_spawn, .brings_fd = true, .next = PHASE_SERVING },
	{ MSG_HEAR, PHASE_SERVING, on_hear, .brings_fd = true }, /* once the command has a terminal */
	{ MSG_COMMAND_ENDED, PHASE_SERVING, on_command_ended, .next = PHASE_ENDED },
};

static void on_caught_up(void *owner)
{
	watcher_tell_of_missed(&((struct control_client *)owner)->watcher);
}

/* One that has had its reply and stays is dropped too. After a suspension, its request may be waiting unread. */
static void on_deadline(struct ev_loop *loop, ev_timer *timer, int events)
{
	struct control_client *client = timer->data;
	if (client->awaits_end)
		ev_timer_stop(loop, timer);
	else if (!ev_is_pending(&client->channel.readable))
		client_free(client);
}

static void on_pause_over(struct ev_loop *loop, ev_timer *timer, int events)
{
	ev_timer_stop(loop, timer);
	ev_io_start(loop, &((struct control *)timer->data)->arrivals);
}

static struct control_client *admit(struct control *control, int fd, struct fault *fault)
{
	if (peer_check(fd, fault) < 0)
		return NULL;
	struct control_client *client =
	        control->numbers.count < CONTROL_CLIENTS_MAX ? calloc(1, sizeof(*client)) : NULL;
	if (!client)
		fault_set(fault, 0, NULL, "the jail serves no more than %d commands and other clients at once",
		          CONTROL_CLIENTS_MAX);
	return client;
}

static void on_arrival(struct ev_loop *loop, ev_io *arrivals, int events)
{
	static const struct protocol protocol = { from_client, COUNT(from_client), client_free, on_caught_up };
	struct control *control = arrivals->data;
	int fd = accept4(control->listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
	if (fd < 0) {
		ev_io_stop(loop, arrivals);
		timer_restart(loop, &control->pause, PAUSE_SECONDS);
		return;
	}
	struct fault fault;
	struct control_client *client = admit(control, fd, &fault);
	if (!client) {
		struct channel refused;
		channel_open(&refused, &fd, &protocol, NULL);
		channel_send_fault(&refused, &fault);
		channel_close(&refused);
		return;
	}
	client->control = control;
	client->id = slots_add(&control->numbers, client);
	client->hearer.fd = client->monitor = -1;
	LIST_INSERT_HEAD(&control->clients, client, link);
	channel_open(&client->channel, &fd, &protocol, client);
	channel_start(&client->channel, loop);
	ev_init(&client->deadline, on_deadline);
	client->deadline.data = client;
	timer_restart(loop, &client->deadline, CONTROL_REQUEST_SECONDS);
}

static void on_spawned(void *owner, const struct message *message, int *fd)
{
	struct control *control = owner;
	struct control_client *client = slots_find(&control->numbers, message->spawned.id);
	if (client)
		client->hearer.monitor = process_id(*fd);
}

static void on_sync(struct control *control, const struct message *message)
{
	struct control_client *client = slots_find(&control->numbers, message->sync.id);
	if (message->sync.purpose == SYNC_CHANGE)
		unrelayed_review(&control->unrelayed, &control->config.options->settings.policy);
	if (message->sync.purpose == SYNC_COMMAND_ENDED)
		report_untold(control->config.report);
	if (client && message->sync.purpose == SYNC_STATUS) {
		status_count_connections(client->document, message->sync.open_connections);
		unrelayed_each(&control->unrelayed, status_add_connection, client->document);
		served_reply_document(client);
	} else if (client && (client->monitor >= 0 || client->change.files.count)) {
		client->awaits_end = true; /* so no deadline runs while the gate searches */
		served_check_files(client);
	} else if (client) {
		served_reply_done(client, false);
	}
}

static void on_connection(struct control *control, const struct message *message)
{
	const struct control_client *client = slots_find(&control->numbers, message->connection.id);
	if (client)
		status_add_connection(client->document, &message->connection.event);
}

static void on_server(struct control *control, const struct message *message)
{
	const struct control_client *client = slots_find(&control->numbers, message->listening.id);
	if (client)
		json_array_append_new(json_object_get(client->document, "servers"),
		                      json_integer(message->listening.port));
}

static void on_unrelayed(struct control *control, const struct unrelayed_connection *connection)
{
	if (unrelayed_add(&control->unrelayed, connection) || control->has_lost_track)
		return;
	control->has_lost_track = true;
	report_notice(control->config.report,
	              "too many unix or --direct connections: a change of the rules cannot cut them all");
}

/* What the jail has to say at its end would otherwise be heard by nobody. */
static void tell_stoppers(struct control *control, const char *text)
{
	struct control_client *client;
	LIST_FOREACH(client, &control->clients, link)
		if (client->has_asked_to_stop)
			tell(client, text);
}

void control_on_message(struct control *control, const struct message *message)
{
	if (message->type == MSG_NOTICE)
		tell_stoppers(control, message->notice.text);
	if (message->type == MSG_EVENT && message->event.event.outcome == OUTCOME_DENY)
		status_note_denial(&control->status, &message->event.event);
	if (message->type == MSG_EVENT || message->type == MSG_NOTICE)
		watchers_send(&control->watchers, message);
	else if (message->type == MSG_QUESTION)
		open_questions_add(&control->questions, message->question.id, &message->question.event);
	else if (message->type == MSG_WITHDRAW)
		open_questions_withdraw(&control->questions, message->withdraw.id);
	else if (message->type == MSG_UNRELAYED)
		on_unrelayed(control, &message->unrelayed);
	else if (message->type == MSG_CONNECTION)
		on_connection(control, message);
	else if (message->type == MSG_SERVER)
		on_server(control, message);
	else if (message->type == MSG_SYNC)
		on_sync(control, message);
	else if (message->type == MSG_NEW_SKILLS)
		agent_requests_note_new_skills(control, message->folder.path);
	else if (message->type == MSG_CHECK_FILES)
		on_files_checked(control, message->check_files.id);
	else if (message->type == MSG_RULING)
		agent_requests_on_ruling(control, message);
	else if (message->type == MSG_INQUIRE_PATH)
		agent_requests_on_last_ruling(control, message->inquire_path.id);
}

void control_catch_up(struct control *control)
{
	channel_catch_up(&control->spawner);
}

void control_open(struct control *control, const struct control_config *config, int *listener, int *spawner)
{
	static const struct message_rule from_spawner[] = { { MSG_SPAWNED, PHASE_SERVING, on_spawned,
		                                              .brings_fd = true } };
	static const struct protocol spawner_protocol = { from_spawner, COUNT(from_spawner) };
	control->config = *config;
	control->listener = fd_move(listener);
	/* A client checks the process that last called listen(), and until now that may be the one that forked this. */
	listen(control->listener, SOMAXCONN);
	channel_open(&control->spawner, spawner, &spawner_protocol, control);
	control->changes = (struct changes){ &config->options->settings, config->bridge, &config->options->files.rules,
		                             config->gate, config->roots };
	control->questions.changes = &control->changes;
	control->questions.watchers = &control->watchers;
	control->questions.expects_attendant = config->agent && config->agent->expects_attendant;
	status_init(&control->status, config->options);
}

void control_start(struct control *control, struct ev_loop *loop)
{
	control->loop = loop;
	channel_start(&control->spawner, loop);
	ev_io_init(&control->arrivals, on_arrival, control->listener, EV_READ);
	ev_init(&control->pause, on_pause_over);
	control->arrivals.data = control->pause.data = control;
	ev_io_start(loop, &control->arrivals);
}

void control_close(struct control *control, const struct fault *fault)
{
	fd_close(&control->listener);
	for (struct control_client *client; (client = LIST_FIRST(&control->clients)); client_free(client)) {
		if (fault)
			channel_send_fault(&client->channel, fault);
		else if (client->awaits_end)
			served_reply_done(client, true);
	}
}
