"""A child's exit must not fail a call that the filter stops. Ruby and BusyBox's shell handle SIGCHLD unasked."""
import ctypes
import errno
import mmap
import platform
import shutil
import signal
import struct
import subprocess
import threading

import pytest

from world import PYTHON
from world.jail import argument_list

RT_SIGACTION = {"x86_64": 13, "aarch64": 134}[platform.machine()]
SA_RESTART = 0x10000000

SLEEPS_AND_CONNECTS = """
require "socket"
60.times { |i| spawn("sleep", (0.005 * i).to_s) }
1500.times { TCPSocket.open("127.0.0.1", ARGV[0].to_i) { |s| s.write("a"); s.read(1) == "a" or abort } }
Process.waitall
"""
# SIGCHLD comes without a pause for as long as the script runs.
STORM = "(while kill -CHLD $$; do :; done) 2>/dev/null & "


def test_ruby_connects_while_its_children_end(user_jail, echo):
    assert user_jail.run(["ruby", "-e", SLEEPS_AND_CONNECTS, echo.port], allow=[echo.rule]) == (0, "", "")
    assert echo.connections() == 1500


@pytest.mark.parametrize("name", ["ruby", "ruby3.1", "script"])
def test_ruby_connects_under_a_storm_of_sigchld_by_any_name(user_jail, folder, echo, name):
    (folder / "script").write_text("""#!/usr/bin/ruby
        require "socket"
        $0 = "worker"
        fork { loop { Process.kill("CHLD", Process.ppid); sleep 0.0001 } }
        500.times { TCPSocket.open("127.0.0.1", ARGV[0].to_i) { |s| s.write("a"); s.read(1) == "a" or abort } }""")
    (folder / "script").chmod(0o755)
    command = [folder / "script"] if name == "script" else [shutil.copy("/usr/bin/ruby", folder / name), "script"]
    assert user_jail.run([*command, echo.port], allow=[echo.rule], cwd=folder) == (0, "", "")


def test_rubys_trap_still_wakes_a_blocked_read_and_a_queue(user_jail):
    script = """
        reader, writer = IO.pipe
        queue = Queue.new
        Thread.new { sleep } # or Ruby takes the wait for a deadlock
        trap("CHLD") { writer.write("a"); queue << "b" }
        asleep = "until grep -q '^State:.S' /proc/#{$$}/status; do :; done"
        spawn(asleep); print reader.read(1); queue.pop
        spawn(asleep); print queue.pop
        print trap("CHLD", "DEFAULT").class"""
    assert user_jail.run(["ruby", "-e", script]) == (0, "abProc", "")


@pytest.mark.parametrize("name", ["busybox", "sh", "linked/sh"])
def test_busyboxs_shell_writes_under_a_storm_of_sigchld_by_any_name(work, name):
    work.make("../outside/linked/sh -> ../busybox")
    for copy in "busybox", "sh":
        shutil.copy("/bin/busybox", work.outside / copy)
    script = STORM + "for i in $(seq 2000); do echo >>lines; done"
    assert work.run([work.outside / name, *["sh"] * (name == "busybox"), "-c", script]) == (0, "", "")
    assert work.text("lines") == "\n" * 2000


def test_busyboxs_wait_still_ends_for_a_child_and_for_a_trap(user_jail):
    script = """asleep() { until grep -q '^State:.S' /proc/$$/status; do :; done; }
        (asleep; exit 3) & wait $!; echo $?
        trap 'echo trapped' USR1; (asleep; kill -USR1 $$; exec sleep 600) & wait $!; echo $?"""
    assert user_jail.run(["busybox", "sh", "-c", script]) == (0, f"3\ntrapped\n{128 + signal.SIGUSR1}\n", "")


def test_python_still_wakes_from_an_event_that_its_handler_sets(user_jail):
    def inside():
        ended = threading.Event()
        signal.signal(signal.SIGCHLD, lambda *_: ended.set())
        subprocess.Popen(["sh", "-c", "until grep -q '^State:.S' /proc/$PPID/status; do :; done"])
        return ended.wait()

    assert user_jail.call(inside)


def set_handlers():
    """For each way, the call's result and whether the handler then has SA_RESTART."""
    libc = ctypes.CDLL(None, use_errno=True)
    handler = ctypes.cast(libc.getpid, ctypes.c_void_p).value

    def attempt(number, handler, protection):
        page, old = mmap.mmap(-1, mmap.PAGESIZE, mmap.MAP_PRIVATE), ctypes.create_string_buffer(32)
        page.write(struct.pack("Q", handler))
        address = ctypes.c_void_p(ctypes.addressof(ctypes.c_char.from_buffer(page)))
        libc.mprotect(address, mmap.PAGESIZE, protection)
        result = libc.syscall(RT_SIGACTION, number, address, None, 8) and errno.errorcode[ctypes.get_errno()]
        libc.syscall(RT_SIGACTION, number, None, old, 8)
        return result, bool(struct.unpack("4Q", old)[1] & SA_RESTART)

    writable = mmap.PROT_READ | mmap.PROT_WRITE
    return {"unreadable": attempt(signal.SIGCHLD, handler, 0), "plain": attempt(signal.SIGCHLD, handler, writable),
            "read-only": attempt(signal.SIGCHLD, handler, mmap.PROT_READ),
            "default": attempt(signal.SIGCHLD, 0, writable), "other": attempt(signal.SIGUSR1, handler, writable)}


@pytest.mark.parametrize("name, is_listed", [("ruby", True), ("rubyist", False)])
def test_only_a_listed_programs_sigchld_handler_is_changed_and_no_call_fails_for_it(user_jail, folder, name, is_listed):
    command = [shutil.copy(PYTHON, folder / name), *argument_list(set_handlers)[1:]]
    assert user_jail.call(command) == {"unreadable": ("EFAULT", False), "plain": (0, is_listed),
                                       "read-only": (0, False), "default": (0, False), "other": (0, False)}
