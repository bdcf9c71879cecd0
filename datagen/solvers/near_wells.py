"""The pressure in and near wells that are too narrow for the grid.

The elements carry such a well's water correctly, but miss the ln r of its pressure within a cell or two. That error is
local. So it is measured once in uniform rock, on a patch of cells where the exact pressure is known, and scaled by
each field's K. This is Peaceman's correction, found numerically for any place in a cell.
"""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from glunet.core.arrays import Arrays
from glunet.core.conditions import Well
from glunet.core.grid import ALONG, Grid
from glunet.core.potential import REACH, local_K, mean_potential, narrow_wells, nearer_sides, potential
from glunet.core.problem import Problem
from glunet.datagen.solvers.elements import Medium
from glunet.datagen.solvers.hybrid import HybridSolver
from glunet.datagen.solvers.recovery import Flow, Recovery


@dataclass(frozen=True)
class Defect:
    """The exact pressure less the elements', for a well of unit rate in rock of unit K."""

    nodes: tuple[slice, slice]
    at_nodes: np.ndarray
    in_wells: dict[int, float]  # by the index of each well in the patch


@dataclass(frozen=True)
class Rim:
    """A condition for a patch: the pressure at the nodes of one side."""

    side: int
    pressure: tuple[float, ...]

    def lower(self, arrays: Arrays) -> None:
        arrays.side_pressure[self.side][:] = self.pressure


class NearWells:
    def __init__(self, problem: Problem, degree: int) -> None:
        self.grid, self.wells = problem.grid, problem.wells
        self.defects = [(well, defect(problem, well, degree)) for well in narrow_wells(problem)]

    def correct(self, flow: Flow, medium: Medium) -> None:
        if not self.defects:
            return
        K = medium.permeability()
        in_wells = {well: local_K(K[None], self.grid, well)[0] for well in self.wells}
        at_nodes = K
        if self.grid.at == "cells":
            padded = np.pad(K, 1, "edge")
            at_nodes = (padded[:-1, :-1] + padded[:-1, 1:] + padded[1:, :-1] + padded[1:, 1:]) / 4
        # Across a plane contact, a well's potential goes with the mean of the two K.
        for well, each in self.defects:
            flow["output"][0][each.nodes] += well.rate * each.at_nodes / ((in_wells[well] + at_nodes[each.nodes]) / 2)
            for i, miss in each.in_wells.items():
                flow["well_pressure"][i] += well.rate * miss / ((in_wells[well] + in_wells[self.wells[i]]) / 2)


def defect(problem: Problem, well: Well, degree: int) -> Defect:
    grid = problem.grid
    columns, rows = (_around(grid, span, axis) for axis, span in enumerate((well.x, well.y)))
    x, y = (
        np.arange(grid.node_shape[1])[columns] * grid.spacing[0],
        np.arange(grid.node_shape[0])[rows] * grid.spacing[1],
    )
    exact = potential(problem, well, x, y[:, None])

    def moved(other: Well, rate: float) -> Well:
        return replace(
            other, x=(other.x[0] - x[0], other.x[1] - x[0]), y=(other.y[0] - y[0], other.y[1] - y[0]), rate=rate
        )

    def inside(other: Well) -> bool:
        slack = 1e-9 * min(grid.spacing)
        return all(at[0] - slack <= span[0] and span[1] <= at[-1] + slack for at, span in ((x, other.x), (y, other.y)))

    # The patch has the exact pressure on its rim, except along a wall in which the potential has an image.
    neighbours = {i: other for i, other in enumerate(problem.wells) if inside(other)}
    conditions: list[Any] = [*(moved(other, 0.0) for other in neighbours.values()), moved(well, 1.0)]
    on_boundary = (
        columns.start == 0,
        columns.stop == grid.node_shape[1],
        rows.start == 0,
        rows.stop == grid.node_shape[0],
    )
    for side, along in enumerate(ALONG):
        if not (on_boundary[side] and side in nearer_sides(grid, well) and not problem.arrays.open_sides[side]):
            conditions.append(Rim(side, tuple(exact[along])))
    patch = Problem.of(Grid((x[-1] - x[0], y[-1] - y[0]), (len(x) - 1, len(y) - 1), "cells"), conditions)

    elements = HybridSolver(patch, degree)
    uniform = Medium.of(np.ones(patch.grid.cell_shape), patch)
    flow = Recovery(elements)(elements(uniform), uniform)
    at_nodes = np.where(np.isnan(patch.arrays.fixed_pressure), exact - flow["output"][0], 0)
    in_wells = {
        i: mean_potential(problem, well, other) - pressure
        for (i, other), pressure in zip(neighbours.items(), flow["well_pressure"], strict=False)
    }
    return Defect((rows, columns), at_nodes, in_wells)


def _around(grid: Grid, span: tuple[float, float], axis: int) -> slice:
    """The nodes of one axis within reach of a well."""
    reach, h = REACH * max(grid.spacing), grid.spacing[axis]
    first = math.floor(round((span[0] - reach) / h, 9))
    last = math.ceil(round((span[1] + reach) / h, 9))
    return slice(max(first, 0), min(last, grid.cells[axis]) + 1)
