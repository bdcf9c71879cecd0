"""Where water goes: travel times to wells and their capture zones, from the fluxes through the cells' faces.

Recharge enters through the top, so the horizontal flow has a divergence. A cell's sinks take their share of its inflow
from each particle that enters it or starts in it, and the rest goes on. A particle ends in a fixed head or at a side.
"""

import math
from collections.abc import Sequence

import numpy as np

from glunet.core.arrays import footprint
from glunet.core.conditions import Well
from glunet.core.grid import Grid, Point
from glunet.core.potential import locate
from glunet.core.problem import Problem
from glunet.core.settings import SolverSettings
from glunet.core.solution import Solution
from glunet.uq.answers import pollock
from glunet.uq.answers.pollock import COLUMNS, EAST, INSIDE, NORTH, PASSED, SOUTH, SURE, TAKEN, WEST
from glunet.volumes.wells import well_cells

STILL = 1e-13  # of a field's largest flux: less is rounding in stagnant water
TIGHT = 1e-6  # of a cell's throughflow: a smaller leak is the solver's residual, as at a dry drain
CONTRAST = 0.1  # between neighbours, over a band's largest share, that marks the edge of a zone
SPLIT = 3, 6  # the least and the most particles along each axis of a cell on an edge
ON_EDGES = 4096  # particles to aim for: a small zone needs more of them in a cell, and can afford that


