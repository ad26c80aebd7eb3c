"""Picks and orders the tests that the guest runs. Emulation is slow, so each runs only as the ordinary user."""
import re
from pathlib import Path

import pytest

from e2e.conftest import deadline, folder, keep, port, serve, user_jail  # noqa: F401 (fixtures for this folder)

PARAMETERS = Path("/proc/cmdline").read_text().split()

# For each file of tests/e2e, a pattern for the tests that are left out, or None.
WITH_IPV6 = {
    "connect": None,
    "loopback": r"every port|up_down.*True\]",
    "relay": "never_reads",
    "denial_line": "blocked_stderr",
    "wrapper": "all_256|SIGQUIT|SIGUSR|SIGALRM",
    "unix_sockets": "psql|postgresql|talks_to_itself",
    "dns": "search_list_hides|thousands|any_resolv_conf|other_records|no_unlisted_name",
}
WITHOUT_IPV6 = {
    "connect": "::|threads",
    "loopback": "::|takes_a_port|addrconfig|without_ipv6",
    "relay": "never_reads|reads_only_after|does_not_read",
    "denial_line": "each_destination|blocked_stderr",
}
CHOSEN = WITHOUT_IPV6 if "ipv6.disable=1" in PARAMETERS else WITH_IPV6


def pytest_configure(config):
    if "jaild_guest=1" not in PARAMETERS:
        raise pytest.UsageError("these tests change the kernel's settings, so they run only under ./dev test-kernel")
    config.args[:] = ["tests/kernel/test_first.py", "tests/kernel/test_family.py",
                      *(f"tests/e2e/test_{name}.py" for name in CHOSEN), "tests/kernel/test_last.py"]


def is_wanted(item):
    as_root = "root_jail" in item.fixturenames or (hasattr(item, "callspec") and
                                                   item.callspec.params.get("jail") == "root")
    left_out = CHOSEN.get(item.path.stem.removeprefix("test_"))
    return not as_root and not (left_out and re.search(left_out, item.name))


def pytest_collection_modifyitems(items):
    items[:] = filter(is_wanted, items)
