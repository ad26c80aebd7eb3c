#include "policy/files/key_stores.h"

#include "common/bytes.h"
#include "common/fd.h"
#include "common/listing.h"
#include "common/path.h"
#include "policy/files/denied_paths.h"
#include "policy/files/real_path.h"

#include <errno.h>
#include <fnmatch.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

enum {
	MIXED_FILE_MAX = 1024 * 1024, /* a larger one is hidden unread */
};

#define AT_HOME NULL, ""
#define XDG_CONFIG "XDG_CONFIG_HOME", ".config"
#define XDG_DATA "XDG_DATA_HOME", ".local/share"
#define SECRET_WORDS "auth token password passphrase secret apikey api_key"
/* Claude Code's state speaks of tokens and logins whether or not it holds any. */
#define CLAUDE_WORDS "primaryApiKey _key\" _token\" authorization\""

struct store {
	const char *variable;     /* that moves the place, or NULL. It may hold a list, as KUBECONFIG does */
	const char *place;        /* by default, below the home; or NULL */
	const char *names;        /* below the place, with blanks between; NULL for the place itself */
	const char *secret_words; /* if set, a file is hidden only if it holds one of them */
};

// clang-format off
static const struct store stores[] = {
	/* hide_ssh() has ~/.ssh. */
	{ "GNUPGHOME", ".gnupg" },
	/* Clouds. */
	{ AT_HOME, ".aws .boto .s3cfg .oci .okta .vault-token .terraform.d/credentials.tfrc.json .pulumi/credentials.json "
	           ".fly/config.yml" },
	{ XDG_CONFIG, "gcloud doctl hcloud rclone .wrangler/config" },
	{ "AWS_SHARED_CREDENTIALS_FILE" }, { "AWS_CONFIG_FILE" }, { "AWS_WEB_IDENTITY_TOKEN_FILE" },
	{ "CLOUDSDK_CONFIG", ".config/gcloud" }, { "GOOGLE_APPLICATION_CREDENTIALS" },
	{ "AZURE_CONFIG_DIR", ".azure" },
	{ "TF_CLI_CONFIG_FILE", ".terraformrc" },
	/* Containers. */
	{ "KUBECONFIG", ".kube" },
	{ "DOCKER_CONFIG", ".docker", "config.json" },
	{ "REGISTRY_AUTH_FILE", ".dockercfg" },
	{ "XDG_RUNTIME_DIR", NULL, "containers/auth.json" },
	{ XDG_CONFIG, "containers/auth.json helm/registry/config.json" },
	/* git and its hosts. */
	{ AT_HOME, ".git-credentials" },
	{ XDG_CONFIG, "git/credentials hub glab-cli" },
	{ XDG_CONFIG, "gh/hosts.yml", SECRET_WORDS },
	{ "GH_CONFIG_DIR", NULL, "hosts.yml", SECRET_WORDS },
	{ "NETRC", ".netrc" },
	/* Package publishers. */
	{ AT_HOME, ".pypirc .gem/credentials" },
	{ AT_HOME, ".yarnrc.yml .m2/settings.xml .m2/settings-security.xml .nuget/NuGet/NuGet.Config", SECRET_WORDS },
	{ "NPM_CONFIG_USERCONFIG", ".npmrc", NULL, SECRET_WORDS }, { "npm_config_userconfig", NULL, NULL, SECRET_WORDS },
	{ "CARGO_HOME", ".cargo", "credentials credentials.toml" },
	{ "GRADLE_USER_HOME", ".gradle", "gradle.properties", SECRET_WORDS },
	{ "COMPOSER_HOME", ".composer", "auth.json" },
	{ XDG_CONFIG, "composer/auth.json pypoetry/auth.toml" },
	{ XDG_CONFIG, "pnpm/rc pip/pip.conf", SECRET_WORDS },
	{ XDG_DATA, "gem/credentials uv/credentials" },
	/* Keyrings. */
	{ XDG_DATA, "keyrings kwalletd python_keyring" },
	{ XDG_CONFIG, "op sops/age" },
	{ "PASSWORD_STORE_DIR", ".password-store" },
	/* Browsers. */
	{ XDG_CONFIG, "mozilla google-chrome chromium BraveSoftware microsoft-edge vivaldi opera" },
	{ AT_HOME, ".mozilla .librewolf .thunderbird snap/firefox snap/chromium .var/app/org.mozilla.firefox "
	           ".var/app/com.google.Chrome .var/app/org.chromium.Chromium .var/app/com.brave.Browser" },
	/* Agents. Claude Code's history has copies of files, and its backups have copies of its state. */
	{ "CLAUDE_CONFIG_DIR", ".claude", ".credentials.json .device-keys.json ide daemon seed-admin bridge-spawn "
	                                  "file-history backups" },
	{ "CLAUDE_CONFIG_DIR", "", ".claude.json .claude.json.backup", CLAUDE_WORDS },
	{ "CODEX_HOME", ".codex", "auth.json" },
	{ AT_HOME, ".gemini/oauth_creds.json .gemini/.env .pi/agent/auth.json" },
	{ XDG_CONFIG, "anthropic/credentials github-copilot cursor/auth.json" },
	{ XDG_DATA, "opencode/auth.json amp/secrets.json" },
};
// clang-format on

