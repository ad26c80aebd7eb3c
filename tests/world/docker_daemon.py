"""Runs dockerd so that it can change nothing but the world.

The daemon shares the world's network and /run, so its socket and the ports that it publishes are where a user has them.
It gets a new cgroup as the root of all that it can see, private copies of /etc, /var and /opt, and no way to set a
sysctl outside the network namespace. Killing the cgroup ends the daemon and every container.
"""
import contextlib
import fcntl
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from world import PYTHON, require
from world.init import mount
from world.net import wait_until

CGROUP_PREFIX = "jaild-test-docker-"


def own_cgroup():
    mounts = [row.split() for row in Path("/proc/mounts").read_text().splitlines()]
    roots = [path for _, path, kind, *_ in mounts if kind == "cgroup2"]
    assert roots, "the tests of Docker need a mounted cgroup2 file system"
    [own] = [row.removeprefix("0::") for row in Path("/proc/self/cgroup").read_text().splitlines() if row[:3] == "0::"]
    return Path(roots[0] + own)


@contextlib.contextmanager
def locked(folder, flags=0):
    handle = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(handle, fcntl.LOCK_EX | flags)
        yield
    finally:
        os.close(handle)


def remove_tree(cgroup):
    for folder, _, _ in os.walk(cgroup, topdown=False):
        os.rmdir(folder)


@contextlib.contextmanager
def new_cgroup():
    """A run holds a lock on its cgroup. One that is unlocked and empty was left by a run that was killed."""
    parent = own_cgroup()
    with contextlib.ExitStack() as stack:
        with locked(parent):
            for old in parent.glob(CGROUP_PREFIX + "*"):
                with contextlib.suppress(OSError), locked(old, fcntl.LOCK_NB):
                    remove_tree(old)
            cgroup = Path(tempfile.mkdtemp(prefix=CGROUP_PREFIX, dir=parent))
            stack.enter_context(locked(cgroup))
        try:
            yield cgroup
        finally:
            (cgroup / "cgroup.kill").write_text("1")
            wait_until(lambda: "populated 0" in (cgroup / "cgroup.events").read_text())
            remove_tree(cgroup)


@contextlib.contextmanager
def running(options, log):
    """Yields the daemon's process, which may not be ready yet."""
    with new_cgroup() as cgroup, log.open("w") as output:
        enter = ["sh", "-ec", 'echo 0 >"$0/cgroup.procs"; exec "$@"', cgroup]
        unshare = ["unshare", "--mount", "--uts", "--ipc", "--cgroup"]
        daemon = subprocess.Popen([*enter, *unshare, PYTHON, "-m", __name__, *options], start_new_session=True,
                                  stdin=subprocess.DEVNULL, stdout=output, stderr=output)
        try:
            yield daemon
        finally:
            daemon.terminate()
            daemon.wait()


def make_private(folder):
    """An overlay hides what is mounted below it, such as the world's /etc/hosts, so those files are copied."""
    layers = Path(tempfile.mkdtemp())
    for name in "upper", "work":
        (layers / name).mkdir()
    for file in Path(folder).iterdir():
        if file.name in ("hosts", "resolv.conf", "passwd", "group"):
            (layers / "upper" / file.name).write_bytes(file.read_bytes())
    mount("-t", "overlay", "-o", f"lowerdir={folder},upperdir={layers}/upper,workdir={layers}/work", "overlay", folder)


def become_daemon(options):
    require()
    for folder in "/etc", "/var", "/opt":
        make_private(folder)
    mount("--bind", "/proc/sys/net", "/proc/sys/net")
    mount("--rbind", "/proc/sys", "/proc/sys")
    mount("-o", "remount,bind,ro", "/proc/sys")
    subprocess.run(["umount", "--no-mtab", "--lazy", "/sys"], check=True)
    mount("-t", "sysfs", "sysfs", "/sys")
    mount("-t", "cgroup2", "cgroup2", "/sys/fs/cgroup")
    os.mkdir("/sys/fs/cgroup/daemon")  # A cgroup that holds a process cannot pass controllers on.
    Path("/sys/fs/cgroup/daemon/cgroup.procs").write_text("0")
    os.execvp("dockerd", ["dockerd", *options])


if __name__ == "__main__":
    become_daemon(sys.argv[1:])
