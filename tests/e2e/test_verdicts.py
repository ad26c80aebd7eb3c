"""One policy gives one verdict: by socket, CONNECT, plain HTTP, SOCKS5 and `jaild check`."""
import re

import pytest

from world.check import allowed_among, run_check
from world.internet import HOST, OTHER, PRIVATE, WEB, WEB6
from world.net import attempt, listen
from world.routes import CURL_ROUTES, ROUTES, authority, by_connect, by_http, by_socks, survey

NO = "denied"
LOCAL = "127.0.0.1"
# Rules, where ! marks a deny rule, and for each host the server that answers. The hosts are tried in order. An address
# comes before its name: once the name has been looked up, it stands for that name (see test_names.py).
TABLE = {
    "": {"example.test": NO, WEB: NO, WEB6: NO, LOCAL: NO},
    "example.test": {WEB: NO, "example.test": WEB, "EXAMPLE.Test.": WEB, "docs.example.test": NO, "other.test": NO},
    "Example.TEST.:{port} other.test:1": {"example.test": WEB, "other.test": NO},
    "example.test:{port}-30000 other.test:1-{below}": {"example.test": WEB, "other.test": NO},
    "*.cdn.test": {WEB: NO, "img.cdn.test": WEB, "a.b.cdn.test": WEB, "cdn.test": NO, "badcdn.test": NO},
    "*.cdn.test !ads.cdn.test": {"img.cdn.test": WEB, "ads.cdn.test": NO, "ADS.cdn.test.": NO},
    "img.cdn.test cdn.test !*.cdn.test": {"cdn.test": WEB, "img.cdn.test": NO},
    "*": {"other.test": OTHER, WEB: WEB, WEB6: WEB6, PRIVATE: NO, LOCAL: NO},
    "* localhost example.test !*": {"example.test": NO, WEB: NO, LOCAL: NO},
    "* !*:1": {"example.test": WEB},
    "six.test intranet.test": {WEB6: NO, PRIVATE: NO, "six.test": WEB6, "intranet.test": PRIVATE},
    WEB: {WEB: WEB, OTHER: NO, "example.test": NO},
    "10.77.0.0/16:{port} [2001:db8::/32]": {PRIVATE: PRIVATE, WEB6: WEB6, "2001:DB8:0:0::10": WEB6, WEB: NO},
    f"192.0.2.8/29 !{OTHER}": {WEB: WEB, OTHER: NO},
    f"* !{OTHER}": {"0xc000020a": WEB, "::ffff:192.0.2.10": WEB, "0xc000020b": NO, "3221225995": NO, "192.0.523": NO,
                    "0300.0.2.013": NO, "::ffff:192.0.2.11": NO, "::ffff:c000:20b": NO, "64:ff9b::c000:20b": NO,
                    "2002:c000:20b::1": NO},
    "localhost:{port}": {LOCAL: LOCAL, "::1": "::1", "127.1": LOCAL, "0.0.0.0": LOCAL, WEB: NO, HOST: NO},
    "* localhost !localhost:{port}": {"localhost": NO, "app.localhost": NO, "0x7f000001": NO, "::ffff:127.0.0.1": NO,
                                      "0.0.0.0": NO, "::": NO, WEB: WEB},
}


@pytest.mark.parametrize("rules", TABLE)
def test_every_route_gives_the_same_verdict(jail, origins, port, rules):
    options = [f"--deny={rule[1:]}" if rule[0] == "!" else f"--allow={rule}"
               for rule in rules.format(port=port, below=port - 1).split()]
    expected = TABLE[rules]
    assert survey(jail, expected, port, options=options) == expected
    for address, origin in origins.items():
        assert origin.connections() == len(ROUTES) * list(expected.values()).count(address), address
    allowed = [authority(host, port) for host in expected if expected[host] != NO]
    assert allowed_among(jail, [authority(host, port) for host in expected], *options) == allowed


@pytest.mark.parametrize("host", ["other.test\0.cdn.test", "other.test\t", "other.test ", "other.test..",
                                  "[other.test]", "other%2etest", "other.test\x7f", "oth\xe9r.test", f"{OTHER}.",
                                  "img.cdn.test@other.test", f"::ffff:{OTHER}%1"], ids=ascii)
