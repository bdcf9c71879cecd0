"""The input files of a simulation. The Snakefile imports this, so it needs the standard library only."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from glunet.io.mf6.text import lines, locate, words

LISTINGS = "TIMING", "MODELS", "EXCHANGES", "SOLUTIONGROUP", "PACKAGES"  # blocks of a type and a file a line


def exists(file: Path) -> bool:
    return os.path.isfile(file)  # noqa: PTH113, since Path raises on a name that is too long


def named(path: Path) -> list[Path]:
    """mfsim.nam and all that it reads, also those that are missing."""
    found, queue = {path: None}, [path]
    for file in queue:
        with suppress(OSError):
            for name, has_blocks in _references(file) if exists(file) else ():
                other = locate(path.parent, name)
                if has_blocks and other not in found:
                    queue.append(other)
                found[other] = None
    return list(found)


def _references(file: Path) -> Iterator[tuple[str, bool]]:
    """Each name, and whether that file may name others."""
    block = ""
    for line in lines(file):
        if not line[0].isalpha():
            continue
        given = words(line)
        capitals = [word.upper() for word in given]
        if len(given) < 2:
            continue
        if capitals[0] in ("BEGIN", "END"):
            block = capitals[1] if capitals[0] == "BEGIN" else ""
        elif capitals[0] == "OPEN/CLOSE":
            yield given[1], False
        elif "FILEIN" in capitals[1:-1]:
            at = capitals.index("FILEIN", 1)
            yield given[at + 1], capitals[at - 1].endswith("6")
        elif block in LISTINGS and capitals[0] != "MXITER":
            yield given[1], True
