"""What drives a flow. Each kind of condition reads and writes its own key of the settings, and lowers to arrays."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol, Self

from glunet.core.errors import InputError
from glunet.core.grid import SIDES, Grid, Mirror, Span
from glunet.core.limits import MAX_WELLS

if TYPE_CHECKING:
    from glunet.core.arrays import Arrays


class Condition(Protocol):
    @classmethod
    def read(cls, entry: Any, grid: Grid) -> Sequence[Self]:
        """All of this kind, from its key of the settings. Their map coordinates become local ones."""

    @classmethod
    def write(cls, conditions: Sequence[Self], grid: Grid) -> Any:
        """The inverse of `read`."""

    @classmethod
    def check(cls, conditions: Sequence[Self], grid: Grid) -> None:
        """Raise an InputError that names the key of any that does not fit the grid."""

    def mirrored(self, mirror: Mirror, grid: Grid) -> Self: ...

    def lower(self, arrays: "Arrays") -> None: ...


@dataclass(frozen=True)
class Well:
    """A rectangle that injects `rate` in all (volume per time and thickness), spread evenly. Negative rates pump."""

    x: Span
    y: Span
    rate: float

    @property
    def centre(self) -> tuple[float, float]:
        return sum(self.x) / 2, sum(self.y) / 2

    @property
    def extent(self) -> tuple[float, float]:
        return self.x[1] - self.x[0], self.y[1] - self.y[0]

    def width_in_cells(self, grid: Grid) -> float:
        """Along its narrower axis. Rounded, so that a well which lines up with the cells has a whole number."""
        return round(min(extent / h for extent, h in zip(self.extent, grid.spacing, strict=True)), 9)

    @classmethod
    def read(cls, entry: Sequence[Mapping[str, Any]], grid: Grid) -> list["Well"]:
        def span(axis: int, ends: Sequence[float]) -> Span:
            return grid.to_local(axis, float(ends[0])), grid.to_local(axis, float(ends[1]))

        return [cls(span(0, well["x"]), span(1, well["y"]), float(well["rate"])) for well in entry]

    @classmethod
    def write(cls, conditions: Sequence["Well"], grid: Grid) -> list[dict[str, Any]]:
        def ends(axis: int, span: Span) -> list[float]:
            return [grid.to_map(axis, end) for end in span]

        return [{"x": ends(0, well.x), "y": ends(1, well.y), "rate": well.rate} for well in conditions]

    @classmethod
    def check(cls, conditions: Sequence["Well"], grid: Grid) -> None:
        if len(conditions) > MAX_WELLS:
            raise InputError(f"wells: {len(conditions):,} are above the limit of {MAX_WELLS:,}. Merge neighbours.")
        for i, well in enumerate(conditions):
            if not math.isfinite(well.rate):
                raise InputError(f"wells[{i}].rate: it must be a finite number.")
            for axis, (low, high) in enumerate((well.x, well.y)):
                given = f"wells[{i}].{'xy'[axis]}: [{grid.to_map(axis, low):.10g}, {grid.to_map(axis, high):.10g}]"
                if not low < high:
                    raise InputError(f"{given} is empty. Give [from, to], from < to.")
                if low < 0 or high > grid.size[axis]:
                    raise InputError(
                        f"{given} reaches outside the domain, which has {grid.extent}. "
                        "Move the well, or set domain.origin and domain.size."
                    )

    def mirrored(self, mirror: Mirror, grid: Grid) -> "Well":
        lx, ly = grid.size
        x = (lx - self.x[1], lx - self.x[0]) if mirror.x else self.x
        y = (ly - self.y[1], ly - self.y[0]) if mirror.y else self.y
        return Well(y, x, self.rate) if mirror.swap else Well(x, y, self.rate)

    def lower(self, arrays: "Arrays") -> None:
        arrays.add_source(self.x, self.y, self.rate)


@dataclass(frozen=True)
class FixedSide:
    """A side of the domain at a given pressure. No water crosses a side that has no condition."""

    side: str
    pressure: float

    @classmethod
    def read(cls, entry: Mapping[str, Any], grid: Grid) -> list["FixedSide"]:
        return [cls(side, float(entry[side]["pressure"])) for side in SIDES if entry.get(side, "no-flow") != "no-flow"]

    @classmethod
    def write(cls, conditions: Sequence["FixedSide"], grid: Grid) -> dict[str, Any]:
        return dict.fromkeys(SIDES, "no-flow") | {fixed.side: {"pressure": fixed.pressure} for fixed in conditions}

    @classmethod
    def check(cls, conditions: Sequence["FixedSide"], grid: Grid) -> None:
        for fixed in conditions:
            if not math.isfinite(fixed.pressure):
                raise InputError(f"boundaries.{fixed.side}.pressure: it must be a finite number.")

    def mirrored(self, mirror: Mirror, grid: Grid) -> "FixedSide":
        axis, end = divmod(SIDES.index(self.side), 2)
        if (mirror.x, mirror.y)[axis]:
            end = 1 - end
        if mirror.swap:
            axis = 1 - axis
        return FixedSide(SIDES[2 * axis + end], self.pressure)

    def lower(self, arrays: "Arrays") -> None:
        arrays.side_pressure[SIDES.index(self.side)][:] = self.pressure


# Each kind under its key in the settings.
CONDITIONS: dict[str, type[Any]] = {"wells": Well, "boundaries": FixedSide}
