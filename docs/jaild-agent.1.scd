jaild-agent(1)

# NAME

jaild-agent - run a coding agent under a jail's rules

# SYNOPSIS

*jaild agent* [_option_...] [*--*] *claude* [_argument_...]++
*jaild agent* [_option_...] [*--*] *codex*|*gemini*|*opencode* [_argument_...]++
*jaild trust* [*--yes* | *--forget*]

# DESCRIPTION

*jaild agent* runs Codex, Gemini CLI or OpenCode inside a jail: see *AGENTS THAT ARE JAILED
WHOLE*. Apart from that section and *SECRETS*, this page is about Claude Code.

*jaild agent* replaces Claude Code's own sandbox, and takes its rules from the same
settings. The agent runs outside, and all its shell commands run in one named jail,
which ends with it.

```
jaild agent -- claude
```

Claude Code's screen shows the rules at the start, and each denial after its command.
When a command needs more, you are asked there. The model is told the rules, where
temporary files go, how to ask, and why a path was refused. *-q* keeps rules and denials
off the screen, and hides nothing from the model.

The jail is named after the working folder. Files are confined as *jaild-files*(7) says,
so starting in your home or above it needs *--allow-write .* as well. Commands cannot
write the agent's program, or what *--settings*, *--mcp-config* and
*--plugin-dir* name. Tools write to private copies of their caches, unless you give
*--no-private-caches*.

The options are those of *run* in *jaild*(1), less *--keep-fd* and *--if-jailed*. The
exit status is the agent's, or 123 after a denial under *--on-deny fail* or *kill*.

jaild is tested with Claude Code 2.1.358, and warns of a newer one. The program's name
must start with claude.

# SECRETS

Under every agent, each well-known variable that is set is a secret, as
*jaild-secrets*(7) describes: commands get a stand-in, which works only for that variable's hosts. The
summary at the start lists them. A secret allows no host. A value of fewer than 20
bytes is taken for a placeholder and passed on as it is, unless *--secret* names it.

If ANTHROPIC_BASE_URL, OPENAI_BASE_URL, GOOGLE_GEMINI_BASE_URL or GITHUB_API_URL is set,
that server may have the matching key too. It needs https, unless it is on localhost.

The value is also replaced in your shell's start-up files and in ~/.env. Any other file
that holds it, such as a project's .env, needs *--deny-read*.

Claude Code's own key, such as ANTHROPIC_API_KEY, is unset for its commands, unless
*--secret* names it. With *credentials.preset* "none", commands get all these values
themselves.

# AGENTS THAT ARE JAILED WHOLE

```
jaild agent --allow localhost:5432 -- codex
```

A program named codex, gemini or opencode runs in one named jail with all its commands,
tools, hooks and servers. So whatever the agent may reach or read, they may too. jaild is
tested with Codex 0.177, Gemini CLI 0.72 and OpenCode 1.19.

The jail is named after the working folder, and files are confined as *jaild-files*(7)
says. Starting in your home or above it needs *--allow-write .* as well. The rules come
from the options, from *-c*, from *jaild saved* and from the lists below. No file of the
project's is read, so *jaild trust* plays no part.

## Hosts and folders

The hosts are allowed on port 443. The folders follow CODEX_HOME, GEMINI_CLI_HOME and the
XDG variables.

codex
	api.openai.com, auth.openai.com and chatgpt.com; ab.chatgpt.com is denied quietly. The
	folder ~/.codex, with the logins auth.json, .credentials.json and .env.

gemini
	generativelanguage.googleapis.com, cloudcode-pa.googleapis.com and
	oauth2.googleapis.com; play.googleapis.com is denied quietly. The folder ~/.gemini,
	with the logins oauth_creds.json, gemini-credentials.json, mcp-oauth-tokens.json and
	.env.

opencode
	opencode.ai, models.opencode.ai, api.anthropic.com, api.openai.com,
	generativelanguage.googleapis.com and openrouter.ai. The folders named opencode in
	~/.config, ~/.cache, ~/.local/state and ~/.local/share, and ~/.local/share/opentui. The
	logins are auth.json and mcp-auth.json in ~/.local/share/opencode.

