jaild-files(7)

# NAME

jaild-files - how jaild confines files

# DESCRIPTION

With file rules, a command can write only in its working folder and TMPDIR. It can read
everything but your keys, and cannot reach your other processes.

```
$ jaild run --private-caches --deny-read '**/.env' -- npm test
$ jaild run --confine-files -- sh -c 'echo >>~/notes'
jaild: denied writing /home/a/notes to sh; to allow it: --allow-write /home/a/notes
$ jaild check --confine-files write:./build
allow write:/home/a/app/build (by default, for /home/a/app)
```

File rules are on under *jaild agent*, when a settings file has a *filesystem* or
*credentials* section, and with any of the first six options below. If they cannot be
enforced, the command does not run.

*--confine-files*
	Use the defaults.

*--private-caches*
	Also let tools write to private copies of their caches. This is the default under
	*jaild agent*, where *--no-private-caches* turns it off.

*--allow-write* _path_
	Also make _path_ writable.

*--deny-write* _path_
	Keep _path_ read-only, whatever allows it.

*--deny-read* _path_
	Hide _path_, so that it can be neither read nor written.

*--allow-read* _path_
	Make _path_ readable within one that is hidden.

*--no-confine-files*
	Ignore the file rules of settings files.

# RULES

A rule covers its path and all below it. The path need not exist yet. It may be relative
to the working folder or start with ~/, but not with a variable or ~_user_.

For reads the more specific path wins, and *--allow-read* wins a tie. A writable folder
below a hidden one stays usable, so *--deny-read ~* spares a project in the home.

In a pattern, \*, ? (one byte) and [] match within a name, dot files included. \*\*
matches any number of folders, but enters no link, /proc or /sys, and \*\*.pem means
\*\*/\*.pem. Patterns are matched at the start, and a named jail matches those of deny
rules again before each command. A *--deny-write* pattern also keeps matching names from
being made, though not from arriving inside a renamed folder.

Links are judged by where they lead. An allow rule that leads through a link in a
writable folder is left out with a warning, since an earlier command could have planted
the link. So is a link that an allow rule's pattern matches, or that *allowWrite* names.
Name the target instead.

# DEFAULTS

Besides the working folder, these are writable:

- The git folder of the repository that you work in, so that you can commit from a
  subfolder or worktree, unless it is another user's or lies at or above the home.
- TMPDIR. Unless a rule makes yours writable, jaild sets it (and TMPPREFIX and
  TMUX_TMPDIR) to /tmp/jaild-_uid_/_hash_, a lasting folder of the host's for each
  working folder, which other jails cannot see. It uses /var/tmp if only that is on a
  disk, and /dev/shm as a last resort. Java is sent there by JAVA_TOOL_OPTIONS, of which
  it prints a line, and Chromium's crash reports by BREAKPAD_DUMP_LOCATION. Any other
  program that ignores TMPDIR needs *--allow-write /tmp*.
- XDG_RUNTIME_DIR. If yours is set and no rule makes it writable, jaild sets it to a
  folder that ends with the jail. Before each command, that gets a link to each socket in
  the first three levels of yours. A rule for a socket names the host's path.
- The jail's own /dev/shm and pseudo-terminals, /dev/null, zero, full, random, urandom
  and tty, inherited descriptors, and /proc but for the kernel's settings. A rule for
  /dev/shm means the host's.

Any other device needs a rule for a path in /dev, such as *--allow-write /dev/dri* for a
GPU. A rule for /dev itself opens all but disks, keyboards included, and so does
*--learn*.

The jail has its own pids and IPC objects. Logs give the pids outside. The kernel's
keyring gives ENOSYS, so Kerberos needs a cache in a file. Most containers allow less
isolation, and *jaild doctor* says what is lacking.

# PRIVATE CACHES

With *--private-caches*, tools find your caches warm and writable. What they write is
kept for this working folder, and never reaches your own caches:

```
any tool     ~/.cache
JavaScript   npm, npx, pnpm, Yarn, Bun, Corepack, Playwright
Python       pip, uv with its tools and Pythons, pre-commit
Rust         ~/.cargo, so cargo install stays in the jail too
Go           builds, modules, checksums, telemetry
Java         ~/.m2, and ~/.gradle without the host's daemons
Ruby         ~/.bundle, BUNDLE_PATH, GEM_HOME, and the gems of
             the user, rbenv, asdf and mise
```

jaild follows the variables that move a cache, as they are when the jail starts, and
also *go env -w*, and *cache* and *store-dir* in your settings for npm and pnpm. Keys in a
cache stay hidden, and deny rules hold. A cache that a rule makes writable is the host's.
If the jail started with that rule, *jaild forget* leaves the cache read-only.

