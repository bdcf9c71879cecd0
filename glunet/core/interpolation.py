"""Values between the nodes: at probes, and in wells.

Near a narrow well the pressure goes as ln r, which no interpolation follows. So the well's own potential is taken out
at the nodes, and put back at the point.
"""

from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np

from glunet.core.arrays import node_footprint
from glunet.core.conditions import Well
from glunet.core.grid import Grid
from glunet.core.inactive import active_cells
from glunet.core.potential import (
    REACH,
    K_at,
    K_between,
    cell_of,
    images,
    is_narrow,
    isotropic,
    local_K,
    locate,
    mean_potentials,
    potential,
    surroundings,
)
from glunet.core.problem import Problem

Points = tuple[tuple[float, float], ...]

PINCH = 100  # the contrast at which cells are as good as cut off, but for a corner


class Nearby(NamedTuple):
    """The points near a narrow well, and how far bilinear interpolation overstates its potential at them."""

    well: Well
    grid: Grid  # both with y stretched
    stretch: float
    points: np.ndarray  # (point,) indices
    excess: np.ndarray  # (point,)
    image_excess: np.ndarray  # (image, point)


def at_points(problem: Problem, K: np.ndarray, output: np.ndarray, points: Points) -> np.ndarray:
    """p, ux and uy (n, 3, y, x) at points, as (n, 3, point) in float64."""
    grid, arrays = problem.grid, problem.arrays
    active = None if K.all() and arrays.active.all() else active_cells(K, grid) & arrays.active
    if active is not None and grid.at == "cells":
        K = K * active
    x, y = np.array(points, float).T
    rows, columns, t, s = _corners(grid, x, y)
    values = output[:, :, rows, columns].astype(float)  # (n, 3, corner, point)
    weights = bilinear = _weights(t, s)
    if grid.at == "nodes":
        weights = _darcy_weights(K[:, rows, columns], t, s)
    if (per_cell := K if grid.at == "cells" else active) is not None:
        weights = weights * np.where(_pinched(per_cell, rows, columns), 1e-12, 1)
        weights /= weights.sum(axis=1, keepdims=True)

    # Measured from the nearest corner, a point on a node gets just that value.
    base = np.take_along_axis(values[:, 0], bilinear.argmax(axis=0)[None, None], axis=1)
    rises = np.where(weights > 0, weights * (values[:, 0] - base), 0)  # a corner without weight may have no pressure
    pressure = base[:, 0] + rises.sum(axis=1)
    for well, stretched, stretch, near, excess, image_excess in _nearby(problem, points):
        own, strengths = surroundings(K, stretched, well)
        scale = K_between(K, stretched, well, own, K_at(K, grid, x[near], y[near]), x[near], stretch * y[near])
        overstated = well.rate * stretch * (excess + strengths @ image_excess) / scale
        pressure[:, near] = arrays.raised(pressure[:, near], -overstated, cell_of(stretched, well))
    np.clip(pressure, *arrays.pressure_bounds, out=pressure)
    fixed = _on_fixed_sides(problem, x, y)
    pressure = np.where(np.isnan(fixed + pressure), pressure, fixed)

    if grid.at == "cells":
        values[:, 1] *= _own_share(K, rows, columns, t)
        values[:, 2] *= _own_share(K.mT, columns, rows, s)
    result = np.concatenate([pressure[:, None], (bilinear * values[:, 1:]).sum(axis=2)], axis=1)
    if active is not None:
        result = np.where(_in_aquifer(active, grid, x, y)[:, None], result, np.array([[np.nan], [0], [0]]))
    return result


def in_wells(problem: Problem, K: np.ndarray, pressure: np.ndarray) -> np.ndarray:
    """The mean of a nodal pressure (n, y, x) over each well, as (n, well) in float64."""
    grid, means = problem.grid, np.empty((len(K), len(problem.wells)))
    local = cache(lambda well: local_K(K, grid, well))
    for i, (well, (nodes, weights, excesses)) in enumerate(zip(problem.wells, _well_weights(problem), strict=True)):
        means[:, i] = (pressure[:, *nodes] * weights).sum(axis=(1, 2))
        for source, excess in excesses:
            scale = K_between(K, grid, source, local(source), local(well)[:, None], *np.transpose([well.centre]))
            means[:, i] -= source.rate * excess / scale[:, 0]
    return means


def within_reach(grid: Grid, well: Well, x: np.ndarray | float, y: np.ndarray | float) -> np.ndarray:
    reach = REACH * max(grid.spacing)
    near_x = np.abs(x - well.centre[0]) < reach + well.extent[0] / 2
    near_y = np.abs(y - well.centre[1]) < reach + well.extent[1] / 2
    return np.logical_and(near_x, near_y)


@lru_cache(maxsize=4)
def _nearby(problem: Problem, points: Points) -> list[Nearby]:
    found = []
    for i, given in enumerate(problem.wells):
        if not is_narrow(given, problem.grid):
            continue
        stretched, stretch = isotropic(problem, given)
        grid, well, (x, y) = stretched.grid, stretched.wells[i], (np.array(points) * (1, stretch)).T
        if len(near := np.flatnonzero(within_reach(grid, well, x, y))):
            x, y = x[near], y[near]
            of_images = [_excess(stretched, each.well, x, y) * each.reaches(well, x, y) for each in images(grid, well)]
            excess = _excess(stretched, well, x, y)
            found.append(Nearby(well, grid, stretch, near, excess, np.reshape(of_images, (-1, len(near)))))
    return found


