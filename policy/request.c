#include "policy/request.h"

#include "common/util.h"

#include <ctype.h>
#include <string.h>

/* A set has one bit for each, in this order. The bit after the last stands for all other methods. */
static const char *const words[] = { "FETCH", "READ",   "WRITE",   "GET",   "HEAD",   "POST",     "PUT",
	                             "PATCH", "DELETE", "OPTIONS", "TRACE", "QUERY",  "PROPFIND", "PROPPATCH",
	                             "MKCOL", "COPY",   "MOVE",    "LOCK",  "UNLOCK", "REPORT" };

enum {
	FETCH = 1 << 0, /* what only downloads */
	READ = 1 << 1,  /* GET or HEAD with nothing to send, */
	WRITE = 1 << 2, /* and all else, as in sandbox-runtime's settings */
	GET = 1 << 3,
	HEAD = 1 << 4,
	POST = 1 << 5,
	OTHER_METHOD = 1 << COUNT(words),
};

/* What clients POST in order to download. The type keeps a server's other handlers from reading it as a form. */
static const struct {
	const char *path_end, *type;
} fetching_posts[] = {
	{ "/git-upload-pack", "application/x-git-upload-pack-request" },
	{ "/-/npm/v1/security/advisories/bulk", "application/json" },
	{ "/-/npm/v1/security/audits", "application/json" },
	{ "/-/npm/v1/security/audits/quick", "application/json" },
};

static uint32_t find_word(struct bytes word, bool (*is)(struct bytes slice, const char *text))
{
	for (size_t i = 0; i < COUNT(words); i++)
		if (is(word, words[i]))
			return 1U << i;
	return 0;
}

uint32_t methods_parse(struct bytes list)
{
	if (bytes_is(list, "*"))
		return EVERY_METHOD;
	uint32_t methods = 0;
	for (struct bytes word; bytes_word(&list, ",", &word);) {
		uint32_t bit = find_word(bytes_trim(word), bytes_is_any_case);
		if (!bit)
			return 0;
		methods |= bit;
	}
	return methods;
}

const char *methods_format(uint32_t methods, char out[METHODS_TEXT_MAX])
{
	char *end = stpcpy(out, methods == EVERY_METHOD ? "*" : "");
	for (size_t i = 0; methods != EVERY_METHOD && i < COUNT(words); i++)
		if (methods & 1U << i)
			end = stpcpy(stpcpy(end, end > out ? "," : ""), words[i]);
	return out;
}

/* Some servers drop what follows a semicolon. */
bool request_path_has_dot_segment(struct bytes path)
{
	for (struct bytes segment; bytes_word(&path, "/", &segment);) {
		struct bytes name = segment;
		bytes_until(&segment, ';', &name);
		if (bytes_is(name, ".") || bytes_is(name, ".."))
			return true;
	}
	return false;
}

/* Some servers decode twice. */
static bool is_ambiguous(const char *path)
{
	return request_path_has_dot_segment(bytes_of(path)) || strchr(path, '\\') || strcasestr(path, "%2e") ||
	       strcasestr(path, "%2f") || strcasestr(path, "%5c");
}

/* Returns false if it has no one meaning. */
static bool decode(struct bytes path, char out[REQUEST_PATH_MAX])
{
	size_t length = 0;
	bool is_plain = !bytes_has(path, "#") && (bytes_is(path, "*") || (path.len && path.at[0] == '/'));
	for (uint8_t byte; is_plain && bytes_unescaped(&path, &byte); out[length++] = (char)byte)
		is_plain = length < REQUEST_PATH_MAX - 2 && !iscntrl(byte);
	out[length] = '\0';
	return is_plain && !is_ambiguous(out);
}

bool request_starts_push(struct bytes target)
{
	struct bytes path;
	return bytes_until(&target, '?', &path) && bytes_drop_suffix(&path, "/info/refs") &&
	       bytes_is(target, "service=git-receive-pack");
}

