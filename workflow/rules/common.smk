"""What all rules share: the checked settings, the environments, and how a stage is started."""

import re
import shlex

from glunet.core import config as settings
from glunet.core.errors import InputError, reported
from glunet.workflow import jobs, plan

with reported():
    CONFIG = settings.resolve(config)
CASES = {name: plan.Case(name, CONFIG) for name in CONFIG["cases"]}

ENV = {name: str(ROOT / f"envs/{name}.yaml") for name in ("kle", "fem", "uq")}
ENV["train"] = lambda w: str(ROOT / ("envs/train-cuda.yaml" if on_gpu() else "envs/train.yaml"))

# Keep freed memory, since page faults would cost a third of a small network's time; and keep compiled convolutions.
TUNING = "MALLOC_TRIM_THRESHOLD_=268435456 MALLOC_MMAP_THRESHOLD_=33554432 ONEDNN_PRIMITIVE_CACHE_CAPACITY=4096"
# Activation leaves a virtual environment that the user has entered ahead of the rule's own.
VARIABLES = (
    'PATH="${{CONDA_PREFIX:+$CONDA_PREFIX/bin:}}$PATH" CC=gcc '
    f"OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 MKL_NUM_THREADS=1 {TUNING}"
)
STAGE = f"{shlex.quote(str(ENTRY))} {{params.job:q}} 2>&1 | tee {{log:q}} >&2"
PYTHON = f"{VARIABLES} python -I {STAGE}"
MPI = f"{VARIABLES} GLUNET_RANKS={{resources.tasks}} {{resources.launcher}} -n {{resources.tasks}} python -I {STAGE}"


wildcard_constraints:
    case="|".join(map(re.escape, CASES)),
    set="|".join(plan.SETS) + "|mixed_pool|mixed_test",
    variant=r"(glunet|multiscale|densed|finite-volume)(\.(size\d+|member\d+|dropout))?",
    method="|".join(plan.METHODS),
    fingerprint="[0-9a-f]{12}",


def case(wildcards):
    return CASES[wildcards.case]


class Step:
    """Ties a rule to its job in the plan. `name` says where the job's record and log go."""

    def __init__(self, name, job, folder="results/{case}", recorded=True):
        self.job = job
        self.log = f"{folder}/logs/{name}.log"
        self.record = f"{folder}/records/{name}.json" if recorded else None

    def changed(self, wildcards):
        with reported():
            return jobs.changed(self.job(wildcards), self.record.format(**wildcards))

    def describe(self, wildcards, input, output):
        with reported():
            return jobs.describe(self.job(wildcards), self.record and self.record.format(**wildcards), input, output)
