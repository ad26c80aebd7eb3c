"""Bytes to send through a connection."""
import contextlib
import hashlib
import random
import select
import socket

MIB = 1 << 20


def noise(seed, size):
    return random.Random(seed).randbytes(size)


def digest(data):
    return hashlib.sha256(data).hexdigest()


def fill(sock):
    """Sends zeros until the path has stopped taking them, and returns the count. Gives up at 256 MiB."""
    sent = 0
    while sent < 256 * MIB and select.select([], [sock], [], 0.2)[1]:
        with contextlib.suppress(BlockingIOError):
            sent += sock.send(bytes(MIB), socket.MSG_DONTWAIT)
    return sent
