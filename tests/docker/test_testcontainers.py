"""The recipes for Testcontainers, with its real library for Node."""
import json
import re
import shutil

import pytest

from world import UID, services
from world.docker import CHECKOUT, GATEWAY, blocks_of
from world.docker_images import POSTGRES, POSTGRES_READY, TOOLS

ON_HOST, IN_DEV_CONTAINER = blocks_of("recipes.md", "Testcontainers")
SUITE = f"""#!/usr/bin/env node
process.env.TESTCONTAINERS_RYUK_DISABLED = "true"; // Its image is only in a registry.
const {{ GenericContainer, Wait }} = require("testcontainers");
const {{ spawnSync }} = require("child_process");
new GenericContainer("{POSTGRES}").withExposedPorts(5432).withWaitStrategy(Wait.forLogMessage("{POSTGRES_READY}"))
    .start().then(db => process.exit(spawnSync(
        "psql", ["-h", db.getHost(), "-p", db.getMappedPort(5432), "-U", "postgres", "-Atc", "select 6 * 7"],
        {{ stdio: "inherit" }}).status));
"""


@pytest.fixture(scope="session")
def project():
    made = services.new_folder()
    shutil.copytree(CHECKOUT / "build/peers/testcontainers/node_modules", made / "node_modules", symlinks=True)
    (made / "run-tests").write_text(SUITE)
    (made / "run-tests").chmod(0o755)
    return made


@pytest.fixture
def in_dev_container(docker, project, jaild_in_container):
    return lambda script: docker.run(*jaild_in_container, "--volume=/run/docker.sock:/var/run/docker.sock",
                                     f"--volume={project}:/src", "--workdir=/src", f"--user={UID}:{UID}", TOOLS,
                                     "sh", "-ec", script)


def connections(docker):
    return sum(docker.output(db).count("connection authorized")
               for db in docker("ps", "--quiet", f"--filter=ancestor={POSTGRES}").split())


def test_the_recipe_for_the_host_needs_its_range_and_no_more(docker, user_jail, project):
    def on_host(script):
        """These tests may run in a container themselves, and the library would then dial the gateway."""
        return user_jail.spawn(["env", "TESTCONTAINERS_HOST_OVERRIDE=localhost", "sh", "-ec", script],
                               cwd=project).finish()

    denied = on_host(re.sub(r"--allow localhost:\S+", "", ON_HOST))
    assert "jaild: denied localhost:" in denied.stderr and connections(docker) == 0, denied
    assert on_host(ON_HOST) == (0, "42\n", "")
    assert connections(docker) == 1


def test_a_dev_container_needs_the_recipe_that_names_the_gateway(docker, in_dev_container):
    denied = in_dev_container(ON_HOST)
    assert f"jaild: denied {GATEWAY}:" in denied.stderr and connections(docker) == 0, denied
    assert in_dev_container(IN_DEV_CONTAINER) == (0, "42\n", "")
    assert connections(docker) == 1


def test_learning_suggests_the_range_under_which_the_next_run_passes(in_dev_container, project):
    learned = in_dev_container("jaild run --learn jaild.json -- ./run-tests")
    [single] = json.loads((project / "jaild.json").read_text())["network"]["allowedDomains"]
    assert learned[:2] == (0, "42\n") and re.fullmatch(rf"{GATEWAY}:\d+", single)
    [advice] = re.findall(r"ephemeral.* (--allow \S+)", learned.stderr)
    assert advice in IN_DEV_CONTAINER
    assert in_dev_container(f"jaild run --config jaild.json {advice} -- ./run-tests") == (0, "42\n", "")
