"""The solver for the command and the API: in this process, or in workers fed through pipes.

Workers share out long stacks. Where dolfinx is missing, elements run in an environment that is built on first use.
"""

import json
import math
import os
import signal
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from glunet.app import pipes, system
from glunet.core.errors import InputError
from glunet.core.problem import Problem
from glunet.core.settings import SolverSettings
from glunet.core.solution import ARRAYS, Solution
from glunet.datagen import resolution
from glunet.datagen.solvers.idle import WithIdle

MAX_WORKERS = 8
NODES_PER_WORKER = 150 * 65 * 65  # about as long to solve as a worker takes to start
VOLUMES_SPEED = 2  # `two-point` solves several times as many nodes then, but also starts sooner
NODES_AT_ONCE = 1_000_000  # of all workers together, since one on a large grid takes gigabytes
ENTRY = Path(__file__).parents[1] / "entry.py"
START = """
import runpy, sys
runpy.run_path(sys.argv[1])["load_package"]()
from glunet.app.workers import serve
serve()
"""
ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}
KEEP_MEMORY = {"MALLOC_TRIM_THRESHOLD_": "268435456", "MALLOC_MMAP_THRESHOLD_": "33554432"}  # spares page faults
ELSEWHERE = ", or solve with --solver two-point, or predict with --tolerance inf, which never solves"

Solve = Callable[[np.ndarray], Solution]


