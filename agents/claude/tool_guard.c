#include "agents/claude/tool_guard.h"

#include "agents/claude/own_files.h"
#include "agents/phrasing.h"
#include "agents/url.h"
#include "common/json_fields.h"
#include "common/path.h"
#include "common/text.h"
#include "jaild/front_end.h"
#include "policy/files/real_path.h"

#include <ctype.h>
#include <errno.h>
#include <fnmatch.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#define BY_COMMAND "a shell command, which sees the jail's files"

enum use {
	USE_READ,
	USE_WRITE,
	USE_SEARCH, /* of the contents of all below a folder */
	USE_LIST,   /* of the names there */
	USE_FETCH,
	USE_SOCKET,
};

/* Each holds a text, a list of them, or an object with a "url". `tools` is a pattern. */
static const struct field {
	const char *tools, *name;
	enum use use;
} fields[] = {
	{ "@(Read|Artifact)", "file_path", USE_READ },
	{ "@(Write|Edit)", "file_path", USE_WRITE },
	{ "NotebookEdit", "notebook_path", USE_WRITE },
	{ "Grep", "path", USE_SEARCH },
	{ "Glob", "path", USE_LIST },
	{ "Workflow", "scriptPath", USE_READ },
	{ "Monitor", "ws", USE_SOCKET },
	{ "WebFetch", "url", USE_FETCH },
	{ "LSP", "filePath", USE_READ },
	{ "Artifact", "file_paths", USE_READ },
	{ "Artifact", "out_dir", USE_WRITE },
	{ "Projects", "local_path", USE_READ },
	{ "SendUserMessage", "attachments", USE_READ },
	{ "Send?(User)File", "files", USE_READ },
};

struct check {
	const struct hook_call *hook;
	struct agent_tool_call call;
	json_t *input;      /* a copy of the tool's, which becomes what the tool gets */
	json_t *objections; /* a list of {"for_model": TEXT, "for_user": TEXT, "cure": RULE or null} */
	struct fault *fault;
};

static int tell_model(const struct check *check, json_t *text)
{
	return hook_set(check->hook, "additionalContext", text, check->fault);
}

/* `ruling` is as front_end.h has them. */
static int object_to(const struct check *check, const char *action, const char *subject, json_t *ruling)
{
	char safe_subject[4 * PATH_MAX], why[FAULT_TEXT_MAX], line[PHRASE_SIZE];
	text_escape(field_text_or_empty(ruling, "why"), why, sizeof(why));
	json_t *for_model = json_sprintf("jaild denies %s%s: %s.\n", action,
	                                 text_escape(subject, safe_subject, sizeof(safe_subject)), why);
	json_t *for_user =
	        json_sprintf("\n%s\nDenied since %s.", phrase_line(action, subject, check->hook->project, line), why);
	json_t *objection = json_pack("{s:o, s:o, s:O?}", "for_model", for_model, "for_user", for_user, "cure",
	                              json_object_get(ruling, "cure"));
	return json_array_append_new(check->objections, objection) < 0 ? fault_no_memory(check->fault) : 0;
}

static json_t *inquire(const struct check *check, bool is_write, const char *path)
{
	char subject[sizeof("write:") + PATH_MAX];
	snprintf(subject, sizeof(subject), "%s:%s", is_write ? "write" : "read", path);
	return agent_jail_inquire_for(check->hook->agent, &check->call, subject, check->fault);
}

/* WebFetch follows a redirect that only adds or drops "www.", and hands any other back to the model. */
static int check_redirect(const struct check *check, const char *destination)
{
	char twin[sizeof("www.") + DESTINATION_TEXT_MAX];
	bool has_www = text_starts_with(destination, "www.");
	snprintf(twin, sizeof(twin), "%s%s", has_www ? "" : "www.", destination + (has_www ? strlen("www.") : 0));
	json_auto_t *ruling = agent_jail_inquire(check->hook->agent, twin, &(struct fault){ 0 });
	if (field_is_true(ruling, "is_allowed") || !ruling_has_reason(ruling, REASON_RULE))
		return 0;
	return object_to(check, "a redirect to ", twin, ruling);
}

