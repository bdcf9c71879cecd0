"""Tables with a row for each point and named columns, as in GSLIB files, long CSV files and lists of measurements."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice

import numpy as np

from glunet.core.errors import InputError
from glunet.io import crs
from glunet.io.readers import names
from glunet.io.readers.geometry import Axis, Geometry
from glunet.io.readers.numerals import is_number
from glunet.io.readers.spool import columns, spool, stored
from glunet.io.readers.stack import Lazy, Shape, choose, most_values
from glunet.io.readers.text import HEAD, SAMPLE, Block, Text, split

NO_GRID = "the columns x and y do not cover one evenly spaced grid. Give each of its points once, layer after layer."


@dataclass(frozen=True)
class Header:
    names: list[str]
    start: int  # the first line after it
    titles: Sequence[tuple[int, str]]  # the lines above it

    @property
    def axes(self) -> tuple[int, int]:
        """The places of x and y."""
        if not (places := names.axes(self.names)):
            fault = f"the columns are {', '.join(self.names)}. Name two of them x and y."
            raise InputError(crs.IN_DEGREES if names.in_degrees(self.names) else fault)
        return places

    def check_width(self, line: int, width: int, separator: str) -> None:
        """A line may end early only where a separator marks the place of each cell."""
        if width > len(self.names) or (separator == " " and width < len(self.names)):
            raise InputError(
                f"line {line} has {width} cells, but the header has {len(self.names)}. "
                "Name every column, and put quotes around a cell that holds the separator."
            )


def find_header(text: Text, rename: Callable[[list[str]], list[str]] = list) -> Header | None:
    """The line that names x and y, with the row of units below it. NumPy writes that line as a comment."""
    last = split(text.head[-1][1], text.separator) if text.head else []
    for i, (line, content) in enumerate(text.head):
        if sum(map(is_number, split(content[:SAMPLE], text.separator))) > 1:
            continue
        cells = _cells(content.lstrip("#% "), text.separator)
        cells = rename(cells) if len(cells) == len(last) else cells
        prose = text.separator == " " and len(last) > len(cells) and all(map(is_number, last))
        if prose or not (names.axes(cells) or names.in_degrees(cells)):
            continue
        below = next(text.rows(line + 1), (line, []))
        if (len(below[1]) > len(cells) and content.lstrip()[0] in "#%") or len(cells) < 3:
            continue  # prose, or the corner of a grid
        if not (located := names.axes(cells)):
            raise InputError(f"line {line}: {crs.IN_DEGREES}")
        if not any(map(is_number, below[1])):
            line, units = below
            cells = [
                f"{name} ({unit})" if unit else name
                for name, unit in zip(cells, units + [""] * len(cells), strict=False)
            ]
        if all("deg" in cells[place].lower() or "°" in cells[place] for place in located):
            raise InputError(f"line {line}: {crs.IN_DEGREES}")
        return Header(cells, line + 1, text.head[:i])
    return None


def choose_column(header: Sequence[str], key: str | None) -> int:
    """The one that `key` names, with or without its unit, or the only one that is no coordinate."""
    values = [header[i] for i in _of_values(header)]
    alike = [name for name in values if key and names.bare(name) == names.bare(key)]
    name = alike[0] if len(alike) == 1 and "(" not in (key or "") else choose(values or header, key, "column")
    if header.count(name) > 1:
        raise InputError(f"{name} names two columns. Rename one.")
    return header.index(name)


def choose_columns(header: Sequence[str], key: str | None) -> list[int]:
    """Those that hold K: one, or without a key all of a numbered series."""
    places = _of_values(header)
    if key is None and len(places) > 1 and names.numbered([header[i] for i in places]):
        return places
    return [choose_column(header, key)]


def without_remarks(text: Text, header: Header) -> list[str]:
    """The names, but blank for each column of words, if that leaves just one column and it is named for K."""
    numeric = {i for _, row in islice(text.rows(header.start), HEAD) for i, cell in enumerate(row) if is_number(cell)}
    kept = [name if i in numeric or names.is_conductivity(name) else "" for i, name in enumerate(header.names)]
    return kept if [names.is_conductivity(kept[i]) for i in _of_values(kept)] == [True] else header.names


def _of_values(header: Sequence[str]) -> list[int]:
    """The places of the columns that are no coordinates. In GDAL's X, Y, Z the last is the value."""
    located = names.axes(header) or ()
    others = [i for i, name in enumerate(header) if name and i not in located]
    return [i for i in others if not names.is_coordinate(header[i])] or others


def blocks(text: Text, header: Header, places: list[int]) -> Iterator[Block]:
    for block in text.blocks(header.start, places):
        for i in (block.widths.argmax(), block.widths.argmin()):
            header.check_width(block.lines[i], block.widths[i], text.separator)
        yield block


def gridded(source: Iterator[Block], width: int, shape: Shape | None, files: ExitStack) -> tuple[Lazy, Geometry] | None:
    """A table of x, y and values as fields (n, ny, nx), if it lists a grid's points: in any order, and once.

    With a `shape`, it may list them again for each further layer.
    """
    file, size = spool((block.values for block in source) if shape else _within_limit(source), files)
    return on_a_grid(columns(stored(file, (size // width, width)), range(width), files), layered=bool(shape))


def on_a_grid(table: Lazy, layered: bool = False) -> tuple[Lazy, Geometry] | None:
    """As `gridded`, from the rows x, y and values of `table`."""
    x, y = table[:2]
    xs, ys = np.unique(x), np.unique(y)
    points = len(xs) * len(ys)
    layers = len(x) // points if layered and points else 1
    if min(len(xs), len(ys)) < 2 or len(x) != layers * points or not np.isfinite([*xs, *ys]).all():
        return None
    # Unlike a search, interpolation starts from the last point's place, and most tables are in order.
    places = np.interp(y, ys, np.arange(len(ys))) * len(xs) + np.interp(x, xs, np.arange(len(xs)))
    order = np.full((layers, points), -1)
    np.put_along_axis(order, places.astype(int).reshape(layers, points), np.arange(points), axis=1)
    if (order < 0).any():
        return None

    @lru_cache(maxsize=1)  # its layers are asked for in turn
    def column(number: int) -> np.ndarray:
        return table[2 + number : 3 + number].reshape(layers, points)

    def fetch(start: int, stop: int) -> np.ndarray:
        fields = [column(i // layers)[i % layers, order[i % layers]] for i in range(start, stop)]
        return np.reshape(fields, (-1, len(ys), len(xs)))

    fields = Lazy(((table.shape[0] - 2) * layers, len(ys), len(xs)), table.dtype, fetch)
    return fields, Geometry(Axis.of(ys), Axis.of(xs), transposed=False, sorted_by="y")


def _within_limit(source: Iterator[Block]) -> Iterator[np.ndarray]:
    points = 0
    for block in source:
        points += len(block.lines)
        if points > most_values():
            raise InputError(f"its points are above the limit of {most_values():,} nodes. Coarsen the field.")
        yield block.values


def _cells(text: str, separator: str) -> list[str]:
    """Where spaces part the names, a unit in brackets stands apart from its own."""
    cells: list[str] = []
    for cell in split(text, separator):
        if separator == " " and cells and (cell.startswith(("(", "[")) or cells[-1].count("(") > cells[-1].count(")")):
            cells[-1] += f" {cell}"
        else:
            cells.append(cell)
    return cells
