"""Protected names further down, which one run must not be able to lay open for the next."""
import json

import pytest

HOOK = "sub/deep/.git/hooks/pre-commit"
MODULE = ".git/modules/x/y/lib"
COMMIT = "git init -q . && git commit -q --allow-empty -m first"


@pytest.fixture
def with_submodule(work):
    work.shell(f"(cd ../outside; {COMMIT}); {COMMIT}; "
               "git -c protocol.file.allow=always submodule -q add \"$PWD/../outside\" x/y/lib")
    return work


@pytest.mark.parametrize("first", ["true", "chmod +t .", "chmod 300 sub", "chmod 600 sub", "chmod 300 sub/deep"])
def test_no_change_of_modes_hides_a_nested_repository_from_the_next_run(work, first):
    work.shell("git init -q sub/deep")
    assert work.run(first).status == 0
    done = work.run(f"chmod 755 sub sub/deep; echo >{HOOK}; echo >other")
    assert work.path("other").exists() and not work.path(HOOK).exists(), done


@pytest.mark.parametrize("mode", ["300", "600"])
def test_no_change_of_modes_hides_a_match_from_a_deny_pattern(work, mode):
    work.make("a/b/key.pem", "plain")
    work.shell(f"chmod {mode} a")
    assert work.run("chmod 755 a; cat a/b/key.pem plain", options=["--deny-read", "**/*.pem"]).stdout == "old\n"


def test_a_working_folder_that_cannot_be_searched_does_not_start(user_jail, folder):
    prefix = ["sh", "-ec", 'mkdir own; cd own; chmod 300 .; exec "$@"', "sh"]
    done = user_jail.start("echo ran", options=["--confine-files"], cwd=folder, prefix=prefix).finish(may_fail=True)
    assert done[:2] == (125, "") and f"cannot search {folder}/own" in done.stderr


@pytest.mark.parametrize("first", ["true", f"mv {MODULE}/HEAD {MODULE}/H", "touch .git/modules/x/HEAD",
                                   "chmod 300 .git/modules/x"])
def test_a_submodules_hooks_and_pointer_stay_protected_at_any_depth(with_submodule, first):
    work = with_submodule
    assert work.run(first).status == 0
    work.expect({f"write {MODULE}/hooks/post-checkout": "EACCES", f"write {MODULE}/config": "EACCES",
                 "write x/y/lib/file": "ok"})


def test_a_submodules_git_file_is_protected_below_the_depth_of_the_search(with_submodule):
    with_submodule.expect({"write x/y/lib/.git": "EACCES", "write x/y/lib/file": "ok"})


def test_links_among_the_submodules_do_not_keep_the_next_run_from_starting(work):
    work.shell(COMMIT)
    plant = "for m in .git/modules/{a,b,c,d,e,f}; do mkdir -p $m; touch $m/HEAD; ln -s .. $m/modules; done"
    work.shell(plant)
    work.expect({"write .git/modules/a/config": "EACCES", "write made": "ok"})


def test_a_worktree_that_the_command_tries_to_remove_stays_registered(work):
    work.shell(f"{COMMIT}; git worktree add -q a/b/c/tree")
    assert work.run("git worktree remove a/b/c/tree").status != 0
    assert "a/b/c/tree" in work.shell("git worktree list") and work.path("a/b/c/tree/.git").exists()


def test_a_worktree_does_not_uncover_a_repository_that_is_hidden_by_name(work):
    work.shell(f"cd ../outside; {COMMIT}; git worktree add -q ../project")
    work.expect({"write ../outside/.git/a": "ok"}, "--deny-read", work.top)
    work.expect({"write ../outside/.git/b": "EACCES", "read ../outside/.git/config": "EACCES"},
                "--deny-read", work.outside)


def test_another_repositorys_hook_is_never_learned(work):
    work.shell("git init -q ../outside")
    done = work.expect({"write ../outside/.git/hooks/pre-commit": "ok", "write ../outside/notes": "ok"},
                       "--learn", "learned.json")
    assert json.loads(work.text("learned.json"))["filesystem"]["allowWrite"] == [".", f"{work.outside}/notes"]
    assert "lacks rules for 1 attempts" in done.stderr


@pytest.mark.parametrize("permissions, cause", [(["Read(./a)"], "must be an object"),
                                                ({"Deny": ["Read(./a)"]}, '"Deny"')])
def test_permissions_whose_denials_would_be_overlooked_are_refused(work, permissions, cause):
    work.make("s.json", text=json.dumps({"permissions": permissions}))
    done = work.start("echo ran", options=["-c", "s.json"]).finish(may_fail=True)
    assert done[:2] == (125, "") and cause in done.stderr
