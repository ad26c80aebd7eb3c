jaild(1)

# NAME

jaild - run a command with no network but what you allow

# SYNOPSIS

*jaild run* [_option_...] [*--*] _command_ [_argument_...]++
*jaild probe* [*--wait* _seconds_] _host_:_port_|unix:_path_++
*jaild check* [_option_...] [_destination_...]++
*jaild doctor*++
*jaild* [_subcommand_] *--help*++
*jaild --version*

# DESCRIPTION

*jaild run* starts a command in a new network namespace, the _jail_. The system outside
is the _host_. A connection that your rules allow works as it does outside, with any
client. Any other is a _denial_: the connect fails with EACCES, and jaild prints the
flag that would allow it.

```
$ jaild run --allow localhost:5432 -- bin/rails test
$ jaild run -a '*.example.com:443' -d ads.example.com -- make
$ jaild run --publish 3000 --confine-files -- npm run dev
$ jaild run -- psql -h localhost
jaild: denied localhost:5432 to psql; to allow it: --allow localhost:5432
```

*jaild-policy*(5) describes the rules. Files are confined only on request; see
*jaild-files*(7).

# OTHER COMMANDS

*probe*
	Connect once, inside or outside a jail, and print *up*, *down* or *denied*. Ten seconds
	of silence count as down. *--wait* tries again while the destination is down or hangs
	up within half a second without a word, as Docker's proxy does for a server that is
	still starting.

*check*
	Print the merged rules, or the verdict on each destination and the rule behind it. It
	takes the options that give rules. A destination is _host_:_port_, udp:_host_:_port_,
	unix:_path_, unixgram:\*, '_method_ _host_/_path_', read:_path_ or write:_path_, where the last
	two start with /, . or ~. *check* uses no network, so *run* may still deny a name for the address that it resolves to.

*doctor*
	Say whether a jail can start here and confine files, and if not, print the fix.

*agent*, *trust*
	Jail Claude Code's commands and tools; see *jaild-agent*(1).

*start*, *exec*, *stop*, *list*, *status*, *allow*, *deny*, *forget*, *publish*, *watch*, *saved*
	Use a jail that stays open; see *jaild-jails*(7).

# OPTIONS

Options that give a rule, a settings file, a port or a descriptor may be repeated. Long
options cannot be abbreviated.

*-a*, *--allow* _rule_
	Allow what the rule covers.

*-d*, *--deny* _rule_
	Deny it, even if another rule allows it.

*--deny-quietly* _rule_
	Deny what you expect to be tried, such as telemetry. The denial is logged, but prints
	no line and does not count for *--on-deny*. Where both kinds of deny rule apply, the
	more specific one decides.

*--allow-request*, *--deny-request*, *--secret*
	Judge single requests, and keep a token out of the jail; see *jaild-secrets*(7).

*-c*, *--config* _file_
	Take rules from a settings file. No file is read unless it is named, since a jailed
	command could have written it.

*-p*, *--publish* [_address_:]_host-port_[:_jail-port_], [_address_:]_first_-_last_
	Let the host reach a server inside. The port opens on the host's loopback unless you
	give an address, as in *-p 0.0.0.0:80:8080* or *-p [::]:80*, and refuses connections until the server
	listens. The server sees each client's real address, but not its real port.

	A range, such as *-p 3000-9999*, claims each port only while a server inside listens on
	it. A port that is taken, privileged or covered by an allow rule is left alone, with a
	warning.

*--confine-files*, *--no-confine-files*, *--allow-write*, *--deny-write*, *--allow-read*, *--deny-read*
	See *jaild-files*(7).

*--private-caches*, *--no-private-caches*
	Let package managers write to private copies of their caches; see the same page.

*--on-deny* report|fail|kill|ask
	*report*, the default, only prints the denial. *fail* also exits 123 once the command
	has ended. *kill* kills the jail before the denied call returns, and exits 123. *ask*
	holds the connect until you answer in *jaild watch*, and needs a named jail.

*--report-to* jaild|caller
	Print denials on jaild's stderr (the default), or on that of the denied process, where
	an agent finds them in its command's output. A process gets one line for each
	destination in 5 seconds.

