"""The proxies' deadline for a head. Every case shares one test, because it takes as long as the deadline: 30 s."""
import select

from world.net import exchange, outcome, read_all
from world.routes import SOCKS_HELLO, SOCKS_PORT, head, read_head, to_proxy


def test_an_unfinished_head_is_cut_off_and_an_idle_tunnel_is_not(user_jail, far_echo):
    def inside(port):
        tunnel = to_proxy()
        tunnel.sendall(head("CONNECT", f"example.test:{port}"))
        status, _ = read_head(tunnel.makefile("rb"))
        silent, socks, trickle = to_proxy(), to_proxy(SOCKS_PORT), to_proxy()
        socks.sendall(SOCKS_HELLO + b"\5\1")
        trickle.sendall(b"GET http://example.test/")
        while not select.select([trickle], [], [], 1)[0]:  # A byte now and then must not put the deadline off.
            trickle.sendall(b"a")
        ends = [outcome(read_all, sock) in ("ok", "ECONNRESET") for sock in (silent, socks, trickle)]
        return status, ends, exchange(tunnel, "still open")

    assert user_jail.call(inside, far_echo.port, allow=["example.test"]) == (200, [True] * 3, "still open")
