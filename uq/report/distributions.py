"""The figure of each answer's distribution over the solved fields, with its threshold."""

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from glunet.core.questions import Question
from glunet.uq.answers.estimates import is_constant
from glunet.uq.answers.findings import Findings
from glunet.uq.report.labels import NORMAL, SMALL, plain
from glunet.uq.report.sentences import Quantity

COLUMNS = 3
USUAL, EVENT = "#7ba6cf", "#d9662b"
WIDE = 30  # values that span such a factor get a logarithmic axis


def histograms(findings: Findings) -> Figure:
    count = len(findings.questions)
    columns = 2 if count == 4 else min(count, COLUMNS)
    rows, width = math.ceil(count / columns), 3.8 if columns == COLUMNS else 5.2
    figure = Figure(figsize=(width * columns, 3.0 * rows), layout="constrained")
    for i, question in enumerate(findings.questions):
        ax = figure.add_subplot(rows, columns, i + 1)
        quantity, values = Quantity.of(question, findings.problem), findings.values[question.name]
        ax.set_title(plain(question.name, 18, lines=1), fontsize=NORMAL, fontweight="bold", loc="left")
        ax.set_xlabel(plain(quantity.words + f" ({quantity.unit.strip()})" * bool(quantity.unit), 42), fontsize=SMALL)
        ax.set_ylabel("share of the fields", fontsize=SMALL)
        ax.tick_params(labelsize=SMALL)
        ax.spines[["top", "right"]].set_visible(False)
        _draw(ax, question, *_weighted(question, values))
    return figure


def _weighted(question: Question, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The values, and their shares of all fields that have one. What never arrives is one more, at +∞."""
    if question.kind == "travel_time":
        times, shares = values[~np.isnan(values[:, 0, 1])].T
        shares = shares / max(shares.shape[1], 1)
        return np.r_[times.ravel(), np.inf], np.r_[shares.ravel(), (1 - shares.sum()) * bool(shares.size)]
    values = values[:, -1] if question.kind == "capture" else values
    values = values[~np.isnan(values)]
    return values, np.ones(len(values)) / len(values)


def _draw(ax: Axes, question: Question, values: np.ndarray, shares: np.ndarray) -> None:
    threshold, event, finite = question.threshold, np.zeros(len(values), bool), np.isfinite(values)
    if threshold is not None:
        event = values > threshold if question.below is None else values < threshold
    if (rest := shares[~finite].sum()) > 1e-9:
        outcome = {"travel_time": "never arrives", "function": "infinite"}.get(question.kind, "dry")
        colour = EVENT if event[~finite].all() else "k"
        ax.set_title(f"{outcome}: {100 * rest:.3g}%", fontsize=SMALL, loc="right", color=colour, fontweight="bold")
    values, shares, event = values[finite], shares[finite], event[finite]
    if not len(values) or is_constant(values):
        ax.text(0.5, 0.5, f"always {values[0]:.6g}" if len(values) else "no value", ha="center", transform=ax.transAxes)
        ax.set(xticks=[], yticks=[], ylabel="")
        return
    logarithmic = 0 < WIDE * values.min() < values.max() and (threshold is None or threshold > 0)
    edges = _edges(values, threshold, logarithmic)
    if threshold is not None:
        ax.axvline(threshold, color="k", linestyle="--", linewidth=1.2)
        ax.annotate(f" {threshold:,.9g}", (threshold, 0.9), xycoords=ax.get_xaxis_transform(), fontsize=SMALL)
    parts = ~event, event
    heights = np.array([np.histogram(values[part], edges, weights=shares[part])[0] for part in parts]).cumsum(axis=0)
    ax.stairs(heights[0], edges, fill=True, color=USUAL)
    ax.stairs(heights[1], edges, baseline=heights[0], fill=True, color=EVENT, linewidth=0)
    ax.set_ylim(0, 1.2 * heights.max())
    ax.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5]))
    ax.yaxis.set_major_formatter(lambda share, _: f"{100 * share:.3g}%")
    if logarithmic:
        ax.set_xscale("log")
        ax.tick_params(axis="x", which="minor", labelbottom=False)
    else:
        ax.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5]))
    ax.xaxis.set_major_formatter(lambda value, _: f"{value:,.9g}")


def _edges(values: np.ndarray, threshold: float | None, logarithmic: bool) -> np.ndarray:
    """Of even bins, with the threshold on an edge."""
    scale, inverse = (np.log, np.exp) if logarithmic else (np.positive, np.positive)
    low, high = scale(values.min()), scale(values.max())
    step = (high - low) / np.clip(round(math.sqrt(len(values))), 5, 30)
    start = low - ((low - scale(threshold)) % step if threshold is not None else step / 2)
    return inverse(start + step * np.arange(math.floor((high - start) / step) + 2))
