"""The matrices of one cell. All cells of a grid are alike, so dolfinx assembles these once."""

from functools import cache
from typing import Any

import basix.ufl
import numpy as np
import ufl
from dolfinx import fem
from mpi4py import MPI

from glunet.datagen.solvers import mesh


class Cell:
    """Local operators between V (velocity, RTCF k), Q (pressure, DQ k − 1) and S (stream function, Q k).

    mass        (point, V, V)   the share of each quadrature point in ∫ K⁻¹ u·v, for K = 1
    divergence  (Q, V)          ∫ q ∇·v
    curl        (V, S)          curl φ = (∂φ/∂y, −∂φ/∂x), which lies in V exactly
    edges       (V, 4)          lowest-order fields with unit flux along +x or +y through the left, right, bottom, top
    bubbles     indices of the functions of V that have no flux through any edge
    mean        (Q,)            the mean of a pressure over the cell
    bilinear    (point, corner) interpolation to the quadrature points
    p_corners   (corner, Q) and u_corners (2 × corner, V): values at the corners
    """

    def __init__(self, spacing: tuple[float, float], degree: int) -> None:
        hx, hy = spacing
        domain, _ = mesh.rectangle((1, 1), spacing)
        self.stream_element = basix.ufl.element("Q", "quadrilateral", degree)
        points, weights = mesh.quadrature(degree)
        elements, coefficient, (mass_kernel, divergence_kernel) = _compiled(degree)
        V, Q, W = (fem.functionspace(domain, element) for element in elements)
        resistance = fem.Function(W)
        mass = fem.create_form(mass_kernel, [V, V], domain, {}, {coefficient: resistance}, {})
        divergence = fem.create_form(divergence_kernel, [Q, V], domain, {}, {}, {})
        shares = []
        for dof in W.dofmap.cell_dofs(0):
            resistance.x.array[:] = np.arange(len(points)) == dof
            shares.append(fem.assemble_matrix(mass).to_dense())
        self.mass = np.array(shares)
        self.divergence = fem.assemble_matrix(divergence).to_dense()[Q.dofmap.cell_dofs(0)]

        function = fem.Function(V)
        x, y = V.element.interpolation_points.T
        zero = np.zeros_like(x)

        def coefficients(ux: np.ndarray, uy: np.ndarray) -> np.ndarray:
            function.interpolate(lambda _: np.array([ux, uy]))
            return function.x.array.copy()

        _, d_dx, d_dy = self.stream_element.basix_element.tabulate(1, np.column_stack([x, y]))[..., 0]
        self.curl = np.array([coefficients(b / hy, -a / hx) for a, b in zip(d_dx.T, d_dy.T, strict=True)]).T
        edges = ((1 - x) / hy, zero), (x / hy, zero), (zero, (1 - y) / hx), (zero, y / hx)
        self.edges = np.array([coefficients(*edge) for edge in edges]).T
        self.bubbles = V.dofmap.cell_dofs(0)[V.dofmap.dof_layout.entity_dofs(2, 0)]

        self.mean = weights @ mesh.tabulate(mesh.pressure_element(degree), points)
        self.bilinear = mesh.tabulate(basix.ufl.element("Q", "quadrilateral", 1), points)
        self.p_corners = mesh.tabulate(mesh.pressure_element(degree), mesh.CORNERS)
        corners = np.pad(mesh.CORNERS * spacing, [(0, 0), (0, 1)])
        columns = []
        for unit in np.eye(len(self.curl)):
            function.x.array[:] = unit
            columns.append(function.eval(corners, np.zeros(4, np.int32)).T.ravel())
        self.u_corners = np.array(columns).T


@cache
def _compiled(degree: int) -> tuple[list[Any], ufl.Coefficient, list[Any]]:
    """The two forms, compiled once in a process for any size of cell."""
    points, weights = mesh.quadrature(degree)
    at_points = basix.ufl.quadrature_element("quadrilateral", points=points, weights=weights)
    elements, geometry = [mesh.velocity_element(degree), mesh.pressure_element(degree), at_points], mesh.geometry()
    V, Q, W = (ufl.FunctionSpace(geometry, element) for element in elements)
    u, v, q, resistance = ufl.TrialFunction(V), ufl.TestFunction(V), ufl.TestFunction(Q), ufl.Coefficient(W)
    forms = resistance * ufl.dot(u, v) * ufl.dx, q * ufl.div(u) * ufl.dx
    with mesh.jit(optimise=False) as options:
        real = {"scalar_type": np.float64}
        return elements, resistance, [fem.compile_form(MPI.COMM_SELF, form, real, options) for form in forms]