def _excess(problem: Problem, source: Well, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    rows, columns, t, s = _corners(problem.grid, x, y)
    at_corners = potential(problem, source, columns * problem.grid.spacing[0], rows * problem.grid.spacing[1])
    return (_weights(t, s) * at_corners).sum(axis=0) - potential(problem, source, x, y)


@lru_cache(maxsize=4)
def _well_weights(problem: Problem) -> list[tuple[tuple[slice, slice], np.ndarray, list[tuple[Well, float]]]]:
    """For each well: its nodes, their weights, and how much those overstate the potential of each narrow neighbour."""
    grid, sources, table = problem.grid, [well for well in problem.wells if is_narrow(well, problem.grid)], []
    for well in problem.wells:
        nodes, weights = node_footprint(grid, well.x, well.y)
        rows, columns = np.mgrid[nodes]
        excesses = []
        for source in sources:
            if within_reach(grid, source, *well.centre):
                at_nodes = potential(problem, source, columns * grid.spacing[0], rows * grid.spacing[1])
                excesses.append((source, (weights * at_nodes).sum() - mean_potentials(problem, source, [well])[0]))
        table.append((nodes, weights, excesses))
    return table


def _on_fixed_sides(problem: Problem, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The pressure of the fixed side that each point lies on, or NaN. A corner is left to its node."""
    (lx, ly), pressure = problem.grid.size, np.full(len(x), np.nan)
    on_sides = np.array([x == 0, x == lx, y == 0, y == ly])
    for on, along, given in zip(on_sides, (y / ly, y / ly, x / lx, x / lx), problem.arrays.side_pressure, strict=True):
        pressure[on] = np.interp(along[on], np.linspace(0, 1, len(given)), given)
    return np.where(on_sides.sum(axis=0) == 1, pressure, np.nan)


def _own_share(K: np.ndarray, rows: np.ndarray, columns: np.ndarray, t: np.ndarray) -> np.ndarray:
    """(n, corner, point): ux in each point's own row of cells, over its mean at a corner. Along a layer it goes as K.

    A point between two rows, where `t` is 0 or 1, keeps the mean.
    """
    cells = _cells_around(K, rows, columns)
    with np.errstate(divide="ignore", invalid="ignore"):
        below, above = 1 / (1 / cells).sum(axis=1)
        share = np.where(rows == rows[0], above, below) * (cells > 0).sum(axis=(0, 1)) / (2 * (below + above))
    return np.where((t > 0) & (t < 1), np.nan_to_num(share), 1)


def _pinched(K: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Whether two permeable cells touch at a node by a corner alone. Its pressure is then that of neither."""
    (a, b), (c, d) = _cells_around(K, rows, columns)
    return (np.minimum(a, d) > PINCH * np.maximum(b, c)) | (np.minimum(b, c) > PINCH * np.maximum(a, d))


def _cells_around(K: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """K (n, y, x) of the cells that touch some nodes, as (below or above, left or right, n, …)."""
    ny, nx = K.shape[1:]
    beside = (columns - 1).clip(0, nx - 1), columns.clip(0, nx - 1)
    return np.array([[K[:, row.clip(0, ny - 1), column] for column in beside] for row in (rows - 1, rows)], float)


def _in_aquifer(active: np.ndarray, grid: Grid, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """(n, point). A point on a face or a node is in it if any cell that it touches is active."""
    dx, dy = 1e-6 * np.array([[-1, 1, -1, 1], [-1, -1, 1, 1]])[..., None]
    rows, columns, _, _ = locate(grid, x + dx * grid.spacing[0], y + dy * grid.spacing[1])
    return active[:, rows, columns].any(axis=1)


def _corners(grid: Grid, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The rows and columns (corner, point) of each point's cell, and its place there along y and x."""
    row, column, t, s = locate(grid, x, y)
    return row + np.array([[0], [0], [1], [1]]), column + np.array([[0], [1], [0], [1]]), t, s


def _weights(t: np.ndarray, s: np.ndarray) -> np.ndarray:
    """Bilinear, as (…, corner, point)."""
    return np.stack([(1 - t) * (1 - s), (1 - t) * s, t * (1 - s), t * s], axis=-2)


def _darcy_weights(K: np.ndarray, t: np.ndarray, s: np.ndarray) -> np.ndarray:
    """From K (n, corner, point). Across a cell the pressure falls with the resistance passed, not with the distance."""
    g00, g10, g01, g11 = np.log(np.where(K > 0, K, 1), dtype=float).swapaxes(0, 1)
    rise_x = (1 - t) * (g10 - g00) + t * (g11 - g01)
    rise_y = (1 - s) * (g01 - g00) + s * (g11 - g10)
    return _weights(_resistance_share(rise_y, t), _resistance_share(rise_x, s))


def _resistance_share(rise: np.ndarray, s: np.ndarray) -> np.ndarray:
    """∫₀ˢ K⁻¹ / ∫₀¹ K⁻¹, where ln K rises evenly by `rise`."""
    rise = np.where(abs(rise) < 1e-12, 1e-12, rise)
    return np.expm1(-rise * s) / np.expm1(-rise)
