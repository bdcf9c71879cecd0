"""What `solve` and `predict` compute, as streams of batches that the command writes and the API gathers."""

from collections.abc import Iterator
from contextlib import ExitStack
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from glunet.app import workers as fem
from glunet.core import defaults
from glunet.core.errors import InputError
from glunet.io.dataset import fields_at_once
from glunet.io.permeability import Fields

if TYPE_CHECKING:
    from glunet.uq.errorbars.predictor import Predictor

Batch = dict[str, np.ndarray]  # the arrays of an output file, by their names there


def solved(fields: Fields, method: str, degree: int) -> Iterator[Batch]:
    if method not in ("stream", "saddle") or degree not in (1, 2, 3):
        raise InputError("The solver is stream or saddle, and its degree 1, 2 or 3.")
    fields.check()
    with fem.solver(fields.problem, len(fields), method=method, degree=degree) as solve:
        for K in fields.batches(max(2, fields_at_once(fields.problem))):
            yield {"input": K[:, None], "output": solve(K)}


def predicted(fields: Fields, model: Path | None, tolerance: float, level: float) -> Iterator[Batch]:
    if not tolerance >= 0:
        raise InputError(f"The tolerance is {tolerance}. Give a relative error such as 0.05, or inf never to solve.")
    if not 0 < level < 1:
        raise InputError(f"The level is {level}. Give a coverage between 0 and 1, such as 0.95.")
    fields.check()
    predictor, solve = load(model), None
    with ExitStack() as running:
        for K in fields.batches(max(1, fields_at_once(fields.problem) // 2)):
            batch = {"input": K[:, None], **predictor(K, fields.problem, level)}
            doubtful = batch["solved"] = defaults.needs_solver(batch, tolerance)
            if doubtful.any():
                solve = solve or running.enter_context(fem.solver(fields.problem, count=1))
                batch["output"][doubtful] = batch["lower"][doubtful] = batch["upper"][doubtful] = solve(K[doubtful])
                batch["std"][doubtful] = 0
            yield batch


def load(model: Path | None) -> "Predictor":
    path = (model or defaults.MODEL).resolve()
    if not path.is_file():
        raise InputError(f"{model}: no such model file. Models are in results/CASE/models.")
    return _load(path, path.stat().st_mtime_ns)


@lru_cache(maxsize=4)
def _load(path: Path, version: int) -> "Predictor":
    from glunet.uq.errorbars.predictor import Predictor

    return Predictor.load(path)
