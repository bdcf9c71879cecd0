"""Flows that depend on the head in a cell: rivers, drains, and MODFLOW's general heads."""

from typing import Any, NamedTuple

import numpy as np


class Leaks(NamedTuple):
    """Each entry lets conductance × (stage − max(p, bed)) into its cell. Above its bed it is connected."""

    cell: np.ndarray  # counted row by row
    feature: np.ndarray  # its place in the budget
    conductance: np.ndarray
    stage: np.ndarray
    bed: np.ndarray  # −∞ if it has none

    @classmethod
    def none(cls) -> "Leaks":
        return cls(*np.empty((2, 0), int), *np.empty((3, 0)))

    def joined(self, *parts: Any) -> "Leaks":
        new = np.broadcast_arrays(*parts)
        return Leaks(*(np.append(old, part[new[2] > 0]) for old, part in zip(self, new, strict=True)))

    def within(self, cells: np.ndarray, datum: float = 0.0) -> "Leaks":
        """Those in a mask of cells, with their levels measured from a datum."""
        kept = Leaks(*(part[cells.ravel()[self.cell]] for part in self))
        return kept._replace(stage=kept.stage - datum, bed=kept.bed - datum)

    def inflow(self, pressure: np.ndarray) -> np.ndarray:
        """At the pressures (…, entry)."""
        return self.conductance * (self.stage - np.maximum(pressure, self.bed))

    def connected(self, pressure: np.ndarray, perched: list[np.ndarray]) -> np.ndarray:
        """Whether each entry is, at the pressures (field, entry) of an iteration.

        Each mask of `perched` has entries that alone hold the head of their region. Were all of them cut off, the
        next system would be singular, so they then start again as connected.
        """
        connected = pressure > self.bed
        for entries in perched:
            connected |= entries & ~connected[:, entries].any(axis=1, keepdims=True)
        return connected
