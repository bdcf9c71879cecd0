"""A user's fields, checked and tied to a problem. `solve`, `predict` and cases all read through here."""

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from glunet.core.arrays import field_points
from glunet.core.errors import InputError
from glunet.core.grid import At, Grid
from glunet.core.inactive import Aquifer
from glunet.core.limits import LARGEST_K, MAX_CONTRAST, SMALLEST_K
from glunet.core.problem import Problem, for_field, has_conditions, in_words
from glunet.core.settings import FileSettings
from glunet.io import crs, site
from glunet.io.dataset import fields_at_once
from glunet.io.readers.geometry import place
from glunet.io.readers.opening import Oriented, open_file, runs
from glunet.io.readers.stack import Stack, blame


@dataclass(frozen=True)
class Fields:
    source: Oriented
    problem: Problem
    base: float | None  # of the logarithm that the values are
    default_wells: bool

    def __len__(self) -> int:
        return len(self.source.numbers)

    @property
    def name(self) -> str:
        return self.source.stack.name

    def describe(self) -> str:
        """All that was understood, in one line."""
        grid, source = self.problem.grid, self.source
        count = f"{len(self):,} of its {source.stack.count:,}" if len(self) < source.stack.count else f"{len(self):,}"
        quantity = {None: "K", math.e: "ln K", 10: "log10 K"}[self.base]
        ny, nx = grid.field_shape
        ends = ("lowest", "highest") if source.geometry.sorted_by else ("first", "last")
        line = source.geometry.sorted_by or ("column" if source.transposed else "row")
        parts = [
            f"{count} field{'s' * (source.stack.count > 1)} of {quantity} on {ny}×{nx} {grid.at} (y×x)",
            f"the {ends[source.north_first]} {line} is south",
            grid.extent + (f" in {crs.name(grid.crs)}" if grid.crs else ""),
            in_words(self.problem, self.default_wells),
        ]
        return f"{self.name}: {'; '.join(parts)}."

    def check(self) -> None:
        """Read through once, so that a fault in the last field is told before any work is done."""
        for _ in self.batches(fields_at_once(self.problem)):
            pass

    def batches(self, size: int) -> Iterator[np.ndarray]:
        """K as float64 (n, y, x). It is 0 where the file has no data, and outside the aquifer."""
        inside = field_points(self.problem.arrays.active, self.problem.grid)
        where = True if inside.all() else inside  # a mask slows the search
        for start in range(0, len(self), size):
            K = values = self.source.read(start, start + size, no_data=-np.inf if self.base else 0.0)
            if self.base:  # only a logarithm of −∞ may come out as zero, which means impermeable
                K = np.exp(math.log(self.base) * values.clip(-300, 300)) * (values != -np.inf)
            K[:, ~inside] = 0
            low, high = K.min(axis=(1, 2), where=where, initial=np.inf), K.max(axis=(1, 2))
            for i in np.flatnonzero(~((low >= SMALLEST_K) & (high <= LARGEST_K) & (high <= MAX_CONTRAST * low))):
                number = self.source.numbers[start + int(i)]
                try:
                    self._check(K[i], values[i], number)
                except InputError as error:
                    raise InputError(f"{self.name}: field {number} {error}") from None
            yield K

    def _check(self, K: np.ndarray, values: np.ndarray, number: int) -> None:
        """Say what is wrong with a field, unless it merely has impermeable cells."""
        if not K.any() and len(self) > 1:
            others = runs([other for other in self.source.numbers if other != number])
            listed = ",".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else f"{run[0]}" for run in others)
            raise InputError(f"(layer {number}, counted from 0) has no active cell. Leave it out: --fields {listed}.")
        unit = "If the values are K, leave out --log." if self.base else "Rescale K, or write 0 for impermeable cells."
        negative = "If the values are ln K, give --log. If it marks no data, write 0."
        faults = (
            (np.isnan(K), "is not a number", "Fill the gaps, or write 0 for impermeable cells."),
            (K < 0, "is negative", negative),
            ((K > LARGEST_K) | (K > 0) & (K < SMALLEST_K), f"puts K outside {SMALLEST_K:g} to {LARGEST_K:g}", unit),
            (
                (K > 0) & (np.nanmax(K, initial=0) / MAX_CONTRAST > K),
                f"is under 1/{MAX_CONTRAST:g} of the largest K",
                unit,
            ),
        )
        for where, fault, remedy in faults:
            if where.any():
                row, column = np.argwhere(where)[0]
                raise InputError(
                    f"has {values[row, column]:g} at row {row}, column {column} (counted from 0 in the south-west), "
                    f"which {fault}; {where.sum()} of its values are like that. {remedy}"
                )
        try:
            Aquifer.of(K, self.problem)
        except InputError as error:
            hint = ""
            if self.default_wells and K.any():
                hint = " The wells are the paper's, in two corners, since no problem gives others."
            if self.problem.from_modflow:
                hint = " If its rows are in MODFLOW's order, give --rows north."
            raise InputError(f"{error}{hint}") from None


@contextmanager
def open_fields(
    source: Any, problem: Mapping[str, Any], settings: FileSettings = FileSettings(), at: At | None = None
) -> Iterator[Fields]:
    """`source` is a path or an array. The problem takes its grid from the fields, and its domain if they state one."""
    crs.check(problem.get("domain", {}).get("crs"))
    problem, _ = site.with_model(problem)
    on_disk = isinstance(source, str | PathLike)
    with open_file(Path(source), settings) if on_disk else nullcontext(Oriented.of(Stack.of(source), settings)) as file:
        if file.stack.site and "modflow" not in problem:
            problem = site.joined(problem, file.stack.site)
        if "modflow" in problem and at == "nodes":
            raise InputError("--at nodes: a MODFLOW model takes K per cell. Leave that out.")
        at = Grid(at=at or problem.get("domain", {}).get("at", file.stack.at)).at
        with blame(file.stack.name):
            placed, base = place(problem, file.geometry, file.shape, at), _base(file.stack, settings.log)
        yield Fields(file, site.problem(for_field(placed, file.shape, at)), base, not has_conditions(problem))


def _base(stack: Stack, log: bool) -> float | None:
    """Of the logarithm that the values are, by the file's word or the user's."""
    if stack.site and log:
        raise InputError("a MODFLOW model holds K, but --log means ln K. Leave that out.")
    if stack.logarithm == "log" and not log:
        raise InputError("it calls the values a logarithm. Give --log if they are ln K, or name them 'log10 K' or 'K'.")
    if stack.logarithm == "log10":
        if log:
            raise InputError("it calls the values log10 K, but --log means ln K. Leave that out.")
        return 10
    return math.e if log or stack.logarithm else None