If a cache is missing or hidden, jaild points the tool's variable at a substitute in
/tmp/jaild-_uid_/caches, which exists only in the jail. A program that drops the variable
is then denied the usual path, and pnpm outside asks to rebuild a node_modules that was
made from a substitute. To avoid both, make the empty folder yourself.

On the host, uv, pnpm, Bun and Yarn install files as hard links to their caches. Before
the jail writes to such a file, jaild replaces it by a copy. A change to its mode or times
alone still reaches the cache.

*jaild status* gives the place and the size, below $XDG_STATE_HOME/jaild/caches. Nothing
limits the size. To clear the caches of all projects, end their jails and run:

```
chmod -R u+rwX ~/.local/state/jaild/caches
rm -r ~/.local/state/jaild/caches
```

A cache is an overlay, and differs from a folder in these ways:

- Jails that run at once in one working folder have separate copies.
- What the host changes in a cache may show only in the next jail.
- Packages are copied into the project, not linked. What refers to a package that only the
  jail has, as Yarn's .pnp.cjs can, needs another install to work outside.
- Renaming a folder of the host's gives EXDEV. Changing a file whose owner or group is not
  yours gives EOVERFLOW, unless jaild runs as root.
- The jail's end waits until the file system has written out its pending data.

Where the kernel refuses an overlay, the cache starts empty. That is so if jaild's state
lies on NFS, on a container's own files or, before Linux 6.6, on tmpfs, or if something is
mounted in the cache.
Programs and settings there, such as ~/.cargo/bin, stay visible and are read-only. So does
what tools that are not named above keep in your ~/.cache.

# KEYS AND TOKENS

These stores are hidden, also where a link or a variable such as KUBECONFIG has moved
them:

- ~/.ssh, but for known_hosts, allowed_signers, \*.pub and the socket of your
  ssh-agent; ~/.gnupg
- AWS, Google, Azure, Oracle, DigitalOcean, Hetzner, Fly, Cloudflare, Okta, Vault,
  Terraform, Pulumi, rclone, Kubernetes, Docker, Podman, Helm
- git's credentials, gh, glab, hub, ~/.netrc
- npm, Yarn, pnpm, PyPI, pip, Poetry, uv, Cargo, RubyGems, Maven, Gradle, NuGet,
  Composer
- the keyrings of GNOME, KDE and Python; pass, 1Password, sops; browsers' profiles
- the logins of Claude Code, Codex, Gemini, OpenCode, Copilot, Cursor, Amp and pi

Of settings that may hold a token, such as ~/.npmrc, the jail reads a copy without it.
Those in XML or JSON are hidden whole if they seem to hold one. A key kept elsewhere
needs *--deny-read*.

To show a store, give *--allow-read* its own path; a folder above it does not count.
$XDG_STATE_HOME/jaild is always hidden. ssh and git can use a hidden key through an
ssh-agent outside, also to sign commits if gpg.format is ssh:

```
jaild run --allow-read ~/.ssh/config -a "unix:$SSH_AUTH_SOCK" \\
    -a example.com:22 -- git push
```

# PROTECTED NAMES

Files that would later run outside the jail can be neither made nor changed in a _root_.
The roots are the working folder, each folder above it, the home, the top of each
writable folder, and each of the host's repositories in those.

Git
	In a git folder: hooks, config, config.worktree, commondir, gitdir, remotes, branches,
	glab-cli and objects/info/alternates. Also .gitconfig, .gitmodules, HEAD, a .git that
	is a file, and what the configuration names, such as core.hooksPath (for husky, all
	of .husky), included files and scripts.

Shells and tools
	The start-up files of sh, bash and zsh, and .ripgreprc.

Editors and agents
	The names .vscode, .idea, .devcontainer, .devcontainer.json, .cursor, .codex, .agents, .gemini, .opencode, .amp, .pi, .mcp.json,
	opencode.json, opencode.jsonc, tui.json, tui.jsonc and .aider.conf.yml. In .github: hooks, copilot,
	extensions and mcp.json. All in .claude but CLAUDE.md, AGENTS.md, rules, plans,
	agent-memory, agent-memory-local and worktrees.

In the home
	All of .claude (or CLAUDE_CONFIG_DIR), and .claude.json. In .config: git, fish,
	autostart and systemd. In .ssh: config, rc and authorized_keys.

The settings files of the run are protected too. *--allow-write* of exactly such a path
lifts its protection, but a settings file cannot lift it within a writable folder. A
folder that holds a protected or denied path cannot be renamed.

