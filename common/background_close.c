#include "common/background_close.h"

#include "common/fd.h"

#include <string.h>
#include <sys/socket.h>

void background_close(int *fd)
{
	int ends[2] = { -1, -1 };
	if (*fd >= 0 && socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends) == 0) {
		int sent[] = { *fd, ends[1] };
		union {
			struct cmsghdr header;
			char space[CMSG_SPACE(sizeof(sent))];
		} control = { .header = { CMSG_LEN(sizeof(sent)), SOL_SOCKET, SCM_RIGHTS } };
		memcpy(CMSG_DATA(&control.header), sent, sizeof(sent));
		sendmsg(ends[0], &(struct msghdr){ .msg_control = &control, .msg_controllen = sizeof(control) }, 0);
	}
	fd_close(fd);
	fd_close(&ends[1]);
	fd_close(&ends[0]); /* last, since its release is what starts the collector */
}
