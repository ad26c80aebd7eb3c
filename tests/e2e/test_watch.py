"""jaild watch and jaild status."""
import ctypes
import json
import os
import re
import signal
import socket

import pytest

from world import JAILD
from world.callers import WAYS, Caller, Server, options_for, server_for
from world.log import events
from world.named import Named
from world.net import attempt, bind_unix, outcome, wait_until
from world.talk import pause
from world.watching import Screen, Watcher

ASK = ["--on-deny", "ask"]
RED, GREEN = "\x1b[31m", "\x1b[32m"
PR_SET_NAME = 15
HOSTILE_NAME, ESCAPED_NAME = b"\x1b[2J\r\n%s\x9b\xff\x07", r"\x1b[2J\x0d\x0a%s\x9b\xff\x07"
# No rule can hold the first path, so it is never asked about.
HOSTILE_PATHS = {b"\x1b]0;x\x07\nallowed": r"\x1b]0;x\x07\x0aallowed", b"%n\xc2\x9b2J\xff": r"%n\xc2\x9b2J\xff"}


@pytest.fixture
def open_jail(user_jail, keep):
    return lambda **settings: keep(Named(user_jail, **settings))


def row(verdict, server, count=""):
    return rf"\d\d:\d\d:\d\d  {verdict} +{server.rule} +python3{count}"


def prompt(server):
    return rf"let python3 reach {server.rule}\? \[o\]nce, \[a\]lways in this jail, \[n\]o:"


def test_a_terminal_has_one_coloured_line_for_each_destination(open_jail, keep):
    allowed, denied = keep(Server()), keep(Server())
    jail = open_jail(allow=[allowed.rule])
    screen, caller = keep(Screen(jail)), Caller(jail)
    for server in [allowed, denied] * 3:
        caller.fetch("socket", server.address)
    assert len(screen.await_rows(row("allowed", allowed, ", 3 times"), row("denied", denied, ", 3 times"))) == 3
    assert re.search(re.escape(GREEN) + row("allowed", allowed), screen.transcript)
    assert re.search(re.escape(RED) + row("denied", denied), screen.transcript)
    jail.ask("deny", allowed.rule)
    caller.fetch("socks", allowed.address)
    assert len(screen.await_rows(row("denied", allowed), row("denied", denied, ", 3 times"))) == 3


def test_no_color_leaves_out_the_colours(open_jail, keep):
    server, jail = keep(Server()), open_jail()
    screen = keep(Screen(jail, env={"NO_COLOR": "1"}))
    Caller(jail).fetch("socket", server.address)
    screen.await_rows(row("denied", server))
    assert not re.search(r"\x1b\[\d*m", screen.transcript)


def test_one_key_answers_a_question(open_jail, keep):
    server, jail = keep(Server()), open_jail(options=ASK)
    screen, caller = keep(Screen(jail)), Caller(jail)
    for key, result, line in [("n\n", "denied", row("denied", server)), ("O", "ok", row("allowed", server)),
                              ("a", "ok", row("allowed", server, ", 2 times"))]:
        caller.begin("socket", server.address)
        screen.await_rows(prompt(server))
        screen.type(key)
        assert caller.outcome() == result
        assert len(screen.await_rows(line)) == 2
    assert (jail.status()["allow"], server.connections()) == ([server.rule], 2)


def test_a_typed_word_answers_only_the_question_that_was_shown(open_jail, keep):
    first, second, jail = keep(Server()), keep(Server()), open_jail(options=ASK)
    screen, witness, callers = keep(Screen(jail)), Watcher(jail), [Caller(jail), Caller(jail)]
    for caller, server in zip(callers, (first, second)):
        caller.begin("socket", server.address)
        witness.question()
    screen.await_rows(prompt(first))
    screen.type("no\n")
    screen.await_rows(row("denied", first), prompt(second))
    assert second.connections() == 0


@pytest.mark.parametrize("ending, status", [("q", 0), ("\x03", -signal.SIGINT), (signal.SIGTERM, -signal.SIGTERM),
                                            ("stop", 0)])
