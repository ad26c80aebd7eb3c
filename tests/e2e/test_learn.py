"""--learn writes the narrowest settings under which the same run passes."""
import contextlib
import json
import os
import re
import signal
import subprocess
from pathlib import Path

import pytest

from world import USER
from world.check import allowed_among, run_check
from world.internet import HOST, OTHER, PRIVATE, WEB
from world.net import attempt, bind_unix, listen, unused_port
from world.routes import ROUTES, fetch
from world.sites import GREETING
from world.talk import pause

NPM_AND_QUERY = """npm install --prefix . --registry https://registry.example.test/npm/ --no-audit \
    --no-update-notifier --fetch-retries 0 --cache cache --silent greeting && cat node_modules/greeting/greeting &&
    psql -h localhost -U postgres -Atc 'select 6 * 7'"""


@pytest.fixture
def policy(folder):
    return folder / "policy.json"


def network(policy):
    """The file's network section, less any empty list."""
    return {key: value for key, value in json.loads(policy.read_text())["network"].items() if value}


def visit(route, hosts, port):
    return [fetch(route, host, port) for host in hosts]


def test_an_npm_install_and_a_query_replay_with_no_denial_and_nothing_more(
        user_jail, dns, site, far_nginx, postgres, redis, folder, policy):
    def build(name, *options):
        (folder / name).mkdir()
        (folder / name).chmod(0o777)
        return user_jail.run(NPM_AND_QUERY, options=options, cwd=folder / name,
                             env={"NODE_EXTRA_CA_CERTS": f"{site}/ca.pem"})

    learned = build("first", "--learn", policy)
    assert learned[:2] == (0, f"{GREETING}\n42\n") and "not enforcing" in learned.stderr
    needed = [f"localhost:{postgres}", "registry.example.test:443"]
    assert network(policy) == {"allowedDomains": needed}
    assert build("again", "--config", policy, "--on-deny", "kill") == (0, learned.stdout, "")

    # The address comes first: once the registry's name has been looked up, it stands for that name.
    others = [f"{WEB}:443", f"localhost:{redis}", "registry.example.test:80", "example.test:443",
              "a.registry.example.test:443", f"{WEB}:80"]
    assert allowed_among(user_jail, needed + others, "--config", policy) == needed
    far_nginx.clear()
    probes = user_jail.run("for to; do jaild probe $to; done", *others, options=["--config", policy])
    assert (probes.stdout.split(), far_nginx.entries()) == (["denied"] * len(others), [])


@pytest.mark.parametrize("route", ROUTES)
def test_every_route_is_learned_and_replays(user_jail, origins, port, policy, route):
    command = visit, route, ["Other.Test.", "::1", WEB, "127.0.0.1"], port
    pages = [OTHER, "::1", WEB, "127.0.0.1"]
    assert user_jail.call(*command, options=["--learn", policy, "--on-deny", "kill"]) == pages
    assert network(policy) == {"allowedDomains": [f"{host}:{port}" for host in (WEB, "localhost", "other.test")]}
    assert user_jail.call(*command, options=["--config", policy, "--on-deny", "kill"]) == pages


def test_a_unix_socket_is_learned_and_its_neighbour_is_not(jail, folder, keep, policy):
    for name in "used", "unused":
        keep(bind_unix(folder / name))
    assert jail.run("jaild probe unix:$1/used", folder, options=["--learn", policy]).stdout == "up\n"
    assert network(policy) == {"allowUnixSockets": [f"{folder}/used"]}
    replay = jail.run("jaild probe unix:$1/used; jaild probe unix:$1/unused", folder, options=["--config", policy])
    assert replay.stdout == "up\ndenied\n"


def test_the_file_is_sorted_and_the_same_whatever_the_order_of_the_run(user_jail, origins, port, folder):
    hosts = ["other.test", "cdn.test", "example.test", "localhost"]
    for name, order in ("one", hosts), ("two", hosts[::-1] * 2):
        user_jail.call(visit, "socket", order, port, options=["--learn", folder / name])
    assert (folder / "one").read_bytes() == (folder / "two").read_bytes()
    assert network(folder / "one") == {"allowedDomains": [f"{host}:{port}" for host in sorted(hosts)]}


def test_the_rules_given_are_kept_and_what_they_cover_is_not_added(user_jail, origins, port, folder, policy):
    (folder / "given").write_text(json.dumps({"network": {"allowLocalPorts": [7], "deniedDomains": ["z.test"]}}))
    given = ["-a", "*.cdn.test", "-a", f"unix:{folder}/", "-d", "ads.cdn.test", "-c", folder / "given"]
    user_jail.call(visit, "socket", ["img.cdn.test", "other.test"], port, env={"JAILD_ALLOW": "unused.test"},
                   options=[*given, "--publish", f"{port + 10000}:80", "--learn", policy])
    assert network(policy) == {
        "allowedDomains": ["*.cdn.test", "localhost:7", f"other.test:{port}", "unused.test"],
        "deniedDomains": ["ads.cdn.test", "z.test"], "allowUnixSockets": [f"{folder}/"],
        "publish": [f"localhost:{port + 10000}:80"]}
    before = policy.read_bytes()
    user_jail.call(visit, "socket", ["other.test"], port, options=["--config", policy, "--learn", policy])
    assert policy.read_bytes() == before


