"""Runs `jaild check`."""
from world import JAILD


def run_check(jail, *words, **popen):
    return jail.spawn([JAILD, "check", *map(str, words)], **popen).finish(may_fail=True)


def allowed_among(jail, destinations, *options, **popen):
    """The destinations that `jaild check` allows, once its lines and its status are seen to agree."""
    done = run_check(jail, *options, *destinations, **popen)
    verdicts = [line.split()[0] for line in done.stdout.splitlines()]
    assert len(verdicts) == len(destinations) and set(verdicts) <= {"allow", "deny"}, done
    assert done.status == (123 if "deny" in verdicts else 0), done
    return [destination for destination, verdict in zip(destinations, verdicts) if verdict == "allow"]
