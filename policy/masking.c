#include "policy/masking.h"

#include <string.h>
#include <sys/param.h>

static bool replace(uint8_t *at, const uint8_t *end, struct bytes old, struct bytes new)
{
	bool has_found = false;
	for (; at < end && (at = memmem(at, (size_t)(end - at), old.at, old.len)); has_found = true)
		at = mempcpy(at, new.at, new.len);
	return has_found;
}

/*
 * Replaces what starts before `limit`. A secret spans a piece at one of every so many bytes, so only those are looked
 * at, and only around a piece that the secret has is the text searched.
 */
static bool mask_one(const struct secret *secret, uint8_t *text, size_t length, size_t limit)
{
	size_t step = secret->forms[0].real.len - SECRET_PIECE + 1;
	bool has_found = false;
	for (size_t at = 0; at + SECRET_PIECE <= length; at += step) {
		if (!secret->has_piece[secret_piece_at(text + at)])
			continue;
		for (const struct secret_form *form = secret->forms; form < secret->forms + SECRET_FORMS; form++)
			has_found |= replace(text + at - MIN(at, step - 1),
			                     text + MIN(length, MIN(at + 1, limit) + form->real.len - 1), form->real,
			                     form->stand_in);
	}
	return has_found;
}

/* Where the longest end of the text starts that is a start of `whole`; `length` if there is none. */
static size_t find_beginning(const uint8_t *text, size_t length, struct bytes whole)
{
	size_t start = length - MIN(length, whole.len - 1);
	while (start < length && (text[start] != whole.at[0] || memcmp(text + start, whole.at, length - start) != 0))
		start++;
	return start;
}

/* A secret may hold a shorter one, which must stay as it is until the longer has been ruled out. */
static struct masked mask_each(const struct secrets *secrets, uint64_t set, uint8_t *text, size_t length, bool is_whole)
{
	struct masked masked = { length, length };
	for (size_t i = 0; i < secrets->count; i++) {
		const struct secret_form *forms = secrets->items[i].forms;
		if (!(set >> i & 1))
			continue;
		masked.has_changed |= mask_one(&secrets->items[i], text, length, masked.settled);
		for (const struct secret_form *form = forms; !is_whole && form < forms + SECRET_FORMS; form++) {
			size_t start = find_beginning(text, length, form->real);
			masked.settled = MIN(masked.settled, start);
			masked.safe = MIN(masked.safe, start + form->shared);
		}
	}
	return masked;
}

struct masked mask_so_far(const struct secrets *secrets, uint64_t set, uint8_t *text, size_t length)
{
	return length ? mask_each(secrets, set, text, length, false) : (struct masked){ 0 };
}

bool mask(const struct secrets *secrets, uint64_t set, void *text, size_t length)
{
	return length && mask_each(secrets, set, text, length, true).has_changed;
}

void unmask(const struct secrets *secrets, uint64_t set, uint8_t *text, size_t length)
{
	for (size_t i = 0; i < secrets->count; i++) {
		const struct secret_form *form = &secrets->items[i].forms[0];
		if (set >> i & 1 && !bytes_has_control(form->real))
			replace(text, text + length, form->stand_in, form->real);
	}
}
