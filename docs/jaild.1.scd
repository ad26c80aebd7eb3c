jaild(1)

# NAME

jaild - run a command with no network but what you allow

# SYNOPSIS

*jaild run* [_option_...] [*--*] _command_ [_argument_...]

*jaild agent* [_option_...] [*--*] *claude* [_argument_...]

*jaild trust* [*--yes* | *--forget*]

*jaild probe* [*--wait* _seconds_] _host_:_port_|unix:_path_

*jaild check* [_option_...] [_destination_...]

*jaild doctor*

*jaild start*|*exec*|*stop*|*list*|*status*|*allow*|*deny*|*forget*|*publish*|*watch* ...

*jaild* [*run*|*agent*|...] *--help*

*jaild --version*

# DESCRIPTION

*run* starts _command_ in a new network namespace, the _jail_. The system
outside is the _host_. Each connect on a TCP or unix socket is judged by its
destination. What the rules allow behaves as it does outside, with any protocol
and any client. Anything else is a _denial_: the connect fails with EACCES, and
jaild prints a line on stderr:

```
jaild: denied localhost:5432 to psql; to allow it: --allow localhost:5432
```

*agent* runs Claude Code outside, and every shell command that it issues in one
named jail. It takes most options of *run*, and the rules in Claude Code's own
settings. *trust* shows what a project's settings ask for, and keeps your answer.
See *jaild-agent*(1).

*start* opens a jail that stays, and the other commands on its line above address
it by name. *jaild-jails*(7) describes them, and their option *--json*.

*probe* connects once, inside or outside a jail, and prints *up*, *down* or
*denied*. A host that is silent for 10 seconds is down. With *--wait* it tries
again while the destination is down, for up to _seconds_; a denial ends it at
once. *--wait* also counts a connection as down if it is closed within half a
second with nothing said. Docker's proxy and *ssh -L* do that while the server
behind them is still starting.

*check* prints the merged rules or, for each _destination_, the verdict and the
rule behind it. It takes *-a*, *-d*, *--deny-quietly*, *-c* and the options for files. A
destination is _host_:_port_, udp:_host_:_port_, unix:_path_, read:_path_, write:_path_, or
*unixgram:\**, which asks whether unix datagram sockets may be created. The path
after read: or write: starts with /, . or ~.

```
$ jaild check -a '*.example.com:443' www.example.com:443 'unixgram:*'
allow www.example.com:443 (by the rule *.example.com:443)
deny unixgram:* (to allow it: --allow 'unixgram:*')
```

*check* uses no network: it does not ask a nameserver, apply the DNS search list
or look at what is listening. So *run* may still deny an allowed name because of
the address that it resolves to, or report a denied localhost port as down
because nothing listens there.

*doctor* tries to start a jail, and prints what it found. If no jail can start
on this machine, it also prints the fix. It says whether files can be confined,
and what this kernel lacks for that.

# OPTIONS

Long options cannot be abbreviated. Those that give a rule, a settings file, a
port or a descriptor may be repeated, and their values add up. *jaild-policy*(5)
describes rules and settings files.

A short option's value may be attached, as in *-alocalhost:5432*. So *-direct*,
with one dash, is the deny rule irect, and so is the end of *-qdirect*; jaild
warns of such slips.

*-a*, *--allow* _rule_
	Allow what the rule covers.

*-d*, *--deny* _rule_
	Deny what the rule covers, even if another rule allows it.

*--deny-quietly* _rule_
	The same, for what you expect to be tried, such as telemetry. Such a denial
	is logged, but prints no line and does not count for *--on-deny*. If a
	destination has deny rules of both kinds, the more specific one decides.

*-c*, *--config* _file_
	Take rules from a settings file. No file is read unless it is named: a
	jailed command could have written it.

