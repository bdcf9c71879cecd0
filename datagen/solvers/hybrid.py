"""Mixed finite elements by hybridisation: each cell's u and p are eliminated, and the traces λ on the faces are left.

In a cell, with B its `divergence` and C its `outflow`,

    M u − Bᵀp + Cᵀλ = 0   and   B u = F.

With S = B M⁻¹Bᵀ and G = B M⁻¹Cᵀ, that gives p = S⁻¹(F + G λ). What leaves one cell must enter the next, which is a
positive definite system in λ. A cell adds C M⁻¹Cᵀ − GᵀS⁻¹G to it, and an inactive cell nothing.
"""

import numpy as np

from glunet.core.errors import InputError
from glunet.core.problem import Problem
from glunet.datagen.solvers.cell import Cell
from glunet.datagen.solvers.cholesky import AssembledSystem
from glunet.datagen.solvers.elements import Coefficients, Medium, MixedElements
from glunet.datagen.solvers.numbering import number_traces

MAX_CELL_CONTRAST = 1e4  # of K⁻¹ among the points of a cell. Only one that could not be split far enough has more
SHIFT = 1e-14  # of the diagonal, which keeps rounding from making a pivot negative
TOLERANCE = 1e-9
MAX_ITERATIONS = 500


class HybridSolver(MixedElements):
    def __init__(self, problem: Problem, degree: int = 2) -> None:
        super().__init__(problem, degree)
        self.system = AssembledSystem(*number_traces(self.grid.cells, degree, self.fixed))

    def __call__(self, medium: Medium) -> Coefficients:
        """A permeable island in tight rock has a level that Cholesky's factor holds to few digits, or none.

        So the factor only preconditions conjugate gradients. Their residual is the water that is lost between cells,
        from a velocity that is summed step by step, since differences of the final λ would be all rounding.
        """
        system, resistance = self.system, self.resistance(medium)
        if self.grid.at == "cells":  # every cell's matrices are then multiples of one
            resistance = resistance[:1]
        cells = LocalSystems(self.cell, resistance, medium.aquifer.active.ravel())
        springs = self._assemble(cells, medium)

        def imbalance(state: Coefficients, x: np.ndarray) -> np.ndarray:
            return system.summed(self.cell.outflow @ state.velocity) - springs * x

        x = system.solve(imbalance(cells.respond(self.given, self.load), np.zeros(system.size)))
        state = cells.respond(self.given + system.in_cells(x), self.load)
        residual = imbalance(state, x)
        direction, previous = np.zeros(system.size), np.inf
        for _ in range(MAX_ITERATIONS):
            correction = system.solve(residual)
            if not (error := residual @ correction):
                return state
            direction = correction + error / previous * direction
            change = cells.respond(system.in_cells(direction), 0.0)
            response = imbalance(change, direction)
            step = -error / (direction @ response)
            for total, part in zip(state, change, strict=True):
                total += step * part
            residual, previous = residual + step * response, error

            span = float(abs(state.traces).max())
            if abs(correction).max() <= TOLERANCE * span and error <= TOLERANCE**2 * cells.power(state.velocity, span):
                return state
        raise InputError("The solve did not converge. Lower the contrast of K, or write 0 for impermeable cells.")

    def _assemble(self, cells: "LocalSystems", medium: Medium) -> np.ndarray:
        """Returns what it adds to the diagonal, to hold at zero the traces that the problem leaves free."""
        system = self.system
        system.assemble(cells.lower)
        del cells.lower  # the factor needs the room
        diagonal = system.values[system.diagonal]
        springs = np.where(diagonal > 0, 0.0, 1.0)  # faces between inactive cells
        for region in medium.aquifer.floating():
            trace = system.unknowns[0, region[cells.conductance[region].argmax()]]
            springs[trace] = diagonal[trace]
        system.values[system.diagonal] += springs + SHIFT * diagonal
        return springs


