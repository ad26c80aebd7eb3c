"""The rest of the jail under file rules, and file rules on a machine that lacks some of what they use."""
import os
import shlex
import socket
import subprocess

import pytest

from programs import compiled
from world import JAILD, USER
from world.echo import Echo
from world.files import LANDLOCK, Workspace
from world.init import mount
from world.jail import FAILED, command_line, status_of
from world.net import attempt, bind_unix, dial, exchange, is_readable, outcome, wait_until
from world.prefixes import limited, refusing, without_landlock
from world.talk import pause
from world.tracing import filter_of

CONFINE = ["--confine-files"]
CLONE_NEWNS = 0x20000
CAP_FOWNER, CAP_FSETID, CAP_SYS_CHROOT, CAP_SYS_ADMIN, CAP_SYS_NICE = 3, 4, 18, 21, 23


def reach(path):
    with socket.socket(socket.AF_UNIX) as sock:
        return outcome(sock.connect, path)


def test_the_hosts_allowed_sockets_are_reached_also_in_a_hidden_folder(work, keep):
    def inside(*paths):
        return [reach(path) for path in paths]

    servers = {str(path): keep(bind_unix(path)) for top in (work.outside, work.home, work.project)
               for path in (top / "allowed", top / "other")}
    allowed = [path for path in servers if path.endswith("allowed")]
    running = work.start(inside, *servers, allow=[f"unix:{path}" for path in allowed], options=["--deny-read", "~"])
    hidden = "ECONNREFUSED" if work.jail.user == "root" else "EACCES"  # What covers it is no socket.
    assert running.result() == ["ok", "EACCES", "ok", hidden, "ok", "EACCES"]
    assert [path for path, server in servers.items() if is_readable(server)] == allowed


def test_an_allowed_socket_in_a_hidden_folder_is_reached_after_its_server_restarts(work, keep):
    def inside(path):
        pause(reach(path))
        return wait_until(lambda: reach(path) == "ok")

    path = work.home / "agent"
    with bind_unix(path):
        running = work.start(inside, str(path), allow=[f"unix:{path}"], options=["--deny-read", "~"])
        assert running.hear() == "ok"
    path.unlink()
    server = keep(bind_unix(path))
    running.resume()
    assert running.result() and is_readable(server)


def test_the_jails_own_sockets_work_wherever_it_can_write(work):
    def inside():
        paths = [os.environ["TMPDIR"] + "/s", "/dev/shm/s", "s", "\0s"]
        servers = [bind_unix(path) for path in paths]
        return [reach(path) for path in paths], all(map(is_readable, servers)), outcome(bind_unix, "../outside/s")

    assert work.start(inside).result() == (["ok"] * 4, True, "EACCES")
    assert os.listdir(work.outside) == []


@pytest.mark.parametrize("options", [[], ["--direct"]], ids=["relayed", "direct"])
def test_the_network_rules_and_publish_work(work, serve, port, options):
    def inside(allowed, other, published):
        server = Echo(published, "127.0.0.1")
        pause((exchange(dial(allowed), "out"), attempt(other)))
        return server.connections()

    allowed, other = serve(), serve()
    running = work.start(inside, allowed.port, other.port, port, allow=[allowed.rule],
                         options=["--publish", port, *options])
    assert running.hear() == ("out", "EACCES") and exchange(dial(port), "in") == "in"
    running.resume()
    assert running.result() == 1 and other.connections() == 0


def test_another_user_reaches_an_allowed_socket_in_a_hidden_folder(root_jail, folder, keep):
    work = Workspace(root_jail, folder)
    server, path = keep(bind_unix(work.outside / "s")), f"{work.outside}/s"
    assert work.start(reach, path, allow=[f"unix:{path}"],
                      options=["--user", USER, "--deny-read", work.outside]).result() == "ok"
    assert is_readable(server)


def test_ssh_reads_roots_files_as_outside(work, request):
    etc = work.top / "ssh"
    (etc / "ssh_config.d").mkdir(parents=True)
    (etc / "ssh_config").write_text("Include /etc/ssh/ssh_config.d/*.conf\n")
    (etc / "ssh_config.d/vendor.conf").write_text("Port 2201\n")
    mount("--bind", etc, "/etc/ssh")
    request.addfinalizer(lambda: subprocess.run(["umount", "--lazy", "/etc/ssh"], check=True))
    done = work.run(["ssh", "-TG", "a.test"])
    assert (done.status, done.stderr) == (0, "") and "port 2201" in done.stdout.splitlines()


