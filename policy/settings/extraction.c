#include "policy/settings/extraction.h"

#include "common/util.h"

#include <ctype.h>
#include <errno.h>
#include <regex.h>
#include <stdio.h>
#include <string.h>

enum {
	BYTES = UINT8_MAX + 1,
	CLASS = BYTES,                                      /* in place of a byte */
	BRACKET_MAX = BYTES + sizeof("[][..][..][..][..]"), /* every byte, and four of them escaped */
};

struct translation {
	struct bytes rest;
	char *end;
	size_t groups, secret_group, depth, anchors;
	uint64_t repeats;
};

static bool is_in_class(int letter, int byte)
{
	bool is_in = tolower(letter) == 'd'   ? isdigit(byte)
	             : tolower(letter) == 's' ? isspace(byte)
	                                      : isalnum(byte) || byte == '_';
	return islower(letter) ? is_in : !is_in;
}

/* Takes a character or an escape, and adds it to the set. Returns its byte, CLASS, or 0 if it is not understood. */
static int take_member(struct bytes *in, bool set[BYTES])
{
	static const char letters[] = "nrtfv", controls[] = "\n\r\t\f\v";
	bool is_escaped = bytes_drop_prefix(in, "\\");
	uint8_t byte;
	if (!bytes_u8(in, &byte) || !isascii(byte))
		return 0;
	if (is_escaped && strchr("dDsSwW", byte)) {
		for (int each = 0; each < BYTES; each++)
			set[each] |= is_in_class(byte, each);
		return CLASS;
	}
	if (is_escaped && isalnum(byte)) {
		const char *letter = strchr(letters, byte);
		byte = letter ? (uint8_t)controls[letter - letters] : 0;
	}
	set[byte] = true;
	return byte;
}

/* From after the opening bracket and its ^. */
static bool take_class(struct bytes *in, bool set[BYTES])
{
	while (!bytes_drop_prefix(in, "]")) {
		int low = take_member(in, set), high = low;
		if (in->len > 1 && in->at[1] != ']' && bytes_drop_prefix(in, "-")) {
			high = take_member(in, set);
			set['-'] |= low == CLASS || high == CLASS; /* as in [\w-.], which has no range */
		}
		if (!low || !high || (low != CLASS && low > high))
			return false;
		while (low < high && high != CLASS)
			set[low++] = true;
	}
	return true;
}

static bool put_set(struct translation *translation)
{
	struct bytes *in = &translation->rest;
	bool set[BYTES] = { false }, is_negated = false;
	if (bytes_drop_prefix(in, ".")) {
		is_negated = set['\n'] = set['\r'] = true;
	} else if (bytes_drop_prefix(in, "[")) {
		is_negated = bytes_drop_prefix(in, "^");
		if (!take_class(in, set))
			return false;
	} else if (strchr("*+?{", in->at[0]) || !take_member(in, set)) {
		return false;
	}
	char *start = stpcpy(translation->end, "["), *end = start;
	for (int byte = 1; byte < BYTES; byte++)
		if (set[byte] != is_negated)
			end += sprintf(end, strchr("[]^-", byte) ? "[.%c.]" : "%c", byte);
	translation->end = stpcpy(end, "]");
	return end > start;
}

/* Copies the first of the signs that comes next, if any does. They have blanks between. */
static bool copy_sign(struct translation *translation, const char *signs)
{
	char sign[sizeof("\\b")];
	for (struct bytes rest = bytes_of(signs), next; bytes_word(&rest, " ", &next);)
		if (bytes_copy(next, sign, sizeof(sign)) && bytes_drop_prefix(&translation->rest, sign))
			return (translation->end = stpcpy(translation->end, sign));
	return false;
}

static bool put_repetition(struct translation *translation)
{
	struct bytes counts;
	if (copy_sign(translation, "* + ?") || !bytes_drop_prefix(&translation->rest, "{"))
		return true;
	if (!bytes_until(&translation->rest, '}', &counts) || !isdigit(counts.at[0]))
		return false;
	translation->end += sprintf(translation->end, "{%.*s}", BYTES_ARGS(counts));
	uint64_t count;
	for (struct bytes digits; bytes_word(&counts, ",", &digits); translation->repeats += count)
		if (!bytes_number(digits, EXTRACTION_REPEATS_MAX - translation->repeats, &count))
			return false;
	return true;
}

static bool put_next(struct translation *translation)
{
	if (copy_sign(translation, "(")) {
		translation->depth++;
		translation->groups++;
		if (!bytes_drop_prefix(&translation->rest, "?:") && !translation->secret_group)
			translation->secret_group = translation->groups;
		return translation->groups <= EXTRACTION_GROUPS_MAX;
	}
	if (copy_sign(translation, ")")) {
		copy_sign(translation, "?");
		return translation->depth--;
	}
	if (copy_sign(translation, "^ $ \\b"))
		return ++translation->anchors <= EXTRACTION_ANCHORS_MAX;
	return copy_sign(translation, "|") || (put_set(translation) && put_repetition(translation));
}

/* Returns the number of the secret's group, or 0 on failure. */
static size_t compile(const char *pattern, regex_t *out)
{
	AUTO_FREE char *posix =
	        strlen(pattern) <= EXTRACTION_PATTERN_MAX ? calloc(strlen(pattern) + 1, BRACKET_MAX) : NULL;
	struct translation translation = { bytes_of(pattern), posix };
	bool is_read = posix;
	while (is_read && translation.rest.len)
		is_read = put_next(&translation);
	return is_read && translation.secret_group && regcomp(out, posix, REG_EXTENDED) == 0 ? translation.secret_group
	                                                                                     : 0;
}

int extraction_each(const char *pattern, const char *text, extraction_visitor *visit, void *owner, struct fault *fault)
{
	regex_t regex;
	size_t group = compile(pattern, &regex), count = 0;
	if (!group)
		return fault_set(fault, 0, "a simpler pattern; see jaild-files(7)",
		                 "jaild cannot read its \"extract\"");
	int result = 0;
	for (regoff_t from = 0, length = (regoff_t)strlen(text); result == 0 && from < length;) {
		regmatch_t spans[1 + EXTRACTION_GROUPS_MAX] = { { from, length } };
		int status = regexec(&regex, text, COUNT(spans), spans, REG_STARTEND | (from ? REG_NOTBOL : 0));
		if (status == REG_NOMATCH)
			break;
		regoff_t start = spans[group].rm_so, end = spans[group].rm_eo;
		if (status != 0 || start < 0)
			result = fault_set(fault, 0, NULL, "its \"extract\" has a match without the first group");
		else if (start < end)
			result = visit(owner, (struct bytes){ (const uint8_t *)text + start, (size_t)(end - start) });
		count += start < end;
		from = spans[0].rm_eo + (spans[0].rm_so == spans[0].rm_eo);
	}
	regfree(&regex);
	return result < 0 || count ? result : fault_set(fault, 0, NULL, "its \"extract\" matches nothing");
}
