#include "nsbridge/inside_status.h"

static void on_read(struct client *client)
{
	const struct inside_status *status = client->context;
	json_t *rules = describe_rules(status->settings, status->name_checking, status->file_rules);
	AUTO_FREE char *text = json_dumps(rules, JSON_COMPACT);
	json_decref(rules);
	buffered_put(&client->socket, bytes_of(text ?: ""));
	client_enter(client, CLIENT_CLOSING);
}

static void release(struct client *client)
{
	((struct inside_status *)client->context)->clients--;
}

void inside_status_serve(struct inside_status *status, const struct clients *clients, int *fd)
{
	static const struct service service = { .size = sizeof(struct client), .read = on_read, .release = release };
	if (*fd < 0 || status->clients == INSIDE_STATUS_CLIENTS_MAX)
		return;
	status->clients++;
	client_start(clients, &service, status, &(struct identity){ 0 }, fd);
}
