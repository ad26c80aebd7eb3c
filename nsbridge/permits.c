#include "nsbridge/permits.h"

#include <string.h>

/* Its texts are its own. It is in no list yet. */
static struct permit *duplicate(const struct permit *like)
{
	const char *spelling = like->request.resolution == RESOLUTION_FOUND ? like->request.spelling : "";
	struct permit *permit = malloc(sizeof(*permit) + strlen(spelling) + strlen(like->once ?: "") + 2);
	if (!permit)
		return NULL;
	*permit = *like;
	char *second = stpcpy(permit->texts, spelling) + 1;
	stpcpy(second, like->once ?: "");
	permit->request.spelling = permit->texts;
	permit->once = like->once ? second : NULL;
	return permit;
}

struct permit *permit_new(struct permits *permits, const struct verdict_request *request, const struct verdict *verdict,
                          const char *once)
{
	struct permit *permit = duplicate(&(struct permit){ .to = verdict->to, .request = *request, .once = once });
	if (!permit)
		return NULL;
	permit->has_request_rules = verdict->has_request_rules;
	if (!verdict->upstream)
		permit->dialled = verdict->addresses;
	LIST_INSERT_HEAD(&permits->all, permit, link);
	return permit;
}

struct permit *permit_copy(struct permit *permit)
{
	struct permit *copy = permit ? duplicate(permit) : NULL;
	if (!copy)
		return NULL;
	copy->is_copy = true;
	LIST_INSERT_AFTER(permit, copy, link);
	return copy;
}

struct permit *permit_move(struct permit **permit, void (*revoke)(void *holder), void *holder)
{
	struct permit *moved = permit ? *permit : NULL;
	if (!moved)
		return NULL;
	*permit = NULL;
	moved->revoke = revoke;
	moved->holder = holder;
	return moved;
}

void permit_note_peer(struct permit *permit, int fd)
{
	union socket_address raw = { 0 };
	socklen_t length = sizeof(raw);
	struct endpoint peer;
	if (permit && permit->dialled.count > 1 && getpeername(fd, &raw.any, &length) == 0 &&
	    endpoint_from_socket_address(&raw, length, &peer))
		permit->dialled = (struct address_list){ 1, { peer.address } };
}

void permit_free(struct permit **permit)
{
	if (!*permit)
		return;
	LIST_REMOVE(*permit, link);
	free(*permit);
	*permit = NULL;
}

static bool still_holds(const struct permit *permit, const struct policy *policy, const struct verdict_facts *facts)
{
	struct verdict verdict;
	if (permit->once)
		verdict_reach_once(policy, permit->once, &permit->request, facts, &verdict);
	else
		verdict_reach(policy, &permit->request, facts, &verdict);
	for (size_t i = 0; i < permit->dialled.count; i++)
		if (!address_list_has(&verdict.addresses, &permit->dialled.items[i]))
			return false;
	struct request_site site = verdict_site(&verdict, &permit->request, facts);
	return verdict.action == VERDICT_ALLOW &&
	       (permit->has_request_rules || permit->request.is_udp || !request_rules_apply(policy, &site));
}

/* Ending one connection may end others, so all are judged before any is revoked. */
void permits_review(struct permits *permits, const struct policy *policy, const struct verdict_facts *facts)
{
	struct verdict_facts whatever_listens = *facts;
	whatever_listens.published = NULL;
	struct permits lapsed = { 0 };
	for (struct permit *permit = LIST_FIRST(&permits->all), *next; permit; permit = next) {
		next = LIST_NEXT(permit, link);
		if (still_holds(permit, policy, &whatever_listens))
			continue;
		LIST_REMOVE(permit, link);
		LIST_INSERT_HEAD(&lapsed.all, permit, link);
	}
	for (struct permit *permit; (permit = LIST_FIRST(&lapsed.all));)
		permit->revoke(permit->holder);
}
