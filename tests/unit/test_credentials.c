#include "policy/settings/extraction.h"
#include "policy/settings/load.h"
#include "tests/unit/tree.h"
#include "tests/unit/unit.h"

static struct settings settings;
static struct file_rules rules;
static struct fault fault;

static int note(void *owner, struct bytes secret)
{
	char *found = owner;
	sprintf(found + strlen(found), "<%.*s>", BYTES_ARGS(secret));
	return 0;
}

/* The pattern, the text, and what JavaScript finds. */
static const char *const extractions[][3] = {
	{ "token:\\s*(\\S+)", "token: a\r\nb\ntoken:\tc d", "<a><c>" },
	{ "_authToken=(.+)", "_authToken=a b\r\n_authToken=c", "<a b><c>" },
	{ "\"auth\":\\s*\"([^\"]*)\"", "\"auth\": \"\", \"auth\":\"a\xc3\xa9\n\"", "<a\xc3\xa9\n>" },
	{ "(?:key|token) ?= ?([\\w-.]+)", "key=a-b.c,token = d_1", "<a-b.c><d_1>" },
	{ "://[^:]+:([^@]+)@", "postgres://me:pw@host", "<pw>" },
	{ "\\b(ghp_[A-Za-z0-9]{3,4})\\b", "xghp_aaa ghp_bbb ghp_ccccc", "<ghp_bbb>" },
	{ "^(\\d{2})", "1234\n56", "<12>" },
	{ "(\\w+)$", "a\nb", "<b>" },
	{ "=([\\]^[-]+)\\.", "=]^[-. =]x", "<]^[->" },
	{ "a\\n([^]{2,})", "a\nb\nc", "<b\nc>" },
	{ "(a(b)?)\\/", "a/ab/", "<a><ab>" },
	{ "(a*)", "baab", "<aa>" },
};

START_TEST(a_pattern_finds_what_it_does_in_javascript)
{
	char found[64] = "";
	ck_assert_msg(extraction_each(extractions[_i][0], extractions[_i][1], note, found, &fault) == 0, "%s",
	              fault.cause);
	ck_assert_str_eq(found, extractions[_i][2]);
}
END_TEST

static const char *const unreadable[] = {
	"",
	"a",
	"(?:a)",
	"(.*?)a",
	"(?=a)(a)",
	"(?<=a)(a)",
	"(?<name>a)",
	"(a)\\1",
	"(a+)+",
	"(a){2}",
	"(a++)",
	"(a",
	"a)(a",
	"([a)",
	"([])",
	"([b-a])",
	"(\\x61)",
	"(a{,2})",
	"(a{513})",
	"(a{2,1})",
	"(a{",
	"(a)\\",
	"(\xc3\xa9)",
	"(((((((((a)))))))))",
	"(a{300}a{300})",
	"(^*a)",
	"^^^^^^^^^(a)",
};

START_TEST(a_pattern_that_libc_would_read_otherwise_is_refused)
{
	ck_assert_int_lt(extraction_each(unreadable[_i], "aa", note, (char[64]){ "" }, &fault), 0);
	assert_holds(fault.cause, "cannot read");
}
END_TEST

/* The JSON has ' for ". */
static int read_entry(const char *list, const char *members)
{
	char json[512];
	snprintf(json, sizeof(json), "{'credentials':{'%s':[{'mode':'mask',%s}]}}", list, members);
	for (char *quote = json; (quote = strchr(quote, '\''));)
		*quote = '"';
	ck_assert_int_eq(settings_parse(&settings, bytes_of(json), &fault), 0);
	tree_make("work/link->@/home/plain home/plain=sesame-1\n home/short=abc "
	          "home/pair=a=sesame-1\nb=sesame-2\n#sesame-1 "
	          "home/jwt=t=eyJa.eyJb.c; "
	          "home/.npmrc=a=1\n//a.test/:_authToken=sesame-1\n_password=abc\nb=2");
	file_rules_init(&rules, &(struct file_places){ tree_expand("@/work"), tree_expand("@/home") },
	                &settings.warnings);
	return settings_read_files(&settings, &rules, &fault);
}

/* The text, with each stand-in as its secret in angle brackets. */
static const char *reveal(const char *text)
{
	static char out[256];
	for (struct bytes rest = bytes_of(text); rest.len;) {
		const struct secret *secret = settings.secrets.items, *end = secret + settings.secrets.count;
		while (secret < end && !bytes_drop_prefix(&rest, (const char *)secret->forms[0].stand_in.at))
			secret++;
		if (secret < end)
			note(out, secret->forms[0].real);
		else
			bytes_u8(&rest, (uint8_t *)out + strlen(out));
	}
	return out;
}

#define HOSTS ",'injectHosts':['a.test']"

