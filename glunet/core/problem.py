"""The flow problem as a value: a grid and its conditions.

u = −K∇p and ∇·u = f on a rectangle. Importing this needs only the standard library, because the Snakefile does.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING, Any, TypeVar

from glunet.core.conditions import CONDITIONS, Condition, FixedSide, Well
from glunet.core.errors import InputError
from glunet.core.grid import SIDES, At, Grid, Mirror, Units, check_grid

if TYPE_CHECKING:
    from glunet.core.arrays import Arrays

CHANNELS = "p", "ux", "uy"
PAPER_RATE = 10 * 0.125**2

Kind = TypeVar("Kind")


@dataclass(frozen=True, init=False)
class Problem:
    """Everything about a flow except K. Solvers and networks read its `grid` and its `arrays`."""

    grid: Grid
    conditions: tuple[Condition, ...]

    def __init__(
        self,
        size: Sequence[float] = Grid.size,
        cells: Sequence[int] = Grid.cells,
        wells: Iterable[Well] | None = None,
        sides: Sequence[float | None] | None = None,
        at: At = Grid.at,
    ) -> None:
        """What the same words give in YAML: with neither `wells` nor `sides`, the wells are the paper's.

        `sides` holds the pressure on the left, right, bottom and top, or None for no flow.
        """
        config: dict[str, Any] = {"domain": {"size": size, "cells": cells, "at": at}}
        if wells is not None:
            config["wells"] = [vars(well) for well in wells]
        if sides is not None:
            if len(sides) != len(SIDES):
                raise InputError(f"sides: give a pressure or None for each of {', '.join(SIDES)}.")
            config["boundaries"] = {s: {"pressure": p} for s, p in zip(SIDES, sides, strict=True) if p is not None}
        self.__dict__.update(Problem.from_config(config).__dict__)

    @classmethod
    def of(cls, grid: Grid, conditions: Iterable[Condition]) -> "Problem":
        """Without checks: for a problem that derives from one which has passed them."""
        problem = object.__new__(cls)
        problem.__dict__.update(grid=grid, conditions=tuple(conditions))
        return problem

    @classmethod
    def from_config(cls, config: Mapping[str, Any]) -> "Problem":
        problem = cls.unchecked(config)
        problem._check()
        return problem

    @classmethod
    def unchecked(cls, config: Mapping[str, Any]) -> "Problem":
        """From `domain`, `units` and the conditions, which need not fit a domain that files have yet to give."""
        domain = config.get("domain", {})
        lx, ly = map(float, domain.get("size", Grid.size))
        nx, ny = map(int, domain.get("cells", Grid.cells))
        west, south = map(float, domain.get("origin", Grid.origin))
        check_grid(nx, ny)
        at, units = domain.get("at", Grid.at), Units(**config.get("units", {}))
        grid = Grid((lx, ly), (nx, ny), at, (west, south), domain.get("crs"), units)
        if not has_conditions(config):
            return cls.of(grid, paper_wells(grid))
        kinds = {key: kind for key, kind in CONDITIONS.items() if key in config}
        return cls.of(grid, [each for key, kind in kinds.items() for each in kind.read(config[key], grid)])

    @classmethod
    def for_field(cls, config: Mapping[str, Any], shape: tuple[int, int], at: At | None = None) -> "Problem":
        """On the grid of a field of `shape`, which must agree with the config's if that gives one."""
        domain = config.get("domain", {})
        at = Grid(at=at or domain.get("at", Grid.at)).at
        extra = 1 if at == "nodes" else 0
        cells = [n - extra for n in shape[::-1]]
        if list(domain.get("cells", cells)) != cells:
            needed = tuple(n + extra for n in domain["cells"][::-1])
            raise InputError(
                f"The fields have the shape {shape} as (y, x), but domain.cells {list(domain['cells'])} with values "
                f"on {at} needs {needed}. Check --at and the order of the axes."
            )
        return cls.from_config({**config, "domain": {**domain, "cells": cells, "at": at}})

    def to_config(self) -> dict[str, Any]:
        grid = self.grid
        config: dict[str, Any] = {"domain": {"size": list(grid.size), "cells": list(grid.cells), "at": grid.at}}
        if any(grid.origin):
            config["domain"]["origin"] = list(grid.origin)
        if grid.crs:
            config["domain"]["crs"] = grid.crs
        if units := grid.units.given():
            config["units"] = units
        return config | {key: kind.write(self._all(kind), grid) for key, kind in CONDITIONS.items()}

    @property
    def wells(self) -> tuple[Well, ...]:
        """In local coordinates."""
        return self._all(Well)

    @property
    def fixed_sides(self) -> tuple[FixedSide, ...]:
        return self._all(FixedSide)

    @property
    def arrays(self) -> "Arrays":
        """The conditions on the grid. They are shared, so do not write to them."""
        return _lowered(self)

    def refined(self, factor: int) -> "Problem":
        return Problem.of(self.grid.refined(factor), self.conditions)

    def mirrored(self, mirror: Mirror) -> "Problem":
        return Problem.of(self.grid.mirrored(mirror), (each.mirrored(mirror, self.grid) for each in self.conditions))

    def _all(self, kind: type[Kind]) -> tuple[Kind, ...]:
        return tuple(condition for condition in self.conditions if isinstance(condition, kind))

    def _check(self) -> None:
        for kind in CONDITIONS.values():
            kind.check(self._all(kind), self.grid)
        net = sum(well.rate for well in self.wells)
        gross = sum(abs(well.rate) for well in self.wells)
        pressures = {side.pressure for side in self.fixed_sides}
        if not pressures and abs(net) > 1e-9 * gross:
            raise InputError(
                f"wells: the rates sum to {net:g}, but in a closed domain they must balance. "
                "Make them sum to zero, or fix the pressure on a side under boundaries."
            )
        if gross == 0 and len(pressures) < 2:
            raise InputError(
                "wells, boundaries: nothing drives a flow. Add a well, or two sides at different pressures."
            )


def paper_wells(grid: Grid) -> list[Well]:
    """In two opposite corners, each an eighth of a side wide."""
    lx, ly = grid.size
    wells = [Well((0.0, lx / 8), (0.0, ly / 8), PAPER_RATE), Well((0.875 * lx, lx), (0.875 * ly, ly), -PAPER_RATE)]
    return Well.read(Well.write(wells, grid), grid)  # with only the digits that a file of the problem keeps


def has_conditions(config: Mapping[str, Any]) -> bool:
    """Without any, the wells are the paper's."""
    return not CONDITIONS.keys().isdisjoint(config)


def wells_in_words(default: bool) -> str:
    return "the paper's default wells" if default else "the given wells and boundaries"


@lru_cache(maxsize=32)  # and not on the problem, since a mixed data set holds thousands of problems
def _lowered(problem: Problem) -> "Arrays":
    from glunet.core.arrays import Arrays

    arrays = Arrays(problem.grid)
    for condition in problem.conditions:
        condition.lower(arrays)
    return arrays
