"""The line that explains why git fails where a rule hides a file that it tracks."""
import os
import random
import re
import subprocess

import pytest

from world import USER, identity
from world.agents import LOCAL
from world.named import Named

LINE = re.compile(r"jaild: a rule hides what git tracks.*? pass over it: (.*)")
COMMIT = "git add -A && git -c user.name=a -c user.email=a@b commit -qm a"
RULES = ["--deny-read", "./.env.*", "--deny-read", "./secrets"]


def on_host(desk, script):
    subprocess.run(["sh", "-c", script], cwd=desk.project, check=True, **identity(USER))


def furnish(desk, names, init=""):
    for name in "-first", "a/" + "long" * 50, *names, "zebra":
        desk.write(name, "text")
    on_host(desk, f"git init -q {init} && {COMMIT}")


def run(desk, script, cwd=".", options=RULES):
    return desk.jails.run(script, options=options, cwd=desk.path(cwd))


@pytest.mark.parametrize("init, script", [
    ("", "true"), ("", "git update-index --skip-worktree -- -first"), ("", "git update-index --index-version 4"),
    ("--object-format=sha256", "true"), ("--object-format=sha256", "git update-index --index-version 4"),
], ids=["2", "3", "4", "2 with SHA-256", "4 with SHA-256"])
def test_the_line_has_a_cure_that_works_for_each_version_of_the_index(agent, init, script):
    furnish(agent, [".env.example", ".env.it's $(odd)"], init)
    agent.write(".env.untracked", "text")
    on_host(agent, f"{script} && echo .env.untracked > .gitignore")
    failed = run(agent, "git add -A")
    [cure] = LINE.findall(failed.stderr)
    assert failed.status and "untracked" not in cure
    cured = run(agent, f"{cure} && git add -A && git status --short && exit 1")
    assert cured == (1, "A  .gitignore\n", "")


def test_a_hidden_folder_is_named_once_and_from_a_worktree_too(agent):
    furnish(agent, ["secrets/a", "secrets/b/c", ".env.example"])
    on_host(agent, "git worktree add -q ../tree")
    [cure] = LINE.findall(run(agent, "false", cwd="../tree").stderr)
    assert cure.count("secrets") == 1
    cured = run(agent, f"{cure} && git add -A && git status --short && echo clean && exit 1", cwd="../tree")
    assert cured.stdout == "clean\n" and not LINE.search(cured.stderr)


def test_nothing_is_said_after_a_success_or_with_q(agent):
    furnish(agent, [".env.example"])
    assert run(agent, "true", options=RULES[:2]) == (0, "", "")
    assert run(agent, "false", options=[*RULES, "-q"]) == (1, "", "")


def test_a_named_jail_says_it_once(agent, keep):
    furnish(agent, [".env.example"])
    jail = keep(Named(agent.jails, options=RULES, cwd=agent.project))
    results = [jail.run(script, cwd=agent.project) for script in ("true", "git add -A", "touch b; git add b; false")]
    assert [len(LINE.findall(result.stderr)) for result in results] == [0, 1, 0]


def test_it_is_said_of_a_rule_that_the_agents_settings_have_gained(agent):
    furnish(agent, [".env.example"])
    rules = agent.write("~/rules", {"permissions": {"deny": ["Read(./.env.*)"]}})
    result = agent.run(f"jailed false; echo >&2 added; mkdir .claude; cp {rules} {LOCAL}; jailed 'git add -A'")
    before, after = result.stderr.split("added\n")
    assert not LINE.search(before) and LINE.search(after)[1].endswith(f" {agent.project}/.env.example")


def test_a_damaged_index_harms_nothing(agent, keep):
    furnish(agent, [".env.example"])
    jail = keep(Named(agent.jails, options=RULES, cwd=agent.project))
    index, chance = agent.path(".git/index"), random.Random(1)
    plain = index.read_bytes()
    on_host(agent, "git update-index --index-version 4")
    for whole in [plain, index.read_bytes()] * 50:
        damaged = bytearray(whole[:chance.choice([len(whole), chance.randrange(1, len(whole))])])
        for _ in range(chance.randrange(4)):
            damaged[chance.randrange(len(damaged))] = chance.choice([0, 0x2f, 0x40, 0x80, 0xff])
        index.write_bytes(damaged)
        assert jail.run(["false"], cwd=agent.project).status == 1
    for make in os.mkfifo, lambda path: path.symlink_to("/dev/zero"):
        index.unlink()
        make(index)
        assert jail.run(["false"], cwd=agent.project) == (1, "", "")
