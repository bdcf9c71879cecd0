"""Fit every method, score it on fresh points, and write the report."""

from pathlib import Path
from typing import Any

import torch

from glunet.core import seeds
from glunet.io import files
from glunet.uq.studies.scores import crps, nll
from glunet.uq.studies.toy.data import Data, draw
from glunet.uq.studies.toy.methods import Z95, Fit, fit_all
from glunet.uq.studies.toy.report import write

DEFINITIONS = {
    "own_std": "The mean over the test points of the method's own standard deviation: its uncertainty about the "
    "function, without measurement noise. The G-GLN cannot part the two, so its own includes the noise.",
    "total_std": "The same for √(own² + noise²), the standard deviation behind nll, crps and coverage95.",
    "std_ratio": "own_std in the gaps over own_std at the data.",
    "total_std_ratio": "total_std in the gaps over total_std at the data.",
    "data, gaps": "Scores against fresh noisy measurements, where the training points lie and in the gaps.",
}


def run(seed: int, report: Path, metrics: Path) -> None:
    data = draw(seed)
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(int(seeds.stream(seed, "toy methods").integers(2**63)))
        fits = fit_all(data.train, data.validation)
    scores = {fit.name: score(fit, data) for fit in fits}
    files.write_json(metrics, {"seed": seed, "definitions": DEFINITIONS, "methods": scores})
    write(report, data, fits, scores)


def score(fit: Fit, data: Data) -> dict[str, Any]:
    regions = {}
    for region, (x, y) in data.test.items():
        mean, own = fit.predict(x)
        error = y - mean
        total = fit.total(own)
        regions[region] = {
            "rmse": error.square().mean().sqrt().item(),
            "nll": nll(error, total).mean().item(),
            "crps": crps(error, total).mean().item(),
            "coverage95": (error.abs() < Z95 * total).double().mean().item(),
            "own_std": own.mean().item(),
            "total_std": total.mean().item(),
        }
    return regions | {
        "std_ratio": regions["gaps"]["own_std"] / regions["data"]["own_std"],
        "total_std_ratio": regions["gaps"]["total_std"] / regions["data"]["total_std"],
        "validation_nll": fit.nll(data.validation),
        "settings": {"noise": fit.noise, **fit.settings},
    }
