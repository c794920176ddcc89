"""Python imports this at start, from PYTHONPATH. It installs the hook, and then runs the module that it hides."""

import importlib.machinery
import importlib.util
import os
import sys

import stuntbox_hook

if "STUNTBOX_PROXY" in os.environ:
    stuntbox_hook.install(dict(os.environ))

_later = [entry for entry in sys.path if not os.path.exists(os.path.join(entry, "stuntbox_hook.py"))]
_spec = importlib.machinery.PathFinder.find_spec("sitecustomize", _later)
if _spec and _spec.loader:
    sys.modules["sitecustomize"] = importlib.util.module_from_spec(_spec)
    _spec.loader.exec_module(sys.modules["sitecustomize"])
