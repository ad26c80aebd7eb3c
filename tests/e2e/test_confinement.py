"""Sockets of the host that get into the jail, and what stands between the command and jaild's own processes."""
import ctypes
import os
import signal
import socket

import pytest

from programs import compiled
from world.jail import FAILED, PROCESSES, Watch, descendants, status_of
from world.net import attempt, bind_unix, dial, error_name, exchange, is_readable, outcome, tcp_socket, wait_until
from world.talk import pause
from world.tracing import PTRACE_SEIZE, filter_of

PIDFD_GETFD = 438
GATE_CAPABILITIES = {"DAC_OVERRIDE": 1, "DAC_READ_SEARCH": 2, "KILL": 5, "SETGID": 6, "SETUID": 7,
                     "NET_BIND_SERVICE": 10, "NET_ADMIN": 12, "SYS_PTRACE": 19}


def test_inherited_sockets_are_closed_unless_kept(jail, echo, keep):
    def inside(kept, *others):
        return [outcome(os.fstat, fd) for fd in others], exchange(socket.socket(fileno=kept), "kept")

    fds = [keep(thing).fileno() for thing in (dial(echo.port), dial(echo.port), socket.socket(type=socket.SOCK_DGRAM),
                                              socket.socket(socket.AF_UNIX), open(os.devnull))]
    assert jail.call(inside, *fds, pass_fds=fds, options=["--keep-fd", str(fds[0])]) == (
        ["EBADF", "EBADF", "EBADF", "ok"], "kept")


def aim(sock, port):
    """Tries to disconnect the socket, and to connect it to the port."""
    libc = ctypes.CDLL(None, use_errno=True)
    return (error_name(libc.connect(sock.fileno(), bytes(16), 16) and ctypes.get_errno()),
            outcome(sock.connect, ("127.0.0.1", port)))


@pytest.mark.parametrize("way", ["kept", "stdin", "received"])
def test_an_ip_socket_of_the_host_cannot_be_connected_anew(jail, echo, listener, port, folder, keep, way):
    def inside(fd, port):
        if fd is None:
            courier = socket.socket(socket.AF_UNIX)
            courier.connect("courier")
            [fd] = socket.recv_fds(courier, 1, 1)[1]
        sock = socket.socket(fileno=fd)
        return aim(sock, port), outcome(sock.getpeername) == "ok" and exchange(sock, "as it was")

    def hand_over(sock):
        fd = keep(sock).fileno()
        if way == "kept":
            return jail.call(inside, fd, port, pass_fds=[fd], options=["--keep-fd", str(fd)])
        if way == "stdin":
            return jail.call(inside, 0, port, stdin=fd)
        running = jail.start(inside, None, port, allow=[f"unix:{folder}/courier"], cwd=folder)
        socket.send_fds(keep(courier.accept()[0]), [b"x"], [fd])
        return running.result()

    courier = keep(bind_unix(folder / "courier"))
    assert hand_over(dial(echo.port)) == (("EACCES", "EISCONN"), "as it was")
    assert hand_over(tcp_socket()) == (("EACCES", "EACCES"), False)
    assert hand_over(socket.socket(type=socket.SOCK_DGRAM)) == (("EACCES", "EACCES"), False)
    assert not is_readable(listener)


def test_a_kept_unix_socket_does_not_reach_the_hosts_abstract_names(jail, folder, keep):
    def inside(fd, name):
        return outcome(socket.socket(fileno=fd).connect, name)

    server = keep(socket.create_server(f"\0{folder}", family=socket.AF_UNIX))
    fd = keep(socket.socket(socket.AF_UNIX)).fileno()
    assert jail.call(inside, fd, f"\0{folder}", pass_fds=[fd], options=["--keep-fd", str(fd)]) == "EACCES"
    assert not is_readable(server)


def test_the_bridge_has_no_capability_and_a_filter_when_the_command_starts(jail):
    running = jail.start("echo 0; read")
    running.hear()
    status = status_of(running.pid_of("nsbridge"))
    assert [int(status[f"Cap{kind}"], 16) for kind in ("Inh", "Prm", "Eff", "Amb")] == [0] * 4
    assert status["NoNewPrivs"] == "1"
    assert int(status["Seccomp_filters"]) == int(status_of("self")["Seccomp_filters"]) + 1


def test_the_gate_has_a_filter_and_few_capabilities_when_the_command_starts(jail):
    running = jail.start("echo 0; read")
    running.hear()
    kept = sum(1 << number for number in GATE_CAPABILITIES.values())
    for status in map(status_of, os.listdir(f"/proc/{running.pid_of('jaild-gate')}/task")):
        assert [int(status[f"Cap{kind}"], 16) for kind in ("Inh", "Prm", "Eff", "Amb")] == [0, kept, kept, 0]
        assert status["NoNewPrivs"] == "1"
        assert int(status["Seccomp_filters"]) == int(status_of("self")["Seccomp_filters"]) + 1


