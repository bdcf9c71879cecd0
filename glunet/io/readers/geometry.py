"""What a file says of where its values lie, and the domain that follows from it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from glunet.core.errors import InputError
from glunet.core.grid import At
from glunet.io import crs

ROUNDING = 0.05  # of a cell: by so much may a file's coordinates miss an even grid
AGREEMENT = 0.01  # of a cell: by so much may a problem's origin and size miss the file's


@dataclass(frozen=True)
class Axis:
    """Of the array as it is stored. What the file does not say is None."""

    descending: bool | None = None
    low: float | None = None  # the smallest coordinate of a value: that of a node, or of a cell's centre
    step: float | None = None

    @classmethod
    def of(cls, coordinates: np.ndarray) -> "Axis":
        """From those of its values. Uneven ones give only the direction."""
        values = coordinates.astype(float)
        if len(values) < 2 or not np.isfinite(values).all():
            return cls()
        descending = bool(values[0] > values[-1])
        values = values[::-1] if descending else values
        if not (values[1:] > values[:-1]).all():
            return cls()
        even, step = np.linspace(values[0], values[-1], len(values), retstep=True)
        precision = np.spacing(abs(coordinates).max()) if coordinates.dtype.kind == "f" else 0
        if abs(values - even).max() > ROUNDING * step + precision:
            return cls(descending)
        # By way of text, a single-precision 0.1 becomes 0.1 and not 0.10000000149.
        low, high = sorted(float(str(end)) for end in coordinates[[0, -1]])
        return cls(descending, low, (high - low) / (len(values) - 1))

    @classmethod
    def along(cls, first: float, step: float, count: int) -> "Axis":
        """From the coordinate of its first value, and the step to the next."""
        return cls(bool(step < 0), float(min(first, first + step * (count - 1))), float(abs(step)))

    @property
    def uneven(self) -> bool:
        return self.descending is not None and self.step is None

    def span(self, count: int, at: At) -> tuple[float, float]:
        """The start and the length of the domain around `count` values."""
        assert self.low is not None and self.step
        if at == "nodes":
            return self.low, self.step * (count - 1)
        return self.low - self.step / 2, self.step * count


@dataclass(frozen=True)
class Geometry:
    rows: Axis = Axis()
    columns: Axis = Axis()
    transposed: bool | None = None  # whether the rows run along x; None if the file does not say
    north_first: bool = False  # the format's habit, which --rows overrules
    crs: str | None = None
    units: Mapping[str, str] = field(default_factory=dict)
    binding: bool = False  # a problem must agree with the file; otherwise its own domain wins
    sorted_by: str = ""  # the column that orders the rows, where the file is a table of points
    irregular: str = ""  # why the file's grid is not one of equal cells along x and y


def only_counts(labels: np.ndarray) -> bool:
    """Whether they are 0, 1, 2, … or 1, 2, 3, …, or there are none."""
    return not len(labels) or (labels[0] in (0, 1) and bool((np.diff(labels) == 1).all()))


def place(config: Mapping[str, Any], geometry: Geometry, shape: tuple[int, int], at: At) -> dict[str, Any]:
    """The problem with what the file adds to it. The geometry's rows run along y, as those of `shape` do."""
    given, axes = config.get("domain", {}), (geometry.columns, geometry.rows)
    if "size" in given and not geometry.binding:
        return dict(config)
    if irregular := geometry.irregular or any(axis.uneven for axis in axes) * "its coordinates are not evenly spaced":
        remedy = "" if geometry.binding else ", or give domain.size to take its cells as equal"
        raise InputError(f"{irregular}. Resample it to equal cells along x and y{remedy}.")

    stated: dict[str, Any] = {}
    if all(axis.step for axis in axes):
        spans = [axis.span(count, at) for axis, count in zip(axes, shape[::-1], strict=True)]
        stated["origin"] = [_rounded(start, length) for start, length in spans]
        stated["size"] = [_rounded(length, length) for _, length in spans]
    if geometry.crs:
        stated["crs"] = crs.shortest(geometry.crs)
    if geometry.binding:
        _check_agreement(given, stated, [axis.step or 0 for axis in axes])
    return {**config, "domain": stated | given, "units": {**geometry.units, **config.get("units", {})}}


def check_crs(own: str | None, domain: str | None) -> None:
    """Of a map or a place, which is not reprojected."""
    if not own:
        return
    crs.parse(own)
    if domain and not crs.same(own, domain):
        raise InputError(
            f"its CRS is {crs.name(own)}, but domain.crs is {crs.name(domain)}. "
            "Nothing is reprojected, so export it in the domain's CRS."
        )


def _check_agreement(given: Mapping[str, Any], stated: Mapping[str, Any], steps: list[float]) -> None:
    for key in sorted(stated.keys() & given.keys()):
        if key == "crs":
            agree = crs.same(given[key], stated[key])
            own, other = crs.name(stated[key]), crs.name(given[key])
        else:
            agree = bool((abs(np.subtract(given[key], stated[key])) <= AGREEMENT * np.array(steps)).all())
            own, other = ("[{:.10g}, {:.10g}]".format(*pair) for pair in (stated[key], given[key]))
        if not agree:
            raise InputError(f"its {key} is {own}, but domain.{key} is {other}. Leave domain.{key} out, or mend it.")


def _rounded(coordinate: float, length: float) -> float:
    """To a billionth of the domain, so that 30 cells of 0.1 make 3."""
    return round(coordinate, 9 - int(np.log10(length))) + 0.0
