jaild-policy(5)

# NAME

jaild-policy - rules and settings files of jaild

# DESCRIPTION

Rules say what a jail may reach. With none it has no network, and a deny rule beats any
allow rule. Give them as options, or in a settings file for *--config*:

```
{
  "network": {
    "allowedDomains": ["localhost:5432", "*.example.com:443"],
    "deniedDomains": ["ads.example.com"]
  }
}
```

*jaild check -c* _file_ prints the rules that it finds there.

# RULES

_ports_ is a port or a range such as 8000-8099. Without it, a rule covers every port.

*localhost*[:_ports_]
	The host's loopback. 127.0.0.1, ::1 and names under .localhost mean the same. As a deny
	rule it covers all of 127.0.0.0/8.

*example.com*[:_ports_]
	Exactly that name. With a DNS search list, the short and the full name both work.

*\*.example.com*[:_ports_]
	Names at any depth below example.com, but not example.com itself.

*\**[:_ports_]
	As an allow rule, every public address and the names that resolve to one. As a deny
	rule, every name and address and, without ports, every unix socket.

*192.0.2.7*[:_ports_], *10.0.0.0/8*[:_ports_], *[fd00::/8]*[:_ports_]
	An address or a network, however a client spells it. A network that holds 127.0.0.1
	or ::1 covers localhost.

*udp:*_host_:_port_
	UDP to that one port, with its replies, and no TCP.

