"""--secret: what the command holds, and where the real value goes."""
import base64
import hashlib
import os
import ssl

import pytest

from world.echo import Echo
from world.internet import HOST
from world.named import Named
from world.net import attempt, exchange, wait_until
from world.origin import Origin
from world.routes import head
from world.shop import (ADDRESS, API, BEYOND, COMPANY_PROXY, ELSEWHERE, EXPIRED, GITHUB, INTERNAL, MISNAMED,
                        MISNAMED_BEYOND, OLD, SECOND_PORT, UNKNOWN, new_token, with_secret)
from world.talk import pause
from world.web import TUNNELS, VERSIONS, ask, bearer, curl, secure, status, tunnel

USER_PAGE = f"https://{API}/user"
versions = pytest.mark.parametrize("version", VERSIONS)


def sign_in(*urls):
    return [status(url, "-H", bearer()) for url in urls]


def lines_with(word, stderr):
    return [line for line in stderr.splitlines() if line.startswith("jaild: ") and word in line]


# The stand-in

@pytest.mark.parametrize("length, kept", [(8, 2), (24, 3), (40, 4), (1000, 4)])
def test_a_stand_in_has_the_length_and_the_ends_of_its_secret(user_jail, length, kept):
    secret = (new_token() * 25)[:length]
    shown = user_jail.run('printf %s "$TOKEN"', **with_secret(secret, API)).stdout
    assert shown != secret and (len(shown), shown[:kept], shown[-1]) == (length, secret[:kept], secret[-1])


def test_a_stand_in_is_the_same_in_every_jail_and_says_nothing_of_the_rest_of_its_secret(user_jail, token):
    secrets = token, token, new_token()[:-1] + token[-1]
    assert len({user_jail.run('printf %s "$TOKEN"', **with_secret(secret, API)).stdout for secret in secrets}) == 1


def test_a_copy_in_another_variable_or_an_argument_shows_the_stand_in_too(jail, token):
    done = jail.run('echo "$TOKEN" "$URL" "$1"', f"--token={token}",
                    **with_secret(token, API, env={"URL": f"https://me:{token}@{API}/"}))
    shown, url, argument = done.stdout.split()
    assert shown != token and (url, argument) == (f"https://me:{shown}@{API}/", f"--token={shown}")


@pytest.mark.parametrize("option, value", [
    (f"MISSING@{API}", "long-enough"), ("TOKEN", "long-enough"), (f"TOKEN@{API}", "short"), (f"TOKEN@{API}", ""),
    ("TOKEN@", "long-enough"), (f"@{API}", "long-enough"), (f"TOKEN@{API}:http", "long-enough"),
    (f"TOKEN@{API}", "two\r\nlines")])
def test_a_secret_that_cannot_work_stops_the_start_and_is_not_printed(user_jail, option, value):
    done = user_jail.start("echo ran", options=["--secret", option], env={"TOKEN": value}).finish(may_fail=True)
    assert (done.status, done.stdout) == (125, "") and option.partition("@")[0] in done.stderr
    assert "long-enough" not in done.stderr and "lines" not in done.stderr.split()


# Where the secret goes

@versions
@pytest.mark.parametrize("route", TUNNELS)
def test_its_host_gets_the_secret_and_another_host_the_stand_in(jail, shop, token, route, version):
    def inside(route, version):
        replies = [curl(f"https://{host}/user", "-H", bearer(), route=route, version=version)
                   for host in (API, ELSEWHERE)]
        return os.environ["TOKEN"], [(reply["status"], reply["version"]) for reply in replies]

    running = jail.start(inside, route, version, **with_secret(token, API, allow=[API, ELSEWHERE]))
    shown, replies = running.result()
    assert replies == [(200, version), (401, version)] and running.stderr_so_far() == ""
    assert [(request.host, request.headers["authorization"]) for request in shop.requests()] == [
        (API, f"Bearer {token}"), (ELSEWHERE, f"Bearer {shown}")]


