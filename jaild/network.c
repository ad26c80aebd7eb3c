#include "jaild/network.h"

#include "common/fd.h"
#include "jaild/diagnosis.h"

#include <errno.h>
#include <linux/fib_rules.h>
#include <net/if.h>
#include <netlink/attr.h>
#include <netlink/msg.h>
#include <netlink/netlink.h>
#include <sched.h>
#include <stdio.h>
#include <unistd.h>

enum {
	LO_INDEX = 1,
	DOOR_TABLE = 100
};

int network_create(struct fault *fault)
{
	if (unshare(CLONE_NEWNET) < 0)
		return diagnose(fault, STEP_NETWORK_NAMESPACE, errno);
	return 0;
}

/* NULL if memory ran out, which the functions below pass on. They return libnl's error codes. */
static struct nl_msg *request(int type, void *header, size_t size)
{
	struct nl_msg *message = nlmsg_alloc_simple(type, NLM_F_CREATE);
	if (message)
		nlmsg_append(message, header, size, NLMSG_ALIGNTO);
	return message;
}

static void put(struct nl_msg *message, int type, const void *value, size_t size)
{
	if (message)
		nla_put(message, type, (int)size, value);
}

static void put_address(struct nl_msg *message, int type, const struct address *address)
{
	put(message, type, address_raw(address), address_raw_size(address));
}

static int submit(struct nl_sock *socket, struct nl_msg *message)
{
	int result = message ? nl_send_sync(socket, message) : -NLE_NOMEM;
	return result == -NLE_EXIST ? 0 : result;
}

static int bring_up(struct nl_sock *socket)
{
	struct ifinfomsg link = { .ifi_index = LO_INDEX, .ifi_flags = IFF_UP, .ifi_change = IFF_UP };
	return submit(socket, request(RTM_SETLINK, &link, sizeof(link)));
}

static int add_address(struct nl_sock *socket, const struct address *address)
{
	struct ifaddrmsg header = { .ifa_family = (uint8_t)address_family(address),
		                    .ifa_prefixlen = (uint8_t)(8 * address_raw_size(address)),
		                    .ifa_flags = IFA_F_NODAD,
		                    .ifa_index = LO_INDEX };
	struct nl_msg *message = request(RTM_NEWADDR, &header, sizeof(header));
	put_address(message, IFA_LOCAL, address);
	return submit(socket, message);
}

/* In this table every address is the jail's own. In the main table that would make every address answer a ping. */
static int add_door_route(struct nl_sock *socket, const struct address *source)
{
	struct rtmsg header = { .rtm_family = (uint8_t)address_family(source),
		                .rtm_table = DOOR_TABLE,
		                .rtm_protocol = RTPROT_STATIC,
		                .rtm_scope = RT_SCOPE_HOST,
		                .rtm_type = RTN_LOCAL };
	struct nl_msg *message = request(RTM_NEWROUTE, &header, sizeof(header));
	put(message, RTA_OIF, &(uint32_t){ LO_INDEX }, sizeof(uint32_t));
	put_address(message, RTA_PREFSRC, source);
	return submit(socket, message);
}

/* Sends all TCP to that table or, given a nameserver, the queries for it. */
static int add_door_rule(struct nl_sock *socket, int family, const struct address *nameserver)
{
	struct fib_rule_hdr header = { .family = (uint8_t)family,
		                       .dst_len = nameserver ? (uint8_t)(8 * address_raw_size(nameserver)) : 0,
		                       .table = DOOR_TABLE,
		                       .action = FR_ACT_TO_TBL };
	struct nl_msg *message = request(RTM_NEWRULE, &header, sizeof(header));
	put(message, FRA_IP_PROTO, &(uint8_t){ nameserver ? IPPROTO_UDP : IPPROTO_TCP }, sizeof(uint8_t));
	if (nameserver) {
		struct fib_rule_port_range ports = { DNS_PORT, DNS_PORT };
		put_address(message, FRA_DST, nameserver);
		put(message, FRA_DPORT_RANGE, &ports, sizeof(ports));
	}
	return submit(socket, message);
}

static bool needs_setting_up(const struct address *address, int family)
{
	return address_family(address) == family && !address_is_loopback(address);
}

static int configure_family(struct nl_sock *socket, const struct address *self, const struct address_list *nameservers,
                            const struct address_list *own)
{
	int family = address_family(self);
	int result = add_address(socket, self) ?: add_door_route(socket, self) ?: add_door_rule(socket, family, NULL);
	for (size_t i = 0; result == 0 && i < nameservers->count; i++)
		if (needs_setting_up(&nameservers->items[i], family))
			result = add_door_rule(socket, family, &nameservers->items[i]);
	for (size_t i = 0; result == 0 && i < own->count; i++)
		if (needs_setting_up(&own->items[i], family))
			result = add_address(socket, &own->items[i]);
	return result;
}

/* Any port may be bound, and ping works on the loopback. In a container these files are read-only, and both go without.
 */
static void relax(void)
{
	char groups[32];
	snprintf(groups, sizeof(groups), "%u %u", getegid(), getegid());
	file_write("/proc/sys/net/ipv4/ip_unprivileged_port_start", "0");
	file_write("/proc/sys/net/ipv4/ping_group_range", groups);
	if (geteuid() == 0) /* has no effect unless both ends are mapped */
		file_write("/proc/sys/net/ipv4/ping_group_range", "0 65534");
}

static int errno_of(int libnl_error)
{
	switch (libnl_error) {
	case NLE_PERM:
	case NLE_NOACCESS:
		return EPERM;
	case NLE_OPNOTSUPP:
	case NLE_AF_NOSUPPORT:
		return EOPNOTSUPP;
	case NLE_NOMEM:
		return ENOMEM;
	default:
		return EINVAL;
	}
}

int network_configure(const struct address_list *nameservers, const struct address_list *own, struct fault *fault)
{
	struct nl_sock *socket = nl_socket_alloc();
	if (!socket)
		return fault_no_memory(fault);
	int result = nl_connect(socket, NETLINK_ROUTE)
	                     ?: bring_up(socket) ?: configure_family(socket, &JAIL_OWN_V4, nameservers, own);
	if (result == 0) /* where IPv6 is missing or switched off, the jail has none either */
		configure_family(socket, &JAIL_OWN_V6, nameservers, own);
	nl_socket_free(socket);
	if (result < 0)
		return diagnose(fault, STEP_LOOPBACK, errno_of(-result));
	relax();
	return 0;
}
