"""Trials on a Ray cluster: `pip install 'stuntbox[ray]'`.

A task is `stuntbox run` over a range of trial numbers, with a server of its own on its node. It has no effect
but its result, so Ray may run it again when a worker is lost, and only one result for each range comes back.
"""

import json as jsonlib
import os
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

from . import _keeping
from ._episode import Words
from ._errors import ApiError
from ._process import Child

try:
    import ray
except ModuleNotFoundError as error:
    raise ModuleNotFoundError("stuntbox.ray needs Ray: pip install 'stuntbox[ray]'", name="ray") from error

__all__ = ["run"]

_Path = str | os.PathLike[str]
# Passed, failed, and kept from passing by invalid trials.
_REPORTED = (0, 1, 3)


class _Interrupted(Exception):
    """The part was stopped from outside, as when its node is drained. That is no verdict on the agent."""


def run(
    files: _Path | Sequence[_Path],
    agent: Sequence[_Path],
    *,
    trials: int,
    require: int | Literal["all"] | None = None,
    require_rate: float | None = None,
    tags: Words = (),
    only: Words = (),
    label: str | None = None,
    batch: int = 20,
    json: _Path | None = None,
    keep: _Path | None = None,
    keep_all: bool = False,
    intercept: bool = True,
    run_args: Sequence[str] = (),
    merge_args: Sequence[str] = (),
    ray_options: dict[str, Any] | None = None,
) -> dict[str, Any]:
    """Makes `trials` trials of each scenario, `batch` to a task. Prints and returns the report of `stuntbox run`.

    `files`, `json` and `keep` are on this machine. The `agent` command runs on the workers, with `run_args` as
    further options of `stuntbox run`. `merge_args` are options of `stuntbox merge`, and `ray_options` of each task.
    """
    if isinstance(agent, str):
        raise TypeError("agent is a command as a list, such as ['python3', 'agent.py']")
    if trials < 1 or batch < 1:
        raise ValueError(f"trials and batch must be 1 or more, not {trials} and {batch}")
    if require not in (None, "all") and not (isinstance(require, int) and 1 <= require <= trials):
        raise ValueError(f"require must be 'all' or a number from 1 to trials ({trials}), not {require!r}")
    if require_rate is not None and (require is not None or not 0 <= require_rate <= 1):
        raise ValueError(f"require_rate is a share from 0 to 1, in place of require; it is {require_rate!r}")
    if keep_all and keep is None:
        raise ValueError("keep_all needs keep, the folder")
    inputs = [_read(Path(path)) for path in ([files] if isinstance(files, str | os.PathLike) else files)]
    if not ray.is_initialized():
        # Left to itself, Ray would start a cluster that reports usage and listens on every address.
        raise RuntimeError("call ray.init() first, with the address of your cluster")
    if keep is not None:
        Path(keep).mkdir(parents=True, exist_ok=True)

    gate = [] if require is None else ["--require", str(require)]
    gate += [*_flags("require-rate", require_rate), *_flags("label", label)]
    choice = [*_flags("tag", tags), *_flags("only", only), *(["--keep-all"] if keep_all else [])]
    seal = [] if intercept else ["--no-intercept"]
    args = [*gate, *choice, *seal, *run_args, *(["--", *(os.fspath(word) for word in agent)] if agent else [])]
    options = {"num_cpus": 1, "max_retries": 5, "retry_exceptions": [_Interrupted], "scheduling_strategy": "SPREAD"}
    task: Any = ray.remote(_run_part).options(**(options | (ray_options or {})))
    shipped = ray.put(inputs)
    waiting = {
        task.remote(shipped, first, min(batch, trials - first), args, keep is not None): first
        for first in range(0, trials, batch)
    }
    folder = Path(tempfile.mkdtemp(prefix="stuntbox-parts-"))
    try:
        while waiting:
            (done,), _ = ray.wait(list(waiting))
            # Ray can abort the whole driver if a task is cancelled just as it ends, so this one must not be.
            first = waiting.pop(done)
            (folder / f"{first}.json").write_text(jsonlib.dumps(_fetch(done, keep)))
    except BaseException:
        for left in waiting:
            ray.cancel(left)
        if any(folder.iterdir()):
            print(f"The reports of the finished trials are in {folder}")
        else:
            folder.rmdir()
        raise
    return _merge(folder, ["--trials", str(trials), *gate, *merge_args], json)


