jaild-jails(7)

# NAME

jaild-jails - jails that stay open, and whose rules change while they run

# SYNOPSIS

*jaild start* _name_ [_option_...]

*jaild run --name* _name_ [_option_...] [*--*] _command_ [_argument_...]

*jaild exec* _name_ [*--keep-fd* _n_] [*--*] _command_ [_argument_...]

*jaild stop* _name_

*jaild list* [*--json*]

*jaild status* [*--json*] [_name_]

*jaild allow*|*deny*|*forget* _name_ _rule_...

*jaild publish* _name_ [_address_:]_host-port_[:_jail-port_]|[_address_:]_first_-_last_

*jaild watch* [*--json*] _name_

# DESCRIPTION

A jail with a name can be addressed from outside while it runs. The commands in
it share one network, so they reach and can stop each other's servers.

```
$ jaild start dev --allow localhost:5432
$ jaild exec dev -- sh -c 'bin/rails server >server.log 2>&1 &'
$ jaild exec dev -- curl -s localhost:6379
jaild: denied localhost:6379 to curl; to allow it from outside the jail: jaild allow dev localhost:6379
$ jaild allow dev localhost:6379
$ jaild publish dev 3000
$ jaild stop dev
```

A name has up to 64 letters, digits, dots, dashes and underscores, and starts
with a letter or a digit. Each user has names of their own. An unknown name, or
one that is taken, gives status 125.

There is no daemon and no file. Each jail has its own processes, the first of
which is its _launcher_. If that is killed, the jail ends and the name is free.
With file rules, the commands of one jail see each other's processes and no
others, by pids that differ from those outside; see *jaild-files*(7).

# STARTING AND STOPPING

*start* takes the options of *run* in *jaild*(1), less *--name*, *--keep-fd* and
*--if-jailed*, and returns once the jail is ready. The jail has no terminal
and no stderr. It lives until it is stopped, or
its launcher gets SIGTERM, SIGINT, SIGHUP or SIGQUIT. A jail from *run --name*
also ends with its command. The jail keeps the folder in which it was started in
use, so that cannot be unmounted.

*stop* kills all that runs in the jail, delivers for up to 10 seconds what that
had sent, and returns when the jail is gone. Commands of *run* and *exec* then
end as if by SIGKILL.

While the command of *run --name* is suspended, so is its launcher. Traffic goes
on, but only *stop* and *list* work on that jail.

# RUNNING COMMANDS

*exec* exits as *run* does, with 123 if *--on-deny fail* or *kill* was given at
the start and one of its processes was denied. The command gets the caller's
environment, working folder, descriptors, umask, signal state, limits and
scheduling, changed as *run* would change them. No limit or priority rises above
that of the jail's start. Signals are passed on, to the command's process group
if they were sent to the caller's.

The rules are the jail's, so JAILD_ALLOW, JAILD_CONFIG and JAILD_PUBLISH count only
at its start.
If JAILD_DENY has a rule that the jail lacks, *exec* gives 125.

What the command leaves running stays. But if *exec* itself is killed, all that
its command has started is killed too.

A denial's line goes to the stderr of the *exec* from which the process
descends. For a process that has outlived its *exec*, the line goes to the stderr
of *run --name* or, in a jail from *start*, to that process's own. If the denied
process has ended before jaild can look at it, the denial counts for every *exec*
that is running.

These differ from *run*:

- The command is in another session and cgroup than its caller. SIGSTOP to
  *exec* does not stop it.
- On a terminal the command gets a pseudo-terminal of its own, on which Ctrl-C,
  Ctrl-Z and resizes work as usual. If stdin and stdout are both the terminal,
  keys that are typed ahead go to the command, as they do with *ssh*(1).
- A script that runs *exec* on a terminal gets the signal of Ctrl-C only when the
  command has ended. If the command reads single keys or is a shell with job
  control, the script gets it only if the command dies of it.
- In a pipeline the command's stdin is the caller's terminal, without job
  control. After *bg*, a command that reads it takes keys from the shell. An
  interactive shell whose stdout and stderr are both piped loses keys. With file
  rules that terminal has no name inside, so *tty*(1) fails; /dev/tty works.
- If the command's parent, jaild-monitor, is killed, so is the command, and
  *exec* gives 125. What the command has started stays until the jail ends.

# CHANGING THE RULES

*allow* and *deny* add rules. *forget* takes back the deny rule that is spelled so
or, if there is none, the allow rule. Deny still beats allow, so *allow* warns if a deny rule
covers its rule. The rules of one call take effect together, before it returns.
If one is bad, or *forget* names one that the jail lacks, nothing changes.

