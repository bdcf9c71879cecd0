"""Particle tracking beside MODFLOW 6's PRT, and a capture map beside the solve that it follows, on one thread.

    ./run python benchmarks/particles.py FOLDER

FOLDER holds the Freyberg model (mf6-freyberg, from FloPy's examples). PRT runs alone on saved flows, and writes only
where each particle ends. Every particle ends in the well, so that neither side can drop one early. For a capture map of
two times and any time, the ratio is the solve's time over the map's.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
from aquifers import TOWN, large_model, noise
from timing import command, duration, header, race, restart_as_a_job, row

from glunet.core.problem import Problem
from glunet.core.settings import SolverSettings
from glunet.datagen.solvers import solver_for
from glunet.io import site
from glunet.uq.answers.particles import Tracker

sys.path.append(str(Path(__file__).parents[1] / "tests/support"))
import prt

POROUS = {"porosity": 0.25}
YEAR = 365.25


def paths(folder: Path, n: int = 200, count: int = 20_000) -> None:
    mfsim = large_model(folder, n, unconfined=True)
    settings, K = site.with_model({"modflow": str(mfsim), "aquifer": POROUS})
    problem = site.problem(settings)
    solution, tracker = solver_for(problem, SolverSettings())(K[None]), Tracker(problem, [0])
    points = np.random.default_rng(0).uniform(0, problem.grid.size, (10 * count, 2))
    points = points[tracker.arrivals(solution, points)[0, :, 0, 1] == 1][:count]
    stops = np.zeros((n, n), bool)
    stops[n - 1 - n // 2, n // 2] = True
    run, idle = (
        command("env", "-C", prt.write(mfsim, name, 0.25, each, stops), "mf6")
        for name, each in (("all", points), ("one", points[:1]))
    )
    ours, theirs, start = race(lambda: tracker.arrivals(solution, points), run, idle, rounds=5)
    times, _, _ = prt.ends(folder / "all", stops.shape)
    found = tracker.arrivals(solution, points)[0, :, 0, 0]
    difference = np.quantile(abs(found[times > 0] / times[times > 0] - 1), 0.99)
    note = f"without its start-up of {duration(start)}; 99% of the times agree to {difference:.0e}"
    row(f"{len(points):,} particles, {n}×{n} cells", ours, "PRT", theirs - start, note)


def zones(task: str, problem: Problem, K: np.ndarray, method: str, well: int, within: list[float]) -> None:
    solve = solver_for(problem, SolverSettings(method))
    solution, tracker = solve(K), Tracker(problem, [well], SolverSettings(method))
    ours, theirs = np.array(race(lambda: tracker.capture(solution, within), lambda: solve(K), rounds=11)) / len(K)
    covered = ", ".join(f"{share:.1%}" for share in np.nanmean(tracker.capture(solution, within), axis=(0, 2, 3)))
    row(f"a capture map, {task}", ours, f"a solve by `{method}`", theirs, f"the zones cover {covered}")


if __name__ == "__main__":
    restart_as_a_job()
    header()
    with tempfile.TemporaryDirectory() as scratch:
        paths(Path(scratch))
    town = site.problem(TOWN | {"aquifer": TOWN["aquifer"] | POROUS})
    for method in "hybrid", "two-point":
        zones("120×80 cells, a river", town, 10 * noise((4, 81, 121), 0.8), method, 0, [YEAR, 10 * YEAR])
    paper = site.problem(Problem().to_config() | {"aquifer": POROUS})
    zones("the paper's problem", paper, noise((4, 65, 65), 0.8), "stream", 1, [0.2, 1])
    settings, own = site.with_model({"modflow": str(Path(sys.argv[1], "mfsim.nam")), "aquifer": POROUS})
    K = own * noise((32, *own.shape), 0.1)  # so that none runs dry
    zones("Freyberg", site.problem(settings), K, "two-point", 0, [86400 * YEAR, 864000 * YEAR])
