"""The exact pressure around a well in uniform rock. A grid cannot resolve it where the well is narrow.

A unit rate raises the pressure by Φ / K, with Φ(x) = −(1/2π) × the mean of ln|x − x′| over the well's points x′.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.polynomial.legendre import leggauss

from glunet.core.conditions import Well
from glunet.core.grid import SIDES, Grid
from glunet.core.problem import Problem

NARROW = 2  # in cells: a wider well needs no help
REACH = 4  # in cells: beyond it, a well's potential is smooth enough for the grid
RINGS, DIRECTIONS, STEPS = 8, 8, 16  # where K is sampled: around a well, and along a path from it
GAUSS = leggauss(10)


class Image(NamedTuple):
    """A well's mirror image in a face or a corner of its cell. It stands for the other rock beyond."""

    well: Well
    towards: tuple[int, int]  # −1, 0 or 1 along x and y

    def reaches(self, source: Well, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Whether points lie on the source's side of the mirrors."""
        middle_x, middle_y = np.add(source.centre, self.well.centre) / 2
        slack = 1e-6 * min(source.extent)
        return (self.towards[0] * (x - middle_x) <= slack) & (self.towards[1] * (y - middle_y) <= slack)


def isotropic(problem: Problem, well: Well) -> tuple[Problem, float]:
    """The wells and fixed sides, and the `stretch` of y that makes the rock at one well isotropic with K / stretch."""
    if problem.simple:
        return problem, 1.0
    stretch = stretch_at(problem, well)
    return _stretched(problem, stretch), stretch


def stretch_at(problem: Problem, well: Well) -> float:
    anisotropy = np.broadcast_to(problem.arrays.anisotropy, problem.grid.cell_shape)
    return float(anisotropy[cell_of(problem.grid, well)]) ** -0.5


@lru_cache(maxsize=8)
def _stretched(problem: Problem, stretch: float) -> Problem:
    lx, ly = problem.grid.size
    wells = [Well(well.x, (stretch * well.y[0], stretch * well.y[1]), well.rate) for well in problem.wells]
    sides = [side for side in problem.sides if side.fixed]
    return Problem.of(replace(problem.grid, size=(lx, stretch * ly)), [*wells, *sides])


def cell_of(grid: Grid, well: Well) -> tuple[int, int]:
    """The row and the column of its centre."""
    row, column, _, _ = locate(grid, *map(np.array, well.centre))
    return int(row), int(column)


def is_narrow(well: Well, grid: Grid) -> bool:
    return bool(well.rate) and well.width_in_cells(grid) < NARROW


def nodes_around(grid: Grid, well: Well) -> tuple[slice, slice]:
    """The rows and columns of those within reach."""
    reach, slices = REACH * max(grid.spacing), []
    for (low, high), h, cells in zip((well.x, well.y), grid.spacing, grid.cells, strict=True):
        first, last = math.floor(round((low - reach) / h, 9)), math.ceil(round((high + reach) / h, 9))
        slices.append(slice(max(first, 0), min(last, cells) + 1))
    return slices[1], slices[0]


def nearer_sides(grid: Grid, well: Well) -> list[int]:
    """The index in SIDES of the side that is nearer along x, and of that along y."""
    return [2 * axis + (centre > grid.size[axis] / 2) for axis, centre in enumerate(well.centre)]


def potential(problem: Problem, well: Well, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Φ at points, with the well's images in the nearer side of each axis: opposite in a fixed side, else alike."""
    images = []
    for side, centre, length in zip(nearer_sides(problem.grid, well), well.centre, problem.grid.size, strict=True):
        sign = -1 if any(each.fixed and each.side == SIDES[side] for each in problem.sides) else 1
        images.append([(1, centre), (sign, 2 * (side % 2) * length - centre)])
    total = np.zeros(np.broadcast_shapes(np.shape(x), np.shape(y)))
    for sign_x, centre_x in images[0]:
        for sign_y, centre_y in images[1]:
            total += sign_x * sign_y * mean_log_distance(x - centre_x, y - centre_y, *well.extent)
    return -total / (2 * np.pi)


def mean_potentials(problem: Problem, well: Well, over: Sequence[Well]) -> np.ndarray:
    """The mean of one well's Φ over each of some wells, of which it may be one."""
    points, weights = GAUSS
    centres, extents = np.array([each.centre for each in over]), np.array([each.extent for each in over])
    x, y = centres.T[..., None] + extents.T[..., None] * points / 2  # (well, point)
    return weights @ potential(problem, well, x[:, None], y[..., None]) @ weights / 4


def mean_log_distance(x: np.ndarray, y: np.ndarray, width: float, height: float) -> np.ndarray:
    """The mean of ln r from points to a rectangle that is centred on the origin."""

    def primitive(a: np.ndarray, b: np.ndarray) -> np.ndarray:
        """∬ ln √(a² + b²) da db."""
        squared = a**2 + b**2
        logarithm = np.log(np.where(squared > 0, squared, 1))
        angles = a**2 * np.arctan2(abs(b), abs(a)) + b**2 * np.arctan2(abs(a), abs(b))
        return (a * b * (logarithm - 3) + np.sign(a * b) * angles) / 2

    left, right, bottom, top = x - width / 2, x + width / 2, y - height / 2, y + height / 2
    exact = primitive(right, top) - primitive(left, top) - primitive(right, bottom) + primitive(left, bottom)
    # Far away those four terms cancel, and the rectangle is as good as a point.
    distance, far = np.hypot(x, y), 100 * max(width, height)
    return np.where(distance < far, exact / (width * height), np.log(np.maximum(distance, far)))


def local_K(K: np.ndarray, grid: Grid, well: Well) -> np.ndarray:
    """(n,): the K that governs the flow between a well and the scale of a cell.

    That flow is radial. So K acts in parallel around each ring, and the rings in series, evenly in ln r.
    """
    outer = np.sqrt(np.prod(grid.spacing)) / 4
    radii = np.geomspace(min(min(well.extent) / 4, outer), outer, RINGS)
    angles = 2 * np.pi * (np.arange(DIRECTIONS) + 0.5) / DIRECTIONS
    # A long well has rings about a point in each cell of its length, or as many as a path has steps.
    counts = np.ceil(np.round(np.divide(well.extent, grid.spacing), 9)).clip(1, STEPS)
    along_x, along_y = ((np.arange(count) + 0.5) / count for count in counts)
    centre_x, centre_y = np.meshgrid(well.x[0] + along_x * well.extent[0], well.y[0] + along_y * well.extent[1])
    x = centre_x.reshape(-1, 1, 1) + np.outer(radii, np.cos(angles))
    y = centre_y.reshape(-1, 1, 1) + np.outer(radii, np.sin(angles))
    around = K_at(K, grid, x, y).mean(axis=3)  # (n, centre, ring)
    with np.errstate(divide="ignore"):  # a well that is idle may lie where K = 0
        return 1 / (1 / around).mean(axis=(1, 2))


def images(grid: Grid, well: Well) -> list[Image]:
    """In each neighbouring cell. There are none unless K is per cell and one cell holds the well."""
    row, column = cell_of(grid, well)
    mirrored = []
    for (low, high), index, h, count in zip((well.x, well.y), (column, row), grid.spacing, grid.cells, strict=True):
        start, end = index * h, (index + 1) * h
        if grid.at == "nodes" or low < start - 1e-9 * h or high > end + 1e-9 * h:
            return []
        spans = {-1: (2 * start - high, 2 * start - low), 0: (low, high), 1: (2 * end - high, 2 * end - low)}
        mirrored.append([(step, span) for step, span in spans.items() if 0 <= index + step < count])
    return [Image(Well(x, y, 0.0), (i, j)) for (i, x), (j, y) in product(*mirrored) if i or j]


def surroundings(K: np.ndarray, grid: Grid, well: Well) -> tuple[np.ndarray, np.ndarray]:
    """The K (n,) that scales a well's potential, and the strengths (n, image) of its `images`.

    Beyond a plane contact with K′ an image has (K − K′)/(K + K′). That beyond a corner makes the sum right there.
    """
    if not (mirrors := images(grid, well)):
        return local_K(K, grid, well), np.zeros((len(K), 0))
    row, column = cell_of(grid, well)
    own, strengths = K[:, row, column].astype(float), []
    for _, (i, j) in mirrors:
        beside, above, opposite = K[:, row, column + i], K[:, row + j, column], K[:, row + j, column + i]
        strength = 4 * own / (own + beside + above + opposite) - 1
        if i and j:
            strength -= (own - beside) / (own + beside) + (own - above) / (own + above)
        strengths.append(strength)
    return own, np.array(strengths).T


def K_between(
    K: np.ndarray, grid: Grid, well: Well, own: np.ndarray, theirs: np.ndarray, x: np.ndarray, y: np.ndarray
) -> np.ndarray:
    """The K (n, point) that scales a well's potential at points, from its `own` K (n,) and `theirs` (n, point).

    Their mean is exact across a plane contact. Permeable rock on the way damps the potential, and K = 0 stops it.
    """
    share = (np.arange(STEPS) + 0.5) / STEPS
    x0, y0 = well.centre
    on_the_way = K_at(K, grid, x0 + np.outer(x - x0, share), y0 + np.outer(y - y0, share))
    scale = np.maximum((own[:, None] + theirs) / 2, on_the_way.mean(axis=2))
    if mirrors := images(grid, well):  # within its own cell, they stand for all other rock
        scale = np.where(np.all([image.reaches(well, x, y) for image in mirrors], axis=0), own[:, None], scale)
    return np.where(on_the_way.all(axis=2), scale, np.inf)


def locate(grid: Grid, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The row and column of each point's cell, and the point's place in it, along y and x, from 0 to 1."""
    (nx, ny), (hx, hy) = grid.cells, grid.spacing
    across, up = np.clip(np.round(x / hx, 9), 0, nx), np.clip(np.round(y / hy, 9), 0, ny)
    row, column = np.minimum(up.astype(int), ny - 1), np.minimum(across.astype(int), nx - 1)
    return row, column, up - row, across - column


def K_at(K: np.ndarray, grid: Grid, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """K (n, y, x) at points, as (n, …). A point outside the domain takes the nearest one inside."""
    row, column, t, s = locate(grid, x, y)
    if grid.at == "cells":
        return K[:, row, column].astype(float)
    below = K[:, row, column] ** (1 - s) * K[:, row, column + 1] ** s
    above = K[:, row + 1, column] ** (1 - s) * K[:, row + 1, column + 1] ** s
    return below ** (1 - t) * above**t
