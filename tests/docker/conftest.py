"""Tests against a real Docker Engine. The binary under test must be static, since it is also put into images."""
import shutil
import subprocess

import pytest

from e2e.conftest import (deadline, dns, dnsmasq, echo, etc, far_echo, far_nginx, folder, internet,  # noqa: F401
                          jail, keep, named, port, pytest_configure, pytest_make_collect_report,
                          pytest_runtest_makereport, root_jail, serve, site, user_jail)
from world import JAILD, docker_images, services
from world.docker import CHECKOUT, engine


@pytest.fixture(scope="session", params=["proxy", "no-proxy"])
def dockerd(request):
    with engine(has_proxy=request.param == "proxy") as client:
        docker_images.import_missing(client)
        yield client


@pytest.fixture
def docker(dockerd):
    """Runs the test twice: with Docker's userland proxy on and off. Its containers are removed afterwards."""
    yield dockerd
    dockerd.clear()


@pytest.fixture
def postgres_container(docker):
    """The id of a PostgreSQL container that is ready. docker.host_port(id, 5432) is its port on localhost."""
    container = docker.start("--publish=5432", docker_images.POSTGRES)
    docker.wait_for_output(container, docker_images.POSTGRES_READY)
    return container


@pytest.fixture(scope="session")
def examples(dockerd):
    """A copy of packaging/container, with the binary under test and jaild-seccomp.json, as the manual has them."""
    copy = services.new_folder()
    shutil.copytree(CHECKOUT / "packaging/container", copy, dirs_exist_ok=True)
    shutil.copy(JAILD, copy)
    with (copy / "jaild-seccomp.json").open("w") as profile:
        subprocess.run([copy / "jaild-seccomp-profile", "--from-docker", docker_images.TOOLS], stdout=profile,
                       check=True)
    return copy


@pytest.fixture
def jaild_in_container(examples):
    """The options of `docker run` that let any image run jaild."""
    return [f"--volume={JAILD}:/usr/local/bin/jaild:ro", f"--security-opt=seccomp={examples}/jaild-seccomp.json"]
