"""Conditions that cover the whole aquifer: its outline, its layer, and recharge."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from glunet.core.conditions.values import Values
from glunet.core.errors import InputError
from glunet.core.grid import Grid

if TYPE_CHECKING:
    from glunet.core.arrays import Arrays


@dataclass(frozen=True)
class Outline:
    """The cells whose centre lies in a polygon. A refined grid keeps their steps."""

    cells: Values
    kind = "an outline"

    @classmethod
    def read(cls, entry: Mapping[str, Any], grid: Grid) -> list["Outline"]:
        return [cls(Values.of(entry["cells"]))]

    @classmethod
    def write(cls, conditions: Sequence["Outline"], grid: Grid) -> Any:
        return conditions[0].cells.as_cells()

    def lower(self, arrays: "Arrays") -> None:
        arrays.active &= self.cells.on(arrays.grid) > 0


@dataclass(frozen=True)
class Layer:
    """The settings under `aquifer`, each as a map. Without a top and a bottom, it is one unit thick."""

    top: Values | None = None
    bottom: Values | None = None
    unconfined: Values | None = None  # 1 where the saturated thickness is min(p, top) − bottom
    anisotropy: Values | None = None  # Ky / Kx
    porosity: Values | None = None

    @property
    def kind(self) -> str:
        if self.unconfined:
            return "a water table"
        return "a thickness" if self.bottom else "anisotropy" if self.anisotropy else "porosity"

    @classmethod
    def read(cls, entry: Mapping[str, Any], grid: Grid) -> list["Layer"]:
        maps = {name: Values.of(value) for name, value in entry.items()}
        for name, neutral in ("unconfined", 0), ("anisotropy", 1):
            if maps.get(name) == Values.of(neutral):
                del maps[name]
        if "bottom" not in maps and maps.keys() & {"top", "unconfined"}:
            raise InputError("aquifer.bottom: it is missing, and the saturated thickness is measured from it.")
        if "bottom" in maps and not maps.keys() & {"top", "unconfined"}:
            raise InputError("aquifer.top: a confined aquifer needs one. For a water table, set unconfined: true.")
        return [cls(**maps)] if maps else []

    @classmethod
    def write(cls, conditions: Sequence["Layer"], grid: Grid) -> dict[str, Any]:
        entry = {name: values.written() for name, values in vars(conditions[0]).items() if values}
        return entry | ({"unconfined": True} if entry.get("unconfined") == 1 else {})

    def lower(self, arrays: "Arrays") -> None:
        grid = arrays.grid
        if self.bottom:
            top = self.top or Values.of("inf")
            arrays.set_layer(top.on(grid), self.bottom.on(grid))
        if self.unconfined:
            arrays.unconfined = arrays.active & (self.unconfined.on(grid) > 0)
        if self.anisotropy:
            arrays.set_anisotropy(self.anisotropy.on(grid) if self.anisotropy.shape else self.anisotropy.array)
        if self.porosity:
            arrays.porosity = self.porosity.on(grid)


@dataclass(frozen=True)
class Recharge:
    """Volume per area and time. It skips inactive cells and fixed heads."""

    rate: Values
    kind = "recharge"

    @classmethod
    def read(cls, entry: Any, grid: Grid) -> list["Recharge"]:
        return [cls(Values.of(entry))]

    @classmethod
    def write(cls, conditions: Sequence["Recharge"], grid: Grid) -> Any:
        return conditions[0].rate.written()

    def lower(self, arrays: "Arrays") -> None:
        arrays.add_recharge(self.rate.on(arrays.grid))
