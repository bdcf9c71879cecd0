"""One assessment for every method: calibrate it, score its error bars on the test set, and show it shifted fields."""

import importlib
import time
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
import torch
from scipy.stats import norm
from sklearn.metrics import roc_auc_score
from torch import Tensor

from glunet.core.problem import CHANNELS
from glunet.core.settings import Provenance
from glunet.io import dataset, files, hdf5
from glunet.io.dataset import Group
from glunet.model import checkpoint
from glunet.uq.errorbars.conformal import Conformal
from glunet.uq.errorbars.methods import METHODS
from glunet.uq.errorbars.surrogate import Materials, Surrogate, batches, mean_squared_error, relative_size, uncertain
from glunet.uq.studies import scores

LEVELS = 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99


def build(method: str, materials: Materials) -> Surrogate:
    torch.manual_seed(materials.seed)
    return importlib.import_module(METHODS[method].module).build(materials)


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
        surrogate = build(method, Materials(weights, data["train"], data["validation"], seed))
        seconds = {"fit": time.perf_counter() - started}
        seconds["train"] = sum(epoch["seconds"] for path in weights for epoch in checkpoint.load(path)[1]["history"])

        conformal = Conformal()
        for g, y, problem in batches([data["calibration"]]):
            conformal.add(surrogate.predict(g, problem), y, problem)
        # The yardstick for the likelihood: the same mean, with a fixed standard deviation at each node.
        errors = (y - surrogate.predict(g, problem).mean for g, y, problem in batches([data["validation"]]))
        result, seconds["per_field"] = score(surrogate, conformal, data["test"], mean_squared_error(errors).sqrt())

        ordinary = torch.cat([surrogate.novelty(g, problem) for g, _, problem in batches([data["test"]])])
        result["ood_auroc"] = {}
        for name, fields in opened.enter_context(hdf5.read(shifted)).items():
            parts = (torch.from_numpy(fields[start : start + 8]) for start in range(0, len(fields), 8))
            novel = torch.cat([surrogate.novelty(g, problem) for g in parts])
            ranked = torch.cat([ordinary, novel]).nan_to_num(torch.inf).nan_to_num()
            result["ood_auroc"][name] = roc_auc_score([0] * len(ordinary) + [1] * len(novel), ranked)
    if method == "gln":
        result["unfamiliar_share"] = (ordinary > 0).double().mean().item()
    files.write_json(output, result | {"seconds": seconds, "fitted": surrogate.fitted(), "settings": provenance})


def score(
    surrogate: Surrogate, conformal: Conformal, test: Group, constant_std: Tensor
) -> tuple[dict[str, Any], float]:
    """Means over the test fields, and the CPU seconds that a prediction takes."""
    mask, seconds = uncertain(test.problem), 0.0
    calibrated, gaussian = (
        [conformal.factor(level) for level in LEVELS],
        [norm.ppf((1 + level) / 2) for level in LEVELS],
    )

    def per_field(values: Tensor) -> Tensor:
        """(n, 3): each channel's mean over its uncertain nodes."""
        return values.where(mask, 0).sum(dim=(2, 3), dtype=torch.float64) / mask.sum(dim=(1, 2))

    rows: dict[str, list[Tensor]] = {}
    for g, y, problem in batches([test]):
        started = time.process_time()
        mean, std = surrogate.predict(g, problem)
        seconds += time.process_time() - started
        error = y - mean
        ratio = error.abs() / std
        for name, values in {
            "nll": per_field(scores.nll(error, std)),
            "nll_constant_std": per_field(scores.nll(error, constant_std)),
            "crps": per_field(scores.crps(error, std)),
            "width": per_field(2 * std * conformal.factor(0.95)),
            "velocity_error": relative_size(error, y),
            "coverage": torch.stack([per_field((ratio <= factor).float()) for factor in calibrated], dim=1),
            "raw_coverage": torch.stack([per_field((ratio <= factor).float()) for factor in gaussian], dim=1),
        }.items():
            rows.setdefault(name, []).append(values)
    table = {name: torch.cat(values).numpy() for name, values in rows.items()}

    def by_level(values: np.ndarray) -> dict[str, float]:
        return dict(zip(map(str, LEVELS), values.tolist(), strict=True))

    covered, raw = table.pop("coverage"), table.pop("raw_coverage")
    return {name: float(values.mean()) for name, values in table.items()} | {
        "coverage": by_level(covered.mean(axis=(0, 2))),
        # Nodes of one field are not independent, so the standard error is over fields.
        "coverage_error": by_level(covered.mean(axis=2).std(axis=0, ddof=1) / np.sqrt(len(covered))),
        "channel_coverage": {name: by_level(covered[..., c].mean(axis=0)) for c, name in enumerate(CHANNELS)},
        "raw_coverage": by_level(raw.mean(axis=(0, 2))),
    }, seconds / len(test)
