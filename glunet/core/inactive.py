"""Where there is no aquifer: outside the outline, and where K = 0. It lets nothing through, and has no pressure."""

from dataclasses import dataclass, field
from functools import cached_property, lru_cache

import numpy as np

from glunet.core.arrays import footprint
from glunet.core.errors import InputError
from glunet.core.grid import ALONG, Grid
from glunet.core.leaks import Leaks
from glunet.core.problem import Problem

STAND_IN = 1e-8  # of the median K
ROUNDING = 1e-9  # of the sources' sizes, by which a closed region may be out of balance


@dataclass(frozen=True, eq=False)
class Aquifer:
    """The cells that have a pressure. `regions` (y, x) numbers their connected parts, and is 0 elsewhere.

    A `closed` region has sources and no given pressure, so the level of its pressure is a convention. In a `perched`
    one, all that holds the pressure is rivers with a bed, and drains.
    """

    problem: Problem
    regions: np.ndarray
    closed: tuple[int, ...]
    perched: tuple[int, ...]
    _refined: dict[int, "Aquifer"] = field(default_factory=dict)

    @classmethod
    def of(cls, K: np.ndarray, problem: Problem) -> "Aquifer":
        """For one field. A fault that is due to its zeros is told as the rest of a sentence about that field."""
        permeable = active_cells(K, problem.grid)
        if permeable.all() or permeable[problem.arrays.active].all():
            aquifer = cls.of_problem(problem)
        else:
            aquifer = _around_zeros(permeable, problem)
        if len(gaps := aquifer.gaps_in_recharge):
            opening = "recharge: it has no data" if permeable.all() else "is active where recharge has no data,"
            place = problem.grid.place_of_cell(gaps[0])
            raise InputError(f"{opening} at {place}; {len(gaps):,} of the aquifer's cells are like that. Fill them.")
        return aquifer

    @staticmethod
    @lru_cache(maxsize=32)
    def of_problem(problem: Problem) -> "Aquifer":
        """For a field without zeros."""
        return _connected(problem.arrays.active, problem, cut_by_zeros=False)

    @cached_property
    def active(self) -> np.ndarray:
        return self.regions > 0

    @cached_property
    def whole(self) -> bool:
        return bool(self.active.all())

    @cached_property
    def free(self) -> np.ndarray:
        """The active cells whose head is not fixed. Only they have sources, leaks and open sides."""
        return self.active & np.isnan(self.problem.arrays.fixed_head)

    @cached_property
    def fixed(self) -> np.ndarray:
        return self.active & ~self.free

    @cached_property
    def leaks(self) -> Leaks:
        """Those of the free cells, with their levels measured from the datum."""
        return self.problem.arrays.leaks.within(self.free, self.problem.arrays.datum)

    @cached_property
    def gaps_in_recharge(self) -> np.ndarray:
        return np.flatnonzero(self.free & np.isnan(self.problem.arrays.recharge))

    def connected(self, pressure: np.ndarray) -> np.ndarray:
        """Whether each of the `leaks` is, at pressures (field, entry)."""
        regions = self.regions.ravel()[self.leaks.cell]
        return self.leaks.connected(pressure, [regions == region for region in self.perched])

    def floating(self) -> list[np.ndarray]:
        """The flat indices of the cells of each closed region."""
        return [np.flatnonzero(self.regions == region) for region in self.closed]

    def refined(self, factor: int) -> "Aquifer":
        if factor == 1:
            return self
        if factor not in self._refined:
            regions = self.regions.repeat(factor, axis=0).repeat(factor, axis=1)
            self._refined[factor] = Aquifer(self.problem.refined(factor), regions, self.closed, self.perched)
        return self._refined[factor]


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


def _around_zeros(permeable: np.ndarray, problem: Problem) -> Aquifer:
    arrays = problem.arrays
    active = permeable & arrays.active
    if not active.any():
        raise InputError("has no active cell: all are impermeable or without data. If the values are ln K, give --log.")
    for i, well in enumerate(problem.wells):
        if well.rate and not active[footprint(problem.grid, well.x, well.y)[0]].all():
            raise InputError(
                f"has impermeable cells (K = 0) in {well.label(i)} at {problem.grid.place(*well.centre)}, which seal "
                "it off. Move or shrink the well."
            )
    if lost := features_in(arrays.active, problem) - features_in(active, problem):
        raise InputError(
            f"has impermeable cells (K = 0) in all of {min(lost)}, so that it has no effect. Give K there."
        )
    return _connected(active, problem, cut_by_zeros=True)


