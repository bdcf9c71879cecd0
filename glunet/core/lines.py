"""A polyline, cut into the cells of a grid."""

import numpy as np

from glunet.core.grid import Grid

BESIDE = 1e-7  # in cells: a piece that lies so near a face is on it


def cut(points: np.ndarray, grid: Grid, active: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The active cells that a line (point, 2) crosses, its length in each, and how far along it that is, from 0 to 1.

    The cells on both sides of a face share a piece that runs along it.
    """
    distance = np.r_[0, np.hypot(*np.diff(points, axis=0).T).cumsum()]
    in_cells = (points / grid.spacing).T
    crossings = [_crossings(along, distance, count) for along, count in zip(in_cells, grid.cells, strict=True)]
    cuts = np.unique(np.concatenate([distance, *crossings]))
    middles, lengths = (cuts[1:] + cuts[:-1]) / 2, np.diff(cuts)

    x, y = (np.interp(middles, distance, along) for along in in_cells)
    dx, dy = BESIDE * np.array([[-1, 1, -1, 1], [-1, -1, 1, 1]])[..., None]
    columns, rows = np.floor(x + dx).astype(int), np.floor(y + dy).astype(int)  # (neighbour, piece)
    nx, ny = grid.cells
    inside = np.pad(active, 1)[rows.clip(-1, ny) + 1, columns.clip(-1, nx) + 1]
    inside &= lengths > BESIDE * min(grid.spacing)  # what rounding cuts off at a corner
    shares = (inside * lengths / np.maximum(inside.sum(axis=0), 1))[inside]

    cells, index = np.unique((rows * nx + columns)[inside], return_inverse=True)
    length = np.bincount(index, shares)
    return cells, length, np.bincount(index, shares * (inside * middles)[inside]) / (length * distance[-1])


def _crossings(along: np.ndarray, distance: np.ndarray, count: int) -> np.ndarray:
    """The distances at which a coordinate, in cells, passes the grid's lines 0 to `count`."""
    start, end = along[:-1], along[1:]
    first = np.ceil(np.minimum(start, end)).clip(min=0)
    last = np.floor(np.maximum(start, end)).clip(max=count)
    counts = ((last - first + 1).clip(min=0) * (start != end)).astype(int)
    segment = np.repeat(np.arange(len(start)), counts)
    lines = first[segment] + np.arange(len(segment)) - (counts.cumsum() - counts)[segment]
    share = (lines - start[segment]) / (end - start)[segment]
    return distance[segment] + share * np.diff(distance)[segment]
