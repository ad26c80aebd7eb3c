"""Compares jaild with no jail and with its peers, in one interleaved run. docs/performance.md has the method."""
import argparse
import contextlib
import os
import random
import re
import signal
import statistics
import subprocess
import time
from collections import defaultdict
from pathlib import Path

import world
from subjects import FAR, FIRST_PORT, LOAD, SUBJECTS, furnish, servers
from world import SCRATCH, UID, USER, identity
from world.jail import descendants

IDLE = 8000
RELAYS = ["no jail", "jaild", "jaild --direct", "pasta", "bubblewrap + socat"]
TUNNELS = ["no jail", "jaild", "sandbox-runtime"]
KINDS = {"round-trips": 0, "connections": 1, "bulk": 2}
AS_USER = dict(cwd=SCRATCH, text=True, **identity(USER))


def rate(subject, command, pattern=r"^([\d.]+)$"):
    done = subprocess.run([*SUBJECTS[subject], *map(str, command)], stdin=subprocess.DEVNULL, capture_output=True,
                          timeout=120, **AS_USER)
    found = re.search(pattern, done.stdout, re.M)
    if done.returncode or not found:
        raise RuntimeError(f"{subject}: {command}: status {done.returncode}\n{done.stdout}{done.stderr}")
    return float(found[1])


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


def start_and_exit(subject, seconds):
    command = [*SUBJECTS[subject], "/bin/true"]
    quiet = [(os.POSIX_SPAWN_OPEN, fd, os.devnull, os.O_RDWR, 0) for fd in (0, 1, 2)]
    times, end = [], time.monotonic() + seconds
    with as_user():
        while time.monotonic() < end:
            start = time.perf_counter()
            child = os.posix_spawnp(command[0], command, os.environ, file_actions=quiet, setsigdef=[signal.SIGPIPE])
            if os.waitpid(child, 0)[1]:
                raise RuntimeError(f"{subject} did not run true")
            times.append(1000 * (time.perf_counter() - start))
    return statistics.median(times)


def load(kind, host="127.0.0.1", by_proxy=False, idle=0):
    def measure(subject, seconds):
        program = "load-by-proxy" if by_proxy and subject != "no jail" else LOAD
        command = ["env", f"LOAD_IDLE={idle}", program, kind, host, FIRST_PORT + KINDS[kind], seconds]
        return rate(subject, command)
    return measure


def inside(subject, seconds):
    script = f"read -r _ < <(exec {LOAD} serve 7100); {LOAD} connections 127.0.0.1 7101 {seconds}; kill $!"
    return rate(subject, ["bash", "-c", script])


def pgbench(clients):
    def measure(subject, seconds):
        command = f"pgbench -n -S -h 127.0.0.1 -U postgres -c {clients} -t {int(20000 * seconds / clients)} postgres"
        return rate(subject, command.split(), r"tps = ([\d.]+)")
    return measure


def redis(clients):
    def measure(subject, seconds):
        command = f"redis-benchmark --csv -t get -c {clients} -n {int(40000 * seconds)}"
        return rate(subject, command.split(), r'"GET","([\d.]+)"')
    return measure


def proportional_size(pid):
    """In KiB. A process that has ended since it was listed holds nothing."""
    try:
        found = re.search(r"^Pss: +(\d+)", Path(f"/proc/{pid}/smaps_rollup").read_text(), re.M)
    except (FileNotFoundError, ProcessLookupError):
        return 0
    return int(found[1]) if found else 0


def memory(idle):
    def measure(subject, _):
        command = [*SUBJECTS[subject], "env", f"LOAD_IDLE={idle}", LOAD, "hold", "127.0.0.1", str(FIRST_PORT + 1), "0"]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, **AS_USER) as jail:
            if not jail.stdout.readline():
                raise RuntimeError(f"{subject} did not hold {idle} connections")
            return sum(proportional_size(pid) for pid, name in descendants(jail.pid).items() if name != "load") / 1024
    return measure


