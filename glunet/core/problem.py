"""The flow problem as a value: a grid and its conditions.

With b the saturated thickness, q = −b K ∇p and ∇·q = f + c (s − p), where rivers and drains give the leakance c and the
stage s. Importing this needs only the standard library, because the Snakefile does.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any, TypeVar

from glunet.core.conditions import (
    CONDITIONS,
    SIMPLE_KINDS,
    Condition,
    Drain,
    FixedHead,
    Layer,
    Packages,
    Recharge,
    River,
    Side,
    Well,
)
from glunet.core.errors import InputError
from glunet.core.grid import SIDES, At, Grid, Mirror, Units, check_grid

if TYPE_CHECKING:
    from glunet.core.arrays import Arrays

CHANNELS = "p", "ux", "uy"
PAPER_RATE = 10 * 0.125**2
RESERVED = *SIDES, "recharge", "pressure", "log_K"

Kind = TypeVar("Kind")


@dataclass(frozen=True)
class Unread:
    """In place of a condition, before a case's first job has read it."""

    kind: str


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
            config["wells"] = Well.write(list(wells), Grid())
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
        problem.check()
        return problem

    @classmethod
    def unchecked(cls, config: Mapping[str, Any]) -> "Problem":
        """From `domain`, `units` and the conditions, which need not fit a domain that files have yet to give."""
        grid, given = cls.grid_of(config), entries(config)
        if not given:
            return cls.of(grid, paper_wells(grid))
        return cls.of(grid, [each for key in given for each in CONDITIONS[key].read(given[key], grid)])

    @classmethod
    def unread(cls, config: Mapping[str, Any]) -> "Problem":
        """As `unchecked`, with a stand-in for each condition that needs NumPy or a file: enough to choose models by."""
        grid, given = cls.grid_of(config), entries(config)
        if not given:
            return cls.unchecked(config)
        conditions: list[Any] = []
        for key, entry in given.items():
            if key in ("wells", "boundaries"):
                conditions += CONDITIONS[key].read(entry, grid)
            elif entry not in ([], {}):
                only_porosity = key == "aquifer" and set(entry) == {"porosity"}
                conditions.append(Unread("porosity" if only_porosity else f"the settings under {key}"))
        return cls.of(grid, conditions)

    @staticmethod
    def grid_of(config: Mapping[str, Any]) -> Grid:
        domain = config.get("domain", {})
        lx, ly = map(float, domain.get("size", Grid.size))
        nx, ny = map(int, domain.get("cells", Grid.cells))
        west, south = map(float, domain.get("origin", Grid.origin))
        check_grid(nx, ny)
        at, units = domain.get("at", Grid.at), Units(**config.get("units", {}))
        return Grid((lx, ly), (nx, ny), at, (west, south), domain.get("crs"), units)

    def to_config(self) -> dict[str, Any]:
        grid = self.grid
        config: dict[str, Any] = {"domain": {"size": list(grid.size), "cells": list(grid.cells), "at": grid.at}}
        if any(grid.origin):
            config["domain"]["origin"] = list(grid.origin)
        if grid.crs:
            config["domain"]["crs"] = grid.crs
        if units := grid.units.given():
            config["units"] = units
        for key, kind in CONDITIONS.items():
            if (conditions := self._all(kind)) or kind in (Well, Side):
                (config["domain"] if key == "outline" else config)[key] = kind.write(conditions, grid)
        return config

    @property
    def wells(self) -> tuple[Well, ...]:
        """In local coordinates."""
        return self._all(Well)

    @property
    def sides(self) -> tuple[Side, ...]:
        """Those that have a condition."""
        return self._all(Side)

    @cached_property
    def simple(self) -> bool:
        """Whether it has only wells and fixed sides."""
        return all(condition.kind in SIMPLE_KINDS for condition in self.conditions)

    @property
    def from_modflow(self) -> bool:
        return bool(self._all(Packages))

    @property
    def has_porosity(self) -> bool:
        return any(layer.porosity for layer in self._all(Layer))

    @property
    def at_rest(self) -> bool:
        """Whether nothing drives a flow, so that the head is `arrays.datum` in any rock."""
        if any(well.rate for well in self.wells):
            return False
        if self.simple:
            return len({side.pressure for side in self.sides}) < 2
        arrays = self.arrays
        sources = arrays.has_sources or arrays.has_sinks or arrays.side_flux.any()
        return not sources and len(set(arrays.levels.flat)) < 2

    @cached_property
    def well_names(self) -> list[str]:
        return [well.name or f"well-{i}" for i, well in enumerate(self.wells)]

    @cached_property
    def budget_names(self) -> list[str]:
        """Of all that water enters or leaves by. A MODFLOW model has no sides, and its wells may share a name."""
        return list(dict.fromkeys(self._names()))

    @property
    def arrays(self) -> "Arrays":
        """The conditions on the grid. They are shared, so do not write to them."""
        return _lowered(self)

    def refined(self, factor: int) -> "Problem":
        return Problem.of(self.grid.refined(factor), self.conditions)

    def with_idle(self, wells: Iterable[int]) -> "Problem":
        """With the wells of these indices off. It is not checked."""
        off = {id(self.wells[i]) for i in wells}  # two wells may be equal
        conditions: Iterable[Any] = self.conditions
        return Problem.of(self.grid, [replace(each, rate=0.0) if id(each) in off else each for each in conditions])

    def mirrored(self, mirror: Mirror) -> "Problem":
        """Of a simple problem."""
        drivers: list[Well | Side] = [*self.wells, *self.sides]
        return Problem.of(self.grid.mirrored(mirror), [each.mirrored(mirror, self.grid) for each in drivers])

    def _all(self, kind: type[Kind]) -> tuple[Kind, ...]:
        return tuple(condition for condition in self.conditions if isinstance(condition, kind))

    def _names(self) -> list[str]:
        features: list[Any] = [*self._all(River), *self._all(Drain), *self._all(FixedHead)]
        features += [feature for packages in self._all(Packages) for feature in packages.features]
        recharge = ["recharge"] * len(self._all(Recharge))
        return [*(() if self.from_modflow else SIDES), *self.well_names, *recharge, *(each.name for each in features)]

    def check(self) -> None:
        for i, well in enumerate(self.wells):
            well.check(i, self.grid)
        if not self.from_modflow:
            self._check_names()
        if self.simple:
            self._check_balance()
        if not self.simple or self._all(Layer):  # a porosity too is checked on the grid
            from glunet.core.checks import check_site

            check_site(self)

    def _check_names(self) -> None:
        taken = set(RESERVED)
        for key in "wells", "rivers", "drains", "fixed_heads":
            names = self.well_names if key == "wells" else [each.name for each in self._all(CONDITIONS[key])]
            for i, name in enumerate(names):
                if name in taken:
                    fault = "reserved" if name in RESERVED else "the name of another feature too"
                    raise InputError(f"{key}[{i}].name: {name} is {fault}. Choose another.")
                taken.add(name)

    def _check_balance(self) -> None:
        net = sum(well.rate for well in self.wells)
        gross = sum(abs(well.rate) for well in self.wells)
        if not self.sides and abs(net) > 1e-9 * gross:
            raise InputError(
                f"wells: the rates sum to {net:g}, but in a closed domain they must balance. "
                "Make them sum to zero, or fix the pressure on a side under boundaries."
            )
        if self.at_rest:
            raise InputError(
                "wells, boundaries: nothing drives a flow. Add a well, or two sides at different pressures."
            )


