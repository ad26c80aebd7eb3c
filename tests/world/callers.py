"""One server and one jailed client that fit every way out of a jail, for tests that change the rules meanwhile."""
import ast
import contextlib
import itertools
import socket
import sys
import threading

from world import PYTHON
from world.net import bind_unix, error_name, listen, read_all, unused_port
from world.routes import (DENIED, ROUTES, SOCKS_HELLO, SOCKS_PORT, authority, head, read_head, read_reply,
                          read_socks_code, socks_request, to_proxy)
from world.talk import tell

WAYS = [*ROUTES, "unix", "direct"]
_numbers = itertools.count(1)


def options_for(way):
    return ["--direct"] * (way == "direct")


def _dial(address):
    if not isinstance(address, str):
        return socket.create_connection(address)
    sock = socket.socket(socket.AF_UNIX)
    sock.connect(address)
    return sock


class Server:
    """Answers each HTTP request but one for /never, and keeps the connection. With a path, it is a unix socket."""

    def __init__(self, path=None):
        self.port = unused_port()
        self.address = str(path) if path else ("127.0.0.1", self.port)
        self.rule = f"unix:{path}" if path else f"localhost:{self.port}"
        self.open = set()  # The connections that are being served.
        self.requests = 0
        self._accepted = 0
        self._listener = bind_unix(path) if path else listen(self.port)
        self._thread = threading.Thread(target=self._accept, daemon=True)
        self._thread.start()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                peer, _ = self._listener.accept()
                self._accepted += 1
                self.open.add(peer)
                threading.Thread(target=self._serve, args=(peer,), daemon=True).start()

    def _serve(self, peer):
        with peer, peer.makefile("rb") as stream, contextlib.suppress(OSError):
            while first := stream.readline():
                while stream.readline().strip():
                    pass
                self.requests += 1
                if b"/never" not in first:
                    peer.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok")
        self.open.remove(peer)

    def connections(self):
        """How many clients have connected. A round trip of its own first drains the accept queue."""
        with _dial(self.address) as sock:
            sock.shutdown(socket.SHUT_WR)
            read_all(sock)
        self._accepted -= 1
        return self._accepted

    def close(self):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._thread.join()
        self._listener.close()


def server_for(way, folder):
    return Server(folder / f"{next(_numbers)}.sock" if way == "unix" else None)


class _Connection:
    """Inside the jail."""

    def __init__(self, way, address):
        self.way, self.address = way, address

    def open(self):
        """Returns whether the proxy, if it has a say, agreed."""
        if self.way not in ("connect", "http", "socks"):
            self.sock = _dial(self.address)
            return True
        self.sock = to_proxy(SOCKS_PORT) if self.way == "socks" else to_proxy()
        self.sock.settimeout(None)
        if self.way == "connect":
            self.sock.sendall(head("CONNECT", authority(*self.address)))
            return read_head(self.sock.makefile("rb"))[0] != DENIED["connect"]
        if self.way == "socks":
            self.sock.sendall(SOCKS_HELLO + socks_request(*self.address))
            return read_socks_code(self.sock.makefile("rb")) != DENIED["socks"]
        return True

    def request(self, path):
        target = f"http://{authority(*self.address)}{path}" if self.way == "http" else path
        self.sock.sendall(head("GET", target))
        status = read_reply(self.sock.makefile("rb")).status
        return {200: "ok", 403: "denied", None: "closed"}.get(status, status)


def obey():
    """The jailed side of a Caller."""
    held = {}
    for key, way, address, path in map(ast.literal_eval, sys.stdin):
        try:
            if way:
                held[key] = _Connection(way, address)
            tell(held[key].request(path) if not way or held[key].open() else "denied")
        except OSError as error:
            tell("denied" if isinstance(error, PermissionError) else error_name(error.errno))


class Caller:
    """A process in a named jail that connects when it is told to, and keeps its connections.

    An outcome is "ok", "denied", "closed", or the name of an errno.
    """

    def __init__(self, jail):
        self.process = jail.start([PYTHON, "-S", "-c", "from world.callers import obey; obey()"])
        self.outcome = self.process.hear

    def _order(self, *order):
        self.process.stdin.write(repr(order).encode() + b"\n")

    def begin(self, way, address, path="/"):
        """Connects and sends a request. outcome() then waits for the result."""
        self._order(address, way, address, path)

    def fetch(self, way, address):
        self.begin(way, address)
        return self.outcome()

    def fetch_again(self, address):
        """On the last connection to that address."""
        self._order(address, None, None, "/")
        return self.outcome()
