jaild-agent(1)

# NAME

jaild-agent - run Claude Code with its shell commands in a jail

# SYNOPSIS

*jaild agent* [_option_...] [*--*] *claude* [_argument_...]

# DESCRIPTION

*jaild agent* stands in for Claude Code's own sandbox, and switches that off. The
agent runs outside. Each shell command that it issues runs in one named jail,
which ends when the agent ends or is killed. A *cd*, and a server that is left in
the background, carry over to the next command. Files are confined as
*jaild-files*(7) says, and no proxy variables are set.

The jail is named after the working folder, unless *--name* is given. Its name,
its rules and their sources are printed at the start, unless *-q* is given. A denial
appears in the command's output, where the model reads it:

```
jaild: denied localhost:6379 to redis-cli; to allow it from outside the jail: jaild allow shop localhost:6379
```

The options are those of *run* in *jaild*(1), less *--keep-fd* and *--if-jailed*.
The exit status is the agent's. After a denial, *--on-deny fail* lets the agent go
on and *--on-deny kill* ends it, and both give 123.

jaild is Claude Code's shell prefix (CLAUDE_CODE_SHELL_PREFIX). It is tested with
Claude Code 2.1.358, and must run that program under a name that starts with
claude.

# SETTINGS

The rules of these files, of the options and of the variables in *jaild*(1) add up,
and deny beats allow. A file may be missing or empty. *--setting-sources* of
*claude* chooses among the first three. The rules are read once, at the start.

|[ *Source*
:[ *Where*
:[ *Trusted*
|  user
:  settings.json in ~/.claude or CLAUDE_CONFIG_DIR
:  yes
|  project
:  the working folder's .claude/settings.json
:  if *-c* names it
|  local
:  its .claude/settings.local.json, also at the top of the repository and of its main working tree
:  if *-c* names it
|  argument
:  *--settings* of *claude*, which must be JSON and not a file
:  yes
|  managed
:  managed-settings.json and managed-settings.d in /etc/claude-code; remote-settings.json beside the user's file
:  yes

*-c* with any other settings file adds its rules, as it does for *run*. These
differ from *run*:

- Only the sections *sandbox* and *permissions* give rules.
- The folders of *--add-dir* and *additionalDirectories* are writable.
- *allowManagedDomainsOnly* and *allowManagedReadPathsOnly* count only in managed
  settings.
- *excludedCommands* is ignored, with a warning. Nothing takes a command out of
  the jail, not even the model's dangerouslyDisableSandbox.
- Commands run without a question only if the settings set both *enabled* and
  *autoAllowBashIfSandboxed* to true, or Claude Code's permissions allow them.

jaild also switches off the PowerShell tool, and sessions in other processes.

# WHAT A PROJECT CAN GRANT

A project's files can allow any host and port, and deny anything, so read the
rules that are printed. They never supply *publish* or *parentProxy*, and cannot
switch file rules off. These count only if *-c* names the file, and otherwise get
a warning: unix sockets, *unixgram:\**, the silence of *quietlyDeniedDomains*, *allowGitConfig*, paths outside the
project, and an *allowRead* that has a wildcard or shows what a trusted source
hides.

The status is 125, and the agent does not start, if one of these could run a
command outside the jail.

In any settings
	CLAUDE_CODE_SHELL_PREFIX, there or in the environment. *sandbox.enabled* set
	to true in managed settings, which jaild cannot override.

In the arguments
	*--bg*, *--background*, *--tmux* and *--desktop*.

In a project's settings or .mcp.json, unless *-c* names the file
	A variable in *env* that makes programs load code, such as PATH, LD_PRELOAD,
	BASH_ENV or GIT_CONFIG_COUNT. A key that names a program or a source of
	plugins, such as *apiKeyHelper*, *headersHelper* or *extraKnownMarketplaces*.
	A hook that has *args* or uses PowerShell.

In a project's skills, subagents and commands, unless *-c* names the file or a folder above it
	Such a hook, an MCP server with *env* or a helper, and a plugin.

# HOOKS AND MCP SERVERS

|[ *A hook, status line or stdio MCP server from*
:[ *Runs*
|  user or managed settings, *--settings*, ~/.claude.json or managed-mcp.json
:  outside
|  a project's settings or .mcp.json
:  inside; outside if *-c* names the file
|  a skill, a subagent, a command, a plugin or *--mcp-config*
:  inside
|  anywhere, if it is a hook with *args*
:  outside

The command of *fileSuggestion* runs where a status line would.
What runs inside keeps its input, output and status, and a hook can still set
variables through CLAUDE_ENV_FILE. It needs rules for what it reaches and writes.
A command line or a server of your own does not get the variables that a project
sets.

# WHAT IS NOT JAILED

- The agent itself: its file and fetch tools, HTTP hooks, remote MCP servers and
  language servers. Only Claude Code's permissions limit them, and a project's
  settings apply to them as they do without jaild.
- Your own hooks, status line and MCP servers. One that runs the project's code,
  as *make lint* does, runs what a jailed command may have written.
- Your shell's start-up files and git, which Claude Code runs by itself.

# LIMITS

- The list of dangerous variables and keys cannot be complete: any program can
  give a variable a meaning, and a new release of Claude Code can add a key. For a
  project that may be hostile, jail the whole agent with *jaild run*.
- Settings and skills are checked only at the start, but Claude Code also loads
  them later. Its file tools can change them, and a jailed command can make a new
  skill in a subfolder. A hook with *args* that arrives so runs outside.
- The jail's TMPDIR is private, so the agent's file tools cannot see what a
  command writes there. /tmp is read-only. Pass files through the project.
- Commands inherit the agent's environment, and can read your home. Hide keys with
  *credentials* and *denyRead*.
- File rules are fixed at the start, so /add-dir makes nothing writable.
- After *jaild stop* the agent goes on, and each of its commands gives 125.
- The search for skills looks at 500,000 names, to a depth of 100. Beyond that it
  warns, or gives 125 within a folder of skills. More than 256 settings files,
  or 64 with *-c*, give 125.

# SEE ALSO

*jaild*(1), *jaild-jails*(7), *jaild-files*(7), *jaild-policy*(5)
