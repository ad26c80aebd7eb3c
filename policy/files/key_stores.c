#include "policy/files/key_stores.h"

#include "common/bytes.h"
#include "common/fd.h"
#include "common/listing.h"
#include "common/path.h"
#include "common/wipe.h"
#include "policy/files/denied_paths.h"
#include "policy/files/private_folders.h"
#include "policy/files/real_path.h"
#include "policy/files/redaction.h"
#include "policy/masking.h"
#include "policy/settings/variables.h"

#include <errno.h>
#include <fnmatch.h>
#include <stdio.h>
#include <string.h>
#include <sys/fsuid.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
	MIXED_FILE_MAX = 16 * 1024 * 1024, /* a larger one is hidden unread */
};

#define AT_HOME NULL, ""
#define XDG_CONFIG "XDG_CONFIG_HOME", ".config"
#define XDG_DATA "XDG_DATA_HOME", ".local/share"
#define SECRET_WORDS "auth token password passphrase secret apikey api_key extraheader"
/* Claude Code's state speaks of tokens and logins whether or not it holds any. */
#define CLAUDE_WORDS "primaryApiKey _key\" -key\" _token\" _secret\" _password\" authorization\""

/* What becomes of a file of settings. */
enum treatment {
	HIDE,   /* if it holds a secret */
	REDACT, /* likewise */
	REDACT_SCRIPT,
	FREEZE, /* a login puts its token there, so the jail gets a copy even if there is none yet */
};

struct store {
	const char *variable;     /* that moves the place, or NULL. It may hold a list, as KUBECONFIG does */
	const char *place;        /* by default, below the home; or NULL */
	const char *names;        /* below the place, with blanks between; NULL for the place itself */
	const char *secret_words; /* for files of settings: what their secrets' keys have in their names */
	enum treatment treatment;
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
	{ "MINIKUBE_HOME", ".minikube" },
	{ "DOCKER_CONFIG", ".docker", "config.json key.pem contexts/tls trust/private" },
	{ "REGISTRY_AUTH_FILE", ".dockercfg" },
	{ "XDG_RUNTIME_DIR", NULL, "containers/auth.json" },
	{ XDG_CONFIG, "containers/auth.json helm/registry/config.json" },
	/* git and its hosts. */
	{ AT_HOME, ".git-credentials" },
	{ XDG_CONFIG, "git/credentials hub glab-cli" },
	{ "GIT_CONFIG_GLOBAL", ".gitconfig", NULL, "token password extraheader", REDACT },
	{ XDG_CONFIG, "git/config", "token password extraheader", REDACT },
	{ XDG_CONFIG, "gh/hosts.yml", SECRET_WORDS, FREEZE },
	{ "GH_CONFIG_DIR", NULL, "hosts.yml", SECRET_WORDS, FREEZE },
	{ "NETRC", ".netrc" },
	/* Package publishers. */
	{ AT_HOME, ".pypirc .gem/credentials .hex/hex.config" },
	{ AT_HOME, ".m2/settings.xml .m2/settings-security.xml .nuget/NuGet/NuGet.Config", SECRET_WORDS " master" },
	{ AT_HOME, ".yarnrc .yarnrc.yml .bunfig.toml .condarc", SECRET_WORDS, REDACT },
	{ AT_HOME, ".bundle/config", "__com __dev __io __net", REDACT },
	{ "NPM_CONFIG_USERCONFIG", ".npmrc", NULL, SECRET_WORDS, FREEZE }, { "npm_config_userconfig", NULL, NULL, SECRET_WORDS, FREEZE },
	{ "PIP_CONFIG_FILE", ".pip/pip.conf", NULL, SECRET_WORDS, REDACT },
	{ "CARGO_HOME", ".cargo", "credentials credentials.toml" },
	{ "CARGO_HOME", ".cargo", "config.toml", "token", REDACT },
	{ "GRADLE_USER_HOME", ".gradle", "gradle.properties", SECRET_WORDS, REDACT },
	{ "COMPOSER_HOME", ".composer", "auth.json" },
	{ "HF_HOME", ".cache/huggingface", "token stored_tokens" },
	{ XDG_CONFIG, "composer/auth.json pypoetry/auth.toml dart/pub-credentials.json dart/pub-tokens.json" },
	{ XDG_CONFIG, "NuGet/NuGet.Config", SECRET_WORDS },
	{ XDG_CONFIG, "pnpm/rc pip/pip.conf uv/uv.toml", SECRET_WORDS, REDACT },
	{ XDG_DATA, "gem/credentials uv/credentials" },
	/* Keyrings. */
	{ XDG_DATA, "keyrings kwalletd python_keyring" },
	{ XDG_CONFIG, "op sops/age" },
	{ "PASSWORD_STORE_DIR", ".password-store" },
	/* Browsers. */
	{ XDG_CONFIG, "mozilla google-chrome google-chrome-beta google-chrome-unstable chromium BraveSoftware microsoft-edge "
	              "vivaldi opera" },
	{ AT_HOME, ".mozilla .librewolf .thunderbird snap/firefox snap/chromium .var/app/org.mozilla.firefox "
	           ".var/app/com.google.Chrome .var/app/org.chromium.Chromium .var/app/com.brave.Browser" },
	/* Agents. Claude Code's history has copies of files, and its backups have copies of its state. */
	{ "CLAUDE_CONFIG_DIR", ".claude", ".credentials.json .device-keys.json ide daemon seed-admin bridge-spawn "
	                                  "file-history backups" },
	{ "CLAUDE_CONFIG_DIR", "", ".claude.json .claude.json.backup", CLAUDE_WORDS },
	{ "CLAUDE_CONFIG_DIR", ".claude", "settings.json settings.local.json", AGENT_KEY_VARIABLES },
	{ AT_HOME, ".bashrc .bash_profile .bash_login .bash_aliases .profile .zshrc .zshenv .zprofile .zlogin .env "
	           ".config/fish/config.fish", AGENT_KEY_VARIABLES, REDACT_SCRIPT },
	{ "CODEX_HOME", ".codex", "auth.json .credentials.json .env shell_snapshots" },
	{ "GEMINI_CLI_HOME", "", ".gemini/oauth_creds.json .gemini/gemini-credentials.json .gemini/mcp-oauth-tokens.json "
	                         ".gemini/.env" },
	{ AT_HOME, ".pi/agent/auth.json" },
	{ XDG_CONFIG, "anthropic/credentials github-copilot cursor/auth.json" },
	{ XDG_DATA, "opencode/auth.json opencode/mcp-auth.json amp/secrets.json" },
};
// clang-format on

