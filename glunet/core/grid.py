"""The grid of equal cells on a rectangle. Pairs are (x, y), and the shapes of arrays (y, x), with row 0 south.

Users give map coordinates. All that is computed takes local ones, which are measured from the lower left corner.
"""

import math
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple

from glunet.core.errors import InputError
from glunet.core.limits import MAX_CELLS, MAX_NODES, MIN_CELLS

At = Literal["nodes", "cells"]
Span = tuple[float, float]
Point = tuple[float, float]

SIDES = "left", "right", "bottom", "top"
# The index of each side in an array (…, y, x).
ALONG: tuple[Any, ...] = (..., 0), (..., -1), (..., 0, slice(None)), (..., -1, slice(None))


class Mirror(NamedTuple):
    """A symmetry of rectangles: reverse x, reverse y, and then swap the axes."""

    x: bool = False
    y: bool = False
    swap: bool = False


@dataclass(frozen=True)
class Units:
    """Labels for reports and files. Nothing is converted."""

    length: str | None = None
    time: str | None = None

    def given(self) -> dict[str, str]:
        return {name: unit for name, unit in vars(self).items() if unit}


@dataclass(frozen=True)
class Grid:
    """`at` says where the values of K sit: on nodes ln K is bilinear in a cell, on cells it is constant.

    The origin, the CRS and the units change no flow, so grids that differ only in those are equal.
    """

    size: tuple[float, float] = (1.0, 1.0)
    cells: tuple[int, int] = (64, 64)
    at: At = "nodes"
    origin: Point = field(default=(0.0, 0.0), compare=False)
    crs: str | None = field(default=None, compare=False)
    units: Units = field(default=Units(), compare=False)

    def __post_init__(self) -> None:
        if not all(0 < length < math.inf for length in self.size):
            raise InputError("domain.size: the lengths must be positive and finite.")
        if not all(map(math.isfinite, self.origin)):
            raise InputError("domain.origin: the coordinates must be finite.")
        if self.at not in ("nodes", "cells"):
            raise InputError(f"at: values sit on nodes or on cells, not on {self.at!r}.")

    @property
    def spacing(self) -> tuple[float, float]:
        return self.size[0] / self.cells[0], self.size[1] / self.cells[1]

    @property
    def cell_shape(self) -> tuple[int, int]:
        return self.cells[1], self.cells[0]

    @property
    def node_shape(self) -> tuple[int, int]:
        return self.cells[1] + 1, self.cells[0] + 1

    @property
    def field_shape(self) -> tuple[int, int]:
        """Of a field of K."""
        return self.node_shape if self.at == "nodes" else self.cell_shape

    def to_local(self, axis: int, coordinate: float) -> float:
        """Without the subtraction's rounding error, so that a well on a side or a face stays there."""
        if not self.origin[axis]:
            return coordinate
        decimals = self._decimals(axis)
        local = round(coordinate - self.origin[axis], decimals)
        return self.size[axis] if abs(local - self.size[axis]) < 10.0**-decimals else local

    def to_map(self, axis: int, local: float) -> float:
        return round(self.origin[axis] + local, self._decimals(axis) + 1) if self.origin[axis] else local

    def _decimals(self, axis: int) -> int:
        """Those of the 14 digits of a map coordinate that can be trusted."""
        return 14 - math.ceil(math.log10(abs(self.origin[axis]) + self.size[axis]))

    def span(self, axis: int) -> Span:
        """In map coordinates."""
        return self.origin[axis], self.to_map(axis, self.size[axis])

    @property
    def extent(self) -> str:
        (west, east), (south, north) = self.span(0), self.span(1)
        return f"x from {west:.10g} to {east:.10g} and y from {south:.10g} to {north:.10g}"

    def place(self, x: float, y: float) -> str:
        """A local point in map coordinates, for messages."""
        return f"({self.to_map(0, float(x)):.10g}, {self.to_map(1, float(y)):.10g})"

    def place_of_cell(self, index: int) -> str:
        """The same of a cell's centre. Cells are counted row by row."""
        row, column = divmod(int(index), self.cells[0])
        return self.place((column + 0.5) * self.spacing[0], (row + 0.5) * self.spacing[1])

    def contains(self, point: Point) -> bool:
        """Of a point in map coordinates."""
        return all(0 <= self.to_local(axis, point[axis]) <= self.size[axis] for axis in (0, 1))

    def refined(self, factor: int) -> "Grid":
        """With each cell split into factor × factor."""
        return replace(self, cells=(factor * self.cells[0], factor * self.cells[1]))

    @property
    def max_refinement(self) -> int:
        """The largest factor that keeps the grid within the limits."""
        factor = 1
        while within_limits(*self.refined(factor + 1).cells):
            factor += 1
        return factor

    def check_refinement(self, factor: int, key: str) -> None:
        if factor > self.max_refinement:
            raise InputError(
                f"{key}: {factor} takes this grid of {self.cells[0]}×{self.cells[1]} cells past the limit on its size. "
                f"Give {self.max_refinement} at most."
            )

    def mirrored(self, mirror: Mirror) -> "Grid":
        return replace(self, size=self.size[::-1], cells=self.cells[::-1]) if mirror.swap else self


def within_limits(nx: int, ny: int) -> bool:
    return max(nx, ny) <= MAX_CELLS and (nx + 1) * (ny + 1) <= MAX_NODES


def check_grid(nx: int, ny: int) -> None:
    """Refuse a grid of nx × ny cells that is too small to mean anything or too large to solve."""
    if min(nx, ny) < MIN_CELLS:
        raise InputError(f"domain.cells: a grid of {nx}×{ny} cells is too small. Each side needs {MIN_CELLS} or more.")
    if not within_limits(nx, ny):
        raise InputError(
            f"domain.cells: a grid of {nx}×{ny} cells is above the limit of {MAX_NODES:,} nodes (641×641) and "
            f"{MAX_CELLS:,} cells a side. Coarsen the field or cut out a part."
        )
