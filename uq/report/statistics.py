"""The part of a report that gives Monte Carlo answers. It also stands alone, for a stack of a user's fields."""

import math
from collections.abc import Mapping
from functools import reduce
from operator import getitem
from typing import Any

import numpy as np

from glunet.core.problem import Problem, in_words
from glunet.uq.report import maps
from glunet.uq.report.page import Page

OPEN, DRY = "open", "dry"
DROP = (
    " The pressure drop is the mean pressure in the injecting wells less that in the pumping wells, or against the "
    "fixed sides if one kind is missing."
)


def describe(problem: Problem) -> str:
    rates, grid = [well.rate for well in problem.wells], problem.grid
    place = f", with {grid.extent}" if any(grid.origin) else ""
    units = "".join(f" The unit of {name} is {unit}." for name, unit in grid.units.given().items())
    text = (
        f"Steady flow, u = −K∇p, through a rectangle of {grid.size[0]:g} × {grid.size[1]:g} on "
        f"{grid.cells[0]} × {grid.cells[1]} cells{place}.{units} Wells: {sum(r > 0 for r in rates)} injecting and "
        f"{sum(r < 0 for r in rates)} pumping."
    )
    if not problem.simple:
        return f"{text} It is a site {in_words(problem, False)}, and {problem.arrays.active.sum():,} active cells."
    if sides := [f"the {fixed.side} at pressure {fixed.pressure:.12g}" for fixed in problem.sides]:
        return f"{text} Sides: {', '.join(sides)}; no flow across any other."
    return f"{text} Sides: no flow across any, and the mean pressure is 0."


def running_dry(site: Mapping[str, Any], fields: int) -> str:
    """A sentence, or nothing where there is no water table."""
    value, low, high = (f"{100 * site['dry'][key]:.3g}%" for key in ("value", "low", "high"))
    sentence = (
        f"The chance that the aquifer or a well runs dry is {value} (95% interval: {low} to {high}): "
        f"{site['dry_fields']:,} of the {fields:,} fields have no steady flow at these rates."
    )
    if any(finer := site["finer_dry_fields"]):
        sentence += f" Of those solved again on a grid twice as fine, {finer[1]} are dry there, against {finer[0]}."
    return sentence if site["dry"]["high"] else ""


def add(
    page: Page,
    problem: Problem,
    arrays: Mapping[str, np.ndarray],
    quantities: Mapping[str, Any],
    site: Mapping[str, Any],
    fields: int,
) -> None:
    wet = fields - site["dry_fields"]
    if wet < 2:
        page.text(
            "Too few fields are wet for any statistics. Check the wells' rates, the unit of K, and that no ground "
            "without recharge has its bottom above the water table."
        )
        return
    if wet < fields:
        page.text(
            f"Means, variances, velocities, the budget and the maps are over the {wet:,} wet fields. In the quantiles "
            f"and chances of a pressure, a dry field counts as below any value, and such a quantile reads “{DRY}”."
        )
    for name, quantity in quantities.items():
        if missing := wet - quantity["fields"]:
            page.text(f"{name}: {missing:,} of the {wet:,} fields have no aquifer there, and are left out.")
    if known := {name: quantity for name, quantity in quantities.items() if "mean" in quantity}:
        _add_tables(page, known)
    if site["budget"]:
        page.table(
            ["water budget", "mean inflow", "standard deviation"],
            [[name, inflow["mean"], inflow["std"]] for name, inflow in site["budget"].items()],
            "The net inflow to the aquifer, as volume per time. What leaves it is negative.",
        )
    page.figure(
        "statistics",
        maps.statistics(arrays, problem),
        "The mean and the variance at every node, each followed by the half-width of its 95% confidence interval. "
        "These take the tails to be light: where the table has an open end, they are too narrow.",
    )


def _add_tables(page: Page, known: Mapping[str, Any]) -> None:
    def cell(quantity: Mapping[str, Any], *keys: str) -> str:
        spread = math.sqrt(quantity["variance"]["value"]) if keys[0] in ("mean", "quantiles") else 0.0
        text = interval(reduce(getitem, keys, quantity), spread)
        change = reduce(getitem, keys, quantity["resolution"]) if quantity["resolution"] else math.nan
        return text if math.isnan(change) or text == DRY else f"{text}\ngrid {change:+.2g}"

    levels = list(next(iter(known.values()))["quantiles"])
    columns = ["mean"], ["variance"], *(["quantiles", level] for level in levels)
    rows = [[name, *(cell(quantity, *keys) for keys in columns)] for name, quantity in known.items()]
    if any(OPEN in text for row in rows for text in row[1:]):
        page.text(
            "An open end means that these fields cannot bound the estimate on that side: the tail is too heavy, or the "
            "quantile too far out, for their number. The true value may lie far beyond the estimate. More fields help, "
            "and the median and the chances can be trusted as they are."
        )
    page.table(
        ["quantity", "mean", "variance", *(f"{100 * float(level):g}% quantile" for level in levels)],
        rows,
        "Each estimate with its 95% confidence interval." + DROP * ("pressure drop" in known),
    )
    page.table(
        ["event", "probability"],
        [
            [f"{name} > {threshold}", cell(quantity, "exceedance", threshold).replace("\n", "  ")]
            for name, quantity in known.items()
            for threshold in quantity["exceedance"]
        ],
        "Exceedance probabilities with 95% confidence intervals.",
    )


def interval(estimate: Any, spread: float) -> str:
    """With as many digits as the nearer end warrants, or where both are open, the `spread` of the samples."""
    value, *ends = (estimate[key] for key in ("value", "low", "high"))
    if value is None:
        return DRY
    reach = min((abs(end - value) for end in ends if end is not None and end != value), default=spread)
    digits = 3 if None in ends else 12
    if reach:
        digits = min(max(2, math.ceil(math.log10(max(abs(value) / reach, 1))) + 1), 12)
    low, high = (OPEN if end is None else f"{end:.{digits}g}" for end in ends)
    return f"{value:.{digits}g}\n({low} to {high})"
