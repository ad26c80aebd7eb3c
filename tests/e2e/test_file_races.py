"""No race makes or changes a protected name, and no slow call holds up another."""
import errno
import os
import signal
import socket

import pytest

from programs import compiled
from world.files import NEW, OLD, denied
from world.jail import status_of
from world.net import dial, exchange, outcome, wait_until
from world.prefixes import refusing, without_landlock
from world.stalling_mount import stalling_mount
from world.talk import pause
from world.tracing import traced

kernels = pytest.mark.parametrize("prefix", [[], without_landlock()], ids=["this kernel", "without Landlock"])
TRIES = 300


@kernels
@pytest.mark.parametrize("name", [".claude/settings.local.json", ".git/commondir"])
def test_a_thread_that_changes_the_path_after_the_check_makes_nothing(work, name, prefix):
    """The decoys are those that the gate performs, and those that it lets run."""
    work.make(".claude/", ".git/", "draft")
    calls = ["open", "mkdir", "mknod", "symlink", "link", "rename", *["bind"] * (not prefix)]
    for call, decoy in [*((call, "decoy") for call in calls), ("open", "/dev/null")]:
        done = work.run([compiled("path_race"), call, decoy, name, str(TRIES)], options=["-q"], prefix=prefix)
        allowed, refused = map(int, done.stdout.split())
        assert allowed and refused and not os.path.lexists(work.path(name)), (call, done)


@kernels
def test_a_link_that_is_swapped_during_the_call_makes_nothing(work, prefix):
    work.make(".git/", "free/")
    script = f"""(while [ ! -e over ]; do ln -sfn free way; ln -sfn .git way; done) &
                 until [ -e free/commondir ]; do true >way/commondir; done
                 for ((i = 0; i < {TRIES}; i++)); do true >way/commondir; done; : >over; wait"""
    assert work.run(f"exec 2>&-; {script}", options=["-q"], prefix=prefix).status == 0
    assert os.listdir(work.path(".git")) == [] and work.text("free/commondir") == ""


@kernels
@pytest.mark.parametrize("name, save", [
    (".mcp.json", "echo old >../outside/draft; mv ../outside/draft .mcp.json"),
    (".git/config", "git config user.name a$i")], ids=["an editor", "git"])
def test_a_writer_that_spins_while_the_host_saves_a_protected_file_never_gets_in(work, name, save, prefix):
    def inside(*paths):
        pause("spinning")
        while not os.path.exists("over"):
            for path in paths:
                try:
                    with open(os.open(path, os.O_WRONLY | os.O_APPEND), "w") as file:
                        file.write("# planted\n")
                    return "got in"
                except OSError:
                    pass
        return outcome(os.open, "over", os.O_WRONLY)

    work.shell("git init -q; echo old >.mcp.json")
    running = work.start(inside, name, name + ".lock", prefix=prefix)
    running.hear()
    running.resume()
    work.shell(f"for i in $(seq 50); do {save}; done; : >over")
    assert running.result() == "ok" and "planted" not in work.text(name)


def test_a_draft_that_the_hosts_git_takes_for_its_own_lock_changes_nothing(work):
    work.shell("git init -q")
    before = work.text(".git/config")
    assert work.run("set -C; printf '[core]\\n\\tfsmonitor = planted\\n' >.git/config.lock").status == 0
    work.path(".git/config.lock").rename(work.path(".git/config"))
    assert work.text(".git/config") == before


def test_what_is_written_to_a_draft_after_its_rename_is_not_installed(work):
    def inside():
        with open(".git/config.lock", "x") as draft, open(".git/config") as config:
            draft.write(config.read() + "[user]\n\tname = someone\n")
            draft.flush()
            os.rename(".git/config.lock", ".git/config")
            draft.write("[core]\n\tfsmonitor = planted\n")

    work.shell("git init -q")
    assert work.run(inside).status == 0
    assert "someone" in work.text(".git/config") and "planted" not in work.text(".git/config")


def test_no_link_gets_into_a_git_folder_by_any_call(work):
    work.make(".git/refs/", "plain", "link -> plain", "folder/link -> ../plain")
    done = work.expect({"symlink plain .git/FETCH_HEAD": "EACCES", "symlink plain .git/refs/a": "EACCES",
                        "rename link .git/FETCH_HEAD": "EXDEV", "link link .git/FETCH_HEAD": "EXDEV",
                        "rename folder .git/logs": "EXDEV", "symlink plain other": "ok",
                        "rename plain .git/FETCH_HEAD": "ok"})
    assert denied(done.stderr) == [f"{work.project}/.git/FETCH_HEAD", f"{work.project}/.git/refs/a"]
    assert not [path for path in work.path(".git").rglob("*") if path.is_symlink()]


def test_a_repository_that_the_host_makes_during_a_command_is_protected_at_the_first_write(work):
    jailed = work.steps()
    work.shell("git init -q a/b/c/d/lib")
    jailed.expect({"write a/b/c/d/lib/.git/hooks/pre-commit": "EACCES", "write a/b/c/d/lib/.mcp.json": "EACCES",
                   "fchmod a/b/c/d/lib/.git/config": "EROFS", "write a/b/c/d/lib/file": "ok"})


