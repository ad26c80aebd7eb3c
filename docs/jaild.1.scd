jaild(1)

# NAME

jaild - run a command with no network but what you allow

# SYNOPSIS

*jaild run* [_option_...] [*--*] _command_ [_argument_...]

*jaild probe* [*--wait* _seconds_] _host_:_port_|unix:_path_

*jaild check* [*-a*|*-d*|*-c* ...] [_destination_...]

*jaild doctor*

*jaild --help* | *--version*

# DESCRIPTION

*run* starts _command_ in a new network namespace. Each TCP or unix connect is
judged by its destination. What the rules allow behaves as it does outside, with
any protocol and any client. What they do not allow fails with EACCES and a line
on stderr:

```
jaild: denied localhost:5432 to psql; to allow it: --allow localhost:5432
```

*probe* connects once, inside or outside a jail, and prints *up*, *down* or
*denied*. A host that is silent for 10 seconds is down. With *--wait* it tries
again while the destination is down, for up to _seconds_; a denial ends it at
once.

*check* uses no network. It prints the merged rules or, for each _destination_,
the verdict and the rule behind it. It does not resolve names, apply the search
list or look at what is listening, so *run* may still refuse an allowed name for its address, or call an
unlisted port down.

*doctor* starts a jail to find out whether one can start here. It prints what it
found and, if none can, the fix.

# OPTIONS

Options are spelled in full. *-a*, *-d*, *-c*, *-p* and *--keep-fd* may be
repeated, and all merge. *jaild-policy*(5) describes rules and settings files.

*-a*, *--allow* _rule_
	Allow what the rule covers.

*-d*, *--deny* _rule_
	Deny what the rule covers, whatever allows it.

*-c*, *--config* _file_
	Take rules from a settings file. No file is read unless it is named: a
	jailed command could have written it.

*-p*, *--publish* [_address_:]_host-port_[:_jail-port_]
	Let the host reach a server inside, in whichever address family that
	listens. The port is on the host's loopback unless an address is given;
	write IPv6 in brackets. The server sees each client as local. While nothing
	listens inside, clients are reset, and from inside the port is down.

*--on-deny* report|fail|kill
	*report*, the default, only prints the line. *fail* also exits 123 once the
	command has ended. *kill* kills the whole jail before the denied call
	returns, and exits 123.

*--log* _file_
	Append a line for each attempt to leave the jail; see *LOG*.

*--learn* _file_
	Do not enforce: let through whatever no deny rule or refused class of
	address stops. Then replace _file_, in one step, with the rules that were
	given and one for each destination that needed it, also if the command
	fails or is interrupted. A name that did not resolve is not learned, since
	no port was dialled, and nor is *unix:\**. If _file_ holds other settings than
	rules, the command does not run. With /dev/null, nothing is written.

*-q*, *--quiet*
	Print no denial lines.

*--hide-host-ports*
	Deny an unlisted localhost port even when nothing listens on it.

*--no-proxy-env*
	Set no proxy variables. Clients then connect by name, under the same rules.

*--upstream-proxy* _url_
	Go out through this HTTP proxy; see *jaild-policy*(5).

*--user* _user_[:_group_]
	Run the command as that user, by name or number, with that user's groups
	or else _group_ alone, and with HOME, USER and LOGNAME set from the user's
	entry. Needs root. A number that has no entry is its own group.

*--keep-fd* _n_
	Let the command inherit socket _n_. It stays usable as it is, unjudged.

*--direct*
	After an allowed connect to localhost, give the caller the host's socket
	itself, so that no byte is relayed. Its flags carry over, and the options for
	buffers, timeouts, keep-alive, lingering, delay and priority; those that
	shape the handshake, such as TCP_MAXSEG, cannot. The socket cannot be made to
	listen or be connected anew: a second connect gives EISCONN, never 0.

	The trade: an epoll registration or a *dup*(2) made before the connect is
	left on the old socket, so nginx as a client hangs; and through a socket of
	the host's, the jail can list the host's interfaces.

	These are relayed as usual: a socket that was bound first, a connect that is
	not answered at once, and an IPv6 socket that dials 127.0.0.1, as Java's do
	without -Djava.net.preferIPv4Stack=true.

# WHAT A CLIENT SEES

