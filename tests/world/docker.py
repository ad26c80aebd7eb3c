"""A real Docker Engine in the world, and its client."""
import contextlib
import json
import re
import shutil
import subprocess
from pathlib import Path

from world import BIN, HOME, USER, docker_daemon
from world.jail import Result
from world.net import wait_until

CHECKOUT = Path(__file__).parents[2]
UNPACKED = CHECKOUT / "build/peers/docker"
PROGRAMS = ["docker", "dockerd", "docker-proxy", "docker-init", "containerd", "containerd-shim-runc-v2"]
STATE = Path(HOME, "docker")
GATEWAY = "172.17.0.1"  # Docker's usual one.


def blocks_of(page, heading):
    """The shell blocks in one section of a page of docs/."""
    section = (CHECKOUT / "docs" / page).read_text().split(f"\n## {heading}\n")[1].split("\n## ")[0]
    return re.findall(r"(?ms)^```sh\n(.*?)^```", section)


class Docker:
    """docker("ps", "-q") runs the client as root, and returns its output."""

    def __init__(self, has_proxy):
        self.has_proxy = has_proxy

    def __call__(self, *args, **settings):
        return subprocess.run(["docker", *map(str, args)], check=True, stdout=subprocess.PIPE, text=True,
                              **settings).stdout.strip()

    def start(self, *args):
        """Starts a container in the background, and returns its id."""
        return self("run", "--detach", "--pull=never", *args)

    def run(self, *args):
        """Runs a container to its end."""
        done = subprocess.run(["docker", "run", "--pull=never", *map(str, args)], capture_output=True, text=True)
        return Result(done.returncode, done.stdout, done.stderr)

    def inspect(self, name):
        return json.loads(self("inspect", name))[0]

    def host_port(self, container, port):
        return int(self.inspect(container)["NetworkSettings"]["Ports"][f"{port}/tcp"][0]["HostPort"])

    def output(self, container):
        """What the container has written to stdout and stderr."""
        return self("logs", container, stderr=subprocess.STDOUT)

    def wait_for_output(self, container, text):
        wait_until(lambda: text in self.output(container) or not self.inspect(container)["State"]["Running"])
        assert text in self.output(container), self.output(container)

    def clear(self):
        """Removes all containers and networks. The images stay."""
        if containers := self("ps", "--all", "--quiet").split():
            self("rm", "--force", *containers)
        self("network", "prune", "--force")


def install():
    """Copies the programs to the world's PATH, since the ordinary user may be unable to enter the checkout."""
    for name in PROGRAMS:
        found = list(UNPACKED.glob(f"usr/*bin/{name}"))
        assert found, f"{name} is missing: run tests/fetch docker"
        shutil.copy(found[0], BIN)


@contextlib.contextmanager
def engine(has_proxy):
    """Yields a Docker, with its userland proxy on or off. The ordinary user may use it. Images outlast it."""
    if not STATE.exists():
        install()
        STATE.mkdir()
    settings, log = STATE / "daemon.json", STATE / "log"
    settings.write_text(json.dumps({
        "data-root": f"{STATE}/data",
        "group": USER,
        "bip": GATEWAY + "/16",
        "dns": [GATEWAY],  # Left to itself, Docker would give containers a public nameserver.
        "userland-proxy": has_proxy,
        "exec-opts": ["native.cgroupdriver=cgroupfs"],
    }))
    with docker_daemon.running(["--config-file", settings], log) as daemon:
        wait_until(lambda: daemon.poll() is not None or "API listen on" in log.read_text())
        assert daemon.poll() is None, f"dockerd did not start:\n{log.read_text()}"
        yield Docker(has_proxy)
