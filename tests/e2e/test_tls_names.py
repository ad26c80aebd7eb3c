"""--check-tls-name. The names of a CDN share the address WEB, as example.test and cdn.test do here."""
import contextlib
import json
import socket
import ssl

import pytest

from world import JAILD
from world.echo import Echo
from world.internet import WEB
from world.log import events
from world.named import Named
from world.net import read_all, unused_port, wait_until
from world.routes import (SOCKS_HELLO, SOCKS_PORT, ask_proxy, authority, head, read_head, read_reply, read_socks_code,
                          socks_request, to_proxy)
from world.sites import GREETING, PROXY_PASSWORD, PROXY_PORT, PROXY_USER
from world.talk import pause
from world.watching import Watcher

CHECK = ["--check-tls-name"]
TUNNELS = ["socket", "connect", "socks"]
ALERT = bytes.fromhex("15 0303 0002 02 31")  # fatal: access_denied
tunnels = pytest.mark.parametrize("route", TUNNELS)


class Recorder(Echo):
    """Sends back every byte, and keeps them."""

    def __init__(self, greeting=""):
        self._heard, self._ended = bytearray(), 0
        super().__init__(unused_port(), WEB, greeting)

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
    sent = ssl.MemoryBIO()
    with contextlib.suppress(ssl.SSLWantReadError):
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).wrap_bio(ssl.MemoryBIO(), sent, server_hostname=name).do_handshake()
    message = sent.read()[5:]
    parts = [message[at:at + record_size] for at in range(0, len(message), record_size)]
    return b"".join(b"\x16\3\1" + len(part).to_bytes(2, "big") + part for part in parts)


def send_in_pieces(route, port, data, size=1 << 16):
    """Returns the reply, up to the end or a reset."""
    reply = b""
    with open_tunnel(route, "example.test", port) as sock:
        with contextlib.suppress(OSError):
            for at in range(0, len(data), size):
                sock.sendall(data[at:at + size])
            sock.shutdown(socket.SHUT_WR)
        with contextlib.suppress(ConnectionResetError):
            while more := sock.recv(1 << 16):
                reply += more
    return reply


@tunnels
def test_a_neighbour_on_the_same_address_is_reached_only_without_the_check(jail, web, folder, route):
    names, allow = ("example.test", "docs.example.test", "cdn.test"), ["example.test:443", "docs.example.test:443"]
    assert jail.call(fetch_as, route, "example.test", *names, allow=allow) == [GREETING] * 3
    web.clear()
    running = jail.start(fetch_as, route, "example.test", *names, allow=allow,
                         options=[*CHECK, "--log", folder / "log", "--on-deny", "fail"])
    assert running.hear() == [GREETING, GREETING, "denied"]
    done = running.finish()
    assert done.status == 123 and len(web.entries()) == 2
    assert done.stderr.startswith("jaild: denied cdn.test:443 to python3") and "--allow cdn.test:443\n" in done.stderr
    assert [event for event in events(folder / "log", "verdict", "host", "route") if event[1] != "example.test"] == [
        ("allow", "docs.example.test", route), ("deny", "cdn.test", route)]


@pytest.mark.parametrize("options", [[], ["--no-proxy-env"], ["--no-proxy-env", "--direct"], [
    "--upstream-proxy", f"http://{PROXY_USER}:{PROXY_PASSWORD}@proxy.test:{PROXY_PORT}"]], ids=" ".join)
def test_curl_is_told_of_the_denial_with_and_without_tls(user_jail, web, company, options):
    def curl(*words):
        return user_jail.run(["curl", "-sSf", *words], allow=["example.test"], options=CHECK + options)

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


def test_a_deny_rule_holds_for_a_name_that_a_wildcard_allows(user_jail, web):
    assert user_jail.call(fetch_as, "socket", "img.cdn.test", "a.b.cdn.test", "ads.cdn.test", "ADS.cdn.test",
                          allow=["*.cdn.test"], deny=["ads.cdn.test"], options=CHECK) == [GREETING, "denied", "denied"]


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
                             allow=["example.test:443"], options=[*CHECK, "--no-proxy-env"], env={"HOME": str(folder)})

    denied = page("cdn.test")
    assert GREETING not in denied.stdout and web.entries() == []
    assert GREETING in page("example.test").stdout


@pytest.mark.parametrize("value, flag, outcome",
                         [(True, [], "denied"), (False, [], GREETING), (False, CHECK, "denied")])
def test_a_settings_file_can_switch_it_on_but_not_off(user_jail, web, folder, value, flag, outcome):
    (folder / "settings").write_text(json.dumps({"network": {"allowedDomains": ["example.test"],
                                                             "requireHostMatch": value}}))
    assert user_jail.call(fetch_as, "socket", "example.test", "cdn.test",
                          options=[*flag, "--config", folder / "settings"]) == [outcome]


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


def test_the_user_is_asked_about_a_name(user_jail, web, keep):
    jail = keep(Named(user_jail, allow=["example.test"], options=[*CHECK, "--on-deny", "ask"]))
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
