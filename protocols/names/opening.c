#include "protocols/names/opening.h"

#include "common/util.h"
#include "protocols/names/client_hello.h"

#include <ctype.h>
#include <string.h>

enum {
	SSL2_MARK = 0x80,
	SSL2_FIXED_SIZE = 9, /* of a hello, after the two bytes of its length */
};

static const char *const usual_methods[] = { "CONNECT", "DELETE", "GET", "HEAD", "OPTIONS",
	                                     "PATCH",   "POST",   "PRI", "PUT",  "TRACE" };

static void keep(struct opening *opening, uint8_t byte)
{
	if (opening->count < OPENING_KEPT)
		opening->first[opening->count++] = byte;
}

static unsigned be16_at(const uint8_t *at)
{
	return (unsigned)(at[0] << 8 | at[1]);
}

/* OpenSSL still takes this format, which has no room for a name. Its lengths add up, as they seldom do by chance. */
static enum opening_kind judge_ssl2(const uint8_t *first, size_t count)
{
	if (count > 2 && first[2] != TLS_CLIENT_HELLO)
		return OPENING_OTHER;
	if (count < OPENING_KEPT)
		return OPENING_UNDECIDED;
	unsigned parts = SSL2_FIXED_SIZE + be16_at(first + 5) + be16_at(first + 7) + be16_at(first + 9);
	return be16_at(first) - (SSL2_MARK << 8) == parts ? OPENING_TLS : OPENING_OTHER;
}

/*
 * Go's servers take a first record of almost any version. But other protocols start with a length, whose low byte may
 * be a record's type. So with an odd version it is TLS only if a hello or a warning follows, which both start with 1.
 */
static enum opening_kind judge_record(const uint8_t *first, size_t count)
{
	if (count == 1)
		return first[0] == TLS_HANDSHAKE ? OPENING_LIKELY : OPENING_UNDECIDED;
	if (first[1] == TLS_MAJOR_VERSION)
		return OPENING_TLS;
	if (first[0] != TLS_HANDSHAKE && first[0] != TLS_ALERT)
		return OPENING_OTHER;
	if (count <= TLS_RECORD_HEADER_SIZE)
		return OPENING_UNDECIDED;
	return be16_at(first + 3) && first[TLS_RECORD_HEADER_SIZE] == TLS_CLIENT_HELLO ? OPENING_TLS : OPENING_OTHER;
}

static bool has_usual_method(const struct opening *opening)
{
	bool is_whole = opening->state != OPENING_IN_METHOD;
	for (size_t i = 0; i < COUNT(usual_methods); i++)
		if (strncmp(usual_methods[i], (const char *)opening->first, opening->count) == 0 &&
		    (!is_whole || strlen(usual_methods[i]) == opening->count))
			return true;
	return false;
}

static bool line_ends_with(const struct opening *opening, const char *text)
{
	return bytes_drop_suffix_any_case(&(struct bytes){ opening->last, sizeof(opening->last) }, text);
}

/* A request of HTTP/0.9 has no version, and servers take a host from its URL all the same. */
static bool shows_http(const struct opening *opening)
{
	bool is_get = opening->count == strlen("GET") && memcmp(opening->first, "GET", opening->count) == 0;
	size_t length = opening->target_length;
	return line_ends_with(opening, " HTTP/") || (is_get && line_ends_with(opening, "://")) ||
	       (length == strlen("http://") && line_ends_with(opening, "http://")) ||
	       (length == strlen("https://") && line_ends_with(opening, "https://")) ||
	       (length == 1 && line_ends_with(opening, "/") && has_usual_method(opening));
}

static void shift(struct opening *opening, uint8_t byte)
{
	memmove(opening->last, opening->last + 1, sizeof(opening->last) - 1);
	opening->last[sizeof(opening->last) - 1] = byte;
}

/* Some servers read fields even after a line with no version, or with another protocol's. */
static enum opening_kind take_field(struct opening *opening, uint8_t byte)
{
	opening->state = OPENING_IN_FIELDS;
	if (byte == '\n' || !isspace(byte))
		shift(opening, byte);
	if (line_ends_with(opening, "\nHost:"))
		return OPENING_HTTP;
	return !byte || line_ends_with(opening, "\n\n") ? OPENING_OTHER : OPENING_UNDECIDED;
}

/* Some servers skip control bytes before a request, as they do blanks. */
static enum opening_kind take_text(struct opening *opening, uint8_t byte)
{
	if (opening->state == OPENING_IN_BLANKS && (isspace(byte) || iscntrl(byte)))
		return OPENING_UNDECIDED;
	if (opening->state == OPENING_IN_FIELDS || (opening->state == OPENING_IN_LINE && byte == '\n'))
		return take_field(opening, byte);
	if (byte == '\n')
		return OPENING_OTHER;
	if (opening->state == OPENING_IN_METHOD && isspace(byte)) {
		opening->state = OPENING_BEFORE_TARGET;
	} else if (opening->state == OPENING_IN_BLANKS || opening->state == OPENING_IN_METHOD) {
		if (!isalnum(byte) && !bytes_has((struct bytes){ &byte, 1 }, "!#$%&'*+-.^_`|~"))
			return OPENING_OTHER;
		opening->state = OPENING_IN_METHOD;
		keep(opening, byte);
	} else if (opening->state == OPENING_IN_LINE || !isspace(byte)) {
		opening->state = OPENING_IN_LINE;
		opening->target_length++;
	}
	shift(opening, isspace(byte) ? ' ' : byte);
	if (shows_http(opening))
		return OPENING_HTTP;
	return has_usual_method(opening) ? OPENING_LIKELY : OPENING_UNDECIDED;
}

/* A record's type is a control byte too. */
static enum opening_kind take_again_as_text(struct opening *opening)
{
	struct opening binary = *opening;
	*opening = (struct opening){ OPENING_IN_BLANKS };
	enum opening_kind kind = OPENING_UNDECIDED;
	for (size_t i = 0; i < binary.count && (kind == OPENING_UNDECIDED || kind == OPENING_LIKELY); i++)
		kind = take_text(opening, binary.first[i]);
	return kind;
}

enum opening_kind opening_take(struct opening *opening, uint8_t byte)
{
	if (opening->state == OPENING_AT_START) {
		bool is_binary = byte & SSL2_MARK || (byte >= TLS_CHANGE_CIPHER_SPEC && byte <= TLS_HEARTBEAT);
		opening->state = is_binary ? OPENING_IN_BINARY : OPENING_IN_BLANKS;
	}
	if (opening->state != OPENING_IN_BINARY)
		return take_text(opening, byte);
	keep(opening, byte);
	enum opening_kind kind =
	        (opening->first[0] & SSL2_MARK ? judge_ssl2 : judge_record)(opening->first, opening->count);
	return kind == OPENING_OTHER ? take_again_as_text(opening) : kind;
}

enum opening_kind opening_of(struct bytes first)
{
	struct opening opening = { 0 };
	enum opening_kind kind = OPENING_UNDECIDED;
	for (uint8_t byte; kind <= OPENING_LIKELY && bytes_u8(&first, &byte);)
		kind = opening_take(&opening, byte);
	return kind;
}
