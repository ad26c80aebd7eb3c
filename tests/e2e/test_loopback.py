"""The loopback table, and the localhost rules."""
import socket
from pathlib import Path

import pytest

from world import HOSTNAME
from world.net import attempt, dial, exchange, is_readable, listen, outcome, port_of, unused_port, wait_until
from world.talk import pause

SPELLINGS = {"127.0.0.1": "127.0.0.1", "0.0.0.0": "127.0.0.1", "::ffff:127.0.0.1": "127.0.0.1",
             "::1": "::1", "::": "::1"}


def attempts(ports, host="127.0.0.1", blocking=True):
    return [attempt(port, host, blocking) for port in ports]


def reach_own_server(port, bound, dialled):
    server = listen(port, bound)
    result = attempt(port_of(server), dialled)
    if result == "ok":
        server.accept()
    return result


@pytest.mark.parametrize("blocking", [True, False])
@pytest.mark.parametrize("dialled", SPELLINGS)
def test_up_down_and_denied_each_have_their_own_result(jail, serve, port, dialled, blocking):
    up, denied = serve(SPELLINGS[dialled]), serve(SPELLINGS[dialled])
    results = jail.call(attempts, [up.port, port, denied.port], dialled, blocking, allow=[up.rule, f"localhost:{port}"])
    assert results == ["ok", "ECONNREFUSED", "EACCES"]
    assert (up.connections(), denied.connections()) == (1, 0)


@pytest.mark.parametrize("bound, dialled", [
    ("127.0.0.1", "127.0.0.1"), ("0.0.0.0", "127.0.0.1"), ("127.0.0.1", "0.0.0.0"), ("127.0.0.1", "::ffff:127.0.0.1"),
    ("::1", "::1"), ("::", "::1"), ("127.0.0.9", "127.0.0.9"), (HOSTNAME, HOSTNAME)])
@pytest.mark.parametrize("rules", [[], ["localhost"]], ids=["no rule", "every port"])
def test_a_server_inside_takes_a_port_of_the_host_and_wins(user_jail, serve, port, bound, dialled, rules):
    outside = serve(port=port), serve("::1", port)
    assert user_jail.call(reach_own_server, port, bound, dialled, allow=rules) == "ok"
    assert [server.connections() for server in outside] == [0, 0]


@pytest.mark.parametrize("bound, dialled", [("127.0.0.1", "::1"), ("::1", "127.0.0.1")])
def test_a_server_inside_in_the_other_family_keeps_the_connect_inside(jail, serve, bound, dialled):
    outside = serve(dialled)
    assert jail.call(reach_own_server, outside.port, bound, dialled, allow=["localhost"]) == "ECONNREFUSED"
    assert outside.connections() == 0


def test_the_host_is_reached_again_once_the_server_inside_has_closed(jail, echo):
    def inside(port):
        return reach_own_server(port, "127.0.0.1", "127.0.0.1"), exchange(dial(port), "host")

    assert jail.call(inside, echo.port, allow=[echo.rule]) == ("ok", "host")
    assert echo.connections() == 1


@pytest.mark.parametrize("bound, dialled", [("127.0.0.1", "::1"), ("::1", "127.0.0.1")])
def test_the_host_is_dialled_in_one_family_but_a_port_is_in_use_in_either(jail, serve, bound, dialled):
    server = serve(bound)
    assert jail.call(attempts, [server.port], dialled, allow=[server.rule]) == ["ECONNREFUSED"]
    assert jail.call(attempts, [server.port], dialled) == ["EACCES"]
    assert server.connections() == 0


def test_an_unused_port_is_refused_in_silence_unless_host_ports_are_hidden(jail, echo, port):
    assert jail.run(attempts, [port]) == (0, "['ECONNREFUSED']\n", "")
    down = unused_port()
    assert jail.call(attempts, [port, echo.port, down], allow=[echo.rule, f"localhost:{down}"],
                     options=["--hide-host-ports"]) == ["EACCES", "ok", "ECONNREFUSED"]


def test_a_range_covers_a_later_service_and_leaves_port_0_usable_inside(jail, serve):
    def inside():
        pause(reach_own_server(0, "127.0.0.1", "127.0.0.1"))
        return exchange(dial(int(input())), "late")

    running = jail.start(inside, allow=["localhost:32768-60999"])
    assert running.hear() == "ok"
    running.stdin.write(b"\n%d\n" % serve(port=0).port)
    assert running.result() == "late"


def test_a_range_includes_both_ends_and_deny_beats_allow(jail, serve):
    servers = [serve() for _ in range(5)]
    ports = [server.port for server in servers]
    span = f"localhost:{ports[1]}-{ports[3]}"
    assert jail.call(attempts, ports, allow=[span], deny=[servers[2].rule]) == ["EACCES", "ok"] * 2 + ["EACCES"]
    assert jail.call(attempts, ports, allow=["localhost"], deny=[span]) == ["ok", "EACCES", "EACCES", "EACCES", "ok"]
    assert jail.call(attempts, ports, allow=[span], deny=["localhost"]) == ["EACCES"] * 5
    assert [server.connections() for server in servers] == [1, 1, 0, 1, 1]


def test_a_localhost_rule_does_not_open_the_rest_of_127_slash_8(jail, serve):
    server = serve("127.0.0.9")
    assert jail.call(attempts, [server.port], server.host, allow=["localhost"]) != ["ok"]
    assert server.connections() == 0


def test_udp_works_inside_and_never_reaches_the_host(jail, keep, port):
    def inside(port):
        receiver, sender = socket.socket(type=socket.SOCK_DGRAM), socket.socket(type=socket.SOCK_DGRAM)
        receiver.bind(("127.0.0.1", port))
        sender.connect(("127.0.0.1", port))
        sender.send(b"datagram")
        return receiver.recv(100)

    outside = keep(socket.socket(type=socket.SOCK_DGRAM))
    outside.bind(("127.0.0.1", port))
    assert jail.call(inside, port, allow=["localhost"]) == b"datagram"
    assert not is_readable(outside)


def test_localhost_resolves_with_ai_addrconfig(jail):
    def inside():
        return [outcome(socket.getaddrinfo, "localhost", 80, family, 0, 0, socket.AI_ADDRCONFIG)
                for family in (socket.AF_UNSPEC, socket.AF_INET, socket.AF_INET6)]

    assert jail.call(inside) == ["ok"] * 3


@pytest.fixture
def host_without_ipv6():
    switch = Path("/proc/sys/net/ipv6/conf/lo/disable_ipv6")  # The world's own lo.
    switch.write_text("1")
    yield
    switch.write_text("0")
    wait_until(lambda: attempt(unused_port(), "::1") == "ECONNREFUSED")


def test_ipv4_works_on_a_host_without_ipv6(jail, serve, port, host_without_ipv6):
    up, denied = serve(), serve()
    assert jail.call(attempts, [up.port, port, denied.port], allow=[up.rule]) == ["ok", "ECONNREFUSED", "EACCES"]
    assert jail.run("nc -z localhost $1", up.port, allow=[up.rule]).status == 0