static const struct store own_state = { "XDG_STATE_HOME", ".local/state", "jaild" };

static const char *const public_in_ssh[] = { "known_hosts*", "allowed_signers", "*.pub" };

struct hiding {
	struct file_plan *plan;
	struct file_rules *rules;
	enum file_layer layer;
};

static struct file_node node_of(const struct hiding *hiding, enum file_list list, const char *path)
{
	struct file_node node = { (char *)path };
	struct file_rule *rule = file_rules_add_own(hiding->rules, list, FROM_PRESET, path);
	if (rule)
		rule->layer = hiding->layer;
	else
		hiding->plan->error = ENOMEM;
	node.rules[list] = rule;
	return node;
}

/* The path is added as it is, so that its links are followed and kept. */
static void hide(const struct hiding *hiding, const char *folder, const char *name)
{
	char path[PATH_MAX];
	if (path_join(folder, name, path))
		denied_paths_add(hiding->plan, folder, name, node_of(hiding, DENY_READ, path), false);
}

static bool has_password_in_url(const char *text)
{
	for (const char *url = text; (url = strstr(url, "://")); url++) {
		const char *authority = url + strlen("://");
		if (authority[strcspn(authority, "@/\n")] == '@')
			return true;
	}
	return false;
}

static bool may_hold_secret(const char *folder, const char *name, const char *words)
{
	struct real_path real;
	real_path_find(folder, name, NULL, &real);
	if (!S_ISREG(real.type))
		return false;
	AUTO_FREE char *text = NULL;
	ssize_t length = file_read(real.text, MIXED_FILE_MAX, &text);
	/* What does not even look like settings may be a bare token. */
	if (length < 0 || (length && !strpbrk(text, "=:<{#;")) || has_password_in_url(text))
		return true;
	char word[32];
	for (struct bytes rest = bytes_of(words), next; bytes_word(&rest, " ", &next);)
		if (bytes_copy(next, word, sizeof(word)) && strcasestr(text, word))
			return true;
	return false;
}

/* `place` is relative to the real `folder`, and may be empty. */
static void hide_store_at(const struct hiding *hiding, const struct store *store, const char *folder, const char *place)
{
	char path[PATH_MAX];
	struct bytes names = bytes_of(store->names ?: ""), name = names;
	for (bytes_word(&names, " ", &name);;) {
		snprintf(path, sizeof(path), "%s%s%.*s", place, place[0] && name.len ? "/" : "", BYTES_ARGS(name));
		if (!store->secret_words || may_hold_secret(folder, path, store->secret_words))
			hide(hiding, folder, path);
		if (!bytes_word(&names, " ", &name))
			return;
	}
}

