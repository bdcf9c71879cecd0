"""What all rules share: the checked settings, the environments, and how a stage is started."""

import functools
import re
import shlex
from operator import attrgetter

from glunet.core.errors import reported
from glunet.model.catalogue import NETWORKS
from glunet.uq.errorbars.methods import METHODS
from glunet.workflow import cases, configfiles, fingerprints, locks
from glunet.workflow.plan import SCRATCH, Plan, Stage

with reported():
    CONFIG = cases.Config.read(configfiles.read(workflow.config_settings.configfiles, workflow.config_settings.config))
PLAN = Plan()
IN_USE = {}  # this run's presence in each case that it has looked at, which keeps other runs from clearing its cache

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
    case="|".join(map(re.escape, CONFIG.cases)),
    set="|".join(cases.SETS + cases.MIXED_SETS),
    variant=cases.VARIANT,
    method="|".join(map(re.escape, METHODS)),
    fingerprint=fingerprints.PATTERN,


@functools.cache
def case_named(name):
    with reported():
        checked = CONFIG.case(name)
        IN_USE[name] = locks.Presence(SCRATCH / "cases" / name)
    return checked


def case(wildcards):
    return case_named(wildcards.case)


def setting(name):
    """Of the job's case, such as `uq.members`."""
    return lambda w: attrgetter(name)(case(w))


def forced():
    asked = workflow.dag_settings
    return bool(asked.forceall or asked.forcetargets or asked.forcerun)
