jaild-policy(5)

# NAME

jaild-policy - rules and settings files of jaild

# RULES

A rule is written the same way in an option, an environment variable and a
settings file. With no rules, the jail has no network. A deny rule beats any
allow rule. _ports_ is a port or a range such as 8000-8099; without it a rule
covers every port. The rules of a named jail can change while it runs; see
*jaild-jails*(7).

*localhost*[:_ports_]
	The host's loopback. 127.0.0.1, ::1, [::1] and names under .localhost mean
	the same. As a deny rule it covers all of 127.0.0.0/8.

*example.com*[:_ports_]
	Exactly that name.

*\*.example.com*[:_ports_]
	Names at any depth below example.com, such as a.b.example.com. The rule does
	not cover example.com itself, and never matches an address.

*\**[:_ports_]
	As an allow rule, it covers every public address, and every name that
	resolves to one; see *NAMES*. As a deny rule, it covers every name and
	address and, if it has no ports, every unix socket too.

*192.0.2.7*[:_ports_], *10.0.0.0/8*[:_ports_], *[fd00::/8]*[:_ports_]
	An address or a network. A network that holds 127.0.0.1 or ::1 covers
	localhost, over both IPv4 and IPv6.

*udp:*_host_:_port_
	UDP to that one port, with its replies; see *UDP*. The host is written in any
	of the ways above. udp:53, with one colon, is a port of a host named udp.