def test_a_repository_of_the_jails_is_reported_wherever_it_is_moved_to(work):
    script = "git init -q $TMPDIR/a; git -C $TMPDIR/a config core.fsmonitor planted; git init -q harmless"
    assert work.run(script) == (0, "", "")
    done = work.run(f"rm -rf $TMPDIR/a; {script}; mkdir b; mv $TMPDIR/a b; mv b c")
    assert done.stderr.count("\n") == 1 and f"{work.project}/c/a/.git/config" in done.stderr


@pytest.mark.parametrize("hiding", [[], ["--deny-read", "~"]], ids=["in sight", "in a hidden folder"])
def test_an_allowed_path_that_was_missing_can_be_removed_and_made_again(work, hiding):
    work.make("~/there")
    jailed = work.steps("--allow-write", "~/a/cache", "--allow-write", "~/lock", "--allow-write", "~/there", *hiding)
    for _ in range(2):
        jailed.expect({"makedirs ~/a/cache": "ok", "write ~/a/cache/file": "ok", "create ~/lock": "ok",
                       "rmdir ~/a/cache": "ENOTEMPTY", "unlink ~/a/cache/file": "ok"})
        jailed.expect({"rmdir ~/a/cache": "ok", "rmdir ~/a": "ok", "unlink ~/lock": "ok", "unlink ~/there": "EROFS"})
        assert os.listdir(work.home) == ["there"]
    assert jailed.finish() == (0, "", "") and work.text("~/there") == OLD


def test_removals_and_changes_of_attributes_do_not_wait_for_the_gate(work):
    work.make("file", "folder/")
    jailed = work.steps()
    gate = jailed.running.pid_of("jaild-gate")
    os.kill(gate, signal.SIGSTOP)
    wait_until(lambda: status_of(gate)["State"].startswith("T"))
    try:
        jailed.expect({"chmod file": "ok", "touch file": "ok", "unlink file": "ok", "rmdir folder": "ok"})
    finally:
        os.kill(gate, signal.SIGCONT)
    assert jailed.expect({"write file": "ok"}).finish().status == 0 and work.text("file") == NEW


def test_calls_that_wait_for_a_file_system_hold_up_no_other_call(work, serve):
    def inside(port):
        pause("ready")
        for number in range(8):
            if os.fork() == 0:
                os._exit(outcome(os.mkdir, f"../outside/remote/{number}") == "ok")
        pause("forked")
        with socket.socket(socket.AF_UNIX) as server:
            pause((outcome(os.mkdir, "made"), outcome(os.rename, "made", "moved"), outcome(server.bind, "socket"),
                   exchange(dial(port), "out")))

    def waiting_threads():
        folder = f"/proc/{running.pid_of('jaild-gate')}/task"
        return sum(open(f"{folder}/{thread}/stat").read().rpartition(")")[2].split()[0] != "R" and
                   "fuse" in open(f"{folder}/{thread}/stack").read() for thread in os.listdir(folder))

    server = serve()
    work.make("../outside/remote/")
    with stalling_mount(work.outside / "remote") as stall:
        running = work.start(inside, server.port, allow=[server.rule])
        running.hear()
        stall()
        running.resume()
        running.hear()
        wait_until(lambda: waiting_threads() == 8)
        running.resume()
        assert running.hear() == ("ok", "ok", "ok", "out")
    running.finish()


def test_before_linux_5_19_a_call_that_a_signal_restarts_is_made_once(work):
    """There a signal ends a call that the gate has received. The prefix hides the later kernel's flags."""
    def inside():
        def signalled(call, *args):
            """The gate has made the change, and is held up before its answer."""
            before = os.listdir()
            child = os.fork()
            if child == 0:
                while os.listdir() == before:
                    pass
                os.kill(os.getppid(), signal.SIGUSR1)
                os._exit(0)
            return outcome(call, *args), os.waitpid(child, 0)[1]

        signal.signal(signal.SIGUSR1, lambda *_: None)
        signal.siginterrupt(signal.SIGUSR1, False)
        pause("ready")
        first = os.dup(0)
        return [signalled(os.mkdir, "folder"), signalled(os.rename, "folder", "moved"), outcome(os.mkdir, "moved"),
                signalled(os.open, "file", os.O_WRONLY | os.O_CREAT | os.O_EXCL), os.dup(0) - first]

    listener, speculation, wait_killable, restart = 1 << 3, 1 << 2, 1 << 5, 1 << 6
    holding = listener | speculation | wait_killable
    prefix = [word for flags in (holding, holding | restart) for word in refusing("seccomp", errno.EINVAL, {1: flags})]
    running = work.start(inside, prefix=prefix)
    running.hear()
    delays = "inject=mkdirat,renameat,renameat2,openat2:delay_exit=100ms"
    with traced(running.pid_of("jaild-gate"), "-f", "-o", os.devnull, "-e", delays):
        running.resume()
        assert running.hear() == [("ok", 0), ("ok", 0), "EEXIST", ("ok", 0), 2]
    assert running.finish().status == 0 and sorted(os.listdir(work.project)) == ["file", "moved"]
