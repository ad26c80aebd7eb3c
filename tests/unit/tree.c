#include "tests/unit/tree.h"

#include "common/path.h"
#include "tests/unit/unit.h"

#include <ftw.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
	TEXT_MAX = 4 * PATH_MAX,
	TEXTS = 8,
	OPEN_FOLDERS_MAX = 16,
};

static const char letters[] = { [ALLOW_WRITE] = 'W', [DENY_WRITE] = 'w', [DENY_READ] = 'r', [ALLOW_READ] = 'R', 0 };
static char top[PATH_MAX];

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
	return remove(path);
}

static void remove_tree(void)
{
	nftw(top, remove_entry, OPEN_FOLDERS_MAX, FTW_DEPTH | FTW_PHYS);
}

static const char *find_top(void)
{
	char name[PATH_MAX];
	if (top[0])
		return top;
	ck_assert(path_join(getenv("TMPDIR") ?: "/tmp", "jaild-unit-XXXXXX", name) && mkdtemp(name) &&
	          realpath(name, top));
	atexit(remove_tree);
	return top;
}

static FILE *new_text(const char **out)
{
	static char texts[TEXTS][TEXT_MAX];
	static size_t count;
	char *text = texts[count++ % TEXTS];
	text[0] = '\0';
	*out = text;
	FILE *stream = fmemopen(text, TEXT_MAX, "w");
	ck_assert_ptr_nonnull(stream);
	return stream;
}

static const char *replace(const char *text, const char *old, const char *new)
{
	const char *result;
	FILE *stream = new_text(&result);
	for (const char *found; (found = strstr(text, old)); text = found + strlen(old))
		fprintf(stream, "%.*s%s", (int)(found - text), text, new);
	fputs(text, stream);
	fclose(stream);
	return result;
}

const char *tree_expand(const char *text)
{
	return replace(text, "@", find_top());
}

const char *tree_shorten(const char *text)
{
	return replace(text, find_top(), "@");
}

static void make_entry(char *entry)
{
	char *target = strstr(entry, "->"), *content = strchr(entry, '='), path[PATH_MAX];
	if (target ?: content)
		*(target ?: content) = '\0';
	ck_assert(path_join(find_top(), entry, path));
	for (char *slash = path + strlen(top); (slash = strchr(slash + 1, '/')); *slash = '/') {
		*slash = '\0';
		mkdir(path, S_IRWXU);
	}
	if (target) {
		ck_assert_int_eq(symlink(target + strlen("->"), path), 0);
	} else if (path[strlen(path) - 1] != '/') {
		FILE *file = fopen(path, "we");
		ck_assert_msg(file, "cannot make %s", path);
		fputs(content ? content + 1 : "", file);
		fclose(file);
	}
}

void tree_make(const char *entries)
{
	AUTO_FREE char *copy = strdup(tree_expand(entries));
	char *position;
	for (char *entry = strtok_r(copy, " ", &position); entry; entry = strtok_r(NULL, " ", &position))
		make_entry(entry);
}

void tree_remove(const char *paths)
{
	AUTO_FREE char *copy = strdup(paths);
	char *position, path[PATH_MAX];
	for (char *word = strtok_r(copy, " ", &position); word; word = strtok_r(NULL, " ", &position))
		ck_assert(path_join(find_top(), word, path) &&
		          nftw(path, remove_entry, OPEN_FOLDERS_MAX, FTW_DEPTH | FTW_PHYS) == 0);
}

const char *tree_rules(const struct file_rules *rules)
{
	const char *text;
	FILE *stream = new_text(&text);
	for (const struct file_rule *rule = STAILQ_FIRST(&rules->all); rule; rule = STAILQ_NEXT(rule, link))
		fprintf(stream, "%c:%s%s", letters[rule->list], rule->text, STAILQ_NEXT(rule, link) ? " " : "");
	fclose(stream);
	return tree_shorten(text);
}

const char *tree_warnings(const struct warnings *warnings)
{
	const char *text;
	FILE *stream = new_text(&text);
	for (size_t i = 0; i < warnings->count; i++)
		fprintf(stream, "%s\n", warnings->texts[i]);
	fclose(stream);
	return tree_shorten(text);
}

void tree_add_rules(struct file_rules *rules, enum file_origin origin, const char *text)
{
	AUTO_FREE char *copy = strdup(tree_expand(text));
	char *position;
	struct fault fault;
	for (char *word = strtok_r(copy, " ", &position); word; word = strtok_r(NULL, " ", &position)) {
		struct file_spelling spelling = { strchr(letters, word[0]) - letters, origin, rules->places.work };
		ck_assert_msg(file_rules_add(rules, spelling, word + strlen("W:"), &fault) == 0, "%s", fault.cause);
	}
}
