"""The dolfinx mesh and spaces of a problem, and the operations on cells that both solvers share.

Cells are numbered row by row, and a cell's corners in the order (0, 0), (1, 0), (0, 1), (1, 1).
"""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import basix
import basix.ufl
import numpy as np
import ufl
from dolfinx import mesh
from mpi4py import MPI

from glunet.core.problem import Problem

CORNERS = np.array([[0.0, 0.0], [1.0, 0.0], [0.0, 1.0], [1.0, 1.0]])


def rectangle(cells: tuple[int, int], spacing: tuple[float, float]) -> tuple[mesh.Mesh, np.ndarray]:
    """A mesh on this rank alone whose cells all lie like the reference square, and dolfinx's index of each cell."""
    nx, ny = cells
    y, x = np.divmod(np.arange((nx + 1) * (ny + 1)), nx + 1)
    vertices = corner_values(np.arange(x.size).reshape(ny + 1, nx + 1)).T.copy()
    domain = mesh.create_mesh(MPI.COMM_SELF, vertices, geometry(), np.column_stack([x, y]) * spacing)
    return domain, np.argsort(domain.topology.original_cell_index)


def geometry() -> ufl.Mesh:
    return ufl.Mesh(basix.ufl.element("Q", "quadrilateral", 1, shape=(2,)))


def velocity_element(degree: int) -> Any:
    return basix.ufl.element("RTCF", "quadrilateral", degree)


def pressure_element(degree: int) -> Any:
    return basix.ufl.element("DQ", "quadrilateral", degree - 1)


def quadrature(degree: int) -> tuple[Any, Any]:
    """Points and weights on the reference square: degree + 1 Gauss points on each axis."""
    return basix.make_quadrature(basix.CellType.quadrilateral, 2 * degree + 1)


def tabulate(element: Any, points: np.ndarray) -> np.ndarray:
    """A scalar element's basis at reference points, as (point, basis function)."""
    return element.basix_element.tabulate(0, points)[0, :, :, 0]


@contextmanager
def jit(optimise: bool) -> Iterator[dict[str, Any]]:
    """Options for compiling forms, with a cache of their own: a killed run would leave the shared one locked."""
    with tempfile.TemporaryDirectory() as cache:
        yield {"cache_dir": cache, "cffi_extra_compile_args": ["-O3", "-march=native"] if optimise else ["-O0"]}


def corner_values(nodal: np.ndarray) -> np.ndarray:
    """(y, x) on nodes → (corner, cell)."""
    return np.stack([nodal[:-1, :-1], nodal[:-1, 1:], nodal[1:, :-1], nodal[1:, 1:]]).reshape(4, -1)


def node_means(corners: np.ndarray, problem: Problem) -> np.ndarray:
    """p, ux, uy as (3, corner, cell) → (3, y, x): at each node, the mean over the cells that touch it."""
    nx, ny = problem.grid.cells
    corners = corners.reshape(-1, 2, 2, ny, nx)
    total = np.zeros((len(corners), ny + 1, nx + 1))
    for j, i in np.ndindex(2, 2):
        total[:, j : j + ny, i : i + nx] += corners[:, j, i]
    total[:, 1:-1] /= 2
    total[:, :, 1:-1] /= 2
    total[problem.arrays.no_flow] = 0
    return total


def moments(
    problem: Problem, degree: int, f: Callable[..., Any], x: tuple[float, float], y: tuple[float, float]
) -> np.ndarray:
    """∫ f q over the part of each cell inside the rectangle x × y, as (pressure basis function q, cell)."""
    (nx, ny), h = problem.grid.cells, np.array(problem.grid.spacing)
    origin = np.column_stack(np.divmod(np.arange(nx * ny), nx)[::-1])
    low, high = (np.clip(np.array([x[end], y[end]]) / h - origin, 0, 1) for end in (0, 1))
    inside = np.flatnonzero((high > low).all(axis=1))
    extent = (high - low)[inside]
    integrals = np.zeros((degree**2, nx * ny))
    for point, weight in zip(*quadrature(degree), strict=True):
        local = low[inside] + point * extent
        values = f(*((origin[inside] + local) * h).T) * weight * (extent * h).prod(axis=1)
        integrals[:, inside] += tabulate(pressure_element(degree), local).T * values
    return integrals


def well_load(problem: Problem, degree: int) -> np.ndarray:
    """The moments of the wells' source term. They are exact, whether or not the wells line up with the cells."""
    load = np.zeros((degree**2, problem.grid.cells[0] * problem.grid.cells[1]))
    for well in problem.wells:
        load += well.rate / np.prod(well.extent) * moments(problem, degree, lambda x, y: 1.0, well.x, well.y)
    return load
