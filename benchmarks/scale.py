"""Time and peak memory as the counts grow tenfold, for the workflow's own stages in one process each.

./run python benchmarks/scale.py [CELLS]
"""

import sys
import tempfile
import time
from pathlib import Path

from timing import command

import glunet
from glunet.core.problem import Problem
from glunet.core.settings import FieldSettings
from glunet.datagen.fields.prior import Prior
from glunet.io import files

FIELD = FieldSettings(length=0.1, terms=200)


def run(folder: Path, label: str, stage: str, settings: dict, **paths: str) -> None:
    job = {"stage": f"glunet.{stage}", "settings": settings, "record": None}
    files.write_json(folder / "job.json", job | {"paths": {name: str(folder / path) for name, path in paths.items()}})
    entry, started = Path(glunet.__file__).with_name("entry.py"), time.perf_counter()
    peak = command("env", "OMP_NUM_THREADS=1", sys.executable, "-I", entry, folder / "job.json")()
    if label:
        print(f"| {label} | {time.perf_counter() - started:.1f} s | {peak} MB |", flush=True)


def main(folder: Path, cells: int) -> None:
    problem = Problem(cells=(cells, cells))
    Prior.build(FIELD, problem.grid).save(folder / "kle.h5", {})
    print(f"| on {cells + 1}×{cells + 1} nodes | time | peak memory |\n|---|---|---|")
    for name, count in ("train", 256), ("mc", 10_000), ("more", 100_000):
        shard = {"kind": "gaussian", "options": {"seed": 0}, "stream": name, "start": 0, "stop": count, "solver": {}}
        shard["problem"] = problem.to_config()
        run(folder, f"{count:,} solves", "datagen.shards:solve_shard", shard, source="kle.h5", output=f"{name}.h5")
    training = {"model": "multiscale", "seed": 0, "size": None, "training": {"epochs": 1}}
    run(folder, "", "model.train:train", training, train="train.h5", validation="train.h5", weights="net")
    run(
        folder,
        "",
        "workflow.stages.resolution:solve_finer",
        {"solver": {}, "questions": []},
        mc="mc.h5",
        output="finer.h5",
    )
    paths = {"source": "kle.h5", "mc": "mc.h5", "finer": "finer.h5", "model": "net", "output": "answers.h5"}
    for count in 100_000, 1_000_000:
        asked = {"probes": [[0.5, 0.5]], "surrogate_samples": count}
        settings = {"control": "multiscale", "kind": "gaussian", "seed": 0, "asked": asked, "questions": []}
        run(folder, f"{count:,} surrogate samples", "workflow.stages.monte_carlo:monte_carlo", settings, **paths)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), int(sys.argv[1]) if sys.argv[1:] else 64)
