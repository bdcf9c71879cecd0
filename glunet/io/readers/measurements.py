"""Measured permeabilities: a table of x, y and K."""

import math
from pathlib import Path

import numpy as np

from glunet.core.errors import InputError
from glunet.io.readers.named import bare
from glunet.io.readers.stack import blame
from glunet.io.readers.text import Row, Text, is_number, lines, split

NAMES = ("x", "y", "k")
NONE = "found no measurements. Give a row of x, y and K for each."


def read_measurements(path: Path) -> np.ndarray:
    """An array (m, 3) of x, y and K. A header names the columns; without one they are the three numeric ones."""
    with blame(path):
        text, points = Text(path), []
        places, rows = _columns(text)
        for line, cells in rows:
            x, y, K = text.numbers(line, [cells[i] if i < len(cells) else "" for i in places])
            if not (math.isfinite(x) and math.isfinite(y) and 0 < K < math.inf):
                raise InputError(
                    f"line {line}: x = {x:g}, y = {y:g}, K = {K:g}, but all must be finite and K positive. "
                    "Give K, not ln K, or delete the line."
                )
            points.append((x, y, K))
        text.check_commas()
        if not points:
            raise InputError(NONE)
        return np.array(points)


def _columns(text: Text) -> tuple[list[int], list[Row]]:
    """The places of x, y and K, and the rows of data."""
    rows = list(text.rows())
    if not any(is_number(cell) for _, cells in rows for cell in cells):
        raise InputError(NONE)
    for line, content in lines(text.path):
        names = [bare(cell) for cell in split(content.lstrip("#% "), text.separator)]  # savetxt's header is a comment
        if text.separator == " ":  # a unit stands apart from its name
            names = [name for name in names if name]
        if set(NAMES) <= set(names):
            if any(names.count(name) > 1 for name in NAMES):
                raise InputError(f"line {line}: x, y or K names two columns. Rename one.")
            rows = [row for row in rows if row[0] > line]
            if rows and not any(map(is_number, rows[0][1])):  # units
                del rows[0]
            for at, cells in rows:
                if len(cells) > len(names) or (text.separator == " " and len(cells) < len(names)):
                    raise InputError(
                        f"line {at} has {len(cells)} cells, but the header has {len(names)}. "
                        "Name every column, and put quotes around a cell that holds the separator."
                    )
            return [names.index(name) for name in NAMES], rows
    width = len(rows[-1][1])
    while rows and sum(map(is_number, rows[0][1])) < 2:
        line, cells = rows.pop(0)
        if len(cells) == width and (text.separator != " " or {"x", "y"} & set(map(bare, cells))):
            raise InputError(f"line {line}: the columns are {', '.join(cells)}. Name three of them x, y and K.")
    numeric = [[i for i, cell in enumerate(cells) if is_number(cell)] for _, cells in rows]
    for (line, _), places in zip(rows, numeric, strict=True):
        if len(places) != 3 or places != numeric[0]:
            raise InputError(f"line {line} does not hold just x, y and K. Mend it, or name the columns in a header.")
    return numeric[0] if rows else [], rows