@pytest.mark.parametrize("route", ROUTES)
def test_deny_rules_and_refused_addresses_still_hold(user_jail, origins, port, policy, route):
    hosts = ["ads.cdn.test", "other.test", "loop.test", "self.test", "example.test"]
    pages = user_jail.call(visit, route, hosts, port, deny=["ads.cdn.test", OTHER], options=["--learn", policy])
    assert pages == ["denied"] * 4 + [WEB]
    assert [origins[address].connections() for address in (OTHER, "127.0.0.1", HOST, WEB)] == [0, 0, 0, 1]
    assert network(policy)["allowedDomains"] == [f"example.test:{port}"]


def test_a_named_host_that_was_down_replays_as_down(user_jail, origins, port, policy):
    command = visit, "connect", ["example.test", "missing.test"], port + 10000
    assert user_jail.call(*command, options=["--learn", policy]) == ["down"] * 2
    assert user_jail.call(*command, options=["--config", policy, "--on-deny", "kill"]) == ["down"] * 2


def test_polling_for_the_jails_own_server_learns_nothing(user_jail, port, policy):
    def inside(port):
        early = attempt(port)
        with listen(port):
            return early, attempt(port)

    assert user_jail.call(inside, port, options=["--learn", policy]) == ("ECONNREFUSED", "ok")
    assert network(policy) == {} and run_check(user_jail, "--config", policy).status == 0


@pytest.fixture
def redirected(port, echo):
    """A port with no listener, which a NAT rule of the world leads to `echo`."""
    subprocess.run(["nft", f"""add table ip redirected
        add chain ip redirected out {{ type nat hook output priority -100; }}
        add rule ip redirected out tcp dport {port} redirect to :{echo.port}"""], check=True)
    yield port
    subprocess.run(["nft", "delete table ip redirected"], check=True)


def test_a_localhost_port_that_only_a_nat_rule_serves_is_learned(user_jail, redirected, echo, policy):
    def inside(ports):
        return [attempt(port) for port in ports]

    ports = [redirected, unused_port()]
    assert user_jail.call(inside, ports) == ["ECONNREFUSED"] * 2 and echo.connections() == 0
    assert user_jail.call(inside, ports, options=["--learn", policy]) == ["ok", "ECONNREFUSED"]
    assert network(policy) == {"allowedDomains": [f"localhost:{redirected}"]}
    assert user_jail.call(inside, ports, options=["--config", policy, "--on-deny", "kill"]) == ["ok", "ECONNREFUSED"]
    assert echo.connections() == 2


def test_the_file_is_written_when_the_command_fails(user_jail, echo, policy):
    assert user_jail.run("nc -z localhost $1; exit 3", echo.port, options=["--learn", policy]).status == 3
    assert network(policy) == {"allowedDomains": [echo.rule]}


def connect_and_wait(port):
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    pause(attempt(port))


@pytest.mark.parametrize("send", [os.kill, os.killpg], ids=["to-jaild", "to-the-group"])
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP], ids=lambda number: number.name)
def test_the_file_is_written_when_the_run_is_interrupted(user_jail, echo, policy, number, send):
    running = user_jail.start(connect_and_wait, echo.port, options=["--learn", policy])
    assert running.hear() == "ok"
    send(running.pid, number)
    assert running.wait() == -number
    assert network(policy) == {"allowedDomains": [echo.rule]}


def test_the_old_file_stays_whole_until_the_new_one_replaces_it(user_jail, echo, folder, policy):
    policy.write_text("{}")
    with policy.open() as reader:
        running = user_jail.start(connect_and_wait, echo.port, options=["--learn", policy])
        assert (running.hear(), policy.read_text()) == ("ok", "{}")
        assert running.finish().status == 0
        assert reader.read() == "{}"
    assert network(policy) == {"allowedDomains": [echo.rule]} and list(folder.iterdir()) == [policy]


@pytest.mark.parametrize("name", ["missing/policy.json", "."])
def test_a_file_that_cannot_be_written_stops_the_run(user_jail, folder, name):
    done = user_jail.start("echo ran", options=["--learn", folder / name]).finish(may_fail=True)
    assert done[:2] == (125, "") and str(folder / name) in done.stderr


def test_a_file_that_cannot_be_written_at_the_end_fails_the_run(user_jail, folder):
    done = user_jail.start(["rmdir", folder], options=["--learn", folder / "policy.json"]).finish(may_fail=True)
    assert done.status == 125 and "cannot write" in done.stderr


@pytest.mark.parametrize("old, key", [({"hooks": {}, "sandbox": {"network": {}}}, "hooks"),
                                      ({"network": {"parentProxy": {}}}, "parentProxy"),
                                      ({"network": {"allowLocalBinding": True}}, "allowLocalBinding"),
                                      ({"network": {"allowedDomains": ["a b"]}}, "not a rule")])
