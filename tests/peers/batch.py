"""Runs as root in a world of its own, and starts one process of a suite there as the ordinary user.

    batch.py SUITE list
    batch.py SUITE outside|inside TEST...
"""
import os
import shutil
import subprocess
import sys
from pathlib import Path

import world
from peers.suites import FETCHED, MOUNTED, PROJECT, SUITES, UNITTESTS
from world.jail import command_line


def main(name, side, *tests):
    world.require()
    suite = SUITES[name]
    os.mkdir(MOUNTED)
    subprocess.run(["mount", "--no-mtab", "--bind", "-o", "ro", FETCHED, MOUNTED], check=True)
    os.mkdir(PROJECT)
    os.chown(PROJECT, world.UID, world.UID)
    shutil.copyfile(Path(__file__).with_name("unittests.py"), UNITTESTS)

    command = suite.listing if side == "list" else suite.running(tests)
    if side == "inside":
        command = command_line(command, allow=["unixgram:*", *suite.allow], options=suite.options)
    environment = {key: value for key, value in os.environ.items() if not key.startswith("PYTHON")}
    with suite.server():
        return subprocess.call(command, cwd=suite.folder, env={**environment, **suite.environment},
                               **world.identity(world.USER))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
