"""Requests to a host whose TLS a sandbox opens, in order to put a secret into them."""
import contextlib
import json
import os
import secrets
import subprocess
from pathlib import Path

from measures import Sample, output_of, rate
from subjects import FAR, SRT, SUBJECTS, jaild
from world import HOME, SCRATCH, services, sites
from world.init import mount

NAME, PORT = "example.test", 443
TOKEN = secrets.token_hex(20)
ROOT = "/etc/ssl/certs/test-world.pem"
OPENED, UNOPENED = "jaild --secret", "jaild, end to end"
PEER, UNJAILED = "sandbox-runtime, mask", "no jail, with the token"

WITH_TOKEN = ["env", f"TOKEN={TOKEN}", f"LOAD_NAME={NAME}"]
SUBJECTS.update({
    UNJAILED: WITH_TOKEN,
    UNOPENED: [*WITH_TOKEN, *jaild(f"--allow={NAME}")],
    OPENED: [*WITH_TOKEN, *jaild(f"--allow={NAME}", f"--secret=TOKEN@{NAME}")],
    PEER: [*WITH_TOKEN, f"NODE_EXTRA_CA_CERTS={ROOT}", "node", SRT, "--settings", f"{SCRATCH}/mask.json", "--"],
})


def _client(subject, kind, seconds):
    by_proxy = ["env", "LOAD_PROGRAM=https_load", "load-by-proxy"]
    return [*(by_proxy if subject == PEER else ["https_load"]), kind, NAME, PORT, seconds]


def load(kind):
    return lambda subject, seconds: rate(subject, _client(subject, kind, seconds))


def first_request(subject, _):
    return Sample(float(output_of(subject, _client(subject, "first", 0))))


def _trust(authority):
    """Adds it to the machine's roots. Those stay, since reading them is part of what a first request can cost."""
    roots = services.new_folder() / "certs"
    subprocess.run(["cp", "-rL", "/etc/ssl/certs", roots], check=True)
    name = subprocess.check_output(["openssl", "x509", "-noout", "-subject_hash", "-in", authority], text=True).strip()
    for file in "ca-certificates.crt", os.path.basename(ROOT), f"{name}.0":
        with (roots / file).open("a") as out:
            out.write(authority.read_text())
    mount("--bind", roots, "/etc/ssl/certs")


@contextlib.contextmanager
def server():
    folder = services.new_folder()
    sites.make_certificates(folder)
    _trust(folder / "ca.pem")
    with Path(HOME, "etc/hosts").open("a") as hosts:
        hosts.write(f"{FAR} {NAME}\n")
    Path("/proc/sys/net/ipv4/ip_unprivileged_port_start").write_text(str(PORT))  # of the world's own network
    Path(SCRATCH, "mask.json").write_text(json.dumps({
        "network": {"allowedDomains": [NAME, FAR], "deniedDomains": [], "tlsTerminate": {}},
        "credentials": {"envVars": [{"name": "TOKEN", "mode": "mask", "injectHosts": [NAME]}]},
        "filesystem": {"denyRead": [], "allowWrite": [], "denyWrite": []}}))
    with services.running(["https_load", "serve", FAR, str(PORT), TOKEN], folder, (folder / "log").read_text):
        yield
