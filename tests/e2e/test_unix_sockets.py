"""Unix sockets: the jail's own work, and the host's need a rule."""
import glob
import json
import os
import socket
import struct
import subprocess

import pytest

from world import PYTHON, UID, USER, identity, services
from world.net import bind_unix, is_readable, outcome
from world.remote import python
from world.talk import pause

BWRAP = ["bwrap", "--unshare-user", "--unshare-net", "--dev-bind", "/", "/"]
STRICT = ["--on-deny", "fail"]


def reach(*paths, kind=socket.SOCK_STREAM):
    return [outcome(socket.socket(socket.AF_UNIX, kind).connect, path) for path in paths]


@pytest.fixture
def host(folder, keep):
    """host(name) listens on the host, at that name in `folder`."""
    def start(name, **settings):
        (folder / name).parent.mkdir(exist_ok=True)
        return keep(bind_unix(str(folder / name), **settings))
    return start


@pytest.fixture(scope="module")
def cluster():
    """PostgreSQL's programs, and a folder with data that admits only the ordinary user, by peer authentication."""
    programs = os.path.dirname(max(glob.glob("/usr/lib/postgresql/*/bin/initdb")))
    folder = services.new_folder()
    subprocess.run([f"{programs}/initdb", "--no-sync", "-A", "peer", "data"], cwd=folder, check=True,
                   stdout=subprocess.DEVNULL, **identity(USER))
    return programs, folder


def test_psql_needs_a_rule_and_passes_peer_authentication(user_jail, root_jail, cluster):
    programs, folder = cluster
    path = f"{folder}/.s.PGSQL.5432"
    psql = [f"{programs}/psql", "-XAt", "-h", folder, "-U", USER, "postgres", "-c", "select current_user"]
    server = [f"{programs}/postgres", "-D", "data", "-F", "-h", "", "-k", folder, "-c", "log_connections=on"]
    log = folder / "log"
    with services.running(server, folder, lambda: "ready to accept" in log.read_text()):
        denied = user_jail.run(psql, allow=["localhost"])
        assert denied.status == 2 and f"--allow unix:{path}" in denied.stderr and "Permission denied" in denied.stderr
        assert "connection received" not in log.read_text()
        assert user_jail.run(psql, allow=[f"unix:{path}"]) == (0, f"{USER}\n", "")
        assert "method=peer" in log.read_text()
        assert "Peer authentication failed" in root_jail.run(psql, allow=[f"unix:{path}"]).stderr
        as_user = ["setpriv", f"--reuid={UID}", f"--regid={UID}", "--clear-groups"]
        assert root_jail.run([*as_user, *psql], allow=[f"unix:{folder}/"]) == (0, f"{USER}\n", "")


def test_postgresql_started_inside_needs_no_rule(user_jail, cluster):
    script = """$1/pg_ctl -s -w -D data -l inside.log -o "-F -k $PWD" start &&
                $1/psql -XAt -h $PWD postgres -c 'select 6 * 7' && $1/pg_ctl -s -D data -m fast stop"""
    assert user_jail.run(script, cluster[0], cwd=cluster[1], options=STRICT) == (0, "42\n", "")


MANAGER = """import multiprocessing
with multiprocessing.Manager() as manager:
    shared = manager.list()
    child = multiprocessing.Process(target=shared.append, args=[42])
    child.start()
    child.join()
    print(shared[0])"""
