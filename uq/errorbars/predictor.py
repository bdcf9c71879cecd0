"""A model file in use: the network, its error head, and the conformal calibration that makes its intervals hold."""

import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from glunet.core.errors import InputError
from glunet.core.problem import Problem
from glunet.core.settings import Provenance
from glunet.io import dataset
from glunet.model import checkpoint
from glunet.model.networks.network import device
from glunet.uq.errorbars.conformal import Conformal
from glunet.uq.errorbars.methods.gln import Gated
from glunet.uq.errorbars.surrogate import batches, relative_size

# The share of calibration fields whose true error the estimate must exceed: it should err on the high side.
ESTIMATE_LEVEL = 0.99


def doubt(mean: Tensor, std: Tensor) -> Tensor:
    """What the relative velocity error of each field is taken to be proportional to.

    Over many nodes, errors average out to their standard deviations. Where a few nodes hold most of ‖u‖, as at a small
    well or a singular corner, they do not. The weight of that allowance was chosen on validation fields.
    """
    speeds = mean[:, 1:].double().norm(dim=1).flatten(1)
    return relative_size(std, mean) * (1 + 8 * speeds.amax(dim=1) / speeds.norm(dim=1))


@dataclass(frozen=True)
class Predictor:
    surrogate: Gated
    conformal: Conformal
    description: dict[str, Any]

    @classmethod
    def load(cls, path: Path) -> "Predictor":
        parts, description = checkpoint.load(path)
        if "conformal" not in parts:
            raise InputError(f"{path} holds weights without error bars. Use the file of that name under models/.")
        surrogate = Gated(checkpoint.restore(parts, description))
        surrogate.head.load_state_dict(parts["head"])
        surrogate.detector.load_state_dict(parts["detector"])
        return cls(surrogate.to(device()).eval(), Conformal(parts["conformal"]["counts"]), description)

    def knows(self, problem: Problem) -> bool:
        """Whether the model was trained on this problem, or on problems of every kind."""
        trained = self.description["problem"]
        return trained is None or Problem.from_config(trained) == problem

    @torch.inference_mode()
    def __call__(self, K: np.ndarray, problem: Problem, level: float) -> dict[str, np.ndarray]:
        """The arrays that `glunet predict` writes, for K (n, y, x), before any field goes to the solver."""
        mean, std, traits = self.surrogate.assess(torch.from_numpy(np.log(K)).to(device()), problem)
        half_width = std * self.conformal.factor(level).to(std)
        arrays = {
            "output": mean,
            "std": std,
            "lower": mean - half_width,
            "upper": mean + half_width,
            "estimated_error": (self.description["error_factor"] * doubt(mean, std)).nan_to_num(np.inf, np.inf),
            "unfamiliar": (self.surrogate.detector(traits) > 0) | (not self.knows(problem)),
        }
        return {name: values.cpu().numpy() for name, values in arrays.items()}


@torch.no_grad()
def calibrate(
    weights: Path, validation: Path, calibration: Path, seed: int, model: Path, provenance: Provenance
) -> None:
    """Fit the error head on the validation set, then take conformal quantiles on the calibration set."""
    started = time.perf_counter()
    torch.manual_seed(seed)
    parts, description = checkpoint.load(weights)
    surrogate = Gated(checkpoint.restore(parts, description))
    with dataset.open_groups(validation) as groups:
        surrogate.fit(groups)
    with dataset.open_groups(calibration) as groups:
        conformal, ratios = Conformal(), []
        for g, y, problem in batches(groups):
            mean, std = prediction = surrogate.predict(g, problem)
            conformal.add(prediction, y, problem)
            ratios.append(relative_size(y - mean, y) / doubt(mean, std))
    description |= {
        "error_factor": torch.cat(ratios).quantile(ESTIMATE_LEVEL).item(),
        "calibration": {"settings": provenance, "seconds": time.perf_counter() - started},
    }
    parts = {name: module.state_dict() for name, module in surrogate.named_children()}
    checkpoint.save(model, parts | {"conformal": {"counts": conformal.counts}}, description)
