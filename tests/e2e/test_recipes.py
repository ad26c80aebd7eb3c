"""Runs the shell blocks of docs/recipes.md, so that the page cannot drift. tests/docker runs those for Docker again."""
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from world import UID, services
from world.internet import DNS, HOST
from world.net import DEADLINE, bind_unix, listen, port_of
from world.sites import GREETING

PAGE = Path(__file__).parents[2] / "docs/recipes.md"
BLOCKS = {section.partition("\n")[0]: re.findall(r"(?ms)^```sh\n(.*?)^```", section)
          for section in PAGE.read_text().split("\n## ")[1:]}
RAILS, COMPOSE, TESTCONTAINERS, HEALTH, LEARN = BLOCKS.values()  # Each test unpacks its own, so none goes unrun.
QUERY = "psql -h {} -U postgres -Atc 'select 6 * 7'"


class Project:
    """A user's folder, in which blocks run."""

    def __init__(self, jails, folder):
        self._jails, self.folder = jails, folder

    def script(self, name, text):
        (self.folder / name).write_text(f"#!/bin/sh -e\n{text}\n")
        (self.folder / name).chmod(0o755)

    def start(self, block, **env):
        return self._jails.spawn(["sh", "-ec", block], cwd=self.folder, env={"HOME": str(self.folder), **env})

    def run(self, block, **env):
        return self.start(block, **env).finish()


@pytest.fixture
def project(user_jail, folder):
    return Project(user_jail, folder)


def without(rule, block):
    assert f"--allow {rule} " in block
    return block.replace(f"--allow {rule} ", "")


def test_a_rails_suite_passes_with_one_rule_and_names_it_when_it_is_missing(project, postgres):
    [block] = RAILS
    shutil.copytree(Path(__file__).with_name("rails_app"), project.folder, dirs_exist_ok=True)
    subprocess.run(["chown", "-R", f"{UID}:{UID}", project.folder], check=True)
    psql = ["psql", "-h", "localhost", "-U", "postgres", "-Atc"]
    subprocess.run([*psql, "create database notebook_test"], check=True)

    def tables():
        return subprocess.check_output([*psql, "select count(*) from pg_tables where tablename = 'notes'",
                                        "notebook_test"], text=True)

    denied = project.run(without("localhost:5432", block))
    assert denied.status == 1 and tables() == "0\n"
    assert re.findall(r"(?m)^jaild: .*(--allow .*)", denied.stderr) == ["--allow localhost:5432"], denied.stderr

    allowed = project.run(block)
    assert allowed.status == 0 and "jaild:" not in allowed.stderr, allowed
    assert "2 runs, 2 assertions, 0 failures, 0 errors, 0 skips" in allowed.stdout and tables() == "1\n"


def test_compose_services_are_reached_by_their_published_ports(project, postgres, redis):
    block, _ = COMPOSE
    project.script("run-tests", QUERY.format("localhost") + "; redis-cli ping")
    assert project.run(block) == (0, "up\nup\n42\nPONG\n", "")
    assert project.run(without("localhost:6379", block))[:2] == (123, "up\ndenied\n")


def test_a_compose_service_is_reached_by_its_name(project, far_postgres, dns, etc):
    _, block = COMPOSE
    etc("resolv.conf", f"nameserver {DNS}\nsearch example.test\n")
    project.script("run-tests", QUERY.format("db"))
    far_postgres.clear()
    denied = project.run(without("db:5432", block))
    assert denied.status != 0 and far_postgres.entries() == []
    [suggested] = re.findall(r"--allow (\S+)", denied.stderr)
    assert project.run(block) == project.run(block.replace("db:5432", suggested)) == (0, "42\n", "")
    assert far_postgres.entries() == [HOST] * 2


def test_testcontainers_reaches_a_port_that_is_chosen_after_the_jail_starts(project, redis, keep, request):
    block, _ = TESTCONTAINERS  # The other needs a real container.
    path = Path("/run/docker.sock")  # The world's /run is its own.
    engine = keep(bind_unix(path))
    request.addfinalizer(path.unlink)
    engine.settimeout(DEADLINE)
    project.script("run-tests", f"""redis-cli -p "$(nc -dU /var/run/docker.sock)" ping
                                    jaild probe localhost:{redis}""")
    running = project.start(block)
    client, _ = engine.accept()
    with listen(0) as chooser:
        port = port_of(chooser)
    with services.redis(port):
        with client:
            client.sendall(b"%d" % port)
        done = running.finish()
    assert done[:2] == (123, "PONG\ndenied\n") and done.stderr.count("jaild: ") == 1


def test_a_health_check_restarts_only_what_is_down(project, nginx, port):
    by_probe, by_kill = HEALTH
    project.script("restart-app", "echo restarted")
    project.script("check", by_probe)
    assert project.run("./check") == (0, "up\n", "")
    assert project.run(f"jaild run --allow localhost:{nginx} ./check") == (0, "up\n", "")
    assert project.run("jaild run ./check")[:2] == (123, "denied\n")
    assert project.run(by_kill)[:2] == (123, "")

    # The same blocks, for a port on which the app is not running.
    project.script("check", by_probe.replace(str(nginx), str(port)))
    assert project.run("./check") == project.run("jaild run ./check") == (0, "down\nrestarted\n", "")
    assert project.run(by_kill.replace(str(nginx), str(port))) == (0, "restarted\n", "")


def test_a_learned_policy_can_be_reviewed_and_enforced(project, dns, site, far_nginx, postgres, redis):
    learn, review, enforce = LEARN
    (project.folder / "package.json").write_text('{"dependencies": {"greeting": "1.0.0"}}')
    (project.folder / ".npmrc").write_text(f"registry=https://registry.example.test/npm/\ncafile={site}/ca.pem\n"
                                           "audit=false\nupdate-notifier=false\nloglevel=silent\n")
    tests = "cat node_modules/greeting/greeting; " + QUERY.format("localhost")
    project.script("run-tests", tests)
    output = f"{GREETING}\n42\n"
    assert project.run(learn)[:2] == (0, output)
    assert project.run(review) == (0, "allow localhost:5432\nallow registry.example.test:443\n", "")

    project.run("rm -r node_modules package-lock.json .npm")
    assert project.run(enforce) == (0, output, "")
    project.script("run-tests", tests + "; redis-cli ping || true")
    grown = project.run(enforce)
    assert grown[:2] == (123, output) and f"--allow localhost:{redis}" in grown.stderr
