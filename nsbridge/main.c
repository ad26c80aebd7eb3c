/*
 * The bridge distrusts the gate and the protocols process, and parses nothing from either but their fixed messages. It
 * holds the host's network and the policy. It gives up its capabilities, and all but a few system calls, before it
 * reads the first message.
 */
#include "nsbridge/main.h"

#include "common/fd.h"
#include "common/netlink.h"
#include "common/polling.h"
#include "common/sock_diag.h"
#include "nsbridge/clients.h"
#include "nsbridge/connect_requests.h"
#include "nsbridge/cpu_quota.h"
#include "nsbridge/dns/nameserver.h"
#include "nsbridge/live_rules.h"
#include "nsbridge/name_check.h"
#include "nsbridge/publish/publisher.h"

#include <errno.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
	DESCRIPTORS_SPARE = 64, /* for channels, pipes, the resolver and turning clients away */
};

/* The parts of the process. Only this file sees them all: each is given the others that it needs. */
struct bridge {
	struct ev_loop *loop;
	struct channel gate, launcher;
	struct protocols_link protocols;
	struct polling polling;
	struct notices notices;
	struct events events;
	struct connections connections;
	struct relays relays;
	struct host host;
	struct dialler dialler;
	struct inside_dialler inside;
	struct name_table names;
	struct nameserver nameserver;
	struct outbound outbound;
	struct connect_requests requests;
	struct clients clients;
	struct publisher publisher;
	struct flows flows;
	struct permits permits;
	struct name_checks name_checks;
	struct asking asking;
	struct live_rules live;
};

static void on_dns_socket(void *owner, const struct message *message, int *fd)
{
	struct bridge *bridge = owner;
	protocols_link_add_dns_socket(&bridge->protocols, fd);
}

/* The gate lends two, since the replies on a shared one could go to the wrong process. */
static void on_diag_socket(void *owner, const struct message *message, int *fd)
{
	struct bridge *bridge = owner;
	if (bridge->protocols.jail_diag < 0 && *fd >= 0)
		bridge->protocols.jail_diag = fd_move(fd);
	else if (netlink_adopt(NETLINK_SOCK_DIAG, fd, &bridge->connections.jail_diag) < 0)
		notices_tell(&bridge->notices, NOTICE_NO_JAIL_DIAG,
		             "cannot look at the jail's sockets, so a connection to a hung server outlasts its client");
}

static void on_ends_socket(void *owner, const struct message *message, int *fd)
{
	struct bridge *bridge = owner;
	servers_adopt(&bridge->publisher.servers, fd);
}

static void on_udp_socket(void *owner, const struct message *message, int *fd)
{
	struct bridge *bridge = owner;
	flows_add_catcher(&bridge->flows, fd);
}

static void on_listening(void *owner, const struct message *message, int *fd)
{
	struct bridge *bridge = owner;
	publisher_on_listening(&bridge->publisher, message->listening.port);
	channel_send(&bridge->gate, &(struct message){ MSG_ANSWER, .answer = { message->listening.id } }, NULL);
}

static void on_connect(void *owner, const struct message *message, int *fd)
{
	struct bridge *bridge = owner;
	connect_requests_on_tcp(&bridge->requests, &message->connect);
}

static void on_connect_unix(void *owner, const struct message *message, int *fd)
{
	struct bridge *bridge = owner;
	connect_requests_on_unix(&bridge->requests, &message->connect_unix);
}

static void on_stream(void *owner, const struct message *message, int *fd)
{
	struct bridge *bridge = owner;
	connect_requests_on_end(&bridge->requests, message->stream.id, fd);
}

static void on_cancel(void *owner, const struct message *message, int *fd)
{
	struct bridge *bridge = owner;
	connect_requests_on_end(&bridge->requests, message->cancel.id, fd);
}

static void on_client(void *owner, const struct message *message, int *fd)
{
	struct bridge *bridge = owner;
	clients_add(&bridge->clients, message->client.port, &message->client.caller, fd);
}

static void on_dialled(void *owner, const struct message *message, int *fd)
{
	struct bridge *bridge = owner;
	inside_dialler_on_answer(&bridge->inside, &message->dialled, fd);
}

static void kill_jail(void *owner)
{
	struct bridge *bridge = owner;
	channel_send(&bridge->gate, &(struct message){ MSG_KILL }, NULL);
}

