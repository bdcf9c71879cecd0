"""The finite element solvers by name."""

import numpy as np

from glunet.core.inactive import finite_log
from glunet.core.problem import Problem
from glunet.core.settings import SolverSettings
from glunet.core.solution import Solution
from glunet.datagen.solvers.saddle import SaddleSolver
from glunet.datagen.solvers.stream import StreamSolver


class Solver:
    def __init__(self, problem: Problem, settings: SolverSettings = SolverSettings()) -> None:
        self.problem = problem
        self.solve = (SaddleSolver if settings.method == "saddle" else StreamSolver)(problem, settings.degree)

    def __call__(self, K: np.ndarray) -> Solution:
        return Solution(self.problem, K, np.array([self.solve(np.exp(g)) for g in finite_log(K.astype(float))]))
