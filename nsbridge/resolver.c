#define CARES_NO_DEPRECATED /* later releases mark the only calls that 1.18 has */
#include "nsbridge/resolver.h"

#include <ares.h>
#include <arpa/nameser.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/queue.h>
#include <sys/uio.h>
#include <unistd.h>

enum {
	TRY_MILLISECONDS = 2000,
	TRIES = 3
};

static const double LOOKUP_SECONDS = 20;
static const double OTHER_FAMILY_SECONDS = 0.5; /* how long IPv4 addresses wait for IPv6 ones */
static const double OPTIONAL_SECONDS = 1;
static const double SILENCE_SECONDS = 60; /* how long none is tried, if no nameserver has ever answered */

struct watched {
	ev_io io;
	LIST_ENTRY(watched) link;
};

struct resolver {
	struct ev_loop *loop;
	const struct policy *policy;
	ares_channel channel;
	struct resolver_config config;
	LIST_HEAD(, watched) sockets;
	ev_timer timeout;
	size_t lookups;
	bool has_answered;
	ev_tstamp silent_until;
};

struct lookup {
	struct resolver *resolver;
	lookup_done *done; /* NULL once it is cancelled or reported; it lives on until c-ares lets go */
	void *owner;
	char name[HOST_NAME_SIZE], spelling[HOST_NAME_SIZE];
	enum lookup_kind kind;
	size_t step; /* which spelling of the name is being asked */
	int queries, error;
	struct address_list v4, v6;
	uint8_t *reply;
	size_t reply_length;
	ev_timer finish;
};

static void sync_timeout(struct resolver *resolver)
{
	struct timeval room, *wait = ares_timeout(resolver->channel, NULL, &room);
	timer_restart(resolver->loop, &resolver->timeout,
	              wait ? (double)wait->tv_sec + (double)wait->tv_usec / 1e6 + 0.001 : 0);
}

static void process(struct resolver *resolver, int readable, int writable)
{
	ares_process_fd(resolver->channel, readable, writable);
	sync_timeout(resolver);
}

static void on_socket(struct ev_loop *loop, ev_io *io, int events)
{
	process(io->data, events & EV_READ ? io->fd : ARES_SOCKET_BAD, events & EV_WRITE ? io->fd : ARES_SOCKET_BAD);
}

static void on_timeout(struct ev_loop *loop, ev_timer *timer, int events)
{
	process(timer->data, ARES_SOCKET_BAD, ARES_SOCKET_BAD);
}

static void on_socket_state(void *data, ares_socket_t fd, int readable, int writable)
{
	struct resolver *resolver = data;
	struct watched *watched;
	LIST_FOREACH(watched, &resolver->sockets, link) {
		if (watched->io.fd == fd) {
			ev_io_stop(resolver->loop, &watched->io);
			LIST_REMOVE(watched, link);
			free(watched);
			break;
		}
	}
	if (!(readable || writable) || !(watched = malloc(sizeof(*watched))))
		return;
	ev_io_init(&watched->io, on_socket, fd, (readable ? EV_READ : 0) | (writable ? EV_WRITE : 0));
	watched->io.data = resolver;
	LIST_INSERT_HEAD(&resolver->sockets, watched, link);
	ev_io_start(resolver->loop, &watched->io);
}

static ares_socket_t open_socket(int family, int type, int protocol, void *data)
{
	return socket(family, type | SOCK_NONBLOCK | SOCK_CLOEXEC, protocol);
}

static int close_socket(ares_socket_t fd, void *data)
{
	return close(fd);
}

static int connect_socket(ares_socket_t fd, const struct sockaddr *to, ares_socklen_t length, void *data)
{
	return connect(fd, to, length);
}

static ares_ssize_t receive(ares_socket_t fd, void *buffer, size_t size, int flags, struct sockaddr *from,
                            ares_socklen_t *length, void *data)
{
	return recvfrom(fd, buffer, size, flags, from, length);
}

/*
 * A refusal of one query can surface in the sending of the next, and c-ares then leaves the first to time out. Sending
 * again brings a new refusal, which it reads and applies to both.
 */
static ares_ssize_t transmit(ares_socket_t fd, const struct iovec *parts, int count, void *data)
{
	ssize_t sent = writev(fd, parts, count);
	return sent < 0 && errno == ECONNREFUSED ? writev(fd, parts, count) : sent;
}

static const struct ares_socket_functions socket_functions = { open_socket, close_socket, connect_socket, receive,
	                                                       transmit };

