"""A request through the HTTP proxy fares as it would outside: kept connections, giving up, and untidy responses."""
import contextlib
import json
import os
import random
import re
import signal
import socket
import subprocess
import time
from http.client import HTTPConnection

import pytest

from world import PYTHON
from world.internet import OTHER, PROXY, WEB
from world.net import (DEADLINE, attempt, bind_unix, dial, is_dialling, is_readable, outcome, read_all, reset,
                       wait_until)
from world.origin import Origin
from world.routes import (HTTP_PORT, PROXY_ADDRESS, PROXY_ENV, SOCKS_HELLO, SOCKS_PORT, head, read_reply,
                          socks_request, to_proxy)
from world.sites import GREETING, NAMES, PROXY_PASSWORD, PROXY_PORT, PROXY_USER
from world.streams import MIB, fill
from world.talk import pause

ALLOW = ["example.test"]
BOTH = ["example.test", "other.test"]
COMPANY = f"http://{PROXY_USER}:{PROXY_PASSWORD}@{PROXY}:{PROXY_PORT}"
OK = b"HTTP/1.1 200 OK\r\n"
HI = b"Content-Length: 2\r\n\r\nhi"
CHUNKED = b"Transfer-Encoding: chunked\r\n\r\n"
PATIENCE = 0.3  # Seconds for which a slow client does nothing. That is the input; no outcome is awaited by time.
SMALL_JAIL = dict(allow=["localhost"], prefix=["prlimit", "--nofile=128"])
SMALL_LIMIT = (128 - 64) // 2  # Its limit on connections.


def converse(*requests):
    """Sends each request on one connection, and gives each reply's status and body. None stands for a pause."""
    replies = []
    with to_proxy() as sock:
        stream = sock.makefile("rb")
        for request in requests:
            if request is None:
                pause()
                continue
            sock.sendall(request)
            reply = read_reply(stream)
            replies.append((reply.status, reply.body))
    return replies


def all_that_answers(request):
    with to_proxy() as sock:
        sock.sendall(request)
        sock.shutdown(socket.SHUT_WR)
        return read_all(sock)


def get(port, path="/", *fields, host="example.test"):
    return head("GET", f"http://{host}:{port}{path}", *fields)


def logged(path):
    return [(line["verdict"], line["host"]) for line in map(json.loads, path.read_text().splitlines())]


# Keeping connections

def test_many_requests_make_one_connection_and_one_lookup_and_each_is_logged(user_jail, origins, dns, port, folder):
    done = user_jail.run(["curl", "-sS", f"example.test:{port}/[1-1500]"], allow=ALLOW,
                         options=[*PROXY_ENV, "--log", f"{folder}/log"])
    assert done == (0, WEB * 1500, "")
    assert origins[WEB].connections() == 1 and len(dns.entries()) <= 2  # A and AAAA
    assert logged(folder / "log") == [("allow", "example.test")] * 1500


KEEPING_CLIENTS = {
    "wget": "wget -qO- $1 $1 $1",
    "python": f"""{PYTHON} -c 'import sys; from pip._vendor import requests; session = requests.Session()
for _ in range(3): print(session.get(sys.argv[1]).text, end="")' $1""",
    "ruby": """ruby -rnet/http -e 'url = URI(ARGV[0])
               Net::HTTP.start(url.host, url.port) { |http| 3.times { print http.get(url.path).body } }' $1""",
}


@pytest.mark.parametrize("client", KEEPING_CLIENTS)
def test_other_clients_keep_their_connection_too(user_jail, origins, port, folder, client):
    done = user_jail.run(KEEPING_CLIENTS[client], f"http://example.test:{port}/chunked", allow=ALLOW,
                         options=[*PROXY_ENV, "--log", f"{folder}/log"])
    assert done == (0, WEB * 3, "") and origins[WEB].connections() == 1
    assert (folder / "log").read_text().count('"http"') == 3


def test_a_client_keeps_a_connection_for_each_host(user_jail, origins, port):
    requests = [get(port), get(port, host="other.test")] * 3
    assert user_jail.call(converse, *requests, allow=BOTH) == [(200, WEB), (200, OTHER)] * 3
    assert origins[WEB].connections() == origins[OTHER].connections() == 1


