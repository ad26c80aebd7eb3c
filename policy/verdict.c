#include "policy/verdict.h"

#include "policy/classify.h"

#include <stdio.h>
#include <string.h>

/* What each step below works from, and on. */
struct judging {
	const struct policy *policy;
	const struct verdict_request *request;
	const struct verdict_facts *facts;
	struct verdict *verdict;
};

static bool is_own(const struct judging *judging, const struct address *address)
{
	return judging->facts->is_own_address(judging->facts->machine, address);
}

static bool needs_own_rule(const struct judging *judging, const struct address *address)
{
	return classify(address) == CLASS_RESTRICTED || is_own(judging, address);
}

static bool is_denied_by_rule(const struct ruling *ruling)
{
	return !ruling->allowed && ruling->rule;
}

/*
 * Keeps the addresses of an allowed name that may be dialled. An upstream proxy chooses for itself, so all must pass.
 */
static struct ruling judge_addresses(const struct judging *judging, const struct ruling *by_name, bool all_must_pass)
{
	struct address_list *addresses = &judging->verdict->addresses;
	struct ruling permit = *by_name, denial = *by_name;
	size_t kept = 0;
	for (size_t i = 0; i < addresses->count; i++) {
		struct endpoint to = { addresses->items[i], judging->verdict->to.port };
		struct ruling ruling =
		        policy_judge_resolved(judging->policy, by_name, &to, is_own(judging, &to.address));
		if (ruling.allowed)
			addresses->items[kept++] = to.address;
		if (ruling.allowed && ruling.reason == REASON_LEARNED)
			permit = ruling;
		if (!ruling.allowed && denial.allowed)
			denial = ruling;
	}
	addresses->count = kept;
	return denial.allowed || (kept && !all_must_pass) ? permit : denial;
}

/* An address may have several names, and nothing tells which the client meant. A deny rule for any of them counts. */
static int precedence(const struct ruling *ruling)
{
	if (!ruling->rule)
		return 1;
	return !ruling->allowed ? 4 : ruling->rule->kind == RULE_ANY ? 2 : 3;
}

static bool find_listed_name(const struct judging *judging, const struct destination *to, struct destination *name,
                             struct ruling *ruling)
{
	const struct hosts *hosts = judging->facts->hosts;
	int best = 0;
	for (const struct hosts_entry *entry = NULL; (entry = hosts_next_at(hosts, &to->address, entry));) {
		struct destination candidate;
		if (!destination_of_host(entry->name, to->port, &candidate) || candidate.kind != HOST_NAME)
			continue;
		struct ruling by_candidate = policy_judge(judging->policy, &candidate, false);
		if (precedence(&by_candidate) > best) {
			best = precedence(&by_candidate);
			*name = candidate;
			*ruling = by_candidate;
		}
	}
	return best > 0;
}

static struct ruling judge_address(const struct judging *judging)
{
	struct verdict *verdict = judging->verdict;
	bool is_special = needs_own_rule(judging, &verdict->to.address);
	struct ruling by_number = policy_judge(judging->policy, &verdict->to, is_special), by_name;
	struct destination name;
	verdict->addresses = (struct address_list){ 1, { verdict->to.address } };
	if (!find_listed_name(judging, &verdict->to, &name, &by_name))
		return by_number;
	/*
	 * The address stays the subject where allowing the name would not help, or where the address has the closer
	 * rule.
	 */
	bool has_own_rule = by_number.rule && by_number.rule->kind != RULE_ANY;
	if (!by_name.rule && (is_special || has_own_rule))
		return by_number;
	if (!is_denied_by_rule(&by_name) && by_number.allowed && has_own_rule && by_name.rule->kind == RULE_ANY)
		return by_number;
	verdict->to = name;
	return by_name.allowed ? judge_addresses(judging, &by_name, false) : by_name;
}

static bool is_all_localhost(const struct address_list *addresses)
{
	for (size_t i = 0; i < addresses->count; i++)
		if (!address_is_localhost(&addresses->items[i]))
			return false;
	return true;
}

/*
 * A name that /etc/hosts gives only the loopback is localhost. One that no rule allows, and whose address needs a rule
 * of its own anyway, is judged as that address: so it is with the machine's hostname.
 */
static void rename_listed(const struct judging *judging, const struct address_list *listed)
{
	struct destination *to = &judging->verdict->to;
	struct ruling by_name = policy_judge(judging->policy, to, false);
	bool is_localhost = is_all_localhost(listed);
	if (is_denied_by_rule(&by_name) ||
	    !(is_localhost || (!by_name.allowed && needs_own_rule(judging, &listed->items[0]))))
		return;
	*to = destination_of_endpoint(&(struct endpoint){ listed->items[0], to->port });
	if (is_localhost && listed->count > 1)
		to->address = (struct address){ 0 };
}