class Tracker:
    """Follows water, in the solutions of a `solver`, to the pumping wells of these indices in `problem.wells`."""

    def __init__(self, problem: Problem, wells: Sequence[int], solver: SolverSettings = SolverSettings()) -> None:
        self.grid, self.arrays = grid, arrays = problem.grid, problem.arrays
        self.width = grid.cells[0] + 2
        self.fixed = ~np.isnan(arrays.fixed_head)
        self.leaky = np.zeros(grid.cell_shape, bool)
        self.leaky.flat[arrays.leaks.cell] = True

        # (y, x): the net inflow that is known, and what the target wells and the other known sinks draw.
        self.sources = np.nan_to_num(arrays.recharge)
        self.target, self.others = np.zeros(grid.cell_shape), np.maximum(-self.sources, 0)
        for i, well in enumerate(problem.wells):
            cells, shares = _spread(well, problem, solver)
            np.add.at(self.sources, cells, well.rate * shares)
            np.add.at(self.target if i in wells else self.others, cells, max(-well.rate, 0) * shares)

    def arrivals(self, solution: Solution, points: Sequence[Point]) -> np.ndarray:
        """(n, point, arrival, 2): from points in local coordinates, each time and share that the wells take.

        A particle arrives once in each of their cells that it enters. Spare arrivals have the time ∞ and no share. All
        is NaN in a dry field, and where there is no aquifer. A point on a face or a node starts an equal share in each
        cell that touches it. Fixed heads count only if no other cell does.
        """
        owner, rank, rows, columns, x, y = _touching(self.grid, points)
        starts = (rows + 1) * self.width + columns + 1
        # A path that does not wind enters a new row or column with each cell.
        taking = self.target > 0
        most = int(min(taking.sum(), taking.any(axis=0).sum() + taking.any(axis=1).sum()))
        result = np.full((len(solution), len(points), (rank.max(initial=0) + 1) * most, 2), np.nan)
        for field in np.flatnonzero(~solution.dry).tolist():
            cells, _ = self._cells(solution, field, timed=True)
            found = np.zeros((len(points), rank.max(initial=0) + 1, most, 2))
            _, found[owner, rank] = pollock.track(cells, self.width, starts, x, y, np.array([np.inf]), most)
            moment, share = np.moveaxis(found.reshape(result.shape[1:]), -1, 0)
            time = np.divide(moment, share, out=np.full(share.shape, np.inf), where=share > 0)
            wet = ~np.isnan(solution.cell_pressure[field, rows, columns])
            free, wet = (np.bincount(owner, each, len(points)) for each in (wet & ~self.fixed[rows, columns], wet))
            result[field, wet > 0] = np.stack([time, share / np.maximum(free, 1)[:, None]], axis=-1)[wet > 0]
        return result

    def capture(self, solution: Solution, within: Sequence[float]) -> np.ndarray:
        """(n, time + 1, cells y, cells x): the share of each cell's water that the wells take within each time.

        The times are sorted, and the last band is for any time. It is NaN in a dry field, and without aquifer.

        Particles count on entering the wells' cells, so the water there would count at once, and make a small zone too
        large. Each time is therefore cut by the lag in which the wells pump that water.
        """
        times, (ny, nx) = np.array(within, float), self.grid.cell_shape
        result = np.full((len(solution), len(times) + 1, ny, nx), np.nan, np.float32)
        for field in np.flatnonzero(~solution.dry).tolist():
            cells, reaching = self._cells(solution, field, timed=len(times) > 0)
            spilling = cells[:, SURE] == 0
            pollock.spread_upstream(cells, self.width, spilling)
            cells[spilling, SURE] = 0
            lag = self._lag(cells, solution.cell_pressure[field]) if len(times) else 1.0
            shares = self._zones(cells, reaching, np.maximum(times - lag, 0))
            shares[:-1] *= np.minimum(times / lag, 1)[:, None]
            shares = shares.reshape(-1, ny + 2, nx + 2)[:, 1:-1, 1:-1]
            result[field] = np.where(np.isnan(solution.cell_pressure[field]), np.nan, shares)
        return result

    def _lag(self, cells: np.ndarray, pressure: np.ndarray) -> float:
        taken = cells[:, TAKEN].reshape(-1, self.width)[1:-1, 1:-1]
        return np.sum(taken * self._pore_volume(pressure), where=taken > 0) / self.target.sum()

    def _zones(self, cells: np.ndarray, reaching: np.ndarray, times: np.ndarray) -> np.ndarray:
        """The shares (band, cell). A cell has one particle, unless that differs from a neighbour's centre or mean.

        So the splitting spreads along an edge, and follows a tongue that is too narrow to hold any centre.
        """
        steps, chosen = np.array([[-1], [1], [-self.width], [self.width]]), np.flatnonzero(reaching)
        centres = np.zeros((len(times) + 1, len(cells)))
        centres[:, chosen] = self._means(cells, chosen, times, 1)
        shares, whole, jump = centres.copy(), reaching.copy(), CONTRAST * centres.max(axis=1)[:, None, None]

        def edges(these: np.ndarray) -> np.ndarray:
            """(step, cell): whether the shares of cells differ from those of the centre a step away."""
            return (abs(shares.take(these, axis=1)[:, None] - centres.take(these + steps, axis=1)) > jump).any(axis=0)

        chosen = chosen[edges(chosen).any(axis=0)]
        split = int(np.clip(math.isqrt(ON_EDGES // max(len(chosen), 1)), *SPLIT))
        while len(chosen):
            shares[:, chosen], whole[chosen] = self._means(cells, chosen, times, split), False
            beside = (chosen + steps)[edges(chosen)]
            chosen = np.unique(beside[whole[beside]])
        return shares

    def _means(self, cells: np.ndarray, chosen: np.ndarray, times: np.ndarray, split: int) -> np.ndarray:
        """The shares (band, chosen cell) of split × split particles."""
        y, x = (np.indices((split, split)).reshape(2, -1).repeat(len(chosen), axis=1) + 0.5) / split
        sums, _ = pollock.track(cells, self.width, np.tile(chosen, split**2), x, y, times, 1)
        return sums.reshape(split**2, len(chosen), len(times) + 1).mean(axis=0).T

    def _cells(self, solution: Solution, field: int, timed: bool) -> tuple[np.ndarray, np.ndarray]:
        """Pollock's table of a field, and a mask of the cells whose water may reach the wells.

        SURE is yet to be cleared upstream of the cells that lose water to anything else.
        """
        pressure, flux_x, flux_y = solution.cell_pressure[field], solution.flux_x[field], solution.flux_y[field]
        free = ~np.isnan(pressure) & ~self.fixed
        faces = np.array([flux_x[:, :-1], flux_x[:, 1:], flux_y[:-1], flux_y[1:]])
        faces = np.where(free, faces, 0)
        faces[abs(faces) < STILL * abs(faces).max()] = 0
        outward = faces * np.array([-1, 1, -1, 1])[:, None, None]

        # What leaves a cell equals what enters it, and makes the share of a strong sink exactly 1.
        passed = np.maximum(outward, 0).sum(axis=0)
        leaked = self.sources - outward.sum(axis=0)
        others = self.others + np.where(self.leaky & (leaked > TIGHT * (passed + self.target)), leaked, 0)
        total = passed + self.target + others
        total[total == 0] = np.inf

        ny = self.grid.cells[1]
        cells = np.zeros(((ny + 2) * self.width, COLUMNS))
        table = cells.reshape(ny + 2, self.width, COLUMNS)[1:-1, 1:-1].transpose(2, 0, 1)
        # Paths do not depend on the volumes.
        table[[WEST, EAST, SOUTH, NORTH]] = faces / np.where(free, self._pore_volume(pressure) if timed else 1, 1)
        table[TAKEN], table[PASSED], table[SURE] = self.target / total, passed / total, others == 0
        reaching = cells[:, TAKEN] > 0
        pollock.spread_upstream(cells, self.width, reaching)
        cells[~reaching] = 0
        return cells, reaching

    def _pore_volume(self, pressure: np.ndarray) -> np.ndarray:
        assert self.arrays.porosity is not None
        return self.arrays.porosity * self.arrays.thickness(pressure) * math.prod(self.grid.spacing)


def _spread(well: Well, problem: Problem, solver: SolverSettings) -> tuple[tuple[np.ndarray, np.ndarray], np.ndarray]:
    """The rows and columns of the cells in which the solver put a well's rate, which may repeat, and their shares."""
    if solver.uses_elements(problem):
        cells, moments = footprint(problem.grid, well.x, well.y)
        shares, factor = moments[0, 0], 1
    else:
        (cells, shares), factor = well_cells(well, problem.grid.refined(solver.refine)), solver.refine
    rows, columns = np.mgrid[cells] // factor
    return (rows, columns), shares


def _touching(grid: Grid, points: Sequence[Point]) -> tuple[np.ndarray, ...]:
    """For each cell that touches a point: the point, the cell's rank there, its row and column, and x and y in it."""
    row, column, y, x = locate(grid, *np.array(points, float).reshape(-1, 2).T)
    below, left = (y == 0) & (row > 0), (x == 0) & (column > 0)
    down, back, owner = np.nonzero([[np.ones_like(left), left], [below, below & left]])
    x, y = np.clip([x[owner] + back, y[owner] + down], INSIDE, 1 - INSIDE)
    return owner, back + down * (1 + left[owner]), row[owner] - down, column[owner] - back, x, y
