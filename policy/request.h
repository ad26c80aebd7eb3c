/*
 * One HTTP request as request rules see it: the words for methods that it answers to, and its decoded path.
 *
 * A rule can only be as good as jaild's guess at what the server will make of a request. So an allow rule must match
 * the request as it stands, and a deny rule matches whatever a lenient server could take it for.
 */
#pragma once

#include "common/bytes.h"
#include "common/event.h"

enum {
	REQUEST_PATH_MAX = 4096, /* decoded, with its NUL */
	METHODS_TEXT_MAX = 160,  /* every word, with commas between */
};

#define EVERY_METHOD UINT32_MAX

/* What matters of a request's head. */
struct request_head {
	struct bytes method, target;
	bool has_body, upgrades;
	bool overrides_method, overrides_path; /* a field asks the server to act as for another */
	struct bytes content_type;
};

/* `room` holds the path. */
struct http_request request_of(const struct request_head *head, char room[REQUEST_PATH_MAX]);

bool request_path_has_dot_segment(struct bytes path);

/* Whether the target asks a git server what it has, in order to push. */
bool request_starts_push(struct bytes target);

/* `*`, or words with commas between: methods in any case, FETCH, READ and WRITE. Returns 0 if one is unknown. */
uint32_t methods_parse(struct bytes list);
const char *methods_format(uint32_t methods, char out[METHODS_TEXT_MAX]);

/*
 * `glob` may have %XX for any byte. `**` is any text, and with a slash before it also none. For an allow rule, `*` is
 * any text without a slash.
 */
bool request_path_is_allowed_by(const char *glob, const char *path);
/* For a deny rule `*` is any text, since a slash may have been %2F. It covers all that is below, in any case. */
bool request_path_is_denied_by(const char *glob, const char *path);