static int copy_config(struct resolver *resolver)
{
	struct resolver_config *config = &resolver->config;
	struct ares_options options;
	struct ares_addr_node *servers = NULL;
	int mask, status = ares_save_options(resolver->channel, &options, &mask);
	if (status != ARES_SUCCESS)
		return status;
	config->ndots = options.ndots;
	for (int i = 0; i < options.ndomains && config->search_count < SEARCH_DOMAINS_MAX; i++) {
		struct destination domain;
		if (destination_of_host(bytes_of(options.domains[i]), 0, &domain) && domain.kind == HOST_NAME)
			memcpy(config->search[config->search_count++], domain.host, sizeof(domain.host));
	}
	ares_destroy_options(&options);
	status = ares_get_servers(resolver->channel, &servers);
	for (const struct ares_addr_node *server = servers; server; server = server->next) {
		struct address address = address_from(server->family, &server->addr);
		if (address_is_unspecified(&address))
			address = address_loopback_of(&address);
		address_list_add(&config->nameservers, &address);
	}
	ares_free_data(servers);
	return status;
}

int resolver_open(struct ev_loop *loop, const struct policy *policy, struct resolver **out, struct fault *fault)
{
	struct resolver *resolver = *out = calloc(1, sizeof(*resolver));
	if (!resolver)
		return fault_no_memory(fault);
	resolver->loop = loop;
	resolver->policy = policy;
	ev_init(&resolver->timeout, on_timeout);
	resolver->timeout.data = resolver;
	struct ares_options options = {
		.timeout = TRY_MILLISECONDS,
		.tries = TRIES,
		.lookups = "b",
		.sock_state_cb = on_socket_state,
		.sock_state_cb_data = resolver,
	};
	int status = ares_init_options(&resolver->channel, &options,
	                               ARES_OPT_TIMEOUTMS | ARES_OPT_TRIES | ARES_OPT_LOOKUPS | ARES_OPT_SOCK_STATE_CB);
	if (status == ARES_SUCCESS) {
		ares_set_socket_functions(resolver->channel, &socket_functions, NULL);
		status = copy_config(resolver);
	}
	return status ? fault_set(fault, 0, NULL, "cannot read /etc/resolv.conf: %s", ares_strerror(status)) : 0;
}

const struct resolver_config *resolver_config(const struct resolver *resolver)
{
	return &resolver->config;
}

static void free_if_unused(struct lookup *lookup)
{
	if (lookup->done || lookup->queries)
		return;
	lookup->resolver->lookups--;
	free(lookup->reply);
	free(lookup);
}

void lookup_cancel(struct lookup *lookup)
{
	if (!lookup)
		return;
	ev_timer_stop(lookup->resolver->loop, &lookup->finish);
	lookup->done = NULL;
	free_if_unused(lookup);
}

static void on_finish(struct ev_loop *loop, ev_timer *timer, int events)
{
	struct lookup *lookup = timer->data;
	struct lookup_result result = { .spelling = lookup->spelling,
		                        .reply = { lookup->reply, lookup->reply_length } };
	for (size_t i = 0; i < JAIL_ADDRESSES_MAX; i++) { /* the families take turns */
		if (i < lookup->v6.count)
			address_list_add(&result.addresses, &lookup->v6.items[i]);
		if (i < lookup->v4.count)
			address_list_add(&result.addresses, &lookup->v4.items[i]);
	}
	if (!result.addresses.count && !lookup->reply) {
		result.error = lookup->queries ? EAGAIN : lookup->error;
		if (lookup->queries && lookup->kind == LOOKUP_OPTIONAL)
			lookup->resolver->silent_until = ev_now(loop) + SILENCE_SECONDS;
	}
	lookup->done(lookup->owner, &result);
	lookup_cancel(lookup);
}

static void finish_soon(struct lookup *lookup)
{
	ev_feed_event(lookup->resolver->loop, &lookup->finish, EV_TIMER);
}

static void take_addresses(struct lookup *lookup, const unsigned char *reply, int length)
{
	struct ares_addrttl v4[JAIL_ADDRESSES_MAX];
	struct ares_addr6ttl v6[JAIL_ADDRESSES_MAX];
	int count = COUNT(v4);
	if (ares_parse_a_reply(reply, length, NULL, v4, &count) == ARES_SUCCESS)
		for (int i = 0; i < count; i++)
			lookup->v4.items[lookup->v4.count++ % COUNT(v4)] = address_from(AF_INET, &v4[i].ipaddr);
	count = COUNT(v6);
	if (ares_parse_aaaa_reply(reply, length, NULL, v6, &count) == ARES_SUCCESS)
		for (int i = 0; i < count; i++)
			lookup->v6.items[lookup->v6.count++ % COUNT(v6)] = address_from(AF_INET6, &v6[i].ip6addr);
}

