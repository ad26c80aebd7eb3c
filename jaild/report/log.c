#include "jaild/report/log.h"

#include "jaild/report/say.h"
#include "policy/describe.h"

#include <stdio.h>
#include <time.h>

json_t *log_time(void)
{
	char seconds[32];
	struct timespec now;
	clock_gettime(CLOCK_REALTIME, &now);
	strftime(seconds, sizeof(seconds), "%Y-%m-%dT%H:%M:%S", gmtime_r(&now.tv_sec, &(struct tm){ 0 }));
	return json_sprintf("%s.%03ldZ", seconds, now.tv_nsec / 1000000);
}

json_t *log_object(const struct event *event)
{
	static const char *const verdicts[OUTCOMES] = { "allow", "down", "deny" };
	static const char *const routes[ROUTES] = { "socket", "connect", "http", "socks", "unix", "write", "udp" };
	bool has_path = event->route == ROUTE_UNIX || event->route == ROUTE_WRITE;
	return json_pack("{s:o, s:s, s:o, s:o*, s:o*, s:o*, s:s, s:o, s:o, s:i}",           //
	                 "time", log_time(),                                                //
	                 "verdict", verdicts[event->outcome],                               //
	                 has_path ? "path" : "host", describe_text(event->subject),         //
	                 "port", has_path ? NULL : json_integer(event->port),               //
	                 "method", event->method[0] ? describe_text(event->method) : NULL,  //
	                 "target", event->method[0] ? describe_text(event->target) : NULL,  //
	                 "route", routes[event->route],                                     //
	                 "rule", event->rule[0] ? describe_text(event->rule) : json_null(), //
	                 "program", describe_text(event->caller.program),                   //
	                 "pid", event->caller.pid);
}

char *log_line(json_t *value)
{
	AUTO_FREE char *text = json_dumps(value, JSON_COMPACT | JSON_ENSURE_ASCII);
	json_decref(value);
	char *line;
	return text && asprintf(&line, "%s\n", text) >= 0 ? line : NULL;
}

int log_print(json_t *value)
{
	AUTO_FREE char *line = log_line(json_incref(value));
	struct fault fault;
	if (!line) {
		fault_no_memory(&fault);
		return say_fault(&fault);
	}
	fputs(line, stdout);
	return EXIT_SUCCESS;
}
