/*
 * Makes the plan for a set of rules, by looking at the disk once: it resolves links, expands patterns, and adds the
 * defaults and the protected names. A rule that comes to nothing gets a warning.
 */
#pragma once

#include "policy/files/temporary.h"
#include "policy/ruleset.h"
#include "policy/settings_file.h"

struct survey_facts {
	const struct ruleset *allowed;        /* the network's rules: a unix socket that they name must stay visible */
	const struct settings_file *settings; /* they are protected too */
	struct temporary_owner command;
	bool quiet; /* say nothing of a flag's pattern that matches nothing */
};

/* It adds rules of its own to `rules`, which must outlast the plan. The plan starts empty. */
int survey_make_plan(struct file_rules *rules, const struct survey_facts *facts, struct file_plan *plan,
                     struct fault *fault);
