"""An empty FUSE file system whose server can fall silent, as that of a network mount does when the network goes."""
import contextlib
import errno
import multiprocessing
import os
import signal
import stat
import struct
import subprocess
from pathlib import Path

from world.init import mount

LOOKUP, GETATTR, INIT = 1, 3, 26
FUSE_DEVICE, PROTOCOL = os.makedev(10, 229), (7, 31)
REQUEST_MAX = 1024 * 1024
# Each answer is padded with zeros, so none is valid for any time and the kernel always asks again.
ANSWERS = {INIT: struct.pack("II", *PROTOCOL).ljust(64, b"\0"),
           GETATTR: struct.pack("16x Q 52x II", 1, stat.S_IFDIR | 0o755, 2).ljust(104, b"\0")}


def _serve(device):
    while request := os.read(device, REQUEST_MAX):
        _, operation, number = struct.unpack_from("IIQ", request)
        answer = ANSWERS.get(operation, b"")
        error = 0 if answer else errno.ENOENT if operation == LOOKUP else errno.ENOSYS
        os.write(device, struct.pack("IiQ", 16 + len(answer), -error, number) + answer)


def _open_device(folder):
    """A system that debootstrap has made has no /dev/fuse."""
    mount("-t", "tmpfs", "device", folder)
    os.mknod(Path(folder, "fuse"), stat.S_IFCHR | 0o600, FUSE_DEVICE)
    device = os.open(Path(folder, "fuse"), os.O_RDWR)
    subprocess.run(["umount", "--no-mtab", "--lazy", folder], check=True)
    return device


@contextlib.contextmanager
def stalling_mount(folder):
    """Yields a function after which no request is answered."""
    device = _open_device(folder)
    options = f"fd={device},rootmode=40000,user_id=0,group_id=0,allow_other"
    subprocess.run(["mount", "--no-mtab", "--internal-only", "-t", "fuse", "-o", options, "stalling", folder],
                   pass_fds=[device], check=True)
    server = multiprocessing.get_context("fork").Process(target=_serve, args=(device,))
    server.start()
    os.close(device)  # The server has the only copy, so that its end fails every request that waits.

    def stall():
        os.kill(server.pid, signal.SIGSTOP)
        os.waitid(os.P_PID, server.pid, os.WSTOPPED)

    try:
        yield stall
    finally:
        server.kill()
        server.join()
        subprocess.run(["umount", "--no-mtab", "--no-canonicalize", "--lazy", folder], check=True)