@pytest.mark.parametrize("allow, status, connections", [(ALLOW, 403, 1), (["example.test", "cdn.test"], 200, 2)])
def test_another_name_of_the_same_server_never_gets_a_kept_connection(user_jail, origins, port, allow, status,
                                                                      connections):
    replies = user_jail.call(converse, get(port), get(port), get(port, host="cdn.test"), allow=allow)
    assert [reply[0] for reply in replies] == [200, 200, status]
    assert origins[WEB].connections() == connections and len(origins[WEB].requests) == 1 + connections


def test_clients_share_no_connection_and_theirs_close_with_them(user_jail, origins, port):
    def inside(request):
        with to_proxy() as first, to_proxy() as second:
            for sock in first, second:
                sock.sendall(request)
                read_reply(sock.makefile("rb"))
            pause()
        pause()

    running = user_jail.start(inside, get(port), allow=ALLOW)
    running.hear()
    assert len(origins[WEB].open) == 2
    running.resume()
    wait_until(lambda: not origins[WEB].open)


def test_a_connection_to_a_server_inside_is_kept_and_not_logged(user_jail, origins, port, folder):
    def inside(port):
        server = Origin(port, "127.0.0.1")
        return converse(*[get(port, host="localhost")] * 3), server.connections()

    assert user_jail.call(inside, port, options=["--log", f"{folder}/log"]) == ([(200, "127.0.0.1")] * 3, 1)
    assert origins["127.0.0.1"].connections() == 0 and logged(folder / "log") == []


def test_a_connection_to_an_upstream_proxy_is_kept(user_jail, origins, port):
    options = ["--upstream-proxy", f"{OTHER}:{port}"]  # An origin answers a whole URL as it does a path.
    replies = user_jail.call(converse, get(port), get(port), get(port, host="cdn.test"), allow=ALLOW, options=options)
    assert replies[:2] == [(200, OTHER)] * 2 and replies[2][0] == 403
    assert origins[OTHER].targets() == [f"http://example.test:{port}/"] * 2 and origins[OTHER].connections() == 1


@pytest.mark.parametrize("path, reply", [
    ("/then-close", OK + HI), ("/a", OK + b"Connection: close\r\n" + HI), ("/a", b"HTTP/1.0 200 OK\r\n" + HI),
    ("/a", OK + HI + OK + HI), ("/a", OK + b"Keep-Alive: timeout=2, max=9\r\n" + HI)],
    ids=["it closes", "it says close", "HTTP/1.0", "it says too much", "its deadline comes"])
def test_a_connection_that_cannot_be_kept_costs_no_request(user_jail, origins, port, path, reply):
    origins[WEB].replies[path] = reply
    post = head("POST", f"http://example.test:{port}/", "Content-Length: 0")
    running = user_jail.start(converse, get(port, path), None, post, allow=ALLOW)
    running.hear()
    wait_until(lambda: not origins[WEB].open)
    running.resume()
    assert running.result() == [(200, "hi"), (200, WEB)]


@pytest.mark.parametrize("script", ["curl -sS $1 $1", "curl -sS -d '' $1 $1", "wget -qO- --waitretry 0 $1 $1"])
def test_a_client_tries_again_when_the_origin_closes_under_its_request(user_jail, origins, port, script):
    done = user_jail.run(script, f"http://example.test:{port}/only-first", allow=ALLOW, options=PROXY_ENV)
    assert done == (0, WEB * 2, "")
    assert (len(origins[WEB].requests), origins[WEB].connections()) == (3, 2)


def test_the_proxy_itself_never_sends_a_request_twice(user_jail, origins, port):
    post = head("POST", f"http://example.test:{port}/only-first", "Content-Length: 0")
    assert user_jail.call(converse, post, post, allow=ALLOW) == [(200, WEB), (None, "")]
    assert len(origins[WEB].requests) == 2


def test_a_client_keeps_at_most_eight_connections(user_jail, origins, port):
    requests = [get(port, host=name) for name in NAMES if NAMES[name] == [WEB]][:10]
    running = user_jail.start(converse, *requests, None, requests[-1], requests[0], allow=["*.test"])
    running.hear()
    wait_until(lambda: len(origins[WEB].open) == 8)
    running.resume()
    assert running.result() == [(200, WEB)] * 12 and origins[WEB].connections() == 11


