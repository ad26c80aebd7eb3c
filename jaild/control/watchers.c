#include "jaild/control/watchers.h"

#include <stdio.h>

void watcher_tell_of_missed(struct watcher *watcher)
{
	if (!watcher->missed)
		return;
	char text[128];
	snprintf(text, sizeof(text), "this watch fell behind, and missed %zu attempts", watcher->missed);
	channel_send(watcher->channel, &(struct message){ MSG_NOTICE, .notice = { text } }, NULL);
	watcher->missed = 0;
}

void watchers_send(struct watchers *watchers, const struct message *message)
{
	struct watcher *watcher;
	LIST_FOREACH(watcher, watchers, link) {
		size_t behind = watcher->channel->backlog_bytes;
		if (behind > WATCHER_DROPPED_BYTES)
			channel_hang_up(watcher->channel);
		else if (behind > WATCHER_BEHIND_BYTES && message->type == MSG_EVENT)
			watcher->missed++;
		else
			channel_send(watcher->channel, message, NULL);
	}
}
