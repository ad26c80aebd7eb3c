"""A kernel that has just booted, with no diag module loaded. A module stays loaded, so the order matters."""
import os
import socket
import subprocess
from pathlib import Path

import pytest

from world.net import outcome

PIDFD_THREAD = os.O_EXCL
DOCTOR = ["jaild", "doctor"]


@pytest.fixture
def modprobe():
    """Stops the kernel from loading modules by itself, and gives the program that loads them by hand."""
    setting = Path("/proc/sys/kernel/modprobe")
    program = setting.read_text().strip()
    setting.write_text("\n")
    yield program
    setting.write_text(program)


def test_the_guest_has_yama_1_and_no_pidfd_for_threads():
    assert Path("/proc/sys/kernel/yama/ptrace_scope").read_text() == "1\n"
    assert outcome(os.pidfd_open, os.getpid(), PIDFD_THREAD) == "EINVAL"


def test_without_the_diag_modules_nothing_runs_and_doctor_names_them(user_jail, modprobe):
    assert "_diag" not in Path("/proc/modules").read_text()
    doctor = user_jail.spawn(DOCTOR).finish()
    assert doctor.status == 1 and "modprobe -a inet_diag tcp_diag unix_diag" in doctor.stdout, doctor
    run = user_jail.start("echo ran").finish(may_fail=True)
    assert (run.status, run.stdout) == (125, "") and "modprobe" in run.stderr, run


def test_without_unix_diag_doctor_does_not_pass_a_jail_that_cannot_reach_its_own_socket(user_jail, modprobe, folder):
    def inside(path):
        server = socket.socket(socket.AF_UNIX)
        server.bind(path)
        server.listen()
        return outcome(socket.socket(socket.AF_UNIX).connect, path)

    subprocess.run([modprobe, "-a", "inet_diag", "tcp_diag"], check=True)
    doctor = user_jail.spawn(DOCTOR).finish()
    if doctor.status == 0:
        assert user_jail.call(inside, str(folder / "own")) == "ok"
    else:
        assert "unix_diag" in doctor.stdout
    assert "unix_diag" not in Path("/proc/modules").read_text()


def test_the_kernel_loads_the_modules_for_an_ordinary_user(user_jail):
    doctor = user_jail.spawn(DOCTOR).finish()
    assert doctor.status == 0, doctor
