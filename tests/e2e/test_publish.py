"""--publish lets the host reach a server inside, and opens nothing else."""
import glob
import json
import os
import socket
import subprocess

import pytest

from world import services
from world.echo import Echo
from world.internet import HOST, HOST6, WEB, WEB6
from world.net import attempt, dial, exchange, listen, outcome, read_all, reset, unused_port, wait_until
from world.talk import pause

LOOPBACK = ["127.0.0.1", "::1", "::ffff:127.0.0.1"]


def serve_inside(host, *ports):
    servers = [Echo(port, host, greeting=f"{port}:") for port in ports]
    pause()
    return [server.connections() for server in servers]


def started(jail, host, *ports, options):
    running = jail.start(serve_inside, host, *ports, options=options)
    running.hear()
    return running


def visits(running):
    running.resume()
    return running.result()


@pytest.mark.parametrize("inside", ["127.0.0.1", "::1", "0.0.0.0", "::"])
def test_a_server_inside_is_reached_in_both_families_whichever_it_listens_in(jail, port, inside):
    running = started(jail, inside, port, options=["--publish", str(port)])
    assert [exchange(dial(port, host), "hello") for host in ("127.0.0.1", "::1")] == [f"{port}:hello"] * 2
    assert visits(running) == [2]


def test_only_the_published_port_is_reached_and_under_the_number_given(jail, port):
    running = started(jail, "127.0.0.1", 3000, 3001, options=["-p", f"{port}:3000"])
    assert exchange(dial(port), "hello") == "3000:hello"
    assert [attempt(3000), attempt(3001)] == ["ECONNREFUSED"] * 2
    assert visits(running) == [1, 0]


def test_another_machine_reaches_only_a_port_that_was_given_an_address(user_jail, internet):
    local, named, everywhere = (unused_port() for _ in range(3))
    options = ["-p", f"{local}:3000", "-p", f"{HOST}:{named}:3001", "-p", f"0.0.0.0:{everywhere}:3002"]
    running = started(user_jail, "127.0.0.1", 3000, 3001, 3002, options=options)
    with internet.entered():
        assert attempt(local, HOST) == "ECONNREFUSED"
        assert [exchange(dial(port, HOST), "") for port in (named, everywhere)] == ["3001:", "3002:"]
    assert attempt(named) == "ECONNREFUSED"
    assert visits(running) == [0, 1, 1]


def test_the_publish_key_merges_with_the_flag(user_jail, folder):
    by_key, by_flag = unused_port(), unused_port()
    (folder / "settings.json").write_text(json.dumps({"network": {"publish": [f"[::1]:{by_key}:3000"]}}))
    running = started(user_jail, "127.0.0.1", 3000, options=["-c", f"{folder}/settings.json", "-p", f"{by_flag}:3000"])
    assert [exchange(dial(by_key, "::1"), ""), exchange(dial(by_flag), "")] == ["3000:"] * 2
    assert attempt(by_key) == "ECONNREFUSED"
    assert visits(running) == [2]


@pytest.mark.parametrize("host, shown", [("127.0.0.1", "127.0.0.1"), ("::1", "[::1]")])
def test_a_host_port_in_use_stops_the_run(jail, serve, host, shown):
    port = serve(host).port
    done = jail.start("echo ran", options=["-p", str(port)]).finish(may_fail=True)
    assert done[:2] == (125, "")
    assert f"cannot publish on {shown}:{port}" in done.stderr and f"--publish HOST_PORT:{port}" in done.stderr


@pytest.mark.parametrize("value, message", [
    ("0", "is not [ADDR:]HOST_PORT"), ("65536", "is not [ADDR:]HOST_PORT"), ("3000:", "is not [ADDR:]HOST_PORT"),
    ("::1:3000", "is not [ADDR:]HOST_PORT"), ("example.test:3000", "is not [ADDR:]HOST_PORT"),
    ("192.0.2.250:3000", "an address of this machine"), ("80", "above 1023")])
def test_a_port_that_cannot_be_published_stops_the_run_and_says_why(user_jail, value, message):
    done = user_jail.start("echo ran", options=["-p", value]).finish(may_fail=True)
    assert done[:2] == (125, "") and message in done.stderr


def test_a_visitor_never_comes_back_out_to_an_allowed_host_port(user_jail, echo, port):
    running = user_jail.start(pause, allow=[echo.rule], options=["-p", f"{port}:{echo.port}"])
    running.hear()
    assert attempt(port) == "ECONNREFUSED"
    assert echo.connections() == 0


