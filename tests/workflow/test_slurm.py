"""The Slurm profile. `.ci/slurm start` brings up a cluster of one node."""

import re
import subprocess
from contextlib import chdir
from pathlib import Path

import pytest
import sites
from numpy.testing import assert_allclose, assert_equal

import glunet

PROFILE = "--profile", Path(__file__).parents[2] / "profiles/slurm"


def test_slurm_gives_the_data_of_a_local_run_from_mpi_jobs(empty, reference):
    if subprocess.getstatusoutput("sinfo")[0]:
        pytest.skip("no Slurm is up")
    options = *PROFILE, "--seconds-between-status-checks", "1", "--slurm-keep-successful-logs"
    run = empty.run("data/mc.h5", options=options)
    assert run.output.count("has been submitted") == run.rules.total() == 4
    assert "real_cores=1" not in run.output  # the login node's cores do not limit the cluster's jobs
    # A job fails unless its communicator has GLUNET_RANKS ranks.
    logs = [file.read_text() for file in empty.path.glob(".snakemake/slurm_logs/rule_solve/**/*.log")]
    assert ["GLUNET_RANKS=2 srun" in log for log in logs] == [True, True]
    assert_equal(empty.data("mc"), reference.data("mc"))


def test_slurm_solves_a_site_as_the_api_does(empty):
    if subprocess.getstatusoutput("sinfo")[0]:
        pytest.skip("no Slurm is up")
    site = sites.on_disk(empty.path)
    empty.write({"cases": {"tiny": site | {"field": {"mean": 1.6, "variance": 0.3}, "samples": {"mc": 40}}}})
    empty.run("data/mc.h5", options=(*PROFILE, "--seconds-between-status-checks", "1"))
    data = empty.data("mc")
    with chdir(empty.path):
        assert_allclose(data["output"], glunet.solve(data["input"], site), atol=1e-9, rtol=0)


def test_every_job_states_its_needs_and_only_training_goes_to_the_gpu_partition(empty):
    options = *PROFILE, "--config", "gpu=auto", "gpu_partition=cards", "--dry-run"
    output = empty.run(".", "uq", "../paper", "../toy", "../general", options=options).output
    jobs = dict(re.findall(r"^rule (\w+):\n(?:    .*\n)*?    resources: (.*)", output, re.MULTILINE))
    assert {"kle", "solve", "general_data", "case_report"} <= set(jobs)
    for rule, needs in jobs.items():
        assert "mem_mb_per_cpu=" in needs and "runtime=" in needs
        assert ("gpu=1" in needs) == ("slurm_partition=cards" in needs) == (rule in ("train", "general_train"))
    assert "train-cuda.yaml" in output
