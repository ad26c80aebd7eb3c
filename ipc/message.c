/* A message is sent as its type and then its fields, as the table below lists them. All processes are one program. */
#include "ipc/message.h"

#include <signal.h>
#include <string.h>

enum {
	FIELDS_MAX = 17,
	ERRNO_MAX = 4095,
};

struct field {
	enum {
		FIELD_NONE,
		FIELD_PLAIN,  /* any bytes will do */
		FIELD_NUMBER, /* unsigned, and at most `max` */
		FIELD_NAME,   /* an array that holds a NUL */
		FIELD_TEXT,   /* a pointer to a string */
	} kind;
	size_t offset, size;
	uint64_t max;
};

// clang-format off
#define FIELD(kind, member, max) { kind, offsetof(struct message, member), sizeof((struct message){ 0 }.member), max }
#define PLAIN(member) FIELD(FIELD_PLAIN, member, 0)
#define NUMBER(member, max) FIELD(FIELD_NUMBER, member, max)
#define FLAG(member) NUMBER(member, 1)
#define PAYLOAD NUMBER(payload.len, MESSAGE_PAYLOAD_MAX)
#define TEXT(member) FIELD(FIELD_TEXT, member, 0)
// NOLINTBEGIN(bugprone-macro-parentheses): these are names of members
#define IDENTITY(member) PLAIN(member.pid), FIELD(FIELD_NAME, member.program, 0)
#define ADDRESSES(member) NUMBER(member.count, JAIL_ADDRESSES_MAX), PLAIN(member.items)
#define PORTS(member) NUMBER(member.count, UDP_PORTS_MAX), PLAIN(member.items)
#define EVENT(member) \
	NUMBER(member.outcome, OUTCOMES - 1), NUMBER(member.route, ROUTES - 1), NUMBER(member.reason, REASONS - 1), \
	IDENTITY(member.caller), TEXT(member.subject), PLAIN(member.port), TEXT(member.rule), PLAIN(member.culprit), \
	TEXT(member.to_allow), FLAG(member.is_quiet), FIELD(FIELD_NAME, member.method, 0), TEXT(member.target)
// NOLINTEND(bugprone-macro-parentheses)

