/* The flags for files. They are kept as given until all are known, since --user decides whose home ~ means. */
#pragma once

#include "gate/setup/user.h"
#include "policy/files/plan.h"
#include "policy/settings.h"

struct file_options {
	bool confines;
	struct file_flag {
		enum file_list list;
		const char *path;
	} * flags;
	size_t flag_count;

	/* From file_options_apply(). */
	char *work, *home, *claude_home;
	struct file_rules rules;
	struct file_plan plan;
};

/* Keeps the pointer. */
int file_options_add(struct file_options *files, enum file_list list, const char *path, struct fault *fault);

/* Makes the plan, from the flags and the sealed settings. */
int file_options_apply(struct file_options *files, struct settings *settings, const struct user *user, bool quiet,
                       struct fault *fault);
