"""The finite element solver as a forward model. It gives each field as fine a grid as that field needs."""

import math

import numpy as np

from glunet.core.limits import MAX_NODES
from glunet.core.problem import Problem
from glunet.core.settings import SolverSettings
from glunet.core.solution import Solution
from glunet.datagen.solvers import indicators
from glunet.datagen.solvers.coarsening import coarsened, projected
from glunet.datagen.solvers.flows import Flow, stacked
from glunet.datagen.solvers.level import Level
from glunet.datagen.solvers.medium import Medium

MAX_FACTOR = 8  # by which cells are split, unless the settings ask for more


class Solver:
    """Set-up is done once for each refinement, when a field first needs it."""

    def __init__(self, problem: Problem, settings: SolverSettings = SolverSettings()) -> None:
        problem.grid.check_refinement(settings.refine, "solver.refine")
        self.problem, self.settings = problem, settings
        most = problem.grid.max_refinement // settings.refine
        self.finest = settings.refine * min(math.ceil(MAX_FACTOR / settings.refine), most)
        self.levels: dict[int, Level] = {}

    def supports(self, problem: Problem) -> bool:
        return True

    def __call__(self, K: np.ndarray) -> Solution:
        return stacked(self.problem, K, [self.flow(Medium.of(field, self.problem))[0] for field in K])

    def flow(self, medium: Medium) -> tuple[Flow, int]:
        """One field's flow on the problem's grid, and the factor by which its cells were split."""
        asked = self.settings.refine
        factor = min(asked * math.ceil(max(indicators.least_factor(medium), 1) / asked), self.finest)
        flow = self.split(medium, factor)
        while factor < self.finest and indicators.suspect(medium, flow, factor):
            coarse, factor = flow, min(2 * factor, self.finest)
            flow = self.split(medium, factor)
            if indicators.settled(coarse, flow):
                break
        return flow, factor

    def with_finer(self, medium: Medium) -> tuple[Flow, Flow] | None:
        """A field's flow, and that on a grid twice as fine as it was really solved on, if the limit allows."""
        flow, factor = self.flow(medium)
        return (flow, self.split(medium, 2 * factor, output=2)) if 2 * factor <= medium.grid.max_refinement else None

    def level(self, factor: int) -> Level:
        if factor not in self.levels:
            # Together they may take little more memory than the largest grid alone.
            cells = math.prod(self.problem.grid.cells)
            while self.levels and cells * sum(n**2 for n in (factor, *self.levels)) > 1.1 * MAX_NODES:
                del self.levels[max(self.levels)]
            self.levels[factor] = Level(self.problem, self.settings, factor)
        return self.levels[factor]

    def split(self, medium: Medium, factor: int, output: int = 1) -> Flow:
        """Solve with the cells split by `factor`, and give the flow with them split by `output`."""
        # On nodes, the velocity at a point converges, so the grid that was asked for gives it.
        pointwise = self.settings.refine if medium.grid.at == "nodes" else 1
        between = output * pointwise
        flow = projected(self.level(factor)(medium), factor // between, medium.refined(between), self.settings.degree)
        return coarsened(flow, pointwise)
