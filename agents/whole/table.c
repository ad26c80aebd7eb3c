#include "agents/whole/table.h"

#include "common/util.h"

#include <string.h>

/* In TOML: from the start, after any byte order mark, to a line's first word. A table's name ends the search. */
#define BEFORE_TABLES "^(\xef\xbb\xbf)?([ \t]*([^[ \t\n][^\n]*)?\n)*[ \t]*"

/* The arguments and variables switch off an agent's own sandbox, which cannot start in a jail, and its updates. */
// clang-format off
static const struct whole_agent agents[] = {
	{
		"codex",
		.hosts = "api.openai.com:443 auth.openai.com:443 chatgpt.com:443",
		.telemetry = "ab.chatgpt.com",
		.folders = {
			{ "CODEX_HOME", ".codex", "", "@(*.toml|*.md|auth.json|hooks.json|prompts|rules|skills)",
			  .logins = "auth.json .credentials.json .env", .unseen = "shell_snapshots",
			  .database = "CODEX_SQLITE_HOME",
			  .read_only = { "config.toml", BEFORE_TABLES "[\"']?sandbox_mode[\"']?[ \t]*=[ \t]*[\"']+read-only" } },
		},
		.arguments = { "--no-daemon", "--config=sandbox_mode=danger-full-access",
		               "--config=check_for_update_on_startup=false" },
	},
	{
		"gemini",
		.hosts = "generativelanguage.googleapis.com:443 cloudcode-pa.googleapis.com:443 "
		         "oauth2.googleapis.com:443",
		.telemetry = "play.googleapis.com",
		.urls = { "GOOGLE_GEMINI_BASE_URL" },
		.protects = ".env",
		.folders = {
			{ "GEMINI_CLI_HOME", "", ".gemini",
			  "@(.env|*.md|oauth_creds.json|settings.json|trustedFolders.json|"
			  "commands|extensions|policies|skills)",
			  .logins = "oauth_creds.json gemini-credentials.json mcp-oauth-tokens.json .env" },
		},
		.variables = { { "GEMINI_SANDBOX", "false" } },
	},
	{
		"opencode",
		.hosts = "opencode.ai:443 models.opencode.ai:443 api.anthropic.com:443 api.openai.com:443 "
		         "generativelanguage.googleapis.com:443 openrouter.ai:443",
		.urls = { "ANTHROPIC_BASE_URL", "OPENAI_BASE_URL" },
		.folders = {
			{ "XDG_CONFIG_HOME", ".config", "opencode", "*" },
			{ "XDG_DATA_HOME", ".local/share", "opencode", "auth.json",
			  .logins = "auth.json mcp-auth.json", .database = "OPENCODE_DB" },
			{ "XDG_DATA_HOME", ".local/share", "opentui" },
			{ "XDG_STATE_HOME", ".local/state", "opencode" },
			{ "XDG_CACHE_HOME", ".cache", "opencode", "bin" },
		},
		.variables = { { "OPENCODE_DISABLE_AUTOUPDATE", "1" } },
	},
};
// clang-format on

const struct whole_agent *whole_agent_find(const char *program)
{
	for (size_t i = 0; i < COUNT(agents); i++)
		if (strcmp(basename(program), agents[i].name) == 0)
			return &agents[i];
	return NULL;
}
