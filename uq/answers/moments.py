"""Means and variances of whole arrays, accumulated batch by batch in float64. NaNs are left out."""

from itertools import combinations_with_replacement

import numpy as np
from scipy.special import stdtrit


class Moments:
    """The running means and covariances of a few variables, for each entry of an array."""

    def __init__(self) -> None:
        self.count = np.zeros((), int)
        self.shifts: list[np.ndarray] = []
        self.sums: dict[tuple[int, ...], np.ndarray] = {}  # of each variable (i,), and of each product (i, j)

    def add(self, *variables: np.ndarray) -> None:
        """Each is (n, …), and all have their NaNs in the same places."""
        if not self.shifts:  # sums about a value near the mean lose no digits
            self.shifts = [typical(values) for values in variables]
        deviations = [values - shift for values, shift in zip(variables, self.shifts, strict=True)]
        self.count = self.count + len(deviations[0])
        if np.isnan(deviations[0].sum()):
            self.count = self.count - np.isnan(deviations[0]).sum(axis=0)
            deviations = [np.nan_to_num(values) for values in deviations]
        for i, values in enumerate(deviations):
            self.sums[i,] = self.sums.get((i,), 0) + values.sum(axis=0)
        for i, j in combinations_with_replacement(range(len(deviations)), 2):
            self.sums[i, j] = self.sums.get((i, j), 0) + np.einsum("n...,n...->...", deviations[i], deviations[j])

    def mean(self, i: int = 0) -> np.ndarray:
        return self.shifts[i] + self.sums[i,] / np.where(self.count > 0, self.count, np.nan)

    def covariance(self, i: int, j: int) -> np.ndarray:
        count = np.where(self.count > 1, self.count, np.nan)
        return (self.sums[i, j] - self.sums[i,] * self.sums[j,] / count) / (count - 1)

    def variance(self, i: int = 0) -> np.ndarray:
        return self.covariance(i, i).clip(min=0)


class Maps:
    """The mean and variance at every node, with a surrogate as the control variate: see `estimates`.

    With d the deviation from a fixed centre, the variance is E[d²] − E[d]². Its error follows by the delta method.
    """

    def __init__(self, weight: float) -> None:
        self.weight, self.paired, self.extra = weight, Moments(), Moments()
        self.centre = np.empty(0)

    def add_solved(self, solved: np.ndarray, predicted: np.ndarray | None) -> None:
        if not self.centre.size:
            self.centre = typical(solved)
        first = solved - self.centre
        second = first**2
        if predicted is not None:
            control = predicted - self.centre
            first -= self.weight * control
            second -= self.weight * control**2
        self.paired.add(first, second)

    def add_extra(self, predicted: np.ndarray) -> None:
        deviations = predicted - self.centre
        self.extra.add(deviations, deviations**2)

    def result(self) -> dict[str, np.ndarray]:
        """The half-widths are those of 95% intervals by Student's t."""
        parts = [(1.0, self.paired), *([(self.weight, self.extra)] if self.weight else [])]
        first, second = (sum(weight * part.mean(i) for weight, part in parts) for i in (0, 1))

        def covariance(i: int, j: int) -> np.ndarray:
            """Of the estimates, whose two parts are independent."""
            return np.sum([weight**2 * part.covariance(i, j) / part.count for weight, part in parts], axis=0)

        mean_error = covariance(0, 0).clip(min=0)
        variance_error = (covariance(1, 1) - 4 * first * covariance(0, 1) + 4 * first**2 * mean_error).clip(min=0)
        t = stdtrit(self.paired.count - 1, 0.975)
        return {
            "mean": self.centre + first,
            "mean_half_width": t * np.sqrt(mean_error),
            "variance": (second - first**2 + mean_error).clip(min=0),
            "variance_half_width": t * np.sqrt(variance_error),
        }


def typical(values: np.ndarray) -> np.ndarray:
    """For each entry of (n, …), one of its values in float64; or where it has none, one from its row."""
    own = np.fmin.reduce(values, axis=0).astype(float)
    return np.where(np.isnan(own), np.nan_to_num(np.fmin.reduce(own, axis=-1, keepdims=True)), own)
