#include "gate/files/one_core.h"

#include <string.h>

static int unbind(pid_t thread)
{
	cpu_set_t any;
	return sched_setaffinity(thread, sizeof(any), memset(&any, 0xff, sizeof(any)));
}

static bool has_cores(pid_t thread, const cpu_set_t *cores)
{
	cpu_set_t found;
	return sched_getaffinity(thread, sizeof(found), &found) == 0 && CPU_EQUAL(&found, cores);
}

void one_core_init(struct one_core *core)
{
	if (sched_getaffinity(0, sizeof(core->unbound), &core->unbound) < 0 || unbind(0) < 0)
		return;
	bool was_unbound = has_cores(0, &core->unbound);
	if (!was_unbound)
		sched_setaffinity(0, sizeof(core->unbound), &core->unbound);
	core->is_wanted = was_unbound && CPU_COUNT(&core->unbound) > 1;
}

bool one_core_enter(const struct one_core *core, pid_t caller)
{
	cpu_set_t here = { 0 };
	if (!core->is_wanted || !has_cores(caller, &core->unbound))
		return false;
	CPU_SET((unsigned)sched_getcpu(), &here);
	if (sched_setaffinity(caller, sizeof(here), &here) < 0)
		return false;
	sched_setaffinity(0, sizeof(here), &here);
	return true;
}

void one_core_leave(pid_t caller)
{
	unbind(caller);
	unbind(0);
}
