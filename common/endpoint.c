#include "common/endpoint.h"

#include <arpa/inet.h>
#include <errno.h>
#include <stddef.h>
#include <string.h>

enum {
	V4_OFFSET = ADDRESS_V4_PREFIX / 8
};

const struct address LOOPBACK_V4 = ADDRESS_V4(127, 0, 0, 1);
const struct address LOOPBACK_V6 = { { [15] = 1 } };
static const struct address ANY_V4 = ADDRESS_V4(0, 0, 0, 0);

struct address address_from(int family, const void *raw)
{
	struct address address = ANY_V4;
	size_t offset = family == AF_INET ? V4_OFFSET : 0;
	memcpy(address.bytes + offset, raw, sizeof(address.bytes) - offset);
	return address;
}

bool address_is_v4(const struct address *address)
{
	return memcmp(address->bytes, ANY_V4.bytes, V4_OFFSET) == 0;
}

int address_family(const struct address *address)
{
	return address_is_v4(address) ? AF_INET : AF_INET6;
}

const uint8_t *address_raw(const struct address *address)
{
	return address->bytes + sizeof(address->bytes) - address_raw_size(address);
}

size_t address_raw_size(const struct address *address)
{
	return address_is_v4(address) ? sizeof(struct in_addr) : sizeof(struct in6_addr);
}

bool address_equal(const struct address *a, const struct address *b)
{
	return memcmp(a->bytes, b->bytes, sizeof(a->bytes)) == 0;
}

struct address address_masked(const struct address *address, unsigned bits)
{
	struct address masked = { 0 };
	memcpy(masked.bytes, address->bytes, bits / 8);
	if (bits % 8)
		masked.bytes[bits / 8] = address->bytes[bits / 8] & (uint8_t)(0xff00 >> bits % 8);
	return masked;
}

bool address_in(const struct address *address, const struct address *network, unsigned bits)
{
	struct address a = address_masked(address, bits), b = address_masked(network, bits);
	return address_equal(&a, &b);
}

bool address_is_unspecified(const struct address *address)
{
	return address_equal(address, &ANY_V4) || address_equal(address, &(struct address){ 0 });
}

bool address_is_loopback(const struct address *address)
{
	return address_in(address, &LOOPBACK_V4, ADDRESS_V4_PREFIX + 8) || address_equal(address, &LOOPBACK_V6);
}

bool address_is_localhost(const struct address *address)
{
	return address_equal(address, &LOOPBACK_V4) || address_equal(address, &LOOPBACK_V6) ||
	       address_is_unspecified(address);
}

struct address address_loopback_of(const struct address *address)
{
	return address_is_v4(address) ? LOOPBACK_V4 : LOOPBACK_V6;
}

bool address_parse(const char *text, struct address *out)
{
	struct in6_addr raw;
	int family = strchr(text, ':') ? AF_INET6 : AF_INET;
	if (inet_pton(family, text, &raw) != 1)
		return false;
	*out = address_from(family, &raw);
	return true;
}

const char *address_format(const struct address *address, char out[ADDRESS_TEXT_MAX])
{
	inet_ntop(address_family(address), address_raw(address), out, ADDRESS_TEXT_MAX);
	return out;
}

bool endpoint_equal(const struct endpoint *a, const struct endpoint *b)
{
	return a->port == b->port && address_equal(&a->address, &b->address);
}

bool endpoint_from_socket_address(const union socket_address *in, socklen_t length, struct endpoint *out)
{
	if (length >= sizeof(in->v4) && in->any.sa_family == AF_INET)
		*out = (struct endpoint){ address_from(AF_INET, &in->v4.sin_addr), ntohs(in->v4.sin_port) };
	else if (length >= offsetof(struct sockaddr_in6, sin6_scope_id) && in->any.sa_family == AF_INET6)
		*out = (struct endpoint){ address_from(AF_INET6, &in->v6.sin6_addr), ntohs(in->v6.sin6_port) };
	else
		return false;
	return true;
}

socklen_t endpoint_to_socket_address(const struct endpoint *endpoint, union socket_address *out)
{
	if (address_is_v4(&endpoint->address)) {
		out->v4 = (struct sockaddr_in){ .sin_family = AF_INET, .sin_port = htons(endpoint->port) };
		memcpy(&out->v4.sin_addr, address_raw(&endpoint->address), sizeof(out->v4.sin_addr));
		return sizeof(out->v4);
	}
	out->v6 = (struct sockaddr_in6){ .sin6_family = AF_INET6, .sin6_port = htons(endpoint->port) };
	memcpy(&out->v6.sin6_addr, endpoint->address.bytes, sizeof(out->v6.sin6_addr));
	return sizeof(out->v6);
}

int endpoint_socket(const struct endpoint *endpoint, int type)
{
	int fd = socket(address_family(&endpoint->address), type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	return fd < 0 ? -errno : fd;
}

int endpoint_bind(int fd, const struct endpoint *endpoint)
{
	union socket_address raw;
	socklen_t length = endpoint_to_socket_address(endpoint, &raw);
	return bind(fd, &raw.any, length) < 0 ? -errno : 0;
}

int endpoint_connect(int fd, const struct endpoint *endpoint)
{
	union socket_address raw;
	socklen_t length = endpoint_to_socket_address(endpoint, &raw);
	return connect(fd, &raw.any, length) < 0 ? -errno : 0;
}

int endpoint_of_socket(int fd, struct endpoint *out)
{
	union socket_address raw = { 0 };
	socklen_t length = sizeof(raw);
	if (getsockname(fd, &raw.any, &length) < 0)
		return -errno;
	return endpoint_from_socket_address(&raw, length, out) ? 0 : -EAFNOSUPPORT;
}
