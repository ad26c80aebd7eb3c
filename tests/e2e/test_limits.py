"""At a limit one request is refused, open connections go on, and nothing spins."""
import itertools
import os
import resource
import socket

import pytest

from world.dns import A, NOERROR, SERVFAIL, Nameserver, look_up, query, to_nameserver
from world.internet import MORE_SILENT, OTHER, WEB
from world.jail import PROCESSES, status_of
from world.net import attempt, dial, exchange, outcome, tcp_socket, unused_port, wait_until
from world.routes import SOCKS_HELLO, SOCKS_PORT, ask_proxy, head, to_proxy
from world.talk import pause

ALL = ["localhost"]


def await_rest(running):
    """Returns once each of jaild's processes has been seen asleep many times running, which one that spins never is."""
    pids = [running.pid_of(name) for name in PROCESSES]
    wait_until(lambda: all(status_of(pid)["State"].startswith("S") for _ in range(20) for pid in pids))


def echoes(sock):
    sock.sendall(b"x")
    return sock.recv(1) == b"x"


def test_jaild_raises_its_own_descriptor_limit_and_not_the_commands(jail):
    running = jail.start("echo $(ulimit -Sn), $(ulimit -Hn); read", prefix=["prlimit", "--nofile=100:3000"])
    assert running.hear() == (100, 3000)
    for name in "jaild-gate", "nsbridge":
        with open(f"/proc/{running.pid_of(name)}/limits") as limits:
            assert [row.split()[3:5] for row in limits if "open files" in row] == [["3000", "3000"]]


def test_a_huge_limit_on_the_stack_stops_neither_the_jail_nor_its_lines(user_jail, echo):
    size = 64 << 30  # The kernel refuses a stack that is larger than the machine's memory.
    done = user_jail.run(f"ulimit -s; nc -z 127.0.0.1 {echo.port}", prefix=["prlimit", f"--stack={size}"])
    assert done[:2] == (1, f"{size >> 10}\n") and f"denied {echo.rule}" in done.stderr


def test_under_a_small_descriptor_limit_any_number_of_programs_connect_in_turn(user_jail, echo):
    # The gate's cache goes by pid, so the steps between the pids are made uneven.
    script = f"for n in $(seq 200); do nc -N 127.0.0.1 {echo.port} <<<x; ((n % 3)) || /bin/true; done"
    assert user_jail.run(script, allow=ALL, prefix=["prlimit", "--nofile=128"]) == (0, "x\n" * 200, "")


def test_at_the_connection_limit_each_route_refuses_and_open_connections_go_on(user_jail, echo, port):
    def inside(port, limit):
        server = socket.create_server(("127.0.0.1", 8000))
        held = [dial(port) for _ in range(limit)]
        refusals = [attempt(port), ask_proxy(head("CONNECT", f"localhost:{port}")).status]
        with to_proxy(SOCKS_PORT) as socks:
            socks.sendall(SOCKS_HELLO)
            refusals.append(socks.recv(2))
        pause((refusals, attempt(8000), sum(map(echoes, held))))
        held.clear()
        server.close()
        return wait_until(lambda: attempt(port) == "ok")

    limit = (256 - 64) // 2
    running = user_jail.start(inside, echo.port, limit, allow=ALL, options=["--publish", f"{port}:8000"],
                              prefix=["prlimit", "--nofile=256"])
    assert running.hear() == (["ENOBUFS", 503, b"\5\xff"], "ok", limit)
    assert outcome(lambda: dial(port).recv(1)) == "ECONNRESET"
    assert echo.connections() == limit
    await_rest(running)
    running.resume()
    assert running.result() is True
    [line] = running.finish().stderr.splitlines()
    assert f"{limit} connections" in line and "ulimit" in line


@pytest.mark.parametrize("name", ["jaild-gate", "nsbridge"])
def test_out_of_descriptors_a_connect_is_refused_and_open_connections_go_on(root_jail, echo, name):
    def inside(port):
        held = dial(port)
        pause(echoes(held))
        pause((attempt(port), echoes(held)))
        return exchange(dial(port), "again")

    published = unused_port()
    running = root_jail.start(inside, echo.port, allow=ALL, options=["--publish", str(published)])
    assert running.hear()
    await_rest(running)
    pid = running.pid_of(name)
    used = os.listdir(f"/proc/{pid}/fd")
    first_free = next(fd for fd in itertools.count() if str(fd) not in used)
    before = resource.prlimit(pid, resource.RLIMIT_NOFILE)
    resource.prlimit(pid, resource.RLIMIT_NOFILE, (first_free, before[1]))
    with tcp_socket() as visitor:
        outcome(visitor.connect, ("127.0.0.1", published))
        running.resume()
        assert running.hear() == ("ENOBUFS", True)
        await_rest(running)
    resource.prlimit(pid, resource.RLIMIT_NOFILE, before)
    running.resume()
    assert running.result() == "again"


