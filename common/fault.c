#include "common/fault.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

int fault_set(struct fault *fault, int error, const char *remedy, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	vsnprintf(fault->cause, sizeof(fault->cause), format, arguments);
	va_end(arguments);
	snprintf(fault->remedy, sizeof(fault->remedy), "%s", remedy ? remedy : "");
	if (error == 0)
		return -EINVAL;
	size_t used = strlen(fault->cause);
	snprintf(fault->cause + used, sizeof(fault->cause) - used, ": %s", strerror(error));
	return -error;
}

int fault_locate(struct fault *fault, const char *format, ...)
{
	struct fault inner = *fault;
	char place[FAULT_TEXT_MAX];
	va_list arguments;
	va_start(arguments, format);
	vsnprintf(place, sizeof(place), format, arguments);
	va_end(arguments);
	return fault_set(fault, 0, inner.remedy, "%s: %s", place, inner.cause);
}

int fault_no_memory(struct fault *fault)
{
	return fault_set(fault, ENOMEM, NULL, "cannot go on");
}
