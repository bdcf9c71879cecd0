"""Measurements of K, checked and placed on the grid."""

from typing import NamedTuple

import numpy as np

from glunet.core.errors import InputError
from glunet.core.grid import Grid
from glunet.core.limits import MAX_MEASUREMENTS


class Measurements(NamedTuple):
    points: np.ndarray  # (measurement,): flat indices into a field
    log_K: np.ndarray  # (measurement,)


def locate(rows: np.ndarray, grid: Grid) -> Measurements:
    """From rows of (x, y, K). A value that is repeated at one grid point counts once."""
    if len(rows) > MAX_MEASUREMENTS:
        raise InputError(
            f"field.measurements: {len(rows):,} measurements are above the limit of {MAX_MEASUREMENTS:,}. "
            "Merge close ones, or keep those that matter most."
        )
    first_at: dict[int, tuple[float, float, float]] = {}
    for x, y, K in rows:
        x0, y0, K0 = first_at.setdefault(_point(x, y, grid), (x, y, K))
        if K0 != K:
            raise InputError(
                f"field.measurements: ({x0:g}, {y0:g}) and ({x:g}, {y:g}) fall on one grid point but differ in K. "
                "Merge them or refine the grid."
            )
    log_K = np.log([K for _, _, K in first_at.values()])
    return Measurements(np.array(list(first_at), int), log_K.astype(np.float32))


def _point(x: float, y: float, grid: Grid) -> int:
    """The flat index of the nearest node, or of the cell."""
    if not grid.contains(x, y):
        raise InputError(
            f"field.measurements: the point ({x:g}, {y:g}) lies outside the domain, which starts at (0, 0) and "
            f"ends at ({grid.size[0]:g}, {grid.size[1]:g}). Shift the coordinates or set domain.size."
        )
    dx, dy = grid.spacing
    to_index = round if grid.at == "nodes" else int
    row, column = to_index(y / dy), to_index(x / dx)
    # A point on the top or the right side belongs to the last cell.
    return int(np.ravel_multi_index((row, column), grid.field_shape, mode="clip"))
