/* A destination as a person types it for `check` or `probe`: HOST:PORT or unix:PATH. */
#pragma once

#include "common/fault.h"
#include "policy/destination.h"

struct operand {
	const char *path; /* NULL unless it is a unix socket; points into the text */
	struct destination to;
	bool is_udp; /* only for `check` */
};

int operand_parse(const char *text, struct operand *out, struct fault *fault);
