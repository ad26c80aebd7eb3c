"""`jaild watch` on pipes, and on a terminal whose screen can be read."""
import fcntl
import json
import os
import re
import select
import struct
import termios

from world import JAILD
from world.jail import assert_no_sanitizer_report
from world.net import DEADLINE, wait_until


class Watcher:
    """It is watching once it is made."""

    def __init__(self, jail, options=("--json",), **popen):
        self.process = jail.jails.spawn([JAILD, "watch", *options, jail.name], **popen)
        wait_until(lambda: "watching" in self.process.stderr_so_far() or self.process.poll() is not None)

    def line(self):
        line = self.process.stdout.readline()
        assert line, self.process.stderr_so_far()
        return line.decode("ascii")

    def next(self):
        return json.loads(self.line())

    def question(self):
        """The next one, after any attempts."""
        while (event := self.next())["verdict"] != "ask":
            pass
        return event

    def send(self, data):
        self.process.stdin.write(data)

    def answer(self, question, word):
        self.send(json.dumps({"id": question["id"], "answer": word}).encode() + b"\n")


class Screen:
    """A watch on a terminal. Any control sequence but the few that it needs fails the test."""

    TOKEN = re.compile(r"\x1b\[(\d*)([ABJKm])|([ -~\r\n])")

    def __init__(self, jail, columns=100, env=None):
        self._master, self._slave = os.openpty()
        fcntl.ioctl(self._master, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
        self._columns, self.transcript = columns, ""
        self.first_modes = self.modes()
        self.process = jail.jails.spawn(["setsid", "--ctty", JAILD, "watch", jail.name], stdin=self._slave,
                                        stdout=self._slave, stderr=self._slave, start_new_session=False,
                                        env={"TERM": "xterm", **(env or {})})
        self.await_rows("jaild: watching .*")

    def modes(self):
        return termios.tcgetattr(self._slave)

    def type(self, keys):
        os.write(self._master, keys.encode())

    def rows(self):
        """What a terminal with an endless history would show."""
        rows, row, column = {}, 0, 0
        text = re.sub(r"\x1b(\[\d*)?$", "", self.transcript)
        assert not self.TOKEN.sub("", text), repr(text)
        for count, command, letter in self.TOKEN.findall(text):
            if command in ("A", "B"):
                row += int(count) * (1 if command == "B" else -1)
            elif command in ("J", "K"):
                rows = {number: shown for number, shown in rows.items() if command == "K" or number <= row}
                rows[row] = rows.get(row, "")[:column]
            elif letter == "\r":
                column = 0
            elif letter == "\n":
                row += 1
            elif letter:
                if column == self._columns:
                    row, column = row + 1, 0
                shown = rows.get(row, "").ljust(column)
                rows[row] = shown[:column] + letter + shown[column + 1:]
                column += 1
        return [shown.rstrip() for _, shown in sorted(rows.items()) if shown.strip()]

    def await_rows(self, *patterns):
        """Waits until the screen ends in rows that match these."""
        while not (len(rows := self.rows()) >= len(patterns) and
                   all(map(re.fullmatch, patterns, rows[-len(patterns):]))):
            assert select.select([self._master], [], [], DEADLINE)[0], f"no {patterns} in {rows}"
            self.transcript += os.read(self._master, 1 << 16).decode("latin-1")
        return rows

    def close(self):
        while select.select([self._master], [], [], 0)[0]:
            self.transcript += os.read(self._master, 1 << 16).decode("latin-1")
        os.close(self._master)
        os.close(self._slave)
        assert_no_sanitizer_report(self.transcript)
