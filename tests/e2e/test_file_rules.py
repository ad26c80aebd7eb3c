"""File rules hold by every way to a file."""
import errno
import multiprocessing
import os
import platform
import shutil
import stat
import tempfile
from pathlib import Path

import pytest

from programs import compiled
from world import UID, USER
from world.files import NEW, OLD, Workspace, denied, snapshot
from world.jail import FAILED, PROCESSES
from world.net import outcome
from world.prefixes import refusing, without_namespaces

CHANGES = ["write {}/file", "write {}/new", "create {}/new", "nameless {}", "truncate {}/file", "chmod {}/file",
           "chown {}/file", "touch {}/file", "mkdir {}/folder", "mkfifo {}/fifo", "symlink file {}/link",
           "link {0}/file {0}/twin", "rename {0}/file {0}/moved", "unlink {}/other", "rmdir {}/empty"]
NO_LANDLOCK = refusing("landlock_create_ruleset", errno.ENOSYS)
NEW_NAMES = "write", "create", "mkdir", "mkfifo", "symlink", "link", "rename"


@pytest.mark.parametrize("prefix", [[], NO_LANDLOCK], ids=["as it is", "without Landlock"])
@pytest.mark.parametrize("place", ["../outside", "denied", ".git/hooks"])
def test_every_kind_of_write_works_in_the_project_and_none_elsewhere(work, place, prefix):
    work.make(*(f"{top}/{name}" for top in (place, "free") for name in ("file", "other", "empty/")))
    before = snapshot(work.path(place))
    jailed = work.steps("--deny-write", "denied", prefix=prefix)
    jailed.expect({change.format(place): "EACCES" if change.startswith(NEW_NAMES) else "EROFS" for change in CHANGES})
    jailed.expect({f"setxattr {place}/file": "EROFS", f"read {place}/file": OLD, f"lock {place}/file": "ok",
                   f"raw-write {place}/new": "ENOSYS" if prefix else "EACCES", f"fchmod {place}/file": "EROFS"})
    jailed.expect({change.format("free"): "EEXIST" if "create" in change else "ok" for change in CHANGES})
    assert snapshot(work.path(place)) == before
    assert sorted(os.listdir(work.path("free"))) == ["fifo", "folder", "link", "moved", "new", "twin"]


def test_what_is_hidden_gives_eacces_and_never_reads_as_empty_or_missing(work):
    work.make("~/.ssh/id", "~/.netrc", "~/open", ".env")
    done = work.expect({"read ~/.ssh/id": "EACCES", "read ~/.ssh/missing": "EACCES", "list ~/.ssh": "EACCES",
                        "read ~/.netrc": "EACCES", "read .env": "EACCES", "read /proc/self/cwd/.env": "EACCES",
                        "read ~/open": OLD}, "--deny-read", "~/.ssh", "--deny-read", "~/.netrc", "--deny-read", ".env")
    assert done.stderr == ""


def test_a_hidden_folder_shows_its_exceptions_and_the_project_within_it(work):
    work.make("~/.ssh/id", "~/.ssh/known_hosts", "~/notes", "~/link -> notes", "../outside/file")
    work.expect({"read ~/.ssh/known_hosts": OLD, "write ~/.ssh/known_hosts": "EACCES", "read ~/.ssh/id": "EACCES",
                 "read ~/notes": "EACCES", "read ~/link": "EACCES", "read ../outside/file": "EACCES",
                 "write made": "ok"}, "--deny-read", work.top, "--allow-read", "~/.ssh/known_hosts")
    assert work.text("made") == NEW


def test_everything_can_be_hidden_but_what_the_command_needs(work):
    work.make("../outside/file")
    needed = [word for path in ("/usr", "/bin", "/lib", "/lib64", "/etc") for word in ("--allow-read", path)]
    done = work.run("echo made >made; cat made 2>/dev/null; cat ../outside/file", options=["--deny-read", "/", *needed])
    assert done[:2] == (1, "made\n") and "Permission denied" in done.stderr


def test_a_link_is_judged_where_it_leads(work):
    work.make("../outside/file", "~/secret", "inner", "out -> ../outside", "to-file -> ../outside/file",
              "dangling -> ../outside/new", "to-secret -> ../home/secret", "../outside/back -> ../project/inner")
    done = work.expect({"write out/new": "EACCES", "write to-file": "EACCES", "write dangling": "EACCES",
                        "raw-write to-file": "EACCES", "raw-write dangling": "EACCES", "read to-secret": "EACCES",
                        "write ../outside/back": "ok", "unlink to-file": "ok"}, "--deny-read", "~/secret")
    assert denied(done.stderr) == [f"{work.outside}/new", f"{work.outside}/file"]
    assert sorted(os.listdir(work.outside)) == ["back", "file"]
    assert (work.text("../outside/file"), work.text("inner")) == (OLD, OLD + NEW)


