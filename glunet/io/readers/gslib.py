"""GSLIB and SGeMS: a title, the number of columns, a line for each name, and then a row for each cell."""

import math
import re
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import islice
from pathlib import Path

from glunet.core.errors import InputError
from glunet.io.readers.named import gridded, pick
from glunet.io.readers.spool import columns, spool, stored
from glunet.io.readers.stack import Shape, Stack, arrange, flat_shape, layout, option
from glunet.io.readers.text import Text, lines

# "NX NY NZ", alone or among words, or SGeMS' "name (NXxNYxNZ)"
GRID = re.compile(r"(?<![\w.-])([1-9]\d*)[\sx×,;]+([1-9]\d*)[\sx×,;]+([1-9]\d*)(?![\w.])")
WIDTH = re.compile(r"\s*([1-9]\d*)(?![\w.])(.*)")


def read(path: Path, shape: Shape | None, key: str | None, files: ExitStack) -> Stack:
    grid, names, start = _header(path)
    field = layout(grid)[1] if grid else None
    text, picked = Text(path, start), pick(names, key)

    def values() -> Iterator[list[float]]:
        for line, cells in text.rows():
            if len(cells) != len(names) > 1:
                raise InputError(f"line {line} has {len(cells)} values for {len(names)} columns. Mend the line.")
            run = text.numbers(line, cells)
            for value in run if len(names) == 1 else (run[i] for i in picked):
                if value <= -99 or value >= 1e20:  # -99, -999, -9966699 and 1e21 are all in use
                    raise InputError(f"line {line}: {value:.8g} marks a missing value. Fill it in; 0 is impermeable.")
            yield run

    file, size = spool(values(), files)
    text.check_commas()
    height = size // len(names)
    table = stored(file, (height, len(names)))
    if not grid and (placed := gridded(table, names, picked, files)):
        return arrange(placed, shape, "cells")
    if not grid or not field:
        field = layout(flat_shape(height, shape) if len(picked) == 1 or not shape else shape)[1]
    if not height or height % math.prod(grid or field):
        raise InputError(
            f"{height:,} rows do not fill whole grids of NX,NY,NZ = {option((grid or (1, *field))[::-1])}. "
            "Check the title line or --shape, and that the file is complete."
        )
    count = height * len(picked) // math.prod(field)
    chosen = stored(file, (size,)) if len(names) == 1 else columns(table, picked, files)
    return arrange(chosen, None if shape == grid else shape, "cells", (count, *field))


def _header(path: Path) -> tuple[Shape | None, list[str], int]:
    """(nz, ny, nx) if it is stated, the names of the columns, and the first line after them."""
    head = ((line, text.strip(' \t,;"')) for line, text in lines(path) if line == 1 or text.strip(" \t,;"))
    title = next(head, (0, ""))[1]
    second = next(head, (0, ""))[1]
    if not title and not second.isdigit():  # a blank line above the title
        title, second = second, next(head, (0, ""))[1]
    width = WIDTH.match(second)
    names = list(islice(head, int(width[1]))) if width else []
    if not width or len(names) < int(width[1]) or re.fullmatch(r"[-+\d.,eE\s]*\d[.,]\d[-+\d.,eE\s]*", names[-1][1]):
        raise InputError("the header must be a title with NX NY NZ, the number of columns, and a line for each name.")
    grid = GRID.search(width[2]) or GRID.search(title)  # GSLIB's own programs put it after the number of columns
    return tuple(map(int, grid.groups()[::-1])) if grid else None, [name for _, name in names], names[-1][0] + 1
