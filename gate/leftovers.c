#include "gate/leftovers.h"

#include "common/fd.h"
#include "common/held_sockets.h"
#include "common/kill_tree.h"
#include "common/sock_diag.h"

#include <stdio.h>
#include <string.h>

struct search {
	struct channel *launcher;
	struct leftover {
		uint64_t inode;
		uint16_t port; /* 0 once it has had its line */
	} listeners[LEFTOVER_LISTENERS_MAX];
	size_t count, lines;
};

static void note_listener(void *owner, const struct endpoint *at, uint64_t inode)
{
	struct search *search = owner;
	if (search->count < LEFTOVER_LISTENERS_MAX)
		search->listeners[search->count++] = (struct leftover){ inode, at->port };
}

static void tell(struct search *search, pid_t process, uint16_t port)
{
	char text[256];
	AUTO_FREE char *name = NULL;
	snprintf(text, sizeof(text), "/proc/%d/comm", process);
	if (file_read(text, sizeof(text), &name) <= 0)
		return;
	snprintf(text, sizeof(text),
	         "killed %.*s, which was still listening on port %u; to keep a server running, use jaild start and "
	         "jaild exec",
	         (int)strlen(name) - 1, name, port);
	channel_send(search->launcher, &(struct message){ MSG_NOTICE, .notice = { text } }, NULL);
	search->lines++;
	for (size_t i = 0; i < search->count; i++)
		if (search->listeners[i].port == port)
			search->listeners[i].port = 0;
}

static void on_socket(void *owner, const struct held_socket *socket)
{
	struct search *search = owner;
	for (size_t i = 0; i < search->count && search->lines < LEFTOVER_LINES_MAX; i++)
		if (search->listeners[i].inode == socket->inode && search->listeners[i].port)
			tell(search, socket->process, search->listeners[i].port);
}

void leftovers_mention(struct nl_sock *diag, struct channel *launcher)
{
	if (!kill_tree_is_needed())
		return;
	struct search search = { launcher };
	sock_diag_each_listener(diag, note_listener, &search);
	if (search.count)
		held_sockets_each(on_socket, &search);
}