def test_a_file_with_other_settings_is_not_replaced(user_jail, policy, old, key):
    policy.write_text(json.dumps(old))
    done = user_jail.start(["echo", "ran"], options=["--learn", policy]).finish(may_fail=True)
    assert (done.status, done.stdout) == (125, "") and key in done.stderr
    assert json.loads(policy.read_text()) == old


@pytest.mark.parametrize("old, cause", [
    (b'{"hooks": {}, "network": {},}', "trailing comma"), (b'// mine\n{"hooks": {}}', "comments"),
    ('{"hooks": {}}'.encode("utf-16"), "UTF-8"), (b'{"hooks": {', "not JSON"), (b"[1]", "a list"),
    (b"all: build\n", "not JSON"), (b" " * (4 << 20) + b"{}", "too large")], ids=lambda value: str(value)[-12:])
def test_a_file_that_cannot_be_understood_is_not_replaced(user_jail, policy, old, cause):
    policy.write_bytes(old)
    done = user_jail.start(["echo", "ran"], options=["--learn", policy]).finish(may_fail=True)
    assert (done.status, done.stdout) == (125, "") and cause in done.stderr and policy.read_bytes() == old


def test_a_file_that_cannot_be_read_is_not_replaced_and_an_empty_one_is(user_jail, policy):
    policy.touch(0o600)
    assert user_jail.start(["true"], options=["--learn", policy]).finish(may_fail=True).status == 125
    policy.chmod(0o644)
    assert user_jail.run(["true"], options=["--learn", policy]).status == 0 and network(policy) == {}


def test_old_rules_are_never_merged_and_those_dropped_are_named(user_jail, echo, policy):
    old = {"allowLocalPorts": [echo.port], "allowedDomains": ["old.test"], "deniedDomains": ["ads.test"],
           "publish": [3000]}
    policy.write_text(json.dumps({"network": old}))
    command = ["nc", "-z", "127.0.0.1", echo.port]
    assert "lost" not in user_jail.run(command, options=["--config", policy, "--learn", policy]).stderr
    done = user_jail.run(command, options=["--learn", policy])
    assert "lost 3 of its old rules (deny ads.test, allow old.test, publish localhost:3000:3000)" in done.stderr
    assert network(policy) == {"allowedDomains": [echo.rule]}


@pytest.mark.parametrize("script, place", [("mv out moved; ln -s ../roots out", "moved"),
                                           ("ln -sf ../../roots/p.json ../../roots/log out/", "out")])
def test_the_command_cannot_redirect_what_root_writes_for_it(root_jail, folder, echo, script, place):
    for name in "work", "work/out", "roots":
        (folder / name).mkdir()
        (folder / name).chmod(0o755 if name == "roots" else 0o777)
    for name in "p.json", "log":
        (folder / "roots" / name).write_text("root's")
    options = ["--user", USER, "--learn", "out/p.json", "--log", "out/log"]
    assert root_jail.run(f"{script} && nc -z 127.0.0.1 $1", echo.port, options=options, cwd=folder / "work").status == 0
    assert [path.read_text() for path in (folder / "roots").iterdir()] == ["root's"] * 2
    assert network(folder / "work" / place / "p.json") == {"allowedDomains": [echo.rule]}


@pytest.mark.parametrize("remake, status", [("mkdir out", 0), ("ln -s roots out", 125), ("mv roots out", 125)])
def test_a_folder_that_the_command_makes_anew_gets_the_file_and_no_other_does(root_jail, folder, remake, status):
    for name in "out", "roots":
        (folder / name).mkdir()
    running = root_jail.start(f"rmdir out && {remake}", options=["--user", USER, "--learn", "out/p.json"], cwd=folder)
    assert running.finish(may_fail=True).status == status
    assert (folder / "out/p.json").exists() == (status == 0)


@pytest.mark.parametrize("address, host", [("127.0.0.1", "localhost"), (PRIVATE, PRIVATE)])
def test_the_ephemeral_range_is_suggested_and_written_only_when_given(
        user_jail, internet, serve, policy, address, host):
    whole = host + ":" + "-".join(Path("/proc/sys/net/ipv4/ip_local_port_range").read_text().split())
    with internet.entered() if address == PRIVATE else contextlib.nullcontext():
        fixed, picked = serve(address), [serve(address, 0), serve(address, 0)]

    def learn(servers, allow=()):
        script = "; ".join(f"nc -z {address} {server.port}" for server in servers)
        done = user_jail.run(script, allow=allow, options=["--learn", policy])
        return re.findall(r"ephemeral.* --allow (\S+)", done.stderr), set(network(policy)["allowedDomains"])

    assert learn([fixed]) == ([], {f"{host}:{fixed.port}"})
    assert learn(picked) == ([whole], {f"{host}:{server.port}" for server in picked})
    assert learn(picked, allow=[whole]) == ([], {whole})
