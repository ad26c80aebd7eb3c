"""One table of paths, processes and settings under the real Claude Code: with its own sandbox, and with jaild."""
import json
import os
import subprocess

import pytest

from world import UID, USER, identity
from world.agents import LOCAL, PROJECTS, USERS, real_claude
from world.claude import Claude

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