*unix:/run/app.sock*, *unix:/run/app/*, *unix:\**
	One unix socket of the host, every socket below a folder, or every socket.

*unixgram:\**
	All of the host's unix datagram sockets, as syslog and journald use. *unix:\** includes
	this rule.

Letter case matters only in paths. There can be 100,000 allow rules, and as many deny
rules.

# NAMES

jaild resolves an allowed name outside the jail, by /etc/hosts and /etc/resolv.conf. It
follows changes to these files, as when a laptop joins a VPN, but only if the command
could not have made them, and so never for root. Resolver options and link-local
nameservers stay as they were at the start, and a change of nameservers fails the
lookups under way.

Allowing a name does not allow every address that it may resolve to:

- An address that a deny rule covers is never dialled.
- A _restricted_ address needs its own rule too. These are loopback, unspecified,
  link-local and multicast addresses, those of cloud metadata services, and the host's
  own. If app.example.com resolves to 127.0.0.1, allow both *app.example.com:443* and
  *localhost:443*.
- A _private_ address is dialled unless *\** is the only rule that allows it. These are
  the ranges that are not globally reachable, such as 10/8, 100.64/10 and fc00::/7.

An address that /etc/hosts lists is judged by its names there, and a name that it maps
only to 127.0.0.1 or ::1 counts as localhost.

# TLS NAMES

Many hosts can share one address, as on a CDN. So that a rule for a name does not open
its neighbours, jaild holds back each TLS hello or plain HTTP/1 request until it has
read the host that it names. If the rules do not allow that host, it is a denial, and
the client gets the TLS alert access_denied or a 403. Nothing is decrypted.

By default this covers ports 80 and 443, and a client that names no host, or only the
server's address, passes. *--check-tls-name* covers every port, and denies those clients
too, but for an HTTP/1 request with no *Host*. A hello or request that jaild cannot read
never passes, since a server might find a name in it. Other protocols pass, after up to
a second if their first bytes look like one of these.

A connection that a rule for an address or for localhost allows is not checked, so such
a rule lets any client through. jaild also cannot see the host in QUIC, in TLS that
starts later (STARTTLS, PostgreSQL), inside TLS or HTTP/2 (domain fronting), or in a
body that a server mistakes for a request. Of an encrypted hello (ECH) it judges the
outer name, since browsers send dummies that look the same. Allowing a provider's outer
name thus allows every host behind it.

# UDP

Only a *udp:* rule allows UDP, though any deny rule denies it. jaild sees only the ports
that such a rule names. A datagram to another host on one of them is dropped and
reported, but the send does not fail. Datagrams for other ports stay inside or fail with
ENETUNREACH, so they get no line and *--learn* cannot find them.

- A socket's traffic to one destination is a _flow_, which is logged once and ends
  after 120 idle seconds. A denied flow is judged again after 5 seconds.
- Only the server's own address and port can reply, so TFTP and multicast discovery do
  not work. No ICMP error comes back.
- A server inside wins its port, even for other hosts if it listens on all addresses.
  One on [::] with SO_REUSEPORT gets nothing.

# UNIX SOCKETS

The jail's own sockets need no rule. A socket of the host is judged by its real path,
and file permissions still apply. Links in a rule are resolved at the start. The host's
abstract sockets are out of reach.

- libc tries the sockets of name services by itself, so they are refused without a
  denial. Those in /run/nscd, /run/systemd/resolve and /run/systemd/userdb resolve names
  outside the jail, so *unix:\** does not cover them: name them.
- jaild cannot judge where a datagram socket sends. Creating one therefore gives EACCES
  and a warning, unless *unixgram:\** is allowed and no rule denies a unix socket. A
  datagram *socketpair*(2) gets a seqpacket pair instead.
- A socket that a nested sandbox has mounted at another path needs *unix:\**, and no
  deny rule for a unix socket.

# SETTINGS FILES

A settings file is strict JSON of up to 4 MiB, with no comments, trailing commas or
duplicate keys. The object at *network* or *sandbox.network* takes these keys:

*allowedDomains*
	Allow rules of any kind. One for requests must start with its methods, or with \*.

*deniedDomains*, *deniedResolvedAddresses*
	Deny rules of any kind. A wildcard within a name denies all below it, with a warning:
	logs.\*.example.com means \*.example.com.

*quietlyDeniedDomains*
	Rules for *--deny-quietly*.

*allowLocalhostConnections*, *allowLocalPorts*
	Ports of the host's loopback, as in [5432, "8000-8099"], or true for all.

*allowUnixSockets*
	Paths of sockets or folders.

*allowAllUnixSockets*
	If true, the same as *unix:\**.

*allowManagedDomainsOnly*
	If true, only this file can allow names, addresses and localhost. Other such rules are
	ignored with a warning, and *--learn* is an error. If several files set it, a rule must
	be in all of them.

*requireHostMatch*
	If true, the same as *--check-tls-name*, whatever the options say.

*parentProxy*
	The upstream proxy: an object with the URLs *http* and *https*, and the list *noProxy*.

*publish*
	Values for *--publish*.

*allowRead*, *allowWrite*
	sandbox-runtime's grants of requests, as in ["docs.example.com", "example.com/api"].
	The first allows READ, and the second every method. An entry with no port is for every
	port, and a path with no wildcard covers what is below it. A host that has such a grant
	takes no other requests, whatever *allowedDomains* says.

*denyRead*, *askRead*, *denyWrite*, *askWrite*
	Its denials, since nobody is asked. The first two deny every method, and the others
	WRITE. A denial of /a covers /a.json too, and the host \* covers localhost.

*allow*, *ask*, *deny*
	The same in Claude Code, whose entries have a *domain*, and may have a *path* and an
	*access*: "read" for a grant, or "write" for a denial.

	In all these lists, jaild cannot judge *when*, *unless*, *mutations*, or a path with ?
	or brackets. It warns, and denies more or grants nothing. Such a grant shows as a rule
	for the path /%00, which only closes the host to other requests.

*tlsTerminate*
	Hosts in its *excludeDomains* get no secret, but request rules still hold for them. Once
	jaild opens any TLS, commands also trust the certificates in *extraCaCertPaths*, whose
	paths must be absolute. Its other keys have no effect.

*strictAllowlist*
	See *jaild-agent*(1).

*allowLocalBinding*, *allowMachLookup*, *allowPlaintextHeaderSet*, *ambiguousRequestTarget*, *covers*, *default*, *deniedDomainReasons*, *ruleCallbacks*, *trustGitOverSsh*
	Accepted, with no effect. The command may always bind a port.

Any other key there gives status 125, so that a typo cannot widen the policy.
That includes the filters that jaild cannot stand in for:
*httpProxyPort*, *socksProxyPort*, *mitmProxy*, *filterRequest*, *stripResponseHeaders*
and *refuseOpaqueTunnels*. A misspelt or misplaced network section is an error if the file
has no other, and is otherwise ignored with a warning.

WebFetch(domain:_rule_) and SandboxNetworkAccess(domain:_rule_) in *permissions.allow*
or *permissions.deny* add rules too. *jaild-files*(7) has the sections for files. Other
keys are ignored.

A socket's path may start with ~/ or a variable, as in "$SSH_AUTH_SOCK" or
"${XDG_RUNTIME_DIR}/app/". It covers a folder only if it is written with a final slash.
If the variable holds no absolute path, an allow rule is
dropped with a warning, and a deny rule gives status 125. *--learn* does not replace a
file that has variables.

# UPSTREAM PROXY

jaild can send allowed TCP connections through a company's HTTP proxy, with CONNECT. It
takes the URL, http://[_user_:_password_@]_host_[:_port_], from *--upstream-proxy*, or
else from *parentProxy*, or else from its own proxy variables. A URL for only one of
http and https serves both. The password reaches neither the jail nor a log.

The loopback bypasses the proxy. So do the names (with those below them), addresses and
networks in *noProxy* and, unless the proxy is from *parentProxy*, in no_proxy. Many
proxies refuse any port but 443; jaild then prints the entry that would bypass it.

The proxy resolves names itself. jaild checks a name's addresses (see *NAMES*) only if
it can also resolve the name within a second. Until a nameserver has answered, it tries
that once a minute.

# SEE ALSO

*jaild*(1), *jaild-files*(7)
