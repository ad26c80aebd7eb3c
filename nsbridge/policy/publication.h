/* A port of the host that leads to a server inside the jail. */
#pragma once

#include "common/bytes.h"
#include "common/endpoint.h"
#include "common/fault.h"

enum {
	PUBLICATIONS_MAX = 256
};

struct publication {
	struct endpoint host;
	bool on_loopback; /* no address was given, so it is on both of localhost's */
	uint16_t jail_port;
};

struct publications {
	size_t count;
	struct publication items[PUBLICATIONS_MAX];
};

/* Whether a connect to that port of the host's localhost would come back into the jail. */
bool publications_hold(const struct publications *list, uint16_t port);

/* [ADDR:]HOST_PORT[:JAIL_PORT]. A repeat changes nothing. */
int publications_add(struct publications *list, struct bytes text, struct fault *fault);
