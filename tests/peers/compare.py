"""Runs the suites outside and inside a jail, and fails unless the tests that are lost inside are those of lost.txt.

Each batch of tests gets a world of its own, so that batches can run side by side and leave nothing behind. This
program opens no socket. A test that does not do as lost.txt expects is tried again alone, on both sides, and counts
against jaild only if it passes outside and surprises inside every time.
"""
import argparse
import fnmatch
import re
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from peers.suites import FETCHED, SUITES
from world import PYTHON
from world.jail import FAILED

HERE = Path(__file__).resolve().parent
LOGS = FETCHED.with_name("logs")
SIDES = "outside", "inside"
WORLDS_AT_ONCE = 8  # Most of these tests wait rather than compute.
BATCH_SECONDS = 300  # A last resort: the suites' own deadlines come first, and show where a test hangs.
RESTARTS = 3  # Of a batch whose process has died.
RETRIES = 3
MOST_RETRIED = 40  # More surprises than this in one suite are not chance.


def read_list(name):
    """The (suite, test) pairs of a file of paragraphs: a reason in lines that start with #, then lines SUITE TEST."""
    entries = []
    for paragraph in (HERE / name).read_text().split("\n\n"):
        for line in paragraph.strip().splitlines():
            if line.startswith("#"):
                continue
            words = tuple(line.split())
            if len(words) != 2 or words[0] not in SUITES or not paragraph.lstrip().startswith("#"):
                sys.exit(f"{name}: expected SUITE TEST below a reason, not: {line}")
            entries.append(words)
    return entries


def in_world(log, *arguments):
    """Runs batch.py, and returns its status and what it printed."""
    command = [HERE.parent / "world/enter", "env", f"PYTHONPATH={HERE.parent}", f"PYTHONPYCACHEPREFIX={LOGS}/.pycache",
               PYTHON, "-m", "peers.batch", *arguments]
    with log.open("w") as output:
        try:
            status = subprocess.call(command, stdin=subprocess.DEVNULL, stdout=output, stderr=output,
                                     timeout=BATCH_SECONDS)
        except subprocess.TimeoutExpired:
            status = None
    return status, log.read_text(errors="replace")


def parent(test):
    """Go's subtests are compared one by one, but can run only with their parent."""
    return test.partition("/")[0]


def read_report(text):
    """The tests that passed, and those that got their turn. A parallel test of Go's pauses until it gets one."""
    passed, begun = set(), set()
    for event, test in re.findall(r"(?:===|---) (RUN|PAUSE|CONT|PASS):? +(\S+)", text):
        (passed.add if event == "PASS" else begun.discard if event == "PAUSE" else begun.add)(test)
    return passed, begun


class Comparison:
    """One suite's way through the stages: list, start, retry, report."""

    def __init__(self, suite, lost, left_out):
        self.suite = suite
        self.listed = {test for name, test in lost if name == suite}
        self.left_out = [pattern for name, pattern in left_out if name == suite]
        self.passed = {side: set() for side in SIDES}
        self.unsteady = []
        self.failures = []

    def list_tests(self):
        status, text = in_world(LOGS / f"{self.suite}.list", self.suite, "list")
        if status != 0:
            sys.exit(f"{self.suite} cannot list its tests:\n{text}")
        self.tests = text.split()
        for pattern in self.left_out:
            if not (matches := set(fnmatch.filter(self.tests, pattern))):
                self.failures.append(f"{pattern}: is in left-out.txt, but is no test")
            self.tests = [test for test in self.tests if test not in matches]

    def run(self, side, tests, label):
        """The tests and subtests that pass. If a test ends the process, a new one runs those still to come."""
        passed = set()
        for attempt in range(1 + RESTARTS):
            log = LOGS / f"{self.suite}.{label}.{side}{'+' * attempt}"
            status, text = in_world(log, self.suite, side, *tests)
            if status == FAILED:  # No retry excuses that.
                self.failures.append(f"jaild itself failed; see {log.name}")
            passed_now, begun = read_report(text)
            passed |= passed_now
            tests = [test for test in tests if test not in begun]
            if not tests:
                return passed
        self.failures.append(f"{len(tests)} tests never ran {side}; see {log.name}")
        return passed

    def start(self, pool):
        size = SUITES[self.suite].batch
        self._batches = [(side, pool.submit(self.run, side, self.tests[first:first + size], first // size))
                         for first in range(0, len(self.tests), size) for side in SIDES]

    def finish(self):
        for side, batch in self._batches:
            self.passed[side] |= batch.result()

    def lost(self):
        return self.passed["outside"] - self.passed["inside"]

    def surprises(self):
        return sorted(self.lost() ^ self.listed)

    def retry(self, name):
        """Runs a test alone until it, and each of its subtests, has done as expected or shown itself unsteady."""
        doubted = {test for test in self.surprises() if parent(test) == name}
        for attempt in range(RETRIES):
            outside, inside = (self.run(side, [name], f"{name}.{attempt}") for side in SIDES)
            for test in sorted(doubted):
                if (test in outside and test not in inside) == (test in self.listed):
                    doubted.remove(test)
                    self.unsteady.append(f"{test}: on a retry, it " + (
                        "does not pass outside" if test not in outside else
                        "passes inside" if test in inside else "is lost as listed"))
                    for side, passed in zip(SIDES, (outside, inside)):
                        (self.passed[side].add if test in passed else self.passed[side].discard)(test)
            if not doubted:
                break

    def to_retry(self):
        names = sorted({parent(test) for test in self.surprises()} & set(self.tests))
        return names if len(names) <= MOST_RETRIED else []

    def report(self):
        """Prints the outcome, and returns how many tests did as expected and how many checks failed."""
        outside, surprises = self.passed["outside"], self.surprises()
        if not outside:
            self.failures.append("no test passed outside")
        for test in surprises:
            self.failures.append(f"{test}: " + ("passes outside, but not inside" if test not in self.listed else
                                                "is in lost.txt, but passes inside" if test in outside else
                                                "is in lost.txt, but does not pass outside"))
        print(f"{self.suite}: {len(outside)} pass outside, {len(self.lost())} of them lost inside")
        for note in self.unsteady:
            print(f"  unsteady {note}")
        for failure in self.failures:
            print(f"  FAILED {failure}")
        return len(outside.difference(surprises)), len(self.failures)


def main():
    parser = argparse.ArgumentParser(prog="./dev test-peers", description=__doc__.splitlines()[0])
    parser.add_argument("suites", nargs="*", metavar="SUITE", help="all, unless named: " + ", ".join(SUITES))
    suites = parser.parse_args().suites or SUITES
    if unknown := set(suites).difference(SUITES):
        parser.error(f"no such suite: {', '.join(sorted(unknown))}")
    lost, left_out = read_list("lost.txt"), read_list("left-out.txt")
    comparisons = [Comparison(suite, lost, left_out) for suite in dict.fromkeys(suites)]
    shutil.rmtree(LOGS, ignore_errors=True)
    LOGS.mkdir()

    started = time.monotonic()
    pool = ThreadPoolExecutor(WORLDS_AT_ONCE)
    try:
        list(pool.map(Comparison.list_tests, comparisons))
        for comparison in comparisons:
            comparison.start(pool)
        for comparison in comparisons:
            comparison.finish()
    finally:
        pool.shutdown(cancel_futures=True)
    for comparison in comparisons:
        for name in comparison.to_retry():
            comparison.retry(name)

    passed, failed = map(sum, zip(*[comparison.report() for comparison in comparisons]))
    print(f"That took {time.monotonic() - started:.0f} s. The suites' own output is in {LOGS}.")
    print(f"{passed} passed, {failed} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
