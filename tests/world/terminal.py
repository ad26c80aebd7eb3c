"""A real pseudo-terminal, with a program as its session leader."""
import contextlib
import fcntl
import os
import re
import select
import struct
import termios

from world.jail import assert_no_sanitizer_report
from world.net import DEADLINE


class Terminal:
    def __init__(self, jails, argv):
        self._master, slave = os.openpty()
        self.transcript = ""
        self._matched = 0
        self.resize(24, 80)
        self.process = jails.spawn(["setsid", "--ctty", *argv], stdin=slave, stdout=slave, stderr=slave,
                                   start_new_session=False, env={"TERM": "dumb", "PS1": "prompt> ", "HISTFILE": ""})
        os.close(slave)

    def modes(self):
        return termios.tcgetattr(self._master)

    def is_raw(self):
        return not self.modes()[3] & termios.ICANON

    def hang_up(self):
        """As when the window is closed."""
        with open(os.devnull) as nothing:
            os.dup2(nothing.fileno(), self._master, inheritable=False)

    def type(self, keys):
        os.write(self._master, keys.encode())

    def resize(self, rows, columns):
        fcntl.ioctl(self._master, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))

    def _read(self, timeout):
        data = b""
        with contextlib.suppress(OSError):  # EIO: nobody holds the other end any more.
            if select.select([self._master], [], [], timeout)[0]:
                data = os.read(self._master, 4096)
        self.transcript += data.decode(errors="backslashreplace")
        return data

    def expect(self, pattern):
        """Waits for output after the last match, and returns the new match."""
        while not (match := re.compile(pattern).search(self.transcript, self._matched)):
            assert self._read(DEADLINE), f"no {pattern!r} in:\n{self.transcript}"
        self._matched = match.end()
        return match

    def close(self):
        while self._read(0):
            pass
        os.close(self._master)
        assert_no_sanitizer_report(self.transcript)
