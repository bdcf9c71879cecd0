"""A known function, measured with noise everywhere but in two gaps."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from glunet.core import seeds

DOMAIN = -5.0, 5.0
GAPS = (-3.0, -1.0), (1.0, 3.0)
MEASURED = (DOMAIN[0], GAPS[0][0]), (GAPS[0][1], GAPS[1][0]), (GAPS[1][1], DOMAIN[1])
NOISE = 0.05


class Points(NamedTuple):
    x: Tensor
    y: Tensor


class Data(NamedTuple):
    """Methods see `train` and `validation`, neither of which has a point in a gap. `test` only scores."""

    train: Points
    validation: Points
    test: dict[str, Points]


def truth(x: Tensor) -> Tensor:
    return (2 * x + 1).sin() * (-x / 10).exp() + x / 10


def draw(seed: int) -> Data:
    def points(name: str, intervals: Sequence[tuple[float, float]], each: int) -> Points:
        rng = seeds.stream(seed, f"toy {name}")
        x = torch.from_numpy(np.concatenate([rng.uniform(*interval, each) for interval in intervals]))
        return Points(x, truth(x) + torch.from_numpy(rng.normal(0, NOISE, len(x))))

    test = {"data": points("test", MEASURED, 200), "gaps": points("gaps", GAPS, 300)}
    return Data(points("train", MEASURED, 40), points("validation", MEASURED, 20), test)