def test_each_of_two_secrets_goes_only_to_its_own_host(user_jail, shop, token):
    def inside():
        return [status(f"https://{host}/user", "-H", f"Authorization: Bearer {os.environ[name]}")
                for name in ("TOKEN", "SECOND") for host in (API, ELSEWHERE)]

    second = new_token()
    assert user_jail.call(inside, **with_secret(token, API, allow=[API, ELSEWHERE], env={"SECOND": second},
                                                options=["--secret", f"SECOND@{ELSEWHERE}"])) == [200, 401, 401, 200]
    assert shop.saw("token") == [(token,), (None,), (None,), (second,)]


@pytest.mark.parametrize("hosts, expected", [
    (API, [200, 200, 401, 401]), (f"{API}:443", [200, 401, 401, 401]), (f"{API}:{SECOND_PORT}", [401, 200, 401, 401]),
    (f"{API}:443,{ELSEWHERE}", [200, 401, 401, 200]), ("*.shop.test", [200, 200, 200, 401]),
    (API.upper(), [200, 200, 401, 401])])
def test_a_secret_goes_to_the_hosts_and_ports_that_it_names(user_jail, shop, token, hosts, expected):
    urls = [f"https://{place}/user" for place in (API, f"{API}:{SECOND_PORT}", OLD, ELSEWHERE)]
    assert user_jail.call(sign_in, *urls, **with_secret(token, hosts, allow=["*.shop.test", ELSEWHERE])) == expected


def test_a_secret_can_be_for_an_address_and_one_for_a_name_is_not_for_its_address(user_jail, shop, token):
    assert user_jail.call(sign_in, f"https://{ADDRESS}/user", **with_secret(token, ADDRESS)) == [200]
    assert user_jail.call(sign_in, f"https://{ADDRESS}/user", **with_secret(token, API, allow=[API, ADDRESS])) == [401]


def test_a_well_known_variable_needs_no_hosts(user_jail, shop, token):
    script = 'for host; do curl -s -H "Authorization: token $GH_TOKEN" https://$host/user; echo; done'
    done = user_jail.run(script, GITHUB, ELSEWHERE, allow=[GITHUB, ELSEWHERE], options=["--secret", "GH_TOKEN"],
                         env={"GH_TOKEN": token})
    assert done.stdout == "welcome\nwho are you?\n"


def test_a_secret_allows_no_host(user_jail, shop, token):
    running = user_jail.start(sign_in, USER_PAGE, **with_secret(token, API, allow=[]))
    assert running.result() == [0] and f"denied {API}:443" in running.stderr_so_far()
    assert shop.requests() == []


@versions
def test_a_secret_goes_into_each_authentication_header(user_jail, shop, token, version):
    def inside(version):
        shown = os.environ["TOKEN"]
        fields = [f"authorization: token {shown}", f"AUTHORIZATION: {shown}",
                  *(f"{name}: {shown}" for name in ("X-Api-Key", "Api-Key", "X-Goog-Api-Key", "Private-Token"))]
        return {field.replace(shown, "@"): status(USER_PAGE, "-H", field, version=version) for field in fields}

    assert set(user_jail.call(inside, version, **with_secret(token, API)).values()) == {200}


@versions
def test_basic_credentials_are_decoded_swapped_and_encoded(user_jail, shop, token, version):
    def inside(version, forms):
        return [status(USER_PAGE, "-u", form.replace("@", os.environ["TOKEN"]), version=version) for form in forms]

    forms = ["a:@", "ab:@", "abc:@", "@:", "@:x-oauth-basic"]
    assert user_jail.call(inside, version, forms, **with_secret(token, API)) == [200] * len(forms)
    assert [request.headers["authorization"] for request in shop.requests()] == [
        "Basic " + base64.b64encode(form.replace("@", token).encode()).decode() for form in forms]


@versions
def test_a_secret_goes_into_no_other_header_nor_the_target_nor_the_body(user_jail, shop, token, version):
    def inside(version):
        shown = os.environ["TOKEN"]
        return shown, curl(f"https://{API}/{shown}?key={shown}", "-H", bearer(), "-H", f"X-Note: {shown}", "-A", shown,
                           "-e", shown, version=version)["status"], curl(
            f"https://{API}/upload", "-H", bearer(), "-d", shown, version=version)["body"]

    shown, code, digest = user_jail.call(inside, version, **with_secret(token, API))
    request, _ = shop.requests()
    assert (code, request.token, request.target) == (200, token, f"/{shown}?key={shown}")
    assert [request.headers[name] for name in ("x-note", "user-agent", "referer")] == [shown] * 3
    assert digest == hashlib.sha256(shown.encode()).hexdigest()


