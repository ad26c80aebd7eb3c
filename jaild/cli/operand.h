/* A destination as a person types it for `check` or `probe`: HOST:PORT or unix:PATH. */
#pragma once

#include "common/event.h"
#include "common/fault.h"
#include "policy/request_verdict.h"

struct operand {
	const char *path; /* NULL unless it is a unix socket; points into the text */
	struct destination to;
	/* Not for `probe`. */
	bool is_udp, upgrades;
	char method[METHOD_MAX];
	const char *target; /* NULL unless it is a request */
};

int operand_parse(const char *text, struct operand *out, struct fault *fault);

/* METHOD HOST[:PORT][/TARGET], where a URL will do too. FETCH is a GET, and WEBSOCKET a GET that opens one. */
bool operand_parse_request(struct bytes text, struct operand *out);

/* For a request whose connection is allowed. It adds the request and the ruling to the connection's event. */
bool operand_judge_request(const struct policy *policy, const struct request_site *site, const struct operand *operand,
                           struct event *event);
