#include "agents/claude/release.h"

#include "agents/capture.h"
#include "common/process.h"

#include <string.h>

void release_warn_if_newer(const char *work, const char *name, struct warnings *warnings)
{
	char program[PATH_MAX];
	AUTO_FREE char *text = NULL;
	if (!process_find_program(work, name, program) ||
	    capture_output((char *[]){ program, "--version", NULL }, RELEASE_MILLISECONDS_MAX, &text) < 0)
		return;
	text[strspn(text, "0123456789.")] = '\0';
	if (strverscmp(text, TESTED_RELEASE) > 0)
		warnings_add(warnings,
		             "Claude Code %s is newer than " TESTED_RELEASE
		             ", with which this jaild was tested, and may have "
		             "settings that jaild does not check; look for a newer jaild",
		             text);
}