*-p*, *--publish* [_address_:]_host-port_[:_jail-port_], [_address_:]_first_-_last_
	Let the host reach a server inside, whether that server listens on IPv4 or
	IPv6, on localhost or on all addresses.
	The port is opened on the host's loopback unless an address is given;
	write IPv6 in brackets. For example, *-p 0.0.0.0:80:8080* leads from port 80
	of every IPv4 address of the host to port 8080 inside. While nothing listens
	inside, the port is reserved and refuses connections, so a health check of it
	tells the truth.

	A range, such as *-p 3000-9999*, reserves nothing. Each of its ports is claimed
	under the same number when a server inside starts to listen on it, and is
	given back when that has gone. jaild says so if it cannot claim one: because
	the port is taken, needs root's privilege, or is one that an allow rule covers.
	It tries again when a server next starts to listen there.

	The server sees each client's real address, even if the server is bound only
	to the loopback, so it can tell a remote client from a local one. A client
	that is link-local, or of another address family than the server, shows as
	198.18.0.3 or fd6a:6169:6c64::3. The client's port is not its real one. A
	remote client's connection arrives at the jail's own address (see *INSIDE THE
	JAIL*) if the server listens there, and otherwise at the loopback.

*--confine-files*, *--no-confine-files*
	Let the command write only in the working folder and TMPDIR, and keep your keys
	and other processes from it. A settings file with a *filesystem* or
	*credentials* section does so too, unless the second option is given.

*--allow-write* _path_, *--deny-write* _path_, *--deny-read* _path_, *--allow-read* _path_
	Rules for files. Each implies *--confine-files*. See *jaild-files*(7).

*--on-deny* report|fail|kill|ask
	*report*, the default, only prints the denial. *fail* also exits 123 once the
	command has ended. *kill* kills the whole jail before the denied call
	returns, and exits 123. *ask* needs a name, and holds the connect until
	*jaild watch* answers.

*--report-to* jaild|caller
	Whose stderr gets a denial's line. By default it is jaild's own. With
	*caller* it is that of the process that was denied, so that an agent finds the
	line in its command's output, and a full-screen program is not drawn over.
	jaild writes to the caller's own descriptor 2, if that is a pipe, a terminal,
	a stream socket or an ordinary file; with 2>/dev/null the line is gone. If the
	caller has ended or closed the descriptor, jaild's stderr gets the line.
	Hints about lookups and the upstream proxy name no process, so they go to
	jaild's stderr and to every *exec*.

	Either way a process gets one line for each destination in 5 seconds. Another
	process, or a later attempt, gets its own.

*--name* _name_
	Let the jail be addressed while it runs; see *jaild-jails*(7).

*--if-jailed* fail|run
	What *run* does inside a jail, since jails do not nest. By default it exits
	125. With *run* it prints a warning and runs the command under the outer
	jail's rules, so that a Makefile which calls jaild works for a jailed agent.
	jaild asks the jail itself, and does not go by *JAILD*.

	It still exits 125 if it would have to drop a restriction: a deny rule,
	*allowManagedDomainsOnly*, file rules, *--user*, *--on-deny fail* or *kill*,
	*--hide-host-ports*, an upstream proxy from an option or a file, or a strict
	name check that the outer jail does not enforce. Allow rules and the other
	options have no effect.

*--log* _file_
	Append a line for each attempt to leave the jail; see *LOG*. If _file_ is -,
	the lines go to stdout.

*--learn* _file_
	Find out which rules the command needs. Every destination is let through,
	unless a deny rule covers it or its address is _restricted_, as a cloud's
	metadata service is; see *NAMES* in *jaild-policy*(5). When the command
	ends, even if it fails or is interrupted, _file_ is replaced atomically. It
	then holds the rules that were given, and one for each destination that
	they did not cover. A name that did not resolve is not learned, since no
	port was dialled. A name that was asked for SRV or TXT records is learned as
	_name_:53, which allows that lookup. *unixgram:\** is never learned. If
	_file_ is /dev/null, nothing is written. It cannot be -.

	A port that Docker or the kernel has picked may differ in the next run. If it
	learns one, jaild prints the rule for the whole ephemeral range, but writes
	that only if it was given.

	The file's old rules are not merged: jaild names those that it drops. To
	keep them, also give the file to *--config*. If the file holds anything
	but rules, or cannot be read as settings, the command does not run.

	The file is written into the folder that held it at the start, even if the
	command has renamed that folder. If the command has removed the folder and
	made it anew, the file goes into the new one.

