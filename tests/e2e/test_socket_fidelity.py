"""Sockets keep their order, start again, end and fail as they do outside, and a jail that runs long hoards nothing."""
import contextlib
import ctypes
import fcntl
import os
import select
import signal
import socket
import struct
import subprocess
from pathlib import Path

import pytest

from world import HOSTNAME
from world.internet import HOST, WEB, WEB6
from world.jail import FAILED, PROCESSES, status_of
from world.net import (DEADLINE, attempt, dial, error_name, exchange, is_readable, listen, outcome, read_all,
                       tcp_socket, unused_port, wait_until)
from world.remote import python
from world.routes import (CURL_ROUTES, ROUTES, SOCKS_HELLO, SOCKS_PORT, authority, head, read_head, read_socks_code,
                          socks_request, to_proxy)
from world.streams import MIB, fill
from world.talk import pause, tell

ALL = ["localhost"]
RELAYED_ROUTES = ["socket", "connect", "socks"]


def stream_to(port, route):
    """A socket that leads to a port of the host. On the route "http", a GET has been sent on it."""
    if route == "socket":
        return dial(port)
    sock = to_proxy(SOCKS_PORT) if route == "socks" else to_proxy()
    if route == "socks":
        sock.sendall(SOCKS_HELLO + socks_request("127.0.0.1", port))
        read_socks_code(sock.makefile("rb", 0))
    elif route == "connect":
        sock.sendall(head("CONNECT", f"127.0.0.1:{port}"))
        read_head(sock.makefile("rb", 0))
    else:
        sock.sendall(head("GET", f"http://127.0.0.1:{port}/"))
    return sock


def stop(pid):
    os.kill(pid, signal.SIGSTOP)
    wait_until(lambda: status_of(pid)["State"].startswith("T"))


def await_idle(pid):
    wait_until(lambda: status_of(pid)["State"].startswith("S"))


# The order of connections

@pytest.mark.relayed
@pytest.mark.parametrize("order", [[0, 1, 2, 3], [3, 2, 1, 0], [2, 0, 3, 1]], ids=str)
def test_writes_on_several_connections_arrive_in_the_order_they_were_made(user_jail, listener, port, keep, order):
    def inside(port, order):
        socks = [dial(port) for _ in order]
        pause([sock.recv(1) for sock in socks])
        pause([socks[number].send(b"%d" % number) for number in order])

    running = user_jail.start(inside, port, order, allow=ALL)
    peers = [keep(listener.accept()[0]) for _ in order]
    arrivals = keep(select.epoll())  # It lists sockets in the order in which they became readable.
    for peer in peers:
        arrivals.register(peer, select.EPOLLIN)
        peer.send(b"x")
    running.hear()
    bridge = running.pid_of("nsbridge")
    await_idle(bridge)
    stop(bridge)
    running.resume()
    running.hear()
    os.kill(bridge, signal.SIGCONT)
    wait_until(lambda: all(map(is_readable, peers)))
    await_idle(bridge)
    assert [int(os.read(fd, 1)) for fd, _ in arrivals.poll(0)] == order


def test_a_redis_get_sees_the_set_just_sent_on_another_connection(user_jail, redis):
    def inside(port):
        writer, reader = dial(port), dial(port)
        acknowledgements, values, stale = writer.makefile("rb"), reader.makefile("rb"), []
        for number in range(500):
            # Redis looks first at the connection that it served last, so outside too the writer must be that one.
            writer.sendall(b"PING\r\n")
            acknowledgements.readline()
            writer.sendall(b"SET order %d\r\n" % number)
            reader.sendall(b"GET order\r\n")
            acknowledgements.readline()
            if values.readline() == b"$-1\r\n" or int(values.readline()) != number:
                stale.append(number)
        return stale

    # The kernel itself reports a write late if it meets a socket that its reader has locked, which is rare but
    # grows with load. A relay that reads in the wrong order loses at least 398. The test above is the exact one.
    assert len(user_jail.call(inside, redis, allow=ALL)) < 100


# Connecting again, and odd destinations

def disconnect(sock):
    nowhere = struct.pack("H14x", socket.AF_UNSPEC)
    return error_name(ctypes.CDLL(None, use_errno=True).connect(sock.fileno(), nowhere, 16) and ctypes.get_errno())


