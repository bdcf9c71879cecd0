"""Mixed finite elements as a textbook has them: the saddle-point system, factorised by MUMPS.

Find (u, p) with (K⁻¹u, v) − (p, ∇·v) = −⟨p_side, v·n⟩ and (∇·u, q) = (f, q). This is the reference for `stream`.
"""

import basix.ufl
import numpy as np
import ufl
from dolfinx import fem
from dolfinx import mesh as dmesh
from dolfinx.fem import petsc
from petsc4py import PETSc

from glunet.core.problem import Problem
from glunet.datagen.solvers import mesh


class SaddleSolver:
    """Maps a field of K to (p, ux, uy) at the nodes. `load` replaces the wells by other moments of f."""

    def __init__(self, problem: Problem, degree: int = 2, load: np.ndarray | None = None) -> None:
        self.problem = problem
        domain, order = mesh.rectangle(problem.grid.cells, problem.grid.spacing)
        W = fem.functionspace(
            domain, basix.ufl.mixed_element([mesh.velocity_element(degree), mesh.pressure_element(degree)])
        )
        G = fem.functionspace(domain, ("Q", 1) if problem.grid.at == "nodes" else ("DQ", 0))
        self.g, self.g_dofs, self.w = fem.Function(G), G.dofmap.list[order].T, fem.Function(W)
        self.p_dofs = W.sub(1).dofmap.list[order].T

        (u, p), (v, q), (uh, ph) = ufl.TrialFunctions(W), ufl.TestFunctions(W), ufl.split(self.w)
        dx, n = ufl.dx(degree=2 * degree + 1), ufl.FacetNormal(domain)
        a = (ufl.exp(-self.g) * ufl.dot(u, v) - p * ufl.div(v) - q * ufl.div(u)) * dx
        with mesh.jit(optimise=True) as options:
            self.a = fem.form(a, jit_options=options)
            self.values = fem.Expression(ufl.as_vector([ph, uh[0], uh[1]]), mesh.CORNERS, jit_options=options)
            outflow = fem.assemble_vector(fem.form(ufl.dot(v, n) * ufl.ds, jit_options=options)).array

        self.b, self.wells, self.heads = fem.Function(W), np.zeros_like(outflow), np.zeros_like(outflow)
        self.wells[self.p_dofs] = -(mesh.well_load(problem, degree) if load is None else load)
        # A closed domain leaves the pressure free up to a constant: pin one value, and shift afterwards.
        zero = [self.p_dofs[0, :1]] if problem.arrays.closed else []
        for side, pressure in enumerate(
            tuple(
                v[0] if o else None
                for v, o in zip(problem.arrays.side_pressure, problem.arrays.open_sides, strict=True)
            )
        ):
            dofs = fem.locate_dofs_topological(W.sub(0), 1, side_facets(domain, problem, side))
            if pressure is None:
                zero.append(dofs)
            else:
                self.heads[dofs] = -(pressure - problem.arrays.datum) * outflow[dofs]
        pinned = np.sort(np.concatenate([np.empty(0, np.int32), *zero]))
        self.wells[pinned] = 0
        self.bcs = [fem.dirichletbc(fem.Function(W), pinned)]

        self.A = petsc.create_matrix(self.a)
        self.ksp = PETSc.KSP().create(domain.comm)
        self.ksp.setOperators(self.A)
        self.ksp.setType("preonly")
        self.ksp.setErrorIfNotConverged(True)
        self.ksp.getPC().setType("cholesky")  # LDLᵀ with pivoting: the system is symmetric but indefinite
        self.ksp.getPC().setFactorSolverType("mumps")

        self.domain, self.order = domain, order.astype(np.int32)
        points, weights = mesh.quadrature(degree)
        self.p_mean = weights @ mesh.tabulate(mesh.pressure_element(degree), points)

    def __call__(self, K: np.ndarray) -> np.ndarray:
        # Solve for K / scale and p × scale: pivoting copes with any unit of K only if the blocks stay balanced.
        g = np.log(K, dtype=float)
        scale = np.exp(g.mean())
        self.g.x.array[self.g_dofs] = (
            mesh.corner_values(g) if self.problem.grid.at == "nodes" else g.ravel()
        ) - g.mean()
        self.b.x.array[:] = self.wells + scale * self.heads

        self.A.zeroEntries()
        petsc.assemble_matrix(self.A, self.a, bcs=self.bcs)  # type: ignore[misc, arg-type]
        self.A.assemble()
        self.ksp.solve(self.b.x.petsc_vec, self.w.x.petsc_vec)

        if self.problem.arrays.closed:
            self.w.x.array[self.p_dofs] -= (self.p_mean @ self.w.x.array[self.p_dofs]).mean()
        output = mesh.node_means(self.values.eval(self.domain, self.order).T, self.problem)
        output[0] = output[0] / scale + self.problem.arrays.datum
        return output


def side_facets(domain: dmesh.Mesh, problem: Problem, side: int) -> np.ndarray:
    axis, end = divmod(side, 2)
    distance = problem.grid.spacing[axis] / 2
    return dmesh.locate_entities_boundary(domain, 1, lambda x: abs(x[axis] - end * problem.grid.size[axis]) < distance)