static struct ruling judge_name(const struct judging *judging, const struct address_list *listed)
{
	const struct verdict_request *request = judging->request;
	struct verdict *verdict = judging->verdict;
	bool is_found = request->resolution == RESOLUTION_FOUND;
	bool was_searched = request->resolution == RESOLUTION_FAILED ||
	                    (is_found && strcmp(request->spelling, verdict->to.host) != 0);
	verdict->addresses = listed->count && !was_searched ? *listed : request->addresses;
	struct ruling ruling = was_searched ? search_list_judge(judging->policy, judging->facts->search_list,
	                                                        &verdict->to, is_found ? request->spelling : NULL)
	                                    : policy_judge(judging->policy, &verdict->to, false);
	bool via_upstream = upstream_for(judging->facts->upstream, &verdict->to, false);
	return ruling.allowed ? judge_addresses(judging, &ruling, via_upstream) : ruling;
}

/* /etc/hosts may have given the address another name since it was handed out, and a rule may be about that name. */
static bool is_listed_under_a_rule(const struct judging *judging, const struct destination *number)
{
	struct destination name;
	struct ruling ruling;
	return find_listed_name(judging, number, &name, &ruling) && ruling.rule && ruling.rule->kind != RULE_ANY &&
	       strcmp(name.host, judging->verdict->to.host) != 0;
}

/*
 * The client dialled a real address, and most likely meant the name that was answered with it. But it may have been
 * given the number. So a rule for the address counts too: a deny rule always, an allow rule unless a deny rule covers
 * the name.
 */
static struct ruling judge_name_at_address(const struct judging *judging, const struct address_list *listed)
{
	struct verdict *verdict = judging->verdict;
	struct endpoint dialled = { judging->request->addresses.items[0], verdict->to.port };
	struct destination number = destination_of_endpoint(&dialled);
	struct ruling by_name = judge_name(judging, listed), by_number = policy_judge(judging->policy, &number, false);
	if (is_denied_by_rule(&by_name))
		return by_name;
	if (is_listed_under_a_rule(judging, &number)) {
		verdict->to = number;
		return judge_address(judging);
	}
	if (by_name.allowed && is_denied_by_rule(&by_number))
		return policy_judge_resolved(judging->policy, &by_name, &dialled, false);
	if (!by_number.allowed || !by_number.rule || by_number.rule->kind == RULE_ANY)
		return by_name;
	if (!by_name.rule) {
		verdict->to = number;
		return judge_address(judging);
	}
	/*
	 * Whoever lists a network may be checking its hosts one by one, so no other address is tried in this one's
	 * place.
	 */
	verdict->addresses = (struct address_list){ 1, { dialled.address } };
	return by_name;
}

static struct ruling judge_host(const struct judging *judging)
{
	struct verdict *verdict = judging->verdict;
	struct address_list listed = { 0 };
	if (verdict->to.kind == HOST_NAME && hosts_find(judging->facts->hosts, verdict->to.host, &listed))
		rename_listed(judging, &listed);
	if (verdict->to.kind == HOST_NAME)
		return (judging->request->is_by_address ? judge_name_at_address : judge_name)(judging, &listed);
	if (verdict->to.kind == HOST_ADDRESS)
		return judge_address(judging);
	verdict->addresses = destination_addresses(&verdict->to);
	return policy_judge(judging->policy, &verdict->to, false);
}

/*
 * Where nothing listens on the host's port, a missing rule is not what stops the client. A suite that polls for its own
 * server, by localhost or by the machine's name, must see a refusal, and go on waiting. A published port counts as
 * unused: its listener is jaild's own.
 */
static bool is_dead_port(const struct judging *judging, const struct ruling *ruling)
{
	const struct verdict_facts *facts = judging->facts;
	const struct destination *to = &judging->verdict->to;
	if (to->kind == HOST_NAME || !facts->published || judging->request->is_udp)
		return false;
	if (publications_hold(facts->published, to->port))
		return to->kind == HOST_LOCALHOST || (!ruling->allowed && is_own(judging, &to->address));
	return !ruling->allowed && facts->port_is_unused(facts->machine, to);
}

/* A name that no rule covers as it is typed may yet be allowed in full. An upstream proxy has no such search list. */
static bool needs_lookup(const struct judging *judging, const struct ruling *ruling)
{
	const struct verdict *verdict = judging->verdict;
	if (judging->request->resolution != RESOLUTION_ON_CALL || verdict->to.kind != HOST_NAME ||
	    verdict->addresses.count)
		return false;
	if (ruling->reason != REASON_NO_RULE || verdict->upstream)
		return ruling->allowed;
	return !policy_may_resolve(judging->policy, verdict->to.host) &&
	       search_list_may_ask_any(judging->policy, judging->facts->search_list, verdict->to.host);
}

