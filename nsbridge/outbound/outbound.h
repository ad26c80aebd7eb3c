/* The parts of the bridge that an attempt works with. */
#pragma once

#include "ipc/events.h"
#include "ipc/notices.h"
#include "nsbridge/asking.h"
#include "nsbridge/dns/name_table.h"
#include "nsbridge/dns/resolver.h"
#include "nsbridge/host.h"
#include "nsbridge/inside_dial.h"
#include "nsbridge/permits.h"
#include "policy/secrets.h"

struct outbound {
	const struct dialler *dialler;
	const struct policy *policy;
	const struct secrets *secrets; /* without their values */
	struct verdict_facts facts;
	const struct host *host;
	struct resolver *resolver;
	struct name_table *names;
	struct inside_dialler *inside; /* NULL once the command has ended */
	struct events *events;
	struct notices *notices;
	struct name_checks *name_checks;
	struct permits *permits; /* NULL unless the rules can change */
	struct asking *asking;   /* NULL unless the user is to be asked */
};
