jaild-secrets(7)

# NAME

jaild-secrets - tokens that a jail uses but never holds, and hosts that it can only read

# DESCRIPTION

```
$ jaild run --confine-files --secret GH_TOKEN -a api.github.com:443 \
    -- gh pr list
$ jaild run --allow-request 'FETCH git.example.com' -- git push
jaild: denied GET git.example.com/app.git/info/refs to git-remote-http;
it starts a git push; to allow it: --allow-request
'GET,POST git.example.com/app.git/**'
```

To do this jaild _opens_ the TLS to a host that has a secret or a request rule, and reads
the HTTP inside. All other traffic stays end to end. Clients need no configuration, and
HTTP/2, gRPC, WebSockets, trailers and large uploads pass as they come.

# SECRETS

*--secret* _name_[@_host_[,_host_...]]
	Inside the jail, the variable _name_ holds a _stand-in_. In a request to one of the
	hosts, jaild swaps that for the real value. Any other host gets just the stand-in.

A host is a name, *\*.*_domain_, an address or *localhost*, with ports as in
*jaild-policy*(5) or else on every port. A secret allows no host by itself. Settings files
give secrets in variables and in files, such as ~/.npmrc; see *jaild-files*(7).

These need no hosts, and *jaild check --secret* _name_ prints theirs: GITHUB_TOKEN,
GH_TOKEN, ANTHROPIC_API_KEY, ANTHROPIC_AUTH_TOKEN, CLAUDE_CODE_OAUTH_TOKEN,
OPENAI_API_KEY, CODEX_API_KEY, CODEX_ACCESS_TOKEN, GEMINI_API_KEY, GOOGLE_API_KEY,
GOOGLE_GENERATIVE_AI_API_KEY, OPENCODE_API_KEY and OPENROUTER_API_KEY.

Wherever else the value stands in the command's variables or arguments, it is replaced
too. But *--secret* hides no file: if the value also lies on the disk, confine files, and
hide that one. A stand-in is as long as its secret, and keeps its last character and its
first two to four, by its length. It is the same in every jail, so a tool may store it.

## Where it goes

A secret goes only over TLS whose certificate is valid for its host, or to the host's
localhost, and never to a server inside the jail. It goes only into these fields, also
within Basic authentication, as git sends it:

```
Authorization   Api-Key   ApiKey   X-Api-Key   X-Api-Token
X-Auth-Token   X-Goog-Api-Key   X-JFrog-Art-Api   X-NuGet-ApiKey
X-Vault-Token   Private-Token   Job-Token   Deploy-Token
Circle-Token   DD-API-Key   Ocp-Apim-Subscription-Key
```

So it is of no use in a URL, a cookie or a body, or for signing a request, as AWS's keys
do. A redirect goes back to the client. A TLS hello or a *Host* that names another host is
denied, and a request with no *Host* gets 400. What is not HTTP, such as ssh or PostgreSQL,
passes without the secret, after up to a second if it starts like a request.

## Echoes

If the host sends the secret back, the jail gets the stand-in. jaild finds it in fields,
trailers, bodies and WebSocket frames, as it is or in base64, however the bytes are split.

To that end jaild asks the host for gzip or no compression. A body in gzip or deflate loses
its Content-Length, and keeps its bytes unless it holds the secret. A range of such a body,
a response in any other coding, or one that gRPC has compressed, is withheld with a 502 and
a line. WebSockets go uncompressed.

jaild does not catch the secret in hexadecimal, with URL, JSON or HTML escapes, in base64
with line breaks or the URL alphabet, in an archive, or in parts, as in several ranges or
WebSocket frames. Nor does it look at other hosts, or at what does not start like HTTP on a
port that the secret does not name. A host that echoes what the jail sends
can also give it away by timing, since bytes that start like the secret are held until
more come. So name only hosts that you trust with it.

# REQUEST RULES

*--allow-request* '[_methods_] _host_[:_ports_][/_glob_]'
	Allow these requests, on port 443 unless ports are given. From then on the host takes
	only requests that such a rule allows, even beside *--allow* _host_.

*--deny-request* '[_methods_] _host_[:_ports_][/_glob_]'
	Deny these requests, whatever allows them.

_methods_ has commas between its words. Without it, or with *\**, every method counts.
Besides those of HTTP and WebDAV, there are:

*FETCH*
	What only downloads: GET and HEAD with no body and no WebSocket, git's fetch and npm's
	audit. The first request of a git push is not among them.

*READ*, *WRITE*
	GET and HEAD with no body and no WebSocket; and all else. These are sandbox-runtime's.

