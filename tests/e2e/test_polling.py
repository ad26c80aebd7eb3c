"""When the bridge and the gate may poll. They read the machine's load only for that. See also unit/test_polling.c."""
import os
from pathlib import Path

import pytest

from world.jail import status_of
from world.net import dial, wait_until
from world.prefixes import after
from world.talk import pause

TWO_CORES = set(sorted(os.sched_getaffinity(0))[:2])


def idle_with_quota(quota):
    """The root group's file stands for any: a quota above the process holds for it too."""
    return after(f"""mount -t tmpfs none /sys/fs/cgroup; mkdir /sys/fs/cgroup/cpu
        echo {quota} 100000 >/sys/fs/cgroup/cpu.max; echo {quota} >/sys/fs/cgroup/cpu/cpu.cfs_quota_us
        echo 0.00 0.00 0.00 1/100 100 >/sys/fs/cgroup/load
        mount --bind /sys/fs/cgroup/load /proc/loadavg""", "--mount")


def exchange_quickly(port):
    for _ in range(200):
        dial(port).close()
    with dial(port) as sock:
        pause(sum(sock.send(b"x") * len(sock.recv(1)) for _ in range(2000)))


@pytest.mark.parametrize("quota, options, cores, may_poll", [
    ("max", [], TWO_CORES, len(TWO_CORES) == 2),
    ("max", ["--no-polling"], TWO_CORES, False),
    ("max", [], {min(TWO_CORES)}, False),
    ("150000", [], TWO_CORES, False),
], ids=["by default", "switched off", "on one core", "under a quota"])
def test_it_polls_only_where_that_can_pay_and_always_goes_back_to_sleep(root_jail, echo, quota, options, cores,
                                                                        may_poll):
    running = root_jail.start(exchange_quickly, echo.port, allow=[echo.rule], options=options,
                              prefix=idle_with_quota(quota), preexec_fn=lambda: os.sched_setaffinity(0, cores))
    assert running.hear() == 2000
    for pid in map(running.pid_of, ["nsbridge", "jaild-gate"]):
        assert ("/proc/loadavg" in map(os.readlink, Path(f"/proc/{pid}/fd").iterdir())) == may_poll
        wait_until(lambda: status_of(pid)["State"][0] == "S")