def test_the_terminals_modes_are_put_back(open_jail, keep, ending, status):
    jail = open_jail()
    screen = keep(Screen(jail))
    assert screen.modes() != screen.first_modes
    if ending == "stop":
        jail.may_be_gone = True
        jail.ask("stop")
    elif isinstance(ending, str):
        screen.type(ending)
    else:
        screen.process.send_signal(ending)
    assert (screen.process.wait(), screen.modes()) == (status, screen.first_modes)


def test_a_pipe_gets_a_plain_line_whenever_a_verdict_changes(open_jail, keep):
    server, jail = keep(Server()), open_jail()
    watcher, caller = Watcher(jail, options=()), Caller(jail)
    for _ in range(3):
        caller.fetch("socket", server.address)
    jail.ask("allow", server.rule)
    caller.fetch("socket", server.address)
    jail.may_be_gone = True
    jail.ask("stop")
    done = watcher.process.finish()
    assert done.status == 0 and f"the jail {jail.name} has ended" in done.stderr
    assert re.fullmatch(f"{row('denied', server)}\n{row('allowed', server)}\n", done.stdout)


def test_watch_fails_when_the_launcher_is_killed(open_jail):
    jail = open_jail()
    watcher, jail.may_be_gone = Watcher(jail), True
    os.kill(jail.status()["pid"], signal.SIGKILL)
    done = watcher.process.finish(may_fail=True)
    assert done.status == 125 and f"lost the jail {jail.name}" in done.stderr


def test_json_gives_each_attempt_as_the_log_does(open_jail, keep, folder):
    allowed, denied = keep(Server()), keep(server_for("unix", folder))
    jail = open_jail(allow=[allowed.rule], options=["--log", folder / "log"])
    watcher, caller = Watcher(jail), Caller(jail)
    caller.fetch("connect", allowed.address)
    caller.fetch("unix", denied.address)
    wait_until(lambda: (folder / "log").read_text().count("\n") == 2)
    assert [{**watcher.next(), "time": 0} for _ in range(2)] == [{**event, "time": 0}
                                                                 for event in events(folder / "log")]


def test_a_bad_answer_is_ignored_and_the_question_stays_open(open_jail, keep):
    server, jail = keep(Server()), open_jail(options=ASK)
    watcher, caller = Watcher(jail), Caller(jail)
    caller.begin("socket", server.address)
    number = (question := watcher.question())["id"]
    bad = [b"yes", b"[]", b"\xff\0", b'{"answer": "once"}', b'{"id": %d}' % number,
           *[json.dumps({"id": given, "answer": word}).encode() for given, word in [
               (number, "maybe"), (number, "once\0"), (str(number), "once"), (-1, "once"), (number + 2 ** 32, "once")]],
           b'{"id": %d, "answer": "no", "answer": "once"}' % number,
           b'{"id": %d, "answer": "once"}' % number + b" " * 10000]
    watcher.send(b"\n".join([*bad, b"", b'{"id": 77, "answer": "once"}\n']))
    wait_until(lambda: "question 77 is not open" in watcher.process.stderr_so_far())
    assert (watcher.process.stderr_so_far().count("ignored a line"), server.connections()) == (len(bad), 0)
    watcher.answer(question, "once")
    assert caller.outcome() == "ok"


def test_text_from_the_jail_stays_text_in_watch_and_status(open_jail, keep, folder):
    def inside(name, paths):
        ctypes.CDLL(None).prctl(PR_SET_NAME, name)
        held = {socket.socket(socket.AF_UNIX): path for path in paths}
        pause([outcome(sock.connect, path) for sock, path in held.items()])

    paths = [bytes(folder) + b"/" + path for path in HOSTILE_PATHS]
    denied, asked = [f"unix:{folder}/{path}" for path in HOSTILE_PATHS.values()]
    for path in paths:
        keep(bind_unix(os.fsdecode(path)))
    jail = open_jail(options=ASK)
    screen, piped, watcher = keep(Screen(jail, columns=200)), Watcher(jail, options=()), Watcher(jail)
    command = jail.start(inside, HOSTILE_NAME, paths)
    question = watcher.question()
    assert (question["program"], "unix:" + question["path"]) == (ESCAPED_NAME, asked)
    line, asking = (rf"\S+  denied +{re.escape(denied)} +{re.escape(ESCAPED_NAME)}",
                    re.escape(f"let {ESCAPED_NAME} reach {asked}? ") + ".*")
    assert len(screen.await_rows(line, asking)) == 3
    assert re.fullmatch(f"{line}\n{asking}\n", piped.line() + piped.line())
    watcher.answer(question, "always")
    assert command.hear() == ["EACCES", "ok"]
    text = jail.ask("status").stdout
    assert [text.count(part) for part in (denied, asked, ESCAPED_NAME)] == [1, 2, 2]
    assert jail.status()["allow"] == [asked]
    for output in text, jail.ask("status", "--json").stdout, jail.run([JAILD, "status"]).stdout:
        assert re.fullmatch("[ -~\n]+", output)


