#include "policy/files/caches.h"

#include "common/bytes.h"
#include "common/fd.h"
#include "common/path.h"
#include "common/text.h"
#include "common/util.h"
#include "policy/files/temporary.h"
#include "policy/files/tool_settings.h"
#include "policy/store.h"

#include <errno.h>
#include <glob.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define AT_HOME NULL, ""
#define JAVA_HOME_FOLDER "-Duser.home", ""
#define XDG_CACHE "XDG_CACHE_HOME", ".cache"
#define XDG_CONFIG "XDG_CONFIG_HOME", ".config"
#define XDG_DATA "XDG_DATA_HOME", ".local/share"
#define NO_DEFAULT NULL, NULL, NULL

struct cache {
	const char *settings; /* that move it, with blanks between: see tool_settings.h. The first that is set counts */
	const char *base_setting;  /* that moves the folder in which it lies otherwise, or NULL */
	const char *base;          /* that folder by default, below the home */
	const char *place;         /* below the base. It may be a pattern */
	const char *not_cached;    /* the programs and settings among its entries: see struct private_folder */
	bool starts_empty;         /* the host's would do harm */
	bool is_moved_by_its_base; /* which is a list of folders */
	bool is_linked_from;       /* the tool installs files by hard links to it */
};

/* A row comes after any whose folder may hold it. Of those with the same settings, the first that has a place counts.
 */
// clang-format off
static const struct cache caches[] = {
	{ "XDG_CACHE_HOME", AT_HOME, ".cache",
	  "!(yarn|pnpm|node|node-gyp|.bun|ms-playwright*|pip|uv|virtualenv|pre-commit|go-build|gem)" },
	/* JavaScript. npx uses npm's cache. */
	{ "npm_config_cache NPM_CONFIG_CACHE", AT_HOME, ".npm" },
	{ "COREPACK_HOME", XDG_CACHE, "node/corepack" },
	{ "PNPM_HOME", XDG_DATA, "pnpm", "!(store|.tools)", .is_linked_from = true },
	{ "pnpm_config_store_dir npm_config_store_dir", NO_DEFAULT, .is_linked_from = true },
	{ "YARN_CACHE_FOLDER", XDG_CACHE, "yarn" },
	{ "YARN_GLOBAL_FOLDER", "XDG_DATA_HOME", NULL, "yarn/berry", .is_linked_from = true },
	{ "YARN_GLOBAL_FOLDER", AT_HOME, ".yarn/berry", .is_linked_from = true },
	{ "BUN_INSTALL_CACHE_DIR", "BUN_INSTALL", NULL, "install/cache", .is_linked_from = true },
	{ "BUN_INSTALL_CACHE_DIR", "XDG_CACHE_HOME", NULL, ".bun/install/cache", .is_linked_from = true },
	{ "BUN_INSTALL_CACHE_DIR", AT_HOME, ".bun/install/cache", .is_linked_from = true },
	{ "PLAYWRIGHT_BROWSERS_PATH", XDG_CACHE, "ms-playwright" },
	/* Python. */
	{ "PIP_CACHE_DIR", XDG_CACHE, "pip" },
	{ "UV_CACHE_DIR", XDG_CACHE, "uv", .is_linked_from = true },
	{ "UV_TOOL_DIR", XDG_DATA, "uv/tools", "[!.]*" },
	{ "UV_PYTHON_INSTALL_DIR", XDG_DATA, "uv/python", "[!.]*" },
	{ "PRE_COMMIT_HOME", XDG_CACHE, "pre-commit" },
	{ "VIRTUALENV_OVERRIDE_APP_DATA", XDG_DATA, "virtualenv" },
	/* Rust. cargo keeps its locks beside its programs. */
	{ "CARGO_HOME", AT_HOME, ".cargo", "@(bin|config|config.toml|credentials*|env*)" },
	/* Go. The modules and the checksum database are in pkg. */
	{ "GOCACHE", XDG_CACHE, "go-build" },
	{ "", "GOPATH", "go", "pkg", .is_moved_by_its_base = true },
	{ "GOMODCACHE", NO_DEFAULT },
	{ "TEST_TELEMETRY_DIR", XDG_CONFIG, "go/telemetry", "mode" },
	/* Java. A build that found one of the host's Gradle daemons would ask to run outside the jail. */
	{ "MAVEN_USER_HOME", JAVA_HOME_FOLDER, ".m2", "*.xml" },
	{ "-Dmaven.repo.local", JAVA_HOME_FOLDER, ".m2/repository" },
	{ "GRADLE_USER_HOME", JAVA_HOME_FOLDER, ".gradle", "@(gradle.properties|init.*)" },
	{ "", "GRADLE_USER_HOME", ".gradle", "daemon", .starts_empty = true },
	/* Ruby. Bundler installs among the gems that are there. */
	{ "BUNDLE_USER_HOME", AT_HOME, ".bundle", "@(config|plugin)" },
	{ "BUNDLE_USER_CACHE", NO_DEFAULT },
	{ "BUNDLE_PATH", NO_DEFAULT },
	{ "", "GEM_HOME", NULL, "", "*" },
	{ "", AT_HOME, ".gem", "@(ruby|credentials)" },
	{ "", XDG_DATA, "gem", "@(ruby|credentials)" },
	{ "", "RBENV_ROOT", ".rbenv", "versions/*/lib/ruby/gems", "*" },
	{ "", "ASDF_DATA_DIR", ".asdf", "installs/ruby/*/lib/ruby/gems", "*" },
	{ "", XDG_DATA, "mise/installs/ruby/*/lib/ruby/gems", "*" },
};
// clang-format on

