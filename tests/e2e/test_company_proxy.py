"""Chaining to a company's proxy, which tinyproxy plays."""
import base64
import json

import pytest

from world.dns import A, Nameserver
from world.internet import HOST, OTHER, PROXY, WEB, WEB6
from world.net import unused_port
from world.routes import authority, by_connect, survey
from world.sites import GREETING, PROXY_PASSWORD, PROXY_PORT, PROXY_USER


def url(password=PROXY_PASSWORD, host=PROXY, port=PROXY_PORT):
    return f"http://{PROXY_USER}:{password}@{host}:{port}"


def chained(host, port):
    """What the company proxy logs, sorted, for one request by each route."""
    return [f"CONNECT {authority(host, port)}"] * 3 + [f"GET http://{authority(host, port)}/"]


def assert_no_password(text, password=PROXY_PASSWORD):
    assert password not in text and base64.b64encode(f"{PROXY_USER}:{password}".encode()).decode() not in text


FLAG = ["--upstream-proxy", url()]


@pytest.fixture
def named_by(folder):
    """named_by(source, no_proxy) gives the settings of a jail that learns of the proxy from that source."""
    def settings(source, no_proxy=""):
        if source == "file":
            parent = {"http": url(), "https": url(), "noProxy": no_proxy}
            (folder / "settings.json").write_text(json.dumps({"network": {"parentProxy": parent}}))
        return {"flag": dict(options=FLAG, env={"NO_PROXY": no_proxy}),
                "file": dict(options=["--config", f"{folder}/settings.json"]),
                "upper case": dict(env={"HTTP_PROXY": url(), "HTTPS_PROXY": url(), "NO_PROXY": no_proxy}),
                "lower case": dict(env={"http_proxy": url(), "https_proxy": url(), "no_proxy": no_proxy})}[source]

    return settings


sources = pytest.mark.parametrize("source", ["flag", "file", "upper case", "lower case"])


@sources
def test_every_route_is_chained_after_the_policy(jail, origins, company, port, named_by, source):
    assert survey(jail, ["example.test", "other.test"], port, allow=["example.test"], **named_by(source)) == {
        "example.test": WEB, "other.test": "denied"}
    assert sorted(company.entries()) == chained("example.test", port)
    assert origins[OTHER].connections() == 0
    for request in origins[WEB].requests:
        assert request.peer != HOST
        assert_no_password(str(request.headers))


@pytest.mark.parametrize("address", [WEB, WEB6])
def test_an_address_is_chained_too(user_jail, origins, company, port, address):
    assert survey(user_jail, [address], port, allow=["*"], options=FLAG) == {address: address}
    assert sorted(company.entries()) == chained(address, port)


def test_names_work_where_the_host_cannot_resolve_them(user_jail, origins, company, etc, port):
    etc("resolv.conf", "nameserver 127.0.0.1\n")  # Only in the internet does a DNS server listen there.
    assert survey(user_jail, ["example.test"], port, allow=["example.test"]) == {"example.test": "down"}
    assert survey(user_jail, ["example.test"], port, allow=["example.test"], options=FLAG) == {"example.test": WEB}


@pytest.mark.parametrize("answered, asked", [
    ([], {"example.test"}), (["example.test"], {"example.test", "cdn.test", "docs.example.test"})],
    ids=["never answers", "has answered"])
def test_a_silent_resolver_is_not_asked_again_unless_it_has_ever_answered(user_jail, origins, company, etc, keep, port,
                                                                          answered, asked):
    def inside(names, port):
        return [by_connect(name, port) for name in names]

    etc("resolv.conf", "nameserver 127.0.0.1\n")  # The company proxy has a resolver of its own at that address.
    resolver = keep(Nameserver(lambda name, kind: ([WEB] if kind == A else []) if name in answered else None))
    names = ["example.test", "cdn.test", "docs.example.test"]
    assert user_jail.call(inside, names, port, allow=names, options=FLAG) == [WEB] * 3
    assert resolver.names() == asked


def test_a_search_list_does_not_change_the_name_that_is_chained(user_jail, origins, company, etc, port):
    etc("resolv.conf", "nameserver 127.0.0.1\nsearch svc.cluster.local\noptions ndots:5\n")
    assert survey(user_jail, ["example.test"], port, allow=["*"], options=FLAG) == {"example.test": WEB}


@pytest.mark.parametrize("options", [[], ["--proxy-env"]], ids=["default", "proxy-env"])
def test_tls_reaches_a_host_that_only_the_proxy_has_a_route_to(user_jail, company, far_nginx, options):
    command, allow = ["curl", "-sS", "https://beyond.test/"], ["beyond.test:443"]
    assert user_jail.run(command, allow=allow, options=options).status != 0
    assert user_jail.run(command, allow=allow, options=options + FLAG) == (0, GREETING + "\n", "")