*-q*, *--quiet*
	Print no denial lines, and no hints about refused datagram sockets, refused
	lookups, closed sockets, killed servers, patterns that match nothing, or a filesystem section
	that is not enforced. Other warnings about options and settings remain.

*--hide-host-ports*
	Deny a localhost port that no rule allows even when nothing listens on it.
	By default such a connect gets ECONNREFUSED; see *WHAT A CLIENT SEES*.

*--check-tls-name*, *--no-check-tls-name*
	On ports 80 and 443, under a rule for a name, jaild denies a TLS hello or an
	HTTP request that names a host which is not allowed, such as a neighbour on the
	same CDN. The first option makes that check strict: it covers every port, and a
	hello must name a host. The second switches it off, unless a settings file has
	*requireHostMatch*. The last one given counts. See *TLS NAMES* in
	*jaild-policy*(5).

*--proxy-env*, *--no-proxy-env*
	Whether to set the variables that send clients through jaild's own HTTP proxy;
	see *ENVIRONMENT* and *The HTTP proxy*. By default they are not set, and
	clients connect by themselves, under the same rules. The last one given counts.

*--upstream-proxy* _url_
	Go out through this HTTP proxy; see *jaild-policy*(5).

*--user* _user_[:_group_]
	Run the command as _user_, given by name or number. This needs root. The
	command gets that user's groups or, if _group_ is given, that group alone.
	HOME, USER and LOGNAME are set from the user's passwd entry. A number with
	no such entry also serves as the group id: *--user 4242* means 4242:4242.

*--keep-fd* _n_
	Let the command inherit the socket at descriptor _n_, which jaild would
	otherwise close. The rules do not apply to what is sent on it. If the command
	fails, jaild names the sockets that it closed.

*--direct*
	Make connections to localhost, once open, as fast as outside. Normally jaild
	connects a socket of its own on the host, and relays bytes between that
	socket and the caller's. With this option, the host's socket replaces the
	caller's, at the same descriptor.

	The caller's file flags carry over, as do its socket options for buffers,
	timeouts, keep-alive, lingering, delay and priority. Options that shape the
	handshake, such as TCP_MAXSEG, cannot. The new socket cannot be made to
	listen or be connected anew: a second connect gives EISCONN, never 0.

	This has costs. The command can list the host's interfaces through the new
	socket. Another process that was given the socket before the connect keeps
	the old one, unconnected. A program that opens many short connections gains
	nothing, and loses if it has more than a few dozen descriptors.

	A connection is still relayed if:

	- the caller already has the socket in an epoll set, as nginx does, or under a
	  second descriptor; both would stay with the old socket
	- jaild cannot search the caller's descriptors for those: it has more than 128,
	  its epoll sets list more than about 800, or it is not dumpable
	- the socket was bound before the connect
	- the server does not answer at once
	- an IPv6 socket dials 127.0.0.1, as Java's do without
	  -Djava.net.preferIPv4Stack=true

*--no-polling*
	Never spend a core on answering sooner. By default, while messages, connects or
	denials follow each other within 0.2 ms, jaild stays awake for that long after
	each. This speeds up a client that waits for every answer, as a database's does.
	It stops when more threads are ready to run than jaild has cores, and it is off
	in a jail that starts on one core or under a CPU quota that shows in
	/sys/fs/cgroup.

# WHAT A CLIENT SEES

A client connects by itself, unless it is pointed at the HTTP or SOCKS5 proxy that
jaild serves inside the jail. The same rules apply on each of these _routes_.
The last column is the exit status of *probe*.

```
Destination    connect()       HTTP status           SOCKS5  probe
allowed, up    succeeds        200, or the origin's  0       0
allowed, down  the real error  502 or 504            3 to 6  1
denied         EACCES          403                   2       123
```

A connect never succeeds before the server has accepted it. Half-closes and
resets are relayed, and if one of jaild's processes dies, open connections are
reset. The 403 has the field *X-Proxy-Error: blocked-by-allowlist* and names the
rule to add.

