"""The finite element solvers by name."""

from collections.abc import Callable

import numpy as np

from glunet.datagen.saddle import SaddleSolver
from glunet.datagen.stream import StreamSolver
from glunet.problem import Problem

SOLVERS: dict[str, type[StreamSolver | SaddleSolver]] = {"stream": StreamSolver, "saddle": SaddleSolver}


def solver(problem: Problem, method: str = "stream", degree: int = 2) -> Callable[[np.ndarray], np.ndarray]:
    """A function from a stack of K (n, y, x) to (p, ux, uy) as (n, 3, y, x). All set-up is done here, once."""
    solve = SOLVERS[method](problem, degree)
    return lambda K: np.array([solve(field) for field in K])
