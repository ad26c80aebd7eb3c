"""HTTP works through an opened connection as it does through any other."""
import hashlib
import os
import re
import subprocess

import pytest

from world.jail import status_of
from world.routes import head, read_head, read_reply
from world.shop import API, ELSEWHERE, OLD, with_secret
from world.talk import pause
from world.web import VERSIONS, WebSocket, ask, bearer, curl, curl_command, read_chunk, secure, status

MEBIBYTE = 1 << 20
pairs = pytest.mark.parametrize("version, host", [("1.1", API), ("2", API), ("2", OLD)])
versions = pytest.mark.parametrize("version", VERSIONS)


@pytest.fixture(params=["secret", "request rule"])
def opened(request, user_jail, shop, token):
    """opened(function, *args) calls the function in a jail that opens the shop's hosts, for either reason."""
    settings = with_secret(token, API, OLD) if request.param == "secret" else dict(
        options=["--allow-request", "*.shop.test/**"], env={"TOKEN": token})
    return lambda *call: user_jail.call(*call, **settings)


def digest_of_download(mebibytes):
    return hashlib.sha256(bytes(place % 251 for place in range(MEBIBYTE)) * mebibytes).hexdigest()


def download(url, version, *options):
    with subprocess.Popen(curl_command(url, "-H", bearer(), *options, version=version),
                          stdout=subprocess.PIPE) as client:
        return hashlib.file_digest(client.stdout, "sha256").hexdigest()


@pairs
def test_a_large_download_arrives_whole(opened, version, host):
    assert opened(download, f"https://{host}/download?mebibytes=24", version) == digest_of_download(24)


@pairs
def test_a_large_upload_arrives_whole_with_or_without_a_length(opened, folder, version, host):
    def inside(url, version, file):
        return [subprocess.run(curl_command(url, "-H", bearer(), "-T", source, version=version), text=True,
                               stdin=open(file), capture_output=True).stdout for source in (file, "-")]

    (folder / "file").write_bytes(data := os.urandom(12 * MEBIBYTE))
    assert opened(inside, f"https://{host}/upload", version, f"{folder}/file") == [hashlib.sha256(data).hexdigest()] * 2


@versions
@pytest.mark.parametrize("query", ["", "?gzip"])
def test_a_streams_first_line_arrives_before_the_second_is_sent(opened, version, query):
    def inside(version, query):
        command = curl_command(f"https://{API}/stream{query}", "-N", "--compressed", "-H", bearer(), version=version)
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as client:
            first = client.stdout.readline()
            status(f"https://{API}/release")
            return first, client.stdout.read(), client.wait()

    assert opened(inside, version, query) == ("first\n", "second\n", 0)


def test_a_request_and_its_reply_flow_at_the_same_time(opened):
    def inside():
        stream = (sock := secure(API)).makefile("rb")
        sock.sendall(head("POST", "/duplex", f"Host: {API}", bearer(), "Transfer-Encoding: chunked") + b"1\r\n1\r\n")
        heard = [read_head(stream)[0], read_chunk(stream)]
        for piece in b"1\r\n2\r\n", b"0\r\n\r\n":
            sock.sendall(piece)
            heard.append(read_chunk(stream))
        return heard

    assert opened(inside) == [200, b"1", b"2", b""]


def test_a_requests_trailer_reaches_the_server(opened):
    def inside():
        (sock := secure(API)).sendall(head("POST", "/upload", f"Host: {API}", bearer(), "Transfer-Encoding: chunked",
                                           "Trailer: X-Sum") + b"4\r\nbody\r\n0\r\nX-Sum: 42\r\n\r\n")
        return read_reply(sock.makefile("rb")).body

    assert opened(inside) == hashlib.sha256(b"body").hexdigest() + " x-sum 42"


def test_the_server_decides_whether_an_upload_may_continue(opened):
    def inside():
        def announce(*fields):
            (sock := secure(API)).sendall(head("PUT", "/upload", f"Host: {API}", "Expect: 100-continue",
                                               "Content-Length: 4", *fields))
            return sock, read_head(sock.makefile("rb"))[0]

        sock, interim = announce(bearer())
        return announce()[1], interim, ask(sock, b"body")

    assert opened(inside) == (401, 100, 200)


def test_pipelined_requests_are_answered_in_order(opened):
    def inside():
        stream = (sock := secure(API)).makefile("rb")
        sock.sendall(b"".join(head("POST", "/", f"Host: {API}", "Content-Length: 1") + b"%d" % n for n in range(10)))
        return [read_reply(stream).body for _ in range(10)]

    assert opened(inside) == [f"public{n}" for n in range(10)]


