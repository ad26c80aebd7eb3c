"""The agents that `jaild agent` jails whole, each with an empty environment, a fresh home and a mock model."""
import functools
import subprocess
from pathlib import Path

from world import HOME
from world.agents import Desk, StandIn
from world.gemini_model import GeminiModel
from world.init import mount
from world.model import LAST_WORDS, Model
from world.net import unused_port
from world.responses_model import ResponsesModel

PEERS = Path(__file__).parents[2] / "build/peers"
KEY = "made-up-key-for-a-mock-model"
PROMPT = "Run the commands."


@functools.cache
def programs():
    """A folder with the three, where the ordinary user can reach it. The links do what npm's install would."""
    top = Path(HOME, "whole-agents")
    for name, fetched in ("openai", "node_modules"), ("others", "agents/node_modules"):
        assert (PEERS / fetched).is_dir(), "run tests/fetch first"
        (top / name / "node_modules").mkdir(parents=True)
        mount("--bind", "-o", "ro", PEERS / fetched, top / name / "node_modules")
    (top / "codex").symlink_to("openai/node_modules/.bin/codex")
    (top / "gemini").symlink_to("others/node_modules/.bin/gemini")
    (top / "opencode").symlink_to(min(top.glob("others/node_modules/opencode-linux-*/bin/opencode")))
    return top


class WholeAgent(Desk):
    """A subclass has the agent's `name`, its API's `host`, `mock` and `key` variable, and its file of `settings`."""

    def __init__(self, jails, keep):
        super().__init__(jails)
        self._keep = keep
        self.env["PATH"] += f":{programs()}"
        self.env[self.key] = KEY
        self.make_repository()

    def script_model(self, commands):
        """On localhost, to which the agent is pointed as a user would do it. Returns the options that this needs."""
        self.model = self._keep(self.mock(unused_port(), commands))
        return self.point_to(self.model) or []

    def begin(self, options=()):
        return self.start([self.name, *self.unattended], options, stdin=subprocess.DEVNULL)

    def finish(self, running):
        self.result = running.finish()
        assert (self.result.status, self.result.stdout.strip()) == (0, LAST_WORDS), self.result.stderr

    def run(self, commands, options=()):
        """Returns what the model has read of each command."""
        self.finish(self.begin([*self.script_model(commands), *options]))
        return [outcome.text for outcome in self.model.outcomes()]


class Codex(WholeAgent):
    name, host, mock, key, settings = "codex", "api.openai.com", ResponsesModel, "CODEX_API_KEY", "~/.codex/config.toml"
    unattended = ["exec", "--model=mock", PROMPT]

    def point_to(self, model):
        """Codex takes no URL from a variable."""
        self.write(self.settings, 'sandbox_mode = "workspace-write"')
        self.unattended = [f"--config=openai_base_url={model.url}/v1", *Codex.unattended]
        return ["--allow", model.rule, "--secret", f"{self.key}@{model.rule}"]


class Gemini(WholeAgent):
    name, host, mock, key = "gemini", "generativelanguage.googleapis.com", GeminiModel, "GEMINI_API_KEY"
    settings = "~/.gemini/settings.json"
    unattended = ["--skip-trust", "--yolo", "--model=mock", "--prompt", PROMPT]

    def point_to(self, model):
        """With a URL, Gemini must be told that it has a key. Its own sandbox would need a container."""
        self.write(self.settings, {"security": {"auth": {"selectedType": "gemini-api-key"}},
                                   "tools": {"sandbox": True}})
        self.env["GOOGLE_GEMINI_BASE_URL"] = model.url


class OpenCode(WholeAgent):
    name, host, mock, key = "opencode", "api.anthropic.com", Model, "ANTHROPIC_API_KEY"
    settings = "~/.config/opencode/opencode.json"
    unattended = ["run", "--auto", PROMPT]

    def point_to(self, model):
        self.write(self.settings, {"$schema": "https://opencode.ai/config.json"})
        self.env["ANTHROPIC_BASE_URL"] = f"{model.url}/v1"


def impostor(desk, name):
    """A program of that name, which runs its last argument as a script."""
    return desk.write(desk.top / name, '#!/bin/bash\neval "${@: -1}"', 0o755)


class Script(StandIn):
    """A script plays one of the three."""

    def begin(self, script, options=(), name="codex", **settings):
        return self.start([impostor(self, name), script], options, **settings)