def test_a_request_without_the_stand_in_gets_no_secret(user_jail, shop, token):
    def inside(own):
        return [status(USER_PAGE, *options) for options in (
            [], ["-H", bearer()[:-1]], ["-H", f"Authorization: Bearer {own}"], ["-H", "Authorization: Basic !"])]

    own = new_token()
    assert user_jail.call(inside, own, **with_secret(token, API)) == [401, 401, 200, 401]
    assert shop.saw("token") == [(None,), (None,), (own,), (None,)]


@pytest.mark.parametrize("route", [*TUNNELS, "http"])
def test_a_secret_never_crosses_the_network_in_the_clear(user_jail, shop, token, route):
    def inside(route):
        return [status(f"{scheme}://{API}/user", "-H", bearer(), route=route, version="1.1")
                for scheme in ("http", "https")]

    plain, secured = user_jail.call(inside, route, **with_secret(token, API))
    assert (plain in (401, 403), secured) == (True, 200)
    assert [request.token for request in shop.requests() if request.token] == [token]


@pytest.mark.parametrize("scheme, route", [*((scheme, route) for scheme in ("http", "https") for route in TUNNELS),
                                           ("http", "http")])
def test_localhost_gets_its_secret_with_or_without_tls(user_jail, local_shop, token, scheme, route):
    def inside(origin, route):
        reply = curl(f"{origin}/echo", "-H", bearer(), "--noproxy", "", route=route, version="1.1")
        return reply["body"] == f"Bearer {os.environ['TOKEN']}"

    place = f"localhost:{local_shop.ports[scheme]}"
    assert user_jail.call(inside, f"{scheme}://{place}", route, **with_secret(token, place))
    assert local_shop.saw("token") == [(token,)]


@pytest.mark.parametrize("option", ["--direct", "--no-check-tls-name", "--check-tls-name", "--confine-files"])
def test_a_secret_works_beside_another_option(jail, shop, local_shop, token, folder, option):
    urls = USER_PAGE, f"https://localhost:{local_shop.ports['https']}/user"
    assert jail.call(sign_in, *urls, cwd=folder, **with_secret(token, API, "localhost", options=[option])) == [200, 200]


def test_a_server_inside_the_jail_gets_only_the_stand_in(user_jail, token, port):
    def inside(port):
        own = Origin(port, "127.0.0.1")
        status(f"http://localhost:{port}/", "-H", bearer(), version="1.1")
        status(f"http://localhost:{port}/", "-H", bearer(), "--noproxy", "", version="1.1", route="http")
        return {request.headers["Authorization"] for request in own.requests}, os.environ["TOKEN"]

    seen, shown = user_jail.call(inside, port, **with_secret(token, "localhost"))
    assert seen == {f"Bearer {shown}"} and shown != token


@versions
def test_a_redirect_is_handed_to_the_client(user_jail, shop, token, version):
    def inside(version):
        url = f"https://{API}/redirect?to=https://{ELSEWHERE}/user"
        return [status(url, "-H", bearer(), *options, version=version) for options in ([], ["--location-trusted"])]

    assert user_jail.call(inside, version, **with_secret(token, API, allow=[API, ELSEWHERE])) == [307, 401]
    assert shop.saw("host", "token") == [(API, token), (API, token), (ELSEWHERE, None)]


@versions
def test_trace_passes_like_any_method(user_jail, shop, token, version):
    def inside(version):
        return status(USER_PAGE, "-H", bearer(), "-X", "TRACE", version=version)

    assert user_jail.call(inside, version, **with_secret(token, API)) == 200
    assert shop.saw("method", "token") == [("TRACE", token)]


