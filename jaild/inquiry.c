/* The part of front_end.h with which an agent's helpers have the jail judge a path or a host. */
#include "common/fd.h"
#include "common/text.h"
#include "jaild/control/client.h"
#include "jaild/front_end.h"
#include "policy/files/real_path.h"

#include <errno.h>
#include <string.h>

/* Never 0 for a name. */
static uint64_t number_for(const char *name)
{
	return name ? strtoull(text_hash(name, (char[TEXT_HASH_SIZE]){ "" }), NULL, 16) ?: 1 : 0;
}

static struct tool_use use_of(const struct agent_tool_call *call)
{
	return call ? (struct tool_use){ number_for(call->caller), number_for(call->id) } : (struct tool_use){ 0 };
}

json_t *agent_jail_inquire_for(pid_t starter, const struct agent_tool_call *call, const char *subject,
                               struct fault *fault)
{
	bool is_refused = call && call->is_refused;
	struct message question = { MSG_INQUIRE_HOST, .inquire_host = { subject, use_of(call).call, is_refused } };
	bool is_write = text_starts_with(subject, "write:/");
	struct real_path real;
	if (is_write || text_starts_with(subject, "read:/")) {
		real_path_find("/", strchr(subject, '/'), NULL, &real);
		if (real.obstacle && real.obstacle != ENOTDIR && real.obstacle != EACCES) {
			fault_set(fault, real.obstacle, NULL, "cannot follow '%s'", strchr(subject, '/'));
			return NULL;
		}
		question = (struct message){ MSG_INQUIRE_PATH, .inquire_path = { 0, real.text, is_write, real.type,
			                                                         is_refused, use_of(call) } };
	}
	int control = control_connect_to_agents(starter, fault);
	json_t *rulings = control_fetch(&control, &question, fault);
	if (!rulings || json_array_size(rulings))
		return rulings;
	json_decref(rulings);
	fault_set(fault, 0, NULL, "the jail is too busy to judge %s", subject);
	return NULL;
}

json_t *agent_jail_inquire(pid_t starter, const char *subject, struct fault *fault)
{
	json_auto_t *rulings = agent_jail_inquire_for(starter, NULL, subject, fault);
	return json_incref(json_array_get(rulings, 0));
}

bool ruling_has_reason(json_t *ruling, enum reason reason)
{
	return ruling && json_integer_value(json_object_get(ruling, "reason")) == reason;
}

int agent_jail_release(pid_t starter, const struct agent_tool_call *call, struct fault *fault)
{
	int control = control_connect_to_agents(starter, fault);
	return control_send(&control, &(struct message){ MSG_RELEASE_PATHS, .release_paths = use_of(call) }, 1, fault);
}
