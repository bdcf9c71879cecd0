"""Conditioning ln K on measurements, and what they say of its mean.

With G the covariance among the measurements, their errors included, and C that from them to the grid, simple kriging
spreads a misfit r as rᵀ G⁻¹ C. The weights G⁻¹ C take measurements × points values, so they are kept only while they
are few. The dual form needs none: it solves for G⁻¹ r, and the product with C is a convolution.

Ordinary kriging is simple kriging about a mean that is itself drawn, from the distribution that `estimate_mean` gives.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np
import scipy.linalg

from glunet.core.errors import InputError
from glunet.datagen.fields.covariance import CovarianceMatrix
from glunet.datagen.fields.measurements import Measurements

NUGGET = 1e-10  # of the variance: it keeps a smooth kernel solvable where measurements crowd together
MAX_KEPT_WEIGHTS = 2**23  # 32 MB
MAX_WEIGHT = 100  # the most by which kriging may magnify a measurement
MAX_SWING = 4  # standard deviations of ln K, by which the kriged mean may pass the extreme measurements

# A mean is contradicted if the measurements lie beyond both of these.
STANDARD_ERRORS = 5  # chance does so less than once in a million cases
STANDARD_DEVIATIONS = 0.5  # of ln K: thousands of measurements would otherwise refuse a mean that is merely rounded

TOO_CLOSE = (
    "field.measurements lie too close together for so smooth a covariance, and kriging would swing wildly "
    "between them. Give them an error, or a larger one, as in `measurements: {file: …, error: 0.3}`. "
    "Or shorten field.length, or choose a rougher field.covariance."
)


class Mean(NamedTuple):
    """Of ln K. One that is known has no standard error."""

    value: float
    error: float = 0.0


class Kriging:
    def __init__(self, covariance: CovarianceMatrix, measurements: Measurements) -> None:
        self.covariance, self.measurements = covariance, measurements
        self.count = len(measurements.points)
        self.noisy = np.flatnonzero(measurements.error)

    def condition(self, log_K: np.ndarray, z: np.ndarray) -> None:
        """Make flat fields (n, point) honour the measurements, in place. Normals z (n, noisy) draw their errors."""
        misfits = self.measurements.log_K - log_K[:, self.measurements.points]
        misfits[:, self.noisy] += self.measurements.error[self.noisy] * z
        if self.count * self.covariance.size <= MAX_KEPT_WEIGHTS:
            log_K += misfits @ self._weights
        else:
            log_K += self._spread(misfits)

    def check_spacing(self) -> None:
        """Refuse measurements that a smooth kernel can join only by huge weights."""
        if self.largest_weight() > MAX_WEIGHT:
            raise InputError(TOO_CLOSE)

    def check_swing(self, mean: float) -> None:
        """Refuse measurements that differ by more than a smooth kernel allows, which overshoots beside them."""
        misfits = self.measurements.log_K - mean
        kriged = self._spread(misfits[None])
        swing = max(kriged.max() - max(misfits.max(), 0), min(misfits.min(), 0) - kriged.min())
        if swing > MAX_SWING * max(self.covariance.variance**0.5, misfits.std()):
            raise InputError(TOO_CLOSE)

    def largest_weight(self) -> float:
        """Kriged white noise swings most where the weights are largest, so they are computed only there."""
        noise = np.random.default_rng(0).standard_normal((16, self.count))
        swing = np.linalg.norm(self._spread(noise), axis=0)
        suspects = np.argsort(swing)[-256:]
        weights = self._solve(self.covariance.between(suspects, self.measurements.points))
        return float(abs(weights).max())

    def estimate_mean(self) -> Mean:
        """By generalised least squares: 1ᵀG⁻¹ ln K / 1ᵀG⁻¹1, with the variance 1 / 1ᵀG⁻¹1."""
        weights = self._solve(np.ones(self.count))
        precision = weights.sum()
        mean = Mean(float(weights @ self.measurements.log_K / precision), float(precision**-0.5))
        # A kernel that is smoother than the data reads their noise as a steep slope, and follows it far away.
        if self._contradicts(mean.value):
            raise InputError(TOO_CLOSE)
        return mean

    def check_mean(self, given: float) -> None:
        if self._contradicts(given):
            found = self._average
            raise InputError(
                f"field.mean is {given:g} (K = {np.exp(given):.3g}), but the measurements put the mean of ln K at "
                f"{found.value:.2f} ± {found.error:.2f} (K = {np.exp(found.value):.3g}). Give field.mean as the "
                "natural logarithm, not log10, of K in the measurements' units, or leave it out to have it estimated."
            )

    def _contradicts(self, mean: float) -> bool:
        by_chance = STANDARD_ERRORS * self._average.error
        harmless = STANDARD_DEVIATIONS * self.covariance.variance**0.5
        return abs(mean - self._average.value) > max(by_chance, harmless)

    @cached_property
    def _average(self) -> Mean:
        """The declustered average of the measurements. Its weights are positive, so no kernel magnifies their noise."""
        log_K = self.measurements.log_K
        weights = 1 / self._times_gram(np.ones(self.count))
        weights /= weights.sum()
        average = weights @ log_K
        variance = weights @ self._times_gram(weights)
        # Too small a field.variance is no evidence against the mean.
        scatter = weights @ (log_K - average) ** 2
        variance *= max(1, scatter / (self.covariance.variance + weights @ self.measurements.error**2))
        return Mean(float(average), float(variance**0.5))

    @cached_property
    def _weights(self) -> np.ndarray:
        """(measurement, point). For a handful of measurements, a product with them costs far less than two FFTs."""
        return self._spread(np.eye(self.count))

    def _spread(self, misfits: np.ndarray) -> np.ndarray:
        """Misfits (n, measurement) → their kriged fields (n, point)."""
        fields = np.empty((len(misfits), self.covariance.size), np.float32)
        for field, dual_weights in zip(fields, self._solve(misfits), strict=True):
            field[:] = self._to_grid(dual_weights)
        return fields

    def _to_grid(self, values: np.ndarray) -> np.ndarray:
        """Cᵀ values. It takes double precision, since a smooth kernel's dual weights are huge and nearly cancel."""
        spikes = np.bincount(self.measurements.points, values, self.covariance.size)
        return self.covariance.times(spikes)

    def _times_gram(self, values: np.ndarray) -> np.ndarray:
        return self._to_grid(values)[self.measurements.points] + self.measurements.error**2 * values

    def _solve(self, values: np.ndarray) -> np.ndarray:
        """G⁻¹ times each row of values (…, measurement)."""
        return scipy.linalg.cho_solve(self._cholesky, values.T, check_finite=False).T

    @cached_property
    def _cholesky(self) -> tuple[np.ndarray, bool]:
        points = self.measurements.points
        gram = self.covariance.between(points, points)
        gram[np.diag_indices(self.count)] += (
            NUGGET * self.covariance.variance + self.measurements.error.astype(float) ** 2
        )
        try:
            # The transpose is the same matrix in LAPACK's order, which spares a copy.
            return scipy.linalg.cho_factor(gram.T, overwrite_a=True, check_finite=False)
        except scipy.linalg.LinAlgError:
            raise InputError(TOO_CLOSE) from None
