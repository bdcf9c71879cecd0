"""Real runs of the workflow in temporary folders. They share the checkout's conda environments, built once."""

import os
import re
import shutil
import signal
import subprocess
import time
from collections import Counter
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import h5py
import numpy as np
import pytest
import yaml
from safetensors.numpy import load_file

from glunet.core.config import merge
from glunet.workflow import locks

ROOT = Path(__file__).parents[2]
HUNG = 1800  # seconds: enough to build every environment on a slow line
SELF_CONTAINED = (
    "test_configfiles",
    "test_files",
    "test_fingerprints",
    "test_installation",
    "test_questions",
    "test_sites",
    "test_terminal",
)
TINY = {
    "domain": {"cells": [16, 12]},
    "field": {"terms": 20},
    "samples": {"train": 8, "validation": 4, "calibration": 4, "test": 4, "mc": 80},
    "models": ["multiscale"],
    "training": {"multiscale": {"epochs": 2, "epoch_size": 8}},
}

# Every kind of target at once. The paper is cut down to one case, which is also the general model's.
BRIEF = {"epochs": 2, "epoch_size": 8}
UNTRAINED = {"models": ["finite-volume"], "monte_carlo": {"surrogate_samples": 64}}
EVERYTHING = {
    "cases": {
        "kle500": {
            "domain": {"cells": [16, 18]},
            "field": {"terms": 30, "length": 0.3},
            "samples": {"train": 12, "validation": 24, "calibration": 24, "test": 8, "mc": 32},
            "models": ["multiscale", "densed"],
            "training": {"multiscale": BRIEF, "glunet": {"epochs": 1}, "densed": {"epochs": 1}},
            "monte_carlo": {"surrogate_samples": 64},
            "uq": {
                "members": 2,
                "shifted": 4,
                "active": {"pool": 8, "test": 2, "start": 2, "add": 2, "rounds": 1, "seeds": 1, "epochs": 1},
            },
        },
        "measured": UNTRAINED
        | {
            "domain": {"size": [8, 6], "cells": [8, 6]},
            "boundaries": {"left": {"pressure": 2}, "right": {"pressure": 1}},
            "field": {"length": 3, "measurements": "wells.csv"},
            "samples": {"train": 4, "test": 4, "mc": 32},
            "questions": {
                "middle": {"pressure": [4.2, 3.3], "below": 1.5},
                "through": {"inflow": "left"},
                "own": {"function": "own.py:steepest"},
            },
        },
        "own": UNTRAINED | {"realisations": {"files": "fields.npy"}, "samples": {"train": 4}},
    },
    "paper": {"sizes": {"kle50": [], "kle500": [6, 12], "kle4225": []}},
    "general": {
        "problems": {"train": 2, "validation": 3, "calibration": 6, "test": 2},
        "training": BRIEF | {"width": 4, "depth": 1},
        "cases": ["kle500"],
    },
}
TARGETS = "../kle500", "../kle500/uq", "../measured", "../own", "../paper", "../general"


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """One worker takes the tests that share runs, or Slurm, so that it makes those once. The other takes the rest."""
    for item in items:
        if item.path.parent == Path(__file__).parent and item.path.stem not in SELF_CONTAINED:
            item.add_marker(pytest.mark.xdist_group("workflow"))


@dataclass
class Run:
    status: int
    output: str

    @property
    def rules(self):
        """How many jobs of each rule finished."""
        return Counter(re.findall(r"Finished jobid: \d+ \(Rule: (\w+)\)", self.output))


