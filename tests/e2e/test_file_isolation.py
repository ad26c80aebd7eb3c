"""With file rules, the user's other processes, IPC objects and keys are out of reach, on whatever machine."""
import ctypes
import os
import platform
import resource
import signal
import struct
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from world import JAILD
from world.files import LANDLOCK, checked
from world.jail import PROCESSES, Watch, command_line, descendants, status_of
from world.named import Named
from world.net import outcome, wait_until
from world.prefixes import after, without_landlock, without_namespaces
from world.remote import python
from world.talk import pause, tell

CONFINE = ["--confine-files"]
IOPRIO_SET, IOPRIO_GET, SCHED_SETATTR, ADD_KEY, REQUEST_KEY, KEYCTL = {
    "x86_64": (251, 252, 314, 248, 249, 250), "aarch64": (30, 31, 274, 217, 218, 219)}[platform.machine()]
IO_PROCESS, IO_GROUP, IO_IDLE = 1, 2, 3 << 13
IPC_CREAT = 0o1000
JOIN_SESSION_KEYRING, SET_PERMISSIONS, READ_KEY, SESSION_KEYRING, USER_MAY_READ = 1, 5, 11, -3, 0x3f0b0000
MACHINES = {"this": [], "no Landlock": without_landlock(), "no namespaces": without_namespaces(),
            "neither": without_landlock() + without_namespaces()}
ON_EACH_MACHINE = pytest.mark.parametrize("prefix", MACHINES.values(), ids=MACHINES)


def system_call(*arguments):
    return checked(ctypes.CDLL(None, use_errno=True).syscall(*arguments))


def meddle(pid):
    """The outcomes of every kind of call that changes a process."""
    return {outcome(*call) for call in [
        (os.kill, pid, signal.SIGWINCH), (resource.prlimit, pid, resource.RLIMIT_CORE, (0, 0)),
        (os.setpriority, os.PRIO_PROCESS, pid, 19), (os.sched_setaffinity, pid, [min(os.sched_getaffinity(0))]),
        (os.sched_setscheduler, pid, os.SCHED_BATCH, os.sched_param(0)), (os.sched_setparam, pid, os.sched_param(0)),
        (system_call, SCHED_SETATTR, pid, struct.pack("IIQi28x", 48, os.SCHED_BATCH, 0, 19), 0),
        (system_call, IOPRIO_SET, IO_PROCESS, pid, IO_IDLE)]}


def meddle_inside_and_out():
    if not (child := os.fork()):
        signal.pause()
    thread = threading.Thread(target=signal.pause, daemon=True)
    thread.start()
    tell(meddle(child) | meddle(thread.native_id))
    return [meddle(int(pid)) for pid in input().split()]


def settings_of(pid):
    return (Path(f"/proc/{pid}/limits").read_text(), os.getpriority(os.PRIO_PROCESS, pid), os.sched_getaffinity(pid),
            os.sched_getscheduler(pid), system_call(IOPRIO_GET, IO_PROCESS, pid))


@ON_EACH_MACHINE
def test_the_command_changes_its_own_processes_and_no_other(work, prefix):
    neighbour = work.jail.spawn(["cat"])
    before = settings_of(neighbour.pid)
    running = work.start(meddle_inside_and_out, prefix=prefix)
    assert running.hear() == {"ok"}
    running.stdin.write(" ".join(map(str, [neighbour.pid, *map(running.pid_of, PROCESSES)])).encode() + b"\n")
    has_own_pids = "jaild-init" in descendants(running.pid).values()
    assert has_own_pids == (prefix in (MACHINES["this"], MACHINES["no Landlock"]))
    assert running.result() == [{"ESRCH" if has_own_pids else "EPERM"}] * 4
    assert settings_of(neighbour.pid) == before


def test_without_file_rules_the_command_reaches_other_processes(user_jail):
    assert user_jail.call(meddle, user_jail.spawn(["cat"]).pid) == {"ok"}


def in_one_group_with(argv):
    """Runs that in this process's group. Says what it has returned, and whether it has changed this process."""
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGWINCH])
    before = settings_of(os.getpid())
    told = subprocess.check_output(argv, text=True)
    return told, settings_of(os.getpid()) != before, signal.SIGWINCH in signal.sigpending()


def meddle_with_own_group():
    if not (child := os.fork()):
        signal.sigwait([signal.SIGWINCH])
        os._exit(7)
    results = [outcome(os.setpriority, os.PRIO_PGRP, 0, 19), outcome(system_call, IOPRIO_SET, IO_GROUP, 0, IO_IDLE),
               outcome(os.kill, 0, signal.SIGWINCH)]
    return *results, os.waitpid(child, 0)[1] >> 8, signal.SIGWINCH in signal.sigpending()


@ON_EACH_MACHINE
def test_a_signal_for_the_commands_own_group_reaches_only_its_members_inside(work, prefix):
    def run(options):
        jailed = [*prefix, *command_line(meddle_with_own_group, options=options)]
        return work.jail.spawn(python(in_one_group_with, jailed), cwd=work.project, env=work.env).result()

    assert run([])[1:] == (work.jail.user != "root", True)  # Root's priority is kept by its greater capabilities.
    assert run(CONFINE) == ("('EPERM', 'EPERM', 'ok', 7, True)\n", False, False)


