"""From text to cells and numbers, as spreadsheets, Fortran and people write them.

The csv module splits the lines. Neither its sniffer nor pandas tells a decimal comma from a separator.
"""

import csv
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from glunet.core.errors import InputError

Row = tuple[int, list[str]]  # a line's number and its cells

SEPARATORS = ";\t ,|"  # of those that fit equally well, the first is taken
SPELLING = str.maketrans("dD,−", "ee.-")
NUMBER = re.compile(r"[-+−]?((\d+\.?\d*|\d*[.,]\d+)([ed][-+]?\d+)?|nan|inf)", re.IGNORECASE)
COMMENT = re.compile(r"\s*(%|#(?!\d+[\s,;]|N/A|[A-Z/0]+[!?]))")  # not well #1, nor a spreadsheet's #DIV/0!
SUMMARY = re.compile(r"(grand )?(totals?|sum|mean|average|median):?", re.IGNORECASE)
GROUPED = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")


def lines(path: Path) -> Iterator[tuple[int, str]]:
    # Numbers are ASCII, so a title or a name in another encoding does no harm.
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        for line, text in enumerate(file, 1):
            if "\0" in text:
                raise InputError(f"line {line}: this is UTF-16 or binary data. Save the file as UTF-8 text.")
            yield line, text.rstrip("\n\x1a")


def is_number(cell: str) -> bool:
    return NUMBER.fullmatch(cell) is not None


def counts_up(cells: Sequence[str]) -> bool:
    """Whether the cells read 0, 1, 2, … or 1, 2, 3, …, as labels do."""
    return len(cells) > 2 and any(all(c == str(i) for i, c in enumerate(cells, first)) for first in (0, 1))


def split(text: str, separator: str) -> list[str]:
    """The cells of a line, without the empty ones at its end. A comment has none."""
    if COMMENT.match(text):
        return []
    text = text.partition(" # ")[0]
    if '"' in text:
        cells = next(csv.reader([text], delimiter=separator, skipinitialspace=True))
    else:
        cells = text.split(None if separator == " " else separator)
    cells = [cell.strip() for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return cells


class Text:
    """A file of delimited values, from line `start` on."""

    def __init__(self, path: Path, start: int = 1) -> None:
        self.path, self.start = path, start
        self.marks: dict[str, tuple[int, str]] = {}  # the first number of each spelling, with its line
        sample = list(islice((text[:1000] for line, text in lines(path) if line >= start and text.strip()), 100))
        self.separator = max(
            SEPARATORS, key=lambda s: sum(min(2, sum(map(is_number, split(text, s)))) for text in sample)
        )
        if self.separator == ",":  # "1,5" alone on each line is one column, unless a header or an index says two
            rows = [row for text in sample if (row := split(text, ","))]
            data = [row for row in rows if is_number(row[0])]
            headed = any(len(row) == 2 and not is_number(row[0]) for row in rows)
            if all(is_number(",".join(row)) for row in data) and not headed and not counts_up([r[0] for r in data]):
                self.separator = "\t" if any(len(row) == 2 for row in data) else ","

    def rows(self) -> Iterator[Row]:
        """The lines that hold anything."""
        for line, text in lines(self.path):
            if line >= self.start and (cells := split(text, self.separator)):
                if SUMMARY.fullmatch(cells[0]) and any(map(is_number, cells)):
                    raise InputError(f"line {line}: {cells[0]!r} sums up the other rows, and is not data. Delete it.")
                yield line, cells

    def numbers(self, line: int, cells: Sequence[str]) -> list[float]:
        try:
            values = list(map(float, cells))
        except ValueError:
            values = [number(line, cell) for cell in cells]
            for cell in cells:
                if "," in cell:
                    self.marks.setdefault("grouped" if GROUPED.fullmatch(cell) else "comma", (line, cell))
        if "point" not in self.marks and (cell := next((c for c in cells if "." in c), "")):
            self.marks["point"] = line, cell
        return values

    def check_commas(self) -> None:
        """Once all is read: commas were taken as decimal, so refuse a file in which they may group thousands."""
        comma, point = self.marks.get("comma") or self.marks.get("grouped"), self.marks.get("point")
        if comma and point:
            raise InputError(
                f"line {comma[0]} has {comma[1]!r} but line {point[0]} has {point[1]!r}. "
                "Use one decimal mark throughout, and no thousands separators."
            )
        if comma and "comma" not in self.marks and self.separator != ";":
            raise InputError(
                f"line {comma[0]}: the comma in {comma[1]!r} may mark decimals or thousands. "
                "Save the file with decimal points and no thousands separators."
            )


def number(line: int, cell: str) -> float:
    if not cell:
        raise InputError(f"line {line}: a cell is empty. Fill it in, or delete the line if it is not data.")
    if not is_number(cell):
        raise InputError(
            f"line {line}: {cell[:40]!r} is not a number. Write a plain one, with no unit or thousands separator, "
            "or delete the line if it is not data."
        )
    return float(cell.translate(SPELLING))
