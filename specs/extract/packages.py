"""Finds the vendors' installed packages. Their files are read as text, and none of their code is run."""

import json
import subprocess
from importlib import metadata
from pathlib import Path
from typing import Any

SPECS = Path(__file__).resolve().parent.parent


class PythonPackage:
    def __init__(self, name: str, module: str, environment: Path | None = None) -> None:
        """The package in the running environment, or in another virtual environment."""
        if environment is None:
            found = metadata.distribution(name)
        else:
            folders = [str(folder) for folder in environment.glob("lib/*/site-packages")]
            [found] = metadata.distributions(name=name, path=folders)
        self.folder = Path(str(found.locate_file(module)))
        self.title = f"{name} {found.version}"


def npm_file(package: str, path: str) -> Path:
    return SPECS / "node_modules" / package / path


def npm_title(name: str) -> str:
    manifest = json.loads(npm_file(name, "package.json").read_text())
    return f"{name} {manifest['version']}"


def read_with_typescript(vendor: str) -> Any:
    """What npm/main.mjs finds in a vendor's npm package."""
    command = ["node", str(SPECS / "extract" / "npm" / "main.mjs"), vendor]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
