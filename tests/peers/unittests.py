"""Lists or runs CPython's tests, and reports as a Go test binary does, so that one reader serves both.

    unittests.py list MODULE...
    unittests.py run MODULE.CLASS.METHOD...
"""
import faulthandler
import os
import sys
import unittest
from test import support

TEST_SECONDS = 60


class Report(unittest.TestResult):
    def __init__(self):
        super().__init__()
        self._output = open(os.dup(1), "w")  # Some tests replace sys.stdout.
        self._started = set()

    def _say(self, text):
        print("\n" + text, file=self._output, flush=True)

    def _troubles(self):
        return len(self.errors), len(self.failures), len(self.skipped)

    def startTest(self, test):
        self._before = self._troubles()
        self._started.add(test.id())
        self._say(f"=== RUN {test.id()}")
        faulthandler.dump_traceback_later(TEST_SECONDS, exit=True, file=self._output)

    def stopTest(self, test):
        faulthandler.cancel_dump_traceback_later()
        errors, failures, skipped = self._before
        for _, text in self.errors[errors:] + self.failures[failures:] + self.skipped[skipped:]:
            self._say(text)
        now = self._troubles()
        outcome = "PASS" if now == self._before else "SKIP" if now[:2] == self._before[:2] else "FAIL"
        self._say(f"--- {outcome}: {test.id()}")

    def addError(self, test, error):
        super().addError(test, error)
        if not isinstance(test, unittest.TestCase):  # The set-up of a class or a module.
            self._say(self.errors[-1][1])

    def account_for(self, names):
        """unittest is silent about the tests of a class whose set-up skips or fails."""
        for name in names:
            if name not in self._started:
                self._say(f"=== RUN {name}\n--- SKIP: {name}")


def flatten(suite):
    for test in suite:
        yield from flatten(test) if isinstance(test, unittest.TestSuite) else [test]


def load(modules):
    loader = unittest.TestLoader()
    tests = list(flatten(loader.loadTestsFromNames(modules)))
    if loader.errors:
        sys.exit("\n".join(loader.errors))
    # For a module that skips itself, the loader makes up a test that cannot be loaded by name.
    return {test.id(): test for test in tests if not test.id().startswith("unittest.loader.")}


def main(action, *names):
    # Unless this is set, the tests take the internet for granted.
    support.use_resources = os.environ.get("RESOURCES", "").split()
    support.verbose = 0
    if action == "list":
        print(*load(names), sep="\n")
    else:
        tests = load(dict.fromkeys(name.rsplit(".", 2)[0] for name in names))
        unittest.TestSuite(tests[name] for name in names).run(Report()).account_for(names)


if __name__ == "__main__":
    main(*sys.argv[1:])
