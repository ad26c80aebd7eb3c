"""An allowed connection carries bytes, ends and errors faithfully. The test plays the server."""
import itertools
import os
import signal
import socket
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from world.jail import descendants
from world.net import DEADLINE, dial, exchange, listen, outcome, port_of, read_all, reset, unused_port, wait_until
from world.routes import head, to_proxy
from world.streams import MIB, digest, fill, noise
from world.talk import pause

ALL = ["localhost"]
STALL_SECONDS = 120


@pytest.fixture
def connect(user_jail, listener, port, keep):
    """connect(function, ...) runs function(port, ...) inside, and returns the jail and the server's end."""
    def start(function, *args):
        return user_jail.start(function, port, *args, allow=ALL), keep(listener.accept()[0])
    return start


def swap(sock, seed):
    with ThreadPoolExecutor() as pool:
        received = pool.submit(read_all, sock)
        sock.sendall(noise(seed, 16 * MIB))
        sock.shutdown(socket.SHUT_WR)
        return digest(received.result())


def test_bulk_data_in_both_directions_at_once_arrives_intact(connect):
    def inside(port):
        return swap(dial(port), 1)

    running, peer = connect(inside)
    assert swap(peer, 2) == digest(noise(1, 16 * MIB))
    assert running.result() == digest(noise(2, 16 * MIB))


def test_a_server_can_speak_first_and_listen_on_after_its_half_close(connect):
    def inside(port):
        with dial(port) as sock:
            sock.sendall(read_all(sock).upper())

    running, peer = connect(inside)
    assert exchange(peer, "greeting") == "GREETING"
    assert running.finish().status == 0


def test_a_client_gets_its_reply_after_its_half_close(connect):
    def inside(port):
        return exchange(dial(port), "request")

    running, peer = connect(inside)
    assert read_all(peer) == b"request"
    exchange(peer, "reply")
    assert running.result() == "reply"


@pytest.mark.parametrize("last_words", [b"", b"error"])
def test_a_reset_by_the_server_arrives_as_a_reset_after_its_data(connect, last_words):
    def inside(port, size):
        sock = dial(port)
        pause()
        return sock.recv(size, socket.MSG_WAITALL), outcome(sock.recv, 1)

    running, peer = connect(inside, len(last_words))
    running.hear()
    peer.sendall(last_words)
    reset(peer)
    running.resume()
    assert running.result() == (last_words, "ECONNRESET")


@pytest.mark.parametrize("then_exit", [True, False])
def test_a_reset_by_the_client_arrives_as_a_reset(connect, then_exit):
    def inside(port, then_exit):
        reset(dial(port))
        return then_exit or pause()

    running, peer = connect(inside, then_exit)
    assert outcome(peer.recv, 1) == "ECONNRESET"
    assert running.finish().status == 0


def test_writing_to_a_server_that_has_closed_fails(connect):
    def inside(port):
        sock = dial(port)
        return sock.recv(1), outcome(sock.sendall, bytes(64 * MIB))

    running, peer = connect(inside)
    peer.close()
    assert running.result() in [(b"", "EPIPE"), (b"", "ECONNRESET")]


def test_a_client_that_does_not_read_holds_back_its_server_and_no_other(connect, echo):
    def inside(port, other):
        sock = dial(port)
        pause()
        return exchange(dial(other), "other"), len(read_all(sock))

    running, peer = connect(inside, echo.port)
    running.hear()
    sent = fill(peer)
    assert 0 < sent < 256 * MIB
    peer.close()
    running.resume()
    assert running.result() == ("other", sent)


def send_and_exit(port):
    return os.getpid(), fill(dial(port))


def test_a_server_that_reads_only_after_the_command_has_ended_gets_every_byte(connect):
    running, peer = connect(send_and_exit)
    pid, sent = running.hear()
    assert 0 < sent < 256 * MIB
    wait_until(lambda: not os.path.exists(f"/proc/{pid}"))
    assert read_all(peer) == bytes(sent)
    assert running.finish().status == 0


