"""Prints the public names and signatures of the Python client: python_names.py PACKAGE_FOLDER

It reads the source, so that Ray, Inspect and OpenEnv need not be installed.
"""

import ast
import re
import sys
from pathlib import Path

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
# Users get a sandbox from a client.
NEVER_CALLED = ("Sandbox.__init__", "AsyncSandbox.__init__")
MODULES = {file.stem: ast.parse(file.read_text()) for file in sorted(Path(sys.argv[1]).glob("*.py"))}


def is_public(name):
    return not name.startswith("_") or name in ("__init__", "__enter__", "__exit__", "__aenter__", "__aexit__")


def signature(function):
    decorators = "".join(f"@{ast.unparse(one)} " for one in function.decorator_list)
    kind = "async def" if isinstance(function, ast.AsyncFunctionDef) else "def"
    return f"{decorators}{kind} {function.name}({ast.unparse(function.args)}) -> {ast.unparse(function.returns)}"


def members(cls):
    for node in cls.body:
        if isinstance(node, ast.AnnAssign):
            yield ast.unparse(node)
        elif isinstance(node, FUNCTIONS) and is_public(node.name) and f"{cls.name}.{node.name}" not in NEVER_CALLED:
            yield signature(node)
    stored = (node for node in ast.walk(cls) if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store))
    yield from {node.attr for node in stored if ast.unparse(node.value) == "self" and is_public(node.attr)}


def definition(module, name):
    for node in MODULES[module].body:
        if isinstance(node, ast.ImportFrom) and name in [alias.name for alias in node.names]:
            return definition(node.module, name)
        if isinstance(node, FUNCTIONS) and node.name == name:
            return [signature(node)]
        if isinstance(node, ast.ClassDef) and node.name == name:
            head = f"class {name}({', '.join(map(ast.unparse, node.bases))})"
            return [head, *(f"    {member}" for member in sorted(members(node)))]
    raise LookupError(f"{module} has no {name}")


def plugin():
    for node in ast.walk(MODULES["_pytest"]):
        if isinstance(node, FUNCTIONS) and "pytest.fixture" in map(ast.unparse, node.decorator_list):
            yield f"fixture {node.name} -> {ast.unparse(node.returns)}"
        elif isinstance(node, ast.Call) and getattr(node.func, "attr", "").startswith(("addini", "addoption")):
            yield ast.unparse(node)


for module, tree in MODULES.items():
    for node in tree.body:
        if isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == "__all__":
            print("# stuntbox" + ("" if module == "__init__" else f".{module}"))
            for name in ast.literal_eval(node.value):
                print(*definition(module, name), sep="\n", end="\n\n")
print("# The types in those signatures")
for module in ("_types", "_client", "_sandbox", "_process", "_episode"):
    aliases = (node for node in MODULES[module].body if isinstance(node, ast.Assign))
    print(*(text for text in map(ast.unparse, aliases) if re.match("(?!Ending)[A-Z][a-z]", text)), sep="\n")
print("\n# The pytest plugin", *plugin(), sep="\n")
