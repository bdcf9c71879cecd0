"""What the three mixed methods share: the discrete problem, its iteration where it is not linear, and the answer."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from glunet.core.errors import InputError
from glunet.core.inactive import Aquifer
from glunet.core.problem import Problem
from glunet.datagen.solvers.cell import Cell, corner_values
from glunet.datagen.solvers.medium import Medium
from glunet.volumes.iteration import settle
from glunet.volumes.two_point import Feedback, scheme_of


class Coefficients(NamedTuple):
    """A solution in the bases of `Cell`, with pressures measured from the problem's datum."""

    velocity: np.ndarray  # (V, cell): q, which is u times the thickness
    pressure: np.ndarray  # (Q, cell)
    traces: np.ndarray  # (Λ, cell)


class State(NamedTuple):
    """All that depends on the pressure. With it given, the problem is linear."""

    thickness: np.ndarray  # (cell,)
    connected: np.ndarray  # (point, entry): of the aquifer's leaks
    provisional: bool = False  # more states will follow, so a rough solve will do


class Leakage(NamedTuple):
    """At each of a leaky cell's points, supply − leakance × p flows in."""

    cells: np.ndarray
    leakance: np.ndarray  # (point, leaky cell)
    supply: np.ndarray


LinearSolve = Callable[[State], Coefficients]


class MixedElements(ABC):
    """Find q and p with ((b K)⁻¹q, v) − (p, ∇·v) = −⟨λ, v·n⟩ and (∇·q + c p, w) = (f + c s, w), for all v and w.

    On the boundary, `Faces` gives λ or q·n. The thickness b is constant in a cell, and follows its mean pressure.
    Arrays keep the cell on their last axis, so that each step is one product. `load` (Q, cell) is (f, w).
    """

    def __init__(self, problem: Problem, degree: int = 2) -> None:
        self.problem, self.degree = problem, degree
        self.grid, self.arrays = problem.grid, problem.arrays
        self.cell = Cell(self.grid.spacing, degree)
        self.load = self.arrays.sources[:degree, :degree].reshape(degree**2, -1)

    @staticmethod
    def suits(medium: Medium) -> bool:
        """Whether this method takes a field and its conditions, and keeps its digits on them."""
        return True

    @abstractmethod
    def linear(self, medium: Medium) -> LinearSolve:
        """Where nothing fixes the pressure, its level is arbitrary."""

    def __call__(self, medium: Medium) -> Coefficients | None:
        """None if the aquifer runs dry."""
        solve, leaks = self.linear(medium), medium.aquifer.leaks
        if self.arrays.unconfined.any() or np.isfinite(leaks.bed).any():
            return self._iterated(solve, medium)
        thickness = (self.arrays.top - self.arrays.bottom).ravel()
        return solve(State(thickness, np.ones((self.degree**2, len(leaks.cell)), bool)))

    def resistance(self, medium: Medium) -> np.ndarray:
        """K⁻¹ as (point, cell)."""
        if self.grid.at == "cells":
            return np.tile(np.exp(-medium.log_K.ravel()), (len(self.cell.points), 1))
        return np.exp(-self.cell.bilinear @ corner_values(medium.log_K))

    def leakage(self, aquifer: Aquifer, state: State) -> Leakage:
        leaks = aquifer.leaks
        cells, index = np.unique(leaks.cell, return_inverse=True)
        conductance = np.outer(self.cell.leak_shares, leaks.conductance)
        leakance, supply = np.zeros((2, self.degree**2, len(cells)))
        np.add.at(leakance.T, index, (conductance * state.connected).T)
        np.add.at(supply.T, index, (conductance * (leaks.stage - np.where(state.connected, 0, leaks.bed))).T)
        return Leakage(cells, leakance, supply)

    def _iterated(self, solve: LinearSolve, medium: Medium) -> Coefficients | None:
        """Picard's iteration, which finite volumes start, and turn nearly into Newton's.

        The unknowns are each cell's mean pressure, and then the departures from it at the leaks' points.
        """
        aquifer, scheme, count = medium.aquifer, scheme_of(medium.aquifer), self.load.shape[1]
        free, leaky, K = aquifer.free.ravel(), aquifer.leaks.cell, scheme.ringed(medium.cell_K[None], 1.0)
        feedback = Feedback(scheme, K)

        def state_at(unknowns: np.ndarray) -> State:
            means, departures = unknowns[:count], unknowns[count:].reshape(self.degree**2, len(leaky))
            thickness = self.arrays.thickness(means.reshape(self.grid.cell_shape) + self.arrays.datum).ravel()
            return State(np.where(free, thickness, 1), aquifer.connected((means[leaky] + departures)[None])[0])

        def step(unknowns: np.ndarray, fields: np.ndarray, exact: bool) -> np.ndarray:
            pressure = solve(state_at(unknowns[0])._replace(provisional=True)).pressure
            means, departures = unknowns[0, :count], self.cell.leak_values[:, 1:] @ pressure[1:, leaky]
            change = feedback(
                means, np.where(scheme.inside(scheme.unknown[None]).ravel(), pressure[0] - means, 0), exact
            )
            return np.r_[change, departures.ravel() - unknowns[0, count:]][None]

        start = scheme.first_guess()[None]
        with suppress(InputError):  # the elements may converge all the same
            heads, dry = scheme.solve(K)
            start = start if dry[0] else heads
        others = np.zeros(self.degree**2 * len(leaky))
        bottom = np.where(
            free & self.arrays.unconfined.ravel(), self.arrays.bottom.ravel() - self.arrays.datum, -np.inf
        )
        first = np.r_[scheme.inside(start).ravel(), others][None]
        unknowns, dry = settle(step, first, np.r_[bottom, others - np.inf], np.r_[self.load[0], others], mix_from=1)
        return None if dry[0] else solve(state_at(unknowns[0]))
