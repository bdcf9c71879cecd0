"""The conditions on the cells' faces: those of the sides, and of the fixed heads next door."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from glunet.core.grid import ALONG
from glunet.core.inactive import Aquifer

# In an array with a ring around it: the neighbour of each cell beyond its left, right, bottom and top face.
NEIGHBOURS = np.s_[1:-1, :-2], np.s_[1:-1, 2:], np.s_[:-2, 1:-1], np.s_[2:, 1:-1]


class Faces(NamedTuple):
    """Each is (Λ, cell). Through a face that is not fixed comes inflow + leakance × (given − λ)."""

    fixed: np.ndarray  # a mask of the traces that are no unknowns
    given: np.ndarray  # the pressure on or beyond a face, less the datum
    leakance: np.ndarray
    inflow: np.ndarray

    @staticmethod
    @lru_cache(maxsize=2)
    def of(aquifer: Aquifer, degree: int) -> "Faces":
        arrays, grid = aquifer.problem.arrays, aquifer.problem.grid
        given, leakance, inflow = np.zeros((3, 4, degree, *grid.cell_shape))
        fixed = np.zeros(given.shape, bool)
        heads = np.pad(np.where(aquifer.fixed, arrays.fixed_head - arrays.datum, 0), 1)
        lakes, outside = np.pad(aquifer.fixed, 1), np.pad(~arrays.active, 1, constant_values=True)
        for side, (along, beyond) in enumerate(zip(ALONG, NEIGHBOURS, strict=True)):
            fixed[side] = aquifer.fixed | lakes[beyond] | (~arrays.active & outside[beyond])
            given[side, 0] = heads[beyond]

            stage, free = arrays.side_stage[side] - arrays.datum, aquifer.free[along]
            length, conductance = grid.spacing[1 - side // 2], arrays.side_conductance[side]
            start, end = stage[:-1], stage[1:]
            given[side][along] = np.multiply(
                [(start + end) / 2, (end - start) / 2, 0 * start][:degree], conductance > 0
            )
            inflow[side, 0][along] = arrays.side_inflow[side] * free
            if arrays.fixed_sides[side]:
                fixed[side][along] = True
            else:  # ∫ Pᵢ² along a face is its length over 2i + 1
                leakance[side][along] = np.outer(conductance * length / (2 * np.arange(degree) + 1), free)
        return Faces(*(each.reshape(4 * degree, -1) for each in (fixed, given, leakance, inflow)))
