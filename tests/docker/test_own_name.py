"""A container that dials itself by a name that only Docker's nameserver knows."""
import ast
import json

import pytest

from world import LIB
from world.docker_images import TOOLS

INSIDE, OUTSIDE, UNUSED = 8000, 8001, 8002
ADDRESS = "10.77.1.2"
SERVE = "mkdir /srv/{0}; echo -n {0} >/srv/{0}/index.html; httpd -p {1} -h /srv/{0}"
FETCH = "from world.routes import *; print([fetch_by_all('app', port) for port in {}])"


@pytest.fixture
def fetch(docker, jaild_in_container, folder):
    """fetch(options) gives what every route finds at three ports of the container `app`: one that a server in the
    jail has, one that a server beside the jail has, and an unused one."""
    docker("network", "create", "--subnet=10.77.1.0/24", "backend")

    def run(options, ports=(INSIDE, OUTSIDE, UNUSED)):
        jailed = f'{SERVE.format("inside", INSIDE)}; python3 -c "{FETCH.format(ports)}"'
        done = docker.run("--rm", "--name=app", "--network=backend", f"--ip={ADDRESS}", *jaild_in_container,
                          f"--volume={LIB}:/lib/tests", "--env=PYTHONPATH=/lib/tests", f"--volume={folder}:/out", TOOLS,
                          "sh", "-ec", f'{SERVE.format("outside", OUTSIDE)}; jaild run {options} -- sh -ec "$0"',
                          jailed)
        assert done.status == 0, done
        return ast.literal_eval(done.stdout)

    return run


def test_a_rule_for_the_name_reaches_the_jails_own_server_and_none_beside_the_jail(fetch):
    assert fetch("") == ["denied"] * 3
    assert fetch("--allow app") == ["inside", "denied", "down"]
    assert fetch(f"--allow app:{INSIDE}", [INSIDE, OUTSIDE]) == ["inside", "denied"]


def test_a_server_beside_the_jail_needs_a_rule_for_the_address_and_a_deny_rule_for_the_name_wins(fetch):
    assert fetch(f"--allow app --allow {ADDRESS}") == ["inside", "outside", "down"]
    assert fetch(f"--allow app --allow {ADDRESS} --deny app:{OUTSIDE}", [OUTSIDE]) == ["denied"]


def test_the_name_is_learned(fetch, folder):
    assert fetch("--learn /out/jaild.json", [INSIDE]) == fetch("--config /out/jaild.json", [INSIDE]) == ["inside"]
    assert json.loads((folder / "jaild.json").read_text())["network"]["allowedDomains"] == [f"app:{INSIDE}"]
