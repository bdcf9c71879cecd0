"""Solving a range of a data set's samples over MPI ranks. A sample depends on its index, and on nothing else."""

import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from glunet.core import progress
from glunet.core.errors import InputError
from glunet.core.problem import Problem
from glunet.core.settings import Provenance, SolverSettings
from glunet.core.solution import Solution
from glunet.datagen import parallel
from glunet.datagen.fields.prior import BLOCK
from glunet.datagen.fields.sources import SOURCES, Realisations
from glunet.datagen.solvers.idle import WithIdle
from glunet.io import dataset, hdf5


class Questions(Protocol):
    """From a solution to each question's values. They need the `idle` problems solved as well."""

    idle: list[Problem]

    def __call__(self, solution: Solution) -> Mapping[str, np.ndarray]: ...


def solve_shard(
    source: Path | None,
    kind: str,
    options: Mapping[str, Any],
    stream: str,
    start: int,
    stop: int | None,
    solver: SolverSettings,
    output: Path,
    provenance: Provenance,
    problem: Problem | None = None,
    questions_for: Callable[[Problem], Questions] | None = None,
) -> None:
    """`kind` and `options` open the source. Without a `stop`, the set is its usual share of a user's realisations.

    Where the problem depends on a user's files, the source holds it. Otherwise it is `problem`.
    """
    if problem is None:
        assert source
        with hdf5.read(source) as file:
            problem = hdf5.read_problem(file)
    fields = SOURCES[kind](problem.grid if kind == "geology" else source, **options)
    if isinstance(fields, Realisations):
        stop = len(fields.rows(stream, stop))
    assert stop
    questions = questions_for(problem) if questions_for else None
    solve = WithIdle(problem, solver, questions.idle if questions else ())
    step = min(BLOCK, dataset.fields_at_once(problem))
    answers: dict[str, np.ndarray] | None = {} if stream == "mc" else None

    def work(first: int) -> tuple[dict[str, np.ndarray], tuple[float, float]]:
        """The arrays, and their `dataset.SECONDS`."""
        last = min(first + step, stop)
        K = fields.draw(stream, first, last)
        if questions:  # they need the fluxes through the faces, so even solved data are solved
            started = time.process_time()
            arrays = dataset.arrays(solution := solve(K), questions(solution))
            return arrays, (solve.seconds, time.process_time() - started - solve.seconds)
        if not (isinstance(fields, Realisations) and fields.solved):
            return dataset.arrays(solve(K), answers), (solve.seconds, 0.0)
        solution, seconds = Solution(problem, K, fields.read("output", stream, first, last)), 0.0
        if first == start:  # one solve checks the problem, and stands for the time of all
            check_problem(solution.output[0], solve(K[:1]).output[0])
            seconds = solve.seconds * (stop - start)
        return dataset.arrays(solution, answers), (seconds, 0.0)

    if results := parallel.share(work, range(start, stop, step)):
        with hdf5.create(output, provenance) as shard, progress.bar(stop - start, f"solve {output.stem}") as bar:
            dataset.describe(shard, problem)
            total = np.zeros(len(dataset.SECONDS))
            for first, (arrays, seconds) in results:
                dataset.store(shard, problem, arrays, first - start, stop - start)
                total += seconds
                bar.update(len(arrays["input"]))
            shard.attrs.update(zip(dataset.SECONDS, total, strict=True))


def check_problem(given: np.ndarray, solved: np.ndarray) -> None:
    """Solved data must answer the case's problem, since the multiscale network and the solver both assume it."""
    for name, part in ("velocity", np.s_[1:]), ("pressure", np.s_[:1]):
        error = np.sqrt(np.nanmean((given[part] - solved[part]) ** 2)) / np.nanstd(solved[part])
        if error > 0.5:
            raise InputError(
                f"realisations: the {name} in the files differs by {error:.0%} from a solve of this case's problem. "
                "Set domain, wells and boundaries to those that made the data."
            )