def visit_with_one_socket(host, ports, blocking):
    sock, seen = tcp_socket(host), []
    for port in ports:
        sock.settimeout(None if blocking else DEADLINE)
        result = outcome(sock.connect, (host, port))
        if result == "ok":
            sock.sendall(b"%d" % port)
            result = int(sock.recv(100)), sock.getpeername()[1], disconnect(sock)
        seen.append(result)
    return seen


@pytest.mark.relayed
@pytest.mark.parametrize("blocking", [True, False])
@pytest.mark.parametrize("host", ["127.0.0.1", "::1", WEB])
def test_a_disconnected_socket_connects_again_and_is_judged_again(user_jail, internet, serve, host, blocking):
    with internet.entered() if host == WEB else contextlib.nullcontext():
        first, second, denied = serve(host), serve(host), serve(host)
    ports = [server.port for server in (first, first, second, denied, first)]
    expected = [(port, port, "ok") for port in ports]
    assert visit_with_one_socket(host, ports[:3], blocking) == expected[:3]  # Outside.
    expected[3] = "EACCES"
    rules = [authority(host, server.port) for server in (first, second)]
    assert user_jail.call(visit_with_one_socket, host, ports, blocking, allow=rules) == expected
    assert [server.connections() for server in (first, second, denied)] == [2 + 3, 1 + 1, 0]


@pytest.mark.parametrize("rules", [[], [WEB, f"[{WEB6}]"]], ids=["no rule", "every port"])
def test_port_0_of_a_far_host_is_refused(user_jail, internet, rules):
    def inside(hosts):
        return [attempt(0, host, blocking) for host in hosts for blocking in (True, False)]

    assert inside([WEB, WEB6]) == ["ECONNREFUSED"] * 4
    assert user_jail.run(inside, [WEB, WEB6], allow=rules) == (0, f"{['ECONNREFUSED'] * 4}\n", "")


@pytest.mark.parametrize("address", ["127.0.1.1", HOST])
def test_a_poll_for_ones_own_server_by_hostname_is_refused_until_it_listens(jail, internet, etc, serve, port, address):
    def inside(port):
        before = attempt(port, socket.gethostname())
        with listen(port, "0.0.0.0"):
            return before, attempt(port, socket.gethostname())

    etc("hosts", f"127.0.0.1 localhost\n{address} {HOSTNAME}\n")
    assert jail.run(inside, port, options=["--on-deny", "kill"]) == (0, "('ECONNREFUSED', 'ok')\n", "")
    hosts_own = serve(address, port)
    assert jail.call(inside, port) == ("EACCES", "ok")
    assert hosts_own.connections() == 0


@pytest.mark.parametrize("host, own", [(WEB, "198.18.0.1"), (WEB6, "fd6a:6169:6c64::1")])
def test_a_udp_connect_gives_an_address_and_nothing_leaves(jail, internet, keep, port, host, own):
    def inside(family, host, port):
        sock = socket.socket(family, socket.SOCK_DGRAM)
        sock.connect((host, port))
        return sock.getsockname()[0], outcome(sock.send, b"inside"), outcome(sock.sendto, b"inside", (host, port))

    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    with internet.entered():
        server = keep(socket.socket(family, socket.SOCK_DGRAM))
    server.bind((host, port))
    assert jail.call(inside, int(family), host, port, allow=[authority(host, port)]) == (
        own, "ENETUNREACH", "ENETUNREACH")
    keep(socket.socket(family, socket.SOCK_DGRAM)).sendto(b"outside", (host, port))
    assert server.recv(100) == b"outside"


@pytest.mark.parametrize("near, far", [("127.0.0.1", WEB), ("::1", WEB6)])
def test_ping_reaches_the_loopback_and_fails_at_once_for_a_far_host(jail, internet, near, far):
    assert jail.run(["ping", "-c1", near]).status == 0
    status, _, stderr = jail.run(["ping", "-c1", far], allow=[authority(far, 7)])
    assert status == 2 and "Network is unreachable" in stderr


# A service that hangs

