"""Exact draws with all modes on a large grid, by embedding the covariance in a periodic one."""

from dataclasses import dataclass

import numpy as np
import scipy.fft

from glunet.core.errors import InputError
from glunet.datagen.fields.covariance import Covariance

MAX_POINTS = 3200**2


@dataclass(frozen=True)
class Circulant:
    root: np.ndarray  # the square root of the periodic covariance's spectrum
    shape: np.ndarray  # (y, x) of the part that is kept

    @property
    def dimension(self) -> int:
        return self.root.size

    def __call__(self, z: np.ndarray) -> np.ndarray:
        """White noise (n, dimension) → flat fields (n, point) with mean zero."""
        ny, nx = self.shape
        waves = scipy.fft.rfft2(z.reshape(-1, *self.root.shape) * self.root, norm="ortho")
        # The Hartley transform is real and orthogonal, and it diagonalises a symmetric circulant matrix.
        return (waves.real - waves.imag)[:, :ny, :nx].reshape(len(z), -1)


def embed(covariance: Covariance) -> Circulant:
    """Lengthen the period until the spectrum's negative part, which is dropped, is below 1e-4 of the variance."""
    period = 2 * np.array(covariance.shape) - 1
    while period.prod() <= MAX_POINTS:
        period = np.array([scipy.fft.next_fast_len(int(n), real=True) for n in period])
        lags = [scipy.fft.fftfreq(n, 1 / n) for n in period]
        periodic = covariance.at_lags(*lags)
        spectrum = scipy.fft.fft2(periodic).real
        if -spectrum[spectrum < 0].sum() <= 1e-4 * spectrum.sum():
            return Circulant(np.sqrt(np.maximum(spectrum, 0), dtype=np.float32), np.array(covariance.shape))
        # Grow the axis along which the covariance has decayed least.
        reach = [abs(periodic.take(n // 2, axis)).max() for axis, n in enumerate(period)]
        period[np.argmax(reach)] *= 1.5
    raise InputError(
        "field.length is too long beside the domain to draw all modes on this grid. "
        "Set field.terms to a few hundred: so long a range leaves little variance in the rest."
    )
