#include "jaild/cli/commands.h"

#define VARIABLES "JAILD_ALLOW, JAILD_DENY, JAILD_CONFIG and JAILD_PUBLISH merge with the options.\n"
#define STATUSES "Exit status: the command's own; 123 denied; 125 jaild failed; 126 cannot run;\n127 not found.\n"

const struct command_entry commands[] = {
	{ "run", COMMAND_RUN, run_main, " [OPTION...] [--] COMMAND [ARG...]",
	  "runs COMMAND with no network but what the rules allow", "jaild, jaild-policy, jaild-files",
	  VARIABLES "JAILD_IF_JAILED is the default for --if-jailed.\n" STATUSES },
	{ "agent", COMMAND_AGENT, agent_main, " [OPTION...] [--] claude [ARG...]",
	  "runs Claude Code, with all its shell commands in one jail", "jaild-agent",
	  "--confine-files is always on.\n" VARIABLES "So do the rules in Claude Code's own settings.\n" },
	{ "trust", COMMAND_TRUST, trust_main, " [--yes] [--forget]",
	  "shows what this project's settings ask for, and keeps your answer", "jaild-agent" },
	{ "probe", COMMAND_PROBE, probe_main, " [--wait SECONDS] HOST:PORT|unix:PATH",
	  "connects once; prints up, down or denied; exits 0, 1 or 123", "jaild" },
	{ "check", COMMAND_CHECK, check_main, " [OPTION...] [DESTINATION...]",
	  "prints the merged rules, or the verdict on each destination", "jaild, jaild-policy, jaild-files",
	  "A destination is HOST:PORT, udp:HOST:PORT, unix:PATH, unixgram:*, read:PATH or\n"
	  "write:PATH. It exits 123 if one is denied.\n"
	  "JAILD_ALLOW, JAILD_DENY and JAILD_CONFIG merge with the options.\n" },
	{ "doctor", COMMAND_PLAIN, doctor_main, "", "says whether a jail can start here and, if not, the fix",
	  "jaild" },
	{ "start", COMMAND_START, start_main, " NAME [OPTION...]",
	  "opens a named jail, which lives until it is stopped", "jaild-jails", VARIABLES },
	{ "exec", COMMAND_EXEC, exec_main, " NAME [--keep-fd N] [--] COMMAND [ARG...]",
	  "runs COMMAND in a named jail; what that leaves running stays", "jaild-jails", STATUSES },
	{ "stop", COMMAND_PLAIN, stop_main, " NAME", "ends all that runs in a named jail", "jaild-jails" },
	{ "list", COMMAND_SHOWS, list_main, " [--json]", "prints your named jails", "jaild-jails" },
	{ "status", COMMAND_SHOWS, status_main, " [--json] [NAME]",
	  "prints a jail's rules, recent denials and open connections", "jaild-jails",
	  "Inside a jail, with no NAME, it prints that jail's rules.\n" },
	{ "allow", COMMAND_PLAIN, allow_main, " NAME RULE...", "adds allow rules to a jail while it runs",
	  "jaild-jails, jaild-policy" },
	{ "deny", COMMAND_PLAIN, deny_main, " NAME RULE...",
	  "adds deny rules, and cuts the connections that they cover", "jaild-jails, jaild-policy" },
	{ "forget", COMMAND_PLAIN, forget_main, " NAME RULE...", "takes rules back, and cuts what is no longer allowed",
	  "jaild-jails" },
	{ "publish", COMMAND_PLAIN, publish_main, " NAME [ADDR:]HOST_PORT[:JAIL_PORT]",
	  "opens a port of the host to a server inside", "jaild-jails", "It also takes a range, such as 3000-9999.\n" },
	{ "watch", COMMAND_SHOWS, watch_main, " [--json] NAME",
	  "shows attempts as they happen, and answers --on-deny ask", "jaild-jails" },
	{ NULL },
};
