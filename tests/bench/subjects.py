"""The sandboxes that are compared. Each is a prefix that runs a command as the ordinary user."""
import contextlib
import json
import os
import shutil
import stat
import subprocess
from pathlib import Path

from world import BIN, HOME, JAILD, SCRATCH, services

LOAD = BIN + "/load"
FIRST_PORT = 7000
PORTS = [FIRST_PORT, FIRST_PORT + 1, FIRST_PORT + 2, 5432, 6379]
FAR = "192.0.2.1"  # The world's own address. Tunnels go here, since proxies treat the loopback specially.
SRT = HOME + "/node_modules/@anthropic-ai/sandbox-runtime/dist/cli.js"
BWRAP = "bwrap --unshare-net --unshare-user --unshare-pid --dev-bind / / --proc /proc".split()

# Turns `load KIND HOST PORT SECONDS` into the same through $HTTP_PROXY.
THROUGH_PROXY = r"""#!/bin/bash
proxy=${HTTP_PROXY#http://} proxy=${proxy%/} credentials=
if [[ $proxy == *@* ]]; then
    user=${proxy%@*}
    credentials="Proxy-Authorization: Basic $(printf %b "${user//%/\\x}" | base64 -w0)"$'\r\n'
fi
address=${proxy#*@} address=${address/localhost/127.0.0.1}
for _ in {1..1000}; do  # sandbox-runtime may start the command before its proxy listens.
    (: <"/dev/tcp/${address/:/\/}") 2>/dev/null && break
done
export LOAD_HEAD="CONNECT $2:$3 HTTP/1.1"$'\r\n'"Host: $2:$3"$'\r\n'"$credentials"$'\r\n'
exec load "$1" "${address%:*}" "${address#*:}" "$4"
"""


def jaild(*options):
    return [JAILD, "run", *(f"--allow=localhost:{port}" for port in PORTS), f"--allow={FAR}", *options, "--"]


def bwrap_with_socat():
    relays = "".join(f"socat TCP-LISTEN:{port},fork,reuseaddr,nodelay,backlog=4096 UNIX:{SCRATCH}/{port}.sock & "
                     for port in PORTS)
    wait = f"until [ $(ss -Hltn | wc -l) = {len(PORTS)} ]; do :; done; "
    return [*BWRAP, "--die-with-parent", "sh", "-c", relays + wait + 'exec "$@"', "sh"]


SUBJECTS = {
    "no jail": [],
    "jaild": jaild(),
    "jaild, static": [BIN + "/jaild-static", *jaild()[1:]],
    "jaild --direct": jaild("--direct"),
    "jaild, 10,000 rules": jaild(f"--config={SCRATCH}/many.json"),
    "pasta": ["pasta", "-q", "-f", "--config-net", "-t", "none", "-u", "none", "-U", "none",
              "-T", ",".join(map(str, PORTS)), "--"],
    "bubblewrap": BWRAP,
    "bubblewrap + socat": bwrap_with_socat(),
    "sandbox-runtime": ["node", SRT, "--settings", f"{SCRATCH}/srt.json", "--"],
}


def furnish():
    """Gives the world what the sandboxes need. pasta wants a default route, so one leads into a loose cable."""
    shutil.copy("build/release/tests/bench/load", LOAD)
    shutil.copy("build/static/jaild", BIN + "/jaild-static")
    shutil.copytree("build/bench/node_modules", HOME + "/node_modules")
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
def servers():
    with contextlib.ExitStack() as stack:
        stack.enter_context(services.postgres())
        stack.enter_context(services.redis())
        folder = services.new_folder()
        stack.enter_context(services.running([LOAD, "serve", str(FIRST_PORT)], folder, (folder / "log").read_text))
        for port in PORTS:
            path = Path(SCRATCH, f"{port}.sock")
            relay = ["socat", f"UNIX-LISTEN:{path},fork,backlog=4096", f"TCP:127.0.0.1:{port},nodelay"]
            stack.enter_context(services.running(relay, services.new_folder(), path.exists))
        subprocess.run("pgbench -i -q -h 127.0.0.1 -U postgres postgres".split(), check=True, cwd=SCRATCH,
                       capture_output=True)
        yield
