"""A secret is nowhere that the jail can read. A decoy, which is no secret, shows that each search can find a token."""
import os
import re
import signal
import subprocess
from pathlib import Path

import pytest

from world import UID
from world.check import run_check
from world.jail import Watch, descendants
from world.named import Named
from world.net import wait_until
from world.searching import holds, memory_holds, places_with
from world.shop import API, GIT, NPM, UNKNOWN, new_token, with_secret
from world.sites import GREETING
from world.talk import pause
from world.web import bearer, status

WORK = f"""git clone -q https://me:$TOKEN@{GIT}/private.git; cat private/greeting
    printf 'registry=https://{NPM}/\\n//{NPM}/:_authToken=%s\\n' "$TOKEN" >.npmrc
    npm install --silent --prefix . --no-update-notifier @shop/private; cat node_modules/@shop/private/greeting
    curl -s -u "me:$TOKEN" -o echo-1 https://{API}/echo -o echo-2 'https://{API}/echo?decoded'
    curl -s -u "me:$TOKEN" -X TRACE -o refused "https://{API}/$TOKEN" -o bad https://{UNKNOWN}/ || :
    echo "$DECOY" >decoy"""


def work_and_search(*values):
    pause(subprocess.check_output(["bash", "-ec", WORK], text=True))
    return [places_with(value) for value in values]


def namespaces(pid):
    return {os.readlink(f"/proc/{pid}/ns/{kind}") for kind in ("pid", "net", "mnt", "user", "ipc")}


def inside_the_namespaces(*tops):
    """{pid: name} of the processes that share with the command a namespace which is not the host's."""
    processes = {pid: name for top in tops for pid, name in descendants(top).items()}
    [command] = [pid for pid, name in processes.items() if name == "python3"]
    own = namespaces(command) - namespaces("self")
    return {pid: name for pid, name in processes.items() if own & namespaces(pid)}


def is_sanitized(pid):
    """ASan copies the variables and the arguments before main(), to where jaild cannot wipe them."""
    return "libasan" in Path(f"/proc/{pid}/maps").read_text()


def holders(processes, token, **how):
    return sorted(name for pid, name in processes.items()
                  if not is_sanitized(pid) and memory_holds(pid, token.encode().hex(), **how))


@pytest.fixture
def decoy():
    return new_token()


@pytest.fixture
def settings(token, decoy, folder):
    folder.chmod(0o777)
    return dict(cwd=folder, **with_secret(token, GIT, NPM, API, UNKNOWN, options=["--log", folder / "log"], env={
        "DECOY": decoy, "COPY": f"<{token}>", "HOME": str(folder), "TMPDIR": str(folder)}))


def check_work_and_search(running, tops, shop, token, decoy):
    assert running.hear() == f"{GREETING}\n" * 2
    assert {request.host for request in shop.requests() if request.token == token} == {GIT, NPM, API}
    inside = inside_the_namespaces(*tops)
    assert len(inside) > 1 and "python3" in holders(inside, decoy)
    assert holders(inside, token) == []
    running.resume()
    of_token, of_decoy = running.result()
    assert of_token == []
    assert "./decoy" in of_decoy and any(place.endswith("/environ") for place in of_decoy)
    assert not holds(running.stderr_so_far().encode(), token.encode().hex())


def test_a_private_clone_and_install_work_with_a_token_that_no_search_finds(jail, shop, token, decoy, settings):
    running = jail.start(work_and_search, token.encode().hex(), decoy.encode().hex(), **settings)
    check_work_and_search(running, [running.pid], shop, token, decoy)


def test_nor_does_a_search_find_it_in_a_named_jail_or_its_status(jail, keep, shop, token, decoy, settings):
    named = keep(Named(jail, **settings))
    running = named.start(work_and_search, token.encode().hex(), decoy.encode().hex(), cwd=settings["cwd"],
                          env=settings["env"])
    check_work_and_search(running, [named.status()["pid"], running.pid], shop, token, decoy)
    for words in [], ["--json"]:
        shown = named.ask("status", *words, env=settings["env"]).stdout
        assert API in shown and token not in shown


def test_a_secret_in_an_argument_is_in_the_memory_of_no_process_inside(jail, token):
    def inside(_):
        pause()

    running = jail.start(inside, token, **with_secret(token, API))
    running.hear()
    assert holders(inside_the_namespaces(running.pid), token) == []
    assert memory_holds(running.pid, token.encode().hex())
    running.finish(b"\n")


def test_check_does_not_print_a_secret(user_jail, token):
    done = run_check(user_jail, "--secret", f"TOKEN@{API}", "--allow", API, env={"TOKEN": token})
    assert done.status == 0 and API in done.stdout and token not in done.stdout + done.stderr


def can_dump_core(pid):
    """The kernel gives to root the files in /proc of a process that is not dumpable."""
    has_room = not re.search(r"Max core file size +0 ", Path(f"/proc/{pid}/limits").read_text())
    return has_room and os.stat(f"/proc/{pid}/mem").st_uid == UID


def test_a_process_that_holds_a_secret_leaves_no_core_dump(user_jail, shop, token, folder):
    def inside():
        pause(status(f"https://{API}/user", "-H", bearer()))

    running = user_jail.start(inside, prefix=["prlimit", "--core=unlimited"], cwd=folder, **with_secret(token, API))
    assert running.hear() == 200
    processes = descendants(running.pid)
    dumpable = {pid: name for pid, name in processes.items() if can_dump_core(pid)}
    assert running.pid in dumpable or is_sanitized(running.pid)  # ASan switches core dumps off.
    assert holders(dumpable, token, as_in_core=True) == []
    everyone = Watch(processes)
    os.kill(running.pid, signal.SIGABRT)
    wait_until(everyone.all_ended)
    assert not [path for path in folder.iterdir() if holds(path.read_bytes(), token.encode().hex())]


def test_the_authoritys_key_is_not_beside_its_certificate(jail, shop, token):
    script = 'curl -s https://$1/ && grep -rl -e "$2" -- "$(dirname "$NODE_EXTRA_CA_CERTS")" "$SSL_CERT_FILE"'
    assert jail.run(script, API, "BEGIN CERTIFICATE", **with_secret(token, API)).status == 0
    assert jail.run(script, API, "PRIVATE KEY", **with_secret(token, API)).stdout == "public"


def test_the_roots_of_a_jail_that_was_killed_go_at_the_next_start_and_those_of_one_that_runs_stay(user_jail, token):
    def inside():
        pause(os.environ["JAILD_CA_FILE"])

    killed, alive = (user_jail.start(inside, **with_secret(token, API)) for _ in range(2))
    left, kept = Path(killed.hear()), Path(alive.hear())
    everyone = Watch(descendants(killed.pid))
    killed.kill()
    wait_until(everyone.all_ended)
    assert left.exists()
    user_jail.run(["true"], **with_secret(token, API))
    assert not left.parent.exists() and kept.exists()
