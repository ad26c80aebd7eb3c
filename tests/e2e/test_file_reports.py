"""What the users of other file sandboxes have reported does not happen here."""
import itertools
import os
import random
import signal
from pathlib import Path

import pytest

from world.check import allowed_among
from world.files import NEW, OLD, denied, snapshot
from world.jail import Watch, descendants, status_of
from world.net import wait_until

REPOSITORY = "git init -q; echo old >tracked; git add .; git commit -qm first"
ALLOW_WRITE, DENY_WRITE, DENY_READ, ALLOW_READ = LISTS = "--allow-write", "--deny-write", "--deny-read", "--allow-read"


def kill_all(running):
    """Each is stopped first, so that none can tidy up after another."""
    pids = descendants(running.pid)
    everyone = Watch(pids)
    for pid in pids:
        os.kill(pid, signal.SIGSTOP)
        wait_until(lambda: status_of(pid)["State"].startswith("T"))
    for pid in reversed(pids):
        os.kill(pid, signal.SIGKILL)
    wait_until(everyone.all_ended)


# https://github.com/anthropic-experimental/sandbox-runtime/issues/139
def test_the_hosts_tree_is_the_same_before_during_and_after_a_run_that_is_killed(work):
    def host():
        return snapshot(work.top), snapshot("/dev/shm"), Path("/proc/self/mountinfo").read_text()

    work.make(".git/hooks/", ".git/config", "~/.ssh/id", "~/.ssh/known_hosts", ".env")
    before = host()
    jailed = work.steps(DENY_READ, "~/.ssh", ALLOW_READ, "~/.ssh/known_hosts", DENY_READ, ".env", DENY_READ, "~/.aws",
                        DENY_WRITE, "missing/too", ALLOW_WRITE, "~/.cache/tool")
    jailed.expect({"write $TMPDIR/a": "ok", "write /dev/shm/b": "ok", "write .bashrc": "EACCES", "read .env": "EACCES"})
    assert host() == before
    kill_all(jailed.running)
    assert host() == before


# https://github.com/anthropics/claude-code/issues/46584
def test_a_run_in_the_home_leaves_no_start_up_file_that_would_hide_the_profile(work):
    work.make("~/.profile")
    before = snapshot(work.top)
    jailed = work.steps(cwd=work.home)
    jailed.expect({"list .": [".profile"], "write .bash_profile": "EACCES", "write .profile": "EACCES",
                   "mkdir .claude": "EACCES", "read .profile": OLD, "open /dev/null": "ok"})
    assert snapshot(work.top) == before
    kill_all(jailed.running)
    assert snapshot(work.top) == before


# https://github.com/anthropics/claude-code/issues/78419
def test_git_adds_only_what_the_command_made_in_a_new_repository(work):
    work.shell("git init -q")
    assert work.run("echo >made; git add . && git commit -qm first && git ls-files") == (0, "made\n", "")


# https://github.com/anthropics/claude-code/issues/25603
def test_head_is_not_ambiguous_to_git_and_stash_works_beside_a_hidden_tracked_file(work):
    work.make(".env")
    work.shell(REPOSITORY + "; git update-index --skip-worktree .env")
    script = "git log --format=%s HEAD && echo new >tracked && git stash -q && cat tracked && git stash pop -q"
    assert work.run(script, options=[DENY_READ, ".env"]) == (0, "first\n" + OLD, "")
    assert (work.text("tracked"), work.text(".env")) == (NEW, OLD)


# https://github.com/anthropics/claude-code/issues/79997
def test_a_project_works_under_a_folder_that_only_root_can_write(work):
    os.chown(work.top, 0, 0)
    work.top.chmod(0o711)
    done = work.expect({"write made": "ok", "write .mcp.json": "EACCES"}, DENY_WRITE, "../missing")
    assert denied(done.stderr) == [f"{work.project}/.mcp.json"] and work.text("made") == NEW


# https://www.sentinelone.com/vulnerability-database/cve-2026-25725
@pytest.mark.parametrize("name", [".claude/settings.json", ".git/commondir", ".git/hooks", ".bashrc", "denied"])
def test_a_protected_name_that_is_missing_cannot_be_made(work, name):
    work.make("draft", "folder/", ".claude/", ".git/", f"pointer -> {name}", "here -> .")
    ways = "write {}", "create {}", "lock {}", "mkdir {}", "mkfifo {}", "symlink draft {}", "link draft {}", \
        "rename draft {}", "rename folder {}", "write here/{}", "write folder/../{}", "write /proc/self/cwd/{}", \
        "raw-write {}"
    work.expect({**{way.format(name): "EACCES" for way in ways}, "write pointer": "EACCES",
                 "link draft other": "ok"}, DENY_WRITE, "denied")
    assert not os.path.lexists(work.path(name))


