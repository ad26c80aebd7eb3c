#include "ci/row.h"

#include "common/json_fields.h"
#include "common/util.h"
#include "policy/destination.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

/* Leaves nothing that ends a code span or a table cell, or means something in a workflow command. NULL if no memory. */
static char *row_escape(const char *text)
{
	char *safe = malloc(strlen(text) * strlen("\\xNN") + 1), *end = safe;
	if (!safe)
		return NULL;
	for (const unsigned char *at = (const unsigned char *)text; *at; at++) {
		if (isalnum(*at) || strchr(" _.:/@*+=,[]-", *at))
			*end++ = (char)*at;
		else
			end += sprintf(end, "\\x%02x", *at);
	}
	*end = '\0';
	return safe;
}

/* As a rule would spell it, so that it can be copied into one. */
static json_t *spell_destination(json_t *attempt)
{
	if (!json_object_get(attempt, "host"))
		return json_sprintf("%s:%s", field_is(attempt, "route", "write") ? "write" : "unix",
		                    field_text_or_empty(attempt, "path"));
	const char *host = field_is(attempt, "host", "unix") ? "unix." : field_text_or_empty(attempt, "host");
	bool is_ipv6 = strchr(host, ':');
	uint16_t number = (uint16_t)json_integer_value(json_object_get(attempt, "port"));
	char port[sizeof(":65535")] = "";
	if (number && !(number == HTTPS_PORT && json_object_get(attempt, "method")))
		snprintf(port, sizeof(port), ":%u", number);
	/* Only a request that lacks a rule shows its path, or one install would fill the table. */
	const char *method = field_text_or_empty(attempt, "method"), *target = field_text_or_empty(attempt, "target");
	bool shows_path = field_is(attempt, "verdict", "deny") || field_is(attempt, "rule", "");
	return json_sprintf("%s%s%s%s%s%s%s%.*s", method, method[0] ? " " : "",
	                    field_is(attempt, "route", "udp") ? "udp:" : "", is_ipv6 ? "[" : "", host,
	                    is_ipv6 ? "]" : "", port, shows_path ? (int)strcspn(target, "?") : 0, target);
}

static enum row_verdict verdict_of(json_t *attempt, bool audits)
{
	if (field_is(attempt, "verdict", "deny"))
		return ROW_DENIED;
	bool is_down = field_is(attempt, "verdict", "down");
	/* A localhost port on which nothing listens is down under any policy. */
	if (audits && field_is(attempt, "rule", "") && !(is_down && field_is(attempt, "host", "localhost")))
		return ROW_WOULD_BE_DENIED;
	return is_down ? ROW_DOWN : ROW_ALLOWED;
}

bool row_of_attempt(json_t *attempt, bool audits, struct row *out)
{
	json_auto_t *destination = attempt ? spell_destination(attempt) : NULL;
	*out = (struct row){
		.verdict = verdict_of(attempt, audits),
		.is_write = field_is(attempt, "route", "write"),
		.destination = destination ? row_escape(json_string_value(destination)) : NULL,
		.program = field_is(attempt, "program", "") ? strdup("?")
		                                            : row_escape(field_text_or_empty(attempt, "program")),
		.rule = row_escape(field_text_or_empty(attempt, "rule")),
		.count = 1,
	};
	return out->destination && out->program && out->rule;
}

void row_free(struct row *row)
{
	free(row->destination);
	free(row->program);
	free(row->rule);
}

bool rows_add(struct rows *rows, const struct row *row)
{
	if (rows->count == rows->room) {
		struct row *grown = reallocarray(rows->items, 2 * rows->room + 1, sizeof(*grown));
		if (!grown)
			return false;
		rows->items = grown;
		rows->room = 2 * rows->room + 1;
	}
	struct row copy = *row;
	copy.destination = strdup(row->destination);
	copy.program = strdup(row->program);
	copy.rule = strdup(row->rule);
	if (!copy.destination || !copy.program || !copy.rule) {
		row_free(&copy);
		return false;
	}
	rows->items[rows->count++] = copy;
	return true;
}

void rows_free(struct rows *rows)
{
	for (size_t i = 0; i < rows->count; i++)
		row_free(&rows->items[i]);
	free(rows->items);
	*rows = (struct rows){ 0 };
}
