#include "protocols/opened/passage.h"

#include "common/text.h"

#include <stdio.h>
#include <string.h>
#include <sys/param.h>

const struct own_response RESPONSE_WITHHELD = { 502, "Bad Gateway",
	                                        "the response is compressed in a way that could hide the secret" };

struct own_response passage_denial(const struct request_answer *answer)
{
	return (struct own_response){ 403, "Forbidden", answer->explanation };
}

struct bytes passage_spell(const struct own_response *response, char out[EXPLANATION_MAX])
{
	char *text = stpcpy(out, "jaild: ");
	text_escape(response->text, text, EXPLANATION_MAX - strlen("jaild: \n"));
	stpcpy(text + strlen(text), "\n");
	return bytes_of(out);
}

struct bytes passage_field_for_server(struct passage *passage, struct http_field field,
                                      uint8_t room[HTTP_REQUEST_HEAD_MAX])
{
	const struct secrets *secrets = passage->secrets;
	struct bytes value = request_field_for_server(secrets, passage->masked, passage->unmasked, field, room);
	for (size_t i = 0; i < secrets->count && value.len && !passage->has_met_stand_in; i++) {
		struct bytes stand_in = secrets->items[i].forms[0].stand_in;
		if ((passage->has_met_stand_in =
		             passage->masked >> i & 1 && memmem(value.at, value.len, stand_in.at, stand_in.len)))
			client_report(passage->owner, TROUBLE_MISPLACED_STAND_IN, 0);
	}
	return value;
}

struct admission passage_admit(const struct passage *passage, int32_t stream, const struct request_facts *facts)
{
	const struct request_head *head = &facts->head;
	bool has_path = (head->target.len && head->target.at[0] == '/') || bytes_is(head->target, "*");
	if (!(facts->has_authority || facts->has_host) || facts->has_bad_host || !has_path ||
	    bytes_is_any_case(head->method, "CONNECT"))
		return (struct admission){ { 400, "Bad Request", "a request here needs a path and one valid Host" } };
	if (!passage->is_judged && !facts->other_host[0])
		return (struct admission){ 0 };
	char path[REQUEST_PATH_MAX], target[REQUEST_PATH_MAX];
	struct request_question question = { passage->owner->entry.id, stream, .target = target,
		                             .other_host = facts->other_host, .request = request_of(head, path) };
	snprintf(question.method, sizeof(question.method), "%.*s", BYTES_ARGS(head->method));
	snprintf(target, sizeof(target), "%.*s", BYTES_ARGS(head->target));
	channel_send(passage->owner->clients->bridge, &(struct message){ MSG_JUDGE, .judge = question }, NULL);
	return (struct admission){ .waits = true };
}
