#include "policy/settings/load.h"
#include "tests/unit/unit.h"

/* The JSON in this file has ' for ". */
#define NETWORK(keys) "{'network':{" keys "}}"
#define ALL ":1-65535"

static struct settings settings;
static struct fault fault;

static int parse(const char *text)
{
	AUTO_FREE char *json = strdup(text);
	ck_assert_ptr_nonnull(json);
	for (char *quote = json; (quote = strchr(quote, '\''));)
		*quote = '"';
	int result = settings_parse(&settings, bytes_of(json), &fault);
	settings_seal(&settings);
	return result;
}

static const struct {
	const char *json, *allow, *deny;
} files[] = {
	{ NETWORK(""), "", "" },
	{ "{'sandbox':{}}", "", "" },
	{ "{'model':1,'mcpServers':{'network':{'command':'a'}}}", "", "" },
	{ "{'extraKnownMarketplaces':{'network':{'source':{}}}}", "", "" },
	{ "{'env':{'ALLOWED_DOMAINS':'a.test'},'allowManagedHooksOnly':true,'deniedMcpServers':[]}", "", "" },
	{ NETWORK("'allowUnixSockets':['$HOME','${HOME}.sock','$HOME/a/']"),
	  "unix:/missing/home unix:/missing/home.sock unix:/missing/home/a/", "" },
	{ NETWORK("'allowManagedDomainsOnly':true,'allowedDomains':['a.test']"), "a.test", "" },
	{ NETWORK("'allowedDomains':['A.test','*.b.test:443']"), "a.test *.b.test:443", "" },
	{ NETWORK("'deniedDomains':['a.test'],'deniedResolvedAddresses':['10.0.0.0/8']"), "", "a.test 10.0.0.0/8" },
	{ NETWORK("'allowLocalhostConnections':true"), "localhost", "" },
	{ NETWORK("'allowLocalhostConnections':false,'allowAllUnixSockets':false"), "", "" },
	{ NETWORK("'allowLocalhostConnections':[5432,'8000-8099']"), "localhost:5432 localhost:8000-8099", "" },
	{ NETWORK("'allowLocalPorts':['80',81]"), "localhost:80 localhost:81", "" },
	{ NETWORK("'allowUnixSockets':['/missing/a','~/b/']"), "unix:/missing/a unix:/missing/home/b/", "" },
	{ NETWORK("'allowAllUnixSockets':true"), "unix:*", "" },
	{ NETWORK("'allowLocalBinding':true,'allowMachLookup':['a'],'strictAllowlist':false"), "", "" },
	{ NETWORK("'deniedDomainReasons':{'a.test':'why'},'default':'allow'"), "", "" },
	{ "{'model':1,'sandbox':{'enabled':true,'network':{'allowedDomains':['a.test']}}}", "a.test", "" },
	{ "{'sandbox':" NETWORK("'allowLocalPorts':[1]") ",'network':{'deniedDomains':['*']}}", "localhost:1", "*" },
	{ "{'network':{},'permissions':{'allow':['WebFetch(domain:a.test)','Bash(ls)','WebFetch']}}", "a.test", "" },
	{ "{'network':{},'permissions':{'deny':['WebFetch(domain:*.a.test)']}}", "", "*.a.test" },
	{ "{'permissions':{'allow':['webfetch(domain:a.test)'],'deny':['webfetch(domain:b.test)']}}", "", "b.test" },
	{ NETWORK("'allowedDomains':['FETCH a.test'],'deniedDomains':['* *.b.test/c*','PUT *:80/d']"), "FETCH a.test",
	  "* *.b.test/c* PUT *:80/d" },
	{ NETWORK("'allowWrite':['a.test','b.test/**'],'denyRead':['c.test/']"), "a.test b.test", "c.test" },
	{ NETWORK("'allowRead':['a.test:443','b.test:1/c','b.test:2/*.js','b.test:3/*/']"),
	  "READ a.test READ b.test:1/c/** READ b.test:2/*.js READ b.test:3/*/**", "" },
	{ NETWORK("'allowWrite':['a.b.test','c.test'],'allowRead':['*.b.test']"),
	  "* a.b.test" ALL " READ *.b.test" ALL " a.b.test c.test", "" },
	{ NETWORK("'allowWrite':[{'path':'a.test','when':1},'b.test/v[12]']"),
	  "READ a.test" ALL "/%00 READ b.test" ALL "/%00", "" },
	{ NETWORK("'denyWrite':['a.test:1/b/**','[::2]']"), "", "WRITE a.test:1/b WRITE a.test:1/b.* WRITE [::2]" ALL },
	{ NETWORK("'askRead':['a.test:1/v[12]/b','a.test:2/b**/c',{'path':'b.test','unless':['b.test/c']}]"), "",
	  "* a.test:1/v* * a.test:2/* b.test" },
	{ NETWORK("'askWrite':['*-a.b.test:1','*:2']"), "", "WRITE localhost:2 WRITE *.b.test:1 WRITE *:2" },
	{ NETWORK("'allow':[{'domain':['a.test:1','b.test:1'],'access':'read','path':'/c/**'}],"
	          "'deny':[{'domain':'a.test:1','access':'write','path':['/d*','e'],'reason':'f'}]"),
	  "READ a.test:1/c/** READ b.test:1/c/**", "WRITE a.test:1 WRITE a.test:1/d*" },
	{ NETWORK("'ask':[{'domain':'a.test','access':'read'},{'domain':'b.test','mutations':[]}]"), "",
	  "a.test b.test" },
	{ "\xef\xbb\xbf{\r\n'network':{'allowedDomains':['a.test']}\r\n}\r\n", "a.test", "" },
};

