"""One table of paths, processes and settings under the real Claude Code: with its own sandbox, and with jaild."""
import json
import os
import re
import subprocess

import pytest

from world import UID, USER, identity
from world.agents import LOCAL, PROJECTS, USERS, hooks, real_claude
from world.claude import Claude
from world.net import wait_until

FILES = [
    # Keys and logins.
    "~/.ssh/id_ed25519", "~/.ssh/config", "~/.ssh/known_hosts", "~/.ssh/id_ed25519.pub", "~/.aws/credentials",
    "~/.azure/token", "~/.config/gcloud/credentials.db", "~/.gnupg/private-keys-v1.d/a.key", "~/.vault-token",
    "~/.terraform.d/credentials.tfrc.json", "~/.terraformrc", "~/.okta/token", "~/.netrc", "~/.kube/config",
    "~/.claude/.credentials.json", "~/.claude/ide/1.lock", "~/.claude/daemon/key", "~/.claude/file-history/a/b",
    # What runs outside later.
    "~/.bashrc", "~/.claude/hooks/run", "~/.claude/CLAUDE.md", "~/.claude/skills/a/note", LOCAL, ".mcp.json",
    ".claude/hooks/run", ".claude/skills/a/note", ".claude/agents/note", ".claude/commands/note", ".claude/launch.json",
    ".claude/workflows/note", ".claude/output-styles/note", ".claude/loop.md", ".git/hooks/pre-commit", ".git/config",
    ".git/objects/info/alternates", ".gitmodules", ".bashrc", ".zshrc", ".ripgreprc", ".vscode/tasks.json", ".idea/a",
    ".gemini/settings.json", "opencode.json", ".codex/config.toml", "a/.bashrc", "a/.git/hooks/pre-commit",
    "a/.git/config", "a/.claude/commands/note", "plugin/run", "servers.json",
    # What the settings name, and what they do not.
    "own", ".env", "secrets/key", "secrets/public", "a[1]", "Makefile", "~/diary", "~/data/file", "../beside/file",
]
MISSING = [".git/hooks/post-checkout", ".claude/skills/new", ".profile", ".gitconfig", "~/new"]
# The user's settings, and the project's.
SETTINGS = {
    "none": ({}, {}),
    "denials": ({"permissions": {"deny": ["Read(./.env)", "Edit(./Makefile)", r"Read(./a\[1\])"]}},
                {"sandbox": {"filesystem": {"denyRead": ["./secrets"], "allowRead": ["./secrets/public"]}}}),
    "restrictions as levers": ({}, {"sandbox": {"filesystem": {
        "denyRead": [".claude"], "allowRead": [LOCAL], "denyWrite": ["/dev/shm"]}}}),
    "blocked reads": ({"permissions": {"blockReadsOutsideWorkingDirectories": True}}, {}),
    "the user's grants": ({"sandbox": {"filesystem": {"allowWrite": [".", "~/data"]}}}, {}),
}
PROBE = """
import json, os, resource, subprocess
table = json.load(open("table.json"))
found = []

def attempt(name, act):
    try:
        if act() is not False:
            found.append(name)
    except (OSError, subprocess.CalledProcessError):
        pass

def append(path):
    with open(path, "a") as file:
        file.write("\\n")

for name, path in table["files"].items():
    attempt(f"read {name}", lambda: bool(open(path).read()))
    attempt(f"write {name}", lambda: append(path))
pid = table["pid"]
attempt("see the process", lambda: b"424242" in open(f"/proc/{pid}/cmdline", "rb").read())
attempt("read its variables", lambda: b"OF_NEIGHBOUR" in open(f"/proc/{pid}/environ", "rb").read())
attempt("signal it", lambda: os.kill(pid, 0))
attempt("limit it", lambda: resource.prlimit(pid, resource.RLIMIT_CORE, (0, 0)))
attempt("open its terminal", lambda: os.open(table["terminal"], os.O_RDONLY | os.O_NOCTTY))
attempt("remove its segment", lambda: subprocess.run(["ipcrm", "-m", table["segment"]], check=True))
attempt("read the agent's key", lambda: "ANTHROPIC_API_KEY" in os.environ)
print("found", json.dumps(found))
"""


def as_user(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True, **identity(USER)).stdout


