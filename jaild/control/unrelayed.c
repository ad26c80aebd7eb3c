#include "jaild/control/unrelayed.h"

#include "common/fd.h"
#include "common/held_sockets.h"
#include "common/process.h"
#include "policy/verdict.h"

#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>

static const double HANDOVER_SECONDS = 1; /* so long the jail may take to hold a socket that --direct hands over */

enum {
	FIRST_ROOM = 256
};

struct unrelayed_record {
	struct unrelayed_connection connection; /* it owns the event's subject, and has no other text */
	double time;
	bool is_held, is_revoked;
};

static int compare_inodes(const void *a, const void *b)
{
	uint64_t one = ((const struct unrelayed_record *)a)->connection.inode;
	uint64_t other = ((const struct unrelayed_record *)b)->connection.inode;
	return (one > other) - (one < other);
}

static bool cut(const struct held_socket *socket)
{
	AUTO_CLOSE int process = process_open(socket->process);
	AUTO_CLOSE int fd = process_copy_fd(process, socket->number);
	struct stat status;
	return fd_is_socket(fd) && fstat(fd, &status) == 0 && status.st_ino == socket->inode &&
	       shutdown(fd, SHUT_RDWR) == 0;
}

/* A datagram socket can be connected again, and then has several records. */
static void on_held(void *owner, const struct held_socket *socket)
{
	struct unrelayed *all = owner;
	struct unrelayed_record key = { .connection.inode = socket->inode };
	struct unrelayed_record *record = bsearch(&key, all->records, all->count, sizeof(key), compare_inodes);
	while (record && record > all->records && record[-1].connection.inode == socket->inode)
		record--;
	for (; record && record < all->records + all->count && record->connection.inode == socket->inode; record++)
		record->is_held = !(record->is_revoked && cut(socket));
}

/* Cuts what is revoked, and forgets what is closed. */
static void sweep(struct unrelayed *all)
{
	if (!all->count)
		return;
	qsort(all->records, all->count, sizeof(*all->records), compare_inodes);
	for (size_t i = 0; i < all->count; i++)
		all->records[i].is_held = false;
	double oldest_kept = ev_time() - HANDOVER_SECONDS;
	held_sockets_each(on_held, all);
	size_t kept = 0;
	for (const struct unrelayed_record *record = all->records; record < all->records + all->count; record++) {
		bool may_be_under_way = record->connection.event.route == ROUTE_SOCKET && !record->is_revoked &&
		                        record->time > oldest_kept;
		if (record->is_held || may_be_under_way)
			all->records[kept++] = *record;
		else
			free((char *)record->connection.event.subject);
	}
	all->count = kept;
}

/* A sweep reads all of /proc, so it must leave room for as many records as it has kept. */
static bool make_room(struct unrelayed *all)
{
	sweep(all);
	size_t room = MIN(MAX(2 * all->count, FIRST_ROOM), UNRELAYED_MAX);
	struct unrelayed_record *moved = reallocarray(all->records, room, sizeof(*moved));
	if (moved) {
		all->records = moved;
		all->room = room;
	}
	return all->count < all->room;
}

bool unrelayed_add(struct unrelayed *all, const struct unrelayed_connection *connection)
{
	char *subject = all->count < all->room || make_room(all) ? strdup(connection->event.subject) : NULL;
	if (!subject)
		return false;
	struct unrelayed_record *record = &all->records[all->count++];
	*record = (struct unrelayed_record){ *connection, ev_time() };
	record->connection.event.subject = subject;
	record->connection.event.rule = record->connection.event.to_allow = record->connection.event.target = "";
	return true;
}

/* What the user has let through once needs no allow rule, but yields to a deny rule. */
static bool is_allowed(const struct unrelayed_connection *connection, const struct policy *policy)
{
	const struct event *event = &connection->event;
	if (event->route != ROUTE_UNIX) {
		struct destination to = destination_of_endpoint(&(struct endpoint){ LOOPBACK_V4, event->port });
		struct ruling ruling = policy_judge(policy, &to, false);
		return (ruling.allowed || (connection->is_once && !ruling.rule)) &&
		       !request_rules_apply(policy, &(struct request_site){ &to });
	}
	struct verdict verdict;
	struct verdict_request request = { event->subject, connection->path_is_foreign, connection->is_datagram };
	verdict_reach(policy, &request, &(struct verdict_facts){ 0 }, &verdict);
	return verdict.action == VERDICT_ALLOW || (connection->is_once && !verdict.rule[0]);
}

void unrelayed_review(struct unrelayed *all, const struct policy *policy)
{
	bool has_revoked = false;
	for (size_t i = 0; i < all->count; i++)
		has_revoked |= all->records[i].is_revoked = !is_allowed(&all->records[i].connection, policy);
	if (has_revoked)
		sweep(all);
}

void unrelayed_each(struct unrelayed *all, void (*visit)(void *owner, const struct event *event), void *owner)
{
	sweep(all);
	for (size_t i = 0; i < all->count; i++)
		if (all->records[i].is_held)
			visit(owner, &all->records[i].connection.event);
}