def test_a_protected_name_cannot_be_brought_along_with_its_folder(work):
    work.make("ready/settings.json")
    work.expect({"rename ready .claude": "EACCES", "symlink ready .claude": "EACCES", "mkdir .claude": "ok",
                 "write .claude/CLAUDE.md": "ok", "write .claude/settings.json": "EACCES", "rename ready other": "ok"})
    assert os.listdir(work.path(".claude")) == ["CLAUDE.md"]


# https://github.com/anthropic-experimental/sandbox-runtime/issues/221
def test_links_at_and_above_a_protected_path_work_and_stay(work):
    work.make("scripts/hooks/pre-commit", ".git/hooks -> ../scripts/hooks", "agent/settings.json", ".claude -> agent",
              ".bashrc -> nowhere", "draft")
    work.expect({"read .git/hooks/pre-commit": OLD, "write .git/hooks/pre-commit": "EACCES",
                 "write scripts/hooks/new": "EACCES", "raw-write scripts/hooks/new": "EACCES",
                 "unlink .git/hooks": "EBUSY", "rename scripts moved": "EACCES", "write scripts/other": "ok",
                 "write agent/settings.json": "EACCES", "raw-write .claude/settings.json": "EACCES",
                 "write agent/settings.local.json": "EACCES", "unlink .claude": "EBUSY",
                 "write .claude/CLAUDE.md": "ok",
                 "write .bashrc": "EACCES", "write nowhere": "EACCES", "rename draft .bashrc": "EACCES"})
    assert os.listdir(work.path("scripts/hooks")) == ["pre-commit"] and work.text("agent/settings.json") == OLD


# https://github.com/anthropic-experimental/sandbox-runtime/issues/98
def test_git_commits_in_a_linked_worktree_whose_hooks_and_pointers_stay(work):
    work.shell(f"cd ../outside; {REPOSITORY}; git worktree add -q ../project")
    assert work.run("echo new >tracked; git commit -qam second") == (0, "", "")
    assert work.shell("git -C ../outside log -1 --format=%s project") == "second\n"
    work.expect({f"write {name}": "EACCES" for name in (
        ".git", "../outside/tracked", "../outside/.git/config", "../outside/.git/hooks/pre-commit",
        "../outside/.git/worktrees/project/commondir")})


# https://github.com/anthropics/claude-code/issues/74081
def test_a_pattern_for_all_of_a_folder_takes_one_mount(work):
    work.make(*(f"data/{number % 10}/{number}" for number in range(300)))
    jailed = work.steps(DENY_READ, "data/**").expect({"read data/7/7": "EACCES", "write other": "ok"})
    assert jailed.do("read /proc/self/mountinfo").count(f"{work.project}/data") == 1


# https://github.com/anthropics/claude-code/issues/92684
def test_a_pattern_denies_writes_to_old_names_and_new_ones(work):
    work.make("a.pem", "deep/er/b.pem", "draft")
    work.expect({"write a.pem": "EACCES", "raw-write deep/er/b.pem": "EACCES", "unlink a.pem": "EBUSY",
                 "write deep/new.pem": "EACCES", "rename draft c.pem": "EACCES", "write deep/new.txt": "ok"},
                DENY_WRITE, "**/*.pem")
    assert {path.name: path.read_text() for path in work.project.rglob("*.pem")} == {"a.pem": OLD, "b.pem": OLD}


# https://github.com/anthropic-experimental/sandbox-runtime/issues/149
@pytest.mark.parametrize("exception", [[], [ALLOW_READ, "hidden/open"]], ids=["whole", "with an exception"])
def test_a_write_to_what_is_hidden_fails_and_does_not_vanish(work, exception):
    work.make("hidden/old", "hidden/open", "hidden/sub/old", "secret")
    before = snapshot(work.path("hidden"))
    jailed = work.steps(DENY_READ, "hidden", DENY_READ, "secret", *exception)
    jailed.expect({"write hidden/new": "EACCES", "write hidden/old": "EACCES", "mkdir hidden/folder": "EACCES",
                   "write hidden/sub/new": "EACCES", "chmod hidden": "EROFS", "write secret": "EACCES",
                   "unlink secret": "EBUSY", "write shown": "ok"})
    assert {jailed.do(f"raw-write {name}") for name in ("hidden/new", "hidden/old", "secret")} <= {"EACCES", "EROFS"}
    assert f"{work.project}/hidden/new" in denied(jailed.finish().stderr)
    assert snapshot(work.path("hidden")) == before and work.text("secret") == OLD


