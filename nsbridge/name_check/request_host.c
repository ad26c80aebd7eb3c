#include "nsbridge/name_check/request_host.h"

#include <string.h>

enum {
	HTTP_PORT = 80
};

static bool note_name(struct request_host *request, struct bytes authority)
{
	struct destination name;
	if (!destination_parse(authority, HTTP_PORT, &name) ||
	    (request->has_name && strcmp(name.host, request->name.host) != 0))
		return false;
	request->has_name = true;
	request->name = name;
	return true;
}

static bool read_host_field(struct request_host *request, struct bytes fields)
{
	for (struct http_field field; http_next_field(&fields, &field);)
		if (bytes_is(field.name, "Host") && (request->has_name || !note_name(request, bytes_trim(field.value))))
			return false;
	return true;
}

static bool read_target(struct request_host *request, const struct http_head *head)
{
	struct bytes target = head->target, authority;
	if (target.at[0] == '/' || bytes_is(target, "*"))
		return true;
	if (bytes_is(head->method, "CONNECT"))
		return note_name(request, target);
	return bytes_drop_prefix(&target, "http://") && bytes_word(&target, "/?", &authority) &&
	       authority.at == head->target.at + strlen("http://") && note_name(request, authority);
}

enum parse request_host_parse(struct bytes *in, void *out)
{
	struct bytes rest = *in;
	struct http_head head;
	enum parse result = http_parse_request(&rest, &head);
	if (result != PARSE_DONE)
		return result;
	struct request_host request = { .body = head.body,
		                        .may_switch = head.upgrades || bytes_is(head.method, "CONNECT") };
	if (!read_host_field(&request, head.fields) || !read_target(&request, &head))
		return PARSE_INVALID;
	*(struct request_host *)out = request;
	*in = rest;
	return PARSE_DONE;
}
