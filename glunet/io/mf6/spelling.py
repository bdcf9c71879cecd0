"""Arrays and lists, checked and put in the plain spelling that FloPy reads as mf6 does.

FloPy stops at D exponents and repeats such as 3*1.5, or keeps them as text. It takes FACTOR 0 for zero, where mf6
takes one, and it does not notice values that are missing from an entry or left over after an array.
"""

import re
import shutil
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

import numpy as np

from glunet.core.errors import InputError
from glunet.io.mf6 import supported, text
from glunet.io.readers.stack import blame

FORTRAN = re.compile(r"([-+]?(?:\d+(?:\.\d*)?|\.\d+))(?:[dq]|(?=[-+]))([-+]?\d+)", re.IGNORECASE)  # 1D-3 and 1-3
REPEAT = re.compile(r"([1-9]\d{0,17})\*(.+)")
KEYWORD = re.compile(r"(?!(nan|inf)\b)[a-z]", re.IGNORECASE)
WHOLE = "IDOMAIN", "ICELLTYPE", "IRCH"
HEADER = 52  # bytes before the values of a binary array
WRAP = 100  # values a line, since FloPy splits the first lines of an array slowly


def numbers(cells: list[str], whole: bool = False) -> list[str]:
    dtype = np.int32 if whole else np.float64
    with suppress(ValueError, OverflowError):
        np.array(cells, dtype)
        return cells
    plain = ["e".join(match.groups()) if (match := FORTRAN.fullmatch(cell)) else cell for cell in cells]
    for cell, given in zip(plain, cells, strict=True):
        try:
            dtype(cell)
        except (ValueError, OverflowError):
            raise InputError(f"{given[:40]!r} is not a {'whole ' * whole}number. Write a plain one.") from None
    return plain


def arrays(
    block: list[str], known: Collection[str], shape: tuple[int, int], folder: Path, scratch: Path
) -> dict[str, str]:
    """The text of each array in a block, from its control record on."""
    starts = [i for i, line in enumerate(block) if i == 0 or KEYWORD.match(line)]
    parts = (block[start:stop] for start, stop in zip(starts, [*starts[1:], len(block)][: len(starts)], strict=True))
    found = {}
    for heading, *stray in parts:
        name, *rest = text.words(heading.upper())
        supported.check("array", name, known)
        with blame(name):
            if name in found:
                raise InputError("it is given twice. Keep one.")
            if stray or rest not in ([], ["LAYERED"]):
                raise InputError("the line after its name must start with CONSTANT, INTERNAL or OPEN/CLOSE.")
            size = {"DELR": shape[1], "DELC": shape[0]}.get(name, shape[0] * shape[1])
            record, *values = next(parts, ["END"])
            found[name] = _array(record, values, size, name in WHOLE, folder, scratch)
    return found


def _array(record: str, rows: list[str], size: int, whole: bool, folder: Path, scratch: Path) -> str:
    how, argument = (*text.words(record), "")[:2]
    how = how.upper()
    if how not in ("CONSTANT", "INTERNAL", "OPEN/CLOSE"):
        raise InputError("the line after its name must start with CONSTANT, INTERNAL or OPEN/CLOSE.")
    if rows and how != "INTERNAL":
        raise InputError(f"values follow {how}. Remove them, or write INTERNAL.")
    if how == "CONSTANT":
        return f"CONSTANT {numbers([argument], whole)[0]}"

    # mf6 heeds these words even in a comment.
    items = ["".join(groups).upper() for groups in text.WORD.findall(record)] + [""]
    factors = numbers([items[i + 1] for i, item in enumerate(items) if item == "FACTOR"], whole)
    factor = factors[-1] if factors and float(factors[-1]) else "1"
    if how == "OPEN/CLOSE":
        file = text.locate(folder, argument)
        if "(BINARY)" in items:
            if (found := file.stat().st_size) != (wanted := HEADER + size * (4 if whole else 8)):
                raise InputError(
                    f"{argument} has {found:,} bytes, not {wanted:,}. Save one array, in double precision."
                )
            return f"OPEN/CLOSE {_copied(file, scratch)} FACTOR {factor} (BINARY)"
        rows = text.lines(file)
    cells = numbers(_values(rows, size), whole)
    return "\n".join([f"INTERNAL FACTOR {factor}", *(" ".join(cells[i : i + WRAP]) for i in range(0, size, WRAP))])


def _values(rows: list[str], size: int) -> list[str]:
    """mf6 drops what is left on a line after some arrays' rows, but not others'. Without any, all are read alike."""
    if any("," in row and re.search(r",\s*,", row) for row in rows):
        raise InputError("a value is missing between two commas. Fill it in.")
    cells, counts = [cell for row in rows for cell in text.words(row)], None
    if any("*" in row for row in rows):
        repeats = [match.groups() if (match := REPEAT.fullmatch(cell)) else ("1", cell) for cell in cells]
        cells, counts = [cell for _, cell in repeats], [int(times) for times, _ in repeats]
    if (found := sum(counts) if counts else len(cells)) != size:
        raise InputError(f"found {found:,} values, but the grid takes {size:,}. Check the array, and NROW and NCOL.")
    return [cell for cell, times in zip(cells, counts, strict=True) for _ in range(times)] if counts else cells


def entries(block: list[str], width: int, named: bool, folder: Path, scratch: Path) -> tuple[str, list[str]]:
    """The text of a list with `width` values after each cell, and each entry's boundname or ""."""
    rows = []
    if block and (record := text.words(block[0]))[0].upper() == "OPEN/CLOSE":
        name, block = (*record, "")[1], block[1:]
        file = text.locate(folder, name)
        if "(BINARY)" in map(str.upper, record[2:]):
            count, rest = divmod(file.stat().st_size, 3 * 4 + width * 8)
            if rest or named or block:
                raise InputError(
                    f"the BINARY list {name} must hold all entries, each a cell and {width} values in double "
                    "precision, without BOUNDNAMES. Save it again, or as text."
                )
            return f"OPEN/CLOSE {_copied(file, scratch)} (BINARY)", [""] * count
        rows = text.lines(file)

    table, end = [text.words(row) for row in rows + block], 3 + width
    for number, row in enumerate(table, 1):
        if len(row) < end:
            raise InputError(
                f"entry {number}, {' '.join(row)[:40]!r}, is short. Give a layer, a row, a column and {width} more."
            )
    columns = [numbers([row[i] for row in table], whole=i < 3) for i in range(end)]
    names = [row[end].strip().lower() if named and len(row) > end else "" for row in table]
    return "\n".join(map(" ".join, zip(*columns, strict=True))), names


def _copied(file: Path, scratch: Path) -> str:
    """Its new name, which has no blanks."""
    name = f"{len(list(scratch.iterdir()))}.bin"
    shutil.copyfile(file, scratch / name)
    return name
