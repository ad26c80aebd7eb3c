#include "policy/settings/keys.h"

#include "policy/settings/code.h"
#include "policy/settings/network.h"
#include "policy/settings/paths.h"
#include "policy/settings/requests.h"
#include "policy/settings/strays.h"

#include <errno.h>
#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

enum section {
	TOP = 1 << 0,
	RUNTIME_TOP = 1 << 1, /* the top level again, for sandbox-runtime's keys, which Claude Code does not read */
	SANDBOX = 1 << 2,
	PERMISSIONS = 1 << 3,
	SERVERS_TOP = 1 << 4, /* of .mcp.json */
	NETWORK = 1 << 5,
	PROXY = 1 << 6,
	FILESYSTEM = 1 << 7,
	CREDENTIALS = 1 << 8,
	TLS = 1 << 9,
	HOLDERS = RUNTIME_TOP | SANDBOX,
	CLOSED_SECTIONS = NETWORK | PROXY | FILESYSTEM | CREDENTIALS,
};

enum shape {
	ANY,
	SWITCH, /* true or false. Only true is read */
	LIST,   /* each entry is read */
	GRANTS, /* the same, but an entry only allows, and so can be left out */
};

/* Who may set a key. A value that is false or empty asks for nothing. */
enum need {
	TRUSTED,      /* a project needs the user's yes */
	BY_ENTRY,     /* the same, but its reader asks about each entry that goes beyond what any project may have */
	ACTS_OUTSIDE, /* Claude Code itself acts on it, so without a yes the agent cannot start */
	ANYONE,       /* it only restricts, or has no effect here */
	NO_PROJECT,
	MANAGED, /* of the files that `jaild agent` finds, only the managed ones */
};

// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): the order is that of the table's columns
struct key {
	unsigned sections;
	const char *name; /* a pattern */
	unsigned parts;
	enum need need;
	enum shape shape;
	value_reader *read;   /* NULL if it has no effect, or is looked up where it counts */
	const char *example;  /* of its value, if --learn can write it */
	enum section members; /* if it is a section */
};

#define NET PART_NETWORK
#define FILES PART_FILES
#define AGENT PART_AGENT
#define MASKS (PART_FILES | PART_MASKED_VARIABLES)
#define RULES "[\"example.com\"]"
#define PORTS "[5432, \"8000-8099\"]"

