"""The ways to measure a subject. A measure takes the subject's name and a length in seconds, and returns a Sample."""
import contextlib
import os
import re
import signal
import statistics
import subprocess
import time
from pathlib import Path
from typing import NamedTuple

from subjects import FIRST_PORT, LOAD, NPM_CACHE, SUBJECTS, WORK, port_for
from world import JAILD, UID, USER, identity
from world.jail import descendants

PORT_OF = {"round-trips": FIRST_PORT, "connections": FIRST_PORT + 1, "bulk": FIRST_PORT + 2}
AS_USER = dict(text=True, **identity(USER))
# This runs inside the sandbox, so that the sandbox's own start is not counted.
BETWEEN_COUNTS = ["sh", "-ec", 'count() { read -r line </proc/stat; echo "$line"; }; count; "$@"; count', "sh"]


class Sample(NamedTuple):
    value: float
    busy_cores: float | None = None  # in the whole machine, meanwhile


def output_of(subject, command, cwd=WORK):
    done = subprocess.run([*SUBJECTS[subject], *map(str, command)], stdin=subprocess.DEVNULL, capture_output=True,
                          timeout=600, cwd=cwd, **AS_USER)
    if done.returncode or "jaild: denied writing" in done.stderr:
        raise RuntimeError(f"{subject}: {command}: status {done.returncode}\n{done.stdout}{done.stderr}")
    return done.stdout


def rate(subject, command, pattern=r"^([\d.]+)$"):
    output = output_of(subject, [*BETWEEN_COUNTS, *command])
    before, after = ([int(ticks) for ticks in line.split()[:8]] for line in re.findall(r"(?m)^cpu (.*)", output))
    user, nice, system, idle, waiting, interrupts, soft_interrupts, _ = (b - a for a, b in zip(before, after))
    busy = user + nice + system + interrupts + soft_interrupts
    return Sample(float(re.search(pattern, output, re.M)[1]), os.cpu_count() * busy / (busy + idle + waiting))


def load(kind, host="127.0.0.1", by_proxy=False, idle=0):
    def measure(subject, seconds):
        program = "load-by-proxy" if by_proxy and subject != "no jail" else LOAD
        return rate(subject, ["env", f"LOAD_IDLE={idle}", program, kind, host, port_for(subject, PORT_OF[kind]),
                              seconds])
    return measure


def inside(subject, seconds):
    script = f"read -r _ < <(exec {LOAD} serve 7100); {LOAD} connections 127.0.0.1 7101 {seconds}; kill $!"
    return rate(subject, ["bash", "-c", script])


def interrupted(subject, seconds):
    return Sample(float(output_of(subject, [LOAD, "interrupted", "127.0.0.1", FIRST_PORT, seconds])))


def pgbench(clients):
    def measure(subject, seconds):
        command = f"pgbench -n -S -h 127.0.0.1 -U postgres -c {clients} -t {int(10000 * seconds / clients)}"
        return rate(subject, [*command.split(), "-p", port_for(subject, 5432), "postgres"], r"tps = ([\d.]+)")
    return measure


def redis(subject, seconds):
    command = f"redis-benchmark --csv -t get -c 1 -n {int(25000 * seconds)} -p {port_for(subject, 6379)}"
    return rate(subject, command.split(), r'"GET","([\d.]+)"')


def with_every_core_busy(plain):
    def measure(subject, seconds):
        with contextlib.ExitStack() as stack:
            for _ in os.sched_getaffinity(0):
                spinner = stack.enter_context(subprocess.Popen(["timeout", "120", "sh", "-c", "while :; do :; done"]))
                stack.callback(spinner.terminate)
            return plain(subject, seconds)
    return measure


def pin_all(cores):
    """This process, and so all that it starts from now on, and the servers."""
    for pid in descendants(os.getpid()):
        with contextlib.suppress(ProcessLookupError):
            os.sched_setaffinity(pid, cores)


