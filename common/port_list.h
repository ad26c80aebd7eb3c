/* The ports that UDP rules name. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
	UDP_PORTS_MAX = 256, /* over the life of a jail */
};

struct port_list {
	size_t count;
	uint16_t items[UDP_PORTS_MAX];
};

static inline bool port_list_has(const struct port_list *list, uint16_t port)
{
	for (size_t i = 0; i < list->count; i++)
		if (list->items[i] == port)
			return true;
	return false;
}

/* A repeat changes nothing. Returns false if the list is full. */
static inline bool port_list_add(struct port_list *list, uint16_t port)
{
	if (port_list_has(list, port))
		return true;
	if (list->count == UDP_PORTS_MAX)
		return false;
	list->items[list->count++] = port;
	return true;
}