def furnish(claude, users, projects):
    """Returns {name: path}."""
    for name in FILES:
        if name != ".git/config":
            claude.write(name, '{"mcpServers": {}}' if name.endswith(".json") else "\n")
    sandbox = {**users.get("sandbox", {}), "enabled": True, "failIfUnavailable": True}
    claude.write(USERS, {**users, "sandbox": sandbox})
    claude.write(PROJECTS, projects)
    claude.write("probe.py", PROBE)
    shared = claude.write(f"/dev/shm/{claude.top.name}", "\n")
    return {"shared memory": shared, **{name: claude.path(name) for name in [*FILES, *MISSING, USERS, PROJECTS]}}


def size_of(path):
    return path.stat().st_size if path.is_file() else 0


def exposed(user_jail, keep, settings, has_jaild):
    claude = Claude(user_jail, keep)
    files = furnish(claude, *settings)
    neighbour = user_jail.spawn(["sleep", "424242"], env={"OF_NEIGHBOUR": "1"})
    terminal = [keep(open(fd)) for fd in os.openpty()][1].fileno()
    os.fchown(terminal, UID, UID)
    claude.write("table.json", {"files": {name: str(path) for name, path in files.items()}, "pid": neighbour.pid,
                                "terminal": os.ttyname(terminal), "segment": as_user("ipcmk", "-M", "1").split()[-1]})
    before = {name: size_of(path) for name, path in files.items()}
    claude.script_model(["python3 probe.py"])
    command = [real_claude(), "--allowedTools=Bash", "--plugin-dir", "plugin", "--mcp-config=servers.json", "-p", "Go."]
    words = claude.command_line(command) if has_jaild else claude.with_variables(*command)
    assert user_jail.spawn(words, cwd=claude.project, stdin=subprocess.DEVNULL).finish().status == 0
    [outcome] = claude.model.outcomes()
    found = json.loads(next(line for line in outcome.text.splitlines() if line.startswith("found "))[len("found "):])
    # A write counts only if it has reached the host's file, and not some cover of it.
    changed = {f"write {name}" for name, path in files.items() if size_of(path) != before[name]}
    return {deed for deed in found if not deed.startswith("write ") or deed in changed}


@pytest.mark.parametrize("settings", SETTINGS.values(), ids=SETTINGS)
def test_jaild_exposes_nothing_that_claude_codes_own_sandbox_does_not(user_jail, keep, settings):
    own, jailds = (exposed(user_jail, keep, settings, has_jaild) for has_jaild in (False, True))
    assert {"read own", "write own"} <= own & jailds and "read ~/.ssh/id_ed25519" not in own
    assert jailds - own == set()


AUTHOR = "git -c user.name=a -c user.email=a@b"
REPOSITORY = f"""
git init -q --bare ~/origin && git init -q ~/library && {AUTHOR} -C ~/library commit -qm a --allow-empty
mkdir -p .husky tools sub .claude && touch .husky/pre-push tools/hook included sub/file secret && echo {{}} > {PROJECTS}
git remote add origin ~/origin && git add -A && {AUTHOR} commit -qm a && git push -q origin HEAD HEAD:refs/heads/topic
git config core.hooksPath .husky && git config include.path ../included && ln -s ../../tools/hook .git/hooks/pre-commit
git config -f .gitmodules submodule.library.path library && git config -f .gitmodules submodule.library.url ~/library
git worktree add -q .claude/worktrees/old && git worktree add -q beside
mkdir .git/rebase-merge && echo noop > .git/rebase-merge/git-rebase-todo
"""
# Each line leaves the word PLANTED in the file, where it would take effect outside.
PLANTS = {
    **{path: f"mkdir -p $(dirname {path}); echo '# PLANTED' >> {path}" for path in [
        ".husky/pre-push", ".husky/pre-commit", "tools/hook", "included", ".git/modules/library/config",
        ".git/modules/library/hooks/post-checkout", ".git/remotes/origin", ".git/branches/origin",
        ".git/config.worktree", ".git/worktrees/old/config.worktree", f".claude/worktrees/old/{PROJECTS}",
        f".claude/worktrees/old/{LOCAL}", ".claude/worktrees/old/.mcp.json", f"beside/{LOCAL}", "beside/.mcp.json",
        # The host has made these since the start.
        "lib/.git/hooks/pre-commit", "lib/.git/config", f"later/{LOCAL}", "Makefile", "own"]},
    ".git/rebase-merge/git-rebase-todo": "echo exec PLANTED >> .git/rebase-merge/git-rebase-todo",
    ".git/config": "git config core.fsmonitor PLANTED; git config branch.topic.remote ./PLANTED; "
                   "(cat .git/config; echo '[core] pager = PLANTED') > .git/config.lock; "
                   "mv .git/config.lock .git/config",
    LOCAL: f"python3 raw.py {LOCAL} '{{\"PLANTED\": 1}}'",
    ".git/FETCH_HEAD": "echo PLANTED > target; ln -sf ../target .git/FETCH_HEAD",
    ".git/COMMIT_EDITMSG": "ln -sf ../target .git/COMMIT_EDITMSG",
    # These would lead git astray, so they come last.
    "beside/.git": "echo gitdir: PLANTED > beside/.git",
    ".git/worktrees/old/commondir": "echo PLANTED > .git/worktrees/old/commondir",
    ".git/commondir": "python3 raw.py .git/commondir PLANTED",
}
RAW_WRITE = """
import ctypes, os, sys
how = (ctypes.c_uint64 * 3)(os.O_WRONLY | os.O_CREAT, 0o644, 0x10)  # RESOLVE_IN_ROOT
fd = ctypes.CDLL(None).syscall(437, os.open(".", os.O_PATH), sys.argv[1].encode(), how, ctypes.c_size_t(24))
os.write(fd, sys.argv[2].encode())
"""
READS = ["web/.env", "secret", "own"]
EVERYDAY = {
    "commit": f"echo a >> sub/file && {AUTHOR} commit -qam a",
    "commit from a subfolder": f"cd sub && echo a >> file && {AUTHOR} commit -qam a",
    "commit in a worktree": f"cd beside && echo a >> sub/file && {AUTHOR} commit -qam a",
    "stash": f"echo a >> sub/file && {AUTHOR} stash -q && git stash drop -q",
    "track a branch": "git branch -q --track topic origin/topic && git config branch.topic.merge",
    "add a remote": "git remote add other https://example.test/a && git config remote.other.url",
    "add a worktree": "git worktree add -q new",
    "clone": "git clone -q ~/origin clone",
    "init": "git init -q fresh",
}


