"""Each thing that a user waits for, beside its baseline. Needs results/kle500, and an otherwise idle machine.

./run python benchmarks/speed.py [PART ...]
"""

import shutil
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import scipy.linalg
import scipy.special
import torch
from timing import command, header, race, restart_as_a_job, row

import glunet
from glunet.core.problem import Problem
from glunet.core.settings import FieldSettings, MonteCarloSettings, SolverSettings
from glunet.datagen.fields import kle
from glunet.datagen.fields.covariance import Covariance
from glunet.datagen.fields.prior import Prior
from glunet.datagen.solvers.solver import Solver
from glunet.io import dataset, files
from glunet.model import checkpoint
from glunet.model.catalogue import NETWORKS
from glunet.model.forward import NetworkModel
from glunet.model.train import Trainer
from glunet.uq.answers.montecarlo import Statistics
from glunet.uq.report import case as case_report
from glunet.uq.studies.evaluate import accuracy

CASE = Path("results/kle500")
MODEL = CASE / "models/multiscale.safetensors"
FIELD = FieldSettings(length=0.1, terms=500)
ASKED = MonteCarloSettings(probes=((0.77, 0.6),))
PAPER = Problem()


def fresh(problem: Problem, count: int, terms: int | str = "all") -> np.ndarray:
    return np.exp(Prior.build(replace(FIELD, terms=terms), problem.grid).draw(1, "benchmark", 0, count), dtype=float)


def fields(scratch: Path) -> None:
    import gstools

    covariance = Covariance(FIELD, PAPER.grid.node_shape, PAPER.grid.spacing)
    matrix = covariance.between(np.arange(4225), np.arange(4225))
    (ours,) = race(lambda: kle.expand(covariance, 4225), rounds=3)
    (dense,) = race(lambda: scipy.linalg.eigh(matrix, driver="evd"), rounds=1, warm=False)
    row("KLE, 65×65, all terms", ours, "dense `eigh`", dense)
    for n, terms in (64, 500), (64, 4225), (256, 500), (256, "all"):
        problem, built = Problem(cells=(n, n)), []
        (setup,) = race(
            lambda: built.append(Prior.build(replace(FIELD, terms=terms), problem.grid)), rounds=1, warm=False
        )
        rival, axis = gstools.SRF(covariance.model), np.linspace(0, 1, n + 1)
        ours, theirs = race(lambda: built[0].draw(0, "x", 0, 32), lambda: rival.structured([axis, axis]), rounds=1)
        row(
            f"draw a field, {n + 1}×{n + 1}, {terms} terms", ours / 32, "GSTools `SRF`", theirs, f"set-up {setup:.1f} s"
        )


def shards(scratch: Path) -> None:
    Prior.build(FIELD, PAPER.grid).save(scratch / "kle.h5", {})
    settings = {"kind": "gaussian", "options": {"seed": 0}, "stream": "mc", "start": 0, "stop": 2048, "solver": {}}
    settings["problem"] = PAPER.to_config()
    paths = {"source": str(scratch / "kle.h5"), "output": str(scratch / "shard.h5")}
    job = {"stage": "glunet.datagen.shards:solve_shard", "settings": settings, "paths": paths, "record": None}
    files.write_json(scratch / "job.json", job)
    stage = sys.executable, "-I", Path(glunet.__file__).with_name("entry.py"), scratch / "job.json"
    launch = "env", "OMP_NUM_THREADS=1", "mpiexec", "-n"
    two, one = race(
        command(*launch, 2, *stage),
        command(*launch, 1, *stage),
        rounds=1,
        warm=False,
    )
    row("a shard of 2,048 fields on two ranks", two, "one rank", one, "with start-up and writing")


def training(scratch: Path) -> None:
    with dataset.open_set(CASE / "data/train.h5") as train:
        times = {}
        for name, recipe in ((name, entry.recipe) for name, entry in NETWORKS.items() if entry.recipe):
            trainer = Trainer(NETWORKS[name].load()(), replace(recipe, epoch_size=128), seed=0)
            (seconds,) = race(lambda: trainer.epoch([train]), rounds=2)
            times[name] = seconds / 128 * recipe.epochs * (recipe.epoch_size or len(train))
    for name in "multiscale", "glunet":
        row(
            f"train `{name}`, 512 fields",
            times[name],
            "`densed`",
            times["densed"],
            "a whole recipe, from 256 fields' steps",
        )


@torch.inference_mode()
def surrogate(scratch: Path) -> None:
    network, volumes = checkpoint.load_network(MODEL).mixed_precision(), NETWORKS["finite-volume"].load()()
    exact, paper = checkpoint.load_network(MODEL), checkpoint.load_network(CASE / "models/glunet.safetensors")
    with dataset.open_set(CASE / "data/test.h5") as test:
        g = torch.from_numpy(test[:96].read()[0])
        error = {n: f"{accuracy(n, test)['velocity_error']:.2%}" for n in (network, volumes, exact, paper)}
    K, solvers = (
        g[:2].double().exp().numpy(),
        [Solver(PAPER, SolverSettings(method)) for method in ("stream", "saddle")],
    )
    passes = [lambda n=n: [n(part, PAPER) for part in g.split(n.batch)] for n in error]
    times = race(*passes, *(lambda s=s: s(K) for s in solvers), rounds=25) / np.repeat([len(g), len(K)], [4, 2])
    row("one pass, 65×65", times[0], "`finite-volume`", times[1], f"errors {error[network]} and {error[volumes]}")
    row("the same", times[0], "the paper's `glunet`", times[3], f"its error {error[paper]}")
    row("the same", times[0], "our solver", times[4])
    row("the same", times[0], "dolfinx, MUMPS", times[5])
    row("the same without bfloat16", times[2], "`finite-volume`", times[1], f"error {error[exact]}")
    for cells in (31, 40), (256, 256):
        problem = Problem(cells=cells)
        g = torch.from_numpy(np.log(fresh(problem, 64 if cells[0] < 64 else 2))).float()
        ours, theirs = race(lambda: network(g, problem), lambda: volumes(g, problem))
        row(f"one pass, {cells[0] + 1}×{cells[1] + 1}", ours / len(g), "`finite-volume`", theirs / len(g))


