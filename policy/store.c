#include "policy/store.h"

#include "common/fd.h"
#include "common/json_fields.h"
#include "common/path.h"
#include "common/text.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define ESCAPED_PATH_MAX (sizeof("\\xNN") * PATH_MAX)

enum {
	LOCK_TRIES = 2000, /* ten seconds in all. The holder may have been stopped with Ctrl-Z */
	LOCK_PAUSE_MICROSECONDS = 5000,
};

int store_find_state(char out[PATH_MAX], struct fault *fault)
{
	const char *chosen = getenv("XDG_STATE_HOME") ?: "", *home = getenv("HOME") ?: "";
	bool is_chosen = chosen[0] == '/';
	if ((!is_chosen && home[0] != '/') || snprintf(out, PATH_MAX, "%s/%s", is_chosen ? chosen : home,
	                                               is_chosen ? "jaild" : ".local/state/jaild") >= PATH_MAX)
		return fault_set(fault, 0, "setting HOME or XDG_STATE_HOME",
		                 "cannot tell where jaild keeps your answers");
	return 0;
}

static int find_file(const struct store *store, const char *work, char out[PATH_MAX], struct fault *fault)
{
	char name[NAME_MAX];
	snprintf(name, sizeof(name), "%s/%s.json", store->kind, text_hash(work, (char[TEXT_HASH_SIZE]){ "" }));
	if (store_find_state(out, fault) < 0)
		return -EINVAL;
	return path_join(out, name, out) ? 0 : fault_set(fault, ENAMETOOLONG, NULL, "cannot keep your %s", store->key);
}

static json_t *parse(const struct store *store, const char *work, const char *text, size_t length, struct fault *fault)
{
	json_auto_t *root = json_loadb(text, length, 0, NULL);
	json_int_t format = json_integer_value(json_object_get(root, "format"));
	const char *folder = field_text(root, "folder");
	json_t *contents = json_object_get(root, store->key);
	char own[ESCAPED_PATH_MAX], remedy[FAULT_TEXT_MAX];
	snprintf(remedy, sizeof(remedy), "that jaild, or %s", store->start_anew);
	if (format > store->format)
		fault_set(fault, 0, remedy, "a newer jaild has written it");
	else if (format != store->format || !folder || !json_is_object(contents))
		fault_set(fault, 0, store->start_anew, "it is damaged");
	else /* two folders can have one hash */
		return strcmp(folder, text_escape(work, own, sizeof(own))) == 0 ? json_incref(contents) : json_object();
	return NULL;
}

json_t *store_load(const struct store *store, const char *work, struct fault *fault)
{
	char path[PATH_MAX];
	AUTO_FREE char *text = NULL;
	ssize_t length = find_file(store, work, path, fault) < 0 ? -ENOENT : file_read(path, STORE_BYTES_MAX, &text);
	json_t *contents = NULL;
	fault_no_memory(fault);
	if (length == -ENOENT || length == -ENOTDIR)
		return json_object();
	if (length < 0)
		fault_set(fault, (int)-length, NULL, "cannot read your %s in %s", store->key, path);
	else if (!(contents = parse(store, work, text, (size_t)length, fault)))
		fault_locate(fault, "%s", path);
	return contents;
}

int store_save(const struct store *store, const char *work, json_t *contents, struct fault *fault)
{
	char path[PATH_MAX], draft[PATH_MAX + sizeof(".XXXXXX")], folder[ESCAPED_PATH_MAX];
	if (find_file(store, work, path, fault) < 0)
		return -EINVAL;
	json_auto_t *root = json_pack("{s:i, s:s, s:O}", "format", store->format, "folder",
	                              text_escape(work, folder, sizeof(folder)), store->key, contents);
	AUTO_FREE char *text = json_dumps(root, JSON_INDENT(2));
	if (!text)
		return fault_no_memory(fault);
	if (strlen(text) >= STORE_BYTES_MAX)
		return fault_set(fault, 0, store->start_anew, "your %s come to over %d MiB", store->key,
		                 STORE_BYTES_MAX >> 20);
	folder_make(path_parent(path, (char[PATH_MAX]){ "" }));
	snprintf(draft, sizeof(draft), "%s.XXXXXX", path);
	AUTO_CLOSE int fd = mkostemp(draft, O_CLOEXEC);
	if (fd >= 0 && dprintf(fd, "%s\n", text) >= 0 && fsync(fd) == 0 && rename(draft, path) == 0)
		return 0;
	int error = errno;
	if (fd >= 0)
		unlink(draft);
	return fault_set(fault, error, store->do_without, "cannot keep your answer in %s", path);
}

int store_forget(const struct store *store, const char *work, struct fault *fault)
{
	char path[PATH_MAX];
	if (find_file(store, work, path, fault) < 0)
		return -EINVAL;
	return unlink(path) == 0 || errno == ENOENT ? 0 : fault_set(fault, errno, NULL, "cannot remove %s", path);
}

/* The lock is on a file of its own, since a save replaces the other, and NFS locks only what is open for writing. */
int store_lock(const struct store *store, const char *work, struct fault *fault)
{
	char path[PATH_MAX];
	if (find_file(store, work, path, fault) < 0)
		return -EINVAL;
	folder_make(path_parent(path, (char[PATH_MAX]){ "" }));
	path_join(path_parent(path, path), "lock", path);
	AUTO_CLOSE int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);
	for (int tries = 0; fd >= 0 && tries < LOCK_TRIES; tries++) {
		if (flock(fd, LOCK_EX | LOCK_NB) == 0)
			return fd_move(&fd);
		if (errno != EWOULDBLOCK)
			break;
		usleep(LOCK_PAUSE_MICROSECONDS);
	}
	return fault_set(fault, errno, store->do_without, "cannot lock %s", path);
}
