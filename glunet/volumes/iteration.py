"""The iteration on the heads that a water table, a river's bed or a drain calls for. Every solver runs this one."""

from collections import defaultdict
from collections.abc import Callable

import numpy as np

from glunet.core.errors import InputError

TOLERANCE = 1e-11  # of the largest head, which is measured from the datum
NOISE = 1e-7  # the same, for steps that rounding keeps from shrinking
FILM = 1e-6  # of the first guess's mean thickness: a cell that still sinks when it is so thin is dry
COLLAPSE = 100  # so is a pumped cell that sinks by so many times its thickness, while the others are nearly at rest
MAX_ITERATIONS = 1000
PATIENCE = 80  # iterations, after each of which the steps get shorter: thin sheets on a steep bed can go in circles
DEPTH = 5  # of Anderson's mixing

Step = Callable[[np.ndarray, np.ndarray], np.ndarray]


def settle(
    step: Step, heads: np.ndarray, bottom: np.ndarray, pumped: np.ndarray, mix_from: int
) -> tuple[np.ndarray, np.ndarray]:
    """The heads (n, unknown) at which the steps vanish, and whether each field ran dry instead.

    `step(heads, fields)` gives the changes that it proposes for those of the fields that still run. `bottom` is −∞
    where there is no water table, and `pumped` marks the cells that have a sink. Steps are mixed from iteration
    `mix_from` on. No field depends on any other.
    """
    heads, dry, running = heads.copy(), np.zeros(len(heads), bool), np.arange(len(heads))
    table = np.isfinite(bottom)
    film = FILM * (heads[0] - bottom)[table].mean() if table.any() else 0.0
    previous = np.zeros(len(heads))
    mixers: dict[int, Anderson] = defaultdict(Anderson)
    for iteration in range(MAX_ITERATIONS):
        old = heads[running]
        change = step(old, running)
        size = abs(change).max(axis=1)
        if not np.isfinite(size).all():
            break
        done = _converged(size, previous[running], np.maximum(abs(old).max(axis=1), film))
        previous[running] = size
        if table.any():
            change /= 1 + iteration // PATIENCE
            height = old - bottom
            large = (abs(change) > height / 2).any(axis=1)
            for i in np.flatnonzero(~done & ~large) if iteration >= mix_from else ():
                change[i] = mixers[running[i]](old[i], change[i])
            for field in running[large]:
                mixers.pop(field, None)
            sinking = change < -height / 2
            only_wells = ~(sinking & ~pumped).any(axis=1)
            collapses = only_wells & (change < -COLLAPSE * height).any(axis=1)
            dry[running] = collapses | (sinking & (height < film)).any(axis=1)
            change = change.clip(-height / 2, 2 * height)  # more would overshoot on a slope
            done = (done & ~large) | dry[running]
        heads[running] = old + change
        if not len(running := running[~done]):
            return heads, dry
    raise InputError("The solve did not converge. Lower the contrast of K, or write 0 for impermeable cells.")


def _converged(size: np.ndarray, previous: np.ndarray, span: np.ndarray) -> np.ndarray:
    """Steps that shrink by the ratio ρ leave an error of ρ / (1 − ρ) times the last one."""
    small = size**2 <= TOLERANCE * span * (previous - size)
    stalled = (size >= previous) & (previous > 0)
    return (size <= TOLERANCE * span) | (size <= NOISE * span) & (small | stalled)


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
