"""Rock with K = 0. It lets nothing through, and has no pressure."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from glunet.core.arrays import footprint
from glunet.core.errors import InputError
from glunet.core.grid import ALONG, Grid
from glunet.core.problem import Problem

STAND_IN = 1e-8  # of the median K


@dataclass(frozen=True)
class Aquifer:
    """The cells that have a pressure. `regions` (y, x) numbers their connected parts, and is 0 elsewhere.

    A `closed` region has wells and no fixed side, so the level of its pressure is a convention.
    """

    regions: np.ndarray
    closed: tuple[int, ...]

    @classmethod
    def of(cls, K: np.ndarray, problem: Problem) -> "Aquifer":
        """For one field. A pocket that is cut off from all wells and fixed sides is left out."""
        active = active_cells(K, problem.grid)
        if active.all():
            return cls(np.ones(active.shape, int), (1,) if problem.arrays.closed else ())
        if not active.any():
            raise InputError(
                "has no active cell: all are impermeable or without data. If the values are ln K, give --log."
            )
        from scipy.ndimage import label

        regions, count = label(active)
        held = np.zeros(count + 1, bool)
        for is_open, along in zip(problem.arrays.open_sides, ALONG, strict=True):
            held[regions[along]] |= is_open
        pumped = _check_wells(regions, held, problem)
        if not (held | pumped)[1:].any():
            raise InputError("has impermeable cells (K = 0) all along its fixed sides, so nothing drives a flow.")
        return cls(np.where((held | pumped)[regions], regions, 0), tuple(np.flatnonzero(pumped & ~held)))

    @cached_property
    def active(self) -> np.ndarray:
        return self.regions > 0

    @cached_property
    def whole(self) -> bool:
        return bool(self.active.all())

    def floating(self) -> list[np.ndarray]:
        """The flat indices of the cells of each closed region."""
        return [np.flatnonzero(self.regions == region) for region in self.closed]

    def refined(self, factor: int) -> "Aquifer":
        return Aquifer(self.regions.repeat(factor, axis=0).repeat(factor, axis=1), self.closed)


def active_cells(K: np.ndarray, grid: Grid) -> np.ndarray:
    """A mask (…, y, x) of the cells that conduct. A zero at a node takes the cells that touch it."""
    permeable = K > 0
    if grid.at == "cells":
        return permeable
    return permeable[..., :-1, :-1] & permeable[..., :-1, 1:] & permeable[..., 1:, :-1] & permeable[..., 1:, 1:]


def finite_log(K: np.ndarray) -> np.ndarray:
    """ln K (n, y, x) for a network, which cannot take −∞ and so sees very tight rock in place of K = 0."""
    if K.all():
        return np.log(K)
    tight = [STAND_IN * np.median(field[field > 0]) for field in K]
    return np.log(np.where(K > 0, K, np.array(tight, K.dtype)[:, None, None]))


def _check_wells(regions: np.ndarray, held: np.ndarray, problem: Problem) -> np.ndarray:
    """Refuse a well whose water has nowhere to go. Returns whether each region has a well that runs."""
    net, gross = np.zeros((2, len(held)))
    reached = {}
    for i, well in enumerate(problem.wells):
        if well.rate:
            cells, moments = footprint(problem.grid, well.x, well.y)
            reached[i] = regions[cells]
            if not reached[i].all():
                raise InputError(
                    f"has impermeable cells (K = 0) in wells[{i}], which seal it off. Move or shrink the well."
                )
            np.add.at(net, reached[i], well.rate * moments[0, 0])
            gross[reached[i]] += abs(well.rate)
    trapped = ~held & (abs(net) > 1e-9 * gross)
    for i, own in reached.items():
        if trapped[own].any():
            raise InputError(
                f"has impermeable cells (K = 0) that seal off wells[{i}], so its water has nowhere to go. "
                "Move the well, open a path, or fix the pressure on a side that it can reach."
            )
    return gross > 0