struct search {
	struct file_plan *plan;
	struct file_rules *rules;
	char substitutes[PATH_MAX];
	const char *moved[COUNT(caches)]; /* the `settings` of the rows that have got a substitute */
	size_t moved_count;
	const char *placed; /* the `settings` of the last row that had a place */
};

/* Two folders can have one hash. Returns 0 or an errno. */
static int claim_storage(const char *storage, const char *work)
{
	char link[PATH_MAX], owner[PATH_MAX] = "";
	if (!path_join(storage, "project", link))
		return ENAMETOOLONG;
	folder_make(storage);
	if ((symlink(work, link) < 0 && errno != EEXIST) || readlink(link, owner, sizeof(owner) - 1) < 0 ||
	    access(storage, W_OK) < 0)
		return errno;
	return strcmp(owner, work) == 0 ? 0 : EEXIST;
}

void caches_find_storage(struct private_folders *folders, const struct file_rules *rules, bool makes)
{
	char state[PATH_MAX], name[NAME_MAX];
	if (store_find_state(state, &(struct fault){ 0 }) < 0) {
		warnings_add(rules->warnings,
		             "there are no private caches, since neither HOME nor XDG_STATE_HOME is set");
		return;
	}
	int length = snprintf(name, sizeof(name), "caches/v%d/%s", CACHES_FORMAT,
	                      text_hash(rules->places.work, (char[TEXT_HASH_SIZE]){ "" }));
	if (folders->uid != geteuid()) /* root keeps them for that user */
		snprintf(name + length, sizeof(name) - (size_t)length, "-%u", folders->uid);
	struct real_path real;
	real_path_find("/", path_join(state, name, state) ? state : "/", NULL, &real);
	int error = real.obstacle
	                    ?: !real.text[1] ? ENAMETOOLONG
	               : makes               ? claim_storage(real.text, rules->places.work)
	                                     : 0;
	if (error || !(folders->storage = strdup(real.text)))
		warnings_add(
		        rules->warnings,
		        "there are no private caches, since they cannot be kept in %s (%s); try setting XDG_STATE_HOME",
		        state, strerror(error ?: ENOMEM));
}

/* A tool is sometimes told to use no cache, with /dev/null, or to keep it among other things, as in /tmp. */
static bool is_only_a_cache(const struct file_plan *plan, const struct file_places *places, const char *path)
{
	const char *const others[] = { places->home, places->account_home, plan->tmpdir, "/tmp",
		                       "/var/tmp",   "/usr/bin",           "/etc",       "/run" };
	for (size_t i = 0; i < COUNT(others); i++)
		if (others[i] && path_is_within(others[i], path))
			return false;
	return true;
}

/* The top of an overlay belongs to the command's user, who must not see more through it than without. */
static bool can_be_listed(const struct file_plan *plan, const char *path)
{
	uid_t uid = plan->private_folders->uid;
	struct stat status;
	if (uid == geteuid())
		return access(path, R_OK | X_OK) == 0;
	return stat(path, &status) == 0 && (status.st_uid == uid || !(~status.st_mode & (S_IROTH | S_IXOTH)));
}

bool caches_add_overlay(struct file_plan *plan, struct file_rules *rules, const char *path, const char *not_cached)
{
	if (!S_ISDIR(real_path_type(path)) || !is_only_a_cache(plan, &rules->places, path) ||
	    file_plan_judge(plan, path).access == ACCESS_HIDDEN || !can_be_listed(plan, path))
		return false;
	private_folders_add(plan, rules, &(struct private_folder){ path, PRIVATE_OVERLAY, not_cached });
	return true;
}

void caches_add_empty(struct file_plan *plan, struct file_rules *rules, const struct real_path *real)
{
	const struct file_node *holder = private_folders_find_holder(plan, real->text);
	if (holder && strcmp(holder->path, real->text) != 0 && !real->obstacle && S_ISDIR(real->type ?: S_IFDIR) &&
	    file_plan_judge(plan, real->text).access == ACCESS_WRITABLE)
		private_folders_add(plan, rules, &(struct private_folder){ real->text, PRIVATE_PLAIN });
}

