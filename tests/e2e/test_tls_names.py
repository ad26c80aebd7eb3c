"""The name check. The names of a CDN share the address WEB, as example.test and cdn.test do here."""
import contextlib
import hashlib
import json
import random
import socket
import ssl

import pytest

from world import JAILD
from world.echo import Echo
from world.internet import OTHER, WEB
from world.log import events
from world.named import Named
from world.net import read_all, unused_port, wait_until
from world.origin import Origin
from world.routes import (SOCKS_HELLO, SOCKS_PORT, ask_proxy, authority, head, read_head, read_reply, read_socks_code,
                          socks_request, to_proxy)
from world.sites import GREETING, PROXY_PASSWORD, PROXY_PORT, PROXY_USER
from world.talk import pause
from world.watching import Watcher

CHECK, NO_CHECK = ["--check-tls-name"], ["--no-check-tls-name"]
COMPANY = f"http://{PROXY_USER}:{PROXY_PASSWORD}@proxy.test:{PROXY_PORT}"
TUNNELS = ["socket", "connect", "socks"]
ALERT = bytes.fromhex("15 0303 0002 02 31")  # fatal: access_denied
tunnels = pytest.mark.parametrize("route", TUNNELS)
checks = pytest.mark.parametrize("check", [[], CHECK], ids=["default", "strict"])


class Recorder(Echo):
    """Sends back every byte, and keeps them."""

    def __init__(self, greeting="", port=None, host=WEB):
        self._heard, self._ended = bytearray(), 0
        super().__init__(port or unused_port(), host, greeting)

    def _serve(self, peer):
        with peer, contextlib.suppress(OSError):
            peer.sendall(self._greeting)
            while data := peer.recv(1 << 16):
                self._heard += data
                peer.sendall(data)
        self._ended += 1

    def heard(self):
        """All that its clients have sent, once they have gone."""
        self.connections()
        wait_until(lambda: self._ended == self._accepted + 1)
        self._ended -= 1
        return bytes(self._heard)


@pytest.fixture
def recorder(internet, dns, keep):
    with internet.entered():
        return keep(Recorder())


@pytest.fixture
def web(far_nginx, dns):
    far_nginx.clear()
    return far_nginx


def open_tunnel(route, host, port):
    if route == "socket":
        sock = socket.create_connection((host, port))
        sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    elif route == "connect":
        sock = to_proxy()
        sock.sendall(head("CONNECT", authority(host, port)))
        if read_head(sock.makefile("rb", 0))[0] != 200:
            raise ConnectionError("no tunnel")
    else:
        sock = to_proxy(SOCKS_PORT)
        sock.sendall(SOCKS_HELLO + socks_request(host, port))
        if read_socks_code(sock.makefile("rb", 0)) != 0:
            raise ConnectionError("no tunnel")
    return sock


def start_tls(sock, name):
    context = ssl.create_default_context()
    context.check_hostname = bool(name)
    return context.wrap_socket(sock, server_hostname=name)


def fetch_as(route, host, *names):
    """For each name in the hello, the page at the host's port 443, or the TLS error."""
    def fetch(name):
        try:
            with start_tls(open_tunnel(route, host, 443), name) as tls:
                tls.sendall(head("GET", "/", f"Host: {host}"))
                return read_reply(tls.makefile("rb")).body.strip()
        except ssl.SSLError as error:
            return "denied" if error.reason == "TLSV1_ALERT_ACCESS_DENIED" else error.reason
    return [fetch(name) for name in names]


def hello(name, record_size=1 << 14):
    """OpenSSL's hello, in records of that size."""
    sent, context = ssl.MemoryBIO(), ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = False
    with contextlib.suppress(ssl.SSLWantReadError):
        context.wrap_bio(ssl.MemoryBIO(), sent, server_hostname=name).do_handshake()
    message = sent.read()[5:]
    parts = [message[at:at + record_size] for at in range(0, len(message), record_size)]
    return b"".join(b"\x16\3\1" + len(part).to_bytes(2, "big") + part for part in parts)


