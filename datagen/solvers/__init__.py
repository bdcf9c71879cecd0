"""Mixed finite elements, and MODFLOW's finite volumes. Only this package imports dolfinx, and only for the first."""

import pkgutil
from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    import numpy as np

    from glunet.core.problem import Problem
    from glunet.core.settings import SolverSettings
    from glunet.core.solution import Solution
    from glunet.datagen.solvers.flows import Flow
    from glunet.datagen.solvers.medium import Medium

# By name, and not imported, so that `glunet --help` can list them without NumPy.
ELEMENTS = {
    "stream": "glunet.datagen.solvers.stream:StreamSolver",
    "hybrid": "glunet.datagen.solvers.hybrid:HybridSolver",
    "saddle": "glunet.datagen.solvers.saddle:SaddleSolver",
}
TWO_POINT = "two-point"
METHODS = *ELEMENTS, TWO_POINT
AUTO = "auto"  # MODFLOW's scheme for its models, and else the fastest of the elements that suits


class AnySolver(Protocol):
    def __call__(self, K: "np.ndarray") -> "Solution": ...

    def with_finer(self, medium: "Medium") -> "tuple[Flow, Flow] | None": ...


def solver_for(problem: "Problem", settings: "SolverSettings") -> AnySolver:
    elements, volumes = "glunet.datagen.solvers.solver:Solver", "glunet.datagen.solvers.volumes:TwoPointSolver"
    return pkgutil.resolve_name(elements if settings.uses_elements(problem) else volumes)(problem, settings)
