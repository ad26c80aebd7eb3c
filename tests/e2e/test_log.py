"""--log and --quiet."""
import contextlib
import json
import os
import re
import socket
from collections import Counter
from datetime import datetime, timezone

import pytest

from world.log import events
from world.net import attempt, bind_unix, listen, outcome
from world.routes import ROUTES, by_socks, fetch
from world.talk import pause

KEYS = {"time", "verdict", "host", "port", "route", "rule", "program", "pid"}


@pytest.fixture
def log(folder):
    return folder / "log"


def try_ports(ports, times=1):
    return sorted({attempt(port) for _ in range(times) for port in ports})


@pytest.mark.parametrize("route", ROUTES)
def test_each_attempt_is_one_line_with_every_field(user_jail, origins, port, log, route):
    def inside(route, port):
        for host, offset in ("EXAMPLE.test.", 0), ("example.test", 10000), ("other.test", 0), ("ads.cdn.test", 0):
            fetch(route, host, port + offset)
        return os.getpid()

    before = datetime.now(timezone.utc).replace(microsecond=0)
    pid = user_jail.call(inside, route, port, allow=["example.test"], deny=["*.cdn.test"], options=["--log", log],
                         env={"TZ": "EAST-9"})
    assert events(log, "verdict", "host", "port", "rule") == [
        ("allow", "example.test", port, "example.test"), ("down", "example.test", port + 10000, "example.test"),
        ("deny", "other.test", port, None), ("deny", "ads.cdn.test", port, "*.cdn.test")]
    assert events(log, "route", "program", "pid") == [(route, "python3", pid)] * 4
    for event in events(log):
        assert set(event) == KEYS
        assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)", event["time"])
        assert before <= datetime.fromisoformat(event["time"]) <= datetime.now(timezone.utc)


def test_a_unix_socket_is_logged_by_its_path(jail, folder, keep, log):
    for name in "open", "shut":
        keep(bind_unix(folder / name))
    jail.run("nc -zU open; nc -zU shut", allow=[f"unix:{folder}/open"], options=["--log", log], cwd=folder)
    assert events(log, "verdict", "path", "route", "rule", "program") == [
        ("allow", f"{folder}/open", "unix", f"unix:{folder}/open", "nc"),
        ("deny", f"{folder}/shut", "unix", None, "nc")]
    assert all(set(event) == KEYS - {"host", "port"} | {"path"} for event in events(log))


def test_what_stays_inside_is_not_logged(user_jail, port, echo, log):
    def inside(own, host):
        with listen(own):
            return attempt(own), attempt(host)

    assert user_jail.call(inside, port, echo.port, allow=["localhost"], options=["--log", log]) == ("ok", "ok")
    assert events(log, "host", "port") == [("localhost", echo.port)]


def test_the_denial_that_kills_the_jail_is_logged(user_jail, echo, log):
    assert user_jail.run(try_ports, [echo.port], options=["--log", log, "--on-deny", "kill"]).status == 123
    assert events(log, "verdict", "port") == [("deny", echo.port)]


def test_quiet_drops_the_lines_and_keeps_the_log(user_jail, serve, log):
    ports = [serve().port for _ in range(25)]
    assert user_jail.run(try_ports, ports, options=["-q", "--log", log]) == (0, "['EACCES']\n", "")
    assert events(log, "verdict", "port") == [("deny", port) for port in ports]


def test_a_line_is_json_whatever_bytes_a_program_is_named_with(user_jail, echo, log):
    def inside(port, names):
        for name in names:
            with open("/proc/self/comm", "wb") as comm:
                comm.write(name)
            attempt(port)

    text = ['a"b\\c', "a\nb\r\x1b[2J", "grüße\u2028"]
    names = [*map(str.encode, text), "é".encode() * 8, b"\xed\xa0\x80", *(b"x%c" % byte for byte in range(1, 256))]
    user_jail.call(inside, echo.port, names, options=["--log", log])
    programs = [program for program, in events(log, "program")]
    assert len(programs) == len(names) and programs[0] == text[0] and programs[2].startswith("grüße")


def test_a_line_is_json_whatever_bytes_a_host_or_path_holds(user_jail, folder, keep, port, log):
    def inside(port, path):
        for byte in range(256):
            by_socks(f"a{chr(byte)}b.test", port)
            with contextlib.suppress(OSError):
                socket.create_connection((b"a%cb.test" % (byte or 1), port))
        return outcome(socket.socket(socket.AF_UNIX).connect, path)

    path = folder / os.fsdecode(b'a"\\\n\xff')
    keep(bind_unix(path))
    done = user_jail.run(inside, port, bytes(path), options=["--log", log])
    assert done[:2] == (0, "'EACCES'\n") and done.stderr.replace("\n", "").isprintable(), done.stderr
    *hosts, last = events(log)
    assert {"a-b.test", "a0b.test"} <= {event["host"] for event in hosts}
    assert last["path"].startswith(f'{folder}/a"')


def test_jails_that_share_a_log_append_whole_lines(user_jail, serve, log):
    def inside(port):
        pause()
        return try_ports([port], 500)

    ports = [serve().port for _ in range(4)]
    user_jail.run(try_ports, ports[:1], options=["--log", log])
    jails = [user_jail.start(inside, port, options=["--log", log]) for port in ports[1:]]
    assert [jail.hear() for jail in jails] == ["ready"] * 3
    for jail in jails:
        jail.resume()
    assert [jail.result() for jail in jails] == [["EACCES"]] * 3
    assert Counter(event["port"] for event in events(log)) == dict(zip(ports, [1, 500, 500, 500]))


def test_the_command_does_not_inherit_the_log(user_jail, log):
    done = user_jail.run("ls -l /proc/$$/fd/", options=["--log", log])
    assert "pipe:" in done.stdout and str(log) not in done.stdout and log.exists()


@pytest.mark.parametrize("name", ["missing/log", ".", "read-only"])
def test_a_log_that_cannot_be_opened_stops_the_run(user_jail, folder, name):
    (folder / "read-only").touch(0o444)
    done = user_jail.start("echo ran", options=["--log", folder / name]).finish(may_fail=True)
    assert done[:2] == (125, "") and str(folder / name) in done.stderr


def test_a_log_that_fails_later_is_reported_once_and_its_losses_are_counted(user_jail, serve, log):
    def inside(ports):
        pause(try_ports(ports))
        return try_ports(ports, 5)

    allowed, denied = serve(), serve()
    os.mkfifo(log)
    log.chmod(0o666)
    running = user_jail.start(inside, [allowed.port, denied.port], allow=[allowed.rule], options=["-q", "--log", log])
    with log.open() as reader:
        assert running.hear() == ["EACCES", "ok"]
        assert [json.loads(reader.readline())["verdict"] for _ in range(2)] == ["allow", "deny"]
    running.resume()
    assert running.result() == ["EACCES", "ok"]
    failure, count = running.stderr_so_far().splitlines()
    assert "cannot write the log" in failure and " 10 events were lost" in count


def test_a_full_disk_loses_events_but_not_the_run(user_jail, echo):
    done = user_jail.run(try_ports, [echo.port], 3, allow=[echo.rule], options=["--log", "/dev/full"])
    assert done[:2] == (0, "['ok']\n") and echo.connections() == 3
    assert done.stderr.count("cannot write the log") == 1 and " 3 events were lost" in done.stderr
