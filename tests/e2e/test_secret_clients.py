"""Real clients use a secret with no setting for jaild's sake. Not even whom to trust are they told."""
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from world import BIN, PYTHON
from world.log import events
from world.shop import API, ELSEWHERE, GIT, GITHUB, INTERNAL, NPM, with_secret
from world.sites import GREETING

TESTS = Path(__file__).parents[1]
URL = f"https://{API}/user"
CURL = f'curl -sS -H "Authorization: Bearer $TOKEN" {URL}'
CLONE = f"git clone -q https://me:$TOKEN@{GIT}/private.git && cat private/greeting"
FIELDS = "{'Authorization': 'Bearer ' + os.environ['TOKEN']}"
JAVA = "java -XX:TieredStopAtLevel=1 -XX:-UsePerfData -cp $1 Authorized"
NODE = """node -e 'for (const url of process.argv.slice(1))
    fetch(url, { headers: { authorization: `Bearer ${process.env.TOKEN}` } }).then(r => r.text()).then(console.log)'"""
CARGO = f"""mkdir src; touch src/lib.rs
    printf '%s\\n' '[package]' 'name = "shop"' 'edition = "2021"' '[dependencies]' \\
        'greeting = {{ version = "1", registry = "shop" }}' >Cargo.toml
    export CARGO_REGISTRIES_SHOP_INDEX=sparse+https://{API}/cargo/ CARGO_REGISTRIES_SHOP_TOKEN=$TOKEN
    CARGO_REGISTRY_GLOBAL_CREDENTIAL_PROVIDERS=cargo:token CARGO_NET_RETRY=0 cargo fetch -q
    cat .cargo/registry/src/*/greeting-1.0.0/src/lib.rs"""
GRPC = f"""
import grpc, os, queue
channel = grpc.secure_channel("{API}", grpc.ssl_channel_credentials())
credentials = [("authorization", "Bearer " + os.environ["TOKEN"])]

say = channel.unary_unary("/shop.Echo/Say")
large = os.urandom(3 << 20)
reply, call = say.with_call(large, metadata=credentials)
assert reply == large and dict(call.trailing_metadata())["x-echo"] == credentials[0][1]
assert say.future(b"").code() == grpc.StatusCode.UNAUTHENTICATED

outgoing = queue.Queue()  # Each message waits for the answer to the last.
incoming = channel.stream_stream("/shop.Echo/Talk")(iter(outgoing.get, None), metadata=credentials)
for message in b"one", b"two":
    outgoing.put(message)
    assert next(incoming) == message
outgoing.put(None)
assert list(incoming) == [] and incoming.code() == grpc.StatusCode.OK
print("welcome")
"""

# The host, the script, and what the script prints if the server has accepted the token.
CLIENTS = {
    "curl-http1": (API, f"{CURL} --http1.1", "welcome"),
    "curl-http2": (API, f"{CURL} -w ' %{{http_version}}'", "welcome 2"),
    "wget": (API, f"wget -qO- --tries 1 --user me --password $TOKEN {URL}", "welcome"),
    "git": (GIT, CLONE, GREETING),
    "node-fetch": (API, f"{NODE} {URL}", "welcome"),
    "npm": (NPM, f"""printf 'registry=https://{NPM}/\\n//{NPM}/:_authToken=${{TOKEN}}\\n' >settings
        npm install --userconfig settings --prefix . --no-update-notifier --fetch-retries 0 @shop/private
        cat node_modules/@shop/private/greeting""", GREETING),
    "urllib": (API, f'{PYTHON} -c "import os, urllib.request as r\n'
                    f"print(r.urlopen(r.Request('{URL}', headers={FIELDS})).read())\"", "welcome"),
    "requests": (API, f"{PYTHON} -c \"import os, requests; print(requests.get('{URL}', headers={FIELDS}).text)\"",
                 "welcome"),
    "pip": (API, f"{PYTHON} -m pip install -q --index-url https://me:$TOKEN@{API}/pip/ --retries 0 --target . "
                 f"--disable-pip-version-check greeting; {PYTHON} greeting.py", GREETING),
    "uv": (API, f"uv pip install -q --python {PYTHON} --index-url https://me:$TOKEN@{API}/pip/ --target . greeting; "
                f"{PYTHON} greeting.py", GREETING),
    "go": (API, f"GOPROXY=https://me:$TOKEN@{API}/go GOSUMDB=off go mod download -modcacherw "
                "example.test/greeting@v1.0.0; cat go/pkg/mod/example.test/greeting*/text.go", GREETING),
    "java": (API, f"{JAVA} {URL}", "welcome"),
    "cargo": (API, CARGO, GREETING),
    "gh": (GITHUB, "GH_TOKEN=$TOKEN GH_NO_UPDATE_NOTIFIER=1 gh api user", "welcome"),
    "grpc": (API, f"{PYTHON} -c '{GRPC}'", "welcome"),
}


