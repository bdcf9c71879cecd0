"""The finite element solver for the command and the API: in this process, or in workers fed through pipes.

Workers serve where dolfinx is not installed, in an environment that is built on first use, and share out long stacks.
"""

import importlib.util
import json
import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np

from glunet.core.errors import InputError
from glunet.core.problem import Problem

NODES_PER_WORKER = 150 * 65 * 65  # about as long to solve as a worker takes to start
START = "import runpy, sys; runpy.run_path(sys.argv[1])['load_package'](); import glunet.app.workers; glunet.app.workers.serve(sys.argv[2])"


@contextmanager
def solver(problem: Problem, count: int, **options: Any) -> Iterator[Callable[[np.ndarray], np.ndarray]]:
    """A function from K (n, y, x) to flows (n, 3, y, x), for about `count` fields in all."""
    here, nodes = importlib.util.find_spec("dolfinx") is not None, int(np.prod(problem.grid.node_shape))
    # A worker on a large grid takes gigabytes, so there are fewer of those.
    workers = max(1, min(_cores(), count, count * nodes // NODES_PER_WORKER, 1_000_000 // nodes, 8))
    if here and workers == 1:
        from glunet.core.settings import SolverSettings
        from glunet.datagen.solvers.solver import Solver

        s = Solver(problem, SolverSettings(**options))
        yield lambda K: s(K).output
        return

    arguments = [
        "-I",
        "-c",
        START,
        str(Path(__file__).parents[1] / "entry.py"),
        json.dumps([problem.to_config(), options]),
    ]
    if here:
        argv, env = [sys.executable, *arguments], dict(os.environ)
    else:
        from glunet.app import environments

        argv, env = environments.command("fem", ["python", *arguments])
    env |= {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}
    with ExitStack() as running:
        pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "env": env}
        pool: list[Any] = [running.enter_context(subprocess.Popen(argv, **pipes)) for _ in range(workers)]

        def solve(K: np.ndarray) -> np.ndarray:
            try:
                for worker, part in zip(pool, np.array_split(K, workers), strict=True):
                    _send(worker.stdin, part)
                return np.concatenate([_receive(worker.stdout, (3, *problem.grid.node_shape)) for worker in pool])
            except BrokenPipeError:
                raise InputError("The solver stopped. If it gave no reason above, it ran out of memory.") from None

        yield solve


def serve(request: str) -> None:
    """A worker: answers each stack on its standard input, until that ends."""
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what libraries print must not mix with the answers
    from glunet.core.settings import SolverSettings
    from glunet.datagen.solvers.solver import Solver

    config, options = json.loads(request)
    solve = Solver(problem := Problem.from_config(config), SolverSettings(**options))
    while sys.stdin.buffer.peek(1):  # type: ignore[union-attr]
        _send(answers, solve(_receive(sys.stdin.buffer, problem.grid.field_shape)).output)


def _send(pipe: IO[bytes], stack: np.ndarray) -> None:
    pipe.write(len(stack).to_bytes(8) + stack.astype(float).tobytes())
    pipe.flush()


def _receive(pipe: IO[bytes], shape: tuple[int, ...]) -> np.ndarray:
    header = pipe.read(8)
    stack = np.empty((int.from_bytes(header), *shape))
    if len(header) < 8 or pipe.readinto(stack.reshape(-1)) < stack.nbytes:  # type: ignore[attr-defined]
        raise BrokenPipeError
    return stack


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
