jaild-policy(5)

# NAME

jaild-policy - rules and settings files of jaild

# RULES

Options, variables and files share one grammar. No rule means no network. Deny
beats allow. _ports_ is a port or a range such as 8000-8099; without it a rule
covers every port.

*localhost*[:_ports_]
	The host's loopback. 127.0.0.1, ::1, [::1] and names under .localhost mean
	the same. As a deny rule it covers all of 127.0.0.0/8.

*example.com*[:_ports_]
	That name.

*\*.example.com*[:_ports_]
	Names at any depth below it: not example.com itself, and never an address.

*\**[:_ports_]
	As an allow rule, any name or address that is public. As a deny rule,
	everything; with no ports, unix sockets too.

*192.0.2.7*[:_ports_], *10.0.0.0/8*[:_ports_], *[fd00::/8]*[:_ports_]
	Those addresses, dialled by number. A network that holds 127.0.0.1 or ::1
	covers localhost, in both families.

*unix:/run/app.sock*, *unix:/run/app/*, *unix:\**
	A unix socket of the host, those below a folder, or all.

Letter case (except in paths), one final dot and surrounding blanks make no
difference. Anything else that is not a rule is an error that shows the spelling
to use. Each list holds up to 100,000 rules.

A destination is made canonical once, and that form is matched, logged and
dialled. Short or hexadecimal IPv4, and IPv4 wrapped in IPv6 (mapped, NAT64,
6to4, Teredo), do not get past a deny rule.

# NAMES

A name is resolved outside the jail, from /etc/hosts and by the nameservers of
/etc/resolv.conf, and only if a rule allows it. Both files, and LOCALDOMAIN and
RES_OPTIONS, are read once, at the start. Other sources of names, such as mDNS, are not used. Each address that a
name yields is judged in turn:

|[ *Address*
:[ *Is dialled*
|  covered by a deny rule
:  never
|  loopback, unspecified, link-local, multicast, cloud metadata, the host's own
:  only if an address or localhost rule allows it too
|  private: 10/8, 100.64/10, 172.16/12, 192.168/16, fc00::/7 and reserved ranges
:  unless *\** is the only rule for it
|  any other
:  always

An address in /etc/hosts counts as its names there, and a deny rule for any of
them denies it. A name that /etc/hosts gives only 127.0.0.1 or ::1 is localhost.

With a search list, a rule may name a host as it is typed (db) or in full, and
a deny rule for either spelling holds.

# UNIX SOCKETS

Stream and seqpacket sockets that the jail itself has bound need no rule. A
socket of the host is judged by its real path, with links resolved. Links in a
rule are resolved once, at the start. A missing path gives ENOENT and a stale one
ECONNREFUSED, as outside. File permissions and the ids that the server sees are
the caller's.

- The sockets that libc tries by itself, in /run/nscd, /run/systemd/resolve and
  /run/systemd/userdb, are refused without a denial. Only a rule that names them
  or those folders allows them, since they resolve names outside.
- A datagram socket can send to any path without connecting. Creating one fails
  with EACCES unless *unix:\** is allowed and no unix socket is denied.
- The same holds for a socket of the host that a nested sandbox has mounted at
  another path.
- Inside a nested sandbox, an absolute link that a relative path leads through
  is followed from the jail's root, not the sandbox's.
- The host's abstract sockets are out of reach.

# SETTINGS FILES

Strict JSON in UTF-8, of up to 4 MiB, with the network section at *network* or
at *sandbox.network*:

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
	Allow rules of any kind.

*deniedDomains*, *deniedResolvedAddresses*
	Deny rules of any kind.

*allowLocalhostConnections*, *allowLocalPorts*
	true, false, or a list of ports and ranges.

*allowUnixSockets*
	Paths of sockets or folders. ~/ is the home folder.

*allowAllUnixSockets*
	true or false.

*parentProxy*
	An object with the URLs *http* and *https*, and the list *noProxy*.

*publish*
	A list of values for *--publish*.

*allowLocalBinding*, *allowMachLookup*, *strictAllowlist*, *deniedDomainReasons*, *default*
	Accepted, with no effect. Binding inside is always allowed, and private.

Any other key in the network section is an error: a typo, or a restriction that
jaild cannot enforce, must not widen the policy in silence.

Outside the section, the WebFetch(domain:_rule_) entries of the top-level
*permissions.allow* and *permissions.deny* join the lists. A *filesystem* or
*credentials* section that is not empty gets a warning. Other keys are ignored.

Line ends and a byte-order mark make no difference. Comments, trailing commas,
duplicate keys and a missing network section are errors.

# UPSTREAM PROXY

The first of *--upstream-proxy*, *parentProxy* and the caller's proxy variables
that is given names it, as http://[_user_:_password_@]_host_[:_port_]. The policy
is checked first. Then every route goes through the proxy: plain HTTP as such,
and all else by CONNECT. If only one of the two URLs is given, it serves both.
The credentials reach neither the jail nor a log.

The loopback always goes directly, and so does what *noProxy* lists and, unless the
proxy comes from *parentProxy*, the caller's no_proxy: names with all below them, addresses,
networks, or \*.

The proxy resolves names itself. jaild also tries for one second, and denies the
name if any address is refused. Where the host cannot resolve a name in that
time, its addresses are not checked. While no nameserver has ever answered, it
tries only once a minute.

# SEE ALSO

*jaild*(1)
