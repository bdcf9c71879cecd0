"""A table from text or a spreadsheet: a grid of values, a flat list, or named columns."""

import math
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import IO

import numpy as np

from glunet.core.errors import InputError
from glunet.core.limits import MIN_CELLS
from glunet.io.readers import named, names
from glunet.io.readers.frame import Frame
from glunet.io.readers.geometry import Geometry
from glunet.io.readers.spool import columns, spool, stored
from glunet.io.readers.stack import Lazy, Shape, Stack, arrange, is_map, most_values, option
from glunet.io.readers.text import Block, Text

NARROW = 10  # tables of different quantities have at most this many columns


@dataclass(frozen=True)
class Lines:
    """All values in a temporary file, and how they stood on their lines."""

    file: IO[bytes]
    size: int
    width: int  # of the first line
    ragged: str  # which line differs from that
    paragraph: int  # the height of the runs of lines between gaps, if all have the same

    @classmethod
    def of(cls, blocks: Iterator[Block], files: ExitStack, one_grid: bool) -> "Lines":
        first, width, ragged, height, previous = 0, 0, "", 0, -1
        tops: list[int] = []  # of the paragraphs, among the lines that hold values

        def values() -> Iterator[np.ndarray]:
            nonlocal first, width, ragged, height, previous
            for block in blocks:
                first, width = first or block.lines[0], width or int(block.widths[0])
                if not ragged and len(odd := np.flatnonzero(block.widths != width)):
                    line, count = block.lines[odd[0]], block.widths[odd[0]]
                    ragged = f"line {line} has {count} values, but line {first} has {width}."
                tops.extend(height + np.flatnonzero(np.diff(block.lines, prepend=previous) > 1))
                height, previous = height + len(block.lines), block.lines[-1]
                if one_grid and width > NARROW and height > 1 and height * width > most_values():
                    raise InputError(
                        f"its values are above the limit of {most_values():,} for one grid. "
                        "Coarsen the field or cut out a part; if it is a stack, give --shape."
                    )
                yield block.values

        file, size = spool(values(), files)
        if not size:
            raise InputError("found no rows of numbers. Save the field as a table of values.")
        heights = set(np.diff([*tops, height]).tolist())
        return cls(file, size, width, ragged, heights.pop() if len(heights) == 1 else 0)

    @property
    def height(self) -> int:
        return self.size // self.width


def parse(text: Text, shape: Shape | None, key: str | None, files: ExitStack) -> Stack:
    located = named.find_header(text)
    if header := located or named.find_header(text, names.with_indices_as_axes):
        picked = named.choose_columns(header.names if key else named.without_remarks(text, header), key)
        logarithm = names.logarithm(header.names[picked[0]]) or names.heed_titles(header.titles)
        places = [*header.axes, *picked]
        if points := named.gridded(named.blocks(text, header, places), len(places), shape, files):
            geometry = points[1] if located else Geometry(transposed=False, sorted_by="row")
            return replace(arrange(points[0], shape), geometry=geometry, logarithm=logarithm)
        if located:
            raise InputError(named.NO_GRID)

    frame = Frame(text)
    lines = Lines.of(frame.blocks(), files, one_grid=shape is None)
    if picked := _named_columns(lines, frame.header, shape, key):
        stack = arrange(columns(stored(lines.file, (lines.height, lines.width)), picked, files), shape)
        logarithm = names.logarithm(frame.header[picked[0]]) or names.heed_titles(frame.titles[:-1])
        return replace(stack, logarithm=logarithm)
    logarithm = names.heed_titles(frame.titles)
    if not shape and (points := _unnamed_points(lines, frame.header, files)):
        return replace(arrange(points[0], shape), geometry=points[1], logarithm=logarithm)
    stack = on_lines(lines, shape)
    on_its_lines = not lines.ragged and stack.shape[1] == lines.width
    return replace(
        stack, logarithm=logarithm, geometry=frame.geometry(stack.shape[0]) if on_its_lines else stack.geometry
    )


def _named_columns(lines: Lines, header: list[str], shape: Shape | None, key: str | None) -> list[int]:
    """Those that hold K, if each column is a flat list."""
    if lines.ragged:
        return []
    if lines.width == 1:
        return [0] if len(header) == 1 and names.is_conductivity(header[0]) else []
    long = shape is not None and lines.height == math.prod(shape[-2:])  # each column is as long as a field
    if len(header) == lines.width:
        quantities = lines.width <= NARROW and not names.numbered(header) and max(map(len, header)) > 1  # not A, B, C
        return named.choose_columns(header, key) if key or long or quantities else []
    if len(header) > lines.width and names.numbered(header):
        raise InputError(f"the header names {len(header)} columns, but only {lines.width} have values. Fill them in.")
    if key or (long and shape and lines.width != shape[-1]):
        raise InputError(f"no header names the {lines.width} columns. Add one, so that --key can pick among them.")
    return []


def _unnamed_points(lines: Lines, header: list[str], files: ExitStack) -> tuple[Lazy, Geometry] | None:
    """Rows of x, y and K, as GDAL writes them. No field has two columns that list a whole grid's points."""
    fewest = 2 if is_map() else MIN_CELLS
    if lines.ragged or not 3 <= lines.width <= NARROW or not fewest**2 <= lines.height <= most_values():
        return None
    table = stored(lines.file, (lines.height, lines.width))
    for first in range(min(2, lines.width - 2)):  # there may be an index before them
        points = named.on_a_grid(columns(table, range(first, first + 3), files))
        if points and min(points[0].shape[1:]) >= fewest:
            if lines.width > 3 or len(header) == lines.width:
                raise InputError("two of its columns list a grid's points. Name them x and y in a header.")
            return points
    return None


def on_lines(lines: Lines, shape: Shape | None) -> Stack:
    """The fields of a table without names."""
    size, height, width, paragraph = lines.size, lines.height, lines.width, lines.paragraph
    flat, table = stored(lines.file, (size,)), stored(lines.file, (height, width))
    if shape == (width, height) and width != height and min(shape) > 1 and not lines.ragged:
        raise InputError(
            f"--shape {option(shape)} contradicts the file's {height} lines of {width} values. Add or leave out "
            f"--transpose if the axes are swapped, or give --shape 1,{option(shape)} if its rows are wrapped."
        )
    if (width == 1 and not lines.ragged) or (shape and size == math.prod(shape)):
        return arrange(flat, shape)
    if lines.ragged:
        raise InputError(
            f"{lines.ragged} Mend the line; or, if this is a flat list of {size:,} values, give its --shape."
        )
    if shape is None:
        if MIN_CELLS <= paragraph < height:
            raise InputError(
                f"gaps split the rows into {height // paragraph} equal blocks. Give --shape {paragraph},{width} "
                f"if each is a field, or --shape {height},{width} if they are one."
            )
        return arrange(table, shape)
    if (paragraph, width) == shape[-2:]:
        return arrange(table, shape, stated=(height // paragraph, paragraph, width))
    return arrange(table if width == math.prod(shape[-2:]) else flat, shape)
