"""Compares jaild with no jail and with its peers, in one interleaved run. docs/performance.md has the method."""
import argparse
import math
import os
import random
import re
import statistics
import sys
from collections import defaultdict
from typing import NamedTuple

import file_measures as files
import https_measures as https
import world
from measures import (c_build, inside, interrupted, load, memory, npm_ci, on_one_core, pgbench, rails_test, redis,
                      share_of_a_core, start_and_exit, with_every_core_busy)
from subjects import FAR, WORK, disk, furnish, servers

IDLE = 8000
CONFIDENCE = 0.95
MEASURES = {
    "round trips/s": load("round-trips"),
    "pgbench, tps": pgbench(1),
    "redis GET/s": redis,
    "new connections/s": load("connections"),
}
ONE_CLIENT = list(MEASURES)
MEASURES |= {f"{name}, cores busy": with_every_core_busy(MEASURES[name]) for name in ONE_CLIENT}
MEASURES |= {f"{name}, one core": on_one_core(MEASURES[name]) for name in ONE_CLIENT}
MEASURES |= {
    "pgbench, 50 clients, tps": pgbench(50),
    "new connections/s, 8,000 idle": load("connections", idle=IDLE),
    "new connections/s, 100 idle": load("connections", idle=100),
    "connections/s inside": inside,
    "EINTR in 10,000 connects": interrupted,
    "bulk, MiB/s": load("bulk"),
    "CONNECT round trips/s": load("round-trips", FAR, by_proxy=True),
    "CONNECT new connections/s": load("connections", FAR, by_proxy=True),
    "CONNECT bulk, MiB/s": load("bulk", FAR, by_proxy=True),
    "HTTPS requests/s": https.load("requests"),
    "HTTPS requests/s, 16 connections": https.load("requests-at-once"),
    "HTTPS bulk, MiB/s": https.load("bulk"),
    "HTTPS first request, ms": https.first_request,
    "HTTPS start and exit, ms": start_and_exit,
    "start and exit, ms": start_and_exit,
    "Rails test, s": rails_test,
    "npm ci, s": npm_ci,
    "C build, s": c_build,
    "% of a core, idle": share_of_a_core("hold"),
    "% of a core, 10 messages/s": share_of_a_core("trickle"),
    "PSS idle, MiB": memory(0),
    "PSS with 8,000 idle, MiB": memory(IDLE),
    "files: rm -rf, s": files.remove,
    **{f"files: {name}, s": files.job(*how) for name, how in files.CREATING.items()},
    **{f"files: {name}, four at once over one": files.four_against_one(*how) for name, how in files.CREATING.items()},
    "files: start on 500,000, ms": files.start_in_large_project,
    "files: a command on 500,000, ms": files.command_in_large_project,
    "files: repair after a save, ms": files.repair,
    "files: start at the limit on paths, s": files.start_at_the_limit,
    "files: EINTR in 10,000 creations": files.interrupted_creations,
}
# These vary the most, and lie close to their targets. Each round takes them several times.
NOISY = re.compile(r"cores busy|bulk|^Rails|^C build")
NOISY_REPEATS = 3


class Row(NamedTuple):
    measure: str
    subject: str
    base: str | None = None  # the subject that it is divided by
    target: str = ""  # for the ratio or, with no base, for the figure
    is_difference: bool = False  # The base is subtracted instead.


def beside_bubblewrap(measure, target):
    return Row(measure, "jaild --confine-files", "no jail", target), Row(measure, "bubblewrap, read-only", "no jail")


