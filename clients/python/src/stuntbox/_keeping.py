"""Putting a bundle into a folder. No file is ever replaced: it may have a label, or an earlier report may name it."""

import itertools
from pathlib import Path

# The last key of a bundle that `stuntbox run` kept.
_KEPT_AT = b'"kept_at"'


def keep(wanted: Path, content: bytes) -> Path:
    """The file that has this run: `NAME.json`, or `NAME.2.json` and so on where that holds anything else."""
    for number in itertools.count(1):
        file = wanted if number == 1 else wanted.with_suffix(f".{number}.json")
        try:
            with file.open("xb") as new:
                new.write(content)
            break
        except FileExistsError:
            if _is_same_run(file.read_bytes(), content):
                break
    return file


def _is_same_run(known: bytes, content: bytes) -> bool:
    return len(known) == len(content) and known.rsplit(_KEPT_AT, 1)[0] == content.rsplit(_KEPT_AT, 1)[0]