def try_under_filter_of(name, jail, folder):
    """What programs/under_filter.c finds without and with the filter that a running jail's process has loaded."""
    running = jail.start("echo 0; read")
    running.hear()
    (folder / "filter").write_bytes(filter_of(running.pid_of(name)))
    with open(folder / "filter") as code:
        trying = jail.spawn([compiled("under_filter")], cwd=folder, stdin=code)
    return trying.hear(), trying.result()


def test_the_gates_filter_leaves_it_no_writing_programs_mounts_or_namespaces(jail, folder):
    before, after = try_under_filter_of("jaild-gate", jail, folder)
    assert "EPERM" not in before.values()
    assert after == {name: "ok" if name in ("tcp", "unix", "read", "kill", "yield") else "EPERM" for name in before}


def test_the_bridges_filter_leaves_it_no_files_programs_or_processes(jail, folder):
    before, after = try_under_filter_of("nsbridge", jail, folder)
    assert "EPERM" not in before.values()
    assert after == {name: "ok" if name in ("tcp", "yield") else "EPERM" for name in before}


def intrusions(pid):
    """The ways into the process that are open."""
    libc = ctypes.CDLL(None, use_errno=True)
    nothing_there = (ctypes.c_size_t * 2)(0, 1)
    buffer = ctypes.create_string_buffer(1)
    ours = (ctypes.c_size_t * 2)(ctypes.addressof(buffer), 1)
    ways = {
        "memory": outcome(os.open, f"/proc/{pid}/mem", os.O_RDWR) == "ok",
        "descriptor links": outcome(os.readlink, f"/proc/{pid}/fd/2") == "ok",
        "namespace": outcome(os.open, f"/proc/{pid}/ns/net", os.O_RDONLY) == "ok",
        "pidfd_getfd": libc.syscall(PIDFD_GETFD, os.pidfd_open(pid), 2, 0) >= 0,
        "process_vm_readv": libc.process_vm_readv(pid, ours, 1, nothing_there, 1, 0) >= 0
        or error_name(ctypes.get_errno()) != "EPERM",
        "ptrace": libc.ptrace(PTRACE_SEIZE, pid, None, None) == 0,
    }
    return [way for way, is_open in ways.items() if is_open]


def test_the_command_cannot_trace_jailds_processes_or_take_their_descriptors(jail):
    def inside():
        if not (child := os.fork()):
            signal.pause()
        pause(len(intrusions(child)))
        return [intrusions(int(pid)) for pid in input().split()]

    running = jail.start(inside)
    assert running.hear() == 6
    running.resume()
    running.stdin.write(" ".join(str(running.pid_of(name)) for name in PROCESSES).encode() + b"\n")
    assert running.result() == [[], [], []]


@pytest.mark.parametrize("name, word", [("jaild-gate", "gate"), ("nsbridge", "bridge")])
def test_the_jail_ends_with_125_if_the_gate_or_the_bridge_dies(jail, name, word):
    running = jail.start("setsid sleep 600 & echo 0; wait")
    running.hear()
    everyone = Watch(descendants(running.pid))
    os.kill(running.pid_of(name), signal.SIGKILL)
    done = running.finish(may_fail=True)
    assert done.status == FAILED and f"lost the {word}" in done.stderr
    wait_until(everyone.all_ended)


def test_what_survives_all_three_processes_can_connect_nowhere(jail, echo, folder, keep):
    def inside(port):
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
        if os.fork():
            os.wait()
        os.setsid()
        pause(attempt(port))
        return attempt(port), outcome(socket.socket(socket.AF_UNIX).connect, "s")

    server = keep(bind_unix(folder / "s"))
    running = jail.start(inside, echo.port, allow=[echo.rule], cwd=folder)
    assert running.hear() == "ok"
    pids = [running.pid_of(name) for name in reversed(PROCESSES)]
    three = Watch(pids)
    for pid in pids:  # Any one of them that ran would end the jail.
        os.kill(pid, signal.SIGSTOP)
        wait_until(lambda: status_of(pid)["State"].startswith("T"))
    for pid in reversed(pids):
        outcome(os.kill, pid, signal.SIGKILL)
    wait_until(three.all_ended)
    running.resume()
    assert running.hear() == ("ENOSYS", "ENOSYS")
    assert echo.connections() == 1 and not is_readable(server)
