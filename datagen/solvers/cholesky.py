"""A positive definite system that is given cell by cell, assembled by one product and factorised by CHOLMOD."""

import hashlib
import threading
from typing import ClassVar
from weakref import WeakValueDictionary

import numpy as np
import scipy.sparse as sp
from petsc4py import PETSc


class AssembledSystem:
    """`unknowns` is (local index, cell), already in elimination order. The number `size` marks values fixed at zero.

    CHOLMOD is reached through PETSc, which keeps the factor supernodal from one field to the next. scikit-sparse 0.5
    turns it simplicial after the first, and is then more than twice as slow.
    """

    in_use: ClassVar["WeakValueDictionary[object, AssembledSystem]"] = WeakValueDictionary()

    @classmethod
    def shared(cls, unknowns: np.ndarray, size: int) -> "AssembledSystem":
        """One for all of a thread's solvers. Where only the wells' rates differ, they then share each factor too."""
        key = threading.get_ident(), hashlib.sha256(unknowns.tobytes()).digest(), unknowns.shape, size
        system = cls.in_use[key] = cls.in_use.get(key) or cls(unknowns, size)
        return system

    def __init__(self, unknowns: np.ndarray, size: int) -> None:
        self.unknowns, self.size = unknowns, size
        a, b = np.tril_indices(len(unknowns))
        rows, columns = np.minimum(unknowns[a], unknowns[b]), np.maximum(unknowns[a], unknowns[b])
        kept = np.flatnonzero(columns < size)
        # Where two of a cell's values are one unknown, their entry and its transpose both land on the diagonal.
        weight = 1.0 + ((rows == columns) & (a != b)[:, None]).ravel()[kept]
        keys, slot = np.unique((rows * size + columns).ravel()[kept], return_inverse=True)
        self.assembly = sp.csr_array((weight, np.array([slot, kept], np.int32)), shape=(len(keys), rows.size))

        # PETSc reads the upper triangle in place from these arrays.
        starts = np.searchsorted(keys, np.arange(size + 1) * size).astype(PETSc.IntType)
        self.values, self.diagonal = np.zeros(len(keys)), starts[:-1]
        self.factorised, self.assembled = np.zeros(len(keys)), False
        self.matrix = PETSc.Mat().createAIJWithArrays(
            size, (starts, (keys % size).astype(PETSc.IntType), self.values), comm=PETSc.COMM_SELF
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

    def assemble(self, lower: np.ndarray) -> None:
        """`lower` holds each cell's lower triangle, row by row. The next `solve` factorises any new `values`."""
        self.values[:] = self.assembly @ lower.ravel()
        self.assembled = True

    def solve(self, b: np.ndarray) -> np.ndarray:
        if self.assembled and not np.array_equal(self.values, self.factorised):
            self.factorised[:] = self.values
            self.matrix.stateIncrease()
        self.assembled = False
        self.b.array = b
        self.ksp.solve(self.b, self.x)
        return self.x.array_r.copy()

    def summed(self, local: np.ndarray) -> np.ndarray:
        """From the cells' values, shaped like `unknowns`, to their sum at each unknown."""
        return np.bincount(self.unknowns.ravel(), local.ravel(), self.size + 1)[:-1]

    def in_cells(self, x: np.ndarray) -> np.ndarray:
        """The transpose of `summed`."""
        return np.append(x, 0.0)[self.unknowns]
