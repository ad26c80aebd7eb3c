/* What a verdict needs to know about this machine: its /etc/hosts, its name, its addresses and its listeners. */
#pragma once

#include "policy/verdict.h"

struct nl_sock;

struct host {
	struct hosts hosts;
	char name[HOST_NAME_SIZE];          /* canonical, or "" */
	struct address_list name_addresses; /* from /etc/hosts, less those that no interface of the jail's can have */
	struct nl_sock *routes;
	struct nl_sock
	        *listeners; /* a sock_diag socket that the owner may lend. Without one, every port seems in use */
};

/* The host starts zeroed. Nothing here sends a packet. */
int host_open(struct host *host, struct fault *fault);
/* Takes on a changed /etc/hosts. The addresses of the machine's name stay: the jail's interface has them. */
void host_reload(struct host *host, int hosts_file);
void host_close(struct host *host);

/* The facts that come from the host; the rest are for the caller to fill in. */
struct verdict_facts host_facts(const struct host *host);

/* Programs bind to, and dial, the machine's own name. Unless a rule spells it out, it means the jail. */
bool host_name_means_jail(const struct host *host, const struct policy *policy, const char *name);

/*
 * Whether a name that resolved to `address` is one more name for this machine, as a container's name or its compose
 * service's is. The jail has the hostname's addresses too, so such a name is dialled as the address: a server inside
 * answers, and a port of the host still needs a rule for the address. A name with a deny rule on any port is left out,
 * since that rule could not be applied to a bare address.
 */
bool host_is_alias(const struct host *host, const struct policy *policy, const char *typed, const char *spelling,
                   const struct address *address);
/* Whether that holds for each of its addresses. A scaled service has other machines too, and is reached there. */
bool host_is_only_alias(const struct host *host, const struct policy *policy, const char *typed, const char *spelling,
                        const struct address_list *addresses);
