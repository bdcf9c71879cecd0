"""The packages of a MODFLOW model that act cell by cell: CHD, RIV, DRN and GHB. Its others are ordinary conditions."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from glunet.core.conditions.values import Values
from glunet.core.grid import Grid

if TYPE_CHECKING:
    from glunet.core.arrays import Arrays


@dataclass(frozen=True)
class Feature:
    """The entries of one package that share a name. Row 0 is the south."""

    name: str
    package: str
    rows: Values
    columns: Values
    level: Values  # the head, the stage or the drain's elevation
    conductance: Values | None = None
    bed: Values | None = None


@dataclass(frozen=True)
class Packages:
    features: tuple[Feature, ...]
    cells: tuple[int, int]  # of the model's own grid
    kind = "MODFLOW's packages"

    @classmethod
    def read(cls, entry: Mapping[str, Any], grid: Grid) -> list["Packages"]:
        features = [
            {key: value if isinstance(value, str) else Values.of(value) for key, value in feature.items()}
            for feature in entry["features"]
        ]
        nx, ny = entry.get("cells", grid.cells)
        return [cls(tuple(Feature(**feature) for feature in features), (nx, ny))]  # type: ignore[arg-type]

    @classmethod
    def write(cls, conditions: Sequence["Packages"], grid: Grid) -> dict[str, Any]:
        features = [
            {key: value if isinstance(value, str) else value.written() for key, value in vars(feature).items() if value}
            for feature in conditions[0].features
        ]
        return {"features": features, "cells": list(conditions[0].cells)}

    def lower(self, arrays: "Arrays") -> None:
        nx = arrays.grid.cells[0]
        factor = nx // self.cells[0]
        parts = [[row * nx + column] for row in range(factor) for column in range(factor)]  # of a cell that is split
        for feature in self.features:
            cells = factor * (feature.rows.array * nx + feature.columns.array).astype(int) + parts
            level = feature.level.array
            if feature.conductance is None:
                arrays.fix_heads(feature.name, cells, level)
                continue
            bed = feature.bed.array if feature.bed else level if feature.package == "DRN" else -math.inf
            arrays.add_leaks(feature.name, cells, feature.conductance.array / factor**2, level, bed)
