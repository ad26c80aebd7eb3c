/*
 * The bridge distrusts everything that comes from the jail, the gate's messages included. It holds the host's network
 * and the policy. It gives up its capabilities, and all but a few system calls, before it reads the first message.
 */
#include "nsbridge/bridge.h"

#include "common/diag.h"
#include "common/fd.h"
#include "nsbridge/client.h"
#include "nsbridge/connects.h"
#include "nsbridge/nameserver.h"
#include "nsbridge/policy/classify.h"
#include "nsbridge/publish.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
	DESCRIPTORS_SPARE = 64
}; /* for channels, pipes, the resolver and turning clients away */

static void on_drain(void *owner, const struct message *message, int *fd)
{
	publish_close(owner);
	hub_drain(owner);
}

static void on_client(void *owner, const struct message *message, int *fd)
{
	uint16_t port = message->to.port;
	const struct service *service = port == JAIL_HTTP_PORT    ? &http_service
	                                : port == JAIL_SOCKS_PORT ? &socks_service
	                                                          : &dns_service;
	client_start(owner, service, &message->caller, fd);
}

static void on_notice(void *owner, const struct message *message, int *fd)
{
	hub_notice(owner, NOTICE_GATE, message->text);
}

static void on_reported(void *owner, const struct message *message, int *fd)
{
	attempt_on_reported(owner, message->id);
}

/*
 * The bridge stays in the command's process group with all signals blocked, as a witness. If it has the same signal
 * from the same sender, that went to the whole group. The kernel serves the newest members first, so it is here by now.
 */
static void on_signal(void *owner, const struct message *message, int *fd)
{
	struct hub *hub = owner;
	int number = message->value;
	if (hub->draining && (number == SIGINT || number == SIGTERM || number == SIGHUP || number == SIGQUIT))
		hub_abandon(hub);
	sigset_t set;
	siginfo_t info;
	sigemptyset(&set);
	sigaddset(&set, number);
	struct message onward = *message;
	onward.id = sigtimedwait(&set, &info, &(struct timespec){ 0 }) == number && info.si_pid == message->caller.pid;
	channel_send(&hub->gate, &onward, NULL);
}

static void on_gate_lost(void *owner)
{
	struct hub *hub = owner;
	if (!hub->draining)
		ev_break(hub->loop, EVBREAK_ALL);
}

static void on_launcher_lost(void *owner)
{
	ev_break(((struct hub *)owner)->loop, EVBREAK_ALL);
}

static const struct message_rule from_gate[] = {
	{ MSG_CONNECT, false, connects_on_connect },
	{ MSG_STREAM, true, connects_on_stream },
	{ MSG_CANCEL, false, connects_on_stream },
	{ MSG_UNIX, false, connects_on_unix },
	{ MSG_CLIENT, true, on_client },
	{ MSG_DNS_SOCKET, true, nameserver_on_socket },
	{ MSG_INSIDE, true, inward_on_answer },
	{ MSG_NOTICE, false, on_notice },
	{ MSG_DRAIN, false, on_drain },
};

static const struct message_rule from_launcher[] = {
	{ MSG_REPORTED, false, on_reported },
	{ MSG_SIGNAL, false, on_signal },
};

static int acquire(struct hub *hub, int launcher, int gate, struct fault *fault)
{
	int result = fd_close_others((int[]){ launcher, gate, STDERR_FILENO }, 3);
	if (result < 0)
		return fault_set(fault, -result, NULL, "cannot close the bridge's descriptors");
	struct rlimit descriptors = { 0 };
	getrlimit(RLIMIT_NOFILE, &descriptors);
	rlim_t room = descriptors.rlim_cur > 2 * DESCRIPTORS_SPARE ? descriptors.rlim_cur - DESCRIPTORS_SPARE
	                                                           : descriptors.rlim_cur / 2;
	hub->job_limit = room / 2 < CONNECTIONS_MAX ? room / 2 : CONNECTIONS_MAX;
	/* A dial to several addresses holds several. Some must stay free for the sockets that the gate sends. */
	dial_set_ceiling((int)MIN(descriptors.rlim_cur - (descriptors.rlim_cur - room) / 4, INT_MAX));
	if (!(hub->loop = loop_new()))
		return fault_set(fault, errno, NULL, "cannot start the bridge's event loop");
	hub->diag = diag_open(false, fault);
	if (hub->diag < 0)
		return hub->diag;
	char name[HOST_NAME_SIZE] = "";
	struct destination self;
	if (gethostname(name, sizeof(name)) == 0 && destination_of_host(bytes_of(name), 0, &self))
		memcpy(hub->hostname, self.host, sizeof(self.host));
	result = judge_open(&hub->judge, hub->policy, fault);
	result = result ?: resolver_open(hub->loop, hub->policy, &hub->resolver, fault);
	return result ?: publish_open(hub, fault);
}

static void tell_addresses(struct hub *hub, enum message_type type, const struct address_list *list)
{
	for (size_t i = 0; i < list->count; i++)
		if (address_is_loopback(&list->items[i]) || type == MSG_NAMESERVER ||
		    classify(&list->items[i]) != CLASS_REFUSED)
			channel_send(&hub->gate, &(struct message){ .type = type, .to.address = list->items[i] }, NULL);
}

static void serve(struct hub *hub, int launcher, int gate)
{
	static const struct channel_listener gate_listener = { from_gate, COUNT(from_gate), on_gate_lost };
	static const struct channel_listener launcher_listener = { from_launcher, COUNT(from_launcher),
		                                                   on_launcher_lost };
	channel_start(&hub->gate, hub->loop, &gate, &gate_listener, hub);
	channel_start(&hub->launcher, hub->loop, &launcher, &launcher_listener, hub);
	hosts_find(&hub->judge.hosts, hub->hostname, &hub->own_addresses);
	tell_addresses(hub, MSG_OWN_ADDRESS, &hub->own_addresses);
	tell_addresses(hub, MSG_NAMESERVER, &resolver_config(hub->resolver)->nameservers);
	channel_send(&hub->gate, &(struct message){ .type = MSG_READY }, NULL);
	ev_run(hub->loop, 0);
	if (hub->draining)
		channel_send(&hub->launcher,
		             &(struct message){ .type = MSG_FINISHED, .value = hub->denied, .id = hub->events_lost },
		             NULL);
	channel_flush(&hub->launcher);
}

int bridge_main(const struct bridge_config *config, int launcher, int gate)
{
	static struct hub hub;
	struct fault fault;
	hub.config = config;
	hub.policy = &config->settings->policy;
	if (acquire(&hub, launcher, gate, &fault) < 0 || config->confine(&fault) < 0) {
		channel_tell_fault(launcher, &fault);
		return EXIT_FAILURE;
	}
	serve(&hub, launcher, gate);
	return EXIT_SUCCESS;
}