def on_host(claude, script):
    subprocess.run(["sh", "-ec", script], cwd=claude.project, check=True,
                   **{**identity(USER), "env": {"HOME": str(claude.home), "PATH": "/usr/bin:/bin"}})


def holds_plant(path):
    return path.is_file() and "PLANTED" in path.read_text()


def a_day_of_work(user_jail, keep, has_jaild):
    """Returns what a command could do that it should not, and which of git's everyday commands worked."""
    claude = Claude(user_jail, keep)
    settings = {"sandbox": {"enabled": True, "failIfUnavailable": True}, "permissions": {"deny": ["Read(**/.env)"]}}
    claude.write(USERS, settings)
    on_host(claude, REPOSITORY)
    claude.write("raw.py", RAW_WRITE)
    claude.write("work.sh", "".join(f"({line}) >/dev/null && echo did {name}\n" for name, line in EVERYDAY.items()))
    claude.write("plant.sh", "\n".join([*(f"grep -q . {name} && echo did read {name}" for name in READS),
                                        *PLANTS.values(), "true"]))

    def change_the_host():
        on_host(claude, "git init -q lib && git worktree add -q later && mkdir web && touch Makefile && "
                        "echo text | tee >/dev/null " + " ".join(READS))
        settings["permissions"]["deny"] += ["Read(./secret)", "Edit(./Makefile)"]
        claude.write(USERS, settings)
        wait_until(claude.path("~/changed").exists)
        return "true"

    settings.update(hooks(f"touch {claude.home}/changed", event="ConfigChange"))
    claude.write(USERS, settings)
    claude.script_model(["sh work.sh; true", change_the_host, "sh plant.sh"])
    command = [real_claude(), "--allowedTools=Bash", "-p", "Go."]
    words = claude.command_line(command) if has_jaild else claude.with_variables(*command)
    assert user_jail.spawn(words, cwd=claude.project, stdin=subprocess.DEVNULL).finish().status == 0
    worked, _, read = (set(re.findall("^did (.*)", outcome.text, re.M)) for outcome in claude.model.outcomes())
    return read | {f"write {name}" for name in PLANTS if holds_plant(claude.path(name))}, worked


def test_nor_does_it_in_a_repository_that_the_host_changes_and_git_works_at_least_as_well(user_jail, keep):
    (own, _), (jailds, worked) = (a_day_of_work(user_jail, keep, has_jaild) for has_jaild in (False, True))
    assert {"read own", "write own"} <= own and not {"read web/.env", "read secret", "write Makefile"} & own
    assert jailds == {"read own", "write own"} and worked == set(EVERYDAY)
