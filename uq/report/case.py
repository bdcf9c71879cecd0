"""The report and the metrics of one case."""

import json
import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from glunet.core.problem import CHANNELS, Problem
from glunet.io import dataset, files, hdf5
from glunet.model.catalogue import NETWORKS
from glunet.uq.report import charts, maps, published, statistics
from glunet.uq.report.page import Page
from glunet.uq.report.scores import Scores

MOMENT_HEADER = [
    f"{'mean' if key.startswith('mean') else 'variance'} of {key.split('_')[1]}" for key in published.MOMENTS
]
MODEL_FIGURES = "prediction-*", "pdf-*", "learning", "mean", "variance", "cost"


def write(
    name: str,
    case: Mapping[str, Any],
    scores: list[Path],
    monte_carlo: Path,
    report: Path,
    metrics: Path,
    mc: Path | None = None,
) -> None:
    """Without `scores` of models, the example of a field comes from the Monte Carlo set, `mc`."""
    models = sorted(map(Scores.load, scores), key=lambda model: model.metrics["test"]["velocity_error"])
    folder = report.parent
    with hdf5.read(monte_carlo) as file:
        problem, arrays = hdf5.read_problem(file), {key: values[()] for key, values in file.items()}
    answers, stages = json.loads(arrays.pop("summary")), stage_times(folder, [model.name for model in models])
    for model in models:
        model.metrics["break_even"] = break_even(model, stages)

    page = Page(f"Darcy flow under uncertain permeability: {name}", folder / "figures")
    if sentence := statistics.running_dry(answers, answers["solves"]):
        page.lead(sentence)
    sample: tuple[np.ndarray, np.ndarray] | None
    if models:
        best = models[0]
        solver_seconds, sample = best.details["solver_seconds"], (best.arrays["sample_K"], best.arrays["sample_solver"])
        page.lead(best_model(best))
    else:
        assert mc
        solver_seconds, sample = stages["solve mc"]["seconds"] / answers["solves"], first_wet_field(mc)
    page.heading("The problem")
    page.text(
        f"{statistics.describe(problem)} The permeability K is not known, so many possible fields are tried, and the "
        "answer is the distribution of the pressure p and the velocity u."
        + (" A surrogate is a fast stand-in for the solver." if models else "")
    )
    if sample:
        caption = "One field with its streamlines and wells (blue injects, red pumps), and its flow by the solver."
        caption += " Rivers, drains and fixed heads are cyan." * (not problem.simple)
        page.figure("sample", maps.flows({"": sample}, problem), caption)
    page.heading("Monte Carlo answers")
    page.text(
        f"From {answers['solves']:,} solves"
        + (
            f" and {answers['surrogate_samples']:,} further fields through {answers['model']}, as a control variate. "
            "The solves measure the surrogate's error and remove it, so it cannot bias the answers."
            if answers["surrogate_samples"]
            else "."
        )
    )
    quantities = answers["quantities"]
    if answers["solves"] - answers["dry_fields"] > 1:
        page.text(on_the_grid(problem, answers["finer_solves"]))
    statistics.add(page, problem, arrays, quantities, answers, answers["solves"])
    if models:
        add_accuracy(page, models, name)
        add_distributions(page, models, name)
    add_costs(page, models, stages)
    page.heading("Settings")
    page.listing(yaml.safe_dump(case, default_flow_style=None, sort_keys=False, allow_unicode=True))

    page.write(report)
    for pattern in MODEL_FIGURES:  # of models and probes that the case no longer has
        for stale in set(folder.glob(f"figures/{pattern}.png")) - page.written:
            stale.unlink()
    content = {
        "format_version": files.FORMAT_VERSION,
        "models": {model.name: model.metrics for model in models},
        "solver": {"seconds": {"per_field": solver_seconds}},
        "dry": answers.pop("dry"),
        "monte_carlo": answers,
        "resolution": {key: each["resolution"] and each["resolution"]["mean"] for key, each in quantities.items()},
        "stages": stages,
        "settings": case,
    }
    files.write_json(metrics, content)


def on_the_grid(problem: Problem, finer_solves: int) -> str:
    if not finer_solves:
        return "A grid twice as fine is past the limit, so the grid's own error is unknown. No interval includes it."
    advice = "Where it is the larger, raise solver.refine, not the samples."
    if problem.from_modflow:
        advice = "A MODFLOW model is calibrated for its own grid, so finer cells give another model, not a better one."
    return (
        f"“Grid” is how far an estimate moves on a grid twice as fine, judged from {finer_solves} fields that were "
        f"solved again. No interval includes it. {advice}"
    )


def best_model(best: Scores) -> str:
    test = best.metrics["test"]
    worst = np.fmin.reduce([test[f"r2_{channel}"] for channel in CHANNELS])
    return (
        f"The best model is {best.name}. On {best.details['test_fields']:,} fields that it has never seen, its "
        f"velocity is {test['velocity_error']:.2%} off the finite element solver's, and R² is at least {r2(worst)} "
        f"for each of p, ux and uy. It takes {1e3 * best.metrics['seconds']['per_field']:.2g} ms a field, where the "
        f"solver takes {1e3 * best.details['solver_seconds']:.2g} ms."
    )


def first_wet_field(mc: Path) -> tuple[np.ndarray, np.ndarray] | None:
    """Its K and its flow."""
    with dataset.open_set(mc) as fields:
        wet = np.flatnonzero(~fields.array("dry"))[:1] if "dry" in fields.arrays else np.array([0])
        solution = fields.pick(wet).solution() if len(wet) else None
    return (solution.K[0], solution.output[0]) if solution else None