A plain *GET* also covers a WebSocket, and a GET with a body. Even *FETCH* lets a command put
what it likes into a URL, a field, or the body of a fetch or an audit, where the host's
owner can read it.

A query in GraphQL is a POST, and no rule can tell it from a mutation. Most of *gh* reads
that way, so under *FETCH* only its REST commands work, such as *gh api*.

_glob_ is matched against the decoded path, without its query. *\** stands for any text
within a segment, and *\*\** for any text; */a/\*\** also covers /a. A deny rule is read
widely: it covers what lies below, in any case of letters, and its *\** crosses slashes. A
path with a dot segment, a backslash or a control character is always denied, and so is a
request with X-Original-URL. One with a field such as X-HTTP-Method-Override counts as of every method.

A refused request gets 403 and a denial line, and nothing of it reaches the server. It
counts for *--on-deny*, but *ask* does not ask about it. The log has each request that
was judged, with its *method* and *target*.

A rule for port 443 also applies to port 80, which it does not open. Where a rule applies,
what is not HTTP is denied. Other ports, such as ssh's, go by the plain rules. As a host,
*\** never covers localhost. Like any rule for a name, a request rule does not hold against
a command that may dial the host's address, or another site behind the same front.

Under *jaild agent*, a project's rule for more than *FETCH* or *READ* needs your trust, and
none of its rules lifts a limit of yours without it.

With its methods spelled out, a request rule can stand wherever another rule can:

```
$ jaild allow dev 'FETCH example.com'
$ jaild check -c policy.json 'PUT example.com/a/b'
```

Adding the first such rule for a host, or denying or forgetting one, cuts the open
connections to that host.

# CERTIFICATES

jaild checks the server before the client gets an answer. It trusts the system's bundle,
SSL_CERT_DIR, and the files that the variables below name when it starts. It needs TLS 1.2
or later, goes through the upstream proxy if there is one, and has no client certificate.
If the check fails, so does the client's handshake, even with *curl -k*, and a line says
why.

The client is shown a certificate from an authority that lives for one jail. Its key is
never on a disk or in the jail. So that clients trust it beside their own roots, jaild
covers the system's bundle with a copy where it may mount, which then cannot be replaced
from inside. It also points these variables to files in a folder /tmp/jaild-roots-\*, which it
removes at the end or, if it is killed, at its next start:

```
always                   JAILD_CA_FILE (the authority alone),
                         SSL_CERT_FILE, NODE_EXTRA_CA_CERTS, DENO_CERT
once a host is opened    REQUESTS_CA_BUNDLE,
                         GRPC_DEFAULT_SSL_ROOTS_FILE_PATH,
                         and a trustStore in JAVA_TOOL_OPTIONS
  and no file rules      GIT_SSL_CAINFO, CARGO_HTTP_CAINFO
if they are set          those four, CURL_CA_BUNDLE, PIP_CERT,
                         AWS_CA_BUNDLE, NIX_SSL_CERT_FILE,
                         npm_config_cafile
```

A variable that was set keeps its roots, and Java those of JAVA_HOME and of the *java* on
PATH. A root that only a tool's own settings name, as
git's *http.sslCAInfo* does, must also be in such a variable. A client that pins its roots,
as Chromium does, fails with a line; give it $JAILD_CA_FILE.

*jaild agent* always has an authority. Any other jail has one only with a secret or a
request rule. If a named jail gets its first rule later, the commands that start from then
on trust it.

# LIMITS

```
What                       Limit               Beyond it
secrets                    64, each of 8 bytes status 125
                           to 16 KiB
a rule's glob              2,048 bytes         status 125
a request's path           4,093 bytes         denied under rules
request head               64 KiB              431 or reset
response head, trailers    300 KiB             502 or reset
fields in HTTP/2           512                 reset
streams of a connection    128 or the server's the client waits
held for one stream        1 MiB up, 4 down    the sender waits
held for one connection    1 MiB each way      the sender waits
a block of gzip, unpacked  16 MiB              passed uncompressed
bytes after its last block 16 MiB              reset
hello; both handshakes     60 s each           reset
kept certificates          64                  made anew
files of roots             64, of 16 MiB each  variable unchanged
names of one address in    256                 rest not opened
  /etc/hosts
```

A server's pushes, HTTP/3, WebSockets over HTTP/2 and upgrades to h2c or TLS are not
offered, so clients do without.

# SEE ALSO

*jaild*(1), *jaild-policy*(5), *jaild-files*(7), *jaild-agent*(1)
