"""Pollock's method, compiled. In a cell, the velocity along each axis is linear between those at its two faces.

`cells` (cell, column) has a row for each cell, counted row by row with `width` in a row. A ring of cells that pass
nothing on lies around the domain. Places in a cell run from 0 to 1, and velocities are in cells per time.
"""

import math

import numpy as np
from numba import njit

WEST, EAST, SOUTH, NORTH = range(4)  # the velocity at each face, along +x and +y
TAKEN, PASSED = 4, 5  # the shares of the cell's inflow that the target wells take, and that leave through its faces
SURE = 6  # 1 where the target wells take all of the water, sooner or later
COLUMNS = 7

INSIDE = 1e-9  # particles keep this far from the faces they follow: on a wall itself, they would stall in a corner
SPENT = 1e-12  # of a particle
CONTRAST = 0.1  # between the shares of neighbours, over the larger one, that marks the edge of a zone
SPLIT = 4  # particles along each axis of a cell on an edge

compiled = njit(cache=True, error_model="numpy")


@compiled
def _exit_time(low: float, high: float, x: float, v: float) -> float:
    """From x, at velocity v, to the face ahead: ln(its velocity / v) / (high − low), or ∞ if it lets nothing out."""
    if v > 0 and high > 0:
        distance, end = 1 - x, high
    elif v < 0 and low < 0:
        distance, end = -x, low
    else:
        return math.inf
    z = (end - v) / v
    return distance / v * (math.log1p(z) / z if z else 1.0)


@compiled
def _moved(slope: float, x: float, v: float, time: float) -> float:
    """x + v (exp(slope × time) − 1) / slope."""
    if slope and v:
        x += v * math.expm1(slope * time) / slope
    else:
        x += v * time
    return min(max(x, INSIDE), 1 - INSIDE)


@compiled
def _follow(
    cells: np.ndarray, width: int, cell: int, x: float, y: float, within: np.ndarray, shares: np.ndarray
) -> float:
    """Add to `shares` what the wells take of a particle within each time, and at any time. Gives Σ share × time."""
    horizon = within[-1] if len(within) else -1.0
    rest, time, moment = 1.0, 0.0, 0.0
    for _ in range(len(cells)):  # a longer path is a loop
        if time > horizon and cells[cell, SURE]:
            shares[-1] += rest
            break
        if cells[cell, TAKEN]:
            taken = rest * cells[cell, TAKEN]
            moment += taken * time
            shares[-1] += taken
            for band in range(len(within)):
                shares[band] += taken * (time <= within[band])
        rest *= cells[cell, PASSED]
        if rest < SPENT:
            break

        west, east, south, north = cells[cell, WEST], cells[cell, EAST], cells[cell, SOUTH], cells[cell, NORTH]
        vx, vy = west * (1 - x) + east * x, south * (1 - y) + north * y
        tx, ty = _exit_time(west, east, x, vx), _exit_time(south, north, y, vy)
        if tx < ty:
            cell += 1 if vx > 0 else -1
            x, y = 0.0 if vx > 0 else 1.0, _moved(north - south, y, vy, tx)
        elif ty < math.inf:
            cell += width if vy > 0 else -width
            x, y = _moved(east - west, x, vx, ty), 0.0 if vy > 0 else 1.0
        else:
            break
        time += min(tx, ty)
    return moment


@compiled
def track(cells: np.ndarray, width: int, starts: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """(particle, 2): Σ share × time and Σ share over the wells' cells, from places in the cells `starts`."""
    ever, shares, sums = np.empty(1), np.empty(2), np.empty((len(starts), 2))
    ever[0] = math.inf
    for i in range(len(starts)):
        shares[-1] = shares[0] = 0
        sums[i, 0] = _follow(cells, width, starts[i], x[i], y[i], ever, shares)
        sums[i, 1] = shares[-1]
    return sums


@compiled
def spread_upstream(cells: np.ndarray, width: int, marked: np.ndarray) -> None:
    """Mark, too, each cell whose water may reach a marked one, by the signs of the velocities."""
    stack, size = np.empty(len(cells), np.int64), 0
    for cell in range(len(cells)):
        stack[size] = cell
        size += marked[cell]
    while size:
        size -= 1
        cell = stack[size]
        for step, face, sign in (-1, EAST, 1), (1, WEST, -1), (-width, NORTH, 1), (width, SOUTH, -1):
            other = cell + step
            if 0 <= other < len(cells) and not marked[other] and sign * cells[other, face] > 0:
                marked[other], stack[size] = True, other
                size += 1


@compiled
def _differ(these: np.ndarray, cell: int, those: np.ndarray, other: int) -> bool:
    for band in range(these.shape[1]):
        a, b = these[cell, band], those[other, band]
        if abs(a - b) > CONTRAST * max(a, b):
            return True
    return False


@compiled
def zones(cells: np.ndarray, width: int, starts: np.ndarray, within: np.ndarray, shares: np.ndarray) -> None:
    """Fill `shares` (cell, band) for the cells `starts`. It comes with 0 in the others, or NaN where no water is.

    A cell has one particle, at its centre, unless that differs from a neighbour's centre or mean. So the splitting
    spreads along an edge, and follows a tongue that is too narrow to hold any centre.
    """
    centres, whole = shares.copy(), np.zeros(len(cells), np.bool_)
    for cell in starts:
        _follow(cells, width, cell, 0.5, 0.5, within, centres[cell])
        whole[cell] = True
        for band in range(shares.shape[1]):
            shares[cell, band] = centres[cell, band]

    steps, stack, size = (-1, 1, -width, width), np.empty(len(starts), np.int64), 0
    for cell in starts:
        for step in steps:
            if whole[cell] and _differ(centres, cell, centres, cell + step):
                whole[cell], stack[size] = False, cell
                size += 1
    while size:
        size -= 1
        cell = stack[size]
        mean = shares[cell]
        mean.fill(0)
        for i in range(SPLIT**2):
            _follow(cells, width, cell, (i % SPLIT + 0.5) / SPLIT, (i // SPLIT + 0.5) / SPLIT, within, mean)
        for band in range(len(mean)):
            mean[band] /= SPLIT**2
        for step in steps:
            if whole[cell + step] and _differ(centres, cell + step, shares, cell):
                whole[cell + step], stack[size] = False, cell + step
                size += 1
