#include "nsbridge/udp/datagram.h"

#include <errno.h>
#include <string.h>

union control {
	struct cmsghdr header;
	char room[CMSG_SPACE(sizeof(struct in6_pktinfo))];
};

static struct address destination_in(const union control *control)
{
	struct in_pktinfo v4;
	struct in6_pktinfo v6;
	if (control->header.cmsg_level == SOL_IP) {
		memcpy(&v4, CMSG_DATA(&control->header), sizeof(v4));
		return address_from(AF_INET, &v4.ipi_addr);
	}
	memcpy(&v6, CMSG_DATA(&control->header), sizeof(v6));
	return address_from(AF_INET6, &v6.ipi6_addr);
}

ssize_t datagram_receive(int fd, uint8_t out[DATAGRAM_MAX], struct datagram_ends *ends)
{
	union socket_address from = { 0 };
	union control control = { 0 };
	struct msghdr message = { &from, sizeof(from), &(struct iovec){ out, DATAGRAM_MAX },
		                  1,     &control,     sizeof(control) };
	ssize_t length = recvmsg(fd, &message, 0);
	if (length < 0)
		return -errno;
	if (!message.msg_controllen || !endpoint_from_socket_address(&from, message.msg_namelen, &ends->client))
		return -EPROTO;
	ends->server.address = destination_in(&control);
	return length;
}

static size_t put_control(union control *control, int level, int type, const void *value, size_t size)
{
	control->header = (struct cmsghdr){ .cmsg_len = CMSG_LEN(size), .cmsg_level = level, .cmsg_type = type };
	memcpy(CMSG_DATA(&control->header), value, size);
	return CMSG_SPACE(size);
}

/* An IPv6 socket takes an IPv4 client's address as it is, and the source in its mapped form. */
void datagram_reply(int fd, int family, const struct datagram_ends *ends, struct bytes data)
{
	union socket_address to;
	union control control = { 0 };
	struct iovec content = { (void *)data.at, data.len };
	struct msghdr message = { &to, endpoint_to_socket_address(&ends->client, &to), &content, 1, &control };
	struct in_pktinfo v4 = { 0 };
	struct in6_pktinfo v6 = { 0 };
	memcpy(&v4.ipi_spec_dst, address_raw(&ends->server.address), sizeof(v4.ipi_spec_dst));
	memcpy(&v6.ipi6_addr, ends->server.address.bytes, sizeof(v6.ipi6_addr));
	message.msg_controllen = family == AF_INET ? put_control(&control, SOL_IP, IP_PKTINFO, &v4, sizeof(v4))
	                                           : put_control(&control, SOL_IPV6, IPV6_PKTINFO, &v6, sizeof(v6));
	sendmsg(fd, &message, 0);
}