def on_one_core(plain):
    def measure(subject, seconds):
        cores = os.sched_getaffinity(0)
        pin_all({min(cores)})
        try:
            return plain(subject, seconds)
        finally:
            pin_all(cores)
    return measure


@contextlib.contextmanager
def as_user():
    """subprocess would have to fork to change the user, which takes longer than what is measured."""
    os.setresgid(UID, UID, 0)
    os.setresuid(UID, UID, 0)
    try:
        yield
    finally:
        os.setresuid(0, 0, 0)
        os.setresgid(0, 0, 0)


@contextlib.contextmanager
def named_jail():
    """Only for as long as it is needed: it shares pages with any other jail, and would lower that one's PSS."""
    output_of("no jail", [JAILD, "start", "bench"])
    try:
        yield
    finally:
        output_of("no jail", [JAILD, "stop", "bench"])


def milliseconds_to_run(subject, *program):
    """Not with subprocess, which polls for the exit if it has a time limit."""
    command = [*SUBJECTS[subject], *program]
    quiet = [(os.POSIX_SPAWN_OPEN, fd, os.devnull, os.O_RDWR, 0) for fd in (0, 1, 2)]
    start = time.perf_counter()
    child = os.posix_spawnp(command[0], command, os.environ, file_actions=quiet, setsigdef=[signal.SIGPIPE])
    if os.waitpid(child, 0)[1]:
        raise RuntimeError(f"{subject} did not run {program[0]}")
    return 1000 * (time.perf_counter() - start)


def start_and_exit(subject, seconds):
    times, end = [], time.monotonic() + seconds / 2
    with named_jail() if subject == "jaild exec" else contextlib.nullcontext(), as_user():
        while time.monotonic() < end:
            times.append(milliseconds_to_run(subject, "/bin/true"))
    return Sample(statistics.median(times))


def job(project, script, clean_up):
    """Seconds for a script in one of the projects that subjects.py lays out, the sandbox's start included."""
    def measure(subject, _):
        output_of("no jail", ["sh", "-ec", clean_up], WORK.with_name(project))
        start = time.perf_counter()
        output_of(subject, ["sh", "-ec", script], WORK.with_name(project))
        return Sample(time.perf_counter() - start)
    return measure


rails_test = job("rails", "bin/rails test", "rm -rf log")
npm_ci = job("npm", f"npm ci --offline --ignore-scripts --no-audit --no-update-notifier --cache {NPM_CACHE}",
             "rm -rf node_modules")
c_build = job("c", 'make -j "$(nproc)"', "rm -f common/*.o")


@contextlib.contextmanager
def holding(subject, kind="hold", idle=0):
    """Yields the sandbox's processes, less the command, while that holds connections open."""
    command = [*SUBJECTS[subject], "env", f"LOAD_IDLE={idle}", LOAD, kind, "127.0.0.1", str(FIRST_PORT + 1), "0"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, cwd=WORK, **AS_USER) as jail:
        if not jail.stdout.readline():
            raise RuntimeError(f"{subject} did not hold {idle} connections")
        yield [pid for pid, name in descendants(jail.pid).items() if name != "load"]


def memory(idle):
    def measure(subject, _):
        with holding(subject, idle=idle) as pids:
            sizes = [re.search(r"(?m)^Pss: +(\d+)", Path(f"/proc/{pid}/smaps_rollup").read_text()) for pid in pids]
            return Sample(sum(int(size[1]) for size in sizes) / 1024)
    return measure


def seconds_on_a_core(pids):
    threads = [thread for pid in pids for thread in Path(f"/proc/{pid}/task").iterdir()]
    return sum(int((thread / "schedstat").read_text().split()[0]) for thread in threads) / 1e9


def share_of_a_core(kind):
    def measure(subject, seconds):
        with holding(subject, kind, idle=1) as pids:
            time.sleep(1.2)  # The gate's alarm runs for a second after a connect.
            start, used = time.perf_counter(), seconds_on_a_core(pids)
            time.sleep(seconds)
            return Sample(100 * (seconds_on_a_core(pids) - used) / (time.perf_counter() - start))
    return measure
