"""Exact draws with all modes on a large grid, by embedding the covariance in a periodic one."""

from dataclasses import dataclass

import numpy as np
import scipy.fft

from glunet.core.errors import InputError
from glunet.datagen.fields.covariance import Covariance

MAX_POINTS = 3200**2
MAX_DROPPED = 1e-4  # of the variance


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
        amplitudes = z.reshape(-1, *self.root.shape) * self.root
        fourier = scipy.fft.rfft2(amplitudes, norm="ortho")[:, :ny, :nx]
        # The Hartley transform is real and orthogonal, and it diagonalises a symmetric circulant matrix.
        hartley = fourier.real - fourier.imag
        return hartley.reshape(len(z), -1)


def embed(covariance: Covariance) -> Circulant:
    """Lengthen the period until the spectrum's negative part, which is dropped, is small."""
    period = np.array(covariance.table.shape)
    while period.prod() <= MAX_POINTS:
        period = np.array([scipy.fft.next_fast_len(int(n), real=True) for n in period])
        lags = [scipy.fft.fftfreq(n, 1 / n) for n in period]  # 0, 1, 2, …, −2, −1
        periodic = covariance.at_lags(*lags)
        spectrum = scipy.fft.fft2(periodic).real
        dropped = -spectrum[spectrum < 0].sum()
        if dropped <= MAX_DROPPED * spectrum.sum():
            root = np.sqrt(np.maximum(spectrum, 0), dtype=np.float32)
            return Circulant(root, np.array(covariance.shape))
        # Grow the axis along which the covariance has decayed least.
        middle_row, middle_column = period // 2
        at_half_period = abs(periodic[middle_row]).max(), abs(periodic[:, middle_column]).max()
        period[np.argmax(at_half_period)] *= 1.5
    raise InputError(
        "field.length is too long beside the domain to draw all modes on this grid. "
        "Set field.terms to a few hundred: so long a range leaves little variance in the rest."
    )
