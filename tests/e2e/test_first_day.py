"""What a new user tries first, as the ordinary user and with the system's own settings."""
import shutil
import subprocess

import pytest

from world import USER
from world.init import mount
from world.internet import HOST
from world.sites import GREETING

SSH_INCLUDES = "/etc/ssh/ssh_config.d"


@pytest.fixture
def ssh_settings(site, folder):
    """Adds a file of root's to those that the system's ssh_config includes. No login works without it."""
    includes = shutil.copytree(SSH_INCLUDES, folder / "includes", symlinks=True)
    (includes / "first-day.conf").write_text(
        f"Host git.example.test\nIdentityFile {site}/id\nUserKnownHostsFile {site}/known_hosts\nBatchMode yes\n")
    mount("--bind", includes, SSH_INCLUDES)
    yield
    subprocess.run(["umount", "--no-mtab", SSH_INCLUDES], check=True)


def test_500_starts_of_500_work(user_jail):
    script = "for _ in {1..500}; do jaild run -a a.test -- true; echo $?; done"
    done = user_jail.spawn(["bash", "-c", script]).finish()
    assert (done.stdout.split().count("0"), done.stderr) == (500, "")


def test_psql_reaches_an_allowed_port_and_no_other(user_jail, postgres, echo):
    script = "psql -h localhost -p $1 -U postgres -Atc 'select 6 * 7'"
    rules = [f"localhost:{postgres}"]
    assert user_jail.run(script, postgres, allow=rules) == (0, "42\n", "")
    denied = user_jail.run(script, echo.port, allow=rules)
    assert denied[:2] == (2, "") and f"jaild: denied {echo.rule} to psql" in denied.stderr
    assert echo.connections() == 0


def test_git_clones_over_ssh_with_the_systems_configuration(user_jail, dns, far_sshd, site, ssh_settings, folder):
    script = f"git clone -q {USER}@git.example.test:$1/www/greeting.git && cat greeting/greeting"
    far_sshd.clear()
    denied = user_jail.run(script, site, allow=["other.test"], cwd=folder)
    assert denied.status != 0 and "jaild: denied git.example.test:22 to ssh" in denied.stderr, denied
    assert far_sshd.entries() == []
    assert user_jail.run(script, site, allow=["git.example.test:22"], cwd=folder) == (0, GREETING + "\n", "")
    assert far_sshd.entries() == [HOST]