ROWS = [
    Row("round trips/s", "no jail, again", "no jail"),
    Row("round trips/s", "jaild", "no jail", "≥ 0.95"),
    Row("round trips/s", "bare relay", "no jail"),
    Row("round trips/s", "jaild --no-polling", "no jail"),
    Row("round trips/s", "jaild --direct", "no jail", "≥ 0.95"),
    Row("pgbench, tps", "jaild", "no jail", "≥ 0.95"),
    Row("pgbench, tps", "bare relay", "no jail"),
    Row("pgbench, tps", "jaild --direct", "no jail", "≥ 0.95"),
    Row("redis GET/s", "jaild", "no jail", "≥ 0.95"),
    Row("redis GET/s", "bare relay", "no jail"),
    Row("pgbench, 50 clients, tps", "jaild", "no jail"),
    Row("new connections/s", "jaild", "no jail"),
    Row("new connections/s", "jaild", "pasta", "≥ 1"),
    Row("new connections/s", "bare gate in pasta", "pasta"),
    Row("new connections/s", "jaild --direct", "no jail", "≥ 0.6"),
    Row("new connections/s", "bare gate, swapping", "no jail"),
    Row("new connections/s", "jaild, 10,000 rules", "jaild", "≥ 0.9"),
    Row("new connections/s, 100 idle", "jaild --direct", "no jail"),
    Row("new connections/s, 8,000 idle", "jaild", "no jail"),
    Row("connections/s inside", "jaild", "no jail", "≥ 0.85"),
    Row("connections/s inside", "bare gate", "no jail"),
    Row("EINTR in 10,000 connects", "jaild"),
    Row("bulk, MiB/s", "jaild", "pasta", "≥ 1.2"),
    *(Row(f"{name}, {state}", "jaild", "pasta", "≥ 1") for state in ("cores busy", "one core") for name in ONE_CLIENT),
    *(Row(f"new connections/s, {state}", "bare gate in pasta", "pasta") for state in ("cores busy", "one core")),
    Row("CONNECT round trips/s", "jaild", "sandbox-runtime", "≥ 4"),
    Row("CONNECT new connections/s", "jaild", "sandbox-runtime", "≥ 10"),
    Row("CONNECT bulk, MiB/s", "jaild", "sandbox-runtime", "≥ 10"),
    *(row for name in ("HTTPS requests/s", "HTTPS requests/s, 16 connections", "HTTPS bulk, MiB/s") for row in (
        Row(name, https.OPENED, https.PEER, "≥ 5"), Row(name, https.OPENED, https.UNOPENED),
        Row(name, https.UNOPENED, https.UNJAILED))),
    Row("HTTPS first request, ms", https.OPENED, https.UNOPENED, "≤ 10", is_difference=True),
    Row("HTTPS first request, ms", https.OPENED, https.PEER),
    Row("HTTPS start and exit, ms", https.OPENED, https.UNOPENED, is_difference=True),
    Row("start and exit, ms", "jaild", "bubblewrap", "≤ 1"),
    Row("start and exit, ms", "jaild, 20 file rules", "bubblewrap, 20 mounts", "≤ 1"),
    Row("start and exit, ms", "jaild exec", "jaild", "≤ 0.5"),
    Row("start and exit, ms", "env", "jaild"),
    Row("Rails test, s", "jaild --confine-files", "no jail", "≤ 1.05"),
    Row("npm ci, s", "jaild --confine-files", "no jail", "≤ 1.15"),
    Row("C build, s", "jaild --confine-files", "no jail", "≤ 1.05"),
    Row("% of a core, idle", "jaild", None, "≤ 0"),
    Row("% of a core, 10 messages/s", "jaild", None, "≤ 1"),
    Row("PSS idle, MiB", "jaild", None, "≤ 2"),
    Row("PSS with 8,000 idle, MiB", "jaild", None, "≤ 8"),
    *beside_bubblewrap("files: rm -rf, s", "≤ 1.1"),
    Row("files: rm -rf, s", "jaild --confine-files --on-deny fail", "no jail"),
    *(row for name in files.CREATING for row in beside_bubblewrap(f"files: {name}, s", "≤ 1.4")),
    *(row for name in files.CREATING for row in beside_bubblewrap(f"files: {name}, four at once over one", "≤ 1.1")),
    Row("files: start on 500,000, ms", "jaild, 20 patterns", "jaild, 1 pattern", "≤ 1.3"),
    Row("files: start on 500,000, ms", "jaild agent, 6 patterns", "find", "≤ 1.5"),
    Row("files: a command on 500,000, ms", "jaild agent, 6 patterns", "find", "≤ 0.1"),
    Row("files: repair after a save, ms", "jaild, 5,000 matches", "jaild, 1 match"),
    Row("files: start at the limit on paths, s", "jaild", "find"),
    Row("files: EINTR in 10,000 creations", "jaild --confine-files"),
]


