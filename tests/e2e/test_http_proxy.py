"""The HTTP proxy: CONNECT and plain HTTP in absolute form."""
import contextlib
import hashlib
import random
import socket
import threading

import pytest

from world.internet import OTHER, WEB
from world.net import dial, exchange, listen, unused_port
from world.routes import (PROXY_ENV, ask_proxy, by_connect, by_http, by_socks, fetch, head, read_head, read_reply,
                          to_proxy)

ALLOW = ["example.test"]
BOTH = ["example.test", "other.test"]
CURL_BY_PROXY = 'curl -sS -x "$JAILD_HTTP_PROXY" -w " %{http_code}" http://127.0.0.1:$1/'


def sha256(data):
    return hashlib.sha256(data).hexdigest()


def converse(requests, pipelined):
    """The status and body of each reply on one connection, until the proxy closes it."""
    replies = []
    with to_proxy() as sock, contextlib.suppress(ConnectionError):
        stream = sock.makefile("rb")
        sock.sendall(b"".join(requests) if pipelined else b"")
        for request in requests:
            sock.sendall(b"" if pipelined else request)
            reply = read_reply(stream)
            if reply.status:
                replies.append((reply.status, reply.body))
    return replies


@pytest.mark.parametrize("method, target", [("CONNECT", "other.test:{}"), ("GET", "http://other.test:{}/")])
def test_a_denial_is_a_403_that_names_the_rule_to_add(user_jail, origins, port, method, target):
    def inside(request):
        reply = ask_proxy(request)
        return reply.status, reply.headers["X-Proxy-Error"], reply.body

    request = head(method, target.format(port))
    status, error, body = user_jail.call(inside, request, allow=ALLOW)
    assert (status, error) == (403, "blocked-by-allowlist") and f"other.test:{port}" in body
    assert origins[OTHER].connections() == 0
    status, error, _ = user_jail.call(inside, head(method, target.format(unused_port())), allow=BOTH)
    assert (status, error == "blocked-by-allowlist") == (502, False)


@pytest.mark.parametrize("step", [1, 1 << 20], ids=["a byte at a time", "all at once"])
def test_a_tunnel_keeps_the_data_behind_its_head_and_passes_a_half_close(jail, far_echo, step):
    def inside(port, step):
        data = head("CONNECT", f"example.test:{port}") + b"early\r\n\r\n"
        with to_proxy() as sock:
            for at in range(0, len(data), step):
                sock.sendall(data[at:at + step])
            sock.shutdown(socket.SHUT_WR)
            stream = sock.makefile("rb")
            return read_head(stream)[0], stream.read()

    assert jail.call(inside, far_echo.port, step, allow=ALLOW) == (200, b"early\r\n\r\n")


def test_a_request_may_arrive_a_byte_at_a_time(user_jail, origins, port):
    def inside(request):
        with to_proxy() as sock:
            for byte in request:
                sock.sendall(bytes([byte]))
            return read_reply(sock.makefile("rb")).body

    request = head("POST", f"http://example.test:{port}/", "Transfer-Encoding: chunked")
    request += b"3;note=1\r\none\r\nA\r\n and three\r\n0\r\nTrailer-Field: 1\r\n\r\n"
    assert user_jail.call(inside, request, allow=ALLOW) == sha256(b"one and three")


@pytest.mark.parametrize("pipelined", [False, True], ids=["kept alive", "pipelined"])
def test_each_request_on_a_connection_goes_to_its_own_host(user_jail, origins, port, pipelined):
    requests = [head("GET", f"http://example.test:{port}/1"),
                head("POST", f"http://other.test:{port}/2", "Content-Length: 4") + b"body",
                head("POST", f"http://example.test:{port}/3", "Transfer-Encoding: chunked") + b"1\r\nx\r\n0\r\n\r\n",
                head("GET", f"http://other.test:{port}/4")]
    assert user_jail.call(converse, requests, pipelined, allow=BOTH) == [
        (200, WEB), (200, sha256(b"body")), (200, sha256(b"x")), (200, OTHER)]
    assert (origins[WEB].targets(), origins[OTHER].targets()) == (["/1", "/3"], ["/2", "/4"])


