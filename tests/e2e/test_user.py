"""--user: root starts the jail, and the command runs as someone else."""
import os
import socket
import struct

import pytest

from world import SCRATCH, UID, USER
from world.net import attempt, outcome

CLUB = 4242


@pytest.fixture
def club(folder):
    """A prefix under which the ordinary user also belongs to the group `club`."""
    with open("/etc/group") as groups:
        (folder / "group").write_text(f"{groups.read()}club:*:{CLUB}:{USER}\n")
    return ["unshare", "--mount", "sh", "-c", f'mount -n --bind {folder}/group /etc/group && exec "$@"', "sh"]


def ids():
    return os.getresuid(), os.getresgid(), sorted(os.getgroups())


@pytest.mark.parametrize("given, uid, gid, groups", [
    (USER, UID, UID, [UID, CLUB]), (str(UID), UID, UID, [UID, CLUB]), (f"{USER}:club", UID, CLUB, [CLUB]),
    ("54321", 54321, 54321, [54321]), ("54321:7", 54321, 7, [7])])
def test_the_command_has_the_ids_and_groups_asked_for_and_none_of_roots(root_jail, club, given, uid, gid, groups):
    found = root_jail.call(ids, options=["--user", given], prefix=club, extra_groups=[0, 4])
    assert found == ((uid,) * 3, (gid,) * 3, groups)


@pytest.mark.parametrize("given, expected", [(USER, f"{SCRATCH} {USER} {USER}\n"), ("54321", "/ unset unset\n")])
def test_the_environment_names_the_new_user(root_jail, given, expected):
    done = root_jail.run('echo "$HOME" "${USER-unset}" "${LOGNAME-unset}"', options=["--user", given],
                         env={"HOME": "/root", "USER": "root", "LOGNAME": "root"})
    assert done[:2] == (0, expected)


def test_the_command_has_no_way_back_to_root(root_jail, folder):
    def inside(secret):
        with open("/proc/self/status") as status:
            held = {int(row[8:], 16) for row in status if row.startswith(("CapInh", "CapPrm", "CapEff", "CapAmb"))}
        return held == {0}, outcome(os.setuid, 0), outcome(open, secret), outcome(os.kill, os.getppid(), 0)

    (folder / "secret").touch(0o600)
    assert root_jail.call(inside, f"{folder}/secret") == (False, "ok", "ok", "ok")
    assert root_jail.call(inside, f"{folder}/secret", options=["--user", USER]) == (True, "EPERM", "EACCES", "EPERM")


def test_the_rules_hold_and_the_log_stays_roots(root_jail, serve, folder):
    def inside(allowed, denied, log):
        open("made", "w").close()
        return attempt(allowed), attempt(denied), outcome(open, log, "a")

    allowed, denied, log = serve(), serve(), folder / "log"
    assert root_jail.call(inside, allowed.port, denied.port, str(log), allow=[allowed.rule], cwd=folder,
                          options=["--user", USER, "--log", str(log)]) == ("ok", "EACCES", "EACCES")
    assert (allowed.connections(), denied.connections(), len(log.read_text().splitlines())) == (1, 0, 2)
    assert (folder / "made").stat().st_uid == UID


def test_a_unix_server_sees_the_new_user_and_its_file_mode_counts(root_jail, folder, keep):
    def inside(*paths):
        return [outcome(socket.socket(socket.AF_UNIX).connect, path) for path in paths]

    servers = {f"{folder}/{mode:o}": keep(socket.socket(socket.AF_UNIX)) for mode in (0o666, 0o600)}
    for path, server in servers.items():
        server.bind(path)
        server.listen()
        os.chmod(path, int(path[-3:], 8))
    assert root_jail.call(inside, *servers, allow=[f"unix:{folder}/"], options=["--user", USER]) == ["ok", "EACCES"]
    peer = keep(servers[f"{folder}/666"].accept()[0])
    assert struct.unpack("3i", peer.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))[1:] == (UID, UID)


@pytest.mark.parametrize("given, message", [
    ("no-such", "no user 'no-such'"), (f"{USER}:no-such", "no group 'no-such'"), ("", "no user ''"),
    ("-1", "no user '-1'"), ("4294967295", "no user '4294967295'"), ("4294967296", "no user '4294967296'")])
def test_an_unknown_user_or_group_stops_the_run(root_jail, given, message):
    done = root_jail.start("echo ran", options=["--user", given]).finish(may_fail=True)
    assert done[:2] == (125, "") and message in done.stderr


def test_an_ordinary_user_can_name_only_itself(user_jail):
    assert user_jail.run("id -u", options=["--user", USER])[:2] == (0, f"{UID}\n")
    for other in "root", f"{USER}:0":
        done = user_jail.start("echo ran", options=["--user", other]).finish(may_fail=True)
        assert done[:2] == (125, "") and "only root can become" in done.stderr


def test_a_root_that_cannot_change_its_ids_does_not_run_the_command_as_root(root_jail):
    prefix = ["setpriv", "--bounding-set", "-setuid,-setgid"]
    assert root_jail.run("id -u", prefix=prefix)[:2] == (0, "0\n")
    done = root_jail.start("id -u", options=["--user", USER], prefix=prefix).finish(may_fail=True)
    assert done[:2] == (125, "") and "CAP_SETUID" in done.stderr