MEASURES = {
    "start and exit, ms": (start_and_exit,
                           ["no jail", "jaild", "jaild, static", "bubblewrap", "pasta", "sandbox-runtime"]),
    "round trips/s": (load("round-trips"), RELAYS),
    "new connections/s": (load("connections"), [*RELAYS, "jaild, 10,000 rules"]),
    "new connections/s, 8,000 idle": (load("connections", idle=IDLE), ["no jail", "jaild"]),
    "bulk, MiB/s": (load("bulk"), RELAYS),
    "CONNECT round trips/s": (load("round-trips", FAR, by_proxy=True), TUNNELS),
    "CONNECT new connections/s": (load("connections", FAR, by_proxy=True), TUNNELS),
    "CONNECT bulk, MiB/s": (load("bulk", FAR, by_proxy=True), TUNNELS),
    "pgbench, 1 client, tps": (pgbench(1), RELAYS),
    "pgbench, 50 clients, tps": (pgbench(50), RELAYS),
    "redis GET/s, 1 client": (redis(1), RELAYS),
    "redis GET/s, 50 clients": (redis(50), RELAYS),
    "connections/s inside": (inside, ["no jail", "jaild", "bubblewrap"]),
    "PSS idle, MiB": (memory(0), ["jaild", "bubblewrap + socat", "sandbox-runtime"]),
    "PSS with 8,000 idle, MiB": (memory(IDLE), ["jaild"]),
}

# What is measured, what it is divided by (None for nothing), and the bound on the result.
TARGETS = [
    (("start and exit, ms", "jaild"), "bubblewrap", "<=", 1),
    (("start and exit, ms", "jaild, static"), "bubblewrap", "<=", 1),
    (("round trips/s", "jaild"), "pasta", ">=", 1),
    (("new connections/s", "jaild"), "pasta", ">=", 1),
    (("bulk, MiB/s", "jaild"), "pasta", ">=", 1.3),
    (("CONNECT round trips/s", "jaild"), "sandbox-runtime", ">=", 4),
    (("CONNECT new connections/s", "jaild"), "sandbox-runtime", ">=", 10),
    (("CONNECT bulk, MiB/s", "jaild"), "sandbox-runtime", ">=", 10),
    (("round trips/s", "jaild --direct"), "no jail", ">=", 0.95),
    (("bulk, MiB/s", "jaild --direct"), "no jail", ">=", 0.95),
    (("pgbench, 1 client, tps", "jaild --direct"), "no jail", ">=", 0.95),
    (("pgbench, 50 clients, tps", "jaild --direct"), "no jail", ">=", 0.95),
    (("new connections/s", "jaild --direct"), "no jail", ">=", 0.6),
    (("PSS idle, MiB", "jaild"), None, "<=", 4),
    (("PSS with 8,000 idle, MiB", "jaild"), None, "<=", 16),
    (("new connections/s", "jaild, 10,000 rules"), "jaild", ">=", 0.9),
    (("new connections/s, 8,000 idle", "jaild"), ("new connections/s", "jaild"), ">=", 0.9),
]


def figure(value):
    return f"{value:,.0f}" if value >= 100 else f"{value:.2f}"


def ratio(values, bases):
    """Round by round, since the machine's speed drifts far more between rounds than within one."""
    return statistics.median(value / base for value, base in zip(values, bases))


def print_results(samples):
    medians = {key: statistics.median(values) for key, values in samples.items()}
    print("| Measure | Subject | Median | Least to most | Ratio to no jail |\n|---|---|--:|--:|--:|")
    for (name, subject), values in samples.items():
        native = samples.get((name, "no jail"))
        share = f"{ratio(values, native):.2f}" if native else ""
        print(f"| {name} | {subject} | {figure(medians[name, subject])} | "
              f"{figure(min(values))} to {figure(max(values))} | {share} |")
    print("\n| Target | Wanted | Measured | Met |\n|---|--:|--:|---|")
    for key, base, sign, bound in TARGETS:
        base_key = (key[0], base) if isinstance(base, str) else base
        if key in medians and (base is None or base_key in medians):
            value = medians[key] if base is None else ratio(samples[key], samples[base_key])
            against = "" if base is None else f" / {base if isinstance(base, str) else 'none idle'}"
            met = value >= bound if sign == ">=" else value <= bound
            print(f"| {key[0]}: {key[1]}{against} | {sign} {bound} | {value:.2f} | {'yes' if met else '**no**'} |")


def main():
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("--seconds", type=float, default=0.3)
    parser.add_argument("--only", default="", metavar="PATTERN", help="of the form 'MEASURE: SUBJECT'")
    arguments = parser.parse_args()
    world.require()
    furnish()
    os.chdir(SCRATCH)
    samples = defaultdict(list)
    order = random.Random(0)
    with servers():
        for _ in range(arguments.rounds):
            for name, (measure, subjects) in MEASURES.items():
                chosen = [subject for subject in subjects if re.search(arguments.only, f"{name}: {subject}")]
                lists = [(subject, samples[name, subject]) for subject in chosen]
                for subject, values in order.sample(lists, len(lists)):
                    values.append(measure(subject, arguments.seconds))
    print_results(samples)


if __name__ == "__main__":
    main()
