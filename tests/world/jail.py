"""Starts jaild, talks to the command inside, and lets no sanitizer report pass."""
import ast
import os
import re
import select
import subprocess
import tempfile
from collections import namedtuple
from pathlib import Path

from world import JAILD, SCRATCH, identity
from world.net import wait_until
from world.remote import python

Result = namedtuple("Result", "status stdout stderr")
FAILED = 125
PROCESSES = ["jaild", "jaild-gate", "nsbridge"]
COMMON_OPTIONS = []  # Given to every jail.


def assert_no_sanitizer_report(text):
    assert not re.search(r"Sanitizer|runtime error:", text), text


def argument_list(command, *args):
    """For an argument list, a shell script, or a Python function with its arguments."""
    if callable(command):
        command = python(command, *args)
    elif isinstance(command, str):
        command = ["bash", "-c", command, "bash", *args]
    return list(map(str, command))


def rule_options(allow, deny):
    return [word for flag, given in (("--allow", allow), ("--deny", deny)) for rule in given for word in (flag, rule)]


def command_line(command, *args, allow=(), deny=(), options=()):
    """`jaild run` for what argument_list() takes."""
    return [JAILD, "run", *rule_options(allow, deny), *COMMON_OPTIONS, *options, "--", *argument_list(command, *args)]


def status_of(pid):
    return dict(map(str.strip, row.split(":", 1)) for row in Path(f"/proc/{pid}/status").read_text().splitlines())


def descendants(pid):
    """The process and all below it, as {pid: name}."""
    children = {}
    for entry in Path("/proc").glob("[0-9]*"):
        try:
            name, _, rest = (entry / "stat").read_text(errors="replace").partition("(")[2].rpartition(")")
        except OSError:
            continue
        children.setdefault(int(rest.split()[1]), {})[int(entry.name)] = name
    found = {pid: Path(f"/proc/{pid}/comm").read_text().strip()}
    queue = [pid]
    for parent in queue:
        found.update(children.get(parent, {}))
        queue.extend(children.get(parent, {}))
    return found


class Jail(subprocess.Popen):
    """A running jaild, or a program that runs it, in a session of its own."""

    def __init__(self, argv, user, env=None, **popen):
        self._errors = tempfile.TemporaryFile("a+b")
        defaults = dict(stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=self._errors, cwd=SCRATCH,
                        start_new_session=True, bufsize=0, env={**os.environ, **(env or {})})
        super().__init__(argv, **{**defaults, **identity(user), **popen})

    def stderr_so_far(self):
        """What has reached stderr so far."""
        return os.pread(self._errors.fileno(), 1 << 24, 0).decode(errors="backslashreplace")

    def hear(self):
        """The next value that the command tells."""
        line = self.stdout.readline()
        assert line, f"the command ended with status {self.wait()}:\n{self.stderr_so_far()}"
        return ast.literal_eval(line.decode())

    def resume(self):
        self.stdin.write(b"\n")

    def finish(self, stdin=None, may_fail=False):
        """Waits for the end. Status 125 fails the test unless `may_fail` is set."""
        output = self.communicate(stdin)[0] or b""
        assert may_fail or self.returncode != FAILED, f"jaild failed:\n{self.stderr_so_far()}"
        return Result(self.returncode, output.decode(errors="backslashreplace"), self.stderr_so_far())

    def result(self):
        """The value that a jailed function returns."""
        value = self.hear()
        assert self.finish().status == 0, self.stderr_so_far()
        return value

    def pid_of(self, name):
        pids = []

        def is_unambiguous():  # A child has its parent's name until it has set its own.
            pids[:] = [pid for pid, found in descendants(self.pid).items() if found == name]
            return len(pids) < 2

        wait_until(is_unambiguous)
        [pid] = pids
        return pid

    def close(self):
        """Ends whatever still runs, and returns all that reached stderr."""
        if self.poll() is None:
            for pid in descendants(self.pid):
                try:
                    os.kill(pid, 9)
                except ProcessLookupError:
                    pass
        with self, self._errors:
            return self.stderr_so_far()


class Jails:
    """Starts jails as one user. Closing it ends them and checks their stderr."""

    def __init__(self, user):
        self.user = user
        self._started = []

    def spawn(self, argv, **popen):
        """Starts any argument list."""
        self._started.append(Jail(argv, self.user, **popen))
        return self._started[-1]

    def start(self, command, *args, allow=(), deny=(), options=(), prefix=(), **popen):
        """Starts what command_line() takes. `prefix` is a program that runs jaild."""
        return self.spawn([*prefix, *command_line(command, *args, allow=allow, deny=deny, options=options)], **popen)

    def run(self, *command, **settings):
        return self.start(*command, **settings).finish()

    def call(self, function, *args, **settings):
        return self.start(function, *args, **settings).result()

    def close(self):
        assert_no_sanitizer_report("".join([jail.close() for jail in self._started]))


class Watch:
    """Holds on to processes, so that their end can be seen whatever becomes of their ids."""

    def __init__(self, pids):
        self._handles = []
        for pid in pids:
            try:
                self._handles.append(open(os.pidfd_open(pid), "rb", 0))
            except OSError:  # It may have ended since it was listed. Kernels differ in the errno for that.
                if os.path.exists(f"/proc/{pid}"):
                    raise
        assert self._handles, "none of the processes is left to watch"

    def all_ended(self):
        return len(select.select(self._handles, [], [], 0)[0]) == len(self._handles)