/* A tool is often told to use no store, with /dev/null, or to keep it among other things, as with GNUPGHOME=$HOME. */
static bool is_only_a_store(const struct file_places *places, const struct real_path *real)
{
	return !path_is_within(real->text, "/dev") && !path_is_within(real->text, "/proc") &&
	       !path_is_within(places->work, real->text) && !(places->home && path_is_within(places->home, real->text));
}

static void hide_moved_store(const struct hiding *hiding, const struct store *store)
{
	const struct file_places *places = &hiding->rules->places;
	struct bytes list = bytes_of((store->variable ? getenv(store->variable) : NULL) ?: "");
	char place[PATH_MAX];
	for (struct bytes next; bytes_word(&list, ":", &next) && bytes_copy(next, place, sizeof(place));) {
		struct real_path real;
		real_path_find(places->work, place, NULL, &real);
		if (store->names || is_only_a_store(places, &real))
			hide_store_at(hiding, store, place[0] == '/' ? "/" : places->work, place + (place[0] == '/'));
	}
}

static void hide_store(const struct hiding *hiding, const struct store *store)
{
	const struct file_places *places = &hiding->rules->places;
	if (store->place && places->home)
		hide_store_at(hiding, store, places->home, store->place);
	if (store->place && places->account_home)
		hide_store_at(hiding, store, places->account_home, store->place);
	hide_moved_store(hiding, store);
}

static void show(const struct hiding *hiding, const char *path, mode_t type)
{
	struct file_node node = node_of(hiding, ALLOW_READ, path);
	node.type = type;
	node.marks = S_ISLNK(type) ? MARK_ALLOWED_LINK : 0;
	if (file_plan_judge(hiding->plan, path).access != ACCESS_HIDDEN)
		file_plan_add(hiding->plan, &node);
}

/* A key is often a link into a folder of dotfiles, where it must be hidden too. */
static bool on_ssh_entry(void *owner, const char *path, const char *name, mode_t type)
{
	const struct hiding *hiding = owner;
	for (size_t i = 0; i < COUNT(public_in_ssh) && (S_ISREG(type) || S_ISLNK(type)); i++) {
		if (fnmatch(public_in_ssh[i], name, 0) == 0) {
			show(hiding, path, type);
			return true;
		}
	}
	struct real_path real;
	real_path_find("/", path, NULL, &real);
	if (S_ISLNK(type) &&
	    (S_ISREG(real.type) || (S_ISDIR(real.type) && is_only_a_store(&hiding->rules->places, &real))))
		hide(hiding, "/", real.text + 1);
	hiding->plan->hides_ssh_keys |= real.type && !S_ISSOCK(real.type) && strcmp(name, "config") != 0 &&
	                                strcmp(name, "authorized_keys") != 0;
	return true;
}

static void hide_ssh(struct hiding *hiding, const char *home)
{
	if (!home)
		return;
	struct real_path folder;
	real_path_find(home, ".ssh", NULL, &folder);
	hide(hiding, home, ".ssh");
	const struct file_node *named = file_plan_find(hiding->plan, folder.text);
	if (S_ISDIR(folder.type) && !(named && named->shows & LAYER_BIT(LAYER_KEYS)))
		listing_each(folder.text, on_ssh_entry, hiding);
}

void key_stores_hide(struct file_plan *plan, struct file_rules *rules)
{
	hide_store(&(struct hiding){ plan, rules, LAYER_STATE }, &own_state);
	if (rules->shows_keys)
		return;
	struct hiding hiding = { plan, rules, LAYER_KEYS };
	hide_ssh(&hiding, rules->places.home);
	hide_ssh(&hiding, rules->places.account_home);
	for (size_t i = 0; i < COUNT(stores); i++)
		hide_store(&hiding, &stores[i]);
}
