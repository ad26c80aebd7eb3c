"""The option --direct. It is here because pytest reads e2e/conftest.py only after the command line."""
from world.jail import COMMON_OPTIONS


def pytest_addoption(parser):
    parser.addoption("--direct", action="store_true", help="give every jail --direct, and leave out `relayed` tests")


def pytest_configure(config):
    config.addinivalue_line("markers", "relayed: is about the relay itself, or about what --direct gives up")
    COMMON_OPTIONS[:] = ["--direct"] * config.getoption("direct")


def pytest_collection_modifyitems(config, items):
    if config.getoption("direct"):
        items[:] = [item for item in items if not item.get_closest_marker("relayed")]
