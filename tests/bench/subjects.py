"""The sandboxes that are compared. Each is a prefix that runs a command as the ordinary user."""
import contextlib
import json
import os
import secrets
import shutil
import stat
import subprocess
from pathlib import Path

from world import BIN, HOME, JAILD, SCRATCH, USER, services
from world.init import mount
from world.net import attempt

LOAD = BIN + "/load"
FIRST_PORT = 7000
PORTS = [FIRST_PORT, FIRST_PORT + 1, FIRST_PORT + 2, 5432, 6379]
FAR = "192.0.2.1"  # The world's own address. Tunnels go here, since proxies treat the loopback specially.
SRT = HOME + "/node_modules/@anthropic-ai/sandbox-runtime/dist/cli.js"
BWRAP = "bwrap --unshare-net --unshare-user --unshare-pid".split()
PASTA = [*"pasta -q -f --config-net -t none -u none -U none -T".split(), ",".join(map(str, PORTS)), "--"]
BARE_RELAY_PORTS = {port: port + 10000 for port in (FIRST_PORT, 5432, 6379)}
PROJECTS = Path(SCRATCH, "projects")
DISK = Path(f"/var/tmp/jaild-bench-{secrets.token_hex(4)}")  # The world's own folders are in memory.
WORK = PROJECTS / "empty"
NPM_CACHE = PROJECTS / "npm-cache"
WRITABLE = [PROJECTS / f"writable{n}" for n in range(7)]
READ_ONLY = [folder / "read-only" for folder in WRITABLE]
HIDDEN = [PROJECTS / f"hidden{n}" for n in range(6)]
MAKEFILE = """CFLAGS = -O2 -D_GNU_SOURCE -I. -I/usr/include/libnl3
all: $(patsubst %.c,%.o,$(wildcard common/*.c))
"""

# Turns `load KIND HOST PORT SECONDS` into the same through the HTTP proxy of jaild or of sandbox-runtime.
THROUGH_PROXY = r"""#!/bin/bash
proxy=${JAILD_HTTP_PROXY-$HTTP_PROXY} proxy=${proxy#http://} proxy=${proxy%/} credentials=
if [[ $proxy == *@* ]]; then
    user=${proxy%@*}
    credentials="Proxy-Authorization: Basic $(printf %b "${user//%/\\x}" | base64 -w0)"$'\r\n'
fi
address=${proxy#*@} address=${address/localhost/127.0.0.1}
for _ in {1..1000}; do  # sandbox-runtime may start the command before its proxy listens.
    (: <"/dev/tcp/${address/:/\/}") 2>/dev/null && break
done
export LOAD_HEAD="CONNECT $2:$3 HTTP/1.1"$'\r\n'"Host: $2:$3"$'\r\n'"$credentials"$'\r\n'
exec "${LOAD_PROGRAM-load}" "$1" "${address%:*}" "${address#*:}" "$4"
"""


def jaild(*options):
    return [JAILD, "run", *(f"--allow=localhost:{port}" for port in PORTS), f"--allow={FAR}", *options, "--"]


FILE_RULES = [*(f"--allow-write={path}" for path in WRITABLE), *(f"--deny-write={path}" for path in READ_ONLY),
              *(f"--deny-read={path}" for path in HIDDEN)]
SAME_MOUNTS = " ".join(["--ro-bind / / --dev /dev --proc /proc --tmpfs /dev/shm --tmpfs /tmp",
                        *(f"--bind {path} {path}" for path in [WORK, *WRITABLE]),
                        *(f"--ro-bind {path} {path}" for path in READ_ONLY),
                        *(f"--tmpfs {path}" for path in HIDDEN)]).split()

