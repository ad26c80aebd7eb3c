"""Real clients reach a named host with no setting for jaild's sake. They are told only whom to trust."""
import subprocess
from pathlib import Path

import pytest

from world import PYTHON, USER
from world.internet import HOST
from world.log import events
from world.sites import GREETING

APT = """mkdir -p lists/partial; echo "deb [trusted=yes] http://registry.example.test/apt ./" >sources.list
    printf 'Dir "%s"; Dir::Etc "."; Dir::State "."; Dir::Cache "."; Acquire::Retries 0;' "$PWD" >settings; touch status
    export APT_CONFIG=settings; apt-get -qq update && apt-get -qq download greeting && dpkg-deb -f greeting*.deb"""
SSH = "ssh -F none -i $1/id -o UserKnownHostsFile=$1/known_hosts -o BatchMode=yes"
CLIENTS = {
    "curl": ("far_nginx", "example.test:443", "curl -sS https://example.test/"),
    "curl-plain": ("far_nginx", "example.test:80", "curl -sSf http://example.test/"),
    "wget": ("far_nginx", "example.test:443", "wget -qO- --tries 1 https://example.test/"),
    "git-https": ("far_nginx", "git.example.test:443",
                  "git clone -q https://git.example.test/greeting.git && cat greeting/greeting"),
    "git-ssh": ("far_sshd", "git.example.test:22", f'GIT_SSH_COMMAND="{SSH}" '
                f"git clone -q {USER}@git.example.test:$1/www/greeting.git && cat greeting/greeting"),
    "npm": ("far_nginx", "registry.example.test:443",
            "npm install --prefix . --registry https://registry.example.test/npm/ --no-audit --no-update-notifier "
            "--fetch-retries 0 greeting && cat node_modules/greeting/greeting"),
    "pip": ("far_nginx", "registry.example.test:443",
            f"{PYTHON} -m pip install -q --index-url https://registry.example.test/pip/ --retries 0 --target . "
            f"--disable-pip-version-check greeting && {PYTHON} greeting.py"),
    "apt": ("far_nginx", "registry.example.test:80", APT),
    "node-fetch": ("far_nginx", "example.test:443",
                   "node -e \"fetch('https://example.test/').then(reply => reply.text()).then(console.log)\""),
    "urllib": ("far_nginx", "example.test:80",
               f"{PYTHON} -c \"import urllib.request as r; print(r.urlopen('http://example.test/').read())\""),
    "ruby": ("far_nginx", "example.test:80", "ruby -ropen-uri -e 'puts URI.open(%(http://example.test/)).read'"),
    "java": ("far_nginx", "example.test:443", "java -XX:TieredStopAtLevel=1 -XX:-UsePerfData -cp $1 "
             "-Djavax.net.ssl.trustStore=$1/trust -Djavax.net.ssl.trustStorePassword=public Get https://example.test/"),
    "go": ("far_nginx", "example.test:443", "go-get https://example.test/"),
    "psql": ("far_postgres", "db.example.test:5432", f"psql -h db.example.test -U postgres -c \"select '{GREETING}'\""),
}


@pytest.fixture(scope="session")
def java_client(site):
    subprocess.run(["javac", "-d", site, Path(__file__).with_name("clients") / "Get.java"], check=True)
    subprocess.run(["keytool", "-importcert", "-noprompt", "-file", "ca.pem", "-keystore", "trust",
                    "-storepass", "public"], cwd=site, check=True)


@pytest.mark.parametrize("options", [[], ["--proxy-env"], ["--check-tls-name"]],
                         ids=["default", "proxy-env", "check-tls-name"])
@pytest.mark.parametrize("client", CLIENTS)
def test_a_client_reaches_a_named_host_only_with_a_rule(user_jail, dns, site, folder, request, client, options):
    service, destination, script = CLIENTS[client]
    if client in ("go", "java"):
        request.getfixturevalue(client + "_client")
    visitors = request.getfixturevalue(service)
    visitors.clear()
    settings = dict(options=[*options, "--log", folder / "log"], cwd=folder,
                    env={"HOME": str(folder), "NODE_EXTRA_CA_CERTS": f"{site}/ca.pem"})

    denied = user_jail.run(script, site, allow=["other.test"], **settings)
    assert denied.status != 0 and GREETING not in denied.stdout
    assert f"jaild: denied {destination} to " in denied.stderr and f"--allow {destination}" in denied.stderr
    assert (visitors.entries(), dns.entries()) == ([], [])

    allowed = user_jail.run(script, site, allow=[destination], **settings)
    assert allowed.status == 0 and GREETING in allowed.stdout, allowed.stderr
    assert "jaild:" not in allowed.stderr
    assert set(visitors.entries()) == {HOST}
    if "--proxy-env" not in options:  # It has not picked up JAILD_HTTP_PROXY or JAILD_SOCKS_PROXY.
        assert {route for route, in events(folder / "log", "route")} <= {"socket", "unix"}