class Folder:
    """A working folder with one case of its own, `tiny`. Targets are given from that case's folder."""

    WEIGHTS = "weights/multiscale.safetensors"

    def __init__(self, path):
        self.path, self.case, self.log = path, path / "results/tiny", path / "output.log"
        self.snakefile = ROOT / "Snakefile"
        self.configure()

    def configure(self, shard=64, **changes):
        self.write({"shard": shard, "cases": {"tiny": merge(TINY, changes)}})

    def write(self, config):
        (self.path / "config.yaml").write_text(yaml.safe_dump({"gpu": False, "ranks": 2} | config))

    @contextmanager
    def started(self, *targets, options=("--cores", "16"), under=()):
        """Snakemake as the leader of a process group, which does not outlive the block."""
        argv = [*under, "snakemake", "--snakefile", self.snakefile, "--configfile", "config.yaml", *options]
        argv += ["--conda-prefix", ROOT / ".snakemake/conda", "--printshellcmds"]
        argv += [os.path.normpath(f"results/tiny/{target}") for target in targets]
        with self.log.open("w") as log:
            process = subprocess.Popen(argv, cwd=self.path, stdout=log, stderr=log, start_new_session=True)
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()

    def wait_for(self, process, condition):
        deadline = time.monotonic() + HUNG
        while not (found := condition()):
            assert process.poll() is None and time.monotonic() < deadline, self.log.read_text()
            time.sleep(0.01)
        return found

    def outcome(self, process, timeout=HUNG):
        return Run(process.wait(timeout), self.log.read_text())

    def run(self, *targets, fails=False, **how):
        with self.started(*targets, **how) as process:
            run = self.outcome(process)
        assert bool(run.status) == fails, run.output
        return run

    def planned(self, *targets, options=()):
        """The jobs of a dry run, by their logs: such as tiny/train-multiscale, or tiny/solve-mc for any shard."""
        output = self.run(*targets, options=(*options, "--cores", "16", "--dry-run", "--sdm", "env-modules")).output
        logs = re.findall(r"^    log: results/(.*)/logs/(.*?)(?:-[0-9a-f]{12}.*)?\.log$", output, re.MULTILINE)
        return {f"{folder}/{job}" for folder, job in logs}

    def data(self, name):
        with h5py.File(self.case / f"data/{name}.h5") as file:
            return {key: file[key][:] for key in ("input", "output")}

    def weights(self):
        return {name: tensor.tobytes() for name, tensor in load_file(self.case / self.WEIGHTS).items()}

    def stamps(self, pattern="**/*"):
        """When each result was written."""
        files = [file for file in self.case.glob(pattern) if file.is_file()]
        return {file: file.stat().st_mtime_ns for file in files if file.parent.name not in ("logs", "records")}


@pytest.fixture(scope="session")
def new_folder(tmp_path_factory):
    with locks.take_turn(ROOT / ".snakemake/tests.lock"):  # or both workers would build the same environment
        Folder(tmp_path_factory.mktemp("run")).run(".", options=("--cores", "1", "--conda-create-envs-only"))
    return lambda: Folder(tmp_path_factory.mktemp("run"))


@pytest.fixture(scope="session")
def reference(new_folder):
    """The tiny case's weights and Monte Carlo set, made without a fault. For reading only."""
    folder = new_folder()
    run = folder.run(Folder.WEIGHTS, "data/mc.h5")
    assert run.rules == {"kle": 1, "solve": 4, "data_set": 3, "train": 1}
    assert run.output.count("GLUNET_RANKS=2 ") == 4
    return folder


@pytest.fixture
def empty(new_folder):
    return new_folder()


@pytest.fixture
def finished(reference, empty):
    """A copy of the reference, with its files' ages."""
    shutil.copytree(reference.path, empty.path, dirs_exist_ok=True)
    return empty


@pytest.fixture(scope="session")
def everything(new_folder):
    """A run of all of TARGETS. For reading only."""
    folder = new_folder()
    folder.config, folder.targets = EVERYTHING, TARGETS
    folder.write(EVERYTHING)
    (folder.path / "wells.csv").write_text("x,y,K\n1,2,1e-4\n6,1,3e-4\n4,5,5e-5\n")
    (folder.path / "own.py").write_text("def steepest(solution, K):\n    return abs(solution.flux_x).max()\n")
    np.save(folder.path / "fields.npy", np.random.default_rng(0).lognormal(0, 0.5, (40, 9, 11)).astype(np.float32))
    folder.run(*TARGETS)
    return folder
