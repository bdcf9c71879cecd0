"""What the three mixed methods share: the discrete problem, its iteration where it is not linear, and the answer."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from glunet.core.errors import InputError
from glunet.core.inactive import Aquifer
from glunet.core.problem import Problem
from glunet.datagen.solvers.cell import Cell
from glunet.datagen.solvers.medium import Medium
from glunet.volumes.feedback import Feedback
from glunet.volumes.iteration import NO_CONVERGENCE, settle
from glunet.volumes.two_point import scheme_of

MAX_MISFIT = 1e-4  # of the heads, between those that set the thickness and those that it gives


class Coefficients(NamedTuple):
    """A solution in the bases of `Cell`, with pressures measured from the problem's datum."""

    velocity: np.ndarray  # (V, cell): q, which is u times the thickness
    pressure: np.ndarray  # (Q, cell)
    traces: np.ndarray  # (Λ, cell)


class State(NamedTuple):
    """All that depends on the pressure. With it given, the problem is linear.

    A leak that is `connected` draws its cell's mean pressure to the stage. One that is `levelled` also flattens the
    pressure within the cell, or it would swing below the stage on the far side. The two are the same but at the very
    end of a flowing reach: `levelled` is taken from finite volumes and then kept, since switching it is a jump, on
    which an iteration could go back and forth for ever.
    """

    thickness: np.ndarray  # (cell,)
    connected: np.ndarray  # (entry,): of the aquifer's leaks
    levelled: np.ndarray
    provisional: bool = False  # more states will follow, so a rough solve will do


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
        return solve(State(thickness, *np.ones((2, len(leaks.cell)), bool)))

    def resistance(self, medium: Medium) -> np.ndarray:
        """K⁻¹ as (point, cell)."""
        if self.grid.at == "cells":
            return np.tile(np.exp(-medium.log_K.ravel()), (len(self.cell.points), 1))
        return self.cell.resistance(medium.log_K)

    def leakage(self, aquifer: Aquifer, state: State) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Of each cell: the leakance of its mean pressure, that of the rest, and the supply at a pressure of zero."""
        leaks, count = aquifer.leaks, len(state.thickness)
        supply = leaks.stage - np.where(state.connected, 0, leaks.bed)
        parts = state.connected, state.levelled, supply
        of_mean, of_rest, supply = (np.bincount(leaks.cell, leaks.conductance * part, count) for part in parts)
        return of_mean, of_rest, supply

    def _iterated(self, solve: LinearSolve, medium: Medium) -> Coefficients | None:
        """Picard's iteration on the cells' means. Finite volumes start it, and turn it nearly into Newton's."""
        aquifer, arrays, scheme = medium.aquifer, self.arrays, scheme_of(medium.aquifer, shores=True)
        free, unknown = aquifer.free.ravel(), scheme.inside(scheme.unknown[None]).ravel()
        K = scheme.ringed(medium.cell_K[None], 1.0)
        feedback = Feedback(scheme, K)

        start = estimate = scheme.first_guess()[None]
        with suppress(InputError):  # the elements may converge all the same
            estimate, dry = scheme.solve(K)
            start = start if dry[0] else estimate
        levelled = aquifer.connected(estimate[:, scheme.leak_cells])[0]

        def state_at(means: np.ndarray) -> State:
            thickness = arrays.thickness(means.reshape(self.grid.cell_shape) + arrays.datum).ravel()
            return State(np.where(free, thickness, 1), aquifer.connected(means[:, aquifer.leaks.cell])[0], levelled)

        def step(means: np.ndarray, fields: np.ndarray, exact: bool) -> np.ndarray:
            pressure = solve(state_at(means)._replace(provisional=True)).pressure
            return feedback(means, np.where(unknown, pressure[0] - means, 0), exact)

        bottom = np.where(aquifer.free & arrays.unconfined, arrays.bottom - arrays.datum, -np.inf).ravel()
        means, dry = settle(step, scheme.inside(start).reshape(1, -1), bottom, self.load[0], mix_from=1)
        if dry[0]:
            return None
        solution = solve(state_at(means))
        # The steps came through the finite volumes. This asks the elements alone.
        if abs(solution.pressure[0] - means[0])[unknown].max(initial=0) > MAX_MISFIT * (abs(means).max() + 1e-6):
            raise InputError(NO_CONVERGENCE)
        return solution