def test_a_stand_in_that_is_not_swapped_gets_a_line(user_jail, shop, token):
    def told(field):
        done = user_jail.run(f'curl -s -H "{field}: $TOKEN" {USER_PAGE}', **with_secret(token, API))
        return len(lines_with("stand-in", done.stderr))

    assert [told("X-Token"), told("X-Api-Key")] == [1, 0]


# One name decides the rule, the dial, the certificate check and Host

@versions
@pytest.mark.parametrize("route", TUNNELS)
def test_a_host_header_for_another_host_is_refused(user_jail, shop, token, route, version):
    def inside(route, version):
        return [status(USER_PAGE, "-H", bearer(), "-H", f"Host: {host}", route=route, version=version)
                for host in (ELSEWHERE, f"{API}.{ELSEWHERE}", API.upper(), f"{API}:443")]

    assert user_jail.call(inside, route, version, **with_secret(token, API, allow=[API, ELSEWHERE])) == [
        403, 403, 200, 200]
    assert shop.saw("token") == [(token,)] * 2


@pytest.mark.parametrize("route", TUNNELS)
def test_naming_the_secrets_host_on_a_connection_to_another_gets_no_secret(user_jail, shop, token, route):
    def inside(route):
        careless = ssl.create_default_context()
        careless.check_hostname = False

        def visit(dialled, hello, host):
            try:
                sock = secure(dialled, route=route, name=hello, context=careless)
            except OSError:
                return None
            return ask(sock, head("GET", "/user", f"Host: {host}", bearer()))

        return [visit(ELSEWHERE, API, API), visit(ELSEWHERE, ELSEWHERE, API), visit(API, ELSEWHERE, ELSEWHERE),
                visit(API, API, API)]

    *others, honest = user_jail.call(inside, route, **with_secret(token, API, allow=[API, ELSEWHERE]))
    assert honest == 200 and 200 not in others
    assert [request.host for request in shop.requests() if request.token] == [API]


def test_of_the_names_that_share_an_address_in_etc_hosts_only_the_secrets_gets_it(user_jail, shop, token, etc):
    def inside():
        return [*sign_in(USER_PAGE, f"https://{ELSEWHERE}/user"),
                status(USER_PAGE, "-H", bearer(), "-H", f"Host: {ELSEWHERE}")]

    etc("hosts", f"{ADDRESS} {ELSEWHERE} {API}\n")
    assert user_jail.call(inside, **with_secret(token, API, allow=[API, ELSEWHERE])) == [200, 401, 403]
    assert shop.saw("host", "token") == [(API, token), (ELSEWHERE, None)]


def test_an_absolute_target_for_another_host_is_refused(user_jail, shop, token):
    def inside():
        return [ask(secure(API), head("GET", target, f"Host: {API}", bearer()))
                for target in (f"https://{ELSEWHERE}/user", "/user")]

    refused, allowed = user_jail.call(inside, **with_secret(token, API, allow=[API, ELSEWHERE]))
    assert refused in (400, 403) and allowed == 200
    assert shop.saw("target") == [("/user",)]


# Certificates

@versions
@pytest.mark.parametrize("host", [EXPIRED, MISNAMED, UNKNOWN, INTERNAL])
def test_a_server_with_a_bad_certificate_gets_no_request_and_a_line_says_so(user_jail, shop, token, host, version):
    def inside(host, version):
        return [status(f"https://{name}/user", "-H", bearer(), "--insecure", version=version) for name in (host, API)]

    running = user_jail.start(inside, host, version, **with_secret(token, host, API))
    bad, good = running.result()
    assert bad in (0, 502) and good == 200
    [line] = lines_with("certificate", running.stderr_so_far())
    assert host in line and "does not trust" not in line
    assert shop.saw("host") == [(API,)]


@pytest.mark.parametrize("variable", ["SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS"])
def test_a_company_root_that_the_host_trusts_counts(user_jail, shop, token, variable):
    good, bad = user_jail.call(sign_in, f"https://{INTERNAL}/user", f"https://{UNKNOWN}/user",
                               **with_secret(token, INTERNAL, UNKNOWN, env={variable: str(shop.company_root)}))
    assert good == 200 and bad in (0, 502)
    assert shop.saw("host", "token") == [(INTERNAL, token)]


