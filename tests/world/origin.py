"""An HTTP server that records what it was asked."""
import contextlib
import hashlib
from collections import namedtuple
from http.server import BaseHTTPRequestHandler

from world.echo import Echo

Request = namedtuple("Request", "method target headers body peer")


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    _answered = 0

    def log_message(self, *_):
        pass

    def _body(self):
        if self.headers["Transfer-Encoding"] != "chunked":
            return self.rfile.read(int(self.headers["Content-Length"] or 0))
        chunks = []
        while size := int(self.rfile.readline().partition(b";")[0] or b"0", 16):
            chunks.append(self.rfile.read(size))
            self.rfile.readline()
        while self.rfile.readline().strip():
            pass
        return b"".join(chunks)

    def _answer(self):
        body = self._body()
        self.server.requests.append(Request(self.command, self.path, self.headers, body, self.client_address[0]))
        text = (hashlib.sha256(body).hexdigest() if body else self.server.host).encode()
        self.close_connection |= self.path in ("/until-close", "/upgrade", "/cut-short", "/hang-up")
        self._answered += 1
        if self.path == "/only-first" and self._answered > 1:  # As if it had closed just as the request came.
            self.close_connection = True
            return
        self.close_connection |= self.path == "/then-close"
        if self.path == "/upgrade" and "upgrade" in self.headers.get("Connection", "").lower():
            self.wfile.write(b"HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: %s\r\n\r\nfirst "
                             % self.headers["Upgrade"].encode())
            while data := self.rfile.read1():
                self.wfile.write(data)
            return
        ok = b"HTTP/1.1 200 OK\r\n"
        self.wfile.write({
            "/chunked": ok + b"Transfer-Encoding: chunked\r\n\r\n%s0\r\n\r\n" % b"".join(b"1\r\n%c\r\n" % byte
                                                                                         for byte in text),
            "/until-close": ok + b"\r\n" + text,
            "/cut-short": ok + b"Content-Length: 1000\r\n\r\n" + text,
            "/hang-up": b"",
            "/no-content": b"HTTP/1.1 204 No Content\r\n\r\n",
            "/not-modified": b"HTTP/1.1 304 Not Modified\r\nContent-Length: 1000\r\n\r\n",
            **self.server.replies,
        }.get(self.path, ok + b"Content-Length: %d\r\n\r\n%s" % (len(text), b"" if self.command == "HEAD" else text)))

    do_GET = do_HEAD = do_OPTIONS = do_POST = do_PUT = _answer


class Origin(Echo):
    """Answers with its own address, or with the SHA-256 of the request's body. The path chooses the framing."""

    def __init__(self, port, host):
        self.requests = []
        self.replies = {}  # The exact bytes with which to answer a path.
        self.open = set()  # The connections that are being served.
        super().__init__(port, host)

    def _serve(self, peer):
        self.open.add(peer)
        with peer, contextlib.suppress(OSError):
            _Handler(peer, peer.getpeername(), self)
        self.open.remove(peer)

    def targets(self):
        return [request.target for request in self.requests]
