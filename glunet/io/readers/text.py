"""From delimited text to cells and numbers, as spreadsheets, Fortran and people write them.

NumPy parses each block of lines that is regular, and the csv module splits the others. Neither of them, nor pandas,
tells a decimal comma from a separator, or names the line of a fault.
"""

import csv
import re
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from glunet.core.errors import InputError
from glunet.io.readers import formats
from glunet.io.readers.numerals import SPELLING, DecimalMarks, Repeats, is_number, number

Row = tuple[int, list[str]]  # a line's number and its cells
Columns = slice | list[int]

BLOCK = 1 << 18  # characters that are parsed at a time
SAMPLE = 200  # characters of a line that show what it holds
HEAD = 100  # lines that hold anything, among which a table must begin
SEPARATORS = ";\t ,|"  # of those that fit equally well, the first is taken
COMMENT = re.compile(r"\s*(%|#(?!\d+[\s,;]|N/A|[A-Z/0]+[!?]))")  # not well #1, nor a spreadsheet's #DIV/0!
SUMMARY = re.compile(r"(grand )?(totals?|sum|mean|average|median):?", re.IGNORECASE)


class Block(NamedTuple):
    """The values of some lines, one after another."""

    lines: np.ndarray
    widths: np.ndarray  # the cells of each line, whether or not they were asked for
    values: np.ndarray


def counts_up(cells: Sequence[str]) -> bool:
    """Whether the cells read 0, 1, 2, … or 1, 2, 3, …, as labels do."""
    return len(cells) > 2 and any(all(c == str(i) for i, c in enumerate(cells, first)) for first in (0, 1))


def split(text: str, separator: str) -> list[str]:
    """The cells of a line, without the empty ones at its end. A comment has none."""
    if "#" in text or "%" in text:
        text = "" if COMMENT.match(text) else text.partition(" # ")[0]
    if '"' in text:
        cells = next(csv.reader([text], delimiter=separator, skipinitialspace=True))
    elif separator == " ":
        return text.split()
    else:
        cells = text.split(separator)
    cells = [cell.strip() for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return cells


class Text:
    """A file of delimited values. `head` holds its first lines that are not blank."""

    def __init__(self, path: Path) -> None:
        self.path, self.marks, self.repeats = path, DecimalMarks(), Repeats()
        self.no_data = ""  # a word that stands for NaN
        self.head = list(islice(((line, text) for line, text in self.lines() if text.strip(" \t,;")), HEAD))
        self.separator = self.find_separator(self.head)

    def find_separator(self, lines: Sequence[tuple[int, str]]) -> str:
        """The one that gives the most lines of numbers."""
        sample = [text[:SAMPLE] for _, text in lines]
        best = max(SEPARATORS, key=lambda s: sum(min(2, sum(map(is_number, split(text, s)))) for text in sample))
        if best == ",":  # "1,5" alone on each line is one column, unless a header or an index says two
            rows = [row for text in sample if (row := split(text, ","))]
            data = [row for row in rows if is_number(row[0])]
            headed = any(len(row) == 2 and not is_number(row[0]) for row in rows)
            if all(is_number(",".join(row)) for row in data) and not headed and not counts_up([r[0] for r in data]):
                return "\t" if any(len(row) == 2 for row in data) else ","
        return best

    def lines(self, start: int = 1) -> Iterator[tuple[int, str]]:
        for first, text in self.chunks(start):
            yield from enumerate(text.split("\n"), first)

    def rows(self, start: int = 1) -> Iterator[Row]:
        """The lines that hold anything."""
        return self._split(self.lines(start))

    def blocks(self, start: int, columns: Columns = slice(None), margin: int = 0) -> Iterator[Block]:
        """The values from line `start` on. The first `margin` cells of each line are empty, and do not count."""
        for first, text in self.chunks(start):
            if self.no_data:
                text = text.replace(self.no_data, "nan")
            block = self._regular(first, text, columns, margin)
            if block := block or self._irregular(first, text.split("\n"), columns, margin):
                yield block
        self.marks.check(self.separator)

    def chunks(self, start: int) -> Iterator[tuple[int, str]]:
        """Some lines at a time, each time with the number of the first."""
        with formats.open_text(self.path) as file:
            first = 1
            while text := file.read(BLOCK) + file.readline():
                if "\0" in text:
                    raise InputError("this is UTF-16 or binary data. Save the file as UTF-8 text.")
                text = text.removesuffix("\n").rstrip("\x1a")  # DOS ends a file with ^Z
                breaks = np.frombuffer(text.encode(), np.uint8) == ord("\n")  # much faster to count than by str.count
                end = first + int(np.count_nonzero(breaks)) + 1
                if start < end:
                    yield max(first, start), text.split("\n", max(0, start - first))[-1]
                first = end

    def _split(self, lines: Iterator[tuple[int, str]]) -> Iterator[Row]:
        for line, text in lines:
            if cells := split(text, self.separator):
                if cells[0][:1].isalpha() and SUMMARY.fullmatch(cells[0]) and any(map(is_number, cells)):
                    raise InputError(f"line {line}: {cells[0]!r} sums up the other rows, and is not data. Delete it.")
                yield line, cells

    def _regular(self, first: int, text: str, columns: Columns, margin: int) -> Block | None:
        """Nothing, unless each line that is not blank holds the same number of plain numbers."""
        if margin or not text.strip():
            return None
        separator = self.separator
        respelled = {ord(old): new for old, new in SPELLING.items() if old in text and old != separator}
        lines = (text.translate(respelled) if respelled else text).split("\n")
        try:
            table = np.loadtxt(lines, delimiter=None if separator == " " else separator, comments=None, ndmin=2)
            values = table[:, columns]
        except (ValueError, IndexError):
            return None
        numbers = np.arange(first, first + len(lines))
        self.marks.note(numbers, text, separator)
        if len(table) < len(lines):
            numbers = numbers[[bool(line.strip()) for line in lines]]
        return Block(numbers, np.full(len(table), table.shape[1]), values.ravel())

    def _irregular(self, first: int, lines: list[str], columns: Columns, margin: int) -> Block | None:
        numbers, widths, rows = [], [], []
        for line, cells in self._split(enumerate(lines, first)):
            if margin and not any(cells[:margin]):
                cells = cells[margin:]
            numbers.append(line)
            widths.append(len(cells))
            rows.append(cells[columns] if isinstance(columns, slice) else pick(cells, columns))
        if not rows:
            return None
        text = "\n".join(map(" ".join, rows))
        self.marks.note(numbers, text, " ")
        if "*" in text and isinstance(columns, slice):
            added, values = self.repeats.expand(numbers, rows)
            return Block(np.array(numbers), np.add(widths, added), values)
        try:
            values = np.array(list(chain.from_iterable(rows)), float)
        except ValueError:
            values = np.array([number(line, cell) for line, cells in zip(numbers, rows, strict=True) for cell in cells])
        return Block(np.array(numbers), np.array(widths), values)


def pick(cells: Sequence[str], places: Sequence[int]) -> list[str]:
    """A line has no empty cells at its end, so those are put back."""
    return [cells[i] if i < len(cells) else "" for i in places]
