"""From an allowed name to a connection: the check on its addresses, fallback, and waiting."""
import asyncio
import socket

import pytest

from world.dns import AAAA, Nameserver
from world.internet import HOST, OTHER, PRIVATE, SILENT, WEB, WEB6
from world.net import (attempt, dial, exchange, finish_connect, is_dialling, is_readable, is_writable, listen,
                       outcome, tcp_socket, wait_until)
from world.routes import fetch_by_all, head, survey, to_proxy
from world.talk import pause


@pytest.mark.parametrize("name, address, rule", [("loop.test", "127.0.0.1", "localhost"),
                                                 ("loop-six.test", "::1", "localhost"), ("self.test", HOST, HOST)])
def test_a_name_that_leads_back_to_the_host_needs_a_second_rule(jail, origins, port, name, address, rule):
    assert survey(jail, [name], port, allow=[name, "*", f"{rule}:1"]) == {name: "denied"}
    line = jail.run(["nc", "-z", name, port], allow=[name]).stderr
    assert line.startswith(f"jaild: denied {name}:{port} to nc; it resolves to")
    assert origins[address].connections() == 0
    assert survey(jail, [name], port, allow=[name, f"{rule}:{port}"]) == {name: address}


def test_a_star_does_not_cover_the_hosts_own_address(user_jail, origins, port):
    assert survey(user_jail, [HOST, WEB], port, allow=["*"]) == {HOST: "denied", WEB: WEB}
    assert origins[HOST].connections() == 0


@pytest.mark.parametrize("rule, result", [("*", "denied"), ("*.test", PRIVATE), ("intranet.test", PRIVATE)])
def test_a_private_address_is_fine_for_a_named_rule_only(user_jail, origins, port, rule, result):
    assert survey(user_jail, ["intranet.test"], port, allow=[rule]) == {"intranet.test": result}


def test_a_deny_rule_covers_the_addresses_that_a_name_yields(user_jail, origins, port):
    expected = {"example.test": "denied", "six.test": "denied", "other.test": OTHER, "pair.test": OTHER}
    assert survey(user_jail, expected, port, allow=["*.test"], deny=[WEB, "[2001:db8::/32]"]) == expected
    assert origins[WEB].connections() == origins[WEB6].connections() == 0


def test_an_allowed_host_that_is_down_is_not_called_denied(user_jail, dns, port):
    expected = dict.fromkeys(["example.test", "dual.test", "missing.test", "beyond.test", WEB], "down")
    assert survey(user_jail, expected, port, allow=["*"]) == expected
    assert user_jail.run("nc -z example.test $1", port, allow=["*"]) == (1, "", "")


@pytest.mark.parametrize("blocking", [True, False])
def test_a_closed_port_of_a_named_host_is_refused(user_jail, far_echo, port, blocking):
    def inside(ports, blocking):
        return [attempt(port, "example.test", blocking) for port in ports]

    assert user_jail.call(inside, [far_echo.port, port], blocking, allow=["example.test"]) == ["ok", "ECONNREFUSED"]


@pytest.mark.parametrize("name, live", [("pair.test", WEB), ("pair.test", OTHER), ("dual.test", WEB),
                                        ("dual.test", WEB6), ("silent-six.test", WEB), ("silent-four.test", WEB6),
                                        ("silent-first.test", WEB)])
def test_the_one_live_address_of_a_name_is_found(user_jail, internet, dns, serve, name, live):
    def inside(name, port):
        # The limit is below any dial's timeout. DNS rotates the addresses, so two tries meet both orders.
        return [exchange(socket.create_connection((name, port), timeout=8), "hello") for _ in range(2)]

    with internet.entered():
        server = serve(live)
    assert user_jail.call(inside, name, server.port, allow=[name]) == ["hello"] * 2


def test_a_late_ipv4_address_is_waited_for(user_jail, internet, serve, keep):
    def inside(port):
        return exchange(dial(port, "late.test"), "hello")

    def answer(name, kind):
        """The IPv6 address, where nothing listens, comes at once. The IPv4 one comes only when it is asked again."""
        return [WEB6] if kind == AAAA else next(replies, [WEB])

    replies = iter([None])
    keep(Nameserver(answer))
    with internet.entered():
        server = serve(WEB)
    assert user_jail.call(inside, server.port, allow=["late.test"]) == "hello"


@pytest.mark.parametrize("host", ["silent.test", SILENT])
def test_an_event_loop_goes_on_while_a_connect_waits(jail, far_echo, host):
    def inside(host, port):
        async def main():
            loop, sock = asyncio.get_running_loop(), tcp_socket()
            sock.setblocking(False)
            waiting = asyncio.create_task(loop.sock_connect(sock, (socket.gethostbyname(host), port)))
            timer = loop.create_future()
            loop.call_later(0.01, timer.set_result, "timer")
            events = [await timer]
            pause()
            for _ in range(5):
                reader, writer = await asyncio.open_connection("example.test", port)
                writer.write(b"hello")
                events.append(await reader.readexactly(5))
            return events, waiting.done()

        return asyncio.run(main())

    running = jail.start(inside, host, far_echo.port, allow=[host, "example.test"])
    running.hear()
    wait_until(lambda: is_dialling(far_echo.port))
    running.resume()
    assert running.result() == (["timer", *[b"hello"] * 5], False)


@pytest.mark.parametrize("ending, expected", [("accept", "ok"), ("close", "ECONNREFUSED")])
def test_a_connect_stays_pending_until_the_far_end_answers(user_jail, internet, dns, keep, port, ending, expected):
    def inside(port):
        with tcp_socket() as sock:
            sock.setblocking(False)
            pause(outcome(sock.connect, ("example.test", port)))
            pause(is_writable(sock))
            return finish_connect(sock)

    with internet.entered():
        listener = keep(listen(port, WEB, backlog=0))
        keep(dial(port, WEB))
    running = user_jail.start(inside, port, allow=["example.test"])
    assert running.hear() == "EINPROGRESS"
    wait_until(lambda: is_dialling(port))
    running.resume()
    assert running.hear() is False
    getattr(listener, ending)()
    running.resume()
    assert running.result() == expected


def test_waiting_proxy_requests_hold_up_neither_other_requests_nor_the_exit(user_jail, origins, port):
    def inside(port):
        waiting = [to_proxy() for _ in range(20)]
        for sock in waiting:
            sock.sendall(head("CONNECT", f"silent.test:{port}"))
        return fetch_by_all("example.test", port), any(map(is_readable, waiting))

    assert user_jail.call(inside, port, allow=["*.test"]) == (WEB, False)


def test_a_silent_resolver_holds_up_no_other_connect(user_jail, origins, etc, port):
    def inside(port):
        with to_proxy() as waiting:
            waiting.sendall(head("CONNECT", f"example.test:{port}"))
            return fetch_by_all(OTHER, port), is_readable(waiting)

    etc("resolv.conf", f"nameserver {SILENT}\n")
    assert user_jail.call(inside, port, allow=["*"]) == (OTHER, False)


def test_a_resolver_that_is_down_makes_a_name_down(user_jail, origins, etc, port):
    etc("resolv.conf", f"nameserver {HOST}\n")
    assert survey(user_jail, ["example.test", WEB], port, allow=["*"]) == {"example.test": "down", WEB: WEB}