/* Whether a rule or an earlier row already says what becomes of writes there. */
static bool is_settled(const struct file_plan *plan, const char *path)
{
	struct file_verdict verdict = file_plan_judge(plan, path);
	return verdict.reason == REASON_RULE || verdict.reason == REASON_PROTECTED || path_is_within(path, "/dev") ||
	       path_is_within(path, "/proc") || path_is_within(path, "/sys");
}

static bool has_writable_below(const struct file_plan *plan, const char *folder)
{
	for (const struct file_node *node = NULL; (node = file_plan_next_below(plan, folder, node));)
		if (node->rules[ALLOW_WRITE] && node->rules[ALLOW_WRITE]->origin != FROM_SYSTEM)
			return true;
	return false;
}

/* Returns false if the tool needs a substitute. */
static bool add_folder(const struct search *search, const struct cache *cache, const char *path)
{
	struct real_path real;
	real_path_find("/", path, NULL, &real);
	if (cache->is_linked_from)
		private_folders_add_linked_store(search->plan, real.text);
	if (cache->starts_empty) {
		caches_add_empty(search->plan, search->rules, &real);
		return true;
	}
	if (is_settled(search->plan, real.text))
		return true;
	if (!real.type) /* a rule for a path in it means that the tool is to make it on the host */
		return has_writable_below(search->plan, real.text);
	return !real.obstacle && caches_add_overlay(search->plan, search->rules, real.text, cache->not_cached);
}

static void add_matches(const struct search *search, const struct cache *cache, const char *pattern)
{
	glob_t matches;
	if (glob(pattern, GLOB_ONLYDIR, NULL, &matches) != 0)
		return;
	for (size_t i = 0; i < matches.gl_pathc; i++)
		add_folder(search, cache, matches.gl_pathv[i]);
	globfree(&matches);
}

/* `base` is where the tool would have looked. */
static void substitute(struct search *search, const struct cache *cache, const char *base)
{
	const char *settings = cache->is_moved_by_its_base ? cache->base_setting : cache->settings;
	char name[NAME_MAX], value[3 * PATH_MAX];
	struct bytes rest = bytes_of(settings), word;
	if (!bytes_word(&rest, " ", &word) || !bytes_copy(word, name, sizeof(name)))
		return;
	if (!search->moved_count)
		private_folders_add(search->plan, search->rules,
		                    &(struct private_folder){ search->substitutes, PRIVATE_PLAIN });
	search->moved[search->moved_count++] = settings;
	snprintf(value, sizeof(value), "%s/%s%s%s", search->substitutes, name + (name[0] == '-' ? strlen("-D") : 0),
	         cache->is_moved_by_its_base ? ":" : "", cache->is_moved_by_its_base ? getenv(name) ?: base : "");
	tool_settings_set(search->plan, settings, value);
}

static bool has_moved(const struct search *search, const char *setting)
{
	for (size_t i = 0; setting && i < search->moved_count; i++)
		if (strcmp(search->moved[i], setting) == 0)
			return true;
	return false;
}

/* Java goes by the home of the account, and every other tool by HOME. */
static const char *home_of(const struct search *search, const struct cache *cache, char out[PATH_MAX])
{
	const struct file_places *places = &search->rules->places;
	const char *setting = cache->base_setting ?: "";
	if (strcmp(setting, "-Duser.home") != 0 && strcmp(setting, "GRADLE_USER_HOME") != 0)
		return places->home;
	return tool_settings_find(places, "-Duser.home", out) ? out : places->account_home ?: places->home;
}

static void add_cache(struct search *search, const struct cache *cache)
{
	const struct file_places *places = &search->rules->places;
	char path[PATH_MAX], base[PATH_MAX] = "";
	if (cache->settings[0] && strcmp(cache->settings, search->placed) == 0)
		return;
	if (!tool_settings_find(places, cache->settings, path)) {
		const char *home = home_of(search, cache, path);
		bool has_base = tool_settings_find(places, cache->base_setting ?: "", base) ||
		                (cache->base && home && path_join(home, cache->base, base));
		if (cache->is_moved_by_its_base)
			base[strcspn(base, ":")] = '\0';
		if (!has_base || has_moved(search, cache->base_setting) || !path_join(base, cache->place, path))
			return;
	}
	search->placed = cache->settings;
	if (path[0] != '/') /* in the project, or a word such as "off" */
		return;
	if (cache->place && strchr(cache->place, '*'))
		add_matches(search, cache, path);
	else if (!add_folder(search, cache, path))
		substitute(search, cache, base);
}

void caches_add(struct file_plan *plan, struct file_rules *rules)
{
	struct search search = { plan, rules, .placed = "" };
	temporary_name_own(plan, "caches", search.substitutes);
	for (size_t i = 0; i < COUNT(caches) && !plan->error; i++)
		add_cache(&search, &caches[i]);
	/* No hard link leads out of a private cache. uv would try one first, and warn. */
	if (!getenv("UV_LINK_MODE"))
		private_folders_set_variable(plan, "UV_LINK_MODE", "copy", false);
}