static const struct {
	const char *members, *shown, *warning;
} files[] = {
	{ "'path':'~/plain'" HOSTS, "<sesame-1>\n" },
	{ "'path':'~/pair'" HOSTS, "<a=sesame-1\nb=sesame-2\n#sesame-1>" },
	{ "'path':'~/pair','extract':'=(.+)'" HOSTS, "a=<sesame-1>\nb=<sesame-2>\n#<sesame-1>" },
	{ "'path':'~/jwt','decode':'jwt','maskClaims':['a']" HOSTS, "t=<eyJa.eyJb.c>;" },
	{ "'path':'~/.npmrc'" HOSTS, "a=1\n//a.test/:_authToken=<sesame-1>\nb=2" },
	{ "'path':'~/missing'" HOSTS },
	{ "'path':'~/plain'", NULL, "~/plain is hidden, not masked: it has no \"injectHosts\"" },
	{ "'path':'~/plain','injectHosts':['*']", NULL, "does not name the hosts" },
	{ "'path':'~/.npmrc','injectHosts':['a b']", NULL, "not a rule" },
	{ "'path':'~/short'" HOSTS, NULL, "must have from" },
	{ "'path':'~'" HOSTS, NULL, "not one regular file" },
	{ "'path':'~/p*'" HOSTS, NULL, "not one regular file" },
	{ "'path':'link'" HOSTS, NULL, "may have been planted" },
	{ "'path':'~/pair','extract':'x(.+)'" HOSTS, NULL, "matches nothing" },
	{ "'path':'~/pair','extract':'a=(.+)|b'" HOSTS, NULL, "without the first group" },
	{ "'path':'~/pair','extract':1" HOSTS, NULL, "cannot read" },
};

static void assert_warning(const char *warning)
{
	const char *said = tree_warnings(&settings.warnings);
	ck_assert_msg(warning ? strstr(said, warning) != NULL : !said[0], "it said: %s", said);
	ck_assert_ptr_null(strstr(said, "sesame"));
}

START_TEST(a_file_shows_stand_ins_or_nothing)
{
	ck_assert_msg(read_entry("files", files[_i].members) == 0, "%s", fault.cause);
	const struct file_rule *rule = STAILQ_FIRST(&rules.all);
	ck_assert(rules.count == 1 && rule->list == DENY_READ && rule->layer == LAYER_MASKED);
	ck_assert_pstr_eq(rule->stand_in ? reveal(rule->stand_in) : NULL, files[_i].shown);
	assert_warning(files[_i].warning);
}
END_TEST

static const struct {
	const char *members, *secret, *host, *warning;
} variables[] = {
	{ "'name':'GH_TOKEN'", "sesame-1", "api.github.com" },
	{ "'name':'GH_TOKEN'" HOSTS, "sesame-1", "a.test" },
	{ "'name':'URL','extract':':(\\\\w+-1)@'" HOSTS, "sesame-1", "a.test" },
	{ "'name':'URL','extract':':(\\\\w+-1)@','decode':'jwt'" HOSTS, "me:sesame-1@host", "a.test" },
	{ "'name':'MISSING'" HOSTS },
	{ "'name':'GH_TOKEN','injectHosts':[]", .warning = "GH_TOKEN is unset, not masked" },
	{ "'name':'URL'", .warning = "no \"injectHosts\"" },
	{ "'name':'URL','extract':'x(.)'" HOSTS, .warning = "matches nothing" },
};

START_TEST(a_variable_becomes_a_secret_or_is_unset)
{
	setenv("GH_TOKEN", "sesame-1", 1);
	setenv("URL", "me:sesame-1@host", 1);
	ck_assert_msg(read_entry("envVars", variables[_i].members) == 0, "%s", fault.cause);
	const char *secret = variables[_i].secret;
	ck_assert_uint_eq(rules.hidden_variable_count, !secret);
	ck_assert_uint_eq(settings.secrets.count, !!secret);
	if (secret) {
		ck_assert(bytes_is(settings.secrets.items[0].forms[0].real, secret));
		ck_assert_str_eq(settings.secrets.items[0].hosts.entries[0].rule.text, variables[_i].host);
	}
	assert_warning(variables[_i].warning);
}
END_TEST

START_TEST(an_entry_can_make_it_an_error_that_nothing_matches)
{
	ck_assert_int_lt(read_entry("files", "'path':'~/pair','extract':'x(.)','onExtractNoMatch':'error'" HOSTS), 0);
	assert_holds(fault.cause, "cannot mask ~/pair");
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, a_pattern_finds_what_it_does_in_javascript, 0, COUNT(extractions));
	tcase_add_loop_test(tests, a_pattern_that_libc_would_read_otherwise_is_refused, 0, COUNT(unreadable));
	tcase_add_loop_test(tests, a_file_shows_stand_ins_or_nothing, 0, COUNT(files));
	tcase_add_loop_test(tests, a_variable_becomes_a_secret_or_is_unset, 0, COUNT(variables));
	tcase_add_test(tests, an_entry_can_make_it_an_error_that_nothing_matches);
}
