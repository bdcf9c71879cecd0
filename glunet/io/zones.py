"""From values per cell to shapes on the map, for figures and for GIS files alike."""

import contourpy
import numpy as np
import shapely
from rasterio import features
from rasterio.transform import Affine
from scipy import ndimage
from shapely.geometry import shape

from glunet.core.grid import Grid

CHANCES = 0.05, 0.5, 0.95
FEW_CELLS = 16
ROUNDING = 1e-7  # a contour leaves out the values at its level, and "at least" includes them


def outlines(chance: np.ndarray, grid: Grid) -> dict[float, shapely.MultiPolygon]:
    """For each of CHANCES, where a chance (cell y, cell x) is at least that. NaN is outside every zone."""
    contours = contourpy.contour_generator(*surface(chance, grid), corner_mask=False, fill_type="OuterOffset")
    zones, whole_cells = {}, shapely.MultiPolygon()
    for level in reversed(CHANCES):
        filled = zip(*contours.filled(level - ROUNDING, np.inf), strict=True)
        rings = [np.split(points, offsets[1:-1]) for points, offsets in filled]
        zones[level] = _tidy([shapely.Polygon(outer, holes) for outer, *holes in rings])
        # Between a few centres, a contour shrinks to a speck that may miss the well itself.
        if (cells := chance >= level - ROUNDING).sum() < FEW_CELLS:
            whole_cells = covered(cells, grid)
        if whole_cells:
            zones[level] = _tidy(list(shapely.get_parts(zones[level] | whole_cells)))
    return {level: zones[level] for level in CHANCES}


def surface(values: np.ndarray, grid: Grid) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The map's x and y at every half cell, and the values there, for contours without `corner_mask`.

    Faces and corners take the mean of the cells that touch them and are not NaN, so contours reach the aquifer's edge.
    """
    known = ~np.isnan(values)
    sums = np.zeros((2, 2 * grid.cells[1] + 1, 2 * grid.cells[0] + 1))
    sums[:, 1::2, 1::2] = np.where(known, values, 0), known
    total, count = ndimage.correlate(sums, np.ones((1, 3, 3)), mode="constant")
    x, y = (np.linspace(*grid.span(axis), 2 * grid.cells[axis] + 1) for axis in (0, 1))
    return x, y, total / np.where(count > 0, count, np.nan)


def covered(cells: np.ndarray, grid: Grid) -> shapely.MultiPolygon:
    """The area of a mask of cells."""
    (hx, hy), (west, south) = grid.spacing, grid.origin
    transform = Affine(hx, 0, west, 0, hy, south)
    return _tidy([shape(part) for part, _ in features.shapes(cells.astype("uint8"), cells, transform=transform)])


def _tidy(polygons: list[shapely.Polygon]) -> shapely.MultiPolygon:
    """Valid where rings touch, without points along straight edges, and with the inside to the left of each ring."""
    valid = shapely.make_valid(shapely.simplify(polygons, 0), method="structure", keep_collapsed=False)
    return shapely.orient_polygons(shapely.MultiPolygon(list(shapely.get_parts(valid))))