/* What a command sent just before its end may still wait for the protocols process, and may yet be denied. */
static void on_sync_back(void *owner, const struct message *message, int *fd)
{
	struct bridge *bridge = owner;
	if (message->sync.purpose != SYNC_COMMAND_ENDED || !protocols_link_send_sync(&bridge->protocols, message))
		channel_send(&bridge->launcher, message, NULL);
}

static void on_caught_up(void *owner, const struct message *message, int *fd)
{
	struct bridge *bridge = owner;
	protocols_link_on_sync(&bridge->protocols, message->sync.id);
}

/* There is no jail any more: nothing to kill, no server inside, and nobody who waits for the user. */
static void on_drain(void *owner, const struct message *message, int *fd)
{
	struct bridge *bridge = owner;
	bridge->events.kill_jail = NULL;
	flows_catch_up(&bridge->flows);
	bridge->outbound.inside = NULL;
	bridge->outbound.asking = NULL;
	asking_deny_all(&bridge->asking);
	publisher_close(&bridge->publisher);
	if (bridge->clients.by_id.count)
		channel_send(&bridge->protocols.channel, message, NULL);
	connections_drain(&bridge->connections);
}

static void on_new_hosts(void *owner, const struct message *message, int *fd)
{
	struct bridge *bridge = owner;
	host_reload(&bridge->host, *fd);
}

/* The clients inside read the new file too, and will send their queries to the nameservers that it names. */
static void on_new_resolv_conf(void *owner, const struct message *message, int *fd)
{
	struct bridge *bridge = owner;
	struct resolver *resolver = bridge->outbound.resolver;
	AUTO_FREE char *text = NULL;
	if (fd_read_all(*fd, RESOLV_CONF_MAX, &text) < 0)
		return;
	resolver_reload(resolver, bytes_of(text));
	channel_send(&bridge->gate,
	             &(struct message){ MSG_NAMESERVERS, .nameservers = resolver_config(resolver)->nameservers }, NULL);
}

/* The process starts now, and not at the first request, since OpenSSL takes some milliseconds to get ready. */
static void on_authority(void *owner, const struct message *message, int *fd)
{
	struct bridge *bridge = owner;
	channel_send(protocols_link_need(&bridge->protocols), message, fd);
}

static void on_printed(void *owner, const struct message *message, int *fd)
{
	struct bridge *bridge = owner;
	events_on_printed(&bridge->events, message->printed.receipt);
}

static void on_abandon(void *owner, const struct message *message, int *fd)
{
	struct bridge *bridge = owner;
	channel_catch_up(&bridge->gate); /* for its MSG_DRAIN */
	if (bridge->connections.draining)
		connections_abandon(&bridge->connections);
}

static void end_if_failed(struct bridge *bridge, int result, const struct fault *fault)
{
	if (result == 0)
		return;
	channel_send_fault(&bridge->launcher, fault);
	ev_break(bridge->loop, EVBREAK_ALL);
}

static void on_change(void *owner, const struct message *message, int *fd)
{
	struct bridge *bridge = owner;
	struct fault fault;
	end_if_failed(bridge, live_rules_add(&bridge->live, message->change.verb, message->change.rule, &fault),
	              &fault);
}

static void on_commit(void *owner, const struct message *message, int *fd)
{
	struct bridge *bridge = owner;
	struct fault fault;
	end_if_failed(bridge, live_rules_commit(&bridge->live, &fault), &fault);
}

static void on_publish(void *owner, const struct message *message, int *fd)
{
	struct bridge *bridge = owner;
	struct fault fault;
	if (!bridge->connections.draining)
		end_if_failed(bridge, live_rules_publish(&bridge->live, message->publish.text, fd, &fault), &fault);
}

static void on_decision(void *owner, const struct message *message, int *fd)
{
	struct bridge *bridge = owner;
	asking_on_decision(&bridge->asking, message->decision.id, message->decision.choice);
}

/*
 * Once the jail has ended, there is no gate to go through. An exec then waits for the launcher's word of that end: a
 * plain answer would tell it that the jail lives on, and that someone has killed its command's monitor.
 */
struct listing {
	struct channel *launcher;
	uint32_t id;
};

static void list_server(void *owner, uint16_t port)
{
	const struct listing *listing = owner;
	channel_send(listing->launcher, &(struct message){ MSG_SERVER, .listening = { listing->id, port } }, NULL);
}