def test_dials_to_many_addresses_leave_the_bridge_descriptors_for_its_clients(user_jail, internet, keep, echo, port):
    def inside(silent, port):
        held, address = dial(port), socket.gethostbyname("many.test")
        waiting = [socket.socket(type=socket.SOCK_STREAM | socket.SOCK_NONBLOCK) for _ in range(60)]
        pause({outcome(sock.connect, (address, silent)) for sock in waiting})
        pause((attempt(port), ask_proxy(head("CONNECT", "other.test:443")).status, echoes(held)))
        waiting.clear()
        return wait_until(lambda: attempt(port) == "ok")

    def descriptors():
        return set(map(int, os.listdir(f"/proc/{bridge}/fd")))

    ceiling = 256 - 16  # The 60 connects are within the limit on connections, but would take 360 descriptors.
    keep(Nameserver(lambda name, kind: MORE_SILENT if kind == A else []))
    running = user_jail.start(inside, port, echo.port, allow=["many.test", echo.rule],
                              prefix=["prlimit", "--nofile=256"])
    assert running.hear() == {"EINPROGRESS"}
    bridge = running.pid_of("nsbridge")
    wait_until(lambda: descriptors() >= set(range(ceiling)))
    running.resume()
    assert running.hear() == ("ENOBUFS", 403, True)
    wait_until(lambda: descriptors() == set(range(ceiling)))
    running.resume()
    assert running.result() is True


def test_beyond_4096_pending_connects_one_more_is_refused(user_jail, stuck, port, echo):
    def inside(port, other):
        resource.setrlimit(resource.RLIMIT_NOFILE, (5000, 5000))
        held = dial(other)
        pending = [socket.socket(type=socket.SOCK_STREAM | socket.SOCK_NONBLOCK) for _ in range(4097)]
        results = [outcome(sock.connect, ("127.0.0.1", port)) for sock in pending]
        alive = echoes(held)
        pending.clear()
        return set(results[:-1]), results[-1], alive, wait_until(lambda: attempt(other) == "ok")

    assert user_jail.call(inside, port, echo.port, allow=ALL) == ({"EINPROGRESS"}, "ENOBUFS", True, True)


def test_beyond_32768_allowed_names_the_one_used_longest_ago_makes_room(user_jail, origins, etc, keep, port):
    def inside(count, port):
        sock = to_nameserver()
        used, idle = (look_up(sock, f"{name}.many.test")[1] for name in ("used", "idle"))
        before = attempt(port, idle)
        answers = [look_up(sock, f"n{number}.many.test") for number in range(count - 2)]
        when_full = attempt(port, used)
        answers.append(look_up(sock, "last.many.test"))
        return {"distinct": len({address for code, address in answers if code == NOERROR}),
                "used": (used, when_full, attempt(port, used)), "last": attempt(port, answers[-1][1]),
                "idle": (idle, before, attempt(port, idle), attempt(port, look_up(sock, "idle.many.test")[1]))}

    count = 32768
    etc("resolv.conf", "nameserver 127.0.0.1\n")
    keep(Nameserver(lambda name, kind: [OTHER if name == "idle.many.test" else WEB]))
    assert user_jail.call(inside, count, port, allow=["*.many.test"]) == {
        "distinct": count - 1, "used": (WEB, "ok", "ok"), "last": "ok", "idle": (OTHER, "ok", "EACCES", "ok")}


def test_beyond_8192_lookups_under_way_one_more_fails(user_jail, echo, keep):
    def inside(port):
        sock = to_nameserver()
        codes = set()
        for number in range(8192):
            sock.send(query(f"n{number}.slow.test"))
            codes.add(look_up(sock, "localhost")[0])  # It keeps the queue short, and would meet an early refusal.
        sock.send(query("last.slow.test"))
        # A refusal comes ahead of the next answer. A lookup that was taken on would fail too, but only later.
        return codes, look_up(sock, "localhost")[0], exchange(dial(port), "alive")

    keep(socket.socket(type=socket.SOCK_DGRAM)).bind(("127.0.0.1", 53))  # A resolver that never answers.
    assert user_jail.call(inside, echo.port, allow=["*.slow.test", echo.rule]) == ({NOERROR}, SERVFAIL, "alive")
