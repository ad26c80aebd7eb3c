"""File rules follow their paths while the host makes, moves and replaces what is there."""
import ctypes
import os
import shutil
import subprocess

import pytest

from world.files import NEW, OLD, checked
from world.init import mount
from world.jail import FAILED, Watch, descendants
from world.net import wait_until
from world.remote import python
from world.stalling_mount import stalling_mount
from world.tracing import traced

FILE = "a/b/file"


def replace(work, name, text):
    work.make(name + ".draft", text=text)
    work.path(name + ".draft").rename(work.path(name))


def save_as_an_editor(work, name, text):
    work.path(name).rename(work.path(f"{name}.{len(os.listdir(work.path(name).parent))}~"))
    work.make(name, text=text)


def remove_and_make(work, name, text):
    work.path(name).unlink()
    work.make(name, text=text)


def move_the_folder(work, name, text, levels=1):
    folder = work.path(name).parents[levels - 1]
    folder.rename(f"{folder}.{len(os.listdir(folder.parent))}")
    work.make(name, text=text)


def move_a_folder_further_up(work, name, text):
    move_the_folder(work, name, text, levels=2)


def watching(jailed):
    """Until the gate watches folders, a change would be caught by its first look and prove nothing."""
    def has_watch(fd):
        with open(f"{folder}/{fd}") as info:
            return "inotify wd:" in info.read()

    def is_watching():
        try:
            return any(map(has_watch, os.listdir(folder)))
        except FileNotFoundError:
            return False

    folder = f"/proc/{jailed.running.pid_of('jaild-gate')}/fdinfo"
    wait_until(is_watching)
    jailed.expect({"mkdir /dev": "EEXIST"})  # The gate answers this once its look is over.
    return jailed


@pytest.mark.parametrize("change", [replace, save_as_an_editor, remove_and_make, move_the_folder,
                                    move_a_folder_further_up])
def test_a_denial_is_put_back_when_the_host_changes_its_path(work, change):
    hidden, kept = f"../outside/{FILE}", FILE
    work.make(hidden, kept)
    jailed = watching(work.steps("--deny-read", hidden, "--deny-write", kept))
    for text in "second", "third":
        change(work, hidden, text)
        wait_until(lambda: jailed.do(f"read {hidden}") == "EACCES")
        change(work, kept, text)
        wait_until(lambda: jailed.do(f"raw-open {kept}") == "EROFS")
        jailed.expect({f"read {kept}": text, f"write {kept}": "EACCES", "write a/b/other": "ok"})
    done = jailed.finish()
    assert done.status == 0 and f"the host replaced {work.path(hidden)}," in done.stderr


def test_jaild_says_when_a_rule_was_off_for_a_moment(work):
    work.shell("git init -q")
    jailed = work.steps()
    work.shell("git config user.name other")
    wait_until(lambda: jailed.do("raw-open .git/config") == "EROFS")
    assert "other" in jailed.do("read .git/config")
    assert jailed.finish().stderr == (
        f"jaild: the host replaced {work.project}/.git/config, and its file rule was off for a moment\n")


def test_of_two_rules_that_are_put_back_in_one_go_the_first_is_named(work):
    work.make("first", "second")
    jailed = watching(work.steps("--deny-read", "first", "--deny-read", "second"))
    with traced(jailed.running.pid_of("jaild-gate"), "-o", os.devnull, "-e", "inject=move_mount:delay_exit=300ms"):
        for name in "first", "second":
            replace(work, name, NEW)
            wait_until(lambda: jailed.do(f"read {name}") == "EACCES")
    assert f"the host replaced {work.path('first')}," in jailed.finish().stderr


def test_a_hidden_folder_that_the_host_replaces_is_hidden_again_with_its_exceptions(work):
    work.make("~/.ssh/id", "~/.ssh/known_hosts", "~/.aws/key", "~/new/.ssh/id", "~/new/.aws/key")
    work.make("~/new/.ssh/known_hosts", text=NEW)
    jailed = watching(work.steps("--deny-read", "~/.ssh", "--allow-read", "~/.ssh/known_hosts",
                                 "--deny-read", "~/.aws"))
    for name in ".ssh", ".aws":
        shutil.rmtree(work.home / name)
        (work.home / "new" / name).rename(work.home / name)
    wait_until(lambda: [jailed.do(f"read ~/{name}") for name in (".ssh/id", ".aws/key", ".ssh/known_hosts")] == [
        "EACCES", "EACCES", NEW])


def test_a_denied_path_that_the_host_makes_later_is_covered_and_any_other_is_seen(work):
    jailed = watching(work.steps("--deny-read", "~/a/b/c/secret", "--deny-write", "d/kept"))
    work.make("~/a/b/c/secret", "~/a/b/c/open", "d/kept", ".git/hooks/pre-commit")
    wait_until(lambda: [jailed.do(step) for step in ("read ~/a/b/c/secret", "raw-open d/kept",
                                                     "raw-open .git/hooks/pre-commit")] == ["EACCES", "EROFS", "EROFS"])
    jailed.expect({"read ~/a/b/c/open": OLD, "write d/other": "ok"})


