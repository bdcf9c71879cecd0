"""The finite element solvers by name."""

from collections.abc import Callable
from functools import cache

import numpy as np

from glunet.datagen.saddle import SaddleSolver
from glunet.datagen.stream import StreamSolver
from glunet.problem import Problem

SOLVERS: dict[str, type[StreamSolver | SaddleSolver]] = {"stream": StreamSolver, "saddle": SaddleSolver}

# Around a tight island, the stream function's system has a condition number of about the contrast times the number of
# cells. Beyond this, fewer than four digits would be left. The saddle-point system has no such trouble.
MAX_CONDITION = 1e12


def solver(problem: Problem, method: str = "stream", degree: int = 2) -> Callable[[np.ndarray], np.ndarray]:
    """A function from a stack of K (n, y, x) to (p, ux, uy) as (n, 3, y, x). Set-up is done once."""
    prepared = cache(lambda name: SOLVERS[name](problem, degree))
    prepared(method)

    def solve(K: np.ndarray) -> np.ndarray:
        return prepared("saddle" if K.sum(dtype=float) / K.min() > MAX_CONDITION else method)(K)

    return lambda stack: np.array([solve(K) for K in stack])
