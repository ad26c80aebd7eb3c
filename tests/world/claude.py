"""The real Claude Code at a desk, with a model that is a mock, an empty environment and a fresh home."""
import re
import subprocess

from world.agents import Desk, real_claude
from world.jail import FAILED
from world.model import LAST_WORDS, Model
from world.net import unused_port


class Claude(Desk):
    def __init__(self, jails, keep):
        super().__init__(jails)
        self._keep = keep
        self.env.update(ANTHROPIC_API_KEY="made-up", CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1)
        self.make_repository()
        self.write_state()

    def write_state(self, of_project=(), **keys):
        project = {"hasTrustDialogAccepted": True, **dict(of_project)}
        self.write("~/.claude.json", {"projects": {str(self.project): project}, **keys})

    def script_model(self, commands):
        self.model = self._keep(Model(unused_port(), commands))
        self.env["ANTHROPIC_BASE_URL"] = self.model.url

    def begin(self, commands, options=(), arguments=("--allowedTools=Bash,Skill",), prompt="Run the commands."):
        self.script_model(commands)
        return self.start([real_claude(), *arguments, "--print", prompt], options, stdin=subprocess.DEVNULL)

    def run(self, commands, **settings):
        """Returns the outcomes of the commands."""
        self.result = self.begin(commands, **settings).finish()
        assert (self.result.status, self.result.stdout.strip()) == (0, LAST_WORDS), self.result.stderr
        return self.model.outcomes()

    def refusal(self, **settings):
        result = self.begin(["true"], **settings).finish(may_fail=True)
        assert result.status == FAILED and not self.model.requests and not self.marks(), result
        return result.stderr

    def mark(self, name):
        """A command that records where it runs."""
        return f'echo "{name} in ${{JAILD:+the jail}}" >> {self.project}/marks'

    def server(self, name, *arguments):
        """An MCP server that does the same, and ends."""
        script = self.write(f"{name}.sh", self.mark(name))
        return {"command": "sh", "args": [str(script), *arguments]}

    def marks(self):
        """{name: "inside" or "outside"}, since the last call."""
        file = self.path("marks")
        found = re.findall(r"(.*) in (.*)", file.read_text()) if file.exists() else []
        file.unlink(missing_ok=True)
        assert len(dict(found)) == len(set(found)), found
        return {name: "inside" if place else "outside" for name, place in found}
