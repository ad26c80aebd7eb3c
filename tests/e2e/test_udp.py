"""udp: rules pass datagrams and their replies for one port of one host, and nothing else."""
import json
import socket
from pathlib import Path

import pytest

from world.check import allowed_among, run_check
from world.internet import DNS, OTHER, PROXY, WEB, WEB6
from world.log import events
from world.net import attempt, is_readable, outcome, unused_port, wait_until
from world.talk import pause
from world.watching import Watcher

DENIED = 123


def udp(host="127.0.0.1"):
    sock = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET, socket.SOCK_DGRAM)
    sock.settimeout(30)
    return sock


def bound(port, host="127.0.0.1"):
    sock = udp(host)
    sock.bind((host, port))
    return sock


def send(port, host="127.0.0.1", text="hello"):
    with udp(host) as sock:
        return outcome(sock.sendto, text.encode(), (host, port))


def ask(port, host="127.0.0.1"):
    """The reply, and where it came from."""
    with udp(host) as sock:
        sock.sendto(b"hello", (host, port))
        reply, sender = sock.recvfrom(99)
        return reply.decode(), sender[:2]


def answer(server):
    data, client = server.recvfrom(1 << 16)
    server.sendto(data.upper(), client)
    return client


@pytest.fixture
def server(keep, port):
    return keep(bound(port))


@pytest.fixture
def far(keep, internet, dns, port):
    with internet.entered():
        return {address: keep(bound(port, address)) for address in (WEB, WEB6, OTHER)}


@pytest.mark.parametrize("host", ["127.0.0.1", "::1"])
def test_a_port_of_localhost_gets_datagrams_and_answers_only_with_its_rule(jail, keep, port, host):
    server = keep(bound(port, host))
    assert jail.run(send, port, host, allow=["localhost"]).status == 0 and not is_readable(server)
    running = jail.start(ask, port, host, allow=[f"udp:localhost:{port}"])
    answer(server)
    assert running.result() == ("HELLO", (host, port))


def test_a_rule_for_udp_opens_no_tcp(user_jail, echo):
    assert user_jail.call(attempt, echo.port, allow=[f"udp:{echo.rule}"]) == "EACCES"
    assert echo.connections() == 0


@pytest.mark.parametrize("connects", [True, False])
def test_boundaries_order_and_the_source_port_are_kept(user_jail, server, port, connects):
    def inside(port, connects, sizes):
        sock = udp()
        if connects:
            sock.connect(("127.0.0.1", port))
        for size in sizes:
            sock.sendto(b"x" * size, ("127.0.0.1", port))
        return [sock.recv(1 << 16) == b"X" * size for size in sizes]

    sizes = [1, 0, 1472, 9000, 65507, 2]
    running = user_jail.start(inside, port, connects, sizes, allow=[f"udp:localhost:{port}"])
    assert len({answer(server) for _ in sizes}) == 1
    assert running.result() == [True] * len(sizes)


def test_only_the_server_can_reply(user_jail, server, port):
    running = user_jail.start(ask, port, allow=[f"udp:localhost:{port}"])
    _, client = server.recvfrom(9)
    send(client[1], text="forged")
    server.sendto(b"real", client)
    assert running.result()[0] == "real"


@pytest.mark.parametrize("rule, name, address", [
    ("example.test", "example.test", WEB), ("*.example.test", "docs.example.test", WEB), ("six.test", "six.test", WEB6),
    (WEB, WEB, WEB), (f"[{WEB6}]", WEB6, WEB6)])
def test_a_far_host_is_reached_and_its_neighbour_is_denied(user_jail, far, port, folder, rule, name, address):
    def inside(port, name):
        send(port, socket.gethostbyname("other.test"))
        return ask(port, socket.getaddrinfo(name, port)[0][4][0])

    running = user_jail.start(inside, port, name, allow=[f"udp:{rule}:{port}"], options=["--log", folder / "log"])
    answer(far[address])
    done = running.finish()
    assert done.stdout == repr(("HELLO", (address, port))) + "\n" and not is_readable(far[OTHER])
    assert done.stderr == f"jaild: denied udp:other.test:{port}; to allow it: --allow udp:other.test:{port}\n"
    assert events(folder / "log", "verdict", "route", "host", "port", "rule") == [
        ("deny", "udp", "other.test", port, None), ("allow", "udp", name, port, f"udp:{rule}:{port}")]


