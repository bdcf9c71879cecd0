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
from glunet.core.potential import REACH, K_at, local_K, locate, mean_potential, narrow_wells, potential
from glunet.core.problem import Problem

Points = tuple[tuple[float, float], ...]


class Nearby(NamedTuple):
    """The points that lie near a narrow well, and its potential at their cells' corners less that at the points."""

    well: Well
    points: np.ndarray  # (point,) indices
    excess: np.ndarray  # (corner, point)


def at_points(problem: Problem, K: np.ndarray, output: np.ndarray, points: Points) -> np.ndarray:
    """p, ux and uy (n, 3, y, x) at points, as (n, 3, point) in float64."""
    grid = problem.grid
    x, y = np.array(points, float).T
    rows, columns, t, s = _corners(grid, x, y)
    values = output[:, :, rows, columns].astype(float)  # (n, 3, corner, point)
    bilinear = _weights(t, s)
    weights = bilinear if grid.at == "cells" else _darcy_weights(K[:, rows, columns], t, s)

    pressure = values[:, 0]
    for well, near, excess in _nearby(problem, points):
        mean_K = (local_K(K, grid, well)[:, None] + K_at(K, grid, x[near], y[near])) / 2
        pressure[:, :, near] -= well.rate * excess / mean_K[:, None]

    # Measured from the heaviest corner, a point on a node or on a fixed side gets just that value.
    base = np.take_along_axis(pressure, bilinear.argmax(axis=0)[None, None], axis=1)
    rise = np.where(weights > 0, weights * (pressure - base), 0)  # a corner that has no weight may have no pressure
    velocity = (bilinear * values[:, 1:]).sum(axis=2)
    result = np.concatenate([base + rise.sum(axis=1, keepdims=True), velocity], axis=1)
    np.clip(result[:, 0], *problem.arrays.pressure_bounds, out=result[:, 0])
    if not K.all():
        result = np.where(_in_aquifer(K, grid, x, y)[:, None], result, np.array([[np.nan], [0], [0]]))
    return result


def in_wells(problem: Problem, K: np.ndarray, pressure: np.ndarray) -> np.ndarray:
    """The mean of a nodal pressure (n, y, x) over each well, as (n, well) in float64."""
    means = np.empty((len(K), len(problem.wells)))
    local = cache(lambda well: local_K(K, problem.grid, well))
    for i, (well, (nodes, weights, excesses)) in enumerate(zip(problem.wells, _well_weights(problem), strict=True)):
        means[:, i] = (pressure[:, *nodes] * weights).sum(axis=(1, 2))
        for source, excess in excesses:
            means[:, i] -= source.rate * excess / ((local(source) + local(well)) / 2)
    return means


def within_reach(grid: Grid, well: Well, x: np.ndarray | float, y: np.ndarray | float) -> np.ndarray:
    reach = REACH * max(grid.spacing)
    near_x = np.abs(x - well.centre[0]) < reach + well.extent[0] / 2
    near_y = np.abs(y - well.centre[1]) < reach + well.extent[1] / 2
    return np.logical_and(near_x, near_y)


@lru_cache(maxsize=4)
def _nearby(problem: Problem, points: Points) -> list[Nearby]:
    grid, found = problem.grid, []
    x, y = np.array(points, float).T
    rows, columns, _, _ = _corners(grid, x, y)
    for well in narrow_wells(problem):
        if len(near := np.flatnonzero(within_reach(grid, well, x, y))):
            at_corners = potential(problem, well, columns[:, near] * grid.spacing[0], rows[:, near] * grid.spacing[1])
            found.append(Nearby(well, near, at_corners - potential(problem, well, x[near], y[near])))
    return found


@lru_cache(maxsize=4)
def _well_weights(problem: Problem) -> list[tuple[tuple[slice, slice], np.ndarray, list[tuple[Well, float]]]]:
    """For each well: its nodes, their weights, and how much those overstate the potential of each narrow neighbour."""
    grid, sources, table = problem.grid, narrow_wells(problem), []
    for well in problem.wells:
        nodes, weights = node_footprint(grid, well.x, well.y)
        rows, columns = np.mgrid[nodes]
        excesses = []
        for source in sources:
            if within_reach(grid, source, *well.centre):
                at_nodes = potential(problem, source, columns * grid.spacing[0], rows * grid.spacing[1])
                excesses.append((source, (weights * at_nodes).sum() - mean_potential(problem, source, well)))
        table.append((nodes, weights, excesses))
    return table


def _in_aquifer(K: np.ndarray, grid: Grid, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """(n, point). A point on a face or a node is in it if any cell that it touches is active."""
    dx, dy = 1e-6 * np.array([[-1, 1, -1, 1], [-1, -1, 1, 1]])[..., None]
    rows, columns, _, _ = locate(grid, x + dx * grid.spacing[0], y + dy * grid.spacing[1])
    return active_cells(K, grid)[:, rows, columns].any(axis=1)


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
