#include "common/text.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

enum {
	WORD_MAX = 64, /* only so much of a word is compared */
};

const char *text_escape(const char *text, char *out, size_t size)
{
	size_t used = 0;
	for (const unsigned char *at = (const unsigned char *)text; *at && used + sizeof("\\xNN") <= size; at++) {
		if (*at >= ' ' && *at <= '~')
			out[used++] = (char)*at;
		else
			used += (size_t)snprintf(out + used, size - used, "\\x%02x", *at);
	}
	out[used] = '\0';
	return out;
}

const char *text_hash(const char *text, char out[TEXT_HASH_SIZE])
{
	uint64_t hash = UINT64_C(0xcbf29ce484222325);
	for (; *text; text++)
		hash = (hash ^ (unsigned char)*text) * UINT64_C(0x100000001b3);
	snprintf(out, TEXT_HASH_SIZE, "%016" PRIx64, hash);
	return out;
}

/* The edit distance, whatever the case of the letters. */
static size_t distance(const char *a, const char *b)
{
	size_t row[WORD_MAX + 1], width = strnlen(b, WORD_MAX);
	for (size_t k = 0; k <= width; k++)
		row[k] = k;
	for (size_t i = 0; i < WORD_MAX && a[i]; i++) {
		size_t diagonal = row[0]++;
		for (size_t k = 0; k < width; k++) {
			size_t replaced = diagonal + (tolower((unsigned char)a[i]) != tolower((unsigned char)b[k]));
			diagonal = row[k + 1];
			row[k + 1] = MIN(replaced, MIN(row[k], row[k + 1]) + 1);
		}
	}
	return row[width];
}

void nearest_consider(struct nearest *nearest, const char *word)
{
	size_t edits = distance(nearest->to, word);
	if (!nearest->best || edits < nearest->distance) {
		nearest->best = word;
		nearest->distance = edits;
	}
}

bool nearest_is_close(const struct nearest *nearest)
{
	return nearest->best && 2 * nearest->distance <= strlen(nearest->best);
}

int text_compare(const void *a, const void *b)
{
	return strcmp(a, b);
}

bool text_starts_with(const char *text, const char *start)
{
	return strncmp(text, start, strlen(start)) == 0;
}
