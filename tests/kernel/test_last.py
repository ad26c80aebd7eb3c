"""The stricter Yama settings. Only a reboot undoes 3, so it comes last."""
from pathlib import Path

from world.net import attempt

YAMA = Path("/proc/sys/kernel/yama/ptrace_scope")


def test_connects_are_judged_under_yama_2(user_jail, serve):
    def inside(ports):
        return [attempt(port) for port in ports]

    YAMA.write_text("2")
    up, denied = serve(), serve()
    assert user_jail.call(inside, [up.port, denied.port], allow=[up.rule]) == ["ok", "EACCES"]
    assert (up.connections(), denied.connections()) == (1, 0)


def test_under_yama_3_nothing_runs_and_doctor_names_the_setting(user_jail):
    YAMA.write_text("3")
    doctor = user_jail.spawn(["jaild", "doctor"]).finish()
    assert doctor.status == 1 and "kernel.yama.ptrace_scope" in doctor.stdout, doctor
    run = user_jail.start("echo ran").finish(may_fail=True)
    assert (run.status, run.stdout) == (125, "") and "kernel.yama.ptrace_scope" in run.stderr, run
