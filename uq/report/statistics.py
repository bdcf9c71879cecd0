"""The part of a report that gives Monte Carlo answers. It also stands alone, for a stack of a user's fields."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from glunet.core.problem import Problem
from glunet.uq.report import maps
from glunet.uq.report.page import Page


def describe(problem: Problem) -> str:
    rates = [well.rate for well in problem.wells]
    sides = [f"the {fixed.side} at pressure {fixed.pressure:g}" for fixed in problem.fixed_sides]
    return (
        f"Steady flow, u = −K∇p, through a rectangle of {problem.grid.size[0]:g} × {problem.grid.size[1]:g} on "
        f"{problem.grid.cells[0]} × {problem.grid.cells[1]} cells. Wells: {sum(r > 0 for r in rates)} injecting and "
        f"{sum(r < 0 for r in rates)} pumping. Sides: "
        + (
            f"{', '.join(sides)}; no flow across any other."
            if sides
            else "no flow across any, and the mean pressure is 0."
        )
    )


def add(
    page: Page, problem: Problem, arrays: Mapping[str, np.ndarray], quantities: Mapping[str, Any], fields: int
) -> None:
    if fields < 100:
        page.text(f"With only {fields} fields, the intervals of variances hold less often than they promise.")
    levels = list(next(iter(quantities.values()))["quantiles"])
    page.table(
        ["quantity", "mean", "variance", *(f"{100 * float(level):g}% quantile" for level in levels)],
        [
            [name, *map(interval, (q["mean"], q["variance"], *q["quantiles"].values()))]
            for name, q in quantities.items()
        ],
        "Each estimate with its 95% confidence interval. A probe is read at the nearest node. The pressure drop is the "
        "mean pressure in the injecting wells less that in the pumping wells, or against the fixed sides if one kind "
        "is missing.",
    )
    page.table(
        ["event", "probability"],
        [
            [f"{name} > {cut}", interval(p).replace("\n", " ")]
            for name, q in quantities.items()
            for cut, p in q["exceedance"].items()
        ],
        "Exceedance probabilities with 95% confidence intervals.",
    )
    page.figure(
        "statistics",
        maps.statistics(arrays, problem),
        "The mean and the variance at every node, each followed by the half-width of its 95% confidence interval.",
    )


def interval(estimate: Mapping[str, float | None]) -> str:
    """With as many digits as the nearer end of the interval warrants."""
    value, *ends = (estimate[key] for key in ("value", "low", "high"))
    reach = min((abs(end - value) for end in ends if end is not None and value), default=0)
    digits = min(max(2, math.ceil(math.log10(abs(value) / reach)) + 1), 12) if value and reach else 4
    text, low, high = ("unknown" if x is None else f"{x:.{digits}g}" for x in (value, *ends))
    return f"{text}\n({low} to {high})"
