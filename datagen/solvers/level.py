"""A problem on one refinement of its grid, with all that is set up once for it."""

import pkgutil
from functools import cache

from glunet.core.problem import Problem
from glunet.core.settings import SolverSettings
from glunet.datagen.solvers import AUTO, ELEMENTS
from glunet.datagen.solvers.elements import MixedElements
from glunet.datagen.solvers.flows import Flow, dry_flow
from glunet.datagen.solvers.medium import Medium
from glunet.datagen.solvers.near_wells import NearWells
from glunet.datagen.solvers.recovery import Recovery


class Level:
    def __init__(self, problem: Problem, settings: SolverSettings, factor: int) -> None:
        self.problem, self.settings, self.factor = problem.refined(factor), settings, factor
        self.prepared: dict[str, tuple[MixedElements, Recovery]] = {}
        self.near_wells = NearWells(self.problem, settings.degree)

    def __call__(self, medium: Medium) -> Flow:
        """From a field on the problem's own grid, to the flow on the refined one."""
        medium = medium.refined(self.factor)
        # A method that does not suit a field hands it to the next in the table.
        names = list(ELEMENTS)
        first = 0 if self.settings.method == AUTO else names.index(self.settings.method)
        name = next(name for name in names[first:] if _method(name).suits(medium))
        if name not in self.prepared:
            elements = _method(name)(self.problem, self.settings.degree)
            self.prepared[name] = elements, Recovery(elements)
        elements, recover = self.prepared[name]
        if (coefficients := elements(medium)) is None:
            return dry_flow(self.problem)
        flow = recover(coefficients, medium)
        self.near_wells.correct(flow, medium)
        return dry_flow(self.problem) if flow["dry"] else flow


@cache
def _method(name: str) -> type[MixedElements]:
    return pkgutil.resolve_name(ELEMENTS[name])