def how_many(problem: Problem, settings: SolverSettings, fields: int) -> int:
    """The number of workers that pays for a stack, and that memory allows."""
    nodes = math.prod(problem.grid.refined(settings.refine).node_shape)
    per_worker = NODES_PER_WORKER * (1 if settings.uses_elements(problem) else VOLUMES_SPEED)
    worthwhile = min(fields, fields * nodes // per_worker) if sys.platform == "linux" else 1
    affordable = min(system.cores(), NODES_AT_ONCE // nodes, MAX_WORKERS)
    return max(1, min(worthwhile, affordable))


@contextmanager
def solver(
    problem: Problem, settings: SolverSettings, workers: int = 1, idle: Sequence[Problem] = ()
) -> Iterator[Solve]:
    """A function from K (n, y, x) to its solution, with those of the `idle` problems."""
    if workers == 1 and _runs_here(problem, settings):
        yield _local_solver(problem, settings, idle)
        return
    with _pool([problem, *idle], settings, workers) as pool:
        yield partial(_share_out, pool, [problem, *idle])


def solve_finer(problem: Problem, K: np.ndarray, settings: SolverSettings, idle: Sequence[Problem]) -> list[Solution]:
    """As `resolution.solve_finer`, wherever the solver can run."""
    if _runs_here(problem, settings):
        return resolution.solve_finer(problem, K, settings, idle)
    with _pool([problem, *idle], settings, 1) as pool:
        (reply,) = _ask(pool, [{"K": K, "finer": True}])
    grids = range(2 if reply else 0)
    return [_unpacked(reply, [each.refined(1 + grid) for each in (problem, *idle)], grid) for grid in grids]


def _runs_here(problem: Problem, settings: SolverSettings) -> bool:
    if elements := settings.uses_elements(problem):
        system.require_linux("The finite element solver", ELSEWHERE)
    return not elements or bool(find_spec("dolfinx"))


@contextmanager
def _pool(problems: list[Problem], settings: SolverSettings, workers: int) -> Iterator[list[subprocess.Popen]]:
    setup = {"problems": json.dumps([each.to_config() for each in problems]), "settings": json.dumps(asdict(settings))}
    here = _runs_here(problems[0], settings)
    with ExitStack() as running:
        # A worker that is killed while it compiles cannot clear up after itself.
        temporary = running.enter_context(TemporaryDirectory(prefix="glunet-", ignore_cleanup_errors=True))
        pool = [running.enter_context(_worker(temporary, here)) for _ in range(workers)]
        _ask(pool, [setup] * workers)
        yield pool


def serve() -> None:
    """A worker's life: it is told a problem, and then answers each stack on its standard input until that ends."""
    requests = sys.stdin.buffer
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what libraries print must not mix with the replies
    with suppress(EOFError, BrokenPipeError), replies:  # the parent has ended
        try:
            setup = {name: json.loads(text.item()) for name, text in pipes.receive(requests).items()}
            problem, *idle = map(Problem.from_config, setup["problems"])
            settings = SolverSettings(**setup["settings"])
            solve = _local_solver(problem, settings, idle)
            pipes.send(replies, {})
            while True:
                request = pipes.receive(requests)
                K = request["K"]
                solutions = resolution.solve_finer(problem, K, settings, idle) if "finer" in request else [solve(K)]
                pipes.send(replies, _packed(solutions))
        except InputError as error:
            pipes.send(replies, {"error": str(error)})


def _local_solver(problem: Problem, settings: SolverSettings, idle: Sequence[Problem]) -> Solve:
    solve = WithIdle(problem, settings, idle)
    with suppress(ValueError):  # off the main thread
        signal.signal(signal.SIGPIPE, signal.SIG_IGN)  # as Python had it; PETSc's handler aborts on a closed pipe
    return solve


@contextmanager
def _worker(temporary: str, here: bool) -> Iterator[subprocess.Popen]:
    """A process that does not outlive the block. It runs `here`, in this Python, or in the solver's environment."""
    arguments = ["-I", "-c", START, str(ENTRY)]
    if here:
        argv, variables = [sys.executable, *arguments], dict(os.environ)
    else:
        from glunet.app import environments

        argv, variables = environments.command("fem", ["python", *arguments])
    variables |= ONE_THREAD | KEEP_MEMORY | {"TMPDIR": temporary}
    # In a session of its own, a worker does not get the terminal's Ctrl-C, and can be ended with all that it started.
    options: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "start_new_session": True}
    with ThreadPoolExecutor(1) as thread:  # Ctrl-C in the middle of Popen would lose the process
        worker = thread.submit(lambda: subprocess.Popen(argv, env=variables, **options))
        try:
            yield worker.result()
        except BaseException:
            with suppress(ProcessLookupError):  # Ctrl-C reached it before it had a session
                os.killpg(worker.result().pid, signal.SIGKILL)
            raise
        finally:
            worker.result().communicate()  # closes the pipes, and waits


def _share_out(pool: list[subprocess.Popen], problems: list[Problem], K: np.ndarray) -> Solution:
    busy = pool[: len(K)]
    replies = _ask(busy, [{"K": part} for part in np.array_split(K, len(busy))])
    return Solution.joined([_unpacked(reply, problems) for reply in replies])


def _packed(solutions: list[Solution]) -> dict[str, np.ndarray]:
    return {
        f"{name} {i} {j}": getattr(each, name)
        for i, solution in enumerate(solutions)
        for j, each in enumerate((solution, *solution.idle))
        for name in ("K", *ARRAYS)
    }


def _unpacked(reply: dict[str, np.ndarray], problems: list[Problem], i: int = 0) -> Solution:
    own, *idle = (
        Solution(problem, **{name: reply[f"{name} {i} {j}"] for name in ("K", *ARRAYS)})
        for j, problem in enumerate(problems)
    )
    return own.with_idle(idle)


def _ask(pool: list[subprocess.Popen], requests: list[dict]) -> list[dict[str, np.ndarray]]:
    """Each worker's reply to its request. They work at the same time."""
    replies = []
    try:
        for worker, request in zip(pool, requests, strict=True):
            assert worker.stdin
            pipes.send(worker.stdin, request)
        for worker in pool:
            assert worker.stdout
            reply = pipes.receive(worker.stdout)
            if "error" in reply:
                raise InputError(reply["error"].item())
            replies.append(reply)
    except (BrokenPipeError, EOFError):
        raise InputError("The solver stopped. If it gave no reason above, it ran out of memory.") from None
    return replies
