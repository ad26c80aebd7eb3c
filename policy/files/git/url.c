#include "policy/files/git/url.h"

#include "common/path.h"
#include "common/text.h"
#include "common/util.h"
#include "policy/files/real_path.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#define LOCAL_SCHEME "file://"

static const char *const schemes[] = { "https://", "http://", "ssh://", "git://", "git+ssh://", "ssh+git://" };

/* git tries each of these after a path. */
static const char *const endings[] = { "", "/.git", ".git", ".git/.git", ".bundle" };

/* The user and the host become arguments of ssh, whose settings may hand them to a shell. */
static bool is_plain_authority(const char *text, size_t length, const char *signs)
{
	for (size_t i = 0; i < length; i++) {
		bool starts_word = i == 0 || text[i - 1] == '@' || text[i - 1] == '[';
		if (!isalnum((unsigned char)text[i]) && (!strchr(signs, text[i]) || (text[i] == '-' && starts_word)))
			return false;
	}
	return length > 0;
}

enum git_url git_url_kind(const char *url)
{
	for (const char *at = url; *at; at++)
		if (iscntrl((unsigned char)*at))
			return GIT_URL_OTHER;
	for (size_t i = 0; i < COUNT(schemes); i++) {
		if (!text_starts_with(url, schemes[i]))
			continue;
		const char *rest = url + strlen(schemes[i]), *signs = url[0] == 'h' ? "-._@:[]%+~=" : "-._@:[]";
		return is_plain_authority(rest, strcspn(rest, "/"), signs) ? GIT_URL_NETWORK : GIT_URL_OTHER;
	}
	const char *end = url + strcspn(url, ":/");
	if (*end != ':' || text_starts_with(url, LOCAL_SCHEME "/"))
		return url[0] && url[0] != '-' ? GIT_URL_LOCAL : GIT_URL_OTHER;
	bool is_like_scp = end[1] != ':' && end[1] != '-' && !text_starts_with(end, "://") && !strchr(end, '[');
	return is_like_scp && is_plain_authority(url, (size_t)(end - url), "-._@") ? GIT_URL_NETWORK : GIT_URL_OTHER;
}

struct reach {
	const struct file_plan *plan;
	bool is_within;
};

static void note_path(void *owner, const char *path)
{
	struct reach *reach = owner;
	reach->is_within |= file_plan_grants_writing(reach->plan, path) ||
	                    file_plan_judge(reach->plan, path).access == ACCESS_WRITABLE;
}

/* Where a/../b leads is up to whoever can make `a` a link. `git clone ../b` stores such a path. */
static void note_turns(struct reach *reach, const char *top, const char *path)
{
	for (const char *at = path; (at = strstr(at + 1, "/.."));) {
		char start[PATH_MAX];
		struct real_path real;
		snprintf(start, sizeof(start), "%.*s", (int)(at - path), path);
		real_path_find(top, start, NULL, &real);
		note_path(reach, path_parent(real.text, start));
	}
}

bool git_url_is_out_of_reach(const struct file_plan *plan, const char *top, const char *url)
{
	const char *path = text_starts_with(url, LOCAL_SCHEME) ? url + strlen(LOCAL_SCHEME) : url;
	char tried[PATH_MAX];
	size_t length = strlen(path);
	while (length > 1 && path[length - 1] == '/')
		length--;
	/* git decodes a %, and takes what is in brackets for a host. */
	if (strpbrk(path, "%[") || !(path[0] == '/' || (top && text_starts_with(path, "../"))))
		return false;
	struct reach reach = { plan };
	note_turns(&reach, top ?: "/", path);
	for (size_t i = 0; i < COUNT(endings); i++) {
		struct real_path real;
		if (snprintf(tried, sizeof(tried), "%.*s%s", (int)length, path, endings[i]) >= PATH_MAX)
			return false;
		real_path_find(top ?: "/", tried, &(struct link_visitor){ note_path, &reach }, &real);
		note_path(&reach, real.text);
		for (const struct file_node *node = NULL; (node = file_plan_next_below(plan, real.text, node));)
			note_path(&reach, node->path);
	}
	return !reach.is_within;
}
