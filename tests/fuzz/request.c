/* A request rule and a request, a line each. */
#include "policy/explain.h"
#include "policy/request_verdict.h"
#include "tests/fuzz/fuzz.h"

static bool passes(const char *allow, const char *deny, const struct http_request *request)
{
	struct policy policy = { 0 };
	struct fault fault;
	struct destination to = { HOST_NAME, "a.test", .port = HTTPS_PORT };
	REQUIRE(ruleset_add_canonical(&policy.allow, allow, &fault) == 0);
	REQUIRE(!deny || ruleset_add_canonical(&policy.deny, deny, &fault) == 0);
	policy_seal(&policy);
	struct request_site site = { &to };
	bool is_allowed = request_rules_apply(&policy, &site) && request_judge(&policy, &site, request).allowed;
	policy_free(&policy);
	return is_allowed;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct bytes rest = { data, size }, text;
	struct request_head head = { .has_body = size % 2 };
	if (!bytes_until(&rest, '\n', &text) || !bytes_until(&rest, ' ', &head.method))
		return 0;
	head.target = rest;
	char room[REQUEST_PATH_MAX];
	struct http_request request = request_of(&head, room);
	REQUIRE(request.is && (request.may_be & request.is) == request.is);
	REQUIRE(request.is_ambiguous || !(strstr(request.path, "/../") || strchr(request.path, '\\')));

	/* The rule that a denial's line offers allows the request. */
	AUTO_FREE char *target = string_of(head.target);
	struct event event = { .subject = "a.test", .port = HTTPS_PORT, .method = "*", .target = target };
	struct rule rule;
	struct rule_strings strings;
	struct fault fault;
	if (!request.is_ambiguous && head.target.len < 500) {
		REQUIRE(rule_parse(bytes_of(explain_subject(&event, (char[RULE_TEXT_MAX]){ "" })), &rule, &strings,
		                   &fault) == 0);
		REQUIRE(passes(rule.text, NULL, &request));
	}

	/* What a rule allows, the same rule denies. */
	if (rule_parse_request(text, &rule, &strings, &fault) < 0)
		return 0;
	require_canonical_rule(&rule);
	REQUIRE(!passes(rule.text, NULL, &request) || !passes("* a.test", rule.text, &request));
	return 0;
}