@pairs
def test_many_requests_at_once_each_get_their_own_reply(opened, shop, token, folder, version, host):
    def inside(version, host, folder):
        return subprocess.call(curl_command(f"https://{host}/echo?times=[1-150]", "-H", bearer(), "--no-globoff", "-Z",
                                            "--no-progress-meter", "-o", f"{folder}/#1", version=version))

    assert opened(inside, version, host, str(folder)) == 0
    assert [(folder / str(n)).read_text().count("Bearer") for n in range(1, 151)] == list(range(1, 151))
    assert shop.saw("token") == [(token,)] * 150


@versions
def test_head_leaves_the_connection_usable(opened, version):
    def inside(version):
        return subprocess.run([*curl_command(f"https://{API}/user", "-I", "-H", bearer(), "-w", "<%{num_connects}>",
                                             version=version), f"https://{API}/user"],
                              capture_output=True, text=True).stdout

    output = opened(inside, version).lower()
    assert output.count("content-length: 7") == 2 and output.endswith("<0>")


@pairs
def test_a_reply_that_is_cut_short_does_not_look_whole(opened, version, host):
    def inside(version, host):
        return [curl(f"https://{host}/{path}", "-H", bearer(), "-f", version=version)["exit"] != 0
                for path in ("cut-short", "user")]

    assert opened(inside, version, host) == [True, False]


def test_a_websocket_is_relayed_and_a_refused_one_is_answered(opened):
    def inside():
        peer = WebSocket(secure(API), API, bearer())
        return WebSocket(secure(API), API).status, peer.status, peer.exchange("hello").split()[0]

    assert opened(inside) == (401, 101, "hello")


@pytest.mark.parametrize("fields, body", [
    (["Content-Length: 4", "Transfer-Encoding: chunked"], b"0\r\n\r\n"),
    (["Content-Length: 0", "Content-Length: 4"], b"body"),
    (["Content-Length: +4"], b"body"),
    (["Transfer-Encoding: gzip"], b"body"),
    (["Transfer-Encoding : chunked"], b"0\r\n\r\n"),
    (["X-Folded: a", " Content-Length: 4"], b"body"),
    ([f"Host: {ELSEWHERE}"], b""),
    (["X-Long: " + "a" * 200_000], b"")],
    ids=["two kinds of length", "two lengths", "signed length", "unknown framing", "space before colon", "folded",
         "two hosts", "endless head"])
def test_an_ambiguous_request_costs_only_itself(user_jail, shop, token, folder, fields, body):
    def inside(file):
        return [ask(secure(API), request) for request in (open(file, "rb").read(), head("GET", "/", f"Host: {API}"))]

    (folder / "request").write_bytes(head("POST", "/ambiguous", f"Host: {API}", *fields) + body)
    refused, allowed = user_jail.call(inside, f"{folder}/request", **with_secret(token, API))
    assert refused in (400, 403, 431, 501, None) and allowed == 200
    assert shop.saw("target") == [("/",)]


def kilobytes(pid, field):
    return int(status_of(pid)[field].split()[0])


@pytest.mark.slow
@versions
def test_memory_stays_flat_over_100000_requests(user_jail, shop, token, version):
    def inside(version):
        """Each round has new connections, so that those come and go as well."""
        command = ["h2load", *{"1.1": ["--h1"], "2": ["-m4"]}[version], "-n1000", "-c4", "-H", bearer(),
                   f"https://{API}/unrecorded"]
        for rounds in 10, 100:
            pause(sum(int(re.search(rb"(\d+) 2xx", subprocess.check_output(command))[1]) for _ in range(rounds)))

    running = user_jail.start(inside, version, **with_secret(token, API))
    assert running.hear() == 10_000
    before = kilobytes(pid := running.pid_of("jaild-protocols"), "RssAnon")
    running.resume()
    assert running.hear() == 100_000
    assert kilobytes(pid, "RssAnon") - before < 1024  # A leak of the smallest allocation would make it 3,000.
    running.finish(b"\n")


@pytest.mark.slow
@versions
def test_a_client_that_does_not_read_makes_the_server_wait_and_not_jaild_store(user_jail, shop, token, version):
    def inside(version):
        pause(status(f"https://{API}/", version=version))
        command = curl_command(f"https://{API}/download?mebibytes=256", "-H", bearer(), version=version)
        with subprocess.Popen(command, stdout=subprocess.PIPE, bufsize=0) as client:
            pause(sum(map(len, iter(lambda: client.stdout.read(512), b""))))

    running = user_jail.start(inside, version, **with_secret(token, API))
    assert running.hear() == 200
    before = kilobytes(pid := running.pid_of("jaild-protocols"), "VmHWM")
    running.resume()
    assert running.hear() == 256 * MEBIBYTE
    assert kilobytes(pid, "VmHWM") - before < 16384  # A window of 4 MiB, in a queue that has grown to hold it.
    running.finish(b"\n")
