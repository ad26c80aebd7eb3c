"""HTTPS clients for use inside a jail. They trust what the jail's environment tells them to."""
import os
import socket
import ssl
import subprocess
import tempfile
import zlib

from world.net import DEADLINE
from world.routes import (CURL_ROUTES, SOCKS_HELLO, SOCKS_PORT, authority, head, read_head, read_reply, read_socks_code,
                          socks_request, to_proxy)

VERSIONS = {"1.1": "--http1.1", "2": "--http2"}
TUNNELS = ["socket", "connect", "socks"]


def bearer():
    return f"Authorization: Bearer {os.environ['TOKEN']}"


def curl_command(url, *options, version="2", route="socket"):
    return ["curl", "-sS", "--max-time", str(4 * DEADLINE), "--path-as-is", "--globoff", VERSIONS[version],
            *os.path.expandvars(CURL_ROUTES[route]).split(), *options, url]


def curl(url, *options, **how):
    """{"exit", "status", "version", "head", "body"}. The head has interim replies and trailers too."""
    with tempfile.NamedTemporaryFile() as heads:
        done = subprocess.run(curl_command(url, "-D", heads.name, "-w", "\n%{http_code} %{http_version}", *options,
                                           **how), capture_output=True, encoding="latin-1")
        body, _, summary = done.stdout.rpartition("\n")
        status, version = summary.split()
        return {"exit": done.returncode, "status": int(status), "version": version,
                "head": heads.read().decode("latin-1"), "body": body}


def status(url, *options, **how):
    return curl(url, *options, **how)["status"]


def statuses(*requests, **how):
    """Of requests such as "POST https://example.test/path"."""
    return [status(url, *{"HEAD": ["-I"], "GET": []}.get(method, ["-X", method]), **how)
            for method, url in map(str.split, requests)]


def tunnel(host, port=443, route="socket"):
    if route == "socket":
        return socket.create_connection((host, port), DEADLINE)
    if route == "connect":
        (sock := to_proxy()).sendall(head("CONNECT", authority(host, port)))
        assert read_head(sock.makefile("rb"))[0] == 200
    else:
        (sock := to_proxy(SOCKS_PORT)).sendall(SOCKS_HELLO + socks_request(host, port))
        assert read_socks_code(sock.makefile("rb")) == 0
    return sock


def secure(host, port=443, route="socket", name=None, context=None):
    """A TLS connection to the host, whose hello has that name."""
    return (context or ssl.create_default_context()).wrap_socket(tunnel(host, port, route),
                                                                 server_hostname=name or host)


def ask(sock, request):
    """The status of the reply to these very bytes, or None if the connection ends first."""
    try:
        sock.sendall(request)
        return read_reply(sock.makefile("rb")).status
    except (ConnectionError, ssl.SSLError):
        return None


def read_chunk(stream):
    data = stream.read(int(stream.readline(), 16))
    stream.readline()
    return data


class WebSocket:
    """Enough of a client for messages of under 126 bytes."""

    def __init__(self, sock, host, *fields):
        self._sock, self._stream = sock, sock.makefile("rb")
        sock.sendall(head("GET", "/socket", f"Host: {host}", "Connection: Upgrade", "Upgrade: websocket",
                          "Sec-WebSocket-Version: 13", f"Sec-WebSocket-Key: {'A' * 22}==", *fields))
        self.status, _ = read_head(self._stream)

    def exchange(self, text):
        mask = os.urandom(4)
        self._sock.sendall(bytes([0x81, 0x80 | len(text), *mask,
                                  *(byte ^ mask[place % 4] for place, byte in enumerate(text.encode()))]))
        flags, length = self._stream.read(2)
        payload = self._stream.read(length)
        return (zlib.decompressobj(-15).decompress(payload + b"\0\0\xff\xff") if flags & 0x40 else payload).decode()
