#include "nsbridge/dns/name_table.h"

#include "common/util.h"

#include <search.h>
#include <string.h>

struct holding {
	struct address address;
	struct known_name *holder;
	TAILQ_ENTRY(holding) link;
};

static int compare_names(const void *left, const void *right)
{
	const struct known_name *a = left, *b = right;
	return strcmp(a->name, b->name) ?: strcmp(a->spelling, b->spelling);
}

static int compare_addresses(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(struct address));
}

static struct holding *find_holding(const struct name_table *table, const struct address *address)
{
	struct holding **found = tfind(address, &table->by_address, compare_addresses);
	return found ? *found : NULL;
}

static struct holding *add_holding(struct name_table *table, struct known_name *entry, const struct address *address)
{
	struct holding *holding = malloc(sizeof(*holding));
	if (holding)
		*holding = (struct holding){ *address, entry };
	if (!holding || !tsearch(holding, &table->by_address, compare_addresses)) {
		free(holding);
		return NULL;
	}
	table->holding_count++;
	return holding;
}

static void drop_holding(struct name_table *table, struct holding *holding)
{
	tdelete(holding, &table->by_address, compare_addresses);
	table->holding_count--;
	free(holding);
}

static void drop_oldest_address(struct name_table *table, struct known_name *entry)
{
	struct holding *oldest = TAILQ_FIRST(&entry->holdings);
	TAILQ_REMOVE(&entry->holdings, oldest, link);
	entry->holding_count--;
	drop_holding(table, oldest);
}

static void forget_oldest(struct name_table *table, struct name_queue *queue)
{
	struct known_name *oldest = TAILQ_FIRST(&queue->names);
	TAILQ_REMOVE(&queue->names, oldest, link);
	queue->count--;
	tdelete(oldest, &table->by_name, compare_names);
	while (oldest->holding_count)
		drop_oldest_address(table, oldest);
	if (oldest->standin)
		drop_holding(table, oldest->standin);
	free(oldest->canonical);
	free(oldest);
}

static struct name_queue *queue_for(struct name_table *table, const char *spelling)
{
	return spelling[0] ? &table->allowed : &table->unlisted;
}

static struct known_name *mark_used(struct name_table *table, struct known_name *entry)
{
	struct name_queue *queue = queue_for(table, entry->spelling);
	TAILQ_REMOVE(&queue->names, entry, link);
	TAILQ_INSERT_TAIL(&queue->names, entry, link);
	return entry;
}

void name_table_init(struct name_table *table)
{
	*table = (struct name_table){ 0 };
	TAILQ_INIT(&table->allowed.names);
	TAILQ_INIT(&table->unlisted.names);
}

struct known_name *name_table_get(struct name_table *table, const char *name, const char *spelling)
{
	while (table->holding_count > HOLDINGS_MAX)
		forget_oldest(table, &table->allowed);
	struct known_name **found = tfind(&(struct known_name){ name, spelling }, &table->by_name, compare_names);
	if (found)
		return mark_used(table, *found);
	struct name_queue *queue = queue_for(table, spelling);
	if (queue->count == (spelling[0] ? NAMES_ALLOWED_MAX : NAMES_UNLISTED_MAX))
		forget_oldest(table, queue);
	size_t name_size = strlen(name) + 1, spelling_size = strlen(spelling) + 1;
	struct known_name *entry = calloc(1, sizeof(*entry) + name_size + spelling_size);
	if (!entry)
		return NULL;
	entry->name = memcpy(entry + 1, name, name_size);
	entry->spelling = memcpy((char *)(entry + 1) + name_size, spelling, spelling_size);
	if (!tsearch(entry, &table->by_name, compare_names)) {
		free(entry);
		return NULL;
	}
	TAILQ_INIT(&entry->holdings);
	TAILQ_INSERT_TAIL(&queue->names, entry, link);
	queue->count++;
	return entry;
}

bool name_table_has(const struct name_table *table, const char *name, const char *spelling)
{
	return tfind(&(struct known_name){ name, spelling }, &table->by_name, compare_names);
}

bool name_table_hold(struct name_table *table, struct known_name *entry, const struct address *address)
{
	struct holding *holding = find_holding(table, address);
	if (holding && holding->holder != entry)
		return false;
	if (holding) {
		TAILQ_REMOVE(&entry->holdings, holding, link);
	} else if ((holding = add_holding(table, entry, address))) {
		entry->holding_count++;
	} else {
		return false;
	}
	TAILQ_INSERT_TAIL(&entry->holdings, holding, link);
	if (entry->holding_count > NAME_HOLDINGS_MAX)
		drop_oldest_address(table, entry);
	return true;
}

/* There are several times as many stand-ins as names, so a free one is never far. */
static struct address next_free_standin(struct name_table *table)
{
	uint32_t first;
	memcpy(&first, address_raw(&JAIL_FIRST_STANDIN), sizeof(first));
	for (;;) {
		uint32_t number = htonl(ntohl(first) + table->next_standin);
		table->next_standin = (table->next_standin + 1) % JAIL_STANDINS;
		struct address address = address_from(AF_INET, &number);
		if (!find_holding(table, &address))
			return address;
	}
}

bool name_table_standin(struct name_table *table, struct known_name *entry, int family, struct address *out)
{
	if (!entry->standin) {
		struct address address = next_free_standin(table);
		if (!(entry->standin = add_holding(table, entry, &address)))
			return false;
	}
	*out = entry->standin->address;
	if (family == AF_INET6)
		memcpy(out->bytes, JAIL_STANDINS_V6.bytes, ADDRESS_V4_PREFIX / 8);
	return true;
}

const struct known_name *name_table_find(struct name_table *table, const struct address *address)
{
	struct address key = *address;
	bool is_v6_standin = address_in(address, &JAIL_STANDINS_V6, ADDRESS_V4_PREFIX);
	if (is_v6_standin)
		key = address_from(AF_INET, address->bytes + ADDRESS_V4_PREFIX / 8);
	const struct holding *holding = find_holding(table, &key);
	if (!holding || (is_v6_standin && holding != holding->holder->standin))
		return NULL;
	return mark_used(table, holding->holder);
}