def send_in_pieces(route, port, data, size=1 << 16, host="example.test"):
    """Returns the reply, up to the end or a reset."""
    reply = b""
    with open_tunnel(route, host, port) as sock:
        with contextlib.suppress(OSError):
            for at in range(0, len(data), size):
                sock.sendall(data[at:at + size])
            sock.shutdown(socket.SHUT_WR)
        with contextlib.suppress(ConnectionResetError):
            while more := sock.recv(1 << 16):
                reply += more
    return reply


@tunnels
@checks
def test_a_neighbour_on_the_same_address_is_reached_only_without_the_check(jail, web, folder, route, check):
    names, allow = ("example.test", "docs.example.test", "cdn.test"), ["example.test:443", "docs.example.test:443"]
    assert jail.call(fetch_as, route, "example.test", *names, allow=allow, options=NO_CHECK) == [GREETING] * 3
    web.clear()
    running = jail.start(fetch_as, route, "example.test", *names, allow=allow,
                         options=[*check, "--log", folder / "log", "--on-deny", "fail"])
    assert running.hear() == [GREETING, GREETING, "denied"]
    done = running.finish()
    assert done.status == 123 and len(web.entries()) == 2
    assert done.stderr.startswith("jaild: denied cdn.test:443 to python3") and "--allow cdn.test:443\n" in done.stderr
    assert [event for event in events(folder / "log", "verdict", "host", "route") if event[1] != "example.test"] == [
        ("allow", "docs.example.test", route), ("deny", "cdn.test", route)]


@pytest.mark.parametrize("options", [[], ["--proxy-env"], ["--direct"], ["--upstream-proxy", COMPANY]], ids=" ".join)
@checks
def test_curl_is_told_of_the_denial_with_and_without_tls(user_jail, web, company, options, check):
    def curl(*words):
        return user_jail.run(["curl", "-sSf", *words], allow=["example.test"], options=check + options)

    for denied, told in [(curl("--connect-to", "::example.test:", "https://cdn.test/"), "access denied"),
                         (curl("-H", "Host: cdn.test", "http://example.test/"), "403")]:
        assert denied.status != 0 and "jaild: denied cdn.test:" in denied.stderr and told in denied.stderr, denied
    assert web.entries() == []
    assert curl("https://example.test/") == curl("http://example.test/") == (0, GREETING + "\n", "")


@tunnels
@pytest.mark.parametrize("record_size, segment_size", [(1 << 14, 1), (1, 1 << 16), (3, 5)])
def test_a_hello_in_many_records_and_segments_passes_whole_or_not_at_all(
        user_jail, recorder, route, record_size, segment_size):
    def send(data):
        return user_jail.call(send_in_pieces, route, recorder.port, data, segment_size, allow=["example.test"],
                              options=CHECK)

    assert (send(hello("cdn.test", record_size)), recorder.heard()) == (ALERT, b"")
    good = hello("example.test", record_size)
    assert send(good) == good


