"""Many connections, many bytes and a long life."""
import contextlib
import os
import random
import resource
import select
import signal
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

from world.jail import PROCESSES, status_of
from world.net import LONG_DEADLINE, dial, exchange, listen, read_all, unused_port, wait_until
from world.remote import python
from world.routes import SOCKS_HELLO, SOCKS_PORT, head, read_head, read_socks_code, socks_request, to_proxy
from world.streams import MIB, digest, fill, noise
from world.talk import pause, tell

ALL = ["localhost"]
PIPE_DESCRIPTORS = 16  # The relay keeps a few pipes for later.
# The launcher starts to watch /etc/hosts a moment after the start, and the gate keeps two for a caller.
KEPT_DESCRIPTORS = {"jaild": 1, "jaild-gate": 2, "nsbridge": PIPE_DESCRIPTORS}
BLOCK = 1 << 20


def use_every_descriptor():
    resource.setrlimit(resource.RLIMIT_NOFILE, [resource.getrlimit(resource.RLIMIT_NOFILE)[1]] * 2)


def echo_for_ever(ports):
    """An echo server for short messages that needs no thread for each."""
    use_every_descriptor()
    events, sockets = select.epoll(), {}

    def watch(sock):
        sockets[sock.fileno()] = sock
        events.register(sock, select.EPOLLIN)

    for port in ports:
        watch(listen(port, backlog=4096))
    listeners = set(sockets)
    tell("ready")
    while True:
        for fd, _ in events.poll():
            if fd in listeners:
                watch(sockets[fd].accept()[0])
                continue
            with contextlib.suppress(ConnectionError):
                if data := sockets[fd].recv(4096):
                    sockets[fd].sendall(data)
                    continue
            sockets.pop(fd).close()


@pytest.fixture
def ports(user_jail):
    """Ports that echo. There are several, because each has only so many source ports to leave in TIME_WAIT."""
    chosen = [unused_port() for _ in range(16)]
    user_jail.spawn(python(echo_for_ever, chosen)).hear()
    return chosen


def tunnel(route, port):
    if route == "socket":
        sock = socket.socket()
        sock.connect(("127.0.0.1", port))
        return sock
    if route == "connect":
        sock = to_proxy()
        sock.sendall(head("CONNECT", f"localhost:{port}"))
        is_open = read_head(sock.makefile("rb", 0))[0] == 200
    else:
        sock = to_proxy(SOCKS_PORT)
        sock.sendall(SOCKS_HELLO + socks_request("localhost", port))
        is_open = read_socks_code(sock.makefile("rb")) == 0
    if not is_open:
        raise ConnectionError(f"the proxy refused a tunnel by {route}")
    return sock


def test_8000_connections_open_at_once_each_echo_their_own_bytes(user_jail, ports):
    def inside(port):
        use_every_descriptor()
        held = [tunnel("socket", port) for _ in range(8000)]
        for number, sock in enumerate(held):
            sock.sendall(b"%08d" % number)
        return sum(sock.recv(8, socket.MSG_WAITALL) == b"%08d" % number for number, sock in enumerate(held))

    assert user_jail.call(inside, ports[0], allow=ALL, prefix=["prlimit", "--nofile=1024:"]) == 8000


def blocks(seed):
    """1 GiB, in which no two blocks are alike."""
    pool = random.Random(seed).randbytes(BLOCK + 1024)
    return (pool[start:start + BLOCK] for start in range(1024))


def trade(sock, ours, theirs):
    """Sends one stream while it receives the other. Returns the number of intact blocks, and what followed them."""
    def receive():
        return sum(sock.recv(BLOCK, socket.MSG_WAITALL) == block for block in blocks(theirs)), read_all(sock)

    with ThreadPoolExecutor() as pool:
        received = pool.submit(receive)
        for block in blocks(ours):
            sock.sendall(block)
        sock.shutdown(socket.SHUT_WR)
        return received.result()


def test_a_gibibyte_each_way_at_once_arrives_intact(user_jail, listener, port, keep):
    def inside(port):
        return trade(dial(port), 1, 2)

    running = user_jail.start(inside, port, allow=ALL)
    assert trade(keep(listener.accept()[0]), 2, 1) == (1024, b"")
    assert running.result() == (1024, b"")


def test_readers_that_never_read_delay_no_other_connection(user_jail, listener, port, echo, keep):
    def inside(port, other, count):
        held = [dial(port) for _ in range(count)]
        for sock in held:
            sock.setblocking(False)
        while ready := select.select([], held, [], 0.2)[1]:
            for sock in ready:
                sock.send(bytes(BLOCK))
        pause()
        return [exchange(tunnel(route, other), route * 5000) == route * 5000
                for route in ("socket", "connect", "socks")]

    count = PIPE_DESCRIPTORS  # Enough to hold every pipe.
    running = user_jail.start(inside, port, echo.port, count, allow=ALL)
    peers = [keep(listener.accept()[0]) for _ in range(count)]
    with ThreadPoolExecutor(count) as pool:
        assert all(0 < sent < 256 * MIB for sent in pool.map(fill, peers))
    running.hear()
    running.resume()
    assert running.hear() == [True] * 3
    for peer in peers:
        peer.close()
    assert running.finish().status == 0


@pytest.mark.parametrize("route", ["socket", "connect", "socks"])
def test_32_mebibytes_written_just_before_exit_all_arrive(user_jail, listener, port, keep, route):
    def inside(route, port):
        sock = tunnel(route, port)
        sock.sendall(random.Random(3).randbytes(32 * BLOCK))
        os._exit(0)

    running = user_jail.start(inside, route, port, allow=ALL)
    assert digest(read_all(keep(listener.accept()[0]))) == digest(noise(3, 32 * MIB))
    assert running.finish() == (0, "", "")


def descriptors(pid):
    return len(os.listdir(f"/proc/{pid}/fd"))


def memory(pid):
    """Private memory, in KiB."""
    return int(status_of(pid)["RssAnon"].split()[0])


def test_memory_and_descriptors_return_to_idle_after_100000_connections(user_jail, ports):
    def inside(ports):
        routes = ["socket"] * 98 + ["connect", "socks"]
        for count in 0, 3000, 100_000:
            echoed = 0
            for batch in range(count // len(routes)):
                held = [tunnel(route, ports[batch % len(ports)]) for route in routes]
                for sock in held:
                    sock.sendall(b"x")
                for sock in held:
                    with sock:
                        echoed += sock.recv(1) == b"x"
            pause(echoed)

    signal.alarm(LONG_DEADLINE)
    # ASan would hold freed memory back, and keep every stack that it has seen.
    eager = ":quarantine_size_mb=0:thread_local_quarantine_size_kb=0:malloc_context_size=0"
    running = user_jail.start(inside, ports, allow=ALL, env={"ASAN_OPTIONS": os.environ["ASAN_OPTIONS"] + eager})
    assert running.hear() == 0
    pids = {name: running.pid_of(name) for name in PROCESSES}
    idle = {name: descriptors(pid) for name, pid in pids.items()}
    running.resume()
    assert running.hear() == 3000
    warm = {name: memory(pid) for name, pid in pids.items()}
    running.resume()
    assert running.hear() == 100_000
    for name, pid in pids.items():
        wait_until(lambda: descriptors(pid) <= idle[name] + KEPT_DESCRIPTORS[name])
        print(f"{name}: {idle[name]} then {descriptors(pid)} descriptors, {warm[name]} then {memory(pid)} KiB")
        assert memory(pid) <= warm[name] + 1024, name  # The least that malloc can leak each time adds up to 3 MiB.
    assert running.finish().status == 0
