/* The flags for files. They are kept as given until all are known, since --user decides whose home ~ means. */
#pragma once

#include "gate/setup/user.h"
#include "policy/files/plan.h"
#include "policy/settings.h"

struct file_options {
	bool confines, never_confines;
	struct file_flag {
		enum file_list list;
		const char *path;
	} * flags;
	size_t flag_count;

	/* From the calls below. */
	char *work, *home, *claude_home, *account_home;
	struct file_rules rules;
	struct file_plan plan;
};

/* Keeps the pointer. */
int file_options_add(struct file_options *files, enum file_list list, const char *path, struct fault *fault);

/* Reads the rules of the flags and of the settings. */
int file_options_read(struct file_options *files, struct settings *settings, const struct user *user,
                      struct fault *fault);

enum {
	SURVEY_QUIETLY = 1 << 0,
	SURVEY_FOR_JAIL = 1 << 1, /* which needs its temporary folder */
};

/* Then makes the plan. */
int file_options_survey(struct file_options *files, struct settings *settings, const struct user *user, unsigned flags,
                        struct fault *fault);

/* Frees what those two have made. */
void file_options_forget(struct file_options *files);
