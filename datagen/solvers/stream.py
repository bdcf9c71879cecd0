"""Mixed finite elements by the stream-function reduction.

In two dimensions the divergence-free fields of RTCF k are exactly the curls of continuous Q k functions. So with any
u₀ that has the right divergence and no flux through the walls, u = u₀ + curl ψ, where for all φ

    (K⁻¹ curl ψ, curl φ) = −(K⁻¹ u₀, curl φ) − ⟨p_side, curl φ · n⟩.

That system is positive definite, and its solution is the saddle-point problem's own. The pressure follows by
integrating Darcy's law from cell to cell. Arrays keep the cell on their last axis, so that each step is one product.
"""

import numpy as np
from dolfinx import fem

from glunet.core.grid import ALONG
from glunet.core.problem import Problem
from glunet.datagen.solvers import mesh
from glunet.datagen.solvers.cell import Cell
from glunet.datagen.solvers.cholesky import AssembledSystem
from glunet.datagen.solvers.numbering import number_unknowns


class StreamSolver:
    """Maps a field of K to (p, ux, uy) at the nodes. `load` replaces the wells by other moments of f."""

    def __init__(self, problem: Problem, degree: int = 2, load: np.ndarray | None = None) -> None:
        self.problem = problem
        self.cell = cell = Cell(problem.grid.spacing, degree)
        self.u0 = particular_velocity(problem, cell, mesh.well_load(problem, degree) if load is None else load)

        # A cell's own unknowns come last in S, and are eliminated before assembly.
        domain, order = mesh.rectangle(problem.grid.cells, problem.grid.spacing)
        S = fem.functionspace(domain, cell.stream_element)
        self.rim = 4 * degree
        dofs = S.dofmap.list[order, : self.rim].T
        self.system = AssembledSystem(number_unknowns(problem, S.tabulate_dof_coordinates(), dofs))

        # The lower triangle of a cell's matrix, row by row, is linear in K⁻¹; so is the right-hand side.
        rows, columns = np.tril_indices(cell.curl.shape[1])
        self.stiffness = (cell.curl.T @ cell.mass @ cell.curl)[:, rows, columns].T.copy()
        self.forcing = -(cell.curl.T @ cell.mass) @ self.u0
        self.side_forcing = side_forcing(problem, cell)

        # Darcy's law tested with the bubbles gives a cell's pressure less its mean, and with `edges` the drop to each.
        constraints = np.vstack([cell.divergence[:, cell.bubbles].T, cell.mean])
        relief = cell.p_corners @ np.linalg.pinv(constraints)[:, :-1] @ cell.mass[:, cell.bubbles]
        self.drops = np.concatenate([relief, cell.edges.T @ cell.mass], axis=1)

    def __call__(self, K: np.ndarray) -> np.ndarray:
        resistance = self.resistance(K)
        u = self.velocity(resistance)
        corners = np.concatenate([self.pressure(resistance, u), self.cell.u_corners @ u])
        return mesh.node_means(corners, self.problem)

    def resistance(self, K: np.ndarray) -> np.ndarray:
        """K⁻¹ as (quadrature point, cell)."""
        if self.problem.grid.at == "cells":
            return np.tile(1 / K.ravel().astype(float), (len(self.cell.mass), 1))
        return np.exp(-self.cell.bilinear @ mesh.corner_values(np.log(K, dtype=float)))

    def velocity(self, resistance: np.ndarray) -> np.ndarray:
        """The coefficients of u, as (V, cell)."""
        A = self.stiffness @ resistance
        b = np.einsum("qsc,qc->sc", self.forcing, resistance) + self.side_forcing
        row = [A[i * (i + 1) // 2 :][: i + 1] for i in range(len(b))]  # views: row[i][j] is entry (i, j), j ≤ i
        for k in reversed(range(self.rim, len(b))):
            multipliers = row[k][:k] / row[k][k]
            b[:k] -= multipliers * b[k]
            for i in range(k):
                row[i] -= multipliers[i] * row[k][: i + 1]

        psi = np.empty_like(b)
        psi[: self.rim] = self.system.solve(A[: self.rim * (self.rim + 1) // 2], b[: self.rim])
        for k in range(self.rim, len(b)):
            psi[k] = (b[k] - np.einsum("sc,sc->c", row[k][:k], psi[:k])) / row[k][k]
        return self.u0 + self.cell.curl @ psi

    def pressure(self, resistance: np.ndarray, u: np.ndarray) -> np.ndarray:
        """p as (corner, cell)."""
        nx, ny = self.problem.grid.cells
        drops = np.zeros((8, nx * ny))
        for share, weight in zip(self.drops, resistance, strict=True):
            drops += weight * (share @ u)
        left, right, bottom, top = drops[4:].reshape(4, ny, nx)

        # Cell means: up the first column, then along each row.
        steps = np.zeros((ny, nx))
        steps[1:, 0] = np.cumsum(top[:-1, 0] + bottom[1:, 0])
        steps[:, 1:] = right[:, :-1] + left[:, 1:]
        mean = -np.cumsum(steps, axis=1)

        to_edge = left, -right, bottom, -top
        offsets = [
            p - (mean + rise)[along].mean()
            for p, rise, along in zip(
                tuple(
                    v[0] if o else None
                    for v, o in zip(self.problem.arrays.side_pressure, self.problem.arrays.open_sides, strict=True)
                ),
                to_edge,
                ALONG,
                strict=True,
            )
            if p is not None
        ]
        return drops[:4] + mean.ravel() + (np.mean(offsets) if offsets else -mean.mean())


def particular_velocity(problem: Problem, cell: Cell, load: np.ndarray) -> np.ndarray:
    """Some u₀, as (V, cell), whose divergence has the moments `load` and that crosses no wall."""
    nx, ny = problem.grid.cells
    left, right, bottom, top = (
        p is not None
        for p in tuple(
            v[0] if o else None for v, o in zip(problem.arrays.side_pressure, problem.arrays.open_sides, strict=True)
        )
    )
    source = load.sum(axis=0).reshape(ny, nx)  # the pressure basis sums to one
    # Without an open side to the left or right, spread each row's net source along it and carry that vertically.
    vertical = np.zeros_like(source) if left or right else np.tile(source.mean(axis=1, keepdims=True), nx)
    qx = np.pad(np.cumsum(source - vertical, axis=1), [(0, 0), (1, 0)])
    qy = np.pad(np.cumsum(vertical, axis=0), [(1, 0), (0, 0)])
    if left and not right:
        qx -= qx[:, -1:]
    if bottom and not top:
        qy -= qy[-1:]
    u = cell.edges @ np.stack([qx[:, :-1], qx[:, 1:], qy[:-1], qy[1:]]).reshape(4, -1)
    u[cell.bubbles] += np.linalg.pinv(cell.divergence[:, cell.bubbles], rtol=1e-10) @ (load - cell.divergence @ u)
    return u


def side_forcing(problem: Problem, cell: Cell) -> np.ndarray:
    """−⟨p_side, curl φ · n⟩ as (S, cell). The flux of curl φ through an edge is the rise of φ along it."""
    nx, ny = problem.grid.cells
    forcing = np.zeros((cell.curl.shape[1], ny, nx))
    anticlockwise = (2, 0), (1, 3), (0, 1), (3, 2)  # the corners at which each side's edge starts and ends
    for p, along, (start, end) in zip(
        tuple(
            v[0] if o else None for v, o in zip(problem.arrays.side_pressure, problem.arrays.open_sides, strict=True)
        ),
        ALONG,
        anticlockwise,
        strict=True,
    ):
        if p is not None:
            forcing[start][along] += p - problem.arrays.datum
            forcing[end][along] -= p - problem.arrays.datum
    return forcing.reshape(len(forcing), -1)
