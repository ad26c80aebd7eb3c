"""A second thread changes a connect while the gate is judging it. Both meanings must occur, or there was no race."""
import signal
import socket

import pytest

from programs import compiled
from world.net import LONG_DEADLINE, bind_unix, is_readable, tcp_socket, unused_port
from world.remote import python
from world.talk import tell

CONNECTS = 100_000


def accept_for_ever(place):
    family, address = (socket.AF_UNIX, place) if isinstance(place, str) else (socket.AF_INET, ("127.0.0.1", place))
    listener = socket.create_server(address, family=family, backlog=4096)
    tell("ready")
    while True:
        listener.accept()[0].close()


@pytest.fixture
def race(user_jail):
    """race(WORD...) runs programs/race.c in a jail, and returns {result: count}."""
    def run(*words, **settings):
        signal.alarm(LONG_DEADLINE)
        results = user_jail.start([compiled("race"), CONNECTS, *words], **settings).result()
        print(results)
        assert sum(results.values()) == CONNECTS
        return results
    return run


def test_rewriting_the_address_never_reaches_a_denied_port(user_jail, race, listener, port):
    allowed = unused_port()
    user_jail.spawn(python(accept_for_ever, allowed)).hear()
    results = race("address", allowed, port, allow=[f"localhost:{allowed}"])
    assert not is_readable(listener)
    assert results["ok"] > 100 and results["EACCES"] > 100


def test_rewriting_the_address_never_reaches_a_denied_unix_socket(user_jail, race, folder, keep):
    denied = keep(bind_unix(folder / "b"))
    (folder / "b").chmod(0o777)
    user_jail.spawn(python(accept_for_ever, f"{folder}/a")).hear()
    results = race("address", folder / "a", folder / "b", allow=[f"unix:{folder}/a"])
    assert not is_readable(denied)
    assert results["ok"] > 100 and results["EACCES"] > 100 and set(results) == {"ok", "EACCES"}


def test_swapping_in_a_socket_of_the_host_never_reaches_a_denied_port(race, listener, port, keep):
    fd = keep(tcp_socket()).fileno()
    results = race("descriptor", port, fd, options=["--keep-fd", str(fd)], pass_fds=[fd])
    assert not is_readable(listener)
    assert results["ok"] > 100 and results["EACCES"] > 100


def test_swapping_the_descriptor_never_reaches_a_denied_unix_socket(race, folder, keep):
    denied = keep(bind_unix(folder / "denied"))
    (folder / "denied").chmod(0o777)
    results = race("descriptor", folder / "denied")
    assert not is_readable(denied)
    assert results["EAFNOSUPPORT"] > 100 and results["EACCES"] > 100 and "ok" not in results
