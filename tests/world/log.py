"""Reads what --log has written."""
import json


def events(log, *keys):
    """Each line's object, or its values for those keys. A line that is not whole UTF-8 JSON fails the test."""
    *lines, rest = log.read_bytes().decode().split("\n")
    assert rest == ""
    return [tuple(event[key] for key in keys) if keys else event for event in map(json.loads, lines)]
