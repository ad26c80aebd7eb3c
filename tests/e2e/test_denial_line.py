"""What a denial prints."""
import fcntl
import os

from world.net import attempt, dial, exchange


def line(port, program):
    return f"jaild: denied localhost:{port} to {program}; to allow it: --allow localhost:{port}\n"


def test_the_line_names_the_program_and_a_flag_that_works(jail, echo):
    command = ["nc", "-N", "localhost", echo.port]
    denied = jail.run(command)
    assert denied == (1, "", line(echo.port, "nc"))
    assert echo.connections() == 0
    assert jail.run(command, options=denied.stderr.split()[-2:]) == (0, "", "")


def test_a_process_gets_one_line_for_each_destination(jail, serve):
    def inside(*ports):
        return {attempt(port, host) for port in ports for host in ("127.0.0.1", "::1")}

    first, second = serve().port, serve().port
    assert jail.run(inside, first, second, first).stderr == line(first, "python3") + line(second, "python3")


def test_control_bytes_in_a_program_name_are_escaped(jail, echo):
    def inside(port):
        with open("/proc/self/comm", "w") as name:
            name.write("a\x1b[2J\nb")
        return attempt(port)

    errors = jail.run(inside, echo.port).stderr
    assert errors.startswith(f"jaild: denied localhost:{echo.port} to ") and errors[:-1].isprintable()


def deny_then_talk(denied, up):
    return [attempt(port) for port in denied], exchange(dial(up), "flowing")


def test_a_blocked_stderr_never_stalls_traffic(jail, serve):
    reader, writer = os.pipe()
    os.write(writer, bytes(fcntl.fcntl(writer, fcntl.F_GETPIPE_SZ)))
    denied, up = [serve().port for _ in range(3)], serve()
    running = jail.start(deny_then_talk, denied * 1000, up.port, allow=[up.rule], stderr=writer)
    os.close(writer)
    assert running.hear() == (["EACCES"] * 3000, "flowing")
    with open(reader) as errors:
        # Each is told again after some seconds.
        assert set(errors.read().lstrip("\0").splitlines(True)) == {line(port, "python3") for port in denied}
    assert running.finish().status == 0


def test_a_stderr_with_no_reader_does_not_end_the_jail(jail, serve):
    reader, writer = os.pipe()
    os.close(reader)
    denied, up = serve(), serve()
    assert jail.call(deny_then_talk, [denied.port], up.port, allow=[up.rule], stderr=writer) == (["EACCES"], "flowing")
    os.close(writer)
