jaild-agent(1)

# NAME

jaild-agent - run Claude Code with its shell commands in a jail

# SYNOPSIS

*jaild agent* [_option_...] [*--*] *claude* [_argument_...]

*jaild trust* [*--yes* | *--forget*]

# DESCRIPTION

*jaild agent* stands in for Claude Code's own sandbox, and switches that off. The
agent runs outside. Each shell command that it issues runs in one named jail,
which ends when the agent ends or is killed. A *cd*, and a server that is left in
the background, carry over to the next command. Files are confined as
*jaild-files*(7) says. The working folder is writable, so in your home, above it or
in / the agent starts only with a rule that names it, as *--allow-write .* does.

Commands do not get the agent's own key, such as ANTHROPIC_API_KEY, nor settings
that hold it, unless *credentials.preset* is "none". They cannot write the agent's
program, its temporary folders, or what *--settings*, *--mcp-config* and
*--plugin-dir* name.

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
Claude Code 2.1.358, and warns if *claude --version* gives a newer one. It must run
that program under a name that starts with claude.

# SETTINGS

The rules of these files, of the options and of the variables in *jaild*(1) add up,
and deny beats allow. A file may be missing or empty. *--setting-sources* of
*claude* chooses among the first three.

|[ *Source*
:[ *Where*
:[ *Trusted*
|  user
:  settings.json in ~/.claude or CLAUDE_CONFIG_DIR
:  yes
|  project
:  the working folder's .claude/settings.json
:  no
|  local
:  its .claude/settings.local.json, also at the top of the repository and of its main working tree
:  no
|  argument
:  *--settings* of *claude*
:  yes
|  managed
:  managed-settings.json and managed-settings.d in /etc/claude-code, or the output of their *policyHelper*; remote-settings.json beside the user's file
:  yes

*-c* with any other settings file adds its rules, as it does for *run*. These
differ from *run*:

- Only the sections *sandbox* and *permissions* give rules.
- The folders of *--add-dir* and *additionalDirectories* are writable.
- *allowManagedDomainsOnly* and *allowManagedReadPathsOnly* count only in managed
  settings.
- A project's hosts are left out if other settings have *strictAllowlist*. All its
  grants are if managed settings or *--settings* set *allowUnsandboxedCommands* to
  false. If your own file sets that, each of its hosts needs trust.
- An allow rule that jaild cannot read is left out, with a warning.
- *excludedCommands* is ignored, with a warning. Nothing takes a command out of
  the jail, not even the model's dangerouslyDisableSandbox.
- Commands run without a question only if the settings set both *enabled* and
  *autoAllowBashIfSandboxed* to true, or Claude Code's permissions allow them.

jaild also switches off the PowerShell tool, sessions in other processes, and the
EnterWorktree tool, after which Claude Code would take settings that a command can
have written. To work in a worktree, start *jaild agent* there, or use
*claude --worktree*. If the worktree that this names exists already, its files count
as the project's.

# CHANGES TO THE SETTINGS

Before each command, jaild looks whether one of these files or a file of *-c* has
changed or appeared. The paths, hosts and variables that it newly denies hold for that
command, and *jaild status* lists the paths and hosts. A new file rule also
holds for what is running, and a newly denied host loses its connections.

Only restrictions are taken up. A grant, an exception to a denial, and the removal of
a rule need a new start; for hosts, *jaild allow* and *jaild forget* work at once.

While a file does not parse, each command gives 125 and says which file it is. The
agent goes on, and its commands work again once the file is mended or removed.

# SKILLS THAT APPEAR LATER

When Claude Code reads or edits a file, it loads the .claude/skills of each subfolder
above that file. A skill's hooks can run outside the jail, so jaild checks the folders
of skills at the start, and commands cannot change them.

A command can make a new one, as *git clone* may. Once one has, or the agent has used a
file below another unchecked folder, a hook of jaild's refuses each call of a skill that
might come from there. That holds in every permission mode, for the rest of the session:

|[ *A skill or command*
:[ *The model can call it*
:[ *You can type it*
|  of your own, in ~/.claude
:  yes, unless it has *paths*
:  yes
|  at the top of the project
:  yes, unless it has *paths*
:  likewise
|  built in, or of a plugin
:  no
:  yes
|  in any other folder
:  no
:  no

Start the agent again to have the new skills checked. A project's *disableAllHooks*
is overridden. Your own stays, and keeps the hooks of skills from running too.

# TRUST

Unasked, a project's files can restrict anything, and show again a part of the
project that they have hidden. They can allow single hosts, names under a registered domain such
as \*.example.com, and 16 single ports of this machine. They never supply *publish*
or *parentProxy*, and cannot switch file rules off. All else needs your trust:

Grants
	Every host, networks, ranges of local ports, unix sockets and *unixgram:\**.
	Paths outside the project, and those that others hide. *allowGitConfig*,
	*credentials.preset*, *autoAllowBashIfSandboxed*, and the silence of
	*quietlyDeniedDomains*.

What runs outside the jail
	In the settings or .mcp.json: a variable in *env* that makes programs load
	code, redirects the agent's key or may name a place, such as PYTHONPATH,
	ANTHROPIC_BASE_URL or ASDF_DIR. A server that is given a variable which
	commands do not get. A key that names a program or a source of plugins, such as
	*apiKeyHelper* or *extraKnownMarketplaces*. A hook that has *args*, uses
	PowerShell, sends a request or calls an MCP tool. In skills, subagents and commands: such a hook, an MCP server with
	*env* or a helper, and a plugin.

On a terminal, *jaild agent* lists these and asks once, before the agent starts.
It asks again only about an entry that is new or has changed. Commands cannot
write a script of the project that a trusted setting names, but a change from
outside brings no question. With no terminal, or after a no, a grant is
left out with a warning, and what would run outside gives status 125.

*jaild trust*
	List what the working folder's project asks for and, on a terminal, ask. The
	answer replaces the earlier ones. The status is 1 unless it is yes, or there
	is nothing to trust.

*jaild trust --yes*
	Say yes without a question.

*jaild trust --forget*
	Drop the answers for this folder.

*jaild agent -c* _path_
	Trust one of the project's files, or the skills in a folder, for one run.

The answers for each working folder are a file in $XDG_STATE_HOME/jaild/trust,
which neither commands nor the agent's Edit and Write tools can change.

These give status 125 whatever you trust, since commands would not reach the jail:

- CLAUDE_CODE_SHELL_PREFIX or CLAUDE_CODE_SUBPROCESS_ENV_SCRUB, in any settings or
  in the environment.
- *sandbox.enabled* set to true in managed settings, which jaild cannot override.
- The arguments *--bg*, *--background*, *--tmux* and *--desktop*.

So does a *policyHelper* that fails, one in remote settings, and *policyHelpers*.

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

- The agent itself: its file and fetch tools, remote MCP servers and
  language servers. Only Claude Code's permissions limit them, and a project's
  settings apply to them as they do without jaild.
- Your own hooks, status line and MCP servers. One that runs the project's code,
  as *make lint* does, runs what a jailed command may have written.
- Your shell's start-up files and git, which Claude Code runs by itself.

# LIMITS

- The list of dangerous variables and keys cannot be complete: any program can
  give a variable a meaning, and a new release of Claude Code can add a key. For a
  project that may be hostile, jail the whole agent with *jaild run*.
- Settings are checked for what needs trust only at the start, but Claude Code also
  loads them later. Its file tools, or a *git pull* outside, can change them and the
  skills that were checked. A hook with *args* that arrives so runs outside.
- A worktree that *claude --worktree* makes anew is not checked. Its settings come
  from a commit, which a command of an earlier session can have made.
- Commands inherit the agent's other variables. Unset those that hold secrets with
  *credentials.envVars*.
- Grants are fixed at the start, so /add-dir makes nothing writable. A variable that
  is denied later is unset for the agent's commands, but not for *jaild exec*.
- After *jaild stop* the agent goes on, and each of its commands gives 125.
- The search for skills looks at 500,000 names, to a depth of 100, and passes over
  .git and node_modules. Skills that it does not reach count as unchecked. A folder of
  skills that is larger gives 125. So do more than 256 settings files, 64 with *-c*,
  or 1,000 requests for trust.
- A *policyHelper* runs once, for at most 120 seconds and 4 MiB of output.

# SEE ALSO

*jaild*(1), *jaild-jails*(7), *jaild-files*(7), *jaild-policy*(5)
