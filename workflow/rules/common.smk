"""What all rules share: the checked settings, the environments, and how a stage is started."""

import os
import re
import shlex

from glunet import settings
from glunet.errors import reported
from glunet.workflow import jobs, plan

with reported():
    CONFIG = settings.resolve(config)
CASES = {name: plan.Case(name, CONFIG) for name in CONFIG["cases"]}

if workflow.is_main_process:
    jobs.clear_stale_locks()

# Jobs on this machine share the cores that it really has, whatever --cores says.
CORES = len(os.sched_getaffinity(0))
if workflow.local_exec:
    workflow.register_resource("real_cores", CORES)
RANKS = min(CONFIG["ranks"], CORES) if workflow.local_exec else CONFIG["ranks"]
GPU = bool(CONFIG["gpu_partition"] or jobs.has_gpu()) if CONFIG["gpu"] == "auto" else CONFIG["gpu"]

ENV = {name: str(ROOT / f"envs/{name}.yaml") for name in ("kle", "fem", "train", "uq")}
if GPU:
    ENV["train"] = str(ROOT / "envs/train-cuda.yaml")

ONE_THREAD = f"OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 MKL_NUM_THREADS=1 CC=gcc {jobs.TUNING}"
STAGE = f"{shlex.quote(str(ENTRY))} {{params.job:q}} 2>&1 | tee {{log:q}} >&2"
PYTHON = f"{ONE_THREAD} python -I {STAGE}"
# With -m mpi4py, one rank's exception ends them all.
MPI = f"{ONE_THREAD} GLUNET_RANKS={{threads}} mpiexec -n {{threads}} python -I -m mpi4py {STAGE}"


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
