"""A few fields solved again on a grid twice as fine, to show how much the grid matters."""

import math
from collections.abc import Sequence

import numpy as np

from glunet.core.problem import Problem
from glunet.core.settings import SolverSettings
from glunet.core.solution import ARRAYS, Solution
from glunet.datagen.solvers import solver_for
from glunet.datagen.solvers.coarsening import coarsened
from glunet.datagen.solvers.flows import stacked
from glunet.datagen.solvers.medium import Medium

FEWEST, MOST, NODES = 4, 32, 32 * 65 * 65  # fields: as many as have that many nodes in all


def how_many(problem: Problem) -> int:
    return min(max(NODES // math.prod(problem.grid.node_shape), FEWEST), MOST)


def solve_finer(problem: Problem, K: np.ndarray, solver: SolverSettings, idle: Sequence[Problem]) -> list[Solution]:
    """The solutions on the problem's grid and on one twice as fine, or none if that is past the limit."""
    if 2 * solver.refine > problem.grid.max_refinement:
        return []
    problems, kept, fine_K, flows = [problem, *idle], [], [], []
    solvers = [solver_for(each, solver) for each in problems]
    for i, field in enumerate(K):
        media = [Medium.of(field, each) for each in problems]
        pairs = [pair for solve, medium in zip(solvers, media, strict=True) if (pair := solve.with_finer(medium))]
        if len(pairs) == len(problems):  # a rough field may have needed the finest grid already
            kept.append(i)
            fine_K.append(media[0].refined(2).permeability())
            flows.append(pairs)
    if len(kept) < 2:
        return []
    solutions = []
    for grid, fields in enumerate((K[kept], np.array(fine_K))):
        own, *others = (
            stacked(each.refined(1 + grid), fields, [pairs[j][grid] for pairs in flows])
            for j, each in enumerate(problems)
        )
        solutions.append(own.with_idle(others))
    return solutions


def on_own_grid(fine: Solution, coarse: Solution) -> Solution:
    """The finer solve with the shapes of the other, as `solver.refine` gives it."""
    flows = [coarsened({name: getattr(fine, name)[i] for name in ARRAYS}, 2) for i in range(len(fine))]
    return stacked(coarse.problem, coarse.K, flows)
