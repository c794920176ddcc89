"""The facts of the command line."""

import json
import os
import re
import subprocess
import tempfile
from pathlib import Path


def output(*command, **options):
    env = {name: value for name, value in os.environ.items() if not name.startswith("STUNTBOX_")}
    return subprocess.run(command, env=env, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


def flags(program, *words):
    """Read from --help, of this command and of those under it."""
    text = output(program, *words, "--help")
    command = " ".join(["command stuntbox", *words])
    yield command

    usage = re.search(r"^Usage: (.*)", text, re.M)[1]
    for flag in re.findall(r" (--[\w-]+)", usage):
        yield f"{flag} is required by {command}"
    arguments = re.sub(r" --[\w-]+( <\S+)?| \[OPTIONS\]", "", usage)
    for place, (dashes, bracket, many) in enumerate(re.findall(r"(\[?-- )?([<\[])[A-Z_]+[>\]](\.\.\.)?", arguments)):
        argument = "what follows --" if dashes else f"argument {place + 1}"
        yield f"{command} {argument}"
        if many:
            yield f"{command} {argument} repeats"
        if bracket == "<" and not dashes.startswith("["):
            yield f"{argument} is required by {command}"

    entry = r"^ {2,6}(?:(-\w), )?(--[\w-]+)( <\S+)?(.*(?:\n(?: {7,}.*|(?=\n)))*)"
    for short, long, value, about in re.findall(entry, text, re.M):
        flag = f"{command} {long}"
        yield f"{flag} VALUE" if value else flag
        if value.endswith("..."):
            yield f"{flag} repeats"
        if short:
            yield f"{flag} is also {short}"
        for variable in re.findall(r"\[env: (\w+)", about):
            yield f"{flag} is also ${variable}"
        choices = re.findall(r"^ +- ([\w-]+)", about.partition("Possible values:")[2], re.M)
        for listed in re.findall(r"\[possible values: ([^\]]*)", about):
            choices += re.findall(r"[\w-]+", listed)
        yield from (f"{flag} = {choice}" for choice in choices)

    for name in re.findall(r"^  (\w\S*)", text.partition("\nCommands:\n")[2].partition("\n\n")[0], re.M):
        if name != "help":
            yield from flags(program, *words, name)


def agent_environment(program):
    """The variables that `run` gives to an agent."""
    with tempfile.TemporaryDirectory() as folder:
        scenario = {"prompt": "Wait.", "expect": [{"read_only": True}], "idle_passes": True}
        Path(folder, "idle.json").write_text(json.dumps(scenario))
        output(program, "run", "idle.json", "--", "sh", "-c", 'env >"$0"', f"{folder}/env", cwd=folder)
        given = Path(folder, "env").read_text()
    return (f"agent gets ${name}" for name in re.findall(r"^(STUNTBOX_\w+)=", given, re.M))
