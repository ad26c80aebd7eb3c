#include "agents/url.h"

#include <string.h>

#define HOST_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.-_:[]"

bool url_parse(const char *text, const char *scheme, struct url *out)
{
	struct bytes host = bytes_of(text);
	if (!bytes_drop_prefix_any_case(&host, scheme))
		return false;
	out->is_plain = !bytes_drop_prefix_any_case(&host, "s");
	if (!bytes_drop_prefix(&host, "://"))
		return false;
	host.len = strspn((const char *)host.at, HOST_CHARACTERS);
	out->rest = (const char *)host.at + host.len;
	return strchr("/?#", out->rest[0]) && destination_parse(host, out->is_plain ? HTTP_PORT : HTTPS_PORT, &out->to);
}

const char *url_format_host(const struct url *url, char out[DESTINATION_TEXT_MAX])
{
	return host_port_format(destination_host_text(&url->to, (char[ADDRESS_TEXT_MAX]){ "" }), url->to.port, out);
}
