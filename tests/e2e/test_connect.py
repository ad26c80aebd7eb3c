"""connect() behaves as it does outside."""
import os
import select
import signal
import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from world.jail import command_line
from world.net import (attempt, dial, exchange, finish_connect, full_listener, is_dialling, is_writable, listen,
                       outcome, tcp_socket, unused_port, wait_until)
from world.talk import pause

TCP_FASTOPEN_CONNECT = 30
ALL = ["localhost"]


@pytest.mark.parametrize("blocking", [True, False])
def test_a_repeated_connect_dials_once_and_keeps_the_blocking_mode(jail, echo, blocking):
    def inside(port, blocking):
        sock = tcp_socket()
        sock.setblocking(blocking)
        sock.connect_ex(("127.0.0.1", port))
        finish_connect(sock)
        again = [outcome(sock.connect, ("127.0.0.1", port)) for _ in range(2)]
        return again, os.get_blocking(sock.fileno()), exchange(sock, "once")

    again, mode, reply = jail.call(inside, echo.port, blocking, allow=ALL)
    assert again[0] in ("ok", "EISCONN") and again[1] == "EISCONN"
    assert (mode, reply, echo.connections()) == (blocking, "once", 1)


def test_a_socket_can_connect_after_a_refusal_and_a_denial(jail, serve, port):
    def inside(ports):
        sock = tcp_socket()
        return [outcome(sock.connect, ("127.0.0.1", port)) for port in ports], exchange(sock, "third")

    denied, up = serve(), serve()
    assert jail.call(inside, [port, denied.port, up.port], allow=[up.rule]) == (
        ["ECONNREFUSED", "EACCES", "ok"], "third")


@pytest.mark.parametrize("host", ["127.0.0.1", "::1"])
def test_a_bound_source_port_and_the_peer_address_are_kept(jail, serve, port, host):
    def inside(host, source, port):
        sock = socket.create_connection((host, port), source_address=(host, source))
        return sock.getsockname()[:2], sock.getpeername()[:2], exchange(sock, "bound")

    server = serve(host)
    assert jail.call(inside, host, port, server.port, allow=ALL) == ((host, port), (host, server.port), "bound")


def test_a_port_is_reached_while_another_client_has_it_as_its_source(jail, echo, port):
    def inside(own, port):
        with listen(own), socket.create_connection(("127.0.0.1", own), source_address=("127.0.0.1", port)):
            return exchange(dial(port), "shared")

    assert jail.call(inside, port, echo.port, allow=ALL) == "shared"


def test_a_port_is_reached_beside_a_wildcard_socket_that_does_not_listen(jail, echo):
    def inside(port):
        with tcp_socket() as bound:
            bound.bind(("0.0.0.0", port))
            return exchange(dial(port), "beside")

    assert jail.call(inside, echo.port, allow=ALL) == "beside"


def test_a_port_that_was_dialled_can_be_bound_inside(jail, echo):
    def inside(port):
        sock = dial(port)
        with listen(port, "0.0.0.0") as server, dial(port):
            server.accept()
        return exchange(sock, "still open")

    assert jail.call(inside, echo.port, allow=ALL) == "still open"
    assert echo.connections() == 1


def test_tcp_fastopen_connect_is_judged_and_relayed(jail, serve):
    def inside(denied, up):
        sock = tcp_socket()
        sock.setsockopt(socket.IPPROTO_TCP, TCP_FASTOPEN_CONNECT, 1)
        return [outcome(sock.connect, ("127.0.0.1", port)) for port in (denied, up)], exchange(sock, "fast")

    denied, up = serve(), serve()
    assert jail.call(inside, denied.port, up.port, allow=[up.rule]) == (["EACCES", "ok"], "fast")
    assert denied.connections() == 0


def test_an_epoll_registration_made_before_connect_still_fires(jail, echo):
    def inside(port):
        sock, poller = tcp_socket(), select.epoll()
        poller.register(sock, select.EPOLLIN)
        sock.connect(("127.0.0.1", port))
        sock.send(b"x")
        return poller.poll()[0][1], sock.recv(1)

    assert jail.call(inside, echo.port, allow=ALL) == (select.EPOLLIN, b"x")


