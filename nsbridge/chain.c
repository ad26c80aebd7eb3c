#include "nsbridge/chain.h"

#include "common/fd.h"
#include "nsbridge/http.h"

#include <errno.h>

static const double ANSWER_SECONDS = 120;

static int release(struct chain *chain)
{
	if (chain->peer.loop)
		ev_timer_stop(chain->peer.loop, &chain->deadline);
	return peer_release(&chain->peer);
}

void chain_stop(struct chain *chain)
{
	fd_close(&(int){ release(chain) });
}

static void fail(struct chain *chain, int error)
{
	chain_stop(chain);
	chain->done(chain->owner, -error);
}

static void on_ready(struct ev_loop *loop, ev_io *watcher, int events)
{
	struct chain *chain = watcher->data;
	struct http_head head = { 0 };
	int result = peer_flush(&chain->peer) ?: peer_gather(&chain->peer, HTTP_HEAD_MAX, http_parse_response, &head);
	chain->status = head.status;
	if (result == -EAGAIN || (result == 0 && head.status < 200))
		peer_watch(&chain->peer, !chain->peer.out, false);
	else if (result == 0 && head.status < 300)
		chain->done(chain->owner, release(chain));
	else
		fail(chain, head.status == GATEWAY_TIMEOUT ? ETIMEDOUT : ECONNREFUSED);
}

static void on_deadline(struct ev_loop *loop, ev_timer *timer, int events)
{
	fail(timer->data, ETIMEDOUT);
}

void chain_start(struct chain *chain, struct ev_loop *loop, int *fd, const struct parent_proxy *proxy,
                 const struct destination *to, void (*done)(void *owner, int result), void *owner)
{
	char target[DESTINATION_TEXT_MAX];
	host_port_format(to->host, to->port, target);
	*chain = (struct chain){ .done = done, .owner = owner };
	peer_open(&chain->peer, loop, fd, on_ready, chain);
	peer_printf(&chain->peer, "CONNECT %s HTTP/1.1\r\nHost: %s\r\n%s\r\n", target, target, proxy->authorization);
	peer_watch(&chain->peer, false, true);
	ev_init(&chain->deadline, on_deadline);
	chain->deadline.data = chain;
	timer_restart(loop, &chain->deadline, ANSWER_SECONDS);
}