@torch.inference_mode()
def statistics(scratch: Path) -> None:
    """Equal time for plain Monte Carlo and for the control variate. Variances come from the estimators' own errors."""
    surrogate = NetworkModel(checkpoint.load_network(MODEL).mixed_precision(), PAPER)
    prior, solve = Prior.build(FIELD, PAPER.grid), Solver(PAPER)

    def draw(stream: str, start: int) -> np.ndarray:
        return np.exp(prior.draw(0, stream, start, start + 32))

    def estimate(paired: int, extra: int) -> Statistics:
        total = Statistics(PAPER, ASKED, paired, extra)
        for start in range(0, paired, 32):
            K = draw("paired", start)
            total.add_solved(start, solve(K), surrogate(K) if extra else None)
        for start in range(0, extra, 32):
            total.add_extra(start, surrogate(draw("extra", start)))
        return total

    runs: list[Statistics] = []
    seconds = race(
        lambda: runs.append(estimate(32, 12_800)), lambda: runs.append(estimate(704, 0)), rounds=1, warm=False
    )
    ours, plain = (t * mean_squared_error(run) for t, run in zip(seconds, runs, strict=True))
    row(
        "mean maps, to one accuracy",
        seconds[0],
        "plain Monte Carlo, our solver",
        seconds[0] * plain / ours,
        "control variate",
    )
    flows = surrogate(K := draw("x", 0))
    rest, forward = race(lambda: (draw("x", 0), runs[0].add_extra(0, flows)), lambda: surrogate(K), rounds=25)
    row("draw a field and add it to the statistics", rest / 32, "the pass between them", forward / 32)

    inputs = [CASE / f"scores/{name}.h5" for name in ("multiscale", "glunet", "finite-volume")], CASE / "monte_carlo.h5"
    (seconds[0],) = race(
        lambda: case_report.write(
            "kle500", {"monte_carlo": {}}, False, *inputs, scratch / "a.html", scratch / "a.json"
        ),
        rounds=1,
        warm=False,
    )
    row(
        "a case's report",
        seconds[0],
        "solving its data",
        files.read_json(CASE / "metrics.json")["stages"]["solve mc"]["seconds"],
    )


def mean_squared_error(statistics: Statistics) -> float:
    """Of the estimate of the mean, averaged over the map."""
    t = scipy.special.stdtrit(statistics.solved.shape[1] - 1, 0.975)
    return np.mean((statistics.maps.result()["mean_half_width"] / t) ** 2)


def interfaces(scratch: Path) -> None:
    python, tool, K = sys.executable, shutil.which("glunet"), fresh(PAPER, 1000, 500)
    ours, bare = race(command(tool, "--help"), command(python, "-c", "pass"), rounds=5)
    row("`glunet --help`", ours, "starting Python", bare)
    for name, values in {"one": K[0], "many": K, "large": fresh(Problem(cells=(512, 512)), 1)}.items():
        np.save(scratch / f"{name}.npy", values)

    def cli(verb: str, name: str, *options: object) -> float:
        return race(
            command(tool, verb, scratch / f"{name}.npy", "-o", scratch / "out.h5", *options),
            rounds=1,
            warm=name == "one",
        )[0]

    row(
        "`glunet predict`, one field, cold",
        cli("predict", "one"),
        "`import torch`",
        race(command(python, "-c", "import torch"), rounds=1)[0],
    )
    row(
        "`glunet solve`, one field, cold",
        cli("solve", "one"),
        "`--solver saddle`",
        cli("solve", "one", "--solver", "saddle"),
    )
    solving = cli("solve", "many")
    row(
        "`glunet predict --model`, 1,000 fields",
        cli("predict", "many", "--model", MODEL),
        "`glunet solve`",
        solving,
        "with error bars",
    )
    row(
        "`glunet predict`, 513×513",
        cli("predict", "large", "--tolerance", "inf"),
        "`glunet solve`",
        cli("solve", "large"),
        "general model",
    )
    calls = [lambda: glunet.predict(K[:64], model=MODEL), lambda: glunet.predict(K[:64]), lambda: glunet.solve(K[:64])]
    own, general, solved = np.array(race(*calls, rounds=3)) / 64
    row("`glunet.predict(model=…)`, a field", own, "`glunet.solve`", solved, "with error bars")
    row("`glunet.predict`, a field", general, "`glunet.solve`", solved, "general model, with error bars")
    ours, bare = race(command("snakemake", "--cores", 2, CASE), command("snakemake", "--version"), rounds=2)
    row("a run with nothing to do", ours, "`snakemake --version`", bare)


def writing(scratch: Path) -> None:
    source = CASE / "data/test.h5"
    ours, theirs = race(
        lambda: dataset.concatenate([source], None, scratch / "set.h5", {}),
        lambda: shutil.copyfile(source, scratch / "copy.h5"),
    )
    row("write a data set of 500", ours, "copying the file", theirs, "flushed to disk")


PARTS = {part.__name__: part for part in (fields, shards, training, surrogate, statistics, interfaces, writing)}

if __name__ == "__main__":
    restart_as_a_job()
    header()
    for name in sys.argv[1:] or PARTS:
        with tempfile.TemporaryDirectory() as folder:
            PARTS[name](Path(folder))
