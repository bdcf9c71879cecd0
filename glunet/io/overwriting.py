"""What a command's output may take the place of."""

from pathlib import Path

from glunet.core.errors import InputError


def in_the_way(path: Path) -> InputError:
    return InputError(
        f"{path} exists, and is not an intact output of glunet solve or predict, so it is not overwritten. "
        "Choose another name, or delete it."
    )


def holds_something(path: Path) -> bool:
    """An empty file, such as mktemp makes, is as free a place as none."""
    return path.exists() and not (path.is_file() and path.stat().st_size == 0)
