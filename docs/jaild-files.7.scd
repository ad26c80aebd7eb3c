jaild-files(7)

# NAME

jaild-files - how jaild confines files

# DESCRIPTION

Files are confined under *jaild agent*, when a settings file has a *filesystem* or
*credentials* section, and with any of the first five of these options.

*--confine-files*
	The working folder and TMPDIR are writable. Everything else is read-only, and
	readable but for your keys.

*--allow-write* _path_
	Also make _path_ writable.

*--deny-write* _path_
	Keep _path_ read-only, whatever allows it.

*--deny-read* _path_
	Hide _path_: it can be neither read nor written.

*--allow-read* _path_
	Make _path_ readable again, within one that is hidden.

*--no-confine-files*
	Take only the network's rules from the settings files.

Those with a path may be repeated. If the rules cannot be enforced, the status is
125 and the command does not run.

```
$ jaild run --confine-files -- sh -c 'echo >>~/.bashrc'
jaild: denied writing /home/a/.bashrc to sh; to allow it: --allow-write /home/a/.bashrc
$ jaild check --deny-read ~/notes read:~/notes/diary write:./build
deny read:/home/a/notes/diary (the rule deny-read /home/a/notes hides it)
allow write:/home/a/app/build (by default, for /home/a/app)
```

# RULES

A rule covers its path and all below it. A relative path starts at the working
folder, and ~ is the home of the command's user. A path that starts with a
variable or ~_user_ is an error: write ./ before a file of such a name.

For reads the more specific path wins, and *--allow-read* wins a tie. The working
folder and each *--allow-write* path are readable if they lie strictly below a
hidden one, so *--deny-read ~* leaves a project in the home usable. For writes *--deny-write* always wins, also from above.

A path need not exist. A denied one cannot then be made inside the jail, and is
covered if the host makes it. An allowed one is made when the command creates
it as a folder or a file, and not before. The command can remove it again.

## Patterns

In all four lists, \*, ? and [] match within a name, and \*\* matches any number
of folders: *--deny-read '\*\*/.env'*. They match names that start with a dot too.
? matches one byte. \*\* follows no link and enters neither /proc nor /sys, and
\*\*.pem means \*\*/\*.pem. A pattern that is the very name of something, as
app/[id] may be, means that in an allow rule, and both in a deny rule. One for
allowing writes does not enter a hidden folder below the one at which it starts.
An allow rule leaves out the links that its pattern matches, with a warning.

A pattern is matched against what exists at the start. In a named jail, and so under
*jaild agent*, a deny rule's is matched again before each command. One in
*--deny-write* also keeps matching names from being made, though not from arriving
inside a folder that is renamed. Any other option gets a warning if it matches nothing.

## Links

A write is judged where it lands. A deny rule holds for the target of a link,
and the command cannot replace the link. If the host points it elsewhere, the new
target is denied too. An allow rule is left out, with a warning, if
it leads through a link in a writable folder, since an earlier command could
have planted that. So is an *allowWrite* entry that is itself a link. Name the
target instead.

# DEFAULTS

These are writable unless a rule names them:

- /dev/null, /dev/zero, /dev/full, /dev/random, /dev/urandom, /dev/tty, and the
  jail's own pseudo-terminals and message queues;
- what the command has inherited open for writing, such as /dev/stdout;
- /proc, but for root not /proc/sys and the kernel's other settings there;
- /dev/shm. It is the jail's own, lives in memory and ends with the jail.

In a subfolder of a repository, a linked worktree or a submodule, the git folder is
writable too, so that you can commit. That does not hold for a repository at or above
the home, for another user's, or for one that a rule hides without the working folder.
Disks' devices are hidden. A unix socket that a rule names stays reachable in a
hidden folder. /dev and /proc cannot be hidden as a whole. *--allow-write
/dev/shm* means the host's.

## Temporary files

TMPDIR stays yours if a rule makes it writable; unset, it means /tmp. Otherwise it
is /tmp/jaild-_uid_/_hash_: a folder of the host's with mode 700, one for each user
and working folder. Its path is the same outside, other jails cannot see it, and
only what cleans /tmp removes it. It lies in /var/tmp if only that is on a disk,
and is the jail's /dev/shm if neither can be written. zsh's TMPPREFIX and tmux's
TMUX_TMPDIR lead there too.

