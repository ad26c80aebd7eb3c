"""A secret that a server sends back reaches the command as the stand-in."""
import base64
import gzip
import os
import re
import subprocess

import pytest

from world.shop import API, OLD, with_secret
from world.web import TUNNELS, VERSIONS, WebSocket, bearer, curl, curl_command, secure, status

# The client's version and the host. The last pair has a client that would like HTTP/2 and a server that lacks it.
pairs = pytest.mark.parametrize("version, host", [("1.1", API), ("2", API), ("2", OLD)])
SPLITS = ["", "&split=reads", "&split=chunks"]


def echoes(version, host, queries, is_basic=False):
    """The stand-in, and the reply to each query."""
    shown = os.environ["TOKEN"]
    options = ["-u", f"me:{shown}"] if is_basic else ["-H", bearer()]
    return shown, {query: curl(f"https://{host}/echo?{query}", "--compressed", *options, version=version)
                   for query in queries}


def basic(token):
    return "Basic " + base64.b64encode(f"me:{token}".encode()).decode()


@pytest.fixture
def echoed(user_jail, shop, token):
    """Calls echoes() in a jail, and checks that the server had the secret and the command never."""
    def call(version, host, queries, is_basic=False):
        shown, replies = user_jail.call(echoes, version, host, queries, is_basic, **with_secret(token, host))
        assert shop.saw("token") == [(token,)] * len(queries)
        assert [query for query, reply in replies.items() if token in str(reply) or basic(token) in str(reply)] == []
        return shown, replies

    return call


def bodies(replies):
    return {query: (reply["exit"], reply["body"]) for query, reply in replies.items()}


@pairs
@pytest.mark.parametrize("is_basic", [False, True], ids=["bearer", "basic"])
def test_an_echo_in_a_body_is_masked_however_it_is_compressed_or_split(echoed, version, host, is_basic):
    queries = [f"coding={coding}{split}" for coding in ("none", "gzip", "deflate") for split in SPLITS]
    shown, replies = echoed(version, host, queries, is_basic)
    assert bodies(replies) == dict.fromkeys(queries, (0, basic(shown) if is_basic else f"Bearer {shown}"))


@pairs
def test_basic_credentials_that_the_server_has_decoded_are_masked(echoed, version, host):
    shown, replies = echoed(version, host, ["decoded"], True)
    assert bodies(replies) == {"decoded": (0, f"me:{shown}")}


@pairs
def test_an_echo_in_base64_is_masked_at_each_alignment(echoed, version, host):
    prefixes = {f"base64={prefix}{split}": prefix for prefix in ("", "a", "ab") for split in SPLITS[:2]}
    shown, replies = echoed(version, host, list(prefixes))
    assert {query: base64.b64decode(reply["body"]).decode() for query, reply in replies.items()} == {
        query: f"{prefix}{shown}." for query, prefix in prefixes.items()}


@pairs
def test_each_of_many_echoes_in_a_long_body_is_masked(echoed, version, host):
    shown, replies = echoed(version, host, ["times=5000", "times=5000&coding=gzip"])
    assert [reply["body"] == f"Bearer {shown}" * 5000 for reply in replies.values()] == [True] * 2


@pairs
@pytest.mark.parametrize("is_basic", [False, True], ids=["bearer", "basic"])
def test_an_echo_in_a_header_or_a_trailer_is_masked(echoed, version, host, is_basic):
    shown, replies = echoed(version, host, ["in=header", "in=trailer"], is_basic)
    for reply in replies.values():
        assert f"x-echo: {basic(shown) if is_basic else f'Bearer {shown}'}".lower() in reply["head"].lower()


@pairs
def test_an_echo_in_an_interim_reply_or_the_status_line_does_not_arrive(echoed, version, host):
    _, replies = echoed(version, host, ["in=hint", "in=reason"])
    assert [(reply["status"], reply["body"]) for reply in replies.values()] == [(200, "body")] * 2


@pairs
def test_a_coding_that_jaild_cannot_read_gives_502(echoed, version, host):
    _, replies = echoed(version, host, ["coding=br", "coding=twice", "coding=gzip"])
    assert [reply["status"] for reply in replies.values()] == [502, 502, 200]


@pytest.mark.parametrize("version", VERSIONS)
def test_an_echo_across_two_gzip_members_or_in_a_body_that_only_claims_gzip_does_not_arrive(
        user_jail, shop, token, version):
    def inside(version):
        whole, broken = (subprocess.run(curl_command(f"https://{API}/echo?coding={coding}", "-H", bearer(),
                                                     version=version), capture_output=True).stdout
                         for coding in ("members", "broken"))
        return os.environ["TOKEN"], gzip.decompress(whole).decode(), broken

    shown, whole, broken = user_jail.call(inside, version, **with_secret(token, API))
    assert whole == f"Bearer {shown}" and token.encode() not in broken
    assert shop.saw("token") == [(token,)] * 2


@pytest.mark.parametrize("version", VERSIONS)
def test_a_server_is_offered_only_codings_that_jaild_can_read(user_jail, shop, token, version):
    def inside(version):
        return status(f"https://{API}/", "-H", "Accept-Encoding: br, gzip;q=0.5, zstd", version=version)

    assert user_jail.call(inside, version, **with_secret(token, API)) == 200
    [request] = shop.requests()
    assert not re.search("br|zstd", request.headers.get("accept-encoding", ""))


@pytest.mark.parametrize("version", VERSIONS)
def test_a_secret_that_the_server_kept_is_masked_on_a_connection_that_never_sent_it(user_jail, shop, token, version):
    def inside(version):
        curl(f"https://{API}/echo", "-H", bearer())
        return os.environ["TOKEN"], curl(f"https://{API}/echo?remembered", version=version)["body"]

    shown, body = user_jail.call(inside, version, **with_secret(token, API))
    assert body == f"Bearer {shown}" and shop.saw("token") == [(token,), (None,)]


@pytest.mark.parametrize("version", VERSIONS)
def test_a_body_that_ends_as_the_secret_begins_arrives_whole(user_jail, shop, token, version):
    def inside(version, text):
        return curl(f"https://{API}/", "-d", text, version=version)["body"]

    assert user_jail.call(inside, version, token[:20], **with_secret(token, API)) == "public" + token[:20]


def test_a_reply_that_grpc_has_compressed_is_withheld(user_jail, shop, token):
    def inside():
        return [status(f"https://{API}/shop.Echo/Say", "-H", bearer(), "-H", f"grpc-encoding: {coding}", "-d", "")
                for coding in ("gzip", "identity")]

    assert user_jail.call(inside, **with_secret(token, API)) == [502, 200]


@pytest.mark.parametrize("route", TUNNELS)
@pytest.mark.parametrize("offer", [[], ["Sec-WebSocket-Extensions: permessage-deflate"]], ids=["plain", "deflate"])
def test_a_websocket_gets_the_secret_and_its_frames_are_masked(user_jail, shop, token, route, offer):
    def inside(route, offer):
        peer = WebSocket(secure(API, route=route), API, bearer(), *offer)
        return os.environ["TOKEN"], peer.status, [peer.exchange(text) for text in ("one", "two")]

    shown, code, answers = user_jail.call(inside, route, offer, **with_secret(token, API))
    assert (code, answers) == (101, [f"one Bearer {shown}", f"two Bearer {shown}"])
    assert shop.saw("token") == [(token,)]
