"""Garbage, truncated, oversized and slow input costs only its own connection, on every front end."""
import ctypes
import random
import socket
import struct

import pytest

from world.dns import query
from world.net import DEADLINE, dial, error_name, exchange, is_readable, outcome, read_all, reset, tcp_socket
from world.remote import python
from world.routes import HTTP_PORT, PROXY_ADDRESS, SOCKS_HELLO, SOCKS_PORT, ask_proxy, head, socks_request, to_proxy

NAMESERVER = ("127.0.0.1", 53)
FRONT_ENDS = ["connect", "http", "socks", "dns"]


def sample(front_end, port):
    """Where the front end is, a good request, and how the reply to it begins."""
    question = query("localhost")
    return {
        "connect": ((PROXY_ADDRESS, HTTP_PORT), head("CONNECT", f"localhost:{port}"), b"HTTP/1.1 200"),
        "http": ((PROXY_ADDRESS, HTTP_PORT), head("GET", f"http://localhost:{port}/"), b"HTTP/1.1 200"),
        "socks": ((PROXY_ADDRESS, SOCKS_PORT), SOCKS_HELLO + socks_request("localhost", port), b"\5\0\5\0"),
        "dns": (NAMESERVER, struct.pack("!H", len(question)) + question, struct.pack("!HH", len(question) + 16, 1)),
    }[front_end]


def begin(address, data):
    sock = socket.create_connection(address)
    sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    outcome(sock.sendall, data)
    return sock


def begins_with(sock, expected):
    return sock.makefile("rb").read(len(expected)) == expected


def is_served(address, request, expected):
    with begin(address, request) as sock:
        return begins_with(sock, expected)


def is_ended(sock):
    """Whether the other side ends the connection."""
    with sock:
        sock.settimeout(DEADLINE / 2)  # Sooner than the deadline for a head would.
        try:
            read_all(sock)
        except OSError as error:
            return isinstance(error, ConnectionError)
    return True


def garbage(request):
    """Noise, and noise behind each beginning of the request. None of it can name another destination."""
    chance = random.Random(5)
    for length in range(len(request) - 4):
        for size in 1, 300:
            yield request[:length] + bytes(chance.randrange(128, 256) for _ in range(size))
    yield from (chance.randbytes(size) for size in (1, 2, 3, 100, 5000, 70000))


def send_garbage(address, request):
    socks = [begin(address, data) for data in garbage(request)]
    for sock in socks:
        outcome(sock.shutdown, socket.SHUT_WR)
    return all(map(is_ended, socks))


def send_truncated(address, request):
    ended = []
    for length in range(len(request)):
        reset(begin(address, request[:length]))
        sock = begin(address, request[:length])
        sock.shutdown(socket.SHUT_WR)
        ended.append(is_ended(sock))
    return all(ended)


def send_oversized(address, request):
    endless = request[:-4] + b"a" * (1 << 20) if request[:1].isalpha() else b"\5\xff" + b"\xff" * (1 << 20)
    return is_ended(begin(address, endless))


@pytest.mark.parametrize("front_end", FRONT_ENDS)
@pytest.mark.parametrize("kind", ["garbage", "truncated", "oversized"])
def test_bad_input_costs_only_its_own_connection(user_jail, nginx, echo, front_end, kind):
    def inside(kind, port, address, request, expected):
        relayed, midway = dial(port), begin(address, request[:5])
        ended = {"garbage": send_garbage, "truncated": send_truncated, "oversized": send_oversized}[kind](
            address, request)
        midway.sendall(request[5:])
        return ended, begins_with(midway, expected), is_served(address, request, expected), exchange(relayed, "on")

    assert user_jail.call(inside, kind, echo.port, *sample(front_end, nginx),
                          allow=[echo.rule, f"localhost:{nginx}"]) == (True, True, True, "on")
    assert echo.connections() == 1


@pytest.mark.parametrize("front_end", FRONT_ENDS)
def test_slow_input_holds_up_nobody_and_is_served_in_the_end(user_jail, nginx, front_end):
    def inside(address, request, expected):
        slow, served = [begin(address, b"") for _ in range(50)], []
        for byte in request:
            served.append(is_served(address, request, expected))
            for sock in slow:
                sock.sendall(bytes([byte]))
        return all(served), sum(begins_with(sock, expected) for sock in slow)

    assert user_jail.call(inside, *sample(front_end, nginx), allow=[f"localhost:{nginx}"]) == (True, 50)


def test_a_bad_datagram_costs_the_nameserver_nothing(user_jail):
    def inside(good):
        bad = [*garbage(good), *(good[:length] for length in range(len(good))), good + bytes(60000)]
        addresses = set()
        for datagram in bad:
            with socket.socket(type=socket.SOCK_DGRAM) as first, socket.socket(type=socket.SOCK_DGRAM) as second:
                first.sendto(datagram[:65000], NAMESERVER)
                second.sendto(good, NAMESERVER)
                addresses.add(socket.inet_ntoa(second.recv(512)[-4:]))
        return addresses

    assert user_jail.call(inside, query("localhost")) == {"127.0.0.1"}


@pytest.mark.parametrize("reply", [b"", b"\xff" * 300 + b"\r\n\r\n", b"HTTP/1.1 200 OK\r\nContent-Le",
                                   b"HTTP/1.1 200 OK\r\nField: " + b"a" * 70000],
                         ids=["nothing", "garbage", "truncated", "oversized"])
def test_a_bad_reply_from_a_server_costs_only_its_own_request(user_jail, listener, port, nginx, keep, reply):
    def inside(*ports):
        return [ask_proxy(head("GET", f"http://localhost:{port}/")).status for port in ports]

    running = user_jail.start(inside, port, nginx, allow=["localhost"])
    with listener.accept()[0] as peer:
        peer.recv(4096)
        outcome(peer.sendall, reply)
    assert running.result() == [502, 200]


def test_a_denied_request_with_an_endless_body_costs_only_itself(user_jail, listener, port, echo):
    def inside(port, other):
        with to_proxy() as sock:
            sock.sendall(head("POST", f"http://localhost:{port}/", f"Content-Length: {1 << 60}") + bytes(1 << 22))
            return begins_with(sock, b"HTTP/1.1 403"), exchange(dial(other), "on")

    assert user_jail.call(inside, port, echo.port, allow=[echo.rule]) == (True, "on")
    assert not is_readable(listener)


def odd_connects(port):
    libc = ctypes.CDLL(None, use_errno=True)
    good = struct.pack("=H", socket.AF_INET) + struct.pack("!H4B", port, 127, 0, 0, 1) + bytes(200)
    path = struct.pack("=H", socket.AF_UNIX) + b"x" * 200
    cases = [(None, 16), (b"\xff" * 200, 16), *((address, length) for address in (good, path)
                                                for length in (-1, 0, 1, 2, 15, 110, 111, 128, 129, 1 << 20))]
    results = []
    for address, length in cases:
        with tcp_socket() as v4, tcp_socket("::1") as v6, socket.socket(socket.AF_UNIX) as unix:
            for fd in v4.fileno(), v6.fileno(), unix.fileno(), 1, -1, 999:
                results.append((fd, length, error_name(libc.connect(fd, address, length) and ctypes.get_errno())))
    return results


def test_a_connect_with_bad_arguments_fails_as_outside(jail, echo):
    assert jail.call(odd_connects, echo.port, allow=[echo.rule]) == jail.spawn(python(odd_connects, echo.port)).result()
