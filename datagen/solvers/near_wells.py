"""The pressure in and near wells that are too narrow for the grid.

The elements carry such a well's water correctly, but miss the ln r of its pressure within a cell or two. That error is
local. So it is measured once in uniform rock, on a patch of cells where the exact pressure is known, and scaled by
each field's K and thickness. This is Peaceman's correction, found numerically for any place in a cell.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from glunet.core.arrays import Arrays, cell_mean_at_nodes, cells_at_nodes, node_footprint, sum_at_nodes
from glunet.core.conditions import Well
from glunet.core.grid import ALONG, SIDES, Grid
from glunet.core.potential import (
    K_between,
    cell_of,
    images,
    is_narrow,
    isotropic,
    local_K,
    mean_potentials,
    nearer_sides,
    nodes_around,
    potential,
    surroundings,
)
from glunet.core.problem import Problem
from glunet.datagen.solvers.flows import Flow
from glunet.datagen.solvers.hybrid import HybridSolver
from glunet.datagen.solvers.medium import Medium
from glunet.datagen.solvers.recovery import Recovery

SAMPLES = 12  # a cell's side, at which the exact flow is sampled
LAKE = 1e6  # times the largest K: to a well, a fixed head is rock so permeable
MAX_DEPARTURE = 2.0  # of ln K from the well's, up to which a term of first order can be trusted


@dataclass(frozen=True)
class Defect:
    """The exact pressure less the elements', for a well of unit rate in rock of unit K."""

    nodes: tuple[slice, slice]
    at_nodes: np.ndarray
    images_at_nodes: np.ndarray  # (image, y, x): that of each image
    in_wells: dict[int, float]  # in the other wells of the patch, by their index
    in_itself: float
    in_images: np.ndarray  # which by symmetry is what each image would add in the well
    sensitivity: np.ndarray  # the derivative of the defect in the well itself, by ln K at each node


@dataclass(frozen=True)
class Rim:
    """A condition for a patch: the pressure at the nodes of one side."""

    side: int
    pressure: tuple[float, ...]
    kind = "fixed sides"

    def lower(self, arrays: Arrays) -> None:
        arrays.side_stage[self.side][:] = self.pressure
        arrays.side_conductance[self.side] = math.inf


class NearWells:
    def __init__(self, problem: Problem, degree: int) -> None:
        self.grid, self.wells, self.arrays = problem.grid, problem.wells, problem.arrays
        self.stretched = {
            i: isotropic(problem, well) for i, well in enumerate(self.wells) if is_narrow(well, self.grid)
        }
        self.defects = {i: Patch(stretched, i).defect(degree) for i, (stretched, _) in self.stretched.items()}

    def correct(self, flow: Flow, medium: Medium) -> None:
        if not self.defects:
            return
        arrays, aquifer, K = self.arrays, medium.aquifer, medium.permeability()
        heads, nodal, thickness = flow["well_pressure"], flow["output"][0], arrays.thickness(flow["cell_pressure"])
        if per_cell := self.grid.at == "cells":  # then a step in thickness is a contact like any other
            K = K * np.where(aquifer.free, thickness, 0)
            K[aquifer.fixed] = LAKE * K.max()
        at_nodes = cell_mean_at_nodes(K, np.ones_like(K)) if per_cell else K
        in_wells = np.array([local_K(K[None], self.grid, well)[0] for well in self.wells])
        centres = np.array([well.centre for well in self.wells])
        free_nodes = cells_at_nodes(aquifer.fixed) == 0
        # The elements give a cell one thickness. What they add to its mean pressure is thus a rise of the potential.
        cells = {i: cell_of(self.grid, self.wells[i]) for i in self.defects}
        for i, cell in cells.items():
            mean = flow["cell_pressure"][cell]
            heads[i] = arrays.raised(mean, thickness[cell] * (heads[i] - mean), cell)

        for i, defect in self.defects.items():
            (problem, stretch), cell, others = self.stretched[i], cells[i], list(defect.in_wells)
            grid, well = problem.grid, problem.wells[i]
            rate = well.rate * stretch * (thickness[cell] if per_cell else 1)
            ((own,), (strengths,)) = surroundings(K[None], grid, well)
            in_itself = defect.in_itself + strengths @ defect.in_images
            if not per_cell and K[defect.nodes].all():
                departure = np.log(K[defect.nodes] / own).clip(-MAX_DEPARTURE, MAX_DEPARTURE)
                in_itself += (defect.sensitivity * departure).sum()
            heads[i] = arrays.raised(heads[i], rate * in_itself / own, cell)

            (scale,) = K_between(K[None], grid, well, own[None], in_wells[others], *(centres[others] * (1, stretch)).T)
            heads[others] = arrays.raised(heads[others], rate * np.array([*defect.in_wells.values()]) / scale, cell)

            rows, columns = np.mgrid[defect.nodes].reshape(2, -1)
            x, y = columns * grid.spacing[0], rows * grid.spacing[1]
            (scale,) = K_between(K[None], grid, well, own[None], at_nodes[rows, columns], x, y)
            misses = defect.at_nodes + np.tensordot(strengths, defect.images_at_nodes, axes=1)
            misses = (misses * free_nodes[defect.nodes]).ravel()
            nodal[rows, columns] = arrays.raised(nodal[rows, columns], rate * misses / scale, cell)
        flow["dry"] = np.array(any(arrays.is_dry(heads[i], cell) for i, cell in cells.items()))