static int check_url(const struct check *check, enum use use, const char *text)
{
	struct url url;
	if (!text || !url_parse(text, use == USE_FETCH ? "http" : "ws", &url))
		return fault_set(check->fault, 0, "a URL with a host in ASCII, and no user or password",
		                 "cannot tell which host the tool would reach");
	if (use == USE_FETCH && url.is_plain && url.to.port == HTTP_PORT) /* WebFetch turns http into https */
		url.to.port = HTTPS_PORT;
	char destination[DESTINATION_TEXT_MAX], request[PATH_MAX];
	struct bytes target = bytes_trim((struct bytes){ (const uint8_t *)url.rest, strcspn(url.rest, "#") });
	bytes_drop_prefix(&target, "/");
	if (snprintf(request, sizeof(request), "%s %s/%.*s", use == USE_FETCH ? "GET" : "WEBSOCKET",
	             url_format_host(&url, destination), BYTES_ARGS(target)) >= PATH_MAX)
		return fault_set(check->fault, 0, NULL, "the URL is too long to be judged");
	json_auto_t *rulings = agent_jail_inquire_for(check->hook->agent, &check->call, request, check->fault);
	json_t *ruling = json_array_get(rulings, 0);
	if (!ruling)
		return -EIO;
	if (!field_is_true(ruling, "is_allowed"))
		return field_is_true(ruling, "is_narrowed") ? object_to(check, "the request ", request, ruling)
		                                            : object_to(check, "connecting to ", destination, ruling);
	return use == USE_FETCH ? check_redirect(check, destination) : 0;
}

/* Of what JavaScript takes for a blank; or 0. Beyond ASCII: U+00A0, U+1680, most of U+2000 to 205F, U+3000 and FEFF. */
static size_t blank_length(const char *text)
{
	static const char *const starts[] = { "\xc2\xa0",     "\xe1\x9a\x80", "\xe2\x80",
		                              "\xe2\x81\x9f", "\xe3\x80\x80", "\xef\xbb\xbf" };
	for (size_t i = 0; i < COUNT(starts); i++)
		if (text_starts_with(text, starts[i]))
			return strnlen(text, text[0] == '\xc2' ? 2 : 3);
	return isspace((unsigned char)text[0]) ? 1 : 0;
}

/* Grep splits its "glob" at blanks and commas, and hands each part to ripgrep, for which the last to fit counts. */
static void put_exclusion(FILE *out, const char *path)
{
	fputs(" !", out);
	for (const char *at = strrchr(path, '/') + 1; *at; at += blank_length(at) ?: 1)
		if (blank_length(at) || strchr(",{}", *at))
			fputc('*', out);
		else
			fprintf(out, ispunct((unsigned char)*at) ? "\\%c" : "%c", *at);
}

/* A path with a backslash may have been escaped on its way here. */
static bool can_be_left_out(enum use use, const char *hidden)
{
	return !strchr(hidden, '\\') && (use == USE_SEARCH || !S_ISDIR(real_path_type(hidden)));
}

static int leave_out_hidden(const struct check *check, enum use use, json_t *rulings)
{
	AUTO_FREE char *globs = NULL;
	size_t size, count = json_array_size(rulings);
	for (size_t i = 1; i < count; i++) {
		const char *hidden = field_text(json_array_get(rulings, i), "subject");
		if (count == RULINGS_MAX || !can_be_left_out(use, hidden))
			return fault_set(check->fault, 0, "a narrower path, or " BY_COMMAND,
			                 "the search would enter %s, which is hidden", hidden);
	}
	if (use != USE_SEARCH || count == 1)
		return 0;
	FILE *out = open_memstream(&globs, &size);
	if (!out)
		return fault_no_memory(check->fault);
	fputs(field_text_or_empty(check->input, "glob"), out);
	for (size_t i = 1; i < count; i++)
		put_exclusion(out, field_text(json_array_get(rulings, i), "subject"));
	if (fclose(out) != 0 || json_object_set_new(check->input, "glob", json_string(globs)) < 0)
		return fault_no_memory(check->fault);
	return tell_model(check,
	                  json_sprintf("jaild: this search leaves out hidden paths, such as %s, and whatever has "
	                               "the same name.",
	                               field_text(json_array_get(rulings, 1), "subject")));
}

