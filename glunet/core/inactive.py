"""Rock with K = 0. It lets nothing through, and has no pressure."""

import numpy as np

from glunet.core.grid import Grid

STAND_IN = 1e-8  # of the median K


def active_cells(K: np.ndarray, grid: Grid) -> np.ndarray:
    """A mask (…, y, x) of the cells that conduct. A zero at a node takes the cells that touch it."""
    permeable = K > 0
    if grid.at == "cells":
        return permeable
    return permeable[..., :-1, :-1] & permeable[..., :-1, 1:] & permeable[..., 1:, :-1] & permeable[..., 1:, 1:]


def finite_log(K: np.ndarray) -> np.ndarray:
    """ln K (n, y, x) for a network, which cannot take −∞ and so sees very tight rock in place of K = 0."""
    if K.all():
        return np.log(K)
    tight = [STAND_IN * np.median(field[field > 0]) for field in K]
    return np.log(np.where(K > 0, K, np.array(tight, K.dtype)[:, None, None]))