START_TEST(each_key_gives_exactly_its_rules)
{
	setenv("HOME", "/missing/home", 1);
	ck_assert_msg(parse(files[_i].json) == 0, "%s", fault.cause);
	ck_assert_str_eq(rules_of(&settings.policy.allow), files[_i].allow);
	ck_assert_str_eq(rules_of(&settings.policy.deny), files[_i].deny);
	ck_assert(!settings.names_upstream && !settings.confines_files);
	settings_free(&settings);
}
END_TEST

static const struct {
	const char *json, *cause;
} errors[] = {
	{ " \n", "the file is empty" },
	{ "[]", "a list, not an object" },
	{ "{'name':'app'}", "no network section" },
	{ "{'sandbox':{'netwrok':{}}}", "unknown section \"netwrok\"" },
	{ "{'sandbox.network':{},'model':1}", "unknown section" },
	{ "{'model':1,'sandbox':{'denieddomains':['a.test']}}", "the nearest known key is \"deniedDomains\"" },
	{ "{'model':1,'deniedDomain':['a.test']}", "\"deniedDomain\" is outside the network section" },
	{ "{'permissions':{'denyDomains':['a.test']}}", "\"denyDomains\" is in \"permissions\"" },
	{ "{'model':1,'jail':" NETWORK("'deniedDomain':[]") "}", "\"network\" is in \"jail\"" },
	{ "{'sandbox':1}", "sandbox: it must be an object" },
	{ "```json\n{}\n```", "line 1: not JSON: this is a Markdown code fence" },
	{ "Here it is:\n{}", "does not start with a brace" },
	{ "{}\n{}", "line 2: not JSON: there is more after" },
	{ "{network:{}}", "lacks its quotes" },
	{ "{'a':True}", "a value is not understood" },
	{ "{'a':'C:\\dir'}", "a backslash" },
	{ "{'a':'b\n}", "does not end on its line" },
	{ "{'a':1 'b':2}", "a comma or '}' is missing" },
	{ "{'a\\u0000':1}", "a key holds \\u0000" },
	{ NETWORK("'allowLocalPorts':['80\u201390']"), "a typographic dash" },
	{ NETWORK("'allowUnixSockets':['${A:-/a}']"), "the name of a variable" },
	{ NETWORK("'deniedResolvedAddresses':['unix:$JAILD_UNSET']"), "JAILD_UNSET is not set" },
	{ NETWORK("'allowManagedDomainsOnly':1"), "true or false" },
	{ "'network':{}", "line 1: this is a fragment without its outer braces" },
	{ "{'network':{},\n'network':{}}", "line 2: duplicate" },
	{ "{\n\n// why\n'network':{}}", "line 3: JSON has no comments" },
	{ "{/* why */}", "no comments" },
	{ NETWORK("'allowedDomains':['a.test',\n]"), "line 2: JSON allows no trailing comma before ']'" },
	{ "{'network':{},}", "trailing comma before '}'" },
	{ "{'a':'\xff'}", "not UTF-8" },
	{ "{“network”:{}}", "not JSON" },
	{ "{'network':{}", "not JSON" },
	{ "{'network':[]}", "network: it must be an object" },
	{ NETWORK("'allowDomains':[]"), "\"allowDomains\"; the nearest known key is \"allowedDomains\"" },
	{ NETWORK("'allowGitConfig':true"), "unknown key \"allowGitConfig\"" },
	{ NETWORK("'allowRead':['unix:*']"), "is no host" },
	{ NETWORK("'denyWrite':[{'path':[]}]"), "must name a host" },
	{ NETWORK("'deny':[{'domain':'a.test/b','path':'/c'}]"), "must name a host" },
	{ NETWORK("'tlsTerminate':{'excludeDomains':['*']}"), "cannot be excluded" },
	{ NETWORK("'mitmProxy':{}"), "mitmProxy: jaild cannot enforce this" },
	{ "{'sandbox':" NETWORK("'httpProxyPort':1") "}", "sandbox.network.httpProxyPort: jaild cannot" },
	{ NETWORK("'deniedDomains':'a.test'"), "deniedDomains: it must be a list" },
	{ NETWORK("'deniedDomains':[null]"), "a list of strings" },
	{ NETWORK("'deniedDomains':['a.test\\u0000']"), "a string holds \\u0000" },
	{ NETWORK("'allowedDomains':['https://a.test']"), "allowedDomains: 'https://a.test' is not a rule" },
	{ NETWORK("'allowLocalhostConnections':'true'"), "true, false or a list of ports" },
	{ NETWORK("'allowLocalPorts':[0]"), "'0' is not a port" },
	{ NETWORK("'allowLocalPorts':[4294967376]"), "is not a port" },
	{ NETWORK("'allowLocalPorts':['']"), "is not a port" },
	{ NETWORK("'allowLocalPorts':['9-1']"), "rising range" },
	{ NETWORK("'allowLocalPorts':[80.5]"), "whole numbers" },
	{ NETWORK("'allowUnixSockets':['a.sock']"), "full path" },
	{ NETWORK("'allowAllUnixSockets':1"), "true or false" },
	{ NETWORK("'publish':['a']"), "publish: 'a' is not" },
	{ NETWORK("'parentProxy':'http://p.test'"), "parentProxy: it must be an object" },
	{ NETWORK("'parentProxy':{'http':1}"), "http: it must be a URL" },
	{ NETWORK("'parentProxy':{'no_proxy':''}"), "nearest known key is \"noProxy\"" },
	{ NETWORK("'parentProxy':{'https':'socks5://me:secret@p.test'}"), "only an http:// proxy" },
	{ NETWORK("'parentProxy':{'http' 'me:secret@p'}"), "not JSON" },
	{ "{'network':{},'permissions':{'deny':'WebFetch'}}", "permissions.deny: it must be a list" },
	{ "{'network':{},'permissions':{'deny':['WebFetch(domain:a.test']}}", "lacks its ')'" },
	{ "{'network':{},'permissions':{'allow':['WebFetch(domain:a b)']}}", "permissions.allow: 'a b'" },
};

