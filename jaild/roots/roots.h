/*
 * Makes a jail's certificate authority, and has the jail's clients trust it beside what they trust outside.
 *
 * A short-lived child makes the key, and writes it to a file with no name, which goes to the protocols process. So the
 * launcher never has it in memory, and nor does any process that it forks.
 *
 * Clients find the certificate in two ways. The system's bundle is covered with a copy that has it, where mounts are
 * allowed. And variables point to files in a folder that holds only certificates (roots_folder.h).
 */
#pragma once

#include "gate/setup/file_copies.h"
#include "jaild/cli/options.h"

enum {
	ROOT_FILES_MAX = 64, /* in the folder. Beyond that, a variable that names yet another file stays as it is */
};

/* Starts zeroed, but for the options and -1 for both descriptors. */
struct roots {
	const struct options *options;
	int key_file; /* until it is sent */
	int folder;
	char path[PATH_MAX]; /* of the folder */
	char *added;         /* the authority's certificate and any extra roots, in PEM; NULL until it is made */
	const char *system;  /* the bundle, or "" */
	bool is_covered;     /* for certain */
	size_t file_count;
};

/* Whether a host is opened by today's rules. */
bool roots_are_needed(const struct settings *settings);

/* Only while `added` is NULL. `copies` is NULL if the jail runs already. */
int roots_make(struct roots *roots, struct file_copies *copies, struct fault *fault);
/* Does nothing unless there is a key that the bridge lacks. */
void roots_send(struct roots *roots, struct channel *bridge);

/*
 * For a command that has these variables: writes NAME=VALUE and a NUL for each that is to be set. Returns false if
 * a file cannot be made.
 */
bool roots_put_variables(struct roots *roots, char *const *variables, FILE *out);

void roots_remove(struct roots *roots);
