"""Makes the system calls that it reads from stdin, and prints what each gave. See test_file_fidelity.py.

The input is a list of rounds, (folder, calls), each of which gets a process of its own. A call is its name and its
arguments. An argument is a number, bytes, or one of the pointers that pointer() knows.
"""
import ast
import ctypes
import errno
import fcntl
import functools
import mmap
import os
import re
import resource
import socket
import stat
import struct
import sys
import traceback

AT_FDCWD, RESOLVE_CACHED, CLONE_NEWUSER, PAGE = -100, 0x20, 0x10000000, mmap.PAGESIZE
# The descriptors that a round starts with. LAST is then what was opened last, and NAMELESS the last O_TMPFILE.
TOP, FOLDER, HANDLE, DELETED, FILE, UNLINKED, LAST, NAMELESS, CLOSED, OWN_FDS = range(40, 50)

libc = ctypes.CDLL(None, use_errno=True)
libc.syscall.restype = ctypes.c_long
seccomp = ctypes.CDLL("libseccomp.so.2")
pages = mmap.mmap(-1, 4 * PAGE)
EDGE = ctypes.addressof(ctypes.c_char.from_buffer(pages)) + 3 * PAGE  # Memory cannot be read from here on.
libc.mprotect(ctypes.c_void_p(EDGE), ctypes.c_size_t(PAGE), 0)


@functools.cache
def number_of(name):
    """Negative for a call that this architecture lacks."""
    return seccomp.seccomp_syscall_resolve_name(name.encode())


def pointer(kind, data=b""):
    """("null",), ("unmapped",), or ("edge", bytes) for bytes that end where memory does."""
    pages[3 * PAGE - len(data):3 * PAGE] = data
    return 0 if kind == "null" else EDGE - len(data)


def raw(name, *args):
    words = [pointer(*arg) if isinstance(arg, tuple) else arg for arg in args]
    result = libc.syscall(number_of(name), *(ctypes.c_long(word) if isinstance(word, int) else word for word in words))
    if result < 0:
        raise OSError(ctypes.get_errno(), "")
    return result


def is_fifo(folder, path):
    if isinstance(path, tuple):
        path = path[-1].rstrip(b"\0") if path[0] == "edge" else b""
    try:
        return stat.S_ISFIFO(os.stat(path, dir_fd=None if folder == AT_FDCWD else folder).st_mode)
    except OSError:
        return False


def unblocked(folder, path, flags):
    return flags | os.O_NONBLOCK * is_fifo(folder, path)


def describe(fd):
    """All that a program can tell about a new descriptor, which is then moved to LAST or NAMELESS."""
    status, flags = os.fstat(fd), fcntl.fcntl(fd, fcntl.F_GETFL)
    found = {"fd": fd, "F_GETFL": oct(flags), "F_GETFD": fcntl.fcntl(fd, fcntl.F_GETFD), "mode": oct(status.st_mode),
             "links": status.st_nlink, "size": stat.S_ISREG(status.st_mode) and status.st_size,
             "path": re.sub(r"(?<=#)\d+|(?<=^/proc/)\d+", "", os.readlink(str(fd), dir_fd=OWN_FDS))[-80:],
             "write": not flags & os.O_DIRECT and outcome(os.write, fd, b"x"),
             "ftruncate": outcome(os.ftruncate, fd, 3)}
    os.dup2(fd, NAMELESS if flags & os.O_TMPFILE == os.O_TMPFILE else LAST)
    os.close(fd)
    return found


def openat2(folder, path, how, size):
    """`how` is a pointer, or the words of a struct open_how."""
    is_cached = False
    if isinstance(how, list):
        is_cached = how[2] & RESOLVE_CACHED
        how = struct.pack(f"{len(how)}Q", unblocked(folder, path, how[0]), *how[1:]).ljust(2 * PAGE, b"\0")
    while True:
        try:
            return describe(raw("openat2", folder, path, how, size))
        except BlockingIOError:  # A rename anywhere on the machine gives that for a "..".
            if is_cached:
                raise


def bind(family, kind, mode, addresses):
    with socket.socket(family, kind) as sock:
        os.fchmod(sock.fileno(), mode)
        return [outcome(raw, "bind", sock.fileno(), *address) for address in addresses], sock.getsockname()


def with_full_table(*call):
    lowest, before = os.dup(TOP), resource.getrlimit(resource.RLIMIT_NOFILE)
    os.close(lowest)
    resource.setrlimit(resource.RLIMIT_NOFILE, (lowest, before[1]))
    try:
        return outcome(perform, *call)
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, before)


def nest():
    uid, gid = os.getuid(), os.getgid()
    raw("unshare", CLONE_NEWUSER)
    for name, text in ("setgroups", "deny"), ("uid_map", f"0 {uid} 1"), ("gid_map", f"0 {gid} 1"):
        with open(f"/proc/self/{name}", "w") as file:
            file.write(text)


def without_capabilities(mask):
    """Makes all that are permitted effective, but for those."""
    header, sets = (ctypes.c_uint32 * 2)(0x20080522, 0), (ctypes.c_uint32 * 6)()
    raw("capget", header, sets)
    sets[0] = sets[1] & ~mask
    return raw("capset", header, sets)


def keep_capabilities(mask):
    header, sets = (ctypes.c_uint32 * 2)(0x20080522, 0), (ctypes.c_uint32 * 6)()
    raw("capget", header, sets)
    for index in range(6):
        sets[index] &= mask >> 32 * (index // 3)
    raw("capset", header, sets)


def must(*call):
    """The calls after this one would go astray without it."""
    try:
        perform(*call)
    except OSError as error:
        raise RuntimeError(call) from error


SPECIAL = {
    "open": lambda path, flags, mode: describe(raw("open", path, unblocked(AT_FDCWD, path, flags), mode)),
    "openat": lambda at, path, flags, mode: describe(raw("openat", at, path, unblocked(at, path, flags), mode)),
    "creat": lambda path, mode: "would block" if is_fifo(AT_FDCWD, path) else describe(raw("creat", path, mode)),
    "openat2": openat2, "bind": bind, "setgroups": os.setgroups, "nest": nest, "must": must,
    "keep_capabilities": keep_capabilities, "without_capabilities": without_capabilities,
    "with_full_table": with_full_table,
}


def perform(name, *args):
    return SPECIAL[name](*args) if name in SPECIAL else raw(name, *args)


def outcome(function, *args):
    try:
        return function(*args)
    except OSError as error:
        return errno.errorcode[error.errno]


def play(folder, calls):
    os.chdir(folder)
    os.mkdir("deleted")
    for fd, path, flags in ((TOP, ".", 0), (FOLDER, "plain", 0), (HANDLE, "setgid", os.O_PATH), (DELETED, "deleted", 0),
                            (FILE, "file", 0), (UNLINKED, "unlinked", os.O_CREAT), (LAST, "file", os.O_PATH),
                            (NAMELESS, ".", os.O_TMPFILE | os.O_RDWR), (OWN_FDS, "/proc/self/fd", os.O_PATH)):
        opened = os.open(path, flags)
        os.dup2(opened, fd)
        os.close(opened)
    os.rmdir("deleted")
    os.unlink("unlinked")
    print([outcome(perform, *call) for call in calls], flush=True)


def main():
    for folder, calls in ast.literal_eval(sys.stdin.read()):
        if os.fork() == 0:
            try:
                play(folder, calls)
            except BaseException:
                traceback.print_exc()
                os._exit(1)
            os._exit(0)
        if status := os.wait()[1]:
            sys.exit(f"the round in {folder} ended with wait status {status}")


if __name__ == "__main__":
    main()