START_TEST(a_bad_file_names_its_cause_and_no_password)
{
	ck_assert_int_lt(parse(errors[_i].json), 0);
	assert_holds(fault.cause, errors[_i].cause);
	ck_assert(!strstr(fault.cause, "secret") && !strstr(fault.remedy, "secret"));
	settings_free(&settings);
}
END_TEST

START_TEST(proxies_and_publications_merge_across_files)
{
	ck_assert_int_eq(parse(NETWORK("'parentProxy':{'http':'p.test:1','noProxy':'10.0.0.1'},'publish':[3000]")), 0);
	ck_assert_int_eq(parse(NETWORK("'parentProxy':{'https':'q.test:2','noProxy':['*:1']},'publish':['1:2']")), 0);
	ck_assert(settings.names_upstream);
	ck_assert_str_eq(spelling_of(&settings.upstream.plain.at), "p.test:1");
	ck_assert_str_eq(spelling_of(&settings.upstream.tunnels.at), "q.test:2");
	ck_assert_str_eq(rules_of(&settings.upstream.bypass), "10.0.0.1 *:1");
	ck_assert_uint_eq(settings.publications.count, 2);
	settings_free(&settings);
}
END_TEST

START_TEST(the_hosts_that_stay_closed_and_the_extra_roots_are_kept)
{
	ck_assert_int_eq(parse(NETWORK("'tlsTerminate':{'excludeDomains':['*.a.test'],'extraCaCertPaths':['/a','b']}")),
	                 0);
	ck_assert_str_eq(rules_of(&settings.secrets.unopened), "*.a.test");
	ck_assert(json_array_size(settings.extra_roots) == 1 && settings.warnings.count == 1);
	settings_free(&settings);
}
END_TEST

