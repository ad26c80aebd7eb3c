"""DNS by hand, for what dnsmasq cannot play."""
import queue
import socket
import struct
import threading
import time
from collections import namedtuple

from world.net import DEADLINE

A, AAAA = 1, 28
HEADER_SIZE = 12
NOERROR, SERVFAIL = 0, 2
SO_RCVBUFFORCE = 33

Query = namedtuple("Query", "name kind has_edns")


def query(name):
    labels = b"".join(bytes([len(label)]) + label.encode() for label in name.split("."))
    return struct.pack("!6H", 1, 0x100, 1, 0, 0, 0) + labels + b"\0\0\1\0\1"


def to_nameserver():
    """For use inside a jail: a socket to the nameserver that the world's own resolv.conf names."""
    sock = socket.socket(type=socket.SOCK_DGRAM)
    sock.connect(Nameserver.ADDRESS)
    return sock


def look_up(sock, name):
    """The code of the next answer, and its last four bytes as an address."""
    sock.send(query(name))
    answer = sock.recv(512)
    return answer[3] & 15, socket.inet_ntoa(answer[-4:])


def _question(message):
    """The name, the type, and the question's own bytes."""
    labels, at = [], HEADER_SIZE
    while size := message[at]:
        labels.append(message[at + 1:at + 1 + size].decode().lower())
        at += 1 + size
    return ".".join(labels), struct.unpack_from("!H", message, at + 1)[0], message[HEADER_SIZE:at + 5]


def _record(kind, address):
    raw = socket.inet_pton(socket.AF_INET if kind == A else socket.AF_INET6, address)
    return struct.pack("!3HIH", 0xC000 | HEADER_SIZE, kind, 1, 0, len(raw)) + raw


class Nameserver:
    """
    A resolver over UDP, by default the one that the world's own resolv.conf names.

    `answer(name, type)` gives addresses, or None to be mute. Each reply leaves `latency` seconds after its query came.
    """
    ADDRESS = ("127.0.0.1", 53)

    def __init__(self, answer, host=ADDRESS[0], latency=0):
        self.latency = latency
        self._answer, self._queries, self._replies = answer, [], queue.SimpleQueue()
        self._closed = threading.Event()
        self._sock = socket.socket(type=socket.SOCK_DGRAM)
        self._sock.setsockopt(socket.SOL_SOCKET, SO_RCVBUFFORCE, 16 << 20)  # It loses no query of a burst.
        self._sock.bind((host, 53))
        self._threads = [threading.Thread(target=work, daemon=True) for work in (self._receive, self._send)]
        for thread in self._threads:
            thread.start()

    def _receive(self):
        while (received := self._sock.recvfrom(512))[0]:
            message, client = received
            name, kind, question = _question(message)
            if name != "mark":
                self._queries.append(Query(name, kind, has_edns=message[HEADER_SIZE - 1] > 0))
            if (addresses := [] if name == "mark" else self._answer(name, kind)) is not None:
                header = message[:2] + struct.pack("!5H", 0x8180, 1, len(addresses), 0, 0)
                reply = header + question + b"".join(_record(kind, each) for each in addresses)
                self._replies.put((time.monotonic() + self.latency, reply, client))
        self._replies.put(None)

    def _send(self):
        for due, reply, client in iter(self._replies.get, None):
            if self._closed.wait(due - time.monotonic()):
                return
            self._sock.sendto(reply, client)

    def queries(self):
        """All that has been asked, in order. A round trip of its own first drains the queue."""
        with socket.socket(type=socket.SOCK_DGRAM) as sock:
            sock.settimeout(DEADLINE)
            sock.sendto(query("mark"), self._sock.getsockname())
            sock.recv(512)
        return list(self._queries)

    def names(self):
        return {each.name for each in self.queries()}

    def close(self):
        self._closed.set()
        with self._sock:
            self._sock.sendto(b"", self._sock.getsockname())
            for thread in self._threads:
                thread.join()
