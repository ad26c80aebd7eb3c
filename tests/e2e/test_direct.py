"""--direct hands over the host's socket. `./dev test` also runs the fidelity and confinement tests with it."""
import ctypes
import fcntl
import os
import select
import signal
import socket
import struct
from concurrent.futures import ThreadPoolExecutor, wait

import pytest

from world import services
from world.net import attempt, dial, exchange, is_readable, outcome, reset, tcp_socket, unused_port
from world.talk import pause

DIRECT = ["--direct"]
SO_NETNS_COOKIE = 71


def is_from_outside(sock):
    return len({each.getsockopt(socket.SOL_SOCKET, SO_NETNS_COOKIE, 8) for each in (sock, tcp_socket())}) == 2


@pytest.mark.parametrize("host", ["127.0.0.1", "::1"])
def test_the_caller_gets_the_hosts_socket_and_only_when_asked_and_allowed(jail, serve, host):
    def inside(host, port, denied):
        sock = dial(port, host)
        return is_from_outside(sock), exchange(sock, "hello"), attempt(denied, host)

    echo, other = serve(host), serve(host)
    for options in DIRECT, []:
        seen = jail.call(inside, host, echo.port, other.port, allow=[echo.rule], options=options)
        assert seen == (bool(options), "hello", "EACCES")
    assert other.connections() == 0


@pytest.mark.parametrize("blocking, inheritable", [(True, True), (False, False)])
def test_flags_and_options_carry_over(user_jail, echo, blocking, inheritable):
    def inside(port, blocking, inheritable):
        wanted = [(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1), (socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1),
                  (socket.IPPROTO_TCP, socket.TCP_KEEPIDLE, 77), (socket.SOL_SOCKET, socket.SO_SNDBUF, 30000),
                  (socket.SOL_SOCKET, socket.SO_PRIORITY, 3),
                  (socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 3)),
                  (socket.SOL_SOCKET, socket.SO_RCVTIMEO, struct.pack("ll", 9, 0))]
        sock = socket.socket()
        sock.setblocking(blocking)
        os.set_inheritable(sock.fileno(), inheritable)
        for option in wanted:
            sock.setsockopt(*option)

        def state():
            flags = [fcntl.fcntl(sock, command) for command in (fcntl.F_GETFL, fcntl.F_GETFD)]
            return flags, [sock.getsockopt(level, name, 16) for level, name, _ in wanted]

        before = state()
        sock.connect_ex(("127.0.0.1", port))
        return is_from_outside(sock), before, state()

    swapped, before, after = user_jail.call(inside, echo.port, blocking, inheritable, allow=[echo.rule], options=DIRECT)
    assert swapped and before == after


def test_a_socket_that_was_bound_first_is_relayed(user_jail, echo):
    def inside(port, source):
        sock = tcp_socket()
        sock.bind(("127.0.0.1", source))
        sock.connect(("127.0.0.1", port))
        return is_from_outside(sock), sock.getsockname()[1], exchange(sock, "hello")

    source = unused_port()
    assert user_jail.call(inside, echo.port, source, allow=[echo.rule], options=DIRECT) == (False, source, "hello")


@pytest.mark.parametrize("blocking", [True, False])
def test_a_socket_in_an_epoll_set_is_relayed_and_its_neighbour_is_not(jail, echo, blocking):
    def inside(port, blocking):
        member, neighbour, sets = tcp_socket(), tcp_socket(), [select.epoll() for _ in range(3)]
        sets[1].register(member, select.EPOLLIN)
        for sock in member, neighbour:
            sock.setblocking(blocking)
            sock.connect_ex(("127.0.0.1", port))
            sock.setblocking(True)
        member.send(b"x")
        return sets[1].poll()[0][1], member.recv(1), is_from_outside(member), is_from_outside(neighbour)

    assert jail.call(inside, echo.port, blocking, allow=[echo.rule], options=DIRECT) == (
        select.EPOLLIN, b"x", False, True)


def test_a_socket_with_a_second_descriptor_is_relayed(jail, echo):
    def inside(port):
        sock = tcp_socket()
        copy = sock.dup()
        sock.connect(("127.0.0.1", port))
        return is_from_outside(sock), exchange(copy, "hello")

    assert jail.call(inside, echo.port, allow=[echo.rule], options=DIRECT) == (False, "hello")


