/* What the launcher tells the user while a jail runs. None of it ever waits long for a stream. */
#pragma once

#include "jaild/denials.h"
#include "jaild/learn.h"
#include "jaild/options.h"
#include "jaild/outlet.h"

struct report {
	const struct options *options;
	struct outlet errors, log;
	bool log_has_failed;
	struct learn learn;
	struct denials denials;
};

int report_open(struct report *report, const struct options *options, struct fault *fault);
void report_event(struct report *report, const struct message *event);
void report_notice(struct report *report, const char *text);
/* `lost`: the events that never reached the launcher. */
int report_close(struct report *report, size_t lost, bool command_ran, struct fault *fault);