def interval_of_median(values):
    """Each value lies below the true median as often as a coin shows heads, whatever the shape of the noise."""
    count, outer = len(values), 0
    while 2 * sum(math.comb(count, below) for below in range(outer + 2)) / 2 ** count <= 1 - CONFIDENCE:
        outer += 1
    return sorted(values)[outer], sorted(values)[-1 - outer]


def verdict(target, interval):
    sign, bound = target.split()
    ends = [end >= float(bound) if sign == "≥" else end <= float(bound) for end in interval]
    return "met" if all(ends) else "undecided" if any(ends) else "**missed**"


def figure(samples):
    value = statistics.median(sample.value for sample in samples)
    text = f"{value:,.0f}" if value >= 100 else f"{value:.2f}"
    if samples[0].busy_cores is None:
        return text
    return f"{text} [{statistics.median(sample.busy_cores for sample in samples):.1f}]"


def cells_of(row, samples):
    own = samples[row.measure, row.subject]
    values = [sample.value for sample in own]
    comparison = ["", "", ""]
    if row.base:
        bases = samples[row.measure, row.base]
        # Pair by pair, since the machine's speed drifts far more between rounds than within one.
        values = [value - base.value if row.is_difference else value / base.value for value, base in zip(values, bases)]
        form = "{:+.2f} ({:+.2f} to {:+.2f})" if row.is_difference else "{:.2f} ({:.2f}-{:.2f})"
        ratio = form.format(statistics.median(values), *interval_of_median(values))
        comparison = [row.base, figure(bases), ratio]
    target = row.target and f"{row.target}: {verdict(row.target, interval_of_median(values))}"
    return [row.measure, row.subject, figure(own), *comparison, target]


def take_samples(rows, rounds, seconds):
    subjects = defaultdict(set)
    for row in rows:
        subjects[row.measure] |= {row.subject, row.base} - {None}
    samples, order = defaultdict(list), random.Random(0)
    for number in range(rounds):
        print(f"round {number + 1} of {rounds}", end="\r", file=sys.stderr)
        for name, chosen in subjects.items():
            for _ in range(NOISY_REPEATS if NOISY.search(name) else 1):
                for subject in order.sample(sorted(chosen), len(chosen)):
                    samples[name, subject].append(MEASURES[name](subject, seconds))
    return samples


def main():
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("--rounds", type=int, default=41)
    parser.add_argument("--seconds", type=float, default=0.4)
    parser.add_argument("--only", default="", metavar="PATTERN", help="of the rows, as 'MEASURE: SUBJECT / BASE'")
    parser.add_argument("--scale", type=float, default=1, help="of the numbers of files, for a trial")
    arguments = parser.parse_args()
    files.scale = arguments.scale
    if 2 / 2 ** arguments.rounds > 1 - CONFIDENCE:
        parser.error("so few rounds give no interval")
    rows = [row for row in ROWS if re.search(arguments.only, f"{row.measure}: {row.subject} / {row.base}")]
    world.require()
    furnish()
    os.chdir(WORK)
    with servers(), https.server(), disk():
        samples = take_samples(rows, arguments.rounds, arguments.seconds)
    print("| Measure | Subject | Median | Against | Median | Ratio | Target |\n|---|---|--:|---|--:|--:|---|")
    for row in rows:
        print("|", " | ".join(cells_of(row, samples)), "|")


if __name__ == "__main__":
    main()
