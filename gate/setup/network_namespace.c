#include "gate/setup/network_namespace.h"

#include "common/fd.h"
#include "common/netlink.h"
#include "gate/setup/diagnosis.h"

#include <errno.h>
#include <linux/fib_rules.h>
#include <net/if.h>
#include <sched.h>
#include <stdio.h>
#include <unistd.h>

enum {
	LO_INDEX = 1,
	CATCH_ALL_TABLE = 100
};

int network_namespace_create(struct fault *fault)
{
	if (unshare(CLONE_NEWNET) < 0)
		return diagnose(fault, STEP_NETWORK_NAMESPACE, errno);
	return 0;
}

static struct nl_msg *request(int type, void *header, size_t size)
{
	return netlink_request(type, NLM_F_CREATE | NLM_F_ACK, header, size);
}

static void put_address(struct nl_msg *message, int type, const struct address *address)
{
	netlink_put(message, type, address_raw(address), address_raw_size(address));
}

static int submit(struct nl_sock *socket, struct nl_msg *message)
{
	int result = netlink_ask(socket, message, NULL, NULL);
	return result == -EEXIST ? 0 : result;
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

/* In this table every address is local. The fixed source keeps a client from seeming to come from where it dials. */
static int add_catch_all_route(struct nl_sock *socket, const struct address *source)
{
	struct rtmsg header = { .rtm_family = (uint8_t)address_family(source),
		                .rtm_table = CATCH_ALL_TABLE,
		                .rtm_protocol = RTPROT_STATIC,
		                .rtm_scope = RT_SCOPE_HOST,
		                .rtm_type = RTN_LOCAL };
	struct nl_msg *message = request(RTM_NEWROUTE, &header, sizeof(header));
	netlink_put(message, RTA_OIF, &(uint32_t){ LO_INDEX }, sizeof(uint32_t));
	put_address(message, RTA_PREFSRC, source);
	return submit(socket, message);
}

/* A rule that leads to that table. The caller adds what it matches. */
static struct nl_msg *catch_all_rule(int family, size_t destination_size)
{
	struct fib_rule_hdr header = { .family = (uint8_t)family,
		                       .dst_len = (uint8_t)(8 * destination_size),
		                       .table = CATCH_ALL_TABLE,
		                       .action = FR_ACT_TO_TBL };
	return request(RTM_NEWRULE, &header, sizeof(header));
}

static int add_rule_for(struct nl_sock *socket, int family, int attribute, const void *value, size_t size)
{
	struct nl_msg *message = catch_all_rule(family, 0);
	netlink_put(message, attribute, value, size);
	return submit(socket, message);
}

static int submit_for_udp(struct nl_sock *routes, struct nl_msg *rule, uint16_t port)
{
	struct fib_rule_port_range ports = { port, port };
	netlink_put(rule, FRA_IP_PROTO, &(uint8_t){ IPPROTO_UDP }, sizeof(uint8_t));
	netlink_put(rule, FRA_DPORT_RANGE, &ports, sizeof(ports));
	return submit(routes, rule);
}

int network_namespace_add_nameserver(struct nl_sock *routes, const struct address *address)
{
	if (address_is_loopback(address))
		return 0;
	struct nl_msg *rule = catch_all_rule(address_family(address), address_raw_size(address));
	put_address(rule, FRA_DST, address);
	return submit_for_udp(routes, rule, DNS_PORT);
}

int network_namespace_add_udp_port(struct nl_sock *routes, uint16_t port)
{
	submit_for_udp(routes, catch_all_rule(AF_INET6, 0), port); /* IPv6 may be missing */
	return submit_for_udp(routes, catch_all_rule(AF_INET, 0), port);
}

static int configure_family(struct nl_sock *socket, const struct address *self, const struct address_list *own)
{
	int family = address_family(self);
	int result = add_address(socket, self) ?: add_catch_all_route(socket, self);
	result = result ?: add_rule_for(socket, family, FRA_IP_PROTO, &(uint8_t){ IPPROTO_TCP }, sizeof(uint8_t));
	result = result ?: add_rule_for(socket, family, FRA_FWMARK, &(uint32_t){ CATCH_ALL_MARK }, sizeof(uint32_t));
	for (size_t i = 0; result == 0 && i < own->count; i++)
		if (address_family(&own->items[i]) == family && !address_is_loopback(&own->items[i]))
			result = add_address(socket, &own->items[i]);
	return result;
}

/* Lets anyone bind low ports and ping the loopback. In a container these files are read-only, and that is lost. */
static void relax(void)
{
	char groups[32];
	snprintf(groups, sizeof(groups), "%u %u", getegid(), getegid());
	file_write("/proc/sys/net/ipv4/ip_unprivileged_port_start", "0");
	file_write("/proc/sys/net/ipv4/ping_group_range", groups);
	if (geteuid() == 0) /* has no effect unless both ends are mapped */
		file_write("/proc/sys/net/ipv4/ping_group_range", "0 65534");
}

/*
 * The kernel drops what a closed socket has yet to send once its peer's window has been shut for some five minutes. The
 * bridge's can be, though the receiver reads all the while, since its own buffers must empty first. With this setting
 * the socket stays as long as the bridge's end does. In a container this file is read-only too.
 */
static void keep_closed_sockets(void)
{
	file_write("/proc/sys/net/ipv4/tcp_orphan_retries", "255");
}

int network_namespace_configure(const struct address_list *hostname_addresses, struct nl_sock **routes,
                                struct fault *fault)
{
	int result = netlink_open(NETLINK_ROUTE, routes) ?: bring_up(*routes);
	result = result ?: configure_family(*routes, &JAIL_OWN_V4, hostname_addresses);
	if (result == 0) /* where IPv6 is missing or switched off, the jail has none either */
		configure_family(*routes, &JAIL_OWN_V6, hostname_addresses);
	if (result < 0)
		return diagnose(fault, STEP_LOOPBACK, result == -EAFNOSUPPORT ? EOPNOTSUPP : -result);
	relax();
	keep_closed_sockets();
	return 0;
}
