"""Synthetic geology and flow problems of many kinds, for the general model and for testing error bars.

Every generator gives one field of ln K with the given shape (y, x). Lengths are in cells.
"""

from collections.abc import Callable

import numpy as np
import scipy.fft
from numpy.random import Generator

from glunet.core.conditions import Well
from glunet.core.grid import At
from glunet.core.problem import Problem

Shape = tuple[int, int]


def gaussian(rng: Generator, shape: Shape) -> np.ndarray:
    """Matérn-like, from white noise to smooth, with any anisotropy. Mean zero and variance one."""
    period = [scipy.fft.next_fast_len(n * 3 // 2) for n in shape]
    along, across = _rotate(scipy.fft.rfftfreq(period[1]), scipy.fft.fftfreq(period[0])[:, None], _direction(rng))
    length, ratio = _log_uniform(rng, 0.7, 25), _log_uniform(rng, 1, 10) if rng.random() < 0.5 else 1
    k2 = (2 * np.pi * length) ** 2 * (along**2 * ratio + across**2 / ratio)
    spectrum = (1 + k2) ** -(1 + _log_uniform(rng, 0.15, 2.5))
    if rng.random() < 0.2:  # as in a truncated expansion
        spectrum *= np.hypot(along, across) < rng.uniform(0.06, 0.35)
    noise = scipy.fft.rfft2(rng.standard_normal(period))
    g = _standard(scipy.fft.irfft2(noise * np.sqrt(spectrum), period)[: shape[0], : shape[1]])
    if rng.random() < 0.2:
        g += _log_uniform(rng, 0.1, 3) * rng.standard_normal(shape)
    return _standard(g)


def facies(rng: Generator, shape: Shape) -> np.ndarray:
    """Two to four rock types with sharp contacts."""
    g, kinds = gaussian(rng, shape), rng.choice([2, 2, 2, 3, 4])
    contacts = np.quantile(g, np.sort(rng.uniform(0.15, 0.85, kinds - 1)))
    return _textured(rng, _standard(rng.permutation(kinds)[np.searchsorted(contacts, g)]))


def channels(rng: Generator, shape: Shape) -> np.ndarray:
    return _textured(rng, _standard(channel_mask(rng, shape)))


def layers(rng: Generator, shape: Shape) -> np.ndarray:
    """Beds of random thickness: level, dipping or folded."""
    along, across = _coordinates(shape, _direction(rng))
    if rng.random() < 0.4:
        across = across + rng.uniform(0, 5) * np.sin(along / rng.uniform(5, 30) + rng.uniform(0, 7))
    tops = across.min() + np.cumsum(0.7 + rng.exponential(_log_uniform(rng, 0.3, min(shape) / 6), 2 * sum(shape)))
    values = rng.standard_normal(len(tops) + 1) if rng.random() < 0.7 else np.arange(len(tops) + 1) % 2
    return _textured(rng, _standard(values[np.searchsorted(tops, across)]))


KINDS: dict[str, Callable[[Generator, Shape], np.ndarray]] = {
    "gaussian": gaussian,
    "facies": facies,
    "channels": channels,
    "layers": layers,
}


def channel_mask(rng: Generator, shape: Shape) -> np.ndarray:
    """True inside meandering channels, which are laid until they fill a fifth to a half of the domain."""
    mask, share, direction = np.zeros(shape, bool), rng.uniform(0.15, 0.45), _direction(rng)
    width = _log_uniform(rng, 2, max(3, min(shape) / 7))
    while mask.mean() < share:
        along, across = _coordinates(shape, direction + rng.normal(0, 0.2))
        wavelengths = width * rng.uniform(5, 20) * np.array([1, 0.43, 2.3])
        waves = [rng.uniform(0, 0.13) * w * np.sin(2 * np.pi * (along / w + rng.random())) for w in wavelengths]
        mask |= abs(across - rng.uniform(across.min(), across.max()) - sum(waves)) < width * rng.uniform(0.35, 0.65)
    return mask


def fault(rng: Generator, shape: Shape) -> np.ndarray:
    """True on a straight band, one or two cells thick, that runs through the middle part of the domain."""
    along, across = _coordinates(shape, _direction(rng))
    offset, reach = rng.uniform(-0.2, 0.2) * min(shape), rng.uniform(0.3, 1) * max(shape)
    return (abs(across - offset) < rng.uniform(0.5, 1)) & (abs(along) < reach)


def mixed(rng: Generator, shape: Shape) -> np.ndarray:
    """Any kind, with a standard deviation from 0.2 to 3.6, and now and then a fault or a fracture."""
    kind = str(rng.choice(list(KINDS), p=[0.42, 0.2, 0.26, 0.12]))
    spread = rng.uniform(1.4, 2.8) if kind == "channels" and rng.random() < 0.6 else rng.triangular(0.2, 1.2, 3.6)
    g = spread * KINDS[kind](rng, shape)
    if rng.random() < 0.08:
        g += rng.uniform(-10, 5) * fault(rng, shape)
    return g


def problem(rng: Generator, cells: tuple[int, int], at: At) -> Problem:
    """Random sides, and wells from a fraction of a cell to a quarter of the domain, on or off the grid."""
    aspect = np.exp(rng.uniform(-1.7, 1.7)) if rng.random() < 0.3 else 1.0
    spacing = np.array([aspect**0.5, aspect**-0.5]) / 64
    fixed = [(), (), (), (0, 1), (2, 3), (rng.integers(4),), np.flatnonzero(rng.random(4) < 0.6)][rng.integers(7)]
    level = rng.random() < 0.4 and len(fixed) > 2
    sides = tuple((0.0 if level else rng.normal(0, 0.3)) if side in fixed else None for side in range(4))

    driven = len(set(sides) - {None}) > 1
    rates = rng.normal(0, 0.15, rng.integers(0 if driven else 1 if len(fixed) else 2, 4 if driven else 6))
    if not len(fixed):
        rates -= rates.mean()
    wells, typical = [], _log_uniform(rng, 0.05, 1) if rng.random() < 0.2 else _log_uniform(rng, 1, min(cells) / 4)
    for rate in rates:
        extent = np.minimum(typical * np.exp(rng.normal(0, 0.3, 2)), cells)
        start = np.clip(rng.uniform(-0.2, 1.2, 2), 0, 1) * (cells - extent)  # often against a side or in a corner
        ends = np.array([start, start + extent])
        if rng.random() < 0.5:
            ends = np.array([np.floor(ends[0]), np.maximum(np.floor(ends[0]) + 1, np.round(ends[1]))])
        x, y = (np.minimum(ends, cells) * spacing).T.tolist()
        wells.append(Well(tuple(x), tuple(y), float(rate)))
    return Problem(tuple((spacing * cells).tolist()), cells, tuple(wells), sides, at)


def _textured(rng: Generator, g: np.ndarray) -> np.ndarray:
    """Half of the time, add variation within the bodies."""
    return g if rng.random() < 0.5 else _standard(g + rng.uniform(0.05, 0.8) * gaussian(rng, g.shape))


def _standard(g: np.ndarray) -> np.ndarray:
    return (g - g.mean()) / (g.std() or 1)


def _direction(rng: Generator) -> float:
    return rng.uniform(0, np.pi) if rng.random() < 0.5 else np.pi / 2 * rng.integers(2)


def _coordinates(shape: Shape, angle: float) -> tuple[np.ndarray, np.ndarray]:
    y, x = np.indices(shape)
    return _rotate(x - (shape[1] - 1) / 2, y - (shape[0] - 1) / 2, angle)


def _rotate(x: np.ndarray, y: np.ndarray, angle: float) -> tuple[np.ndarray, np.ndarray]:
    return x * np.cos(angle) + y * np.sin(angle), y * np.cos(angle) - x * np.sin(angle)


def _log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))
