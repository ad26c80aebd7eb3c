"""`jaild probe` tells up, down and denied apart, inside a jail and outside."""
import json
import select
import socket

import pytest

from world import JAILD
from world.internet import OTHER, WEB
from world.net import DEADLINE, bind_unix, is_readable, listen, reset, wait_until

UP, DOWN, DENIED = (0, "up\n"), (1, "down\n"), (123, "denied\n")
LONG = 3600  # Seconds. A probe that waits so long fails the test's deadline.


def outside(jail, *words):
    return jail.spawn([JAILD, "probe", *map(str, words)]).finish(may_fail=True)


def inside(jail, *words, **settings):
    return jail.run([JAILD, "probe", *words], **settings)[:2]


def test_outside_a_jail_a_port_is_up_or_down(jail, echo, port):
    assert outside(jail, echo.rule) == (*UP, "")
    assert outside(jail, f"localhost:{port}") == (*DOWN, "")
    assert echo.connections() == 1


def test_inside_a_jail_a_port_is_up_down_or_denied(jail, echo, port):
    assert inside(jail, echo.rule) == DENIED
    assert echo.connections() == 0
    assert inside(jail, echo.rule, allow=[echo.rule]) == UP
    assert echo.connections() == 1
    assert inside(jail, f"localhost:{port}", allow=[f"localhost:{port}"]) == DOWN


def test_an_unlisted_unused_port_is_down_unless_host_ports_are_hidden(user_jail, port):
    assert inside(user_jail, f"localhost:{port}") == DOWN
    assert inside(user_jail, f"localhost:{port}", options=["--hide-host-ports"]) == DENIED


@pytest.mark.parametrize("address, spelling", [("127.0.0.1", "127.0.0.1"), ("::1", "[::1]")])
def test_localhost_is_up_whichever_family_listens(user_jail, serve, address, spelling):
    server = serve(address)
    for destination in server.rule, f"{spelling}:{server.port}":
        assert outside(user_jail, destination)[:2] == UP
        assert inside(user_jail, destination, allow=[server.rule]) == UP
        assert inside(user_jail, destination) == DENIED


def test_a_named_host_is_up_down_or_denied(user_jail, far_echo, port):
    up = far_echo.port
    expected = {f"example.test:{up}": UP, f"example.test:{port}": DOWN, f"missing.test:{up}": DOWN,
                f"docs.example.test:{up}": DENIED, f"{WEB}:{up}": DENIED, f"{OTHER}:{up}": DOWN}
    rules = ["example.test", "missing.test", OTHER]
    assert {to: inside(user_jail, to, allow=rules) for to in expected} == expected
    assert far_echo.connections() == 1
    assert outside(user_jail, f"docs.example.test:{up}")[:2] == UP


def test_a_unix_socket_is_up_down_or_denied(jail, folder, keep):
    listener = keep(bind_unix(folder / "live"))
    bind_unix(folder / "stale").close()
    assert inside(jail, f"unix:{folder}/live") == DENIED
    assert not is_readable(listener)
    for name, expected in ("live", UP), ("stale", DOWN), ("missing", DOWN):
        assert inside(jail, f"unix:{folder}/{name}", allow=[f"unix:{folder}/"]) == expected
        assert outside(jail, f"unix:{folder}/{name}")[:2] == expected


def test_wait_goes_on_while_the_service_is_down(user_jail, serve, port, folder):
    log, rule = folder / "log", f"localhost:{port}"
    probe = user_jail.start([JAILD, "probe", "--wait", LONG, f"127.0.0.1:{port}"], allow=[rule], options=["--log", log])
    wait_until(lambda: log.exists() and log.read_text().count("\n") >= 2)
    server = serve(port=port)
    assert probe.finish() == (*UP, "")
    verdicts = [json.loads(line)["verdict"] for line in log.read_text().splitlines()]
    assert (set(verdicts[:-1]), verdicts[-1], server.connections()) == ({"down"}, "allow", 1)


@pytest.fixture(params=["tcp", "unix"])
def forwarder(request, keep, port, folder):
    """(listener, destination). The test plays a forwarder, which accepts before it has a server."""
    is_tcp = request.param == "tcp"
    listener = keep(listen(port) if is_tcp else bind_unix(folder / "socket"))
    listener.settimeout(DEADLINE)
    return listener, f"127.0.0.1:{port}" if is_tcp else f"unix:{folder}/socket"


@pytest.mark.parametrize("greeting", [b"", b"hello"])
def test_wait_goes_on_while_the_peer_hangs_up_without_a_word(user_jail, forwarder, greeting):
    listener, destination = forwarder
    probe = user_jail.start([JAILD, "probe", "--wait", LONG, destination], allow=[destination])
    for hang_up in socket.socket.close, reset:
        hang_up(listener.accept()[0])
    with listener.accept()[0] as served:
        if greeting:  # A server that has spoken is up, even if it then closes.
            served.sendall(greeting)
            served.close()
        assert probe.finish() == (*UP, "")


@pytest.mark.parametrize("words, expected", [([], UP), (["--wait", "1"], DOWN)])
def test_a_peer_that_always_hangs_up_is_down_only_under_wait(user_jail, forwarder, words, expected):
    listener, destination = forwarder
    probe = user_jail.spawn([JAILD, "probe", *words, destination])
    while listener in select.select([listener, probe.stdout], [], [])[0]:
        listener.accept()[0].close()
    assert probe.finish() == (*expected, "")


def test_wait_stops_at_the_first_denial(user_jail, echo, folder):
    log = folder / "log"
    assert inside(user_jail, "--wait", LONG, f"127.0.0.1:{echo.port}", options=["--log", log]) == DENIED
    assert len(log.read_text().splitlines()) == 1


def test_wait_ends_as_down_when_nothing_comes_up_or_answers(user_jail, stuck, port):
    assert outside(user_jail, "--wait", 1, f"127.0.0.1:{port}") == (*DOWN, "")
    stuck.close()
    assert outside(user_jail, "--wait", 1, f"127.0.0.1:{port}") == (*DOWN, "")


@pytest.mark.parametrize("words", ["", "localhost", "5432", "localhost:0", "localhost:1-2", "http://localhost:1/",
                                   "localhost:1 localhost:2", "--wait", "--wait soon localhost:1",
                                   "--wait -1 localhost:1", "--wait nan localhost:1", "unix:"])
def test_a_usage_error_never_reads_as_down(user_jail, words):
    done = outside(user_jail, *words.split())
    assert (done.status, done.stdout) == (125, "") and done.stderr.startswith("jaild: ")
