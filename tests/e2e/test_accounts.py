"""What an ordinary user's jail, in which only that user's ids exist, must not break."""
import errno
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from world import JAILD, SCRATCH, UID, userdb
from world.init import mount
from world.net import bind_unix, is_readable
from world.prefixes import refusing
from world.remote import python

NSS_MODULES = Path(__file__).parents[2] / "build/peers/nss"
CLONE_NEWNS = 0x20000
KILL = ["--on-deny", "kill"]
SSH = ["ssh", "-TG", "a.test"]


@pytest.fixture
def cover():
    """cover(path, source) puts a folder or file of the test's in the world's place for that path."""
    covered = []

    def bind(path, source):
        mount("--bind", source, path)
        covered.append(path)

    yield bind
    for path in reversed(covered):
        subprocess.run(["umount", "--lazy", path], check=True)


@pytest.fixture
def ssh(folder, cover):
    """The world's /etc/ssh, which includes one file of root's through a link, as Debian 13's does."""
    etc = folder / "ssh"
    (etc / "ssh_config.d").mkdir(parents=True)
    (etc / "ssh_config").write_text("Include /etc/ssh/ssh_config.d/*.conf\n")
    (folder / "vendor.conf").write_text("Port 2201\n")
    (etc / "ssh_config.d/20-vendor.conf").symlink_to(folder / "vendor.conf")
    cover("/etc/ssh", etc)
    return etc


def test_ssh_reads_roots_files_as_outside_and_cannot_change_them(user_jail, ssh, folder, request):
    (ssh / "ssh_config.d/30-more.conf").write_text('  include = "deeper one" # not/this\n')
    (ssh / "deeper one").write_text("User deep\n")
    home = Path(SCRATCH, ".ssh")
    home.mkdir(exist_ok=True)
    request.addfinalizer(lambda: shutil.rmtree(home))
    (home / "config").write_text("Include ~/.ssh/extra\n")
    (home / "extra").write_text("HostName managed.test\n")
    outside = user_jail.spawn(SSH).finish()
    assert {"port 2201", "user deep", "hostname managed.test"} <= set(outside.stdout.splitlines())
    assert user_jail.run(SSH) == outside
    (folder / "mine").write_text("Include /etc/ssh/ssh_config\n")
    assert "port 2201" in user_jail.run(["ssh", "-F", folder / "mine", *SSH[1:]]).stdout
    assert user_jail.run("echo >>$1", folder / "vendor.conf").status == 1


@pytest.mark.parametrize("owner, mode", [(UID + 1, 0o644), (0, 0o666)])
def test_a_file_that_ssh_refuses_outside_is_refused_inside(user_jail, ssh, folder, owner, mode):
    os.chown(folder / "vendor.conf", owner, 0)
    (folder / "vendor.conf").chmod(mode)
    outside = user_jail.spawn(SSH).finish()
    assert outside.status == 255 and user_jail.run(SSH) == outside


def test_the_hosts_later_mounts_reach_the_jail_and_the_copies_do_not_reach_the_host(user_jail, ssh, folder, cover):
    (folder / "disk/later").mkdir(parents=True)
    cover(folder / "disk", folder / "disk")
    mount("--make-shared", folder / "disk")
    before = Path("/proc/self/mountinfo").read_text()
    running = user_jail.start("ssh -TG a.test >/dev/null; echo $?; read; cat $1/disk/later/vendor.conf; ls /dev/null",
                              folder)
    assert running.hear() == 0 and Path("/proc/self/mountinfo").read_text() == before
    cover(folder / "disk/later", folder)
    assert running.finish(b"\n") == (0, "Port 2201\n/dev/null\n", "")


def test_a_jail_that_needs_no_copy_has_no_mount_namespace(jail, ssh):
    (ssh / "ssh_config.d/20-vendor.conf").unlink()
    assert jail.run(["readlink", "/proc/self/ns/mnt"]).stdout.strip() == os.readlink("/proc/self/ns/mnt")


@pytest.mark.parametrize("prefix", [refusing("unshare", conditions={0: CLONE_NEWNS}), refusing("umount2"),
                                    refusing("mount", errno.EACCES)], ids=["unshare", "umount", "mount"])