NODE = """const net = require("net");
const server = net.createServer(peer => peer.end("42\\n"));
server.listen("socket", () => net.connect("socket").on("end", () => server.close()).pipe(process.stdout));"""
PROGRAMS = {
    "multiprocessing": [PYTHON, "-c", MANAGER],
    "node": ["node", "-e", NODE],
    "gdb": ["gdb", "-nx", "-batch-silent", "-ex", "catch syscall connect", "-ex", "run", "-ex", "delete",
            "-ex", "continue", "-return-child-result", "--args", PYTHON, "-c", MANAGER],
    "bubblewrap": [*BWRAP, "--unshare-pid", "--tmpfs", "/dev/shm", "env", "TMPDIR=/dev/shm", PYTHON, "-c", MANAGER],
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_a_program_that_talks_to_itself_needs_no_rule(jail, folder, name):
    done = jail.run(PROGRAMS[name], cwd=folder, options=STRICT)
    assert done[:2] == (0, "42\n"), done


@pytest.mark.parametrize("kind", [socket.SOCK_STREAM, socket.SOCK_SEQPACKET])
def test_the_jails_own_sockets_work_and_the_hosts_need_a_rule(jail, folder, host, kind):
    def inside(kind):
        with bind_unix("own", kind), bind_unix("\0own", kind):
            return reach("own", "\0own", "open", "shut", kind=kind)

    allowed, denied = host("open", kind=kind), host("shut", kind=kind)
    assert jail.call(inside, int(kind), allow=[f"unix:{folder}/open"], cwd=folder) == ["ok", "ok", "ok", "EACCES"]
    assert is_readable(allowed) and not is_readable(denied)


@pytest.mark.parametrize("rules, settings, reached", [
    ("", {}, []),
    ("-a * -a localhost", {}, []),
    ("-a unix:FOLDER/in/", {}, ["in/a", "in/b"]),
    ("-a unix:FOLDER/in/ -d unix:FOLDER/in/b", {}, ["in/a"]),
    ("-a unix:* -d unix:FOLDER/in/", {}, ["inner/a"]),
    ("", {"allowUnixSockets": ["FOLDER/in/b"]}, ["in/b"]),
    ("", {"allowAllUnixSockets": True}, ["in/a", "in/b", "inner/a"]),
])
def test_a_rule_covers_just_its_own_sockets(user_jail, folder, host, rules, settings, reached):
    servers = {name: host(name) for name in ("in/a", "in/b", "inner/a")}
    (folder / "settings").write_text(json.dumps({"network": settings}).replace("FOLDER", str(folder)))
    options = ["-c", "settings", *rules.replace("FOLDER", str(folder)).split()]
    assert user_jail.call(reach, *servers, options=options, cwd=folder) == [
        "ok" if name in reached else "EACCES" for name in servers]
    assert [name for name, server in servers.items() if is_readable(server)] == reached


def test_a_missing_or_stale_path_fails_as_outside_and_is_no_denial(jail, folder, host):
    host("stale").close()
    (folder / "file").touch()
    (folder / "file").chmod(0o666)
    (folder / "loop").symlink_to("loop")
    assert jail.call(reach, "missing", "stale", "file", "file/below", "loop", cwd=folder, options=STRICT) == [
        "ENOENT", "ECONNREFUSED", "ECONNREFUSED", "ENOTDIR", "ELOOP"]


def test_links_and_relative_paths_are_judged_by_where_they_lead(jail, folder, host):
    def inside(top, place):
        os.chdir("open")
        return reach(f"../{place}/s", f"{top}/open/../{place}//s", f"to-{place}", f"{top}/to-{place}/s",
                     f"/proc/self/cwd/../{place}/s", f"/proc/self/root{top}/{place}/s",
                     f"/proc/self/fd/{os.open(f'../{place}/s', os.O_PATH)}",
                     f"/dev/fd/{os.open(f'../{place}', os.O_PATH)}/s")

    servers = {place: host(f"{place}/s") for place in ("open", "shut")}
    for place in servers:
        (folder / f"open/to-{place}").symlink_to(f"../{place}/s")
        (folder / f"to-{place}").symlink_to(place)
    for place, expected in ("open", "ok"), ("shut", "EACCES"):
        running = jail.start(inside, str(folder), place, allow=[f"unix:{folder}/open/"], cwd=folder)
        assert running.result() == [expected] * 8
        assert is_readable(servers[place]) == (expected == "ok")
    [line] = running.finish().stderr.splitlines()
    assert line.endswith(f"--allow unix:{folder}/shut/s")


def test_a_socket_made_after_the_start_is_judged_like_any_other(jail, folder, host):
    def inside():
        own = bind_unix("was-own")
        pause(reach("open", "shut", "was-own"))
        return reach("open", "shut", "was-own"), own.close()

    running = jail.start(inside, allow=[f"unix:{folder}/open"], cwd=folder)
    assert running.hear() == ["ENOENT", "ENOENT", "ok"]
    (folder / "was-own").unlink()
    servers = [host(name) for name in ("open", "shut", "was-own")]
    running.resume()
    assert running.result()[0] == ["ok", "EACCES", "EACCES"]
    assert list(map(is_readable, servers)) == [True, False, False]


def test_a_mount_inside_cannot_give_a_denied_socket_an_allowed_path(user_jail, folder, host):
    allowed, denied = host("open/s"), host("shut/s")
    settings = dict(allow=[f"unix:{folder}/open/"])
    client = python(reach, f"{folder}/open/s")
    assert user_jail.call([*BWRAP, "--bind", folder / "shut", folder / "open", *client], **settings) == ["EACCES"]
    assert not is_readable(denied) and not is_readable(allowed)
    assert user_jail.call([*BWRAP, *client], **settings) == ["ok"]


def test_a_rule_does_not_lift_file_permissions(user_jail, root_jail, folder, host):
    def as_user(*paths):
        os.setuid(UID)
        return reach(*paths)

    servers = {"public": host("public"), "private": host("private", mode=0o700), "closed/s": host("closed/s")}
    (folder / "closed").chmod(0o700)
    for jails in user_jail, root_jail:
        assert jails.call(as_user, *servers, allow=["unix:*"], cwd=folder) == ["ok", "EACCES", "EACCES"]
    assert list(map(is_readable, servers.values())) == [True, False, False]
    assert root_jail.call(reach, *servers, allow=["unix:*"], cwd=folder) == ["ok"] * 3


def test_the_peer_sees_the_callers_ids_and_the_gates_pid(root_jail, folder, host, keep):
    def inside():
        os.setgroups([77, 88])
        os.setgid(8765)
        os.setuid(4321)
        pause(reach("s"))

    server, so_peergroups = host("s"), 59
    running = root_jail.start(inside, allow=["unix:*"], cwd=folder)
    assert running.hear() == ["ok"]
    peer = keep(server.accept()[0])
    assert struct.unpack("3i", peer.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)) == (
        running.pid_of("jaild-gate"), 4321, 8765)
    assert peer.getsockopt(socket.SOL_SOCKET, so_peergroups, 64) == struct.pack("2i", 77, 88)


