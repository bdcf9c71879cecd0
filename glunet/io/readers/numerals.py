"""Numbers as they are written: with decimal commas, Fortran's D exponents, and repeats such as 3*1.5."""

import re
from collections.abc import Sequence

import numpy as np

from glunet.core.errors import InputError
from glunet.core.limits import MAX_REPEATED

SPELLING = {"d": "e", "D": "e", ",": ".", "−": "-"}
NUMBER = re.compile(r"([1-9]\d{0,17}\*)?[-+−]?((\d+(\.\d*)?|\d*[.,]\d+)([ed][-+]?\d+)?|nan|inf)", re.IGNORECASE)

_TO_PYTHON = str.maketrans(SPELLING)


def is_number(cell: str) -> bool:
    """Or a repeat of one."""
    return NUMBER.fullmatch(cell) is not None


def number(line: int, cell: str) -> float:
    if not cell:
        raise InputError(f"line {line}: a cell is empty. Fill it in, or delete the line if it is not data.")
    if not is_number(cell) or "*" in cell:
        raise InputError(
            f"line {line}: {cell[:40]!r} is not a number. Write a plain one, with no unit or thousands separator, "
            "or delete the line if it is not data."
        )
    return float(cell.translate(_TO_PYTHON))


class Repeats:
    """Writes out N*value, up to a limit for the whole file."""

    def __init__(self) -> None:
        self.total = 0

    def expand(self, lines: Sequence[int], rows: Sequence[Sequence[str]]) -> tuple[list[int], np.ndarray]:
        """How many values each line gains, and all values."""
        gained, counts, values = [], [], []
        for line, cells in zip(lines, rows, strict=True):
            before = self.total
            for cell in cells:
                times, _, value = cell.rpartition("*") if is_number(cell) else ("", "", cell)
                counts.append(int(times or 1))
                values.append(number(line, value))
                self.total += counts[-1] - 1
            gained.append(self.total - before)
        check_repeats(self.total)
        return gained, np.repeat(values, counts)


def check_repeats(total: int) -> None:
    if total > MAX_REPEATED:
        raise InputError(f"its repeats N*value make more than {MAX_REPEATED:,} values. Check them, or split the file.")


class DecimalMarks:
    """Points and commas are both read as decimal. This refuses a file in which they may group thousands instead."""

    def __init__(self) -> None:
        self.first: dict[str, tuple[int, str]] = {}  # the first number with each mark, and its line
        self.decimal: set[str] = set()  # the marks of which one stands where none could group thousands
        self.whole = False  # a number without a mark has been seen

    def note(self, lines: Sequence[int] | np.ndarray, text: str, separator: str) -> None:
        """`text` holds only numbers, and a line for each of `lines`."""
        for mark in {".", ","} - self.decimal - {separator}:
            if mark not in text:
                continue
            digits = rf"(?<![\d{mark}])\d*[{mark}]\d*"
            if mark not in self.first and (found := re.search(digits, text)):
                self.first[mark] = int(lines[text.count("\n", 0, found.start())]), found[0]
            grouped = rf"[1-9]\d{{0,2}}[{mark}]\d{{3}}(?![\deEdD])"
            if re.search(rf"(?!{grouped}){digits}", text):
                self.decimal.add(mark)
        if not self.decimal and not self.whole:
            self.whole = re.search(r"(?<![\w.,])\d+(?![\w.,])", text) is not None

    def check(self, separator: str) -> None:
        if len(self.first) == 2:
            (line, comma), (other, point) = self.first[","], self.first["."]
            raise InputError(
                f"line {line} has {comma!r} but line {other} has {point!r}. "
                "Use one decimal mark throughout, and no thousands separators."
            )
        # Semicolons part the cells in countries where the comma is decimal, and the point groups thousands.
        mark, name = (".", "point") if separator == ";" else (",", "comma")
        if mark in self.first and mark not in self.decimal and (self.whole or mark == ","):
            line, cell = self.first[mark]
            raise InputError(
                f"line {line}: the {name} in {cell!r} may mark decimals or thousands. "
                "Save the file with commas between the cells, decimal points and no thousands separators."
            )