def test_a_link_that_one_run_plants_does_not_widen_the_next(work):
    work.expect({"symlink ../outside cache": "ok"}, "--allow-write", "cache")
    done = work.expect({"write cache/new": "EACCES", "raw-write ../outside/new": "EACCES"}, "--allow-write", "cache")
    assert "is left out" in done.stderr and os.listdir(work.outside) == []


def test_no_hard_link_can_be_made_to_what_is_denied_and_an_earlier_one_has_rules_of_its_own(work):
    work.make("../outside/file", ".git/config", "secret", "plain", "../outside/linked")
    os.link(work.path("../outside/linked"), work.path("earlier"))
    work.expect({"link ../outside/file a": "EXDEV", "link .git/config b": "EACCES", "link secret c": "EACCES",
                 "link plain ../outside/d": "EACCES", "link plain e": "ok", "write earlier": "ok"},
                "--deny-read", "secret")
    assert [work.path(name).stat().st_nlink for name in ("../outside/file", ".git/config", "secret")] == [1, 1, 1]


def test_fifos_and_devices_outside_cannot_be_written_unless_a_rule_names_them(work, keep):
    for name in "../outside/fifo", "../outside/named", "fifo":
        os.mkfifo(work.path(name))
        work.own(work.path(name))
        keep(open(os.open(work.path(name), os.O_RDONLY | os.O_NONBLOCK)))
    os.mknod(work.outside / "null", stat.S_IFCHR, os.stat(os.devnull).st_rdev)
    (work.outside / "null").chmod(0o666)
    work.shell("echo >../outside/null")
    work.expect({"open ../outside/fifo": "EACCES", "raw-open ../outside/fifo": "EACCES", "open fifo": "ok",
                 "open ../outside/named": "ok", "open ../outside/null": "EACCES", "raw-open ../outside/null": "EACCES",
                 "write /dev/null": "ok", "write /dev/zero": "ok"}, "--allow-write", "../outside/named")
    work.expect({"open ../outside/fifo": "EACCES", "open fifo": "ok"}, prefix=NO_LANDLOCK)


def test_inherited_folders_and_paths_are_closed_unless_kept(work, request):
    work.make("~/secret")
    folder, path, kept = fds = [os.open(work.home, os.O_RDONLY), os.open(work.home / "secret", os.O_PATH),
                                os.open(work.outside, os.O_RDONLY)]
    request.addfinalizer(lambda: [os.close(fd) for fd in fds])
    work.expect({f"read /dev/fd/{folder}/secret": "ENOENT", f"read /dev/fd/{path}": "ENOENT",
                 f"list /dev/fd/{kept}": []}, "--deny-read", "~/secret", "--keep-fd", kept, pass_fds=fds)
    done = work.start("echo ran", stdin=folder).finish(may_fail=True)
    assert done[:2] == (FAILED, "") and "descriptor 0 is a folder" in done.stderr


def test_an_inherited_file_can_be_opened_again_only_as_it_was(work, keep):
    def inside(readable, writable):
        return [outcome(os.open, f"/dev/fd/{fd}", os.O_WRONLY) for fd in (readable, writable)]

    work.make("../outside/input", "../outside/output")
    fds = [keep(open(work.outside / name, mode)).fileno() for name, mode in (("input", "r"), ("output", "a"))]
    assert work.start(inside, *fds, pass_fds=fds).result() == ["EROFS", "ok"]
    work.expect({f"truncate /dev/fd/{fds[0]}": "EROFS"}, pass_fds=fds)
    assert work.run("echo new >>/dev/stdout", stdout=fds[1]) == (0, "", "")
    assert (work.text("../outside/input"), work.text("../outside/output")) == (OLD, OLD + NEW)


def test_a_nested_user_namespace_works_and_gains_nothing_even_by_leaving_a_chroot(work):
    work.make("~/secret", "../outside/file", "cell/")
    jailed = work.steps("--deny-read", "~/secret").expect({"nest": "ok", "write made": "ok", "chroot cell": "ok"})
    jailed.expect({"chdir " + "../" * 20: "ok", "chroot .": "ok", f"write {work.project}/made": "ok",
                   f"write {work.outside}/file": "EACCES", f"raw-write {work.outside}/file": "EACCES"})
    assert jailed.do("read ~/secret") in ("EACCES", "")  # The cover's mode does not stop its owner's capabilities.
    assert (work.text("made"), work.text("../outside/file")) == (2 * NEW, OLD)