def add_accuracy(page: Page, models: Sequence[Scores], case: str) -> None:
    page.heading("Accuracy on single fields")
    page.text("The models: " + "; ".join(f"{model.name} is {NETWORKS[model.name].about}" for model in models) + ".")
    rows: list[list[object]] = []
    for model in models:
        test = model.metrics["test"]
        fits = (r2(test[key]) for key in ("r2", "r2_p", "r2_ux", "r2_uy", "r2_global_mean"))
        rows.append(
            [model.name, f"{test['velocity_error']:.2%}", *fits, f"{test['mse']:.2g}", f"{test['mass_imbalance']:.3%}"]
        )
    rows.append(["solver", *["–"] * 7, f"{test['solver_mass_imbalance']:.3%}"])
    if case in published.TABLE_2:
        rows.append(["GLU-Net, as published", "–", f"above {published.R2:.2f}", *["–"] * 6])
    if case in published.DENSED_R2:
        rows.append(["DenseED, as published", "–", published.DENSED_R2[case], *["–"] * 6])
    page.table(
        ["model", "velocity error", "R²", "R² of p", "R² of ux", "R² of uy", "R², one mean", "MSE", "mass imbalance"],
        rows,
        "On the test fields. Velocity error is ‖û − u‖ / ‖u‖, averaged. R² is 1 for a perfect model and 0 for one "
        "that gives each node's mean. The first takes p times K over the domain's length, so that no unit changes it;"
        " “one mean” measures against a single mean over all nodes, which flatters. Mass "
        "imbalance is the water gained or lost in boxes of the domain, as a share of the flow; it is taken from "
        "nodal values, so even the solver's is not zero.",
    )
    truth, problem = models[0].arrays["sample_solver"], models[0].problem
    for model in models:
        page.figure(
            f"prediction-{model.name}",
            maps.comparison(truth, {model.name: model.arrays["sample"]}, problem),
            f"The test field above, by the solver and by {model.name}, on one colour scale; and their difference.",
        )
    if trained := [model for model in models if model.details["history"]]:
        caption = "Each network's own loss in training. A validation curve that turns upwards would mean overfitting."
        page.figure("learning", charts.learning_curves(trained), caption)


def add_distributions(page: Page, models: Sequence[Scores], case: str) -> None:
    first = models[0]
    page.heading("Accuracy of the statistics")
    page.text(f"Solver and surrogates were each given the same {len(first.arrays['probes']):,} fields.")
    rows = [[model.name, *(r2(model.metrics["moments"][key]) for key in published.MOMENTS)] for model in models]
    if case in published.TABLE_2:
        rows.append(["GLU-Net, as published", *(f"{value:.2f}" for value in published.TABLE_2[case])])
    page.table(["model", *MOMENT_HEADER], rows, "R² of each map over its nodes, as in Table 2 of the paper.")
    for kind in "mean", "variance":
        predictions = {model.name: model.arrays[kind] for model in models}
        page.figure(
            kind,
            maps.comparison(first.arrays[f"{kind}_solver"], predictions, first.problem, kind),
            f"Maps of the {kind}, on one colour scale in each row. Each error has a scale of its own.",
        )
    for i, (x, y) in enumerate(first.details["probes"]):
        page.figure(
            f"pdf-{i}",
            charts.densities({"": models}, i),
            f"Probability densities at ({x:.10g}, {y:.10g}). A band shows how far a network's own uncertainty "
            "could move its curve: ±1.96 standard deviations over draws.",
        )


def add_costs(page: Page, models: Sequence[Scores], stages: Mapping[str, Any]) -> None:
    page.heading("Cost")
    if models:
        add_speeds(page, models)
    page.table(
        ["stage", "seconds", "peak memory (MB)"],
        [[name, f"{s['seconds']:.1f}", f"{s['peak_mb']:.0f}" if "peak_mb" in s else "–"] for name, s in stages.items()],
        "Time per stage. For solves it is CPU time summed over the ranks; stages run side by side.",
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


def stage_times(folder: Path, models: Sequence[str]) -> dict[str, dict[str, float]]:
    """From the data sets, and from the records that jobs leave."""
    stages = {}

    def add(name: str, pattern: str) -> None:
        if records := sorted(folder.glob(f"records/{pattern}.json"), key=lambda path: path.stat().st_mtime):
            record = files.read_json(records[-1])
            stages[name] = {key: record[key] for key in ("seconds", "peak_mb")}

    add("KLE", "kle-*")
    add("read realisations", "realisations-*")
    for name in "train", "validation", "calibration", "test", "mc":
        if (path := folder / f"data/{name}.h5").exists():
            with hdf5.read(path) as file:
                stages[f"solve {name}"] = {"seconds": file.attrs["seconds"]}
    for step in "train", "calibrate", "evaluate":
        for model in models:
            add(f"{step} {model}", f"{step}-{model}")
    add("Monte Carlo", "monte-carlo")
    return stages


def break_even(model: Scores, stages: Mapping[str, Any]) -> int | None:
    seconds = model.metrics["seconds"]
    data = sum(stages.get(f"solve {name}", {}).get("seconds", 0) for name in ("train", "validation"))
    saving = model.details["solver_seconds"] - seconds["per_field"]
    return math.ceil((seconds["train"] + data * bool(model.details["history"])) / saving) if saving > 0 else None


def r2(value: float) -> str:
    """With digits enough to show two of the shortfall from 1."""
    if math.isnan(value):
        return "–"
    digits = 1 - math.floor(math.log10(max(1 - value, 1e-6))) if value > 0.9 else 3
    return f"{value:.{digits}f}"
