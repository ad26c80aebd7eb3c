#include "policy/lookalike.h"

#include <stdio.h>
#include <string.h>

enum {
	QUOTED_MAX = 300, /* how much of the text a message repeats */
};

/* Each row is a run of characters that differ only in the last byte of their UTF-8. */
static const struct lookalike {
	const char *first, *last;
	const char *plain; /* what to type instead */
	const char *name;
} lookalikes[] = {
	{ "\u00a0", "\u00a0", " ", "a no-break space (U+00A0)" },
	{ "\u00ad", "\u00ad", "", "an invisible soft hyphen (U+00AD)" },
	{ "\u2000", "\u200a", " ", "a typographic space" },
	{ "\u200b", "\u200f", "", "an invisible zero-width character" },
	{ "\u2010", "\u2015", "-", "a typographic dash" },
	{ "\u2018", "\u201f", "", "a curly quote" },
	{ "\u2028", "\u2029", " ", "an invisible line separator" },
	// NOLINTNEXTLINE(misc-misleading-bidirectional): they are searched for, and never shown
	{ "\xe2\x80\xaa", "\xe2\x80\xae", "", "an invisible mark of writing direction" },
	{ "\u202f", "\u202f", " ", "a narrow no-break space (U+202F)" },
	{ "\u2060", "\u206f", "", "an invisible zero-width character" },
	{ "\u2212", "\u2212", "-", "a minus sign (U+2212)" },
	{ "\u3000", "\u3000", " ", "a full-width space (U+3000)" },
	{ "\u3002", "\u3002", ".", "a full-width dot (U+3002)" },
	{ "\ufeff", "\ufeff", "", "an invisible byte-order mark (U+FEFF)" },
	{ "\uff0c", "\uff0c", ",", "a full-width comma (U+FF0C)" },
	{ "\uff0e", "\uff0e", ".", "a full-width dot (U+FF0E)" },
	{ "\uff1a", "\uff1a", ":", "a full-width colon (U+FF1A)" },
};

/* Takes one of them from the start of the text, or else one byte, for which it returns NULL. */
static const struct lookalike *take_next(struct bytes *text, struct bytes *taken)
{
	for (const struct lookalike *row = lookalikes; row < lookalikes + COUNT(lookalikes); row++) {
		size_t length = strlen(row->first);
		if (length <= text->len && memcmp(text->at, row->first, length) >= 0 &&
		    memcmp(text->at, row->last, length) <= 0 && bytes_take(text, length, taken))
			return row;
	}
	bytes_take(text, 1, taken);
	return NULL;
}

const char *lookalike_in(struct bytes text)
{
	for (struct bytes taken; text.len;) {
		const struct lookalike *found = take_next(&text, &taken);
		if (found)
			return found->name;
	}
	return NULL;
}

/* No replacement is longer than what it replaces, so text of up to QUOTED_MAX bytes fits. */
static struct bytes retype(struct bytes text, char out[QUOTED_MAX + 1])
{
	char *end = out;
	for (struct bytes taken; text.len;) {
		const struct lookalike *found = take_next(&text, &taken);
		end = found ? stpcpy(end, found->plain) : mempcpy(end, taken.at, taken.len);
	}
	return bytes_trim((struct bytes){ (const uint8_t *)out, (size_t)(end - out) });
}

int lookalike_refuse(struct bytes text, struct fault *fault)
{
	const char *name = lookalike_in(text);
	if (!name)
		return 0;
	if (text.len > QUOTED_MAX || bytes_has(text, "@")) /* which may follow a password */
		return fault_set(fault, 0, "typing it again instead of pasting it", "it holds %s", name);
	char buffer[QUOTED_MAX + 1], remedy[FAULT_TEXT_MAX];
	struct bytes plain = retype(text, buffer);
	snprintf(remedy, sizeof(remedy), "%s%.*s", bytes_has(plain, " ,") ? "typing it again, as separate words: " : "",
	         BYTES_ARGS(plain));
	return fault_set(fault, 0, plain.len ? remedy : "removing it", "'%.*s' holds %s", BYTES_ARGS(text), name);
}
