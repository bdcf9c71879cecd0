"""Measurements of K, placed on the grid or on its continuation."""

from typing import NamedTuple

import numpy as np

from glunet.core.errors import InputError
from glunet.core.grid import Grid

REACH = 0.25  # of the domain's size: so far outside it may a measurement lie


class Measurements(NamedTuple):
    points: np.ndarray  # (measurement,): flat indices into a field
    log_K: np.ndarray  # (measurement,)
    error: np.ndarray  # (measurement,): the standard error of ln K


class Padding(NamedTuple):
    """The rows and columns around the grid on which fields are drawn too, so that they reach every measurement."""

    south: int = 0
    north: int = 0
    west: int = 0
    east: int = 0

    def shape(self, grid: Grid) -> tuple[int, int]:
        ny, nx = grid.field_shape
        return self.south + ny + self.north, self.west + nx + self.east

    def crop(self, fields: np.ndarray, grid: Grid) -> np.ndarray:
        """Flat fields (n, point) → (n, y, x) on the grid itself."""
        ny, nx = grid.field_shape
        inside = fields.reshape(-1, *self.shape(grid))[:, self.south : self.south + ny, self.west : self.west + nx]
        return np.ascontiguousarray(inside)


def locate(rows: np.ndarray, errors: np.ndarray | float, grid: Grid) -> tuple[Measurements, Padding]:
    """From rows of (x, y, K) in map coordinates."""
    (x, y, K), error = rows.T, np.full(len(rows), errors, float)
    _check_reach(x, y, grid)
    row, column = _indices(y, 1, grid), _indices(x, 0, grid)
    ny, nx = grid.field_shape
    beyond = -row.min(), row.max() + 1 - ny, -column.min(), column.max() + 1 - nx
    padding = Padding(*(max(0, int(count)) for count in beyond))
    points = np.ravel_multi_index((row + padding.south, column + padding.west), padding.shape(grid))
    return _merged(points, np.log(K), error.round(9)), padding


def _check_reach(x: np.ndarray, y: np.ndarray, grid: Grid) -> None:
    places = (np.column_stack([x, y]) - grid.origin) / grid.size
    if (far := (abs(places - 0.5) > 0.5 + REACH).any(axis=1)).any():
        i = far.argmax()
        raise InputError(
            f"field.measurements: ({x[i]:.10g}, {y[i]:.10g}) lies far outside the domain, which has {grid.extent}; "
            f"{far.sum()} of the {len(x)} points do. Set domain.origin and domain.size, check which column is x, "
            f"or delete the points that are more than {REACH:.0%} of the domain's size away."
        )


def _indices(coordinates: np.ndarray, axis: int, grid: Grid) -> np.ndarray:
    """Of the nearest nodes, or of the cells. They are negative before the grid's start."""
    local = np.array([grid.to_local(axis, float(each)) for each in coordinates])
    if grid.at == "nodes":
        return np.round(local / grid.spacing[axis]).astype(int)
    cells = np.floor(local / grid.spacing[axis]).astype(int)
    # A point on the top or the right side belongs to the last cell.
    return np.where(local <= grid.size[axis], np.minimum(cells, grid.cells[axis] - 1), cells)


def _merged(points: np.ndarray, log_K: np.ndarray, error: np.ndarray) -> Measurements:
    """One for each point: the mean of ln K, weighted by precision. Exact measurements outweigh all others."""
    merged = []
    for point in dict.fromkeys(points):
        values, errors = log_K[points == point], error[points == point]
        weights = errors**-2 if errors.all() else errors == 0
        merged.append((point, np.average(values, weights=weights), weights.sum() ** -0.5 if errors.all() else 0))
    unique, means, errors = map(np.array, zip(*merged, strict=True))
    return Measurements(unique, means.astype(np.float32), errors.astype(np.float32))