def test_a_reset_by_the_visitor_reaches_the_server(user_jail, port):
    def inside(port):
        listener = listen(port)
        pause()
        peer, _ = listener.accept()
        peer.sendall(b"!")
        return outcome(read_all, peer)

    running = user_jail.start(inside, port, options=["-p", str(port)])
    running.hear()
    running.resume()
    client = dial(port)
    assert client.recv(1) == b"!"
    reset(client)
    assert running.result() == "ECONNRESET"


def test_a_last_reply_arrives_whole_and_the_port_is_then_free(jail, port):
    def inside(port):
        listener = listen(port)
        os.write(1, b"'ready'\n")
        peer, _ = listener.accept()
        peer.sendall(read_all(peer) * 100_000)

    for _ in range(2):
        running = jail.start(inside, port, options=["-p", str(port)])
        running.hear()
        with dial(port) as client:
            client.sendall(b"0123456789")
            client.shutdown(socket.SHUT_WR)
            assert read_all(client) == b"0123456789" * 100_000
        assert running.finish().status == 0
        assert attempt(port) == "ECONNREFUSED"


@pytest.mark.parametrize("address", ["", "0.0.0.0:"])
@pytest.mark.parametrize("allow", [[], ["localhost"]])
def test_from_inside_a_published_port_is_down_until_the_server_is_there(user_jail, port, address, allow):
    def inside(port):
        before = attempt(port)
        with listen(port):
            return before, attempt(port)

    options = ["--publish", f"{address}{port}", "--on-deny", "kill"]
    assert user_jail.call(inside, port, allow=allow, options=options) == ("ECONNREFUSED", "ok")


def tell_clients_their_address(host):
    listener = socket.create_server((host, 3000), family=socket.AF_INET6 if ":" in host else socket.AF_INET,
                                    dualstack_ipv6=host == "::")
    os.write(1, b"'ready'\n")
    while True:
        peer, client = listener.accept()
        far_at_loopback = peer.getsockname()[0] in LOOPBACK and client[0] not in LOOPBACK and host not in LOOPBACK
        exchange(peer, "a far client came in at the loopback" if far_at_loopback else client[0])


@pytest.mark.parametrize("server, far_v4, far_v6, near", [
    ("0.0.0.0", WEB, "198.18.0.3", "127.0.0.1"), ("127.0.0.1", WEB, "198.18.0.3", "127.0.0.1"),
    ("::", f"::ffff:{WEB}", WEB6, "::ffff:127.0.0.1"), ("::1", "fd6a:6169:6c64::3", WEB6, "::1")])
def test_a_client_on_another_machine_never_looks_local(jail, internet, port, server, far_v4, far_v6, near):
    def address_seen(source, host):
        return exchange(socket.create_connection((host, port), source_address=(source, 0)), "")

    options = ["-p", f"0.0.0.0:{port}:3000", "-p", f"[::]:{port}:3000"]
    jail.start(tell_clients_their_address, server, options=options).hear()
    with internet.entered():
        assert [address_seen(WEB, HOST), address_seen(WEB6, HOST6)] == [far_v4, far_v6]
    assert address_seen("127.0.0.1", "127.0.0.1") == near


def ask(*command):
    return subprocess.run(command, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT).stdout


def test_postgresql_asks_another_machine_for_a_password(user_jail, internet, port):
    script = """$1/initdb --no-sync -U postgres -A trust data >/dev/null
        printf 'host all all %s\\n' '127.0.0.1/32 trust' '::1/128 trust' 'all scram-sha-256' >data/pg_hba.conf
        exec $1/postgres -F -D data -h '*' -k ''"""
    user_jail.start(script, max(glob.glob("/usr/lib/postgresql/*/bin")), cwd=services.new_folder(),
                    options=["-p", f"0.0.0.0:{port}:5432"])
    psql = ["psql", "-XAtw", "-U", "postgres", "-p", str(port), "-c", "select current_user", "-h"]
    wait_until(lambda: ask(*psql, "127.0.0.1") == "postgres\n")
    with internet.entered():
        assert "no password supplied" in ask(*psql, HOST)


def test_redis_in_protected_mode_refuses_another_machine(user_jail, internet, port):
    user_jail.start(["redis-server", "--save", "", "--loglevel", "warning"], options=["-p", f"0.0.0.0:{port}:6379"])
    wait_until(lambda: ask("redis-cli", "-p", str(port), "ping") == "PONG\n")
    with internet.entered(), dial(port, HOST) as client:
        assert client.recv(99).startswith(b"-DENIED")
