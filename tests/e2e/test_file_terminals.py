"""With file rules, the command has its own terminal and those that it makes, and no other terminal or device."""
import os
import shlex
import signal
import stat
import subprocess
from pathlib import Path

import pytest

from world.init import mount
from world.jail import command_line
from world.named import Named
from world.net import outcome, wait_until
from world.prefixes import without_namespaces
from world.terminal import Terminal

CONFINE = ["--confine-files"]
SHELLS = {"bash": "bash --norc -i", "dash": "dash -i", "zsh": "zsh -f -i +Z"}
HARMLESS = {"null": (1, 3), "zero": (1, 5), "urandom": (1, 9), "tty": (5, 0), "ptmx": (5, 2)}


@pytest.fixture
def other_terminal(work, keep):
    """The path of one of the user's, on which a password has been typed."""
    master, slave = (keep(open(fd, "r+b", 0)) for fd in os.openpty())
    os.fchown(slave.fileno(), work.owner, work.owner)
    master.write(b"password\n")
    return os.ttyname(slave.fileno())


@pytest.fixture
def dev(work, request):
    """A /dev of the test's own. Its console and its GPU are /dev/zero under other names."""
    top = work.top / "dev"
    top.mkdir()
    mount("-t", "tmpfs", "-o", "mode=755", "dev", top)
    for name in "pts", "shm", "mqueue", "dri":
        (top / name).mkdir()
    for name, numbers in {**HARMLESS, **dict.fromkeys(["tty1", "vcs", "kvm", "dri/card0"], HARMLESS["zero"])}.items():
        os.mknod(top / name, stat.S_IFCHR, os.makedev(*numbers))
        (top / name).chmod(0o666)
    mount("-t", "devpts", "pts", top / "pts")
    mount("-t", "mqueue", "queues", top / "mqueue")
    mount("--move", top, "/dev")
    request.addfinalizer(lambda: subprocess.run(["umount", "--lazy", "/dev"], check=True))


def opening(*paths):
    return [(outcome(os.open, path, os.O_RDONLY), outcome(os.open, path, os.O_WRONLY)) for path in paths]


def in_project(work, *argv):
    return ["env", "-C", work.project, *(f"{name}={value}" for name, value in work.env.items()), *argv]


@pytest.mark.parametrize("prefix", [[], without_namespaces()], ids=["this", "no namespaces"])
def test_another_terminal_can_be_neither_read_nor_written(work, other_terminal, keep, prefix):
    script = f"head -1 {other_terminal}; echo >{other_terminal} || ls /dev/pts"
    assert work.run(script, prefix=prefix).stdout == "ptmx\n"
    assert work.run(script, prefix=prefix, options=["--deny-write", other_terminal]).stdout == "ptmx\n"
    box = keep(Named(work.jail, options=CONFINE, cwd=work.project))
    assert box.run(script, cwd=work.project).stdout == "ptmx\n"
    assert work.jail.run(script).stdout == "password\n"


def test_a_device_works_only_if_a_rule_allows_it_by_a_path_in_dev(work, dev):
    def answers(*options):
        return work.start(opening, "/dev/zero", "/dev/tty1", "/dev/vcs", "/dev/kvm", "/dev/dri/card0",
                          options=options).result()

    both, read, neither = ("ok", "ok"), ("ok", "EACCES"), ("EACCES", "EACCES")
    assert answers() == answers("--allow-write", "/") == answers("--deny-write", "/dev/vcs") == [both, *[neither] * 4]
    assert answers("--allow-write", "/dev/kvm", "--allow-write", "/dev/dri") == [both, neither, neither, both, both]
    assert answers("--allow-read", "/dev/kvm") == [both, neither, neither, read, neither]
    assert answers("--allow-write", "/dev", "--deny-read", "/dev/vcs") == [both, both, neither, both, both]


def test_a_device_that_appears_later_is_closed_too(work, dev):
    jailed = work.steps()
    os.mknod("/dev/ttyUSB0", stat.S_IFCHR, os.makedev(*HARMLESS["null"]))
    os.chmod("/dev/ttyUSB0", 0o666)
    jailed.expect({"read /dev/ttyUSB0": "EACCES", "read /dev/null": ""})


