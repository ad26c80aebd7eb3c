"""A company's servers, which want a token and record each request. shop.js is the program, and lists the paths."""
import contextlib
import hashlib
import json
import secrets
import subprocess
from collections import namedtuple
from urllib.request import urlopen

from world import LIB
from world.dns import A
from world.internet import PROXY
from world.services import new_folder, running
from world.sites import GREETING, PROXY_PASSWORD, PROXY_PORT, PROXY_USER, as_user

ADDRESS, OLD_ADDRESS = "192.0.2.20", "192.0.2.21"
BEYOND_ADDRESS, SECOND_BEYOND_ADDRESS = "203.0.113.20", "203.0.113.21"
SECOND_PORT, JOURNAL_PORT = 8443, 81

API, GIT, NPM = "api.shop.test", "git.shop.test", "npm.shop.test"
OLD = "old.shop.test"  # It speaks no HTTP/2.
BEYOND, MISNAMED_BEYOND = "beyond.shop.test", "misnamed.beyond.test"  # Only the company proxy has a route to these.
ELSEWHERE = "elsewhere.test"  # It would accept a token, but no test means it to get one.
GITHUB = "api.github.com"
EXPIRED, MISNAMED, UNKNOWN, INTERNAL = (f"{name}.shop.test" for name in ("expired", "misnamed", "unknown", "internal"))
CERTIFICATES = {EXPIRED: "expired", MISNAMED: "misnamed", UNKNOWN: "unknown", INTERNAL: "internal"}
HOSTS = {**dict.fromkeys([API, GIT, NPM, ELSEWHERE, GITHUB, *CERTIFICATES], ADDRESS),
         OLD: OLD_ADDRESS, BEYOND: BEYOND_ADDRESS}
FOR_THE_PROXY = f"{BEYOND_ADDRESS} {BEYOND}\n{SECOND_BEYOND_ADDRESS} {MISNAMED_BEYOND}\n"  # for /etc/hosts

COMPANY_PROXY = ["--upstream-proxy", f"http://{PROXY_USER}:{PROXY_PASSWORD}@{PROXY}:{PROXY_PORT}"]

# `token` is the valid token that the request bore, if any.
Request = namedtuple("Request", "method target version peer host headers token")


def addresses_of(name, kind):
    return [HOSTS[name]] if name in HOSTS and kind == A else []


def new_token():
    random = secrets.token_hex(12)
    return f"tok_{random}{hashlib.sha256(random.encode()).hexdigest()[:12]}"


def furnish(site):
    """Returns a folder with the certificates, a repository and a package. Only company.pem vouches for INTERNAL."""
    folder = new_folder()
    names = ",".join([*(f"DNS:{name}" for name in [*HOSTS, "localhost"] if name not in CERTIFICATES), f"IP:{ADDRESS}"])
    as_user(f"""
        new='openssl req -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes'
        for root in company stranger; do $new -x509 -days 2 -subj /CN=$root -keyout $root.key -out $root.pem; done 2>&1
        $new -subj /CN=shop -keyout shop.key -out request 2>&1
        sign() {{
            openssl x509 -req -in request -out $1.pem -CA $2.pem -CAkey $2.key -days $3 -set_serial $RANDOM$RANDOM \
                -extfile <(echo subjectAltName=$4) 2>&1
        }}
        sign shop {site}/ca 2 {names}
        sign expired {site}/ca 0 DNS:{EXPIRED}
        sign misnamed {site}/ca 2 DNS:{ELSEWHERE}
        sign unknown stranger 2 DNS:{UNKNOWN}
        sign internal company 2 DNS:{INTERNAL}
        git clone -q --bare {site}/www/greeting.git private.git
        mkdir package; echo {GREETING} >package/greeting
        echo '{{"name": "@shop/private", "version": "1.0.0"}}' >package/package.json; tar czf private.tgz package
    """, folder)
    return folder


class Shop:
    def __init__(self, folder, address, journal_port):
        self.company_root = folder / "company.pem"
        self._folder, self._journal = folder, f"http://{address}:{journal_port}/"

    def requests(self):
        """The requests whose heads have arrived since the last call."""
        with urlopen(self._journal) as reply:
            return [Request(**entry) for entry in json.load(reply)]

    def saw(self, *fields):
        """Those fields of requests()."""
        return [tuple(getattr(request, name) for name in fields) for request in self.requests()]

    def has_branch(self, name):
        return (self._folder / "private.git/refs/heads" / name).exists()


@contextlib.contextmanager
def _serving(folder, site, listeners):
    settings = json.dumps({"listeners": listeners, "certificates": CERTIFICATES, "files": f"{site}/www"})
    logs = new_folder()
    with running(["env", "-C", folder, "node", f"{LIB}/world/shop.js", settings], logs,
                 lambda: "listening" in (logs / "log").read_text()):
        yield Shop(folder, *listeners[0][1:])


@contextlib.contextmanager
def far(folder, site):
    """Serves HOSTS, for Internet.hosting."""
    for address in ADDRESS, OLD_ADDRESS, BEYOND_ADDRESS, SECOND_BEYOND_ADDRESS:
        subprocess.run(["ip", "address", "replace", f"{address}/24", "dev", "far"], check=True)
    with _serving(folder, site, [("journal", ADDRESS, JOURNAL_PORT), ("plain", ADDRESS, 80), ("h2", ADDRESS, 443),
                                 ("h2", ADDRESS, SECOND_PORT), ("http/1.1", OLD_ADDRESS, 443),
                                 ("h2", BEYOND_ADDRESS, 443), ("h2", SECOND_BEYOND_ADDRESS, 443)]) as shop:
        yield shop


@contextlib.contextmanager
def local(folder, site, journal_port, plain_port, tls_port):
    """Serves localhost."""
    with _serving(folder, site, [("journal", "127.0.0.1", journal_port), ("plain", "127.0.0.1", plain_port),
                                 ("h2", "127.0.0.1", tls_port)]) as shop:
        shop.ports = {"http": plain_port, "https": tls_port}
        yield shop


def with_secret(token, *hosts, allow=None, options=(), env=None):
    """The settings of a jail in which TOKEN is a secret for the hosts. Unless told otherwise, it allows them."""
    return dict(allow=hosts if allow is None else allow, options=["--secret", f"TOKEN@{','.join(hosts)}", *options],
                env={"TOKEN": token, **(env or {})})
