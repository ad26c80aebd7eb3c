#include "nsbridge/outbound/dial.h"

#include "common/fd.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <unistd.h>

static const double STAGGER_SECONDS = 0.25;
/* Just short of the 127 seconds after which the kernel gives up on the caller's own socket. */
static const double DIAL_SECONDS = 120;

enum {
	KEEPALIVE_SECONDS = 60
};

/* A watcher owns its socket while it is active. Returns the socket. */
static int end_try(struct dial *dial, ev_io *try)
{
	ev_io_stop(dial->loop, try);
	dial->open--;
	return try->fd;
}

void dial_stop(struct dial *dial)
{
	if (!dial->loop)
		return;
	for (ev_io *try = dial->tries; try < dial->tries + dial->next; try++)
		if (ev_is_active(try))
			close(end_try(dial, try));
	ev_timer_stop(dial->loop, &dial->stagger);
	ev_timer_stop(dial->loop, &dial->deadline);
	dial->loop = NULL;
}

/* Keeps the most telling error: a firewall's EACCES beats all, and a missing address family yields to any other. */
static void note_error(struct dial *dial, int error)
{
	if (error == EAFNOSUPPORT)
		error = EADDRNOTAVAIL;
	if (error == EMFILE || error == ENFILE)
		error = ENOBUFS;
	if (!dial->error || dial->error == ENETUNREACH || dial->error == EADDRNOTAVAIL || error == EACCES)
		dial->error = error;
}

/* A far end that accepted and reset at once was up: the error is left in the socket, for the relay to pass on. */
static int outcome(int fd)
{
	struct tcp_info info = { 0 };
	getsockopt(fd, SOL_TCP, TCP_INFO, &info, &(socklen_t){ sizeof(info) });
	if (info.tcpi_state == TCP_SYN_SENT || info.tcpi_state == TCP_SYN_RECV)
		return -EINPROGRESS;
	if (info.tcpi_state != TCP_CLOSE || info.tcpi_rtt)
		return 0;
	return -(abs(fd_option(fd, SOL_SOCKET, SO_ERROR)) ?: ECONNABORTED);
}

static void on_try(struct ev_loop *loop, ev_io *try, int events);

static void await_try(struct dial *dial, ev_io *try, int *fd)
{
	ev_io_init(try, on_try, fd_move(fd), EV_WRITE);
	try->data = dial;
	ev_io_start(dial->loop, try);
	dial->open++;
}

static int advance(struct dial *dial)
{
	while (dial->next < dial->addresses.count) {
		ev_io *try = &dial->tries[dial->next];
		struct endpoint to = { dial->addresses.items[dial->next++], dial->port };
		AUTO_CLOSE int fd = endpoint_socket(&to, SOCK_STREAM);
		/* The caller's own keep-alives end at the bridge, so only this finds a far host gone. */
		if (fd >= 0 && !address_is_loopback(&to.address)) {
			fd_set_option(fd, SOL_SOCKET, SO_KEEPALIVE, 1);
			fd_set_option(fd, SOL_TCP, TCP_KEEPIDLE, KEEPALIVE_SECONDS);
		}
		int result = fd < 0 ? fd : fd >= dial->fd_ceiling ? -ENOBUFS : endpoint_connect(fd, &to);
		if (result == -EINPROGRESS) /* on the loopback it is nearly always over by now */
			result = outcome(fd);
		if (result == 0)
			return fd_move(&fd);
		if (result == -EINPROGRESS) {
			await_try(dial, try, &fd);
			timer_restart(dial->loop, &dial->stagger, STAGGER_SECONDS);
			return result;
		}
		note_error(dial, -result);
	}
	ev_timer_stop(dial->loop, &dial->stagger);
	return dial->open ? -EINPROGRESS : -(dial->error ?: EHOSTUNREACH);
}

/* `result` is a socket, which is taken, or a negative errno. */
static void settle(struct dial *dial, int result)
{
	if (result == -EINPROGRESS)
		return;
	AUTO_CLOSE int fd = result < 0 ? -1 : result;
	dial_stop(dial);
	dial->done(dial->owner, result < 0 ? -result : 0, &fd);
}

static void on_try(struct ev_loop *loop, ev_io *try, int events)
{
	struct dial *dial = try->data;
	int result = outcome(try->fd);
	if (result == -EINPROGRESS)
		return;
	AUTO_CLOSE int fd = end_try(dial, try);
	if (result < 0) {
		note_error(dial, -result);
		fd_close(&fd);
	}
	settle(dial, result < 0 ? advance(dial) : fd_move(&fd));
}

static void on_stagger(struct ev_loop *loop, ev_timer *timer, int events)
{
	settle(timer->data, advance(timer->data));
}

static void on_deadline(struct ev_loop *loop, ev_timer *timer, int events)
{
	settle(timer->data, -ETIMEDOUT);
}

static void begin(struct dial *dial, const struct dialler *dialler, dial_done *done, void *owner)
{
	*dial = (struct dial){ dialler->loop, dialler->fd_ceiling, .done = done, .owner = owner };
	ev_init(&dial->stagger, on_stagger);
	ev_init(&dial->deadline, on_deadline);
	dial->stagger.data = dial->deadline.data = dial;
	timer_restart(dial->loop, &dial->deadline, DIAL_SECONDS);
}

void dial_start(struct dial *dial, const struct dialler *dialler, const struct address_list *addresses, uint16_t port,
                dial_done *done, void *owner)
{
	begin(dial, dialler, done, owner);
	dial->addresses = *addresses;
	dial->port = port;
	settle(dial, advance(dial));
}

void dial_adopt(struct dial *dial, const struct dialler *dialler, int *fd, dial_done *done, void *owner)
{
	begin(dial, dialler, done, owner);
	await_try(dial, &dial->tries[dial->next++], fd);
}