class Patch:
    """The cells within reach of a well, as a problem of their own with the exact pressure on its rim."""

    def __init__(self, whole: Problem, index: int) -> None:
        grid, well = whole.grid, whole.wells[index]
        self.whole, self.well = whole, well
        self.nodes = rows, columns = nodes_around(grid, well)
        self.x = np.arange(columns.start, columns.stop) * grid.spacing[0]
        self.y = np.arange(rows.start, rows.stop) * grid.spacing[1]
        self.exact = potential(whole, well, self.x, self.y[:, None])
        self.neighbours = {i: other for i, other in enumerate(whole.wells) if i != index and self._holds(other)}
        self.idle = [*self.neighbours.values(), *(image.well for image in images(grid, well))]

        conditions: list[Any] = [self._moved(other, rate=0.0) for other in self.idle]
        conditions.append(self._moved(well, rate=1.0))
        ny, nx = grid.node_shape
        on_boundary = columns.start == 0, columns.stop == nx, rows.start == 0, rows.stop == ny
        fixed = [side.side for side in whole.sides]
        # A wall stays one if the potential has an image in it.
        walls = [side for side in nearer_sides(grid, well) if on_boundary[side] and SIDES[side] not in fixed]
        conditions += [Rim(side, tuple(self.exact[along])) for side, along in enumerate(ALONG) if side not in walls]
        size, cells = (np.ptp(self.x), np.ptp(self.y)), (len(self.x) - 1, len(self.y) - 1)
        self.problem = Problem.of(Grid(size, cells, "cells"), conditions)

    def defect(self, degree: int) -> Defect:
        elements = HybridSolver(self.problem, degree)
        uniform = Medium.of(np.ones(self.problem.grid.cell_shape), self.problem)
        coefficients = elements(uniform)
        assert coefficients
        flow = Recovery(elements)(coefficients, uniform)
        at_nodes = np.where(np.isnan(self.problem.arrays.fixed_pressure), self.exact - flow["output"][0], 0)
        *in_idle, in_itself = mean_potentials(self.whole, self.well, [*self.idle, self.well]) - flow["well_pressure"]
        in_wells = dict(zip(self.neighbours, in_idle, strict=False))
        in_images = np.array(in_idle[len(in_wells) :])
        # The pressure in a well of unit rate is the power ∫ K⁻¹ u², so its derivative by ln K is −u².
        cell, shape = elements.cell, self.problem.grid.cell_shape
        power = cell.bilinear.T @ ((cell.values @ coefficients.velocity) ** 2).sum(axis=0)
        sensitivity = sum_at_nodes(power.reshape(2, 2, *shape)) - self._exact_power()
        # What the samples miss lies at the well.
        inside = self.problem.wells[-1]
        nodes, weights = node_footprint(self.problem.grid, inside.x, inside.y)
        sensitivity[nodes] -= weights * (in_itself + sensitivity.sum())
        return Defect(self.nodes, at_nodes, self._of_images(at_nodes), in_wells, in_itself, in_images, sensitivity)

    def _of_images(self, at_nodes: np.ndarray) -> np.ndarray:
        """The grid is symmetric about each face, so an image's defect is the well's own at the mirrored nodes."""
        grid, defects = self.whole.grid, []
        for image in images(grid, self.well):
            twice_x, twice_y = np.add(self.well.centre, image.well.centre)  # the mirrors' places, doubled
            x = twice_x - self.x if image.towards[0] else self.x
            y = twice_y - self.y if image.towards[1] else self.y
            # Beyond the patch, the defect is as at its rim.
            columns = np.round((x - self.x[0]) / grid.spacing[0]).astype(int).clip(0, len(x) - 1)
            rows = np.round((y - self.y[0]) / grid.spacing[1]).astype(int).clip(0, len(y) - 1)
            defects.append(at_nodes[np.ix_(rows, columns)] * image.reaches(self.well, self.x, self.y[:, None]))
        return np.reshape(defects, (-1, *at_nodes.shape))

    def _exact_power(self) -> np.ndarray:
        """∫ |∇Φ|² × the hat function of each node."""
        x, y = (np.linspace(at[0], at[-1], SAMPLES * (len(at) - 1) + 1) for at in (self.x, self.y))
        dx, dy = x[1] - x[0], y[1] - y[0]
        values = potential(self.whole, self.well, x, y[:, None])
        along_x, along_y = (np.diff(values, axis=1) / dx) ** 2, (np.diff(values, axis=0) / dy) ** 2
        power = (along_x[1:] + along_x[:-1] + along_y[:, 1:] + along_y[:, :-1]) * dx * dy / 2
        middle = (np.arange(SAMPLES) + 0.5) / SAMPLES
        hats = np.array([1 - middle, middle])
        by_cell = power.reshape(len(self.y) - 1, SAMPLES, len(self.x) - 1, SAMPLES)
        return sum_at_nodes(np.einsum("aj,bi,yjxi->abyx", hats, hats, by_cell))

    def _holds(self, well: Well) -> bool:
        slack = 1e-9 * min(self.whole.grid.spacing)
        spans = (self.x, well.x), (self.y, well.y)
        return all(at[0] - slack <= low and high <= at[-1] + slack for at, (low, high) in spans)

    def _moved(self, well: Well, rate: float) -> Well:
        x, y = self.x[0], self.y[0]
        return Well((well.x[0] - x, well.x[1] - x), (well.y[0] - y, well.y[1] - y), rate)