jaild looks for repositories in the whole working folder, and three levels deep in other
writable folders and in those such as build or .venv. In the top three levels it also
protects these names wherever the host has made them. It skips node_modules, caches,
/tmp and /var/tmp. A repository that it misses becomes a root when a command first
writes a protected name there.

The list is no complete defence: a Makefile, a package.json or a .pre-commit-config.yaml
that you later run outside is as dangerous. Add *--deny-write* for those.

## git

git can still store what runs nothing and redirects nothing, so *git push -u*, *init*,
*remote add*, *submodule update --init* and *rebase* work. It cannot change or remove a
remote, add one at a writable path, or rebase with *exec* lines or a foreign strategy
(run *git rebase --abort* after the denial). For *git rebase -i*, use an editor that
saves by renaming. Remove the host's repositories and worktrees outside the jail.

A folder that the jail has made is its own, so clones and packages can be written and
removed. If a repository there would make git run a program, jaild warns when the
command ends, or at *jaild stop*.

# DENIALS

A denied call that could make a name, such as a shell's > or >>, fails with EACCES and
prints the rule to add. The advice never names the home or a folder of programs. Other
denied writes, such as *rm* or *chmod*, get EROFS or EBUSY and no line, unless *--log*,
*--learn* or *--on-deny fail* or *kill* must see them, which is slower. Even then,
changes through a descriptor, and a 32-bit program's removals and changes of mode, go
unreported.

A denied read fails with EACCES and no line. If a rule hides a file that git tracks,
*git add -A* fails, and jaild prints the cure: *git update-index --skip-worktree*
_file_.

*--learn* lets through the writes that only lack a rule, and adds them to *allowWrite*.

# SETTINGS FILES

```
{
  "filesystem": {
    "allowWrite": [".", "~/.npm"],
    "denyWrite": ["./Makefile"],
    "denyRead": ["~/notes", {"path": "a [old]", "literal": true}],
    "allowRead": ["~/notes/public"]
  },
  "credentials": {
    "files": [{"path": "~/token", "mode": "deny"}],
    "envVars": [{"name": "API_TOKEN", "mode": "mask",
                 "injectHosts": ["api.example.com"]}]
  }
}
```

The lists of several files add up, and an unknown key in these sections is an error.

## filesystem

At the top level the section is sandbox-runtime's: *allowWrite* replaces the working
folder, so list "." (~/.npm/\_logs and ~/.claude/debug are implied). Inside *sandbox* it
is Claude Code's: the working folder stays writable, and paths are relative to the
project for a file in its .claude, and to ~/.claude for a file there. Otherwise they are
relative to the working folder. An *allowRead* entry below a hidden folder is read-only.

*allow*, *ask*, *deny*
	The first is *allowWrite*. A path of the others is hidden, or read-only if its *access*
	is "write".

*allowGitConfig*
	If true, git's config files are not protected.

*allowManagedReadPathsOnly*
	If true, *allowRead* in other files is ignored, with a warning.

*default*
	If "allow", at the top level, everything is writable that no rule denies, and only the
	settings files are protected. A project's .claude cannot set it.

*disabled*
	If true, the same holds, and the section's lists and the unmasked *credentials.files*
	are ignored. It does not count in a project's .claude, or if another file has a
	filesystem section without it.

Beside the section, *mandatoryDenySearchDepth* (1 to 10) replaces the three levels of
the search for protected names.

## credentials

With the mode "deny", each of *files* is hidden, and each of *envVars* is unset. *preset*
is "standard", or "none" to hide no stores of keys.

With the mode "mask", the value becomes a secret: commands see a stand-in, and the hosts
in *injectHosts* get the real value. See *jaild-secrets*(7). Only a well-known variable
needs no hosts. Under *jaild agent*, a project's entry needs *jaild trust*. Variables are
masked even with *--no-confine-files*.

A masked file is a read-only copy, made at the start, of a text of up to 1 MiB. It can be
read even within a store of keys. In ~/.npmrc, gh's hosts.yml and the other settings that
commands get without their tokens, each token that is alone on its line is a secret. Any
other file is one secret as a whole, unless the entry has one of these:

*extract*
	A JavaScript regular expression, as in "token: (\\\\S+)". The first group of each match
	is a secret, wherever else it stands too, so *maskDuplicates* always holds. A variable
	can have one as well. jaild reads up to 512 ASCII characters, 8 groups and 8 anchors,
	with counts that add up to 512. It does not read lazy repetition, a repeated or named
	group, lookaround, back references, \\B, \\x or \\u. Of several matches at one place it
	takes the longest.

