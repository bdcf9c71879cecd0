"""The solvers beside plain dolfinx, on one thread of an otherwise idle machine.

    ./run python benchmarks/solvers.py

It runs twice, since the BLAS under CHOLMOD matters: in envs/fem.yaml, where the workflow and a pip installation solve
with OpenBLAS; and here, where torch has brought MKL.
"""

import subprocess
import sys
from pathlib import Path

import numpy as np
from timing import header, race, restart_as_a_job, row

from glunet.core.problem import Problem
from glunet.core.settings import SolverSettings
from glunet.datagen.solvers.solver import Solver

RUNS = (
    ("stream", (64, 64), 2),
    ("stream", (64, 64), 1),
    ("stream", (64, 64), 3),
    ("stream", (23, 31), 2),
    ("stream", (200, 150), 2),
    ("hybrid", (64, 64), 2),
)


def compare(blas: str) -> None:
    for method, cells, degree in RUNS:
        problem, large = Problem(cells=cells), cells[0] > 64
        K = np.random.default_rng(0).lognormal(0, 0.4, (1 if large else 4, *problem.grid.node_shape))
        ours, plain = (Solver(problem, SolverSettings(name, degree)) for name in (method, "saddle"))
        times = np.array(race(lambda: ours(K), lambda: plain(K), rounds=3 if large else 11)) / len(K)
        task = f"`{method}`, {cells[0] + 1}×{cells[1] + 1}, degree {degree}, {blas}"
        row(
            task,
            times[0],
            "dolfinx, MUMPS",
            times[1],
            f"they differ by {abs(ours(K).output - plain(K).output).max():.0e}",
        )


if __name__ == "__main__":
    restart_as_a_job()
    if sys.argv[1:]:
        compare(sys.argv[1])
    else:
        from glunet.app import environments

        header()
        sys.stdout.flush()
        argv, variables = environments.command("fem", ["python", __file__, "OpenBLAS"])
        subprocess.run(argv, env=variables | {"PYTHONPATH": str(Path(__file__).parents[1])}, check=True)
        compare("MKL")
