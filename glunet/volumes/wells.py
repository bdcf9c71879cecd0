"""Where wells lie among finite volumes."""

from functools import lru_cache

import numpy as np

from glunet.core.arrays import footprint
from glunet.core.conditions import Well
from glunet.core.grid import Grid
from glunet.core.potential import cell_of


def within_a_cell(well: Well, grid: Grid) -> bool:
    return all(extent < (1 - 1e-6) * h for extent, h in zip(well.extent, grid.spacing, strict=True))


@lru_cache(maxsize=1024)
def well_cells(well: Well, grid: Grid) -> tuple[tuple[slice, slice], np.ndarray]:
    """The cells that share a well's rate, and their shares. One that is smaller than a cell lies wholly in one."""
    if within_a_cell(well, grid):
        row, column = cell_of(grid, well)
        return (slice(row, row + 1), slice(column, column + 1)), np.ones((1, 1))
    cells, moments = footprint(grid, well.x, well.y)
    return cells, moments[0, 0]