/* The target is taken as it was sent, so that no escape or query can make another path end so. */
static bool is_fetching_post(const struct request_head *head)
{
	struct bytes target = head->target, parameters = head->content_type, type = parameters;
	bytes_until(&parameters, ';', &type);
	for (size_t i = 0; i < COUNT(fetching_posts) && !bytes_has(target, "?;"); i++)
		if (bytes_drop_suffix(&target, fetching_posts[i].path_end))
			return !head->has_body || bytes_is_any_case(type, fetching_posts[i].type);
	return false;
}

struct http_request request_of(const struct request_head *head, char room[REQUEST_PATH_MAX])
{
	const uint32_t kinds = FETCH | READ | WRITE;
	uint32_t method = head->overrides_method ? 0 : find_word(head->method, bytes_is) & ~kinds;
	bool reads = method & (GET | HEAD) && !head->has_body && !head->upgrades;
	bool fetches = reads ? !request_starts_push(head->target)
	                     : method == POST && !head->upgrades && is_fetching_post(head);
	struct bytes rest = head->target, path = rest;
	bytes_until(&rest, '?', &path);
	struct http_request request = { (method ?: OTHER_METHOD) | (reads ? READ : WRITE) | (fetches ? FETCH : 0) };
	request.may_be = method ? request.is : EVERY_METHOD;
	if (!method && !head->overrides_method)
		request.may_be = request.is | find_word(head->method, bytes_is_any_case);
	request.is_ambiguous = !decode(path, room) || head->overrides_path;
	request.path = room;
	return request;
}

/* `reached[i]` says whether the glob so far can match the first i bytes of the path. */
static void match(const char *glob, struct bytes path, bool is_wide, bool reached[REQUEST_PATH_MAX])
{
	memset(reached, 0, path.len + 1);
	reached[0] = true;
	for (struct bytes rest = bytes_of(glob); rest.len;) {
		uint8_t byte;
		bool is_below = bytes_is(rest, "/**") || (rest.len > 3 && memcmp(rest.at, "/**/", 4) == 0);
		if (is_below && bytes_drop_prefix(&rest, "/**")) {
			bool has_begun = false;
			for (size_t i = 0; i < path.len; i++) {
				has_begun |= reached[i] && path.at[i] == '/';
				reached[i + 1] |= has_begun;
			}
		} else if (bytes_drop_prefix(&rest, "*")) {
			bool crosses = bytes_drop_prefix(&rest, "*") || is_wide;
			for (size_t i = 0; i < path.len; i++)
				reached[i + 1] |= reached[i] && (crosses || path.at[i] != '/');
		} else if (bytes_unescaped(&rest, &byte)) {
			for (size_t i = path.len; i > 0; i--)
				reached[i] = reached[i - 1] && (is_wide ? tolower(path.at[i - 1]) == tolower(byte)
				                                        : path.at[i - 1] == byte);
			reached[0] = false;
		}
	}
}

bool request_path_is_allowed_by(const char *glob, const char *path)
{
	bool reached[REQUEST_PATH_MAX];
	size_t length = strlen(path);
	if (length >= REQUEST_PATH_MAX)
		return false;
	match(glob, bytes_of(path), false, reached);
	return reached[length];
}

static bool is_at_or_below(const char *glob, struct bytes path)
{
	bool reached[REQUEST_PATH_MAX];
	match(glob, path, true, reached);
	for (size_t i = 0; i < path.len; i++)
		if (reached[i] && (path.at[i] == '/' || (i && path.at[i - 1] == '/')))
			return true;
	return reached[path.len];
}

/* To many servers, //a;x/b is /a/b, and /a is /a/. */
bool request_path_is_denied_by(const char *glob, const char *path)
{
	char tidy[REQUEST_PATH_MAX], *end = tidy;
	if (strlen(path) >= REQUEST_PATH_MAX - 2)
		return true;
	for (struct bytes rest = bytes_of(path), segment; bytes_word(&rest, "/", &segment);) {
		struct bytes name = segment;
		bytes_until(&segment, ';', &name);
		if (name.len)
			end = mempcpy(stpcpy(end, "/"), name.at, name.len);
	}
	stpcpy(end, "/");
	return is_at_or_below(glob, bytes_of(path)) || is_at_or_below(glob, bytes_of(tidy));
}
