"""Mixed finite elements by hybridisation: each cell's u and p are eliminated, and the traces λ on the faces are left.

In a cell, with B its `divergence`, C its `outflow` and L its leakance,

    M u − Bᵀp + Cᵀλ = 0   and   B u + L p = F.

With S = B M⁻¹Bᵀ and G = B M⁻¹Cᵀ, that gives p = (S + L)⁻¹(F + G λ). What leaves one cell must enter the next, which is
a positive definite system in λ. A cell adds C M⁻¹Cᵀ − Gᵀ(S + L)⁻¹G to it, and one that is not free adds nothing.
"""

import numpy as np

from glunet.core.errors import InputError
from glunet.core.problem import Problem
from glunet.datagen.solvers.cholesky import AssembledSystem
from glunet.datagen.solvers.elements import Coefficients, LinearSolve, MixedElements, State
from glunet.datagen.solvers.faces import Faces
from glunet.datagen.solvers.local_systems import LocalSystems, Pattern
from glunet.datagen.solvers.medium import Medium
from glunet.datagen.solvers.numbering import number_traces
from glunet.volumes.iteration import NO_CONVERGENCE

SHIFT = 1e-14  # of the diagonal, which keeps rounding from making a pivot negative
MILD_CONTRAST = 1e5  # below it, the factor needs no shift, and one solve is most often enough
TOLERANCE = 1e-9
MAX_ITERATIONS = 500
MAX_DRIFT = 0.2  # of a cell's thickness, beyond which an earlier factor is too poor a preconditioner


class HybridSolver(MixedElements):
    def __init__(self, problem: Problem, degree: int = 2) -> None:
        super().__init__(problem, degree)
        self.pattern = Pattern(self.cell)
        self.numbered: tuple[np.ndarray, AssembledSystem] | None = None

    def linear(self, medium: Medium) -> LinearSolve:
        faces = Faces.of(medium.aquifer, self.degree)
        if not (self.numbered and np.array_equal(self.numbered[0], faces.fixed)):  # K = 0 may take a fixed head away
            unknowns, size = number_traces(self.grid.cells, self.degree, faces.fixed)
            self.numbered = faces.fixed, AssembledSystem.shared(unknowns, size)
        return Traces(self, medium, faces, self.numbered[1])


class Traces:
    """The system in λ for one field. Each solve starts from the last, and keeps its factor while the state is near."""

    def __init__(self, elements: HybridSolver, medium: Medium, faces: Faces, system: AssembledSystem) -> None:
        self.elements, self.aquifer, self.faces, self.system = elements, medium.aquifer, faces, system
        self.cells = LocalSystems(elements.pattern, medium)
        self.load = elements.load * medium.aquifer.free.ravel()
        self.side_leakance, self.side_supply = np.zeros((2, system.size))
        if elements.arrays.open_sides != elements.arrays.fixed_sides:
            self.side_leakance = system.summed(faces.leakance)
            self.side_supply = system.summed(faces.leakance * faces.given + faces.inflow)
        self.x = np.zeros(system.size)
        self.factorised: State | None = None

    def __call__(self, state: State) -> Coefficients:
        """A permeable island in tight rock has a level that Cholesky's factor holds to few digits, or none.

        So the factor only preconditions conjugate gradients. Their residual is the water that is lost between cells,
        from a velocity that is summed step by step, since differences of the final λ would be all rounding.
        """
        system, cells = self.system, self.cells
        cells.update(state.thickness, *self.elements.leakage(self.aquifer, state))
        if fresh := not self._near(state):
            self._assemble(state)
        flow, residual = self._response()
        if fresh:
            self.x += system.solve(residual)
            flow, residual = self._response()
            if state.provisional or (self.mild and self._balanced(flow, residual)):
                return flow

        direction, previous = np.zeros(system.size), np.inf
        for _ in range(MAX_ITERATIONS):
            correction = system.solve(residual)
            if not (error := residual @ correction):
                return flow
            direction = correction + error / previous * direction
            change = cells.respond(system.in_cells(direction))
            response = self._imbalance(change, direction)
            step = -error / (direction @ response)
            for total, part in zip(flow, change, strict=True):
                total += step * part
            self.x += step * direction
            residual, previous = residual + step * response, error

            span = float(abs(flow.traces).max())
            tolerance = TOLERANCE if fresh else TOLERANCE / 100  # an old factor's step leaves more of the error
            settled = abs(correction).max() <= tolerance * span
            if state.provisional or (settled and error <= tolerance**2 * cells.power(flow.velocity, span)):
                return flow
        raise InputError(NO_CONVERGENCE)

    def _response(self) -> tuple[Coefficients, np.ndarray]:
        """The cells' flows at the present λ, and the water that is lost at each face."""
        flow = self.cells.respond(self.faces.given * self.faces.fixed + self.system.in_cells(self.x), self.load)
        return flow, self._imbalance(flow, self.x) + self.side_supply

    def _imbalance(self, flow: Coefficients, x: np.ndarray) -> np.ndarray:
        return self.system.summed(self.elements.cell.outflow @ flow.velocity) - self.springs * x

    def _balanced(self, flow: Coefficients, residual: np.ndarray) -> bool:
        """Whether all the water that is lost is a negligible share of what flows, which is about power / span."""
        span = float(abs(flow.traces).max())
        return float(abs(residual).sum()) * span <= TOLERANCE / 10 * self.cells.power(flow.velocity, span)

    def _near(self, state: State) -> bool:
        if not (self.factorised and np.array_equal(state.connected, self.factorised.connected)):
            return False
        return abs(state.thickness / self.factorised.thickness - 1).max() <= MAX_DRIFT

    def _assemble(self, state: State) -> None:
        """`springs` is what the diagonal gains: leaky sides, and a hold on traces that the problem leaves free."""
        system, self.factorised = self.system, state
        system.assemble(self.cells.lower())
        conductance = self.cells.conductance[self.cells.free]
        self.mild = conductance.max() <= MILD_CONTRAST * conductance.min()
        diagonal = system.values[system.diagonal]
        self.springs = np.where(diagonal > 0, self.side_leakance, 1.0)  # faces between inactive cells have no entry
        for region in self.aquifer.floating():
            trace = system.unknowns[0, region[self.cells.conductance[region].argmax()]]
            self.springs[trace] = diagonal[trace]
        system.values[system.diagonal] += self.springs + SHIFT * diagonal * (not self.mild)
