"""Rivers, drains and lakes: named features that hold the head inside the domain."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Self

from glunet.core.conditions.values import Linear, Values, ends, linear, written
from glunet.core.errors import InputError
from glunet.core.grid import Grid

if TYPE_CHECKING:
    from glunet.core.arrays import Arrays


@dataclass(frozen=True)
class Line:
    """The inflow per length is conductance × (stage − max(p, bed)). Pairs run from the path's start to its end."""

    name: str
    parts: tuple[Values, ...]  # each is (point, 2)
    conductance: Linear
    stage: Linear
    bed: Linear = -math.inf
    kind: ClassVar[str]

    @classmethod
    def levels(cls, entry: Mapping[str, Any]) -> tuple[Linear, Linear]:
        """The stage and the bed."""
        raise NotImplementedError

    def entry(self) -> dict[str, Any]:
        """The inverse of `levels`."""
        raise NotImplementedError

    @classmethod
    def read(cls, entry: Sequence[Mapping[str, Any]], grid: Grid) -> list[Self]:
        lines = []
        for i, given in enumerate(entry):
            name = given.get("name", f"{cls.kind[:-1]}-{i}")
            parts = tuple(Values.of(Values.of(part).array - grid.origin) for part in given["path"]["parts"])
            line = cls(name, parts, linear(given["conductance"]), *cls.levels(given))
            if len(parts) > 1 and any(isinstance(each, tuple) for each in (line.conductance, line.stage, line.bed)):
                raise InputError(
                    f"{cls.kind}[{i}].path: it has {len(parts)} separate parts, and so no one start and end for a "
                    "pair of values. Join them in the direction of flow, or give each an entry of its own."
                )
            for place, stage, bed in zip(("start", "end"), ends(line.stage), ends(line.bed), strict=True):
                if bed > stage:
                    raise InputError(f"{cls.kind}[{i}].bed: at the {place} it is {bed:g}, above the stage, {stage:g}.")
            lines.append(line)
        return lines

    @classmethod
    def write(cls, conditions: Sequence[Self], grid: Grid) -> list[dict[str, Any]]:
        return [
            {"name": line.name, "path": {"parts": [(part.array + grid.origin).tolist() for part in line.parts]}}
            | {"conductance": written(line.conductance), **line.entry()}
            for line in conditions
        ]

    def lower(self, arrays: "Arrays") -> None:
        from glunet.core.lines import cut

        for part in self.parts:
            cells, lengths, along = cut(part.array, arrays.grid, arrays.active)
            conductance, stage, bed = (
                value[0] + along * (value[1] - value[0]) if isinstance(value, tuple) else value
                for value in (self.conductance, self.stage, self.bed)
            )
            arrays.add_leaks(self.name, cells, conductance * lengths, stage, bed)


class River(Line):
    kind = "rivers"

    @classmethod
    def levels(cls, entry: Mapping[str, Any]) -> tuple[Linear, Linear]:
        return linear(entry["stage"]), linear(entry.get("bed", -math.inf))

    def entry(self) -> dict[str, Any]:
        return {"stage": written(self.stage)} | ({"bed": written(self.bed)} if self.bed != -math.inf else {})


class Drain(Line):
    """A river whose bed is at its stage, and which therefore only takes water."""

    kind = "drains"

    @classmethod
    def levels(cls, entry: Mapping[str, Any]) -> tuple[Linear, Linear]:
        return linear(entry["level"]), linear(entry["level"])

    def entry(self) -> dict[str, Any]:
        return {"level": written(self.stage)}


@dataclass(frozen=True)
class FixedHead:
    """The cells whose centre lies in an area, such as a lake, at one pressure."""

    name: str
    cells: Values
    pressure: float
    kind = "fixed heads"

    @classmethod
    def read(cls, entry: Sequence[Mapping[str, Any]], grid: Grid) -> list["FixedHead"]:
        return [
            cls(each.get("name", f"fixed-head-{i}"), Values.of(each["area"]["cells"]), float(each["pressure"]))
            for i, each in enumerate(entry)
        ]

    @classmethod
    def write(cls, conditions: Sequence["FixedHead"], grid: Grid) -> list[dict[str, Any]]:
        return [{"name": each.name, "area": each.cells.as_cells(), "pressure": each.pressure} for each in conditions]

    def lower(self, arrays: "Arrays") -> None:
        arrays.fix_heads(self.name, self.cells.on(arrays.grid).ravel().nonzero()[0], self.pressure)
