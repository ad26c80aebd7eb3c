#include "jaild/agent/escapes.h"

#include "common/bytes.h"
#include "policy/explain.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

#define HOOK_WITH_ARGUMENTS "a hook with \"args\""
#define POWERSHELL "PowerShell as a shell"

enum {
	HARMLESS_BYTES_MAX = 256,
};

// clang-format off
/* Variables that make some program load or run what they name. */
static const char *const loading_variables[] = {
	/* The loader and libc. */
	"LD_*", "GLIBC_*", "GCONV_PATH", "LOCPATH", "PATH", "HOME", "XDG_*", "TMPDIR", "TMP", "TEMP", "OPENSSL_*", "*SAN_OPTIONS",
	/* Shells. */
	"SHELL", "ENV", "BASH_ENV", "BASH_FUNC_*", "BASH_LOADABLES_PATH", "BASHOPTS", "SHELLOPTS", "PS[0-4]", "PROMPT_COMMAND", "CDPATH", "IFS",
	"ZDOTDIR", "FPATH", "MODULE_PATH", "ZSH*", "NVM_DIR",
	/* Claude Code, and what it starts. */
	"CLAUDE_CODE_SHELL*", "CLAUDE_*TMPDIR", "CLAUDE_*PATH", "CLAUDE_*_DIR", "CLAUDE_*_DIRS", "CLAUDE_*_FILE", "CLAUDE_*_ROOT",
	"CLAUDE_*_WRAPPER", "CLAUDE_*_HELPER", "CLAUDE_*_COMMAND", "CLAUDE_*_SCRIPT", "CLAUDE_*_EXEC", "CLAUDE_*BIN", "CLAUDE_*_BINARY",
	"CLAUDE_*_SETTINGS*", "CLAUDE_CODE_PLUGIN_*", "CLAUDE_*POWERSHELL*", "BUN_*", "GIT_*", "SSH_ASKPASS*", "RIPGREP_CONFIG_PATH",
	"EDITOR", "VISUAL", "BROWSER", "*PAGER", "LESSOPEN",
	/* Its libraries for cloud providers, whose files can name a program that gives credentials. */
	"AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "GOOGLE_EXTERNAL_ACCOUNT_ALLOW_EXECUTABLES", "CLOUDSDK_PYTHON*",
};

/* A shell's start-up files run interpreters. The variables of one MCP server never reach those. */
static const char *const interpreter_variables[] = {
	"NODE_OPTIONS", "NODE_PATH", "PYTHONPATH", "PYTHONHOME", "PYTHONSTARTUP", "PYTHONUSERBASE", "PYTHONWARNINGS",
	"RUBYOPT", "RUBYLIB", "PERL5*", "PERLLIB",
};

/* The exceptions that projects commonly set. Both parts are patterns with the shell's extensions. */
static const struct {
	const char *name, *value;
} harmless_variables[] = {
	{ "CLAUDE_BASH_MAINTAIN_PROJECT_WORKING_DIR", "*" },
	{ "GIT_@(AUTHOR|COMMITTER)_@(NAME|EMAIL|DATE)", "*" },
	{ "GIT_@(TERMINAL_PROMPT|OPTIONAL_LOCKS|LFS_SKIP_SMUDGE)", "[01]" },
	{ "*PAGER", "?(cat)" },
	{ "?(GIT_)EDITOR", "true" },
	{ "NODE_OPTIONS", "--max[-_]old[-_]space[-_]size=+([0-9])" },
};

/* Keys whose value is a program that Claude Code runs with no prefix, or a source of plugins, which can hold such. */
static const char *const program_keys[] = {
	"*Helper", "*Helpers", "*AuthRefresh", "*CredentialExport", "*Wrapper", "lspServers", "*Marketplaces",
};
// clang-format on

static bool fits_any(const char *name, const char *const *patterns, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (fnmatch(patterns[i], name, 0) == 0)
			return true;
	return false;
}

static bool is_harmless(const char *name, const char *value)
{
	/* An extended pattern can take time and stack that grow with the text. */
	if (!value || strlen(name) > HARMLESS_BYTES_MAX || strlen(value) > HARMLESS_BYTES_MAX)
		return false;
	for (size_t i = 0; i < COUNT(harmless_variables); i++)
		if (fnmatch(harmless_variables[i].name, name, FNM_EXTMATCH) == 0 &&
		    fnmatch(harmless_variables[i].value, value, FNM_EXTMATCH) == 0)
			return true;
	return false;
}

static bool loads_code(const char *name, const char *value, bool is_servers)
{
	if (strchr(name, '=')) /* it would set the variable that is named before that */
		return true;
	return !is_harmless(name, value) &&
	       (fits_any(name, loading_variables, COUNT(loading_variables)) ||
	        (!is_servers && fits_any(name, interpreter_variables, COUNT(interpreter_variables))));
}

static bool is_empty(json_t *value)
{
	return !json_string_length(value) && !json_object_size(value) && !json_array_size(value);
}

/* The holder is the settings themselves, or one of their MCP servers. Each find_ returns what to blame, or NULL. */
static const char *find_in_holder(json_t *holder, bool is_server)
{
	const char *key;
	json_t *value;
	json_object_foreach(holder, key, value)
		if (fits_any(key, program_keys, COUNT(program_keys)) && !is_empty(value))
			return key;
	json_object_foreach(json_object_get(holder, "env"), key, value)
		if (loads_code(key, json_string_value(value), is_server))
			return key;
	return NULL;
}