SUBJECTS = {
    "no jail": [],
    "no jail, again": [],
    "jaild": jaild(),
    "jaild --no-polling": jaild("--no-polling"),
    "jaild --direct": jaild("--direct"),
    "jaild, 10,000 rules": jaild(f"--config={SCRATCH}/many.json"),
    "jaild --confine-files": jaild("--confine-files", f"--allow-write={NPM_CACHE}"),
    "jaild --confine-files --on-deny fail": jaild("--confine-files", "--on-deny=fail"),
    "jaild, 20 file rules": jaild(*FILE_RULES),
    "jaild exec": [JAILD, "exec", "bench", "--"],
    "env": ["env"],
    "pasta": PASTA,
    "bare relay": [],
    "bare gate": ["bare_gate", "connect"],
    "bare gate, swapping": ["bare_gate", "swap"],
    "bare gate in pasta": [*PASTA, "bare_gate", "connect"],
    "bubblewrap": [*BWRAP, "--dev-bind", "/", "/", "--proc", "/proc"],
    "bubblewrap, 20 mounts": [*BWRAP, *SAME_MOUNTS],
    "bubblewrap, read-only": [*BWRAP, *f"--ro-bind / / --dev /dev --proc /proc --bind {DISK} {DISK}".split()],
    "sandbox-runtime": ["node", SRT, "--settings", f"{SCRATCH}/srt.json", "--"],
}


def port_for(subject, port):
    return BARE_RELAY_PORTS[port] if subject == "bare relay" else port


def lay_out_projects():
    for folder in WORK, *READ_ONLY, *HIDDEN:
        folder.mkdir(parents=True)
    shutil.copytree("tests/e2e/rails_app", PROJECTS / "rails")
    shutil.copytree("build/bench/npm/project", PROJECTS / "npm", symlinks=True)
    shutil.copytree("build/bench/npm/cache", NPM_CACHE)
    shutil.copytree("common", PROJECTS / "c/common")
    (PROJECTS / "c/Makefile").write_text(MAKEFILE)
    subprocess.run(["chown", "-R", f"{USER}:", PROJECTS], check=True)


def furnish():
    """Gives the world what the sandboxes need. pasta wants a default route, so one leads into a loose cable."""
    for program in "load", "https_load", "bare_relay", "bare_gate":
        shutil.copy(f"build/release/tests/bench/{program}", BIN)
    lay_out_projects()
    os.mkdir(HOME + "/node_modules")
    mount("--bind", "-o", "ro", "build/peers/node_modules", HOME + "/node_modules")
    Path(BIN, "load-by-proxy").write_text(THROUGH_PROXY)
    os.chmod(BIN + "/load-by-proxy", 0o755)
    subprocess.run(["ip", "-batch", "-"], check=True, text=True, input=f"""
        link add cable type veth peer name loose
        address add {FAR}/24 dev cable
        link set loose up
        link set cable up
        route add default via 192.0.2.2 dev cable""")
    subprocess.run(["mount", "--no-mtab", "-t", "tmpfs", "world", "/dev/net"], check=True)
    os.mknod("/dev/net/tun", stat.S_IFCHR, os.makedev(10, 200))
    os.chmod("/dev/net/tun", 0o666)
    many = [rule for n in range(2500) for rule in (
        f"host{n}.test:443", f"*.zone{n}.test", f"10.{n // 256}.{n % 256}.0/24:80", f"localhost:{10000 + n}")]
    rules = {"allowedDomains": many[:5000], "deniedDomains": many[5000:]}  # To miss, a lookup must search them all.
    Path(SCRATCH, "many.json").write_text(json.dumps({"network": rules}))
    Path(SCRATCH, "srt.json").write_text(json.dumps({
        "network": {"allowedDomains": [FAR], "deniedDomains": []},
        "filesystem": {"denyRead": [], "allowWrite": [], "denyWrite": []}}))


@contextlib.contextmanager
def disk():
    DISK.mkdir()
    try:
        shutil.chown(DISK, USER, USER)
        yield
    finally:
        subprocess.run(["rm", "-rf", DISK], check=True)


@contextlib.contextmanager
def servers():
    with contextlib.ExitStack() as stack:
        stack.enter_context(services.postgres())
        stack.enter_context(services.redis())
        folder = services.new_folder()
        stack.enter_context(services.running([LOAD, "serve", str(FIRST_PORT)], folder, (folder / "log").read_text))
        for port, own in BARE_RELAY_PORTS.items():
            stack.enter_context(services.running(["bare_relay", str(own), str(port)], services.new_folder(),
                                                 lambda: attempt(own) == "ok"))
        for command in "pgbench -i -q postgres", "createdb notebook_test":
            subprocess.run([*command.split(), "-h", "127.0.0.1", "-U", "postgres"], check=True, capture_output=True)
        yield