def test_a_server_that_speaks_first_is_heard(user_jail, company, far_sshd):
    done = user_jail.run("head -n 1 </dev/tcp/git.example.test/22", allow=["git.example.test"], options=FLAG)
    assert done.stdout.startswith("SSH-2.0-") and company.entries() == ["CONNECT git.example.test:22"]


@pytest.mark.parametrize("proxy", [url(host="proxy.test"), url() + "/", url(PROXY_PASSWORD.replace("-", "%2D"))],
                         ids=["by name", "with a slash", "percent-encoded"])
def test_the_proxys_url_may_be_spelled_in_the_usual_ways(user_jail, origins, company, port, proxy):
    assert survey(user_jail, ["example.test"], port, allow=["example.test"], options=["--upstream-proxy", proxy]) == {
        "example.test": WEB}
    assert sorted(company.entries()) == chained("example.test", port)


@pytest.mark.parametrize("source, no_proxy, host", [
    ("file", "example.test", "example.test"), ("upper case", "a.test, .example.test", "docs.example.test"),
    ("lower case", "example.test", "docs.example.test"), ("lower case", WEB, WEB), ("file", "192.0.2.10/32", WEB),
    ("upper case", "her.test,example.test", "example.test")])
def test_the_no_proxy_list_is_dialled_directly(user_jail, origins, company, port, named_by, source, no_proxy, host):
    assert survey(user_jail, [host, "other.test"], port, allow=["*"], **named_by(source, no_proxy)) == {
        host: WEB, "other.test": OTHER}
    assert sorted(company.entries()) == chained("other.test", port)
    assert {request.peer for request in origins[WEB].requests} == {HOST}


def test_the_no_proxy_list_allows_nothing(user_jail, origins, company, port, named_by):
    assert survey(user_jail, ["example.test", "other.test"], port, allow=["example.test"],
                  **named_by("upper case", "*")) == {"example.test": WEB, "other.test": "denied"}
    assert company.entries() == []


def test_localhost_is_never_chained(user_jail, origins, company, port):
    assert survey(user_jail, ["127.0.0.1"], port, allow=["localhost"], options=FLAG) == {"127.0.0.1": "127.0.0.1"}
    assert company.entries() == []


def test_the_jail_cannot_dial_the_company_proxy_itself(user_jail, company):
    assert survey(user_jail, [PROXY], PROXY_PORT, allow=["example.test"], options=FLAG) == {PROXY: "denied"}


@pytest.mark.parametrize("source", ["flag", "file"])
def test_the_callers_variables_are_the_last_resort(user_jail, origins, company, port, named_by, source):
    dead = dict.fromkeys(["http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY"], url(port=unused_port()))
    assert survey(user_jail, [WEB], port, allow=[WEB], options=named_by(source)["options"], env=dead) == {WEB: WEB}


@pytest.mark.parametrize("proxy", [url(port=1), url("wrong-word"), url(host="missing.test")],
                         ids=["down", "wrong password", "no such name"])
def test_a_failing_proxy_is_never_bypassed(user_jail, origins, company, port, proxy):
    script = "nc -z example.test $1 || curl -fi example.test:$1 || curl -fip example.test:$1"
    done = user_jail.run(script, port, allow=["example.test"], options=["--proxy-env", "--upstream-proxy", proxy])
    assert done.status != 0 and "jaild: denied" not in done.stderr and origins[WEB].connections() == 0
    for password in PROXY_PASSWORD, "wrong-word":
        assert_no_password(done.stdout + done.stderr, password)


def test_a_chained_connect_to_a_closed_port_fails(user_jail, far_echo, company, port):
    script = "for port; do nc -z example.test $port; echo $?; done"
    assert user_jail.run(script, far_echo.port, port, allow=["example.test"], options=FLAG).stdout == "0\n1\n"


@sources
def test_the_password_never_enters_the_jail(jail, origins, company, port, named_by, source):
    script = """curl -svx $JAILD_HTTP_PROXY example.test:$1 other.test:$1
        curl -svpx $JAILD_HTTP_PROXY example.test:$1; env
        for process in /proc/[0-9]*; do
            [[ $(<$process/comm) =~ jaild|nsbridge ]] && cat $process/cmdline $process/environ
        done 2>/dev/null"""
    done = jail.run(script, port, allow=["example.test"], **named_by(source))
    assert done.stdout.startswith(WEB) and "JAILD=1" in done.stdout
    assert_no_password(done.stdout + done.stderr)


@pytest.mark.parametrize("proxy", [url().replace("http", "gopher"), url(port=99999), url(host="")])
def test_a_bad_proxy_url_stops_the_run_and_keeps_the_password(user_jail, proxy):
    done = user_jail.start(["echo", "ran"], options=["--upstream-proxy", proxy]).finish(may_fail=True)
    assert (done.status, done.stdout) == (125, "") and "proxy" in done.stderr
    assert_no_password(done.stderr)
