"""Faults of a site that show once its conditions are on the grid. Each message names the key and the place."""

import numpy as np

from glunet.core.arrays import footprint
from glunet.core.conditions import CONDITIONS
from glunet.core.errors import InputError
from glunet.core.grid import ALONG, SIDES
from glunet.core.inactive import Aquifer, features_in
from glunet.core.problem import Problem

AQUIFER = "the aquifer: outside domain.outline, or where its top or bottom has no data"


def check_site(problem: Problem) -> None:
    if not problem.arrays.active.any():
        raise InputError("aquifer: its top or its bottom has no data in any cell of the outline.")
    if not np.isnan(problem.arrays.fixed_head[problem.arrays.active]).any():
        raise InputError("fixed_heads: they cover all of the aquifer, so there is nothing to solve.")
    _check_layer(problem)
    _check_wells(problem)
    _check_sides(problem)
    _check_features(problem)
    Aquifer.of_problem(problem)


def _check_layer(problem: Problem) -> None:
    arrays, grid = problem.arrays, problem.grid
    top, bottom = arrays.top.ravel(), arrays.bottom.ravel()
    if len(cells := np.flatnonzero(top <= bottom)):
        raise InputError(
            f"aquifer.bottom: at {grid.place_of_cell(cells[0])} it is {bottom[cells[0]]:g}, which is not below the "
            f"top, {top[cells[0]]:g}. {len(cells):,} cells are like that. Mend them, or leave them out of the outline."
        )
    if len(cells := np.flatnonzero(arrays.active & ~(arrays.anisotropy > 0))):
        raise InputError(f"aquifer.anisotropy: at {grid.place_of_cell(cells[0])} it is not positive. Give Ky / Kx.")
    porosity = arrays.porosity
    if porosity is not None and len(cells := np.flatnonzero(arrays.active & ((porosity <= 0) | (porosity > 1)))):
        raise InputError(
            f"aquifer.porosity: at {grid.place_of_cell(cells[0])} it is {porosity.flat[cells[0]]:g}. "
            "Give a share of the volume, above 0 and at most 1."
        )


def _check_wells(problem: Problem) -> None:
    arrays, grid = problem.arrays, problem.grid
    for i, well in enumerate(problem.wells):
        cells, where = footprint(grid, well.x, well.y)[0], f"{well.label(i)}: at {grid.place(*well.centre)} it"
        inside = arrays.active[cells]
        if not (inside.all() if well.rate else inside.any()):
            raise InputError(
                f"{where} {'reaches' if inside.any() else 'lies'} outside {AQUIFER}. A cell counts by its centre, so "
                "move the well, widen the outline, or use smaller cells."
            )
        if well.rate and len(features := arrays.fixed_feature[cells][~np.isnan(arrays.fixed_head[cells])]):
            raise InputError(
                f"{where} reaches into the fixed head {arrays.names[features[0]]}, where it would have no effect. "
                "Move the well, or use smaller cells."
            )


def _check_sides(problem: Problem) -> None:
    arrays, grid = problem.arrays, problem.grid
    index = np.arange(arrays.active.size).reshape(grid.cell_shape)
    for side, (name, along) in enumerate(zip(SIDES, ALONG, strict=True)):
        if arrays.open_sides[side] and not (arrays.active & np.isnan(arrays.fixed_head))[along].any():
            raise InputError(
                f"boundaries.{name}: no cell of the aquifer, outside fixed heads, touches that side of the domain. "
                "For a head along the outline, give fixed_heads or a river."
            )
        pressure = (arrays.side_pressure[side][1:] + arrays.side_pressure[side][:-1]) / 2
        _check_above_bottom(problem, f"boundaries.{name}.pressure", pressure, index[along])


def _check_features(problem: Problem) -> None:
    arrays, grid = problem.arrays, problem.grid
    inside = features_in(arrays.active, problem)
    for key in "rivers", "drains", "fixed_heads":
        for i, feature in enumerate(each for each in problem.conditions if isinstance(each, CONDITIONS[key])):
            if feature.name not in inside and getattr(feature, "conductance", None) != 0:
                raise InputError(
                    f"{key}[{i}] ({feature.name}): no part of it lies in the aquifer, outside other fixed heads. The "
                    f"domain has {grid.extent}: check its coordinates against that, and against the outline."
                )
            if key == "fixed_heads":
                cells = np.flatnonzero(feature.cells.on(grid))
                least = np.full(len(cells), np.nextafter(feature.pressure, -np.inf))  # a cell needs some water
                _check_above_bottom(problem, f"{key}[{i}].pressure", least, cells)


def _check_above_bottom(problem: Problem, key: str, pressure: np.ndarray, cells: np.ndarray) -> None:
    bottom = problem.arrays.bottom.flat[cells]
    if (below := problem.arrays.unconfined.flat[cells] & (pressure < bottom)).any():
        i = below.argmax()
        raise InputError(
            f"{key}: at {problem.grid.place_of_cell(cells[i])} it is {round(pressure[i], 12) + 0:g}, not above "
            f"aquifer.bottom, {bottom[i]:g}. Measure both from one datum."
        )
