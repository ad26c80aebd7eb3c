"""A published port is open only while its server listens, and a port of a range is claimed only then."""
import os
import shutil
import socket
import urllib.request
from pathlib import Path

import pytest

from world.echo import Echo
from world.init import mount
from world.net import attempt, dial, exchange, listen, outcome, unused_port, wait_until
from world.services import new_folder
from world.talk import pause


def serve_in_turns(port, host="127.0.0.1"):
    """Pauses with no server, with one, with none and with one again."""
    for _ in range(2):
        pause()
        with listen(port, host) as listener:
            pause()
            listener.accept()[0].sendall(b"hello")


def serve_all(*ports):
    servers = [Echo(port, "127.0.0.1", greeting="inside:") for port in ports]
    pause()
    return [server.connections() for server in servers]


def take_as_most_servers_do(port):
    with socket.socket() as sock:
        sock.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        return outcome(sock.bind, ("127.0.0.1", port))


def around(port):
    return f"{port - 100}-{port + 100}"


@pytest.mark.parametrize("host", ["127.0.0.1", "::"])
@pytest.mark.parametrize("spell, when_idle", [(str, "EADDRINUSE"), (around, "ok"), ("0.0.0.0:{}".format, "EADDRINUSE")],
                         ids=["port", "range", "address"])
def test_the_port_refuses_unless_its_server_listens(jail, port, host, spell, when_idle):
    running = jail.start(serve_in_turns, port, host, options=["-p", spell(port)])
    for _ in range(2):
        running.hear()
        wait_until(lambda: take_as_most_servers_do(port) == when_idle and not is_listening(port))
        assert attempt(port) == "ECONNREFUSED"
        running.resume()
        running.hear()
        with dial(port) as client:  # with no wait: the port is open by the time that listen() returns
            running.resume()
            assert client.recv(9) == b"hello"
    assert running.finish() == (0, "None\n", "")


def is_listening(port):
    """Without a connect, which would itself show jaild that the server has gone."""
    rows = map(str.split, Path("/proc/net/tcp").read_text().splitlines())
    return any(row[1].endswith(f":{port:04X}") and row[3] == "0A" for row in rows)


def test_a_range_holds_its_ends_and_no_more(user_jail):
    ports = [unused_port() for _ in range(4)]
    running = user_jail.start(serve_all, *ports, options=["-p", f"{ports[1]}-{ports[2]}"])
    running.hear()
    assert [attempt(ports[0]), attempt(ports[3])] == ["ECONNREFUSED"] * 2
    assert [exchange(dial(ports[1]), ""), exchange(dial(ports[2], "::1"), "")] == ["inside:"] * 2
    running.resume()
    assert running.result() == [0, 1, 1, 0]


def test_a_range_claims_a_port_that_is_also_published_on_another_address(user_jail, port):
    running = user_jail.start(serve_all, port, options=["-p", f"127.0.0.5:{port}", "-p", around(port)])
    running.hear()
    assert [exchange(dial(port, host), "") for host in ("127.0.0.5", "127.0.0.1")] == ["inside:"] * 2
    running.resume()
    assert running.finish() == (0, "[2]\n", "")


def test_a_port_that_is_taken_or_allowed_is_left_alone_and_named(user_jail, echo):
    allowed, free = unused_port(), unused_port()
    running = user_jail.start(serve_all, echo.port, allowed, free, allow=[f"localhost:{allowed}"],
                              options=["-p", around(free)])
    running.hear()
    assert [exchange(dial(echo.port), "x"), attempt(allowed), exchange(dial(free), "")] == [
        "x", "ECONNREFUSED", "inside:"]
    running.resume()
    done = running.finish()
    assert done.stdout == "[0, 0, 1]\n"
    taken, covered = done.stderr.splitlines()
    assert f"port {echo.port}: that port of the host is taken" in taken and f"rule localhost:{allowed}" in covered


def test_a_range_does_not_hide_the_hosts_servers_or_make_an_ended_one_look_denied(user_jail, echo, port):
    def inside(port, echo_port):
        seen = set()
        for _ in range(100):
            listen(port).close()
            seen.add(attempt(port))
        return seen, attempt(echo_port)

    assert user_jail.call(inside, port, echo.port, options=["-p", around(port)]) == ({"ECONNREFUSED"}, "EACCES")


def test_a_named_jail_publishes_a_range_for_running_servers_and_gives_way_to_a_new_rule(named, port):
    jail = named()
    running = jail.start(serve_all, port)
    running.hear()
    assert attempt(port) == "ECONNREFUSED"
    assert jail.ask("publish", around(port)).status == 0
    assert exchange(dial(port), "") == "inside:" and jail.status()["publish"] == [f"localhost:{around(port)}"]
    jail.ask("allow", f"localhost:{port}")
    assert attempt(port) == "ECONNREFUSED"
    jail.ask("forget", f"localhost:{port}")
    assert exchange(dial(port), "") == "inside:"


def test_the_variable_merges_with_the_flag(user_jail):
    ports = [unused_port() for _ in range(3)]
    running = user_jail.start(serve_all, *ports, options=["-p", str(ports[0])],
                              prefix=["env", f"JAILD_PUBLISH={ports[1]}, {ports[2]}-{ports[2]}"])
    running.hear()
    assert [exchange(dial(port), "") for port in ports] == ["inside:"] * 3


@pytest.mark.parametrize("value, message", [
    ("9-3", "FIRST-LAST"), ("3000-3010:80", "FIRST-LAST"), ("3000-", "FIRST-LAST"),
    ("192.0.2.250:3000-3010", "an address of this machine")])
def test_a_bad_range_stops_the_run(user_jail, value, message):
    done = user_jail.start("echo ran", prefix=["env", f"JAILD_PUBLISH={value}"]).finish(may_fail=True)
    assert done[:2] == (125, "") and message in done.stderr


def test_listen_and_bind_give_what_they_give_outside(user_jail, folder):
    def survey():
        path, tcp, taken = socket.socket(socket.AF_UNIX), socket.socket(), listen(0)
        path.bind(f"\0{os.getpid()}")
        path.listen()
        client = socket.socket(socket.AF_UNIX)
        client.connect(path.getsockname())
        pid = int.from_bytes(client.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 4), "little")
        return (pid == os.getpid(), outcome(tcp.bind, taken.getsockname()), outcome(tcp.listen), outcome(tcp.listen),
                outcome(dial(taken.getsockname()[1]).listen), outcome(socket.socket(type=socket.SOCK_DGRAM).listen))

    assert user_jail.call(survey, allow=["udp:localhost:9"], options=["-p", "9-10"]) == survey()


def test_the_server_of_a_program_that_cannot_be_read_is_found_too(user_jail, folder, port):
    Path(shutil.copy("/usr/bin/nc", folder)).chmod(0o111)
    user_jail.start([folder / "nc", "-lk", "127.0.0.1", str(port)], options=["-p", str(port)])
    wait_until(lambda: attempt(port) == "ok")


def test_vite_is_seen_from_the_host_with_no_other_setting(user_jail, folder):
    modules = new_folder() / "node_modules"
    modules.mkdir()
    mount("--bind", "-o", "ro", Path(__file__).parents[2] / "build/peers/node_modules", modules)
    (folder / "index.html").write_text("<p>made inside</p>")
    running = user_jail.start(["node", modules / "vite/bin/vite.js"], options=["-p", "3000-9999"], cwd=folder)
    wait_until(lambda: b"5173" in running.stdout.readline())
    assert b"made inside" in urllib.request.urlopen("http://localhost:5173/").read()
