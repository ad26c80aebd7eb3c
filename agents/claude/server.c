#include "agents/claude/server.h"

#include "agents/attendant.h"
#include "agents/claude/mcp.h"
#include "common/json_fields.h"
#include "common/process.h"
#include "jaild/report/say.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>

/* While it starts, Claude Code cancels a question at once, without showing it. */
static const double UNSEEN_SECONDS = 1;
static const double RETRY_SECONDS = 0.5;

enum {
	RETRIES_MAX = 60,
};

struct server {
	struct mcp mcp;
	struct attendant attendant;
	ev_prepare sync;
	ev_tstamp shown;
	ev_timer retry;
	unsigned retries_left;
};

bool server_is_permitted(const struct sources *sources)
{
	for (const struct source *source = sources->items; source < sources->items + sources->count; source++)
		if (strcmp(source->path, MANAGED_SERVERS) == 0 ||
		    (source->kind == SOURCE_MANAGED && field_is_true(source->root, "disableSideloadFlags")))
			return false;
	return true;
}

json_t *server_describe(const char *program)
{
	uint64_t secret;
	if (getrandom(&secret, sizeof(secret), 0) != sizeof(secret))
		return NULL;
	return json_pack("{s:{s:{s:s, s:[s, o]}}}", "mcpServers", MCP_SERVER, "command", program, "args", SERVER_WORD,
	                 json_sprintf("%016" PRIx64, secret));
}

static void show(void *owner, const char *question, const char *const labels[ANSWERS])
{
	struct server *server = owner;
	server->shown = ev_time();
	mcp_ask(&server->mcp, question, labels);
}

static void hide(void *owner)
{
	mcp_withdraw(&((struct server *)owner)->mcp);
}

static void on_called(void *owner, json_t *call, const char *rule, const char *reason)
{
	attendant_ask(&((struct server *)owner)->attendant, call, rule, reason);
}

static void on_answered(void *owner, const enum user_answer *answer)
{
	struct server *server = owner;
	struct needs *needs = &server->attendant.needs;
	bool is_unseen = !server->attendant.has_had_a_turn && ev_time() - server->shown < UNSEEN_SECONDS;
	if (!answer && is_unseen && server->retries_left) {
		server->retries_left--;
		needs->is_showing = false;
		timer_restart(server->attendant.loop, &server->retry, RETRY_SECONDS);
		return;
	}
	if (answer)
		needs_answer(needs, *answer);
	else
		needs_put_off(needs);
}

static void on_retry(struct ev_loop *loop, ev_timer *timer, int events)
{
	ev_timer_stop(loop, timer);
}

static void before_waiting(struct ev_loop *loop, ev_prepare *sync, int events)
{
	struct server *server = sync->data;
	attendant_sync(&server->attendant, server->mcp.can_ask && !ev_is_active(&server->retry));
}

int server_main(pid_t agent)
{
	static struct server server = { .mcp = { on_called, on_answered, &server } };
	struct fault fault;
	json_auto_t *facts = agent_jail_fetch_facts(agent, &fault);
	if (!facts)
		return say_fault(&fault);
	static char work[PATH_MAX];
	int result = process_find_folder(agent, work);
	if (result < 0 && fault_set(&fault, -result, NULL, "cannot find the agent's working folder") < 0)
		return say_fault(&fault);
	struct attendant *attendant = &server.attendant;
	attendant->name = field_text(facts, "name");
	attendant->is_quiet = field_is_true(facts, "is_quiet");
	attendant->reply = mcp_reply;
	attendant->needs = (struct needs){ agent, work, show, hide, &server };
	if (!(attendant->loop = loop_new()) && fault_set(&fault, errno, NULL, "cannot start an event loop") < 0)
		return say_fault(&fault);
	if (attendant_start(attendant, &fault) < 0)
		return say_fault(&fault);
	mcp_start(&server.mcp, attendant->loop);
	server.retries_left = field_is_true(facts, "has_screen") ? RETRIES_MAX : 0;
	ev_init(&server.retry, on_retry);
	ev_prepare_init(&server.sync, before_waiting);
	server.sync.data = &server;
	ev_prepare_start(attendant->loop, &server.sync);
	ev_run(attendant->loop, 0);
	needs_end_turn(&attendant->needs);
	return EXIT_SUCCESS;
}