@pytest.mark.parametrize("pipelined", [False, True], ids=["kept alive", "pipelined"])
@pytest.mark.parametrize("fields", [(), ("Connection: Upgrade", "Upgrade: websocket")], ids=["plain", "no upgrade"])
def test_an_allowed_request_opens_no_way_for_a_denied_one(user_jail, origins, port, pipelined, fields):
    requests = [head("GET", f"http://example.test:{port}/1", *fields), head("GET", f"http://other.test:{port}/2")]
    first, second = user_jail.call(converse, requests, pipelined, allow=ALLOW)
    assert (first, second[0]) == ((200, WEB), 403)
    assert (origins[WEB].targets(), origins[OTHER].connections()) == (["/1"], 0)


def test_the_body_of_a_denied_request_is_never_taken_for_a_request(user_jail, origins, port):
    inner = head("GET", f"http://example.test:{port}/inner")
    outer = head("POST", f"http://other.test:{port}/", f"Content-Length: {len(inner)}") + inner
    last = head("GET", f"http://example.test:{port}/last")
    assert user_jail.call(converse, [outer, last], True, allow=ALLOW)[0][0] == 403
    assert "/inner" not in origins[WEB].targets()


def test_the_origin_sees_the_host_of_the_url_and_no_proxy_fields(user_jail, origins, port):
    request = head("GET", f"http://example.test:{port}?q=%2F", "Host: other.test", "Proxy-Connection: keep-alive",
                   "Proxy-Authorization: Basic eDp5", "Authorization: Bearer kept")
    assert user_jail.call(converse, [request], False, allow=ALLOW) == [(200, WEB)]
    [seen] = origins[WEB].requests
    assert (seen.target, seen.headers.get_all("Host")) == ("/?q=%2F", [f"example.test:{port}"])
    assert seen.headers["Authorization"] == "Bearer kept"
    assert not [name for name in seen.headers if name.lower().startswith("proxy-")]


@pytest.mark.parametrize("flags", ["-H Expect:", "-H 'Expect: 100-continue' --expect100-timeout 300",
                                   "-H 'Transfer-Encoding: chunked'", "--proxytunnel", "--http1.0"])
def test_an_upload_arrives_whole(user_jail, origins, port, folder, flags):
    data = random.Random(1).randbytes(5 << 20)
    (folder / "data").write_bytes(data)
    done = user_jail.run(f"curl -sS {flags} -T data http://example.test:$1/", port, allow=ALLOW, cwd=folder,
                         options=PROXY_ENV)
    assert done == (0, sha256(data), "")


@pytest.mark.parametrize("first, body", [("$1/chunked", WEB), ("$1/until-close", WEB), ("$1/no-content", ""),
                                         ("$1/not-modified", ""), ("-I -o /dev/null $1/", "")])
def test_each_kind_of_reply_ends_where_it_should(user_jail, origins, port, first, body):
    done = user_jail.run(f"curl -sS {first} --next -sS $2", f"example.test:{port}", f"other.test:{port}", allow=BOTH,
                         options=PROXY_ENV)
    assert done == (0, body + OTHER, "")


@pytest.mark.parametrize("path, statuses", [("cut-short", [18, 56]), ("hang-up", [22, 52])])
def test_a_broken_reply_does_not_look_whole(user_jail, origins, port, path, statuses):
    done = user_jail.run(["curl", "-sf", f"example.test:{port}/{path}"], allow=ALLOW, options=PROXY_ENV)
    assert done.status in statuses


def test_a_websocket_upgrade_becomes_a_tunnel(user_jail, origins, port):
    def inside(port):
        with to_proxy() as sock:
            sock.sendall(head("GET", f"http://example.test:{port}/upgrade", "Connection: keep-alive, Upgrade",
                              "Upgrade: websocket"))
            stream = sock.makefile("rb")
            status, headers = read_head(stream)
            sock.sendall(b"\x81\x02hi")
            sock.shutdown(socket.SHUT_WR)
            return status, headers["Upgrade"], "upgrade" in headers["Connection"].lower(), stream.read()

    assert user_jail.call(inside, port, allow=ALLOW) == (101, "websocket", True, b"first \x81\x02hi")


