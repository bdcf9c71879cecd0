"""The iteration on the heads that a water table, a river's bed or a drain calls for. Every solver runs this one."""

from collections import defaultdict
from collections.abc import Callable

import numpy as np

from glunet.core.errors import InputError

TOLERANCE = 1e-12  # of the largest head, which is measured from the datum
NOISE = 1e-7  # the same, for steps that rounding keeps from shrinking
MAX_GAIN = 1e5  # by which one step is trusted to shrink the error
FILM = 1e-6  # of the first guess's mean thickness: a cell that still sinks when it is so thin is dry
COLLAPSE = 100  # so is a pumped cell that sinks by so many times its thickness, while the others are nearly at rest
MAX_ITERATIONS = 1000
# The usual steps are safe, but on a steep bottom they can go in circles. After so many, spells of exact ones help out.
PATIENCE = 60
NO_CONVERGENCE = "The solve did not converge. Lower the contrast of K, or write 0 for impermeable cells."
DEPTH = 5  # of Anderson's mixing

Step = Callable[[np.ndarray, np.ndarray, bool], np.ndarray]


def settle(
    step: Step, heads: np.ndarray, bottom: np.ndarray, sources: np.ndarray, mix_from: int, tolerance: float = TOLERANCE
) -> tuple[np.ndarray, np.ndarray]:
    """The heads (n, unknown) at which the steps vanish, and whether each field ran dry instead.

    `step(heads, fields, exact)` gives the changes that it proposes for those of the fields that still run. `bottom` is
    −∞ where there is no water table. A cell whose `sources` are positive never runs dry. Steps are mixed from iteration
    `mix_from` on. No field depends on any other.
    """
    heads, dry, running = heads.copy(), np.zeros(len(heads), bool), np.arange(len(heads))
    table = np.isfinite(bottom)
    film = FILM * (heads[0] - bottom)[table].mean() if table.any() else 0.0
    previous = np.zeros(len(heads))
    mixers: dict[int, Anderson] = defaultdict(Anderson)
    for iteration in range(MAX_ITERATIONS):
        old = heads[running]
        change = step(old, running, iteration >= PATIENCE and iteration % 40 < 10)
        size = abs(change).max(axis=1)
        if not np.isfinite(size).all():
            break
        done = _converged(size, previous[running], np.maximum(abs(old).max(axis=1), film), tolerance)
        previous[running] = size
        if table.any():
            height = old - bottom
            large = (abs(change) > height / 2).any(axis=1)
            for i in np.flatnonzero(~done & ~large) if iteration >= mix_from else ():
                change[i] = mixers[running[i]](old[i], change[i])
            for field in running[large]:
                mixers.pop(field, None)
            sinking = change < -height / 2
            only_wells = ~(sinking & (sources >= 0)).any(axis=1)
            collapses = only_wells & (change < -COLLAPSE * height).any(axis=1)
            dry[running] = collapses | (sinking & (height < film) & (sources <= 0)).any(axis=1)
            change = change.clip(-height / 2, 2 * height)  # more would overshoot on a slope
            done = (done & ~large) | dry[running]
        heads[running] = old + change
        if not len(running := running[~done]):
            return heads, dry
    thin = " Where the water table is a thin sheet on a steep bottom, smooth that, or leave it out of the outline."
    raise InputError(NO_CONVERGENCE + thin * bool(table.any()))


def _converged(size: np.ndarray, previous: np.ndarray, span: np.ndarray, tolerance: float) -> np.ndarray:
    """Steps that shrink by the ratio ρ leave an error of ρ / (1 − ρ) times the last one."""
    small = size**2 <= tolerance * span * (previous - size)
    stalled = (size >= previous) & (previous > 0) & (size <= NOISE * span)
    return (size <= tolerance * span) | (small & (size <= MAX_GAIN * tolerance * span)) | stalled


class Anderson:
    """One field's last steps, combined so that they nearly cancel."""

    def __init__(self) -> None:
        self.heads: list[np.ndarray] = []
        self.changes: list[np.ndarray] = []
        self.stride = 1.0

    def __call__(self, heads: np.ndarray, change: np.ndarray) -> np.ndarray:
        self.heads, self.changes = [*self.heads[-DEPTH:], heads], [*self.changes[-DEPTH:], change.copy()]
        if len(self.heads) == 1:
            return change
        moves, differences = np.diff(self.heads, axis=0), np.diff(self.changes, axis=0)
        weights = np.linalg.lstsq(differences.T, change, rcond=1e-8)[0]
        mixed = change - weights @ (moves + differences)
        if mixed @ change > 0:
            self.stride = 1.0
            return mixed
        # The mixture points back, to a state that is unstable or does not exist: a well is drawing its cell dry.
        self.heads, self.changes, self.stride = self.heads[-1:], self.changes[-1:], 2 * self.stride
        return self.stride * change
