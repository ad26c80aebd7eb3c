#include "nsbridge/http.h"

#include <ctype.h>
#include <string.h>

enum {
	HTTP_PORT = 80
};

static bool is_token(struct bytes text)
{
	for (size_t i = 0; i < text.len; i++)
		if (!isalnum(text.at[i]) && !bytes_has((struct bytes){ text.at + i, 1 }, "!#$%&'*+-.^_`|~"))
			return false;
	return text.len > 0;
}

static bool has_control(struct bytes text)
{
	for (size_t i = 0; i < text.len; i++)
		if (iscntrl(text.at[i]) && text.at[i] != '\t')
			return true;
	return false;
}

static bool next_line(struct bytes *in, struct bytes *line)
{
	if (!bytes_until(in, '\n', line))
		return false;
	bytes_drop_suffix(line, "\r");
	return true;
}

bool http_next_field(struct bytes *fields, struct http_field *out)
{
	struct bytes line;
	if (!next_line(fields, &line) || !line.len)
		return false;
	out->name = (struct bytes){ 0 };
	bytes_until(&line, ':', &out->name);
	out->value = line;
	return true;
}

static bool list_has(struct bytes list, const char *wanted)
{
	for (struct bytes word; bytes_word(&list, ", \t", &word);)
		if (bytes_is(word, wanted))
			return true;
	return false;
}

static bool ends_with_chunked(struct bytes list)
{
	struct bytes last = { 0 };
	while (bytes_word(&list, ", \t", &last))
		continue;
	return bytes_is(last, "chunked");
}

static bool read_fields(struct http_head *head, bool is_request)
{
	bool has_length = false, has_coding = false, chunked = false, has_upgrade = false;
	uint64_t length = 0;
	struct bytes rest = head->fields;
	for (struct http_field field; http_next_field(&rest, &field);) {
		if (has_control(field.value) || has_control(field.name) || !field.name.len ||
		    (is_request && !is_token(field.name)))
			return false;
		if (bytes_is(field.name, "Content-Length")) {
			uint64_t before = length;
			if (!bytes_number(bytes_trim(field.value), INT64_MAX, &length) ||
			    (has_length && length != before))
				return false;
			has_length = true;
		} else if (bytes_is(field.name, "Transfer-Encoding")) {
			has_coding = true;
			chunked = ends_with_chunked(field.value);
		} else if (bytes_is(field.name, "Connection") || bytes_is(field.name, "Proxy-Connection")) {
			head->closes |= list_has(field.value, "close");
			head->upgrades |= list_has(field.value, "upgrade");
		}
		has_upgrade |= bytes_is(field.name, "Upgrade");
	}
	head->upgrades &= has_upgrade;
	head->closes |= head->is_1_0;
	if (is_request && has_coding && (has_length || !chunked || head->is_1_0))
		return false;
	if (has_coding)
		head->body = chunked ? BODY_CHUNKED : BODY_UNTIL_CLOSE;
	else
		head->body = has_length || is_request ? body_of_length(length) : BODY_UNTIL_CLOSE;
	return true;
}

static bool read_version(struct bytes text, struct http_head *head)
{
	head->is_1_0 = bytes_is(text, "HTTP/1.0");
	return head->is_1_0 || bytes_is(text, "HTTP/1.1");
}

static bool read_request_line(struct http_head *head)
{
	struct bytes rest = head->first_line;
	return bytes_until(&rest, ' ', &head->method) && is_token(head->method) &&
	       bytes_until(&rest, ' ', &head->target) && head->target.len && !bytes_has(head->target, "\t") &&
	       read_version(rest, head);
}

static bool read_status_line(struct http_head *head)
{
	struct bytes rest = head->first_line, version, digits;
	uint64_t status;
	if (!bytes_until(&rest, ' ', &version) || !read_version(version, head) || !bytes_word(&rest, " ", &digits) ||
	    digits.len != 3 || !bytes_number(digits, 999, &status) || status < 100)
		return false;
	head->status = (unsigned)status;
	return true;
}

static enum parse parse_head(struct bytes *in, struct http_head *out, bool is_request)
{
	struct bytes rest = *in, line;
	struct http_head head = { 0 };
	while (bytes_drop_prefix(&rest, "\r\n") || bytes_drop_prefix(&rest, "\n"))
		continue;
	/* Another protocol, such as TLS, may never send a line end. */
	if (rest.len && rest.at[0] != '\r' && !isalpha(rest.at[0]))
		return PARSE_INVALID;
	if (!next_line(&rest, &head.first_line))
		return PARSE_NEED_MORE;
	if (has_control(head.first_line) || !(is_request ? read_request_line(&head) : read_status_line(&head)))
		return PARSE_INVALID;
	head.fields = rest;
	do {
		if (!next_line(&rest, &line))
			return PARSE_NEED_MORE;
	} while (line.len);
	head.fields.len -= rest.len;
	if (!read_fields(&head, is_request))
		return PARSE_INVALID;
	*out = head;
	*in = rest;
	return PARSE_DONE;
}

enum parse http_parse_request(struct bytes *in, void *out)
{
	return parse_head(in, out, true);
}

enum parse http_parse_response(struct bytes *in, void *out)
{
	return parse_head(in, out, false);
}

bool http_parse_url(struct bytes target, struct http_url *out)
{
	struct http_url url;
	if (!bytes_drop_prefix(&target, "http://") || !target.len || strchr("/?", target.at[0]) ||
	    !bytes_word(&target, "/?", &url.authority) || bytes_has(url.authority, "#\\"))
		return false;
	for (struct bytes user; bytes_until(&url.authority, '@', &user);) /* wget leaves it in; no server is sent it */
		continue;
	if (!destination_parse(url.authority, HTTP_PORT, &url.to))
		return false;
	url.path = target;
	*out = url;
	return true;
}
