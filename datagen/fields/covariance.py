"""Stationary covariances of ln K on a grid. The models are those of GSTools."""

import math
from functools import cached_property

import numpy as np
import scipy.fft

from glunet.core.settings import FieldSettings


class CovarianceMatrix:
    """The covariance between all points of a grid, which is never formed, since it depends only on their lag.

    `table` (2 ny − 1, 2 nx − 1) holds it for each lag in rows and columns, with no lag in the middle.
    """

    def __init__(self, table: np.ndarray) -> None:
        self.table = table
        self.shape = (table.shape[0] + 1) // 2, (table.shape[1] + 1) // 2
        self.size = math.prod(self.shape)
        self._no_lag = table.size // 2
        self.variance = float(table.flat[self._no_lag])
        self._period = [scipy.fft.next_fast_len(n, real=True) for n in table.shape]

    def between(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        """The block of the matrix for two lists of flat point indices."""
        lags = np.subtract.outer(self._no_lag + self._offset(a), self._offset(b))
        return self.table.ravel()[lags]

    def times(self, field: np.ndarray) -> np.ndarray:
        """The product of the matrix with a flat field: a convolution with the table, so two FFTs."""
        ny, nx = self.shape
        waves = scipy.fft.rfft2(field.reshape(ny, nx), self._period)
        convolution = scipy.fft.irfft2(self._spectrum * waves, self._period)
        from_no_lag = convolution[ny - 1 :, nx - 1 :]
        return from_no_lag[:ny, :nx].ravel()

    @cached_property
    def _spectrum(self) -> np.ndarray:
        return scipy.fft.rfft2(self.table, self._period)

    def _offset(self, points: np.ndarray) -> np.ndarray:
        """The step through the flat table that goes with the lag from the first point to each of these."""
        rows, columns = np.unravel_index(points, self.shape)
        return (rows * self.table.shape[1] + columns).astype(np.int32)


class Covariance(CovarianceMatrix):
    """That of a case's `field`, on a grid with `shape` (y, x) and `spacing` (x, y). It reaches beyond the grid too."""

    def __init__(self, field: FieldSettings, shape: tuple[int, int], spacing: tuple[float, float]) -> None:
        import gstools  # slow to load, and absent where fields are only drawn

        models = {"exponential": gstools.Exponential, "gaussian": gstools.Gaussian, "matern": gstools.Matern}
        options = {"nu": field.smoothness} if field.covariance == "matern" else {}
        self.model = models[field.covariance](
            dim=2, var=field.variance, len_scale=field.length, angles=math.radians(field.angle), **options
        )
        self.spacing = spacing
        ny, nx = shape
        super().__init__(self.at_lags(np.arange(1 - ny, ny), np.arange(1 - nx, nx)))

    def at_lags(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """The covariance at each combination of a lag in rows and a lag in columns."""
        dx, dy = self.spacing
        x, y = np.meshgrid(columns * dx, rows * dy)
        return self.model.cov_spatial([x.ravel(), y.ravel()]).reshape(x.shape)