static struct ruling judge_unix(const struct policy *policy, const struct verdict_request *request)
{
	if (!request->path[0])
		return policy_judge_datagrams(policy);
	struct ruling ruling =
	        request->path_is_foreign ? policy_judge_any_path(policy) : policy_judge_path(policy, request->path);
	if (ruling.rule)
		return ruling;
	if (request->is_datagram && policy_judge_datagrams(policy).allowed)
		return policy_judge_datagrams(policy);
	return request->path_is_foreign ? (struct ruling){ .reason = REASON_FOREIGN_PATH } : ruling;
}

void verdict_reach(const struct policy *policy, const struct verdict_request *request,
                   const struct verdict_facts *facts, struct verdict *out)
{
	struct policy for_udp;
	if (request->is_udp) {
		for_udp = policy_for_udp(policy);
		policy = &for_udp;
	}
	const struct judging judging = { policy, request, facts, out };
	out->to = request->to;
	out->addresses.count = 0;
	struct ruling ruling = request->path ? judge_unix(policy, request) : judge_host(&judging);
	bool may_go_upstream = !request->path && !request->skips_upstream && !request->is_udp;
	out->upstream = may_go_upstream ? upstream_for(facts->upstream, &out->to, request->is_plain_http) : NULL;

	out->action = ruling.allowed ? VERDICT_ALLOW : VERDICT_DENY;
	if (request->path && ruling.reason == REASON_LIBC) {
		out->action = VERDICT_REFUSE;
	} else if (!request->path && is_dead_port(&judging, &ruling)) {
		out->action = VERDICT_REFUSE;
		ruling = (struct ruling){ .reason = REASON_NO_RULE };
	} else if (!request->path && needs_lookup(&judging, &ruling)) {
		out->action = VERDICT_LOOK_UP;
	}
	out->reason = ruling.reason;
	out->culprit = ruling.culprit;
	out->is_quiet = policy_is_quiet(policy, &ruling);
	snprintf(out->rule, sizeof(out->rule), "%s", ruling.rule ? ruling.rule->text : "");
	struct request_site site = verdict_site(out, request, facts);
	out->has_request_rules = !request->path && !request->is_udp && request_rules_apply(policy, &site);
}

struct request_site verdict_site(const struct verdict *verdict, const struct verdict_request *request,
                                 const struct verdict_facts *facts)
{
	return (struct request_site){ &verdict->to, request->resolution == RESOLUTION_FOUND ? request->spelling : NULL,
		                      &verdict->addresses, facts->search_list, verdict->rule };
}

void verdict_reach_once(const struct policy *policy, const char *rule, const struct verdict_request *request,
                        const struct verdict_facts *facts, struct verdict *out)
{
	struct policy narrow = { .deny = policy->deny, .quiet = policy->quiet };
	ruleset_add_canonical(&narrow.allow, rule, &(struct fault){ 0 }); /* if that fails, nothing is allowed */
	ruleset_seal(&narrow.allow);
	verdict_reach(&narrow, request, facts, out);
	ruleset_free(&narrow.allow);
	if (out->action != VERDICT_DENY)
		out->rule[0] = '\0';
}

bool verdict_may_show(const struct policy *policy, const struct verdict_facts *facts, const char *typed,
                      const char *spelling, const struct address *address)
{
	enum address_class class = classify(address);
	struct ruleset allow = policy->allow;
	allow.view = VIEW_BOTH;
	bool is_spelled_out = ruleset_find_name(&allow, typed, 1, true) || ruleset_find_name(&allow, spelling, 1, true);
	if (class == CLASS_RESTRICTED || (class == CLASS_PRIVATE && !is_spelled_out && !policy->learning))
		return false;
	struct destination on_port_0 = destination_of_endpoint(&(struct endpoint){ *address });
	struct ruling ruling = policy_judge(policy, &on_port_0, false); /* only a rule that names no ports covers it */
	return !is_denied_by_rule(&ruling) && !facts->is_own_address(facts->machine, address);
}

struct event verdict_event(const struct verdict *verdict, const struct verdict_request *request)
{
	return (struct event){
		.route = request->is_udp ? ROUTE_UDP : ROUTE_SOCKET,
		.reason = verdict->reason,
		.subject = request->path ?: verdict->to.host,
		.port = verdict->to.port,
		.rule = verdict->rule,
		.culprit = verdict->culprit,
		.is_quiet = verdict->is_quiet,
	};
}
