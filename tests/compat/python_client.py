"""Prints the public names and arguments of the Python client: python_client.py SOURCE_FOLDER"""

import ast
import importlib
import inspect
import sys
import typing
from unittest.mock import Mock

# Users get these from a client, and never call their constructors.
NOT_CONSTRUCTED = {"Sandbox", "AsyncSandbox"}
PROTOCOLS = {"__enter__", "__exit__", "__aenter__", "__aexit__"}


def function(at, value):
    yield at
    if inspect.iscoroutinefunction(value):
        yield f"{at} is async"
    parameters = [one for one in inspect.signature(value).parameters.values() if one.name != "self"]
    for place, one in enumerate(parameters, 1):
        if one.kind in (one.VAR_POSITIONAL, one.VAR_KEYWORD):
            yield f"{at}({'*' if one.kind == one.VAR_POSITIONAL else '**'})"
            continue
        name = f"argument {place}" if one.kind == one.POSITIONAL_ONLY else one.name
        if one.kind != one.POSITIONAL_ONLY:
            yield f"{at}({name}=)"
        if one.kind != one.KEYWORD_ONLY:
            yield f"{at}({place}: {name})"
        if one.default is one.empty:
            yield f"{name} is required by {at}"


def members(at, cls):
    yield at
    if typing.is_typeddict(cls):
        yield from (f"{at}[{key}]" for key in cls.__annotations__)
        return
    for base in cls.__mro__[:-1]:
        if not base.__module__.startswith("stuntbox"):
            yield f"{at} is a kind of {base.__name__}"
            continue
        for name, value in vars(base).items():
            is_function = inspect.isfunction(value)
            if not name.startswith("_") or name in PROTOCOLS:
                yield from function(f"{at}.{name}", value) if is_function and name[0] != "_" else [f"{at}.{name}"]
            if name == "__init__":
                yield from (f"{at}.{attribute}" for attribute in assigned(value))
    if cls.__name__ not in NOT_CONSTRUCTED:
        yield from function(at, cls.__init__)


def assigned(method):
    """The public attributes that a method gives to `self`."""
    for node in ast.walk(ast.parse(inspect.getsource(method).lstrip())):
        is_stored = isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store)
        if is_stored and ast.unparse(node.value) == "self" and not node.attr.startswith("_"):
            yield node.attr


def plugin(module):
    yield from (f"pytest fixture {name}" for name, value in vars(module).items() if "pytest_fixture" in repr(value))
    pytest = Mock()
    module.pytest_addoption(pytest)
    module.pytest_configure(pytest)
    yield from (f"pytest setting {call.args[0]}" for call in pytest.addini.mock_calls)
    yield from (f"pytest marker {call.args[1].partition('(')[0]}" for call in pytest.addinivalue_line.mock_calls)


def facts():
    package = importlib.import_module("stuntbox")
    for name in package.__all__:
        value = getattr(package, name)
        yield from (members if inspect.isclass(value) else function)(f"python stuntbox.{name}", value)
    sys.modules["ray"] = Mock()  # Only a signature is read, so Ray need not be installed.
    yield from function("python stuntbox.ray.run", importlib.import_module("stuntbox.ray").run)
    yield from plugin(importlib.import_module("stuntbox._pytest"))


if __name__ == "__main__":
    sys.path.insert(0, sys.argv[1])
    print("\n".join(facts()))
