"""What the commands do, on arrays."""

from collections.abc import Container, Iterable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from glunet.app import batches
from glunet.core import defaults, questions
from glunet.core.conditions import Well as Well  # `glunet` exports it from here
from glunet.core.config import read_problem
from glunet.core.errors import InputError
from glunet.core.grid import At
from glunet.core.problem import Problem
from glunet.core.settings import FileSettings, SolverSettings
from glunet.core.solution import ARRAYS, Simulation
from glunet.io.permeability import Fields, open_fields

if TYPE_CHECKING:
    from glunet.model.flow import Flow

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
    solved: np.ndarray  # the solver gave the result, for either of those two reasons
    dry: np.ndarray  # as of a `Simulation`


def solve(
    K: ArrayLike,
    problem: ProblemLike = None,
    *,
    log: bool = False,
    at: At | None = None,
    method: str = SolverSettings.method,
    degree: int = SolverSettings.degree,
    refine: int = SolverSettings.refine,
) -> np.ndarray:
    """The solver. A field (y, x) gives (3, y, x) of p, ux, uy on the nodes; a stack (n, y, x) gives (n, 3, y, x).

    `problem` has the keys of a site, or is a YAML file with them, or MODFLOW's mfsim.nam. The default is the paper's.
    `refine` splits each cell into that many a side for the solve, and the result stays on the grid of K.
    """
    with _open(K, problem, log, at) as fields:
        results = batches.solved(fields, SolverSettings(method, degree, refine), ["output"])
        return _gather(results, len(fields), np.ndim(K) == 2, ["output"])["output"]


def simulate(
    K: ArrayLike,
    problem: ProblemLike = None,
    *,
    log: bool = False,
    at: At | None = None,
    method: str = SolverSettings.method,
    degree: int = SolverSettings.degree,
    refine: int = SolverSettings.refine,
) -> Simulation:
    """As `solve`, but with the pressures in cells and wells, the fluxes through faces and the water budget too."""
    with _open(K, problem, log, at) as fields:
        results = batches.solved(fields, SolverSettings(method, degree, refine), ARRAYS)
        return Simulation.of(fields.problem, _gather(results, len(fields), np.ndim(K) == 2, ARRAYS))


def answer(
    K: ArrayLike,
    problem: ProblemLike,
    *,
    log: bool = False,
    at: At | None = None,
    method: str = SolverSettings.method,
    degree: int = SolverSettings.degree,
    refine: int = SolverSettings.refine,
) -> dict[str, np.ndarray]:
    """The value of each of the problem's `questions` in a field. For a stack, each has an axis more in front.

    A travel time is (arrival, 2) of times and shares. A capture zone is (time, cells y, cells x).
    """
    case = _read(problem)
    if not (asked := questions.read(case)):
        raise InputError("problem: it has no questions to answer.")
    with _open(K, case, log, at) as fields:
        results = batches.solved(fields, SolverSettings(method, degree, refine), [], asked)
        return _gather((batch[batches.ANSWERS] for batch in results), len(fields), np.ndim(K) == 2, case["questions"])


def predict(
    K: ArrayLike,
    problem: ProblemLike = None,
    *,
    log: bool = False,
    at: At | None = None,
    model: str | PathLike[str] | None = None,
    tolerance: float = defaults.TOLERANCE,
    level: float = defaults.LEVEL,
    device: str = "cpu",
) -> Prediction:
    """The surrogate, with intervals of coverage `level`. Fields that it cannot be trusted with are solved instead."""
    with _open(K, problem, log, at) as fields:
        results = batches.predicted(fields, _model_file(model), tolerance, level, device)
        arrays = _gather(results, len(fields), np.ndim(K) == 2, Prediction.__dataclass_fields__)
        arrays.setdefault("dry", arrays["solved"] & False)
        return Prediction(**arrays)


def surrogate(problem: ProblemLike = None, *, at: At | None = None, model: str | PathLike[str] | None = None) -> "Flow":
    """One pass of the network, as a differentiable torch module from ln K to p, ux, uy. It has no safeguards."""
    from glunet.model import checkpoint
    from glunet.model.flow import Flow

    network = checkpoint.load_network(_model_file(model))
    return Flow(network, _read(problem), at).eval()


def _open(K: ArrayLike, problem: ProblemLike, log: bool, at: At | None) -> AbstractContextManager[Fields]:
    if isinstance(log, str):  # "false" would count as true
        raise InputError(f"log: {log!r} will not do. Give True or False.")
    return open_fields(K, _read(problem), FileSettings(log), at)


def _read(problem: ProblemLike) -> Mapping[str, Any]:
    if not isinstance(problem, Problem | Mapping | str | PathLike | None):
        raise InputError(f"problem: {problem!r} will not do. Give a mapping, the path of a YAML file, or a Problem.")
    return read_problem(problem)


def _model_file(model: object) -> Path:
    if not isinstance(model, str | PathLike | None):
        raise InputError(f"model: {model!r} will not do. Give the path of a file in results/CASE/models.")
    return Path(model or defaults.MODEL)


def _gather(results: Iterable[batches.Batch], count: int, single: bool, names: Container[str]) -> batches.Batch:
    """Join those arrays in the batches of `count` fields that have one of the `names`."""
    whole: batches.Batch = {}
    start = 0
    for batch in results:
        stop = start + len(next(iter(batch.values())))
        for name in filter(names.__contains__, batch):
            values = batch[name]
            if name not in whole:
                whole[name] = np.empty((count, *values.shape[1:]), values.dtype)
            whole[name][start:stop] = values
        start = stop
    return {name: values[0] if single else values for name, values in whole.items()}