def test_the_hosts_abstract_sockets_are_out_of_reach(jail, folder, keep):
    name = f"\0{folder}"
    server = keep(bind_unix(name))
    assert jail.call(reach, name, allow=["unix:*"]) == ["ECONNREFUSED"]
    assert not is_readable(server)
    assert reach(name) == ["ok"]


def test_the_jails_own_ssh_agent_works_in_a_nested_namespace(user_jail, folder):
    done = user_jail.run([*BWRAP, "sh", "-c", f"eval $(ssh-agent -sa {folder}/agent); ssh-add -l"])
    assert "no identities" in done.stdout and done.stderr == ""


def ways_round(hidden, top):
    """Paths that lead to the socket at `hidden` if any part of them is resolved as the gate would see it."""
    os.symlink(hidden, "absolute")
    os.symlink("/", "root")
    up = "../" * 9
    return reach(hidden, "absolute", f"root{hidden}", f"{up}{hidden}", f"/{up}{hidden}", "/proc/self/cwd/absolute",
                 f"/proc/self/../self/root{hidden}", f"/proc/self/root/{up}{hidden}", f"//proc/./self/root{hidden}",
                 f"/proc/thread-self/../../root{hidden}", f"/proc/{os.getpid()}/root/{top}/absolute",
                 f"/dev/fd/{os.open('.', os.O_PATH)}/absolute")


@pytest.mark.parametrize("pids", [[], ["--unshare-pid", "--proc", "/proc"]], ids=["same-proc", "own-proc"])
@pytest.mark.parametrize("hides", [True, False], ids=["hidden", "shown"])
def test_a_socket_that_a_nested_sandbox_hides_stays_hidden(jail, folder, host, pids, hides):
    server = host("hidden/s")
    (folder / "work").mkdir()
    (folder / "work").chmod(0o777)
    command = [*BWRAP, *pids, *["--tmpfs", folder / "hidden"] * hides,
               *python(ways_round, f"{folder}/hidden/s", f"{folder}/work")]
    assert jail.call(command, allow=[f"unix:{folder}/hidden/s"], cwd=folder / "work") == [
        "ENOENT" if hides else "ok"] * 12
    assert is_readable(server) != hides


def test_the_root_of_another_process_is_open_only_as_far_as_it_is_to_the_caller(user_jail, folder, host):
    def inside(path):
        pause()
        return reach(*(f"/proc/{pid}/root{path}" for pid in input().split()))

    def through_shell_and_gate(*sandbox):
        running = user_jail.start('"$@"; exit', *sandbox, *python(inside, f"{folder}/s"), allow=[f"unix:{folder}/s"])
        running.hear()
        running.resume()
        running.stdin.write(f"{running.pid_of('bash')} {running.pid_of('jaild-gate')}\n".encode())
        return running.result()

    server = host("s")
    assert through_shell_and_gate(*BWRAP, "--tmpfs", folder) == ["EACCES", "EACCES"]
    assert not is_readable(server)
    assert through_shell_and_gate() == ["ok", "EACCES"]


def test_a_process_that_has_changed_its_ids_still_reaches_its_own_descriptors(root_jail, folder, host):
    def inside():
        os.setuid(UID)
        return reach(f"/proc/self/fd/{os.open('.', os.O_PATH)}/s", "s/", f"/proc/self/fd/{os.open('s', os.O_PATH)}/",
                     "/proc/self/fd/99", "long")

    host("s")
    (folder / "long").symlink_to("longer" + "/." * 1500 + "/s")
    (folder / "longer").symlink_to("." + "/." * 1500)
    assert root_jail.call(inside, allow=["unix:*"], cwd=folder) == ["ok", "ENOTDIR", "ENOTDIR", "ENOENT", "ok"]