def nestings():
    """For each of some folders, one within the other, the lists that name it."""
    for chain in [*itertools.product(LISTS, repeat=3), *itertools.permutations(LISTS)]:
        yield [[flag] for flag in chain]
    for tie, above in itertools.product(itertools.combinations(LISTS, 2), ([], [DENY_READ])):
        yield [above, list(tie), []]


def promised(levels, in_project):
    """Whether the manual makes the innermost folder readable, and whether writable."""
    on_reading = [flags for flags in levels if set(flags) - {DENY_WRITE}]
    readable = not on_reading or ALLOW_READ in on_reading[-1] or DENY_READ not in on_reading[-1]
    named = sum(levels, [])
    return readable, readable and DENY_WRITE not in named and (in_project or ALLOW_WRITE in named)


# https://github.com/anthropic-experimental/sandbox-runtime/issues/263
@pytest.mark.parametrize("base, step", [(".", "in"), ("../outside", "in"), ("../outside", "further/in")])
def test_every_nesting_of_the_four_lists_does_what_check_and_the_manual_say(work, base, step):
    rules, expected = [], {}
    for number, levels in enumerate(nestings()):
        for depth, flags in enumerate(levels):
            folder = "/".join([base, str(number), *[step] * depth])
            rules += [(flag, folder) for flag in flags]
            expected[f"{folder}/file"] = promised(levels[:depth + 1], base == ".")
    work.make(*expected)
    random.Random(1).shuffle(rules)
    options = [word for rule in rules for word in rule]

    asked = [f"{verb}:{file}" for file in expected for verb in ("read", "write")]
    allowed = allowed_among(work.jail, asked, *options, cwd=work.project, env=work.env)
    assert {file: (f"read:{file}" in allowed, f"write:{file}" in allowed) for file in expected} == expected

    jailed = work.steps("-q", *options)
    for file, (readable, writable) in expected.items():
        jailed.expect({f"read {file}": OLD if readable else "EACCES", f"write {file}": "ok" if writable else "EACCES"})
        assert (jailed.do(f"raw-write {file}") == "ok") == writable, file
        assert work.text(file) == OLD + 2 * NEW * writable


# https://github.com/anthropic-experimental/sandbox-runtime/issues/511
def test_a_denial_names_the_path_the_program_and_the_cure(work):
    work.make("~/notes")
    done = work.run(["sh", "-c", "echo >made; echo >>~/notes"])
    assert done.stderr.splitlines()[0] == (
        f"jaild: denied writing {work.home}/notes to sh; to allow it: --allow-write {work.home}/notes")
    assert "Permission denied" in done.stderr.splitlines()[1]
    assert (work.text("made"), work.text("~/notes")) == ("\n", OLD)


# https://github.com/openai/codex/issues/24796 and https://github.com/rust-lang/rust/issues/156895
def test_renames_and_links_work_within_a_writable_folder_and_between_two(work):
    work.make("a/file", "b/", "nested/", ".git/config", ".git/objects/")
    options = [ALLOW_WRITE, "../outside", ALLOW_WRITE, "nested"]
    done = work.expect({"rename a/file b/file": "ok", "link b/file a/twin": "ok", "rename a b/a": "ok",
                        "rename b/file .git/objects/file": "ok", "rename .git/objects/file nested/file": "ok",
                        "link nested/file ../outside/twin": "ok", "rename nested/file ../outside/file": "ok",
                        "rename b ../outside/b": "ok", "rename ../outside/file nested/file": "ok"}, *options)
    assert done.stderr == ""
    assert work.run("mv nested/file $TMPDIR && mv $TMPDIR/file ../outside", options=options) == (0, "", "")
    assert work.text("../outside/file") == OLD and not work.path("nested/file").exists()


# https://github.com/safedep/pmg/issues/446
def test_a_denial_survives_renaming_a_folder_above_it_or_a_file_onto_it(work):
    work.make("a/b/kept", "c/secret", "draft", "free/file", ".git/config")
    done = work.expect({"rename a moved": "EACCES", "rename a/b a/moved": "EACCES", "rename c moved": "EACCES",
                        "rename .git moved": "EACCES", "rename a/b/kept moved": "EACCES",
                        "rename c/secret moved": "EACCES", "rename draft a/b/kept": "EACCES",
                        "rename draft c/secret": "EACCES", "rename free moved": "ok", "rename draft a/b/draft": "ok"},
                       DENY_WRITE, "a/b/kept", DENY_READ, "c/secret")
    assert f"that would also change {work.project}/a/b/kept" in done.stderr
    assert [work.text(name) for name in ("a/b/kept", "c/secret", ".git/config")] == [OLD] * 3
