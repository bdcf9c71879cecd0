"""Mixed finite elements as a textbook has them: the saddle-point system in UFL, factorised by MUMPS.

This is the reference for `stream` and `hybrid`.
"""

import math
import tempfile
from functools import partial

import basix.ufl
import numpy as np
import ufl
from dolfinx import fem
from dolfinx.fem import petsc
from petsc4py import PETSc

from glunet.core.problem import Problem
from glunet.datagen.solvers import mesh
from glunet.datagen.solvers.cell import corner_values, tabulate, velocity_element
from glunet.datagen.solvers.elements import Coefficients, LinearSolve, MixedElements, State
from glunet.datagen.solvers.faces import Faces
from glunet.datagen.solvers.medium import Medium

NORMALS = (-1, 0), (1, 0), (0, -1), (0, 1)  # of the sides


class SaddleSolver(MixedElements):
    def __init__(self, problem: Problem, degree: int = 2) -> None:
        super().__init__(problem, degree)
        domain, self.order = mesh.rectangle(self.grid)
        pressure_element = basix.ufl.element("DQ", "quadrilateral", degree - 1)
        # Where a leak is connected and not levelled, or the reverse, what it takes for that is an unknown too.
        taken = [basix.ufl.element("DQ", "quadrilateral", 0)] * int(np.isfinite(self.arrays.leaks.bed).any())
        W = fem.functionspace(domain, basix.ufl.mixed_element([velocity_element(degree), pressure_element, *taken]))
        self.solution, self.b, self.known = (fem.Function(W) for _ in range(3))
        self.u_dofs, self.p_dofs, *self.r_dofs = (W.sub(i).dofmap.list[self.order].T for i in range(W.num_sub_spaces))

        def coefficient(element: tuple[str, int]) -> fem.Function:
            return fem.Function(fem.functionspace(domain, element))

        self.log_K = coefficient(("Q", 1) if self.grid.at == "nodes" else ("DQ", 0))
        self.rx, self.ry = coefficient(("DQ", 0)), coefficient(("DQ", 0))  # 1/b and 1/(b Ky/Kx) in the free cells
        self.c, self.c_mean = coefficient(("DQ", 0)), coefficient(("DQ", 0))
        self.scale = fem.Constant(domain, 1.0)

        (u, p, *r), (v, q, *s), n = ufl.TrialFunctions(W), ufl.TestFunctions(W), ufl.FacetNormal(domain)
        dx = ufl.dx(degree=2 * degree + 1)
        darcy = ufl.exp(-self.log_K) * (self.rx * u[0] * v[0] + self.ry * u[1] * v[1])
        a = (darcy - p * ufl.div(v) - q * ufl.div(u)) * dx
        if len(self.arrays.leaks.cell):  # rivers and drains
            a -= self.c * p * q * dx
        if taken:  # r = c_mean × the cell's mean of p
            a += (r[0] * s[0] / self.c_mean - r[0] * q - p * s[0]) * dx
        for normal, conductance in zip(NORMALS, self.arrays.side_conductance, strict=True):
            if 0 < conductance < math.inf:  # on a leaky side, p = stage + u·n / conductance
                on_side = ufl.max_value(ufl.dot(n, ufl.as_vector(normal)), 0)
                a += on_side * self.scale / conductance * ufl.dot(u, n) * ufl.dot(v, n) * ufl.ds(degree=2 * degree)
        # The compiler gets a cache of its own, since a killed run would leave the shared one locked.
        with tempfile.TemporaryDirectory() as cache:
            self.a = fem.form(a, jit_options={"cache_dir": cache, "cffi_extra_compile_args": ["-O3", "-march=native"]})

        # From dolfinx's bases to those of `Cell`. A face may run against its cell, which flips signs.
        signs = np.ones(self.u_dofs.size)
        domain.topology.create_entity_permutations()
        W.sub(0).element.T_apply(signs, domain.topology.get_cell_permutation_info()[self.order], 1)
        self.signs = signs.reshape(len(self.order), -1).T
        points = self.cell.points
        self.to_legendre = np.linalg.lstsq(self.cell.pressure(points), tabulate(pressure_element, points)[0])[0]
        self.on_face = abs(self.cell.outflow).reshape(4, degree, -1).sum(axis=1) > 1e-9  # (face, V)

        self.A = petsc.create_matrix(self.a)
        self.ksp = PETSc.KSP().create(domain.comm)
        self.ksp.setOperators(self.A)
        self.ksp.setType("preonly")
        self.ksp.setErrorIfNotConverged(True)
        self.ksp.getPC().setType("cholesky")  # LDLᵀ with pivoting: the system is symmetric but indefinite
        self.ksp.getPC().setFactorSolverType("mumps")

    def linear(self, medium: Medium) -> LinearSolve:
        return partial(self.solve, medium)

    def solve(self, medium: Medium, state: State) -> Coefficients:
        aquifer, faces = medium.aquifer, Faces.of(medium.aquifer, self.degree)
        free = aquifer.free.ravel()
        of_mean, of_rest, supply = self.leakage(aquifer, state)
        # Solve for K b / scale and p × scale: pivoting copes with any unit only if the blocks stay balanced.
        self.scale.value = scale = np.exp(medium.log_K.mean() + np.log(state.thickness[free]).mean())
        log_K = medium.log_K - np.log(scale)
        self._fill(self.log_K, corner_values(log_K) if self.grid.at == "nodes" else log_K.ravel())
        self._fill(self.rx, rx := free / state.thickness)
        self._fill(self.ry, ry := rx / self.arrays.anisotropy.ravel())
        area = scale * math.prod(self.grid.spacing)
        self._fill(self.c, of_rest / area)
        self._fill(self.c_mean, np.where(of_mean != of_rest, (of_mean - of_rest) / area, 1))

        load = self.load * free
        load[0] += supply
        b = self.b.x.array
        b[:] = self._summed(-scale * self.cell.outflow.T @ faces.given * free)
        b[self.p_dofs] = -self.to_legendre.T @ load
        self.known.x.array[:] = self._summed(-self.cell.dual[:, : len(faces.inflow)] @ faces.inflow)
        condition = fem.dirichletbc(self.known, self._known_dofs(medium, faces, of_mean != of_rest))
        if faces.inflow.any():
            petsc.apply_lifting(self.b.x.petsc_vec, [self.a], [[condition]])  # type: ignore[list-item]
        condition.set(b)

        self.A.zeroEntries()
        petsc.assemble_matrix(self.A, self.a, bcs=[condition])  # type: ignore[misc, arg-type]
        self.A.assemble()
        self.ksp.solve(self.b.x.petsc_vec, self.solution.x.petsc_vec)

        velocity = self.signs * self.solution.x.array[self.u_dofs] * free
        pressure = self.to_legendre @ self.solution.x.array[self.p_dofs] / scale
        _, traces = self.cell.darcy(self.resistance(medium) * np.array([rx, ry])[:, None], velocity)
        traces[:: self.degree] += pressure[0]
        return Coefficients(velocity, pressure, traces)

    def _known_dofs(self, medium: Medium, faces: Faces, has_r: np.ndarray) -> np.ndarray:
        """The flow is known through each face that neither joins two free cells nor has a pressure beyond it."""
        free, size = medium.aquifer.free.ravel(), len(self.b.x.array)
        held = self.on_face.T @ (faces.fixed | (faces.leakance > 0))[:: self.degree]
        needs_one = held | ~self.on_face.any(axis=0)[:, None]  # and a cell's inner unknowns need only that cell
        unknown = np.bincount(self.u_dofs.ravel(), (free * (1 + needs_one)).ravel(), size) >= 2
        unknown[self.p_dofs[:, free]] = True
        for dofs in self.r_dofs:
            unknown[dofs[:, has_r]] = True
        unknown[self.p_dofs[0, [region[0] for region in medium.aquifer.floating()]]] = False  # or its level is free
        return np.flatnonzero(~unknown).astype(np.int32)

    def _fill(self, function: fem.Function, values: np.ndarray) -> None:
        function.x.array[function.function_space.dofmap.list[self.order].T] = values

    def _summed(self, values: np.ndarray) -> np.ndarray:
        """From (V, cell) to dolfinx's vector."""
        return np.bincount(self.u_dofs.ravel(), (self.signs * values).ravel(), len(self.b.x.array))
