/* One rule, and the grammar that flags, files and the environment share: see jaild-policy(5). */
#pragma once

#include "common/fault.h"
#include "policy/destination.h"

#include <limits.h>

enum rule_kind {
	RULE_LOCALHOST,
	RULE_NAME,
	RULE_BELOW, /* *.example.com */
	RULE_NETWORK,
	RULE_ANY,
	RULE_DATAGRAMS, /* unixgram:* */
	RULE_UNIX_FILE,
	RULE_UNIX_FOLDER,
	RULE_UNIX_ANY,
};

enum {
	RULE_TEXT_MAX = PATH_MAX + sizeof("unix:/")
};

struct settings_file;

struct rule {
	enum rule_kind kind;
	uint16_t low, high; /* ports; 0 to 65535 if it names none */
	uint8_t bits;       /* of a network, counted in the 128-bit form */
	bool is_udp;
	uint32_t methods;                 /* 0 unless it is a rule for requests: see request.h */
	bool is_unasked;                  /* a project has it without the user's trust */
	bool is_added;                    /* to a jail that was already running */
	struct address network;           /* zero unless it is one */
	const char *key;                  /* the name, the domain or the path (a folder's ends in a slash), or "" */
	const char *text;                 /* the canonical spelling */
	const struct settings_file *file; /* that gave it, or NULL. Only to be compared: it may have been freed */
};

/* The room for the strings of a rule that has just been parsed. */
struct rule_strings {
	char key[PATH_MAX], text[RULE_TEXT_MAX];
};

/* On failure the fault shows the spelling to use. */
int rule_parse(struct bytes text, struct rule *out, struct rule_strings *strings, struct fault *fault);

/* The same for a rule that must be one for requests, and so may leave out its methods. */
int rule_parse_request(struct bytes text, struct rule *out, struct rule_strings *strings, struct fault *fault);

/* Of a rule for requests: the paths that it covers. */
const char *rule_glob(const struct rule *rule);

/* The same as rule_parse(), but fails unless the text is the rule's own. One that the jail has chosen could read as
 * another rule. */
int rule_parse_canonical(const char *text, struct rule *out, struct rule_strings *strings, struct fault *fault);

/* The text of the rule for one port of one host, which is in its canonical form. */
const char *rule_for_host(const char *host, uint16_t port, char out[DESTINATION_TEXT_MAX]);

static inline bool rule_is_unix(const struct rule *rule)
{
	return rule->kind >= RULE_UNIX_FILE;
}

/* The rule for those methods at HOST:PORT, in jaild's spelling. Returns `out`, or NULL if there is none. */
const char *rule_for_requests(const char *methods, const char *site, char out[RULE_TEXT_MAX]);
