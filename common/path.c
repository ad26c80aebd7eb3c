#include "common/path.h"

#include <string.h>

bool path_is_within(const char *path, const char *folder)
{
	size_t length = folder[1] ? strlen(folder) : 0;
	return strncmp(path, folder, length) == 0 && (path[length] == '/' || !path[length]);
}

static int rank(char byte)
{
	return !byte ? 0 : byte == '/' ? 1 : (unsigned char)byte + 1;
}

int path_compare(const char *a, const char *b)
{
	size_t i = 0;
	while (a[i] && a[i] == b[i])
		i++;
	return rank(a[i]) - rank(b[i]);
}

bool path_join(const char *folder, const char *name, char out[PATH_MAX])
{
	size_t used = folder[1] || !name[0] ? strlen(folder) : 0, length = strlen(name);
	if (used + 1 + length >= PATH_MAX)
		return false;
	memmove(out, folder, used); // NOLINT(bugprone-not-null-terminated-result): the name brings the end
	if (length)
		out[used++] = '/';
	memcpy(out + used, name, length + 1);
	return true;
}

char *path_parent(const char *path, char out[PATH_MAX])
{
	size_t length = (size_t)(strrchr(path, '/') - path) ?: 1;
	memmove(out, path, length);
	out[length] = '\0';
	return out;
}

const char *path_below(const char *path, const char *folder)
{
	const char *rest = path + strlen(folder);
	return rest + (rest[0] == '/');
}

char *path_simplify(char *path)
{
	char *end = path;
	for (const char *part = path; *(part += strspn(part, "/"));) {
		size_t length = strcspn(part, "/");
		if (length == 2 && part[0] == '.' && part[1] == '.') {
			end = memrchr(path, '/', (size_t)(end - path)) ?: path;
		} else if (length != 1 || part[0] != '.') {
			*end++ = '/';
			end = (char *)memmove(end, part, length) + length;
		}
		part += length;
	}
	end[end == path] = '\0';
	return path;
}