static const struct store own_state = { "XDG_STATE_HOME", ".local/state", "jaild" };

static const char *const public_in_ssh[] = { "known_hosts*", "allowed_signers", "*.pub" };

struct hiding {
	struct file_plan *plan;
	struct file_rules *rules;
	enum file_layer layer;
	/* If this real path is set, nothing is hidden, and the stores are only searched for it. */
	const char *sought;
	const struct store **found;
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

/* The path is added as it is, so that its links are followed and kept. It takes `stand_in`, which may be NULL. */
static void hide_path(const struct hiding *hiding, const char *folder, const char *name, char *stand_in)
{
	char path[PATH_MAX];
	struct file_node node =
	        path_join(folder, name, path) ? node_of(hiding, DENY_READ, path) : (struct file_node){ 0 };
	if (!node.rules[DENY_READ]) {
		free(stand_in);
		return;
	}
	((struct file_rule *)node.rules[DENY_READ])->stand_in = stand_in;
	denied_paths_add(hiding->plan, folder, name, node, false);
}

/* A key is often a link into a folder of dotfiles, where it must be hidden too. The system's certificates are none. */
static bool hide_if_link_to_file(void *owner, const char *path, const char *name, mode_t type)
{
	struct real_path real;
	if (!S_ISLNK(type))
		return true;
	real_path_find("/", path, NULL, &real);
	if (S_ISREG(real.type) && !path_is_within(real.text, "/usr") && !path_is_within(real.text, "/etc/ssl") &&
	    !path_is_within(real.text, "/etc/pki"))
		hide_path(owner, "/", real.text + 1, NULL);
	return true;
}

static void hide(const struct hiding *hiding, const char *folder, const char *name)
{
	char path[PATH_MAX];
	hide_path(hiding, folder, name, NULL);
	if (path_join(folder, name, path))
		listing_each(path, hide_if_link_to_file, (void *)hiding);
}

/* What does not even look like settings may be a bare token. */
static bool looks_like_settings(const struct store *store, const char *text)
{
	return store->treatment == REDACT_SCRIPT || strpbrk(text, "=:<{[#;\"");
}

static void mask_known_secrets(const struct file_rules *rules, char *text)
{
	if (rules->secrets && text)
		mask(rules->secrets, EVERY_SECRET, text, strlen(text));
}

/* Under --user the path may be a link of that user's, to a file that only root may read. */
static ssize_t read_as_command(const struct private_folders *command, const char *path, char **out)
{
	if (!command || command->uid == geteuid())
		return file_read(path, MIXED_FILE_MAX, out);
	setfsgid(command->gid);
	setfsuid(command->uid);
	ssize_t length = file_read(path, MIXED_FILE_MAX, out);
	setfsuid(geteuid());
	setfsgid(getegid());
	prctl(PR_SET_DUMPABLE, 1, 0, 0, 0); /* which the change of ids has cleared, and the gate needs */
	return length;
}

static void hide_secrets_in(const struct hiding *hiding, const struct store *store, const char *folder,
                            const char *name)
{
	struct real_path real;
	real_path_find(folder, name, NULL, &real);
	if (hiding->sought) {
		if (strcmp(real.text, hiding->sought) == 0)
			*hiding->found = store;
		return;
	}
	if (!real.type && store->treatment == FREEZE)
		hide_path(hiding, folder, name, strdup(""));
	if (!S_ISREG(real.type))
		return;
	AUTO_WIPE char *text = NULL;
	ssize_t length = read_as_command(hiding->plan->private_folders, real.text, &text);
	bool is_settings = length == 0 || (length > 0 && looks_like_settings(store, text));
	AUTO_WIPE char *left =
	        is_settings ? redaction_make(text, store->secret_words, store->treatment == REDACT_SCRIPT, NULL, NULL)
	                    : NULL;
	mask_known_secrets(hiding->rules, left);
	if (!left || strcmp(left, text) != 0 || store->treatment == FREEZE)
		hide_path(hiding, folder, name, left && store->treatment != HIDE ? strdup(left) : NULL);
}

/* `place` is relative to the real `folder`, and may be empty. */
static void hide_store_at(const struct hiding *hiding, const struct store *store, const char *folder, const char *place)
{
	char path[PATH_MAX];
	struct bytes names = bytes_of(store->names ?: ""), name = names;
	for (bytes_word(&names, " ", &name);;) {
		snprintf(path, sizeof(path), "%s%s%.*s", place, place[0] && name.len ? "/" : "", BYTES_ARGS(name));
		if (store->secret_words)
			hide_secrets_in(hiding, store, folder, path);
		else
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
		bool is_at_home = places->home && strncmp(place, "~/", strlen("~/")) == 0;
		const char *folder = is_at_home ? places->home : place[0] == '/' ? "/" : places->work;
		const char *below = place + (is_at_home ? strlen("~/") : place[0] == '/');
		struct real_path real;
		real_path_find(folder, below, NULL, &real);
		if (store->names || is_only_a_store(places, &real))
			hide_store_at(hiding, store, folder, below);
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
	hide_if_link_to_file(owner, path, name, type);
	if (S_ISLNK(type) && S_ISDIR(real.type) && is_only_a_store(&hiding->rules->places, &real))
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
	hide_path(hiding, home, ".ssh", NULL);
	const struct file_node *named = file_plan_find(hiding->plan, folder.text);
	if (S_ISDIR(folder.type) && !(named && named->shows & LAYER_BIT(LAYER_KEYS)))
		listing_each(folder.text, on_ssh_entry, hiding);
}

/* OpenSSH keeps it in ~/.ssh since 10.1. To be seen is not to be allowed, but only what is seen can be asked about. */
static void show_ssh_agent(const struct hiding *hiding)
{
	const char *socket = getenv("SSH_AUTH_SOCK") ?: "";
	struct real_path real;
	real_path_find("/", socket, NULL, &real);
	if (socket[0] == '/' && S_ISSOCK(real.type))
		show(hiding, real.text, real.type);
}

const char *key_stores_find_words(struct file_rules *rules, const char *path, const char *text)
{
	const struct store *found = NULL;
	for (const struct store *store = stores; store < stores + COUNT(stores); store++)
		if (store->treatment == REDACT || store->treatment == FREEZE)
			hide_store(&(struct hiding){ .rules = rules, .sought = path, .found = &found }, store);
	return found && (!text[0] || looks_like_settings(found, text)) ? found->secret_words : NULL;
}

void key_stores_hide(struct file_plan *plan, struct file_rules *rules)
{
	const struct file_rule *masked; /* it may also hold a secret that became known after it was read */
	STAILQ_FOREACH(masked, &rules->all, link)
		mask_known_secrets(rules, masked->stand_in);
	hide_store(&(struct hiding){ plan, rules, LAYER_STATE }, &own_state);
	if (rules->shows_keys)
		return;
	struct hiding hiding = { plan, rules, LAYER_KEYS };
	hide_ssh(&hiding, rules->places.home);
	hide_ssh(&hiding, rules->places.account_home);
	for (size_t i = 0; i < COUNT(stores); i++)
		hide_store(&hiding, &stores[i]);
	show_ssh_agent(&hiding);
}
