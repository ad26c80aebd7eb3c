/* Turns deny rules, and the matches that walk.h has found for patterns, into nodes. */
#pragma once

#include "policy/files/plan.h"

/* Resolves the rule. A pattern is only added to the plan's, for the walk to match. */
int expansion_add_deny_rule(struct file_plan *plan, const struct file_rule *rule, struct fault *fault);

/* The plan is sealed before and after. */
void expansion_add_matches(struct file_plan *plan);
