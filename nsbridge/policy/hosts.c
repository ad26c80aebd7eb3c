#include "nsbridge/policy/hosts.h"

#include "common/fd.h"

#include <errno.h>

static int add_line(struct hosts *hosts, size_t *room, struct bytes line)
{
	struct bytes word, whole = line;
	struct hosts_entry entry;
	char text[ADDRESS_TEXT_MAX];
	bytes_until(&whole, '#', &line);
	if (!bytes_word(&line, " \t\r", &word) || !bytes_copy(word, text, sizeof(text)) ||
	    !address_parse(text, &entry.address))
		return 0;
	while (bytes_word(&line, " \t\r", &entry.name)) {
		if (hosts->count == *room) {
			*room = 2 * *room + 16;
			struct hosts_entry *grown = reallocarray(hosts->entries, *room, sizeof(entry));
			if (!grown)
				return -ENOMEM;
			hosts->entries = grown;
		}
		bytes_drop_suffix(&entry.name, ".");
		hosts->entries[hosts->count++] = entry;
	}
	return 0;
}

int hosts_load(struct hosts *out, const char *path, struct fault *fault)
{
	*out = (struct hosts){ 0 };
	ssize_t length = file_read(path, HOSTS_FILE_MAX, &out->text);
	if (length == -ENOENT || length == -EACCES)
		return 0;
	if (length < 0)
		return fault_set(fault, (int)-length, NULL, "cannot read %s", path);
	struct bytes rest = { (const uint8_t *)out->text, (size_t)length }, line;
	for (size_t room = 0; bytes_word(&rest, "\n", &line);)
		if (add_line(out, &room, line) < 0)
			return fault_no_memory(fault);
	return 0;
}

void hosts_free(struct hosts *hosts)
{
	free(hosts->text);
	free(hosts->entries);
}

bool hosts_find(const struct hosts *hosts, const char *name, struct address_list *out)
{
	for (size_t i = 0; i < hosts->count; i++)
		if (bytes_is(hosts->entries[i].name, name))
			address_list_add(out, &hosts->entries[i].address);
	return out->count > 0;
}
