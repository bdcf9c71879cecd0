"""Kills, failing ranks, full disks and truncated files."""

import os
import signal
from contextlib import suppress

import psutil
import pytest
from numpy.testing import assert_equal

# Long enough to be caught at work: three shards, and training that passes several checkpoints.
LONG = {"shard": 1024, "samples": {"mc": 3072}, "training": {"multiscale": {"epochs": 100, "epoch_size": 64}}}


@pytest.fixture(scope="module")
def uninterrupted(new_folder):
    folder = new_folder()
    folder.configure(**LONG)
    folder.run("data/mc.h5", folder.WEIGHTS)
    return folder


def kill(folder, process):
    """SIGKILL to the process group alone. MPI ranks are outside it, and must not go on without it."""
    family = psutil.Process(process.pid).children(recursive=True)
    os.killpg(process.pid, signal.SIGKILL)

    def alive(member):
        with suppress(psutil.NoSuchProcess):
            return member.status() != psutil.STATUS_ZOMBIE

    for _ in range(300):
        if not any(map(alive, psutil.wait_procs(family, timeout=0.1)[1])):
            return
    pytest.fail(f"Processes outlived the run:\n{folder.log.read_text()}")


def test_a_run_killed_in_solving_and_again_in_training_ends_as_if_it_never_was(empty, uninterrupted):
    empty.configure(**LONG)
    targets = "data/mc.h5", empty.WEIGHTS
    with empty.started(*targets) as process:
        empty.wait_for(process, lambda: empty.stamps("cache/mc-*/*.h5") and any(empty.case.glob("cache/mc-*/.*")))
        kill(empty, process)
    shards = empty.stamps("cache/mc-*/*.h5")
    assert len(shards) < 3 and any(empty.path.glob(".snakemake/locks/*"))

    with empty.started(*targets) as process:
        empty.wait_for(process, (empty.case / empty.WEIGHTS).with_suffix(".checkpoint").exists)
        kill(empty, process)
    assert not (empty.case / empty.WEIGHTS).exists()

    assert "Going on from epoch" in empty.run(*targets).output
    first = min(shards, key=shards.get)
    assert empty.stamps()[first] == shards[first]
    assert_equal(empty.data("mc"), uninterrupted.data("mc"))
    assert empty.weights() == uninterrupted.weights()
    assert {file.relative_to(empty.case) for file in empty.stamps()} == {
        file.relative_to(uninterrupted.case) for file in uninterrupted.stamps()
    }


@pytest.fixture
def solving(finished):
    """Snakemake, and rank 1 of a solve that has minutes to go."""
    finished.configure(shard=2**20, samples={"mc": 2**20})
    with finished.started("data/mc.h5", under=["env", "--default-signal=INT"]) as process:
        # Once fields have been written, every rank is past its compiler, whose processes would pass for ranks.
        finished.wait_for(process, lambda: any(f.stat().st_size > 10**5 for f in finished.case.glob("cache/mc-*/.*")))
        family = psutil.Process(process.pid).children(recursive=True)
        yield process, *(member for member in family if member.environ().get("PMI_RANK") == "1")


@pytest.mark.parametrize("fault", [signal.SIGINT, signal.SIGKILL], ids=["exception", "death"])
def test_a_failing_rank_fails_the_job(finished, solving, fault):
    process, rank = solving
    rank.send_signal(fault)
    run = finished.outcome(process, timeout=60)
    assert run.status and "Error in rule solve" in run.output
    assert ("KeyboardInterrupt" in run.output) == (fault == signal.SIGINT)
    assert len(list(finished.case.glob("cache/mc-*/*.h5"))) == 2


def test_a_live_run_keeps_its_lock_and_a_killed_one_takes_its_ranks_along(finished, solving, new_folder):
    process, rank = solving
    rank.suspend()  # so that the solve cannot end by itself
    second = new_folder()
    second.path = finished.path
    assert "cannot be locked" in second.run("data/mc.h5", fails=True).output
    kill(finished, process)


@pytest.mark.parametrize(("rule", "shard"), [("solve", 8192), ("data_set", 2048)])
def test_a_full_disk_is_reported_and_damages_nothing(finished, reference, rule, shard):
    before = finished.stamps()
    finished.configure(shard=shard, samples={"mc": 4096})
    # MPI's shared memory counts as a file too, so the limit cannot be much lower.
    output = finished.run("data/mc.h5", under=["prlimit", "--fsize=12000000"], fails=True).output
    assert f"Error in rule {rule}" in output and "make room" in output and "Traceback" not in output
    assert before.items() <= finished.stamps().items()
    assert not any(finished.case.glob("**/*.partial"))
    assert_equal(finished.data("mc"), reference.data("mc"))

    finished.run("data/mc.h5")
    assert_equal(finished.data("mc")["output"][:80], reference.data("mc")["output"])
    assert len(finished.data("mc")["output"]) == 4096


@pytest.mark.parametrize("pattern", ["data/train.h5", "cache/train-*/*.h5", "records/train-*.json"])
def test_a_truncated_file_is_named_and_deleting_it_is_the_remedy(finished, reference, pattern):
    (file,) = finished.case.glob(pattern)
    os.truncate(file, file.stat().st_size // 2)
    before = finished.stamps()
    output = finished.run(finished.WEIGHTS, fails=True).output
    assert f"{file.relative_to(finished.path)} is truncated" in output and "Traceback" not in output
    assert finished.stamps() == before

    file.unlink()
    finished.run(finished.WEIGHTS)
    assert finished.weights() == reference.weights()