def paper_wells(grid: Grid) -> list[Well]:
    """In two opposite corners, each an eighth of a side wide."""
    lx, ly = grid.size
    wells = [Well((0.0, lx / 8), (0.0, ly / 8), PAPER_RATE), Well((0.875 * lx, lx), (0.875 * ly, ly), -PAPER_RATE)]
    return Well.read(Well.write(wells, grid), grid)  # with only the digits that a file of the problem keeps


def for_field(config: Mapping[str, Any], shape: tuple[int, int], at: At | None = None) -> dict[str, Any]:
    """The settings on the grid of a field of `shape`, which must agree with their own if they give one."""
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
    return {**config, "domain": {**domain, "cells": cells, "at": at}}


def entries(config: Mapping[str, Any]) -> dict[str, Any]:
    """The settings of each class of condition that is given, in the order of their table."""
    given = {**config, **config.get("domain", {})}
    return {key: given[key] for key in CONDITIONS if key in given}


def has_conditions(config: Mapping[str, Any]) -> bool:
    """Without any, the wells are the paper's."""
    return bool(entries(config))


def in_words(problem: Problem, default: bool) -> str:
    """Its conditions, for a command's first line."""
    if problem.simple:
        return "the paper's default wells" if default else "the given wells and boundaries"
    return "with " + ", ".join(dict.fromkeys(condition.kind for condition in problem.conditions))


@lru_cache(maxsize=32)  # and not on the problem, since a mixed data set holds thousands of problems
def _lowered(problem: Problem) -> "Arrays":
    from glunet.core.arrays import Arrays

    arrays = Arrays(problem.grid, problem.budget_names)
    for condition in problem.conditions:
        condition.lower(arrays)
    return arrays