If GOOGLE_GEMINI_BASE_URL is set for Gemini, or ANTHROPIC_BASE_URL or OPENAI_BASE_URL for
OpenCode, that server is allowed too. For a provider in the agent's own settings, which is
Codex's only way, name the host and the key:

```
jaild agent --allow llm.example.com:443 --secret LLM_KEY@llm.example.com -- codex
```

The agents also look for updates, plugins and tools on GitHub and in npm's registry.
That is denied unless you allow it, as with *--allow-request* and FETCH for your registry.
Codex shows its API key to chatgpt.com to list the models, and that host gets the stand-in.

## Settings

The agent sees its folders through private copies, as it does the caches of
*jaild-files*(7), even with *--no-private-caches*. What it or a command changes there is
kept for this working folder, and never reaches an agent that runs outside. A folder that
is missing is made on the host, empty. *--allow-write* _folder_ gives the jail the host's
own.

- Once the jail has changed a file, it no longer sees your changes to that file. To start
  afresh, remove the project's folder in $XDG_STATE_HOME/jaild/caches.
- Where there can be no overlay, the copy starts empty but for your settings and login,
  which are then read-only.
- What a setting links to is protected, for links up to two levels deep.
- Under Gemini, .env in the working folder is protected, since it can send your key
  elsewhere the next time that Gemini runs outside. No other jail protects it.
- A second agent in the same working folder has a second copy, with its own history.
- Codex and OpenCode get databases of their own, so OpenCode lacks the sessions that you
  have had outside.

## Logins

An API key in a variable is a secret. *A login file is not*: the agent must read it, so
every command can. A command can send its tokens to an allowed host or print them to the
model, and they give your account to whoever has them, also after the jail has ended. The
same holds for a key in the agent's settings, and for a login that you make in the jail.

jaild warns of each login that the host has, even with *-q*. *--deny-read* _file_ keeps
one out. Other agents' logins stay hidden. A login that holds only an API key can be masked
instead, by a file for *-c*:

```
{"credentials": {"files": [{"path": "~/.codex/auth.json", "mode": "mask",
  "extract": "KEY\\": \\"([^\\"]+)", "injectHosts": ["api.openai.com"]}]}}
```

Sign in outside the jail. A token that the agent renews in the jail is stored only in that
project's copy. If the provider then withdraws the old one, you must sign in again
elsewhere. *--allow-write* _file_ avoids that, but lets a command replace your login.

## Denials

A denial goes to the stderr of the process that met it, so the model reads it in the
command's output. *jaild allow* and *jaild watch* work from another terminal. Nobody is
asked in the agent's screen, and *-q* only leaves out the summary.

Lines that would go to the agent's terminal are printed when it has ended: up to 20
different ones, and a count of the rest.

## The agent's own sandbox

It cannot start in the jail, so jaild switches it off. Codex
gets *--no-daemon* and the sandbox mode danger-full-access, in which it asks before few
commands. Gemini gets GEMINI_SANDBOX=false. If you give Codex another *--sandbox*, or set
Gemini's *security.toolSandboxing*, commands fail.

If Codex's config.toml has *sandbox_mode* "read-only" outside any profile, the project is
read-only in the jail, unless you add *--allow-write .*

# QUESTIONS

Answer with *o*, *a*, *d* or *n*, and press Enter twice.

Once
	Until the agent exits. For a protected path, until the model's turn ends.

Always
	Also for each later agent in this working folder. *jaild saved* lists these rules.

Downloads only
	For port 443 of a host: the rule *FETCH* _host_ of *jaild-secrets*(7), now and for each
	later agent in this working folder. Any other request gets 403 and a denial line. You
	are asked again only if the model asks for the rule *\** _host_, which allows every
	request.

No
	You are not asked again in this run, unless the model asks. Escape denies all that
	waits, and the next command can ask again. For a server's port it is a no.

You are asked about these, one rule at a time:

A host, a port or a unix socket
	The connect waits for 60 seconds, and goes on after a yes. The question stays after
	that.

A folder, or a hidden or protected path
	After a command that has failed on it, as *git switch* does on a protected file that
	differs. The model waits for your answer for five minutes, and is told to try again.
	For /tmp it is told to use TMPDIR instead, and for what is protected outside the
	repository it must ask itself. A clone or worktree needs the folder above it.