def test_an_odd_spelling_never_gets_past_a_deny_rule(user_jail, origins, dns, port, host):
    def inside(host, port):
        return [[route(name, port) for route in (by_connect, by_http, by_socks)] for name in (host, "example.test")]

    (connect, http, socks), plain = user_jail.call(inside, host, port, allow=["*"], deny=["other.test", OTHER])
    assert connect in (400, 403) and http in (400, 403) and socks in range(1, 9)
    assert plain == [WEB] * 3
    assert origins[OTHER].connections() == 0 and set(dns.entries()) == {"example.test"}


def test_each_process_gets_one_denial_line_whatever_the_route_and_spelling(user_jail, origins, port):
    script = """for host in other.test OTHER.test.; do
        nc -z $host $1; curl -s $host:$1; curl -sp $host:$1; curl -sx $JAILD_SOCKS_PROXY $host:$1; done"""
    assert user_jail.run(script, port, options=["--proxy-env"]).stderr.splitlines() == 2 * [
        f"jaild: denied other.test:{port} to {program}; to allow it: --allow other.test:{port}"
        for program in ("nc", "curl", "curl", "curl")]


@pytest.mark.parametrize("flags", CURL_ROUTES.values(), ids=CURL_ROUTES)
def test_a_denial_names_the_program_on_every_route(user_jail, origins, port, flags):
    done = user_jail.run(f"curl -sf {flags} other.test:$1; curl -sf {flags} example.test:$1", port,
                         allow=["example.test"])
    assert done == (0, WEB, f"jaild: denied other.test:{port} to curl; to allow it: --allow other.test:{port}\n")


def test_a_jailed_server_does_not_capture_connects_to_a_name(user_jail, origins, port):
    def inside(port):
        with listen(port, "0.0.0.0"):
            return attempt(port, "example.test"), attempt(port, "other.test")

    assert user_jail.call(inside, port, allow=["example.test"]) == ("ok", "EACCES")
    assert origins[WEB].connections() == 1


def test_check_names_the_rule_behind_each_verdict_and_asks_no_resolver(user_jail, dns):
    done = run_check(user_jail, "-a", "*.cdn.test", "-d", "ads.cdn.test:400-500", "IMG.cdn.test.:443",
                     "ads.cdn.test:443", "other.test:80")
    allowed, denied, unlisted = done.stdout.splitlines()
    assert re.match(r"allow img\.cdn\.test:443 .*\*\.cdn\.test", allowed, re.IGNORECASE)
    assert re.match(r"deny ads\.cdn\.test:443 .*ads\.cdn\.test:400-500", denied)
    assert re.match(r"deny other\.test:80 .*--allow other\.test:80", unlisted)
    assert (done.status, dns.entries()) == (123, [])


def test_check_without_a_destination_prints_the_merged_rules(user_jail):
    done = run_check(user_jail, "-a", " Example.TEST.:443", "-d", "10.0.0.0/8", env={"JAILD_ALLOW": "[::1]:80-90"})
    assert done.status == 0
    assert sorted(done.stdout.splitlines()) == ["allow example.test:443", "allow localhost:80-90", "deny 10.0.0.0/8"]


@pytest.mark.parametrize("rule, clue", [
    ("https://example.test/path", r"(?<!/)example\.test"), ("bücher.test", "xn--"), ("*example.test", r"\*\."),
    ("a.*.test", r"\*\."), ("10.0.0.0/33", "33"), ("example.test:0", "65535"), ("example..test", r"example\.\.test"),
    ("*.192.0.2.10", r"192\.0\.2\.10"), ("[2001:db8::10", "2001:db8::10"), ("a\x1b[2J.test", "test"),
])
def test_what_is_not_a_rule_is_an_error_that_shows_the_spelling(user_jail, rule, clue):
    done = run_check(user_jail, "--deny", rule)
    assert (done.status, done.stdout) == (125, "")
    assert re.search(clue, done.stderr) and "\x1b" not in done.stderr, done.stderr
