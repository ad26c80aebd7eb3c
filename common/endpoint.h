/* IP addresses and ports in one form. IPv4 is held as ::ffff:a.b.c.d, so a mapped address is no second spelling. */
#pragma once

#include <netinet/in.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/socket.h>
#include <sys/un.h>

struct address {
	uint8_t bytes[16];
};

struct endpoint {
	struct address address;
	uint16_t port;
};

union socket_address {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
	struct sockaddr_un path;
	struct sockaddr_storage storage;
};

// clang-format off
#define ADDRESS_V4(a, b, c, d) { { [10] = 0xff, 0xff, a, b, c, d } }
// clang-format on

enum {
	ADDRESS_BITS = 128,
	ADDRESS_V4_PREFIX = 96, /* the bits before an IPv4 address */
	ADDRESS_TEXT_MAX = INET6_ADDRSTRLEN,
};

extern const struct address LOOPBACK_V4, LOOPBACK_V6;

struct address address_from(int family, const void *raw);
bool address_is_v4(const struct address *address);
int address_family(const struct address *address);
/* The 4 or 16 bytes that the kernel knows it by. */
const uint8_t *address_raw(const struct address *address);
size_t address_raw_size(const struct address *address);

bool address_equal(const struct address *a, const struct address *b);
struct address address_masked(const struct address *address, unsigned bits);
bool address_in(const struct address *address, const struct address *network, unsigned bits);
bool address_is_unspecified(const struct address *address);
/* 127.0.0.0/8 or ::1. */
bool address_is_loopback(const struct address *address);
/* What a connect to "localhost" may be spelled as: 127.0.0.1, ::1, or either unspecified address. */
bool address_is_localhost(const struct address *address);
struct address address_loopback_of(const struct address *address);

/* The usual notation only: no short or hexadecimal IPv4, no brackets. */
bool address_parse(const char *text, struct address *out);
const char *address_format(const struct address *address, char out[ADDRESS_TEXT_MAX]);

bool endpoint_equal(const struct endpoint *a, const struct endpoint *b);
bool endpoint_from_socket_address(const union socket_address *in, socklen_t length, struct endpoint *out);
socklen_t endpoint_to_socket_address(const struct endpoint *endpoint, union socket_address *out);

/* These return a negative errno on failure. Sockets are non-blocking. */
int endpoint_socket(const struct endpoint *endpoint, int type);
int endpoint_bind(int fd, const struct endpoint *endpoint);
int endpoint_connect(int fd, const struct endpoint *endpoint);
int endpoint_of_socket(int fd, struct endpoint *out);
