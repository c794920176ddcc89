"""Runs each of a list of commands in a shell, and keeps its status with all that it printed."""

import json
import subprocess
import sys
from pathlib import Path

options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
ran = [subprocess.run(command, shell=True, text=True, **options) for command in json.loads(sys.argv[1])]
Path("told.json").write_text(json.dumps([[one.returncode, one.stdout] for one in ran]))