static bool has_open_hooks(const struct check *check, const char *git_folder)
{
	char hook[sizeof("write:/hooks/hook") + PATH_MAX];
	snprintf(hook, sizeof(hook), "write:%s/hooks/hook", git_folder);
	json_auto_t *ruling = agent_jail_inquire(check->hook->agent, hook, &(struct fault){ 0 });
	return !ruling || field_is_true(ruling, "is_allowed");
}

/*
 * Nothing in a repository that the jail makes is protected, since the gate inspects it. It would miss one that a tool
 * makes, by a .git or a HEAD, and be late for what a tool changes in one.
 */
static bool can_make_git_run(const struct check *check, const struct real_path *real)
{
	char entry[PATH_MAX], folder[PATH_MAX], head[PATH_MAX];
	if (!real->type && strcasecmp(basename(real->text), "HEAD") == 0)
		return true;
	for (path_join(real->text, "", entry); entry[1]; path_parent(entry, entry)) {
		bool is_of_git_folder =
		        fnmatch("@(config?(.worktree)|commondir|hooks)", basename(entry), FNM_EXTMATCH) == 0 &&
		        path_join(path_parent(entry, folder), "HEAD", head) && real_path_type(head);
		if ((strcasecmp(basename(entry), ".git") == 0 && has_open_hooks(check, entry)) ||
		    (is_of_git_folder && has_open_hooks(check, folder)))
			return true;
	}
	return false;
}

/* Whether the path that the jail has judged and now holds is this one, and has no links. */
static bool has_stayed(const char *path, json_t *ruling)
{
	struct real_path now;
	real_path_find("/", path, NULL, &now);
	return !now.obstacle && strcmp(now.text, path) == 0 && strcmp(field_text(ruling, "subject"), path) == 0;
}

/* Of a cache, the jail sees the host's files too. It sees nothing of the host's processes or shared memory. */
static bool means_other_file(const struct real_path *real, bool is_write, json_t *ruling)
{
	if (path_is_within(real->text, "/proc") || S_ISCHR(real->type) || S_ISBLK(real->type))
		return true;
	return field_is_true(ruling, "is_private") && (is_write || !real->type || path_is_within(real->text, "/dev"));
}

static bool is_hidden(const struct check *check, const char *folder)
{
	json_auto_t *rulings = inquire(check, false, folder);
	return rulings && !field_is_true(json_array_get(rulings, 0), "is_allowed");
}

/* Claude Code's own files need no rule, even in a hidden home. Only a rule that picks one of them out hides it. */
static int check_real_path(const struct check *check, enum use use, const struct real_path *real)
{
	char place[PATH_MAX];
	bool is_own = own_files_have(check->hook, real->text, use == USE_WRITE, place);
	bool is_write = use == USE_WRITE && !is_own;
	json_auto_t *rulings = inquire(check, is_write, real->text);
	json_t *ruling = json_array_get(rulings, 0);
	if (!ruling)
		return -EIO;
	if (!has_stayed(real->text, ruling))
		return fault_set(check->fault, 0, NULL, "%s has changed while jaild was judging it", real->text);
	if (!field_is_true(ruling, "is_allowed"))
		return is_own && is_hidden(check, place)
		               ? 0
		               : object_to(check, use == USE_WRITE ? "writing " : "reading ", real->text, ruling);
	if (!is_own && means_other_file(real, is_write, ruling))
		return fault_set(check->fault, 0, BY_COMMAND, "the jail has its own %s, which this tool cannot reach",
		                 real->text);
	if (is_write && can_make_git_run(check, real)) {
		json_auto_t *own_ruling = json_pack("{s:s}", "why", "it can decide what git runs outside the jail");
		return object_to(check, "writing ", real->text, own_ruling);
	}
	return use == USE_SEARCH || use == USE_LIST ? leave_out_hidden(check, use, rulings) : 0;
}

/* Claude Code would cut it off. */
static bool ends_in_blank(const char *path)
{
	for (const char *at = path; *at; at++)
		if (blank_length(at) == strlen(at))
			return true;
	return false;
}

