#include "nsbridge/dns.h"

#include <string.h>

enum {
	FLAG_REPLY = 0x8000,
	FLAG_OPCODE = 0x7800,
	FLAG_CUT = 0x0200,
	FLAG_RECURSION_DESIRED = 0x0100,
	FLAG_RECURSION_AVAILABLE = 0x0080,
	POINTER_TO_QUESTION = 0xc000 | NS_HFIXEDSZ,
	TTL_SECONDS = 10,
};

static bool parse_question(struct bytes in, struct dns_query *query)
{
	const uint8_t *start = in.at;
	char name[NS_MAXCDNAME + 1] = "";
	size_t length = 0;
	bool is_plain = true;
	for (struct bytes label;;) {
		if (!bytes_counted(&in, &label) || label.len > NS_MAXLABEL || in.at - start > NS_MAXCDNAME)
			return false;
		if (!label.len)
			break;
		is_plain =
		        is_plain && !bytes_has(label, ".:[") && bytes_copy(label, name + length, sizeof(name) - length);
		length += label.len;
		name[length++] = '.';
	}
	uint16_t class;
	if (!bytes_be16(&in, &query->type) || !bytes_be16(&in, &class))
		return false;
	if (is_plain && length)
		bytes_copy((struct bytes){ (const uint8_t *)name, length - 1 }, query->name, sizeof(query->name));
	query->question_length = (size_t)(in.at - start);
	memcpy(query->question, start, query->question_length);
	query->refusal = class == ns_c_in ? ns_r_noerror : ns_r_refused;
	return true;
}

bool dns_parse(struct bytes in, struct dns_query *out)
{
	struct dns_query query = { 0 };
	struct bytes other_counts;
	uint16_t questions;
	if (!bytes_be16(&in, &query.id) || !bytes_be16(&in, &query.flags) || !bytes_be16(&in, &questions) ||
	    !bytes_take(&in, 3 * sizeof(uint16_t), &other_counts) || query.flags & FLAG_REPLY)
		return false;
	if (query.flags & FLAG_OPCODE)
		query.refusal = ns_r_notimpl;
	else if (questions != 1 || !parse_question(in, &query))
		query.refusal = ns_r_formerr;
	*out = query;
	return true;
}

static uint8_t *put16(uint8_t *out, unsigned value)
{
	*out++ = (uint8_t)(value >> 8);
	*out++ = (uint8_t)value;
	return out;
}

static uint8_t *put_head(const struct dns_query *query, unsigned flags, unsigned answers, uint8_t *out)
{
	flags |= FLAG_REPLY | FLAG_RECURSION_AVAILABLE | (query->flags & (FLAG_OPCODE | FLAG_RECURSION_DESIRED));
	const unsigned fields[] = { query->id, flags, query->question_length > 0, answers, 0, 0 };
	for (size_t i = 0; i < NS_HFIXEDSZ / 2; i++)
		out = put16(out, fields[i]);
	return mempcpy(out, query->question, query->question_length);
}

size_t dns_reply(const struct dns_query *query, ns_rcode code, const struct address *address,
                 uint8_t out[DNS_REPLY_MAX])
{
	bool answered = address && query->type == (address_is_v4(address) ? ns_t_a : ns_t_aaaa);
	uint8_t *end = put_head(query, code, answered, out);
	if (answered) {
		const unsigned fields[] = { POINTER_TO_QUESTION, query->type, ns_c_in, 0, TTL_SECONDS };
		for (size_t i = 0; i < sizeof(fields) / sizeof(*fields); i++)
			end = put16(end, fields[i]);
		end = put16(end, (unsigned)address_raw_size(address));
		end = mempcpy(end, address_raw(address), address_raw_size(address));
	}
	return (size_t)(end - out);
}

size_t dns_forward(const struct dns_query *query, struct bytes reply, uint8_t *out, size_t room)
{
	if (reply.len < NS_HFIXEDSZ + query->question_length)
		return dns_reply(query, ns_r_servfail, NULL, out);
	if (reply.len > room)
		return (size_t)(put_head(query, FLAG_CUT, 0, out) - out);
	/* The question that went out differs from the client's only in the case of its letters. */
	memcpy(out, reply.at, reply.len);
	put16(out, query->id);
	memcpy(out + NS_HFIXEDSZ, query->question, query->question_length);
	return reply.len;
}
