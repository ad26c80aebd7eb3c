#include "jaild/logline.h"

#include "common/text.h"
#include "common/util.h"

#include <jansson.h>
#include <stdio.h>

/* JSON holds only UTF-8, so other bytes are spelled out. */
static json_t *string_of(const char *text)
{
	char safe[4 * WIRE_TEXT_MAX];
	return json_string(text) ?: json_string(text_escape(text, safe, sizeof(safe)));
}

char *logline_format(const struct message *event, const struct timespec *time)
{
	static const char *const verdicts[VERDICTS] = { "allow", "down", "deny" };
	static const char *const routes[ROUTES] = { "socket", "connect", "http", "socks", "unix", "publish" };
	char seconds[32];
	strftime(seconds, sizeof(seconds), "%Y-%m-%dT%H:%M:%S", gmtime_r(&time->tv_sec, &(struct tm){ 0 }));
	bool is_unix = event->route == ROUTE_UNIX;
	json_t *object = json_pack("{s:o, s:s, s:o, s:o*, s:s, s:o, s:o, s:i}",                         //
	                           "time", json_sprintf("%s.%03ldZ", seconds, time->tv_nsec / 1000000), //
	                           "verdict", verdicts[event->verdict],                                 //
	                           is_unix ? "path" : "host", string_of(event->text),                   //
	                           "port", is_unix ? NULL : json_integer(event->to.port),               //
	                           "route", routes[event->route],                                       //
	                           "rule", event->detail[0] ? string_of(event->detail) : json_null(),   //
	                           "program", string_of(event->caller.program),                         //
	                           "pid", event->caller.pid);
	AUTO_FREE char *text = json_dumps(object, JSON_COMPACT | JSON_ENSURE_ASCII);
	json_decref(object);
	char *line;
	return text && asprintf(&line, "%s\n", text) >= 0 ? line : NULL;
}
