#include "jaild/report/git_index.h"

#include "common/util.h"

#include <string.h>
#include <sys/param.h>

enum {
	STATUS_SIZE = 40, /* the times, ids, mode and size with which an entry starts */
	SHA1_SIZE = 20,
	SHA256_SIZE = 32,
	ALIGNMENT = 8,
	FIRST_VERSION = 2,
	COMPRESSED_VERSION = 4,
	FLAG_ASSUMED_UNCHANGED = 0x8000,
	FLAG_HAS_MORE = 0x4000,
	FLAGS_LENGTH = 0x0fff,
	MORE_SKIPS_WORKTREE = 0x4000,
	DIGIT_CONTINUES = 0x80,
};

/* A name of version 4 starts with the number of bytes to take off the name before it. */
static bool take_kept_length(struct bytes *in, size_t before, size_t *out)
{
	size_t dropped = 0;
	for (uint8_t digit; dropped <= before && bytes_u8(in, &digit); dropped = (dropped + 1) * DIGIT_CONTINUES) {
		dropped += digit % DIGIT_CONTINUES;
		if (digit < DIGIT_CONTINUES) {
			*out = before - dropped;
			return dropped <= before;
		}
	}
	return false;
}

bool git_index_next(struct git_index *index)
{
	struct bytes rest = index->rest, skipped, ending;
	uint16_t flags, more = 0;
	size_t kept = 0;
	bool is_compressed = index->version == COMPRESSED_VERSION;
	if (!index->left || !bytes_take(&rest, STATUS_SIZE + index->hash_size, &skipped) ||
	    !bytes_be16(&rest, &flags) || (flags & FLAG_HAS_MORE && !bytes_be16(&rest, &more)) ||
	    (is_compressed && !take_kept_length(&rest, strlen(index->name), &kept)) ||
	    !bytes_until(&rest, '\0', &ending) || !(kept + ending.len) ||
	    MIN(kept + ending.len, (size_t)FLAGS_LENGTH) != (size_t)(flags & FLAGS_LENGTH) ||
	    !bytes_copy(ending, index->name + kept, sizeof(index->name) - kept))
		return false;
	if (!is_compressed)
		bytes_take(&rest, (rest.len - index->rest.len) % ALIGNMENT, &skipped);
	index->is_compared = !(flags & FLAG_ASSUMED_UNCHANGED) && !(more & MORE_SKIPS_WORKTREE);
	index->rest = rest;
	index->left--;
	return true;
}

/* The file does not tell the size of its hashes. With the wrong one, the first name lacks its stated length. */
bool git_index_open(struct bytes file, struct git_index *out)
{
	static const uint8_t start[] = { 'D', 'I', 'R', 'C', 0, 0, 0 };
	static const size_t hash_sizes[] = { SHA1_SIZE, SHA256_SIZE };
	struct bytes given;
	uint8_t version;
	uint16_t high, low;
	if (!bytes_take(&file, sizeof(start), &given) || memcmp(given.at, start, sizeof(start)) != 0 ||
	    !bytes_u8(&file, &version) || version < FIRST_VERSION || version > COMPRESSED_VERSION ||
	    !bytes_be16(&file, &high) || !bytes_be16(&file, &low))
		return false;
	for (size_t i = 0; i < COUNT(hash_sizes); i++) {
		struct git_index first = { file, hash_sizes[i], (uint32_t)high << 16 | low, version }, trial = first;
		if (git_index_next(&trial)) {
			*out = first;
			return true;
		}
	}
	return false;
}