static void on_sync(void *owner, const struct message *message, int *fd)
{
	struct bridge *bridge = owner;
	if (bridge->connections.draining && message->sync.purpose == SYNC_COMMAND_ENDED)
		return;
	struct message onward = *message;
	flows_catch_up(&bridge->flows);
	if (message->sync.purpose == SYNC_STATUS) {
		onward.sync.open_connections = live_rules_list_connections(&bridge->live, message->sync.id);
		servers_list(&bridge->publisher.servers, list_server,
		             &(struct listing){ &bridge->launcher, message->sync.id });
	}
	channel_send(bridge->connections.draining ? &bridge->launcher : &bridge->gate, &onward, NULL);
}

static void on_reach(void *owner, const struct message *message, int *fd)
{
	struct bridge *bridge = owner;
	clients_on_reach(&bridge->clients, &message->reach);
}

static void on_release(void *owner, const struct message *message, int *fd)
{
	struct bridge *bridge = owner;
	clients_on_release(&bridge->clients, &message->release);
}

static void on_tunnel(void *owner, const struct message *message, int *fd)
{
	struct bridge *bridge = owner;
	clients_on_tunnel(&bridge->clients, message->of_client.id);
}

static void on_client_done(void *owner, const struct message *message, int *fd)
{
	struct bridge *bridge = owner;
	clients_on_done(&bridge->clients, message->of_client.id);
}

static void on_trouble(void *owner, const struct message *message, int *fd)
{
	struct bridge *bridge = owner;
	clients_on_trouble(&bridge->clients, &message->trouble);
}

static void on_greeted(void *owner, const struct message *message, int *fd)
{
	struct bridge *bridge = owner;
	clients_on_greeting(&bridge->clients, &message->greeted);
}

static void on_judge(void *owner, const struct message *message, int *fd)
{
	struct bridge *bridge = owner;
	clients_on_request(&bridge->clients, &message->judge);
}

static void on_resolve(void *owner, const struct message *message, int *fd)
{
	struct bridge *bridge = owner;
	nameserver_answer(&bridge->nameserver, &message->resolve);
}

static void on_scanned(void *owner, const struct message *message, int *fd)
{
	struct bridge *bridge = owner;
	name_checks_on_scanned(&bridge->name_checks, &message->scanned);
}

static void on_protocols_fault(void *owner, const struct message *message, int *fd)
{
	struct fault fault;
	end_if_failed(owner, fault_set(&fault, 0, message->fault.remedy, "%s", message->fault.cause), &fault);
}

static void on_protocols_lost(void *owner)
{
	struct fault fault;
	end_if_failed(owner, fault_set(&fault, 0, NULL, "lost the protocols process; the jail was ended"), &fault);
}

static void on_gate_lost(void *owner)
{
	struct bridge *bridge = owner;
	if (!bridge->connections.draining)
		ev_break(bridge->loop, EVBREAK_ALL);
}

static void on_launcher_lost(void *owner)
{
	struct bridge *bridge = owner;
	ev_break(bridge->loop, EVBREAK_ALL);
}

static const struct message_rule from_gate[] = {
	{ MSG_DNS_SOCKET, PHASE_SETUP, on_dns_socket, .brings_fd = true },
	{ MSG_DIAG_SOCKET, PHASE_SETUP, on_diag_socket, .brings_fd = true },
	{ MSG_ENDS_SOCKET, PHASE_SETUP, on_ends_socket, .brings_fd = true },
	{ MSG_READY, PHASE_SETUP, .next = PHASE_SERVING },
	{ MSG_DNS_SOCKET, PHASE_SERVING, on_dns_socket, .brings_fd = true },
	{ MSG_UDP_SOCKET, PHASE_SERVING, on_udp_socket, .brings_fd = true },
	{ MSG_LISTENING, PHASE_SERVING, on_listening },
	{ MSG_CONNECT, PHASE_SERVING, on_connect },
	{ MSG_CONNECT_UNIX, PHASE_SERVING, on_connect_unix },
	{ MSG_STREAM, PHASE_SERVING, on_stream, .brings_fd = true },
	{ MSG_CANCEL, PHASE_SERVING, on_cancel },
	{ MSG_CLIENT, PHASE_SERVING, on_client, .brings_fd = true },
	{ MSG_DIALLED, PHASE_SERVING, on_dialled, .brings_fd = true },
	{ MSG_SYNC, PHASE_SERVING, on_sync_back },
	{ MSG_DRAIN, PHASE_SERVING, on_drain, .next = PHASE_ENDED },
};

