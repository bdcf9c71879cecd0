"""Mixed finite elements as a textbook has them: the saddle-point system in UFL, factorised by MUMPS.

This is the reference for `stream` and `hybrid`.
"""

import tempfile

import basix.ufl
import numpy as np
import ufl
from dolfinx import fem
from dolfinx.fem import petsc
from petsc4py import PETSc

from glunet.core.problem import Problem
from glunet.datagen.solvers import mesh
from glunet.datagen.solvers.cell import corner_values, tabulate, velocity_element
from glunet.datagen.solvers.elements import Coefficients, Medium, MixedElements


class SaddleSolver(MixedElements):
    def __init__(self, problem: Problem, degree: int = 2) -> None:
        super().__init__(problem, degree)
        domain, order = mesh.rectangle(self.grid)
        pressure_element = basix.ufl.element("DQ", "quadrilateral", degree - 1)
        W = fem.functionspace(domain, basix.ufl.mixed_element([velocity_element(degree), pressure_element]))
        G = fem.functionspace(domain, ("Q", 1) if self.grid.at == "nodes" else ("DQ", 0))
        self.log_K, self.solution, self.b, self.zero = fem.Function(G), *(fem.Function(W) for _ in range(3))
        self.K_dofs, self.u_dofs, self.p_dofs = (space.dofmap.list[order].T for space in (G, W.sub(0), W.sub(1)))

        (u, p), (v, q) = ufl.TrialFunctions(W), ufl.TestFunctions(W)
        dx = ufl.dx(degree=2 * degree + 1)
        a = (ufl.exp(-self.log_K) * ufl.dot(u, v) - p * ufl.div(v) - q * ufl.div(u)) * dx
        # The compiler gets a cache of its own, since a killed run would leave the shared one locked.
        with tempfile.TemporaryDirectory() as cache:
            self.a = fem.form(a, jit_options={"cache_dir": cache, "cffi_extra_compile_args": ["-O3", "-march=native"]})

        # From dolfinx's bases to those of `Cell`. A face may run against its cell, which flips signs.
        signs = np.ones(self.u_dofs.size)
        domain.topology.create_entity_permutations()
        W.sub(0).element.T_apply(signs, domain.topology.get_cell_permutation_info()[order], 1)
        self.signs = signs.reshape(len(order), -1).T
        points = self.cell.points
        self.to_legendre = np.linalg.lstsq(self.cell.pressure(points), tabulate(pressure_element, points)[0])[0]

        # No water crosses a face of the boundary whose pressure is not given.
        self.on_face = abs(self.cell.outflow).reshape(4, degree, -1).sum(axis=1) > 1e-9  # (face, V)
        self.side_dofs = np.unique(self.u_dofs[self.on_face.T @ self.fixed[::degree]])
        shared = np.bincount(self.u_dofs[self.on_face.any(axis=0)].ravel())
        self.walls = np.setdiff1d(np.flatnonzero(shared == 1), self.side_dofs)

        self.A = petsc.create_matrix(self.a)
        self.ksp = PETSc.KSP().create(domain.comm)
        self.ksp.setOperators(self.A)
        self.ksp.setType("preonly")
        self.ksp.setErrorIfNotConverged(True)
        self.ksp.getPC().setType("cholesky")  # LDLᵀ with pivoting: the system is symmetric but indefinite
        self.ksp.getPC().setFactorSolverType("mumps")

    def __call__(self, medium: Medium) -> Coefficients:
        # Solve for K / scale and p × scale: pivoting copes with any unit of K only if the blocks stay balanced.
        log_K = medium.log_K - medium.log_K.mean()
        scale = np.exp(medium.log_K.mean())
        self.log_K.x.array[self.K_dofs] = corner_values(log_K) if self.grid.at == "nodes" else log_K.ravel()
        b = self.b.x.array
        sides = -scale * self.signs * (self.cell.outflow.T @ self.given)
        b[:] = np.bincount(self.u_dofs.ravel(), sides.ravel(), len(b))
        b[self.p_dofs] = -self.to_legendre.T @ self.load

        inactive = ~medium.aquifer.active.ravel()
        anchors = [region[0] for region in medium.aquifer.floating()]  # elsewhere the level would be free
        parts = self.walls, self.u_dofs[:, inactive], self.p_dofs[:, inactive], self.p_dofs[0, anchors]
        zero = np.unique(np.concatenate(parts, axis=None)).astype(np.int32)
        b[zero] = 0

        self.A.zeroEntries()
        petsc.assemble_matrix(self.A, self.a, bcs=[fem.dirichletbc(self.zero, zero)])  # type: ignore[misc, arg-type]
        self.A.assemble()
        self.ksp.solve(self.b.x.petsc_vec, self.solution.x.petsc_vec)

        velocity = self.signs * self.solution.x.array[self.u_dofs]
        pressure = self.to_legendre @ self.solution.x.array[self.p_dofs] / scale
        _, traces = self.cell.darcy(self.resistance(medium), velocity)
        traces[:: self.degree] += pressure[0]
        return Coefficients(velocity, pressure, traces)
