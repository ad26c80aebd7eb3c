"""A second network namespace that plays the internet. A veth pair joins it to the world; it has no other way out."""
import contextlib
import ctypes
import os
import subprocess

CLONE_NEWNET = 0x40000000

HOST, HOST6, HOST_PRIVATE = "192.0.2.1", "2001:db8::1", "10.77.0.1"  # The world's own end of the pair.
WEB, WEB6, OTHER, PRIVATE = "192.0.2.10", "2001:db8::10", "192.0.2.11", "10.77.0.10"
DNS, DNS6, CLUSTER_DNS = "192.0.2.53", "2001:db8::53", "10.77.0.53"
PROXY = "192.0.2.80"
BEYOND = "203.0.113.10"  # The world has no route to it; the company proxy has.
SILENT, SILENT6 = "192.0.2.99", "2001:db8::99"  # Packets to these vanish.
MORE_SILENT = [f"192.0.2.{number}" for number in range(100, 106)]

_libc = ctypes.CDLL(None, use_errno=True)


def _check(result):
    if result:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


def _ip(*commands):
    subprocess.run(["ip", "-batch", "-"], input="\n".join(commands), text=True, check=True)


def _raise_link(device, addresses):
    _ip(f"link set {device} addrgenmode none", f"link set {device} up",
        *(f"address add {address}/{'64 nodad' if ':' in address else 24} dev {device}" for address in addresses))


class Internet:
    def __init__(self):
        self._home = os.open("/proc/thread-self/ns/net", os.O_RDONLY)
        _check(_libc.unshare(CLONE_NEWNET))
        self._away = os.open("/proc/thread-self/ns/net", os.O_RDONLY)
        with self.entered():
            _ip("link set lo up", f"link add far type veth peer name near netns /proc/{os.getpid()}/fd/{self._home}")
            _raise_link("far", [WEB, WEB6, OTHER, PRIVATE, DNS, DNS6, CLUSTER_DNS, PROXY, BEYOND])
            with open("/proc/sys/net/ipv4/ip_unprivileged_port_start", "w") as setting:
                setting.write("0")  # The servers run as the ordinary user.
        _raise_link("near", [HOST, HOST6, HOST_PRIVATE])
        _ip(*(f"neighbour add {address} lladdr 02:00:00:00:00:99 dev near"
              for address in (SILENT, SILENT6, *MORE_SILENT)))

    @contextlib.contextmanager
    def entered(self):
        """Sockets, threads and processes that are made in this block live in the internet."""
        _check(_libc.setns(self._away, CLONE_NEWNET))
        try:
            yield
        finally:
            _check(_libc.setns(self._home, CLONE_NEWNET))

    @contextlib.contextmanager
    def hosting(self, service):
        """Enters a service's context manager in the internet."""
        with contextlib.ExitStack() as stack:
            with self.entered():
                started = stack.enter_context(service)
            yield started

    def close(self):
        _ip("link delete near")
        os.close(self._away)
        os.close(self._home)