/* It has read nothing from the jail before its MSG_READY. None of these may bring a descriptor. */
static const struct message_rule from_protocols[] = {
	{ MSG_FAULT, PHASE_SETUP, on_protocols_fault, .next = PHASE_ENDED },
	{ MSG_READY, PHASE_SETUP, .next = PHASE_SERVING },
	{ MSG_REACH, PHASE_SERVING, on_reach },
	{ MSG_RELEASE, PHASE_SERVING, on_release },
	{ MSG_TUNNEL, PHASE_SERVING, on_tunnel },
	{ MSG_CLIENT_DONE, PHASE_SERVING, on_client_done },
	{ MSG_TROUBLE, PHASE_SERVING, on_trouble },
	{ MSG_GREETED, PHASE_SERVING, on_greeted },
	{ MSG_JUDGE, PHASE_SERVING, on_judge },
	{ MSG_RESOLVE, PHASE_SERVING, on_resolve },
	{ MSG_SCANNED, PHASE_SERVING, on_scanned },
	{ MSG_SYNC, PHASE_SERVING, on_caught_up },
};

static const struct message_rule from_launcher[] = {
	{ MSG_PRINTED, PHASE_SERVING, on_printed },
	{ MSG_ABANDON, PHASE_SERVING, on_abandon },
	{ MSG_NEW_HOSTS, PHASE_SERVING, on_new_hosts, .brings_fd = true },
	{ MSG_NEW_RESOLV_CONF, PHASE_SERVING, on_new_resolv_conf, .brings_fd = true },
	{ MSG_AUTHORITY, PHASE_SERVING, on_authority, .brings_fd = true },
	{ MSG_CHANGE, PHASE_SERVING, on_change },
	{ MSG_COMMIT, PHASE_SERVING, on_commit },
	{ MSG_PUBLISH, PHASE_SERVING, on_publish, .brings_fd = true },
	{ MSG_DECISION, PHASE_SERVING, on_decision },
	{ MSG_SYNC, PHASE_SERVING, on_sync },
};

/* A connection takes two descriptors. A dial to several addresses holds more, but must leave some for the gate's. */
static void share_out_descriptors(struct bridge *bridge)
{
	struct rlimit descriptors = { 0 };
	getrlimit(RLIMIT_NOFILE, &descriptors);
	rlim_t spare = MIN(DESCRIPTORS_SPARE, descriptors.rlim_cur - descriptors.rlim_cur / 2);
	bridge->connections.limit = MIN((descriptors.rlim_cur - spare) / 2, CONNECTIONS_MAX);
	bridge->dialler.fd_ceiling = (int)MIN(descriptors.rlim_cur - spare / 4, INT_MAX);
}

/* The large parts start zeroed and are filled in field by field, so that the pages of their tables stay untouched. */
static void join_parts(struct bridge *bridge, const struct bridge_config *config, struct resolver *resolver,
                       struct nl_sock *diag)
{
	const struct settings *settings = config->settings;
	bridge->notices.launcher = &bridge->launcher;
	bridge->events.launcher = &bridge->launcher;
	bridge->events.report_all = config->report_all;
	bridge->events.kill_jail = config->kill_on_denial ? kill_jail : NULL;
	bridge->events.owner = bridge;
	connections_init(&bridge->connections, bridge->loop, &bridge->notices, diag);
	relays_init(&bridge->relays, bridge->loop, &bridge->connections);
	bridge->host.listeners = config->hide_host_ports ? NULL : diag;
	bridge->dialler.loop = bridge->loop;
	bridge->inside.gate = &bridge->gate;
	bridge->inside.dialler = &bridge->dialler;
	name_table_init(&bridge->names);
	bridge->nameserver = (struct nameserver){ &bridge->protocols.channel,
		                                  &settings->policy,
		                                  &bridge->outbound.facts,
		                                  &bridge->host,
		                                  resolver,
		                                  &bridge->names,
		                                  &bridge->events };
	bridge->outbound = (struct outbound){
		.dialler = &bridge->dialler,
		.policy = &settings->policy,
		.secrets = &settings->secrets,
		.facts = host_facts(&bridge->host),
		.host = &bridge->host,
		.resolver = resolver,
		.names = &bridge->names,
		.inside = &bridge->inside,
		.events = &bridge->events,
		.notices = &bridge->notices,
		.permits = settings->policy.jail_name ? &bridge->permits : NULL,
		.asking = config->ask_on_denial ? &bridge->asking : NULL,
		.name_checks = &bridge->name_checks,
	};
	name_checks_init(&bridge->name_checks, config->name_checking, &bridge->protocols);
	bridge->outbound.facts.upstream = &settings->upstream;
	bridge->outbound.facts.search_list = resolver_config(resolver);
	bridge->outbound.facts.published = &settings->publications;
	bridge->requests.gate = &bridge->gate;
	bridge->requests.outbound = &bridge->outbound;
	bridge->requests.connections = &bridge->connections;
	bridge->requests.clients = &bridge->clients;
	bridge->requests.direct = config->direct;
	bridge->clients =
	        (struct clients){ &bridge->protocols, &bridge->connections, &bridge->relays, &bridge->outbound };
	bridge->publisher = (struct publisher){
		bridge->loop,
		config->settings,
		&bridge->notices,
		.visitors = { &bridge->connections, &bridge->relays, &bridge->inside },
		.servers = { bridge->loop, &bridge->connections.jail_diag, &bridge->host.name_addresses },
	};
	flows_init(&bridge->flows, bridge->loop, &bridge->connections, &bridge->outbound);
	bridge->asking.launcher = &bridge->launcher;
	bridge->live = (struct live_rules){ config->settings, &bridge->outbound, &bridge->publisher,
		                            &bridge->flows,   &bridge->gate,     &bridge->clients };
	share_out_descriptors(bridge);
}

