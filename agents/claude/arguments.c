#include "agents/claude/arguments.h"

#include "policy/document.h"
#include "policy/settings/load.h"

#include <errno.h>
#include <string.h>

enum {
	FIRST_PASSED = 5, /* after the program, and two options with their values */
};

/* Each has the session run by another process than the one that jaild starts and outlives. */
static const char *const detaching[] = { "--bg", "--background", "--tmux", "--desktop" };

static bool is_option(const char *word, const char *name)
{
	return strncmp(word, name, strlen(name)) == 0 && (!word[strlen(name)] || word[strlen(name)] == '=');
}

/* The value follows an "=", or is the next word, which *word then moves to. */
static const char *take_value(char *const **word)
{
	const char *equals = strchr(**word, '=');
	return equals ? equals + 1 : (*word)[1] ? *++*word : "";
}

/* Only the last --settings counts, so jaild's must hold the user's. */
static int take_settings(struct agent_arguments *out, const char *value, struct fault *fault)
{
	struct bytes text = bytes_trim(bytes_of(value));
	out->settings_path = text.len && text.at[0] == '{' ? NULL : value;
	json_decref(out->settings);
	out->settings = out->settings_path ? settings_read(value, fault) : document_parse(text, fault);
	return out->settings ? 0 : fault_locate(fault, "--settings");
}

/* An option with a list of values takes each word up to the next option, unless a value follows its "=". */
static void take_list(json_t *list, char *const *word)
{
	if (strchr(*word, '='))
		json_array_append_new(list, json_string_nocheck(take_value(&word)));
	else
		for (word++; *word && **word != '-'; word++)
			json_array_append_new(list, json_string_nocheck(*word));
}

static int take_option(struct agent_arguments *out, char *const *word, struct fault *fault)
{
	for (size_t i = 0; i < COUNT(detaching); i++)
		if (is_option(*word, detaching[i]))
			return fault_set(fault, 0,
			                 "leaving it out; jaild agent itself can run in tmux or the background",
			                 "claude %s would run commands where the jail does not reach", detaching[i]);
	if (is_option(*word, "--bare") || is_option(*word, "--safe-mode"))
		return fault_set(fault, 0, "leaving it out, or jaild run, which jails the whole agent",
		                 "claude %s skips jaild's hook, so its file and fetch tools would obey no rules",
		                 *word);
	if (is_option(*word, "--add-dir"))
		take_list(out->added_folders, word);
	else if (is_option(*word, "--mcp-config"))
		take_list(out->server_files, word);
	else if (is_option(*word, "--plugin-dir"))
		json_array_append_new(out->plugins, json_string_nocheck(take_value(&word)));
	else if (is_option(*word, "--setting-sources"))
		out->sources = take_value(&word);
	else if (is_option(*word, "--worktree") || strcmp(*word, "-w") == 0)
		out->worktree = take_value(&word);
	else if (is_option(*word, "--print") || strcmp(*word, "-p") == 0)
		out->prints = true;
	return 0;
}

int agent_arguments_read(char *const *command, struct agent_arguments *out, struct fault *fault)
{
	const char *slash = strrchr(command[0], '/');
	if (strncmp(slash ? slash + 1 : command[0], "claude", strlen("claude")) != 0)
		return fault_set(
		        fault, 0,
		        "claude, codex, gemini or opencode; for another agent, jaild run --report-to caller -- AGENT",
		        "'%s' is not the name of an agent that jaild knows", command[0]);
	size_t count = 0, kept = FIRST_PASSED;
	while (command[count])
		count++;
	*out = (struct agent_arguments){ json_object(),
		                         NULL,
		                         json_array(),
		                         json_array(),
		                         json_array(),
		                         "user,project,local",
		                         calloc(count + FIRST_PASSED, sizeof(char *)) };
	if (!out->settings || !out->added_folders || !out->server_files || !out->plugins || !out->passed)
		return fault_no_memory(fault);
	out->passed[0] = command[0];
	bool has_options = true;
	for (char *const *word = command + 1; *word; word++) {
		has_options = has_options && strcmp(*word, "--") != 0;
		bool is_settings = has_options && is_option(*word, "--settings");
		if (has_options &&
		    (is_settings ? take_settings(out, take_value(&word), fault) : take_option(out, word, fault)) < 0)
			return -EINVAL;
		if (!is_settings)
			out->passed[kept++] = *word;
	}
	return 0;
}

bool agent_arguments_want(const struct agent_arguments *arguments, const char *source)
{
	struct bytes rest = bytes_of(arguments->sources);
	for (struct bytes word; bytes_word(&rest, ", ", &word);)
		if (bytes_is_any_case(word, source))
			return true;
	return false;
}

/* --mcp-config takes each word up to the next option, so it cannot come last. */
char **agent_arguments_with(struct agent_arguments *arguments, char *settings, char *server)
{
	char *own[FIRST_PASSED] = { arguments->passed[0], "--mcp-config", server, "--settings", settings };
	char **command = memcpy(arguments->passed, own, sizeof(own));
	if (server)
		return command;
	command[2] = command[0];
	return command + 2;
}
