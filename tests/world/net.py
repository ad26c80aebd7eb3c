"""Socket helpers that work on both sides of the jail's wall."""
import ctypes
import errno
import itertools
import os
import select
import socket
import struct
import time

DEADLINE = 30  # Seconds. It only turns a hang into a failure.
LONG_DEADLINE = 900  # Seconds, in place of a test's usual limit: a busy machine takes minutes over 100,000 connects.
_libc = ctypes.CDLL(None, use_errno=True)
_ports = itertools.count(20000)


def wait_until(condition):
    """Polls for a state that has no event to wait on, and returns the condition's value."""
    end = time.monotonic() + DEADLINE
    while not (value := condition()):
        if time.monotonic() > end:
            raise TimeoutError(f"{condition} never held")
        time.sleep(0.005)
    return value


def unused_port():
    """A port below the ephemeral range that this process has not handed out before."""
    return next(_ports)


def tcp_socket(host="127.0.0.1"):
    return socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET)


def listen(port, host="127.0.0.1", backlog=1024):
    """A listener in the address's own family only."""
    return socket.create_server((host, port), backlog=backlog,
                                family=socket.AF_INET6 if ":" in host else socket.AF_INET)


def bind_unix(path, kind=socket.SOCK_STREAM, mode=0o777):
    """A unix socket at that path or abstract name, which listens unless it takes datagrams."""
    sock = socket.socket(socket.AF_UNIX, kind)
    sock.bind(str(path))
    if not str(path).startswith("\0"):
        os.chmod(path, mode)
    if kind != socket.SOCK_DGRAM:
        sock.listen()
    return sock


def dial(port, host="127.0.0.1"):
    return socket.create_connection((host, port))


def port_of(sock):
    return sock.getsockname()[1]


def error_name(number):
    return errno.errorcode[number] if number else "ok"


def outcome(action, *args):
    """"ok", or the name of the errno that the action raised."""
    try:
        action(*args)
    except OSError as error:
        return error_name(error.errno)
    return "ok"


def connect_once(sock, address):
    """The outcome of one connect() to an IPv4 (address, port) or a path. Python's own would hide EINTR."""
    if isinstance(address, str):
        raw = struct.pack("H", socket.AF_UNIX) + address.encode()
    else:
        raw = struct.pack("H", socket.AF_INET) + struct.pack("!H4s8x", address[1], socket.inet_aton(address[0]))
    return error_name(_libc.connect(sock.fileno(), raw, len(raw)) and ctypes.get_errno())


def is_readable(sock):
    return bool(select.select([sock], [], [], 0)[0])


def is_writable(sock):
    return bool(select.select([], [sock], [], 0)[1])


def finish_connect(sock):
    select.select([], [sock], [])
    return error_name(sock.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR))


def attempt(port, host="127.0.0.1", blocking=True):
    """The final outcome of one connect."""
    with tcp_socket(host) as sock:
        sock.setblocking(blocking)
        result = outcome(sock.connect, (host, port))
        return finish_connect(sock) if result == "EINPROGRESS" else result


def read_all(sock):
    return b"".join(iter(lambda: sock.recv(1 << 20), b""))


def exchange(sock, text):
    """Sends the text, half-closes, and returns the whole reply."""
    with sock:
        sock.setblocking(True)
        sock.sendall(text.encode())
        sock.shutdown(socket.SHUT_WR)
        return read_all(sock).decode()


def reset(sock):
    sock.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    sock.close()


def full_listener(port):
    """A listener that drops every SYN until one connection is accepted."""
    listener = listen(port, backlog=0)
    dial(port).close()
    select.select([listener], [], [])
    return listener


def count_dialling(port, pid=None):
    """How many SYNs to the port are unanswered, in the network namespace of that process or of this one."""
    with open(f"/proc/{pid or os.getpid()}/net/tcp") as table:
        return sum(row[2].endswith(f":{port:04X}") and row[3] == "02" for row in map(str.split, table))


def is_dialling(port, pid=None):
    return count_dialling(port, pid) > 0
