"""The conditions on the four sides of the domain. No water crosses a side that has none."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from glunet.core.conditions.values import Linear, ends, linear, written
from glunet.core.errors import InputError
from glunet.core.grid import SIDES, Grid, Mirror

if TYPE_CHECKING:
    from glunet.core.arrays import Arrays


@dataclass(frozen=True)
class Side:
    """The inflow per length is `flux`, or conductance × (pressure − p). An infinite conductance fixes p.

    A pair of pressures runs from the side's low coordinate to its high one.
    """

    side: str
    pressure: Linear | None = None
    conductance: float = math.inf
    flux: float = 0.0

    @property
    def fixed(self) -> bool:
        return self.pressure is not None and self.conductance == math.inf

    @property
    def kind(self) -> str:
        if self.pressure is None:
            return "a flux through a side"
        if self.conductance < math.inf:
            return "leaky sides"
        return "heads that vary along a side" if isinstance(self.pressure, tuple) else "fixed sides"

    @classmethod
    def read(cls, entry: Mapping[str, Any], grid: Grid) -> list["Side"]:
        sides = []
        for side in SIDES:
            given = entry.get(side, "no-flow")
            if given == "no-flow" or given.get("flux") == 0 or given.get("conductance") == 0:
                continue
            if "flux" in given:
                sides.append(cls(side, flux=float(given["flux"])))
                continue
            pressure = linear(given["pressure"])
            if not all(map(math.isfinite, ends(pressure))):
                raise InputError(f"boundaries.{side}.pressure: it must be a finite number.")
            sides.append(cls(side, pressure, float(given.get("conductance", math.inf))))
        return sides

    @classmethod
    def write(cls, conditions: Sequence["Side"], grid: Grid) -> dict[str, Any]:
        return dict.fromkeys(SIDES, "no-flow") | {each.side: each._entry() for each in conditions}

    def _entry(self) -> dict[str, Any]:
        if self.pressure is None:
            return {"flux": self.flux}
        leaky = {"conductance": self.conductance} if self.conductance < math.inf else {}
        return {"pressure": written(self.pressure)} | leaky

    def mirrored(self, mirror: Mirror, grid: Grid) -> "Side":
        axis, end = divmod(SIDES.index(self.side), 2)
        reversed_across, reversed_along = (mirror.y, mirror.x) if axis else (mirror.x, mirror.y)
        side = SIDES[2 * (axis ^ mirror.swap) + (end ^ reversed_across)]
        pressure = self.pressure[::-1] if reversed_along and isinstance(self.pressure, tuple) else self.pressure
        return replace(self, side=side, pressure=pressure)

    def lower(self, arrays: "Arrays") -> None:
        side = SIDES.index(self.side)
        arrays.side_flux[side] = self.flux
        if self.pressure is not None:
            arrays.set_side(side, ends(self.pressure), self.conductance)
