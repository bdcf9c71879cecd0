"""What the three solvers share: the discrete problem that they are given, and the form of their answer."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from glunet.core.arrays import cells_at_nodes
from glunet.core.grid import ALONG, Grid
from glunet.core.inactive import Aquifer
from glunet.core.problem import Problem
from glunet.datagen.solvers.cell import Cell, corner_values


@dataclass(frozen=True)
class Medium:
    """One field on a grid. `log_K` is finite everywhere, and means nothing outside the aquifer."""

    grid: Grid
    log_K: np.ndarray
    aquifer: Aquifer

    @classmethod
    def of(cls, K: np.ndarray, problem: Problem) -> "Medium":
        aquifer = Aquifer.of(K, problem)
        if not aquifer.whole:
            K = np.where(K > 0, K, np.median(K[K > 0]))
        return cls(problem.grid, np.log(K, dtype=float), aquifer)

    @cached_property
    def K(self) -> np.ndarray:
        return np.exp(self.log_K)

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
        active = self.aquifer.active
        if self.grid.at == "nodes":
            active = cells_at_nodes(active) > 0
        return self.K * active

    def refined(self, factor: int) -> "Medium":
        if factor == 1:
            return self
        return Medium(self.grid.refined(factor), prolong(self.log_K, self.grid, factor), self.aquifer.refined(factor))


class Coefficients(NamedTuple):
    """A solution in the bases of `Cell`, with pressures measured from the problem's datum."""

    velocity: np.ndarray  # (V, cell)
    pressure: np.ndarray  # (Q, cell)
    traces: np.ndarray  # (Λ, cell)


class MixedElements(ABC):
    """Find u and p with (K⁻¹u, v) − (p, ∇·v) = −⟨p_side, v·n⟩ and (∇·u, q) = (f, q), for all v and q.

    Arrays keep the cell on their last axis, so that each step is one product.

    load    (Q, cell)   (f, q)
    fixed   (Λ, cell)   a mask of the traces that are given
    given   (Λ, cell)   their values, less the datum
    """

    def __init__(self, problem: Problem, degree: int = 2) -> None:
        self.problem, self.degree = problem, degree
        self.grid, self.arrays = problem.grid, problem.arrays
        self.cell = Cell(self.grid.spacing, degree)
        self.load = self.arrays.sources[:degree, :degree].reshape(degree**2, -1)

        given = np.full((4, degree, *self.grid.cell_shape), np.nan)
        for face, along, pressure in zip(given, ALONG, self.arrays.side_pressure, strict=True):
            start, end = pressure[:-1] - self.arrays.datum, pressure[1:] - self.arrays.datum
            face[along] = [(start + end) / 2, (end - start) / 2, 0 * start][:degree]
        self.fixed = ~np.isnan(given).reshape(4 * degree, -1)
        self.given = np.nan_to_num(given).reshape(4 * degree, -1)

    @staticmethod
    def suits(medium: Medium) -> bool:
        """Whether this method keeps its digits on a field."""
        return True

    @abstractmethod
    def __call__(self, medium: Medium) -> Coefficients:
        """Where no side fixes the pressure, its level is arbitrary."""

    def resistance(self, medium: Medium) -> np.ndarray:
        """K⁻¹ as (point, cell)."""
        if self.grid.at == "cells":
            return np.tile(np.exp(-medium.log_K.ravel()), (len(self.cell.points), 1))
        return np.exp(-self.cell.bilinear @ corner_values(medium.log_K))


def prolong(log_K: np.ndarray, grid: Grid, factor: int) -> np.ndarray:
    """The same function on a grid whose cells are split into factor × factor."""
    if grid.at == "cells":
        return log_K.repeat(factor, axis=0).repeat(factor, axis=1)
    for _ in range(2):
        share = np.arange(factor)[:, None] / factor
        between = (1 - share) * log_K[:-1, None] + share * log_K[1:, None]
        log_K = np.vstack([*between, log_K[-1:]]).T
    return log_K