// clang-format off
static const struct key keys[] = {
	{ TOP,     "sandbox",     NET | MASKS | AGENT, ANYONE, .members = SANDBOX },
	{ TOP,     "permissions", NET | FILES | AGENT, ANYONE, .members = PERMISSIONS },
	{ HOLDERS, "network",     NET,   ANYONE, .members = NETWORK },
	{ HOLDERS, "filesystem",  FILES, ANYONE, .members = FILESYSTEM },
	{ HOLDERS, "credentials", MASKS, ANYONE, .members = CREDENTIALS },
	{ HOLDERS, "filesystem",  NET,   ANYONE, ANY, read_wish_for_file_rules },
	{ HOLDERS, "credentials", NET,   ANYONE, ANY, read_wish_for_file_rules },

	{ NETWORK, "allowedDomains",            NET, BY_ENTRY,   GRANTS, read_allow_rule, RULES },
	{ NETWORK, "deniedDomains",             NET, ANYONE,     LIST,   read_deny_rule, RULES },
	{ NETWORK, "quietlyDeniedDomains",      NET, BY_ENTRY,   LIST,   read_quiet_rule, RULES },
	{ NETWORK, "deniedResolvedAddresses",   NET, ANYONE,     LIST,   read_resolved_rule, "[\"10.0.0.0/8\"]" },
	{ NETWORK, "allowLocalhostConnections", NET, BY_ENTRY,   ANY,    read_local_ports, PORTS },
	{ NETWORK, "allowLocalPorts",           NET, BY_ENTRY,   ANY,    read_local_ports, PORTS },
	{ NETWORK, "allowUnixSockets",          NET, BY_ENTRY,   GRANTS, read_unix_socket, "[\"/run/app.sock\"]" },
	{ NETWORK, "allowAllUnixSockets",       NET, BY_ENTRY,   SWITCH, read_all_unix_sockets, "true" },
	{ NETWORK, "requireHostMatch",          NET, ANYONE,     SWITCH, read_host_match, "true" },
	{ NETWORK, "publish",                   NET, NO_PROJECT, LIST,   read_publication, "[3000, \"8080:80\"]" },
	{ NETWORK, "allowManagedDomainsOnly",   NET, MANAGED,    SWITCH, read_managed_domains_only },
	{ NETWORK, "parentProxy",               NET, NO_PROJECT, .members = PROXY },
	{ NETWORK, "tlsTerminate",              NET, ANYONE,     .members = TLS },
	/* Rules for single requests: Claude Code's, and then sandbox-runtime's. */
	{ NETWORK, "allow",                     NET, BY_ENTRY,   GRANTS, read_request_grant },
	{ NETWORK, "ask",                       NET, ANYONE,     LIST,   read_request_denial },
	{ NETWORK, "deny",                      NET, ANYONE,     LIST,   read_request_denial },
	{ NETWORK, "allowWrite",                NET, BY_ENTRY,   LIST,   read_request_grant },
	{ NETWORK, "allowRead",                 NET, BY_ENTRY,   LIST,   read_grant_of_reads },
	{ NETWORK, "askRead",                   NET, ANYONE,     LIST,   read_request_denial },
	{ NETWORK, "askWrite",                  NET, ANYONE,     LIST,   read_denial_of_writes },
	{ NETWORK, "denyRead",                  NET, ANYONE,     LIST,   read_request_denial },
	{ NETWORK, "denyWrite",                 NET, ANYONE,     LIST,   read_denial_of_writes },
	/* Filters that jaild cannot stand in for. */
	{ NETWORK, "httpProxyPort",             NET, NO_PROJECT, ANY,    read_unenforceable },
	{ NETWORK, "socksProxyPort",            NET, NO_PROJECT, ANY,    read_unenforceable },
	{ NETWORK, "mitmProxy",                 NET, NO_PROJECT, ANY,    read_unenforceable },
	{ NETWORK, "filterRequest",             NET, NO_PROJECT, ANY,    read_unenforceable },
	{ NETWORK, "stripResponseHeaders",      NET, NO_PROJECT, LIST,   read_unenforceable },
	{ NETWORK, "refuseOpaqueTunnels",       NET, NO_PROJECT, SWITCH, read_unenforceable },
	{ NETWORK, "strictAllowlist",           NET, ANYONE }, /* reader.c looks it up */
	{ NETWORK, "allowLocalBinding",         NET, ANYONE },
	{ NETWORK, "allowMachLookup",           NET, ANYONE },
	{ NETWORK, "allowPlaintextHeaderSet",   NET, ANYONE },
	{ NETWORK, "ambiguousRequestTarget",    NET, ANYONE },
	{ NETWORK, "covers",                    NET, ANYONE },
	{ NETWORK, "default",                   NET, ANYONE },
	{ NETWORK, "deniedDomainReasons",       NET, ANYONE },
	{ NETWORK, "ruleCallbacks",             NET, ANYONE },
	{ NETWORK, "trustGitOverSsh",           NET, ANYONE },

	{ PROXY, "http",    NET, NO_PROJECT, ANY, read_proxy_for_http },
	{ PROXY, "https",   NET, NO_PROJECT, ANY, read_proxy_for_tunnels },
	{ PROXY, "noProxy", NET, NO_PROJECT, ANY, read_proxy_bypass },

	{ TLS, "excludeDomains",   NET, ANYONE,  LIST, read_unopened_host },
	{ TLS, "extraCaCertPaths", NET, TRUSTED, LIST, read_extra_root },

	{ FILESYSTEM, "allowWrite",                FILES, BY_ENTRY, GRANTS, read_allow_write },
	{ FILESYSTEM, "denyWrite",                 FILES, ANYONE,   LIST,   read_deny_write },
	{ FILESYSTEM, "denyRead",                  FILES, ANYONE,   LIST,   read_deny_read },
	{ FILESYSTEM, "allowRead",                 FILES, BY_ENTRY, GRANTS, read_allow_read },
	{ FILESYSTEM, "allow",                     FILES, BY_ENTRY, GRANTS, read_allow_write },
	{ FILESYSTEM, "ask",                       FILES, ANYONE,   LIST,   read_closed_path },
	{ FILESYSTEM, "deny",                      FILES, ANYONE,   LIST,   read_closed_path },
	{ FILESYSTEM, "allowGitConfig",            FILES, TRUSTED,  SWITCH, read_git_config },
	{ FILESYSTEM, "allowManagedReadPathsOnly", FILES, MANAGED,  SWITCH }, /* paths.c looks it up */
	{ FILESYSTEM, "disabled",                  FILES, BY_ENTRY, SWITCH, read_disabled },
	{ FILESYSTEM, "default",                   FILES, BY_ENTRY, ANY,    read_default },
	{ RUNTIME_TOP, "mandatoryDenySearchDepth", FILES, TRUSTED,  ANY,    read_search_depth },

	{ CREDENTIALS, "files",                FILES, ANYONE,   LIST, read_secret_file },
	{ CREDENTIALS, "envVars",              MASKS, ANYONE,   LIST, read_secret_variable },
	{ CREDENTIALS, "preset",               FILES, BY_ENTRY, ANY,  read_preset },
	{ CREDENTIALS, "allowPlaintextInject", FILES, ANYONE,   ANY,  read_unhonoured },
	{ CREDENTIALS, "awsPairs",             FILES, ANYONE,   ANY,  read_unhonoured },
	{ CREDENTIALS, "sigv4",                FILES, ANYONE },

	{ PERMISSIONS, "allow",                               NET,   BY_ENTRY, LIST,   read_host_permission },
	{ PERMISSIONS, "deny",                                NET,   ANYONE,   LIST,   read_host_prohibition },
	{ PERMISSIONS, "allow",                               FILES, BY_ENTRY, LIST,   read_path_permission },
	{ PERMISSIONS, "deny",                                FILES, ANYONE,   LIST,   read_path_prohibition },
	{ PERMISSIONS, "blockReadsOutsideWorkingDirectories", FILES, ANYONE,   SWITCH, read_block_of_reads },
	{ PERMISSIONS, "additionalDirectories",               AGENT, BY_ENTRY, GRANTS, read_added_folder },

	{ SANDBOX, "autoAllowBashIfSandboxed", AGENT, BY_ENTRY, ANY, read_auto_allow },
	{ SANDBOX, "excludedCommands",         AGENT, ANYONE,   ANY, read_excluded_commands },

	/* Programs that Claude Code runs with no prefix, sources of plugins, and a folder that it writes to. */
	{ TOP, "*Helper",             AGENT, ACTS_OUTSIDE },
	{ TOP, "*Helpers",            AGENT, ACTS_OUTSIDE },
	{ TOP, "*AuthRefresh",        AGENT, ACTS_OUTSIDE },
	{ TOP, "*CredentialExport",   AGENT, ACTS_OUTSIDE },
	{ TOP, "*Wrapper",            AGENT, ACTS_OUTSIDE },
	{ TOP, "*Marketplaces",       AGENT, ACTS_OUTSIDE },
	{ TOP, "lspServers",          AGENT, ACTS_OUTSIDE },
	{ TOP, "sshHostCommands",     AGENT, ACTS_OUTSIDE },
	{ TOP, "autoMemoryDirectory", AGENT, ACTS_OUTSIDE },
	{ TOP, "env",                 AGENT, BY_ENTRY, ANY, read_variables },
	{ TOP, "hooks",               AGENT, BY_ENTRY, ANY, read_hooks },
	{ TOP | SERVERS_TOP, "mcpServers", AGENT, BY_ENTRY, ANY, read_servers },
};
// clang-format on

