"""The part of a report that follows its leading sentences. It serves a case, and a stack of a user's fields."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from glunet.core.problem import Problem, in_words
from glunet.uq.answers.findings import Findings
from glunet.uq.report import distributions, maps, sentences, site, statistics
from glunet.uq.report.page import Page

MOST_CHANCES = 10  # of the thresholds under `monte_carlo`, that lead a report
FIGURES = "site", "sample", "distributions", "capture-[0-9]*", "cells", "statistics"


def lead(page: Page, findings: Findings, thresholds: Mapping[str, Any]) -> None:
    for question in findings.questions:
        page.lead(sentences.answer(question, findings), question.name)
    for sentence in (
        sentences.running_dry(findings.summary) + sentences.exceedances(findings, thresholds)[:MOST_CHANCES]
    ):
        page.lead(sentence)


def add(
    page: Page,
    findings: Findings,
    thresholds: Mapping[str, Any],
    own_probes: bool,
    sample: tuple[np.ndarray, np.ndarray] | None = None,
) -> None:
    """Questions take the place of the default probe, of the velocities, and of the `sample` of K and its flow."""
    problem, asked = findings.problem, bool(findings.questions)
    points = {each.name: each.subject for each in findings.questions if not isinstance(each.subject, str)}
    marks = site.Marks(points, findings.measured)
    over = f" over the {findings.wet:,} wet fields" * bool(findings.summary["dry_fields"])
    head = sentences.head_or_pressure(problem)

    page.heading("The site" if asked or not problem.simple else "The problem")
    if asked or not problem.simple:
        page.figure("site", site.overview(problem, findings.cells["pressure"][0], marks), f"The mean {head}{over}.")
    page.text(describe(problem))
    if sample and not asked:
        caption = "One field with its streamlines and wells (blue injects, red pumps), and its flow by the solver."
        caption += " Rivers, drains and fixed heads are cyan." * (not problem.simple)
        page.figure("sample", maps.flows({"": sample}, problem), caption)
    if asked:
        _add_distributions(page, findings)
    if findings.wet < 2:
        page.text(
            "Too few fields are wet for any other statistic. Lower the pumping rates, or check whether high ground "
            "without recharge has its bottom above the water table."
        )
        return
    _add_zones(page, findings, marks, over)
    _add_budget(page, findings, over)
    if own_probes or thresholds or not asked:
        page.heading("At probes and wells" if asked else "Monte Carlo answers")
        statistics.add(page, findings, thresholds)
    if asked:
        page.heading(f"The {head} and the rock")
        unit = sentences.head_unit(problem)
        named = {head + f" ({unit})" * bool(unit): findings.cells["pressure"], "ln K": findings.cells["log_K"]}
        page.figure("cells", site.moments(problem, named), f"The mean and the spread in each cell{over}.")
    else:
        page.figure(
            "statistics",
            maps.statistics(findings.nodes, problem),
            f"The mean and the standard deviation at every node{over}, each followed by the half-width of its 95% "
            "confidence interval. These take the tails to be light: where the table has an open end, they are too "
            "narrow.",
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


def on_the_intervals(findings: Findings) -> str:
    """What they cover, and what they leave out."""
    finer, problem = findings.summary["finer_solves"], findings.problem
    text = (
        "An interval covers the error of trying only so many fields, and takes the site and its statistics as given. "
        "That of a chance or a quantile from solves alone holds at least 95% of the time, whatever the distribution. "
        "That of a mean is approximate, and is left open where the tail is too heavy for it. "
    )
    if not finer:
        return text + "The grid's own error is in no interval, and was not measured on a finer grid."
    advice = "Where it is the larger, raise solver.refine, not the samples."
    if problem.from_modflow:
        advice = "A MODFLOW model is calibrated for its own grid, so finer cells give another model, not a better one."
    return text + (
        f"The change on a grid twice as fine, “grid” in the tables, is judged from {finer} fields that were solved "
        f"again. No interval includes it. {advice}"
    )


def _add_distributions(page: Page, findings: Findings) -> None:
    page.heading("Distributions")
    caption = (
        "Over the solved fields. A dashed line is the threshold, and orange is the event whose chance was asked. Dry "
        "fields and water that never arrives have no bar: their share stands above the panel."
    )
    page.figure("distributions", distributions.histograms(findings), caption)
    statistics.add_answers(page, findings)


def _add_zones(page: Page, findings: Findings, marks: site.Marks, over: str) -> None:
    captures = [each for each in findings.questions if each.kind == "capture"]
    if captures:
        page.heading("Capture zones")
    for i, question in enumerate(captures):
        titles = [*(sentences.within(time, findings.problem) for time in question.within), "at any time"]
        page.figure(
            f"capture-{i}",
            site.capture(findings.problem, findings.zones[question.name], titles, marks),
            f"{question.name}: the chance{over} that water from each place reaches {question.subject}.",
        )


def _add_budget(page: Page, findings: Findings, over: str) -> None:
    budget = {name: flow for name, flow in findings.summary["budget"].items() if flow["mean"] or flow["std"]}
    if not budget:
        return
    page.heading("Water budget")
    reach, unit = max(abs(flow["mean"]) for flow in budget.values()) / 2000, sentences.rate_unit(findings.problem)
    page.table(
        ["from", "mean inflow", "standard deviation"],
        [[name, *(sentences.rounded(flow[key], reach) for key in ("mean", "std"))] for name, flow in budget.items()],
        f"The net inflow to the aquifer{over}, {f'in {unit}' if unit else 'as volume per time'}. What leaves it is "
        "negative.",
    )
