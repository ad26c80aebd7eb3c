"""The SOCKS5 proxy."""
import re
import socket

import pytest

from world.internet import BEYOND, WEB
from world.net import read_all, unused_port
from world.routes import SOCKS_HELLO, SOCKS_PORT, by_socks, read_socks_code, socks_request, to_proxy


@pytest.mark.parametrize("step", [1, 1 << 20], ids=["a byte at a time", "all at once"])
@pytest.mark.parametrize("host", ["example.test", WEB])
def test_a_tunnel_keeps_the_data_behind_its_request_and_passes_a_half_close(jail, far_echo, host, step):
    def inside(data, step):
        with to_proxy(SOCKS_PORT) as sock:
            for at in range(0, len(data), step):
                sock.sendall(data[at:at + step])
            sock.shutdown(socket.SHUT_WR)
            stream = sock.makefile("rb")
            return read_socks_code(stream), stream.read()

    data = b"\5\2\2\0" + socks_request(host, far_echo.port) + b"early"
    assert jail.call(inside, data, step, allow=[host]) == (0, b"early")


def test_the_code_tells_denied_from_down(user_jail, origins, port):
    def inside(destinations):
        return [by_socks(*destination) for destination in destinations]

    up, denied, refused, missing, no_route = user_jail.call(
        inside, [("example.test", port), ("other.test", port), ("example.test", unused_port()), ("missing.test", port),
                 (BEYOND, port)], allow=["example.test", "missing.test", BEYOND])
    assert (up, denied, refused, missing) == (WEB, 2, 5, 4) and no_route in (3, 4)


@pytest.mark.parametrize("scheme", ["socks5h", "socks5"])
def test_curl_works_whichever_side_resolves(user_jail, origins, port, scheme):
    script = f"curl -sS -x {scheme}:${{JAILD_SOCKS_PROXY#*:}} http://example.test:$1/"
    assert user_jail.run(script, port, allow=["example.test"]) == (0, WEB, "")
    denied = user_jail.run(script, port)
    assert denied.status != 0 and f"jaild: denied example.test:{port} to curl" in denied.stderr
    assert origins[WEB].connections() == 1


@pytest.mark.parametrize("case", ["bind", "udp", "address type", "password only", "empty name", "port 0"])
def test_what_is_not_supported_is_refused_and_costs_only_itself(user_jail, origins, port, case):
    def inside(request, port):
        with to_proxy(SOCKS_PORT) as sock:
            sock.sendall(request)
            return read_all(sock), by_socks("example.test", port)

    request, answer = {
        "bind": (SOCKS_HELLO + socks_request("example.test", port, command=2), rb"\x05\0\x05\x07"),
        "udp": (SOCKS_HELLO + socks_request("example.test", port, command=3), rb"\x05\0\x05\x07"),
        "address type": (SOCKS_HELLO + b"\5\1\0\11", rb"\x05\0\x05\x08"),
        "password only": (b"\5\1\2", rb"\x05\xff"),
        "empty name": (SOCKS_HELLO + socks_request("", port), rb"\x05\0\x05[^\0]"),
        "port 0": (SOCKS_HELLO + socks_request("example.test", 0), rb"\x05\0\x05[^\0]"),
    }[case]
    reply, page = user_jail.call(inside, request, port, allow=["example.test"])
    assert re.match(answer, reply) and page == WEB
    assert origins[WEB].connections() == 1
