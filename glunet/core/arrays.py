"""A problem's conditions as arrays on its grid: all that a solver or a network knows of them."""

from functools import cached_property

import numpy as np
from numpy.polynomial import legendre

from glunet.core.grid import ALONG, Grid, Span

MODES = 3  # Legendre polynomials an axis: enough for the pressure of elements of degree 3


class Arrays:
    """Conditions fill these in, and the rest derives from them.

    sources        (j, i, cell y, cell x)   ∫ f Pⱼ(y) Pᵢ(x), with the Legendre polynomials P of each cell
    side_pressure  for each of SIDES        the pressure at its nodes, or NaN if no water crosses it
    """

    def __init__(self, grid: Grid) -> None:
        self.grid = grid
        self.sources = np.zeros((MODES, MODES, *grid.cell_shape))
        ny, nx = grid.node_shape
        self.side_pressure = [np.full(n, np.nan) for n in (ny, ny, nx, nx)]
        self.has_sources = self.has_sinks = False

    def add_source(self, x: Span, y: Span, rate: float) -> None:
        cells, moments = footprint(self.grid, x, y)
        self.sources[:, :, *cells] += rate * moments
        self.has_sources |= rate > 0
        self.has_sinks |= rate < 0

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

    @cached_property
    def open_sides(self) -> tuple[bool, ...]:
        """Whether water crosses each side."""
        return tuple(not np.isnan(pressure).all() for pressure in self.side_pressure)

    @property
    def closed(self) -> bool:
        """No water crosses the boundary, so the pressure is fixed by ∫p = 0."""
        return not any(self.open_sides)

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
        levels = [(values.min() + values.max()) / 2 for values in self.side_pressure if not np.isnan(values).all()]
        return float(sum(levels) / len(levels)) if levels else 0.0

    @cached_property
    def pressure_bounds(self) -> tuple[float, float]:
        """The maximum principle: only a source can lift the pressure above the sides', and only a sink lower it."""
        if self.closed:
            return -np.inf, np.inf
        fixed = np.concatenate(self.side_pressure)
        return -np.inf if self.has_sinks else np.nanmin(fixed), np.inf if self.has_sources else np.nanmax(fixed)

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
    """At each node, the sum of a value (y, x) over the cells that touch it. Of a mask, it is their number."""
    return sum_at_nodes(np.broadcast_to(cells.astype(float), (2, 2, *cells.shape)))