def test_ctrl_c_and_ctrl_z_reach_the_command(terminal, work):
    screen = terminal(["env", "-C", work.project, "bash", "--norc", "-i"])
    screen.expect("prompt> ")
    job = "trap 'exit 5' INT; echo $((6 * 7)) >/dev/tty; read a; echo $((a + 1)); "
    job += "while :; do read -t 0.1 a; done"  # bash runs no trap for a signal that comes just before it reads
    screen.type(shlex.join(command_line(["bash", "-c", job], options=CONFINE)) + "\n")
    screen.expect(r"42\r\n")
    screen.type("\x1a")
    screen.expect(r"Stopped[\s\S]*prompt> ")
    screen.type("fg\n")
    screen.expect(r"fg\r\n.*read.*\r\n")
    screen.type("98\n")
    screen.expect(r"99\r\n")
    screen.type("\x03")
    screen.expect("prompt> ")
    screen.type("echo status=$?\n")
    assert screen.expect(r"status=(\d+)")[1] == "5"


def test_a_shell_inside_has_job_control(terminal, work):
    screen = terminal(["env", "-C", work.project, *command_line(["bash", "--norc", "-i"], options=CONFINE)])
    screen.expect("prompt> ")
    screen.type("sh -c 'echo $((6 * 7)); read code; exit $code'\n")
    screen.expect(r"42\r\n")
    screen.type("\x1a")
    screen.expect(r"Stopped[\s\S]*prompt> ")
    screen.type("fg; exit\n")
    screen.expect(r"fg; exit\r\n.*read.*\r\n")
    screen.type("5\n")
    assert screen.process.wait() == 5 and "jaild:" not in screen.transcript


def test_doctor_says_what_is_lost_without_landlock(jail):
    for prefix, version in ([], LANDLOCK), (without_landlock(), 0):
        done = jail.spawn([*prefix, JAILD, "doctor"]).finish()
        assert done.status == 0 and "files:        can be confined\n" in done.stdout
        assert ("without Landlock" in done.stdout) == (version == 0)


@pytest.mark.parametrize("prefix", [
    refusing("unshare", conditions={0: CLONE_NEWNS}), limited("max_mnt_namespaces"),
    *map(refusing, ["mount_setattr", "open_tree", "move_mount", "fsopen", "chroot"])],
    ids=["unshare", "limit", "mount_setattr", "open_tree", "move_mount", "fsopen", "chroot"])
def test_without_mounts_the_command_does_not_run_and_doctor_says_so(work, prefix):
    assert work.jail.run("echo ran", prefix=prefix)[:2] == (0, "ran\n")
    done = work.start("echo ran", prefix=prefix).finish(may_fail=True)
    assert done[:2] == (FAILED, "") and "cannot make the mounts" in done.stderr and "try: " in done.stderr
    done = work.jail.spawn([*prefix, JAILD, "doctor"]).finish()
    assert done.status == 0 and "files:        cannot be confined" in done.stdout


@pytest.mark.parametrize("call", ["landlock_add_rule", "landlock_restrict_self"])
def test_a_landlock_that_fails_half_way_stops_the_run(work, call):
    done = work.start("echo ran", prefix=refusing(call)).finish(may_fail=True)
    assert done[:2] == ((FAILED, "") if LANDLOCK else (0, "ran\n"))


def test_a_hidden_working_folder_stops_the_run(work):
    done = work.start("echo ran", options=["--deny-read", "."]).finish(may_fail=True)
    assert done[:2] == (FAILED, "") and "hides the working folder" in done.stderr


def test_file_rules_give_the_gate_five_more_capabilities_and_the_others_none(jail):
    def capabilities(options):
        running = jail.start("echo 0; read", options=options)
        running.hear()
        threads = sorted(os.listdir(f"/proc/{running.pid_of('jaild-gate')}/task"))
        return [{int(status_of(pid)["CapPrm"], 16) for pid in pids}
                for pids in ([running.pid_of("bash")], [running.pid_of("nsbridge")], threads)]

    command, bridge, (gate,) = capabilities([])
    more = sum(1 << number for number in (CAP_FOWNER, CAP_FSETID, CAP_SYS_CHROOT, CAP_SYS_ADMIN, CAP_SYS_NICE))
    assert capabilities(CONFINE) == [command, bridge, {gate | more}]


def test_with_file_rules_the_gates_filter_still_lets_it_run_no_program_and_enter_no_namespace(work):
    running = work.start("echo 0; read")
    running.hear()
    (work.top / "filter").write_bytes(filter_of(running.pid_of("jaild-gate")))
    with open(work.top / "filter") as code:
        trying = work.jail.spawn([compiled("under_filter")], cwd=work.outside, stdin=code)
    before, after = trying.hear(), trying.result()
    assert "EPERM" not in before.values()
    by_folder = {"mkdir", "unlink", "rename"}  # On arm64 these are mkdirat() and the like, which the gate needs.
    assert {name for name in after if after[name] != "EPERM"} - by_folder == {
        "tcp", "unix", "read", "kill", "yield", "openat2", "open_tree", "chroot", "clone", "clone3"}
    assert after["clone3"] == "ENOSYS"  # And "clone" asks for a thread.
