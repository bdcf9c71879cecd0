"""What the commands do, on arrays."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from glunet.app import batches as answers
from glunet.core import defaults
from glunet.core.conditions import Well
from glunet.core.config import read_problem
from glunet.core.errors import InputError
from glunet.core.grid import At
from glunet.core.problem import Problem
from glunet.io.permeability import open_fields

if TYPE_CHECKING:
    from glunet.model.flow import Flow

__all__ = ["InputError", "Prediction", "Problem", "Well", "predict", "solve", "surrogate"]

ProblemLike = Problem | Mapping[str, Any] | str | PathLike[str] | None


@dataclass(frozen=True)
class Prediction:
    """The first four are (3, y, x) of p, ux, uy, and the rest scalars. For a stack, each has an axis more in front."""

    output: np.ndarray
    std: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    estimated_error: np.ndarray  # the surrogate's relative velocity error
    unfamiliar: np.ndarray  # the field or the problem is unlike the training data
    solved: np.ndarray  # finite elements gave the result, for either of those two reasons


def solve(
    K: ArrayLike,
    problem: ProblemLike = None,
    *,
    log: bool = False,
    at: At | None = None,
    method: Literal["stream", "saddle"] = "stream",
    degree: int = 2,
) -> np.ndarray:
    """Finite elements. A field (y, x) gives (3, y, x) of p, ux, uy on the nodes; a stack (n, y, x) gives (n, 3, y, x).

    `problem` has the keys `domain`, `wells` and `boundaries`, or is a YAML file with them. The default is the paper's.
    """
    with open_fields(K, read_problem(problem), log, at) as fields:
        return _gather(answers.solved(fields, method, degree), len(fields), np.ndim(K) == 2)["output"]


def predict(
    K: ArrayLike,
    problem: ProblemLike = None,
    *,
    log: bool = False,
    at: At | None = None,
    model: str | PathLike[str] | None = None,
    tolerance: float = defaults.TOLERANCE,
    level: float = defaults.LEVEL,
) -> Prediction:
    """The surrogate, with intervals of coverage `level`. Fields that it cannot be trusted with are solved instead."""
    with open_fields(K, read_problem(problem), log, at) as fields:
        batches = answers.predicted(fields, Path(model) if model else None, tolerance, level)
        return Prediction(**_gather(batches, len(fields), np.ndim(K) == 2))


def surrogate(problem: ProblemLike = None, *, at: At | None = None, model: str | PathLike[str] | None = None) -> "Flow":
    """One pass of the network, as a differentiable torch module from ln K to p, ux, uy. It has no safeguards."""
    from glunet.model import checkpoint
    from glunet.model.flow import Flow

    return Flow(checkpoint.load_network(Path(model or defaults.MODEL)), read_problem(problem), at).eval()


def _gather(batches: Iterator[answers.Batch], count: int, single: bool) -> answers.Batch:
    whole: answers.Batch = {}
    start = 0
    for batch in batches:
        stop = start + len(batch.pop("input"))
        for name, values in batch.items():
            if name not in whole:
                whole[name] = np.empty((count, *values.shape[1:]), values.dtype)
            whole[name][start:stop] = values
        start = stop
    return {name: values[0] if single else values for name, values in whole.items()}
