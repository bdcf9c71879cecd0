"""A site's rasters, such as the aquifer's top or its recharge, averaged by area onto the cells of the grid."""

import math
import re
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse import csc_array

from glunet.core.errors import InputError
from glunet.core.grid import Grid, Span
from glunet.core.settings import FileSettings
from glunet.io.readers import formats
from glunet.io.readers.geometry import AGREEMENT, check_crs
from glunet.io.readers.opening import Oriented, open_file
from glunet.io.readers.stack import Stack, as_map, blame

MAX_VALUES = 25_000_000  # of a file that is held whole, as all but a GeoTIFF are
STRIP = 1 << 21  # pixels that are averaged at a time
SLIVER = 1e-6  # of a pixel or a cell, whichever is smaller: such an overlap is only rounding
NO_DATA, HUGE = (-9999, -32767, -32768, -99999), 1e30  # the usual marks of no data, which files do not always declare

# The readers speak of K and of the commands' options.
REWORDED = {
    r"Coarsen the field.*": "Cut out the domain, or save the map as a GeoTIFF, which may have any size.",
    r"(?<=\. )((?!\. ).)*--shape.*": (
        "Save one grid with a row on each line. A flat or wrapped list needs one value for each of the domain's cells."
    ),
    r"--(key|rows|transpose)": r"`\1`",
    r"Save K itself": "Save the plain values",
    r"Save K ": "Save the map ",
    r"0 is impermeable": "nan is no data",
    r"holds no fields.*": "is no map. Save one of shape (y, x).",
}


@dataclass(frozen=True)
class Pixels:
    """A raster's row or column, in ascending local coordinates."""

    start: float
    step: float
    count: int

    @property
    def span(self) -> Span:
        return self.start, self.start + self.step * self.count

    def overlaps(self, spacing: float, cells: int) -> csc_array:
        """(cell, pixel): their common length. Its unit is the shorter of the two, so one within the other gives 1."""
        faces, edges = np.arange(cells + 1.0), np.arange(self.count + 1.0)
        if self.step <= spacing:
            faces = _lined_up((faces * spacing - self.start) / self.step, self.count)
        else:
            edges = _lined_up((self.start + edges * self.step) / spacing, cells)
        cuts = np.union1d(faces, edges)
        cell, pixel = (np.searchsorted(ends, cuts[:-1], "right") - 1 for ends in (faces, edges))
        lengths = np.diff(cuts)
        shared = (cell >= 0) & (cell < cells) & (pixel >= 0) & (pixel < self.count) & (lengths > SLIVER)
        return csc_array((lengths[shared], (cell[shared], pixel[shared])), shape=(cells, self.count))


def read(entry: Any, grid: Grid, needed: np.ndarray | None = None) -> np.ndarray:
    """Float64 (cells y, cells x) with row 0 south, and NaN where there is no data.

    `entry` is a path, a mapping of `file`, `key`, `rows` and `transpose`, or an array whose row 0 is south.
    A raster must reach over the `needed` cells, by default all, but need not have data there.
    """
    with _reworded(), ExitStack() as files:
        raster = _open(entry, grid, files) if isinstance(entry, str | PathLike | Mapping) else _of_array(entry)
        with blame(raster.stack.name):
            _check(raster, grid)
            pixels = _place(raster, grid)
            _check_cover(pixels, grid, np.ones(grid.cell_shape, bool) if needed is None else needed)
        values = _average(raster, pixels, grid)
    if np.isinf(values).any():
        x, y = (_centres(grid, axis)[i] for axis, i in enumerate(np.argwhere(np.isinf(values))[0][::-1]))
        raise InputError(
            f"{raster.stack.name}: a value in the cell at {grid.place(x, y)} is infinite, or can only mark no data, "
            f"as {NO_DATA[0]} or ±{HUGE:g} do. Declare it as the file's no-data value, or write NaN."
        )
    return values


@contextmanager
def _reworded() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        message = str(error)
        for old, new in REWORDED.items():
            message = re.sub(old, new, message)
        raise InputError(message) from error


