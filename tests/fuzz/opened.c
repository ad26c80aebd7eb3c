/*
 * Both versions of HTTP on an opened connection, with no sockets. The input is what the client sends, "@@", and what
 * the server sends. The bridge is played by a judge who allows only GET.
 */
#include "protocols/opened/http1.h"
#include "protocols/opened/http2.h"
#include "tests/fuzz/fuzz.h"

#include <sys/param.h>

#define SECRET "tok_secret-of-the-test"

static struct request_answer answers[2 * STREAMS_MAX];
static size_t answer_count;

void channel_send(struct channel *channel, const struct message *message, int *fd)
{
	REQUIRE(answer_count < COUNT(answers));
	answers[answer_count++] =
	        (struct request_answer){ 0, message->judge.stream,
		                         strcmp(message->judge.method, "GET") == 0 && !message->judge.other_host[0],
		                         "no" };
}

void client_report(const struct client *client, enum trouble trouble, unsigned status)
{
}

bool wire_has_room(const struct wire *wire)
{
	return wire->out.len < 16 * (size_t)WIRE_OUT_MAX;
}

void wire_shut(struct wire *wire, bool has_last_word)
{
	wire->is_shut = true;
}

static void run(const struct dialect *dialect, void *state, const struct passage *passage)
{
	while (!passage->is_over && (dialect->step(state) || answer_count))
		if (answer_count && !passage->is_over)
			dialect->judged(state, &answers[--answer_count]);
}

/* Until an upgrade, the server can find no request but those that were allowed. */
static void require_only_gets(struct bytes sent)
{
	struct http_head head = { 0 };
	while (sent.len && !head.upgrades) {
		REQUIRE(http_parse_request(&sent, &head) == PARSE_DONE && bytes_is(head.method, "GET"));
		ssize_t length = body_advance(&head.body, sent);
		REQUIRE(length >= 0 && bytes_take(&sent, (size_t)length, &(struct bytes){ 0 }));
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct secrets secrets;
	static struct clients clients;
	static struct client client = { &clients };
	REQUIRE(secrets.count || secrets_add(&secrets, "T", bytes_of(SECRET), "a.test", &(struct fault){ 0 }) == 0);
	const uint8_t *middle = memmem(data, size, "@@", 2) ?: data + size;
	struct bytes parts[] = { { data, (size_t)(middle - data) }, { middle, (size_t)(data + size - middle) } };
	bytes_drop_prefix(&parts[1], "@@");
	struct passage passage = { &client, .to = { HOST_NAME, "a.test" }, .is_judged = true, &secrets, 1, 1 };
	struct wire *const wires[] = { &passage.client, &passage.server };
	const struct dialect *dialect = size > 3 && memcmp(data, "PRI", 3) == 0 ? &http2 : &http1;
	void *state = dialect->start(&passage);
	answer_count = 0;
	size_t step = place_in((struct bytes){ data, size }) + 1;
	for (size_t i = 0; i < COUNT(parts); i++) {
		for (struct bytes piece; bytes_take(&parts[i], MIN(step, parts[i].len), &piece) && piece.len;) {
			queue_put(&wires[i]->in, piece);
			run(dialect, state, &passage);
		}
	}
	passage.server.end = WIRE_CLOSED;
	run(dialect, state, &passage);
	REQUIRE(!passage.client.out.len ||
	        !memmem(passage.client.out.at, passage.client.out.len, SECRET, strlen(SECRET)));
	if (dialect == &http1)
		require_only_gets(queue_bytes(&passage.server.out));
	dialect->free(state);
	for (size_t i = 0; i < COUNT(wires); i++) {
		queue_clear(&wires[i]->in);
		queue_clear(&wires[i]->out);
	}
	return 0;
}
