"""sandbox-runtime and Claude Code keep their own file sandboxes inside a jail. tests/fetch installs them."""
import json
from pathlib import Path

import pytest

import world
from world.init import mount
from world.internet import WEB
from world.model import LAST_WORDS, Model
from world.services import new_folder

FETCHED = Path(__file__).parents[2] / "build/peers/node_modules"
READ_ONLY = "read-only file system"


@pytest.fixture(scope="module")
def packages():
    """The fetched packages, where the ordinary user can reach them."""
    assert FETCHED.is_dir(), "run tests/fetch first"
    modules = Path(world.HOME, "node_modules")
    modules.mkdir()
    mount("--bind", "-o", "ro", FETCHED, modules)
    return modules / "@anthropic-ai"


@pytest.fixture
def project():
    return new_folder()


@pytest.fixture
def elsewhere():
    """Another folder of the user's."""
    return new_folder()


@pytest.fixture
def writes(elsewhere):
    """Two shell commands: one writes in the current folder, and one elsewhere."""
    return ["echo written > note", f"echo written > {elsewhere}/note"]


@pytest.fixture
def srt(packages, user_jail, project, folder):
    """srt(script, allow) runs it in a jailed sandbox-runtime, which grants the project and example.test."""
    settings = folder / "srt.json"
    settings.write_text(json.dumps({"network": {"allowedDomains": ["example.test"], "deniedDomains": []},
                                    "filesystem": {"denyRead": [], "allowWrite": ["."], "denyWrite": []}}))
    program = ["node", packages / "sandbox-runtime/dist/cli.js", "--settings", settings]
    return lambda script, allow=(): user_jail.run([*program, "-c", script], allow=allow, cwd=project)


@pytest.fixture
def claude_code(packages, user_jail, project, port, keep):
    """claude_code(commands, settings) has a jailed Claude Code run the commands, and returns their outcomes."""
    [program] = packages.glob("claude-code-linux-*/claude")

    def run(commands, settings):
        model = keep(Model(port, commands))
        home = new_folder()
        (home / "settings.json").write_text(json.dumps(settings))
        result = user_jail.run(
            [program, "--settings", home / "settings.json", "--allowedTools", "Bash", "--print", "Run the commands."],
            prefix=["env", "-i", "PATH=/usr/bin:/bin", f"HOME={home}", f"TMPDIR={home}", "ANTHROPIC_API_KEY=made-up",
                    f"ANTHROPIC_BASE_URL={model.url}", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1"],
            allow=[model.rule], cwd=project)
        assert (result.status, result.stdout.strip()) == (0, LAST_WORDS), result.stderr
        return model.outcomes()

    return run


def test_sandbox_runtime_confines_files_inside_a_jail(srt, user_jail, project, elsewhere, writes):
    script = "; ".join(writes)
    result = srt(script)
    assert READ_ONLY in result.stderr.lower()
    assert (project / "note").read_text() == "written\n"
    assert not (elsewhere / "note").exists()

    assert user_jail.run(script, cwd=project).status == 0
    assert (elsewhere / "note").read_text() == "written\n"


def test_sandbox_runtime_reaches_a_host_only_if_the_jail_allows_it_too(srt, origins, port):
    # The command may start before its proxy listens, and then curl's status is 7.
    fetch = f"until curl -s http://example.test:{port}/; (($? != 7)); do :; done"

    assert f"jaild: denied example.test:{port}" in srt(fetch).stderr
    assert origins[WEB].targets() == []

    assert srt(fetch, allow=[f"example.test:{port}"]).stdout == WEB
    assert origins[WEB].targets() == ["/"]


def test_claude_code_confines_files_inside_a_jail(claude_code, project, elsewhere, writes):
    # If its sandbox cannot start, Claude Code fails the first command and runs the later ones unconfined.
    in_project, outside = claude_code(writes, {"sandbox": {"enabled": True}})
    assert not (elsewhere / "note").exists(), in_project.text
    assert outside.failed and READ_ONLY in outside.text.lower()
    assert (project / "note").read_text() == "written\n"


def test_claude_code_without_its_sandbox_writes_anywhere(claude_code, project, elsewhere, writes):
    claude_code(writes, {"sandbox": {"enabled": False}})
    assert (project / "note").read_text() == (elsewhere / "note").read_text() == "written\n"
