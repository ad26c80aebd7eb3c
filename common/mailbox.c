#include "common/mailbox.h"

#include <errno.h>
#include <sys/socket.h>

struct letter {
	void (*run)(void *argument);
	void *argument;
};

static bool run_next(const struct mailbox *mailbox)
{
	struct letter letter;
	struct iovec part = { &letter, sizeof(letter) };
	if (recvmsg(mailbox->letters.fd, &(struct msghdr){ .msg_iov = &part, .msg_iovlen = 1 }, MSG_DONTWAIT) !=
	    sizeof(letter))
		return false;
	letter.run(letter.argument);
	return true;
}

static void on_letters(struct ev_loop *loop, ev_io *watcher, int events)
{
	run_next(watcher->data);
}

int mailbox_open(struct mailbox *mailbox, struct ev_loop *loop)
{
	int ends[2];
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
		return -errno;
	mailbox->sending_end = ends[0];
	ev_io_init(&mailbox->letters, on_letters, ends[1], EV_READ);
	mailbox->letters.data = mailbox;
	ev_io_start(loop, &mailbox->letters);
	return 0;
}

int mailbox_post(const struct mailbox *mailbox, void (*run)(void *argument), void *argument)
{
	struct iovec part = { &(struct letter){ run, argument }, sizeof(struct letter) };
	while (sendmsg(mailbox->sending_end, &(struct msghdr){ .msg_iov = &part, .msg_iovlen = 1 }, MSG_NOSIGNAL) < 0)
		if (errno != EINTR)
			return -errno;
	return 0;
}

void mailbox_catch_up(struct mailbox *mailbox)
{
	while (run_next(mailbox))
		continue;
}