static bool asks_for_nothing(json_t *value)
{
	return json_is_false(value) || json_is_null(value) ||
	       ((json_is_string(value) || json_is_object(value) || json_is_array(value)) &&
	        !json_string_length(value) && !json_object_size(value) && !json_array_size(value));
}

/* Warns if not. */
static bool may_set(const struct reader *reader, const struct key *key, json_t *value)
{
	enum source_kind kind = reader->file->kind;
	bool is_barred = (key->need == NO_PROJECT && kind == SOURCE_PROJECT) ||
	                 (key->need == MANAGED && kind != SOURCE_MANAGED && kind != SOURCE_NAMED);
	if (is_barred && !asks_for_nothing(value))
		reader_warn(reader, "ignored %s: %s", key->name,
		            key->need == MANAGED ? "it counts only in managed settings"
		                                 : "a project's file cannot set it");
	if (is_barred || key->need != TRUSTED || asks_for_nothing(value))
		return !is_barred;
	AUTO_FREE char *text = json_dumps(value, JSON_COMPACT | JSON_SORT_KEYS | JSON_ENCODE_ANY);
	return text && reader_may_grant(reader, "%s = %s", reader->key, text);
}

static int refuse_shape(const struct reader *reader, const struct key *key)
{
	char remedy[128];
	snprintf(remedy, sizeof(remedy), "\"%s\": %s", key->name,
	         key->example
	                 ?: key->shape >= LIST ? "[...]"
	                                       : "true");
	return fault_set(reader->fault, 0, remedy, "it must be %s", key->shape >= LIST ? "a list" : "true or false");
}

