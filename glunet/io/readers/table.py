"""CSV and whitespace text: a grid of values, a flat list, or named columns."""

import math
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import chain, islice
from pathlib import Path

import numpy as np

from glunet.core.errors import InputError
from glunet.core.limits import MAX_NODES, MIN_CELLS
from glunet.io.readers.named import COORDINATES, bare, gridded, located, numbered, pick
from glunet.io.readers.spool import columns, spool, stored
from glunet.io.readers.stack import Shape, Stack, arrange, layout
from glunet.io.readers.text import Row, Text, counts_up, is_number

NARROW = 10  # wrapped lists and tables of different quantities have at most this many columns


def read(path: Path, shape: Shape | None, key: str | None, files: ExitStack) -> Stack:
    text = Text(path)
    header, rows = _body(text.rows())
    first = next(rows)
    width, ragged, blocks = len(first[1]), "", set()  # blocks: the heights of the runs of lines between gaps
    one_grid = shape is None and width > NARROW and not located(header)

    def values() -> Iterator[list[float]]:
        nonlocal ragged
        top = previous = first[0]
        for height, (line, cells) in enumerate(chain([first], rows), 1):
            if len(cells) != width and not ragged:
                ragged = f"line {line} has {len(cells)} values, but line {first[0]} has {width}."
            if one_grid and height > 1 and height * width > MAX_NODES:
                layout((height + sum(1 for _ in rows), width))  # refuses it, with the rest only counted
            if line > previous + 1:
                blocks.add(previous + 1 - top)
                top = line
            previous = line
            yield text.numbers(line, cells)
        blocks.add(previous + 1 - top)

    file, size = spool(values(), files)
    text.check_commas()
    height, block = size // width, min(blocks) if len(blocks) == 1 else 0
    flat, table = stored(file, (size,)), stored(file, (height, width))
    if ragged:
        if shape and size == math.prod(shape):
            return arrange(flat, shape)
        raise InputError(f"{ragged} Mend the line; or, if this is a flat list of {size:,} values, give its --shape.")
    if width == 1:
        return arrange(flat, shape)

    long = shape is not None and height == math.prod(shape[-2:])  # each column is as long as a field
    if len(header) == width:
        quantities = width <= NARROW and not numbered(header) and max(map(len, header)) > 1  # not A, B, C
        if key or long or quantities or located(header):
            picked = pick(header, key)
            return arrange(gridded(table, header, picked, files) or columns(table, picked, files), shape)
    elif len(header) > width and numbered(header):
        raise InputError(f"the header names {len(header)} columns, but only {width} have values. Fill in the others.")
    elif key or (long and shape and width != shape[-1]):
        raise InputError(f"no header names the {width} columns. Add one, so that --key can pick among them.")

    if shape is None:
        if MIN_CELLS <= block < height:
            raise InputError(
                f"gaps split the rows into {height // block} equal blocks. Give --shape {block},{width} "
                f"if each is a field, or --shape {height},{width} if they are one."
            )
    elif (block, width) == shape[-2:]:
        return arrange(table, shape, stated=(height // block, block, width))
    elif width == shape[-1] or (width <= NARROW and (width, height) != shape[-2:]):
        return arrange(flat, shape)
    return arrange(table, shape)


def _body(rows: Iterator[Row]) -> tuple[list[str], Iterator[Row]]:
    """The names of the columns, if any, and the rows of values, without titles, labels or an empty margin."""
    header: list[str] = []
    head = list(islice(rows, 8))
    while head and not _is_data(head[0][1], len(head[-1][1])):
        header = head.pop(0)[1]
        head.extend(islice(rows, 1))
        if header[0].lower().startswith(("ncols", "nodata_value")):
            raise InputError("this is an ESRI grid, whose rows run north to south. Save the values alone, south first.")
    if not head:
        raise InputError("found no rows of numbers. Save the field as a table of values.")
    margin = min(next(i for i, cell in enumerate(cells) if cell) for _, cells in head)
    top, *rest = (cells[margin:] for _, cells in head)
    # Bare 0, 1, 2, … are labels among floats, but among whole numbers they could be values.
    whole = all(cell.isdigit() for cells in rest for cell in cells)
    header, ambiguous = header[margin:], ""
    if rest and ((not top[0] and _even(top[1:])) or (counts_up(top) and len(header) != len(top))):
        header, ambiguous = top, "row" if top[0] and whole else ""
        line = head.pop(0)[0]
    firsts, width = [cells[margin] for _, cells in head], len(head[0][1]) - margin
    labelled = width > 1 and (
        (len(header) == width and not header[0] and all(firsts))
        or not any(map(is_number, firsts))
        or (counts_up(firsts) and not (header and bare(header[0]) in COORDINATES))
    )
    if labelled and whole and len(header) < width - 1 and width > 2 and is_number(firsts[0]):
        ambiguous, line = "column", head[0][0]
    if ambiguous:
        raise InputError(
            f"line {line}: the first {ambiguous} counts up, so it may be labels or values. "
            "Delete it if it is labels; otherwise write its first value with a decimal point."
        )
    header = header[len(header) == width :] if labelled else header
    return header, _trimmed(chain(head, rows), margin, margin + labelled)


def _trimmed(rows: Iterator[Row], margin: int, start: int) -> Iterator[Row]:
    for line, cells in rows:
        yield line, cells if any(cells[:margin]) else cells[start:]


def _is_data(cells: list[str], width: int) -> bool:
    """A full row with a stray word in it is faulty data, and must not be dropped as a title."""
    filled = [cell for cell in cells if cell]
    numbers = sum(map(is_number, filled))
    return numbers == len(filled) or (len(cells) == width and 2 * numbers >= len(filled))


def _even(cells: list[str]) -> bool:
    """Whether the cells are evenly spaced numbers, as coordinates are."""
    if not all(map(is_number, cells)):
        return False
    steps = np.diff([float(cell.replace(",", ".")) for cell in cells])
    return bool(np.all(steps != 0) and np.allclose(steps, steps[:1], rtol=0.05, atol=0))
