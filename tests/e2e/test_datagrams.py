"""Unix datagram sockets: pairs need no rule and lead nowhere else; all others need unixgram:*."""
import contextlib
import ctypes
import json
import os
import socket
import struct
import syslog

import pytest

from world.check import run_check
from world.named import Named
from world.net import attempt, bind_unix, dial, error_name, exchange, is_readable, outcome, wait_until
from world.prefixes import refusing
from world.remote import python
from world.talk import pause

KILL = ["--on-deny", "kill"]


@pytest.fixture
def log(folder, keep):
    """A datagram socket of the host's, at `log` in the folder."""
    return keep(bind_unix(folder / "log", socket.SOCK_DGRAM))


def test_socat_relays_with_no_unix_rule(jail, echo):
    def inside():
        wait_until(lambda: attempt(7000) == "ok")
        return [exchange(dial(7000), word) for word in ("one", "two")]

    relay = f"socat TCP-LISTEN:7000,fork TCP4:localhost:{echo.port} 2>/dev/null"
    done = jail.run(f'{relay} & "$@" && kill $! && wait', *python(inside), allow=[echo.rule], options=KILL)
    assert done == (0, "['one', 'two']\n", "")


@pytest.mark.parametrize("kind", [socket.SOCK_DGRAM, socket.SOCK_RAW])
def test_a_pair_keeps_boundaries_flags_and_ids_and_reaches_only_its_other_end(jail, folder, log, kind):
    def inside(kind):
        left, right = socket.socketpair(socket.AF_UNIX, kind)
        left.send(b"one")
        left.sendto(b"two", "log")
        received = [right.recv(99), right.recv(99)]
        flags = []
        for extra in 0, socket.SOCK_NONBLOCK | socket.SOCK_CLOEXEC:
            ends = (ctypes.c_int * 2)()
            ctypes.CDLL(None).socketpair(socket.AF_UNIX, kind | extra, 0, ends)
            flags.append([(os.get_blocking(end), os.get_inheritable(end)) for end in ends])
        ids = struct.unpack("3i", left.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))[1:]
        right.close()
        escapes = [outcome(left.connect, "log"), outcome(left.sendto, b"three", "log")]
        return received, flags, ids == (os.getuid(), os.getgid()), "ok" in escapes

    running = jail.start(inside, int(kind), cwd=folder, options=KILL)
    assert running.result() == ([b"one", b"two"], [[(True, True)] * 2, [(False, False)] * 2], True, False)
    assert not is_readable(log) and running.finish().stderr == ""


def test_a_pair_with_bad_arguments_fails_as_outside_and_leaves_no_descriptor(jail):
    def inside():
        libc = ctypes.CDLL(None, use_errno=True)
        before, ends = os.listdir("/proc/self/fd"), (ctypes.c_int * 2)()
        calls = [(socket.SOCK_DGRAM, 0, None), (socket.SOCK_DGRAM, 99, ends), (socket.SOCK_DGRAM | 0x100, 0, ends)]
        errors = [error_name(libc.socketpair(socket.AF_UNIX, *call) and ctypes.get_errno()) for call in calls]
        return errors, os.listdir("/proc/self/fd") == before

    assert jail.call(inside) == (["EFAULT", "EPROTONOSUPPORT", "EINVAL"], True)


def send_both_ways():
    def connect_and_send():
        sock = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        sock.connect("log")
        sock.send(b"connected")

    return [outcome(connect_and_send),
            outcome(lambda: socket.socket(socket.AF_UNIX, socket.SOCK_RAW).sendto(b"", "log"))]


@pytest.mark.parametrize("allow, deny, advice", [
    ([], [], "--allow 'unixgram:*'"), (["unix:FOLDER/"], [], "--allow 'unixgram:*'"),
    (["unixgram:*"], ["unix:/run/other"], "the deny rule unix:/run/other"), (["unixgram:*"], ["*"], "the deny rule *"),
    (["unix:*"], ["unixgram:*"], "the deny rule unixgram:*"), (["unixgram:*"], [], None), (["unix:*"], [], None)])
def test_a_datagram_socket_needs_unixgram_and_no_denied_path(jail, folder, log, allow, deny, advice):
    allow = [rule.replace("FOLDER", str(folder)) for rule in allow]
    running = jail.start(send_both_ways, allow=allow, deny=deny, options=KILL, cwd=folder)
    assert running.result() == ["EACCES" if advice else "ok"] * 2
    lines = running.finish().stderr.splitlines()
    if advice:
        assert len(lines) == 1 and advice in lines[0] and not is_readable(log)
    else:
        assert lines == [] and [log.recv(99), log.recv(99)] == [b"connected", b""]


