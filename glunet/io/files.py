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
    """JSON has no NaN or infinity, so those become null."""
    finite = json.loads(json.dumps(content), parse_constant=lambda name: None)
    write_text(path, json.dumps(finite, indent=2) + "\n")


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except ValueError as error:
        raise damaged(path, error) from error


def damaged(path: Path, cause: object) -> InputError:
    return InputError(f"{path} is truncated or damaged ({cause}). Restore it, or delete it and run again to remake it.")


def check_version(path: Path, version: int, newest: int = FORMAT_VERSION) -> None:
    if version > newest:
        raise InputError(f"{path} has format version {version}; this glunet reads up to {newest}. Upgrade it.")