The rest of /tmp is read-only. A program that ignores TMPDIR, as Java does, needs
*--allow-write /tmp* or an option of its own.

# KEYS AND TOKENS

These are hidden: in their usual places, behind links, and where a variable such
as GNUPGHOME, KUBECONFIG or XDG_CONFIG_HOME has moved them.

|[ *Kind*
:[ *Stores*
|  ssh and GnuPG
:  ~/.ssh, but for known_hosts, allowed_signers and \*.pub; ~/.gnupg
|  clouds
:  AWS, Google, Azure, Oracle, DigitalOcean, Hetzner, Fly, Cloudflare, Okta, Vault, Terraform, Pulumi, rclone
|  containers
:  ~/.kube; the logins of Docker, Podman and Helm
|  git
:  its stored credentials, gh, glab, hub, ~/.netrc
|  publishers
:  npm, Yarn, pnpm, PyPI, pip, Poetry, uv, Cargo, RubyGems, Maven, Gradle, NuGet, Composer
|  keyrings
:  GNOME's, KDE's, Python's, pass, 1Password, sops
|  browsers
:  the profiles of Firefox, Chrome and their relatives
|  agents
:  the logins of Claude Code, Codex, Gemini, OpenCode, Copilot, Cursor, Amp and pi

Of settings in which a token is optional, such as ~/.npmrc, pip.conf or
~/.gitconfig, the jail reads a copy without the secrets, made at its start. So it
does of a shell's start-up file that sets Claude Code's key. Settings in XML or
JSON are hidden whole if they seem to hold a secret. A key that only a tool's own
settings point to, as ssh's IdentityFile may, needs *--deny-read*.

*--allow-read* or *--allow-write* for a store, or for a path in it, shows that. One
for a folder above does not. *credentials.preset* can show them all. jaild's own
$XDG_STATE_HOME/jaild (by default in ~/.local/state) stays hidden whatever the rules
say.

ssh and git can use a key that stays hidden. Add it to an ssh-agent outside, and
allow that. To sign commits so, set git's gpg.format to ssh and user.signingkey to
the .pub file. For your names of hosts, add *--allow-read ~/.ssh/config*.

```
ssh-add
jaild run --confine-files -a "unix:$SSH_AUTH_SOCK" -a example.com:22 -- git push
```

When ssh or ssh-keygen finds no agent, jaild says so. For that, SSH_AUTH_SOCK names
a socket that does not exist if ~/.ssh has keys and you have no agent.

# PROCESSES, TERMINALS AND DEVICES

With file rules, the user's other processes, terminals, IPC objects and keys are
out of reach.

Processes
	The jail has its own pid namespace and /proc, so *ps* shows only its processes,
	and no other can be signalled, limited or reniced. Its first process is
	jaild-init. A pid inside, as in $$ or a pid file, is not that process's pid
	outside. The log and *jaild status* give the one outside.

Terminals
	The jail has its own /dev/pts. The command's terminal is there under its usual
	name, and programs such as *script* and *tmux* can make new ones.

Devices
	Only those under *DEFAULTS* can be opened, unless a rule allows a path in /dev.
	For a GPU that is *--allow-write /dev/dri*, and for virtual machines
	*--allow-write /dev/kvm*. A rule for / opens no device. One for /dev opens all
	but disks, and so consoles and keyboards too. So does *--learn*.

IPC objects
	System V segments, semaphores and queues, and POSIX message queues, are the
	jail's own and end with it.

Keys
	*keyctl*(2), *add_key*(2) and *request_key*(2) give ENOSYS, and /proc/keys is
	hidden. So Kerberos needs a cache in a file.

Most containers allow no /proc of the jail's own. There the command sees the
container's other processes, but calls that would signal or change them give
EPERM. Where the container's profile allows no IPC namespace, the calls for IPC
objects give ENOSYS, and PostgreSQL cannot start inside. *jaild doctor* says what
is lacking.

# PROTECTED NAMES

What would later run outside the jail can be neither made nor changed in a _root_.
The roots are the working folder, each folder above it, the home, the top of each
writable folder, and each repository or worktree of the host's in those, also one that
the host makes later.

Git
	In the repository, its submodules and its worktrees: hooks, config,
	config.worktree, commondir, gitdir, remotes, branches, glab-cli,
	objects/info/alternates, and .git if it is a file. Also .gitconfig
	and .gitmodules, and HEAD, with which a folder could become a bare repository.

What git's configuration names
	core.hooksPath (for husky, all of .husky), the targets of linked hooks, included
	files, core.attributesFile, init.templateDir, and a configured program or script
	that is given by a plain path.

Shells and tools
	For sh and bash, .profile, .bashrc, .bash_profile, .bash_login, .bash_logout
	and .bash_aliases. For zsh, .zshrc, .zshenv, .zprofile, .zlogin and .zlogout.
	For ripgrep, .ripgreprc.

Editors and agents
	The folders .vscode, .idea, .cursor, .codex, .agents, .gemini, .opencode, .amp
	and .pi. The files .mcp.json, opencode.json, opencode.jsonc and .aider.conf.yml.
	In .github: hooks, copilot, extensions and mcp.json. All in .claude but
	CLAUDE.md, AGENTS.md, rules, plans, agent-memory, agent-memory-local and worktrees.

In the home only
	All of .claude (or CLAUDE_CONFIG_DIR), and .claude.json. In .config: git,
	fish, autostart and systemd. In .ssh: config, rc and authorized_keys.

Settings
	The files that this run has read, wherever they are.

*--allow-write* of exactly such a path lifts its protection. An entry in a
settings file does not, and gets a warning, unless the folder around the path is
read-only. The working folder is writable even if it lies in a protected one. A
folder that holds a protected or denied path cannot be renamed.

jaild searches the whole working folder for repositories, at the start and before each
command of a named jail. In the home and in other writable folders it searches three
levels. In those levels, the names above are also protected outside a root if the host
has made them. A folder of yours in those levels that is closed to the search is
protected whole. The search leaves out node_modules, tools' caches, /tmp, /var/tmp and
what *--deny-write* covers, and goes no deeper than three levels in folders such as
build, target and .venv. A repository that it has missed becomes a root when a command
first writes a protected name there.

The list is no complete defence. A Makefile or a package.json that you later run
outside is as dangerous, and so is whatever a hook runs in turn, such as
.pre-commit-config.yaml. Add *--deny-write* for those.

## git

git can still store what runs nothing and redirects nothing: a branch's upstream, a new
remote, a submodule's URL, your name, and the usual preferences. So *git push -u*,
*git switch*, *git init*, *git remote add*, *git submodule update --init* and
*git rebase* work. These are denied:

- any other key, and changing or removing a remote. A remote that is a path must lie
  where the jail cannot write;
- an *exec* line in a rebase's list, and a strategy that is not git's own. After the
  denial, run *git rebase --abort*;
- writing the config or that list in place. For *git rebase -i*, use an editor that
  renames its file, as *sed -i* does, or add the rule that the line names;
- a link in a git folder. Moving a folder into one gives EXDEV, and *mv* then copies.

Remove a repository, worktree or submodule of the host's outside the jail: inside,
*rm* stops at its hooks and its config with EBUSY.

## The jail's own folders

A folder that the jail has made is its own, so clones, worktrees and packages can be
written and removed. If a repository there would make git run a program, jaild says so
when the command ends, or else at *jaild stop*. In the next jail, it is one of the
host's. What *git init* makes in a root is protected at once, but can be removed.

```
jaild: the jail has made a repository in which git would run a program: /home/a/app/lib/.git/config sets core.fsmonitor; look at it before you use git there
```

# DENIALS

A denied call that could make a name fails with EACCES and prints a line. That includes
a shell's > and >>. It counts for *--on-deny*, and is logged with the route *write*.

Any other denied write, such as *rm* or *chmod*, gets the kernel's EROFS or EBUSY and no
line. With *--on-deny fail* or *kill*, *--log* or *--learn*, those get EACCES and a line
too, at a cost in speed. Only a change through a descriptor, and a 32-bit program's
removal or change of attributes, are never seen.

The line names the least that allows the write: the path, its folder if the file is
removed, renamed or seems to have a random name, or the whole of a tool's cache, such
as ~/.npm. It names no rule where that would be the home, a program, or a folder of
programs, such as one on PATH.

A write that would fail outside too is no denial. Nor is one that a runtime
tries by itself and can do without: Python's \_\_pycache\_\_ and Java's
/tmp/hsperfdata. History files, such as a shell's, get the line like any other.

A denied read fails with EACCES, and prints no line. But if a command fails while a rule
hides a file that git tracks, on which *git add -A* and *git stash* fail, jaild prints
the cure once: *git update-index --skip-worktree* _file_.

With *--learn*, a write that only lacks a rule is let through, and the file gets
an *allowWrite* entry for it, as the line would advise. A folder takes the place of more
than 100 of its entries. Deny rules and protected names still hold. Such a name in a
folder that is no root can be written but is never learned.

# SETTINGS FILES

The lists of several files add up. *permissions* alone does not confine files.

## filesystem

```
{
  "filesystem": {
    "allowWrite": [".", "~/.npm"],
    "denyWrite": ["./Makefile"],
    "denyRead": ["~/notes", {"path": "notes [old]", "literal": true}],
    "allowRead": ["~/notes/public"]
  }
}
```

At the top level the section is sandbox-runtime's. Its paths are relative to the
working folder. If it has *allowWrite*, that lists every writable folder: the
working folder is writable only if listed, and ~/.npm/\_logs and ~/.claude/debug
are if they exist.

Inside *sandbox* the section is Claude Code's. Its paths are relative to the
project for a file in a project's .claude, to ~/.claude for a file there, and
otherwise to the working folder. No entry of a file in ~/.claude makes that folder
writable.

An *allowRead* entry below a hidden folder is read-only, unless a rule within that
folder allows writing. A backslash may escape, separate or be part of a name, and
a denial holds for each of these readings.

*allow*, *ask*, *deny*
	The first is *allowWrite*. A path of the others is hidden with all that is
	writable in it, or is read-only if its *access* is "write".

*allowGitConfig*
	If true, git's config files are not protected.

*allowManagedReadPathsOnly*
	If true, *allowRead* in other files is ignored, with a warning.

*default*
	If "allow", at the top level, everything is writable that no rule denies, and
	no names are protected but the settings files. It is ignored in a
	project's .claude.

*disabled*
	If true, the same holds, and the section's own lists and the credentials'
	files are ignored, except those that Claude Code would mask. It is itself
	ignored in a project's .claude, and if another file has a filesystem section
	without it.

Any other key is an error, and so is one of these lists in another place. At the top level, *mandatoryDenySearchDepth* (1 to
10; 3 by default) says how many levels are searched for protected names, the top
included.

## credentials

```
"credentials": {
  "files": [{"path": "~/.aws/credentials", "mode": "deny"}],
  "envVars": [{"name": "GITHUB_TOKEN", "mode": "deny"}]
}
```

Each file is hidden, and each variable is unset. The mode "mask" is treated as
"deny", with a warning. So *allowPlaintextInject*, *awsPairs* and *sigv4*, which
are for masking, have no effect. *preset* is "standard", or "none" to hide no
stores of keys. Any other key is an error.

## permissions

An Edit(_path_) entry of *permissions.allow* allows writes, and one of
*permissions.deny* denies them. A Read(_path_) entry of *permissions.deny*
denies reads. These paths are written as in Claude Code:

- //_path_ is absolute, and ~/_path_ is relative to the home.
- /_path_ is relative to the project. In settings.local.json it is relative to
  the working folder, and in a file outside any project's .claude, to that
  file's folder.
- ./_path_ and _a_/_b_ are relative to the working folder.
- A bare _name_ matches at any depth below the working folder. So does
  _name_/\*\* in a deny.

*blockReadsOutsideWorkingDirectories* hides the home, /home, /root, /mnt, /media
and /srv, but for what is writable and for git's settings.

These are left out of *permissions.deny*, with a warning: Write(_path_), Read or
Edit with no path, and an exception that starts with !.

# WHAT DIFFERS FROM OUTSIDE

jaild itself performs each call that makes a name or opens a file for writing, with
the caller's rights. That takes time: see the page on performance. It also means:

- A Landlock or AppArmor sandbox inside the jail does not limit these calls, and
  *truncate*(2) ignores RLIMIT_FSIZE.
- The kernel writes no core file into a folder. A program that may be run but not read
  can make no file.
- A unix socket that is bound by way of /proc/self has only its last name as its
  address. A call with two faults may report the other one.
- In root's jail, a nested user namespace gives no capabilities over files.
- Without Landlock, *openat2*(2) gives ENOSYS, opening a terminal for writing does not
  make it the controlling one, and /dev/tty works only for a pseudo-terminal.
- Before Linux 7.4, these calls and *bind*(2) can fail with EINTR, as a connect can; see
  *jaild*(1). Before 5.19, a signal in the microsecond of the answer can make a call that
  has succeeded fail on its own result, as with EEXIST.

Other differences:

- Only a file can be renamed out of TMPDIR. A folder gives EXDEV, and *mv* then copies.
- The command cannot make a mount namespace, so bubblewrap and rootless
  containers do not start. Chromium's sandbox does. *clone3*(2) gives ENOSYS.
- What the host mounts after the start is not seen. A writable folder that the
  host removes and makes anew is read-only until the next run.
- Inherited descriptors of folders are closed, unless *--keep-fd* keeps them.
- The command of *run* stays in its caller's process group, whose number reads
  as 0 inside. A signal for that group reaches only its members in the jail, and
  its priority cannot be changed as a whole.
- An interactive shell inside takes the terminal even if jaild is in the
  background. When it ends, jaild gives the terminal back a moment later. A
  program inside that reads it within that moment can stop the job, or get EIO.

# WHAT IS NOT CONFINED

- When the host makes, moves or replaces a denied path, it can be read or removed for a
  moment, though not written. What was opened then stays usable. jaild says so once for
  a path that your own rule hides, and ends the jail if it cannot cover the path again.
  On a network file system, what another machine makes is covered from the next command.
- The host's editor may write a protected file under another name first, and rename it.
  Outside .claude and git's locks, a command can write to that draft meanwhile.
- On a file system that ignores letter case, a rule holds only for its own spelling.
- A hard link that was made earlier, and a second mount, are other names for a
  file, and have rules of their own.
- The command can read a file that it has inherited, even a hidden one that is
  open only for writing, and can change its mode and times. No rule holds through
  a folder that is kept with *--keep-fd*, or is received over an allowed socket.
- In a hidden folder that has an exception, a name that does not exist gives
  ENOENT, and root can list the names. In a user namespace of its own, an
  ordinary user's program sees what is hidden as empty.
- Without a /proc of the jail's own, the command can read the arguments of other
  processes, and write their settings in /proc, such as oom_score_adj. Before
  Linux 6.12 it can then also signal them, by calls other than *kill*(2).
- Without Landlock, a racing thread can bind a unix socket at a protected name.
  *jaild doctor* says what a kernel lacks.

# LIMITS

|[ *What*
:[ *Limit*
:[ *Beyond it*
|  rules
:  10,000
:  status 125
|  paths that they and the protected names come to
:  50,000
:  status 125
|  the same, with those that are missing
:  1,000,000
:  status 125
|  inotify instances; watches
:  one; one for each folder above a denied path
:  status 125 if your sysctls leave none
|  names in one search; parts of a pattern
:  5,000,000; 62
:  status 125
|  variables to unset
:  1,024
:  status 125
|  entries of a hidden folder that has an exception
:  4,096
:  the rest give ENOENT
|  paths that *--learn* adds
:  1,000
:  counted in a closing line
|  calls that jaild performs at once
:  1,024
:  the rest wait
|  configuration files of one repository
:  256
:  status 125
|  a config of git's; keys changed at once
:  4 MiB; 256
:  the change is denied
|  the jail's own repositories; entries of each
:  2,048; 200,000
:  a line says so

# SEE ALSO

*jaild*(1), *jaild-policy*(5)
