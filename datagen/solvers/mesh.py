"""The dolfinx mesh of a grid."""

import basix.ufl
import numpy as np
import ufl
from dolfinx import mesh
from mpi4py import MPI

from glunet.core.grid import Grid
from glunet.datagen.solvers.cell import corner_values


def rectangle(grid: Grid) -> tuple[mesh.Mesh, np.ndarray]:
    """A mesh on this rank alone whose cells all lie like the unit square, and dolfinx's index of each, row by row."""
    y, x = np.indices(grid.node_shape).reshape(2, -1)
    vertices = corner_values(np.arange(x.size).reshape(grid.node_shape)).T.copy()
    geometry = ufl.Mesh(basix.ufl.element("Q", "quadrilateral", 1, shape=(2,)))
    domain = mesh.create_mesh(MPI.COMM_SELF, vertices, geometry, np.column_stack([x, y]) * grid.spacing)
    return domain, np.argsort(domain.topology.original_cell_index)
