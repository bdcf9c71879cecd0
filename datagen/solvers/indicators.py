"""Signs that a field needs a finer grid than its own.

On nodes, the elements fail where ln K is steep within a cell. Per cell, they fail where permeable cells touch only at a
corner. Either matters as far as the pressure drops there. The thresholds keep the error of seeded random fields,
against a grid 8 times as fine, near 1% of the pressure's range.
"""

import math

import numpy as np

from glunet.datagen.solvers.cell import corner_values
from glunet.datagen.solvers.flows import Flow
from glunet.datagen.solvers.medium import Medium

MAX_RISE = 5.0  # of ln K along a cell's face
CONTACT = 10.0  # the contrast that makes a corner contact
MAX_STEEP_DROP, MAX_CONTACT_DROP, MAX_CHANGE = 0.02, 0.1, 0.005  # shares of the pressure's range


def least_factor(medium: Medium) -> int:
    """Into how many parts each cell's side must be split, before any solve."""
    if medium.grid.at == "cells":
        return 1
    return math.ceil(max(rise.max() for rise in medium.rises) / MAX_RISE)


def suspect(medium: Medium, flow: Flow, factor: int) -> bool:
    """Whether a flow, from cells that were split by `factor`, should be checked on a finer grid."""
    if flow["dry"]:
        return False
    if medium.grid.at == "cells":
        pressure = flow["cell_pressure"]
        return _contact_drop(medium, pressure) > MAX_CONTACT_DROP * _range(pressure)
    pressure = flow["output"][0]
    return _steep_drop(medium, pressure, factor) > MAX_STEEP_DROP * _range(pressure)


def settled(coarse: Flow, fine: Flow) -> bool:
    if fine["dry"]:
        return True
    change = fine["output"][0] - coarse["output"][0]
    return np.sqrt(np.nanmean(change**2)) <= MAX_CHANGE * _range(fine["output"][0])


def _steep_drop(medium: Medium, pressure: np.ndarray, factor: int) -> float:
    """The drops along the faces, each times the cube of its steepness, as a root mean square over lines of nodes."""
    squares = 0.0
    for axis, rise in enumerate(medium.rises):
        weighted = np.diff(pressure, axis=axis) * rise * rise * rise
        squares += np.sum(weighted * weighted, where=rise > 0) / (factor * MAX_RISE) ** 6
    return math.sqrt(squares / math.sqrt(pressure.size))


def _contact_drop(medium: Medium, pressure: np.ndarray) -> float:
    """The root sum of squares of the drops across corner contacts."""
    K, p = corner_values(medium.permeability()), corner_values(pressure)  # the four cells around each inner node
    squares = 0.0
    for (a, b), (c, d) in ((0, 3), (1, 2)), ((1, 2), (0, 3)):
        tight = np.maximum(K[c], K[d])
        contact = (np.minimum(K[a], K[b]) > CONTACT * tight) & (tight > 0)
        squares += ((p[a] - p[b])[contact] ** 2).sum()
    return math.sqrt(squares)


def _range(pressure: np.ndarray) -> float:
    return np.nanmax(pressure) - np.nanmin(pressure)
