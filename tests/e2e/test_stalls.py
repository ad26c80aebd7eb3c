"""No call holds up the jail, and none costs more on a crowded machine. Work is counted, and never timed."""
import json
import os
import resource
import signal
import socket
import threading

import pytest

from world.internet import OTHER, SILENT, WEB
from world.jail import Watch, descendants, status_of
from world.net import (attempt, bind_unix, connect_once, count_dialling, dial, exchange, is_readable, outcome, read_all,
                       tcp_socket, wait_until)
from world.talk import pause
from world.tracing import forget_touched_memory, held, system_calls, touched_memory, use_small_pages

IP_MINTTL = 21
THREADS = 4000
CROWDS = pytest.mark.parametrize("processes, sockets", [(2000, 0), (0, 15000)],
                                 ids=["2000 host processes", "15000 jailed sockets"])
FEW_CALLS = 400  # A connect takes about 100. A search takes at least one for each member of the crowd.


@pytest.mark.relayed
def test_other_connects_complete_while_a_handshake_cannot(user_jail, listener, port, echo, keep):
    def inside(port, other):
        with tcp_socket() as deaf:
            deaf.setsockopt(socket.IPPROTO_IP, IP_MINTTL, 255)  # It drops every answer to its SYN.
            deaf.setblocking(False)
            started = outcome(deaf.connect, ("127.0.0.1", port))
            with dial(port) as same:
                same.sendall(b"same port")
            pause((started, exchange(dial(other), "other port"), outcome(deaf.getpeername)))

    def others_came_first():
        running = user_jail.start(inside, port, echo.port, allow=["localhost"])
        assert running.hear() == ("EINPROGRESS", "other port", "ENOTCONN")
        deaf, same = keep(listener.accept()[0]), keep(listener.accept()[0])
        assert read_all(same) == b"same port"
        return not is_readable(deaf)  # When jaild gives up on a handshake, it resets the server's end.

    # On a busy machine jaild may give up first by chance. If it waited for the handshake, that would be so every time.
    assert any(others_came_first() for _ in range(5))


