"""Turns a Python function into a command, so that a test can keep its jailed half beside its host half."""
import inspect
import textwrap

from world import PYTHON


def _names(code):
    yield from code.co_names
    for constant in code.co_consts:
        if inspect.iscode(constant):
            yield from _names(constant)


def _definitions(function, seen):
    """Source for the function and for the globals that it uses."""
    for name in _names(function.__code__):
        if name in seen or name not in function.__globals__:
            continue
        seen.add(name)
        value = function.__globals__[name]
        if inspect.ismodule(value):
            yield f"import {value.__name__} as {name}"
        elif not callable(value):
            yield f"{name} = {value!r}"
        elif value.__module__ == function.__module__:
            yield from _definitions(value, seen)
        else:
            yield f"from {value.__module__} import {name}"
    yield textwrap.dedent(inspect.getsource(function))


def python(function, *args):
    """A command that calls function(*args) and tells the result. The arguments must be literals."""
    assert not function.__closure__, "pass the enclosing function's variables as arguments"
    source = "\n".join(_definitions(function, set()))
    return [PYTHON, "-S", "-c", f"from world.talk import tell\n{source}\ntell({function.__name__}(*{args!r}))"]