def test_where_mounts_are_forbidden_the_jail_starts_and_ssh_gets_a_cause_and_a_way_round(user_jail, ssh, prefix):
    assert user_jail.run("ls /dev/null", prefix=prefix) == (0, "/dev/null\n", "")
    done = user_jail.run(SSH, prefix=prefix)
    [line] = [line for line in done.stderr.splitlines() if line.startswith("jaild: ")]
    assert done.status == 255 and "cannot mount a copy of /etc/ssh/" in line and "ssh -F none" in line
    assert user_jail.run(["ssh", "-F", "none", *SSH[1:]], prefix=prefix)[::2] == (0, "")
    doctor = user_jail.spawn([*prefix, JAILD, "doctor"]).finish()
    assert doctor.status == 0 and line.partition(" (")[2] in doctor.stdout


def test_fakeroot_can_give_a_file_away(jail, folder):
    assert jail.run(["fakeroot", "sh", "-c", "touch f && chown 0:0 f && chown 7:8 f && stat -c %u:%g f"],
                    cwd=folder) == (0, "7:8\n", "")


@pytest.fixture
def name_service(folder, cover):
    """name_service(name) makes the world ask that module after the files. Returns the variables that find it."""
    def use(name):
        (folder / "nsswitch.conf").write_text(f"passwd: files {name}\ngroup: files {name}\nhosts: files dns\n")
        cover("/etc/nsswitch.conf", folder / "nsswitch.conf")
        shutil.copy(next(NSS_MODULES.rglob(f"libnss_{name}.so.2")), folder)
        (folder / "leaks").write_text("leak:libnss_systemd\n")  # It loses the names of a user's groups.
        return {"LD_LIBRARY_PATH": str(folder), "LSAN_OPTIONS": f"suppressions={folder}/leaks:print_suppressions=0"}
    return use


@pytest.mark.parametrize("way", ["itself", "--user"])
def test_a_user_that_only_systemd_homed_knows_has_a_name_and_groups(root_jail, name_service, keep, way):
    env, database = name_service("systemd"), keep(userdb.UserDatabase())
    become = ["setpriv", f"--reuid={userdb.UID}", f"--regid={userdb.UID}", f"--groups={userdb.TEAM_GID}"]
    script = f"echo 0; read; whoami; id -gn; id -Gn {userdb.NAME}; getent passwd {userdb.UID} root"
    outside = root_jail.spawn([*become, "bash", "-c", script], env=env).finish(b"\n")
    assert outside.stdout.startswith(f"0\n{userdb.NAME}\n{userdb.NAME}\n{userdb.NAME} {userdb.TEAM}\n")
    settings = dict(prefix=become, options=KILL) if way == "itself" else dict(options=[*KILL, "--user", userdb.NAME])
    running = root_jail.start(script, env=env, **settings)
    running.hear()
    asked_before = database.requests
    assert running.finish(b"\n") == (0, outside.stdout.removeprefix("0\n"), "")
    assert database.requests == asked_before


def test_sssds_socket_is_refused_without_a_denial_unless_a_rule_covers_it(user_jail, name_service, folder, cover, keep):
    env = name_service("sss")
    (folder / "lib/sss/pipes").mkdir(parents=True)
    cover("/var/lib", folder / "lib")
    sssd = keep(bind_unix("/var/lib/sss/pipes/nss"))
    (folder / "foreign").touch()
    done = user_jail.run("ls -l foreign >/dev/null; getent passwd stranger", env=env, cwd=folder, options=KILL)
    assert done == (2, "", "") and not is_readable(sssd)
    running = user_jail.start(["getent", "passwd", "stranger"], env=env, allow=["unix:*"])
    keep(sssd.accept()[0])
    sssd.close()
    running.kill()


def exec_as(uid):
    os.setgid(uid)
    os.setuid(uid)
    os.execv(sys.argv[1], sys.argv[1:])


def test_a_silent_name_service_only_delays_the_start(root_jail, name_service, keep, request):
    os.makedirs(userdb.FOLDER, exist_ok=True)
    keep(bind_unix(f"{userdb.FOLDER}/{userdb.SERVICE}"))
    request.addfinalizer(lambda: os.unlink(f"{userdb.FOLDER}/{userdb.SERVICE}"))
    become = python(exec_as, userdb.UID)
    done = root_jail.run(["echo", "ran"], prefix=become, env=name_service("systemd"))
    assert done[:2] == (0, "ran\n") and "gave no answer" in done.stderr
