"""Whose stderr gets a denial's line, and how often. test_denial_line.py has the line itself."""
import fcntl
import os
import re
import signal
import socket
import termios
from concurrent import futures
from pathlib import Path

import pytest

from world.files import Workspace, denied
from world.jail import command_line
from world.named import Named
from world.net import attempt, bind_unix, dial, exchange, is_readable, read_all, wait_until
from world.routes import ROUTES, fetch
from world.talk import pause
from world.terminal import Terminal

CALLER = ["--report-to", "caller"]
HIDE = ["--hide-host-ports"]  # Any port is then denied, so a test of lines needs no server on each.
PER_PROCESS, IN_ALL, WAITING = 20, 200, 64
MORE_THAN_MAY_WAIT = [list(range(1000, 1000 + PER_PROCESS))] * (WAITING // PER_PROCESS + 1)
DENIED, KILLED = 123, -9


def ports_in(text):
    return [int(port) for port in re.findall(r"^jaild: denied localhost:(\d+) to ", text, re.MULTILINE)]


def counted_in(text):
    return sum(map(int, re.findall(r"^jaild: denied (\d+) more destination", text, re.MULTILINE)))


def try_ports(ports):
    return {attempt(port) for port in ports}


def try_in_children(groups):
    """Each group of ports is tried by a new process."""
    for ports in groups:
        if os.fork() == 0:
            try_ports(ports)
            os._exit(0)
        os.wait()


def obey():
    """Tries the ports of each line of stdin, in a new process for each group between commas."""
    pause()
    for line in open(0):
        try_in_children([list(map(int, group.split())) for group in line.split(",")])
        print(repr("done"), flush=True)


class Exec:
    """A command in a named jail that is denied when the test says so."""

    def __init__(self, jail):
        self.running = jail.start(obey)
        assert self.running.hear() == "ready"
        self.running.resume()

    def tries(self, *groups):
        self.running.stdin.write(",".join(" ".join(map(str, group)) for group in groups).encode() + b"\n")
        assert self.running.hear() == "done"


@pytest.fixture
def start(user_jail, keep):
    return lambda *options: keep(Named(user_jail, options=[*HIDE, *options]))


def test_a_second_process_is_told_again(user_jail, echo):
    done = user_jail.run("nc -z localhost $1; nc -z localhost $1", echo.port)
    assert ports_in(done.stderr) == [echo.port] * 2 and echo.connections() == 0


@pytest.mark.slow
def test_a_process_that_has_reached_its_cap_gets_a_count_and_is_later_told_again(user_jail):
    def inside(ports):
        while not is_readable(0):
            try_ports(ports)

    ports = list(range(1000, 1000 + PER_PROCESS + 5))
    running = user_jail.start(inside, ports, options=HIDE)
    wait_until(lambda: len(ports_in(text := running.stderr_so_far())) > PER_PROCESS and counted_in(text))
    assert ports_in(running.finish(b"\n").stderr)[:PER_PROCESS] == ports[:PER_PROCESS]


def test_a_process_at_its_cap_does_not_silence_the_next(user_jail):
    done = user_jail.run(try_in_children, [list(range(1000, 1030)), [2000]], options=HIDE)
    assert ports_in(done.stderr) == [*range(1000, 1000 + PER_PROCESS), 2000] and counted_in(done.stderr) == 10


def test_many_processes_share_a_cap_and_the_rest_are_counted(user_jail):
    groups = [list(range(first, first + 10)) for first in range(1000, 1300, 10)]
    errors = user_jail.run(try_in_children, groups, options=HIDE).stderr
    assert ports_in(errors)[:IN_ALL] == list(range(1000, 1000 + IN_ALL))
    assert counted_in(errors) == 300 - len(ports_in(errors)) > 0


def fetch_with_own_stderr(route, host, port):
    reader, writer = os.pipe()
    os.dup2(writer, 2)
    return fetch(route, host, port), wait_until(lambda: is_readable(reader)) and os.read(reader, 4096).decode()


@pytest.mark.parametrize("route", ROUTES)
def test_the_caller_alone_hears_on_every_route(jail, origins, port, route):
    done = jail.run(fetch_with_own_stderr, route, "other.test", port, options=CALLER)
    line = f"jaild: denied other.test:{port} to python3; to allow it: --allow other.test:{port}\n"
    assert done == (0, f"{('denied', line)}\n", "")
    assert not any(origin.connections() for origin in origins.values())


def test_the_caller_hears_of_a_unix_socket_and_of_a_refused_datagram_socket(user_jail, folder, keep):
    server = keep(bind_unix(folder / "socket"))
    done = user_jail.run("nc -zU $1 2>&1; logger -d -u $1 text 2>&1 | cat", folder / "socket", options=CALLER)
    assert f"jaild: denied unix:{folder}/socket to nc; " in done.stdout and not is_readable(server)
    assert "jaild: logger got no unix datagram socket" in done.stdout + done.stderr
    assert "jaild: denied" not in done.stderr


def test_the_caller_hears_of_a_denied_write(user_jail, folder):
    work = Workspace(user_jail, folder)
    done = work.run("touch made ../outside/new 2>&1", options=CALLER)
    assert denied(done.stdout) == [f"{work.outside}/new"] and done.stderr == ""
    assert (os.listdir(work.project), os.listdir(work.outside)) == (["made"], [])


def test_by_default_jaild_hears_and_the_caller_does_not(user_jail, echo):
    for options in [], ["--report-to", "jaild"]:
        done = user_jail.run("nc -z localhost $1 2>&1", echo.port, options=options)
        assert (done.stdout, ports_in(done.stderr)) == ("", [echo.port])
    assert user_jail.run("nc -z localhost $1 2>&1", echo.port, options=[*CALLER, "-q"]) == (1, "", "")


def test_the_caller_hears_when_it_runs_as_another_user(root_jail, echo):
    done = root_jail.run("nc -z localhost $1 2>&1 | cat", echo.port, options=[*CALLER, "--user", "tester"])
    assert (ports_in(done.stdout), done.stderr) == ([echo.port], "")


@pytest.mark.parametrize("flags", [0, os.O_APPEND, os.O_NONBLOCK], ids=["plain", "append", "non-blocking"])
def test_a_file_gets_the_line_at_the_callers_position_and_keeps_its_flags(user_jail, folder, echo, flags):
    def inside(port, flags):
        os.dup2(os.open("errors", os.O_WRONLY | os.O_CREAT | flags), 2)
        before = fcntl.fcntl(2, fcntl.F_GETFL)
        os.write(2, b"before\n")
        os.rename("errors", "moved")
        attempt(port)
        wait_until(lambda: os.lseek(2, 0, os.SEEK_CUR) > len("before\n"))
        os.write(2, b"after\n")
        return fcntl.fcntl(2, fcntl.F_GETFL) == before

    assert user_jail.run(inside, echo.port, flags, options=CALLER, cwd=folder) == (0, "True\n", "")
    before, line, after = (folder / "moved").read_text().splitlines()
    assert (before, ports_in(line), after) == ("before", [echo.port], "after") and os.listdir(folder) == ["moved"]


def test_a_terminal_gets_the_line(user_jail, keep, echo):
    argv = command_line("nc -z localhost $1 2>/dev/tty; read", echo.port, options=CALLER)
    keep(Terminal(user_jail, ["sh", "-c", 'exec "$@" 2>/dev/null', "sh", *argv])).expect(f"denied {echo.rule} to nc")


def test_a_stream_socket_gets_the_line(user_jail, echo):
    def inside(port):
        ours, theirs = socket.socketpair()
        os.dup2(theirs.fileno(), 2)
        theirs.close()
        attempt(port)
        os.close(2)
        return read_all(ours).decode()

    assert ports_in(user_jail.call(inside, echo.port, options=CALLER)) == [echo.port]


def test_dev_null_loses_the_line_and_a_closed_stderr_leaves_it_to_jaild(user_jail, echo):
    def inside(port):
        with socket.socket() as sock:  # Made first, or it would become descriptor 2.
            os.close(2)
            return sock.connect_ex(("127.0.0.1", port)) != 0

    assert user_jail.run("nc -z localhost $1 2>/dev/null", echo.port, options=CALLER) == (1, "", "")
    done = user_jail.run(inside, echo.port, options=CALLER)
    assert (done.stdout, ports_in(done.stderr)) == ("True\n", [echo.port])


def test_a_file_under_proc_or_one_that_is_open_for_reading_is_not_written(jail, folder, echo):
    def inside(port):
        for path, flags in ("/proc/self/comm", os.O_WRONLY), ("errors", os.O_RDONLY | os.O_CREAT):
            if os.fork() == 0:
                os.dup2(os.open(path, flags), 2)
                attempt(port)
                pause(Path("/proc/self/comm").read_text())
                os._exit(0)
            os.wait()

    running = jail.start(inside, echo.port, options=CALLER, cwd=folder)
    assert running.hear() == "python3\n"
    running.resume()
    assert running.hear() == "python3\n"
    assert running.finish(b"\n").status == 0 and (folder / "errors").read_text() == ""


def test_a_set_user_id_file_is_not_written(jail, folder, echo):
    script = ": >plain; : >special; chmod u+s special; for name in special plain; do nc -z localhost $1 2>>$name; done"
    jail.run(script, echo.port, options=CALLER, cwd=folder)
    assert [ports_in((folder / name).read_text()) for name in ("special", "plain")] == [[], [echo.port]]


def fill_stderr():
    reader, writer = os.pipe()
    os.write(writer, bytes(fcntl.fcntl(writer, fcntl.F_GETPIPE_SZ)))
    os.dup2(writer, 2)
    return reader


def test_a_full_pipe_stalls_no_traffic_and_takes_no_line_from_another_caller(user_jail, echo):
    def inside(up, groups):
        fill_stderr()
        try_in_children(groups)
        is_blocking = os.get_blocking(2)
        return is_blocking, exchange(dial(up), "flowing"), fetch_with_own_stderr("socket", "127.0.0.1", 2000)[1]

    *state, heard = user_jail.call(inside, echo.port, MORE_THAN_MAY_WAIT, allow=[echo.rule], options=[*CALLER, *HIDE])
    assert (state, ports_in(heard)) == ([True, "flowing"], [2000])


def test_a_stopped_terminal_stalls_no_traffic_and_gets_the_line_when_it_goes_on(user_jail, echo):
    def inside(up):
        screen, terminal = os.openpty()
        os.dup2(terminal, 2)
        termios.tcflow(2, termios.TCOOFF)
        state = attempt(2000), exchange(dial(up), "flowing"), is_readable(screen), os.get_blocking(2)
        termios.tcflow(2, termios.TCOON)
        return state, open(screen).readline()

    state, heard = user_jail.call(inside, echo.port, allow=[echo.rule], options=[*CALLER, *HIDE])
    assert (state, ports_in(heard)) == (("EACCES", "flowing", False, True), [2000])


def test_a_full_pipe_gets_the_line_once_it_is_read(user_jail, echo):
    def inside(port):
        reader = fill_stderr()
        attempt(port)
        os.closerange(reader + 1, 100)
        os.close(2)
        return open(reader).read().lstrip("\0")

    assert ports_in(user_jail.call(inside, echo.port, options=CALLER)) == [echo.port]


def test_a_pipe_with_no_reader_ends_neither_the_jail_nor_the_caller(user_jail, serve):
    def inside(denied_port, up):
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
        os.close(fill_stderr())
        return attempt(denied_port), exchange(dial(up), "flowing")

    down, up = serve(), serve()
    assert user_jail.call(inside, down.port, up.port, allow=[up.rule], options=CALLER) == ("EACCES", "flowing")


@pytest.mark.parametrize("options", [[], CALLER], ids=["jaild", "caller"])
def test_each_of_two_execs_hears_only_its_own_lines_and_its_own_count(start, options):
    jail = start(*options)
    first, second = Exec(jail), Exec(jail)
    first.tries(range(1000, 1000 + PER_PROCESS + 3))
    second.tries(range(2000, 2000 + PER_PROCESS + 4))
    heard = [one.running.finish().stderr for one in (first, second)]
    assert [ports_in(text) for text in heard] == [list(range(low, low + PER_PROCESS)) for low in (1000, 2000)]
    assert [counted_in(text) for text in heard] == [3, 4]


def test_a_noisy_exec_does_not_silence_another(start):
    jail = start()
    noisy = Exec(jail)
    noisy.tries(*[range(1000, 1000 + PER_PROCESS)] * (IN_ALL // PER_PROCESS + 1))
    assert jail.run("nc -z localhost 2000").stderr == (
        f"jaild: denied localhost:2000 to nc; to allow it from outside the jail: jaild allow {jail.name} "
        "localhost:2000\n")


@pytest.mark.parametrize("route", ROUTES)
def test_an_exec_hears_and_fails_on_every_route_and_a_bystander_does_not(start, echo, route):
    def inside(route, port):
        return fetch(route, "127.0.0.1", port)

    jail = start("--on-deny", "fail")
    bystander = Exec(jail)
    done = jail.run(inside, route, echo.port)
    assert (done.status, done.stdout, ports_in(done.stderr)) == (DENIED, "'denied'\n", [echo.port])
    assert bystander.running.finish()[::2] == (0, "") and jail.run(["true"]) == (0, "", "")
    assert echo.connections() == 0


def try_in_a_thread(port):
    return futures.ThreadPoolExecutor().submit(attempt, port).result()


@pytest.mark.parametrize("options", [[], CALLER], ids=["jaild", "caller"])
@pytest.mark.parametrize("command", [
    try_in_a_thread, "unshare -Upf nc -z localhost $1", "setsid -w nc -z localhost $1",
    "mkfifo go; ({ read <go; nc -z localhost $1; } &) | { echo >go; cat; }",
], ids=["thread", "pid namespace", "session", "orphan"])
def test_an_exec_answers_for_all_that_its_command_starts(start, folder, command, options):
    jail = start("--on-deny", "fail", *options)
    bystander = Exec(jail)
    done = jail.run(command, 2000, cwd=folder)
    assert (done.status, ports_in(done.stderr)) == (DENIED, [2000]), done.stderr
    assert bystander.running.finish()[::2] == (0, "")


def test_an_exec_whose_stderr_is_not_read_holds_up_neither_itself_nor_another(start, echo):
    def inside(up, groups):
        try_in_children(groups)
        return exchange(dial(up), "flowing")

    jail = start("--allow", echo.rule)
    reader, writer = os.pipe()
    with open(reader), open(writer, "w"):
        os.write(writer, bytes(fcntl.fcntl(writer, fcntl.F_GETPIPE_SZ)))
        flags = fcntl.fcntl(writer, fcntl.F_GETFL)
        assert jail.call(inside, echo.port, MORE_THAN_MAY_WAIT, stderr=writer) == "flowing"
        assert ports_in(jail.run("nc -z localhost 2000").stderr) == [2000]
        assert jail.ask("stop").status == 0 and fcntl.fcntl(writer, fcntl.F_GETFL) == flags
    jail.may_be_gone = True


def test_an_exec_hears_of_its_denied_write(user_jail, keep, folder):
    work = Workspace(user_jail, folder)
    jail = keep(Named(user_jail, options=["--confine-files", "--on-deny", "fail"], cwd=work.project, env=work.env))
    done = jail.run("touch made ../outside/new 2>/dev/null", cwd=work.project)
    assert (done.status, denied(done.stderr)) == (DENIED, [f"{work.outside}/new"])
    assert (os.listdir(work.project), os.listdir(work.outside)) == (["made"], [])


def test_an_exec_on_a_terminal_gets_whole_lines(start, user_jail, keep):
    screen = keep(Terminal(user_jail, start().command_line("nc -z localhost 2000; read")))
    screen.expect(r"jaild: denied localhost:2000 to nc; .* localhost:2000\r\n")


def test_an_exec_that_is_denied_under_kill_always_exits_123_with_the_line(start):
    for _ in range(10):  # The kill races the launcher's look at the denied process.
        jail = start("--on-deny", "kill")
        jail.may_be_gone = True
        bystander = Exec(jail)
        done = jail.run("nc -z localhost 2000 2>/dev/null; echo went on")
        assert (done.status, done.stdout, ports_in(done.stderr)) == (DENIED, "", [2000])
        assert bystander.running.wait() in (KILLED, DENIED)


def test_a_leftover_hears_on_its_own_stderr_and_fails_no_exec(start, folder):
    jail = start("--on-deny", "fail")
    script = "mkfifo go; { read <go; nc -z localhost 2000; } >/dev/null 2>errors &"
    assert jail.run(script, cwd=folder) == (0, "", "")
    bystander = Exec(jail)
    (folder / "go").write_text("\n")
    assert wait_until(lambda: ports_in((folder / "errors").read_text())) == [2000]
    assert bystander.running.finish()[::2] == (0, "")


def test_run_with_a_name_hears_of_its_own_command_and_of_leftovers_but_not_of_an_exec(user_jail, folder):
    def in_jail(script):
        return user_jail.spawn(["jaild", "exec", "hearing", "bash", "-c", script], cwd=folder).finish()

    running = user_jail.start("nc -z localhost 1000; echo 0; read", options=["--name", "hearing", *HIDE])
    assert running.hear() == 0
    done = in_jail("mkfifo go; nc -z localhost 2000; { read <go; nc -z localhost 3000; } &>/dev/null &")
    (folder / "go").write_text("\n")
    wait_until(lambda: 3000 in ports_in(running.stderr_so_far()))
    assert (ports_in(done.stderr), ports_in(running.finish(b"\n").stderr)) == ([2000], [1000, 3000])
