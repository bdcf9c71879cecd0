"""Pollock's method, compiled. In a cell, the velocity along each axis is linear between those at its two faces.

`cells` (cell, column) has a row for each cell, counted row by row with `width` in a row. A ring of cells that pass
nothing on lies around the domain. Places in a cell run from 0 to 1, and velocities are in cells per time.

All particles cross a cell together, in a loop that compiles to vector instructions. That is four times as fast as one
particle after another, but a call of log or exp would prevent it, so both are series here.
"""

import numpy as np
from numba import njit

WEST, EAST, SOUTH, NORTH = range(4)  # the velocity at each face, along +x and +y
TAKEN, PASSED = 4, 5  # the shares of the cell's inflow that the target wells take, and that leave through its faces
SURE = 6  # 1 where the target wells take all of the water, sooner or later
COLUMNS = 7

INSIDE = 1e-9  # particles keep this far from the faces they follow: on a wall itself, they would stall in a corner
SPENT = 1e-12  # of a particle

compiled = njit(cache=True, error_model="numpy")
inlined = njit(forceinline=True, error_model="numpy")


@inlined
def logrel(r: float) -> float:
    """ln r / (r − 1), to 10⁻¹⁰ for r within 10^±3, and to 10⁻⁶ within 10^±9."""
    factor = 2.0
    for _ in range(5):  # logrel(r) = logrel(√r) × 2 / (1 + √r)
        r = np.sqrt(r)
        factor *= 2 / (1 + r)
    q = ((r - 1) / (r + 1)) ** 2
    return factor / (r + 1) * (1 + q * (1 / 3 + q * (1 / 5 + q * (1 / 7 + q * (1 / 9)))))


@inlined
def exprel(z: float) -> float:
    """(exp z − 1) / z, to 10⁻⁶ for z within ±50, and to 10⁻¹² within ±5."""
    z /= 2**8
    value = 1 + z * (1 / 2 + z * (1 / 6 + z * (1 / 24 + z * (1 / 120 + z * (1 / 720)))))
    for _ in range(8):  # exprel(2z) = exprel(z) × (1 + z exprel(z) / 2)
        value *= 1 + z * value / 2
        z *= 2
    return value


@inlined
def _exit(low: float, high: float, x: float) -> tuple[float, float]:
    """The velocity v at x, and the time to the face ahead: ln(its velocity / v) / (high − low), or ∞ for no exit."""
    v = low * (1 - x) + high * x
    distance = 1 - x if v > 0 else -x
    ratio = (high if v > 0 else low) / v
    time = distance / v * logrel(ratio)
    return v, time if (ratio > 0) & (v != 0) else np.inf


@inlined
def _moved(x: float, v: float, slope: float, time: float) -> float:
    """x + v (exp(slope × time) − 1) / slope."""
    time = min(time, 50 / abs(slope))  # by then it has come to rest
    return min(max(x + v * time * exprel(slope * time), INSIDE), 1 - INSIDE)


@inlined
def _cross(
    west: float, east: float, south: float, north: float, x: float, y: float, width: int
) -> tuple[float, float, int, float]:
    """The place in the next cell, the step to that cell, and the time. With no exit, those two are 0 and ∞."""
    vx, tx = _exit(west, east, x)
    vy, ty = _exit(south, north, y)
    sideways, time = tx < ty, min(tx, ty)
    place, v, slope = (y, vy, north - south) if sideways else (x, vx, east - west)
    along = _moved(place, v, slope, time)
    forward = (vx if sideways else vy) > 0
    entry = 0.0 if forward else 1.0
    step = (1 if sideways else width) * (1 if forward else -1) * (time < np.inf)
    return (entry, along, step, time) if sideways else (along, entry, step, time)


@compiled
def track(
    cells: np.ndarray, width: int, starts: np.ndarray, x0: np.ndarray, y0: np.ndarray, within: np.ndarray, most: int
) -> tuple[np.ndarray, np.ndarray]:
    """What the wells take of each particle within each time and at any time, as (particle, time + 1); and its arrivals.

    Those are (particle, `most`, 2) of share × time and share, for each of the wells' cells on its way. Any more join
    the last. They are whole only if `within` ends with ∞: after its end, a particle is followed only to a SURE cell.
    """
    live, horizon = len(starts), within[-1] if len(within) else -1.0
    sums, arrivals, count = np.zeros((live, len(within) + 1)), np.zeros((live, most, 2)), np.zeros(live, np.int64)
    # The particles that still move are the first `live` of these.
    particle, time, rest = np.arange(live), np.zeros(live), np.ones(live)
    cell, x, y = starts.copy(), x0.copy(), y0.copy()
    west, east, south, north = np.empty(live), np.empty(live), np.empty(live), np.empty(live)

    for _ in range(len(cells)):  # a longer path is a loop
        entering, live = live, 0
        for i in range(entering):
            own, here, now, share = particle[i], cell[i], time[i], rest[i]
            if now > horizon and cells[here, SURE]:
                sums[own, -1] += share
                continue
            if now == np.inf:
                continue
            taken = share * cells[here, TAKEN]
            if taken:
                for band in range(len(within)):
                    sums[own, band] += taken * (now <= within[band])
                sums[own, -1] += taken
                arrivals[own, count[own], 0] += taken * now
                arrivals[own, count[own], 1] += taken
                count[own] = min(count[own] + 1, most - 1)
            share *= cells[here, PASSED]
            if share > SPENT:
                particle[live], cell[live], time[live], rest[live] = own, here, now, share
                x[live], y[live] = x[i], y[i]
                west[live], east[live] = cells[here, WEST], cells[here, EAST]
                south[live], north[live] = cells[here, SOUTH], cells[here, NORTH]
                live += 1
        if not live:
            break

        for i in range(live):
            x[i], y[i], step, crossing = _cross(west[i], east[i], south[i], north[i], x[i], y[i], width)
            cell[i] += step
            time[i] += crossing
    return sums, arrivals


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
