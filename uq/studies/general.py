"""Scores of the general model, as `glunet predict` uses it, on each kind of geology and problem."""

from pathlib import Path

import numpy as np
import torch

from glunet.core.defaults import LEVEL, TOLERANCE, needs_solver
from glunet.core.settings import Provenance
from glunet.core.solution import Solution
from glunet.io import dataset, files
from glunet.uq.errorbars.predictor import Predictor
from glunet.uq.errorbars.surrogate import relative_size, unknowns


def evaluate(model: Path, test: Path, cases: list[Path], metrics: Path, provenance: Provenance) -> None:
    predictor = Predictor.load(model)
    rows: dict[str, list[np.ndarray]] = {}
    for path in [*cases, test]:
        with dataset.open_groups(path) as groups:
            for group in groups:
                label = "{geology}, {setup}".format(**group.attributes) if path == test else path.parent.parent.name
                rows.setdefault(label, []).append(measure_all(predictor, group))
    summaries = {label: summarise(np.concatenate(parts)) for label, parts in rows.items()}
    files.write_json(metrics, {"sets": summaries, "settings": provenance})


def measure_all(predictor: Predictor, fields: dataset.Group) -> np.ndarray:
    parts = fields.split(max(1, dataset.fields_at_once(fields.problem) // 4))
    return np.concatenate([measure(predictor, part.solution()) for part in parts])


def measure(predictor: Predictor, solution: Solution) -> np.ndarray:
    """For each field: the velocity error, the coverage, and whether default options would hand it to the solver.

    The coverage is NaN if the model had too few calibration fields for the default level.
    """
    certified = predictor.conformal.certifies(LEVEL)
    result = predictor(solution.K.astype(float), solution.problem, LEVEL if certified else 0.5)
    truth = torch.from_numpy(solution.output)
    error = relative_size(torch.from_numpy(result["output"]) - truth, truth)
    inside = (result["lower"] <= solution.output) & (solution.output <= result["upper"])
    covered = inside.mean(axis=(1, 2, 3), where=unknowns(truth, solution.problem).numpy())
    if not certified:
        covered[:] = np.nan
    return np.column_stack([error, covered, needs_solver(result, TOLERANCE)])


def summarise(rows: np.ndarray) -> dict[str, float | None]:
    error, covered, solved = rows.T
    return {
        "fields": len(rows),
        "velocity_error": error.mean(),
        "coverage": None if np.isnan(covered).any() else covered.mean(),
        "solved_by_default": solved.mean(),
        "worst_error_by_default": (error * (1 - solved)).max(),
    }