@pytest.mark.parametrize("descriptors, handed_over", [(128, True), (129, False), (900, False)])
def test_a_caller_with_too_many_descriptors_to_search_is_relayed(user_jail, echo, descriptors, handed_over):
    def inside(port, descriptors):
        sock = tcp_socket()
        for _ in range(descriptors + 1 - len(os.listdir("/proc/self/fd"))):  # The listing takes one itself.
            os.dup(0)
        sock.connect(("127.0.0.1", port))
        return is_from_outside(sock), exchange(sock, "hello")

    assert user_jail.call(inside, echo.port, descriptors, allow=[echo.rule], options=DIRECT) == (handed_over, "hello")


@pytest.mark.slow
def test_a_signal_to_the_gate_does_not_cut_the_search_short(user_jail, echo):
    def inside(port):
        def is_handed_over():
            with tcp_socket() as sock, select.epoll() as poller:
                poller.register(sock)
                sock.connect(("127.0.0.1", port))
                return is_from_outside(sock)

        for _ in range(110):
            os.dup(0)
        pause()
        pause(sum(is_handed_over() for _ in range(500)))

    running = user_jail.start(inside, echo.port, allow=[echo.rule], options=DIRECT)
    running.hear()
    gate = running.pid_of("jaild-gate")
    running.resume()
    with ThreadPoolExecutor() as pool:
        handed_over = pool.submit(running.hear)
        while wait([handed_over], timeout=0.0005).not_done:
            os.kill(gate, signal.SIGALRM)  # The gate's own alarm, only more often.
    assert handed_over.result() == 0


def test_a_caller_with_epoll_sets_too_large_to_search_is_relayed(user_jail, echo):
    def inside(port):
        poller, results = select.epoll(), []
        for _ in range(50):
            poller.register(os.eventfd(0))
        for copies in 0, 20:
            for _ in range(copies):
                os.dup(poller.fileno())
            results.append(is_from_outside(dial(port)))
        return results

    assert user_jail.call(inside, echo.port, allow=[echo.rule], options=DIRECT) == [True, False]


def test_nginx_works_as_a_client(user_jail, port):
    with services.nginx(port, 'location /far { return 200 "from the host"; }'):
        folder, own = services.new_folder(), unused_port()  # Were it the host's too, an early probe would be denied.
        services.configure_nginx(folder, own, f"location /far {{ proxy_pass http://127.0.0.1:{port}; }}")
        script = f"""nginx -e stderr -p . -c nginx.conf &
            jaild probe --wait 30 localhost:{own} >/dev/null && curl -s --noproxy '*' localhost:{own}/far
            kill $!; wait"""
        done = user_jail.run(script, allow=[f"localhost:{port}"], options=DIRECT, cwd=folder)
    assert done.stdout == "from the host", done.stderr


@pytest.mark.parametrize("ended", [False, True])
def test_a_direct_socket_can_never_be_aimed_elsewhere_or_listen(jail, listener, port, echo, keep, ended):
    def inside(port, other, ended):
        sock = dial(port)
        pause(is_from_outside(sock))
        if ended:
            outcome(sock.recv, 1)
        disconnected = ctypes.CDLL(None).connect(sock.fileno(), bytes(16), 16) == 0
        outcome(sock.shutdown, socket.SHUT_RDWR)
        there = ("127.0.0.1", other)
        return disconnected, [outcome(sock.connect, there), outcome(sock.sendto, b"x", socket.MSG_FASTOPEN, there),
                              outcome(sock.listen)]

    running = jail.start(inside, port, echo.port, ended, allow=[f"localhost:{port}"], options=DIRECT)
    peer = keep(listener.accept()[0])
    assert running.hear() is True
    if ended:
        reset(peer)
    running.resume()
    disconnected, (connect, send, listen) = running.result()
    assert not disconnected and connect in ("EISCONN", "EACCES") and send in ("ENOTSUP", "EOPNOTSUPP")
    assert listen == "EINVAL"
    assert echo.connections() == 0 and not is_readable(listener)
