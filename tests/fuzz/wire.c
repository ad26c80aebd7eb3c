/* The messages between jaild's processes, and the words that are made of them. */
#include "common/text.h"
#include "nsbridge/policy/explain.h"
#include "tests/fuzz/fuzz.h"

static void require_printable(const char *text)
{
	char shown[256];
	for (const char *at = text_escape(text, shown, sizeof(shown)); *at; at++)
		REQUIRE(*at >= ' ' && *at <= '~');
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct message message;
	if (!wire_decode((struct bytes){ data, size }, &message))
		return 0;
	REQUIRE(message.type < MSG_TYPES && message.verdict < VERDICTS);
	REQUIRE(message.route < ROUTES && message.reason < REASONS);
	REQUIRE(strnlen(message.caller.program, PROGRAM_MAX) < PROGRAM_MAX);
	uint8_t again[WIRE_MESSAGE_MAX];
	REQUIRE(wire_encode(&message, again) == size && memcmp(again, data, size) == 0);
	REQUIRE(!wire_decode((struct bytes){ data, size - 1 }, &(struct message){ 0 }));

	char advice[ADVICE_MAX];
	REQUIRE(explain_denial(&message, advice)[0]);
	require_printable(message.text);
	return 0;
}
