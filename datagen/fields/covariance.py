"""Stationary covariances of ln K on a grid. The models are those of GSTools."""

import math

import numpy as np
import scipy.fft

from glunet.core.settings import FieldSettings


class Covariance:
    """The covariance between the points of a grid with `shape` (y, x) and `spacing` (x, y), from a case's `field`."""

    def __init__(self, field: FieldSettings, shape: tuple[int, int], spacing: tuple[float, float]) -> None:
        import gstools  # slow to load, and absent where fields are only drawn

        models = {"exponential": gstools.Exponential, "gaussian": gstools.Gaussian, "matern": gstools.Matern}
        options = {"nu": field.smoothness} if field.covariance == "matern" else {}
        self.model = models[field.covariance](
            dim=2, var=field.variance, len_scale=field.length, angles=math.radians(field.angle), **options
        )
        self.shape, self.spacing = shape, spacing
        ny, nx = shape
        self.table = self.at_lags(np.arange(1 - ny, ny), np.arange(1 - nx, nx))
        self._period = tuple(scipy.fft.next_fast_len(2 * n - 1, real=True) for n in shape)
        self._spectrum = scipy.fft.rfft2(self.table, self._period)

    def at_lags(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """The covariance at each combination of a lag in rows and a lag in columns."""
        x, y = np.meshgrid(columns * self.spacing[0], rows * self.spacing[1])
        return self.model.cov_spatial([x.ravel(), y.ravel()]).reshape(x.shape)

    def between(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        """The block of the covariance matrix for two lists of flat point indices."""
        width = self.table.shape[1]
        place_a, place_b = (i // self.shape[1] * width + i % self.shape[1] for i in (a, b))
        return self.table.ravel()[np.subtract.outer(place_a + self.table.size // 2, place_b)]

    def times(self, v: np.ndarray) -> np.ndarray:
        """The product of the covariance matrix with a flat field: a convolution, so two FFTs."""
        ny, nx = self.shape
        product = scipy.fft.irfft2(self._spectrum * scipy.fft.rfft2(v.reshape(ny, nx), self._period), self._period)
        return product[ny - 1 : 2 * ny - 1, nx - 1 : 2 * nx - 1].ravel()
