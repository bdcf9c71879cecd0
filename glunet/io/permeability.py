"""A user's fields, checked and tied to a problem. `solve`, `predict` and cases all read through here."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from glunet.core.errors import InputError
from glunet.core.grid import At
from glunet.core.inactive import Aquifer
from glunet.core.limits import LARGEST_K, MAX_CONTRAST, SMALLEST_K
from glunet.core.problem import Problem
from glunet.io.dataset import fields_at_once
from glunet.io.readers.stack import Stack, open_stack


@dataclass(frozen=True)
class Fields:
    stack: Stack
    problem: Problem
    log: bool

    def __len__(self) -> int:
        return self.stack.count

    def check(self) -> None:
        """Read through once, so that a fault in the last field is told before any work is done."""
        for _ in self.batches(fields_at_once(self.problem)):
            pass

    def batches(self, size: int) -> Iterator[np.ndarray]:
        """K as float64 (n, y, x)."""
        for start in range(0, len(self), size):
            values = self.stack.read(start, start + size)
            # Only ln K = −∞ may come out as zero, which means impermeable.
            K = np.exp(values.clip(-700, 700)) * (values != -np.inf) if self.log else values
            low, high = K.min(axis=(1, 2)), K.max(axis=(1, 2))
            for i in np.flatnonzero(~((low >= SMALLEST_K) & (high <= LARGEST_K) & (high <= MAX_CONTRAST * low))):
                try:
                    self._check(K[i], values[i])
                except InputError as error:
                    raise InputError(f"{self.stack.name}: field {start + i} {error}") from None
            yield K

    def _check(self, K: np.ndarray, values: np.ndarray) -> None:
        """Say what is wrong with a field, unless it merely has impermeable cells."""
        unit = "If the values are K, leave out --log." if self.log else "Rescale K, or write 0 for impermeable cells."
        faults = (
            (np.isnan(K), "is not a number", "Fill the gaps, or write 0 for impermeable cells."),
            (K < 0, "is negative", "If the values are ln K, give --log (in a case, realisations.log)."),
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
                    f"has {values[row, column]:g} at row {row}, column {column} (counted from 0), which {fault}; "
                    f"{where.sum()} of its values are like that. {remedy}"
                )
        Aquifer.of(K, self.problem)


@contextmanager
def open_fields(
    source: Any,
    problem: Mapping[str, Any],
    log: bool = False,
    at: At | None = None,
    shape: tuple[int, ...] | None = None,
    key: str | None = None,
) -> Iterator[Fields]:
    """`source` is a path or an array. The problem takes its grid from the fields."""
    on_disk = isinstance(source, str | PathLike)
    with open_stack(Path(source), shape, key) if on_disk else nullcontext(Stack.of(source)) as stack:
        at = at or problem.get("domain", {}).get("at", stack.at)
        yield Fields(stack, Problem.for_field(problem, stack.shape, at), log)