class LocalSystems:
    """The cells' own equations for one field. Matrices are (row, column, cell), for K divided by `conductance`."""

    def __init__(self, cell: Cell, resistance: np.ndarray, active: np.ndarray) -> None:
        self.cell, self.active = cell, active
        largest = resistance.max(axis=0)
        self.conductance = active / largest
        relative = np.ones((len(cell.points), 1))
        if len(resistance) > 1:
            relative = np.maximum(resistance / largest, 1 / MAX_CELL_CONTRAST)

        # Measuring λ from its mean on the left face makes a level pressure drive exactly nothing.
        self.level = np.zeros((len(cell.outflow), 1))
        self.level[:: cell.degree] = 1
        outflow = cell.outflow.copy()
        outflow[0] -= self.level[:, 0] @ cell.outflow
        constraints = np.vstack([cell.divergence, outflow])

        # A basis function of V has only an x or a y component, so M splits into two blocks.
        axis_of = abs(cell.values).sum(axis=1).argmax(axis=0)
        self.blocks = [np.flatnonzero(axis_of == axis) for axis in (0, 1)]
        self.inverse_mass, schur = [], np.zeros((len(constraints) ** 2, relative.shape[1]))
        for values, block in zip(cell.values, self.blocks, strict=True):
            mass = np.einsum("pi,pj->ijp", values[:, block], values[:, block]) @ relative
            self.inverse_mass.append(inverse := invert(mass))
            schur += np.kron(constraints[:, block], constraints[:, block]) @ inverse.reshape(len(block) ** 2, -1)
        matrix = schur.reshape(len(constraints), len(constraints), -1)
        modes = len(cell.divergence)
        S, G, rest = matrix[:modes, :modes], matrix[:modes, modes:], matrix[modes:, modes:]
        self.inverse_S = invert(S.copy())
        self.lift = np.einsum("ijc,jkc->ikc", self.inverse_S, G)  # S⁻¹G

        # The lower triangles of the cells' matrices in λ, row by row.
        rows = [rest[i, : i + 1] - np.einsum("qc,qjc->jc", G[:, i], self.lift[:, : i + 1]) for i in range(len(rest))]
        self.lower = np.vstack(rows) * self.conductance

    def respond(self, traces: np.ndarray, load: np.ndarray | float) -> Coefficients:
        """Each cell's u and p, given its λ and F."""
        rises = traces - self.level * traces[0]
        pressure = product(self.lift, rises)
        if isinstance(load, np.ndarray):
            pressure += product(self.inverse_S, load / np.where(self.active, self.conductance, 1))
        force = self.cell.divergence.T @ pressure - self.cell.outflow.T @ rises
        velocity = np.empty_like(force)
        for inverse, block in zip(self.inverse_mass, self.blocks, strict=True):
            velocity[block] = product(inverse, force[block]) * self.conductance
        pressure[0] += traces[0]
        return Coefficients(velocity, pressure, traces)

    def power(self, velocity: np.ndarray, span: float) -> float:
        """Roughly ∫ K⁻¹ u², and no less than pressures of that span would dissipate in the tightest cell."""
        conductance = self.conductance[self.active]
        return ((velocity**2).sum(axis=0)[self.active] / conductance).sum() + conductance.min() * span**2


def product(matrices: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """Each cell's matrix, or one for all, times its vector."""
    return matrices[..., 0] @ vectors if matrices.shape[2] == 1 else np.einsum("ijc,jc->ic", matrices, vectors)


def invert(A: np.ndarray) -> np.ndarray:
    """Positive definite matrices (row, column, cell), in place, by Gauss and Jordan: too small for LAPACK."""
    for k in range(len(A)):
        pivot = A[k, k].copy()
        A[k, k] = 1
        A[k] /= pivot
        for i in range(len(A)):
            if i != k:
                multiplier = A[i, k].copy()
                A[i, k] = 0
                A[i] -= multiplier * A[k]
    return A