@pytest.mark.parametrize("prefix", [[], without_namespaces()], ids=["this", "no namespaces"])
def test_dev_mqueue_has_none_of_the_hosts_queues(work, dev, request, prefix):
    Path("/dev/mqueue/hosts").touch()
    request.addfinalizer(Path("/dev/mqueue/hosts").unlink)
    jailed = work.steps(prefix=prefix).expect({"read /dev/mqueue/hosts": "ENOENT", "list /dev/mqueue": []})
    if not prefix:
        jailed.expect({"create /dev/mqueue/own": "ok", "list /dev/mqueue": ["own"]})
    assert "own" not in os.listdir("/dev/mqueue")


def test_the_commands_terminal_keeps_its_name_beside_the_new_ones_that_it_makes(terminal, work, other_terminal):
    inside = "tty; echo named >$(tty); ls /dev/pts | wc -l; script -qec 'tty; echo inner >$(tty)' /dev/null"
    screen = terminal(in_project(work, "sh", "-c", 'read go; tty; "$@"', "sh",
                                 *command_line(inside, options=CONFINE)))
    os.chown(os.readlink(f"/proc/{screen.process.pid}/fd/0"), work.owner, work.owner)
    screen.type("\n")
    name = screen.expect(r"(/dev/pts/\d+)\r\n")[1]
    assert screen.expect(rf"{name}\r\nnamed\r\n2\r\n(/dev/pts/\d+)\r+\ninner")[1] != name
    assert screen.process.wait() == 0


def test_a_command_of_exec_has_a_named_terminal_with_ctrl_z_and_ctrl_c(terminal, work, keep):
    box = keep(Named(work.jail, options=CONFINE, cwd=work.project))
    screen = terminal(in_project(work, *SHELLS["bash"].split()))
    screen.expect("prompt> ")
    screen.type(shlex.join(box.command_line("echo $((6 * 7)) >$(tty); exec cat")) + "\n")
    screen.expect(r"42\r\n")
    screen.type("\x1a")
    screen.expect(r"Stopped[\s\S]*prompt> ")
    screen.type("fg\n")
    screen.expect(r"fg\r\n.*cat.*\r\n")
    screen.type("line\n")
    screen.expect(r"line\r+\nline")
    screen.type("\x03")
    screen.expect("prompt> ")
    screen.type("echo status=$?\n")
    assert screen.expect(r"status=(\d+)")[1] == "130"


def test_in_a_pipeline_a_command_of_exec_can_open_its_stderr_anew(root_jail, folder, keep):
    box = keep(Named(root_jail, options=CONFINE, cwd=folder))
    screen = keep(Terminal(root_jail, ["env", "-C", folder, "sh", "-c", '"$@" | cat', "sh",
                                       *box.command_line("echo $((6 * 7)) >/dev/stderr; echo end")]))
    assert screen.expect(r"[\s\S]*end")[0] == "42\r\nend"


def test_tmux_runs_a_command_on_a_terminal_of_the_jails(work):
    done = work.run("tmux new-session -d 'tty >name; tmux wait-for -S done' \\; wait-for done")
    assert done.status == 0 and work.text("name") == "/dev/pts/0\n"


@pytest.mark.parametrize("shell", SHELLS)
def test_a_shell_has_job_control_and_the_calling_script_gets_the_terminal_back(terminal, work, shell):
    jailed = command_line(SHELLS[shell].split(), options=CONFINE)
    screen = terminal(in_project(work, "sh", "-c", '"$@"; echo status=$?; read line; echo got-$line', "sh", *jailed))
    screen.expect("prompt> ")
    screen.type("sh -c 'echo $((6 * 7)); read code; exit $code'\n")
    screen.expect(r"42\r\n")
    screen.type("\x1a")
    screen.expect(r"(Stopped|suspended)[\s\S]*prompt> ")
    screen.type("fg; exit $?\n")
    screen.expect(r"exit \$\?\r\n.*read.*\r\n")
    screen.type("5\n")
    assert screen.expect(r"status=(\d+)")[1] == "5"
    screen.type("line\n")
    screen.expect("got-line")
    assert "process group" not in screen.transcript


def run_shell_then_wait(argv):
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    subprocess.run([*argv, "-c", "/bin/true; exit"], check=True)
    wait_until(lambda: os.tcgetpgrp(0) == os.getpgrp())
    print("back", flush=True)
    return signal.sigwait([signal.SIGINT]).name


@pytest.mark.parametrize("shell", SHELLS)
def test_ctrl_c_reaches_the_command_after_a_shell_that_it_ran_has_ended(terminal, work, shell):
    screen = terminal(in_project(work, *command_line(run_shell_then_wait, SHELLS[shell].split(), options=CONFINE)))
    screen.expect("back")
    screen.type("\x03")
    screen.expect("SIGINT")
    assert screen.process.wait() == 0
