"""--on-deny ask."""
import json
import os
import signal
import socket
import threading

import pytest

from world.callers import WAYS, Caller, Server, options_for, server_for
from world.internet import WEB
from world.named import Named
from world.net import attempt, connect_once, dial, outcome, wait_until
from world.routes import ROUTES
from world.talk import tell
from world.watching import Watcher


@pytest.fixture
def open_jail(user_jail, keep):
    return lambda options=(), **rules: keep(Named(user_jail, options=["--on-deny", "ask", *options], **rules))


def answered(watcher, caller, way, address, word):
    caller.begin(way, address)
    watcher.answer(watcher.question(), word)
    return caller.outcome()


@pytest.mark.parametrize("way", WAYS)
def test_a_connect_waits_for_no_once_or_always(open_jail, keep, folder, way):
    server = keep(server_for(way, folder))
    jail = open_jail(options_for(way))
    watcher, caller = Watcher(jail), Caller(jail)
    caller.begin(way, server.address)
    question = watcher.question()
    assert question["route"] == ("socket" if way == "direct" else way)
    assert server.connections() == 0
    watcher.answer(question, "no")
    assert (caller.outcome(), server.connections()) == ("denied", 0)
    assert answered(watcher, caller, way, server.address, "once") == "ok"
    assert jail.status()["allow"] == []
    assert answered(watcher, caller, way, server.address, "always") == "ok"
    assert jail.status()["allow"] == [server.rule]
    assert (caller.fetch(way, server.address), server.connections()) == ("ok", 3)


@pytest.mark.parametrize("way", ROUTES)
def test_a_name_is_not_looked_up_until_the_user_agrees(open_jail, origins, dns, port, way):
    jail = open_jail()
    watcher, caller = Watcher(jail), Caller(jail)
    assert answered(watcher, caller, way, ("example.test", port), "no") == "denied"
    assert dns.entries() == []
    assert answered(watcher, caller, way, ("example.test", port), "once") == "ok"
    assert answered(watcher, caller, way, ("example.test", port), "no") == "denied"
    assert answered(watcher, caller, way, ("example.test", port), "always") == "ok"
    assert (jail.status()["allow"], origins[WEB].connections()) == ([f"example.test:{port}"], 2)


@pytest.mark.parametrize("word", ["once", "always"])
def test_an_answer_does_not_let_a_name_lead_to_the_hosts_loopback(open_jail, origins, port, word):
    jail = open_jail()
    watcher, caller = Watcher(jail), Caller(jail)
    assert [answered(watcher, caller, way, (name, port), word)
            for way, name in (("socket", "loop.test"), ("connect", "loop-six.test"))] == ["denied"] * 2
    assert origins["127.0.0.1"].connections() == origins["::1"].connections() == 0


def test_once_is_for_one_plain_http_request(open_jail, keep):
    server, jail = keep(Server()), open_jail()
    watcher, caller = Watcher(jail), Caller(jail)
    assert answered(watcher, caller, "http", server.address, "once") == "ok"
    watcher.process.kill()
    assert (caller.fetch_again(server.address), server.requests) == ("denied", 1)


def test_once_does_not_also_open_the_other_address_family(open_jail, serve, echo):
    def inside(port):
        return attempt(port, "::1"), attempt(port, "127.0.0.1")

    six = serve("::1", echo.port)
    jail = open_jail()
    watcher, command = Watcher(jail), jail.start(inside, echo.port)
    watcher.answer(watcher.question(), "once")
    assert [watcher.next()["verdict"], (second := watcher.next())["verdict"]] == ["allow", "ask"]
    watcher.answer(second, "no")
    assert (command.result(), six.connections(), echo.connections()) == (("ok", "EACCES"), 1, 0)


@pytest.mark.parametrize("word, expected", [("no", ("EACCES", "EACCES")), ("once", ("ECONNREFUSED", "ok"))])
def test_a_client_that_tries_both_families_of_localhost_needs_one_answer(open_jail, echo, word, expected):
    def inside(port):
        return attempt(port, "::1"), attempt(port, "127.0.0.1")

    jail = open_jail()
    watcher, command = Watcher(jail), jail.start(inside, echo.port)
    watcher.answer(watcher.question(), word)
    assert (command.result(), echo.connections()) == (expected, int(word == "once"))


@pytest.mark.parametrize("way", ["socket", "socks", "unix", "direct"])
def test_what_was_let_through_once_outlasts_other_changes_but_not_a_deny_rule(open_jail, keep, folder, way):
    server, jail = keep(server_for(way, folder)), open_jail(options_for(way))
    watcher, caller = Watcher(jail), Caller(jail)
    assert answered(watcher, caller, way, server.address, "once") == "ok"
    jail.ask("deny", "other.test")
    assert caller.fetch_again(server.address) == "ok"
    jail.ask("deny", server.rule)
    wait_until(lambda: not server.open)


def test_with_no_watcher_or_once_the_last_has_left_the_answer_is_no(open_jail, keep, folder):
    servers = {way: keep(server_for(way, folder)) for way in [*ROUTES, "unix"]}
    jail = open_jail()
    caller = Caller(jail)
    for way, server in servers.items():
        assert caller.fetch(way, server.address) == "denied"
        watcher = Watcher(jail)
        caller.begin(way, server.address)
        watcher.question()
        watcher.process.kill()
        assert (caller.outcome(), server.connections()) == ("denied", 0)


