"""On a host that is opened, what is not plain HTTP/1 works as outside, and is no way around the masking."""
import gzip
import json
import os
import socket
import ssl
import threading
import zlib

import pytest

from world.net import dial, listen, port_of, read_all, unused_port
from world.routes import head
from world.services import running
from world.shop import API, with_secret
from world.web import secure, status


@pytest.fixture
def serve(shop_folder):
    """serve(handle) calls that for each connection to a new port of localhost, and returns the port."""
    listeners = []
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(shop_folder / "shop.pem", shop_folder / "shop.key")

    def accept(listener, handle, tls):
        while True:
            try:
                peer = listener.accept()[0]
            except OSError:
                return
            with context.wrap_socket(peer, server_side=True) if tls else peer as sock:
                try:
                    handle(sock)
                except OSError:  # The client was cut.
                    pass

    def start(handle, tls=False):
        listeners.append(listen(0))
        threading.Thread(target=accept, args=(listeners[-1], handle, tls), daemon=True).start()
        return port_of(listeners[-1])

    yield start
    for listener in listeners:
        listener.shutdown(socket.SHUT_RDWR)
        listener.close()


def echo(sock):
    while data := sock.recv(4096):
        sock.sendall(data)


def connect(port, tls):
    return secure("localhost", port) if tls else dial(port)


@pytest.mark.parametrize("tls", [False, True])
def test_a_few_bytes_that_might_become_http_pass_and_a_request_after_them_does_not(user_jail, shop, serve, token, tls):
    def inside(port, tls):
        heard = []
        for first, second in (b"get key\r\n", b"end\r\n"), (b"\r\n", b"GET / HTTP/1.1\r\nHost: localhost\r\n\r\n"):
            with connect(port, tls) as sock:
                for data in first, second:
                    sock.sendall(data)
                    heard.append(sock.recv(100))
        return heard

    port = serve(echo, tls)
    heard = user_jail.call(inside, port, tls, **with_secret(token, f"localhost:{port}"))
    assert heard == [b"get key\r\n", b"end\r\n", b"\r\n", b""]


def test_a_request_that_comes_too_late_is_cut_with_a_line(user_jail, serve, token):
    port = serve(echo)
    done = user_jail.run(f"""bash -c 'exec 3<>/dev/tcp/127.0.0.1/{port}
        printf "GET " >&3; head -c 4 <&3; printf "/ HTTP/1.0" >&3; cat <&3'""",
                         **with_secret(token, f"localhost:{port}"))
    assert done.stdout == "GET " and "only after a pause" in done.stderr


@pytest.mark.parametrize("first", [b"GET log\r\n\r\n", b"\xa0GET /log HTTP/1.0\r\n\r\n"])
def test_on_a_port_that_a_secret_names_the_answer_to_any_bytes_is_masked(user_jail, serve, token, first):
    def inside(port, first):
        sock = dial(port)
        sock.sendall(first)
        return read_all(sock) == os.environ["TOKEN"].encode()

    port = serve(lambda sock: sock.recv(100) and sock.sendall(token.encode()))
    assert user_jail.call(inside, port, first, **with_secret(token, f"localhost:{port}"))


def test_a_client_that_sends_nothing_still_hears_the_server(user_jail, serve, token):
    def greet_last(sock):
        read_all(sock)
        sock.sendall(b"bye")

    def inside(port):
        sock = dial(port)
        sock.shutdown(socket.SHUT_WR)
        return sock.recv(100)

    port = serve(greet_last)
    assert user_jail.call(inside, port, **with_secret(token, f"localhost:{port}")) == b"bye"


@pytest.mark.parametrize("offer, passes", [("SPDY/3.1", True), ("tcp", True), ("h2c", False), ("tcp, h2c", False),
                                           ("TLS/1.0", False)])