A change holds on every route, also for a name that was looked up before it was
allowed. Connections and UDP flows that are no longer allowed are reset. One to a unix socket,
or one from *--direct*, is shut down instead. jaild must find such a socket among
the jail's descriptors, so a process that hides it can keep it.

File rules and *unixgram:\** are fixed at the start, though denials cover what the
host has made before each command. Under
allowManagedDomainsOnly, *allow* takes only rules for unix sockets, and *forget*
cannot take back a deny rule for a host that the jail started with.

*publish* does what *--publish* does. A port stays published until the jail ends.

# WATCHING AND ASKING

*watch* shows attempts as they happen, until the jail ends. On a terminal each
destination has one line, which is kept up to date and coloured unless NO_COLOR
is set. Elsewhere a destination gets a line whenever its verdict changes.

Under *--on-deny ask*, a connect that no rule covers waits while *watch* asks:

|[ *Key*
:[ *Answer*
:[ *Effect*
|  o
:  once
:  lets through the connects that are waiting for this destination
|  a
:  always
:  adds an allow rule for it to this jail
|  n
:  no
:  denies them as usual

The key q ends the watch. With no watcher, or after 60 seconds, the answer is no.
A deny rule, a restricted address and a write to a file are never asked about.
If a question is withdrawn, keys are ignored for a second, so that an answer
cannot land on the next one. An answer may be typed as a word: a key that
continues it within 2 seconds, such as o after n, answers nothing. A no, or a
once that reached no server, also holds for the same process's next attempt at
localhost's other address family.

While it waits, the connect blocks even on a non-blocking socket, so that a no
can be EACCES. SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGALRM and stop signals end the
wait. Other signals are delivered after it.

With *--json*, *watch* prints each attempt as a line of *--log*. A question has
the verdict *ask* and an *id*. Answers are lines on stdin:

```
{"time":"...","verdict":"ask","host":"example.com","port":443,"route":"socket","rule":null,"program":"curl","pid":4242,"id":1}
{"id": 1, "answer": "always"}
```

# STATUS

*status* prints the rules in force, the destinations that were denied last, and
the open connections. Inside any jail, named or not, it prints only that jail's
rules. *list* prints one line for each jail.

With *--json*, *status* prints one object and *list* an array of them:

|[ *Key*
:[ *In*
:[ *Value*
|  name
:  all
:  null inside a jail that has none
|  pid, started, command
:  list, status
:  the launcher; the time; the command's words, or []. In list, null unless the jail is running
|  state
:  list
:  running, suspended, not answering, or another release
|  allow, deny, deny_quietly, publish
:  status, inside
:  lists of rules
|  files
:  status, inside
:  null, or the lists allow_write, deny_write, deny_read and allow_read
|  learning
:  status, inside
:  whether *--learn* was given
|  check_tls_name
:  status, inside
:  true under the strict check
|  no_check_tls_name
:  status, inside
:  true under no check
|  on_deny
:  status
:  the mode
|  denials
:  status
:  for each destination, its last denial as in *--log*, and a *count*
|  connections, open_connections
:  status
:  host and port or path, route, program and pid of each; their number

# WHO CAN ADDRESS A JAIL

Only a process with the launcher's user id, user namespace and mount namespace,
the same number of seccomp filters and the same no_new_privs. So none in a jail
can, whatever its rules, and none in another sandbox or a container. Root cannot
address another user's jail. The client checks the launcher in the same way.

The socket is abstract, in the launcher's network namespace. A jail that was
started by a release of jaild with other messages can be listed, but not
addressed. To end it, send its launcher SIGTERM.

# LIMITS

|[ *What*
:[ *Limit*
:[ *Beyond it*
|  commands and other clients at once
:  1,024
:  status 125
|  a client's request
:  10 s
:  it is dropped
|  descriptors that a command inherits
:  1,024
:  status 125
|  connects that wait for an answer
:  1,024
:  denied
|  what a watch has not read
:  1 MiB; 8 MiB
:  it misses attempts, and is told how many; it is dropped
|  denied destinations in *status*
:  100
:  the oldest is forgotten
|  connections in *status*
:  1,000 relayed, 2,000 in all
:  only counted
|  unix and *--direct* connections that can be cut
:  131,072
:  a warning
|  one user's jails
:  4,096
:  the rest are not found

# SEE ALSO

*jaild*(1), *jaild-policy*(5), *jaild-files*(7)
