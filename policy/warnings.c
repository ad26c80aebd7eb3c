#include "policy/warnings.h"

#include <stdarg.h>
#include <stdio.h>

void warnings_add(struct warnings *warnings, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	if (warnings->count < WARNINGS_MAX && vasprintf(&warnings->texts[warnings->count], format, arguments) >= 0)
		warnings->count++;
	else
		warnings->left_out++;
	va_end(arguments);
}

void warnings_locate(struct warnings *warnings, size_t first, const char *place)
{
	for (size_t i = first; i < warnings->count; i++) {
		char *located;
		if (asprintf(&located, "%s: %s", place, warnings->texts[i]) < 0)
			continue;
		free(warnings->texts[i]);
		warnings->texts[i] = located;
	}
}

void warnings_free(struct warnings *warnings)
{
	for (size_t i = 0; i < warnings->count; i++)
		free(warnings->texts[i]);
	*warnings = (struct warnings){ 0 };
}
