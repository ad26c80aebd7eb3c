/* jaild status: a named jail's rules, denials and connections or, from inside any jail, its rules. */
#include "common/fd.h"
#include "common/json_fields.h"
#include "gate/presence.h"
#include "jaild/cli/commands.h"
#include "jaild/control/client.h"
#include "jaild/report/log.h"
#include "jaild/report/say.h"
#include "policy/explain.h"

#include <fts.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

static long number_at(json_t *object, const char *key)
{
	return (long)json_integer_value(json_object_get(object, key));
}

/* Spelled as flags are, without their dashes. */
static void print_rules(json_t *status)
{
	static const struct {
		const char *key, *flag;
		bool is_for_files;
	} lists[] = {
		{ "allow", "allow" },
		{ "deny", "deny" },
		{ "deny_quietly", "deny-quietly" },
		{ "secrets", "secret" },
		{ "publish", "publish" },
		{ "allow_write", "allow-write", true },
		{ "deny_write", "deny-write", true },
		{ "deny_read", "deny-read", true },
		{ "allow_read", "allow-read", true },
	};
	json_t *files = json_object_get(status, "files"), *rule;
	size_t index;
	puts("rules:");
	if (field_is_true(status, "learning"))
		puts("  not enforcing: whatever no deny rule stops is let through");
	else if (!json_array_size(json_object_get(status, "allow")))
		puts("  no destination is allowed");
	for (size_t i = 0; i < COUNT(lists); i++)
		json_array_foreach(json_object_get(lists[i].is_for_files ? files : status, lists[i].key), index, rule)
			say_result("  %s %s", lists[i].flag, json_string_value(rule) ?: "");
	if (field_is_true(status, "check_tls_name"))
		puts("  check-tls-name");
	if (field_is_true(status, "no_check_tls_name"))
		puts("  no-check-tls-name");
	if (!json_is_object(files))
		puts("  files are not confined");
}

static json_t *caches_of(json_t *status)
{
	return json_object_get(json_object_get(status, "files"), "private_caches");
}

/* This process walks them, so that the jail's launcher never waits for it. A file with several names counts once. */
static void measure_caches(json_t *caches)
{
	char *tops[] = { (char *)field_text_or_empty(caches, "folder"), NULL };
	FTS *walk = tops[0][0] ? fts_open(tops, FTS_PHYSICAL | FTS_XDEV, NULL) : NULL;
	if (!walk)
		return;
	json_int_t bytes = 0;
	for (const FTSENT *entry; (entry = fts_read(walk));)
		if (entry->fts_info == FTS_D || entry->fts_info == FTS_F)
			bytes += entry->fts_statp->st_blocks * S_BLKSIZE /
			         (json_int_t)(entry->fts_info == FTS_F ? entry->fts_statp->st_nlink ?: 1 : 1);
	fts_close(walk);
	json_object_set_new(caches, "bytes", json_integer(bytes));
}

static void print_caches(json_t *caches)
{
	json_t *bytes = json_object_get(caches, "bytes");
	if (bytes)
		say_result("private caches: %.1f MB in %s", json_number_value(bytes) / 1e6,
		           field_text_or_empty(caches, "folder"));
	else if (json_is_object(caches))
		say_result("private caches: in %s, outside the jail", field_text_or_empty(caches, "folder"));
}

/* As a denial's line spells it. */
static const char *destination_of(json_t *attempt, char out[RULE_TEXT_MAX])
{
	uint16_t port = (uint16_t)number_at(attempt, "port");
	const char *route = field_text_or_empty(attempt, "route");
	struct event event = { .route = strcmp(route, "write") == 0 ? ROUTE_WRITE
		                        : strcmp(route, "udp") == 0 ? ROUTE_UDP
		                                                    : ROUTE_SOCKET,
		               .subject = field_text_or_empty(attempt, port ? "host" : "path"),
		               .port = port,
		               .target = field_text_or_empty(attempt, "target") };
	snprintf(event.method, sizeof(event.method), "%s", field_text_or_empty(attempt, "method"));
	return explain_subject(&event, out);
}

static void print_activity(json_t *status)
{
	char destination[RULE_TEXT_MAX];
	json_t *denials = json_object_get(status, "denials"), *connections = json_object_get(status, "connections"),
	       *item;
	size_t index;
	printf("recent denials:%s\n", json_array_size(denials) ? "" : " none");
	json_array_foreach(denials, index, item)
		say_result("  %.19sZ  %s%s%s (%ld time%s)", field_text_or_empty(item, "time"),
		           destination_of(item, destination), field_text_or_empty(item, "program")[0] ? " to " : "",
		           field_text_or_empty(item, "program"), number_at(item, "count"),
		           number_at(item, "count") == 1 ? "" : "s");
	printf("open connections: %ld\n", number_at(status, "open_connections"));
	json_array_foreach(connections, index, item) {
		if (number_at(item, "pid"))
			say_result("  %s from %s (pid %ld)", destination_of(item, destination),
			           field_text_or_empty(item, "program"), number_at(item, "pid"));
		else
			say_result("  %s", destination_of(item, destination));
	}
}

static json_t *fetch_from_inside(const char *name, struct fault *fault)
{
	AUTO_CLOSE int fd = presence_open_status();
	json_t *status = control_read_document(fd, fault);
	if (!status || !name || strcmp(name, field_text_or_empty(status, "name")) == 0)
		return status;
	json_decref(status);
	fault_set(fault, 0, "jaild status, with no name", "from inside a jail, no other jail can be addressed");
	return NULL;
}

static json_t *fetch_from_outside(const char *name, struct fault *fault)
{
	int control = control_connect(name, false, fault);
	return control_fetch(&control, &(struct message){ MSG_STATUS }, fault);
}

int status_main(struct options *options)
{
	const char *name = options->operands[0];
	bool is_inside = presence_is_jailed();
	if (options->operand_count > 1)
		return say_usage("status takes the name of one jail", "jaild status NAME");
	if (!name && !is_inside)
		return say_usage("this is not inside a jail, and no jail is named",
		                 "jaild status NAME; jaild list has the names");
	struct fault fault;
	json_auto_t *status = (is_inside ? fetch_from_inside : fetch_from_outside)(name, &fault);
	if (!status)
		return say_fault(&fault);
	if (!is_inside)
		measure_caches(caches_of(status));
	if (options->json)
		return log_print(status);
	name = field_text_or_empty(status, "name");
	if (is_inside)
		say_result("inside %s%s", name[0] ? "the jail " : "a jail that has no name", name);
	else
		say_result("jail %s, pid %ld, since %.19sZ, on-deny %s", name, number_at(status, "pid"),
		           field_text_or_empty(status, "started"), field_text_or_empty(status, "on_deny"));
	print_rules(status);
	print_caches(caches_of(status));
	if (!is_inside)
		print_activity(status);
	return EXIT_SUCCESS;
}
