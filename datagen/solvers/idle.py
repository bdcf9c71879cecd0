"""A problem's solver beside those of the same problem with wells off, as drawdowns need them."""

import time
from collections.abc import Sequence

import numpy as np

from glunet.core.errors import InputError
from glunet.core.problem import Problem
from glunet.core.settings import SolverSettings
from glunet.core.solution import Solution
from glunet.datagen.solvers import solver_for


class WithIdle:
    """K → the problem's solution, with its `idle` ones. `seconds` is the CPU time that the former took."""

    def __init__(self, problem: Problem, settings: SolverSettings, idle: Sequence[Problem] = ()) -> None:
        self.own, *self.others = (solver_for(each, settings) for each in (problem, *idle))
        # Elements keep one factor, which serves them all unless the wells move a water table or a river's reach.
        self.field_by_field = bool(idle) and settings.uses_elements(problem)
        self.seconds = 0.0

    def __call__(self, K: np.ndarray) -> Solution:
        self.seconds = 0.0
        return Solution.joined([self._solve(field[None]) for field in K]) if self.field_by_field else self._solve(K)

    def _solve(self, K: np.ndarray) -> Solution:
        started = time.process_time()
        solution = self.own(K)
        self.seconds += time.process_time() - started
        try:
            return solution.with_idle(solve(K) for solve in self.others)
        except InputError as error:
            raise InputError(f"questions: with the wells of a drawdown off, a field has no solution: {error}") from None