static const struct field layouts[MSG_TYPES][FIELDS_MAX + 1] = {
	[MSG_FAULT] = { TEXT(fault.cause), TEXT(fault.remedy) },
	[MSG_NOTICE] = { TEXT(notice.text) },
	[MSG_STOPPED] = { PLAIN(stopped.pid), NUMBER(stopped.signal, NSIG - 1) },
	[MSG_EXITED] = { PLAIN(exited.wait_status) },
	[MSG_NO_DATAGRAMS] = { IDENTITY(refused.caller) },
	[MSG_NO_SSH_AGENT] = { IDENTITY(refused.caller) },
	[MSG_FILE_RULE] = { PLAIN(file_rule.list), PLAIN(file_rule.origin), PLAIN(file_rule.layer),
	                    FLAG(file_rule.only_protects), FLAG(file_rule.is_forgotten), NUMBER(file_rule.fixed, PATH_MAX - 1),
	                    TEXT(file_rule.text) },
	[MSG_CHECK_FILES] = { PLAIN(check_files.id) },
	[MSG_RULING] = { PLAIN(ruling.id), EVENT(ruling.event), FLAG(ruling.is_private) },
	[MSG_CONFINED] = { PLAIN(confined.listener) },
	[MSG_WAITED] = { PLAIN(waited.wait_status), FLAG(waited.is_last) },
	[MSG_EVENT] = { EVENT(event.event), PLAIN(event.receipt) },
	[MSG_PRINTED] = { PLAIN(printed.receipt) },
	[MSG_LOOKUP] = { TEXT(lookup.name), FLAG(lookup.is_srv), NUMBER(lookup.reason, REASONS - 1) },
	[MSG_FINISHED] = { FLAG(finished.denied), PLAIN(finished.events_lost) },
	[MSG_ADDRESSES] = { ADDRESSES(addresses.nameservers), ADDRESSES(addresses.hostname_addresses),
	                    PORTS(addresses.udp_ports), PLAIN(addresses.polling_cores) },
	[MSG_UDP_PORTS] = { PORTS(udp_ports) },
	[MSG_LISTENING] = { PLAIN(listening.id), PLAIN(listening.port) },
	[MSG_NAMESERVERS] = { ADDRESSES(nameservers) },
	[MSG_DIALLING] = { PLAIN(dialling.id) },
	[MSG_ANSWER] = { PLAIN(answer.id), NUMBER(answer.error, ERRNO_MAX) },
	[MSG_WHOSE_SOCKET] = { PLAIN(whose_socket.id), FLAG(whose_socket.is_allowed) },
	[MSG_DIAL_INSIDE] = { PLAIN(dial_inside.id), PLAIN(dial_inside.to) },
	[MSG_DIAL_PUBLISHED] = { PLAIN(dial_published.id), PLAIN(dial_published.port), PLAIN(dial_published.client) },
	[MSG_PASS_SIGNAL] = { NUMBER(pass_signal.number, NSIG - 1), FLAG(pass_signal.went_to_group) },
	[MSG_CONNECT] = { PLAIN(connect.id), PLAIN(connect.to), IDENTITY(connect.caller), FLAG(connect.may_hand_over) },
	[MSG_CONNECT_UNIX] = { PLAIN(connect_unix.id), TEXT(connect_unix.path), IDENTITY(connect_unix.caller),
	                       FLAG(connect_unix.path_is_foreign), FLAG(connect_unix.is_datagram),
	                       FLAG(connect_unix.is_hosts), PLAIN(connect_unix.inode) },
	[MSG_STREAM] = { PLAIN(stream.id) },
	[MSG_CANCEL] = { PLAIN(cancel.id) },
	[MSG_CLIENT] = { PLAIN(client.port), IDENTITY(client.caller) },
	[MSG_DIALLED] = { PLAIN(dialled.id), NUMBER(dialled.error, ERRNO_MAX) },
	[MSG_HOLDING] = { PLAIN(holding.id) },
	[MSG_NEW_CLIENT] = { PLAIN(new_client.id), PLAIN(new_client.port), FLAG(new_client.has_room) },
	[MSG_CLIENT_CLOSED] = { PLAIN(of_client.id) },
	[MSG_CLIENT_CUT] = { PLAIN(of_client.id) },
	[MSG_REACHED] = { PLAIN(reached.client), NUMBER(reached.outcome, OUTCOMES - 1), NUMBER(reached.error, ERRNO_MAX),
	                  TEXT(reached.explanation), TEXT(reached.upstream_target), FLAG(reached.is_reused),
	                  FLAG(reached.is_opened) },
	[MSG_OPEN] = { PLAIN(open.client), FLAG(open.passes), TEXT(open.host), FLAG(open.is_judged), PLAIN(open.secrets),
	               FLAG(open.gets_secrets) },
	[MSG_JUDGED] = { PLAIN(judged.client), PLAIN(judged.stream), FLAG(judged.is_allowed), TEXT(judged.explanation) },
	[MSG_GREETED] = { PLAIN(greeted.client), NUMBER(greeted.kind, GREETING_OTHER), TEXT(greeted.name) },
	[MSG_JUDGE] = { PLAIN(judge.client), PLAIN(judge.stream), FIELD(FIELD_NAME, judge.method, 0), TEXT(judge.target),
	                TEXT(judge.other_host), PLAIN(judge.request.is), PLAIN(judge.request.may_be),
	                FLAG(judge.request.is_ambiguous), TEXT(judge.request.path) },
	[MSG_RESOLVED] = { PLAIN(resolved.id), PLAIN(resolved.code), ADDRESSES(resolved.records.addresses),
	                   TEXT(resolved.records.canonical), TEXT(resolved.records.pointer), PLAIN(resolved.records.ttl),
	                   PAYLOAD },
	[MSG_SCAN] = { PLAIN(scan.id), PLAIN(scan.state), FLAG(scan.cannot_wait), NUMBER(scan.reply_length, SCAN_REPLY_MAX),
	               PLAIN(scan.reply), PAYLOAD },
	[MSG_REACH] = { PLAIN(reach.client), NUMBER(reach.route, ROUTES - 1), TEXT(reach.host), PLAIN(reach.port),
	                TEXT(reach.host_field), FLAG(reach.may_switch) },
	[MSG_RELEASE] = { PLAIN(release.client), FLAG(release.resets), PLAIN(release.keep_seconds) },
	[MSG_TUNNEL] = { PLAIN(of_client.id) },
	[MSG_CLIENT_DONE] = { PLAIN(of_client.id) },
	[MSG_TROUBLE] = { PLAIN(trouble.client), NUMBER(trouble.trouble, TROUBLES - 1), PLAIN(trouble.status) },
	[MSG_RESOLVE] = { PLAIN(resolve.id), TEXT(resolve.name), PLAIN(resolve.type), FLAG(resolve.spells_address),
	                  PLAIN(resolve.address) },
	[MSG_SCANNED] = { PLAIN(scanned.id), PLAIN(scanned.state), NUMBER(scanned.action, SCAN_WAIT_FOR_SERVER),
	                  NUMBER(scanned.length, INT64_MAX), TEXT(scanned.name), NUMBER(scanned.reason, REASONS - 1),
	                  FLAG(scanned.is_tls), FLAG(scanned.wants_reply), FLAG(scanned.is_over) },
	[MSG_CHANGE] = { NUMBER(change.verb, CHANGE_VERBS - 1), TEXT(change.rule) },
	[MSG_PUBLISH] = { TEXT(publish.text) },
	[MSG_STATUS] = { FLAG(status.is_brief) },
	[MSG_DECISION] = { PLAIN(decision.id), NUMBER(decision.choice, CHOICES - 1) },
	[MSG_NEW_SKILLS] = { TEXT(folder.path) },
	[MSG_INQUIRE_PATH] = { PLAIN(inquire_path.id), TEXT(inquire_path.path), FLAG(inquire_path.is_write),
	                       FLAG(inquire_path.exists), FLAG(inquire_path.is_refused), PLAIN(inquire_path.use) },
	[MSG_INQUIRE_HOST] = { TEXT(inquire_host.destination), FLAG(inquire_host.is_for_tool), FLAG(inquire_host.is_refused) },
	[MSG_RELEASE_PATHS] = { PLAIN(release_paths) },
	[MSG_SPAWN] = { PLAIN(spawn.id) },
	[MSG_COMMAND_ENDED] = { PLAIN(exited.wait_status) },
	[MSG_DONE] = { FLAG(done.has_ended), FLAG(done.fails), FLAG(done.is_quiet), FLAG(done.confines_files) },
	[MSG_QUESTION] = { PLAIN(question.id), EVENT(question.event) },
	[MSG_WITHDRAW] = { PLAIN(withdraw.id), FLAG(withdraw.is_answered) },
	[MSG_SERVER] = { PLAIN(listening.id), PLAIN(listening.port) },
	[MSG_SYNC] = { PLAIN(sync.id), NUMBER(sync.purpose, SYNC_PURPOSES - 1), PLAIN(sync.open_connections) },
	[MSG_CONNECTION] = { PLAIN(connection.id), EVENT(connection.event) },
	[MSG_UNRELAYED] = { EVENT(unrelayed.event), PLAIN(unrelayed.inode), FLAG(unrelayed.path_is_foreign),
	                    FLAG(unrelayed.is_datagram), FLAG(unrelayed.is_once) },
	[MSG_SPAWNED] = { PLAIN(spawned.id) },
	[MSG_DESCRIPTOR] = { NUMBER(descriptor.role, DESCRIPTOR_ROLES - 1), NUMBER(descriptor.number, INT_MAX / 2) },
	[MSG_FOLDER] = { TEXT(folder.path) },
	[MSG_LAUNCH] = { FLAG(launch.is_foreground) },
	[MSG_FOREGROUND] = { FLAG(foreground.is_foreground) },
};
// clang-format on

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "is_valid() widens numbers by copying their bytes");