def test_idle_connections_count_against_the_limit_but_cannot_fill_it(user_jail, origins, port, echo):
    def inside(request, port, limit):
        clients = [to_proxy() for _ in range(limit // 2 - 8)]
        for sock in clients:
            sock.sendall(request)
            read_reply(sock.makefile("rb"))
        held = [dial(port) for _ in range(limit // 2)]
        return attempt(port), len(held)

    limit = (256 - 64) // 2
    running = user_jail.start(inside, get(port), echo.port, limit, allow=[*ALLOW, echo.rule],
                              prefix=["prlimit", "--nofile=256"])
    assert running.result() == ("ENOBUFS", limit // 2)


# Leaving while the proxy dials

def admit(stuck):
    """Lets the listener's next SYN in."""
    stuck.accept()[0].close()


@pytest.mark.parametrize("flags", ["-d x", "--data-binary @large", "", "-p -d x", "-x $JAILD_SOCKS_PROXY -d x"],
                         ids=["POST", "large POST", "GET", "CONNECT", "SOCKS5"])
def test_the_dial_ends_when_curl_gives_up(user_jail, stuck, port, folder, flags):
    (folder / "large").write_bytes(bytes(900_000))
    script = f"curl -s --noproxy '' -m {2 * PATIENCE} {flags} 127.0.0.1:$1; echo $?; read"
    running = user_jail.start(script, port, allow=[f"localhost:{port}"], cwd=folder,
                              options=[*PROXY_ENV, "--log", f"{folder}/log"])
    assert running.hear() == 28
    wait_until(lambda: not is_dialling(port))
    admit(stuck)
    running.finish()
    assert not is_readable(stuck) and logged(folder / "log") == [("down", "localhost")]


@pytest.mark.parametrize("gives_up", [True, False], ids=["gives up", "waits"])
def test_an_upload_that_hides_the_fin_is_delivered_only_if_its_client_stays(user_jail, stuck, port, gives_up):
    def inside(request, gives_up):
        sock = to_proxy()
        sock.sendall(request)
        sent = fill(sock)
        time.sleep(3 * PATIENCE)
        if gives_up:
            sock.close()
        else:
            sock.shutdown(socket.SHUT_WR)
        pause(sent)

    request = head("POST", f"http://127.0.0.1:{port}/", f"Content-Length: {256 * MIB}")
    running = user_jail.start(inside, request, gives_up, allow=[f"localhost:{port}"])
    sent = running.hear()
    if gives_up:
        wait_until(lambda: not is_dialling(port))
    admit(stuck)
    if not gives_up:
        with stuck.accept()[0] as peer:
            assert read_all(peer).count(0) == sent
    assert running.finish(b"\n").stderr == "" and not is_readable(stuck)


def test_an_upload_that_hides_the_fin_is_delivered_if_its_client_closes_at_once(user_jail, stuck, port):
    def inside(request):
        with to_proxy() as sock:
            sock.sendall(request)
            sock.setblocking(False)
            sent = 0
            with contextlib.suppress(BlockingIOError):
                while True:
                    sent += sock.send(bytes(MIB))
        pause(sent)

    request = head("POST", f"http://127.0.0.1:{port}/", f"Content-Length: {256 * MIB}")
    running = user_jail.start(inside, request, allow=[f"localhost:{port}"])
    sent = running.hear()
    wait_until(lambda: is_dialling(port))
    admit(stuck)
    with stuck.accept()[0] as peer:
        assert read_all(peer).count(0) == sent


def test_a_request_that_was_given_up_does_not_hold_up_the_exit(user_jail, stuck, port):
    script = f"curl -s --noproxy '' -m {2 * PATIENCE} -d x 127.0.0.1:$1"
    assert user_jail.run(script, port, allow=[f"localhost:{port}"], options=PROXY_ENV) == (28, "", "")


def test_the_dial_ends_when_the_client_resets(user_jail, stuck, port):
    def inside(request):
        sock = to_proxy()
        sock.sendall(request)
        time.sleep(PATIENCE)
        pause()
        reset(sock)
        pause()

    running = user_jail.start(inside, get(port, host="127.0.0.1"), allow=[f"localhost:{port}"])
    running.hear()
    wait_until(lambda: is_dialling(port))
    running.resume()
    wait_until(lambda: not is_dialling(port))


@pytest.mark.parametrize("delay", [0, PATIENCE], ids=["at once", "after a while"])
@pytest.mark.parametrize("route", ["http", "connect", "socks"])
def test_a_client_that_half_closes_during_the_dial_gets_its_whole_reply(user_jail, stuck, port, route, delay):
    def inside(proxy_port, request, delay):
        with to_proxy(proxy_port) as sock:
            sock.sendall(request)
            time.sleep(delay)
            sock.shutdown(socket.SHUT_WR)
            pause()
            return read_all(sock)

    proxy_port, request, greeting = {
        "http": (HTTP_PORT, head("POST", f"http://127.0.0.1:{port}/", "Content-Length: 4"), b""),
        "connect": (HTTP_PORT, head("CONNECT", f"127.0.0.1:{port}"), b"HTTP/1.1 200 Connection established\r\n\r\n"),
        "socks": (SOCKS_PORT, SOCKS_HELLO + socks_request("127.0.0.1", port), b"\5\0\5\0\0\1" + bytes(6))}[route]
    running = user_jail.start(inside, proxy_port, request + b"body", delay, allow=[f"localhost:{port}"])
    running.hear()
    wait_until(lambda: is_dialling(port))
    admit(stuck)
    with stuck.accept()[0] as peer:
        assert read_all(peer).endswith(b"body")
        peer.sendall(OK + HI)
    running.resume()
    assert running.result().replace(b"Connection: close\r\n", b"") == greeting + OK + HI


@pytest.mark.parametrize("size", [0, 4, 500_000])
def test_a_request_sent_just_before_the_exit_is_delivered_after_a_slow_dial(user_jail, stuck, port, size):
    def inside(request, size):
        with to_proxy() as sock:
            sock.sendall(request + b"x" * size)

    request = head("POST", f"http://127.0.0.1:{port}/", f"Content-Length: {size}")
    running = user_jail.start(inside, request, size, allow=[f"localhost:{port}"])
    running.hear()
    wait_until(lambda: is_dialling(port))
    admit(stuck)
    with stuck.accept()[0] as peer:
        assert read_all(peer).endswith(b"\r\n\r\n" + b"x" * size)
    assert running.finish() == (0, "", "")


@pytest.mark.parametrize("start", [b"", OK + HI[:-1]], ids=["before its head", "within its body"])
def test_clients_that_give_up_on_a_hung_server_leave_no_connection_behind(user_jail, listener, port, echo, start):
    def inside(request, other, start):
        for _ in range(200):
            with to_proxy() as sock:
                sock.sendall(request)
                pause()
                sock.makefile("rb").read(len(start))
        return attempt(other)

    running = user_jail.start(inside, get(port, host="127.0.0.1"), echo.port, start, allow=["localhost"],
                              prefix=["prlimit", "--nofile=256"])
    listener.settimeout(DEADLINE)
    with contextlib.ExitStack() as hung:
        for _ in range(200):
            running.hear()
            peer = hung.enter_context(listener.accept()[0])
            assert peer.recv(4096).startswith(b"GET / ")
            peer.sendall(start)
            running.resume()
        assert running.result() == "ok"


def test_a_client_that_half_closes_outlasts_the_search_for_closed_ones(user_jail, listener, port, echo, keep):
    def inside(request, other, limit):
        with to_proxy() as sock:
            sock.sendall(request)
            sock.shutdown(socket.SHUT_WR)
            pause()
            held = [dial(other) for _ in range(limit - 1)]
            pause((attempt(other), len(held)))
            return read_all(sock)

    running = user_jail.start(inside, get(port, host="127.0.0.1"), echo.port, SMALL_LIMIT, **SMALL_JAIL)
    running.hear()
    assert read_all(peer := keep(listener.accept()[0])).startswith(b"GET / ")
    running.resume()
    assert running.hear() == ("ENOBUFS", SMALL_LIMIT - 1)
    peer.sendall(OK + HI)
    running.resume()
    assert running.result().endswith(b"\r\n\r\nhi")


def test_at_the_limit_the_oldest_upload_that_was_given_up_makes_room(user_jail, listener, port, echo, keep):
    def inside(request, other, limit):
        held = [dial(other) for _ in range(limit - 2)]
        for _ in range(2):
            with to_proxy() as sock:
                sock.sendall(request)
                pause()
                sent = fill(sock)
        pause((attempt(other), sent, len(held)))

    request = head("POST", f"http://127.0.0.1:{port}/", f"Content-Length: {256 * MIB}")
    running = user_jail.start(inside, request, echo.port, SMALL_LIMIT, **SMALL_JAIL)
    peers = []
    for _ in range(2):
        running.hear()
        peers.append(keep(listener.accept()[0]))
        running.resume()
    result, sent, _ = running.hear()
    assert result == "ok" and outcome(read_all, peers[0]) == "ECONNRESET"
    assert read_all(peers[1]).count(0) == sent
    assert "left for a stalled receiver was dropped" in running.finish(b"\n").stderr


def test_requests_left_for_a_server_that_accepts_nothing_leave_room_for_others(user_jail, stuck, port, echo):
    def inside(request, other, limit):
        for _ in range(2 * limit):
            with to_proxy() as sock:
                sock.sendall(request)
        pause(attempt(other))

    assert user_jail.start(inside, get(port, host="127.0.0.1"), echo.port, SMALL_LIMIT, **SMALL_JAIL).hear() == "ok"


# Responses and fields

UNTIDY = {
    "a folded field": (OK + b"A: b\r\n \tc\r\n" + HI, OK + b"A: b c\r\n" + HI),
    "a length twice": (OK + b"Content-Length: 2\r\n" + HI, OK + HI),
    "a list of lengths": (OK + b"Content-Length: 2, 2\r\n\r\nhi", OK + HI),
    "bare line feeds": (b"HTTP/1.1 200 OK\nContent-Length: 2\n\nhi", OK + HI),
    "doubled carriage returns": (b"HTTP/1.1 200 OK\r\r\nA: b\r\r\n" + HI, OK + b"A: b\r\n" + HI),
    "control bytes": (OK + b"A: \x01b\rc\r\n" + HI, OK + b"A: \x01b c\r\n" + HI),
    "a blank before a colon": (OK + b"A : b\r\n" + HI, OK + b"A: b\r\n" + HI),
    "a field with no name": (OK + b": b\r\n" + HI, OK + HI),
    "an odd status line": (b"HTTP/2  200OK\r\n" + HI, OK + HI),
    "a large head": ((OK + b"A: %s\r\n" % (b"b" * 9000) * 20 + HI),) * 2,
    "chunks with bare line feeds": (OK + CHUNKED + b"2\nhi\n0\nA: b\n\n",
                                    OK + CHUNKED + b"2\r\nhi\r\n0\r\nA: b\r\n\r\n"),
    "chunks and a length": (OK + b"Content-Length: 9\r\n" + CHUNKED + b"2 \r\nhi\r\n0\r\n\r\n",
                            OK + CHUNKED + b"2\r\nhi\r\n0\r\n\r\n"),
    "fields for one hop": (OK + b"Connection: A, Content-Length\r\na: b\r\nKeep-Alive: timeout=9\r\nUpgrade: h2\r\n"
                           b"Proxy-Authenticate: Basic\r\nB: c\r\n" + HI, OK + b"B: c\r\n" + HI),
    "an interim response": ((b"HTTP/1.1 103 Early Hints\r\nLink: </a>\r\n\r\n" + OK + HI),) * 2,
}


@pytest.mark.parametrize("case", UNTIDY)
def test_a_response_that_curl_accepts_outside_is_passed_on_in_exact_form(user_jail, origins, port, case):
    origins[WEB].replies["/a"], exact = UNTIDY[case]
    curl = ["curl", "-sS", f"example.test:{port}/a", f"example.test:{port}/"]
    assert subprocess.check_output(curl, text=True) == "hi" + WEB
    assert user_jail.run(curl, allow=ALLOW, options=PROXY_ENV) == (0, "hi" + WEB, "")
    passed = user_jail.call(all_that_answers, get(port, "/a"), allow=ALLOW)
    assert passed.replace(b"Connection: close\r\n", b"") == exact


@pytest.mark.parametrize("lengths, status", [(b"2, 2", 200), (b"2, 3", 502), (b"2x", 502)])
def test_a_response_of_no_clear_length_is_a_502(user_jail, origins, port, lengths, status):
    origins[WEB].replies["/a"] = OK + b"Content-Length: %s\r\n\r\nhi" % lengths
    assert user_jail.call(converse, get(port, "/a"), allow=ALLOW)[0][0] == status


def test_a_large_chunked_response_reaches_a_reader_that_starts_late(user_jail, origins, port):
    def inside(url):
        connection = HTTPConnection(PROXY_ADDRESS, HTTP_PORT)
        connection.request("GET", url)
        reply = connection.getresponse()
        time.sleep(PATIENCE)
        return reply.read() == random.Random(1).randbytes(20 << 20)

    data = random.Random(1).randbytes(20 << 20)
    chunks = [data[at:at + 10007] for at in range(0, len(data), 10007)] + [b""]
    origins[WEB].replies["/a"] = OK + CHUNKED + b"".join(b"%x\n%s\n" % (len(chunk), chunk) for chunk in chunks)
    assert user_jail.call(inside, f"http://example.test:{port}/a", allow=ALLOW) is True


def test_a_client_of_http_1_0_gets_no_chunks_and_no_interim_response(user_jail, origins, port):
    origins[WEB].replies["/a"] = b"HTTP/1.1 100 Continue\r\n\r\n" + OK + CHUNKED + b"2\r\nhi\r\n0\r\n\r\n"
    request = get(port, "/a", "Connection: keep-alive").replace(b"HTTP/1.1", b"HTTP/1.0")
    assert user_jail.call(all_that_answers, request, allow=ALLOW) == OK + b"Connection: close\r\n\r\nhi"


@pytest.mark.parametrize("flag", ["--http1.0", "--http1.1"])
def test_chunks_that_are_cut_short_do_not_look_whole(user_jail, origins, port, flag):
    origins[WEB].replies["/then-close"] = OK + CHUNKED + b"2\r\nhi\r\n"
    done = user_jail.run(["curl", "-s", flag, f"example.test:{port}/then-close"], allow=ALLOW, options=PROXY_ENV)
    assert done.status in (18, 56)


def test_a_body_that_the_bridges_death_cuts_short_does_not_look_whole(user_jail, listener, port, folder, keep):
    def inside(request):
        with socket.socket(socket.AF_UNIX) as outside, to_proxy() as sock:  # The test must outlive the jail.
            sock.sendall(request)
            sock.recv(4096)
            outside.connect("socket")
            socket.send_fds(outside, [b"x"], [sock.fileno()])
        pause()

    receiver = keep(bind_unix(folder / "socket"))
    running = user_jail.start(inside, get(port, host="127.0.0.1"), allow=["localhost", f"unix:{folder}/"], cwd=folder)
    keep(listener.accept()[0]).sendall(OK + b"\r\n")
    [fd] = socket.recv_fds(keep(receiver.accept()[0]), 1, 1)[1]
    client = keep(socket.socket(fileno=fd))
    client.settimeout(DEADLINE)
    os.kill(running.pid_of("nsbridge"), signal.SIGKILL)
    assert outcome(read_all, client) == "ECONNRESET"


def test_a_requests_fields_for_one_hop_stop_at_the_proxy_and_its_framing_does_not(user_jail, origins, port):
    inner = get(port, "/inner", host="other.test")
    request = head("POST", f"http://example.test:{port}/", "Connection: Secret, Content-Length, Host", "secret: 1",
                   "Keep-Alive: 5", "TE: gzip", "Upgrade: h2c", "Kept: 1", *[f"Content-Length: {len(inner)}"] * 2)
    assert user_jail.call(converse, request + inner, allow=ALLOW)[0][0] == 200
    [seen] = origins[WEB].requests
    assert (seen.headers.keys(), seen.body) == (["Host", "Kept", "Content-Length"], inner)


def test_an_offer_of_http_2_reaches_the_origin_whole(user_jail, origins, port):
    assert user_jail.call(converse, get(port, "/", "Connection: Upgrade, HTTP2-Settings, A", "Upgrade: h2c", "A: b",
                                        "HTTP2-Settings: AAMAAABk"), allow=ALLOW) == [(200, WEB)]
    assert origins[WEB].requests[0].headers.items()[1:] == [
        ("Upgrade", "h2c"), ("HTTP2-Settings", "AAMAAABk"), ("Connection", "Upgrade, HTTP2-Settings")]


def test_options_with_no_path_asks_about_the_whole_server(user_jail, origins, port):
    user_jail.call(converse, *[head("OPTIONS", f"http://example.test:{port}{path}") for path in ("", "/")], allow=ALLOW)
    assert origins[WEB].targets() == ["*", "/"]


# Messages

def test_an_https_url_without_connect_is_explained_on_stderr(user_jail, dns, far_nginx):
    script = "curl -sf --request-target 'https://example.test/?secret' http://example.test/"
    done = user_jail.run(f"{script}; {script}", allow=ALLOW, options=PROXY_ENV)
    [line] = done.stderr.splitlines()
    assert done.status == 22 and line.startswith("jaild: curl ") and "--proxy-env" in line and "secret" not in line
    assert user_jail.run("curl -sf https://example.test/", allow=ALLOW, options=PROXY_ENV) == (0, GREETING + "\n", "")


def test_an_https_url_without_connect_is_explained_in_the_status_line(user_jail):
    line = user_jail.call(all_that_answers, head("GET", "https://example.test/"), allow=ALLOW).splitlines()[0]
    assert line.startswith(b"HTTP/1.1 400 ") and b"--proxy-env" in line


@pytest.mark.parametrize("answer, words", [
    (b"HTTP/1.1 403 Forbidden\r\n\r\n", "refused db.example.test:5432 (status 403)"),
    (b"HTTP/1.1 503 Service Unavailable\r\n\r\n", "did not reach db.example.test:5432 (status 503)"),
    (b"", "did not reach db.example.test:5432 (no answer)")], ids=["403", "503", "hang-up"])
def test_a_database_that_the_upstream_proxy_refuses_does_not_look_dead(user_jail, dns, far_postgres, listener, port,
                                                                       answer, words):
    psql = ["psql", "-h", "db.example.test", "-U", "postgres", "-Atc", "select 6 * 7"]
    env = {"https_proxy": f"http://user:secret@127.0.0.1:{port}"}
    running = user_jail.start(psql, allow=["db.example.test:5432"], env=env)
    with listener.accept()[0] as peer:
        assert peer.recv(4096).startswith(b"CONNECT db.example.test:5432 ")
        peer.sendall(answer)
    done = running.finish()
    assert done.status == 2 and words in done.stderr and "add db.example.test to no_proxy" in done.stderr
    assert "secret" not in done.stderr
    assert user_jail.run(psql, allow=["db.example.test:5432"], env={**env, "no_proxy": "db.example.test"}) == (
        0, "42\n", "")


def test_an_upstream_proxys_refusal_is_told_once_for_each_of_20_destinations(user_jail, company):
    script = "for port in 1 1 $(seq 25); do nc -z example.test $port; done"
    done = user_jail.run(script, allow=ALLOW, options=["--upstream-proxy", COMPANY])
    assert re.findall(r"example.test:(\d+) \(status", done.stderr) == [str(number) for number in range(1, 21)]


@pytest.mark.parametrize("flags", ["", "-p"], ids=["plain", "CONNECT"])
def test_an_upstream_proxys_own_error_is_told_from_an_origins(user_jail, origins, company, port, flags):
    origins[WEB].replies["/a"] = b"HTTP/1.1 500 Oops\r\n" + HI
    settings = dict(allow=["*.test"], options=[*PROXY_ENV, "--upstream-proxy", COMPANY])
    assert user_jail.run(f"curl -sf {flags} example.test:$1/a", port, **settings) == (22, "", "")
    done = user_jail.run(f"curl -sf {flags} missing.test:$1", port, **settings)
    assert done.status != 0 and "add missing.test to no_proxy" in done.stderr