*unix:/run/app.sock*, *unix:/run/app/*, *unix:\**
	One unix socket of the host, every socket below a folder, or every socket.

*unixgram:\**
	Unix datagram sockets, as syslog and journald use. They can send to any of
	the host's datagram sockets, but not to its stream sockets, such as those of
	Docker, ssh-agent and D-Bus. *unix:\** includes this rule.

Letter case (except in paths), one final dot and surrounding blanks make no
difference. Any other spelling, such as a URL, is an error, and the message
shows what to write instead. A host that is named exactly unix needs the final
dot before a port: unix.:80. There can be up to 100,000 allow rules, and as many
deny rules.

jaild brings each destination into one canonical form, and matches, logs and
dials that form. So another spelling of an IPv4 address does not get past a deny
rule: not a short or hexadecimal one (127.1, 0xc0000207), and not one wrapped in
IPv6 (::ffff:192.0.2.7, NAT64, 6to4, Teredo).

# NAMES

A name is resolved outside the jail, from /etc/hosts and by the nameservers of
/etc/resolv.conf, and only if a rule allows it. *jaild*(1) says what the command
is told.

jaild follows changes to these two files, as when a laptop joins a VPN, but only
if the command could not have made them: it must not be root, and neither the
file nor a folder on its path may be its own, or writable by a group or by
others. Otherwise the file counts as it was at the start. So do the variables
LOCALDOMAIN and RES_OPTIONS, the options use-vc and edns0, and link-local
nameservers. A change of nameservers fails the lookups that are under way.

Allowing a name does not allow every address that it may resolve to. An address
that a deny rule covers is never dialled. The others are judged by their class:

_Restricted_ addresses
	These are loopback, unspecified, link-local and multicast addresses, those of
	cloud metadata services, and the host's own. They are dialled only if an
	address rule or a localhost rule allows them too. If app.example.com resolves
	to 127.0.0.1, it needs both *app.example.com:443* and *localhost:443*.

_Private_ addresses
	These are 10/8, 100.64/10, 172.16/12, 192.168/16, fc00::/7, and whatever else
	IANA marks as not globally reachable, except the ranges for documentation.
	They are dialled unless *\** is the only rule that allows the name or the
	address.

_Public_ addresses
	All other addresses are public, and are dialled.

A connect to an address that jaild gave out for a name is judged as that name. A
connect to an address that /etc/hosts lists is judged by the names that it has
there, and a deny rule for any of those names denies it. A name that /etc/hosts
maps only to 127.0.0.1 or ::1 counts as localhost.

If resolv.conf has a search list, a rule may name a host as the client types it
(db) or in full (db.corp.example.com). A deny rule for either spelling holds.

# TLS NAMES

Many hosts can share one address, as on a CDN, and the client tells the server
which one it wants. So that a rule for a name does not open its neighbours, jaild
holds back a TLS ClientHello, or the head of each plain HTTP/1 request, until it
has read the host that it names. The rules must allow that name on the
connection's port. It is not looked up, and nothing is decrypted. This holds on
every route.

If they do not allow it, the name is reported as any denial is. The client gets
the TLS alert access_denied or a 403, and then a reset. The server has seen a
connection, but not that hello or request.

|[ *Case*
:[ *By default*
:[ *With --check-tls-name*
|  ports that are checked
:  80 and 443
:  all
|  a hello with no name, or plain HTTP/2
:  passes
:  needs a rule for the address
|  the server's own address as the host
:  passes
:  needs a rule for the address
|  a request with no *Host*, or an empty one
:  passes
:  passes
|  a hello or request that cannot be read
:  needs a rule for the address
:  needs a rule for the address

*--no-check-tls-name* switches the check off.

_Which connections_
	Only those that a rule for a name allows, be it a wildcard. One that a rule
	for an address or for localhost allows is not checked. *--direct* hands over
	only connections to localhost, so it changes nothing here. UDP, and with it
	QUIC, is not checked.

_What cannot be read_
	A server might find a name where jaild cannot, so this never counts as having
	none: a hello or head that is malformed, names two hosts, or exceeds the
	limits in *jaild*(1). Whatever a lenient server could take for a request counts
	as one, such as a request line after control bytes.

_Encrypted hellos (ECH)_
	Only the outer name is judged. Browsers send a dummy that cannot be told from
	a real encrypted hello, so jaild does not refuse them. If you allow a
	provider's outer name, you allow every host behind it.

_Other protocols_
	They pass with no delay, and so does all that a server sends. Only first bytes
	that could be the start of a hello or a request, such as "GE", wait for more,
	for up to a second.

jaild does not see TLS that starts later in another protocol, as with STARTTLS
or PostgreSQL. Nor does it see the host that a request names inside TLS or in
HTTP/2, which some servers follow to a neighbour (domain fronting). A server that
takes a request's body for a further request can be led to a neighbour too.

# UDP

```
jaild run --allow udp:localhost:8125 --allow udp:logs.example.com:514 -- ./app
```

Only a *udp:* rule allows UDP, and it allows no TCP. A deny rule of either kind
denies UDP. Names and addresses are judged as for TCP, but no upstream proxy is
used.

A _flow_ is all that one socket sends to one address and port. It is judged and
logged at its first datagram, and ends after 120 idle seconds. Datagrams keep
their boundaries and order, and replies come from the address that the client
sent to.

jaild sees only the datagrams for ports that some *udp:* allow rule names, or has
named. Of those, a flow to a host that is not allowed is a denial: its datagrams
are dropped, but the send does not fail, and jaild cannot name the program. It is
judged again after 5 seconds. Datagrams for other ports stay inside, or fail
with ENETUNREACH. They get no line, and *--learn* cannot find them.

- A server inside wins its own port. If it listens on all addresses, it also gets
  what is sent to that port of other hosts. One on [::] with SO_REUSEPORT gets
  nothing.
- Only the server's own address and port can reply, so TFTP and discovery by
  multicast do not work. No ICMP error comes back, so a dead server is silent.
- The server sees jaild's source port, which is another after a flow has ended.
  Socket options such as the TTL do not reach it.
- Queries to the nameservers of /etc/resolv.conf are still answered by jaild.

# UNIX SOCKETS

Stream and seqpacket sockets that the jail itself has bound need no rule. A
socket of the host is judged by its real path, with links resolved. Links in a
rule are resolved once, at the start. As outside, a missing path gives ENOENT,
and a socket whose server has gone gives ECONNREFUSED. File permissions are
checked for the caller, and the server sees the caller's user and group ids.

- libc tries the sockets of name services by itself, so a connect to one that is
  not allowed is refused without a denial: it prints no line and does not
  trigger *--on-deny*. For the sockets of sssd, nslcd and winbind, any rule that
  covers them allows them. Those in /run/nscd, /run/systemd/resolve and
  /run/systemd/userdb can resolve names outside the jail, so *unix:\** is not
  enough: the rule must name the socket or its folder, as *unix:/run/nscd/* does.
- A datagram socket can send to any path without connecting, so jaild cannot
  judge where it sends. Creating one therefore fails with EACCES, unless
  *unixgram:\** is allowed and no deny rule covers any unix socket. This failure
  is not a denial, since libc creates such sockets by itself. jaild does warn,
  once for each program, that a message may have been lost.
- A datagram *socketpair*(2) needs no rule. Where datagram sockets are not
  allowed, the caller gets a seqpacket pair instead. That pair keeps message
  boundaries, but each end sends only to the other, and reads end of file once
  the other is closed. SO_PEERCRED on it gives the pid of jaild's own process,
  jaild-gate.
- A sandbox nested in the jail, such as bubblewrap, may mount a socket of the
  host at another path. A connect to that path needs *unix:\**, and fails if a
  deny rule covers any unix socket.
- A path is resolved within the caller's own root, so what a nested sandbox
  hides stays hidden. From a nested user namespace, a path through another
  process's links in /proc, such as /proc/_pid_/root, gives EACCES.
- The host's abstract sockets are out of reach.

# SETTINGS FILES

A settings file is strict JSON in UTF-8, of up to 4 MiB. jaild reads its network
section, which is the object at *network* or at *sandbox.network*:

```
{
  "network": {
    "allowLocalhostConnections": [5432, "8000-8099"],
    "allowedDomains": ["registry.example.com:443", "*.cdn.example.com"],
    "deniedDomains": ["ads.cdn.example.com"]
  }
}
```

*allowedDomains*
	A list of allow rules. Despite the key's name, they may be of any kind.

*deniedDomains*, *deniedResolvedAddresses*
	A list of deny rules of any kind. If an entry of *deniedResolvedAddresses*
	covers the whole of an allow rule, jaild warns: the entry wins here, and does
	not in sandbox-runtime.

*quietlyDeniedDomains*
	A list of deny rules of any kind, as for *--deny-quietly* in *jaild*(1).
	A rule that is in both lists is quiet.
	If different rules of both kinds cover a destination, the one with the more
	specific host decides, and for one host the one with fewer ports; in a tie,
	the line is printed. *jaild check* names the rule.

*allowLocalhostConnections*, *allowLocalPorts*
	The ports of the host's loopback to allow: a list of ports and ranges, true
	for all, or false for none.

*allowUnixSockets*
	A list of sockets or folders to allow, by path. ~/ is the home folder.

*allowAllUnixSockets*
	true or false. true is the same as the allow rule *unix:\**.

*allowManagedDomainsOnly*
	true or false. If true, only this file can allow names, addresses and
	localhost. Such rules from other files, options and variables are ignored,
	with a warning, and *--learn* is an error. Deny rules and rules for unix
	sockets still count from every source. If several files set it, a rule
	counts only if each of them lists that very rule. A denial names the rule to
	add to those files, in place of an *--allow*.

*requireHostMatch*
	true or false. true is the same as *--check-tls-name*. false does not switch
	off the default check, or what the option or another file has switched on.
	true beats *--no-check-tls-name*, with a warning.

*parentProxy*
	The upstream proxy: an object with the URLs *http* and *https*, and the list
	*noProxy*. See *UPSTREAM PROXY*.

*publish*
	A list of values for *--publish*.

*allow*, *allowWrite*
	Lists of rules for single requests, which jaild cannot tell apart. An entry
	that covers a whole host allows it. A narrower one gets a warning: in *allow*
	it is left out, and in *allowWrite* its host is denied.

*ask*, *deny*, *allowRead*, *askRead*, *askWrite*, *denyRead*, *denyWrite*
	More such lists. The whole host of each entry is denied, with a warning if
	that is more than the entry says.

*strictAllowlist*
	See *jaild-agent*(1). Elsewhere it has no effect.

*allowLocalBinding*, *allowMachLookup*, *allowPlaintextHeaderSet*, *ambiguousRequestTarget*, *covers*, *default*, *deniedDomainReasons*, *ruleCallbacks*, *tlsTerminate*, *trustGitOverSsh*
	These keys of other sandboxes are accepted, and have no effect. The command
	may always bind a port, which the host cannot reach unless it is published.

A filter that jaild cannot stand in for gives status 125: *httpProxyPort*,
*socksProxyPort*, *mitmProxy*, *filterRequest*, *stripResponseHeaders* and
*refuseOpaqueTunnels*. So does any other key in the network section: a typo must
not widen the policy in silence.

In a file, a deny rule may have a wildcard anywhere in a name. jaild then denies
all below what follows it, with a warning: \*.example.com for logs.\*.example.com.

Outside the network section, each WebFetch(domain:_rule_) or
SandboxNetworkAccess(domain:_rule_) entry of the top-level *permissions.allow* or
*permissions.deny* adds an allow or a deny rule. A *filesystem* or *credentials*
section confines files; see *jaild-files*(7). Other keys are ignored.

A file of Claude Code's or sandbox-runtime's may lack the network section, and
is then read as if the section were empty. So is {}. But a file without the
section is an error if it has no key that jaild knows from those programs, or if
the section seems to be misspelt or misplaced: "netwrok", say, or
*allowedDomains* or "deniedDomain" at the top level. In a file that has the
section, such a key gets a warning. An object named network elsewhere, such as
an MCP server, is taken for the section only if it holds one of its keys.

Line ends and a byte-order mark make no difference. Comments, trailing commas
and duplicate keys are errors.

*jaild agent* reads Claude Code's files without being given their names, and
takes less from those of a project; see *jaild-agent*(1).

## Variables in paths

In a settings file, the path of a unix socket may start with an environment
variable, written $NAME or ${NAME}:

```
"allowUnixSockets": ["$SSH_AUTH_SOCK", "${XDG_RUNTIME_DIR}/app/"],
"deniedDomains": ["unix:${XDG_RUNTIME_DIR}/app/admin.sock"]
```

- If the variable is unset, empty or not an absolute path, an allow rule is
  dropped with a warning, and a deny rule gives status 125.
- The rule covers the sockets below a folder only if it is written with a final
  slash, whatever the variable holds.
- A $ anywhere else in a path is part of a file's name, and gets a warning if it
  follows a slash.
- *--learn* writes the expanded paths of the rules that it was given, and so
  refuses to replace a file that has variables.

# UPSTREAM PROXY

jaild can send allowed connections through another HTTP proxy, such as a
company's. It takes the URL, http://[_user_:_password_@]_host_[:_port_], from
*--upstream-proxy*, or else from *parentProxy*, or else from the proxy variables
in its own environment. If there is a URL for only one of http and https, it
serves both. The credentials reach neither the jail nor a log.

The rules are checked first. Plain HTTP requests to jaild's proxy are then
forwarded as HTTP requests, and every other TCP connection is tunnelled with
CONNECT.

The loopback bypasses the upstream proxy, and so does whatever *noProxy* lists.
The no_proxy variable counts too, unless the proxy comes from *parentProxy*. An
entry in either list is a name (which includes the names below it), an address,
a network, or \*. Many proxies refuse a CONNECT to any port but 443, so a
database behind one would look dead: jaild then prints the proxy's status, and
the entry that would bypass it, once for each of up to 20 destinations.

The upstream proxy resolves names itself. To check their addresses, jaild also
tries to resolve each name, for one second, and denies the name if any of its
addresses may not be dialled (see *NAMES*). If no answer comes in that time, the
addresses are not checked. As long as no nameserver has ever answered, jaild
tries such a lookup only once a minute.

# SEE ALSO

*jaild*(1), *jaild-agent*(1), *jaild-files*(7), *jaild-jails*(7)
