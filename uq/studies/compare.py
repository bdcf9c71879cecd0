"""One assessment for every method: calibrate it, score its error bars on the test set, and show it shifted fields."""

import importlib
import time
from collections import defaultdict
from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import torch
from scipy.stats import norm
from sklearn.metrics import roc_auc_score
from torch import Tensor

from glunet.core.problem import CHANNELS, Problem
from glunet.core.settings import Provenance
from glunet.io import dataset, files, hdf5
from glunet.io.dataset import Group
from glunet.model import checkpoint
from glunet.uq.errorbars.conformal import Conformal
from glunet.uq.errorbars.methods import METHODS
from glunet.uq.errorbars.surrogate import MethodInputs, Surrogate, batches, mean_squared_error, relative_size, unknowns
from glunet.uq.studies import scores

LEVELS = 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99
WIDTH_LEVEL = 0.95


def build(method: str, inputs: MethodInputs) -> Surrogate:
    torch.manual_seed(inputs.seed)
    return importlib.import_module(METHODS[method].module).build(inputs)


@torch.no_grad()
def assess(
    method: str,
    seed: int,
    weights: list[Path],
    train: Path,
    validation: Path,
    calibration: Path,
    test: Path,
    shifted: Path,
    output: Path,
    provenance: Provenance,
) -> None:
    sets = {"train": train, "validation": validation, "calibration": calibration, "test": test}
    with ExitStack() as opened:
        data = {name: opened.enter_context(dataset.open_set(path)) for name, path in sets.items()}
        started = time.perf_counter()
        surrogate = build(method, MethodInputs(weights, data["train"], data["validation"], seed))
        seconds = {"fit": time.perf_counter() - started}
        seconds["train"] = sum(epoch["seconds"] for path in weights for epoch in checkpoint.load(path)[1]["history"])

        conformal = calibrate(surrogate, data["calibration"])
        result, seconds["per_field"] = score(surrogate, conformal, data["test"], data["validation"])

        ordinary = torch.cat([surrogate.novelty(log_K, problem) for log_K, _, problem in batches([data["test"]])])
        result["ood_auroc"] = {
            name: auroc(ordinary, novelty(surrogate, fields, data["test"].problem))
            for name, fields in opened.enter_context(hdf5.read(shifted)).items()
        }
    if method == "gln":
        result["unfamiliar_share"] = (ordinary > 0).double().mean().item()
    files.write_json(output, result | {"seconds": seconds, "fitted": surrogate.fitted(), "settings": provenance})


def calibrate(surrogate: Surrogate, fields: Group) -> Conformal:
    conformal = Conformal()
    for log_K, truth, problem in batches([fields]):
        conformal.add(surrogate.predict(log_K, problem), truth, problem)
    return conformal


def novelty(surrogate: Surrogate, log_K: h5py.Dataset, problem: Problem) -> Tensor:
    parts = (log_K[start : start + 8].astype(dataset.precision(problem)) for start in range(0, len(log_K), 8))
    return torch.cat([surrogate.novelty(torch.from_numpy(part), problem) for part in parts])


def auroc(ordinary: Tensor, shifted: Tensor) -> float:
    """The chance that a shifted field has the higher novelty score. NaN counts as the highest."""
    labels = [0] * len(ordinary) + [1] * len(shifted)
    both = torch.cat([ordinary, shifted])
    return roc_auc_score(labels, both.nan_to_num(torch.finfo(both.dtype).max))


def score(surrogate: Surrogate, conformal: Conformal, test: Group, validation: Group) -> tuple[dict[str, Any], float]:
    """Means over the test fields, and the CPU seconds that a prediction takes.

    Calibrated coverages leave out the levels that there were too few fields to certify, and the width is then None.
    """
    certified = [level for level in LEVELS if conformal.certifies(level)]
    calibrated = {level: conformal.factor(level) for level in certified}
    gaussian = [norm.ppf((1 + level) / 2) for level in LEVELS]
    # The yardstick for the likelihood: the same mean, with a fixed standard deviation at each node.
    constant_std = mean_squared_error(lambda *batch: surrogate.predict(*batch).mean, validation).sqrt()

    seconds = 0.0
    rows: dict[str, list[Tensor]] = defaultdict(list)
    for log_K, truth, problem in batches([test]):
        started = time.process_time()
        mean, std = surrogate.predict(log_K, problem)
        seconds += time.process_time() - started
        error = truth - mean
        ratio = error.abs() / std
        average = partial(masked_mean, mask=unknowns(truth, problem))
        rows["nll"].append(average(scores.nll(error, std)))
        rows["nll_constant_std"].append(average(scores.nll(error, constant_std)))
        rows["crps"].append(average(scores.crps(error, std)))
        rows["velocity_error"].append(relative_size(error, truth))
        rows["coverage"].append(torch.stack([average(ratio <= factor) for factor in calibrated.values()], dim=1))
        rows["raw_coverage"].append(torch.stack([average(ratio <= factor) for factor in gaussian], dim=1))
        if WIDTH_LEVEL in calibrated:
            rows["width"].append(average(2 * std * calibrated[WIDTH_LEVEL]))
    table = {name: torch.cat(values).numpy() for name, values in rows.items()}

    covered = table.pop("coverage")  # (field, level, channel)
    raw = table.pop("raw_coverage")
    # Nodes of one field are not independent, so the standard error is over fields.
    standard_error = covered.mean(axis=2).std(axis=0, ddof=1) / np.sqrt(len(covered))
    result = {
        "width": None,
        **{name: float(values.mean()) for name, values in table.items()},
        "coverage": by_level(certified, covered.mean(axis=(0, 2))),
        "coverage_error": by_level(certified, standard_error),
        "channel_coverage": {
            name: by_level(certified, covered[..., channel].mean(axis=0)) for channel, name in enumerate(CHANNELS)
        },
        "raw_coverage": by_level(LEVELS, raw.mean(axis=(0, 2))),
        "calibration_fields": conformal.fields,
    }
    return result, seconds / len(test)


def masked_mean(values: Tensor, mask: Tensor) -> Tensor:
    """(n, 3, y, x) → (n, 3)."""
    return values.where(mask, 0).sum(dim=(2, 3), dtype=torch.float64) / mask.sum(dim=(2, 3))


def by_level(levels: Sequence[float], values: np.ndarray) -> dict[str, float]:
    return dict(zip(map(str, levels), values.tolist(), strict=True))
