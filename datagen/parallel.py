"""Work shared out over MPI ranks. Each rank solves whole fields on its own; only rank 0 writes."""

import os
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from mpi4py import MPI

from glunet.core.errors import InputError

Task = TypeVar("Task")
Result = TypeVar("Result")
WORLD = MPI.COMM_WORLD


def share(work: Callable[[Task], Result], tasks: Sequence[Task]) -> Iterator[tuple[Task, Result]] | None:
    """On rank 0, an iterator over each task with its result, in order. Other ranks do their part and get None."""
    if (asked := int(os.environ.get("GLUNET_RANKS", WORLD.size))) != WORLD.size:
        raise InputError(
            f"{asked} MPI ranks were asked for, but the launcher started separate jobs of {WORLD.size}. "
            "Under Slurm, launch with `srun --mpi=pmi2`."
        )

    def rounds() -> Iterator[tuple[Task, Result]]:
        for first in range(0, len(tasks), WORLD.size):
            current = tasks[first : first + WORLD.size]
            results = WORLD.gather(work(current[WORLD.rank]) if WORLD.rank < len(current) else None)
            yield from zip(current, results or (), strict=False)

    if WORLD.rank == 0:
        return rounds()
    list(rounds())
    return None