@pytest.mark.relayed
@pytest.mark.parametrize("way", WAYS)
def test_status_has_the_rules_the_denials_and_the_open_connections(open_jail, keep, folder, way):
    allowed, denied = keep(server_for(way, folder)), keep(server_for(way, folder))
    jail = open_jail(allow=[allowed.rule], deny=["a.test"], options=["--deny-quietly", "b.test", *options_for(way)])
    caller = Caller(jail)
    assert [caller.fetch(way, server.address) for server in (denied, denied, allowed)] == ["denied", "denied", "ok"]
    status = jail.status()
    assert [status[key] for key in ("name", "allow", "deny", "deny_quietly", "files", "open_connections")] == [
        jail.name, [allowed.rule], ["a.test"], ["b.test"], None, 1]
    [denial], [connection] = status["denials"], status["connections"]
    assert (denial["count"], connection["route"]) == (2, "socket" if way == "direct" else way)
    text = jail.ask("status").stdout
    for line in (f"allow {allowed.rule}", "deny a.test", "deny-quietly b.test", f"{denied.rule} to python3 (2 times)",
                 "open connections: 1", f"{allowed.rule} from python3 (pid {connection['pid']})"):
        assert f"{line}\n" in text
    caller.process.finish()
    for peer in list(allowed.open):
        outcome(peer.shutdown, socket.SHUT_RDWR)
    wait_until(lambda: jail.status()["open_connections"] == 0)


def test_status_keeps_the_last_100_denied_destinations(open_jail):
    def inside():
        return {attempt(port, "192.0.2.77") for port in [*range(1, 151), 60]}

    jail = open_jail()
    assert jail.call(inside) == {"EACCES"}
    assert [denial["port"] for denial in jail.status()["denials"]] == [*range(51, 60), *range(61, 151), 60]


def test_status_has_file_rules_and_denied_writes(open_jail, folder):
    def inside(path):
        return outcome(open, path, "w")

    jail = open_jail(options=["--deny-write", folder])
    assert jail.call(inside, str(folder / "file")) != "ok"
    text = jail.ask("status").stdout
    assert f"  deny-write {folder}" in text and f"  writing {folder}/file to python3" in text, text


def test_status_inside_shows_the_rules_in_force_and_no_more(open_jail, user_jail):
    many = [f"host-{number:05}.example.test" for number in range(20000)]
    jail, other = open_jail(allow=["a.test"]), open_jail()
    jail.ask("allow", *many)
    jail.ask("forget", "a.test")
    assert json.loads(jail.run([JAILD, "status", "--json"]).stdout) == {
        "name": jail.name, "learning": False, "allow": many, "deny": [], "deny_quietly": [], "publish": [],
        "check_tls_name": False, "no_check_tls_name": False, "files": None, "secrets": []}
    assert jail.run([JAILD, "status", jail.name]).stdout.startswith(f"inside the jail {jail.name}\n")
    assert jail.start([JAILD, "status", other.name]).finish(may_fail=True)[:2] == (125, "")
    assert user_jail.run([JAILD, "status"], allow=["b.test"]).stdout == (
        "inside a jail that has no name\nrules:\n  allow b.test\n  files are not confined\n")


def test_status_outside_needs_a_name_whatever_the_environment_says(user_jail):
    done = user_jail.spawn([JAILD, "status"], env={"JAILD": "1"}).finish(may_fail=True)
    assert done.status == 125 and "not inside a jail" in done.stderr
