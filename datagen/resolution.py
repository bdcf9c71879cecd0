"""A few fields solved again on a grid twice as fine, to show how much the grid matters."""

import math
from collections.abc import Sequence

import numpy as np

from glunet.core.problem import Problem
from glunet.core.settings import SolverSettings
from glunet.core.solution import Solution
from glunet.datagen.solvers import solver_for
from glunet.datagen.solvers.flows import Flow, stacked
from glunet.datagen.solvers.medium import Medium

FEWEST, MOST, NODES = 4, 32, 32 * 65 * 65  # fields: as many as have that many nodes in all


def how_many(problem: Problem) -> int:
    return min(max(NODES // math.prod(problem.grid.node_shape), FEWEST), MOST)


def solve_finer(problems: Sequence[Problem], K: np.ndarray, solver: SolverSettings) -> list[list[Solution]]:
    """The solutions of problems that share a grid: on that, and on one twice as fine, if the limit allows."""
    if 2 * solver.refine > problems[0].grid.max_refinement:
        return []
    pairs = [_pairs(problem, K, solver) for problem in problems]
    kept = [i for i in range(len(K)) if all(i in each for each in pairs)]
    if len(kept) < 2:
        return []
    fine_K = np.array([Medium.of(K[i], problems[0]).refined(2).permeability() for i in kept])
    both = list(zip(problems, pairs, strict=True))
    coarse = [stacked(problem, K[kept], [each[i][0] for i in kept]) for problem, each in both]
    fine = [stacked(problem.refined(2), fine_K, [each[i][1] for i in kept]) for problem, each in both]
    return [coarse, fine]


def _pairs(problem: Problem, K: np.ndarray, solver: SolverSettings) -> dict[int, tuple[Flow, Flow]]:
    """By field. One that is rough may have needed so fine a grid already that there is no finer."""
    solve = solver_for(problem, solver)
    return {i: pair for i, field in enumerate(K) if (pair := solve.with_finer(Medium.of(field, problem)))}
