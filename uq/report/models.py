"""The part of a case's report that scores its surrogates against the solver."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from glunet.core.problem import CHANNELS
from glunet.model.catalogue import NETWORKS
from glunet.uq.report import charts, maps, published
from glunet.uq.report.page import Page
from glunet.uq.report.scores import Scores

MOMENT_HEADER = [
    f"{'mean' if key.startswith('mean') else 'variance'} of {key.split('_')[1]}" for key in published.MOMENTS
]
FIGURES = "prediction-*", "pdf-*", "learning", "mean", "variance", "spread", "cost"


def best(model: Scores) -> str:
    test = model.metrics["test"]
    worst = np.fmin.reduce([test[f"r2_{channel}"] for channel in CHANNELS])
    return (
        f"The best model is {model.name}. On {model.details['test_fields']:,} fields that it has never seen, its "
        f"velocity is {test['velocity_error']:.2%} off the finite element solver's, and R² is at least {r2(worst)} "
        f"for each of p, ux and uy. It takes {1e3 * model.metrics['seconds']['per_field']:.2g} ms a field, where the "
        f"solver takes {1e3 * model.details['solver_seconds']:.2g} ms.{_on_coverage(test)}"
    )


def _on_coverage(test: Mapping[str, Any]) -> str:
    if "coverage" not in test:  # it learns nothing
        return ""
    if test["coverage"] is None:
        return " Too few fields calibrated it for 95% error bars."
    return f" Its 95% error bars hold {test['coverage']:.1%} of the true values."


def add_accuracy(page: Page, models: Sequence[Scores], case: str) -> None:
    page.text("The models: " + "; ".join(f"{model.name} is {NETWORKS[model.name].about}" for model in models) + ".")
    rows: list[list[object]] = []
    for model in models:
        test = model.metrics["test"]
        fits = (r2(test[key]) for key in ("r2", "r2_p", "r2_ux", "r2_uy", "r2_global_mean"))
        coverage = "–" if test.get("coverage") is None else f"{test['coverage']:.1%}"
        errors = f"{test['mse']:.2g}", f"{test['mass_imbalance']:.3%}"
        rows.append([model.name, f"{test['velocity_error']:.2%}", *fits, *errors, coverage])
    rows.append(["solver", *["–"] * 7, f"{test['solver_mass_imbalance']:.3%}", "–"])
    if case in published.TABLE_2:
        rows.append(["GLU-Net, as published", "–", f"above {published.R2:.2f}", *["–"] * 7])
    if case in published.DENSED_R2:
        rows.append(["DenseED, as published", "–", published.DENSED_R2[case], *["–"] * 7])
    fit_header = "R²", "R² of p", "R² of ux", "R² of uy", "R², one mean"
    page.table(
        ["model", "velocity error", *fit_header, "MSE", "mass imbalance", "coverage"],
        rows,
        "On the test fields. Velocity error is ‖û − u‖ / ‖u‖, averaged. R² is 1 for a perfect model and 0 for one "
        "that gives each node's mean. The first takes p times K over the domain's length, so that no unit changes it;"
        " “one mean” measures against a single mean over all nodes, which flatters. Mass "
        "imbalance is the water gained or lost in boxes of the domain, as a share of the flow; it is taken from "
        "nodal values, so even the solver's is not zero. Coverage is the share of the true values, over all nodes, "
        "that a network's own 95% error bars hold.",
    )
    truth, problem = models[0].arrays["sample_solver"], models[0].problem
    for model in models:
        page.figure(
            f"prediction-{model.name}",
            maps.comparison(truth, {model.name: model.arrays["sample"]}, problem),
            f"The first test field, by the solver and by {model.name}, on one colour scale; and their difference.",
        )
    if trained := [model for model in models if model.details["history"]]:
        caption = "Each network's own loss in training. A validation curve that turns upwards would mean overfitting."
        page.figure("learning", charts.learning_curves(trained), caption)


def add_moments(page: Page, models: Sequence[Scores], case: str) -> None:
    first = models[0]
    page.heading("Accuracy of the statistics")
    page.text(f"Solver and surrogates were each given the same {len(first.arrays['probes']):,} fields.")
    rows = [[model.name, *(r2(model.metrics["moments"][key]) for key in published.MOMENTS)] for model in models]
    if case in published.TABLE_2:
        rows.append(["GLU-Net, as published", *(f"{value:.2f}" for value in published.TABLE_2[case])])
    page.table(["model", *MOMENT_HEADER], rows, "R² of each map over its nodes, as in Table 2 of the paper.")
    figures = ("mean", "mean", "mean", np.asarray), ("spread", "variance", "std", np.sqrt)
    for name, kind, title, convert in figures:
        predictions = {model.name: convert(model.arrays[kind]) for model in models}
        page.figure(
            name,
            maps.comparison(convert(first.arrays[f"{kind}_solver"]), predictions, first.problem, title),
            f"Maps of the {title.replace('std', 'standard deviation (std)')}, on one colour scale for each quantity. "
            "Each error has a scale of its own.",
        )


def add_densities(page: Page, models: Sequence[Scores]) -> None:
    for i, (x, y) in enumerate(models[0].details["probes"]):
        page.figure(
            f"pdf-{i}",
            charts.densities({"": models}, i),
            f"Probability densities at ({x:.10g}, {y:.10g}). A band shows how far a network's own uncertainty "
            "could move its curve: ±1.96 standard deviations over draws.",
        )


def add_speeds(page: Page, models: Sequence[Scores]) -> None:
    solver_seconds = models[0].details["solver_seconds"]
    page.figure("cost", charts.error_against_time(models, solver_seconds), "Lower and further left is better.")
    rows = []
    for model in models:
        seconds, pays = model.metrics["seconds"], model.metrics["break_even"]
        speed = f"{1e3 * seconds['per_field']:.2f}", f"{solver_seconds / seconds['per_field']:.1f}×"
        rows.append(
            [
                model.name,
                f"{model.metrics['parameters']:,}",
                f"{seconds['train']:.0f}",
                *speed,
                "never" if pays is None else f"{pays:,}",
            ]
        )
    page.table(
        ["model", "parameters", "training (s)", "a field (ms)", "against the solver", "pays from (samples)"],
        rows,
        "One thread, warm, without I/O. A surrogate pays from the number of Monte Carlo samples at which the time that "
        "it saves equals that of solving its training and validation sets and training it.",
    )


def r2(value: float) -> str:
    """With digits enough to show two of the shortfall from 1."""
    if math.isnan(value):
        return "–"
    digits = 1 - math.floor(math.log10(max(1 - value, 1e-6))) if value > 0.9 else 3
    return f"{value:.{digits}f}"