/* As Claude Code does it: by the text alone. */
static bool make_absolute(const struct check *check, const char *text, char out[PATH_MAX])
{
	bool is_in_home = text[0] == '~' && (!text[1] || text[1] == '/');
	const char *folder = is_in_home ? getenv("HOME") : text[0] == '/' ? "/" : field_text(check->hook->input, "cwd");
	return folder && folder[0] == '/' && path_join(folder, text + is_in_home, out) && path_simplify(out);
}

/* After the call, Claude Code would load it. One at or above the project was seen to at the start: see hidden_paths.h.
 */
static int check_instructions(void *owner, const char *path, const char *real)
{
	const struct check *check = owner;
	const char *project = check->hook->project;
	const char *below = path_is_within(path, project) ? path_below(path, project) : "";
	if (!strchr(below + (text_starts_with(below, ".claude/") ? strlen(".claude/") : 0), '/') ||
	    !is_hidden(check, real))
		return 0;
	return fault_set(check->fault, 0, "removing the link",
	                 "Claude Code would load %s, which leads to the hidden %s", path, real);
}

static int check_path(const struct check *check, enum use use, json_t *value)
{
	const char *text = json_string_value(value);
	char path[PATH_MAX];
	if (!text || !make_absolute(check, text, path))
		return fault_set(check->fault, 0, NULL, "cannot tell which file the tool would use");
	struct real_path real;
	real_path_find("/", path, NULL, &real);
	if (real.obstacle)
		return fault_set(check->fault, real.obstacle, NULL, "cannot follow %s", path);
	if (ends_in_blank(real.text) || json_string_set(value, real.text) < 0)
		return fault_set(check->fault, 0, BY_COMMAND, "%s leads to a name that a tool cannot be given", path);
	int result = own_files_visit_linked(path_parent(real.text, (char[PATH_MAX]){ "" }), check_instructions,
	                                    (void *)check)
	                     ?: check_real_path(check, use, &real);
	/* Some models may edit only a file that they have read by the same name. */
	return result || use != USE_READ || strcmp(path, real.text) == 0
	               ? result
	               : tell_model(check, json_sprintf("jaild: a link leads to %s; edit it by that path.", real.text));
}

/* An absolute pattern takes the place of Glob's "path": the search starts at its last folder without a wildcard. */
static int split_pattern(json_t *input)
{
	const char *pattern = field_text(input, "pattern");
	if (!pattern || pattern[0] != '/')
		return 0;
	const char *slash = memrchr(pattern, '/', strcspn(pattern, "*?[{"));
	return json_object_set_new(input, "path", json_stringn(pattern, (size_t)(slash - pattern) ?: 1))
	               ?: json_object_set_new(input, "pattern", json_string(slash + 1));
}

static int check_field(const struct check *check, const struct field *field)
{
	if (field->use == USE_LIST && split_pattern(check->input) < 0)
		return fault_no_memory(check->fault);
	if ((field->use == USE_SEARCH || field->use == USE_LIST) &&
	    !field_text_or_empty(check->input, field->name)[0] &&
	    json_object_set_new(check->input, field->name, json_string(".")) < 0)
		return fault_no_memory(check->fault);
	json_t *value = json_object_get(check->input, field->name), *item;
	if (!value)
		return 0;
	if (field->use == USE_FETCH || field->use == USE_SOCKET)
		return check_url(check, field->use, json_string_value(value) ?: field_text(value, "url"));
	int result = json_is_array(value) ? 0 : check_path(check, field->use, value);
	size_t index;
	json_array_foreach(value, index, item)
		result = result ?: check_path(check, field->use, item);
	return result;
}

bool tool_guard_covers(const char *tool)
{
	return fnmatch("@(" GUARDED_TOOLS ")", tool, FNM_EXTMATCH) == 0;
}

static int check_fields(const struct check *check, const char *tool)
{
	int result = json_is_object(check->input) && check->objections
	                     ? 0
	                     : fault_set(check->fault, 0, NULL, "cannot read the tool's input");
	for (const struct field *field = fields; result == 0 && field < fields + COUNT(fields); field++)
		if (fnmatch(field->tools, tool, FNM_EXTMATCH) == 0)
			result = check_field(check, field);
	return result;
}

