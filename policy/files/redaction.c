#include "policy/files/redaction.h"

#include "common/wipe.h"

#include <string.h>

#define WORD_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

/* `key` is where the word stands. Returns where the value starts, or NULL if no value follows that is secret. */
static char *value_after(const char *line, char *key, const char *word)
{
	bool is_author = strncasecmp(key, "author", strlen("author")) == 0 &&
	                 strncasecmp(key, "authoriz", strlen("authoriz")) != 0;
	char *end = key + strlen(word);
	end += strspn(end, WORD_CHARACTERS "\"' \t");
	if (is_author || (key > line && strchr("${", key[-1])) || !*end || !strchr("=:>", *end))
		return NULL;
	end += 1 + strspn(end + 1, "\"' \t");
	return *end == '$' ? NULL : end;
}

static char *find_secret(char *line, const char *words)
{
	char word[32], *value = NULL;
	for (struct bytes rest = bytes_of(words), next; !value && bytes_word(&rest, " ", &next);)
		for (char *key = line; !value && bytes_copy(next, word, sizeof(word)) && (key = strcasestr(key, word));
		     key++)
			value = value_after(line, key, word);
	return value;
}

static void cut_out(char *start, size_t length)
{
	memmove(start, start + length, strlen(start + length) + 1);
}

/* In ssh://git@host the user is no secret, but a token can stand alone before the host of a web address. */
static void cut_passwords(char *line)
{
	for (char *url = line; (url = strstr(url, "://")); url++) {
		char *user = url + strlen("://"), *at = memrchr(user, '@', strcspn(user, "/ \t\"'"));
		bool is_ssh = url - line >= 3 && strncmp(url - 3, "ssh", 3) == 0;
		if (at && !is_ssh && !memchr(user, '$', (size_t)(at - user)))
			cut_out(user, (size_t)(at + 1 - user));
	}
}

/* Empty unless the line is KEY=VALUE or KEY: VALUE, with nothing in it that could be another secret. */
static struct bytes lone_value(const char *line, const char *value)
{
	const char *key = line + strspn(line, " \t"), *key_end = key + strcspn(key, "=, \t");
	const char *end = value + strcspn(value, "\"'\\#; \t\r");
	bool is_lone = key_end + strspn(key_end, "=\"' \t") == value && !end[strspn(end, "\"' \t\r")];
	return (struct bytes){ (const uint8_t *)value, is_lone ? (size_t)(end - value) : 0 };
}

char *redaction_make(const char *text, const char *words, bool is_script, redaction_keeper *keeps, void *owner)
{
	AUTO_WIPE char *copy = strdup(text);
	char *result = copy ? malloc(strlen(text) + 1) : NULL, *end = result;
	bool goes_on = false; /* the last line's secret may do so in this one */
	size_t indent = 0;
	for (char *rest = copy, *line; result && (line = strsep(&rest, "\n"));) {
		char *value = find_secret(line, words);
		bool is_continued = goes_on || (indent && strspn(line, " \t") >= indent);
		if (value && keeps && !is_continued && keeps(owner, lone_value(line, value)))
			value = NULL;
		if (value && is_script) {
			cut_out(value, strspn(value, WORD_CHARACTERS "-"));
		} else if (value || is_continued) {
			struct bytes trimmed = bytes_trim(bytes_of(line));
			goes_on = bytes_drop_suffix(&trimmed, "\\");
			if (!is_continued && !value[strspn(value, "|>-\r")]) /* as in YAML */
				indent = strspn(line, " \t") + 1;
			continue;
		}
		indent = 0;
		if (!is_script)
			cut_passwords(line);
		end = stpcpy(stpcpy(end, line), rest ? "\n" : "");
	}
	if (result)
		*end = '\0';
	return result;
}
