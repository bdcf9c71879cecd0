"""Cell-centred finite volumes with harmonic means, as in MODFLOW: Newton's method, and the adjoint.

Half a cell of saturated thickness b resists by r = (its length / its width) / (K b). So from cell i to its neighbour j,

    q = t (hᵢ − hⱼ),   t = 1 / (rᵢ + rⱼ),   ∂q/∂ln Kᵢ = ∂q/∂ln bᵢ = q t rᵢ.

A ring of cells around the grid holds the sides' pressures. Arrays are (field, cell) over all these, row by row, so the
neighbours along an axis lie a fixed number of cells on. Heads are measured from the problem's datum.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy import sparse

from glunet.core.grid import ALONG
from glunet.core.inactive import Aquifer
from glunet.volumes.banded import Banded
from glunet.volumes.iteration import TOLERANCE, settle
from glunet.volumes.iterative import Iterative
from glunet.volumes.wells import well_cells

# As a cell runs dry, lowering its head draws less water to it, and not more. Unless it is to be exact, Newton's matrix
# keeps this share of each conductance all the same, so that its steps point the way that the water table moves.
LEAST_SLOPE = 0.3
MAX_BAND = 100  # cells along the shorter axis, or half as many for LU. A wider grid is solved iteratively
ROUGH, FINE = 1e-3, 1e-10  # the residual that is left then: of a step, which the next one mends, and of the adjoint
WIDE_TOLERANCE = 1e-9  # of the heads then, since each digit costs the same
NEWTON_STEPS = 8  # a field that needs more is near the point of running dry, and its steps are mixed


class Links(NamedTuple):
    """Between each cell and the next along one axis. `low` and `high` index those two."""

    low: tuple
    high: tuple
    resistance: np.ndarray  # r, of each cell
    conductance: np.ndarray  # t
    flux: np.ndarray  # q

    def by_log_K(self) -> tuple[np.ndarray, np.ndarray]:
        """∂q/∂ln K, of the low cell and of the high one."""
        product = self.flux * self.conductance
        return product * self.resistance[self.low], product * self.resistance[self.high]


class Matrix(NamedTuple):
    """The derivative of each cell's net outflow by the heads. `forth` and `back` hold its links along each axis."""

    diagonal: np.ndarray
    forth: list[np.ndarray]
    back: list[np.ndarray]


