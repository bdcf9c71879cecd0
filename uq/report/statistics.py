"""A report's tables of estimates."""

import math
from collections.abc import Mapping
from functools import reduce
from operator import getitem
from typing import Any

from glunet.uq.answers.findings import Findings
from glunet.uq.report import sentences
from glunet.uq.report.page import Page
from glunet.uq.report.sentences import Quantity

OPEN, DRY = "open", "dry"
MOST_COLUMNS = 6  # of estimates, which fit across the page
INFINITE = {"pressure": DRY, "drawdown": DRY, "travel_time": "never"}  # what a quantile without a value reads
DROP = (
    " The pressure drop is the mean pressure in the injecting wells less that in the pumping wells, or against the "
    "fixed sides if one kind is missing."
)


def add_answers(page: Page, findings: Findings) -> None:
    rows = []
    for question in findings.questions:
        answer, unit = findings.summary["answers"][question.name], Quantity.of(question, findings.problem).unit
        bands = {f", {sentences.within(float(t), findings.problem)}": b for t, b in answer.get("within", {}).items()}
        for part, estimates in ({"": answer} | bands).items() if answer["fields"] > 1 else ():
            label = question.name + part + f" ({unit.strip()})" * bool(unit)
            rows.append(_row(label, estimates, INFINITE.get(question.kind, "infinite")))
    if rows:
        _add_table(page, ["question", *_columns(answer)], rows)


def add(page: Page, findings: Findings, thresholds: Mapping[str, Any]) -> None:
    """Of the probes and the wells, with the chances of the `thresholds` that the user gave."""
    wet, quantities = findings.wet, findings.summary["quantities"]
    if findings.summary["dry_fields"]:
        page.text(
            f"Means, standard deviations and velocities are over the {wet:,} wet fields. In the quantiles and chances "
            f"of a pressure, a dry field counts as below any value, and such a quantile reads “{DRY}”."
        )
    for name, quantity in quantities.items():
        if missing := wet - quantity["fields"]:
            page.text(f"{name}: {missing:,} of the {wet:,} fields have no aquifer there, and are left out.")
    known = {name: quantity for name, quantity in quantities.items() if "mean" in quantity}
    if not known:
        return
    rows = [_row(name, quantity, DRY) for name, quantity in known.items()]
    _add_table(page, ["quantity", *_columns(next(iter(known.values())))], rows, DROP * ("pressure drop" in known))
    chances = [
        [f"{name} > {threshold}", _cell(quantity, DRY, "exceedance", threshold).replace("\n", "  ")]
        for name, quantity in known.items()
        if thresholds.get(quantity["kind"])
        for threshold in quantity["exceedance"]
    ]
    if chances:
        page.table(["event", "probability"], chances, "Exceedance probabilities with 95% confidence intervals.")


def _columns(quantity: Mapping[str, Any]) -> list[str]:
    return ["mean", "standard deviation", *(f"{100 * float(level):g}% quantile" for level in quantity["quantiles"])]


def _row(label: str, quantity: Mapping[str, Any], infinite: str) -> list[str]:
    quantiles = (_cell(quantity, infinite, "quantiles", level) for level in quantity["quantiles"])
    return [label, *(_cell(quantity, "–", key) if key in quantity else "–" for key in ("mean", "std")), *quantiles]


def _add_table(page: Page, header: list[str], rows: list[list[str]], note: str = "") -> None:
    if any(OPEN in text for row in rows for text in row[1:]):
        page.text(
            "An open end means that these fields cannot bound the estimate on that side: the tail is too heavy, or the "
            "quantile too far out, for their number. The true value may lie far beyond the estimate. More fields help, "
            "and the median and the chances can be trusted as they are."
        )
    for first in range(1, len(header), MOST_COLUMNS):
        columns = slice(first, first + MOST_COLUMNS)
        caption = "Each estimate with its 95% confidence interval." + note
        page.table([header[0], *header[columns]], [[row[0], *row[columns]] for row in rows], caption)


def _cell(quantity: Mapping[str, Any], infinite: str, *keys: str) -> str:
    estimate = reduce(getitem, keys, quantity)
    if estimate["value"] is None:
        return infinite
    reach = sentences.margin(estimate, quantity.get("std", {}).get("value"))
    value, low, high = sentences.digits(estimate, reach)
    change = reduce(getitem, keys, quantity["resolution"]) if keys[0] in (quantity["resolution"] or ()) else math.nan
    moved = "" if math.isnan(change) else f"\ngrid {sentences.signed(change, estimate, reach)}"
    return f"{value}\n({low or OPEN} to {high or OPEN}){moved}"