*-q*, *--quiet*
	Print no denials or hints. Warnings about options and settings remain.

*--log* _file_
	Append a line for each attempt to leave the jail, to stdout if _file_ is -. See *LOG*.

*--learn* _file_
	Find out which rules the command needs. Everything is let through but what a deny rule
	covers and the restricted addresses of *jaild-policy*(5). However the command ends,
	_file_ is replaced with the rules that were given and those that were missing. To keep
	its old rules, also give it to *--config*. A file that holds anything but rules is
	refused. *unixgram:\** and names that did not resolve are never learned.
	With /dev/null, nothing is written.

*--name* _name_
	Make it a named jail; see *jaild-jails*(7).

*--if-jailed* fail|run
	Jails do not nest, so inside one jaild exits 125 by default. With *run* it warns and
	runs the command under the outer jail's rules, so that a Makefile which calls jaild
	works for a jailed agent. It still exits 125 rather than drop a restriction, such as a
	deny rule, file rules, *--user* or *--on-deny fail*. Allow rules and the other options
	have no effect.

*--hide-host-ports*
	Deny a localhost port that no rule allows even when nothing listens on it, so that
	connects do not reveal which ports are in use.

*--check-tls-name*, *--no-check-tls-name*
	Make the check of the host that a client names strict, or switch it off; see *TLS
	NAMES* in *jaild-policy*(5).

*--proxy-env*, *--no-proxy-env*
	Point HTTP_PROXY and its relatives at jaild's own proxy, or do not (the default).

*--upstream-proxy* _url_
	Go out through this HTTP proxy; see *jaild-policy*(5).

*--user* _user_[:_group_]
	As root, run the command as _user_, with that user's HOME, USER and LOGNAME, and with
	that user's groups or _group_ alone. A number with no passwd entry also serves as the
	group.

*--keep-fd* _n_
	Let the command inherit socket _n_, which jaild would otherwise close. No rule applies
	to what is sent on it.

*--direct*
	Hand the caller the host's own socket for a connection to localhost, in place of
	relaying its bytes. That is as fast as outside once it is open, but short connections
	gain nothing, and lose in a program with many descriptors. The socket shows the host's
	interfaces, lacks options that shape the handshake (TCP_MAXSEG), and does not reach
	another process that shared the old one.

	jaild still relays if the socket is already bound, duplicated or in an epoll set, as in
	nginx; if the caller is not dumpable, or has more than 128 descriptors or about 800
	epoll entries; if the server does not answer at once; if a secret or a request rule applies; or if an IPv6 socket
	dials 127.0.0.1, as Java's do without -Djava.net.preferIPv4Stack=true.

*--no-polling*
	By default jaild stays awake for 0.2 ms between quick messages, which speeds up a
	database's client. It does so only with a core to spare and no CPU quota. This option
	stops it.

# WHAT A CLIENT SEES

Clients connect by themselves, or through the HTTP and SOCKS5 proxies that jaild serves
inside the jail. The same rules apply on each of these _routes_.