@pytest.mark.parametrize("variable, client", [
    ("SSL_CERT_FILE", "curl -sS $1"),
    ("NODE_EXTRA_CA_CERTS", "node -e 'fetch(process.argv[1]).then(reply => reply.text()).then(console.log)' $1")],
    ids=["curl", "node"])
def test_clients_still_trust_a_company_root_for_a_host_that_is_not_opened(user_jail, shop, token, variable, client):
    done = user_jail.run(client, f"https://{INTERNAL}/", **with_secret(token, API, allow=[API, INTERNAL],
                                                                       env={variable: str(shop.company_root)}))
    assert done.stdout.strip() == "public", done


@pytest.mark.parametrize("variable", ["SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS"])
def test_a_root_that_the_command_adds_to_the_hosts_file_does_not_count(user_jail, shop, site, token, folder, variable):
    (roots := folder / "roots.pem").write_bytes((site / "ca.pem").read_bytes())
    roots.chmod(0o666)
    command = ('cat $1 >>$2; curl -sk -H "Authorization: Bearer $TOKEN" https://$3/user', shop.company_root, roots,
               INTERNAL)
    settings = with_secret(token, INTERNAL, env={variable: str(roots)})
    assert lines_with("certificate", user_jail.run(*command, **settings).stderr) and shop.requests() == []
    assert user_jail.run(*command, **settings).stdout == "welcome"  # The next jail finds the root there at its start.


def issuers(*hosts):
    return [(secure(host).getpeercert()["issuer"], secure(host).getpeercert(binary_form=True)) for host in hosts]


def test_only_a_host_with_a_secret_is_opened(user_jail, shop, token):
    real = ssl.PEM_cert_to_DER_cert(ssl.get_server_certificate((API, 443)))
    opened, other = user_jail.call(issuers, API, ELSEWHERE, **with_secret(token, API, allow=[API, ELSEWHERE]))
    assert other[1] == real and opened[0] != other[0]


def test_a_jail_with_no_secret_and_no_request_rule_is_told_of_no_authority(user_jail, token):
    def inside():
        return sorted(name for name in os.environ if "CERT" in name or "_CA" in name or "JAVA" in name)

    assert user_jail.call(inside, allow=[API]) == []
    assert {"SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS"} <= set(user_jail.call(inside, **with_secret(token, API)))


def test_certificates_pass_the_strict_checks_of_python_3_13(user_jail, shop, token):
    def inside():
        strict = ssl.create_default_context()
        strict.verify_flags |= ssl.VERIFY_X509_STRICT | ssl.VERIFY_X509_PARTIAL_CHAIN
        return ask(secure(API, context=strict), head("GET", "/user", f"Host: {API}", bearer()))

    assert user_jail.call(inside, **with_secret(token, API)) == 200


def test_one_jails_authority_is_worth_nothing_in_another(user_jail, shop, token, folder):
    script = 'cp -n $SSL_CERT_FILE first; curl -s --cacert first --capath /none https://$1/'
    assert [user_jail.run(script, API, cwd=folder, **with_secret(token, API))[:2] for _ in range(2)] == [
        (0, "public"), (60, "")]


@versions
def test_a_client_that_pins_its_roots_gets_a_line_that_names_the_cause(user_jail, shop, site, token, folder, version):
    (folder / "pinned.pem").write_bytes((site / "ca.pem").read_bytes())

    def inside(roots, version):
        replies = [curl(f"https://{host}/", "--cacert", roots, "--capath", "/none", version=version)["exit"]
                   for host in (API, ELSEWHERE)]
        pause(replies)

    running = user_jail.start(inside, f"{folder}/pinned.pem", version,
                              **with_secret(token, API, allow=[API, ELSEWHERE]))
    assert running.hear() == [60, 0]
    [line] = wait_until(lambda: lines_with("does not trust", running.stderr_so_far()))
    assert API in line and "curl" in line
    assert shop.saw("host") == [(ELSEWHERE,)]
    running.finish(b"\n")


def test_a_client_that_pins_its_roots_can_be_given_the_authority_which_ends_with_the_jail(jail, shop, token):
    done = jail.run('echo $JAILD_CA_FILE; curl -sS --cacert $JAILD_CA_FILE --capath /none https://$1/', API,
                    **with_secret(token, API))
    file, page = done.stdout.split()
    assert page == "public" and not os.path.exists(file)


