#include "nsbridge/host.h"

#include "common/netlink.h"
#include "common/sock_diag.h"
#include "policy/classify.h"

#include <errno.h>
#include <linux/rtnetlink.h>
#include <string.h>
#include <unistd.h>

static void read_name(struct host *host)
{
	char name[HOST_NAME_SIZE] = "";
	struct destination self;
	struct address_list listed = { 0 };
	if (gethostname(name, sizeof(name)) < 0 || !destination_of_host(bytes_of(name), 0, &self))
		return;
	memcpy(host->name, self.host, sizeof(self.host));
	hosts_find(&host->hosts, host->name, &listed);
	for (size_t i = 0; i < listed.count; i++)
		if (address_is_loopback(&listed.items[i]) || classify(&listed.items[i]) != CLASS_RESTRICTED)
			address_list_add(&host->name_addresses, &listed.items[i]);
}

int host_open(struct host *host, struct fault *fault)
{
	int result = netlink_open(NETLINK_ROUTE, &host->routes);
	if (result < 0)
		return fault_set(fault, -result, NULL, "cannot ask the kernel for this machine's addresses");
	result = hosts_load(&host->hosts, "/etc/hosts", fault);
	if (result == 0)
		read_name(host);
	return result;
}

void host_reload(struct host *host, int hosts_file)
{
	struct hosts fresh;
	if (hosts_read(&fresh, hosts_file) < 0) {
		hosts_free(&fresh);
		return;
	}
	hosts_free(&host->hosts);
	host->hosts = fresh;
}

void host_close(struct host *host)
{
	nl_socket_free(host->routes);
	hosts_free(&host->hosts);
}

static void read_route_type(struct nlmsghdr *reply, void *is_local)
{
	const struct rtmsg *route = nlmsg_data(reply);
	*(bool *)is_local = route->rtm_type == RTN_LOCAL || route->rtm_type == RTN_ANYCAST;
}

/* Asked each time, since addresses come and go, as when a container network is made. In doubt it is the host's. */
static bool is_own_address(const void *machine, const struct address *given)
{
	const struct host *host = machine;
	struct address address = *given;
	classify_embedded_v4(given, &address);
	struct rtmsg body = { .rtm_family = (uint8_t)address_family(&address),
		              .rtm_dst_len = (uint8_t)(8 * address_raw_size(&address)) };
	struct nl_msg *request = netlink_request(RTM_GETROUTE, 0, &body, sizeof(body));
	netlink_put(request, RTA_DST, address_raw(&address), address_raw_size(&address));
	bool is_local = false;
	/* Any other error is the kernel's word that there is no such route. */
	int result = netlink_ask(host->routes, request, read_route_type, &is_local);
	return is_local || result == -EIO || result == -ENOMEM || result == -ENOBUFS;
}

/* The host's other addresses are left out: the jail's own servers are not found there, and Docker's ports may be. */
static bool port_is_unused(const void *machine, const struct destination *to)
{
	const struct host *host = machine;
	struct address_list addresses = { 2, { LOOPBACK_V4, LOOPBACK_V6 } };
	if (to->kind != HOST_LOCALHOST) {
		if (place_of(&to->address, &host->name_addresses) != PLACE_SHARED ||
		    !is_own_address(host, &to->address))
			return false;
		addresses = (struct address_list){ 1, { to->address } };
	}
	for (size_t i = 0; i < addresses.count; i++)
		if (!host->listeners ||
		    sock_diag_listens(host->listeners, &(struct endpoint){ addresses.items[i], to->port }) != 0)
			return false;
	return true;
}

struct verdict_facts host_facts(const struct host *host)
{
	return (struct verdict_facts){
		.hosts = &host->hosts,
		.machine = host,
		.is_own_address = is_own_address,
		.port_is_unused = port_is_unused,
	};
}

bool host_name_means_jail(const struct host *host, const struct policy *policy, const char *name)
{
	return strcmp(name, host->name) == 0 && !ruleset_find_name(&policy->allow, name, 1, true);
}

bool host_is_alias(const struct host *host, const struct policy *policy, const char *typed, const char *spelling,
                   const struct address *address)
{
	return address_list_has(&host->name_addresses, address) && !address_is_loopback(address) &&
	       !ruleset_find_name(&policy->deny, typed, 1, true) &&
	       !ruleset_find_name(&policy->deny, spelling, 1, true);
}

bool host_is_only_alias(const struct host *host, const struct policy *policy, const char *typed, const char *spelling,
                        const struct address_list *addresses)
{
	for (size_t i = 0; i < addresses->count; i++)
		if (!host_is_alias(host, policy, typed, spelling, &addresses->items[i]))
			return false;
	return addresses->count > 0;
}
