"""A user's home and a project, in which `jaild agent` runs Claude Code or a script that stands in for it."""
import json
import os
import subprocess
from pathlib import Path

from world import BIN, HOME, JAILD, UID
from world.init import mount
from world.jail import FAILED
from world.services import new_folder

FETCHED = Path(__file__).parents[2] / "build/peers/node_modules/@anthropic-ai"
USERS = "~/.claude/settings.json"
PROJECTS = ".claude/settings.json"
LOCAL = ".claude/settings.local.json"
STAND_IN = """#!/bin/bash
# Its last argument is a script, in which `jailed LINE` does what Claude Code does with a hook.
[[ $1 != --version ]] || exec echo "${RELEASE:-2.1.358} (Claude Code)"
jailed() { "$CLAUDE_CODE_SHELL_PREFIX" "$1"; }
eval "${@: -1}"
"""
ARGS_HOOK = "hooks:\n  Stop:\n    - hooks:\n        - {type: command, command: sh, args: [x]}"


def real_claude():
    """Claude Code from tests/fetch, where the ordinary user can reach it."""
    place = Path(HOME, "claude-code")
    if not place.exists():
        assert FETCHED.is_dir(), "run tests/fetch first"
        [package] = FETCHED.glob("claude-code-linux-*")
        place.mkdir()
        mount("--bind", "-o", "ro", package, place)
    return place / "claude"


def network(**keys):
    return {"sandbox": {"network": keys}}


def domains(*names):
    return network(allowedDomains=list(names))


def filesystem(**keys):
    return {"sandbox": {"filesystem": keys}}


def hooks(*commands, event="SessionStart"):
    """Each is a command line, or the keys of a hook."""
    keys = [{"command": command} if isinstance(command, str) else command for command in commands]
    return {"hooks": {event: [{"hooks": [{"type": "command", **hook} for hook in keys]}]}}


class Desk:
    """`jails` is the fixture `user_jail`. The agent gets `env` and no other variable."""

    def __init__(self, jails):
        self.jails, self.top = jails, new_folder()
        self.home, self.project, self.temporary = (self.mkdir(self.top / name) for name in ("home", "shop", "tmp"))
        self.env = {"PATH": f"{BIN}:/usr/bin:/bin", "HOME": self.home, "TMPDIR": self.temporary,
                    "ASAN_OPTIONS": os.environ["ASAN_OPTIONS"], "UBSAN_OPTIONS": os.environ["UBSAN_OPTIONS"]}

    def path(self, name):
        """For a name that is absolute, starts with ~/, or is in the project."""
        return self.home / name[2:] if str(name).startswith("~/") else self.project / name

    def mkdir(self, path):
        if not path.exists():
            self.mkdir(path.parent)
            path.mkdir()
            os.chown(path, UID, UID)
        return path

    def write(self, name, content, mode=0o644):
        """`content` is text, or what becomes JSON."""
        path = self.path(name)
        self.mkdir(path.parent)
        path.write_text(content if isinstance(content, str) else json.dumps(content))
        path.chmod(mode)
        os.chown(path, UID, UID)
        return path

    def make_repository(self):
        subprocess.run(["git", "init", "-q", self.project], check=True)
        subprocess.run(["chown", "-R", f"{UID}:{UID}", self.project], check=True)

    def command_line(self, command, options=()):
        return self.with_variables(JAILD, "agent", *options, "--", *command)

    def with_variables(self, *words):
        return list(map(str, ["env", "-i", *(f"{name}={value}" for name, value in self.env.items()), *words]))

    def trust(self, *options, cwd="."):
        running = self.jails.spawn(self.with_variables(JAILD, "trust", *options), cwd=self.path(cwd))
        return running.finish(may_fail=True)

    def start(self, command, options=(), cwd=".", **popen):
        return self.jails.spawn(self.command_line(command, options), cwd=self.path(cwd), **popen)

    def ask(self, *words):
        """Another of jaild's commands, as the user types it in a second terminal."""
        return self.jails.spawn([JAILD, *map(str, words)]).finish()

    def jail_names(self):
        return sorted(jail["name"] for jail in json.loads(self.ask("list", "--json").stdout))


class StandIn(Desk):
    """A script plays Claude Code."""

    def begin(self, script, options=(), arguments=(), **popen):
        return self.start([self.write(self.top / "claude", STAND_IN, 0o755), *arguments, script], options, **popen)

    def run(self, script, **settings):
        return self.begin(script, **settings).finish()

    def jailed(self, line, **settings):
        self.env["LINE"] = line
        return self.run('jailed "$LINE"', **settings)

    def rules(self, **settings):
        return json.loads(self.jailed("jaild status --json", **settings).stdout)

    def can_write(self, folder, **settings):
        note = self.path(folder) / "note"
        result = self.jailed(f"touch {note}", **settings)
        assert (result.status == 0) == note.exists(), result
        note.unlink(missing_ok=True)
        return result.status == 0

    def refusal(self, **settings):
        result = self.begin("echo started", **settings).finish(may_fail=True)
        assert (result.status, result.stdout) == (FAILED, ""), result
        return result.stderr

    def starts(self, **settings):
        return self.run("echo started", **settings).stdout == "started\n"