def _flags(name: str, given: Words | float | None) -> list[str]:
    return [f"--{name}={value}" for value in ([given] if isinstance(given, str | int | float) else given or ())]


def _read(path: Path) -> tuple[str, str, dict[str, bytes]]:
    """The path as given, its last name, and its files by their paths from its parent."""
    name = Path(os.path.abspath(path)).name
    if not path.is_dir():
        return str(path), name, {name: path.read_bytes()}
    inside = (file for file in path.rglob("*") if file.suffix.lower() in (".json", ".yaml", ".yml") and file.is_file())
    return str(path), name, {f"{name}/{file.relative_to(path).as_posix()}": file.read_bytes() for file in inside}


def _run_part(
    inputs: list[tuple[str, str, dict[str, bytes]]], first: int, count: int, args: list[str], keep: bool
) -> tuple[dict[str, Any], dict[str, bytes]]:
    """On a worker: the report of these trials, and their bundles by name."""
    with tempfile.TemporaryDirectory(prefix="stuntbox-") as temporary:
        folder, origins = Path(temporary), {}
        for number, (given, name, files) in enumerate(inputs):
            origins[str(folder / str(number) / name)] = given
            for relative, content in files.items():
                copy = folder / str(number) / relative
                copy.parent.mkdir(parents=True, exist_ok=True)
                copy.write_bytes(content)
        report, kept = folder / "report.json", folder / "kept"
        options = ["--first-trial", str(first), "--trials", str(count), "--json", str(report)]
        status, _, said = _execute(["run", *origins, *options, *(["--keep", str(kept)] if keep else []), *args])
        if status >= 0 and status not in _REPORTED:
            for copied, given in origins.items():
                said = said.replace(copied, given)
            raise ApiError("run_failed", said)
        if status < 0 or _is_worth_another_try(part := jsonlib.loads(report.read_bytes())):
            raise _Interrupted(f"trials {first} to {first + count - 1} were interrupted: {said}")
        return part, {file.name: file.read_bytes() for file in kept.glob("*.json")}


def _is_worth_another_try(part: dict[str, Any]) -> bool:
    """A broken critical check has decided the run, and a second try might not show it again."""
    return bool(part["interrupted"]) and not any(scenario["violations"] for scenario in part["scenarios"])


def _fetch(done: Any, keep: _Path | None) -> dict[str, Any]:
    try:
        part, bundles = ray.get(done)
    except ray.exceptions.RayTaskError as error:
        raise (error.cause if isinstance(error.cause, ApiError) else error) from None
    for scenario in part["scenarios"]:
        for trial in scenario["runs"]:
            if (there := trial.pop("bundle", None)) and keep is not None:
                name = Path(there).name
                trial["bundle"] = str(_keeping.keep(Path(keep, name), bundles[name]))
    return dict(part)


def _merge(parts: Path, args: list[str], json: _Path | None) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as temporary:
        whole = Path(json or Path(temporary, "report.json"))
        status, text, said = _execute(["merge", str(parts), "--json", str(whole), *args])
        if status not in _REPORTED:
            raise ApiError("merge_failed", f"{said}\nThe parts are kept in {parts}, for `stuntbox merge`.")
        shutil.rmtree(parts)
        print(text, end="")
        return dict(jsonlib.loads(whole.read_bytes()))


def _execute(args: list[str]) -> tuple[int, str, str]:
    child = Child(args, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    try:
        output, said = child.process.communicate()
    finally:
        child.stop()
    return child.process.returncode, output.decode(errors="replace"), said.decode(errors="replace").strip()