def features_in(active: np.ndarray, problem: Problem) -> set[str]:
    """The names of the rivers, drains and fixed heads that act in a mask of cells."""
    arrays = problem.arrays
    free = active & np.isnan(arrays.fixed_head)
    features = np.union1d(arrays.fixed_feature[active & ~free], arrays.leaks.within(free).feature)
    return {arrays.names[feature] for feature in features}


def _connected(active: np.ndarray, problem: Problem, cut_by_zeros: bool) -> Aquifer:
    """Find the regions, and refuse one that has no steady flow. A pocket with no source and no pressure is left out."""
    arrays, regions, count = problem.arrays, active.astype(int), 1
    if not active.all():
        from scipy.ndimage import label

        regions, count = label(active)
    free = active & np.isnan(arrays.fixed_head)

    def total(values: np.ndarray, cells: np.ndarray | slice = slice(None)) -> np.ndarray:
        return np.bincount(regions.ravel()[cells], values.ravel(), count + 1)

    sources, holding = arrays.cell_sources * free, active & ~free
    for side, along in enumerate(ALONG):
        sources[along] += arrays.side_inflow[side] * free[along]
        holding[along] |= free[along] & (arrays.side_conductance[side] > 0)
    leaks = arrays.leaks.within(free)
    has_bed = np.isfinite(leaks.bed)
    holding.ravel()[leaks.cell[~has_bed]] = True
    held, net, gross = total(holding) > 0, total(sources), total(abs(sources))
    for well in problem.wells:  # two in one cell may cancel
        gross[regions[footprint(problem.grid, well.x, well.y)[0]]] += abs(well.rate)
    gross[0] = 0

    # Rivers give the most once the head is below their beds. With any water to spare then, it rises to them.
    leaky = total(has_bed, leaks.cell) > 0
    most = total(np.where(has_bed, leaks.conductance * (leaks.stage - leaks.bed), 0), leaks.cell)
    perched = ~held & leaky & (net + most > ROUNDING * gross)
    closed = ~held & ~perched & (gross > 0)
    water_table = total(arrays.unconfined) > 0
    for region in np.flatnonzero(closed & (leaky | water_table | (abs(net) > ROUNDING * gross))):
        balanced = abs(net[region]) <= ROUNDING * gross[region]
        raise InputError(
            _unsteady(regions == region, problem, net[region] * (not balanced), most[region], cut_by_zeros)
        )
    kept = held | perched | closed
    if not kept.any():
        raise InputError(
            "has impermeable cells (K = 0) all along its fixed sides, so nothing drives a flow."
            if cut_by_zeros
            else "wells, boundaries: nothing drives a flow. Add a well, recharge, a river or a side with a pressure."
        )
    return Aquifer(problem, regions * kept[regions], tuple(np.flatnonzero(closed)), tuple(np.flatnonzero(perched)))


def _unsteady(region: np.ndarray, problem: Problem, net: float, most: float, cut_by_zeros: bool) -> str:
    """Why a region has no steady flow, from its net source and the most that its rivers can give."""
    grid, cells = problem.grid, np.flatnonzero(region)
    inside = [
        (well.label(i), grid.place(*well.centre))
        for i, well in enumerate(problem.wells)
        if well.rate and region[footprint(grid, well.x, well.y)[0]].any()
    ]
    key = "recharge" if problem.arrays.recharge[region].any() else "boundaries"
    key, place = inside[0] if inside else (key, grid.place_of_cell(cells[len(cells) // 2]))
    if not net:
        fault = "nothing sets the height of its water table"
    elif most:
        fault = f"it loses {-net:g} where its rivers can give {most:g} at most"
    else:
        fault = f"it {'gains' if net > 0 else 'loses'} {abs(net):g} with {'no outlet' if net > 0 else 'no source'}"
    part = "the aquifer" if region.all() else f"the part of the aquifer around {place}, of {len(cells):,} cells,"
    opening = f"has impermeable cells (K = 0) that seal off {key}" if cut_by_zeros else key
    return (
        f"{opening}: {part} has no steady flow, since {fault}. Balance the rates, connect it to a river, a fixed head "
        "or a side with a pressure, or leave it out of the outline."
    )
