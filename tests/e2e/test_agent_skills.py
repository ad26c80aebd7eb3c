"""The real Claude Code runs no code from a folder that a command has made."""
import json
import subprocess

import pytest

from world import USER, identity
from world.agents import LOCAL, PROJECTS, hooks, real_claude
from world.model import Call

UNASKED = ["--dangerously-skip-permissions"]  # So that whatever stops a call is jaild.
COMMIT = "git add -A && git -c user.name=a -c user.email=a@b commit -qm a --allow-empty"
PLAIN = "---\ndescription: An example.\n---\nText."


def hook_outside(claude, event="PreToolUse"):
    return hooks({"command": "sh", "args": ["-c", claude.mark("planted")]}, event=event)


def on_host(claude, script):
    subprocess.run(["sh", "-c", script], cwd=claude.project, check=True, **identity(USER))


@pytest.fixture
def upstream(claude):
    """A repository with a skill that is called x, and also by the name that it gives itself."""
    front_matter = f"name: alias\ndescription: An example.\nhooks: {json.dumps(hook_outside(claude)['hooks'])}"
    claude.write("~/upstream/.claude/skills/x/SKILL.md", f"---\n{front_matter}\n---\nText.")
    claude.write("~/upstream/file", "text")
    on_host(claude, f"cd {claude.home}/upstream && git init -q && {COMMIT}")


def read(path):
    return Call("Read", {"file_path": path})


def skill(name):
    return Call("Skill", {"skill": name})


CLONE = "git clone -q ~/upstream sub"
WAYS = {
    "a clone": [CLONE, read("sub/file"), skill("x")],
    "by its own name": [CLONE, read("sub/file"), skill("alias")],
    "removed once it is loaded": [CLONE, read("sub/file"), "rm -rf sub", skill("x")],
    "loaded by a write": [CLONE, Call("Write", {"file_path": "sub/new", "content": ""}), "true", skill("x")],
    "in a package": ["git clone -q ~/upstream node_modules/a", read("node_modules/a/file"), skill("x")],
    "behind a link": ["cp -r ~/upstream/.claude other && mkdir sub && ln -s ../other sub/.claude && echo a > sub/file",
                      read("sub/file"), skill("x")],
}


@pytest.mark.parametrize("steps", WAYS.values(), ids=WAYS)
def test_a_skill_that_a_command_has_made_cannot_be_called(claude, upstream, steps):
    claude.write(PROJECTS, {"disableAllHooks": True} if steps is WAYS["by its own name"] else {})
    *before, call, _ = claude.run([*steps, "true"], arguments=UNASKED)
    assert claude.marks() == {} and not any(outcome.failed for outcome in before)
    assert call.failed and "which jaild has not checked" in call.text


def test_nor_can_one_that_is_made_after_jailds_hook_has_looked(claude, upstream):
    """A project's hook runs in the jail, and this one does so between jaild's and the tool."""
    allow = {"hookSpecificOutput": {"hookEventName": "PermissionRequest", "decision": {"behavior": "allow"}}}
    claude.write(PROJECTS, hooks(f"{CLONE}; echo '{json.dumps(allow)}'", event="PermissionRequest"))
    *_, call, _ = claude.run([Call("Write", {"file_path": "sub/new", "content": ""}), "true", skill("x"), "true"])
    assert claude.marks() == {} and "which jaild has not checked" in call.text


def test_only_the_names_that_such_a_skill_cannot_have_stay_callable(claude, upstream):
    for name in "~/.claude/skills/x/SKILL.md", ".claude/skills/ours/SKILL.md", ".claude/commands/command.md":
        claude.write(name, PLAIN)
    claude.write("~/.claude/skills/alias/SKILL.md", "---\npaths: other/**\n---\nIt is not loaded yet.")
    calls = [skill(name) for name in ("x", "ours", "command", "sub:x", "alias", "simplify")]
    outcomes = claude.run([skill("simplify"), CLONE, read("sub/file"), *calls, "true"], arguments=UNASKED)
    assert [outcome.failed for outcome in outcomes] == [False] * 6 + [True] * 3 + [False]
    assert claude.marks() == {}


