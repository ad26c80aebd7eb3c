/* The rules in force as JSON, for `jaild status`. Scripts rely on the keys: see jaild-jails(7). */
#pragma once

#include "policy/files/rules.h"
#include "policy/name_verdict.h"
#include "policy/settings.h"

/* JSON holds only UTF-8, so other bytes are spelled out. */
json_t *describe_text(const char *text);

/* Returns a new object, or NULL if memory ran out. `files` is NULL unless files are confined. */
json_t *describe_rules(const struct settings *settings, enum name_checking checking, const struct file_rules *files);

/* A list of NAME@HOST,..., as --secret has them. NULL if memory ran out. */
json_t *describe_secrets(const struct secrets *secrets);
