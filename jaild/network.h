/* The jail's network namespace: `lo`, its addresses, and the routes that bring every TCP connect to the gate's door. */
#pragma once

#include "common/fault.h"
#include "common/jailnet.h"

int network_create(struct fault *fault);

/* Call once the user namespace has its ids. */
int network_configure(const struct address_list *nameservers, const struct address_list *own, struct fault *fault);
