/* A destination as a person types it for `check` or `probe`: HOST:PORT or unix:PATH. */
#pragma once

#include "common/event.h"
#include "common/fault.h"
#include "policy/destination.h"

struct operand {
	const char *path; /* NULL unless it is a unix socket; points into the text */
	struct destination to;
	/* Only for `check`. */
	bool is_udp;
	char method[METHOD_MAX];
	const char *target; /* NULL unless it is a request */
};

int operand_parse(const char *text, struct operand *out, struct fault *fault);
