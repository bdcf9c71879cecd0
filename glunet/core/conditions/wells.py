"""Wells: rectangles, and bores."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from glunet.core.errors import InputError
from glunet.core.grid import Grid, Mirror, Point, Span
from glunet.core.limits import MAX_WELLS

if TYPE_CHECKING:
    from glunet.core.arrays import Arrays

MEAN_DISTANCE = 0.44705  # the geometric mean distance between two points of a square, over its side


@dataclass(frozen=True)
class Well:
    """A rectangle that injects `rate` in all, spread evenly. Negative rates pump.

    A bore is the square whose mean head is that of a circle of its radius. `bore` keeps the centre and the radius.
    """

    x: Span
    y: Span
    rate: float
    name: str | None = None
    bore: tuple[Point, float] | None = None
    kind = "wells"

    @property
    def centre(self) -> tuple[float, float]:
        return sum(self.x) / 2, sum(self.y) / 2

    @property
    def extent(self) -> tuple[float, float]:
        return self.x[1] - self.x[0], self.y[1] - self.y[0]

    def width_in_cells(self, grid: Grid) -> float:
        """Along its narrower axis. Rounded, so that a well which lines up with the cells has a whole number."""
        return round(min(extent / h for extent, h in zip(self.extent, grid.spacing, strict=True)), 9)

    def label(self, index: int) -> str:
        """In messages."""
        return f"wells[{index}]" + (f" ({self.name})" if self.name else "")

    @classmethod
    def read(cls, entry: Sequence[Mapping[str, Any]], grid: Grid) -> list["Well"]:
        if len(entry) > MAX_WELLS:
            raise InputError(f"wells: {len(entry):,} are above the limit of {MAX_WELLS:,}. Merge neighbours.")
        wells = []
        for i, given in enumerate(entry):
            rate, name = float(given["rate"]), given.get("name")
            pairs = [hasattr(given[axis], "__len__") for axis in "xy"]
            if pairs == [True, True] and "radius" not in given:
                x, y = ([grid.to_local(axis, float(end)) for end in given["xy"[axis]]] for axis in (0, 1))
                wells.append(cls((x[0], x[1]), (y[0], y[1]), rate, name))
            elif pairs == [False, False] and "radius" in given:
                point = grid.to_local(0, float(given["x"])), grid.to_local(1, float(given["y"]))
                radius = float(given["radius"])
                spans = [_across_bore(point[axis], radius, grid, axis) for axis in (0, 1)]
                wells.append(cls(spans[0], spans[1], rate, name, (point, radius)))
            else:
                raise InputError(
                    f"wells[{i}]: a bore has one number each for x, y and radius. A rectangle has [from, to] for x "
                    "and y, and no radius."
                )
        return wells

    @classmethod
    def write(cls, conditions: Sequence["Well"], grid: Grid) -> list[dict[str, Any]]:
        return [({"name": well.name} if well.name else {}) | well._place(grid) for well in conditions]

    def _place(self, grid: Grid) -> dict[str, Any]:
        if self.bore:
            (x, y), radius = self.bore
            return {"x": grid.to_map(0, x), "y": grid.to_map(1, y), "radius": radius, "rate": self.rate}
        spans = {"x": [grid.to_map(0, end) for end in self.x], "y": [grid.to_map(1, end) for end in self.y]}
        return spans | {"rate": self.rate}

    def check(self, index: int, grid: Grid) -> None:
        if not math.isfinite(self.rate):
            raise InputError(f"wells[{index}].rate: it must be a finite number.")
        remedy = f"the domain, which has {grid.extent}. Move the well, or set domain.origin and domain.size."
        if self.bore and not all(0 <= at <= length for at, length in zip(self.bore[0], grid.size, strict=True)):
            raise InputError(f"{self.label(index)}: {grid.place(*self.bore[0])} lies outside {remedy}")
        if self.bore and self.bore[1] / MEAN_DISTANCE > min(grid.size):
            raise InputError(f"wells[{index}].radius: {self.bore[1]:g} is too large for the domain. Check its unit.")
        for axis, (low, high) in enumerate((self.x, self.y)):
            given = f"wells[{index}].{'xy'[axis]}: [{grid.to_map(axis, low):.10g}, {grid.to_map(axis, high):.10g}]"
            if not low < high:
                raise InputError(f"{given} is empty. Give [from, to], from < to.")
            if low < 0 or high > grid.size[axis]:
                raise InputError(f"{given} reaches outside {remedy}")

    def mirrored(self, mirror: Mirror, grid: Grid) -> "Well":
        lx, ly = grid.size
        x = (lx - self.x[1], lx - self.x[0]) if mirror.x else self.x
        y = (ly - self.y[1], ly - self.y[0]) if mirror.y else self.y
        return replace(self, x=y if mirror.swap else x, y=x if mirror.swap else y, bore=None)

    def lower(self, arrays: "Arrays") -> None:
        arrays.add_source(self.x, self.y, self.rate)


def _across_bore(centre: float, radius: float, grid: Grid, axis: int) -> Span:
    """It moves by up to its radius to stay in the domain. With K per cell it stays in one cell, and so in one rock."""
    width, h = radius / MEAN_DISTANCE, grid.spacing[axis]
    start, end = 0.0, grid.size[axis]
    if grid.at == "cells" and width < h:
        cell = min(max(math.floor(round(centre / h, 9)), 0), grid.cells[axis] - 1)
        start, end = cell * h, min((cell + 1) * h, end)
    low = max(min(centre - width / 2, end - width), start)
    return low, min(low + width, end)
