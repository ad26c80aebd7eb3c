/*
 * The command's filter is made of the parts that its jail needs. Each is compiled by itself, and they are joined in
 * this order when the filter is loaded: a call that one part would allow goes on to the next.
 */
#pragma once

enum filter_part {
	FILTER_ALWAYS,
	FILTER_NO_UNIX_DATAGRAMS,
	FILTER_SERVERS,        /* the gate must know of servers inside, for published ports or for UDP rules */
	FILTER_CHILD_HANDLERS, /* a signal can fail a stopped call on this kernel */
	/* The rest come only with file rules. */
	FILTER_NO_LANDLOCK,
	FILTER_FILE_RULES,
	FILTER_REMOVALS,          /* the command may remove an allowed path that it makes, or the next part is wanted */
	FILTER_ATTRIBUTES,        /* an option must see every denied write */
	FILTER_SHARED_IPC,        /* there is no IPC namespace */
	FILTER_SHARED_PIDS,       /* there is no pid namespace */
	FILTER_KILL_OF_OWN_GROUP, /* Landlock does not stop signals */
	FILTER_ANY_KILL,          /* both of the last two hold */
	FILTER_FOREGROUND,        /* the command has the user's terminal, and a pid namespace */
	FILTER_PARTS,
};