@pytest.fixture(scope="session")
def programs(site):
    """Puts uv on PATH, and returns Java's class path."""
    shutil.copy(TESTS.parent / "build/peers/uv/bin/uv", BIN)
    subprocess.run(["javac", "-d", site, TESTS / "e2e/clients/Authorized.java"], check=True)
    return site


@pytest.fixture
def run(user_jail, shop, token, folder, programs):
    """run(script, host) runs it in a fresh home, and checks that it ends well and that jaild has nothing to say."""
    def run_script(script, host, options=(), allow=None):
        done = user_jail.run(f"set -e; {script}", programs, cwd=folder, **with_secret(
            token, host, allow=allow, options=[*options, "--log", folder / "log"], env={"HOME": str(folder)}))
        assert done.status == 0 and "jaild:" not in done.stderr, done
        assert token not in done.stdout + done.stderr
        return done.stdout

    return run_script


@pytest.mark.parametrize("options", [[], ["--proxy-env"], ["--confine-files"]],
                         ids=["default", "proxy-env", "confine-files"])
@pytest.mark.parametrize("client", CLIENTS)
def test_a_client_signs_in_with_a_secret(run, shop, token, client, options):
    host, script, success = CLIENTS[client]
    assert success in run(script, host, options)
    assert (token,) in shop.saw("token")


@pytest.mark.parametrize("client", ["curl-http2", "git"])
def test_a_client_signs_in_through_socks(run, folder, client):
    host, script, success = CLIENTS[client]
    assert success in run(f"export ALL_PROXY=$JAILD_SOCKS_PROXY; {script}", host)
    assert set(events(folder / "log", "route")) == {("socks",)}


def test_git_pushes_a_large_commit_with_a_secret(run, shop, folder):
    run(f"""{CLONE}; cd private; head -c 3000000 /dev/urandom >large; git add large
        git -c user.name=test -c user.email=test@example.test commit -qm Grow; git push -q origin HEAD:{folder.name}""",
        GIT)
    assert shop.has_branch(folder.name)


@pytest.mark.parametrize("script", [f"{JAVA} {URL} https://{ELSEWHERE}/", f"{CURL} https://{ELSEWHERE}/"],
                         ids=["java", "curl"])
def test_a_client_still_trusts_the_hosts_roots(run, script):
    assert run(script, API, allow=[API, ELSEWHERE]).replace("\n", "") == "welcomepublic"


def test_java_keeps_the_roots_of_its_own_store(user_jail, shop, token, folder, programs):
    subprocess.run(f"""set -e; jlink --add-modules java.net.http,jdk.crypto.ec --output jdk; rm jdk/lib/security/cacerts
        keytool -importcert -noprompt -storetype jks -storepass changeit -keystore jdk/lib/security/cacerts \\
            -file {shop.company_root}
        chmod -R a+rX jdk""", shell=True, cwd=folder, check=True)
    outputs = [user_jail.run(f"{JAVA} https://{INTERNAL}/user", programs, **with_secret(
        token, API, allow=[INTERNAL], env={"PATH": path + os.environ["PATH"]})) for path in ("", f"{folder}/jdk/bin:")]
    assert ["PKIX" in done.stderr for done in outputs] == [True, False] and outputs[1].status == 0
