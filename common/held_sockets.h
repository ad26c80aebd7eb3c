/* Lists the sockets that the descendants of this process hold. One that has made itself untraceable is left out. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

struct held_socket {
	pid_t process;
	int number; /* of its descriptor */
	uint64_t inode;
};

/* Parents come before their children. */
void held_sockets_each(void (*visit)(void *owner, const struct held_socket *socket), void *owner);
