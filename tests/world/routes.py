"""The four ways out of a jail, for use inside it. Each by_ROUTE fetches a page, and returns it or the refusal."""
import io
import ipaddress
import socket
from collections import namedtuple
from http.client import parse_headers

from world import PYTHON
from world.net import DEADLINE, error_name, read_all

PROXY_ADDRESS, HTTP_PORT, SOCKS_PORT = "198.18.0.2", 3128, 1080
PROXY_ENV = ["--proxy-env"]  # the options under which ordinary clients use the HTTP proxy
CURL_ROUTES = {"socket": "", "http": "-x $JAILD_HTTP_PROXY", "connect": "-px $JAILD_HTTP_PROXY",
               "socks": "-x $JAILD_SOCKS_PROXY"}
ROUTES = ["socket", "connect", "http", "socks"]
DENIED = {"socket": "EACCES", "connect": 403, "http": 403, "socks": 2}
DOWN = {"socket": ["ECONNREFUSED", "ENETUNREACH", "EHOSTUNREACH", "no such name"], "connect": [502, 504],
        "http": [502, 504], "socks": [3, 4, 5, 6]}
GET = b"GET / HTTP/1.0\r\n\r\n"
SOCKS_HELLO = b"\5\1\0"

Reply = namedtuple("Reply", "status headers body")


def authority(host, port):
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def to_proxy(port=HTTP_PORT):
    sock = socket.create_connection((PROXY_ADDRESS, port), DEADLINE)
    sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return sock


def head(method, target, *fields):
    """A request head. Unless a field says otherwise, Host matches the target."""
    if not any(field.startswith("Host:") for field in fields):
        fields = (f"Host: {target.split('/')[2] if '//' in target else target}", *fields)
    return "\r\n".join([f"{method} {target} HTTP/1.1", *fields, "", ""]).encode("latin-1")


def read_head(stream):
    """The status and header fields of the next reply; the status is None at the end of the stream."""
    line = stream.readline()
    return int(line.split()[1]) if line else None, parse_headers(stream)


def read_reply(stream):
    status, headers = read_head(stream)
    length = headers["Content-Length"]
    return Reply(status, headers, stream.read(int(length) if length else -1).decode())


def ask_proxy(request):
    with to_proxy() as sock:
        sock.sendall(request)
        return read_reply(sock.makefile("rb"))


def socks_request(host, port, command=1):
    try:
        address = ipaddress.ip_address(host)
        target = (b"\1" if address.version == 4 else b"\4") + address.packed
    except ValueError:
        target = bytes([3, len(host)]) + host.encode("latin-1")
    return bytes([5, command, 0]) + target + port.to_bytes(2, "big")


def read_socks_code(stream):
    """Reads the answers to SOCKS_HELLO and to a request."""
    assert stream.read(2) == b"\5\0"
    version, code, _, kind = stream.read(4)
    assert version == 5
    stream.read({1: 4, 4: 16}[kind] + 2)
    return code


def _page(sock):
    sock.sendall(GET)
    return read_reply(io.BytesIO(read_all(sock))).body


def by_socket(host, port):
    try:
        sock = socket.create_connection((host.encode(), port))
    except socket.gaierror:
        return "no such name"
    except OSError as error:
        return error_name(error.errno)
    with sock:
        return _page(sock)


def by_connect(host, port):
    with to_proxy() as sock:
        sock.sendall(head("CONNECT", authority(host, port)))
        status, _ = read_head(sock.makefile("rb"))
        return _page(sock) if status == 200 else status


def by_http(host, port):
    reply = ask_proxy(head("GET", f"http://{authority(host, port)}/"))
    return reply.body if reply.status == 200 else reply.status


def by_socks(host, port):
    with to_proxy(SOCKS_PORT) as sock:
        sock.sendall(SOCKS_HELLO + socks_request(host, port))
        return read_socks_code(sock.makefile("rb")) or _page(sock)


def fetch(route, host, port):
    """The page, "denied", "down", or an outcome that is none of these."""
    result = {"socket": by_socket, "connect": by_connect, "http": by_http, "socks": by_socks}[route](host, port)
    return "denied" if result == DENIED[route] else "down" if result in DOWN[route] else result


def fetch_by_all(host, port):
    """What fetch() gives if the routes agree, or else each route's result."""
    results = {route: fetch(route, host, port) for route in ROUTES}
    return results["socket"] if len(set(results.values())) == 1 else results


def survey(jail, hosts, port, **settings):
    """For use outside: {host: fetch_by_all(host, port)}, from one jail."""
    script = f"from world.routes import *\nprint({{host: fetch_by_all(host, {port}) for host in {list(hosts)!r}}})"
    return jail.start([PYTHON, "-S", "-c", script], **settings).result()
