"""Monte Carlo answers with confidence intervals, with a surrogate as the control variate.

    E[f] ≈ the mean of f̂ over all surrogate runs + the mean of f − f̂ over the runs that were also solved.

That is unbiased whatever the surrogate's error, which only widens the intervals. Everything is accumulated as it comes.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from scipy.special import stdtrit
from torch import Tensor

from glunet.core import progress
from glunet.core.problem import CHANNELS, Problem
from glunet.io.dataset import Group
from glunet.model.networks.network import Network, batch_size
from glunet.uq.errorbars.surrogate import batches
from glunet.uq.studies.scores import Moments

# Where distribution functions are tabulated, in standard deviations from the mean: finely near it, and out to ±27.
GRID = torch.linspace(-4, 4, 801, dtype=torch.float64).sinh()


class ControlVariate:
    """The estimate from `paired` solves and `extra` further surrogate runs. With none, it is plain Monte Carlo."""

    def __init__(self, paired: int, extra: int) -> None:
        self.weight = extra / (paired + extra)
        self.paired, self.extra = Moments(), Moments()
        self.t = float(stdtrit(paired - 1, 0.975))  # the half-width of a 95% interval, in standard errors

    def add(self, solved: Tensor | None, predicted: Tensor) -> None:
        if solved is None:
            self.extra.add(predicted)
        else:
            self.paired.add(solved - self.weight * predicted)

    def result(self) -> tuple[Tensor, Tensor]:
        """The estimate and its standard error. The two sums are independent."""
        mean, variance = self.paired.mean, self.paired.variance / self.paired.count
        if self.weight:
            mean = mean + self.weight * self.extra.mean
            variance = variance + self.weight**2 * self.extra.variance / self.extra.count
        return mean, variance.sqrt()


class MeanAndVariance:
    """Of each entry of an array. `centre` should be near the mean."""

    def __init__(self, centre: Tensor, paired: int, extra: int) -> None:
        self.centre, self.first, self.second = centre, ControlVariate(paired, extra), ControlVariate(paired, extra)

    def add(self, solved: Tensor | None, predicted: Tensor) -> None:
        solved, predicted = None if solved is None else solved - self.centre, predicted - self.centre
        self.first.add(solved, predicted)
        self.second.add(None if solved is None else solved.square_(), predicted.square_())

    def result(self) -> dict[str, np.ndarray]:
        (offset, error), (second, second_error) = self.first.result(), self.second.result()
        arrays = {
            "mean": self.centre + offset,
            "mean_half_width": self.first.t * error,
            "variance": (second - offset**2 + error**2).clamp(min=0),
            "variance_half_width": self.second.t * second_error,
        }
        return {name: values.numpy() for name, values in arrays.items()}


class Quantities:
    """The numbers that get a distribution: each channel at each probe, and the pressure drop between the wells.

    The drop is the rate-weighted mean pressure in the wells that inject less that in the wells that pump. Where
    there is only one kind, the mean pressure of the fixed sides stands in for the other.
    """

    def __init__(self, problem: Problem, probes: Sequence[Sequence[float]]) -> None:
        self.rows, self.columns = np.array(
            [(round(y / problem.grid.spacing[1]), round(x / problem.grid.spacing[0])) for x, y in probes]
        ).T.tolist()
        self.kinds = [channel for channel in CHANNELS for _ in probes]
        self.names = [f"{channel} at ({x:g}, {y:g})" for channel in CHANNELS for x, y in probes]
        self.datum, self.weights = problem.arrays.datum, torch.zeros(problem.grid.node_shape, dtype=torch.float64)
        for sign in 1, -1:
            if wells := [well for well in problem.wells if sign * well.rate > 0]:
                self.weights += torch.from_numpy(Problem.of(problem.grid, wells).arrays.node_sources) / abs(
                    sum(well.rate for well in wells)
                )
        if self.weights.any():
            self.kinds.append("drop")
            self.names.append("pressure drop")

    def at_probes(self, flow: Tensor) -> Tensor:
        """(…, 3, y, x) → (…, 3, probe)."""
        return flow[..., self.rows, self.columns]

    def __call__(self, flow: Tensor) -> Tensor:
        drop = (flow[:, 0].double() - self.datum).flatten(1) @ self.weights.ravel()
        return torch.cat([self.at_probes(flow).flatten(1), drop[:, None]], dim=1)[:, : len(self.names)]


class Statistics:
    """Maps of mean and variance, and distributions of `Quantities`. A few `pilot` flows set the scales."""

    def __init__(self, problem: Problem, settings: Mapping[str, Any], pilot: Tensor, paired: int, extra: int) -> None:
        self.quantities, self.levels = Quantities(problem, settings["probes"]), settings["quantiles"]
        values = self.quantities(pilot)
        centre, spread = values.mean(dim=0), values.std(dim=0, correction=0)
        self.maps = MeanAndVariance(pilot.double().mean(dim=0), paired, extra)
        self.scalars = MeanAndVariance(centre, paired, extra)

        # Without thresholds of the user's, take two round numbers in the upper tail.
        self.thresholds = [
            settings["thresholds"].get(kind) or [_round(c + k * s, s) for k in (1, 2)]
            for kind, c, s in zip(self.quantities.kinds, centre.tolist(), spread.tolist(), strict=True)
        ]
        most = max(map(len, self.thresholds))
        given = torch.tensor([[*own, *own[:1] * (most - len(own))] for own in self.thresholds], dtype=torch.float64)
        self.cuts = torch.cat([centre[:, None] + spread[:, None] * GRID, given], dim=1)
        self.exceedance = ControlVariate(paired, extra)

    def add(self, solved: Tensor | None, predicted: Tensor) -> None:
        self.maps.add(solved, predicted)
        true, ours = None if solved is None else self.quantities(solved), self.quantities(predicted)
        self.scalars.add(true, ours)
        self.exceedance.add(None if true is None else self._above(true), self._above(ours))

    def summary(self) -> dict[str, Any]:
        """For each quantity: estimates with the ends of their 95% intervals."""
        moments, (chance, error) = self.scalars.result(), self.exceedance.result()
        # Solver and surrogate may never have disagreed about a threshold. That does not show that they cannot.
        half_width = self.exceedance.t * (error**2 + 2 / self.exceedance.paired.count**2).sqrt()
        curves = torch.stack([chance, chance - half_width, chance + half_width]).clamp(0, 1).numpy()
        summary = {}
        for i, name in enumerate(self.quantities.names):
            grid = self.cuts[i, : len(GRID)].numpy()
            below = np.sort(1 - curves[:, i, : len(GRID)])
            mean, reach = moments["mean"][i], moments["mean_half_width"][i]
            variance, doubt = moments["variance"][i], moments["variance_half_width"][i]
            ends = np.array([max(variance - doubt, 0), variance + doubt])
            if variance and not self.exceedance.weight:  # a plain sample variance is skewed, and its logarithm less so
                ends = variance * np.exp(np.array([-doubt, doubt]) / variance)
            # With few samples, one end of a far quantile's interval is not known.
            quantiles = {q: [np.interp(q, cdf, grid, np.nan, np.nan) for cdf in below] for q in self.levels}
            summary[name] = {
                "mean": _interval(mean, mean - reach, mean + reach),
                "variance": _interval(variance, *ends),
                "quantiles": {f"{q:g}": _interval(*(x if doubt else [mean] * 3)) for q, x in quantiles.items()},
                "exceedance": {
                    f"{t:.12g}": _interval(*curves[:, i, len(GRID) + j]) for j, t in enumerate(self.thresholds[i])
                },
            }
        return summary

    def _above(self, values: Tensor) -> Tensor:
        return (values[:, :, None] > self.cuts).double()


@torch.inference_mode()
def estimate(
    network: Network,
    draw: Callable[[int, int], np.ndarray] | None,
    pilot: Group,
    solved: Group,
    settings: Mapping[str, Any],
) -> Statistics:
    """`draw(start, stop)` gives fresh ln K, if the case has a way to. `pilot` must be independent of `solved`."""
    problem, extra = solved.problem, settings["surrogate_samples"] if draw else 0
    statistics = Statistics(problem, settings, torch.from_numpy(pilot.read()[1]), len(solved), extra)
    size = batch_size(network, problem)
    with progress.bar(len(solved) + extra, "Monte Carlo") as bar:
        for g, y, _ in batches([solved], size):
            statistics.add(y, network(g, problem) if extra else y)
            bar.update(len(g))
        step = -(-size // 32) * 32  # fields are drawn in whole blocks
        for start in range(0, extra, step):
            assert draw
            for g in torch.from_numpy(draw(start, min(start + step, extra))).split(size):
                statistics.add(None, network(g, problem))
                bar.update(len(g))
    return statistics


def _interval(value: float, low: float, high: float) -> dict[str, float | None]:
    return {key: None if np.isnan(x) else float(x) for key, x in {"value": value, "low": low, "high": high}.items()}


def _round(value: float, scale: float) -> float:
    """To the second digit of `scale`."""
    return round(value, 1 - int(np.floor(np.log10(scale)))) if scale > 0 else value
