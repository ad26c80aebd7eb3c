#include "policy/ruleset.h"

#include "common/util.h"

#include <stdio.h>
#include <string.h>

int ruleset_add(struct ruleset *set, const struct rule *rule, struct fault *fault)
{
	if (set->count == RULES_MAX)
		return fault_set(fault, 0, "port ranges, wildcards and networks", "more than %d rules", RULES_MAX);
	if (set->count == set->room) {
		size_t room = 2 * set->room + 16;
		struct ruleset_entry *grown = reallocarray(set->entries, room, sizeof(*grown));
		if (!grown)
			return fault_no_memory(fault);
		set->entries = grown;
		set->room = room;
	}
	char *strings;
	if (asprintf(&strings, "%s%c%s", rule->text, '\0', rule->key) < 0)
		return fault_no_memory(fault);
	struct rule *copy = &set->entries[set->count++].rule;
	*copy = *rule;
	copy->text = strings;
	copy->key = strings + strlen(strings) + 1;
	if (rule->kind == RULE_NETWORK)
		set->has_prefix[rule->bits] = true;
	return 0;
}

int ruleset_add_canonical(struct ruleset *set, const char *text, struct fault *fault)
{
	struct rule rule;
	struct rule_strings strings;
	return rule_parse_canonical(text, &rule, &strings, fault) ?: ruleset_add(set, &rule, fault);
}

static int compare_hosts(const struct rule *a, const struct rule *b)
{
	if (a->is_udp != b->is_udp)
		return a->is_udp ? -1 : 1;
	if (!a->methods != !b->methods)
		return a->methods ? -1 : 1;
	if (a->kind != b->kind)
		return (int)a->kind - (int)b->kind;
	if (a->kind != RULE_NETWORK)
		return strcmp(a->key, b->key);
	int order = memcmp(a->network.bytes, b->network.bytes, sizeof(a->network.bytes));
	return order ? order : a->bits - b->bits;
}

static int compare_ports(const struct rule *a, const struct rule *b)
{
	int order = compare_hosts(a, b);
	return order ? order : a->low != b->low ? a->low - b->low : a->high - b->high;
}

static int compare(const void *left, const void *right)
{
	const struct rule *a = left, *b = right;
	return compare_ports(a, b) ?: a->methods ? strcmp(a->text, b->text) : 0;
}

void ruleset_seal(struct ruleset *set)
{
	if (!set->count)
		return;
	qsort(set->entries, set->count, sizeof(*set->entries), compare);
	size_t kept = 0;
	for (size_t i = 0; i < set->count; i++) {
		struct ruleset_entry entry = { .rule = set->entries[i].rule, .widest = kept };
		const struct ruleset_entry *last = kept ? &set->entries[kept - 1] : NULL;
		if (last && compare(&last->rule, &entry.rule) == 0) {
			set->entries[kept - 1].rule.is_added &= entry.rule.is_added;
			set->entries[kept - 1].rule.is_unasked &= entry.rule.is_unasked;
			free((char *)entry.rule.text);
			continue;
		}
		if (last && compare_hosts(&last->rule, &entry.rule) == 0 &&
		    set->entries[last->widest].rule.high > entry.rule.high)
			entry.widest = last->widest;
		set->entries[kept++] = entry;
	}
	set->count = kept;
}

void ruleset_keep_if(struct ruleset *set, bool (*keep)(const struct rule *rule, const void *context),
                     const void *context)
{
	size_t kept = 0;
	for (size_t i = 0; i < set->count; i++) {
		if (keep(&set->entries[i].rule, context))
			set->entries[kept++] = set->entries[i];
		else
			free((char *)set->entries[i].rule.text);
	}
	set->count = kept;
	ruleset_seal(set);
}

void ruleset_free(struct ruleset *set)
{
	for (size_t i = 0; i < set->count; i++)
		free((char *)set->entries[i].rule.text);
	free(set->entries);
	*set = (struct ruleset){ 0 };
}

const struct rule *ruleset_get(const struct ruleset *set, const struct rule *rule)
{
	return set->count ? bsearch(rule, set->entries, set->count, sizeof(*set->entries), compare) : NULL;
}

