"""Runs the recipes of docs/agents.md for Codex and for a whole agent, with the real programs and mock models."""
import os
import re
import tempfile
from pathlib import Path

import pytest

import world
from world.init import mount
from world.model import LAST_WORDS, Model
from world.responses_model import ResponsesModel
from world.services import new_folder

CHECKOUT = Path(__file__).parents[2]
BLOCKS = {section.partition("\n")[0]: re.findall(r"(?ms)^```sh\n(.*?)^```", section)
          for section in (CHECKOUT / "docs/agents.md").read_text().split("\n## ")[1:]}
QUERY = "psql -h localhost -U postgres -Atc 'select 6 * 7'"


@pytest.fixture(scope="module")
def programs():
    """A PATH with both agents on it, where the ordinary user can reach them."""
    modules = Path(tempfile.mkdtemp(dir=world.HOME))
    mount("--bind", "-o", "ro", CHECKOUT / "build/peers/node_modules", modules)
    [claude] = modules.glob("@anthropic-ai/claude-code-linux-*/claude")
    [codex] = modules.glob("@openai/codex-linux-*/vendor/*/bin/codex")
    return f"{claude.parent}:{codex.parent}:{world.BIN}:/usr/bin:/bin"


@pytest.fixture
def home():
    made = new_folder()
    (made / "tmp").mkdir()
    return made


@pytest.fixture
def follow(programs, user_jail, home, folder):
    """follow(title, model, arguments, variables) runs that recipe in `folder`, with the mock in place of the API."""
    def run(title, model, arguments, variables):
        [block] = BLOCKS[title]
        block, replaced = re.subn(r"api\.\w+\.com:443", model.rule, block)
        assert replaced == 1
        for path in [home, *home.rglob("*")]:
            os.chown(path, world.UID, world.UID)
        result = user_jail.spawn(["env", "-i", f"PATH={programs}", f"HOME={home}", f"TMPDIR={home}/tmp", *variables,
                                  "sh", "-ec", block, "sh", *arguments], cwd=folder).finish()
        assert (result.status, result.stdout.strip()) == (0, LAST_WORDS), result.stderr
        return result

    return run


def test_codex_keeps_its_file_sandbox_and_hears_of_jailds_denials(follow, home, folder, postgres, echo, port, keep):
    model = keep(ResponsesModel(port, [QUERY, f"nc -z 127.0.0.1 {echo.port}", "touch note", "touch ~/note"]))
    (home / ".codex").mkdir()
    (home / ".codex/config.toml").write_text(f"""
        model = "mock"
        model_provider = "mock"
        model_providers.mock = {{ name = "mock", base_url = "{model.url}", env_key = "MOCK_KEY" }}
        analytics.enabled = false
    """)
    result = follow("Codex", model, ["exec", "--skip-git-repo-check", "Run the commands."], ["MOCK_KEY=made-up"])
    allowed, denied, _, outside = model.outputs
    assert allowed.endswith("\n42\n"), allowed
    assert f"jaild: denied {echo.rule} to nc" in denied and f"jaild allow codex {echo.rule}" in denied, result.stderr
    assert echo.connections() == 0
    assert (folder / "note").exists() and not (home / "note").exists()
    assert "Read-only file system" in outside


def test_a_whole_agent_runs_jailed_and_its_model_hears_of_denials(follow, home, folder, postgres, echo, port, keep):
    model = keep(Model(port, [QUERY, f"nc -z 127.0.0.1 {echo.port}", "touch note", "touch ~/note", "cat ~/.ssh/key"]))
    (home / ".claude-jailed").mkdir()
    (home / ".ssh").mkdir()
    (home / ".ssh/key").write_text("secret")
    result = follow("A whole agent", model, ["--allowedTools", "Bash", "--print", "Run the commands."],
                    ["ANTHROPIC_API_KEY=made-up", f"ANTHROPIC_BASE_URL={model.url}"])
    allowed, denied, _, outside, hidden = model.outcomes()
    assert allowed == (False, "42")
    assert f"jaild: denied {echo.rule} to nc" in denied.text and f"jaild allow agent {echo.rule}" in denied.text
    assert echo.connections() == 0
    assert (folder / "note").exists() and not (home / "note").exists()
    assert f"jaild: denied writing {home}/note" in outside.text
    assert "Permission denied" in hidden.text and "secret" not in hidden.text
    assert "jaild:" not in result.stderr