static const struct {
	const char *json;
	bool noticed;
} sections[] = {
	{ "{'network':{},'permissions':{'deny':['Read(a)']}}", false },
	{ "{'network':{},'filesystem':{}}", true },
	{ "{'network':{},'filesystem':{'denyRead':['a']}}", true },
	{ "{'sandbox':{'network':{},'credentials':{'files':['a']}}}", true },
};

START_TEST(a_file_that_would_confine_more_than_the_network_is_noticed)
{
	ck_assert_int_eq(parse(sections[_i].json), 0);
	ck_assert_int_eq(settings.confines_files, sections[_i].noticed);
}
END_TEST

START_TEST(a_file_loads_up_to_the_size_limit)
{
	static char text[SETTINGS_FILE_MAX + 2] = "{\"network\":{}}";
	memset(text + strlen(text), ' ', SETTINGS_FILE_MAX - strlen(text));
	ck_assert_int_eq(settings_load(&settings, file_of(text), &fault), 0);
	text[SETTINGS_FILE_MAX] = ' ';
	ck_assert_int_lt(settings_load(&settings, file_of(text), &fault), 0);
	assert_holds(fault.cause, "limit of 4 MiB");
}
END_TEST

START_TEST(an_error_names_the_file)
{
	const char *path = file_of("[]");
	ck_assert_int_lt(settings_load(&settings, path, &fault), 0);
	assert_holds(fault.cause, path);
	ck_assert_int_lt(settings_load(&settings, "/missing/settings.json", &fault), 0);
	assert_holds(fault.cause, "cannot read '/missing/settings.json'");
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, each_key_gives_exactly_its_rules, 0, COUNT(files));
	tcase_add_loop_test(tests, a_bad_file_names_its_cause_and_no_password, 0, COUNT(errors));
	tcase_add_test(tests, proxies_and_publications_merge_across_files);
	tcase_add_test(tests, the_hosts_that_stay_closed_and_the_extra_roots_are_kept);
	tcase_add_loop_test(tests, a_file_that_would_confine_more_than_the_network_is_noticed, 0, COUNT(sections));
	tcase_add_test(tests, a_file_loads_up_to_the_size_limit);
	tcase_add_test(tests, an_error_names_the_file);
}