static int acquire(struct bridge *bridge, const struct bridge_config *config, struct fault *fault)
{
	static const struct protocol protocols_protocol = { from_protocols, COUNT(from_protocols), on_protocols_lost };
	int result = fd_close_others((int[]){ bridge->launcher.fd, bridge->gate.fd, STDERR_FILENO }, 3);
	if (result < 0)
		return fault_set(fault, -result, NULL, "cannot close the bridge's descriptors");
	if (!(bridge->loop = loop_new()))
		return fault_set(fault, errno, NULL, "cannot start the bridge's event loop");
	struct nl_sock *diag;
	struct resolver *resolver;
	if (sock_diag_open(false, &diag, fault) < 0 || host_open(&bridge->host, fault) < 0 ||
	    resolver_open(bridge->loop, &config->settings->policy, &resolver, fault) < 0 ||
	    protocols_link_open(&bridge->protocols, &bridge->launcher, &protocols_protocol, bridge, fault) < 0)
		return -EIO;
	join_parts(bridge, config, resolver, diag);
	polling_start(&bridge->polling, bridge->loop, config->may_poll ? cpu_quota_unrationed_cores() : 0);
	return publisher_open(&bridge->publisher, fault);
}

static void serve(struct bridge *bridge)
{
	channel_start(&bridge->gate, bridge->loop);
	channel_start(&bridge->launcher, bridge->loop);
	struct jail_network network = { bridge->outbound.facts.search_list->nameservers, bridge->host.name_addresses };
	policy_add_udp_ports(&bridge->outbound.policy->allow, &network.udp_ports);
	network.polling_cores = bridge->polling.cores;
	channel_send(&bridge->gate, &(struct message){ MSG_ADDRESSES, .addresses = network }, NULL);
	channel_send(&bridge->launcher, &(struct message){ MSG_READY }, NULL);
	ev_run(bridge->loop, 0);
	struct message finished = { MSG_FINISHED, .finished = { bridge->events.has_denied, bridge->events.lost } };
	if (bridge->connections.draining)
		channel_send(&bridge->launcher, &finished, NULL);
	channel_flush(&bridge->launcher);
}

int bridge_main(const struct bridge_config *config, int *launcher, int *gate)
{
	static const struct protocol gate_protocol = { from_gate, COUNT(from_gate), on_gate_lost };
	static const struct protocol launcher_protocol = { from_launcher, COUNT(from_launcher), on_launcher_lost };
	static struct bridge bridge; /* too large for the stack */
	struct fault fault;
	channel_open(&bridge.gate, gate, &gate_protocol, &bridge);
	channel_open(&bridge.launcher, launcher, &launcher_protocol, &bridge);
	if (acquire(&bridge, config, &fault) < 0 || config->confine(&fault) < 0) {
		channel_send_fault(&bridge.launcher, &fault);
		return EXIT_FAILURE;
	}
	serve(&bridge);
	return EXIT_SUCCESS;
}