def test_threads_each_get_their_own_verdict_and_bytes(jail, serve):
    def inside(up, denied):
        with ThreadPoolExecutor(16) as pool:
            return list(pool.map(lambda n: (exchange(dial(up), str(n)), attempt(denied)), range(200)))

    up, denied = serve(), serve()
    assert jail.call(inside, up.port, denied.port, allow=[up.rule]) == [(str(n), "EACCES") for n in range(200)]
    assert (up.connections(), denied.connections()) == (200, 0)


@pytest.mark.parametrize("ending, expected", [("accept", "ok"), ("close", "ECONNREFUSED")])
def test_a_non_blocking_connect_stays_pending_until_the_host_answers(user_jail, stuck, port, echo, ending, expected):
    def inside(slow, quick):
        sock = tcp_socket()
        sock.setblocking(False)
        results = [outcome(sock.connect, ("127.0.0.1", slow)) for _ in range(2)]
        pause((results, exchange(dial(quick), "quick"), is_writable(sock)))
        result = finish_connect(sock)
        return result, result == "ok" and exchange(sock, "")

    running = user_jail.start(inside, port, echo.port, allow=ALL)
    assert running.hear() == (["EINPROGRESS", "EALREADY"], "quick", False)
    running.resume()
    if ending == "accept":
        stuck.accept()[0].close()
        exchange(stuck.accept()[0], "late")
    else:
        stuck.close()
    assert running.result() == (expected, expected == "ok" and "late")


def test_a_blocking_connect_stuck_on_the_host_delays_no_other(user_jail, stuck, port, echo):
    def inside(slow, quick):
        waiting = ThreadPoolExecutor().submit(attempt, slow)
        pause()
        pause((exchange(dial(quick), "quick"), waiting.done()))
        return waiting.result()

    running = user_jail.start(inside, port, echo.port, allow=ALL)
    running.hear()
    wait_until(lambda: is_dialling(port))
    running.resume()
    assert running.hear() == ("quick", False)
    stuck.accept()[0].close()
    running.resume()
    assert running.result() == "ok"


@pytest.mark.parametrize("blocking", [True, False])
def test_a_full_backlog_inside_delays_no_other_connect(user_jail, port, echo, blocking):
    def inside(slow, quick, blocking):
        server = full_listener(slow)
        waiting = ThreadPoolExecutor().submit(attempt, slow, "127.0.0.1", blocking)
        wait_until(lambda: is_dialling(slow))
        meanwhile = exchange(dial(quick), "quick"), waiting.done()
        server.accept()
        return meanwhile, waiting.result()

    assert user_jail.call(inside, port, echo.port, blocking, allow=ALL) == (("quick", False), "ok")


@pytest.mark.parametrize("where", ["host", "inside"])
def test_an_alarm_interrupts_a_blocking_connect(jail, stuck, port, echo, where):
    def inside(slow, quick, own):
        def ring():
            wait_until(lambda: is_dialling(slow)) if own else pause()
            signal.pthread_kill(threading.main_thread().ident, signal.SIGALRM)

        with full_listener(slow) if own else tcp_socket():
            signal.signal(signal.SIGALRM, signal.default_int_handler)
            try:
                threading.Thread(target=ring).start()
                dial(slow)
            except KeyboardInterrupt:
                return exchange(dial(quick), "interrupted")

    running = jail.start(inside, port if where == "host" else unused_port(), echo.port, where == "inside", allow=ALL)
    if where == "host":
        running.hear()
        wait_until(lambda: is_dialling(port))
        running.resume()
    assert running.result() == "interrupted"


@pytest.mark.parametrize("handled", [True, False])
def test_ctrl_c_interrupts_a_blocking_connect(terminal, stuck, port, handled):
    def inside(port, handled):
        signal.signal(signal.SIGINT, (lambda *_: os._exit(7)) if handled else signal.SIG_DFL)
        dial(port)

    screen = terminal(command_line(inside, port, handled, allow=ALL))
    wait_until(lambda: is_dialling(port))
    screen.type("\x03")
    assert screen.process.wait() == (7 if handled else -signal.SIGINT)