def _open(entry: Any, grid: Grid, files: ExitStack) -> Oriented:
    given = entry if isinstance(entry, Mapping) else {"file": entry}
    if "file" not in given or given.keys() - {"file", "key", "rows", "transpose"}:
        raise InputError(
            f"the keys are {', '.join(map(str, given))}. Give `file`, and any of `key`, `rows`, `transpose`."
        )
    path, key, rows = Path(given["file"]), given.get("key"), given.get("rows")
    if rows not in (None, "south", "north"):
        raise InputError(f"{path}: `rows` is {rows!r}. Give south or north: the end that the first row lies at.")
    settings = FileSettings(key=None if key is None else str(key), rows=rows, transpose=bool(given.get("transpose")))
    with as_map(math.inf if formats.suffix(path) in formats.FORMATS["geotiff"] else MAX_VALUES):
        try:
            return files.enter_context(open_file(path, settings))
        except InputError as error:
            if "--shape" not in str(error):
                raise
            try:  # A flat or wrapped list states no shape, so it must have the grid's.
                return files.enter_context(open_file(path, replace(settings, shape=grid.cell_shape)))
            except InputError:
                raise error from None


def _of_array(entry: Any) -> Oriented:
    remedy = "Give the path of a raster, or rows of numbers that are equally long, from south to north."
    try:
        values = np.ma.asarray(entry).astype(float, casting="unsafe" if np.isrealobj(entry) else "safe")
    except (ValueError, TypeError):
        raise InputError(f"the map is no array of real numbers. {remedy}") from None
    if values.ndim != 2 or not values.size:
        raise InputError(f"an array of shape {values.shape} is no map. {remedy}")
    return Oriented.of(Stack(values, 1, values.shape, "cells", "the array"), FileSettings())


def _check(raster: Oriented, grid: Grid) -> None:
    stack, geometry = raster.stack, raster.geometry
    if stack.count > 1:
        raise InputError(f"it holds {stack.count:,} fields or layers, but a map is one. Save the one you want alone.")
    if stack.logarithm == "log10":
        raise InputError(
            "it calls its values log10, which no map takes. Save plain values, or ln K for the mean of ln K."
        )
    check_crs(geometry.crs, grid.crs)
    uneven = geometry.rows.uneven or geometry.columns.uneven
    if irregular := geometry.irregular or uneven * "its coordinates are not evenly spaced":
        raise InputError(f"{irregular}. Resample it to equal cells along x and y, in the domain's coordinates.")


def _place(raster: Oriented, grid: Grid) -> list[Pixels]:
    """Along x and y. A file's coordinates are those of its pixels' centres."""
    axes, counts = (raster.geometry.columns, raster.geometry.rows), raster.shape[::-1]
    if all(axis.descending is not None for axis in axes):  # cell sizes alone give no direction
        spans = [axis.span(count, "cells") for axis, count in zip(axes, counts, strict=True)]
        return [Pixels(spans[i][0] - grid.origin[i], spans[i][1] / counts[i], counts[i]) for i in (0, 1)]

    (nx, ny), shapes = grid.cells, "its {}×{} values".format(*raster.shape)
    if nx != ny and raster.shape in ((nx, ny), (nx + 1, ny + 1)) and raster.geometry.transposed is None:
        remedy = (
            "Leave out `transpose`" if raster.transposed else "Transpose the array, or give a file `transpose: true`"
        )
        raise InputError(f"{shapes} seem to have x and y swapped: the grid has {ny}×{nx} cells (y×x). {remedy}.")
    if 1 in counts and max(counts) > max(nx, ny):
        raise InputError(f"{shapes} are a flat list, but the grid has {ny}×{nx} cells (y×x). Give them in rows.")
    return [Pixels(0, size / count, count) for size, count in zip(grid.size, counts, strict=True)]