def test_a_watcher_that_comes_later_gets_the_open_question_and_can_answer_alone(open_jail, keep):
    server, jail = keep(Server()), open_jail()
    first, caller = Watcher(jail), Caller(jail)
    caller.begin("socket", server.address)
    asked = first.question()
    second = Watcher(jail)
    assert second.question()["id"] == asked["id"]
    first.process.kill()
    first.process.wait()
    second.answer(asked, "once")
    assert caller.outcome() == "ok"


@pytest.mark.parametrize("verb, expected", [("allow", "ok"), ("deny", "denied")])
def test_a_new_rule_settles_the_open_question_that_it_covers_and_no_other(open_jail, keep, folder, verb, expected):
    jail = open_jail()
    watcher, bystander, caller, other = Watcher(jail), Caller(jail), Caller(jail), keep(Server())
    bystander.begin("socket", other.address)
    open_question = watcher.question()
    for way in [*ROUTES, "unix"]:
        server = keep(server_for(way, folder))
        caller.begin(way, server.address)
        watcher.question()
        jail.ask(verb, server.rule)
        assert (caller.outcome(), server.connections()) == (expected, int(expected == "ok"))
    watcher.answer(open_question, "once")
    assert bystander.outcome() == "ok"


def test_a_caller_that_is_killed_takes_its_question_with_it(open_jail, keep, folder):
    jail = open_jail()
    watcher = Watcher(jail)
    for way in "socket", "connect", "socks", "unix":  # a whole request of plain HTTP outlives its sender
        server, caller = keep(server_for(way, folder)), Caller(jail)
        caller.begin(way, server.address)
        question = watcher.question()
        os.kill(question["pid"], signal.SIGKILL)
        assert watcher.next()["verdict"] == "deny"
        watcher.answer(question, "always")
        wait_until(lambda: f"question {question['id']} is not open" in watcher.process.stderr_so_far())
        assert server.connections() == 0
    assert jail.status()["allow"] == []


@pytest.mark.parametrize("way", ["socket", "unix"])
def test_a_signal_with_a_handler_ends_the_wait(open_jail, keep, folder, way):
    def inside(address):
        signal.signal(signal.SIGINT, lambda *_: None)
        return connect_once(socket.socket(socket.AF_UNIX if isinstance(address, str) else socket.AF_INET), address)

    server, jail = keep(server_for(way, folder)), open_jail()
    watcher, command = Watcher(jail), jail.start(inside, server.address)
    os.kill(watcher.question()["pid"], signal.SIGINT)
    assert command.result() == "EINTR"
    assert (watcher.next()["verdict"], server.connections()) == ("deny", 0)


@pytest.mark.parametrize("word, expected", [("no", "EACCES"), ("once", "ok")])
def test_a_non_blocking_connect_gets_the_answer_too(open_jail, echo, word, expected):
    def inside(port):
        sock = socket.socket()
        sock.setblocking(False)
        return outcome(sock.connect, ("127.0.0.1", port)).replace("EINPROGRESS", "ok")

    jail = open_jail()
    watcher, command = Watcher(jail), jail.start(inside, echo.port)
    watcher.answer(watcher.question(), word)
    assert (command.result(), echo.connections()) == (expected, int(word == "once"))


def test_connects_to_one_destination_share_a_question_and_hold_up_no_other(open_jail, serve):
    def inside(asked, allowed):
        results = []
        threads = [threading.Thread(target=lambda: results.append(attempt(asked))) for _ in range(20)]
        for thread in threads:
            thread.start()
        os.read(0, 1)
        tell(outcome(dial, allowed))
        for thread in threads:
            thread.join()
        return results

    asked, allowed = serve(), serve()
    jail = open_jail(allow=[allowed.rule])
    watcher, command = Watcher(jail), jail.start(inside, asked.port, allowed.port)
    question = watcher.question()
    command.resume()
    assert command.hear() == "ok"
    watcher.answer(question, "always")
    assert command.result() == ["ok"] * 20
    assert [watcher.next()["verdict"] for _ in range(21)] == ["allow"] * 21


def test_no_question_is_asked_that_a_rule_or_a_managed_list_has_settled(open_jail, serve, folder, port):
    denied, unlisted = serve(), serve()
    (folder / "managed.json").write_text(json.dumps({"sandbox": {"network": {"allowManagedDomainsOnly": True}}}))
    for jail, server in ((open_jail(deny=[denied.rule]), denied),
                         (open_jail(["--config", folder / "managed.json"]), unlisted)):
        watcher = Watcher(jail)
        assert (jail.call(attempt, server.port), jail.call(attempt, port)) == ("EACCES", "ECONNREFUSED")
        assert [watcher.next()["verdict"] for _ in range(2)] == ["deny", "down"]
        assert server.connections() == 0


def test_stop_ends_a_jail_with_open_questions(open_jail, keep):
    server, jail = keep(Server()), open_jail()
    watcher = Watcher(jail)
    for way in ROUTES:
        Caller(jail).begin(way, keep(Server()).address if way != "http" else server.address)
        watcher.question()
    jail.may_be_gone = True
    assert jail.ask("stop").status == 0
    done = watcher.process.finish()
    assert (done.status, done.stdout.count('"verdict":"deny"'), server.connections()) == (0, len(ROUTES), 0)
    assert "did not take a request" not in done.stderr