@ON_EACH_MACHINE
def test_a_shell_signals_its_jobs_and_ends_them_all_with_kill_0(work, prefix):
    script = "exec 2>&-; set -m; sleep 600 & kill -9 %1; wait $!; echo $?; set +m; kill 0; read"
    running = work.start(script, prefix=prefix)
    running.wait()
    assert running.finish() == (-signal.SIGTERM, "137\n", "")


def survey_processes():
    return sorted(Path(f"/proc/{name}/cmdline").read_text().split("\0")[0] for name in os.listdir("/proc")
                  if name.isdigit() and int(name) != os.getpid())


def test_the_command_sees_only_the_jails_processes_and_none_of_jailds_arguments(work, keep):
    work.jail.spawn(["cat"])
    assert "cat" in work.jail.run("cat /proc/[0-9]*/comm").stdout.split()
    assert work.start(survey_processes).result() == ["jaild-init"]
    box = keep(Named(work.jail, allow=["secret.test"], options=CONFINE, cwd=work.project, env=work.env))
    assert box.call(survey_processes, cwd=work.project, env=work.env) == ["jaild-init", *["jaild-spawner"] * 2]
    assert "secret" not in box.run("cat /proc/[0-9]*/cmdline", cwd=work.project).stdout


def test_commands_of_one_jail_find_and_signal_each_other(work, keep):
    box = keep(Named(work.jail, options=CONFINE, cwd=work.project))
    first = box.start("exec 7>held; echo $$; read", cwd=work.project)
    pid = first.hear()
    done = box.run(f"readlink /proc/{pid}/fd/7; kill {pid}", cwd=work.project)
    assert done == (0, f"{work.project}/held\n", "") and first.wait() == -signal.SIGTERM


def test_a_denial_goes_to_the_exec_that_caused_it_and_a_stop_is_shown(work, keep):
    box = keep(Named(work.jail, options=CONFINE, cwd=work.project))
    other = box.start("echo 0; read; kill -STOP $$; exit 4", cwd=work.project)
    other.hear()
    assert "jaild: denied writing" in box.run(": >../outside/new", cwd=work.project).stderr
    other.resume()
    assert os.WSTOPSIG(os.waitpid(other.pid, os.WUNTRACED)[1]) == signal.SIGSTOP
    other.send_signal(signal.SIGCONT)
    assert other.finish() == (4, "", "")


def test_with_report_to_caller_the_line_goes_to_the_denied_process(work):
    done = work.run("touch ../outside/new 2>errors; true", options=["--report-to", "caller"])
    assert done == (0, "", "") and "jaild: denied writing" in work.text("errors")


@pytest.mark.parametrize("script, status", [("exit 3", 3), ("kill -TERM $$", -15), ("kill -KILL $$", -9),
                                            ("sleep 600 & exit 5", 5), ("kill -KILL $PPID; exit $PPID", 1)])
def test_the_commands_end_is_jailds(work, script, status):
    assert work.run(script) == (status, "", "")


def test_a_missing_command_is_named(work):
    assert work.run(["no-such-command"]) == (127, "", "jaild: no-such-command: command not found\n")


def test_signals_and_stops_pass_both_ways(work):
    running = work.start("trap 'exit 6' TERM; kill -STOP $$; echo 0; while :; do read -t 0.1; done")
    assert os.WSTOPSIG(os.waitpid(running.pid, os.WUNTRACED)[1]) == signal.SIGSTOP
    running.send_signal(signal.SIGCONT)
    running.hear()
    running.terminate()
    assert running.wait() == 6


def test_a_signal_that_comes_before_the_command_exists_reaches_it(work):
    """strace sends it to the first process inside, before that has forked the command."""
    running = work.start("echo ran", prefix=["strace", "-f", "-o", "/dev/null", "-e", "inject=chroot:signal=SIGUSR1"])
    assert running.finish()[:2] == (-signal.SIGUSR1, "")


def test_orphans_are_reaped_and_a_server_that_is_left_is_named(work):
    script = """orphan=$(sh -c 'true & echo $!'); while [ -e /proc/$orphan ]; do :; done
        nc -lk 127.0.0.1 4000 & until nc -z 127.0.0.1 4000; do :; done"""
    assert "jaild: killed nc, which was still listening on port 4000" in work.run(script).stderr


@pytest.mark.parametrize("victim, status", [("jaild", -9), ("jaild-gate", 125), ("jaild-init", -9)])
def test_no_process_is_left_when_one_of_jailds_is_killed(work, victim, status):
    running = work.start("setsid sleep 600 & echo 0; read")
    running.hear()
    everyone = Watch(descendants(running.pid))
    os.kill(running.pid_of(victim), signal.SIGKILL)
    assert running.wait() == status
    wait_until(everyone.all_ended)


