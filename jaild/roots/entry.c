#include "jaild/roots/entry.h"

#include "policy/masking.h"

#include <errno.h>
#include <string.h>

static void mask_list(const struct secrets *secrets, char **list)
{
	for (; list && *list; list++)
		mask(secrets, EVERY_SECRET, *list, strlen(*list));
}

/* A secret's variable is set by name too, since whoever runs `jaild exec` may lack it, or have another value there. */
int entry_revise(void *owner, char **arguments, char **variables, struct new_variables *out, struct fault *fault)
{
	struct roots *roots = owner;
	const struct secrets *secrets = &roots->options->settings.secrets;
	mask_list(secrets, arguments);
	mask_list(secrets, variables);
	FILE *list = open_memstream(&out->text, &out->length);
	if (!list)
		return fault_no_memory(fault);
	for (const struct secret *secret = secrets->items; secret < secrets->items + secrets->count; secret++)
		if (secret->is_variable)
			fprintf(list, "%s=%.*s%c", secret->name, BYTES_ARGS(secret->forms[0].stand_in), '\0');
	bool is_whole = roots_put_variables(roots, variables, list) && !ferror(list);
	return fclose(list) == 0 && is_whole ? 0
	                                     : fault_set(fault, errno, "starting the jail anew",
	                                                 "cannot write the jail's roots in %s", roots->path);
}