BAD_REQUESTS = {
    "length and chunks": head("POST", "http://@/", "Content-Length: 5", "Transfer-Encoding: chunked") + b"0\r\n\r\n",
    "two lengths": head("POST", "http://@/", "Content-Length: 1", "Content-Length: 2") + b"xx",
    "negative length": head("POST", "http://@/", "Content-Length: -1"),
    "huge length": head("POST", "http://@/", "Content-Length: " + "9" * 30),
    "blank before a colon": head("POST", "http://@/", "Content-Length : 1") + b"x",
    "carriage return in a field": head("GET", "http://@/", "A: b\rHost: other.test"),
    "origin form": head("GET", "/", "Host: @"),
    "other scheme": head("GET", "gopher://@/"),
    "port out of range": head("CONNECT", "example.test:65536"),
    "not HTTP": b"hello\r\n\r\n",
}


@pytest.mark.parametrize("case", BAD_REQUESTS)
def test_a_bad_request_costs_only_itself(user_jail, origins, port, case):
    def inside(request, port):
        return ask_proxy(request).status, fetch("http", "example.test", port)

    request = BAD_REQUESTS[case].replace(b"@", b"example.test:%d" % port)
    assert user_jail.call(inside, request, port, allow=ALLOW) == (400, WEB)
    assert len(origins[WEB].requests) == 1


@pytest.mark.parametrize("size, status", [(60 << 10, 200), (65 << 10, 431)])
def test_a_head_has_a_size_limit(user_jail, origins, port, size, status):
    request = head("GET", f"http://example.test:{port}/", "Cookie: " + "x" * size)
    assert [reply[0] for reply in user_jail.call(converse, [request], False, allow=ALLOW)] == [status]
    assert origins[WEB].connections() == (status == 200)


def test_unfinished_heads_hold_up_nobody(user_jail, origins, port):
    def inside(port):
        idle = [to_proxy() for _ in range(50)]
        for sock in idle:
            sock.sendall(b"GET http://exam")
        return fetch("http", "example.test", port)

    assert user_jail.call(inside, port, allow=ALLOW) == WEB


def test_localhost_by_the_proxy_follows_the_loopback_table(jail, origins, port):
    assert jail.run(CURL_BY_PROXY, port, allow=[f"localhost:{port}"]) == (0, "127.0.0.1 200", "")
    denied = jail.run(CURL_BY_PROXY, port)
    assert denied.stdout.endswith(" 403") and f"jaild: denied localhost:{port} to curl" in denied.stderr
    assert origins["127.0.0.1"].connections() == 1

    down = jail.run(CURL_BY_PROXY, unused_port())
    assert down.stdout.endswith(" 502") and down.stderr == ""
    assert jail.run(CURL_BY_PROXY, unused_port(), options=["--hide-host-ports"]).stdout.endswith(" 403")


@pytest.mark.parametrize("allow", [[], ["localhost"]], ids=["no rule", "allowed"])
@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
def test_localhost_by_the_proxy_prefers_a_server_inside(user_jail, origins, port, host, allow):
    def inside(host, port):
        def serve(listener):
            while True:
                with listener.accept()[0] as peer:
                    peer.recv(1 << 16)
                    peer.sendall(b"HTTP/1.0 200 OK\r\n\r\ninside")

        threading.Thread(target=serve, args=(listen(port),), daemon=True).start()
        return [route(host, port) for route in (by_connect, by_http, by_socks)]

    assert user_jail.call(inside, host, port, allow=allow) == ["inside"] * 3
    assert origins["127.0.0.1"].connections() == origins["::1"].connections() == 0


@pytest.mark.parametrize("number", [3128, 1080])
def test_the_proxy_hides_no_port_of_the_loopback(user_jail, serve, number):
    def inside(port):
        reply = exchange(dial(port), "hello")
        listen(port, "0.0.0.0").close()
        return reply

    assert user_jail.call(inside, number, allow=[serve(port=number).rule]) == "hello"