*decode*
	Each JWT in the file, or the whole variable, is a secret, whatever *maskClaims* lists.
	Its stand-in is no JWT.

What cannot be masked is denied, with a warning: an entry with no hosts, a folder, a
pattern, a link out of the working folder, a value that is too short or too long, or an
*extract* that jaild cannot read or that matches nothing. The last two give status 125 if
*onExtractNoMatch* is "error". An entry that is added while an agent runs denies too, and a
change to one counts from the next start.

A denial of the same variable or file wins, and no exception shows a masked file's real
text. *--learn* writes a masked file's entry without its hosts, which hides it.

*allowPlaintextInject*, *awsPairs* and *sigv4* have no effect. jaild signs nothing, so AWS
refuses a request that was signed with a stand-in.

## permissions

This section does not confine files by itself. When they are confined, Edit(_path_) in *permissions.allow* or *permissions.deny*
allows or denies writes, and Read(_path_) in *permissions.deny* denies reads. As in
Claude Code, //_path_ is absolute, and a bare _name_ (in a deny, also _name_/\*\*)
matches at any depth. /_path_ starts at the project, but at the working folder in
settings.local.json, and at the file's own folder outside a project. Write(_path_),
entries with no path and exceptions with ! are left out, with a warning.

*blockReadsOutsideWorkingDirectories* hides the home, /home, /root, /mnt, /media and
/srv, but for what is writable and for git's settings.

# WHAT DIFFERS FROM OUTSIDE

- jaild itself performs each call that makes a name or opens a file for writing. That is
  slower, and a Landlock or AppArmor sandbox inside does not limit these calls.
  *truncate*(2) ignores RLIMIT_FSIZE, no core files are written, and a program that may
  be run but not read can make no file.
- The command cannot make a mount namespace, so bubblewrap and rootless containers do
  not start. Chromium's sandbox does. *clone3*(2) gives ENOSYS. In root's jail, a nested
  user namespace gives no capabilities over files.
- The host's later mounts are not seen, and a writable folder that the host makes anew
  is read-only until the next run.
- Moving a folder out of TMPDIR or into a git folder gives EXDEV, so *mv* copies it. So
  does moving anything into or out of a private cache.
- Inherited descriptors of folders are closed, unless *--keep-fd* keeps them.
- The command's process group reads as 0, and cannot be reniced as a whole.
- An interactive shell takes the terminal even if jaild is in the background, and a read
  just after that shell ends can stop the job or get EIO.
- Without Landlock, *openat2*(2) gives ENOSYS, /dev/tty works only for a
  pseudo-terminal, and opening a terminal for writing does not make it the controlling
  one.
- Before Linux 5.19, a signal can rarely make a call fail on its own result, as with
  EEXIST.

# WHAT IS NOT CONFINED

- When the host makes or replaces a denied path, it can be read or removed for a moment,
  and what was opened stays usable. If jaild cannot cover the path again, it ends the
  jail. On a network file system, another machine's changes are covered only from the
  next command.
- An editor outside may save a protected file by way of a draft, which a command can
  write to, except in .claude and git's locks.
- An earlier hard link, a second mount, and another spelling on a file system that
  ignores case are other names for a file, with rules of their own.
- An inherited file can be read, and its mode and times changed, even if it is hidden.
  No rule holds through a folder that is kept with *--keep-fd* or received over a
  socket.
- A hidden folder that has an exception reveals which names exist in it. In a nested
  user namespace, what is hidden can read as empty.
- Without a /proc of the jail's own, as in most containers, the command can read other
  processes' arguments and write their settings in /proc. Before Linux 6.12 it can also
  signal them, by calls other than *kill*(2).
- Without Landlock, a racing thread can bind a unix socket at a protected name.

# LIMITS

jaild needs one inotify instance, and a watch for each folder above a denied path.
Without them, or beyond these limits, the status is 125:

```
rules                                  10,000
denied, protected and allowed paths    50,000
those paths, counting missing ones     1,000,000
names in one search                    5,000,000
parts of a pattern                     62
variables to unset                     1,024
configuration files of one repository  256
```

jaild performs 1,024 calls at once, and the rest wait. A hidden folder with an exception
shows 4,096 entries. *--learn* adds up to 1,000 paths, and a folder in place of more
than 100 of its entries. git can change 256 keys at once, in a config of up to 4 MiB.
The warning about the jail's own repositories covers 2,048 of them, with 200,000 entries
each. A jail has up to 64 private folders, and 64 jails in one working folder get overlays.

# SEE ALSO

*jaild*(1), *jaild-policy*(5)