size_t message_encode(const struct message *message, uint8_t out[MESSAGE_SIZE_MAX])
{
	uint8_t *end = out;
	*end++ = (uint8_t)message->type;
	for (const struct field *field = layouts[message->type]; field->kind; field++) {
		const void *value = (const uint8_t *)message + field->offset;
		if (field->kind != FIELD_TEXT) {
			end = mempcpy(end, value, field->size);
			continue;
		}
		const char *text = *(const char *const *)value ?: "";
		end = mempcpy(end, text, strnlen(text, MESSAGE_TEXT_MAX - 1));
		*end++ = '\0';
	}
	return (size_t)(end - out);
}

static bool is_valid(const struct field *field, struct bytes value)
{
	uint64_t number = 0;
	if (field->kind == FIELD_NUMBER)
		memcpy(&number, value.at, value.len);
	return field->kind == FIELD_NAME ? memchr(value.at, '\0', value.len) != NULL : number <= field->max;
}

static bool take_field(struct bytes *in, const struct field *field, void *out)
{
	struct bytes value;
	if (field->kind == FIELD_TEXT) {
		if (!bytes_until(in, '\0', &value) || value.len >= MESSAGE_TEXT_MAX)
			return false;
		*(const char **)out = (const char *)value.at;
		return true;
	}
	if (!bytes_take(in, field->size, &value) || !is_valid(field, value))
		return false;
	memcpy(out, value.at, value.len);
	return true;
}

bool message_decode(struct bytes in, struct message *out)
{
	uint8_t type;
	if (!bytes_u8(&in, &type) || type >= MSG_TYPES)
		return false;
	struct message message = { .type = type };
	for (const struct field *field = layouts[type]; field->kind; field++)
		if (!take_field(&in, field, (uint8_t *)&message + field->offset))
			return false;
	if (!bytes_take(&in, message.payload.len, &message.payload) || in.len)
		return false;
	*out = message;
	return true;
}

uint32_t message_layout_id(void)
{
	uint64_t id = MSG_TYPES;
	for (size_t type = 0; type < MSG_TYPES; type++)
		for (const struct field *field = layouts[type]; field->kind; field++)
			id = (((id * 31 + type) * 31 + field->kind) * 31 + field->size) * 31 + field->max;
	return (uint32_t)id;
}
