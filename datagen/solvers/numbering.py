"""Which values of the stream function are unknowns, and the order in which to eliminate them."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from glunet.core.problem import Problem


def number_unknowns(problem: Problem, coordinates: np.ndarray, dofs: np.ndarray) -> np.ndarray:
    """The unknown behind each entry of `dofs`, in elimination order. The largest number stands for ψ = 0.

    No fluid crosses a wall, so ψ is constant along each connected stretch of walls: one unknown, eliminated last.
    """
    used, local = np.unique(dofs, return_inverse=True)
    x, y = np.round(coordinates[used, :2] / problem.grid.spacing, 6).T
    nx, ny = problem.grid.cells
    sides = x == 0, x == nx, y == 0, y == ny
    walls = np.array(
        [
            on & (p is None)
            for on, p in zip(
                sides,
                tuple(
                    v[0] if o else None
                    for v, o in zip(problem.arrays.side_pressure, problem.arrays.open_sides, strict=True)
                ),
                strict=True,
            )
        ]
    )

    key = nested_dissection(x, y, nx, ny)
    rank = np.argsort(np.argsort(key, kind="stable"))
    touching = coo_array(walls.astype(float) @ walls.T)
    for wall, stretch in zip(walls, connected_components(touching)[1], strict=True):
        rank[wall] = len(rank) + stretch
    return np.unique(rank, return_inverse=True)[1][local].reshape(dofs.shape)


def nested_dissection(x: np.ndarray, y: np.ndarray, nx: int, ny: int) -> np.ndarray:
    """Sort keys for points in cell widths: halve each box along a grid line, which comes after both halves."""
    position = np.array([x, y])
    low, high = np.zeros_like(position), np.ones_like(position) * [[nx], [ny]]
    key, live, point = np.zeros(len(x), np.int64), np.ones(len(x), bool), np.arange(len(x))
    while (live := live & ((high - low).max(axis=0) > 1)).any():
        cut = (high - low).argmax(axis=0), point
        middle = (low[cut] + high[cut]) // 2
        before, after = position[cut] < middle, position[cut] > middle
        key = 3 * key + live * np.select([before, after], [0, 1], 2)
        high[cut], low[cut] = np.where(before, middle, high[cut]), np.where(after, middle, low[cut])
        live &= before | after
    return key
