"""At a limit one request is refused, open connections go on, and nothing spins."""
import itertools
import os
import resource
import socket
import struct

import pytest

from test_confinement import PROCESSES, status_of
from world.net import attempt, dial, exchange, outcome, tcp_socket, unused_port, wait_until
from world.routes import SOCKS_HELLO, SOCKS_PORT, ask_proxy, head, to_proxy
from world.talk import pause

ALL = ["localhost"]
NOERROR, SERVFAIL = 0, 2


def await_rest(running):
    """Returns once each of jaild's processes has been seen asleep many times running, which one that spins never is."""
    pids = [running.pid_of(name) for name in PROCESSES]
    wait_until(lambda: all(status_of(pid)["State"].startswith("S") for _ in range(20) for pid in pids))


def echoes(sock):
    sock.sendall(b"x")
    return sock.recv(1) == b"x"


def test_jaild_raises_its_own_descriptor_limit_and_not_the_commands(jail):
    running = jail.start("echo $(ulimit -Sn), $(ulimit -Hn); read", prefix=["prlimit", "--nofile=100:3000"])
    assert running.hear() == (100, 3000)
    for name in "jaild-gate", "nsbridge":
        with open(f"/proc/{running.pid_of(name)}/limits") as limits:
            assert [row.split()[3:5] for row in limits if "open files" in row] == [["3000", "3000"]]


def test_at_the_connection_limit_each_route_refuses_and_open_connections_go_on(user_jail, echo, port):
    def inside(port, limit):
        server = socket.create_server(("127.0.0.1", 8000))
        held = [dial(port) for _ in range(limit)]
        refusals = [attempt(port), ask_proxy(head("CONNECT", f"localhost:{port}")).status]
        with to_proxy(SOCKS_PORT) as socks:
            socks.sendall(SOCKS_HELLO)
            refusals.append(socks.recv(2))
        pause((refusals, attempt(8000), sum(map(echoes, held))))
        held.clear()
        server.close()
        return wait_until(lambda: attempt(port) == "ok")

    limit = (256 - 64) // 2
    running = user_jail.start(inside, echo.port, limit, allow=ALL, options=["--publish", f"{port}:8000"],
                              prefix=["prlimit", "--nofile=256"])
    assert running.hear() == (["ENOBUFS", 503, b"\5\xff"], "ok", limit)
    assert outcome(lambda: dial(port).recv(1)) == "ECONNRESET"
    assert echo.connections() == limit
    await_rest(running)
    running.resume()
    assert running.result() is True
    [line] = running.finish().stderr.splitlines()
    assert f"{limit} connections" in line and "ulimit" in line


@pytest.mark.parametrize("name", ["jaild-gate", "nsbridge"])
def test_out_of_descriptors_a_connect_is_refused_and_open_connections_go_on(root_jail, echo, name):
    def inside(port):
        held = dial(port)
        pause(echoes(held))
        pause((attempt(port), echoes(held)))
        return exchange(dial(port), "again")

    published = unused_port()
    running = root_jail.start(inside, echo.port, allow=ALL, options=["--publish", str(published)])
    assert running.hear()
    await_rest(running)
    pid = running.pid_of(name)
    used = os.listdir(f"/proc/{pid}/fd")
    first_free = next(fd for fd in itertools.count() if str(fd) not in used)
    before = resource.prlimit(pid, resource.RLIMIT_NOFILE)
    resource.prlimit(pid, resource.RLIMIT_NOFILE, (first_free, before[1]))
    with tcp_socket() as visitor:
        outcome(visitor.connect, ("127.0.0.1", published))
        running.resume()
        assert running.hear() == ("ENOBUFS", True)
        await_rest(running)
    resource.prlimit(pid, resource.RLIMIT_NOFILE, before)
    running.resume()
    assert running.result() == "again"


def test_beyond_4096_pending_connects_one_more_is_refused(user_jail, stuck, port, echo):
    def inside(port, other):
        resource.setrlimit(resource.RLIMIT_NOFILE, (5000, 5000))
        held = dial(other)
        pending = [socket.socket(type=socket.SOCK_STREAM | socket.SOCK_NONBLOCK) for _ in range(4097)]
        results = [outcome(sock.connect, ("127.0.0.1", port)) for sock in pending]
        alive = echoes(held)
        pending.clear()
        return set(results[:-1]), results[-1], alive, wait_until(lambda: attempt(other) == "ok")

    assert user_jail.call(inside, port, echo.port, allow=ALL) == ({"EINPROGRESS"}, "ENOBUFS", True, True)


def query(name):
    labels = b"".join(bytes([len(label)]) + label.encode() for label in name.split("."))
    return struct.pack("!6H", 1, 0x100, 1, 0, 0, 0) + labels + b"\0\0\1\0\1"


def nameserver():
    sock = socket.socket(type=socket.SOCK_DGRAM)
    sock.connect(("127.0.0.1", 53))
    return sock


def look_up(sock, name):
    """The code of the next answer, and its last four bytes: the address, if it has one."""
    sock.send(query(name))
    answer = sock.recv(512)
    return answer[3] & 15, answer[-4:]


def test_beyond_16384_allowed_names_a_new_one_fails_and_the_old_ones_stay(user_jail, etc):
    def inside(count):
        sock = nameserver()
        answers = [look_up(sock, f"n{number}.many.test") for number in range(count)]
        return (len({address for code, address in answers if code == NOERROR}), answers[-1][0],
                look_up(sock, "n0.many.test") == answers[0])

    count = 16385
    etc("hosts", "".join(f"192.0.2.1 n{number}.many.test\n" for number in range(count)))
    running = user_jail.start(inside, count, allow=["*.many.test"])
    assert running.result() == (16384, SERVFAIL, True)
    assert "limit on names" in running.finish().stderr


def test_beyond_1024_lookups_under_way_one_more_fails(user_jail, echo, keep):
    def inside(port):
        sock = nameserver()
        codes = set()
        for number in range(1024):
            sock.send(query(f"n{number}.slow.test"))
            codes.add(look_up(sock, "localhost")[0])  # It keeps the queue short, and would meet an early refusal.
        return codes, look_up(sock, "last.slow.test")[0], exchange(dial(port), "alive")

    keep(socket.socket(type=socket.SOCK_DGRAM)).bind(("127.0.0.1", 53))  # A resolver that never answers.
    assert user_jail.call(inside, echo.port, allow=["*.slow.test", echo.rule]) == ({NOERROR}, SERVFAIL, "alive")