def test_4000_blocking_connects_are_all_dialled_and_hold_up_no_connect_or_signal(user_jail, internet, port, echo):
    def inside(port, other):
        def wait_for_the_silent_host():
            ended.append(connect_once(tcp_socket(), (SILENT, port)))

        resource.setrlimit(resource.RLIMIT_NOFILE, (THREADS + 100, THREADS + 100))
        signal.signal(signal.SIGUSR1, lambda *_: None)
        threading.stack_size(1 << 18)
        ended, threads = [], [threading.Thread(target=wait_for_the_silent_host, daemon=True) for _ in range(THREADS)]
        for thread in threads:
            thread.start()
        pause()
        pause((exchange(dial(other), "hello"), attempt(port, OTHER), ended))
        signal.pthread_kill(threads[THREADS // 2].ident, signal.SIGUSR1)
        threads[THREADS // 2].join()
        pause(ended)

    running = user_jail.start(inside, port, echo.port, allow=[SILENT, echo.rule])
    running.hear()
    wait_until(lambda: count_dialling(port) == THREADS)
    running.resume()
    assert running.hear() == ("hello", "EACCES", [])
    running.resume()
    assert running.hear() == ["EINTR"]
    everyone = Watch(descendants(running.pid))
    running.terminate()
    wait_until(everyone.all_ended)
    assert (running.wait(), count_dialling(port)) == (-signal.SIGTERM, 0)


def connect_in_rounds(sockets, rounds):
    """Holds that many sockets and listens at open/own. For each round, connects to its paths and tells the outcomes."""
    resource.setrlimit(resource.RLIMIT_NOFILE, (sockets + 100, sockets + 100))
    held = [socket.socket(socket.AF_UNIX) for _ in range(sockets)] + [bind_unix("open/own")]
    pause(len(held) - 1)
    for paths in rounds:
        pause([outcome(socket.socket(socket.AF_UNIX).connect, path) for path in paths])


@pytest.fixture
def crowded(user_jail, folder, keep, processes, sockets):
    """crowded(ROUND...) starts connect_in_rounds(). The host listens at open/host, which is allowed, and at shut."""
    def start(*rounds, options=()):
        running = user_jail.start(connect_in_rounds, sockets, rounds, allow=[f"unix:{folder}/open/"], options=options,
                                  cwd=folder)
        assert running.hear() == sockets
        return running

    (folder / "open").mkdir()
    (folder / "open").chmod(0o777)
    allowed, denied = (keep(bind_unix(folder / name)) for name in ("open/host", "shut"))
    crowd = user_jail.spawn(["bash", "-c", f"for ((i = {processes}; i; i--)); do sleep infinity & done; echo 0; read"])
    crowd.hear()
    assert len(descendants(crowd.pid)) > processes
    yield start
    assert is_readable(allowed) and not is_readable(denied)


def next_round(running):
    running.resume()
    return running.hear()


def assert_no_search_in_next_round(running):
    with system_calls(running.pid_of("jaild-gate")) as calls:
        assert next_round(running) == ["ok"]
    assert "connect" in calls and "getdents64" not in calls and len(calls) < FEW_CALLS


@CROWDS
def test_a_connect_to_an_allowed_unix_socket_makes_no_search(crowded):
    running = crowded(["open/host"], ["open/own", "shut"])
    assert_no_search_in_next_round(running)
    assert next_round(running) == ["ok", "EACCES"]


@CROWDS
def test_with_a_log_one_search_tells_the_hosts_unix_socket_from_the_jails_own(crowded, folder):
    running = crowded(["open/host"], ["open/host"], ["open/own", "shut"], options=["--log", folder / "log"])
    assert next_round(running) == ["ok"]
    assert_no_search_in_next_round(running)
    assert next_round(running) == ["ok", "EACCES"]
    assert running.finish().status == 0
    events = map(json.loads, (folder / "log").read_text().splitlines())
    assert [(event["verdict"], os.path.relpath(event["path"], folder)) for event in events] == [
        ("allow", "open/host"), ("allow", "open/host"), ("deny", "shut")]


def test_a_connect_by_address_does_not_scan_200000_lines_of_etc_hosts(user_jail, origins, etc, port):
    def inside(port):
        def connect(address):  # As getaddrinfo() might read the file, it is kept out of this.
            return connect_once(tcp_socket(), (address, port))

        pause()
        pause([connect(WEB), connect(OTHER)])

    def touched_by_two_connects(lines):
        filler = "".join(f"10.{n >> 16}.{n >> 8 & 255}.{n & 255} n{n}.test\n" for n in range(lines))
        etc("hosts", f"127.0.0.1 localhost\n{filler}{WEB} last.test\n")
        running = user_jail.start(inside, port, allow=["last.test"], preexec_fn=use_small_pages)
        running.hear()
        forget_touched_memory(bridge := running.pid_of("nsbridge"))
        assert next_round(running) == ["ok", "EACCES"]
        return touched_memory(bridge)

    few, many = touched_by_two_connects(0), touched_by_two_connects(200_000)
    assert 0 < few and many - few < 2 * 200_000  # A scan reads at least the four bytes of each line's address.
    assert (origins[WEB].connections(), origins[OTHER].connections()) == (2, 0)


def test_a_signal_does_not_fail_a_connect_that_waits_for_a_busy_gate(user_jail, echo):
    def inside(port):
        signal.signal(signal.SIGUSR1, lambda *_: None)
        with tcp_socket() as sock:
            sock.setblocking(False)
            pause(os.getpid())
            return connect_once(sock, ("127.0.0.1", port)) != "EINTR" and exchange(sock, "hello")

    def sleeps_of(thread):
        status = status_of(thread)
        return status["State"][0] == "S" and int(status["voluntary_ctxt_switches"])

    running = user_jail.start(inside, echo.port, allow=[echo.rule])
    caller, gate = running.hear(), running.pid_of("jaild-gate")
    [receiver] = set(os.listdir(f"/proc/{gate}/task")) - {str(gate)}
    with held(gate):
        before = wait_until(lambda: sleeps_of(receiver))
        running.resume()
        wait_until(lambda: sleeps_of(receiver) > before)
        os.kill(caller, signal.SIGUSR1)
        wait_until(lambda: status_of(caller)["State"][0] == "D")  # It has seen the signal, and waits on.
    assert running.result() == "hello"