|[ *Destination*
:[ *connect()*
:[ *HTTP proxy*
:[ *SOCKS5*
:[ *probe*
|  allowed, up
:  succeeds
:  200, or the origin's reply
:  0
:  0
|  allowed, down
:  the real error
:  502 or 504
:  3 to 6
:  1
|  denied
:  EACCES
:  403
:  2
:  123

A connect never succeeds before the far end has accepted it. A non-blocking
connect that fails late gives ECONNREFUSED, whatever the cause. The 403 has the
field *X-Proxy-Error: blocked-by-allowlist* and names the rule to add.
Half-closes and resets are relayed; TCP urgent data is not, nor a reset that
follows a half-close until the other side next writes. A far host is probed with
keep-alives after 60 idle seconds; the caller's own end at jaild.

For a TCP connect to localhost, 127.0.0.1, ::1 or the unspecified address, the
first case that fits decides:

. Something inside listens on the port, in either address family: the connect
  stays inside, and needs no rule.
. The port is allowed: it goes to the host's loopback, in the family dialled.
. Nothing listens on the host's port: ECONNREFUSED, and no denial, so a suite
  that polls for its own server just waits.
. Otherwise it is denied.

The third case tells the jail which ports are in use; *--hide-host-ports*
removes it. jaild asks the kernel and does not connect, so an unlisted port that
only a NAT rule serves, as with Docker's userland proxy off, reads as down.
The first case also holds for the rest of 127.0.0.0/8 and for the machine's own
hostname.

Allowing a port does not occupy it inside, but connecting to it does, for any
host: a server inside then needs SO_REUSEADDR to bind that port number, and
cannot bind it on all addresses while such a connect is pending.

UDP and ping work on the jail's loopback, and fail at once anywhere else. Where
/proc/sys is read-only, as in containers, ping does not work and only root can
bind ports below 1024.

# INSIDE THE JAIL

The command keeps its ids, folder, terminal, signal state, limits and
descriptors, except that inherited sockets above descriptor 2 are closed. Setuid
programs gain nothing. Root keeps what *su*, *chown* and *apt* need, and has no
capability over the network or for mounts, so its bubblewrap needs
*--unshare-user*. For an ordinary user, files of other users show as owned
by nobody.

When the command ends, what it left running is killed, and jaild waits until
what it had sent is delivered. A signal to jaild ends that wait, and resets the
connections that are left.

|[ *Address*
:[ *Is*
|  198.18.0.1, fd6a:6169:6c64::1
:  the jail's own, beside the loopback
|  198.18.0.2:3128
:  the HTTP proxy
|  198.18.0.2:1080
:  the SOCKS5 proxy
|  198.18.1.1 and up
:  stand-ins for names

jaild answers DNS at the addresses in /etc/resolv.conf. Each name gets an IPv4
stand-in, which reaches the host over either family. A name that no rule allows
gets one too, with no query sent anywhere, so that its connect can be denied by
name and port. Records such as SRV and TXT are passed on for allowed names. For
other names they are empty, with no denial, since programs try them unasked.

# ENVIRONMENT

*JAILD_ALLOW*, *JAILD_DENY*
	Rules, separated by commas or white space. They merge with the options.

*JAILD_CONFIG*
	A settings file. It merges too.

*https_proxy*, *http_proxy*, *all_proxy*, *no_proxy*, in either case
	The upstream proxy, unless an option or a file names one.

Inside, inherited proxy variables are removed and these are set:

*JAILD*
	1.

*HTTP_PROXY*, *HTTPS_PROXY*, *http_proxy*, *https_proxy*
	http://198.18.0.2:3128

*NO_PROXY*, *no_proxy*
	The names of the loopback.

*JAILD_SOCKS_PROXY*
	socks5h://198.18.0.2:1080

# LOG

Each line is one JSON object, written whole, so several jails can share a file.

|[ *Field*
:[ *Value*
|  time
:  RFC 3339, in UTC
|  verdict
:  allow, down or deny
|  host, port
:  the destination; a unix socket has *path* instead
|  route
:  socket, connect, http, socks or unix
|  rule
:  the rule that decided, or null
|  program, pid
:  the process that connected

In a text that is not UTF-8, bytes outside ASCII are spelled \\xNN. A log that
cannot be opened stops the run. One that fails later is reported, and the lost
events are counted. A unix socket that is missing or stale is not an attempt.

# EXIT STATUS

*run* exits as the command did, or dies of the same signal, except:

*123*
	Something was denied, under *--on-deny fail* or *kill*. Also a denial in
	*probe* or *check*.

*125*
	jaild failed: usage, settings, set-up, or one of its processes was lost. If
	set-up fails, the command never runs.

*126*, *127*
	The command cannot be run, or is not found.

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
:  1,024, of 20 s each
:  SERVFAIL or 502
|  allowed names looked up
:  16,384
:  SERVFAIL
|  unlisted names kept
:  4,096
:  the oldest is forgotten
|  addresses of a name, nameservers
:  16
:  the rest are not used
|  search domains
:  32
:  the rest are not used
|  /etc/hosts
:  64 MiB
:  status 125
|  an HTTP head
:  64 KiB, 30 s
:  431, 408
|  a receiver that takes nothing, after the command's end or a reset
:  10 s
:  it is reset
|  denial lines
:  20
:  a closing count
|  lines that stderr or the log has not taken
:  8 MiB; 2 s at exit
:  lost; those of the log are counted
|  published ports, kept descriptors
:  256
:  status 125

jaild raises its own limit on descriptors, and leaves the command's alone.

# NOTES

jaild needs Linux 5.14 or later with user namespaces. It confines the network
and nothing else: files are not confined.

A signal that comes just as *connect*(2) begins can fail it with EINTR before a
connection has been started. Handlers with SA_RESTART never see this.

Only unix, TCP, UDP, ping and netlink (route, sock_diag, uevent) sockets can be
made. io_uring, MSG_FASTOPEN, TIOCSTI and TIOCLINUX fail. 32-bit programs get no
sockets, and x32 ones do not run. A program whose file may be run but not read
cannot connect.

Jails do not nest, and nothing inside can install a seccomp notification
listener.

# EXAMPLES

```
jaild run -a localhost:5432 -- bin/rails test
jaild run -a '*.example.com:443' -d ads.example.com -- make
jaild run -p 3000 -- npm run dev
jaild check -a '*.example.com:443' www.example.com:443
```

# SEE ALSO

*jaild-policy*(5)
