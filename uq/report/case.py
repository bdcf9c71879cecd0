"""The report and the metrics of one case."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from glunet.io import dataset, files, gis, hdf5
from glunet.uq.answers.findings import Findings
from glunet.uq.report import body
from glunet.uq.report import models as of_models
from glunet.uq.report.page import Page
from glunet.uq.report.scores import Scores


def write(
    name: str,
    case: Mapping[str, Any],
    own_probes: bool,
    scores: list[Path],
    monte_carlo: Path,
    report: Path,
    metrics: Path,
    mc: Path | None = None,
) -> None:
    """Without `scores` of models, the example of a field comes from the Monte Carlo set, `mc`."""
    models = sorted(map(Scores.load, scores), key=lambda model: model.metrics["test"]["velocity_error"])
    folder, findings = report.parent, Findings.load(monte_carlo)
    summary, stages = dict(findings.summary), stage_times(folder, [model.name for model in models])
    for model in models:
        model.metrics["break_even"] = break_even(model, stages)
    sample: tuple[np.ndarray, np.ndarray] | None
    if models:
        best = models[0]
        solver_seconds, sample = best.details["solver_seconds"], (best.arrays["sample_K"], best.arrays["sample_solver"])
    else:
        assert mc
        solver_seconds, sample = stages["solve mc"]["seconds"] / summary["solves"], first_wet_field(mc)

    page = Page(f"Darcy flow under uncertain permeability: {name}", folder / "figures")
    thresholds = case["monte_carlo"].get("thresholds", {})
    if models and not findings.questions:
        page.lead(of_models.best(models[0]))
    body.lead(page, findings, thresholds)
    page.text(f"{on_the_fields(findings)} {body.on_the_intervals(findings)}")
    body.add(page, findings, thresholds, own_probes, sample)
    if models:
        page.heading("Accuracy on single fields")
        if findings.questions:
            page.text(of_models.best(models[0]))
        of_models.add_accuracy(page, models, name)
        of_models.add_moments(page, models, name)
        if own_probes or not findings.questions:
            of_models.add_densities(page, models)
    add_costs(page, models, stages)
    page.heading("Settings")
    page.listing(yaml.safe_dump(case, default_flow_style=None, sort_keys=False, allow_unicode=True))

    zones = {
        each.name: (each.within, findings.zones[each.name]) for each in findings.questions if each.kind == "capture"
    }
    gis.write_maps(folder / "maps", findings.problem, findings.cells, zones)
    page.write(report)
    for pattern in *body.FIGURES, *of_models.FIGURES:  # of questions, models and probes that the case no longer has
        for stale in set(folder.glob(f"figures/{pattern}.png")) - page.written:
            stale.unlink()
    estimates = summary["quantities"] | summary["answers"]
    content = {
        "format_version": files.FORMAT_VERSION,
        "summary": page.leads,
        "answers": summary.pop("answers"),
        "dry": summary.pop("dry"),
        "resolution": {key: each["resolution"] and each["resolution"]["mean"] for key, each in estimates.items()},
        "models": {model.name: model.metrics for model in models},
        "solver": {"seconds": {"per_field": solver_seconds}},
        "monte_carlo": summary,
        "stages": stages,
        "settings": case,
    }
    files.write_json(metrics, content)


def on_the_fields(findings: Findings) -> str:
    summary = findings.summary
    text = f"The permeability K is not known, so {summary['solves']:,} possible fields were solved."
    if summary["surrogate_samples"]:
        text += (
            f" Another {summary['surrogate_samples']:,} went through {summary['model']}, a fast stand-in for the "
            "solver, as a control variate. The solves measure its error and remove it, so it cannot bias the answers."
        )
        if plain := [name for name, answer in summary["answers"].items() if not answer["surrogate_samples"]]:
            text += f" These are from the solves alone: {', '.join(plain)}."
    return text


def first_wet_field(mc: Path) -> tuple[np.ndarray, np.ndarray] | None:
    """Its K and its flow."""
    with dataset.open_set(mc) as fields:
        wet = np.flatnonzero(~fields.array("dry"))[:1]
        solution = fields.pick(wet).solution() if len(wet) else None
    return (solution.K[0], solution.output[0]) if solution else None


def add_costs(page: Page, models: Sequence[Scores], stages: Mapping[str, Any]) -> None:
    page.heading("Cost")
    if models:
        of_models.add_speeds(page, models)
    page.table(
        ["stage", "seconds", "peak memory (MB)"],
        [[name, f"{s['seconds']:.1f}", f"{s['peak_mb']:.0f}" if "peak_mb" in s else "–"] for name, s in stages.items()],
        "Time per stage. For solves and questions it is CPU time summed over the ranks; stages run side by side.",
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
                if seconds := file.attrs.get("question_seconds"):
                    stages["questions"] = {"seconds": seconds}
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