def test_unixgram_opens_no_stream_socket(jail, folder, keep):
    def inside():
        kinds = socket.SOCK_STREAM, socket.SOCK_DGRAM
        return [outcome(socket.socket(socket.AF_UNIX, kind).connect, "docker") for kind in kinds] + [
            outcome(socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM).sendto, b"x", "docker")]

    server = keep(bind_unix(folder / "docker"))
    assert jail.call(inside, allow=["unixgram:*"], cwd=folder) == ["EACCES", "EPROTOTYPE", "EPROTOTYPE"]
    assert not is_readable(server)


def test_logger_is_told_of_the_rule_and_works_with_it(jail, folder, log):
    command = ["logger", "--socket", folder / "log", "--socket-errors=off", "hello"]
    refused = jail.run(command, options=KILL)
    [line] = refused.stderr.splitlines()
    assert refused.status == 0 and "logger" in line and line.endswith("--allow 'unixgram:*'")
    assert jail.run(command, options=["--quiet"]) == (0, "", "") and not is_readable(log)
    assert jail.run(command, allow=["unixgram:*"], options=["--log", folder / f"{jail.user}.log"]) == (0, "", "")
    assert log.recv(999).endswith(b"hello")
    event = json.loads((folder / f"{jail.user}.log").read_text())
    assert (event["verdict"], event["route"], event["rule"]) == ("allow", "unix", "unixgram:*")


def test_a_lost_syslog_message_is_told_while_the_command_runs_and_a_look_at_an_interface_is_not(user_jail):
    def look():
        return socket.if_indextoname(socket.if_nametoindex("lo"))

    def lose_and_look():
        syslog.syslog("lost")
        pause(socket.if_nametoindex("lo"))

    assert user_jail.run(look, options=KILL) == (0, "'lo'\n", "")
    running = user_jail.start(lose_and_look, options=KILL)
    assert running.hear() == 1
    wait_until(lambda: "unixgram:*" in running.stderr_so_far())
    assert running.finish().status == 0


@pytest.mark.parametrize("options, status, verdict, why", [
    ([], 123, "deny", "--allow 'unixgram:*'"), (["-a", "unix:/run/"], 123, "deny", "--allow 'unixgram:*'"),
    (["-a", "unixgram:*", "-d", "unix:/run/other"], 123, "deny", "the deny rule unix:/run/other"),
    (["-a", "unixgram:*"], 0, "allow", "the rule unixgram:*"), (["-a", "unix:*"], 0, "allow", "the rule unix:*")])
def test_check_gives_the_verdict_on_datagram_sockets(user_jail, options, status, verdict, why):
    done = run_check(user_jail, *options, "unixgram:*")
    [line] = done.stdout.splitlines()
    assert (done.status, line.split()[0], done.stderr) == (status, verdict, "") and why in line


def test_unixgram_with_a_port_is_still_a_host(user_jail):
    assert run_check(user_jail, "-a", "unixgram:514", "-a", "UnixGram:*").stdout == (
        "allow unixgram:514\nallow unixgram:*\n")
    assert run_check(user_jail, "-a", "unixgram:514", "unixgram:514").status == 0
    assert "try: unixgram:*" in run_check(user_jail, "-a", "unixgram:/dev/log").stderr


def test_each_program_that_is_refused_is_named_once(user_jail, folder, log):
    script = 'for round in 1 2; do logger -u log --socket-errors=off x; "$@" 2>/dev/null; done'
    done = user_jail.run(script, *python(send_both_ways), cwd=folder)
    assert [line.split()[1] for line in done.stderr.splitlines()] == ["logger", "python3"]


def test_a_pair_at_the_limit_on_descriptors_gives_emfile(user_jail):
    def inside():
        while outcome(os.dup, 0) == "ok":
            pass
        return outcome(socket.socketpair, socket.AF_UNIX, socket.SOCK_DGRAM)

    assert user_jail.call(["prlimit", "--nofile=20", *python(inside)]) == "EMFILE"


def test_a_profile_that_stops_pairs_is_named_by_doctor(user_jail):
    report = user_jail.spawn([*refusing("process_vm_writev"), "jaild", "doctor"]).finish()
    assert report.status == 0 and "must allow process_vm_writev" in report.stdout


def test_each_exec_is_told_of_its_lost_message_also_after_a_rule_that_came_too_late(user_jail, folder, log):
    command = ["logger", "--socket", folder / "log", "--socket-errors=off", "hello"]
    with contextlib.closing(Named(user_jail)) as named:
        before = named.run(command).stderr
        named.ask("allow", "unix:*")
        assert named.run(command).stderr == before
    assert before.endswith("start the jail anew with --allow 'unixgram:*'\n") and not is_readable(log)


def test_status_shows_that_datagrams_outlast_their_rule(user_jail):
    with contextlib.closing(Named(user_jail, allow=["unix:*"])) as named:
        named.ask("forget", "unix:*")
        assert named.status()["allow"] == ["unixgram:*"]