## Localhost

For a TCP connect to localhost, 127.0.0.1, ::1 or the unspecified address, the
first case that fits decides:

. Something inside listens on the port, in either address family: the connect
  stays inside, and needs no rule.
. The port is allowed: it goes to the host's loopback, in the family dialled.
. Nothing listens on the host's port: the connect gets ECONNREFUSED. This is not
  a denial, so a test suite can poll for a server that it is still starting.
. Otherwise it is denied.

The first case also holds for the rest of 127.0.0.0/8, and the first and third
for the machine's own hostname. The third case lets the command find out which of the host's ports are
in use; *--hide-host-ports* turns it into a denial. jaild looks for a listener
in the kernel's table of sockets, and does not connect. So the third case also
fits a port that only a NAT rule serves. Docker's published ports are not among
those: dockerd holds each one, even when its userland proxy is off.

## Names

jaild answers DNS, over UDP and TCP, at the addresses in /etc/resolv.conf. An
allowed name gets its real addresses and its canonical name. Each address that
jaild has handed out then stands for that one name: a connect to it is judged,
logged and dialled as the name. The target of a CNAME gains no rule by that.

A name gets a _stand-in_, an address that means nothing outside the jail, when:

- no rule allows it. No query is sent anywhere, and the connect that follows is
  denied by name and port;
- an upstream proxy will resolve it;
- each of its addresses in the family asked for stands for another name already,
  would be denied, or means something else inside the jail.

In the first two cases there is only an IPv4 stand-in, so *curl -6* finds no
address.

An allowed name that resolves to an address of the machine's own hostname, as a
container's name does, counts as that address, even behind an upstream proxy. So
a server inside answers, and a server beside the jail needs a rule for the
address, and is logged by it. This does not hold for a name that has a deny rule
on any port, and *jaild check* does not apply it. If the name has other addresses
too, the HTTP and SOCKS proxies use those.

Reverse lookups are answered from the addresses handed out, and never leave the
jail. Names under .invalid do not exist, unless a rule spells them out.

Records such as SRV and TXT are passed on for allowed names, and are empty for
other names. That is no denial, since programs try them unasked, but jaild
mentions a refused SRV or TXT lookup, with the rule that would allow it.

## The HTTP proxy

A client uses it under *--proxy-env*, or when told to, as with *curl -x
$JAILD_HTTP_PROXY*. The proxy keeps a client's connections to servers open between
requests, and judges and logs each request. It is less faithful than a connect:

- A dead service is a 502 and a denied one a 403, and *curl -s* takes both for
  success. Use *curl -f*.
- A request's *Host* field is replaced with the URL's host and port. Fields meant
  for one hop are removed, and an untidy response is passed on in tidy form. A
  response whose length is in doubt gives 502.
- A request is taken before its server has been dialled. A client that closes
  within 100 ms of its last byte is taken to want no answer, so its request is
  delivered even if it has given up. After a later close it is not. There is no
  limit on the request's size, but beyond a few megabytes that time is about
  200 ms.
- A client must send CONNECT for an https:// URL. One that does not, such as
  BusyBox's wget, gets 400 and a line on stderr.

# INSIDE THE JAIL

The command keeps its user and group ids, working folder, terminal, signal
state, resource limits and descriptors, except that inherited sockets above
descriptor 2 are closed. Root keeps the capabilities that *su*, *chown* and
*apt* need, but cannot configure the network or mount anything. To run
bubblewrap as root inside, give it *--unshare-user*.

In an ordinary user's jail only that user's own ids exist. jaild works round
three things that this would break:

- *ssh* refuses configuration files that show as nobody's. So where
  ~/.ssh/config, or a file that it or /etc/ssh/ssh_config includes, belongs to
  root, the jail sees a read-only copy that belongs to the user.
- If the user or a group comes from a service such as systemd-homed or sssd,
  the jail sees copies of /etc/passwd and /etc/group with those entries added.
  The same holds under *--user*. The service gets 3 seconds to answer. The
  static build asks no such service.
