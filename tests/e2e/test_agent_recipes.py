"""Runs the recipe of docs/agents.md for any other agent, with the real Claude Code and a mock model."""
import re
from pathlib import Path

from world.agents import real_claude
from world.model import LAST_WORDS

MANUAL = Path(__file__).parents[2] / "docs/agents.md"
QUERY = "psql -h localhost -U postgres -Atc 'select 6 * 7'"


def test_a_whole_agent_runs_jailed_and_its_model_hears_of_denials(claude, postgres, echo):
    claude.script_model([QUERY, f"nc -z 127.0.0.1 {echo.port}", "touch note", "touch ~/note", "cat ~/.ssh/key"])
    claude.mkdir(claude.path("~/.claude-jailed"))
    claude.write("~/.ssh/key", "secret")
    claude.env["ANTHROPIC_API_KEY"] = "a-made-up-key"
    claude.env["PATH"] += f":{real_claude().parent}"
    [recipe] = re.findall(r"(?ms)^```sh\n(.*?)^```", MANUAL.read_text().partition("## Any other agent")[2])
    recipe = re.sub(r"api\.anthropic\.com:443", claude.model.rule, recipe)
    recipe = recipe.replace("--secret ANTHROPIC_API_KEY", f"--secret ANTHROPIC_API_KEY@{claude.model.rule}")
    words = claude.with_variables("sh", "-ec", recipe, "sh", "--allowedTools", "Bash", "--print", "Run the commands.")
    result = claude.jails.spawn(words, cwd=claude.project).finish()
    assert (result.status, result.stdout.strip()) == (0, LAST_WORDS), result.stderr
    allowed, denied, _, outside, hidden = claude.model.outcomes()
    assert allowed == (False, "42") and claude.model.keys == {claude.env["ANTHROPIC_API_KEY"]}
    assert f"jaild: denied {echo.rule} to nc" in denied.text and f"jaild allow agent {echo.rule}" in denied.text
    assert echo.connections() == 0
    assert claude.path("note").exists() and not claude.path("~/note").exists()
    assert f"jaild: denied writing {claude.home}/note" in outside.text
    assert "Permission denied" in hidden.text and "secret" not in hidden.text
    assert "jaild:" not in result.stderr
