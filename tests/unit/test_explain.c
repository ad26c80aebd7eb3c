#include "policy/explain.h"
#include "tests/unit/unit.h"

static const struct {
	enum reason reason;
	uint16_t port;
	const char *subject, *advice;
} denials[] = {
	{ REASON_NO_RULE, 443, "a.test", "to allow it: --allow a.test:443" },
	{ REASON_NO_RULE, 443, "fd00::1", "to allow it: --allow [fd00::1]:443" },
	{ REASON_NO_RULE, 443, "unix", "to allow it: --allow unix.:443" },
	{ REASON_NO_RULE, 0, "/run/it's $HOME", "to allow it: --allow 'unix:/run/it'\\''s $HOME'" },
	{ REASON_RULE, 443, "a.test", "the deny rule *:443 covers it" },
	{ REASON_ADDRESS_DENIED, 443, "a.test", "it resolves to 127.0.0.1, which the deny rule *:443 covers" },
	{ REASON_ADDRESS_CLASS, 443, "a.test",
	  "it resolves to 127.0.0.1, which needs a rule of its own; to allow it: --allow localhost:443" },
	{ REASON_OTHER_NAME, 443, "a.test",
	  "it is the TLS name or Host on a connection to another host; to allow it: --allow a.test:443" },
	{ REASON_NO_TLS_NAME, 443, "localhost",
	  "its TLS hello names no host, so --check-tls-name needs a rule for the address; "
	  "to allow it: --allow localhost:443" },
	{ REASON_UNREADABLE_NAME, 443, "localhost",
	  "its TLS hello or HTTP request is malformed, ambiguous, too large or too slow, so it needs a rule for the "
	  "address; to allow it: --allow localhost:443" },
};

START_TEST(a_denial_offers_only_a_flag_that_helps_and_is_safe_to_paste)
{
	struct event event = { .reason = denials[_i].reason,
		               .subject = denials[_i].subject,
		               .port = denials[_i].port,
		               .rule = "*:443",
		               .culprit = LOOPBACK_V4 };
	char advice[ADVICE_MAX];
	ck_assert_str_eq(explain_denial(&event, &(struct policy){ 0 }, advice), denials[_i].advice);
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, a_denial_offers_only_a_flag_that_helps_and_is_safe_to_paste, 0, COUNT(denials));
}
