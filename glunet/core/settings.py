"""Settings as typed values. docs/settings.md explains each, and `config.py` reads and checks them."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, is_dataclass
from pathlib import Path
from types import UnionType
from typing import Any, Literal, get_args, get_origin

from glunet.core.errors import InputError
from glunet.core.grid import Grid, Point
from glunet.core.limits import MAX_MODE_VALUES
from glunet.core.problem import Problem

# All that a job was told, as JSON. A stage records it in its results, and takes its own settings from its arguments.
Provenance = Mapping[str, Any]


@dataclass(frozen=True)
class FieldSettings:
    """The Gaussian field of ln K. Without a `mean`, it is estimated from the measurements, or else zero."""

    length: float | tuple[float, float] | None = None
    mean: float | None = None
    variance: float = 1.0
    covariance: str = "exponential"
    smoothness: float = 1.5
    angle: float = 0.0
    terms: int | Literal["all"] = "all"

    def length_on(self, grid: Grid) -> float | tuple[float, float]:
        return self.length or min(grid.size) / 10

    def check_terms(self, grid: Grid) -> None:
        points = math.prod(grid.field_shape)
        most = min(points, MAX_MODE_VALUES // points)
        if self.terms != "all" and self.terms > most:
            raise InputError(f"field.terms: this grid allows at most {most} terms. Use that, or all.")


@dataclass(frozen=True)
class MeasurementSettings:
    """How to read measurements of K. `error` is a standard deviation of ln K, or the column that has one for each."""

    key: str | None = None
    log10: bool | None = None
    error: float | str = 0.0


@dataclass(frozen=True)
class FileSettings:
    """How to read a user's own fields, where their file does not say."""

    log: bool = False
    key: str | None = None
    shape: tuple[int, ...] | None = None
    rows: Literal["south", "north"] | None = None
    transpose: bool = False
    fields: str | None = None


@dataclass(frozen=True)
class RealisationSettings(FileSettings):
    channels: tuple[str, ...] | None = None


@dataclass(frozen=True)
class SolverSettings:
    method: str = "auto"
    degree: int = 2
    refine: int = 1

    def uses_elements(self, problem: Problem) -> bool:
        """Or else MODFLOW's scheme."""
        return not problem.from_modflow if self.method == "auto" else self.method != "two-point"


@dataclass(frozen=True)
class MonteCarloSettings:
    probes: tuple[Point, ...] = ()
    quantiles: tuple[float, ...] = (0.05, 0.5, 0.95)
    thresholds: dict[str, tuple[float, ...]] = field(default_factory=dict)
    surrogate_samples: int = 0


def probes_in(problem: Problem, probes: Sequence[Sequence[float]]) -> tuple[Point, ...]:
    """In map coordinates, and checked. The default is the paper's, or on a site the free cell nearest to that."""
    grid, points = problem.grid, tuple((x, y) for x, y in probes)
    for i, point in enumerate(points):
        check_point(problem, point, f"monte_carlo.probes[{i}]")
    x, y = 0.77 * grid.size[0], 0.6 * grid.size[1]
    if not points and not problem.simple:
        from glunet.core.inactive import Aquifer

        rows, columns = Aquifer.of_problem(problem).free.nonzero()
        xs, ys = (columns + 0.5) * grid.spacing[0], (rows + 0.5) * grid.spacing[1]
        nearest = ((xs - x) ** 2 + (ys - y) ** 2).argmin()
        x, y = float(xs[nearest]), float(ys[nearest])
    return points or ((grid.to_map(0, x), grid.to_map(1, y)),)


def check_point(problem: Problem, point: Point, key: str) -> None:
    """Of a point in map coordinates, which is to have a pressure."""
    grid, where = problem.grid, f"{key}: ({point[0]:.10g}, {point[1]:.10g}) lies outside"
    if not grid.contains(point):
        raise InputError(f"{where} the domain, which has {grid.extent}.")
    if not problem.simple:
        from glunet.core.inactive import Aquifer

        if not touches(Aquifer.of_problem(problem).active, grid, point):
            raise InputError(f"{where} the aquifer. Move it.")


def touches(cells: Any, grid: Grid, point: Point) -> bool:
    """Whether a point in map coordinates lies in any cell of a mask, or on its faces."""
    column, row = (round(grid.to_local(axis, point[axis]) / grid.spacing[axis], 9) for axis in (0, 1))
    rows, columns = (slice(max(math.ceil(at) - 1, 0), math.floor(at) + 1) for at in (row, column))
    return bool(cells[rows, columns].any())


def typed(value: Any, kind: Any) -> Any:
    """A value from checked JSON as the type `kind`: a path, a problem, a class of settings, or a list of these."""
    if value is None:
        return None
    if get_origin(kind) is list:
        return [typed(item, *get_args(kind)) for item in value]
    for option in get_args(kind) if isinstance(kind, UnionType) else [kind]:
        if option is Path:
            return Path(value)
        if option is Problem:
            return Problem.from_config(value)
        if isinstance(option, type) and is_dataclass(option):
            known = [each for each in fields(option) if each.name in value]
            return option(**{each.name: _tuples(typed(value[each.name], each.type)) for each in known})
    return value


def plain(value: Any) -> Any:
    """The inverse of `typed`. Equal values give equal JSON, so a whole number has no decimal point."""
    if isinstance(value, Problem):
        return plain(value.to_config())
    if is_dataclass(value):
        return {each.name: plain(getattr(value, each.name)) for each in fields(value)}
    if isinstance(value, Mapping):
        return {name: plain(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        return int(value)
    return str(value) if isinstance(value, Path) else value


def listed(value: Any) -> list[Any]:
    """Of a setting that takes one value or several."""
    return value if isinstance(value, list) else [value]


def _tuples(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _tuples(item) for name, item in value.items()}
    return tuple(map(_tuples, value)) if isinstance(value, list) else value