def test_jaild_init_has_no_right_that_the_command_lacks_and_holds_only_its_channel(work):
    running = work.start("echo 0; read")
    running.hear()
    init, command = map(running.pid_of, ["jaild-init", "bash"])
    for field in "CapPrm", "NoNewPrivs", "Seccomp_filters":
        assert status_of(init)[field] == status_of(command)[field]
    assert os.listdir(f"/proc/{init}/fd") == ["0"]
    assert os.path.samefile(f"/proc/{init}/root", f"/proc/{command}/root")


def test_rules_for_paths_in_proc_hold_and_show_no_outside_process(work):
    work.expect({"read /proc/version": "EACCES", "read /proc/sys/kernel/ostype": "Linux\n",
                 "read /proc/1/comm": "jaild-init\n"}, "--deny-read", "/proc/version", "--deny-write", "/proc/1")


def ipc_objects(key, flags):
    """The outcome of getting one of each kind."""
    libc = ctypes.CDLL(None, use_errno=True)
    name, how = f"/{key}".encode(), os.O_RDWR | (os.O_CREAT if flags else 0)
    return [outcome(lambda: checked(call(*arguments))) for call, *arguments in [
        (libc.shmget, key, 1, flags), (libc.semget, key, 1, flags), (libc.msgget, key, flags),
        (libc.mq_open, name, how, 0o600, None)]]


def use_ipc(hosts_key):
    subprocess.run(["ipcrm", *(f"-{kind}{hosts_key}" for kind in "MSQ")], capture_output=True)
    return ipc_objects(hosts_key, 0), ipc_objects(hosts_key + 1, IPC_CREAT | 0o600)


@pytest.mark.parametrize("machine, hosts, own", [("this", "ENOENT", "ok"), ("no namespaces", "ENOSYS", "ENOSYS")])
def test_the_users_ipc_objects_are_out_of_reach(work, port, machine, hosts, own):
    key = 2 * port
    assert work.jail.spawn(python(ipc_objects, key, IPC_CREAT | 0o600)).result() == ["ok"] * 4
    assert work.start(use_ipc, key, prefix=MACHINES[machine]).result() == ([hosts] * 4, [own] * 4)
    assert work.jail.call(ipc_objects, key, 0) == ["ok"] * 4
    assert work.jail.call(ipc_objects, key + 1, 0) == ["ENOENT"] * 4


def exec_with_key():
    """The keyring is a new one, and ends with the processes that have it."""
    system_call(KEYCTL, JOIN_SESSION_KEYRING, None)
    key = system_call(ADD_KEY, b"user", b"made-up", b"hush", 4, SESSION_KEYRING)
    system_call(KEYCTL, SET_PERMISSIONS, key, USER_MAY_READ)
    os.execvpe(sys.argv[1], sys.argv[1:], {**os.environ, "KEY": str(key)})


def use_keys():
    return [outcome(system_call, KEYCTL, READ_KEY, int(os.environ["KEY"]), ctypes.create_string_buffer(4), 4),
            outcome(system_call, REQUEST_KEY, b"user", b"made-up", None, 0),
            outcome(system_call, ADD_KEY, b"user", b"made-up", b"mine", 4, SESSION_KEYRING),
            outcome(open, "/proc/keys")]


@pytest.mark.parametrize("machine", ["this", "no namespaces"])
def test_the_users_keys_are_out_of_reach(work, machine):
    prefix = python(exec_with_key) + MACHINES[machine]
    assert work.jail.call(use_keys, prefix=prefix) == ["ok"] * 4
    assert work.start(use_keys, prefix=prefix).result() == ["ENOSYS"] * 3 + ["EACCES"]


def test_with_no_help_from_the_kernel_a_signal_for_all_reaches_only_the_jail(work):
    def waiting():
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGWINCH])
        pause()
        return signal.SIGWINCH in signal.sigpending()

    def inside():
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGWINCH])
        if not (child := os.fork()):
            os._exit(signal.sigwait([signal.SIGWINCH]))
        os.kill(-1, signal.SIGWINCH)
        return os.waitpid(child, 0)[1] >> 8, signal.SIGWINCH in signal.sigpending()

    neighbour = work.jail.spawn(python(waiting))
    neighbour.hear()
    assert work.start(inside, prefix=MACHINES["neither"]).result() == (int(signal.SIGWINCH), False)
    neighbour.resume()
    assert not neighbour.result()


@pytest.mark.parametrize("prefix, lacks", [
    ([], []), (without_namespaces(), ["a pid", "an IPC", *["Landlock 6"] * (LANDLOCK < 6)]),
    (MACHINES["neither"], ["a pid", "an IPC", "Landlock 6"]),
    (after("mount -n --bind /dev/null /proc/version", "--mount"), ["a pid", *["Landlock 6"] * (LANDLOCK < 6)]),
    (after("mount -n -o remount,bind,noatime /proc", "--mount"), [])],
    ids=["this", "no namespaces", "neither", "covered /proc", "noatime"])
def test_doctor_says_what_is_shared_with_the_host(root_jail, prefix, lacks):
    done = root_jail.spawn([*prefix, JAILD, "doctor"]).finish()
    assert done.status == 0 and "can be confined" in done.stdout
    assert [what for what in ("a pid", "an IPC", "Landlock 6") if f"without {what}" in done.stdout] == lacks
