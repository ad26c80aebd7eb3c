"""Denial reports stay short, and give only advice that helps. test_denial_line.py has the plain line."""
import os
import re
import signal
import time
from pathlib import Path

import pytest

from world.internet import OTHER, WEB
from world.net import attempt, listen
from world.routes import CURL_ROUTES, ROUTES, fetch
from world.talk import pause

CAP, WINDOW_SECONDS = 20, 5
HIDE = ["--hide-host-ports"]


def fetch_one(route, host, port):
    return fetch(route, host, port)


@pytest.mark.parametrize("count, closing", [(CAP, []), (CAP + 1, ["1"]), (CAP + 30, ["30"])])
def test_lines_stop_at_the_cap_and_the_rest_are_counted(user_jail, count, closing):
    def inside(ports):
        return {attempt(port, host) for _ in range(2) for port in ports for host in ("::1", "127.0.0.1")}

    ports = list(range(1000, 1000 + count))
    done = user_jail.run(inside, ports, options=HIDE)
    lines = done.stderr.splitlines()
    assert done.stdout == "{'EACCES'}\n"
    assert [line.split()[2] for line in lines[:CAP]] == [f"localhost:{port}" for port in ports[:CAP]]
    assert [re.match(r"jaild: denied (\d+) more destination", line)[1] for line in lines[CAP:]] == closing


def test_a_client_that_tries_both_families_is_one_denial(user_jail, echo):
    done = user_jail.run(["curl", "-sv", echo.rule])
    assert len(set(re.findall(r"Trying (\S+)", done.stderr))) == 2
    assert done.stderr.count("jaild: ") == 1 and echo.connections() == 0


@pytest.mark.parametrize("flags", CURL_ROUTES.values(), ids=CURL_ROUTES)
def test_requests_each_name_their_own_program(user_jail, origins, folder, port, flags):
    script = f"""for name in one two three; do
        ln -s "$(command -v curl)" $name; ./$name -sf {flags} $name.test:$1 & done; wait"""
    errors = user_jail.run(script, port, cwd=folder).stderr
    assert sorted(re.findall(r"denied (\w+)\.test:\d+ to (\w+);", errors)) == [
        (name, name) for name in ("one", "three", "two")]


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("host, rule", [("other.test", "*.test:{port}"), ("127.0.0.1", "localhost:{port}")])
def test_a_denial_by_a_deny_rule_names_it_and_suggests_no_flag(user_jail, origins, port, route, host, rule):
    rule = rule.format(port=port)
    done = user_jail.run(fetch_one, route, host, port, allow=[host], deny=[rule])
    [line] = done.stderr.splitlines()
    assert done.stdout == "'denied'\n" and line.endswith(f"; the deny rule {rule} covers it") and "--allow" not in line
    assert not any(origin.connections() for origin in origins.values())


@pytest.mark.parametrize("route", ROUTES)
def test_a_denial_by_a_resolved_address_names_it_and_suggests_no_flag(user_jail, origins, port, route):
    done = user_jail.run(fetch_one, route, "other.test", port, allow=["other.test"], deny=["192.0.2.8/29"])
    [line] = done.stderr.splitlines()
    assert done.stdout == "'denied'\n" and f"other.test:{port}" in line and OTHER in line and "--allow" not in line
    assert origins[OTHER].connections() == 0


@pytest.mark.parametrize("route", ROUTES)
def test_a_name_that_resolves_to_loopback_gets_advice_that_works(user_jail, origins, port, route):
    done = user_jail.run(fetch_one, route, "loop.test", port, allow=["loop.test"])
    [line] = done.stderr.splitlines()
    assert done.stdout == "'denied'\n" and "127.0.0.1" in line and origins["127.0.0.1"].connections() == 0
    rules = ["loop.test", *re.findall(r"--allow (\S+)", line)]
    assert user_jail.run(fetch_one, route, "loop.test", port, allow=rules) == (0, "'127.0.0.1'\n", "")


def private_kib(pid):
    return int(re.search(r"RssAnon:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1])


def test_100_000_denials_leave_stderr_short_and_memory_flat(user_jail, internet):
    def inside():
        for host, ports in (WEB, range(1, 10_001)), (WEB, range(10_001, 50_001)), (OTHER, range(1, 50_001)):
            pause({attempt(port, host) for port in ports})

    # AddressSanitizer would otherwise hold on to freed memory.
    sanitizer = os.environ["ASAN_OPTIONS"] + ":quarantine_size_mb=0:thread_local_quarantine_size_kb=0"
    began = time.monotonic()
    running = user_jail.start(inside, env={"ASAN_OPTIONS": sanitizer + ":detect_stack_use_after_return=0"})
    samples = []
    for _ in range(3):
        assert running.hear() == {"EACCES"}
        samples.append({name: private_kib(running.pid_of(name)) for name in ("jaild", "nsbridge", "jaild-gate")})
        running.resume()
    errors = running.finish().stderr
    windows = (time.monotonic() - began) // WINDOW_SECONDS + 1
    print("KiB after 10,000, 50,000 and 100,000 distinct destinations:", *samples, sep="\n")
    assert CAP < len(errors.splitlines()) <= (CAP + 1) * windows
    assert re.search(r"jaild: denied (at least )?\d+ more destinations", errors)
    # The smallest allocation, if kept for each denial, would add more than twice this.
    assert all(samples[-1][name] - kib < 1024 for name, kib in samples[0].items()), samples


def test_run_names_a_server_that_it_kills_at_the_end(user_jail, port):
    def inside(port):
        server = listen(port)
        for keeps_it in True, False:
            if not keeps_it:
                server.close()
            if os.fork() == 0:
                signal.pause()

    done = user_jail.run(inside, port)
    [line] = done.stderr.splitlines()
    assert done.status == 0 and line.startswith(f"jaild: killed python3, which was still listening on port {port}; ")
    assert user_jail.run(inside, port, options=["-q"]) == (0, "None\n", "")