bool ruleset_has(const struct ruleset *set, const struct rule *rule)
{
	return ruleset_get(set, rule);
}

/* They sort after those for UDP, and before all others. `previous` is the start of an entry. */
const struct rule *ruleset_next_for_requests(const struct ruleset *set, const struct rule *previous)
{
	size_t next = previous ? (size_t)((const struct ruleset_entry *)previous - set->entries) + 1
	                       : COUNT_WHILE(i, set->count, set->entries[i].rule.is_udp);
	return next < set->count && set->entries[next].rule.methods ? &set->entries[next].rule : NULL;
}

static const struct rule *search(const struct ruleset *set, struct rule host, uint16_t port, bool or_later)
{
	host.low = port;
	host.high = UINT16_MAX;
	/* The first entry for a later host, or one that starts above the port. */
	size_t after = COUNT_WHILE(i, set->count, compare_ports(&set->entries[i].rule, &host) <= 0);
	if (after > 0 && compare_hosts(&set->entries[after - 1].rule, &host) == 0) {
		const struct rule *nearest = &set->entries[after - 1].rule;
		const struct rule *widest = &set->entries[set->entries[after - 1].widest].rule;
		if (widest->high >= port)
			return nearest->high >= port ? nearest : widest;
	}
	if (or_later && after < set->count && compare_hosts(&set->entries[after].rule, &host) == 0)
		return &set->entries[after].rule;
	return NULL;
}

static const struct rule *find(const struct ruleset *set, struct rule host, uint16_t port, bool or_later)
{
	host.is_udp = true;
	const struct rule *for_udp = set->view == VIEW_PLAIN ? NULL : search(set, host, port, or_later);
	host.is_udp = false;
	if (for_udp || set->view == VIEW_UDP)
		return for_udp;
	const struct rule *plain = search(set, host, port, or_later);
	host.methods = 1;
	const struct rule *for_requests = set->requests_open_ports ? search(set, host, port, or_later) : NULL;
	return !plain || (for_requests && plain->low > port && for_requests->low < plain->low) ? for_requests : plain;
}

const struct rule *ruleset_find_kind(const struct ruleset *set, enum rule_kind kind, uint16_t port, bool or_later)
{
	return find(set, (struct rule){ .kind = kind, .key = "" }, port, or_later);
}

const struct rule *ruleset_find_name(const struct ruleset *set, const char *name, uint16_t port, bool or_later)
{
	const struct rule *best = find(set, (struct rule){ .kind = RULE_NAME, .key = name }, port, or_later);
	for (const char *dot = strchr(name, '.'); dot && (!best || best->low > port); dot = strchr(dot + 1, '.')) {
		const struct rule *rule =
		        find(set, (struct rule){ .kind = RULE_BELOW, .key = dot + 1 }, port, or_later);
		if (rule && (!best || rule->low < best->low))
			best = rule;
	}
	return best;
}

const struct rule *ruleset_find_address(const struct ruleset *set, const struct address *address, uint16_t port)
{
	/* An IPv6 network such as ::/0 does not cover IPv4, though it holds the mapped form. */
	int shortest = address_is_v4(address) ? ADDRESS_V4_PREFIX : 0;
	for (int bits = ADDRESS_BITS; bits >= shortest; bits--) {
		if (!set->has_prefix[bits])
			continue;
		struct rule host = { .kind = RULE_NETWORK, .bits = (uint8_t)bits, .key = "" };
		host.network = address_masked(address, host.bits);
		const struct rule *rule = find(set, host, port, false);
		if (rule)
			return rule;
	}
	return NULL;
}

const struct rule *ruleset_find_path(const struct ruleset *set, const char *path)
{
	const struct rule *rule = find(set, (struct rule){ .kind = RULE_UNIX_FILE, .key = path }, 0, false);
	char folder[PATH_MAX];
	for (size_t end = strnlen(path, sizeof(folder) - 1); !rule && end > 0; end--) {
		if (path[end - 1] != '/')
			continue;
		snprintf(folder, end + 1, "%s", path);
		rule = find(set, (struct rule){ .kind = RULE_UNIX_FOLDER, .key = folder }, 0, false);
	}
	return rule ? rule : ruleset_find_kind(set, RULE_UNIX_ANY, 0, false);
}
