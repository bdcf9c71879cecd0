"""Measurements of K: a table of x, y and K, in text, a spreadsheet or a GSLIB file."""

import math
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

import numpy as np

from glunet.core.errors import InputError
from glunet.core.limits import MAX_CONTRAST, MAX_MEASUREMENTS
from glunet.core.settings import MeasurementSettings
from glunet.io.readers import formats, gslib, named, names, spreadsheet
from glunet.io.readers.numerals import is_number, number
from glunet.io.readers.stack import blame
from glunet.io.readers.text import Row, Text, pick

# Beyond any rock in any unit, so a value out there marks a missing one.
SMALLEST, LARGEST = 1e-25, 1e19
NONE = "found no measurements. Give a row of x, y and K for each."
SETTING = "field.measurements.key"


def read_measurements(path: Path, settings: MeasurementSettings) -> tuple[np.ndarray, np.ndarray]:
    """Rows (m, 3) of x, y and K, and the standard error (m,) of each one's ln K."""
    with blame(path, key=SETTING):
        in_workbook = formats.SUFFIXES.get(formats.suffix(path)) == "spreadsheet"
        text, key = spreadsheet.open_sheet(path, settings.key) if in_workbook else (Text(path), settings.key)
        header = gslib.find_header(text) or named.find_header(text)
        rows = list(islice(text.rows(header.start if header else 1), MAX_MEASUREMENTS + 100))
        if not any(is_number(cell) for _, cells in rows for cell in cells):
            raise InputError(NONE)
        if header:
            places = [*header.axes, _conductivity(header.names, key)]
            if isinstance(settings.error, str):
                places.append(named.choose_column(header.names, settings.error))
            for line, cells in rows:
                header.check_width(line, len(cells), text.separator)
            name, titles = header.names[places[2]], header.titles
        elif key or isinstance(settings.error, str):
            raise InputError("no header names the columns x and y. Add one, so that the others can be picked by name.")
        else:
            places, rows = _unnamed(rows, text.separator)
            name, titles = "K", [title for title in text.head if title[0] < rows[0][0]]
        if len(rows) > MAX_MEASUREMENTS:
            raise InputError(f"its measurements are above the limit of {MAX_MEASUREMENTS:,}. Merge or thin them.")

        lines, picked = [line for line, _ in rows], [pick(cells, places) for _, cells in rows]
        table = np.array([[number(line, cell) for cell in row] for line, row in zip(lines, picked, strict=True)])
        text.marks.note(lines, "\n".join(map(" ".join, picked)), " ")
        text.marks.check(text.separator)
        K = _as_conductivity(table[:, 2], name, titles, settings.log10)
        errors = table[:, 3] if isinstance(settings.error, str) else np.full(len(K), float(settings.error))
        _check(lines, table, K, errors)
        return np.column_stack([table[:, :2], K]), errors


def _conductivity(header: Sequence[str], key: str | None) -> int:
    if key:
        return named.choose_column(header, key)
    indices = ["k"] if {"i", "j"} <= set(header) else ["K"] if {"I", "J"} <= set(header) else []
    likely = [name for name in header if names.is_conductivity(name)]
    likely = [name for name in likely if name not in indices] or likely
    plain = [name for name in likely if names.bare(name) == "k" and not names.logarithm(name)]
    if len(plain or likely) != 1:
        listed = ", ".join(filter(None, likely or header))
        fault = "several columns may be K" if likely else "no column has a usual name for K"
        raise InputError(f"{fault}: {listed}. Pick one with {SETTING}.")
    return header.index((plain or likely)[0])


def _unnamed(rows: list[Row], separator: str) -> tuple[list[int], list[Row]]:
    """Without a header, x, y and K are the three numeric columns."""
    width = len(rows[-1][1])
    while rows and sum(map(is_number, rows[0][1])) < 2:
        line, cells = rows.pop(0)
        if len(cells) == width and (separator != " " or any(map(names.axis, cells))):
            raise InputError(f"line {line}: the columns are {', '.join(cells)}. Name three of them x, y and K.")
    if not rows:
        raise InputError(NONE)
    numeric = [[i for i, cell in enumerate(cells) if is_number(cell)] for _, cells in rows]
    for (line, _), places in zip(rows, numeric, strict=True):
        if len(places) != 3 or places != numeric[0]:
            raise InputError(f"line {line} does not hold just x, y and K. Mend it, or name the columns in a header.")
    return numeric[0], rows


def _as_conductivity(
    values: np.ndarray, name: str, titles: Sequence[tuple[int, str]], log10: bool | None
) -> np.ndarray:
    """K, from a column that may hold a logarithm of it."""
    stated = names.logarithm(name) or (None if log10 else names.heed_titles(titles))
    if stated in ("ln", "log10") and log10 not in (None, stated == "log10"):
        raise InputError(f"the column {name!r} contradicts log10: {str(log10).lower()}. Leave that out, or rename it.")
    if stated == "log" and not log10:
        raise InputError("the header speaks of a logarithm, but not of its base. Name the column 'ln K' or 'log10 K'.")
    if not (stated or log10):
        return values
    return (math.e if stated == "ln" else 10.0) ** values.clip(-100, 100)


def _check(lines: Sequence[int], table: np.ndarray, K: np.ndarray, errors: np.ndarray) -> None:
    def refuse(where: np.ndarray, fault: str) -> None:
        if where.any():
            x, y, value = table[where.argmax(), :3]
            raise InputError(f"line {lines[int(where.argmax())]}: {value:g} at ({x:.10g}, {y:.10g}) {fault}")

    refuse(~np.isfinite(table).all(axis=1), "is not all finite. Mend or delete the line.")
    refuse(K <= 0, "is not positive. Delete the line, or name the column 'ln K' or 'log10 K' if it holds that.")
    apart = abs(np.log(K / np.median(K))) > np.log(MAX_CONTRAST)
    refuse((K < SMALLEST) | (K > LARGEST), "can only mark a missing value. Delete the line.")
    refuse(apart, "is so far from the others that it can only mark a missing value. Delete the line.")
    refuse((errors < 0) | (errors > 10), "needs an error from 0 to 10, as a standard deviation of ln K.")