def _check_cover(pixels: list[Pixels], grid: Grid, needed: np.ndarray) -> None:
    beyond, points = [], []  # for each column and each row: whether a part of it is uncovered, and a point of that part
    for axis, (start, end) in enumerate(each.span for each in pixels):
        centres, h = _centres(grid, axis), grid.spacing[axis]
        low, high = centres - h / 2, centres + h / 2
        before, after = low < start - AGREEMENT * h, high > end + AGREEMENT * h
        beyond.append(before | after)
        points.append(
            np.select([before, after], [low + high.clip(max=start), low.clip(min=end) + high], 2 * centres) / 2
        )
    if (uncovered := needed & (beyond[0] | beyond[1][:, None])).any():
        row, column = np.argwhere(uncovered)[0]
        (west, east), (south, north) = (np.add(pixels[axis].span, grid.origin[axis]) for axis in (0, 1))
        degrees = not grid.contains((west, south)) and (np.abs([west, east, south, north]) <= [360, 360, 90, 90]).all()
        raise InputError(
            f"it does not cover {grid.place(points[0][column], points[1][row])}. It has x from {west:.10g} to "
            f"{east:.10g} and y from {south:.10g} to {north:.10g}, and the domain has {grid.extent}. "
            "Export a larger part, or check domain.origin and the CRS."
            + " If its coordinates are degrees, reproject it."
            * bool(degrees)
        )


def _average(raster: Oriented, pixels: list[Pixels], grid: Grid) -> np.ndarray:
    """Over the pixels that have data. A cell that meets a faulty value becomes infinite."""
    along_x, along_y = (pixels[axis].overlaps(grid.spacing[axis], grid.cells[axis]) for axis in (0, 1))
    if not (along_x.nnz and along_y.nnz):
        return np.full(grid.cell_shape, np.nan)
    # The weights are turned to fit the file, which is then read as it is stored.
    along_x = along_x[:, ::-1] if raster.geometry.columns.descending else along_x
    along_y = along_y[:, ::-1] if raster.north_first else along_y
    down, across = (along_x, along_y) if raster.transposed else (along_y, along_x)
    rows, columns = _used(down), _used(across)
    across = across[:, columns]

    total, area = np.zeros((2, down.shape[0], across.shape[0]))
    for strip, values in _strips(raster.stack, rows, columns):
        values[(abs(values) >= HUGE) | np.isin(values, NO_DATA)] = np.inf
        missing, weights = np.isnan(values), down[:, strip]
        values[missing] = 0
        total += weights @ values @ across.T
        area += weights @ (~missing).astype(float) @ across.T
    mean = total / np.where(area > 0, area, np.nan)
    return np.ascontiguousarray(mean.T if raster.transposed else mean)


def _strips(stack: Stack, rows: slice, columns: slice) -> Iterator[tuple[slice, np.ndarray]]:
    """A window's values, some rows at a time, each as a new float64 array with NaN for no data."""
    window = getattr(stack.values, "window", None)
    whole = np.empty(0) if window else stack.read(0, 1, np.nan)[0]
    height = max(1, STRIP // (columns.stop - columns.start))
    for top in range(rows.start, rows.stop, height):
        strip = slice(top, min(top + height, rows.stop))
        with blame(stack.name):
            values = window(strip, columns) if window else whole[strip, columns]
        yield strip, np.ma.filled(values.astype(float), np.nan)


def _lined_up(edges: np.ndarray, count: int) -> np.ndarray:
    """Rounded, if all that bound something from 0 to `count` are nearly whole. Headers round the cells' size."""
    step = edges[1] - edges[0]
    near = edges[(edges > -step) & (edges < count + step)]
    return edges.round() if (abs(near - near.round()) < AGREEMENT).all() else edges


def _used(overlaps: csc_array) -> slice:
    """The pixels that meet any cell."""
    pixels = overlaps.nonzero()[1]
    return slice(int(pixels.min()), int(pixels.max()) + 1)


def _centres(grid: Grid, axis: int) -> np.ndarray:
    return (np.arange(grid.cells[axis]) + 0.5) * grid.spacing[axis]
