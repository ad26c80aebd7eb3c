/*
 * Secrets that a jail may use without holding them, each with its stand-in and the hosts that get it.
 *
 * A stand-in is as long as its secret, so the two are swapped in place, and no length in a message changes. It keeps
 * the first few characters, which lets a stream go on when a read happens to end as the secret starts. It also keeps
 * the last, so that a secret in base64 is masked into exactly its stand-in in base64. The rest follows from the
 * secret's name alone, so a tool that has stored a stand-in can use it in the next jail.
 *
 * The values lie in pages of their own, which no core dump has, and which a child gives up after the fork.
 */
#pragma once

#include "policy/ruleset.h"

#include <string.h>

enum {
	SECRETS_MAX = 64,
	SECRET_LENGTH_MIN =
	        8, /* a shorter one would be found in downloads by chance, and its stand-in would tell too much */
	SECRET_LENGTH_MAX = 16 * 1024,
	SECRET_FORMS = 4, /* as it is, and in base64 after 0, 1 and 2 other bytes */
	SECRET_PIECE = sizeof(uint32_t),
};

struct secret_form {
	struct bytes real, stand_in;
	size_t shared; /* so many bytes at the start are the same in both */
};

struct secret {
	char *name;       /* of a variable, or a file's path */
	bool is_variable; /* whose whole value it is */
	struct ruleset hosts;
	struct secret_form forms[SECRET_FORMS]; /* the shortest first */
	bool *has_piece;                        /* by secret_piece_at(), for each piece of each form */
};

/* A hash of the SECRET_PIECE bytes there. */
static inline uint16_t secret_piece_at(const uint8_t *at)
{
	uint32_t piece;
	memcpy(&piece, at, sizeof(piece));
	return (uint16_t)(piece * 0x9e3779b1U >> 16);
}

/* Starts zeroed. */
struct secrets {
	struct secret items[SECRETS_MAX]; /* the longest first */
	size_t count;
	struct ruleset unopened; /* hosts that get none */
};

/* A set of secrets has a bit for each index. */
#define EVERY_SECRET UINT64_MAX

/* The variables that need no hosts. The list ends in a NULL name. */
extern const struct known_secret {
	const char *name, *hosts;
	const char *url; /* a variable that sends its clients to another server, or NULL */
} known_secrets[];

/* NULL for any other variable. */
const char *secrets_known_hosts(const char *name);

/* `hosts` has rules for hosts, with commas between. Equal values get the same stand-in. */
int secrets_add(struct secrets *secrets, const char *name, struct bytes value, const char *hosts, struct fault *fault);
/* The same for the value of one of this process's variables. `hosts` may be NULL for a known one. */
int secrets_add_variable(struct secrets *secrets, const char *name, const char *hosts, struct fault *fault);
bool secrets_have_variable(const struct secrets *secrets, const char *name);

/* The set that goes there. */
uint64_t secrets_for(const struct secrets *secrets, const struct destination *to);

/* Afterwards this process knows only the names and the hosts. */
void secrets_drop_values(struct secrets *secrets);
void secrets_free(struct secrets *secrets);
