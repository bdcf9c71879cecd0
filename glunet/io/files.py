"""Writing files so that a reader sees all of one or nothing. Needs only the standard library."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from glunet.core.errors import InputError
from glunet.io import scratch

FORMAT_VERSION = 1


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a scratch path beside `path`, which takes its place once the block has ended without an error."""
    with scratch.beside(path) as partial:
        yield partial
        flush(partial)
        partial.replace(path)


def flush(path: Path) -> None:
    """To the disk, so that a power cut cannot leave a file that has its final name and not its content."""
    with path.open("rb+") as written:
        os.fsync(written)


def write_text(path: Path, text: str) -> None:
    with atomic(path) as partial:
        partial.write_text(text, encoding="utf-8")


def write_json(path: Path, content: Any) -> None:
    write_text(path, json.dumps(content, indent=2) + "\n")


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except ValueError as error:
        raise damaged(path, error) from error


def damaged(path: Path, cause: object) -> InputError:
    return InputError(f"{path} is truncated or damaged ({cause}). Restore it, or delete it and run again to remake it.")


def in_the_way(path: Path) -> InputError:
    return InputError(
        f"{path} exists, and is not an intact output of glunet solve or predict, so it is not overwritten. "
        "Choose another name, or delete it."
    )


def holds_something(path: Path) -> bool:
    """An empty file, such as mktemp makes, is as free a place as none."""
    return path.exists() and not (path.is_file() and path.stat().st_size == 0)


def check_version(path: Path, version: int, newest: int = FORMAT_VERSION) -> None:
    if version > newest:
        raise InputError(f"{path} has format version {version}; this glunet reads up to {newest}. Upgrade it.")
