"""Scores of the general model, as `glunet predict` uses it, on each kind of geology and problem."""

from pathlib import Path

import numpy as np
import torch

from glunet.core.defaults import LEVEL, TOLERANCE, needs_solver
from glunet.core.problem import Problem
from glunet.core.settings import Provenance
from glunet.io import dataset, files
from glunet.uq.errorbars.predictor import Predictor
from glunet.uq.errorbars.surrogate import batches, relative_size, uncertain


def evaluate(model: Path, test: Path, cases: list[Path], metrics: Path, provenance: Provenance) -> None:
    predictor = Predictor.load(model)
    rows: dict[str, list[np.ndarray]] = {}
    for path in [*cases, test]:
        with dataset.open_groups(path) as groups:
            for group in groups:
                label = "{geology}, {setup}".format(**group.attributes) if path == test else path.parent.parent.name
                for g, y, problem in batches([group]):
                    rows.setdefault(label, []).append(measure(predictor, g.double().exp().numpy(), y.numpy(), problem))
    summaries = {label: summarise(np.concatenate(parts)) for label, parts in rows.items()}
    files.write_json(metrics, {"sets": summaries, "settings": provenance})


def measure(predictor: Predictor, K: np.ndarray, truth: np.ndarray, problem: Problem) -> np.ndarray:
    """For each field: the velocity error, the coverage, and whether default options would hand it to the solver."""
    result = predictor(K, problem, LEVEL)
    error = relative_size(torch.from_numpy(result["output"] - truth), torch.from_numpy(truth))
    covered = ((result["lower"] <= truth) & (truth <= result["upper"]))[:, uncertain(problem)].mean(axis=1)
    return np.column_stack([error, covered, needs_solver(result, TOLERANCE)])


def summarise(rows: np.ndarray) -> dict[str, float]:
    error, covered, solved = rows.T
    return {
        "fields": len(rows),
        "velocity_error": error.mean(),
        "coverage": covered.mean(),
        "solved_by_default": solved.mean(),
        "worst_error_by_default": (error * (1 - solved)).max(),
    }
