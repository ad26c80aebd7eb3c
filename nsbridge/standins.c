#include "nsbridge/standins.h"

#include "common/util.h"

#include <search.h>
#include <string.h>

static int compare(const void *a, const void *b)
{
	return strcmp(((const struct standin *)a)->name, ((const struct standin *)b)->name);
}

static uint32_t number_of(const struct address *address)
{
	uint32_t raw;
	memcpy(&raw, address_raw(address), sizeof(raw));
	return ntohl(raw);
}

struct standin *standins_get(struct standins *standins, const char *name, bool is_allowed)
{
	struct standin **found = tfind(&(struct standin){ .name = (char *)name }, &standins->by_name, compare);
	if (found)
		return *found;
	size_t size = strlen(name) + 1;
	bool is_full = is_allowed && standins->allowed == STANDINS_ALLOWED_MAX;
	struct standin *standin = is_full ? NULL : calloc(1, sizeof(*standin) + size);
	if (!standin)
		return NULL;
	standin->name = memcpy(standin + 1, name, size);
	if (!tsearch(standin, &standins->by_name, compare)) {
		free(standin);
		return NULL;
	}
	size_t index =
	        is_allowed ? STANDINS_UNLISTED_MAX + standins->allowed++ : standins->unlisted++ % STANDINS_UNLISTED_MAX;
	if (standins->by_index[index]) {
		tdelete(standins->by_index[index], &standins->by_name, compare);
		free(standins->by_index[index]);
	}
	standin->address =
	        address_from(AF_INET, &(uint32_t){ htonl(number_of(&JAIL_FIRST_STANDIN) + (uint32_t)index) });
	return standins->by_index[index] = standin;
}

const struct standin *standins_find(const struct standins *standins, const struct address *address)
{
	uint32_t index = number_of(address) - number_of(&JAIL_FIRST_STANDIN);
	return address_is_v4(address) && index < COUNT(standins->by_index) ? standins->by_index[index] : NULL;
}