/*
 * A grant that jaild cannot read is left out with a warning, since Claude Code takes more spellings. It is an error
 * only where it must be a typo: in a file that was named to jaild, or as a network rule with a blank.
 */
static int read_grants(struct reader *reader, const struct key *key, json_t *list)
{
	for (size_t i = 0; i < json_array_size(list); i++) {
		reader->entry = json_array_get(list, i);
		const char *text = json_string_value(reader->entry);
		if (key->read(reader, reader->entry) == 0)
			continue;
		if (reader->file->kind == SOURCE_NAMED || !text || (reader->part == PART_NETWORK && strchr(text, ' ')))
			return -EINVAL;
		reader_pass_over_grant(reader, text);
	}
	return 0;
}

static int refuse_unknown(const struct reader *reader, unsigned section, const char *name)
{
	struct nearest nearest = { .to = name };
	for (const struct key *key = keys; key < keys + COUNT(keys); key++)
		if (key->sections & section)
			nearest_consider(&nearest, key->name);
	return reader_refuse_key(reader, name, nearest.best);
}

// NOLINTBEGIN(misc-no-recursion): the table nests its sections three deep
static int read_section(struct reader *reader, unsigned section, json_t *object);

static int read_value(struct reader *reader, const struct key *key, json_t *value)
{
	if ((key->shape >= LIST && !json_is_array(value)) || (key->shape == SWITCH && !json_is_boolean(value)))
		return refuse_shape(reader, key);
	if (!may_set(reader, key, value))
		return 0;
	if (key->need == ACTS_OUTSIDE)
		return asks_for_nothing(value) ? 0 : reader_note_outside(reader, reader->key, value);
	if (key->members)
		return read_section(reader, key->members, value);
	if (!key->read || (key->shape == SWITCH && json_is_false(value)))
		return 0;
	if (key->shape == GRANTS)
		return read_grants(reader, key, value);
	return key->shape == LIST ? reader_each(reader, value, key->read) : key->read(reader, value);
}

static int place_fault(struct reader *reader)
{
	if (!reader->is_fault_placed && reader->key[0])
		fault_locate(reader->fault, "%s", reader->key);
	reader->is_fault_placed = true;
	return -EINVAL;
}

static int read_member(struct reader *reader, unsigned section, const char *name, json_t *value)
{
	size_t above = strlen(reader->key);
	bool is_known = false;
	for (const struct key *key = keys; key < keys + COUNT(keys); key++) {
		if (!(key->sections & section) || fnmatch(key->name, name, 0) != 0)
			continue;
		is_known = true;
		snprintf(reader->key + above, sizeof(reader->key) - above, "%s%s", above ? "." : "", name);
		if (key->parts & reader->part && read_value(reader, key, value) < 0)
			return place_fault(reader);
		reader->key[above] = '\0';
	}
	bool is_closed = section & CLOSED_SECTIONS && reader->part != PART_MASKED_VARIABLES;
	return is_known || !is_closed ? 0 : refuse_unknown(reader, section, name);
}

static int read_section(struct reader *reader, unsigned section, json_t *object)
{
	if (section & CLOSED_SECTIONS && !json_is_object(object))
		return reader_refuse_non_object(reader);
	json_t *holder = reader->holder, *value;
	reader->holder = section & HOLDERS ? object : holder;
	const char *name;
	json_object_foreach(object, name, value)
		if (read_member(reader, section, name, value) < 0)
			return -EINVAL;
	reader->holder = holder;
	return 0;
}

// NOLINTEND(misc-no-recursion)

/* Only the keys with names of their own can give a misplaced section away. "publish" is too common a word. */
static void consider_network_keys(struct nearest *nearest)
{
	for (const struct key *key = keys; key < keys + COUNT(keys); key++)
		if (key->sections == NETWORK && key->read != read_publication &&
		    (key->example || key->need == MANAGED || key->members == PROXY))
			nearest_consider(nearest, key->name);
}

int keys_read(struct reader *reader)
{
	const struct settings_file *file = reader->file;
	if (file->kind == SOURCE_SERVERS)
		return read_section(reader, SERVERS_TOP, file->root);
	int result = read_section(reader, file->kind == SOURCE_NAMED ? TOP | RUNTIME_TOP : TOP, file->root);
	return result ?: requests_end(reader) ?: strays_check(reader, consider_network_keys);
}

bool keys_is_learnable(const char *name)
{
	for (const struct key *key = keys; key < keys + COUNT(keys); key++)
		if (key->sections == NETWORK && strcmp(key->name, name) == 0)
			return key->example;
	return false;
}
