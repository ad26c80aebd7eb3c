"""--deny-quietly and quietlyDeniedDomains: denied and logged, with no line and no --on-deny."""
import json
import socket

import pytest

from world.check import run_check
from world.internet import OTHER, WEB
from world.log import events
from world.named import Named
from world.net import bind_unix, is_readable, outcome
from world.routes import ROUTES, fetch_by_all

DENIED = 123


def fetch_each(hosts, port):
    return [fetch_by_all(host, port) for host in hosts]


def settings(folder, **network):
    (folder / "settings.json").write_text(json.dumps({"network": network}))
    return ["-c", folder / "settings.json"]


@pytest.mark.parametrize("mode", ["fail", "kill"])
@pytest.mark.parametrize("source", ["option", "file"])
def test_it_is_denied_and_logged_on_every_route_with_no_line_and_no_failure(user_jail, origins, folder, port, source,
                                                                            mode):
    rules = ["other.test", f"localhost:{port}"]
    given = (settings(folder, quietlyDeniedDomains=rules) if source == "file" else
             [f"--deny-quietly={rule}" for rule in rules])
    done = user_jail.run(fetch_each, ["other.test", "127.0.0.1", "example.test"], port, allow=["*.test", "localhost"],
                         options=[*given, "--on-deny", mode, "--log", folder / "log"])
    assert done == (0, f"{['denied', 'denied', WEB]}\n", "")
    logged = set(events(folder / "log", "verdict", "route", "rule"))
    assert logged >= {("deny", route, rule) for route in ROUTES for rule in rules}
    assert origins[OTHER].connections() == origins["127.0.0.1"].connections() == 0


def test_a_rule_for_an_address_is_quiet_for_a_name_that_resolves_to_it(user_jail, origins, port):
    done = user_jail.run(fetch_each, ["other.test", OTHER], port, allow=["other.test", OTHER],
                         options=["--deny-quietly", "192.0.2.8/29", "--on-deny", "fail"])
    assert done[:2] == (0, "['denied', 'denied']\n") and "jaild: denied" not in done.stderr
    assert origins[OTHER].connections() == 0


def test_a_unix_socket_is_denied_quietly(user_jail, folder, keep):
    def inside(*paths):
        return [outcome(socket.socket(socket.AF_UNIX).connect, path) for path in paths]

    quiet, allowed = (keep(bind_unix(folder / name)) for name in ("quiet", "allowed"))
    done = user_jail.run(inside, f"{folder}/quiet", f"{folder}/allowed", allow=[f"unix:{folder}/"],
                         options=["--deny-quietly", f"unix:{folder}/quiet", "--on-deny=kill", "--log", folder / "log"])
    assert done == (0, "['EACCES', 'ok']\n", "") and (is_readable(quiet), is_readable(allowed)) == (False, True)
    assert events(folder / "log", "verdict", "route") == [("deny", "unix"), ("allow", "unix")]


@pytest.mark.parametrize("rule, is_mentioned", [("unixgram:*", False), ("unix:*", False), ("unix:/run/a", True)])
def test_a_refused_datagram_socket_is_mentioned_unless_the_rule_covers_them_all(user_jail, rule, is_mentioned):
    def inside():
        return outcome(socket.socket, socket.AF_UNIX, socket.SOCK_DGRAM)

    done = user_jail.run(inside, options=["--deny-quietly", rule])
    assert (done.stdout, "no unix datagram socket" in done.stderr) == ("'EACCES'\n", is_mentioned)


def test_a_refused_lookup_is_not_mentioned(user_jail, dns):
    done = user_jail.run("dig +short other.test TXT example.test TXT", options=["--deny-quietly", "other.test"])
    [line] = done.stderr.splitlines()
    assert "records of example.test" in line and (done.stdout, dns.entries()) == ("", [])


@pytest.mark.parametrize("loud, quiet, is_quiet", [
    ("*", "other.test", True), ("*.test", "other.test", True), ("other.test", "*.test", False),
    ("other.test", "*", False), ("other.test", "other.test:80", True), ("other.test:80", "other.test", False),
    ("other.test", "other.test", True), ("example.test", "other.test:81", False),
    ("other.test:80", "other.test:80-90", False), ("other.test:80-90", "other.test:80", True)])
def test_the_more_specific_rule_decides_and_check_agrees(user_jail, dns, loud, quiet, is_quiet):
    options = ["--deny", loud, "--deny-quietly", quiet]
    done = user_jail.run("nc -z other.test 80", options=[*options, "--on-deny", "fail"])
    assert (done.status, "jaild: denied" in done.stderr) == (1 if is_quiet else DENIED, not is_quiet)
    checked = run_check(user_jail, *options, "other.test:80")
    assert (checked.status, checked.stdout.endswith(", quietly)\n")) == (DENIED, is_quiet)


def test_check_lists_it_apart(user_jail, folder):
    given = settings(folder, deniedDomains=["b.test"], quietlyDeniedDomains=["A.test."])
    done = run_check(user_jail, *given, "--deny-quietly", "c.test:443")
    assert done == (0, "deny-quietly a.test\ndeny b.test\ndeny-quietly c.test:443\n", "")


def test_learn_enforces_it_and_keeps_it_quiet_also_when_it_replaces_its_own_file(user_jail, serve, folder):
    quiet, up, learned = serve(), serve(), folder / "learned.json"
    for given in ["--deny-quietly", quiet.rule, "--deny", "b.test"], ["-c", learned]:
        done = user_jail.run("! nc -z localhost $1 && nc -z localhost $2", quiet.port, up.port,
                             options=[*given, "--learn", learned])
        assert done.status == 0 and len(done.stderr.splitlines()) == 1 and "not enforcing" in done.stderr
        assert json.loads(learned.read_text()) == {"network": {
            "allowedDomains": [up.rule], "deniedDomains": ["b.test"], "quietlyDeniedDomains": [quiet.rule]}}
    assert quiet.connections() == 0


def test_an_exec_neither_hears_nor_fails_until_the_rule_is_forgotten(user_jail, keep, echo):
    jail = keep(Named(user_jail, options=["--deny-quietly", echo.rule, "--on-deny", "fail"]))
    command = ["nc", "-z", "localhost", echo.port]
    assert jail.run(command) == (1, "", "") and jail.status()["deny_quietly"] == [echo.rule]
    for verb in "forget", "deny":
        assert jail.ask(verb, echo.rule).status == 0
        done = jail.run(command)
        assert done.status == DENIED and done.stderr.startswith(f"jaild: denied {echo.rule} ")
    assert echo.connections() == 0
