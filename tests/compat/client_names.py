"""The facts of the Python and Node clients. Each is loaded in a process of its own."""

import sys
from pathlib import Path

from commands import output

HERE = Path(__file__).parent


def python(source):
    return output(sys.executable, HERE / "python_client.py", source).splitlines()


def node(package):
    return output("node", HERE / "node_client.mjs", package).splitlines()
