/* jaild start: a named jail with no command. */
#include "jaild/cli/commands.h"
#include "jaild/control/address.h"
#include "jaild/detached.h"
#include "jaild/report/say.h"

int start_main(struct options *options)
{
	if (options->operand_count)
		return say_usage("start takes one name, and no command",
		                 "jaild start NAME [OPTION...], and then jaild exec NAME -- COMMAND");
	struct fault fault;
	struct detached jail;
	int listener = address_claim(options->name, 0, &fault);
	if (listener < 0 || detached_start(&jail, options, &listener, NULL, &fault) < 0)
		return say_fault(&fault);
	return EXIT_SUCCESS;
}