def test_a_folder_that_is_removed_while_in_use_is_watched_when_it_is_back(work, request):
    work.make("~/a/")
    in_use = os.open(work.path("~/a"), os.O_PATH)  # It keeps inotify from telling of the folder's own end.
    request.addfinalizer(lambda: os.close(in_use))
    jailed = watching(work.steps("--deny-read", "~/a/secret"))
    work.path("~/a").rmdir()
    work.make("~/a/secret")
    wait_until(lambda: jailed.do("read ~/a/secret") == "EACCES")


@pytest.mark.parametrize("hiding", [[], ["--deny-read", "~"]], ids=["in sight", "in a hidden folder"])
@pytest.mark.parametrize("change", [replace, save_as_an_editor, remove_and_make])
def test_an_allowed_file_stays_the_hosts_when_the_host_saves_it(work, change, hiding):
    work.make("~/written", "~/shown")
    jailed = watching(work.steps("--allow-write", "~/written", "--allow-read", "~/shown", *hiding))
    for text in "second", "third":
        for name in "~/written", "~/shown":
            change(work, name, text)
            wait_until(lambda: jailed.do(f"read {name}") == text)
        wait_until(lambda: jailed.do("write ~/written") == "ok")
        jailed.expect({"write ~/shown": "EACCES"})
        assert (work.text("~/written"), work.text("~/shown")) == (text + NEW, text)


def test_an_exception_that_the_host_removes_or_makes_later_is_followed(work):
    work.make("~/gone", "~/folder/old")
    jailed = watching(work.steps("--deny-read", "~", "--allow-write", "~/gone", "--allow-read", "~/folder",
                                 "--allow-read", "~/a/shown"))
    work.make("~/new/secret", "~/new/shown")
    work.path("~/new").rename(work.path("~/a"))
    work.path("~/gone").unlink()
    shutil.rmtree(work.path("~/folder"))
    work.make("~/folder/new")
    wait_until(lambda: [jailed.do(f"read ~/{name}") for name in ("gone", "folder/new", "a/shown", "a/secret")] == [
        "ENOENT", OLD, OLD, "EACCES"])
    jailed.expect({"write ~/gone": "ok"})
    assert work.text("~/gone") == NEW


def test_an_allowed_folder_that_the_host_makes_later_is_writable(work):
    jailed = work.steps("--allow-write", "~/cache")
    work.make("~/cache/")
    jailed.expect({"write ~/cache/file": "ok", "write ~/other": "EACCES"})
    assert work.text("~/cache/file") == NEW


def test_the_hosts_earlier_mounts_are_read_only_and_its_later_ones_are_not_seen(work, request):
    request.addfinalizer(lambda: subprocess.run(["umount", "--lazy", work.outside], check=True))
    mount("-t", "tmpfs", "--make-shared", "earlier", work.outside)
    work.make("../outside/later/")
    jailed = work.steps()
    mount("-t", "tmpfs", "later", work.outside / "later")
    work.make("../outside/later/file")
    jailed.expect({"list ../outside/later": [], "raw-write ../outside/later/new": "EROFS",
                   "raw-write ../outside/new": "EROFS"})
    assert os.listdir(work.outside / "later") == ["file"]


@pytest.mark.parametrize("flag", ["--deny-read", "--deny-write"])
def test_a_denied_mount_that_stalls_holds_up_neither_later_denials_nor_the_end(work, flag):
    work.make("remote/")
    with stalling_mount(work.path("remote")) as stall:
        jailed = watching(work.steps(flag, "remote", "--deny-write", "then-this"))
        stall()
        work.make("then-this")  # It sorts after the mount, and so has its turn later.
        wait_until(lambda: jailed.do("raw-open then-this") == "EROFS")
        assert jailed.expect({"write other": "ok"}).finish().status == 0


def test_a_hidden_path_inside_a_mount_that_stalls_does_not_hold_up_the_end(work):
    work.make("../outside/remote/")
    with stalling_mount(work.outside / "remote") as stall:
        jailed = watching(work.steps("--deny-read", "../outside/remote/secret"))
        stall()
        assert jailed.finish().status == 0


def use_up_mounts(pid):
    """The limit belongs to the jail's own user namespace, and each new mount counts against it for a moment."""
    checked(ctypes.CDLL(None, use_errno=True).setns(os.open(f"/proc/{pid}/ns/user", os.O_RDONLY), 0))
    with open("/proc/sys/user/max_mnt_namespaces", "w") as limit:
        limit.write("0")


def test_the_jail_ends_with_125_if_a_denial_cannot_be_put_back(work):
    work.make("~/secret")
    jailed = work.steps("--deny-read", "~/secret").expect({"read ~/secret": "EACCES"})
    everyone = Watch(descendants(jailed.running.pid))
    subprocess.run(python(use_up_mounts, jailed.running.pid_of("jaild-gate")), check=True, stdout=subprocess.DEVNULL)
    replace(work, "~/secret", NEW)
    assert jailed.running.wait() == FAILED
    assert f"cannot apply the file rules to {work.home}/secret" in jailed.running.stderr_so_far()
    wait_until(everyone.all_ended)
