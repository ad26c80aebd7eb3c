"""What the command's filter refuses outright, each with the errno of a kernel that lacks the feature."""
import ctypes
import errno
import fcntl
import os
import platform
import socket
import termios

import pytest

from programs import compiled
from world.net import dial, error_name, exchange, is_readable, outcome, tcp_socket
from world.remote import python

SOCKET, SECCOMP = {"x86_64": (41, 317), "aarch64": (198, 277)}[platform.machine()]
IO_URING_CALLS = [425, 426, 427]
UNSUPPORTED = error_name(errno.EOPNOTSUPP)
UPPER_HALF = 1 << 32  # The kernel ignores it in an int, and a careless filter would not.


def system_calls(*calls):
    """The outcome of each (number, argument...)."""
    libc = ctypes.CDLL(None, use_errno=True)
    return [error_name(libc.syscall(*map(ctypes.c_long, call)) < 0 and ctypes.get_errno()) for call in calls]


def test_only_four_socket_families_exist(jail):
    kept = [socket.AF_UNIX, socket.AF_INET, socket.AF_INET6, socket.AF_NETLINK]
    kinds = {family: socket.SOCK_DGRAM if family == socket.AF_NETLINK else socket.SOCK_STREAM for family in range(64)}
    assert jail.call(system_calls, *[(SOCKET, family, int(kind), 0) for family, kind in kinds.items()]) == [
        "ok" if family in kept else "EAFNOSUPPORT" for family in kinds]


def test_only_plain_socket_types_and_protocols_exist(jail):
    mptcp, udplite, sock_diag, audit = 262, 136, 4, 9
    expected = {
        (socket.AF_NETLINK, socket.SOCK_RAW, socket.NETLINK_ROUTE): "ok",
        (socket.AF_NETLINK, socket.SOCK_RAW, sock_diag): "ok",
        (socket.AF_NETLINK, socket.SOCK_RAW, audit): "EPROTONOSUPPORT",
        (socket.AF_NETLINK, socket.SOCK_RAW, socket.NETLINK_USERSOCK): "EPROTONOSUPPORT",
        (socket.AF_UNIX, socket.SOCK_SEQPACKET, 0): "ok",
        (socket.AF_UNIX, socket.SOCK_DGRAM | socket.SOCK_CLOEXEC, 0): "EACCES",
        (socket.AF_UNIX, socket.SOCK_DGRAM | UPPER_HALF, 0): "EACCES",
        (socket.AF_UNIX | UPPER_HALF, socket.SOCK_DGRAM, 0): "EAFNOSUPPORT",
    }
    for family in socket.AF_INET, socket.AF_INET6:
        expected.update({
            (family, socket.SOCK_STREAM | socket.SOCK_NONBLOCK, socket.IPPROTO_TCP): "ok",
            (family, socket.SOCK_DGRAM, socket.IPPROTO_UDP): "ok",
            (family, socket.SOCK_STREAM, mptcp): "EPROTONOSUPPORT",
            (family, socket.SOCK_STREAM, socket.IPPROTO_SCTP): "EPROTONOSUPPORT",
            (family, socket.SOCK_DGRAM, udplite): "EPROTONOSUPPORT",
            (family, socket.SOCK_SEQPACKET, 0): "ESOCKTNOSUPPORT",
            (family, socket.SOCK_RAW, socket.IPPROTO_TCP): "EPERM",
        })
    results = jail.call(system_calls, *[(SOCKET, *map(int, arguments)) for arguments in expected])
    assert dict(zip(expected, results)) == expected


def test_io_uring_does_not_exist(jail):
    assert jail.call(system_calls, *[(number, -1, 0, 0, 0, 0, 0) for number in IO_URING_CALLS]) == ["ENOSYS"] * 3


def test_the_command_cannot_install_a_listener_of_its_own(jail):
    set_filter, new_listener = 1, 8
    calls = [(SECCOMP, set_filter, flags, 0) for flags in (0, new_listener, new_listener | UPPER_HALF)]
    assert jail.call(system_calls, *calls) == ["EFAULT", "EBUSY", "EBUSY"]


def test_a_send_cannot_stand_in_for_a_connect(jail, echo):
    def inside(port):
        to, sock = ("127.0.0.1", port), tcp_socket()
        libc = ctypes.CDLL(None, use_errno=True)
        refusals = [outcome(sock.sendto, b"x", socket.MSG_FASTOPEN, to),
                    outcome(sock.sendmsg, [b"x"], [], socket.MSG_FASTOPEN, to),
                    error_name(libc.sendmmsg(sock.fileno(), None, 0, socket.MSG_FASTOPEN) and ctypes.get_errno())]
        return refusals, exchange(dial(port), "fallback")

    assert jail.call(inside, echo.port, allow=[echo.rule]) == ([UNSUPPORTED] * 3, "fallback")
    assert echo.connections() == 1


def test_a_kept_socket_cannot_connect_by_sending(jail, listener, port, keep):
    def inside(fd, port):
        return outcome(socket.socket(fileno=fd).sendto, b"x", socket.MSG_FASTOPEN, ("127.0.0.1", port))

    fd = keep(tcp_socket()).fileno()
    assert jail.call(inside, fd, port, options=["--keep-fd", str(fd)], pass_fds=[fd]) == UNSUPPORTED
    assert not is_readable(listener)


def test_input_cannot_be_pushed_into_the_terminal(terminal):
    def inside():
        libc = ctypes.CDLL(None, use_errno=True)
        # A kernel may refuse this itself. But of a pipe it would say ENOTTY, so there EIO is the filter's.
        results = {error_name(libc.ioctl(fd, ctypes.c_ulong(request), b"\n") and ctypes.get_errno())
                   for fd in (0, os.pipe()[0])
                   for request in (termios.TIOCSTI, termios.TIOCSTI | UPPER_HALF, termios.TIOCLINUX)}
        return results, fcntl.ioctl(0, termios.FIONREAD, bytes(4)) == bytes(4)

    assert terminal(["jaild", "run", "--", *python(inside)]).expect(r"\(.*\)")[0] == "({'EIO'}, True)"


if platform.machine() == "x86_64":  # On arm64 it would take a 32-bit compiler, and many processors lack the ABI.
    @pytest.mark.parametrize("allow", [[], ["unix:*"]])
    def test_a_foreign_abi_has_no_socket_calls(jail, allow):
        outside = jail.spawn([compiled("foreign_abi")]).result()
        assert outside["connect"] == "EBADF"
        assert jail.call([compiled("foreign_abi")], allow=allow) == {
            name: "EBADF" if name == "close" else "ENOSYS" for name in outside}
