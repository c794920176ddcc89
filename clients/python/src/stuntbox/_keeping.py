"""Putting a bundle into a folder. No file is ever replaced: it may have a label, or an earlier report may name it."""

import itertools
import os
import secrets
from pathlib import Path

# The last key of a bundle that `stuntbox run` kept.
_KEPT_AT = b'"kept_at"'


def keep(wanted: Path, content: bytes) -> Path:
    """The file that has this run: `NAME.json`, or `NAME.2.json` and so on where that holds anything else.

    A reader, a crash or a full disk meets all of it or none.
    """
    draft = wanted.with_name(f".{secrets.token_hex(8)}")
    try:
        draft.write_bytes(content)
        for number in itertools.count(1):
            file = wanted if number == 1 else wanted.with_suffix(f".{number}.json")
            if _give_name(draft, file) or (file.is_file() and _is_same_run(file.read_bytes(), content)):
                break
        return file
    finally:
        draft.unlink(missing_ok=True)


def _give_name(draft: Path, file: Path) -> bool:
    """False if anything has that name, however lately."""
    try:
        try:
            os.link(draft, file)
        except FileExistsError:
            raise
        except OSError:
            # Some file systems have no links.
            file.touch(exist_ok=False)
            draft.replace(file)
    except FileExistsError:
        return False
    return True


def _is_same_run(known: bytes, content: bytes) -> bool:
    return len(known) == len(content) and known.rsplit(_KEPT_AT, 1)[0] == content.rsplit(_KEPT_AT, 1)[0]
