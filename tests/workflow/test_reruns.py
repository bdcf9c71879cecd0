"""What a change makes run again, and what it leaves alone."""

import fcntl
import json
import os
import shutil
from pathlib import Path

import h5py
import pytest
import yaml
from numpy.testing import assert_equal

from glunet.core.config import merge
from glunet.io import files


def test_a_training_setting_reruns_training_alone_even_without_snakemakes_metadata(finished, reference):
    for epochs, as_at_first in (3, False), (2, True):
        shutil.rmtree(finished.path / ".snakemake")
        finished.configure(training={"multiscale": {"epochs": epochs}})
        assert finished.run(finished.WEIGHTS, "data/mc.h5").rules == {"train": 1}
        assert (finished.weights() == reference.weights()) == as_at_first


def names(folder, pattern):
    return {str(path.relative_to(folder.case)) for path in folder.case.glob(pattern)}


def test_a_field_setting_replaces_the_solves_that_were_asked_for_and_no_others(finished, reference):
    shutil.rmtree(finished.path / ".snakemake")
    (old,) = finished.case.glob("cache/train-*")
    (source,) = finished.case.glob("cache/kle-*")
    for note in old / "notes.txt", finished.case / "cache/kle-mine.h5":
        note.write_text("a user's own")
    before = names(finished, "**/*")
    finished.configure(field={"variance": 0.5})
    assert finished.run("data/train.h5").rules == {"kle": 1, "solve": 1, "data_set": 1}
    assert (finished.data("train")["output"] != reference.data("train")["output"]).any()
    assert before - names(finished, "**/*") == {
        f"cache/{old.name}/0-8.h5",
        f"logs/solve-{old.name}-0-8.log",
        f"records/solve-{old.name}-0-8.json",
        f"cache/{source.name}",
        f"logs/{source.stem}.log",
        f"records/{source.stem}.json",
    }

    shutil.rmtree(finished.path / ".snakemake")
    finished.configure()
    assert finished.run("data/train.h5", "data/mc.h5").rules == {"kle": 1, "solve": 1, "data_set": 1}
    assert_equal(finished.data("train"), reference.data("train"))


def test_a_mistake_that_fails_costs_no_solves(finished):
    (finished.path / "wells.csv").write_text("x,y,K\n0.5,0.5,-1\n")
    finished.configure(field={"measurements": "wells.csv"})
    assert "line 2" in finished.run("data/train.h5", fails=True).output
    finished.configure()
    assert not finished.planned("data/train.h5", "data/mc.h5")
    assert finished.stamps("cache/train-*/*") and finished.stamps("cache/kle-*")


def test_no_cache_is_cleared_under_a_live_run(finished):
    before = finished.stamps("cache/**/*")
    finished.configure(seed=1)
    with (finished.path / ".snakemake/glunet/cases/tiny").open() as present:
        fcntl.flock(present, fcntl.LOCK_SH)
        assert finished.run("data/train.h5").rules == {"solve": 1, "data_set": 1}
    assert before.items() < finished.stamps("cache/**/*").items()


def test_a_shard_that_another_case_reads_is_spared(finished):
    (shard,) = finished.case.glob("cache/train-*/*.h5")
    config = yaml.safe_load((finished.path / "config.yaml").read_text())
    finished.write(merge(config, {"cases": {"tiny": {"seed": 1}, "other": {"realisations": {"files": str(shard)}}}}))
    finished.run("data/train.h5")
    assert shard.exists() and not any(finished.case.glob(f"logs/solve-{shard.parent.name}-*"))


def test_a_deleted_cache_costs_only_the_sets_that_change(finished):
    shutil.rmtree(finished.case / "cache")
    finished.configure(samples={"mc": 81})
    assert finished.planned(finished.WEIGHTS, "data/mc.h5") == {"tiny/kle", "tiny/solve-mc", "tiny/data-mc"}
    assert "tiny/solve-train" in finished.planned(finished.WEIGHTS, options=["--forcerun", "data_set"])


def test_a_folder_of_the_release_runs_on(empty):
    released = Path(__file__).parents[1] / "released/0.1.0/test.h5"
    for name in "data/test.h5", "cache/kle-0123456789ab.h5", "cache/test-ba9876543210/0-4.h5":
        (empty.case / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(released, empty.case / name)
    with h5py.File(released) as file:
        record = {"settings": json.loads(file.attrs["settings"]), "seconds": 0.1, "peak_mb": 50}
    files.write_json(empty.case / "records/data-test.json", record)
    assert empty.run("data/test.h5").rules == {"kle": 1, "solve": 1, "data_set": 1}
    assert empty.data("test")["input"].shape == (4, 1, 13, 17)
    assert len(names(empty, "cache/*")) == 2


def test_deleted_data_come_back_the_same_on_the_one_rank_that_one_core_allows(finished, reference):
    for name in "data", "cache":
        shutil.rmtree(finished.case / name)
    run = finished.run("data/mc.h5", "data/train.h5", under=["taskset", "-c", str(min(os.sched_getaffinity(0)))])
    assert run.output.count("GLUNET_RANKS=1 ") == run.rules["solve"] == 3
    for name in "mc", "train":
        assert_equal(finished.data(name), reference.data(name))


def test_raising_a_count_solves_only_the_new_samples(finished, new_folder):
    old, at_once = finished.stamps("cache/**/*"), new_folder()
    for folder in finished, at_once:
        folder.configure(samples={"train": 40})
        assert folder.run("data/train.h5").rules["solve"] == 1
    assert [file.name for file, _ in finished.stamps("cache/**/*").items() - old.items()] == ["8-40.h5"]
    assert_equal(finished.data("train"), at_once.data("train"))


def test_a_shard_is_never_made_with_settings_other_than_those_in_its_name(finished):
    (shard,) = finished.case.glob("cache/train-*/*.h5")
    shard.unlink()
    finished.configure(seed=1)
    assert "no longer give this file" in finished.run(shard.relative_to(finished.case), fails=True).output
    assert not shard.exists()


@pytest.mark.parametrize(
    ("change", "key"),
    [
        ({"training": {"multiscale": {"epoch": 3}}}, "cases.tiny.training.multiscale.epoch"),
        ({"samples": {"test": -1}}, "cases.tiny.samples.test"),
        ({"field": {"terms": 1000}}, "cases.tiny.field.terms"),
        ({"field": {"measurements": "absent.csv"}}, "cases.tiny.field.measurements"),
        ({"samples": {"mc": 1_000_000_000}}, "cases.tiny.samples.mc"),
        ({"solver": {"refine": 100}}, "cases.tiny.solver.refine"),
    ],
)
def test_a_bad_setting_stops_the_run_before_any_job(empty, change, key):
    empty.configure(**change)
    output = empty.run(".", fails=True).output
    assert f"{key}:" in output and "Traceback" not in output
    assert not empty.case.exists()
