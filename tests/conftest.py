"""The options --direct, --core and --quick, and the fixture `work`.

The options are here because pytest reads e2e/conftest.py only after the command line.
"""
import re
from pathlib import Path

import pytest

from world.files import Workspace
from world.jail import COMMON_OPTIONS

pytest_plugins = ["world.workers"]

E2E = Path(__file__).with_name("e2e")

# The core tests are quick, and need only CORE_PACKAGES of ./dev.
# For each file of e2e/, a pattern for the tests that are left out, or None.
CORE = {
    "accounts": None,
    "company_proxy": None,
    "confinement": None,
    "connect": None,
    "datagrams": None,
    "denial_line": None,
    "dialling": None,
    "direct": None,
    "dns": "search_list_hides.*go-get",
    "doctor": None,
    "environment": None,
    "exec": None,
    "file_denials": None,
    "file_host_changes": None,
    "file_isolation": None,
    "file_jail": None,
    "file_protection": None,
    "file_reports": None,
    "file_rules": None,
    "file_settings": None,
    "file_terminals": "zsh|tmux",
    "filter": None,
    "first_day": None,
    "http_proxy": None,
    "live_rules": None,
    "loopback": None,
    "named_jails": None,
    "names": None,
    "on_deny": None,
    "publish": None,
    "publish_ranges": "vite",
    "relay": None,
    "restarts": None,
    "separation": "in_any_order|unread_at",
    "socket_fidelity": "idle_jails|below_the_limit",
    "socks": None,
    "threads": None,
    "udp": None,
    "unix_sockets": "talks_to_itself.*(gdb|node)",
    "user": None,
    "verdicts": None,
    "wrapper": None,
}
# Core tests that take seconds each.
LONGER = ("never_run_out|256_exit_codes|another_nameserver|slow_answer|silent_name_service|silent_resolver|1000_lookups"
          "|lost_syslog|late_ipv4|restarted_connects|stays_pending|delays_no_other|500_starts|every_nesting"
          "|patterns_come_to|thousands_of_names|retries_to_a_hung")


# These files take half a minute or more. Workers get them first, so that none is left running alone at the end.
LONGEST_FILES = ["agent_day", "relay", "packaging", "races", "live_rules", "install", "load", "proxy_deadline",
                 "whole_agents", "opened_traffic"]


def pytest_addoption(parser):
    parser.addoption("--direct", action="store_true", help="give every jail --direct, and leave out `relayed` tests")
    parser.addoption("--core", action="store_true", help="of the tests in e2e/, run only the core ones")
    parser.addoption("--quick", action="store_true", help="leave out the longer tests, and the runs of `jail` as root")


def pytest_configure(config):
    config.addinivalue_line("markers", "relayed: is about the relay itself, or about what --direct gives up")
    config.addinivalue_line("markers", "slow: takes a minute or so, and ./dev test runs it only once")
    COMMON_OPTIONS[:] = ["--direct"] * config.getoption("direct")
    if config.getoption("core") and (gone := [name for name in CORE if not (E2E / f"test_{name}.py").exists()]):
        raise pytest.UsageError(f"CORE in {__file__} names files that do not exist: {gone}")


def subject(path):
    return path.stem.removeprefix("test_")


def pytest_ignore_collect(collection_path, config):
    """The other files may import what is not installed."""
    if config.getoption("core") and collection_path.parent == E2E and subject(collection_path) not in CORE:
        return True


def pytest_collection_modifyitems(config, items):
    if config.getoption("direct"):
        items[:] = [item for item in items if not item.get_closest_marker("relayed")]
    if config.getoption("core"):
        items[:] = [item for item in items if not item.get_closest_marker("slow")]
        items[:] = [item for item in items
                    if not ((left_out := CORE.get(subject(item.path))) and re.search(left_out, item.name))]
    if config.getoption("quick"):
        items[:] = [item for item in items if not re.search(LONGER, item.name) and
                    not (hasattr(item, "callspec") and item.callspec.params.get("jail") == "root")]
    if hasattr(config, "workerinput"):
        items.sort(key=lambda item: subject(item.path) not in LONGEST_FILES)


@pytest.fixture
def work(jail, folder):
    """A project and a home, for a test of file rules. It runs twice, as `jail` does."""
    return Workspace(jail, folder)
