"""Looks for a value in files and in memory. Values are given in hex, so that a command can look without holding one."""
import base64
import contextlib
import glob
import os
import re
import stat

from world import BIN, SCRATCH

LARGEST_MAPPING = 1 << 30  # Only a sanitizer's shadow is larger.
LARGEST_FILE = 1 << 26
PROCESS_FILES = ["environ", "cmdline", "comm", "status", "maps", "mountinfo", "fd/*"]


def _forms(value):
    """The value, and the part of its base64 that is certain at each alignment."""
    plain = bytes.fromhex(value)
    return [plain, *(base64.b64encode(b"x" * shift + plain)[4:-4] for shift in range(3))]


def holds(data, value):
    return any(form in data for form in _forms(value))


def _mappings(pid, as_in_core):
    with open(f"/proc/{pid}/smaps") as maps, open(f"/proc/{pid}/mem", "rb", 0) as memory:
        for *limits, flags in re.findall(r"(?ms)^(\w+)-(\w+) r.*?^VmFlags:(.*?)$", maps.read()):
            if as_in_core and "dd" in flags.split():  # MADV_DONTDUMP
                continue
            start, end = (int(limit, 16) for limit in limits)
            with contextlib.suppress(OSError, OverflowError):  # The kernel's own pages cannot be read.
                yield os.pread(memory.fileno(), end - start, start) if end - start <= LARGEST_MAPPING else b""


def memory_holds(pid, value, as_in_core=False):
    return any(holds(data, value) for data in _mappings(pid, as_in_core))


def _files_under(top):
    yield top
    for folder, folders, names in os.walk(top):
        folders[:] = [name for name in folders if f"{folder}/{name}" not in (BIN, SCRATCH)]
        yield from (f"{folder}/{name}" for name in names)


def _content(path):
    with contextlib.suppress(OSError):
        if stat.S_ISREG(os.stat(path).st_mode):
            with open(path, "rb") as file:
                return file.read(LARGEST_FILE)
    return b""


def places_with(value):
    """For use inside a jail: which of its processes' files, and of those that jaild or a tool may have written."""
    named = [path for text in os.environ.values() for path in re.findall(r"/(?:run|tmp|var|dev|etc)/[^\s:=\"']+", text)]
    tops = {".", "/run", "/dev/shm", *glob.glob(f"/tmp/jaild-{os.getuid()}"),
            *glob.glob(f"/var/tmp/jaild-{os.getuid()}"), *named} - {BIN, SCRATCH}
    paths = {path for top in tops for path in _files_under(top)}
    paths.update(path for name in PROCESS_FILES for path in glob.glob(f"/proc/[0-9]*/{name}"))
    return sorted(path for path in paths if holds(_content(path), value))
