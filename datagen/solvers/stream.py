"""Mixed finite elements by the stream-function reduction.

In two dimensions the divergence-free fields of RTCF k are exactly the curls of continuous Q k functions. So with any
u₀ that has the right divergence and no flux through the walls, u = u₀ + curl ψ, where for all φ

    (K⁻¹ curl ψ, curl φ) = −(K⁻¹ u₀, curl φ) − ⟨p_side, curl φ · n⟩.

That system is positive definite, and its solution is the saddle-point problem's own. The pressure follows by
integrating Darcy's law from cell to cell. This needs an aquifer without holes, and ∇·u in advance.
"""

from functools import cached_property, partial

import basix.ufl
import numpy as np
from dolfinx import fem

from glunet.core.grid import ALONG
from glunet.core.inactive import Aquifer
from glunet.core.problem import Problem
from glunet.datagen.solvers import mesh
from glunet.datagen.solvers.cell import tabulate
from glunet.datagen.solvers.cholesky import AssembledSystem
from glunet.datagen.solvers.elements import Coefficients, LinearSolve, MixedElements, State
from glunet.datagen.solvers.faces import Faces
from glunet.datagen.solvers.medium import Medium
from glunet.datagen.solvers.numbering import number_stream_function

# Around a tight island, the system's condition number is about the contrast times the number of cells.
MAX_CONDITION = 1e10


class StreamSolver(MixedElements):
    @staticmethod
    def suits(medium: Medium) -> bool:
        aquifer, arrays = medium.aquifer, medium.aquifer.problem.arrays
        if not aquifer.free.all() or len(aquifer.leaks.cell) or arrays.open_sides != arrays.fixed_sides:
            return False
        if arrays.unconfined.any() or (arrays.anisotropy != 1).any():
            return False
        thickness = arrays.top - arrays.bottom
        return medium.K.sum() * thickness.max() <= MAX_CONDITION * medium.K.min() * thickness.min()

    def __init__(self, problem: Problem, degree: int = 2) -> None:
        super().__init__(problem, degree)
        cell, (hx, hy) = self.cell, self.grid.spacing
        element = basix.ufl.element("Q", "quadrilateral", degree)
        _, d_dx, d_dy = tabulate(element, cell.points)
        curls = np.vstack([d_dy / hy, -d_dx / hx])
        self.curl = np.linalg.lstsq(np.vstack([*cell.velocity(cell.points)]), curls)[0]  # (V, φ), and exact

        # A cell's own unknowns come after those on its rim, and are eliminated before assembly.
        domain, order = mesh.rectangle(self.grid)
        space = fem.functionspace(domain, element)
        self.rim = 4 * degree
        dofs = space.dofmap.list[order, : self.rim].T
        unknowns = number_stream_function(problem, space.tabulate_dof_coordinates(), dofs)
        self.system = AssembledSystem.shared(unknowns, int(unknowns.max()))

        # The lower triangle of a cell's matrix, row by row, is linear in K⁻¹ at the points.
        self.curl_values = cell.values @ self.curl  # (2, point, φ)
        rows, columns = np.tril_indices(self.curl.shape[1])
        self.stiffness = np.einsum("apk,apk->kp", self.curl_values[..., rows], self.curl_values[..., columns])
        self.given = Faces.of(Aquifer.of_problem(problem), degree).given
        self.side_forcing = -(cell.outflow @ self.curl).T @ self.given

    def linear(self, medium: Medium) -> LinearSolve:
        return partial(self.solve, self.resistance(medium))

    def solve(self, resistance: np.ndarray, state: State) -> Coefficients:
        resistance = resistance / state.thickness
        velocity = self.particular + self.curl @ self.stream_function(resistance)
        pressure, traces = self.cell.darcy(resistance, velocity)
        pressure[0] = self.mean_pressure(traces[:: self.degree])
        traces[:: self.degree] += pressure[0]
        return Coefficients(velocity, pressure, traces)

    def stream_function(self, resistance: np.ndarray) -> np.ndarray:
        """The coefficients of ψ, as (φ, cell)."""
        A = self.stiffness @ resistance
        gradient = (self.particular_values * resistance).reshape(-1, resistance.shape[1])
        b = self.side_forcing - self.curl_values.reshape(len(gradient), -1).T @ gradient

        # Gaussian elimination of each cell's own unknowns. The rows are views: row[i][j] is entry (i, j), for j ≤ i.
        row = np.split(A, np.cumsum(range(1, len(b))))
        for k in reversed(range(self.rim, len(b))):
            multipliers = row[k][:k] / row[k][k]
            b[:k] -= multipliers * b[k]
            for i in range(k):
                row[i] -= multipliers[i] * row[k][: i + 1]

        self.system.assemble(A[: self.rim * (self.rim + 1) // 2])
        psi = np.empty_like(b)
        psi[: self.rim] = self.system.in_cells(self.system.solve(self.system.summed(b[: self.rim])))
        for k in range(self.rim, len(b)):
            psi[k] = (b[k] - np.einsum("sc,sc->c", row[k][:k], psi[:k])) / row[k][k]
        return psi

    def mean_pressure(self, rises: np.ndarray) -> np.ndarray:
        """Of each cell, from the rise (face, cell) between a cell's mean and each of its faces'."""
        left, right, bottom, top = rises = rises.reshape(4, *self.grid.cell_shape)
        # Up the first column, then along each row.
        steps = np.zeros(self.grid.cell_shape)
        steps[1:, 0] = np.cumsum(top[:-1, 0] - bottom[1:, 0])
        steps[:, 1:] = right[:, :-1] - left[:, 1:]
        mean = np.cumsum(steps, axis=1)

        given = self.given[:: self.degree].reshape(rises.shape)
        for side in np.flatnonzero(self.arrays.open_sides)[:1]:  # any fixed side gives the level
            along = ALONG[side]
            mean += (given[side][along] - rises[side][along] - mean[along]).mean()
        return mean.ravel()

    @cached_property
    def particular(self) -> np.ndarray:
        """Some u₀, as (V, cell), whose divergence has the moments `load` and that crosses no wall."""
        left, right, bottom, top = self.arrays.open_sides
        source = self.load[0].reshape(self.grid.cell_shape)
        # Without an open side to the left or right, spread each row's net source along it and carry that vertically.
        vertical = np.zeros_like(source)
        if not (left or right):
            vertical[:] = source.mean(axis=1, keepdims=True)
        flux_x = np.pad(np.cumsum(source - vertical, axis=1), [(0, 0), (1, 0)])
        flux_y = np.pad(np.cumsum(vertical, axis=0), [(1, 0), (0, 0)])
        if left and not right:
            flux_x -= flux_x[:, -1:]
        if bottom and not top:
            flux_y -= flux_y[-1:]
        outflow = np.zeros((4, self.degree, *source.shape))
        outflow[:, 0] = -flux_x[:, :-1], flux_x[:, 1:], -flux_y[:-1], flux_y[1:]
        return self.cell.dual @ np.vstack([outflow.reshape(-1, source.size), self.load[1:]])

    @cached_property
    def particular_values(self) -> np.ndarray:
        return self.cell.values @ self.particular