@pytest.mark.relayed
@pytest.mark.parametrize("route", RELAYED_ROUTES)
def test_retries_to_a_hung_service_leave_room_for_others(user_jail, listener, port, echo, route):
    def inside(hung, other, route, rounds):
        patient = stream_to(hung, route)
        patient.shutdown(socket.SHUT_WR)
        for number in range(rounds):
            with stream_to(hung, route) as sock:
                sock.sendall(b"%d" % number)
        pause(exchange(stream_to(other, route), "other"))
        return read_all(patient)

    rounds = 2 * 480  # Twice the limit on connections.
    running = user_jail.start(inside, port, echo.port, route, rounds, allow=ALL, prefix=["prlimit", "--nofile=1024"])
    assert running.hear() == "other"
    assert exchange(listener.accept()[0], "late") == ""
    assert [exchange(listener.accept()[0], "") for _ in range(rounds)] == list(map(str, range(rounds)))
    assert running.finish(b"\n") == (0, "b'late'\n", "")


@pytest.mark.relayed
def test_at_the_limit_the_oldest_undelivered_stream_makes_room_and_that_is_said(user_jail, listener, port, echo):
    def inside(hung, other, limit):
        held = [dial(other) for _ in range(limit - 2)]
        for _ in range(2):
            with dial(hung) as sock:
                sent = fill(sock)
        pause((attempt(other), sent))
        return [exchange(sock, "held") for sock in held] == ["held"] * len(held)

    running = user_jail.start(inside, port, echo.port, (128 - 64) // 2, allow=ALL, prefix=["prlimit", "--nofile=128"])
    result, sent = running.hear()
    assert result == "ok"
    assert outcome(read_all, listener.accept()[0]) == "ECONNRESET"
    assert len(read_all(listener.accept()[0])) == sent
    status, stdout, stderr = running.finish(b"\n")
    assert (status, stdout) == (0, "True\n")
    assert "left for a stalled receiver was dropped" in stderr


def descriptors(pid):
    """What each of the process's descriptors leads to."""
    found = []
    for link in Path(f"/proc/{pid}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            found.append(os.readlink(link))
    return found


@pytest.mark.relayed
def test_below_the_limit_a_closed_connection_is_let_go_and_a_half_closed_one_is_not(user_jail, listener, port, keep):
    def inside(port, published, hosts):
        server = listen(published)
        pause()
        half_closed = [server.accept()[0], *(dial(port, host) for host in hosts)]
        for sock in half_closed:
            sock.shutdown(socket.SHUT_WR)
        with dial(port):
            pause()
        pause()
        return [read_all(sock) for sock in half_closed]

    published, listener6 = unused_port(), keep(listen(port, "::1"))
    hosts = {"127.0.0.1": listener, "0.0.0.0": listener, "::ffff:127.0.0.1": listener, "::1": listener6}
    running = user_jail.start(inside, port, published, list(hosts), allow=ALL, options=["--publish", str(published)])
    running.hear()
    bridge = running.pid_of("nsbridge")
    before = len(descriptors(bridge))
    running.resume()
    peers = [dial(published), *(server.accept()[0] for server in hosts.values())]
    running.hear()
    wait_until(lambda: len(descriptors(bridge)) == before + 2 * len(peers) + 2)
    running.resume()
    running.hear()
    wait_until(lambda: len(descriptors(bridge)) <= before + 2 * len(peers))
    assert read_all(keep(listener.accept()[0])) == b""
    for peer in peers:
        exchange(peer, "late")
    running.resume()
    assert running.result() == [b"late"] * len(peers)


# The death of jaild's own processes

HEADS = {"endless": b"HTTP/1.0 200 OK\r\n\r\n", "counted": b"HTTP/1.1 200 OK\r\nContent-Length: 999\r\n\r\n"}


@pytest.mark.relayed
@pytest.mark.parametrize("victim", ["jaild-gate", "nsbridge"])
@pytest.mark.parametrize("route, framing", [*((route, "endless") for route in ROUTES), ("http", "counted")])
def test_a_download_cut_by_the_death_of_a_process_is_reset(user_jail, listener, port, keep, route, framing, victim):
    def inside(port, route):
        stream = stream_to(port, route).makefile("rb")
        read_head(stream)
        tell(stream.read(4))
        pause(outcome(stream.read))

    running = user_jail.start(inside, port, route, allow=ALL)
    peer = keep(listener.accept()[0])
    if route == "http":
        wait_until(lambda: peer.recv(1000).endswith(b"\r\n\r\n"))
    peer.sendall(HEADS[framing] + b"half")
    assert running.hear() == b"half"
    # The launcher and the gate race to kill the client. They are held back, so that it always gets to see the end.
    held = [running.pid_of(name) for name in ("jaild", "jaild-gate") if name != victim]
    for pid in held:
        stop(pid)
    os.kill(running.pid_of(victim), signal.SIGKILL)
    assert running.hear() == "ECONNRESET"
    assert outcome(read_all, peer) == "ECONNRESET"
    for pid in reversed(held):
        os.kill(pid, signal.SIGCONT)
    assert running.finish(may_fail=True).status == FAILED


@pytest.mark.relayed
@pytest.mark.parametrize("victim", ["jaild-gate", "nsbridge"])
@pytest.mark.parametrize("way", CURL_ROUTES.values(), ids=CURL_ROUTES)
def test_a_script_does_not_go_on_after_a_download_that_was_cut(user_jail, listener, port, keep, way, victim):
    running = user_jail.start(f"curl -sN {way} 127.0.0.1:$1 && echo next step", port, allow=ALL)
    peer = keep(listener.accept()[0])
    wait_until(lambda: peer.recv(1000).endswith(b"\r\n\r\n"))
    peer.sendall(HEADS["endless"] + b"'half'\n")
    assert running.hear() == "half"
    os.kill(running.pid_of(victim), signal.SIGKILL)
    assert running.finish(may_fail=True)[:2] == (FAILED, "")


@pytest.mark.relayed
def test_a_connection_that_the_bridge_dies_before_taking_is_reset(user_jail):
    def inside():
        pause()
        sock = to_proxy()
        tell("connected")
        pause(outcome(sock.recv, 1))

    running = user_jail.start(inside)
    running.hear()
    launcher, gate, bridge = map(running.pid_of, PROCESSES)
    stop(bridge)
    running.resume()
    running.hear()
    await_idle(gate)
    stop(launcher)
    stop(gate)
    os.kill(bridge, signal.SIGKILL)
    assert running.hear() == "ECONNRESET"


# Congestion control

@pytest.mark.relayed
@pytest.mark.parametrize("route", RELAYED_ROUTES)
def test_the_bridge_sends_with_reno_and_the_command_keeps_the_default(user_jail, echo, route):
    def inside(port, route):
        with stream_to(port, route) as sock:
            sock.sendall(b"x")
            sock.recv(1)
            own = sock.getsockname()[1]
            ends = [subprocess.check_output(["ss", "-Htin", end, "=", str(own)], text=True).split()
                    for end in ("sport", "dport")]
        default = Path("/proc/sys/net/ipv4/tcp_congestion_control").read_text().strip()
        return [default in ends[0], "reno" in ends[1]]

    assert user_jail.call(inside, echo.port, route, allow=ALL) == [True, True]


# Pipes

def count_pipes(pid):
    return len({target for target in descriptors(pid) if target.startswith("pipe:")})


def size_of_a_new_pipe():
    return fcntl.fcntl(os.pipe()[0], fcntl.F_GETPIPE_SZ)


@pytest.mark.relayed
def test_idle_jails_that_once_moved_bulk_data_hold_no_pipes(user_jail, listener, port, keep):
    def inside(port, streams):
        socks = [dial(port) for _ in range(streams)]
        pause()
        pause([len(read_all(sock)) for sock in socks])

    def push(peers):
        for peer in peers:
            with contextlib.suppress(BlockingIOError):
                peer.send(bytes(MIB), socket.MSG_DONTWAIT)

    size, streams, bridges = user_jail.spawn(python(size_of_a_new_pipe)).result(), 4, []
    for _ in range(26):
        running = user_jail.start(inside, port, streams, allow=ALL)
        peers = [keep(listener.accept()[0]) for _ in range(streams)]
        running.hear()
        bridges.append(running.pid_of("nsbridge"))
        wait_until(lambda: push(peers) or count_pipes(bridges[-1]) >= streams)
        for peer in peers:
            peer.shutdown(socket.SHUT_WR)
        running.resume()
        assert all(running.hear())
    wait_until(lambda: not any(map(count_pipes, bridges)))
    assert user_jail.spawn(python(size_of_a_new_pipe)).result() == size