/* Claude Code runs these two kinds of hook with no prefix. */
static const char *find_in_hook(json_t *hook)
{
	if (json_object_get(hook, "args"))
		return HOOK_WITH_ARGUMENTS;
	return strcmp(json_string_value(json_object_get(hook, "shell")) ?: "bash", "bash") == 0 ? NULL : POWERSHELL;
}

static const char *find_in_project(json_t *root)
{
	const char *found = find_in_holder(root, false), *name;
	json_t *server, *groups, *group, *hook;
	size_t i, k;
	json_object_foreach(json_object_get(root, "mcpServers"), name, server)
		found = found ?: find_in_holder(server, true);
	json_object_foreach(json_object_get(root, "hooks"), name, groups)
		json_array_foreach(groups, i, group)
			json_array_foreach(json_object_get(group, "hooks"), k, hook)
				found = found ?: find_in_hook(hook);
	return found;
}

/* How many digits follow that letter in one of YAML's escapes. */
static size_t digits_of_escape(char letter)
{
	return letter == 'x' ? strlen("00") : letter == 'u' ? strlen("0000") : letter == 'U' ? strlen("00000000") : 0;
}

/* Between double quotes, YAML can spell a letter as a number, and break a word over two lines. `out` is as long. */
static void undo_escapes(struct bytes in, char *out)
{
	for (uint8_t byte; bytes_u8(&in, &byte);) {
		size_t digits = byte == '\\' && in.len ? digits_of_escape((char)in.at[0]) : 0;
		if (byte == '\\' && in.len && (in.at[0] == '\n' || in.at[0] == '\r')) {
			in = bytes_trim(in);
		} else if (digits && in.len > digits && isxdigit(in.at[digits - 1]) && isxdigit(in.at[digits])) {
			*out++ = (char)((hex_digit(in.at[digits - 1]) << 4 | hex_digit(in.at[digits])) ?: ' ');
			bytes_take(&in, digits + 1, &(struct bytes){ 0 });
		} else {
			*out++ = (char)(byte ?: ' ');
		}
	}
	*out = '\0';
}

/* With an anchor, or a "?" that starts a key, a word can be a key without a colon after it. */
static bool has_indirect_keys(const char *yaml)
{
	for (const char *at = yaml; (at = strpbrk(at, "&?")); at++)
		if ((at == yaml || strchr(" \t\r\n[{,:", at[-1])) && (*at == '?' || !strchr(" &", at[1])))
			return true;
	return false;
}

/* This is no parser. It may see a key that is none, but must miss none. */
static bool may_have_key(const char *yaml, const char *key)
{
	for (const char *at = yaml; (at = strstr(at, key));) {
		at += strlen(key);
		if (strspn(at + strspn(at, "\"' \t\r\n"), ":#"))
			return true;
	}
	return strstr(yaml, key) && has_indirect_keys(yaml);
}

static const char *find_in_front_matter(const char *yaml)
{
	if (may_have_key(yaml, "hooks") && may_have_key(yaml, "args"))
		return HOOK_WITH_ARGUMENTS;
	if (may_have_key(yaml, "mcpServers") && (may_have_key(yaml, "env") || may_have_key(yaml, "Helper")))
		return "an MCP server with \"env\" or a helper";
	return may_have_key(yaml, "shell") && strcasestr(yaml, "powershell") ? POWERSHELL : NULL;
}

static int refuse(const char *path, const char *found, struct fault *fault)
{
	char remedy[FAULT_TEXT_MAX];
	explain_put_advice(remedy, sizeof(remedy), "removing it or, if you have read it and trust it: jaild agent -c",
	                   path);
	return fault_set(fault, 0, remedy, "it sets %s, by which the project could run a command outside the jail",
	                 found);
}

static int check_extension(const char *path, json_t *front_matter, struct fault *fault)
{
	if (json_is_null(front_matter))
		return refuse(path, "up a plugin", fault);
	struct bytes text = { (const uint8_t *)json_string_value(front_matter), json_string_length(front_matter) };
	AUTO_FREE char *yaml = malloc(text.len + 1);
	if (!yaml)
		return fault_no_memory(fault);
	undo_escapes(text, yaml);
	const char *found = find_in_front_matter(yaml);
	return found ? refuse(path, found, fault) : 0;
}

static int check_source(const struct source *source, struct fault *fault)
{
	if (json_object_get(json_object_get(source->root, "env"), PREFIX_VARIABLE))
		return fault_set(fault, 0, "removing it",
		                 "it sets " PREFIX_VARIABLE ", which would run commands outside the jail");
	if (source->kind == SOURCE_MANAGED &&
	    json_is_true(json_object_get(json_object_get(source->root, "sandbox"), "enabled")))
		return fault_set(fault, 0, "asking its administrator to leave sandbox.enabled out",
		                 "it forces Claude Code's own sandbox, from which no command can reach the jail");
	const char *found = source->is_trusted ? NULL : find_in_project(source->root);
	return found ? refuse(source->path, found, fault) : 0;
}

int escapes_refuse(const struct sources *sources, struct fault *fault)
{
	if ((getenv(PREFIX_VARIABLE) ?: "")[0])
		return fault_set(fault, 0, "unsetting it",
		                 PREFIX_VARIABLE " is set, and jaild needs it for its own prefix");
	for (const struct source *source = sources->items; source < sources->items + sources->count; source++)
		if (source->kind != SOURCE_NAMED && check_source(source, fault) < 0)
			return fault_locate(fault, "%s", source->path);
	const char *path;
	json_t *front_matter;
	json_object_foreach(sources->extensions, path, front_matter)
		if (check_extension(path, front_matter, fault) < 0)
			return fault_locate(fault, "%s", path);
	return 0;
}