def test_a_secrets_host_is_offered_any_upgrade_but_to_http(user_jail, serve, token, offer, passes):
    def inside(port, offer):
        sock = dial(port)
        sock.sendall(head("GET", "/", "Host: localhost", "Connection: Upgrade", f"Upgrade: {offer}"))
        return sock.recv(100)[9:12]

    port = serve(lambda sock: sock.sendall(b"HTTP/1.1 %d \r\n\r\n" % (101 if b"Upgrade:" in sock.recv(4096) else 204)))
    code = user_jail.call(inside, port, offer, **with_secret(token, f"localhost:{port}"))
    assert code == (b"101" if passes else b"204")


def test_a_packed_file_keeps_its_bytes_and_a_part_of_one_is_withheld(user_jail, serve, token, folder):
    text = os.urandom(300_000).hex().encode()
    bodies = {b"/gzip": gzip.compress(text), b"/deflate": zlib.compress(text)[2:-4]}

    def answer(sock):
        request = sock.recv(4096)
        path = request.split()[1]
        start = b"206 \r\nContent-Range: bytes 0-999/*" if b"Range" in request else b"200 "
        sock.sendall(b"HTTP/1.1 %s\r\nContent-Encoding: %s\r\nContent-Length: %d\r\n\r\n%s"
                     % (start, path[1:], len(bodies[path]), bodies[path]))

    port = serve(answer)
    done = user_jail.run('for name in gzip deflate; do curl -sSO "$1/$name"; done; curl -sfr 0-999 "$1/gzip"',
                         f"http://localhost:{port}", cwd=folder, **with_secret(token, f"localhost:{port}"))
    assert [(folder / name).read_bytes() for name in ("gzip", "deflate")] == list(bodies.values())
    assert (done.status, done.stdout) == (22, "") and "withheld" in done.stderr


def frame(kind, flags, stream, payload=b""):
    return len(payload).to_bytes(3, "big") + bytes([kind, flags]) + stream.to_bytes(4, "big") + payload


def read_frame(stream):
    start = stream.read(9)
    return start[3], stream.read(int.from_bytes(start[:3], "big"))


def start_http2(sock, fields):
    block = b"".join(bytes([0, len(name), *name.encode(), len(value), *value.encode()]) for name, value in fields)
    sock.sendall(b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + frame(4, 0, 0) + frame(1, 5, 1, block))
    return sock.makefile("rb")


def test_plain_http2_gets_its_secret_and_the_servers_limit_on_streams(user_jail, token, folder):
    def inside(port):
        sock = dial(port)
        status(f"http://localhost:{port}/", "--http2-prior-knowledge")  # By now the server has spoken on the first.
        fields = {":method": "GET", ":scheme": "http", ":authority": "localhost", ":path": "/"}
        stream = start_http2(sock, [*fields.items(), ("authorization", os.environ["TOKEN"])])
        frames = [read_frame(stream)]
        while frames[-1][0] != 0:
            frames.append(read_frame(stream))
        return frames[-1][1], (4, b"\0\3\0\0\0\7") in frames

    port = unused_port()
    program = f"""require("http2").createServer({{settings: {{maxConcurrentStreams: 7}}}}, (request, response) =>
        response.end(String(request.headers.authorization == {json.dumps(token)})))
        .listen({port}, "127.0.0.1", () => console.log("listening"))"""
    with running(["node", "-e", program], folder, (folder / "log").read_text):
        assert user_jail.call(inside, port, **with_secret(token, f"localhost:{port}")) == (b"true", True)


@pytest.mark.parametrize("scheme, path, arrives", [("https", "/user", True), ("x", "https://a.test/user", False)])
def test_a_path_in_http2_cannot_name_another_host(user_jail, shop, token, scheme, path, arrives):
    def inside(scheme, path):
        context = ssl.create_default_context()
        context.set_alpn_protocols(["h2"])
        fields = {":method": "GET", ":scheme": scheme, ":authority": API, ":path": path}
        stream = start_http2(secure(API, context=context), fields.items())
        while read_frame(stream)[0] != 1:
            continue

    user_jail.call(inside, scheme, path, **with_secret(token, API))
    assert shop.saw("target") == [(path,)] * arrives