@pytest.mark.parametrize("data", [hello("example.test")[:-1], b"\x16\3\1\0\0" + hello("example.test"),
                                  b"GET / HTTP/1.1\r\nHost: example.test\r\nHost: cdn.test\r\n\r\n",
                                  b"GET http://cdn.test/ HTTP/1.1\r\nHost: example.test\r\n\r\n",
                                  b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"],
                         ids=["cut-short", "empty-record", "two-hosts", "other-url", "http2"])
def test_what_names_no_single_host_needs_a_rule_for_the_address(user_jail, recorder, data):
    running = user_jail.start(send_in_pieces, "socket", recorder.port, data, allow=["example.test"], options=CHECK)
    running.result()
    assert f"--allow {WEB}:{recorder.port}\n" in running.stderr_so_far() and recorder.heard() == b""
    assert user_jail.call(send_in_pieces, "socket", recorder.port, data, allow=["example.test", WEB],
                          options=CHECK) == data


@tunnels
def test_a_hello_with_no_name_needs_a_rule_for_the_address(user_jail, web, route):
    running = user_jail.start(fetch_as, route, "example.test", None, allow=["example.test"], options=CHECK)
    assert (running.result(), web.entries()) == (["denied"], [])
    assert "names no host" in running.stderr_so_far() and f"--allow {WEB}:443\n" in running.stderr_so_far()
    assert user_jail.call(fetch_as, route, "example.test", None, allow=["example.test", WEB],
                          options=CHECK) == [GREETING]


def test_a_rule_for_an_address_is_not_checked(user_jail, web):
    assert user_jail.call(fetch_as, "socket", WEB, "cdn.test", None, allow=[WEB], options=CHECK) == [GREETING] * 2


@checks
def test_a_deny_rule_holds_for_a_name_that_a_wildcard_allows(user_jail, web, check):
    assert user_jail.call(fetch_as, "socket", "img.cdn.test", "a.b.cdn.test", "ads.cdn.test", "ADS.cdn.test",
                          allow=["*.cdn.test"], deny=["ads.cdn.test"], options=check) == [GREETING, "denied", "denied"]


@tunnels
def test_each_request_on_a_connection_is_checked_and_a_body_is_no_request(user_jail, origins, port, route):
    def inside(route, port):
        bad = head("GET", "/bad", "Host: cdn.test")
        with open_tunnel(route, "example.test", port) as sock:
            stream = sock.makefile("rb")
            sock.sendall(head("POST", "/good", "Host: Example.test:1", f"Content-Length: {len(bad)}") + bad)
            status = read_reply(stream).status
            sock.sendall(bad)
            with contextlib.suppress(ConnectionResetError):
                return status, stream.read()
            return status

    running = user_jail.start(inside, route, port, allow=["example.test"], options=CHECK)
    assert running.result() == 200 and f"jaild: denied cdn.test:{port}" in running.stderr_so_far()
    assert origins[WEB].targets() == ["/good"]


def test_the_proxy_refuses_a_plain_request_for_another_host(user_jail, origins, port):
    def inside(port):
        return [ask_proxy(head("GET", f"http://example.test:{port}/{host}", f"Host: {host}")).status
                for host in ("cdn.test", "example.test")]

    assert user_jail.call(inside, port, allow=["example.test"], options=CHECK) == [403, 200]
    assert origins[WEB].targets() == ["/example.test"]


@tunnels
def test_other_protocols_and_servers_that_speak_first_are_not_held(user_jail, internet, dns, keep, route):
    """The client waits for each echo with its side open. It would be told of a wait that ran out as a denial."""
    def inside(route, port, opening):
        with open_tunnel(route, "example.test", port) as sock:
            greeting = sock.recv(6, socket.MSG_WAITALL)
            sock.sendall(opening)
            return greeting + (opening and sock.recv(len(opening), socket.MSG_WAITALL))

    with internet.entered():
        server = keep(Recorder("220 hi"))
    for opening in b"", b"SSH-2.0-x\r\n", b"*1\r\n", b"GET key\r\n", b"\0\0\0\x08", b"\x16\0\0\0\0\0", b"x":
        running = user_jail.start(inside, route, server.port, opening, allow=["example.test"], options=CHECK)
        assert (running.result(), running.stderr_so_far()) == (b"220 hi" + opening, "")


@pytest.mark.parametrize("kind", ["tls", "http"])
def test_a_large_transfer_arrives_whole(user_jail, recorder, kind):
    def inside(port, opening):
        import threading
        data = opening + bytes(range(256)) * (1 << 15)
        with open_tunnel("socket", "example.test", port) as sock:
            sock.sendall(opening)
            echoed = sock.recv(len(opening), socket.MSG_WAITALL)
            threading.Thread(target=lambda: (sock.sendall(data[len(opening):]), sock.shutdown(socket.SHUT_WR))).start()
            return echoed + read_all(sock) == data

    opening = hello("example.test") if kind == "tls" else head("PUT", "/", "Host: example.test",
                                                               f"Content-Length: {1 << 23}")
    assert user_jail.call(inside, recorder.port, opening, allow=["example.test"], options=CHECK)


def test_a_server_that_asks_for_a_second_hello_is_reached(user_jail, internet, dns, site, port):
    with internet.entered():
        server = user_jail.spawn(["openssl", "s_server", "-www", "-tls1_3", "-groups", "P-384", "-accept", str(port),
                                  "-cert", site / "site.pem", "-key", site / "site.key"])
    while server.stdout.readline() not in (b"ACCEPT\n", b""):
        pass
    done = user_jail.run(f"openssl s_client -msg -groups X25519:P-384 -connect example.test:{port} </dev/null",
                         allow=["example.test"], options=CHECK)
    assert done.status == 0 and done.stdout.count("ClientHello") == 2 and "jaild:" not in done.stderr, done


def test_a_browsers_hello_with_its_dummy_encryption_passes(user_jail, web, folder):
    def page(host):
        return user_jail.run(["chromium", "--headless", "--no-sandbox", "--ignore-certificate-errors", "--dump-dom",
                              "--host-resolver-rules=MAP cdn.test example.test", f"https://{host}/"],
                             allow=["example.test:443"], env={"HOME": str(folder)})

    denied = page("cdn.test")
    assert GREETING not in denied.stdout and web.entries() == []
    assert GREETING in page("example.test").stdout


@pytest.mark.parametrize("value, flag, outcome",
                         [(True, [], "denied"), (False, [], GREETING), (False, CHECK, "denied"),
                          (True, NO_CHECK, "denied")])
def test_a_settings_file_can_switch_it_on_but_not_off(user_jail, web, folder, value, flag, outcome):
    (folder / "settings").write_text(json.dumps({"network": {"allowedDomains": ["example.test"],
                                                             "requireHostMatch": value}}))
    running = user_jail.start(fetch_as, "socket", "example.test", None, options=[*flag, "-c", folder / "settings"])
    assert running.result() == [outcome]
    assert ("--no-check-tls-name has no effect" in running.stderr_so_far()) == (flag == NO_CHECK)


def test_what_is_learned_passes_the_check(user_jail, web, folder):
    for options in [*CHECK, "--learn", folder / "settings"], ["--config", folder / "settings"]:
        assert user_jail.call(fetch_as, "socket", "example.test", "cdn.test", options=options) == [GREETING]
    assert json.loads((folder / "settings").read_text())["network"] == {
        "allowedDomains": ["cdn.test:443", "example.test:443"], "requireHostMatch": True}
    done = user_jail.run(["true"], options=["--learn", folder / "settings"])
    assert done.status == 0 and "requireHostMatch" in done.stderr


def test_a_live_rule_allows_a_name_and_taking_it_back_cuts_its_connection(user_jail, web, keep):
    def inside():
        tunnels = [start_tls(open_tunnel("socket", "example.test", 443), name) for name in ("cdn.test", "example.test")]
        pause()
        pages = []
        for tls in tunnels:
            with contextlib.suppress(OSError):
                tls.sendall(head("GET", "/", "Host: a"))
                pages += [tls.server_hostname] * bool(tls.recv(1))
        return pages

    jail = keep(Named(user_jail, allow=["example.test"], options=CHECK))
    assert jail.status()["check_tls_name"] is True and "check-tls-name" in jail.run([JAILD, "status"]).stdout
    assert f"jaild allow {jail.name} cdn.test:443" in jail.run(fetch_as, "socket", "example.test", "cdn.test").stderr
    jail.ask("allow", "cdn.test")
    running = jail.start(inside)
    running.hear()
    jail.ask("forget", "cdn.test")
    running.resume()
    assert running.result() == ["example.test"]


@checks
def test_the_user_is_asked_about_a_name(user_jail, web, keep, check):
    jail = keep(Named(user_jail, allow=["example.test"], options=[*check, "--on-deny", "ask"]))
    watcher, running = Watcher(jail), jail.start(fetch_as, "socket", "example.test", *["cdn.test"] * 4)
    for word in "no", "once", "always":
        question = watcher.question()
        assert (question["host"], question["port"]) == ("cdn.test", 443)
        watcher.answer(question, word)
    assert running.result() == ["denied", GREETING, GREETING, GREETING] and len(web.entries()) == 3


def test_on_deny_kill_ends_the_jail_before_the_client_hears(user_jail, web):
    done = user_jail.run(fetch_as, "socket", "example.test", "cdn.test", allow=["example.test"],
                         options=[*CHECK, "--on-deny", "kill"])
    assert (done[:2], web.entries()) == ((123, ""), [])


# The default check, on ports 80 and 443

@pytest.fixture
def plain(internet, dns, keep):
    """plain(port) starts a recorder on that port of other.test."""
    def start(port):
        with internet.entered():
            return keep(Recorder(port=port, host=OTHER))
    return start


def send_to_other(jail, port, data, size=1 << 16, route="socket", allow=(), options=()):
    """The reply and jaild's lines."""
    running = jail.start(send_in_pieces, route, port, data, size, "other.test", allow=["other.test", *allow],
                         options=options)
    return running.result(), running.stderr_so_far()


@tunnels
@pytest.mark.parametrize("number", [80, 443])
@pytest.mark.parametrize("make", [hello, lambda host: hello(host, 1), lambda host: head("GET", "/", f"Host: {host}")],
                         ids=["hello", "hello in small records", "request"])
def test_by_default_another_host_is_denied_on_both_web_ports(user_jail, plain, route, number, make):
    server, bad, good = plain(number), make("cdn.test"), make("other.test")
    reply, lines = send_to_other(user_jail, number, bad, 7, route)
    assert reply == ALERT or reply.startswith(b"HTTP/1.1 403 ")
    assert f"--allow cdn.test:{number}\n" in lines and server.heard() == b""
    assert send_to_other(user_jail, number, good, 7, route) == (good, "")
    assert send_to_other(user_jail, number, bad, 7, route, allow=[f"cdn.test:{number}"]) == (bad, "")


@pytest.mark.parametrize("options, on_443, elsewhere", [
    ([], False, True), (CHECK, False, False), (NO_CHECK, True, True), (CHECK + NO_CHECK, True, True),
    (NO_CHECK + CHECK, False, False)])
def test_only_the_strict_check_covers_other_ports_and_the_last_option_wins(
        user_jail, plain, port, options, on_443, elsewhere):
    data = hello("cdn.test")
    for number, passes in (443, on_443), (port, elsewhere):
        server = plain(number)
        send_to_other(user_jail, number, data, options=options)
        assert server.heard() == data * passes


NAMELESS = {
    "no SNI": hello(None), "HTTP/2": b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n\0\0\0\4\0\0\0\0\0",
    "no Host": b"GET / HTTP/1.0\r\n\r\n", "empty Host": head("GET", "/", "Host:"), "HTTP/0.9": b"GET /health\n",
    "ssh": b"SSH-2.0-x y\r\n\0\0\0\x0c\x0a\x14", "address as Host": head("GET", "/", f"Host: {OTHER}:443"),
    "WebSocket": head("GET", "/", "Host: other.test", "Connection: Upgrade", "Upgrade: websocket") + b"\x81\x82maskhi",
}


@pytest.mark.parametrize("case", NAMELESS)
def test_by_default_what_names_no_other_host_passes(user_jail, plain, case):
    plain(443)
    for size in 3, 1 << 16:
        assert send_to_other(user_jail, 443, NAMELESS[case], size) == (NAMELESS[case], "")


UNREADABLE = {
    "empty record": b"\x16\3\1\0\0" + hello("cdn.test"), "warning first": b"\x15\3\1\0\2\1\x5a" + hello("cdn.test"),
    "cut short": head("GET", "/", "Host: cdn.test")[:-2],
    "two hosts": head("GET", "/", "Host: other.test", "Host: cdn.test"),
    "blank before colon": head("GET", "/", "Host : cdn.test"),
    "padded": head("GET", "/", "A: " + "a" * 66000, "Host: cdn.test"),
    "control byte first": b"\0" + head("GET", "/", "Host: cdn.test"),
    "false preface": b"PRI * HTTP/2.0\r\nHost: cdn.test\r\n\r\n", "no version": b"PURGE /\r\nHost: cdn.test\r\n\r\n",
}


@pytest.mark.parametrize("case", UNREADABLE)
def test_by_default_what_cannot_be_read_does_not_pass_as_nameless(user_jail, plain, case):
    server, data = plain(80), UNREADABLE[case]
    lines = send_to_other(user_jail, 80, data)[1]
    assert f"--allow {OTHER}:80\n" in lines and "--check-tls-name" not in lines and server.heard() == b""
    assert send_to_other(user_jail, 80, data, allow=[f"{OTHER}:80"]) == (data, "")


def test_a_hello_with_no_name_does_not_open_the_way_for_a_second_one(user_jail, internet, dns, keep):
    def inside(second):
        with open_tunnel("socket", "other.test", 443) as sock, contextlib.suppress(OSError):
            sock.sendall(hello(None))
            sock.recv(1)
            sock.sendall(hello(second))
            sock.shutdown(socket.SHUT_WR)
            read_all(sock)

    with internet.entered():
        listener = keep(socket.create_server((OTHER, 443)))
    for name, passes in ("cdn.test", False), ("other.test", True):
        running, heard = user_jail.start(inside, name, allow=["other.test"]), b""
        with listener.accept()[0] as peer, contextlib.suppress(ConnectionResetError):
            peer.recv(1)
            peer.sendall(bytes.fromhex("16 0303 0058 02 000054 0303") + hashlib.sha256(b"HelloRetryRequest").digest())
            while more := peer.recv(1 << 16):
                heard += more
        running.result()
        assert (name.encode() in heard, "jaild: denied cdn.test:443" in running.stderr_so_far()) == (passes, not passes)


@pytest.mark.parametrize("options", [[], ["--upstream-proxy", COMPANY]], ids=["real address", "stand-in"])
def test_a_client_may_give_the_address_that_it_resolved_as_its_host(user_jail, web, company, options):
    def curl(host):
        script = f'address=$(getent ahostsv4 example.test | cut -d " " -f 1 | uniq); curl -sf -H Host:{host} $address'
        return user_jail.run(script, allow=["example.test"], options=options)

    denied = curl(OTHER)
    assert denied.status == 22 and f"denied {OTHER}:80" in denied.stderr and web.entries() == []
    assert curl("$address") == (0, GREETING + "\n", "")


def test_the_proxy_too_takes_the_servers_address_for_no_other_host(user_jail, web):
    def inside(*hosts):
        return [ask_proxy(head("GET", "http://example.test/", f"Host: {host}")).status for host in hosts]

    assert user_jail.call(inside, "cdn.test", OTHER, WEB, allow=["example.test"]) == [403, 403, 200]
    assert len(web.entries()) == 1


@pytest.mark.parametrize("flags", ["", "-H 'Transfer-Encoding: chunked'"], ids=["counted", "chunked"])
def test_long_uploads_on_one_connection_to_port_80_arrive_whole(user_jail, internet, dns, keep, folder, flags):
    with internet.entered():
        origin = keep(Origin(80, OTHER))
    data = random.Random(1).randbytes(16 << 20)
    (folder / "data").write_bytes(data)
    done = user_jail.run(f"curl -sS {flags} -T data other.test/a -T data other.test/b", allow=["other.test:80"],
                         cwd=folder)
    assert done == (0, hashlib.sha256(data).hexdigest() * 2, "") and origin.connections() == 1


def test_by_default_a_name_is_learned_but_not_the_address_of_a_nameless_hello(user_jail, web, folder):
    for options in ["--learn", folder / "settings"], ["--config", folder / "settings"]:
        assert user_jail.call(fetch_as, "socket", "example.test", "cdn.test", None, options=options) == [GREETING] * 2
    assert json.loads((folder / "settings").read_text())["network"] == {
        "allowedDomains": ["cdn.test:443", "example.test:443"]}


@pytest.mark.parametrize("options", [[], CHECK, NO_CHECK], ids=" ".join)
def test_status_names_a_check_that_is_not_the_default(user_jail, keep, options):
    jail = keep(Named(user_jail, options=options))
    status = jail.status()
    assert (status["check_tls_name"], status["no_check_tls_name"]) == (options == CHECK, options == NO_CHECK)
    assert ["--" + word for word in jail.run([JAILD, "status"]).stdout.split() if "tls" in word] == options
