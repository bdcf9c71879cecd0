"""Real aquifers: the fast elements beside the plain forms, and MODFLOW's scheme beside MODFLOW 6, on one thread.

    ./run python benchmarks/aquifers.py FOLDER

FOLDER holds the Freyberg model (mf6-freyberg, from FloPy's examples). A run of `mf6` includes reading and writing its
files, which a Monte Carlo study with it pays for each field.
"""

import json
import os
import shutil
import sys
import tempfile
from pathlib import Path

import flopy
import numpy as np
from scipy.ndimage import gaussian_filter
from timing import command, header, race, restart_as_a_job, row

from glunet.core.problem import Problem
from glunet.core.settings import SolverSettings
from glunet.datagen.solvers import solver_for
from glunet.io import site

RIVER = {"path": [[2100, 0], [2500, 900], [2200, 2000]], "stage": [51, 49], "conductance": 2}
TOWN = {
    "domain": {"size": [3000, 2000], "cells": [120, 80]},
    "aquifer": {"top": 60, "bottom": 25},
    "recharge": 3e-4,
    "wells": [{"x": 1510, "y": 1010, "radius": 0.15, "rate": -860}],
    "boundaries": {"left": {"pressure": [54, 52]}},
    "rivers": [RIVER],
}
SITES = {
    "a river": TOWN,
    "a river with a bed, and a water table": TOWN
    | {"aquifer": TOWN["aquifer"] | {"unconfined": True}, "rivers": [RIVER | {"bed": [50, 48]}]},
}
# For a confined aquifer and a water table: the fastest of the settings tried that give the heads to 10⁻⁵ m.
CLOSURE = {"outer_dvclose": 1e-5, "inner_dvclose": 1e-6, "relaxation_factor": 1, "outer_maximum": 200}
IMS = {False: CLOSURE | {"inner_maximum": 1000}, True: CLOSURE | {"inner_maximum": 30}}


def noise(shape: tuple[int, ...], std: float) -> np.ndarray:
    smooth = gaussian_filter(np.random.default_rng(0).standard_normal(shape), (0, 2, 2))
    return np.exp(std * smooth / smooth.std())


def elements(task: str, problem: Problem, K: np.ndarray, rival: str) -> None:
    ours, theirs = (solver_for(problem, SolverSettings(name)) for name in ("hybrid", rival))
    times = np.array(race(lambda: ours(K), lambda: theirs(K), rounds=11 if rival == "stream" else 5)) / len(K)
    difference = np.nanmax(abs(ours(K).output - theirs(K).output))
    row(f"`hybrid`, {task}", times[0], f"`{rival}`", times[1], f"they differ by {difference:.0e}")


def volumes(task: str, mfsim: Path, fields: int) -> None:
    """`mf6` solves the model's own K. We solve others around it, and that one to compare the heads."""
    settings, own = site.with_model({"modflow": str(mfsim)})
    solve = solver_for(site.problem(settings), SolverSettings())
    K = own * noise((fields, *own.shape), 0.3)
    ours, theirs = race(lambda: solve(K), command("env", "-C", mfsim.parent, "mf6"), rounds=11 if fields > 1 else 3)
    heads = flopy.utils.HeadFile(next(mfsim.parent.glob("*.hds"))).get_data()[0, ::-1]
    difference = np.nanmax(abs(solve(own[None]).cell_pressure[0] - heads))
    row(f"`two-point`, {task}", ours / fields, "`mf6`", theirs, f"heads differ by {difference:.0e} m")


def monte_carlo(model: Path, fields: int = 10_000) -> None:
    """From the command to the report, on all cores. The environments must have been built by an earlier run."""
    root = Path(__file__).parents[1]
    (model / "case.yaml").write_text(f"cases: {{freyberg: {{modflow: mfsim.nam, samples: {{mc: {fields}}}}}}}")
    options = "--snakefile", root / "Snakefile", "--conda-prefix", root / ".snakemake/conda", "--cores", "all"
    run = command("env", "-C", model, "snakemake", "results/freyberg", *options, "--configfile", "case.yaml")
    (ours,), (theirs,) = race(run, rounds=1, warm=False), race(command("env", "-C", model, "mf6"))
    dry = json.loads((model / "results/freyberg/metrics.json").read_text())["dry"]["value"]
    rival = "as many runs of `mf6`, shared among the cores"
    row(
        f"{fields:,} Freyberg realisations",
        ours,
        rival,
        theirs * fields / len(os.sched_getaffinity(0)),
        f"{dry:.0%} dry",
    )


def large_model(folder: Path, n: int, unconfined: bool) -> Path:
    simulation = flopy.mf6.MFSimulation(sim_ws=folder, verbosity_level=0)
    flopy.mf6.ModflowTdis(simulation)
    flopy.mf6.ModflowIms(simulation, **IMS[unconfined])
    model = flopy.mf6.ModflowGwf(simulation)
    flopy.mf6.ModflowGwfdis(model, nrow=n, ncol=n, delr=10, delc=10, top=60, botm=25)
    K = {"filename": "k.bin", "binary": True, "data": 10 * noise((1, n, n), 1)}
    flopy.mf6.ModflowGwfnpf(model, icelltype=int(unconfined), k=K)
    flopy.mf6.ModflowGwfic(model, strt=52)
    flopy.mf6.ModflowGwfoc(model, head_filerecord="model.hds", saverecord=[("head", "all")])
    flopy.mf6.ModflowGwfrcha(model, recharge=3e-4)
    flopy.mf6.ModflowGwfchd(model, stress_period_data=[((0, i, 0), 52 + 2 * i / n) for i in range(n)])
    river = [((0, i, 3 * n // 4), 49 + 2 * i / n, 20, 48 + 2 * i / n) for i in range(n)]
    flopy.mf6.ModflowGwfriv(model, stress_period_data=river)
    flopy.mf6.ModflowGwfwel(model, stress_period_data=[((0, n // 2, n // 2), -860)])
    simulation.write_simulation(silent=True)
    return folder / "mfsim.nam"


if __name__ == "__main__":
    restart_as_a_job()
    header()
    with tempfile.TemporaryDirectory() as scratch:
        freyberg = shutil.copytree(sys.argv[1], Path(scratch, "freyberg"), copy_function=shutil.copyfile)
        freyberg.chmod(0o700)
        volumes("Freyberg", freyberg / "mfsim.nam", 128)
        monte_carlo(freyberg)
        for unconfined, kind in (False, "confined"), (True, "with a water table"):
            volumes(f"300×300 cells, {kind}", large_model(Path(scratch, kind), 300, unconfined), 1)
    elements("the paper's problem", Problem(), noise((4, 65, 65), 0.8), "stream")
    coarse = site.problem(TOWN | {"domain": {"size": [3000, 2000], "cells": [48, 32]}})
    elements("48×32 cells, a river", coarse, 10 * noise((8, 33, 49), 0.8), "saddle")
    for name, settings in SITES.items():
        elements(f"120×80 cells, {name}", site.problem(settings), 10 * noise((2, 81, 121), 0.8), "saddle")