class TwoPoint:
    """For the fields of one problem that share their inactive cells. K is (field, cell), as `ringed` gives it.

    With `shores`, a fixed head holds at the faces of its cell, as in the elements, and not at the centre.
    """

    def __init__(self, aquifer: Aquifer, shores: bool = False) -> None:
        self.aquifer, arrays, grid = aquifer, aquifer.problem.arrays, aquifer.problem.grid
        self.datum, (hx, hy), (ny, nx) = arrays.datum, grid.spacing, grid.cell_shape
        self.shape = ny + 2, nx + 2
        self.pairs = [(np.s_[:, :-step], np.s_[:, step:]) for step in (1, nx + 2)]
        resisting = aquifer.free if shores else aquifer.active
        self.halves = [self.ringed(resisting * ratio / 2) for ratio in (hx / hy, hy / hx / arrays.anisotropy)]
        self.top = self.ringed(np.where(resisting, arrays.top - self.datum, 1), 1.0)
        self.bottom = self.ringed(np.where(resisting, arrays.bottom - self.datum, 0))
        self.unconfined = self.ringed(arrays.unconfined & resisting)
        self.water_table = bool(self.unconfined.any())
        self.wide = min(nx, ny) > MAX_BAND / (1 + self.water_table)

        sources = np.nan_to_num(arrays.recharge)
        for well in aquifer.problem.wells:
            cells, shares = well_cells(well, grid)
            sources[cells] += well.rate * shares
        given = np.pad(np.where(aquifer.fixed, arrays.fixed_head - self.datum, 0), 1)
        beyond = np.full(self.shape, np.inf)  # what resists outside the active cells
        beyond[1:-1, 1:-1][aquifer.active] = 0
        for side, along in enumerate(ALONG):
            length, stage = grid.spacing[1 - side // 2], arrays.side_stage[side] - self.datum
            sources[along] += arrays.side_inflow[side]
            if conductance := arrays.side_conductance[side]:
                given[along][1:-1] = (stage[1:] + stage[:-1]) / 2
                beyond[along][1:-1][aquifer.free[along]] = 1 / (conductance * length)
        self.given, self.sources = given.ravel(), self.ringed(sources * aquifer.free)
        beyond, rock = beyond.reshape(1, -1), self.ringed(resisting[None])
        self.beyond = [np.where(rock[i] | rock[j], beyond[i] + beyond[j], np.inf) for i, j in self.pairs]

        unknown = aquifer.free.copy()
        for region in aquifer.floating():  # only differences of head matter there, so one cell is pinned
            unknown.flat[region[len(region) // 2]] = False
        self.unknown = self.ringed(unknown)
        self.leaks = aquifer.leaks
        self.leak_cells = self.inside(np.arange(given.size)[None]).ravel()[self.leaks.cell]
        entries = np.arange(len(self.leak_cells))
        self.to_cells = sparse.csr_array(
            (np.ones(len(entries)), (self.leak_cells, entries)), (given.size, len(entries))
        )

    def ringed(self, values: np.ndarray, ring: float = 0.0) -> np.ndarray:
        """(…, y, x) → (…, cell)."""
        whole = np.full((*values.shape[:-2], *self.shape), ring, values.dtype)
        whole[..., 1:-1, 1:-1] = values
        return whole.reshape(*values.shape[:-2], -1)

    def inside(self, values: np.ndarray) -> np.ndarray:
        """The inverse of `ringed`."""
        return values.reshape(len(values), *self.shape)[:, 1:-1, 1:-1]

    def first_guess(self) -> np.ndarray:
        """(cell,). From above, a pumped water table comes down to its stable state, if it has one."""
        arrays, table = self.aquifer.problem.arrays, self.unconfined & self.unknown
        highest = 0.0 if arrays.closed else arrays.levels.max() - self.datum
        heads = np.where(self.unknown, highest, self.given)
        if table.any():
            least = abs(highest - self.bottom[table]).mean() or math.hypot(*arrays.grid.spacing)
            heads[table] = np.minimum(np.maximum(highest, self.bottom + least), self.top)[table]
        return heads

    def solve(self, K: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The heads, and whether each field is dry."""
        factors: Factors | None = None
        iterative = self.iterative(ROUGH)

        def step(heads: np.ndarray, fields: np.ndarray, exact: bool) -> np.ndarray:
            nonlocal factors
            faces = self.faces(K[fields], heads)
            connected = self.aquifer.connected(heads[:, self.leak_cells])
            if factors is None:
                connected[:] = True
            matrix = self.matrix(faces, heads, connected, exact)
            if factors is None or not np.array_equal(matrix.diagonal, factors.matrix.diagonal):
                factors = None  # the next need the room
                factors = Factors(self, matrix, iterative)
            return factors.solve(self.inflow(faces, heads, connected))

        bottom = np.where(self.unconfined & self.unknown, self.bottom, -np.inf)
        start, tolerance = np.tile(self.first_guess(), (len(K), 1)), WIDE_TOLERANCE if self.wide else TOLERANCE
        heads, dry = settle(step, start, bottom, self.sources, NEWTON_STEPS, tolerance)
        for region in self.aquifer.closed:  # its mean pressure is zero
            cells = self.ringed(self.aquifer.regions == region)
            heads[:, cells] -= heads[:, cells].mean(axis=1, keepdims=True) + self.datum
        return heads, dry

    def gradient(self, K: np.ndarray, heads: np.ndarray, by_heads: np.ndarray) -> np.ndarray:
        """∂J/∂ln K, from ∂J/∂h of a scalar J at a solution. With A the exact `matrix` and Aᵀλ = ∂J/∂h,

        ∂J/∂ln K = −Σ (λᵢ − λⱼ) ∂q/∂ln K, over the faces.
        """
        by_heads = by_heads.copy()
        for region in self.aquifer.closed:
            cells = self.ringed(self.aquifer.regions == region)
            by_heads[:, cells] -= by_heads[:, cells].mean(axis=1, keepdims=True)
        faces = self.faces(K, heads)
        diagonal, forth, back = self.matrix(faces, heads, heads[:, self.leak_cells] > self.leaks.bed, exact=True)
        multiplier = Factors(self, Matrix(diagonal, back, forth), self.iterative(FINE)).solve(by_heads)
        gradient = np.zeros_like(K)
        for each in faces:
            drop = multiplier[each.low] - multiplier[each.high]
            by_low, by_high = each.by_log_K()
            gradient[each.low] -= drop * by_low
            gradient[each.high] -= drop * by_high
        return gradient

    def iterative(self, tolerance: float) -> Iterative | None:
        return Iterative(tolerance, symmetric=not self.water_table) if self.wide else None

    def thickness(self, heads: np.ndarray) -> np.ndarray:
        if not self.water_table:
            return self.top - self.bottom
        return np.where(self.unconfined, np.minimum(heads, self.top), self.top) - self.bottom

    def thickening(self, heads: np.ndarray) -> np.ndarray:
        """∂ln b/∂h."""
        return (self.unconfined & self.unknown & (heads <= self.top)) / self.thickness(heads)

    def faces(self, K: np.ndarray, heads: np.ndarray) -> list[Links]:
        faces, resistivity = [], 1 / (K * self.thickness(heads))
        for (low, high), half, beyond in zip(self.pairs, self.halves, self.beyond, strict=True):
            resistance = half * resistivity
            conductance = 1 / (resistance[low] + resistance[high] + beyond)
            faces.append(Links(low, high, resistance, conductance, conductance * (heads[low] - heads[high])))
        return faces

    def fluxes(self, faces: list[Links]) -> tuple[np.ndarray, np.ndarray]:
        """As (field, y, x + 1) and (field, y + 1, x)."""
        along_x, along_y = faces
        flux_x = np.pad(along_x.flux, [(0, 0), (0, 1)]).reshape(-1, *self.shape)
        return flux_x[:, 1:-1, :-1], along_y.flux.reshape(-1, self.shape[0] - 1, self.shape[1])[:, :, 1:-1]

    def leakage(self, heads: np.ndarray, connected: np.ndarray) -> np.ndarray:
        """(field, entry): the inflow from each leak."""
        leaks = self.leaks
        return leaks.conductance * (leaks.stage - np.where(connected, heads[:, self.leak_cells], leaks.bed))

    def inflow(self, faces: list[Links], heads: np.ndarray, connected: np.ndarray) -> np.ndarray:
        """The net inflow to each cell, which is zero at the solution."""
        inflow = np.add(self.sources, (self.to_cells @ self.leakage(heads, connected).T).T, order="C")
        for each in faces:
            inflow[each.low] -= each.flux
            inflow[each.high] += each.flux
        return inflow

    def matrix(self, faces: list[Links], heads: np.ndarray, connected: np.ndarray, exact: bool) -> Matrix:
        diagonal = np.ascontiguousarray((self.to_cells @ (self.leaks.conductance * connected).T).T)
        forth, back = [], []
        thickening = self.thickening(heads) if self.water_table else None
        for each in faces:
            by_low = by_high = each.conductance  # ∂q/∂h of the low cell, and −∂q/∂h of the high one
            if thickening is not None:
                low, high = each.by_log_K()
                floor = -np.inf if exact else LEAST_SLOPE * each.conductance
                by_low = np.maximum(by_low + low * thickening[each.low], floor)
                by_high = np.maximum(by_high - high * thickening[each.high], floor)
            diagonal[each.low] += by_low
            diagonal[each.high] += by_high
            forth.append(by_high)
            back.append(by_low)
        return Matrix(diagonal, forth, back)


class Factors:
    """Of a matrix, in which the cells that are not unknown keep their heads.

    A wide grid takes one field at a time, and `iterative` solves it.
    """

    def __init__(self, scheme: TwoPoint, matrix: Matrix, iterative: Iterative | None) -> None:
        self.scheme, self.matrix, unknown = scheme, matrix, scheme.unknown
        self.weights = unknown / matrix.diagonal.max(axis=1, keepdims=True).clip(min=1e-300)  # of the equations
        # The cost grows with the square of a row's length, so rows run along the shorter axis.
        self.transposed = scheme.shape[1] > scheme.shape[0]

        def links(values: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
            east, north = np.zeros((2, *matrix.diagonal.shape))
            for whole, part, (low, high) in zip((east, north), values, scheme.pairs, strict=True):
                whole[low] = part * self.weights[low] * unknown[high[1]]
            if self.transposed:
                east, north = north, east
            return self._oriented(east)[:, :, :-1], self._oriented(north)[:, :-1]

        diagonal = self._oriented(matrix.diagonal * self.weights + ~unknown)
        back = links(matrix.back) if scheme.water_table or iterative else None
        self.banded = Banded(diagonal, *links(matrix.forth), back, instead=iterative)

    def solve(self, inflow: np.ndarray) -> np.ndarray:
        heads = self.banded.solve(self._oriented(inflow * self.weights))
        return self.scheme.ringed(heads.swapaxes(1, 2) if self.transposed else heads) * self.scheme.unknown

    def _oriented(self, values: np.ndarray) -> np.ndarray:
        inside = self.scheme.inside(values)
        return inside.swapaxes(1, 2) if self.transposed else inside


@lru_cache(maxsize=4)
def scheme_of(aquifer: Aquifer, shores: bool = False) -> TwoPoint:
    return TwoPoint(aquifer, shores)