# The company proxy

@pytest.mark.parametrize("route", TUNNELS)
def test_an_opened_host_is_reached_through_the_company_proxy(user_jail, shop, company, token, route):
    def inside(route):
        return [status(f"https://{host}/user", "-H", bearer(), route=route) for host in (BEYOND, MISNAMED_BEYOND)]

    running = user_jail.start(inside, route, **with_secret(token, BEYOND, MISNAMED_BEYOND, options=COMPANY_PROXY))
    good, bad = running.result()
    assert good == 200 and bad in (0, 502) and lines_with("certificate", running.stderr_so_far())
    assert company.entries() == [f"CONNECT {BEYOND}:443", f"CONNECT {MISNAMED_BEYOND}:443"]
    [request] = shop.requests()
    assert request.token == token and request.peer != HOST and "proxy-authorization" not in request.headers


# Other protocols on a secret's host

@pytest.mark.parametrize("route", TUNNELS)
def test_what_is_neither_tls_nor_http_is_relayed_untouched(user_jail, far_echo, token, route):
    def inside(port, route):
        text = "\0\1" + os.environ["TOKEN"]
        return exchange(tunnel("example.test", port, route), text) == text

    assert user_jail.call(inside, far_echo.port, route, **with_secret(token, "example.test"))


def test_ssh_and_postgresql_work_on_a_secrets_host(user_jail, dns, site, far_sshd, far_postgres, token):
    script = """ssh -F none -i $1/id -o UserKnownHostsFile=$1/known_hosts -o BatchMode=yes example.test echo shell
        psql -h example.test -U postgres -Atc 'select 42'"""
    assert user_jail.run(script, site, **with_secret(token, "example.test")) == (0, "shell\n42\n", "")


def test_a_server_that_speaks_first_is_heard(user_jail, token, keep, port):
    def inside(port):
        return tunnel("localhost", port).recv(100)

    keep(Echo(port, greeting="220 ready\r\n"))
    assert user_jail.call(inside, port, **with_secret(token, "localhost")) == b"220 ready\r\n"


def test_a_secrets_host_that_is_down_refuses_the_connect(user_jail, shop, token):
    assert user_jail.call(attempt, 444, API, **with_secret(token, API)) == "ECONNREFUSED"


# Named jails

def test_a_command_of_a_named_jail_gets_the_stand_in_whatever_its_caller_holds(named, shop, token):
    def inside():
        return os.environ["TOKEN"], os.environ["COPY"], status(USER_PAGE, "-H", bearer())

    jail = named(**with_secret(token, API))
    shown, copy, code = jail.call(inside, env={"TOKEN": token, "COPY": f"<{token}>"})
    assert shown != token and (copy, code) == (f"<{shown}>", 200)
    assert jail.run('echo "$TOKEN" "$1"', token, env={"TOKEN": token}).stdout == f"{shown} {shown}\n"
    assert shop.saw("token") == [(token,)]


def test_a_secrets_host_can_be_allowed_and_denied_while_the_jail_runs(user_jail, keep, shop, token):
    jail = keep(Named(user_jail, **with_secret(token, API, allow=[])))
    for verb, expected in ("allow", 200), ("deny", 0), ("forget", 200):
        assert jail.ask(verb, API).status == 0
        assert jail.call(sign_in, USER_PAGE, env={"TOKEN": token}) == [expected]
    assert shop.saw("token") == [(token,)] * 2


def test_denying_a_secrets_host_cuts_its_open_connections(user_jail, keep, shop, token):
    def inside():
        sock, request = secure(API), head("GET", "/user", f"Host: {API}", bearer())
        pause(ask(sock, request))
        return ask(sock, request)

    jail = keep(Named(user_jail, **with_secret(token, API)))
    running = jail.start(inside, env={"TOKEN": token})
    assert running.hear() == 200 and jail.ask("deny", API).status == 0
    running.resume()
    assert running.result() in (None, 403) and len(shop.requests()) == 1