A server's port
	If the server still listens when the model has finished, or starts within two minutes,
	on a port below 32768. A yes publishes it on the loopback.

What the model asks for
	With its tool mcp\_\_jaild\_\_ask, which does nothing but show the question.

For a command you are never asked about what a deny rule covers, restricted addresses,
UDP, the home as a whole or a folder of programs. Nobody is asked with *claude --print*, or under
*--on-deny fail* or *kill* about a connect. *jaild allow* settles a question from another
terminal, and under *--on-deny ask* so does *jaild watch*.

The questions come from an MCP server that jaild adds, in every permission mode. No
jailed hook can answer them. If you disable that server or managed settings rule it out,
use *jaild allow*. A project's MCP server that has given up while you were asked needs
/mcp to connect again.

# FILE AND FETCH TOOLS

Read, Write, Edit, Grep, WebFetch and the like run outside the jail, so a hook of jaild's
has the jail judge each call, in every permission mode. For a call beyond the rules you
are asked. A once is for that call, and an always saves a rule, which commands get too.
With no screen the call is denied. A denied write or fetch counts for *--log* and for
status 123, but ends no jail. Claude Code's own permissions still hold, so it may ask too.

- Your keys and tokens are the exception, since Claude Code also opens files by itself,
  as when a skill mentions one. jaild has it refuse those paths altogether, and it then
  also refuses a *cat*, *grep* or *ls* of one. A yes lets other programs read the path at
  once. After an always, the next start lifts that refusal too.
- Under request rules, WebFetch counts as a GET of its URL.
- Claude Code's plans, memory, scratch files, outputs and skills need no rule.
- Grep leaves out hidden names. Glob refuses a folder that holds a hidden one.
- Only commands can write private caches and /dev/shm, or read /proc.
- While a tool runs, a command that would put a link on its path waits for up to 10
  seconds, and then gets EBUSY.
- A project's hook can neither move a call beyond the rules nor change permissions.

# SETTINGS

The *sandbox* and *permissions* sections of these sources add up with jaild's options,
and deny beats allow. Claude Code's *--setting-sources* is obeyed.

Trusted
	settings.json in ~/.claude or CLAUDE_CONFIG_DIR, Claude Code's *--settings*, and the
	managed settings: managed-settings.json and managed-settings.d in /etc/claude-code, the
	output of their *policyHelper*, and remote-settings.json beside your own file.

The project's
	The working folder's .claude/settings.json and .claude/settings.local.json. The latter
	is also read at the top of the repository and of its main working tree.

They are read as for *run*, except:

- The folders of *--add-dir* and *additionalDirectories* are writable.
- *allowManagedDomainsOnly* and *allowManagedReadPathsOnly* count only in managed
  settings.
- A project's hosts are left out if other settings have *strictAllowlist*. All its
  grants are left out if managed settings or *--settings* set *allowUnsandboxedCommands* to
  false. If your own file does, its hosts need trust.
- Nothing takes a command out of the jail, neither *excludedCommands* nor the model's
  dangerouslyDisableSandbox.
- Commands run unasked only if both *enabled* and *autoAllowBashIfSandboxed* are true,
  or Claude Code's permissions allow them.

A restriction that you add to a file holds from the next command on, and a grant from the
next start. While a file does not parse, commands give 125.

/add-dir makes a folder writable at once. If you have it remembered, the next start needs
no trust for it. It lifts no protection, and follows no link that a command could have
made.

These give 125 at the start, since commands would not reach the jail:
CLAUDE_CODE_SHELL_PREFIX (which jaild sets itself), CLAUDE_CODE_SUBPROCESS_ENV_SCRUB, a
true *sandbox.enabled* in managed settings, and the arguments *--bg*, *--background*,
*--tmux* and *--desktop*. So do *policyHelpers*, and a *policyHelper* that fails or is
in remote settings. So does whatever skips jaild's hook: *--bare*, *--safe-mode*, their
variables, your own *disableAllHooks*, and managed settings that switch hooks off. A
project's *disableAllHooks* is overridden.

# TRUST

A project's files can restrict anything. Unasked, they can allow single hosts, names
under a registered domain such as \*.example.com, and 16 single local ports. They can
never publish a port, choose a proxy or switch file rules off. All else needs your
trust:

Grants
	Every host, networks, ranges of local ports, unix sockets, paths outside the project or
	hidden by others, *allowGitConfig*, *credentials.preset*, *autoAllowBashIfSandboxed*
	and *quietlyDeniedDomains*.

What runs outside the jail
	Variables that load code, redirect the agent's key or name a place, such as PYTHONPATH
	or ANTHROPIC_BASE_URL. Keys that name a program, such as *apiKeyHelper*. Plugins. Hooks
	that have *args*, use PowerShell, send a request or call an MCP tool. MCP servers that
	get a hidden variable, or that a skill gives *env* or a helper.

On a terminal, *jaild agent* lists these and asks once, and again only when they change.
With no terminal, or after a no, grants are left out with a warning, and what would run
outside gives status 125.

*jaild trust*
	List what the project asks for, and ask. The status is 1 unless the answer is yes or
	nothing needs trust. *--yes* agrees without a question, and *--forget* drops the
	answers, which are kept in $XDG_STATE_HOME/jaild/trust.

*jaild agent -c* _path_
	Trust one of the project's files, or the skills in a folder, for one run.

# HOOKS, SERVERS AND SKILLS

A hook, status line, *fileSuggestion* or stdio MCP server runs outside the jail if it
comes from trusted settings, a file of *-c*, ~/.claude.json or managed-mcp.json, or is a
hook with *args*. Those of a project, a skill, a plugin or *--mcp-config* run inside,
and need rules for what they reach and write. A hook there can still set variables
through CLAUDE_ENV_FILE.

Since a skill's hooks can run outside, jaild checks skills at the start, and commands
cannot change them. Once an unchecked folder of skills may be loaded, as after a *git
clone*, the model can call only your own skills and those at the top of the project, and
only if they have no *paths*. You can still type built-in skills and those of plugins.
Start the agent again to have the new ones checked.

The PowerShell tool and sessions in other processes are switched off. So is
EnterWorktree, which would load settings that a command can have written: use
*claude --worktree* instead.

# WHAT IS NOT JAILED

- WebSearch, files that you mention with @, remote MCP servers and language servers. Only
  Claude Code's permissions limit them.
- Your own hooks and servers, your shell's start-up files, and the git that Claude Code
  runs by itself. A hook that runs *make lint* runs what a jailed command may have
  written.

For a project that may be hostile, jail the whole agent with *jaild run*.

# LIMITS

- 64 questions can be open, and a further need is denied. After 4,096 answers of no,
  nothing more is asked. The screen shows ten denials for each command.
- After *jaild stop* the agent goes on, and each of its commands gives 125.
- The list of dangerous variables and keys cannot be complete.
- Trust is checked only at the start. A *git pull* outside, or a write that you allow,
  can later change settings, skills and trusted scripts, and a hook with *args* that
  arrives so runs outside. A new worktree of *claude --worktree* is not checked either,
  though an earlier session can have committed its settings.
- Claude Code opens some files with no hook: it tells the model whether an Edit's text
  is there, and loads what a skill or a CLAUDE.md mentions or links to. That is closed for
  the keys that exist at the start. For what a deny rule hides, only edits
  and plain imports are closed, and only for 96 KiB of paths that are hidden at the start
  and hold nothing writable. To close the rest, put Read(_path_) in *permissions.deny*.
- WebFetch is judged by name, with no lookup. It follows a redirect that adds or drops
  "www." unless a deny rule covers that host. Request rules do not see where a redirect
  within the host leads.
- Another jail in the same project can swap a link while a tool runs.
- If Claude Code rejects your *--settings* as invalid, it drops jaild's hook with them.
- Commands inherit the agent's other variables. Protect tokens with *--secret* or
  *credentials.envVars*. An entry that you add later does not hold for *jaild exec*.
- The search for skills covers 500,000 names to a depth of 100, but not .git and
  node_modules. Skills beyond it count as unchecked.
- A folder of skills beyond those limits gives 125. So do more than 256 settings files (64 with
  *-c*), 1,000 requests for trust, or a *policyHelper* that exceeds 120 seconds or 4
  MiB.

# SEE ALSO

*jaild*(1), *jaild-jails*(7), *jaild-files*(7), *jaild-policy*(5), *jaild-secrets*(7)
