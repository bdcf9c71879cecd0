"""A positive definite system that is given cell by cell, assembled by one product and factorised by CHOLMOD."""

import numpy as np
import scipy.sparse as sp
from petsc4py import PETSc


class AssembledSystem:
    """`unknowns` is (local index, cell), already in elimination order. Its largest number marks values fixed at zero.

    CHOLMOD is reached through PETSc, which keeps the factor supernodal from one field to the next. scikit-sparse 0.5
    turns it simplicial after the first, and is then more than twice as slow.
    """

    def __init__(self, unknowns: np.ndarray) -> None:
        self.unknowns, n = unknowns, int(unknowns.max())
        a, b = np.tril_indices(len(unknowns))
        i, j = np.minimum(unknowns[a], unknowns[b]), np.maximum(unknowns[a], unknowns[b])
        kept = np.flatnonzero(j < n)
        # Where two of a cell's values are one unknown, their entry and its transpose both land on the diagonal.
        weight = 1.0 + ((i == j) & (a != b)[:, None]).ravel()[kept]
        keys, slot = np.unique((i * n + j).ravel()[kept], return_inverse=True)
        self.scatter = sp.csr_array((weight, np.array([slot, kept], np.int32)), shape=(len(keys), i.size))

        # PETSc reads the upper triangle in place from these arrays.
        starts = np.searchsorted(keys, np.arange(n + 1) * n).astype(PETSc.IntType)
        self.values = np.zeros(len(keys))
        self.matrix = PETSc.Mat().createAIJWithArrays(
            n, (starts, (keys % n).astype(PETSc.IntType), self.values), comm=PETSc.COMM_SELF
        )
        self.matrix.setOption(PETSc.Mat.Option.SPD, True)
        self.x, self.b = self.matrix.createVecs()

        self.ksp = PETSc.KSP().create(PETSc.COMM_SELF)
        self.ksp.setOperators(self.matrix)
        self.ksp.setType("preonly")
        self.ksp.setErrorIfNotConverged(True)
        factor = self.ksp.getPC()
        factor.setType("cholesky")
        factor.setFactorSolverType("cholmod")
        factor.setFactorOrdering("natural")

    def solve(self, lower: np.ndarray, b: np.ndarray) -> np.ndarray:
        """`lower` holds each cell's lower triangle, row by row. `b` and the result are shaped like `unknowns`."""
        self.values[:] = self.scatter @ lower.ravel()
        self.matrix.stateIncrease()
        self.b.array = np.bincount(self.unknowns.ravel(), b.ravel())[:-1]
        self.ksp.solve(self.b, self.x)
        return np.append(self.x.array_r, 0.0)[self.unknowns]
