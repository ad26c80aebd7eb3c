/* DNS messages, as far as the jail's nameserver needs them. */
#pragma once

#include "nsbridge/policy/destination.h"

#include <arpa/nameser.h>

enum {
	DNS_QUESTION_MAX = NS_MAXCDNAME + NS_QFIXEDSZ,
	DNS_REPLY_MAX = NS_HFIXEDSZ + DNS_QUESTION_MAX + 2 + NS_RRFIXEDSZ + NS_IN6ADDRSZ, /* of those made here */
};

struct dns_query {
	uint16_t id, flags, type;
	ns_rcode refusal;          /* ns_r_noerror if it can be answered */
	char name[HOST_NAME_SIZE]; /* as asked; "" if it could be no host's */
	uint8_t question[DNS_QUESTION_MAX];
	size_t question_length;
};

/* False if the bytes deserve no reply at all. */
bool dns_parse(struct bytes in, struct dns_query *out);

/* A reply with that address, if there is one and it is of the type asked for. Returns its length. */
size_t dns_reply(const struct dns_query *query, ns_rcode code, const struct address *address,
                 uint8_t out[DNS_REPLY_MAX]);

/* Fits a nameserver's reply to the query. If it is longer than `room`, at least DNS_REPLY_MAX, it is marked as cut. */
size_t dns_forward(const struct dns_query *query, struct bytes reply, uint8_t *out, size_t room);
