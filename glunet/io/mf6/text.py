"""The lines, words and blocks of MODFLOW 6's input files. This needs the standard library only."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from glunet.core.errors import InputError

COMMENT = "#", "!", "//"
WORD = re.compile(r"""'([^']*)'?|"([^"]*)"?|([^\s,]+)""")
UNUSUAL = re.compile(r"""['"#!/]""")

Blocks = dict[str, list[str]]


def lines(path: Path) -> list[str]:
    """Those that are neither blank nor comments."""
    content = path.read_bytes()
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError:
        text = content.decode("latin-1")
    stripped = (line.strip(" \t\r\f,\x1a") for line in text.split("\n"))
    return [line for line in stripped if line.strip() and not line.startswith(COMMENT)]


def words(line: str) -> list[str]:
    """Up to a comment. Blanks and commas part them, unless they are in quotes."""
    if not UNUSUAL.search(line):
        return line.replace(",", " ").split()
    found = []
    for single, double, bare in WORD.findall(line):
        if bare.startswith(COMMENT):
            break
        found.append(single or double or bare)
    return found


def locate(folder: Path, name: str) -> Path:
    """All names count from the simulation's folder, whichever file holds them. Windows users write backslashes."""
    return folder / name.replace("\\", "/")


def blocks(path: Path, order: Sequence[str]) -> Blocks:
    """The lines of each block in `order`. PERIOD is that of period 1, since mf6 reads none beyond NPER."""
    found: Blocks = {name: [] for name in order}
    last = -1, 0
    for heading, content in _split(lines(path)):
        name, number = (*heading, "", "")[:2]
        if name not in order:
            raise InputError(f"a block {name} is not expected here. This file takes {', '.join(order)}.")
        numbered = name in ("PERIOD", "SOLUTIONGROUP")
        if numbered and not (number.isdecimal() and int(number)):
            raise InputError(f"BEGIN {name} {number} needs a number from 1 on. Mend that line.")
        place = order.index(name), int(number) if numbered else 1
        if place <= last:  # mf6 would pass over it, or stop
            raise InputError(f"the block {' '.join(heading)} is repeated or out of order. Keep to {', '.join(order)}.")
        if place[1] == 1:
            found[name] = content
        last = place
    return found


def _split(rows: Iterable[str]) -> Iterable[tuple[list[str], list[str]]]:
    """Each block's heading and lines. As in mf6, text between blocks means nothing."""
    heading: list[str] | None = None
    content: list[str] = []
    for line in rows:
        keyword, *rest = words(line.upper()) if line[0] in "BbEe" else [""]
        if keyword == "BEGIN" and heading is None:
            heading, content = rest, []
        elif keyword == "END" and heading is not None and rest[:1] == heading[:1]:
            yield heading, content
            heading = None
        elif keyword in ("BEGIN", "END"):
            raise InputError(f"{line[:40]!r} is out of place. Give each block one BEGIN and one END, with its name.")
        elif heading is not None:
            content.append(line)
    if heading is not None:
        raise InputError(f"the block {' '.join(heading)} has no END. Check that the file is complete.")


def keywords(block: list[str]) -> dict[str, list[str]]:
    """The words after each line's first, which is put in capitals."""
    found: dict[str, list[str]] = {}
    for keyword, *rest in map(words, block):
        if found.setdefault(keyword.upper(), rest) != rest:
            raise InputError(f"{keyword.upper()} is given twice. Keep one.")
    return found