def test_it_goes_past_an_upstream_proxy(user_jail, far, port):
    def inside(port):
        return ask(port, socket.gethostbyname("example.test"))[0]

    running = user_jail.start(inside, port, allow=[f"udp:example.test:{port}"],
                              options=["--upstream-proxy", f"http://{PROXY}:1"])
    answer(far[WEB])
    assert running.result() == "HELLO"


@pytest.mark.parametrize("deny", ["example.test", WEB, "udp:example.test:{}", f"udp:{WEB}:{{}}"])
def test_a_deny_rule_of_either_kind_wins_and_counts_for_on_deny(user_jail, far, port, deny):
    script = f"echo hello >/dev/udp/example.test/{port}"
    done = user_jail.run(script, allow=[f"udp:example.test:{port}"], deny=[deny.format(port)],
                         options=["--on-deny", "fail"])
    assert done.status == DENIED and "deny rule" in done.stderr and not is_readable(far[WEB])


def test_on_deny_kill_ends_the_jail(user_jail, far, port):
    done = user_jail.run(f"echo hello >/dev/udp/{OTHER}/{port}; sleep 1000", allow=[f"udp:{WEB}:{port}"],
                         options=["--on-deny", "kill"])
    assert done.status == DENIED and not is_readable(far[OTHER])


def test_a_name_that_leads_back_to_the_host_needs_a_second_rule(user_jail, dns, server, port):
    script, rule = f"echo hello >/dev/udp/loop.test/{port}", f"udp:loop.test:{port}"
    assert user_jail.run(script, allow=[rule, "localhost"]).stderr.endswith(f"--allow udp:localhost:{port}\n")
    assert not is_readable(server)
    assert user_jail.run(script, allow=[rule, f"udp:localhost:{port}"]) == (0, "", "")
    assert server.recv(9) == b"hello\n"


def test_a_port_that_no_rule_names_still_fails_at_once(user_jail, far, port):
    assert user_jail.call(send, port, WEB, allow=[f"udp:{WEB}:{unused_port()}"]) == "ENETUNREACH"
    assert not is_readable(far[WEB])


def test_a_flow_is_logged_once_and_what_was_sent_just_before_the_end_arrives(user_jail, server, port, folder):
    def inside(port):
        for sock in udp(), udp():
            for number in range(50):
                sock.sendto(bytes([number]), ("127.0.0.1", port))

    assert user_jail.run(inside, port, allow=[f"udp:localhost:{port}"], options=["--log", folder / "log"]).status == 0
    assert [server.recv(9)[0] for _ in range(100)] == [*range(50)] * 2
    assert events(folder / "log", "verdict", "route", "program", "pid") == [("allow", "udp", "", 0)] * 2


@pytest.mark.parametrize("host", ["127.0.0.1", "0.0.0.0", "::"])
def test_a_server_inside_wins_its_port_while_it_lives(jail, server, port, host):
    def inside(port, host):
        with bound(port, host) as own:
            send(port, text="inside")
            seen = own.recv(9), own.getsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR), outcome(bound, port, host)
        send(port, text="outside")
        return seen

    assert jail.call(inside, port, host, allow=[f"udp:localhost:{port}"]) == (b"inside", 0, "EADDRINUSE")
    assert server.recv(9) == b"outside" and not is_readable(server)


def test_a_socket_for_each_datagram_loses_none_and_leaves_room_for_tcp(user_jail, server, port, echo):
    def inside(port, echo_port):
        for _ in range(20):
            for _ in range(50):
                send(port)
            pause()
        return attempt(echo_port)

    running = user_jail.start(inside, port, echo.port, allow=[f"udp:localhost:{port}", echo.rule],
                              prefix=["prlimit", "--nofile=128"])
    for _ in range(20):
        running.hear()
        assert [server.recv(9) for _ in range(50)] == [b"hello"] * 50
        running.resume()
    assert running.result() == "ok"


def test_a_server_that_starts_late_gets_the_next_datagram(user_jail, keep, port):
    def inside(port):
        sock = udp()
        sock.sendto(b"lost", ("127.0.0.1", port))
        pause()
        sock.sendto(b"second", ("127.0.0.1", port))

    running = user_jail.start(inside, port, allow=[f"udp:localhost:{port}"])
    running.hear()
    server = keep(bound(port))
    running.resume()
    wait_until(lambda: server.recv(9) == b"second")