@pytest.mark.relayed
def test_a_signal_that_ends_the_wait_resets_what_was_not_delivered(connect):
    running, peer = connect(send_and_exit)
    running.hear()
    wait_until(lambda: "jaild-gate" not in descendants(running.pid).values())
    running.terminate()
    assert "not all that the command sent was delivered" in running.finish().stderr
    assert outcome(read_all, peer) == "ECONNRESET"


def test_the_kernel_is_told_to_keep_what_a_closed_socket_has_yet_to_send(jail):
    """Only the setting is checked: the loss that it prevents takes six minutes at 2 kB/s to show."""
    assert jail.run(["cat", "/proc/sys/net/ipv4/tcp_orphan_retries"]).stdout == "255\n"


def upload_and_exit(port, route):
    if route == "socket":
        return fill(dial(port))
    sock = to_proxy()
    sock.sendall(head("POST", f"http://127.0.0.1:{port}/", f"Content-Length: {1024 * MIB}"))
    sock.settimeout(None)
    return fill(sock)


@pytest.mark.slow
@pytest.mark.relayed
def test_after_the_command_a_receiver_is_given_up_only_when_it_takes_nothing_for_120_s(user_jail, keep):
    """The cases run side by side, since each takes as long as the limit. Here the pace is the point."""
    def pauses(stream, running):
        time.sleep(60)
        return len(stream.read())

    def trickles(stream, running):
        received = 0
        for _ in range(STALL_SECONDS + 5):
            received += len(stream.read(2000))
            time.sleep(1)
        return received + len(stream.read())

    def never_reads(stream, running):
        since = time.monotonic()
        running.wait(STALL_SECONDS + DEADLINE)
        return "kept" if time.monotonic() - since > STALL_SECONDS - 5 else "dropped early", outcome(stream.read)

    signal.alarm(STALL_SECONDS + 4 * DEADLINE)
    pool, cases = ThreadPoolExecutor(6), {}
    for route, receiver in itertools.product(["socket", "http"], [never_reads, trickles, pauses]):
        listener = keep(listen(unused_port()))
        running = user_jail.start(upload_and_exit, port_of(listener), route, allow=ALL)
        stream = keep(keep(listener.accept()[0]).makefile("rb"))
        while route == "http" and stream.readline().strip():
            pass
        cases[route, receiver] = running, running.hear(), pool.submit(receiver, stream, running)

    given_up = "jaild: a receiver took nothing for 120 seconds, so not all that the command sent was delivered\n"
    seen, expected = {}, {}
    for (route, receiver), (running, sent, reading) in cases.items():
        name = route, receiver.__name__
        seen[name] = reading.exception() or reading.result(), *running.finish()
        expected[name] = (("kept", "ECONNRESET"), 0, "", given_up) if receiver is never_reads else (sent, 0, "", "")
    assert seen == expected


def test_a_server_that_keeps_its_end_open_does_not_keep_jaild(connect):
    def inside(port):
        dial(port).sendall(b"bye")

    running, peer = connect(inside)
    assert running.finish() == (0, "None\n", "")
    assert read_all(peer) == b"bye"


@pytest.mark.relayed
def test_an_idle_connection_costs_the_bridge_two_descriptors_until_it_closes(user_jail, echo):
    def inside(port):
        pause(exchange(dial(port), "warm"))
        held = [dial(port) for _ in range(100)]
        pause([sock.send(b"x") and sock.recv(1) for sock in held])
        held.clear()
        pause()

    def descriptors():
        return len(os.listdir(f"/proc/{running.pid_of('nsbridge')}/fd"))

    running = user_jail.start(inside, echo.port, allow=ALL)
    running.hear()
    idle, pool = descriptors(), 16
    running.resume()
    assert running.hear() == [b"x"] * 100
    assert abs(descriptors() - idle - 200) <= pool
    running.resume()
    wait_until(lambda: descriptors() <= idle + pool)
    assert running.finish().status == 0
