"""The real sandbox-runtime, which tests/fetch installs."""
import functools

from world.agents import FETCHED
from world.init import mount
from world.services import new_folder


@functools.cache
def _program():
    """Where the ordinary user can reach it."""
    assert FETCHED.is_dir(), "run tests/fetch first"
    modules = new_folder() / "node_modules"
    modules.mkdir()
    mount("--bind", "-o", "ro", FETCHED.parent, modules)
    return modules / "@anthropic-ai/sandbox-runtime/dist/cli.js"


def under_sandbox_runtime(settings, script):
    return ["node", _program(), "--settings", settings, "-c", script]
