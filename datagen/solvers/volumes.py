"""MODFLOW's scheme as a forward model. It needs no dolfinx, and solves many fields at once."""

import math
from functools import lru_cache
from itertools import groupby

import numpy as np

from glunet.core.arrays import sum_at_nodes
from glunet.core.budget import budget
from glunet.core.conditions.wells import MEAN_DISTANCE, Well
from glunet.core.grid import ALONG
from glunet.core.inactive import Aquifer
from glunet.core.potential import cell_of, isotropic, nodes_around, potential, stretch_at
from glunet.core.problem import Problem
from glunet.core.settings import SolverSettings
from glunet.core.solution import Solution
from glunet.datagen.solvers.coarsening import coarsened
from glunet.datagen.solvers.flows import Flow, dry_flow, stacked, velocity_from
from glunet.datagen.solvers.medium import Medium
from glunet.volumes.two_point import scheme_of
from glunet.volumes.wells import well_cells, within_a_cell

PEACEMAN = 0.14  # times a cell's diagonal: the distance from a well at which the head is the cell's
BAND_AT_ONCE = 2**19  # cells × the shorter side, of all fields in a batch: their factors stay in the cache


class TwoPointSolver:
    def __init__(self, problem: Problem, settings: SolverSettings = SolverSettings()) -> None:
        problem.grid.check_refinement(settings.refine, "solver.refine")
        self.problem, self.refine = problem, settings.refine

    def supports(self, problem: Problem) -> bool:
        return True

    def __call__(self, K: np.ndarray) -> Solution:
        cells = self.problem.grid.refined(self.refine).cells
        flows = []
        for _, alike in groupby(K, key=lambda field: (field > 0).tobytes()):
            first, *others = alike
            medium = Medium.of(first, self.problem)
            media = [medium, *map(medium.with_K, others)]
            wide = scheme_of(medium.aquifer.refined(self.refine)).wide
            size = 1 if wide else max(1, BAND_AT_ONCE // (math.prod(cells) * min(cells)))
            for start in range(0, len(media), size):
                flows += self._flows(media[start : start + size], self.refine)
        return stacked(self.problem, K, [coarsened(flow, self.refine) for flow in flows])

    def with_finer(self, medium: Medium) -> tuple[Flow, Flow] | None:
        if 2 * self.refine > medium.grid.max_refinement:
            return None
        coarse, fine = (coarsened(self._flows([medium], n * self.refine)[0], self.refine) for n in (1, 2))
        return coarse, fine

    def _flows(self, media: list[Medium], factor: int) -> list[Flow]:
        """Of fields with the same inactive cells, on the grid that is finer by `factor`."""
        aquifer = media[0].aquifer.refined(factor)
        batch = solve(aquifer, np.array([medium.refined(factor).cell_K for medium in media]))
        flows = ({name: values[i] for name, values in batch.items()} for i in range(len(media)))
        return [dry_flow(aquifer.problem) if flow["dry"] else flow for flow in flows]


def solve(aquifer: Aquifer, cell_K: np.ndarray) -> dict[str, np.ndarray]:
    """The ARRAYS of a solution, from a positive K (n, cell y, cell x). Those of a dry field mean nothing."""
    scheme, arrays, grid = scheme_of(aquifer), aquifer.problem.arrays, aquifer.problem.grid
    K = scheme.ringed(cell_K, 1.0)
    heads, dry = scheme.solve(K)
    along_x, along_y = faces = scheme.faces(K, heads)
    flux_x, flux_y = scheme.fluxes(faces)
    for side, along in enumerate(ALONG):
        inflow = arrays.side_inflow[side] * aquifer.free[along]
        (flux_x, flux_y)[side // 2][along] += -inflow if side % 2 else inflow
    pressure = np.where(aquifer.active, scheme.inside(heads) + arrays.datum, np.nan)

    # (n, end, y, x): the flow through a cell's two faces along an axis, and how far their heads lie above its own.
    qx, qy = np.stack([flux_x[..., :-1], flux_x[..., 1:]], axis=1), np.stack([flux_y[:, :-1], flux_y[:, 1:]], axis=1)
    upstream = np.array([1, -1])[:, None, None]
    rise_x, rise_y = (
        upstream * q * scheme.inside(each.resistance)[:, None] for q, each in ((qx, along_x), (qy, along_y))
    )
    corners = scheme.inside(heads)[:, None, None] + rise_y[:, :, None] + rise_x[:, None]
    weights = np.broadcast_to((cell_K * aquifer.active)[:, None, None], corners.shape)
    total = sum_at_nodes(weights)
    output = np.empty((len(K), 3, *grid.node_shape))
    output[:, 0] = sum_at_nodes(corners * weights) / np.where(total > 0, total, np.nan) + arrays.datum
    q = np.stack(np.broadcast_arrays(qx[:, None] / grid.spacing[1], qy[:, :, None] / grid.spacing[0]), axis=1)
    output[:, 1:] = velocity_from(q, pressure, aquifer)

    for cell, nodes, shift in _off_centre(aquifer.problem):
        output[:, 0, *nodes] = arrays.raised(output[:, 0, *nodes], shift / cell_K[:, *cell, None, None], cell)

    in_wells = np.empty((len(K), len(aquifer.problem.wells)))
    for i, well in enumerate(aquifer.problem.wells):
        in_wells[:, i] = _head_in(well, aquifer, cell_K, pressure)
        if well.rate:
            dry |= arrays.is_dry(in_wells[:, i], cell_of(grid, well))
    return {
        "output": output,
        "cell_pressure": pressure,
        "flux_x": flux_x,
        "flux_y": flux_y,
        "well_pressure": in_wells,
        "budget": budget(aquifer, flux_x, flux_y, aquifer.leaks.inflow(heads[:, scheme.leak_cells])),
        "dry": dry,
    }


def _head_in(well: Well, aquifer: Aquifer, K: np.ndarray, pressure: np.ndarray) -> np.ndarray:
    """The mean over a well's cells, and for one that is smaller than a cell, Peaceman's correction."""
    arrays, grid = aquifer.problem.arrays, aquifer.problem.grid
    cells, shares = well_cells(well, grid)
    shares = shares * aquifer.active[cells]
    if not shares.any():
        return np.full(len(K), np.nan)
    head = np.nansum(pressure[:, *cells] * shares, axis=(1, 2)) / shares.sum()
    if shares.size > 1:
        return head
    # Along y, stretch the rock until it is isotropic.
    cell = cell_of(grid, well)
    stretch = stretch_at(aquifer.problem, well)
    radius = MEAN_DISTANCE * (well.extent[0] + stretch * well.extent[1]) / 2
    reach = PEACEMAN * math.hypot(grid.spacing[0], stretch * grid.spacing[1])
    return arrays.raised(
        head, well.rate * stretch * max(math.log(reach / radius), 0) / (2 * math.pi * K[:, *cell]), cell
    )


@lru_cache(maxsize=4)
def _off_centre(problem: Problem) -> list[tuple[tuple[int, int], tuple[slice, slice], np.ndarray]]:
    """A small well acts at its cell's centre. For each: that cell, the nodes nearby, and what its true place adds."""
    shifts = []
    for i, given in enumerate(problem.wells):
        if given.rate and within_a_cell(given, problem.grid):
            stretched, stretch = isotropic(problem, given)
            well, (hx, hy) = stretched.wells[i], stretched.grid.spacing
            (row, column), nodes = cell_of(problem.grid, given), nodes_around(stretched.grid, well)
            dx, dy = (column + 0.5) * hx - well.centre[0], (row + 0.5) * hy - well.centre[1]
            centred = Well((well.x[0] + dx, well.x[1] + dx), (well.y[0] + dy, well.y[1] + dy), well.rate)
            rows, columns = np.mgrid[nodes]
            true, taken = (potential(stretched, each, columns * hx, rows * hy) for each in (well, centred))
            shifts.append(((row, column), nodes, well.rate * stretch * (true - taken)))
    return shifts
