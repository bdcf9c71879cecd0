"""Each cell's own equations, with u and p eliminated in favour of its traces. `hybrid` has the symbols."""

import numpy as np

from glunet.datagen.solvers.cell import Cell
from glunet.datagen.solvers.elements import Coefficients
from glunet.datagen.solvers.medium import Medium

MAX_CELL_CONTRAST = 1e4  # of K⁻¹ among the points of a cell. Only one that could not be split far enough has more


class Pattern:
    """What the equations of all cells share, whatever their K.

    blocks     a basis function of V has only an x or a y component, so M splits into two blocks
    masses     for each: (entry, point), from K⁻¹ to its entries
    products   from the entries of their inverses to those of S, of G, and of the lower triangle of C M⁻¹Cᵀ
    """

    def __init__(self, cell: Cell) -> None:
        self.cell = cell
        axis_of = abs(cell.values).sum(axis=1).argmax(axis=0)
        self.blocks = [np.flatnonzero(axis_of == axis) for axis in (0, 1)]
        along = [values[:, block] for values, block in zip(cell.values, self.blocks, strict=True)]
        self.masses = [np.einsum("pi,pj->ijp", values, values).reshape(-1, len(values)) for values in along]

        # Measuring λ from its mean on the left face makes a level pressure drive exactly nothing.
        self.level = np.zeros((len(cell.outflow), 1))
        self.level[:: cell.degree] = 1
        B, C = cell.divergence, cell.outflow.copy()
        C[0] -= self.level[:, 0] @ cell.outflow
        S, G, rest = (np.hstack([np.kron(X[:, b], Y[:, b]) for b in self.blocks]) for X, Y in ((B, B), (B, C), (C, C)))
        self.products = np.vstack([S, G, rest[np.tri(len(C), dtype=bool).ravel()]])


class LocalSystems:
    """For one field. Matrices are (row, column, cell), and for K b divided by `conductance`.

    With K per cell, all cells share one such matrix.
    """

    def __init__(self, pattern: Pattern, medium: Medium) -> None:
        self.cell = cell = pattern.cell
        self.level, self.blocks, self.free = pattern.level, pattern.blocks, medium.aquifer.free.ravel()
        if medium.grid.at == "cells":
            self.K, relative = medium.K.ravel(), np.ones((len(cell.points), 1))
        else:
            resistance = cell.resistance(medium.log_K)
            self.K = 1 / resistance.max(axis=0)
            relative = np.maximum(resistance * self.K, 1 / MAX_CELL_CONTRAST)
        along_axes = np.broadcast_arrays(relative, relative / medium.aquifer.problem.arrays.anisotropy.ravel())

        size, modes, count = len(self.blocks[0]), len(cell.divergence), along_axes[0].shape[1]
        self.inverse_mass = np.empty((2, size, size, count))
        for inverse, mass, resistance in zip(self.inverse_mass, pattern.masses, along_axes, strict=True):
            np.matmul(mass, resistance, out=inverse.reshape(-1, count))
            invert(inverse)
        entries = pattern.products @ self.inverse_mass.reshape(-1, count)
        S, G, self.unit_lower = np.split(entries, [modes**2, modes * (modes + len(cell.outflow))])
        self.S, G = S.reshape(modes, modes, count), G.reshape(modes, -1, count)
        self.inverse_S = invert(self.S.copy())
        self.lift = np.einsum("ijc,jkc->ikc", self.inverse_S, G)  # S⁻¹G
        for i, row in enumerate(np.split(self.unit_lower, np.cumsum(range(1, len(cell.outflow))))):
            row -= np.einsum("qc,qjc->jc", G[:, i], self.lift[:, : i + 1])

    def update(self, thickness: np.ndarray, of_mean: np.ndarray, of_rest: np.ndarray, supply: np.ndarray) -> None:
        """With the cells' `leakage`. L is diagonal."""
        self.conductance = self.free * self.K * thickness
        self.leaky = leaky = np.flatnonzero((of_mean > 0) | (of_rest > 0) | (supply != 0))
        self.leakance, self.supply = np.outer(self.cell.squares, of_rest[leaky]), supply[leaky]
        self.leakance[0] = of_mean[leaky]
        self.leaky_S = self._of_leaky(self.S) * self.conductance[leaky]
        self.leaky_inverse = invert(self.leaky_S + np.eye(len(self.S))[..., None] * self.leakance)

    def lower(self) -> np.ndarray:
        """The lower triangles of the cells' matrices in λ, row by row.

        With P λ the pressure in a cell that does not leak, one that does gains Pᵀ S (S + L)⁻¹ L P.
        """
        lower, P = self.unit_lower * self.conductance, self._of_leaky(self.lift)
        P[0, 0] += 1
        inner = np.einsum("ijc,jkc->ikc", self.leaky_S, self.leaky_inverse) * self.leakance
        gain = np.einsum("iac,ibc->abc", P, np.einsum("ijc,jbc->ibc", inner, P))
        lower[:, self.leaky] += gain[np.tril_indices(len(gain))]
        return lower

    def respond(self, traces: np.ndarray, load: np.ndarray | None = None) -> Coefficients:
        """Each cell's u and p, given its λ and F. Without a `load`, the leaks' stages are zero too."""
        rises = traces - self.level * traces[0]
        pressure = product(self.lift, rises)
        if load is not None:
            pressure += product(self.inverse_S, load / np.where(self.free, self.conductance, 1))
        inflow = -self.leakance * pressure[:, self.leaky]
        inflow[0] += (0 if load is None else self.supply) - self.leakance[0] * traces[0, self.leaky]
        pressure[:, self.leaky] += np.einsum("ijc,jc->ic", self.leaky_inverse, inflow)
        force = self.cell.divergence.T @ pressure - self.cell.outflow.T @ rises
        velocity = np.empty_like(force)
        for inverse, block in zip(self.inverse_mass, self.blocks, strict=True):
            velocity[block] = product(inverse, force[block]) * self.conductance
        pressure[0] += traces[0]
        return Coefficients(velocity, pressure, traces)

    def power(self, velocity: np.ndarray, span: float) -> float:
        """Roughly ∫ K⁻¹ u², and no less than pressures of that span would dissipate in the tightest cell."""
        conductance = self.conductance[self.free]
        return ((velocity**2).sum(axis=0)[self.free] / conductance).sum() + conductance.min() * span**2

    def _of_leaky(self, matrices: np.ndarray) -> np.ndarray:
        return np.broadcast_to(matrices, (*matrices.shape[:2], len(self.free)))[..., self.leaky]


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
