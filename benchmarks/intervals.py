"""How often the 95% intervals of Monte Carlo answers hold, how often they are open, and how wide they are.

./run python benchmarks/intervals.py [FIELDS [REPEATS]]

Each problem is solved on a population of FIELDS fields, which is the truth for the samples drawn from it. A population
understates the variance of a heavy tail, so lognormal laws with known moments are scored as well. The rows with
a surrogate, which is made up from the solver's values, take a quarter of the REPEATS.
"""

import sys
from collections.abc import Callable, Iterator
from dataclasses import astuple
from typing import Any, NamedTuple

import numpy as np
from scipy import stats
from scipy.spatial.distance import cdist

import glunet
from glunet.uq.answers.estimates import Sample

CELLS = 8
VARIANCES, COUNTS, EXTRA = (1, 3, 5), (200, 1000), 5000
LEVELS, CHANCES = (0.05, 0.5, 0.95), (0.5, 0.05)
COLUMNS = {"mean": [0], "variance": [1], "median": [3], "5% and 95% quantiles": [2, 4], "chances": [5, 6]}

SIDES = {"left": {"pressure": 1}, "right": {"pressure": 0}}
PUMP = {"x": [0.5, 0.75], "y": [0.125, 0.25], "rate": -3}
BORE = {"x": [0.27, 0.28], "y": [0.8, 0.81], "rate": -1}
# Each problem with the correlation length of its ln K.
PROBLEMS: list[tuple[dict[str, Any], float]] = [
    ({}, 0.2),
    ({"boundaries": SIDES}, 0.3),
    ({"boundaries": SIDES, "wells": [PUMP]}, 0.6),
    ({"boundaries": {"bottom": {"pressure": 0}}, "wells": [BORE]}, 0.4),
]
PROBE = 4, 6  # row and column

# From the solver's values y, less their median and over their interquartile range, and standard normal noise z.
SURROGATES: dict[str, Callable[[np.ndarray, np.ndarray], np.ndarray] | None] = {
    "none": None,
    "1% error": lambda y, z: y * (1 + 0.01 * z),
    "poor and biased": lambda y, z: 0.5 * y + 1 + z,
    "short in the tail": lambda y, z: 3 * np.arcsinh(y / 3) * (1 + 0.05 * z),
}


class Law(NamedTuple):
    draw: Callable[[np.random.Generator, int], np.ndarray]
    ppf: Callable[[Any], np.ndarray]
    mean: float
    variance: float


def population(values: np.ndarray) -> Law:
    return Law(
        lambda rng, count: rng.choice(values, count), lambda q: np.quantile(values, q), values.mean(), values.var()
    )


def lognormal(variance: float) -> Law:
    law = stats.lognorm(variance**0.5)
    return Law(lambda rng, count: rng.lognormal(0, variance**0.5, count), law.ppf, law.mean(), law.var())


def flows(variance: float, fields: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """The population (fields,) of each quantity of each problem."""
    nodes = np.indices((CELLS + 1, CELLS + 1)).reshape(2, -1).T / CELLS
    for problem, length in PROBLEMS:
        factor = np.linalg.cholesky(variance * np.exp(-cdist(nodes, nodes) / length))
        log_K = rng.standard_normal((fields, len(nodes))) @ factor.T
        flow = glunet.simulate(np.exp(log_K).reshape(fields, CELLS + 1, CELLS + 1), problem)
        yield from flow.output[:, :, *PROBE].T.copy()
        if (wells := flow.well_pressure).size:  # the drop, but for a constant
            yield wells[:, :-1].sum(axis=1) - wells[:, -1]


def score(law: Law, variance: float, count: int, surrogate: str, repeats: int, rng: np.random.Generator) -> np.ndarray:
    """(3, statistic): the shares of intervals that hold and that are open, and their median width over the need.

    The need is the width of the middle 95% of the estimates.
    """
    thresholds = law.ppf(1 - np.array(CHANCES))
    truth = np.array([law.mean, law.variance, *law.ppf(LEVELS), *CHANCES])
    lower, median, upper = law.ppf([0.25, 0.5, 0.75])
    estimates = []
    for _ in range(repeats):
        if predict := SURROGATES[surrogate]:
            values = law.draw(rng, count + EXTRA)
            predicted = predict((values - median) / (upper - lower), rng.standard_normal(len(values)))
            predicted = median + (upper - lower) * predicted
            sample = Sample(values[:count], predicted[:count], predicted[count:], variance)
        else:
            sample = Sample(law.draw(rng, count), log_K_variance=variance)
        answers = sample.mean(), sample.variance(), *map(sample.quantile, LEVELS), *map(sample.chance_above, thresholds)
        estimates.append([astuple(answer) for answer in answers])
    value, low, high = np.moveaxis(estimates, 2, 0)
    holds = (low <= truth) & (truth <= high)
    need = np.ptp(np.quantile(value, [0.025, 0.975], axis=0), axis=0)
    return np.array([holds.mean(axis=0), np.isinf(high - low).mean(axis=0), np.median(high - low, axis=0) / need])


def cell(scores: np.ndarray) -> str:
    """Of scores (law, 3, statistic)."""
    holds, is_open, width = scores.swapaxes(0, 1)
    widest = f"{width.max():.1f}×" if np.isfinite(width.max()) else "∞"
    return f"{100 * holds.mean():.0f} ({100 * holds.min():.0f}), {100 * is_open.max():.3g}, {widest}"


def main(fields: int = 50_000, repeats: int = 1000) -> None:
    print("Each cell: the % that hold, on average (and at worst); the largest % open; the largest width ratio.\n")
    print("| quantities | variance | fields | surrogate |", " | ".join(COLUMNS), "|")
    print("|---" * (4 + len(COLUMNS)) + "|")
    for variance in VARIANCES:
        solved = [population(values) for values in flows(variance, fields, np.random.default_rng(variance))]
        rng = np.random.default_rng([variance, 1])
        for name, laws in ("flows", solved), ("lognormal", [lognormal(variance)]):
            for count in COUNTS:
                for surrogate in SURROGATES:
                    trials = repeats if surrogate == "none" else repeats // 4
                    scores = np.array([score(law, variance, count, surrogate, trials, rng) for law in laws])
                    cells = " | ".join(cell(scores[:, :, column]) for column in COLUMNS.values())
                    print(f"| {name} | {variance} | {count:,} | {surrogate} | {cells} |", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
