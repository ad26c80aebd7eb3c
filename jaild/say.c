#include "jaild/say.h"

#include "common/text.h"
#include "jaild/status.h"

#include <stdarg.h>
#include <stdio.h>

static __attribute__((format(printf, 2, 0))) void format_line(char out[SAY_LINE_MAX], const char *format,
                                                              va_list arguments)
{
	char raw[SAY_LINE_MAX], safe[SAY_LINE_MAX - sizeof("jaild: \n")];
	vsnprintf(raw, sizeof(raw), format, arguments);
	snprintf(out, SAY_LINE_MAX, "jaild: %s\n", text_escape(raw, safe, sizeof(safe)));
}

const char *say_format(char out[SAY_LINE_MAX], const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	format_line(out, format, arguments);
	va_end(arguments);
	return out;
}

void say(const char *format, ...)
{
	char line[SAY_LINE_MAX];
	va_list arguments;
	va_start(arguments, format);
	format_line(line, format, arguments);
	va_end(arguments);
	fputs(line, stderr);
}

int say_fault(const struct fault *fault)
{
	char remedy[SAY_LINE_MAX];
	say("%s", fault->cause);
	if (fault->remedy[0])
		fprintf(stderr, "  try: %s\n", text_escape(fault->remedy, remedy, sizeof(remedy)));
	return STATUS_FAILED;
}
