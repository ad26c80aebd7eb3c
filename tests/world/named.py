"""Named jails: starts one, addresses it, and stops it after the test."""
import itertools
import json

from world import JAILD
from world.jail import COMMON_OPTIONS, argument_list, rule_options

_numbers = itertools.count(1)


def new_name():
    return f"jail-{next(_numbers)}"


class Named:
    """A jail from `jaild start`. `jails` is the fixture `jail`, and decides the user."""

    def __init__(self, jails, allow=(), deny=(), options=(), **popen):
        self.jails, self.name = jails, new_name()
        started = self.ask("start", *rule_options(allow, deny), *COMMON_OPTIONS, *options, **popen)
        assert started.status == 0, started.stderr

    def ask(self, verb, *words, may_fail=False, **popen):
        """`jaild VERB NAME WORD...`, to its end."""
        return self.jails.spawn([JAILD, verb, self.name, *map(str, words)], **popen).finish(may_fail=may_fail)

    def status(self):
        return json.loads(self.ask("status", "--json").stdout)

    def command_line(self, command, *args, options=()):
        """`jaild exec` for an argument list, a shell script, or a Python function with its arguments."""
        return [JAILD, "exec", self.name, *options, "--", *argument_list(command, *args)]

    def start(self, command, *args, options=(), prefix=(), **popen):
        return self.jails.spawn([*prefix, *self.command_line(command, *args, options=options)], **popen)

    def run(self, *command, **settings):
        return self.start(*command, **settings).finish()

    def call(self, function, *args, **settings):
        return self.start(function, *args, **settings).result()

    def close(self):
        """A jail that has failed, as after a sanitizer's finding, is gone by now or says so."""
        stopped = self.ask("stop", may_fail=True)
        assert stopped.status == 0 or self.may_be_gone, stopped.stderr

    may_be_gone = False  # A test that ends the jail itself sets this.