def test_logger_and_dig_work(user_jail, far, port, etc):
    logger = ["logger", "--udp", "--server", "example.test", "--port", str(port), "hello"]
    assert user_jail.run(logger, allow=[f"udp:example.test:{port}"]) == (0, "", "")
    assert far[WEB].recv(999).endswith(b"hello")
    etc("resolv.conf", "nameserver 127.0.0.1\n")
    assert user_jail.run(f"dig +short @{DNS} other.test; dig +short other.test", allow=[f"udp:{DNS}:53"]
                         ).stdout.split() == [OTHER, "198.18.1.1"]


def test_rules_change_while_a_socket_goes_on_sending(named, server, port):
    def inside(port):
        sock = udp()
        for word in b"before", b"allowed", b"forgotten", b"again":
            sock.sendto(word, ("127.0.0.1", port))
            pause()

    jail, rule = named(), f"udp:localhost:{port}"
    running = jail.start(inside, port)
    for verb in "allow", "forget", "allow":
        running.hear()
        assert jail.ask(verb, rule).status == 0
        running.resume()
    running.hear()
    assert [server.recv(9), server.recv(9)] == [b"allowed", b"again"]
    status = jail.ask("status").stdout
    assert status.endswith(f"open connections: 1\n  {rule}\n") and f"Z  {rule} (" in status
    running.resume()
    assert running.finish().stderr.endswith(f"jaild allow {jail.name} {rule}\n") and not is_readable(server)


def test_a_rule_that_came_while_a_server_inside_had_the_port_holds_once_that_has_gone(named, server, port):
    def inside(port):
        with bound(port):
            pause()

    jail = named()
    running = jail.start(inside, port)
    running.hear()
    jail.ask("allow", f"udp:localhost:{port}")
    running.resume()
    running.finish()
    wait_until(lambda: jail.run(send, port) and is_readable(server))


def test_datagrams_wait_for_the_answer_to_a_question(named, far, port):
    jail = named(allow=[f"udp:{OTHER}:{port}"], options=["--on-deny", "ask"])
    watcher = Watcher(jail)
    running = jail.start(ask, port, WEB)
    question = watcher.question()
    assert question["route"] == "udp" and not is_readable(far[WEB])
    watcher.answer(question, "always")
    answer(far[WEB])
    assert running.result()[0] == "HELLO" and f"udp:{WEB}:{port}" in jail.status()["allow"]


def test_learn_writes_the_rule_for_a_further_host_on_a_port_that_has_one(user_jail, far, port, folder):
    options = ["--learn", folder / "p.json"]
    assert user_jail.run(send, port, WEB, allow=[f"udp:{OTHER}:{port}"], options=options).status == 0
    assert far[WEB].recv(9) == b"hello"
    assert f"udp:{WEB}:{port}" in json.loads((folder / "p.json").read_text())["network"]["allowedDomains"]


def test_learn_suggests_no_range_for_udp(user_jail, internet, folder):
    port = int(Path("/proc/sys/net/ipv4/ip_local_port_range").read_text().split()[0])
    done = user_jail.run(send, port, WEB, allow=[f"udp:{OTHER}:{port}"], options=["--learn", folder / "p.json"])
    assert f"udp:{WEB}:{port}" in (folder / "p.json").read_text() and "ephemeral" not in done.stderr


def test_check_keeps_the_protocols_apart(user_jail):
    asked = ["udp:a.test:514", "a.test:514", "udp:b.test:514", "b.test:514", "udp:53", "udp:[::1]:8125"]
    assert allowed_among(user_jail, asked, "-a", "udp:a.test:514", "-a", "b.test", "-a", "udp:53", "-a",
                         "udp:localhost:8125") == ["udp:a.test:514", "b.test:514", "udp:53", "udp:[::1]:8125"]


def test_too_many_ports_stop_the_run(user_jail):
    rules = [word for port in range(1, 258) for word in ("-a", f"udp:localhost:{port}")]
    assert run_check(user_jail, *rules[:-2]).status == 0
    assert "more than 256 ports" in run_check(user_jail, *rules).stderr
