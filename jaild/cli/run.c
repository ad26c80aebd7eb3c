/* jaild run: one command in a jail of its own. */
#include "common/exit_status.h"
#include "common/fd.h"
#include "common/json_fields.h"
#include "gate/presence.h"
#include "jaild/cli/commands.h"
#include "jaild/control/address.h"
#include "jaild/control/client.h"
#include "jaild/launcher.h"
#include "jaild/report/closed_sockets.h"
#include "jaild/report/say.h"
#include "jaild/stand_in.h"

/* A jail's name check is fixed at its start. One that is learning lets every name through. */
static bool outer_jail_checks_names_strictly(void)
{
	AUTO_CLOSE int fd = presence_open_status();
	json_auto_t *rules = control_read_document(fd, &(struct fault){ 0 });
	return field_is_true(rules, "check_tls_name") && json_is_false(json_object_get(rules, "learning"));
}

/* What the options or settings restrict and the outer jail might not, or NULL. Grants and reports may lapse. */
static const char *find_restriction(const struct options *options)
{
	const struct settings *settings = &options->settings;
	const struct {
		bool is_asked_for;
		const char *name;
	} restrictions[] = {
		{ settings->policy.deny.count,
		  (getenv("JAILD_DENY") ?: "")[0] ? "a deny rule, such as those of JAILD_DENY," : "a deny rule" },
		{ policy_has_request_rules(&settings->policy), "a request rule" },
		{ settings->secrets.count, "a secret" },
		{ settings->managed.is_set, "allowManagedDomainsOnly" },
		{ options->files.confines, "file rules" },
		{ options->user.is_set, "--user" },
		{ options_fail_on_denial(options), "--on-deny fail or kill" },
		{ options->hide_host_ports, "--hide-host-ports" },
		{ options->upstream.at.port || settings->names_upstream, "--upstream-proxy or parentProxy" },
		{ options->name_checking == NAME_CHECKING_STRICT && !outer_jail_checks_names_strictly(),
		  "--check-tls-name or requireHostMatch" },
	};
	for (size_t i = 0; i < COUNT(restrictions); i++)
		if (restrictions[i].is_asked_for)
			return restrictions[i].name;
	return NULL;
}

static int run_in_outer_jail(const struct options *options)
{
	struct fault fault;
	const char *restriction = find_restriction(options);
	if (restriction) {
		fault_set(&fault, 0, "running it outside the jail, or without that",
		          "this is already a jail, and --if-jailed run cannot enforce %s in it", restriction);
		return say_fault(&fault);
	}
	say("this is already a jail: %s runs under its rules, and this jaild's options have no effect",
	    options->operands[0]);
	return front_end_execute(options->operands);
}

int run_in_new_jail(struct options *options, int listener)
{
	struct fault fault;
	struct ending ending;
	struct closed_sockets closed =
	        closed_sockets_find(options->keep_fds, options->keep_fd_count, options->files.confines);
	if (launcher_run(options, options->name ? &(struct naming){ listener } : NULL, &ending, &fault) < 0)
		return say_fault(&fault);
	if (!options->quiet && !(ending.denied && options->on_deny == ON_DENY_KILL))
		closed_sockets_mention(&closed, ending.status);
	return ending.denied && options_fail_on_denial(options) ? STATUS_DENIED : stand_in_end(ending.status);
}

int run_main(struct options *options)
{
	struct fault fault;
	if (!options->operand_count)
		return say_usage("no command to run", "jaild run --allow localhost:5432 -- COMMAND [ARG...]");
	if (options->if_jailed == IF_JAILED_RUN && presence_is_jailed())
		return run_in_outer_jail(options);
	int listener = options->name ? address_claim(options->name, 0, &fault) : 0;
	return listener < 0 ? say_fault(&fault) : run_in_new_jail(options, listener);
}