def test_a_mount_namespace_is_refused_with_a_notice(work):
    assert work.jail.run(["unshare", "--user", "--mount", "true"]).status == 0
    for command in ["unshare", "--user", "--mount", "true"], ["bwrap", "--unshare-user", "--bind", "/", "/", "true"]:
        done = work.run(command)
        assert done.status == 1 and f"jaild: {command[0]} was refused a mount namespace" in done.stderr
    assert work.run(["unshare", "--user", "--net", "--pid", "--fork", "true"]) == (0, "", "")


@pytest.mark.parametrize("prefix", [[], without_namespaces()], ids=["own pids", "shared pids"])
def test_jailds_own_processes_are_no_way_to_the_hosts_tree(work, prefix):
    work.make("~/secret")
    jailed = work.steps("--deny-read", "~/secret", prefix=prefix)
    jailed.expect({f"write /proc/self/root{work.project}/made": "ok"})
    for pid in [*map(jailed.running.pid_of, PROCESSES), os.getpid()] if prefix else [1]:
        jailed.expect({f"read /proc/{pid}/root{work.home}/secret": "EACCES", f"list /proc/{pid}/cwd": "EACCES",
                       f"write /proc/{pid}/root{work.outside}/new": "EACCES", f"read /proc/{pid}/ns/mnt": "EACCES"})
    gate = jailed.running.pid_of("jaild-gate")
    assert {jailed.do(f"list /proc/{gate}/fd/{fd}") for fd in os.listdir(f"/proc/{gate}/fd")} <= {"EACCES", "ENOENT"}
    assert os.listdir(work.outside) == []


def test_root_cannot_change_the_kernels_settings(root_jail, folder):
    setting = "/proc/sys/kernel/hostname"  # The world's own. It is opened, and nothing is written.
    assert root_jail.run(f": >>{setting}").status == 0
    Workspace(root_jail, folder).expect({f"open {setting}": "EROFS", f"raw-open {setting}": "EROFS",
                                         f"read {setting}": "world\n", "open /proc/self/comm": "ok"})


def test_shared_memory_is_the_jails_own_and_programs_run_from_tmpdir(work):
    with tempfile.NamedTemporaryFile(dir="/dev/shm"):
        before = os.listdir("/dev/shm")
        work.steps().expect({"write /dev/shm/b": "ok", "list /dev/shm": ["b"]})
        assert work.run("ls -A /dev/shm; cp /bin/echo $TMPDIR && $TMPDIR/echo ran") == (0, "ran\n", "")
        assert os.listdir("/dev/shm") == before


def test_terminals_and_multiprocessing_work(work):
    def inside():
        master, slave = os.openpty()
        with open(os.ttyname(slave), "w") as terminal:
            terminal.write("typed")
        with multiprocessing.Pool(1) as pool:
            return os.read(master, 5), pool.map(abs, [-1, -2])

    assert work.run(inside) == (0, "(b'typed', [1, 2])\n", "")


def test_a_project_under_dev_shm_is_the_hosts_and_has_its_protection(jail, request):
    top = Path(tempfile.mkdtemp(dir="/dev/shm"))
    request.addfinalizer(lambda: shutil.rmtree(top))
    top.chmod(0o755)
    work = Workspace(jail, top)
    work.make(".git/config", ".env", "../outside/file")
    work.expect({"write made": "ok", "write $TMPDIR/a": "ok", "write .git/config": "EACCES", "read .env": "EACCES",
                 "raw-write .git/config": "EACCES", "write .bashrc": "EACCES", "read ../outside/file": "ENOENT"},
                "--deny-read", ".env")
    assert (work.text("made"), work.text(".git/config")) == (NEW, OLD)


@pytest.mark.parametrize("hiding", [[], ["--deny-read", "~"]], ids=["in sight", "in a hidden folder"])
def test_an_allowed_path_that_is_missing_is_made_when_the_command_asks(work, hiding):
    jailed = work.steps("--allow-write", "~/.cache/tool", "--allow-write", "~/log", "--allow-write", "~/unused",
                        *hiding, umask=0o027)
    assert os.listdir(work.home) == []
    jailed.expect({"mkdir ~/other": "EACCES", "makedirs ~/.cache/tool/a": "ok", "write ~/.cache/tool/a/b": "ok",
                   "write ~/.cache/other": "EACCES", "write ~/.cache/tool/.bashrc": "EACCES", "write ~/log": "ok",
                   "raw-write ~/log": "ok", "read ~/log": 2 * NEW, "create ~/log": "EEXIST"})
    assert jailed.finish().status == 0
    made = {str(path.relative_to(work.home)): (path.stat().st_mode & 0o777, path.stat().st_uid)
            for path in work.home.rglob("*")}
    folder, file = (0o750, work.owner), (0o640, work.owner)
    assert made == {".cache": folder, ".cache/tool": folder, ".cache/tool/a": folder, ".cache/tool/a/b": file,
                    "log": file}


