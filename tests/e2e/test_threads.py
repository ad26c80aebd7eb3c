"""Threads that the gate cannot reach through their main thread, which is the only way before Linux 6.9."""
import ctypes
import errno
import os
import socket
import threading
from pathlib import Path

import pytest

from world.net import attempt, bind_unix, dial, exchange, finish_connect, is_readable, outcome, tcp_socket, wait_until
from world.prefixes import refusing
from world.remote import python
from world.talk import tell

CLONE_FILES, PIDFD_THREAD = 0x400, os.O_EXCL
KERNELS = {"this kernel": [], "no pidfd for threads": refusing("pidfd_open", errno.EINVAL, {1: PIDFD_THREAD})}


def after_the_main_thread(work):
    def outlive():
        wait_until(lambda: "Z (zombie)" in Path(f"/proc/{os.getpid()}/status").read_text())
        tell(work())
        os._exit(0)

    threading.Thread(target=outlive).start()
    ctypes.CDLL(None).pthread_exit(None)


def connect_every_way(up, denied):
    slow, udp = tcp_socket(), socket.socket(type=socket.SOCK_DGRAM)
    slow.setblocking(False)
    slow.connect_ex(("127.0.0.1", up))
    connected = dial(up)
    return {
        "again": outcome(connected.connect, ("127.0.0.1", up)), "blocking": exchange(connected, "hello"),
        "non-blocking": (finish_connect(slow), os.get_blocking(slow.fileno()), slow.get_inheritable()),
        "denied": attempt(denied), "udp": outcome(udp.connect, ("127.0.0.1", 9)),
        "unix": [outcome(socket.socket(socket.AF_UNIX).connect, name) for name in ("open", "shut")]}


@pytest.mark.parametrize("kernel", KERNELS)
def test_a_program_whose_main_thread_has_exited_connects(user_jail, serve, folder, keep, kernel):
    def inside(up, denied):
        after_the_main_thread(lambda: connect_every_way(up, denied))

    up, denied = serve(), serve()
    servers = [keep(bind_unix(folder / name)) for name in ("open", "shut")]
    assert user_jail.call(inside, up.port, denied.port, allow=[up.rule, f"unix:{folder}/open"], cwd=folder,
                          prefix=KERNELS[kernel]) == {
        "again": "EISCONN", "blocking": "hello", "non-blocking": ("ok", False, False), "denied": "EACCES", "udp": "ok",
        "unix": ["ok", "EACCES"]}
    assert (up.connections(), denied.connections(), *map(is_readable, servers)) == (2, 0, True, False)


@pytest.mark.parametrize("kernel", KERNELS)
def test_a_thread_with_descriptors_of_its_own_connects_its_own_socket(user_jail, echo, kernel):
    def inside(port):
        def apart():
            ctypes.CDLL(None).unshare(CLONE_FILES)
            os.dup2(tcp_socket().detach(), mains.fileno())
            mains.connect(("127.0.0.1", port))
            results.append(outcome(mains.getpeername))

        mains, results = tcp_socket(), []
        thread = threading.Thread(target=apart)
        thread.start()
        thread.join()
        return results + [outcome(mains.getpeername)]

    assert user_jail.call(inside, echo.port, allow=[echo.rule], prefix=KERNELS[kernel]) == ["ok", "ENOTCONN"]


@pytest.mark.parametrize("kernel", KERNELS)
def test_such_a_thread_does_not_leave_a_nested_network_namespace(user_jail, echo, kernel):
    def inside(port):
        after_the_main_thread(lambda: attempt(port))

    command = ["unshare", "--map-current-user", "--net", *python(inside, echo.port)]
    assert user_jail.call(command, allow=[echo.rule], prefix=KERNELS[kernel]) in ("ENETUNREACH", "ENOTSUP")
    assert echo.connections() == 0
