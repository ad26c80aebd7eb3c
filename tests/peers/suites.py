"""The suites: how each lists its tests and runs some of them. `tests/fetch suites` gets them."""
import contextlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Callable

from world import HOME, SCRATCH, services

FETCHED = Path(__file__).resolve().parents[2] / "build/peers/suites"
# The world's user may be unable to enter the checkout, and finds the suites and the runner here.
MOUNTED = HOME + "/suites"
UNITTESTS = HOME + "/unittests.py"
PROJECT = SCRATCH + "/project"  # An empty folder of the user's.


@dataclass
class Suite:
    listing: list  # The command that prints the tests' names.
    running: Callable  # Makes the command that runs the named tests.
    batch: int  # How many tests one process runs.
    folder: str = SCRATCH
    environment: dict = field(default_factory=dict)
    server: Callable = contextlib.nullcontext  # Runs outside the jail.
    allow: tuple = ()
    options: tuple = ()  # Of jaild's.


def cpython(modules, batch, **settings):
    runner = [MOUNTED + "/cpython/usr/bin/python3", "-B", UNITTESTS]
    return Suite([*runner, "list", *(f"test.test_{name}" for name in modules.split())],
                 lambda names: [*runner, "run", *names], batch, **settings)


def go(package, batch, sources="go/src", **settings):
    """Without -test.short, which skips much that needs no internet. left-out.txt has the tests that do need it."""
    binary = f"{MOUNTED}/go/{package}.test"
    return Suite([binary, "-test.list", "^Test"],
                 lambda names: [binary, "-test.v", "-test.timeout=180s", f"-test.run=^({'|'.join(names)})$"],
                 batch, folder=f"{MOUNTED}/{sources}/{package}", **settings)


IN_PROJECT = {"folder": PROJECT, "options": ("--confine-files",)}
SUITES = {
    "cpython-socket": cpython("socket", batch=100),
    # It asks for the resource "network", but uses only the loopback.
    "cpython-socketserver": cpython("socketserver", batch=100, environment={"RESOURCES": "network"}),
    "cpython-asyncio": cpython("asyncio", batch=100),
    "cpython-ssl": cpython("ssl", batch=100),
    "cpython-http": cpython("httplib httpservers http_cookiejar http_cookies", batch=200),
    "cpython-urllib": cpython("urllib urllib2 urllib2_localnet urllib_response", batch=200),
    "go-net": go("net", batch=100),
    "go-http": go("net/http", batch=150),
    "go-syscall": go("syscall", batch=100),
    "go-pq": go("github.com/lib/pq", batch=300, sources="pq/usr/share/gocode/src",
                server=services.postgres, allow=("localhost:5432",),
                environment={"PGHOST": "localhost", "PGPORT": "5432", "PGUSER": "postgres", "PGDATABASE": "postgres"}),
    # With file rules, under which the gate performs each call that creates a name or opens a file for writing.
    "cpython-os": cpython("os posix posixpath fileio fcntl stat", batch=200, **IN_PROJECT),
    "cpython-files": cpython("shutil tempfile pathlib glob filecmp mailbox dbm_dumb", batch=400, **IN_PROJECT),
    # It ignores TMPDIR in places.
    "go-os": go("os", batch=100, options=("--allow-write", SCRATCH, "--allow-write", "/tmp")),
}
