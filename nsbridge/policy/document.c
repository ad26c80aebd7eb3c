#include "nsbridge/policy/document.h"

#include <string.h>

static void explain(struct bytes text, const json_error_t *error, struct fault *fault)
{
	/* jansson's position is just past the token that it stopped at. */
	size_t end = error->position > 0 && (size_t)error->position <= text.len ? (size_t)error->position : 0;
	struct bytes last = { text.at + end - (end > 0), end > 0 };
	struct bytes before = bytes_trim((struct bytes){ text.at, end - last.len });
	enum json_error_code code = json_error_code(error);
	if (memchr(text.at, '\0', text.len) || code == json_error_invalid_utf8)
		fault_set(fault, 0, "saving it as UTF-8", "the file is not UTF-8 text");
	else if (code == json_error_duplicate_key)
		fault_set(fault, 0, "merging the two into one", "%s", error->text);
	else if (bytes_trim(text).at[0] == '"')
		fault_set(fault, 0, "{ and } around the whole file", "this is a fragment without its outer braces");
	else if (bytes_has(last, "/#") && strstr(error->text, "near '\"") == NULL)
		fault_set(fault, 0, "removing it", "JSON has no comments");
	else if (bytes_has(last, "]}") && bytes_drop_suffix(&before, ","))
		fault_set(fault, 0, "removing it", "JSON allows no trailing comma before '%c'", last.at[0]);
	else if (last.len && (last.at[0] == '\'' || last.at[0] > '~') && strstr(error->text, "near '\"") == NULL)
		fault_set(fault, 0, "straight double quotes and plain spaces", "not JSON: %s", error->text);
	else /* jansson quotes the token, and a string may be a proxy's URL with its password */
		fault_set(fault, 0, NULL, "not JSON: %.*s",
		          (int)((strstr(error->text, " near '\"") ?: strchr(error->text, 0)) - error->text),
		          error->text);
	fault_locate(fault, "line %d", error->line);
}

json_t *document_parse(struct bytes text, struct fault *fault)
{
	bytes_drop_prefix(&text, "\xef\xbb\xbf");
	if (!bytes_trim(text).len) {
		fault_set(fault, 0, "{\"network\": {\"allowedDomains\": []}}", "the file is empty");
		return NULL;
	}
	json_error_t error;
	json_t *root = json_loadb((const char *)text.at, text.len, JSON_REJECT_DUPLICATES, &error);
	if (!root) {
		explain(text, &error, fault);
	} else if (!json_is_object(root)) {
		fault_set(fault, 0, "{\"network\": {\"allowedDomains\": [...]}}", "the file is a list, not an object");
		json_decref(root);
		return NULL;
	}
	return root;
}
