"""The jailed side of a conversation with a test: see Jail.hear and Jail.resume."""
import os


def tell(value):
    os.write(1, repr(value).encode() + b"\n")


def pause(value="ready"):
    """Tells the value, then waits until the test resumes this program."""
    tell(value)
    os.read(0, 1)
