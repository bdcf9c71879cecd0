"""A problem's conditions as arrays on its grid: all that a solver or a network knows of them."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.polynomial import legendre

from glunet.core.errors import InputError
from glunet.core.grid import ALONG, Grid, Span
from glunet.core.leaks import Leaks

MODES = 3  # Legendre polynomials an axis: enough for the pressure of elements of degree 3


class Arrays:
    """Conditions fill these in, and the rest derives from them. A feature is known by its place in `names`.

    active            (cell y, cell x)        the cells that are aquifer unless their K is 0
    top, bottom       the same                1 and 0, unless they are given
    unconfined        the same                where the saturated thickness follows the pressure
    anisotropy        the same, or ()         Ky / Kx
    porosity          the same, or None
    sources           (j, i, cell y, cell x)  ∫ f Pⱼ(y) Pᵢ(x), with the Legendre polynomials P of each cell
    recharge          (cell y, cell x)        its part of ∫ f, or NaN where it has no data
    fixed_head        the same                NaN in the cells that are free
    fixed_feature     the same
    leaks
    side_stage        for each of SIDES       the pressure beyond it, at its nodes
    side_conductance  the same                to that, per length: 0 for none, and ∞ on a fixed side
    side_flux         the same                inflow per length
    """

    def __init__(self, grid: Grid, names: Sequence[str]) -> None:
        self.grid, self.names, shape = grid, names, grid.cell_shape
        self.active, self.unconfined = np.ones(shape, bool), np.zeros(shape, bool)
        self.top: np.ndarray = np.broadcast_to(1.0, shape)
        self.bottom: np.ndarray = np.broadcast_to(0.0, shape)
        self.anisotropy = np.ones(())
        self.porosity: np.ndarray | None = None
        self.sources = np.zeros((MODES, MODES, *shape))
        self.recharge: np.ndarray = np.broadcast_to(0.0, shape)
        self.fixed_head, self.fixed_feature = np.full(shape, np.nan), np.zeros(shape, int)
        self.leaks = Leaks.none()
        ny, nx = grid.node_shape
        self.side_stage = [np.zeros(n) for n in (ny, ny, nx, nx)]
        self.side_conductance, self.side_flux = np.zeros((2, 4))
        self.has_sources = self.has_sinks = self.has_thickness = False

    def set_layer(self, top: np.ndarray, bottom: np.ndarray) -> None:
        """Where either has no data, there is no aquifer."""
        self.active &= ~np.isnan(top + bottom)
        self.has_thickness = True
        self.top, self.bottom = np.where(self.active, top, 1.0), np.where(self.active, bottom, 0.0)

    def set_anisotropy(self, ratio: np.ndarray) -> None:
        self.anisotropy = np.where(self.active, ratio, 1.0) if ratio.ndim else ratio

    def add_source(self, x: Span, y: Span, rate: float) -> None:
        cells, moments = footprint(self.grid, x, y)
        self.sources[:, :, *cells] += rate * moments
        self.has_sources |= rate > 0
        self.has_sinks |= rate < 0

    def add_recharge(self, rate: np.ndarray) -> None:
        self.recharge = np.where(self.active, rate, 0) * math.prod(self.grid.spacing)
        self.sources[0, 0] += np.nan_to_num(self.recharge)
        self.has_sources |= bool((self.recharge > 0).any())
        self.has_sinks |= bool((self.recharge < 0).any())

    def set_side(self, side: int, ends: Span, conductance: float) -> None:
        self.side_stage[side] = np.linspace(*ends, len(self.side_stage[side]))
        self.side_conductance[side] = conductance

    def add_leaks(self, name: str, cells: np.ndarray, conductance: Any, stage: Any, bed: Any) -> None:
        self.leaks = self.leaks.joined(cells, self.names.index(name), conductance, stage, bed)

    def fix_heads(self, name: str, cells: np.ndarray, pressure: Any) -> None:
        heads, features = self.fixed_head.ravel(), self.fixed_feature.ravel()
        if len(clash := cells[abs(heads[cells] - pressure) > 0]):
            raise InputError(
                f"fixed_heads: {self.names[features[clash[0]]]} and {name} give the cell at "
                f"{self.grid.place_of_cell(clash[0])} two pressures. Keep their areas apart."
            )
        heads[cells], features[cells] = pressure, self.names.index(name)

    def thickness(self, pressure: np.ndarray) -> np.ndarray:
        """The saturated thickness, at the cells' pressures (…, y, x)."""
        return np.where(self.unconfined, np.minimum(pressure, self.top), self.top) - self.bottom

    def raised(self, pressure: Any, potential: Any, cell: tuple[int, int]) -> np.ndarray:
        """A pressure once the integral of thickness over pressure, which is Girinskii's potential, has risen.

        The top and the bottom are those of one cell. A water table stops at the bottom.
        """
        top, bottom = self.top[cell], self.bottom[cell]
        if not self.unconfined[cell]:
            return pressure + potential / (top - bottom)
        height, full = np.maximum(pressure - bottom, 0), top - bottom
        wet = np.minimum(height, full)
        potential = np.maximum(potential + wet * (height - wet / 2), 0)
        wet = np.minimum(np.sqrt(2 * potential), full)
        return pressure - height + wet + (potential - wet**2 / 2) / full

    def is_dry(self, pressure: Any, cell: tuple[int, int]) -> np.ndarray:
        """Whether a pressure that `raised` gave has reached the bottom, but for rounding."""
        return self.unconfined[cell] & (pressure - self.bottom[cell] <= 1e-12 * (abs(pressure) + abs(self.datum)))

    @property
    def cell_sources(self) -> np.ndarray:
        """∫ f over each cell."""
        return self.sources[0, 0]

    @cached_property
    def corner_sources(self) -> np.ndarray:
        """∫ f × the bilinear function of each cell's corners, as (2, 2, y, x). It keeps where in a cell a well is."""
        return _at_corners(self.sources)

    @cached_property
    def node_sources(self) -> np.ndarray:
        """∫ f × the hat function of each node."""
        return sum_at_nodes(self.corner_sources)

    @property
    def side_inflow(self) -> np.ndarray:
        """Through each face of each side, from its flux."""
        return self.side_flux * np.repeat(self.grid.spacing[::-1], 2)

    @cached_property
    def open_sides(self) -> tuple[bool, ...]:
        """Whether water crosses each side."""
        return tuple(((self.side_conductance > 0) | (self.side_flux != 0)).tolist())

    @cached_property
    def fixed_sides(self) -> tuple[bool, ...]:
        return tuple(np.isinf(self.side_conductance).tolist())

    @cached_property
    def side_pressure(self) -> list[np.ndarray]:
        """At the nodes of each side, and NaN unless it is fixed."""
        sides = zip(self.side_stage, self.fixed_sides, strict=True)
        return [np.where(fixed, stage, np.nan) for stage, fixed in sides]

    @cached_property
    def levels(self) -> np.ndarray:
        """(group, 2): the lowest and the highest given pressure of each side, of the fixed heads, and of the leaks."""
        sides = [stage for stage, held in zip(self.side_stage, self.side_conductance, strict=True) if held]
        groups = *sides, self.fixed_head[~np.isnan(self.fixed_head)], self.leaks.stage
        return np.reshape([(values.min(), values.max()) for values in groups if values.size], (-1, 2))

    @property
    def closed(self) -> bool:
        """No pressure is given anywhere, so its level is fixed by ∫p = 0."""
        return not self.levels.size

    @cached_property
    def fixed_pressure(self) -> np.ndarray:
        """At the nodes, and NaN where it is free. A corner between two fixed sides takes their mean."""
        pressure = np.full(self.grid.node_shape, np.nan)
        for values, along in zip(self.side_pressure, ALONG, strict=True):
            pressure[along] = (np.fmin(pressure[along], values) + np.fmax(pressure[along], values)) / 2
        return pressure

    @cached_property
    def no_flow(self) -> np.ndarray:
        """A mask (p, ux, uy; y, x) of the velocity across closed sides, which is zero."""
        mask = np.zeros((3, *self.grid.node_shape), bool)
        for side, along in enumerate(ALONG):
            mask[1 + side // 2][along] = not self.open_sides[side]
        return mask

    @cached_property
    def datum(self) -> float:
        """A pressure to measure from, so that a large common head costs no digits."""
        return 0.0 if self.closed else float(self.levels.mean(axis=1).mean())

    @cached_property
    def pressure_bounds(self) -> tuple[float, float]:
        """The maximum principle: only a source can lift the pressure above all given ones, and a sink lower it."""
        sinks = self.closed or self.has_sinks or self.side_flux.min() < 0
        sources = self.closed or self.has_sources or self.side_flux.max() > 0
        return -np.inf if sinks else self.levels.min(), np.inf if sources else self.levels.max()

    def impose(self, pressure: np.ndarray) -> None:
        """Make a nodal pressure (…, y, x) keep to what is known of it: the fixed sides, and the bounds."""
        np.clip(pressure, *self.pressure_bounds, out=pressure)
        np.copyto(pressure, self.fixed_pressure, where=~np.isnan(self.fixed_pressure) & ~np.isnan(pressure))


def footprint(grid: Grid, x: Span, y: Span) -> tuple[tuple[slice, slice], np.ndarray]:
    """The cells that a rectangle covers, and there the `sources` of a unit rate that is spread evenly over it."""
    columns, along_x = _moments(x, grid.spacing[0], grid.cells[0])
    rows, along_y = _moments(y, grid.spacing[1], grid.cells[1])
    return (rows, columns), np.einsum("jy,ix->jiyx", along_y, along_x)


def node_footprint(grid: Grid, x: Span, y: Span) -> tuple[tuple[slice, slice], np.ndarray]:
    """The nodes around a rectangle, and their weights in the mean of a bilinear function over it."""
    (rows, columns), moments = footprint(grid, x, y)
    nodes = slice(rows.start, rows.stop + 1), slice(columns.start, columns.stop + 1)
    return nodes, sum_at_nodes(_at_corners(moments))


def _moments(span: Span, h: float, count: int) -> tuple[slice, np.ndarray]:
    """The cells of one axis that an interval covers, and ∫ Pᵢ over its part of each, divided by its length."""
    low, high = span[0] / h, span[1] / h
    slack = 1e-9 * min(high - low, 1)  # rounding must not put a sliver into the next cell, which may be impermeable
    first = min(int(low + slack), count - 1)
    cells = np.arange(first, np.clip(np.ceil(high - slack), first + 1, count))
    start, stop = np.clip(low - cells, 0, 1), np.clip(high - cells, 0, 1)
    points, weights = legendre.leggauss(2)
    local = start + np.outer((1 + points) / 2, stop - start)
    means = np.einsum("q,qci->ic", weights / 2, legendre.legvander(2 * local - 1, MODES - 1))
    return slice(first, first + len(cells)), means * (stop - start) / (stop - start).sum()


def _at_corners(sources: np.ndarray) -> np.ndarray:
    hats = np.array([[0.5, -0.5], [0.5, 0.5]])  # 1 − t and t, in P₀ and P₁
    return np.einsum("aj,bi,jiyx->abyx", hats, hats, sources[:2, :2])


def sum_at_nodes(corners: np.ndarray) -> np.ndarray:
    """From values (…, 2, 2, cell y, cell x) at the cells' corners, to their sum (…, y, x) at each node."""
    ny, nx = corners.shape[-2:]
    total = np.zeros((*corners.shape[:-4], ny + 1, nx + 1))
    for j, i in np.ndindex(2, 2):
        total[..., j : j + ny, i : i + nx] += corners[..., j, i, :, :]
    return total


def cells_at_nodes(cells: np.ndarray) -> np.ndarray:
    """At each node, the sum of a value (…, y, x) over the cells that touch it. Of a mask, it is their number."""
    corners = cells.astype(float)[..., None, None, :, :]
    return sum_at_nodes(np.broadcast_to(corners, (*cells.shape[:-2], 2, 2, *cells.shape[-2:])))


def cell_mean_at_nodes(cells: np.ndarray, active: np.ndarray) -> np.ndarray:
    """Of values (…, y, x) that are zero in inactive cells: the mean over the active cells at a node."""
    return cells_at_nodes(cells) / np.maximum(cells_at_nodes(active), 1)


def field_points(active: np.ndarray, grid: Grid) -> np.ndarray:
    """From a mask of cells, to that of the values of K which belong to any of them."""
    return active if grid.at == "cells" else cells_at_nodes(active) > 0


def mean_at_nodes(corners: np.ndarray, active: np.ndarray) -> np.ndarray:
    """Of values (…, 2, 2, cell y, cell x) that are zero in inactive cells: the mean over the active cells at a node."""
    return sum_at_nodes(corners) / np.maximum(cells_at_nodes(active), 1)
