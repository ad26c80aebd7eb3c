"""Root keeps its ids, and loses its power over the network and the gate."""
import os

from world import UID, USER
from world.net import outcome

CAPABILITIES = {"NET_ADMIN": 12, "SYS_PTRACE": 19, "SYS_ADMIN": 21}


def test_the_jail_has_its_own_namespaces_and_only_lo(jail):
    def inside():
        with open("/proc/net/dev") as table:
            devices = [row.split(":")[0].strip() for row in table if ":" in row]
        return devices, {os.readlink(f"/proc/self/ns/{kind}") for kind in ("net", "user")}

    devices, namespaces = jail.call(inside)
    assert devices == ["lo"] and not namespaces & inside()[1]


def test_root_can_chown_and_su(root_jail, folder, echo):
    script = f"touch file && chown 4321:8765 file && su {USER} -c 'id -u && nc -z 127.0.0.1 {echo.port}'"
    assert root_jail.run(script, cwd=folder, allow=[echo.rule])[:2] == (0, f"{UID}\n")
    owner = (folder / "file").stat()
    assert (owner.st_uid, owner.st_gid, echo.connections()) == (4321, 8765, 1)


def test_apt_drops_to_its_own_user_and_fetches_a_file(root_jail, folder, nginx):
    script = "chown _apt . && /usr/lib/apt/apt-helper download-file http://localhost:$1/ $PWD/file"
    (folder / "apt.conf").write_text('Dir::Etc::Parts "/dev/null"; Dir::Etc::Main "/dev/null";')
    done = root_jail.run(script, nginx, cwd=folder, allow=["localhost"], env={"APT_CONFIG": f"{folder}/apt.conf"})
    assert done.status == 0 and "unsandboxed" not in done.stderr, done
    assert "nginx" in (folder / "file").read_text()


def test_no_capability_set_holds_power_over_the_network_or_the_gate(jail):
    rows = jail.run(["grep", "-E", "^Cap(Inh|Prm|Eff|Amb)", "/proc/self/status"]).stdout.splitlines()
    assert len(rows) == 4
    assert [(row, name) for row in rows for name, bit in CAPABILITIES.items() if int(row[8:], 16) >> bit & 1] == []


def test_the_network_can_be_read_but_not_reshaped(jail):
    assert jail.run("ip link show lo").status == 0
    for change in "ip link set lo down", "ip address add 127.1.2.3/32 dev lo":
        done = jail.run(change)
        assert done.status != 0 and "not permitted" in done.stderr


def test_the_memory_of_the_gate_is_closed_to_the_command(jail):
    def inside():
        return [outcome(os.open, f"/proc/{pid}/mem", os.O_RDONLY) for pid in (os.getpid(), os.getppid())]

    assert jail.call(inside) == ["ok", "EACCES"]
