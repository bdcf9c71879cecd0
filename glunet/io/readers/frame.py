"""What surrounds a table's values: titles, a header, an empty margin, and labels that may be coordinates."""

import re
from collections.abc import Iterator
from itertools import islice

import numpy as np

from glunet.core.errors import InputError
from glunet.core.limits import MIN_CELLS
from glunet.io.readers import names
from glunet.io.readers.geometry import Axis, Geometry, only_counts
from glunet.io.readers.numerals import is_number, number
from glunet.io.readers.text import Block, Row, Text, counts_up

SAMPLE = 8  # rows that show the table's layout


class Frame:
    def __init__(self, text: Text) -> None:
        self.text = text
        header, head = _skip_titles(text.rows())
        self.titles = [(line, content) for line, content in text.head if line < head[0][0]]
        self.margin = min(next(i for i, cell in enumerate(cells) if cell) for _, cells in head)
        self.header = header[self.margin :]
        rows = [cells[self.margin :] for _, cells in head]
        # Bare 0, 1, 2, … are labels among floats, but among whole numbers they could be values.
        whole = all(cell.isdigit() for cells in rows[1:] for cell in cells)

        if len(rows) > 1 and self._labels_columns(rows):
            if counts_up(rows[0]) and whole:
                raise _ambiguous(head[0][0], "row")
            self.header = rows.pop(0)
            del head[0]
        elif _is_framed_under_zero(rows):
            raise InputError(f"line {head[0][0]}: this row and the first column look like x and y. Write y for the 0.")
        self.start, width = head[0][0], len(rows[0])

        firsts = self.firsts = [cells[0] for cells in rows]
        self.labelled = width > 1 and self._labels_rows(firsts, width)
        self.numeric_labels = self.labelled and all(map(is_number, firsts))
        if self.numeric_labels and whole and len(self.header) < width - 1 and width > 2:
            raise _ambiguous(self.start, "column")
        self.corner = self.header.pop(0) if self.labelled and len(self.header) == width else ""
        self.row_labels: list[np.ndarray] = []

    def blocks(self) -> Iterator[Block]:
        """The values alone. The rows' labels are kept if they are numbers."""
        skipped = int(self.labelled and not self.numeric_labels)
        for block in self.text.blocks(self.start, slice(skipped, None), self.margin):
            values = block.values
            if self.numeric_labels:
                firsts = np.cumsum(block.widths) - block.widths
                self.row_labels.append(values[firsts])
                values = np.delete(values, firsts)
            if self.labelled and len(alone := block.lines[block.widths == 1]):
                raise InputError(f"line {alone[0]} has a label and no values. Fill them in, or delete the line.")
            yield Block(block.lines, block.widths - self.labelled, values)

    def geometry(self, height: int) -> Geometry:
        """Of a grid of so many rows, once its values are read. Labels that only count up are no coordinates."""
        rows = np.concatenate(self.row_labels)[:height] if self.row_labels else np.empty(0)
        spelled = [cell.partition("=")[2].strip() for cell in self.firsts]  # as in y=250
        north_first = _are_numbers(spelled) and bool(Axis.of(_floats(spelled)).descending)
        columns = _floats(self.header if _are_numbers(self.header) else [])
        if only_counts(rows) and only_counts(columns):
            rows = columns = np.empty(0)
        rows_along = names.axis(re.split(r"[\\/]", self.corner)[0])
        return Geometry(Axis.of(rows), Axis.of(columns), rows_along == "x" if rows_along else None, north_first)

    def _labels_columns(self, rows: list[list[str]]) -> bool:
        """Whether the first row does. Under an empty corner, it could also be values of which one is missing."""
        corner, *labels = rows[0]
        if not (_is_corner(corner) and _are_numbers(labels)):
            return counts_up(rows[0]) and len(self.header) != len(rows[0])
        if corner:
            return Axis.of(_floats(labels)).descending is not None
        return len(labels) == 1 or counts_up(labels) or _begin_with_coordinates(rows)

    def _labels_rows(self, firsts: list[str], width: int) -> bool:
        under_corner = len(self.header) == width and all(firsts) and _is_corner(self.header[0])
        if under_corner and (not self.header[0] or _are_numbers(self.header[1:])):
            return True
        named = bool(self.header) and bool(self.header[0]) and names.is_coordinate(self.header[0])
        return not any(map(is_number, firsts)) or (counts_up(firsts) and not named)


def _begin_with_coordinates(rows: list[list[str]]) -> bool:
    """Whether the first row, but for its corner, rises or falls as they do, and does not continue the values below."""
    top, *below = [_floats(cells[1:]) for cells in rows[:3] if len(cells) == len(rows[0]) and _are_numbers(cells[1:])]
    continues_values = len(below) == 2 and np.allclose(top, 2 * below[0] - below[1], rtol=0.01, atol=0)
    firsts = [cells[0] for cells in rows[1:]]
    along, down = Axis.of(top), Axis.of(_floats(firsts)) if _are_numbers(firsts) else Axis()
    return not continues_values and (along.step is not None or None not in (along.descending, down.descending))


def _is_framed_under_zero(rows: list[list[str]]) -> bool:
    """An array has no empty cell, so those who save its coordinates with it put 0 in the corner."""
    firsts = [cells[0] for cells in rows]
    if min(len(rows), len(rows[0])) <= MIN_CELLS or not _are_numbers(rows[0] + firsts) or number(0, firsts[0]):
        return False
    return all(Axis.of(_floats(cells[1:])).step for cells in (rows[0], firsts)) and _begin_with_coordinates(rows)


def _skip_titles(rows: Iterator[Row]) -> tuple[list[str], list[Row]]:
    """The last row that is not data, and the first few that are."""
    header: list[str] = []
    head = list(islice(rows, SAMPLE))
    while head and not _is_data(head[0][1], len(head[-1][1])):
        header = head.pop(0)[1]
        head.extend(islice(rows, 1))
    if not head:
        raise InputError("found no rows of numbers. Save the field as a table of values.")
    return header, head


def _is_data(cells: list[str], width: int) -> bool:
    """A full row with a stray word in it is faulty data, and must not be dropped as a title."""
    filled = [cell for cell in cells if cell]
    numbers = sum(map(is_number, filled))
    return numbers == len(filled) or (len(cells) == width and 2 * numbers >= len(filled))


def _is_corner(cell: str) -> bool:
    """Empty, or the name of the rows' axis and perhaps of the columns', as in y\\x."""
    return not cell or names.axis(re.split(r"[\\/]", cell)[0]) is not None


def _are_numbers(cells: list[str]) -> bool:
    return bool(cells) and all(is_number(cell) and "*" not in cell for cell in cells)


def _floats(cells: list[str]) -> np.ndarray:
    return np.array([number(0, cell) for cell in cells])


def _ambiguous(line: int, what: str) -> InputError:
    return InputError(
        f"line {line}: the first {what} counts up, so it may be labels or values. "
        "Delete it if it is labels; otherwise write its first value with a decimal point."
    )
