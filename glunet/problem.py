"""The flow problem as a value: domain, grid, wells and sides.

u = −K∇p and ∇·u = f on a rectangle. This module needs only the standard library, because the Snakefile imports it.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

from glunet.errors import InputError

At = Literal["nodes", "cells"]

CHANNELS = ("p", "ux", "uy")
SIDES = ("left", "right", "bottom", "top")
# The index of each side in an array (y, x).
ALONG: tuple[Any, ...] = (slice(None), 0), (slice(None), -1), (0, slice(None)), (-1, slice(None))
MIN_CELLS, MAX_CELLS, MAX_NODES = 4, 2048, 641 * 641
PAPER_RATE = 10 * 0.125**2


class Mirror(NamedTuple):
    """A symmetry of rectangles: reverse x, reverse y, and then swap the axes."""

    x: bool = False
    y: bool = False
    swap: bool = False


@dataclass(frozen=True)
class Well:
    """A rectangle that injects `rate` in all (volume per time and thickness), spread evenly. Negative rates pump."""

    x: tuple[float, float]
    y: tuple[float, float]
    rate: float

    @property
    def density(self) -> float:
        return self.rate / ((self.x[1] - self.x[0]) * (self.y[1] - self.y[0]))


@dataclass(frozen=True)
class Problem:
    """Everything about a flow except K. The default is the paper's problem.

    `size` and `cells` are (x, y). `sides` holds the pressure on the left, right, bottom and top, or None for no flow.
    `at` says where the values of K sit: on nodes ln K is bilinear in a cell, on cells it is constant.
    """

    size: tuple[float, float] = (1.0, 1.0)
    cells: tuple[int, int] = (64, 64)
    wells: tuple[Well, ...] = (
        Well((0.0, 0.125), (0.0, 0.125), PAPER_RATE),
        Well((0.875, 1.0), (0.875, 1.0), -PAPER_RATE),
    )
    sides: tuple[float | None, ...] = (None, None, None, None)
    at: At = "nodes"

    def __post_init__(self) -> None:
        check_grid(*self.cells)
        numbers = [*self.size, *self.pressures, *(v for w in self.wells for v in (*w.x, *w.y, w.rate))]
        if not all(map(math.isfinite, numbers)) or min(self.size) <= 0:
            raise InputError("domain, wells and boundaries: all numbers must be finite, and the size positive.")
        for i, well in enumerate(self.wells):
            for axis, (low, high), length in zip("xy", (well.x, well.y), self.size, strict=True):
                if not low < high:
                    raise InputError(f"wells[{i}].{axis}: [{low:g}, {high:g}] is empty. Give [from, to], from < to.")
                if low < 0 or high > length:
                    raise InputError(
                        f"wells[{i}].{axis}: [{low:g}, {high:g}] reaches outside the domain, which spans "
                        f"[0, {length:g}]. Move the well or set domain.size."
                    )
        net, gross = sum(w.rate for w in self.wells), sum(abs(w.rate) for w in self.wells)
        if self.closed and abs(net) > 1e-9 * gross:
            raise InputError(
                f"wells: the rates sum to {net:g}, but in a closed domain they must balance. "
                "Make them sum to zero, or fix the pressure on a side under boundaries."
            )
        if gross == 0 and len(set(self.pressures)) < 2:
            raise InputError(
                "wells, boundaries: nothing drives a flow. Add a well, or two sides at different pressures."
            )

    @property
    def pressures(self) -> list[float]:
        """The pressures of the sides that have one."""
        return [p for p in self.sides if p is not None]

    @property
    def walls(self) -> list[tuple[int, Any]]:
        """For each side without flow: the channel of the velocity across it, and its index in an array (y, x)."""
        return [(1 + i // 2, ALONG[i]) for i, p in enumerate(self.sides) if p is None]

    @property
    def closed(self) -> bool:
        """No fluid crosses the boundary, so the pressure is fixed by ∫p = 0."""
        return not self.pressures

    @property
    def datum(self) -> float:
        """A pressure to measure from, so that a large common head costs no digits."""
        return 0.0 if self.closed else sum(self.pressures) / len(self.pressures)

    @property
    def spacing(self) -> tuple[float, float]:
        return self.size[0] / self.cells[0], self.size[1] / self.cells[1]

    @property
    def node_shape(self) -> tuple[int, int]:
        """(y, x) of an output channel."""
        return self.cells[1] + 1, self.cells[0] + 1

    @property
    def field_shape(self) -> tuple[int, int]:
        """(y, x) of a field of K."""
        return self.node_shape if self.at == "nodes" else (self.cells[1], self.cells[0])

    def nearest_node(self, x: float, y: float) -> tuple[int, int]:
        """(row, column) of the node nearest to a point."""
        return round(y / self.spacing[1]), round(x / self.spacing[0])

    def mirrored(self, mirror: Mirror) -> "Problem":
        """The same problem seen in a mirror, with its wells and sides."""
        (lx, ly), wells, (left, right, bottom, top) = self.size, self.wells, self.sides
        if mirror.x:
            wells, left, right = tuple(replace(w, x=(lx - w.x[1], lx - w.x[0])) for w in wells), right, left
        if mirror.y:
            wells, bottom, top = tuple(replace(w, y=(ly - w.y[1], ly - w.y[0])) for w in wells), top, bottom
        if not mirror.swap:
            return replace(self, wells=wells, sides=(left, right, bottom, top))
        wells = tuple(Well(w.y, w.x, w.rate) for w in wells)
        return Problem((ly, lx), (self.cells[1], self.cells[0]), wells, (bottom, top, left, right), self.at)

    @classmethod
    def from_config(cls, config: Mapping[str, Any]) -> "Problem":
        """Read `domain`, `wells` and `boundaries`. With neither of the last two, the wells are the paper's."""
        domain = config.get("domain", {})
        lx, ly = map(float, domain.get("size", cls.size))
        nx, ny = map(int, domain.get("cells", cls.cells))
        if "wells" in config or "boundaries" in config:
            wells = tuple(Well(_span(w["x"]), _span(w["y"]), float(w["rate"])) for w in config.get("wells", ()))
        else:
            wells = tuple(Well(_span(w.x, lx), _span(w.y, ly), w.rate) for w in cls.wells)
        given = [config.get("boundaries", {}).get(side, "no-flow") for side in SIDES]
        sides = tuple(None if side == "no-flow" else float(side["pressure"]) for side in given)
        return cls((lx, ly), (nx, ny), wells, sides, domain.get("at", cls.at))

    @classmethod
    def for_field(cls, config: Mapping[str, Any], shape: tuple[int, int], at: At | None = None) -> "Problem":
        """On the grid of a field of `shape`, which must agree with the config's if that gives one."""
        domain = config.get("domain", {})
        at = at or domain.get("at", cls.at)
        if at not in ("nodes", "cells"):
            raise InputError(f"at: values sit on nodes or on cells, not on {at!r}.")
        cells = [n - (at == "nodes") for n in shape[::-1]]
        if list(domain.get("cells", cells)) != cells:
            ny, nx = (n + (at == "nodes") for n in domain["cells"][::-1])
            raise InputError(
                f"The fields have the shape {shape} as (y, x), but domain.cells {list(domain['cells'])} with values "
                f"on {at} needs {(ny, nx)}. Check --at and the order of the axes."
            )
        return cls.from_config({**config, "domain": {**domain, "cells": cells, "at": at}})

    def to_config(self) -> dict[str, Any]:
        return {
            "domain": {"size": list(self.size), "cells": list(self.cells), "at": self.at},
            "wells": [{"x": list(w.x), "y": list(w.y), "rate": w.rate} for w in self.wells],
            "boundaries": {
                side: "no-flow" if p is None else {"pressure": p} for side, p in zip(SIDES, self.sides, strict=True)
            },
        }


def check_grid(nx: int, ny: int) -> None:
    """Refuse a grid of nx × ny cells that is too small to mean anything or too large to solve."""
    if min(nx, ny) < MIN_CELLS:
        raise InputError(f"domain.cells: a grid of {nx}×{ny} cells is too small. Each side needs {MIN_CELLS} or more.")
    if max(nx, ny) > MAX_CELLS or (nx + 1) * (ny + 1) > MAX_NODES:
        raise InputError(
            f"domain.cells: a grid of {nx}×{ny} cells is above the limit of {MAX_NODES:,} nodes (641×641) and "
            f"{MAX_CELLS:,} cells a side. Coarsen the field or cut out a part."
        )


def _span(ends: Any, scale: float = 1.0) -> tuple[float, float]:
    return float(ends[0]) * scale, float(ends[1]) * scale
