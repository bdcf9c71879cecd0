"""GSLIB and SGeMS: a title, the number of columns, a line for each name, and then a row for each cell or point."""

import math
import re
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np

from glunet.core.errors import InputError
from glunet.io import crs
from glunet.io.readers import named, names
from glunet.io.readers.geometry import Axis, Geometry
from glunet.io.readers.numerals import is_number, number
from glunet.io.readers.spool import columns, spool, stored
from glunet.io.readers.stack import Shape, Stack, arrange, flat_shape, is_map, layout, option
from glunet.io.readers.text import HEAD, Block, Text, split

# "NX NY NZ", alone or among words, or SGeMS' "name (NXxNYxNZ)"
GRID = re.compile(r"(?<![\w.-])([1-9]\d*)[\sx×,;]+([1-9]\d*)[\sx×,;]+([1-9]\d*)(?![\w.])")
WIDTH = re.compile(r"([1-9]\d{0,6})(?![\w.])(.*)")


def read(path: Path, shape: Shape | None, key: str | None, files: ExitStack) -> Stack:
    return parse(Text(path), shape, key, files)


def recognises(text: Text) -> bool:
    return find_header(text) is not None


def parse(text: Text, shape: Shape | None, key: str | None, files: ExitStack) -> Stack:
    if not (header := find_header(text)):
        raise InputError("the header must be a title with NX NY NZ, the number of columns, and a line for each name.")
    grid, geometry = _grid(header)
    if names.in_degrees(header.names) and not names.axes(header.names):
        raise InputError(crs.IN_DEGREES)
    picked, located = named.choose_columns(header.names, key), names.axes(header.names)
    logarithm = names.logarithm(header.names[picked[0]]) or names.heed_titles(header.titles)

    def blocks(places: list[int]) -> Iterator[Block]:
        # A single column may be wrapped.
        for block in named.blocks(text, header, places) if len(header.names) > 1 else text.blocks(header.start):
            _check_marks(block, len(places), len(picked))
            yield block

    if located and not (grid and 1 in grid[1:]):  # in a section, x and y alone do not tell the cells apart
        if points := named.gridded(blocks([*located, *picked]), 2 + len(picked), grid or shape, files):
            stack = arrange(points[0], None if shape == grid else shape, "cells")
            return replace(stack, geometry=points[1], logarithm=logarithm)
        if not (grid or shape):
            raise InputError(named.NO_GRID)
        geometry = replace(geometry, irregular="its columns x and y are not those of one even grid")

    file, size = spool((block.values for block in blocks(picked)), files)
    height = size // len(picked)
    table = stored(file, (size,))
    if len(picked) > 1:
        table = columns(stored(file, (height, len(picked))), range(len(picked)), files)
    field = layout(grid or (flat_shape(height, shape) if len(picked) == 1 or not shape else shape))[1]
    if not height or height % math.prod(grid or field):
        raise InputError(
            f"{height:,} rows do not fill whole grids of NX,NY,NZ = {option((grid or (1, *field))[::-1])}. "
            "Check the title line or --shape, and that the file is complete."
        )
    count = height * len(picked) // math.prod(field)
    stack = arrange(table, None if shape == grid else shape, "cells", (count, *field))
    return replace(stack, geometry=geometry, logarithm=logarithm)


def find_header(text: Text) -> named.Header | None:
    """Its titles are the first line and the one with the number of columns. The text gets the separator of its rows."""
    lines = ((line, content.strip(' \t,;"')) for line, content in text.lines())
    head = ((line, content) for line, content in lines if content or line == 1)
    title, second = next(head, (1, "")), next(head, (2, ""))
    if not title[1] and not second[1].isdigit():  # a blank line above the title
        title, second = second, next(head, (3, ""))
    if not (width := WIDTH.fullmatch(second[1])):
        return None
    rows = [split(content, text.separator) for _, content in text.head[:3]]
    if width[1] == "1" and min(map(len, rows)) > 2 and names.axes(rows[0]):
        return None  # a table's header, above a row that is numbered 1
    labels = []
    for line, name in islice(head, int(width[1])):
        words = re.split(r"[\s,;]+", name)
        if 2 * sum(map(is_number, words)) > len(words):
            return None
        labels.append(name)
        start = line + 1
    if len(labels) < int(width[1]):
        return None
    text.separator = text.find_separator(list(islice(head, HEAD)))
    return named.Header(labels, start, [title, (second[0], width[2])])


def _grid(header: named.Header) -> tuple[Shape | None, Geometry]:
    """(nz, ny, nx) if it is stated. GSLIB's programs add the first cell's centre and the cells' size."""
    (_, title), (line, extension) = header.titles
    if not (match := GRID.search(extension) or GRID.search(title)):
        return None, Geometry()
    counts = nx, ny, nz = [int(count) for count in match.groups()]
    layout((nz, ny, nx))
    words, geometry = extension.split(), Geometry(transposed=False)
    if len(words) >= 9 and all(map(is_number, words[:9])):
        centres, steps = np.reshape([number(line, word) for word in words[3:9]], (2, 3))
        if not (np.isfinite([centres, steps]).all() and steps[:2].all()):
            raise InputError(f"line {line}: the grid's cells have no size, or no finite place. Mend the line.")
        axes = [Axis.along(centres[i], steps[i], counts[i]) for i in range(3) if counts[i] > 1]
        geometry = replace(geometry, rows=axes[1], columns=axes[0])
    return (nz, ny, nx), geometry


def _check_marks(block: Block, width: int, picked: int) -> None:
    """−99, −999, −9966699 and 1e21 are all in use for a missing value."""
    values = block.values.reshape(-1, width)[:, -picked:]
    lowest = -999 if is_map() else -99  # an aquifer's bottom may lie at −120
    if (marks := (values == -99) | (values <= lowest) | (values >= 1e20)).any():
        row, column = np.argwhere(marks)[0]
        line = (
            block.lines[row] if width > 1 or len(values) == len(block.lines) else block.lines.repeat(block.widths)[row]
        )
        raise InputError(f"line {line}: {values[row, column]:.8g} marks a missing value. Fill it in; 0 is impermeable.")
