#include "policy/files/advice.h"

#include "common/path.h"
#include "common/util.h"

#include <string.h>

/* In the home. Each leaves out the tool's settings, where those lie beside it. */
static const char *const caches[] = {
	".bun/install",   ".bundle/cache",   ".cargo/registry",   ".cargo/git",
	".gradle/caches", ".ivy2",           ".local/share/pnpm", ".m2/repository",
	".npm",           ".nuget/packages", ".yarn/berry",       "go/pkg",
};

/* Gives the cache that the path lies in. */
static bool find_cache(const char *home, const char *path, char out[PATH_MAX])
{
	if (!home || !path_is_within(path, home))
		return false;
	for (size_t i = 0; i < COUNT(caches); i++)
		if (path_join(home, caches[i], out) && path_is_within(path, out))
			return true;
	if (!path_join(home, ".cache", out) || !path_is_within(path, out))
		return false;
	const char *tool = path_below(path, out);
	*(char *)mempcpy(out, path, (size_t)(tool - path) + strcspn(tool, "/")) = '\0';
	return true;
}

/* In a new home a tool first makes its own folder, which would also hold its settings and its programs. */
static bool find_cache_below(const char *home, const char *path, char out[PATH_MAX])
{
	char folder[PATH_MAX];
	for (size_t i = 0; home && i < COUNT(caches); i++)
		if (path_join(home, caches[i], out) && strcmp(path_parent(out, folder), path) == 0)
			return strcmp(path_parent(path, folder), home) == 0;
	return false;
}

bool advice_is_cache(const char *home, const char *path)
{
	return find_cache(home, path, (char[PATH_MAX]){ "" });
}

const char *advice_for_write(const char *home, const char *path, bool needs_folder, char out[PATH_MAX])
{
	char needed[PATH_MAX];
	if (needs_folder)
		path_parent(path, needed);
	else
		path_join(path, "", needed);
	if (!find_cache(home, needed, out) && (needs_folder || !find_cache_below(home, needed, out)))
		path_join(needed, "", out);
	return out;
}

bool advice_is_needless(const char *path)
{
	return strstr(path, "/__pycache__") || strncmp(path, "/tmp/hsperfdata_", strlen("/tmp/hsperfdata_")) == 0;
}
