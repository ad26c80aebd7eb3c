#include "nsbridge/policy/publication.h"

#include "nsbridge/policy/destination.h"

static bool parse(struct bytes text, struct publication *out)
{
	struct bytes rest = text, host = { 0 }, first;
	if (bytes_drop_prefix(&rest, "[")) {
		if (!bytes_until(&rest, ']', &host) || !bytes_drop_prefix(&rest, ":"))
			return false;
		text = rest;
	} else if (bytes_until(&rest, ':', &first) && !bytes_number(first, UINT64_MAX, &(uint64_t){ 0 })) {
		host = first;
		text = rest;
	}
	char address[ADDRESS_TEXT_MAX];
	out->on_loopback = !host.at || bytes_is(host, "localhost");
	if (!out->on_loopback &&
	    !(bytes_copy(host, address, sizeof(address)) && address_parse(address, &out->host.address)))
		return false;
	first = text;
	bytes_until(&text, ':', &first);
	return port_parse(first, &out->host.port) && port_parse(text, &out->jail_port);
}

int publications_add(struct publications *list, struct bytes text, struct fault *fault)
{
	struct publication new = { .host.address = LOOPBACK_V4 };
	if (!parse(bytes_trim(text), &new))
		return fault_set(fault, 0,
		                 "3000, 8080:3000, 0.0.0.0:8080:3000 or [::]:3000, with ports from 1 to 65535",
		                 "'%.*s' is not [ADDR:]HOST_PORT[:JAIL_PORT]", BYTES_ARGS(text));
	for (const struct publication *old = list->items; old < list->items + list->count; old++)
		if (endpoint_equal(&old->host, &new.host) && old->on_loopback == new.on_loopback &&
		    old->jail_port == new.jail_port)
			return 0;
	if (list->count == PUBLICATIONS_MAX)
		return fault_set(fault, 0, NULL, "more than %d published ports", PUBLICATIONS_MAX);
	list->items[list->count++] = new;
	return 0;
}

bool publications_hold(const struct publications *list, uint16_t port)
{
	for (const struct publication *item = list->items; item < list->items + list->count; item++)
		if (item->host.port == port && address_is_localhost(&item->host.address))
			return true;
	return false;
}
