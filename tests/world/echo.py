"""A small server that records what it saw."""
import contextlib
import socket
import threading

from world.net import dial, exchange, listen, port_of


class Echo:
    """Sends back every byte, after an optional greeting, and counts connections."""

    def __init__(self, port, host="127.0.0.1", greeting=""):
        self._listener = listen(port, host)
        self._greeting = greeting.encode()
        self._accepted = 0
        self.host = host
        self.port = port_of(self._listener)
        self.rule = f"localhost:{self.port}"
        self._thread = threading.Thread(target=self._accept, daemon=True)
        self._thread.start()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                peer, _ = self._listener.accept()
                self._accepted += 1
                threading.Thread(target=self._serve, args=(peer,), daemon=True).start()

    def _serve(self, peer):
        with peer, contextlib.suppress(OSError):
            peer.sendall(self._greeting)
            while data := peer.recv(1 << 16):
                peer.sendall(data)

    def connections(self):
        """How many clients have connected. A round trip of its own first drains the accept queue."""
        exchange(dial(self.port, self.host), "")
        self._accepted -= 1
        return self._accepted

    def close(self):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._thread.join()
        self._listener.close()