static void ask_next(struct lookup *lookup);

static void on_addresses(void *data, int status, int timeouts, unsigned char *reply, int length)
{
	struct lookup *lookup = data;
	lookup->queries--;
	lookup->resolver->has_answered |= status != ARES_ETIMEOUT && status != ARES_ECONNREFUSED;
	if (!lookup->done) {
		free_if_unused(lookup);
		return;
	}
	if (status == ARES_SUCCESS)
		take_addresses(lookup, reply, length);
	if (status != ARES_ENOTFOUND && status != ARES_EBADNAME && lookup->error != EAGAIN)
		lookup->error = status == ARES_SUCCESS || status == ARES_ENODATA ? ENODATA : EAGAIN;
	bool found = lookup->v4.count || lookup->v6.count;
	if (lookup->v4.count && lookup->queries)
		timer_restart(lookup->resolver->loop, &lookup->finish, OTHER_FAMILY_SECONDS);
	else if (found && !lookup->queries)
		finish_soon(lookup);
	else if (!lookup->queries)
		ask_next(lookup);
}

static void ask_next(struct lookup *lookup)
{
	const struct resolver *resolver = lookup->resolver;
	char *name = lookup->spelling;
	do {
		if (!naming_spell(&resolver->config, lookup->name, lookup->step++, name)) {
			finish_soon(lookup);
			return;
		}
	} while (lookup->kind != LOOKUP_TRUSTED &&
	         !naming_may_ask(resolver->policy, &resolver->config, lookup->name, name));
	lookup->queries = 2;
	ares_query(lookup->resolver->channel, name, ns_c_in, ns_t_a, on_addresses, lookup);
	ares_query(lookup->resolver->channel, name, ns_c_in, ns_t_aaaa, on_addresses, lookup);
}

static struct lookup *lookup_new(struct resolver *resolver, enum lookup_kind kind, lookup_done *done, void *owner)
{
	struct lookup *lookup = resolver->lookups < LOOKUPS_MAX ? malloc(sizeof(*lookup)) : NULL;
	if (!lookup)
		return NULL;
	resolver->lookups++;
	*lookup = (struct lookup){ .resolver = resolver, .done = done, .owner = owner, .kind = kind, .error = ENOENT };
	ev_init(&lookup->finish, on_finish);
	lookup->finish.data = lookup;
	timer_restart(resolver->loop, &lookup->finish, kind == LOOKUP_OPTIONAL ? OPTIONAL_SECONDS : LOOKUP_SECONDS);
	return lookup;
}

struct lookup *resolver_find(struct resolver *resolver, const char *name, enum lookup_kind kind, lookup_done *done,
                             void *owner)
{
	struct lookup *lookup = lookup_new(resolver, kind, done, owner);
	if (!lookup)
		return NULL;
	snprintf(lookup->name, sizeof(lookup->name), "%s", name);
	if (kind == LOOKUP_OPTIONAL && !resolver->has_answered && ev_now(resolver->loop) < resolver->silent_until) {
		lookup->error = EAGAIN;
		finish_soon(lookup);
	} else {
		ask_next(lookup);
		sync_timeout(resolver);
	}
	return lookup;
}

static void on_reply(void *data, int status, int timeouts, unsigned char *reply, int length)
{
	struct lookup *lookup = data;
	lookup->queries--;
	lookup->error = EAGAIN;
	if (reply && length > 0 && (lookup->reply = malloc((size_t)length))) {
		lookup->reply_length = (size_t)length;
		memcpy(lookup->reply, reply, lookup->reply_length);
	}
	if (lookup->done)
		finish_soon(lookup);
	else
		free_if_unused(lookup);
}

struct lookup *resolver_ask(struct resolver *resolver, const char *name, uint16_t type, lookup_done *done, void *owner)
{
	struct lookup *lookup = lookup_new(resolver, LOOKUP_ALLOWED, done, owner);
	if (lookup) {
		lookup->queries = 1;
		ares_query(resolver->channel, name, ns_c_in, type, on_reply, lookup);
		sync_timeout(resolver);
	}
	return lookup;
}
