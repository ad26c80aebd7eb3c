"""Before Linux 5.19 a signal restarts a connect that the gate is working on. A filter makes this kernel seem as old."""
import errno
import itertools
import os
import signal
import socket
import threading

import pytest

from world.internet import WEB
from world.net import bind_unix, connect_once, exchange, is_readable, tcp_socket
from world.prefixes import refusing
from world.routes import HTTP_PORT, PROXY_ADDRESS, head
from world.talk import pause, tell

NEW_LISTENER, SPEC_ALLOW, WAIT_KILLABLE_RECV = 8, 4, 0x20
BEFORE_5_19 = [word for flags in (NEW_LISTENER, NEW_LISTENER | SPEC_ALLOW)
               for word in refusing("seccomp", errno.EINVAL, {1: flags | WAIT_KILLABLE_RECV})]
CONNECTS, RESTARTS, TICK_SECONDS = 300, 100, 0.0002


def tick_every(seconds):
    signal.setitimer(signal.ITIMER_REAL, seconds, seconds)


def connect_under_a_timer(address, request):
    """Tells when many signals have been handled. Returns the outcomes, each with the start of the reply."""
    def count_signals():
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGALRM])
        for count in itertools.count(1):
            os.read(handled, 1)
            if count == RESTARTS:
                tell("restarted")
            if count % 20 == 0:  # Until the next connect. A machine that is slower than the timer must get on too.
                tick_every(2 * signal.getitimer(signal.ITIMER_REAL)[1])

    def connect():
        tick_every(TICK_SECONDS)
        with socket.socket(socket.AF_UNIX) if isinstance(address, str) else tcp_socket() as sock:
            result = connect_once(sock, address)
            return result, exchange(sock, request)[:12] if request and result == "ok" else ""

    handled, wakeup = os.pipe()
    os.set_blocking(wakeup, False)
    signal.set_wakeup_fd(wakeup, warn_on_full_buffer=False)
    signal.signal(signal.SIGALRM, lambda *_: None)
    signal.siginterrupt(signal.SIGALRM, False)  # SA_RESTART
    threading.Thread(target=count_signals, daemon=True).start()
    pause()
    results = {connect() for _ in range(CONNECTS)}
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGALRM])
    return results


def outcomes(jail, address, request="", **settings):
    """The bridge is stopped at first. So one connect is sure to be restarted, and a kernel that held it would hang."""
    running = jail.start(connect_under_a_timer, address, request, prefix=BEFORE_5_19, **settings)
    running.hear()
    bridge = running.pid_of("nsbridge")
    os.kill(bridge, signal.SIGSTOP)
    running.resume()
    assert running.hear() == "restarted"
    os.kill(bridge, signal.SIGCONT)
    return running.result()


@pytest.mark.parametrize("place", ["localhost", "internet"])
def test_restarted_connects_all_succeed_and_each_reaches_the_server_once(user_jail, echo, far_echo, place):
    server = echo if place == "localhost" else far_echo
    address = server.host, server.port
    assert outcomes(user_jail, address, "hello") == {("EACCES", "")}
    assert server.connections() == 0
    assert outcomes(user_jail, address, "hello", allow=[echo.rule, WEB]) == {("ok", "hello")}
    assert server.connections() == CONNECTS


def test_restarted_connects_to_the_proxy_all_succeed(user_jail, origins, port):
    request = head("GET", f"http://{WEB}:{port}/", "Connection: close").decode()
    assert outcomes(user_jail, (PROXY_ADDRESS, HTTP_PORT), request, allow=[WEB]) == {("ok", "HTTP/1.1 200")}
    assert origins[WEB].connections() == CONNECTS


def test_restarted_connects_to_a_unix_socket_all_succeed_and_each_reaches_it_once(user_jail, folder, keep):
    path = str(folder / "s")
    server = keep(bind_unix(path))
    server.listen(2 * CONNECTS)
    assert outcomes(user_jail, path) == {("EACCES", "")} and not is_readable(server)
    assert outcomes(user_jail, path, allow=[f"unix:{path}"]) == {("ok", "")}
    arrived = 0
    while is_readable(server):
        server.accept()[0].close()
        arrived += 1
    assert arrived == CONNECTS
