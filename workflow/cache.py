"""A case's cache/: the source of its fields, and the shards of its data sets. Each is named by a fingerprint."""

import re
from bisect import bisect_right
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

from glunet.workflow.fingerprints import PATTERN

SOURCES = "kle", "realisations"
SHARD = r"(\d+)-(\d+|all)"


def shards(folder: str, count: int | None, size: int) -> list[str]:
    """Files that cover a set. Those that exist already are used, so raising the count solves only what is new."""
    if count is None:
        return [f"{folder}/0-all.h5"]
    names = (re.fullmatch(r"(\d+)-(\d+)\.h5", path.name) for path in Path(folder).glob("*.h5"))
    solved = dict(sorted((int(name[1]), int(name[2])) for name in names if name))
    starts = [*solved, count]
    covering, start = [], 0
    while start < count:
        next_solved = starts[bisect_right(starts, start, hi=len(solved))]
        stop = solved.get(start) or min(count, (start // size + 1) * size, next_solved)
        covering.append(f"{folder}/{start}-{stop}.h5")
        start = stop
    return covering


def remove_others(case: Path, names: Collection[str], present: str, spared: Collection[Path]) -> None:
    """Remove the sources or sets called `names`, unless their fingerprint is `present`, with their logs and records.

    Only files with the very names that jobs give them go, and of those none that is `spared`.
    """
    other = rf"({'|'.join(names)})-(?!{present}){PATTERN}"
    folders = list(_named(case / "cache", other))
    abandoned = [
        *_named(case / "cache", _written(other)),
        *(shard for folder in folders for shard in _named(folder, _written(SHARD))),
        *_named(case / "logs", rf"({other}|solve-{other}-{SHARD})\.log"),
        *_named(case / "records", rf"({other}|solve-{other}-{SHARD})\.json"),
    ]
    for path in abandoned:
        if path.resolve() not in spared:
            with suppress(OSError):
                path.unlink()
    for folder in folders:
        with suppress(OSError):  # it holds something else
            folder.rmdir()


def _written(stem: str) -> str:
    """An HDF5 file, or what a job that was killed has left of it."""
    return rf"{stem}\.h5|\.{stem}\.h5\.[0-9a-f]{{8}}\.(partial|lock)"


def _named(folder: Path, pattern: str) -> Iterator[Path]:
    return (path for path in folder.glob("*") if re.fullmatch(pattern, path.name) and not path.is_symlink())
