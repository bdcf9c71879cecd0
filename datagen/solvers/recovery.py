"""From the elements' coefficients to the arrays of a solution."""

import numpy as np
from numpy.polynomial import legendre

from glunet.core.arrays import cells_at_nodes, footprint, sum_at_nodes
from glunet.core.budget import budget
from glunet.core.grid import ALONG
from glunet.core.inactive import Aquifer
from glunet.datagen.solvers.cell import corner_values
from glunet.datagen.solvers.elements import Coefficients, MixedElements
from glunet.datagen.solvers.flows import Flow, velocity_from
from glunet.datagen.solvers.medium import Medium

# For each corner: the two faces that meet there, each with its end. And for each face: its two corners.
FACES_AT_CORNER = ((0, 0), (2, 0)), ((1, 0), (2, 1)), ((0, 1), (3, 0)), ((1, 1), (3, 1))
CORNERS_OF_FACE = np.array([[0, 2], [1, 3], [0, 1], [2, 3]])


class Recovery:
    def __init__(self, elements: MixedElements) -> None:
        self.grid, self.arrays, self.cell = elements.grid, elements.arrays, elements.cell
        self.degree = degree = elements.degree
        self.ends = legendre.legvander([-1, 1], degree - 1)
        footprints = (footprint(self.grid, well.x, well.y) for well in elements.problem.wells)
        self.wells = [(cells, moments[:degree, :degree]) for cells, moments in footprints]

    def __call__(self, coefficients: Coefficients, medium: Medium) -> Flow:
        velocity, pressure, traces = coefficients
        shape, aquifer, datum = self.grid.cell_shape, medium.aquifer, self.arrays.datum
        for region in aquifer.floating():  # its mean pressure is zero
            level = pressure[0, region].mean() + datum
            pressure[0, region] -= level
            traces[:: self.degree, region] -= level
        leakage = aquifer.leaks.inflow(pressure[0, aquifer.leaks.cell])

        output = np.empty((3, *self.grid.node_shape))
        output[0] = self._nodal_pressure(traces, medium) + datum
        pressure = pressure.reshape(self.degree, self.degree, *shape)
        if not aquifer.whole:
            pressure = np.where(aquifer.active, pressure, np.nan)
        if aquifer.fixed.any():
            self._fix_heads(output[0], pressure, aquifer)
        cell_pressure = pressure[0, 0] + datum
        output[1:] = velocity_from((self.cell.corners @ velocity).reshape(2, 2, 2, *shape), cell_pressure, aquifer)
        output[self.arrays.no_flow] = 0  # it is already, but for rounding

        flux_x, flux_y = self._fluxes(velocity, aquifer)
        in_wells = np.array([_mean_over(pressure[:, :, *cells], moments) for cells, moments in self.wells])
        return {
            "output": output,
            "cell_pressure": cell_pressure,
            "flux_x": flux_x,
            "flux_y": flux_y,
            "well_pressure": in_wells + datum,
            "budget": budget(aquifer, flux_x[None], flux_y[None], leakage[None])[0],
            "dry": np.array(False),
        }

    def _nodal_pressure(self, traces: np.ndarray, medium: Medium) -> np.ndarray:
        """The mean of the traces that end at each node, weighted by how well each face conducts along its length.

        A cell's own polynomial overshoots where K jumps. A trace along permeable rock is nearly level, and does not.
        """
        if self.grid.at == "cells":
            weights = np.broadcast_to(medium.K.ravel(), (4, medium.K.size))
        else:
            weights = 1 / corner_values(1 / medium.K)[CORNERS_OF_FACE].sum(axis=1)
        weights = weights * medium.aquifer.free.ravel()
        ends = self.ends @ traces.reshape(4, self.degree, -1) * weights[:, None]  # (face, end, cell)
        sums = np.array([[ends[a] + ends[b], weights[a[0]] + weights[b[0]]] for a, b in FACES_AT_CORNER])
        total, weight = sum_at_nodes(sums.swapaxes(0, 1).reshape(2, 2, 2, *self.grid.cell_shape))
        return total / np.where(weight > 0, weight, np.nan)

    def _fix_heads(self, nodal: np.ndarray, pressure: np.ndarray, aquifer: Aquifer) -> None:
        """In the cells of a fixed head, and at their nodes."""
        given, count = np.where(aquifer.fixed, self.arrays.fixed_head, 0), cells_at_nodes(aquifer.fixed)
        np.divide(cells_at_nodes(given), count, out=nodal, where=count > 0)
        pressure[:, :, aquifer.fixed] = 0
        pressure[0, 0, aquifer.fixed] = given[aquifer.fixed] - self.arrays.datum

    def _fluxes(self, velocity: np.ndarray, aquifer: Aquifer) -> tuple[np.ndarray, np.ndarray]:
        left, right, bottom, top = (self.cell.outflow[:: self.degree] @ velocity).reshape(4, *self.grid.cell_shape)
        flux_x, flux_y = np.hstack([-left, right[:, -1:]]), np.vstack([-bottom, top[-1:]])
        # A cell of fixed head has no velocity of its own.
        np.copyto(flux_x[:, 1:-1], right[:, :-1], where=aquifer.fixed[:, 1:])
        np.copyto(flux_y[1:-1], top[:-1], where=aquifer.fixed[1:])

        # What crosses a wall is rounding error, which a user would take for a leak.
        for side, along in enumerate(ALONG):
            if not self.arrays.open_sides[side]:
                (flux_x, flux_y)[side // 2][along] = 0
        if not aquifer.whole:
            for faces in flux_x[:, :-1], flux_x[:, 1:], flux_y[:-1], flux_y[1:]:
                faces[~aquifer.active] = 0
        return flux_x, flux_y


def _mean_over(pressure: np.ndarray, moments: np.ndarray) -> float:
    """Over as much of a well as lies in the aquifer. Both are (j, i, cell y, cell x)."""
    share = moments[0, 0][~np.isnan(pressure[0, 0])].sum()
    return np.nansum(pressure * moments) / share if share else np.nan
