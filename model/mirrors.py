"""Fields and flows seen in a mirror, to go with `Problem.mirrored`."""

from itertools import product

from torch import Tensor

from glunet.core.grid import Mirror

ALL = [Mirror(*choice) for choice in product((False, True), repeat=3)]
# The identity, the half turn and the two diagonals: each is its own inverse.
FOUR = [mirror for mirror in ALL if mirror.x == mirror.y]


def field(values: Tensor, mirror: Mirror) -> Tensor:
    """A scalar (…, y, x)."""
    if axes := [axis for axis, flipped in ((-1, mirror.x), (-2, mirror.y)) if flipped]:
        values = values.flip(axes)
    return values.mT.contiguous() if mirror.swap else values


def flow(values: Tensor, mirror: Mirror) -> Tensor:
    """(p, ux, uy) as (n, 3, y, x)."""
    if mirror.x or mirror.y:
        signs = values.new_tensor([1, -1 if mirror.x else 1, -1 if mirror.y else 1])
        values = values * signs[:, None, None]
    return field(values[:, [0, 2, 1]] if mirror.swap else values, mirror)
