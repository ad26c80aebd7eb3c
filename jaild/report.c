#include "jaild/report.h"

#include <unistd.h>

enum {
	LINE_MILLISECONDS = 100,     /* how long a line may hold up the call that it is about */
	CLOSING_MILLISECONDS = 2000, /* how long a stream that takes nothing may hold up jaild's exit */
};

int report_open(struct report *report, const struct options *options, struct fault *fault)
{
	*report = (struct report){ .options = options };
	outlet_init(&report->errors, STDERR_FILENO);
	return 0;
}

static void print(struct report *report, const char *line)
{
	if (line && outlet_write(&report->errors, line))
		outlet_settle(&report->errors, LINE_MILLISECONDS);
}

void report_notice(struct report *report, const char *text)
{
	print(report, say_format((char[SAY_LINE_MAX]){ "" }, "%s", text));
}

void report_event(struct report *report, const struct message *event)
{
	char line[SAY_LINE_MAX];
	if (event->verdict == VERDICT_DENY && !report->options->quiet)
		print(report, denials_line(&report->denials, event, line));
}

int report_close(struct report *report, size_t lost, struct fault *fault)
{
	char line[SAY_LINE_MAX];
	print(report, denials_rest(&report->denials, line));
	if (lost)
		print(report, say_format(line, "%zu attempts went unreported while jaild was held up", lost));
	outlet_settle(&report->errors, CLOSING_MILLISECONDS);
	return 0;
}