|[ *Destination*
:[ *connect()*
:[ *HTTP status*
:[ *SOCKS5*
|  allowed, up
:  succeeds
:  200 or origin's
:  0
|  allowed, down
:  the real error
:  502 or 504
:  3 to 6
|  denied
:  EACCES
:  403
:  2

A connect never succeeds before the server has accepted it.

The proxy's 403 names the rule to add, and has the field *X-Proxy-Error:
blocked-by-allowlist*. *curl* takes it for success unless given *-f*. The HTTP proxy
replaces *Host* with the URL's host, and needs CONNECT for https:// URLs, which
BusyBox's wget does not send. It delivers a request whose client closes within 100 ms of
its last byte, even if that client has given up.

## Localhost

For a connect to localhost, the first case that fits decides:

. A server inside listens on the port: the connect stays inside, and needs no rule.
. The port is allowed: the connect goes to the host's loopback.
. Nothing listens on the host's port: the connect gets ECONNREFUSED. This is no denial,
  so a test suite can poll for a server that it is starting. A port that only a NAT rule
  serves counts as unused, but Docker's do not.
. Otherwise it is denied.

The first and third cases also hold for the machine's own hostname. An allowed name that
resolves to the same address, as a container's name does, counts as that address.

## Names

jaild answers the jail's DNS queries. An allowed name gets its real addresses, and a
connect to one of them is judged and logged as that name.

Any other name is never looked up, whether it exists or not. It gets a _stand-in_, a
private-looking IPv4 address, so that the connect can be denied by name; *curl -6* finds
no address. An allowed name gets a stand-in too if an upstream proxy resolves it, or if
its addresses are denied or already stand for other names.

SRV, TXT and other records are passed on only for allowed names, and the rule _name_:53
is enough for them. Reverse lookups never leave the jail. Only /etc/hosts and DNS are
asked, not mDNS, and a dotted name that exists without an address is not tried in the
search domains.

# INSIDE THE JAIL

The command keeps its ids, working folder, terminal, limits and descriptors, but for
sockets above descriptor 2. Root can use *su*, *chown* and *apt*, but cannot configure
the network or mount, so its bubblewrap needs *--unshare-user*.

When the command ends, jaild kills what it left running, and delivers the data that was
already sent. A signal ends that wait.

*ps* shows jaild's helpers: *jaild-gate* intercepts connects, *nsbridge* judges and
relays them, and *jaild-protocols* starts on first use to parse DNS, HTTP, SOCKS5 and
TLS. That first use waits while jaild is stopped, or a limit on processes is
reached.

An ordinary user's jail knows only that user's ids. Other owners show as nobody, and
*chown*(2) to them gives EINVAL. To keep *fakeroot* working, jaild sets
FAKEROOTDONTTRYCHOWN. To keep *ssh* and accounts from sssd or systemd-homed working, it
mounts copies of ssh's configuration, /etc/passwd and /etc/group, or prints a workaround
where it may not mount. The copies do not follow later edits, and a nested sandbox must
bind their folders recursively. The static build knows only the users in /etc/passwd.

jaild uses these addresses inside the jail:

```
198.18.0.1, fd6a:6169:6c64::1  the jail's own addresses
198.18.0.2                     the proxies
198.18.0.3, fd6a:6169:6c64::3  a published port's client that is
                               link-local or of the other family
198.18.1.1 and up              stand-ins
```

# WHAT DIFFERS FROM OUTSIDE

## Connections

- Before Linux 7.4, a signal whose handler lacks SA_RESTART can fail a call that jaild
  intercepts with EINTR: about one connect in 200, at a thousand signals a second.
  Python, Ruby and libpq then get EPIPE on the first write. It can also hit *bind*,
  *listen*, *socketpair*, *if_nametoindex* and SIGCHLD's *sigaction* and, with file
  rules, calls that write files or change processes or the terminal. jaild adds
  SA_RESTART to the SIGCHLD handlers that Ruby and BusyBox install unasked. From 7.4 it
  asks the kernel to restart the call, which is untested.
- A non-blocking connect that fails later always gives ECONNREFUSED.
- The server sees jaild's port, socket options and pid, not the client's. jaild sends
  keep-alives to a remote host after 60 idle seconds.
- TCP urgent data is not relayed. A reset that follows a half-close shows only at the
  next write. Writes on different connections that are microseconds apart can swap
  order.
- An outgoing connection occupies its port number inside: after a connect to db:5432, a
  server needs SO_REUSEADDR to bind 5432, and cannot bind it on all addresses while the
  connect is pending.
- A program that may be run but not read cannot connect.
- Before Linux 6.9, a thread whose main thread has exited, or that has unshared its
  descriptors, loses its socket's options, address and epoll registration when it
  connects. Before 5.19, a repeated connect can give 0 in place of EISCONN.

## Other sockets and processes

- Ping works only on the jail's loopback, and so does UDP without a *udp:* rule.
- Only unix, TCP, UDP, ping and netlink sockets exist. io_uring, MSG_FASTOPEN, TIOCSTI
  and TIOCLINUX fail. 32-bit programs get no sockets, and x32 ones do not run.
- Where /proc/sys is read-only, as in containers, ping fails, only root can bind ports
  below 1024, and a closed socket's unsent data is lost after about five minutes.
- Setuid programs gain no privilege, and nothing can install a seccomp notification
  listener.
- The command does not lead its process group, so on a terminal *timeout*(1) needs
  *--foreground*, as it does in a script.
- gpg-agent's denied sockets cannot be removed, wherever jaild may mount, since *gpg*
  would take the agent for dead and replace it.

# ENVIRONMENT

*JAILD_ALLOW*, *JAILD_DENY*, *JAILD_PUBLISH*
	More values for those options, separated by commas or white space.

*JAILD_CONFIG*
	One more settings file.

*JAILD_IF_JAILED*
	The default for *--if-jailed*.

*https_proxy*, *http_proxy*, *all_proxy*, *no_proxy*, in lower or upper case
	The upstream proxy, unless an option or a file names one.

Inside the jail, inherited proxy variables are removed, and these are set:

```
JAILD=1
JAILD_HTTP_PROXY=http://198.18.0.2:3128
JAILD_SOCKS_PROXY=socks5h://198.18.0.2:1080
```

*--proxy-env* adds HTTP_PROXY, HTTPS_PROXY and a NO_PROXY for localhost, in lower and
upper case.

# LOG

Each line is one JSON object, written whole, so several jails can share a file. If the
log cannot be opened, the command does not run. Later losses are counted.

```
time          RFC 3339, in UTC
verdict       allow, down or deny
host, port    the destination; a unix socket or a file has path
method,       of an HTTP request that was judged by itself
  target
route         socket (TCP), connect (HTTP CONNECT), http, socks,
              udp, unix or write
rule          the rule that decided, or null
program, pid  the caller; empty and 0 for UDP
```

In a value that is not valid UTF-8, bytes outside ASCII are spelled \\xNN.

# EXIT STATUS

*run* exits as the command did, or dies of the same signal, except:

*123*
	Something was denied under *--on-deny fail* or *kill*, or in *probe* or *check*.

*125*
	The usage or the settings were wrong, the jail could not be set up, or one of jaild's
	processes died. The command never runs unjailed.

*126*, *127*
	The command cannot be run, or is not found.

*probe* exits 1 for down, and *doctor* exits 1 if no jail can start.

# LIMITS

jaild needs Linux 5.14 or later with user namespaces.

```
What                       Limit               Beyond it
open connections           65,536, or          ENOBUFS or 503, after
                           (ulimit -Hn - 64)/2 dropping what closed
                                               ones have not delivered
pending connects           4,096               ENOBUFS
a dial                     120 s               down
a stalled last delivery    120 s               reset
lookups under way          8,192, 20 s each    SERVFAIL or 502
DNS queries that wait      16,384              SERVFAIL
allowed; unlisted names    32,768; 4,096       idlest forgotten
addresses that stand for   64 each,            oldest forgotten
  names                    262,144 in all
a name's addresses         16 per family       rest unused
nameservers                16 at once, 256     rest unused
                           in all
search domains             32                  rest unused
/etc/hosts                 64 MiB              status 125
copied files               64; ssh's 1 MiB     original shown
looking up an account      3 s                 no name
HTTP request head          64 KiB, 30 s        431, 408
its Connection words       32                  400
HTTP response head         300 KiB             502
a checked hello or head    64 KiB, 120 s       needs an address rule
a proxy client's idle      8, 120 s each       oldest closed
  connections
UDP flows                  4,096, or 1/4 of    idlest ended
                           the connections
waiting datagrams          8 MiB               lost
ports of UDP rules         256 in all          status 125 or warning
--publish, --keep-fd       256 each            status 125
sockets claimed by ranges  512                 warning
denial lines in 5 s        20 per process,     counted
                           200 per run or exec
warnings of one kind       20                  counted or left out
lines queued for callers   256, of which 64    lost
                           wait 5 s for room
unwritten stderr or log    8 MiB, 2 s at exit  lost
```

# SEE ALSO

*jaild-policy*(5), *jaild-files*(7), *jaild-jails*(7), *jaild-secrets*(7),
*jaild-agent*(1), *jaild-shell*(1)
