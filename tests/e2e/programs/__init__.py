"""The C programs of this folder, for what Python cannot do."""
import functools
import subprocess
from pathlib import Path

from world import SCRATCH

HERE = Path(__file__).parent
ROOT = HERE.parents[2]


@functools.cache
def compiled(name, *more):
    """The path of NAME.c, built with further sources of the project or libraries."""
    program = f"{SCRATCH}/{name}"
    subprocess.run(["cc", "-std=gnu11", "-D_GNU_SOURCE", "-O1", "-pthread", "-I.", "-o", program, HERE / f"{name}.c",
                    *more], cwd=ROOT, check=True)
    return program
