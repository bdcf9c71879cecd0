"""What jobs ask of this machine, or of Slurm. These are functions, since the executor is chosen after the rules are read."""

import os
import subprocess

# Jobs on this machine share the cores that it really has, whatever --cores says.
CORES = len(os.sched_getaffinity(0))
workflow.register_resource("real_cores", CORES)

SRUN = "srun --mpi=pmi2 --kill-on-bad-exit"  # without PMI, srun starts unrelated processes
MPIEXEC = "mpiexec -launcher fork -hosts localhost"  # left to itself, it looks for hosts in SLURM_* variables


def on_slurm():
    """True both where jobs are submitted and inside them."""
    return workflow.non_local_exec or workflow.remote_exec


def on_gpu():
    if CONFIG.gpu != "auto":
        return CONFIG.gpu
    return bool(CONFIG.gpu_partition) or not on_slurm() and any(Path("/dev").glob("nvidia[0-9]*"))


def local_ranks(wildcards):
    return 1 if on_slurm() else min(CONFIG.ranks, CORES)


@functools.cache
def slurm_ranks():
    """No more than the largest node has cores, since a job that cannot fit would wait for ever."""
    listed = subprocess.getoutput("sinfo --noheader --exact --format=%c").split()
    return min(CONFIG.ranks, max(map(int, filter(str.isdigit, listed)), default=CONFIG.ranks))


def serial(minutes, megabytes=2500):
    return dict(
        real_cores=lambda w, threads: None if on_slurm() else threads,
        mem_mb_per_cpu=megabytes,
        runtime=minutes,
    )


def parallel(minutes):
    def by_srun():  # the Slurm plugin refuses an MPI job of one task
        return on_slurm() and slurm_ranks() > 1

    return serial(minutes) | dict(
        tasks=lambda w, threads: slurm_ranks() if on_slurm() else threads,
        mpi=lambda w: "srun" if by_srun() else None,
        launcher=lambda w: SRUN if by_srun() else MPIEXEC,
    )


def training(minutes):
    needs = serial(minutes, lambda w: 8000 if on_gpu() else 2500) | dict(gpu=lambda w: 1 if on_gpu() else None)
    partition = CONFIG.gpu and CONFIG.gpu_partition
    return needs | (dict(slurm_partition=partition) if partition else {})