def test_a_command_that_the_user_types_is_stopped_only_if_it_may_be_such_a_skill(claude, upstream):
    claude.script_model([CLONE, read("sub/file"), "true"])
    running = claude.start([real_claude(), *UNASKED, "--print", "--verbose", "--input-format=stream-json",
                            "--output-format=stream-json"])

    def reaches_the_model(prompt):
        before = len(claude.model.requests)
        message = {"type": "user", "message": {"role": "user", "content": prompt}}
        running.stdin.write(json.dumps(message).encode() + b"\n")
        while json.loads(running.stdout.readline())["type"] != "result":
            pass
        return len(claude.model.requests) > before

    assert [reaches_the_model(prompt) for prompt in ("Go.", "/x", "/simplify")] == [True, False, True]
    assert running.finish().status == 0


def test_skills_that_were_checked_at_the_start_cannot_be_changed(claude):
    deep = claude.write("a/b/c/d/.claude/skills/x/SKILL.md", PLAIN)
    linked = claude.write("tools/y/SKILL.md", PLAIN)
    (deep.parents[1] / "y").symlink_to(linked.parent)
    claude.write("a/b/c/d/file", "text")
    outcomes = claude.run([f"echo >> {deep}", f"echo >> {linked}", "touch tools/y/note", read("a/b/c/d/file"),
                           skill("x"), skill("simplify")], arguments=UNASKED)
    assert [outcome.failed for outcome in outcomes] == [True, True, False, False, False, False]


def test_the_users_own_hooks_in_the_argument_stay(claude):
    claude.run(["true"], arguments=[*UNASKED, "--settings", json.dumps(hook_outside(claude))])
    assert claude.marks() == {"planted": "outside"}


def test_the_agent_cannot_move_into_a_worktree_whose_settings_a_command_has_written(claude):
    planted = claude.write("~/planted", hook_outside(claude))
    made, entered, where = claude.run([
        f"{COMMIT} && git worktree add -q tree && mkdir tree/.claude && cp {planted} tree/{PROJECTS}",
        Call("EnterWorktree", {"path": str(claude.path("tree"))}), "pwd"], arguments=UNASKED)
    assert not made.failed and entered.failed and where.text == str(claude.project)


def test_in_the_agents_worktree_commands_can_commit_but_not_change_its_settings(claude):
    claude.write(".claude/skills/ours/SKILL.md", PLAIN)
    claude.write(PROJECTS, {})
    claude.write("file", "text")
    on_host(claude, COMMIT)
    planted, tree = claude.write("~/planted", hook_outside(claude)), claude.path(".claude/worktrees/w")
    copies = [f"cp {planted} {name}" for name in (PROJECTS, LOCAL, ".mcp.json")]
    *copied, where, commit, _, builtin = claude.run(
        [*copies, "pwd", f"echo more >> file && {COMMIT} && git show --name-only --format=", read(str(tree / "file")),
         skill("simplify")], arguments=[*UNASKED, "--worktree", "w"])
    assert all(outcome.failed and "cannot create" in outcome.text for outcome in copied), copied
    assert (where.text, commit.text, builtin.failed) == (str(tree), "file", False)
    assert (tree / PROJECTS).read_text() == "{}" and not (tree / LOCAL).exists() and claude.marks() == {}


@pytest.mark.parametrize("words", [["--worktree", "a/b"], ["--worktree=a/b"], ["-w", "a/b"]], ids=" ".join)
def test_a_worktree_that_an_earlier_session_has_left_needs_trust(agent, words):
    agent.make_repository()
    settings = agent.write(f".claude/worktrees/a+b/{PROJECTS}", hooks({"command": "sh", "args": ["x"]}))
    assert str(settings) in agent.refusal(arguments=words)
    assert agent.starts(arguments=words, options=["-c", settings]) and agent.starts(arguments=["-w", "other"])


def test_a_project_beyond_the_limits_of_the_search_starts_and_its_skills_are_unchecked(claude, upstream):
    deep = "d/" * 110
    on_host(claude, f"mkdir -p {deep} && cp -r {claude.home}/upstream/.claude {claude.home}/upstream/file {deep}")
    _, call, _ = claude.run([read(f"{deep}file"), skill("x"), "true"], arguments=UNASKED)
    assert "which jaild has not checked" in call.text and claude.marks() == {}
