"""A field of K as the solvers take it, on its own grid or on a finer one."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from glunet.core.arrays import field_points
from glunet.core.grid import Grid
from glunet.core.inactive import Aquifer
from glunet.core.problem import Problem
from glunet.core.solution import in_cells


@dataclass(frozen=True)
class Medium:
    """One field on a grid. `log_K` is finite everywhere, and means nothing outside the aquifer."""

    grid: Grid
    log_K: np.ndarray
    aquifer: Aquifer

    @classmethod
    def of(cls, K: np.ndarray, problem: Problem) -> "Medium":
        aquifer = Aquifer.of(K, problem)
        return cls(problem.grid, _finite_log(K), aquifer)

    def with_K(self, K: np.ndarray) -> "Medium":
        """Another field, whose zeros lie in the same places."""
        return Medium(self.grid, _finite_log(K), self.aquifer)

    @cached_property
    def K(self) -> np.ndarray:
        return np.exp(self.log_K)

    @property
    def cell_K(self) -> np.ndarray:
        """With K on nodes, the geometric mean over each cell."""
        return self.K if self.grid.at == "cells" else np.exp(in_cells(self.log_K))

    @cached_property
    def rises(self) -> list[np.ndarray]:
        """With K on nodes, the change of ln K along the faces of active cells: those along y, and those along x."""
        rises = [abs(np.diff(self.log_K, axis=axis)) for axis in (0, 1)]
        if not self.aquifer.whole:
            active = np.pad(self.aquifer.active, 1)
            rises[0] *= active[1:-1, :-1] | active[1:-1, 1:]
            rises[1] *= active[:-1, 1:-1] | active[1:, 1:-1]
        return rises

    def permeability(self) -> np.ndarray:
        """K as a user would give it: zero in the inactive cells, or at the nodes that touch no active one."""
        return self.K * field_points(self.aquifer.active, self.grid)

    def refined(self, factor: int) -> "Medium":
        if factor == 1:
            return self
        return Medium(self.grid.refined(factor), prolong(self.log_K, self.grid, factor), self.aquifer.refined(factor))


def _finite_log(K: np.ndarray) -> np.ndarray:
    return np.log(K if K.all() else np.where(K > 0, K, K.max()), dtype=float)


def prolong(log_K: np.ndarray, grid: Grid, factor: int) -> np.ndarray:
    """The same function on a grid whose cells are split into factor × factor."""
    if grid.at == "cells":
        return log_K.repeat(factor, axis=0).repeat(factor, axis=1)
    for _ in range(2):
        share = np.arange(factor)[:, None] / factor
        between = (1 - share) * log_K[:-1, None] + share * log_K[1:, None]
        log_K = np.vstack([*between, log_K[-1:]]).T
    return log_K