/* Returns a new text: that field of each objection, between the two others. */
static json_t *put_together(const struct check *check, const char *first, const char *field, const char *last)
{
	json_t *text = json_string(first), *objection;
	size_t index;
	json_array_foreach(check->objections, index, objection) {
		json_auto_t *start = text;
		text = start ? json_sprintf("%s%s", json_string_value(start), field_text(objection, field)) : NULL;
	}
	json_auto_t *start = text;
	return start ? json_sprintf("%s%s", json_string_value(start), last) : NULL;
}

static bool is_approved(const struct check *check, const char *tool)
{
	char first[128];
	snprintf(first, sizeof(first), "Let this call of %s go beyond the rules?", tool);
	json_t *only = json_array_size(check->objections) == 1 ? json_array_get(check->objections, 0) : NULL;
	json_auto_t *request = json_pack("{s:o, s:s}", "question", put_together(check, first, "for_user", ""), "rule",
	                                 field_text_or_empty(only, "cure"));
	json_auto_t *reply = agent_jail_visit(check->hook->agent, request, &(struct fault){ 0 });
	return field_is_true(reply, "is_approved");
}

static int decide(const struct check *check, const char *decision, json_t *reason)
{
	return hook_set(check->hook, "permissionDecisionReason", reason, check->fault)
	               ?: hook_set(check->hook, "permissionDecision", json_string(decision), check->fault);
}

static int refuse(const struct check *check)
{
	json_object_clear(check->hook->output);
	return decide(check, "deny",
	              put_together(check, "", "for_model",
	                           "The user has not approved this call. Do without it, and do not work around that."));
}

static int judge(const struct hook_call *call, bool may_ask, struct fault *fault)
{
	const char *tool = field_text_or_empty(call->input, "tool_name");
	json_t *given = json_object_get(call->input, "tool_input");
	json_auto_t *input = json_deep_copy(given), *objections = json_array();
	struct agent_tool_call use = { field_text(call->input, "agent_id"), field_text(call->input, "tool_use_id") };
	struct check check = { call, use, input, objections, fault };
	int result = check_fields(&check, tool);
	bool is_beyond = result == 0 && json_array_size(objections);
	if (is_beyond && !(may_ask && is_approved(&check, tool))) {
		/* Only now is it a denial, for the jail to report. Or an answer about another call has allowed it. */
		check.call.is_refused = true;
		json_array_clear(objections);
		result = check_fields(&check, tool);
		if (result == 0 && json_array_size(objections))
			return refuse(&check);
	}
	/* The question has said all about these. What a write would change, only Claude Code's own shows. */
	if (result == 0 && is_beyond && (strcmp(tool, "Read") == 0 || strcmp(tool, "WebFetch") == 0))
		result = decide(&check, "allow", json_string("The user has approved it."));
	return result || json_equal(input, given) ? result : hook_set(call, "updatedInput", json_incref(input), fault);
}

int tool_guard_check(const struct hook_call *call, struct fault *fault)
{
	return judge(call, true, fault);
}

int tool_guard_check_unasked(const struct hook_call *call, struct fault *fault)
{
	return judge(call, false, fault);
}

static void release(const struct hook_call *call, json_t *tool_call)
{
	struct agent_tool_call ended = { field_text(call->input, "agent_id"), field_text(tool_call, "tool_use_id") };
	if (!tool_call || (ended.id && tool_guard_covers(field_text_or_empty(tool_call, "tool_name"))))
		agent_jail_release(call->agent, &ended, &(struct fault){ 0 });
}

/* A call that is refused shows only in its batch, and after one that the user has rejected no hook runs at all. */
int tool_guard_release(const struct hook_call *call, struct fault *fault)
{
	size_t index;
	json_t *tool_call;
	json_array_foreach(json_object_get(call->input, "tool_calls"), index, tool_call)
		release(call, tool_call);
	release(call, strcmp(call->event, "UserPromptSubmit") == 0 ? NULL : call->input);
	return 0;
}