- *fakeroot* fails when a real *chown*(2) gives EINVAL. So jaild sets
  FAKEROOTDONTTRYCHOWN, which stops it from trying one.

The copies are mounted over the originals, so a jail that has any gets a mount
namespace of its own. It still sees what the host mounts later, if the host's
mounts are shared, as under systemd. A copy does not follow edits of its
original, and is gone if the host replaces the original. A sandbox nested in the
jail can bind-mount a folder that contains a copy only recursively, as
bubblewrap does. Where mounts are forbidden, as under Docker's seccomp profile,
the jail starts without copies. jaild then prints a warning and a workaround
when one of the originals is opened. *doctor* reports the problem too.

When the command ends, jaild kills the processes that it left running, names
those that were listening on a TCP port, and waits until the data that they all
had sent is delivered. It gives up on a receiver
that has taken nothing for 120 seconds, and says so. A signal to jaild ends the
wait, and resets the connections that are left.

jaild uses these addresses inside the jail:

|[ *Address*
:[ *Use*
|  198.18.0.1, fd6a:6169:6c64::1
:  the jail's own addresses, besides the loopback
|  198.18.0.2:3128
:  the HTTP proxy
|  198.18.0.2:1080
:  the SOCKS5 proxy
|  198.18.0.3, fd6a:6169:6c64::3
:  a client of a published port whose address cannot be shown
|  198.18.1.1 and up
:  stand-ins for names

# WHAT DIFFERS FROM OUTSIDE

This is all that is known to differ for a command whose destinations are allowed.
*jaild-files*(7) has what file rules add.

## Connecting

- Before Linux 7.4, a signal that comes just as *connect*(2) begins can fail it
  with EINTR, if the signal's handler lacks SA_RESTART. Python, Ruby and libpq
  then assume that a connection is under way, and the first write fails with
  EPIPE. Under a thousand signals a second, about one connect in 200 fails so.
  Ruby and BusyBox install such a handler for SIGCHLD unasked, so jaild adds
  SA_RESTART to theirs, and a child's exit fails no call. Other calls can fail
  with EINTR in the same way: a *sigaction*(2) that sets SIGCHLD's handler;
  unless *unixgram:\** is allowed, a datagram *socketpair*(2) and
  *if_nametoindex*(3); *bind*(2) and *listen*(2), in a jail that has a name,
  published ports or *udp:* rules; and with file rules, each *bind*(2), the calls that
  make a name or open a file for writing, *tcsetpgrp*(3) and some
  calls that signal or change another process. From Linux 7.4, jaild asks the
  kernel to restart such a call (SECCOMP_FILTER_FLAG_RESTART_BEFORE_RECV), but
  this has not been run on such a kernel.
- If a non-blocking connect has returned EINPROGRESS and fails later, the error
  is ECONNREFUSED, whatever the cause.
- Allowing a port does not occupy that port number inside the jail, but an
  outgoing connection does, whichever host it goes to. For example, after a
  connect to db:5432, a server inside needs SO_REUSEADDR to bind port 5432.
  While that connect is still pending, the server cannot bind 5432 on all
  addresses.
- Before Linux 6.9, jaild can reach only the descriptors of a process's main
  thread. If that thread has exited, or the connecting thread has unshared its
  descriptors, jaild replaces the socket with a fresh one. The old socket's
  options, bound address and epoll registration are lost. In a nested network
  namespace such a thread cannot connect.
- Before Linux 5.19, a second connect on a socket that has just been connected
  can give 0 in place of EISCONN.
- A program whose file may be run but not read cannot connect.

## Connections

- The server sees a connection from jaild, so the client's own port and socket
  options do not reach it. TCP keep-alives are among them: jaild sends its own
  to a remote host after 60 idle seconds.
- Writes on different connections are relayed in the order in which they
  arrive, but one can overtake another that was only microseconds ahead.
- A connection whose client has closed it is kept until its data is delivered.
  At the limit on connections the oldest of these is reset, with a message.
- Where /proc/sys is read-only, the kernel gives up on data that a closed socket
  still holds after about five minutes, however steadily the receiver reads.
- TCP urgent data is not relayed.
- If one side half-closes and later resets, the other side sees the reset only
  when it next writes.
- The peer of a unix socket sees the pid of jaild's own process, jaild-gate.
  With file rules, a server inside sees 0.
- On ports 80 and 443 of a host that is allowed by its name, the server gets a
  hello or the head of a request only once it is whole, and never one that jaild
  cannot read; see *TLS NAMES* in *jaild-policy*(5).
- A client that is sent through the HTTP proxy meets more differences; see *The
  HTTP proxy* above.

## Names

- A name that no rule allows resolves even if it does not exist, and a stand-in
  looks like a private address; see *Names* above.
- Only /etc/hosts and DNS are asked, not mDNS or another service. A name with a
  dot that exists but has no address is not tried in the search domains.
- Root's jail does not follow changes to /etc/hosts and /etc/resolv.conf; see
  *jaild-policy*(5).

## Other sockets

- Ping, and UDP for a port that no *udp:* rule names, work on the jail's loopback
  only. *jaild-policy*(5) has what differs under such a rule. A UDP socket can be connected
  to any address, and then shows the jail's own address, but a send fails at
  once. With port 1025 the connect itself fails, since that is how ping finds
  out that it has no route.
- Only unix, TCP, UDP, ping and netlink (route, sock_diag, uevent) sockets can
  be made. Unix datagram sockets need *unixgram:\**.
- io_uring, MSG_FASTOPEN, TIOCSTI and TIOCLINUX fail. 32-bit programs get no
  sockets, and x32 ones do not run.
- Where /proc/sys is read-only, as in containers, ping does not work and only
  root can bind ports below 1024.

## Processes

- In an ordinary user's jail, other users' files and the user's supplementary
  groups show as nobody's, and *chown*(2) to another id fails with EINVAL.
- Setuid programs gain no privilege.
- The command of *run* does not lead its process group. One that makes a group of
  its own loses the terminal, as it does in a script, and a read then fails with
  EIO. So give *timeout*(1) its *--foreground*.
- Jails do not nest. jaild intercepts calls with a seccomp notification listener
  (*seccomp_unotify*(2)), and nothing inside can install another.

# ENVIRONMENT

*JAILD_ALLOW*, *JAILD_DENY*
	Rules, separated by commas or white space. They merge with the options.

*JAILD_CONFIG*
	A settings file, which is read in addition to those of *--config*.

*JAILD_PUBLISH*
	Values for *--publish*, separated by commas or white space. They merge with
	the options.

*JAILD_IF_JAILED*
	The default for *--if-jailed*.

*https_proxy*, *http_proxy*, *all_proxy*, *no_proxy*, in lower or upper case
	The upstream proxy, unless an option or a file names one.

Inside the jail, inherited proxy variables are removed and the following are
set. Clients do not obey these by themselves.

*JAILD*
	Always 1, so a script can tell that it is jailed.

*JAILD_HTTP_PROXY*
	http://198.18.0.2:3128

*JAILD_SOCKS_PROXY*
	socks5h://198.18.0.2:1080

*--proxy-env* adds those that most clients obey:

*HTTP_PROXY*, *HTTPS_PROXY*, *http_proxy*, *https_proxy*
	http://198.18.0.2:3128

*NO_PROXY*, *no_proxy*
	localhost,.localhost,127.0.0.1,::1,0.0.0.0

# LOG

Each line is one JSON object, written whole, so several jails can share a file.

|[ *Field*
:[ *Value*
|  time
:  RFC 3339, in UTC
|  verdict
:  allow, down or deny
|  host, port
:  the destination; a unix socket or a file has *path* instead
|  route
:  socket (a TCP connect), connect (HTTP CONNECT), http (a plain request to the proxy), socks, udp, unix or write (to a file)
|  rule
:  the rule that decided, or null
|  program, pid
:  the process that connected or wrote; empty and 0 for UDP

In a value that is not valid UTF-8, bytes outside ASCII are spelled \\xNN. If the
log cannot be opened, the command does not run. If a write fails later, jaild
reports that and counts the lost events. It removes a line that a full disk has
cut short, unless the file is append-only or another writer has added to it. A
connect to a unix socket that is missing, or whose server has gone, is not
logged.

# EXIT STATUS

*run* exits as the command did, or dies of the same signal, except:

*123*
	Something was denied, under *--on-deny fail* or *kill*. *probe* and *check*
	also exit 123 for a denied destination.

*125*
	jaild itself failed: the usage or the settings were wrong, the jail could not
	be set up, or one of jaild's processes died. If set-up fails, the command
	never runs.

*126*, *127*
	The command cannot be run (126), or is not found (127).

*probe* exits 1 for down, and *doctor* exits 1 if no jail can start.

# LIMITS

|[ *What*
:[ *Limit*
:[ *Beyond it*
|  open connections
:  65,536, or (ulimit -Hn - 64) / 2
:  ENOBUFS, 503 or SOCKS5 failure
|  pending connects
:  4,096
:  ENOBUFS
|  a dial
:  120 s
:  down
|  lookups under way
:  8,192, of 20 s each
:  SERVFAIL or 502
|  names kept
:  32,768 allowed; 4,096 unlisted
:  the one unused longest is forgotten
|  addresses that stand for names
:  64 for each; 262,144 in all
:  the oldest is forgotten
|  addresses of a name, in each family
:  16
:  the rest are not used
|  nameservers
:  16 at once; 256 in a jail's life
:  the rest are not used
|  search domains
:  32
:  the rest are not used
|  copied files
:  64; 1 MiB each for ssh
:  the jail sees the original
|  /etc/hosts
:  64 MiB
:  status 125
|  the head of an HTTP request
:  64 KiB, 30 s
:  431, 408
|  words in a request's *Connection* fields
:  32
:  400
|  the head of an HTTP response
:  300 KiB
:  502
|  a hello or head whose host is checked
:  64 KiB, 120 s
:  it needs a rule for the address
|  a proxy client's idle connections
:  8, for 120 s each
:  the oldest is closed
|  a receiver that takes nothing, after the command's end, a close or a reset
:  120 s
:  it is reset
|  denial lines in 5 s
:  20 for one process; 200 for each *exec*, and for the rest
:  a count of the destinations left out
|  warnings about options and settings
:  20
:  a closing count
|  lines on their way to a caller's or an *exec*'s stderr
:  256, of which 64 wait up to 5 s for a full stream
:  lost
|  destinations that an upstream proxy refuses; that it does not reach
:  a line for 20 of each
:  no line
|  lines that stderr or the log has not taken
:  8 MiB; 2 s at exit
:  lost; those of the log are counted
|  UDP flows
:  4,096, or a quarter of the connections
:  the one idle longest ends
|  datagrams that wait for a lookup or an answer
:  8 MiB
:  lost
|  ports of UDP rules
:  256 in a jail's life
:  status 125, or a warning
|  sockets that ranges have claimed
:  512; a port of localhost takes two
:  a warning, for up to 20 ports
|  published ports or ranges, kept descriptors
:  256
:  status 125

jaild raises its own limit on descriptors, and leaves the command's alone.

# NOTES

jaild needs Linux 5.14 or later with user namespaces. Unless an option or a
settings file asks for it, *run* does not confine files.

A program that is denied a socket of the host's may take the service for dead
and replace it, as *gpg* tries to. So the denied sockets that gpg-agent has at the
start cannot be removed inside, wherever jaild may mount. File rules keep all of
the host's sockets so.

# EXAMPLES

```
jaild run -a localhost:5432 -- bin/rails test
jaild run -a '*.example.com:443' -d ads.example.com -- make
jaild run -p 3000 -- npm run dev
jaild run --allow-write ~/.npm -- npm test
jaild check -a '*.example.com:443' www.example.com:443
```

# SEE ALSO

*jaild-agent*(1), *jaild-jails*(7), *jaild-policy*(5), *jaild-files*(7)
