"""Writing files so that a reader sees all of one or nothing. Needs only the standard library."""

import json
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from glunet.core.errors import InputError

FORMAT_VERSION = 1


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a scratch path beside `path`, which takes its place once the block has ended without an error."""
    path.parent.mkdir(parents=True, exist_ok=True)
    for abandoned in _scratch_files(path.parent.resolve()).pop(path.name, ()):  # left by a writer that was killed
        abandoned.unlink(missing_ok=True)
    scratch = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.partial")
    try:
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written)
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


@cache
def _scratch_files(folder: Path) -> dict[str, list[Path]]:
    """By the name that they were meant to take. A folder is listed once, since a series may put thousands in it."""
    found: dict[str, list[Path]] = {}
    for scratch in folder.glob(".*.????????.partial"):
        found.setdefault(scratch.name[1:].rsplit(".", 2)[0], []).append(scratch)
    return found


def write_text(path: Path, text: str) -> None:
    with atomic(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def write_json(path: Path, content: Any) -> None:
    write_text(path, json.dumps(content, indent=2) + "\n")


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except ValueError as error:
        raise damaged(path, error) from error


def damaged(path: Path, cause: object) -> InputError:
    return InputError(f"{path} is truncated or damaged ({cause}). Restore it, or delete it and run again to remake it.")


def check_version(path: Path, version: int) -> None:
    if version > FORMAT_VERSION:
        raise InputError(f"{path} has format version {version}; this glunet reads up to {FORMAT_VERSION}. Upgrade it.")