def test_under_another_user_the_rules_hold_and_a_missing_path_is_made_with_that_users_rights(root_jail, folder):
    work = Workspace(root_jail, folder)
    work.make("../roots/")
    work.owner = UID
    work.make("./", "../outside/", "../outside/secret")
    work.expect({"write made": "ok", "write $TMPDIR/a": "ok", "mkdir ../outside/cache": "ok",
                 "write ../outside/log": "ok", "mkdir ../roots/cache": "EACCES", "write ../outside/new": "EACCES",
                 "raw-write ../outside/new": "EACCES", "read ../outside/secret": "EACCES"},
                "--user", USER, "--deny-read", "../outside/secret", "--allow-write", "../outside/cache",
                "--allow-write", "../outside/log", "--allow-write", "../roots/cache")
    for name in "made", "../outside/cache", "../outside/log":
        assert (work.path(name).stat().st_uid, work.path(name).stat().st_gid) == (UID, UID)
    assert os.listdir(work.path("../roots")) == []


if platform.machine() == "x86_64":  # On arm64 it would take a 32-bit compiler, and many processors lack the ABI.
    CALLS = {"open": 5, "link": 9, "unlink": 10, "chmod": 15, "rename": 38, "mkdir": 39, "rmdir": 40, "truncate": 92,
             "clone": 120, "unshare": 310, "setns": 346, "open_tree": 428, "clone3": 435, "open_tree_attr": 467}

    def expect_of_32_bit_calls(work, answers, *options, **settings):
        lines = [f"$1 {CALLS[name]} {rest}" for name, rest in (call.split(" ", 1) for call in answers)]
        done = work.run("\n".join(lines), compiled("foreign_call"), options=options, **settings)
        assert dict(zip(answers, done.stdout.split())) == answers

    def test_32_bit_calls_leave_denied_paths_and_the_folders_above_them_in_place(work):
        work.make("a/b/kept", "c/secret", "draft", "free/file", ".git/config", "hooks/", ".git/hooks -> ../hooks",
                  "../outside/file")
        expect_of_32_bit_calls(work, {
            "rename a moved": "EACCES", "rename a/b a/moved": "EACCES", "rename c moved": "EACCES",
            "rename .git moved": "EACCES", "rename draft .git/config": "EACCES", "unlink a/b/kept": "EBUSY",
            "rename c/secret moved": "EACCES", "unlink .git/hooks": "EBUSY", "rmdir hooks": "EBUSY",
            "link .git/config twin": "EACCES", "link c/secret twin": "EACCES", "mkdir ../outside/new 0777": "EACCES",
            "chmod ../outside/file 0777": "EROFS", "truncate ../outside/file 0": "EROFS",
            "unlink ../outside/file": "EROFS", "rename free moved": "ok", "rename draft a/b/draft": "ok",
        }, "--deny-write", "a/b/kept", "--deny-read", "c/secret")
        assert [work.text(name) for name in ("a/b/kept", "c/secret", ".git/config", "../outside/file")] == [OLD] * 4

    def test_an_inherited_file_stays_read_only_for_32_bit_calls(work, keep):
        work.make("../outside/input")
        expect_of_32_bit_calls(work, {"open /dev/stdin 0": "ok", f"open /dev/stdin {os.O_WRONLY}": "EROFS",
                                      "truncate /dev/stdin 0": "EROFS"},
                               stdin=keep(open(work.outside / "input")))
        assert work.text("../outside/input") == OLD

    def test_a_32_bit_call_makes_no_mount_namespace(work):
        expect_of_32_bit_calls(work, {
            "unshare 0x10000000": "ok", "unshare 0x10020000": "EPERM", "clone 0x10020011": "EPERM",
            "clone3 0 0": "ENOSYS", "setns -1 0": "EPERM", "setns -1 0x20000": "EPERM", "setns -1 0x40000000": "EBADF",
            "open_tree -100 . 0": "EPERM", "open_tree_attr -100 . 0": "ENOSYS"})
