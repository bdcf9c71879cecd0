"""Which values are unknowns, and the order in which to eliminate them."""

import numpy as np
from scipy.sparse.csgraph import connected_components

from glunet.core.problem import Problem


def number_stream_function(problem: Problem, coordinates: np.ndarray, dofs: np.ndarray) -> np.ndarray:
    """The unknown behind each entry of `dofs`, in elimination order. The largest number stands for ψ = 0.

    No fluid crosses a wall, so ψ is constant along each connected stretch of walls: one unknown, eliminated last.
    """
    used, local = np.unique(dofs, return_inverse=True)
    x, y = np.round(coordinates[used, :2] / problem.grid.spacing, 6).T
    nx, ny = problem.grid.cells
    walls = np.array([x == 0, x == nx, y == 0, y == ny]) & ~np.array(problem.arrays.open_sides)[:, None]

    rank = np.argsort(np.argsort(nested_dissection(x, y, nx, ny), kind="stable"))
    _, stretches = connected_components(walls @ walls.T)
    for wall, stretch in zip(walls, stretches, strict=True):
        rank[wall] = len(rank) + stretch
    return np.unique(rank, return_inverse=True)[1][local].reshape(dofs.shape)


def number_traces(cells: tuple[int, int], degree: int, fixed: np.ndarray) -> tuple[np.ndarray, int]:
    """The unknown behind each trace (Λ, cell), in elimination order, and their count, which stands for the `fixed`."""
    nx, ny = cells
    row, column = np.indices((ny, nx)).reshape(2, -1)
    # The faces' midpoints, in half cells.
    x = 2 * column + np.array([[0], [2], [1], [1]])
    y = 2 * row + np.array([[1], [1], [0], [2]])
    _, first, face = np.unique(y * (2 * nx + 1) + x, return_index=True, return_inverse=True)
    key = nested_dissection(x.ravel()[first] / 2, y.ravel()[first] / 2, nx, ny)
    rank = np.argsort(np.argsort(key, kind="stable"))[face].reshape(4, 1, -1)
    traces = (degree * rank + np.arange(degree)[:, None]).reshape(4 * degree, -1)
    free = np.unique(traces[~fixed])
    return np.where(fixed, len(free), np.searchsorted(free, traces)), len(free)


def nested_dissection(x: np.ndarray, y: np.ndarray, nx: int, ny: int) -> np.ndarray:
    """Sort keys for points in cell widths: halve each box along a grid line, which comes after both halves."""
    position, point = np.array([x, y]), np.arange(len(x))
    low = np.zeros_like(position)  # the corners of each point's box
    high = low + np.array([[nx], [ny]])
    key = np.zeros(len(x), np.int64)
    undecided = np.ones(len(x), bool)
    while (undecided := undecided & ((high - low).max(axis=0) > 1)).any():
        longer = (high - low).argmax(axis=0), point
        middle = (low[longer] + high[longer]) // 2
        before, after = position[longer] < middle, position[longer] > middle
        key = 3 * key + undecided * np.select([before, after], [0, 1], 2)
        high[longer] = np.where(before, middle, high[longer])
        low[longer] = np.where(after, middle, low[longer])
        undecided &= before | after
    return key
