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
from glunet.model import checkpoint, devices
from glunet.model.forward import network_input
from glunet.uq.errorbars.conformal import Conformal
from glunet.uq.errorbars.methods.gln import GLNSurrogate
from glunet.uq.errorbars.surrogate import batches, relative_size

# The share of calibration fields whose true error the estimate must exceed: it should err on the high side.
ESTIMATE_LEVEL = 0.99


def relative_uncertainty(mean: Tensor, std: Tensor) -> Tensor:
    """What the relative velocity error of each field is taken to be proportional to.

    Over many nodes, errors average out to their standard deviations. Where a few nodes hold most of ‖u‖, as at a small
    well or a singular corner, they do not. The weight of that allowance was chosen on validation fields.
    """
    speeds = torch.hypot(mean[:, 1].double(), mean[:, 2].double()).flatten(1)
    peak_share = speeds.amax(dim=1) / speeds.norm(dim=1)
    return relative_size(std, mean) * (1 + 8 * peak_share)


@dataclass(frozen=True)
class Predictor:
    surrogate: GLNSurrogate
    conformal: Conformal
    description: dict[str, Any]

    @classmethod
    def load(cls, path: Path, device: str = "cpu") -> "Predictor":
        where = devices.named(device)
        parts, description = checkpoint.load(path)
        if "conformal" not in parts:
            raise InputError(f"{path} holds weights without error bars. Use the file of that name under models/.")
        surrogate = GLNSurrogate(checkpoint.restore(parts, description))
        surrogate.head.load_state_dict(parts["head"])
        surrogate.detector.load_state_dict(parts["detector"])
        return cls(surrogate.to(where).eval(), Conformal(parts["conformal"]["counts"]), description)

    def supports(self, problem: Problem) -> bool:
        """Whether the network can answer at all. A call refuses any other problem."""
        return self.surrogate.network.objection(problem) is None

    def ignored(self, problem: Problem) -> str:
        """The conditions that it does not model, in words."""
        return self.surrogate.network.entry.ignored(problem)

    def knows(self, problem: Problem) -> bool:
        """Whether the model learnt this problem, or problems of every kind, with wells as narrow as these."""
        trained = self.description["problem"]
        if trained is not None and Problem.from_config(trained) != problem:
            return False
        return checkpoint.narrowest_well([problem]) >= self.description["narrowest_well"]

    @torch.inference_mode()
    def __call__(self, K: np.ndarray, problem: Problem, level: float) -> dict[str, np.ndarray]:
        """The network's own answer for K (n, y, x), by the names that `glunet predict` writes. Nothing is imposed."""
        factor = self.conformal.factor(level)
        log_K = network_input(K, problem).to(self.surrogate.network.device)
        mean, std, features = self.surrogate.assess(log_K, problem)
        half_width = std * factor.to(std)
        error = self.description["error_factor"] * relative_uncertainty(mean, std)
        novel = self.surrogate.detector(features).cpu() > 0
        has_zeros = torch.from_numpy(~K.all(axis=(1, 2)))  # the network saw tight rock there, which leaks
        if problem.grid.at == "nodes" and (limit := self.description["steepest_rise"]):
            for axis in 1, 2:
                novel |= log_K.diff(dim=axis).abs().amax(dim=(1, 2)).cpu() > limit
        arrays = {
            "output": mean,
            "std": std,
            "lower": mean - half_width,
            "upper": mean + half_width,
            "estimated_error": error.nan_to_num(np.inf, np.inf),
            "unfamiliar": novel | has_zeros | (not self.knows(problem)),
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
    surrogate = GLNSurrogate(checkpoint.restore(parts, description))
    with dataset.open_groups(validation) as groups:
        surrogate.fit(groups)
    conformal = Conformal()
    ratios = []
    with dataset.open_groups(calibration) as groups:
        for log_K, truth, problem in batches(groups):
            prediction = surrogate.predict(log_K, problem)
            conformal.add(prediction, truth, problem)
            ratios.append(relative_size(truth - prediction.mean, truth) / relative_uncertainty(*prediction))
    description |= {
        "error_factor": torch.cat(ratios).quantile(ESTIMATE_LEVEL).item(),
        "calibration": {"settings": provenance, "seconds": time.perf_counter() - started},
    }
    parts = {name: module.state_dict() for name, module in surrogate.named_children()}
    checkpoint.save(model, parts | {"conformal": {"counts": conformal.counts}}, description)
