#include "agents/phrasing.h"

#include "common/json_fields.h"
#include "common/path.h"
#include "common/text.h"

#include <stdio.h>
#include <string.h>

enum {
	KEPT_START = 8, /* characters of a subject that is too long */
	SUBJECT_MAX = 4 * RULE_TEXT_MAX,
};

static const struct wording {
	const char *prefix, *question, *always, *caution;
} wordings[] = {
	{ "write:", "Let commands write ", "Always allow writing ",
	  "\nPrograms outside the jail may later read or run what is written there." },
	{ "read:", "Let commands read ", "Always allow reading ", "" },
	{ "unix:", "Let commands use the socket ", "Always allow the socket ",
	  "\nA socket such as Docker's lets a command do anything outside the jail." },
	{ PUBLISH_PREFIX, "Open the jail's server at http://localhost:", "", "\nOnly this machine can reach it." },
	{ "* ", "Let commands send any request to ", "Always allow any request to ",
	  "\nThey could then upload, push and publish there." },
	{ "FETCH ", "Let commands download all from ", "Always allow downloads from ", "" },
	{ "", "Let commands connect to ", "Always allow ", "" },
};

static const struct wording *wording_of(const char *rule)
{
	const struct wording *wording = wordings;
	while (!text_starts_with(rule, wording->prefix))
		wording++;
	return wording;
}

static bool lies_below(const char *subject, const char *folder)
{
	return subject[0] == '/' && folder && folder[0] == '/' && folder[1] && path_is_within(subject, folder) &&
	       path_below(subject, folder)[0];
}

static const char *abbreviate(const char *subject, const char *work, char out[SUBJECT_MAX])
{
	const char *home = getenv("HOME");
	const char *folder = lies_below(subject, work) ? work : lies_below(subject, home) ? home : NULL;
	char *rest = stpcpy(out, !folder ? "" : folder == work ? "./" : "~/");
	text_escape(folder ? path_below(subject, folder) : subject, rest, SUBJECT_MAX - strlen("./"));
	return out;
}

/* Returns whether the subject is there in full. */
static bool fit(const char *words, const char *subject, char out[PHRASE_SIZE])
{
	size_t room = PHRASE_COLUMNS - strlen(words), length = strlen(subject);
	bool fits = length <= room;
	snprintf(out, PHRASE_SIZE, "%s%.*s%s%s", words, fits ? 0 : KEPT_START, subject, fits ? "" : "...",
	         fits ? subject : subject + length - (room - KEPT_START - strlen("...")));
	return fits;
}

const char *phrase_line(const char *words, const char *subject, const char *work, char out[PHRASE_SIZE])
{
	fit(words, abbreviate(subject, work, (char[SUBJECT_MAX]){ "" }), out);
	return out;
}

static const char *caution_for(const struct wording *wording, json_t *ruling)
{
	if (field_is_true(ruling, "is_protected"))
		return "\nIt is protected: what is written there can run outside the jail.";
	if (ruling_has_reason(ruling, REASON_HIDDEN))
		return "\nIt is hidden, since it may hold keys or tokens.";
	return wording->caution;
}

const char *phrase_question(const char *rule, json_t *ruling, const char *cause, const char *work,
                            char out[QUESTION_MAX])
{
	const struct wording *wording = wording_of(rule);
	char subject[SUBJECT_MAX], line[PHRASE_SIZE], safe_cause[NEWS_LINE_MAX];
	bool is_whole = fit(wording->question, abbreviate(rule + strlen(wording->prefix), work, subject), line);
	snprintf(out, QUESTION_MAX, "%s?%s\n%s%s%s", line, caution_for(wording, ruling),
	         text_escape(cause, safe_cause, sizeof(safe_cause)),
	         is_whole ? "" : "\nIn full: ", is_whole ? "" : subject);
	return out;
}

const char *phrase_always(const char *rule, const char *work, char out[PHRASE_SIZE])
{
	const struct wording *wording = wording_of(rule);
	return phrase_line(wording->always, rule + strlen(wording->prefix), work, out);
}
