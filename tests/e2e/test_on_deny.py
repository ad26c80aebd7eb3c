"""--on-deny: a denial can fail the run, or end it before any script acts on it."""
import shutil
from pathlib import Path

import pytest

from world.internet import WEB
from world.jail import Watch, descendants
from world.net import attempt, bind_unix, dial, is_readable, listen, outcome, wait_until
from world.routes import ROUTES, fetch

FAIL, KILL = ["--on-deny", "fail"], ["--on-deny", "kill"]
HEALTH_CHECK = "curl -s localhost:$1 || touch restarted"


@pytest.mark.parametrize("host", ["example.test", "127.0.0.1"])
@pytest.mark.parametrize("route", ROUTES)
def test_each_mode_holds_on_every_route(user_jail, origins, port, route, host):
    def inside(route, host, port):
        return fetch(route, host, port)

    def run(mode, **settings):
        return user_jail.run(inside, route, host, port, options=["--on-deny", mode], **settings)

    origin = origins[WEB if host == "example.test" else host]
    for mode, expected in ("report", (0, "'denied'\n")), ("fail", (123, "'denied'\n")), ("kill", (123, "")):
        done = run(mode)
        assert done[:2] == expected and done.stderr.count("jaild: denied ") == 1, mode
    assert origin.connections() == 0
    assert run("kill", allow=[f"{host}:{port}"]) == (0, f"{origin.host!r}\n", "")


@pytest.mark.parametrize("mode, output", [(FAIL, "1\n"), (KILL, "")], ids=["fail", "kill"])
def test_each_mode_holds_for_a_unix_socket(jail, folder, keep, mode, output):
    path = folder / "socket"
    listener = keep(bind_unix(path))
    script = "nc -zU $1 2>/dev/null; echo $?"
    done = jail.run(script, path, options=mode)
    assert done[:2] == (123, output) and f"--allow unix:{path}" in done.stderr
    assert not is_readable(listener)
    assert jail.run(script, path, options=mode, allow=[f"unix:{path}"]) == (0, "0\n", "")


@pytest.mark.parametrize("ending, status", [("exit 0", 0), ("exit 7", 7), ("kill -TERM $$", -15)])
def test_fail_replaces_the_status_only_after_a_denial(user_jail, echo, ending, status):
    script = f"nc -z localhost $1; echo finished; {ending}"
    assert user_jail.run(script, echo.port, options=FAIL)[:2] == (123, "finished\n")
    assert user_jail.run(script, echo.port, options=FAIL, allow=[echo.rule])[:2] == (status, "finished\n")


def test_kill_never_lets_a_health_check_restart_a_healthy_service(jail, nginx, folder):
    for _ in range(20):  # The shell would have to win a race.
        done = jail.run(HEALTH_CHECK, nginx, options=KILL, cwd=folder)
        assert done[:2] == (123, "") and f"--allow localhost:{nginx}" in done.stderr
    assert not (folder / "restarted").exists()
    assert jail.run(HEALTH_CHECK, nginx, cwd=folder).status == 0
    assert (folder / "restarted").exists(), "without kill, the script takes denied for down"


@pytest.mark.parametrize("is_allowed", [True, False])
def test_kill_lets_a_health_check_restart_a_dead_service(jail, port, folder, is_allowed):
    rules = [f"localhost:{port}"] * is_allowed
    assert jail.run(HEALTH_CHECK, port, options=KILL, allow=rules, cwd=folder) == (0, "", "")
    assert (folder / "restarted").exists()


def test_kill_ends_the_whole_jail_and_nothing_in_it_reacts(jail, echo, folder):
    script = """trap 'touch trapped' EXIT TERM HUP
        setsid -f sh -c 'trap "" TERM HUP; echo 1; exec sleep 3600'
        { read -r; nc -z localhost $1; } | (echo 2 >&3; cat; touch saw-the-end)"""
    running = jail.start("exec 3>&1; " + script, echo.port, options=KILL, cwd=folder)
    assert {running.hear(), running.hear()} == {1, 2}
    everyone = Watch(descendants(running.pid))
    assert running.finish(b"\n").status == 123
    assert everyone.all_ended()
    assert (list(folder.iterdir()), echo.connections()) == ([], 0)


def test_kill_holds_for_a_non_blocking_connect(user_jail, echo):
    def inside(port):
        return attempt(port, blocking=False)

    assert user_jail.run(inside, echo.port, options=KILL)[:2] == (123, "")
    assert user_jail.call(inside, echo.port, options=KILL, allow=[echo.rule]) == "ok"


@pytest.mark.parametrize("mode", [FAIL, KILL], ids=["fail", "kill"])
def test_quiet_does_not_soften_a_mode(user_jail, echo, mode):
    assert user_jail.run("nc -z localhost $1; true", echo.port, options=[*mode, "--quiet"]) == (123, "", "")


def test_ordinary_work_causes_no_denial(jail, folder):
    script = """set -e; git init -q own; cd own; touch file; ls -l . /; id; git status --short; hostname
        getent passwd 54321 || getent group no-such-group || getent hosts localhost"""
    done = jail.run(script, options=KILL, cwd=folder)
    assert (done.status, done.stderr) == (0, "") and "?? file" in done.stdout


def test_the_sockets_that_libc_tries_cause_no_denial(user_jail, keep, request):
    nscd = Path("/run/nscd")  # The world's /run is its own.
    nscd.mkdir()
    request.addfinalizer(lambda: shutil.rmtree(nscd))
    listener = keep(bind_unix(nscd / "socket"))
    done = user_jail.run("id && ls -l / && getent hosts localhost", options=KILL)
    assert (done.status, done.stderr) == (0, "") and not is_readable(listener)
    lookup = user_jail.spawn(["id"])
    assert wait_until(lambda: is_readable(listener)), "outside, libc does ask"
    listener.close()
    assert lookup.finish().status == 0


def test_a_suite_that_polls_for_its_own_server_causes_no_denial(jail, port):
    def inside(port):
        early = [attempt(port, host) for host in ("127.0.0.1", "::1") * 3]
        with listen(port):
            return early, outcome(dial, port, "localhost")

    assert jail.run(inside, port, options=KILL) == (0, repr((["ECONNREFUSED"] * 6, "ok")) + "\n", "")


def test_an_unknown_mode_stops_the_run_and_lists_the_modes(user_jail):
    done = user_jail.start("echo ran", options=["--on-deny", "stop"]).finish(may_fail=True)
    assert done[:2] == (125, "") and all(mode in done.stderr for mode in ("report", "fail", "kill"))
