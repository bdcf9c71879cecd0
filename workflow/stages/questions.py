"""The solves that answer a case's questions. Only they have the fluxes through the faces, which no data set keeps."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from glunet.core.problem import Problem
from glunet.core.questions import Question
from glunet.core.settings import Provenance, SolverSettings
from glunet.datagen import shards
from glunet.uq.answers.questions import Questions


def solve_shard(
    source: Path,
    kind: str,
    options: Mapping[str, Any],
    stream: str,
    start: int,
    stop: int | None,
    solver: SolverSettings,
    questions: list[Question],
    output: Path,
    provenance: Provenance,
    problem: Problem | None = None,
) -> None:
    questions_for = partial(Questions, questions, solver=solver)
    shards.solve_shard(source, kind, options, stream, start, stop, solver, output, provenance, problem, questions_for)
