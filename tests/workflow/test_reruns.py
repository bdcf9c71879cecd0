"""What a change makes run again, and what it leaves alone."""

import os
import shutil

import pytest
from numpy.testing import assert_equal


def test_a_training_setting_reruns_training_alone_even_without_snakemakes_metadata(finished, reference):
    for epochs, as_at_first in (3, False), (2, True):
        shutil.rmtree(finished.path / ".snakemake")
        finished.configure(training={"multiscale": {"epochs": epochs}})
        assert finished.run(finished.WEIGHTS, "data/mc.h5").rules == {"train": 1}
        assert (finished.weights() == reference.weights()) == as_at_first


def test_a_field_setting_reruns_the_solves_and_going_back_finds_the_old_ones(finished, reference):
    shutil.rmtree(finished.path / ".snakemake")
    finished.configure(field={"variance": 0.5})
    assert finished.run("data/train.h5").rules == {"kle": 1, "solve": 1, "data_set": 1}
    assert (finished.data("train")["output"] != reference.data("train")["output"]).any()

    shutil.rmtree(finished.path / ".snakemake")
    finished.configure()
    assert finished.run("data/train.h5").rules == {"data_set": 1}
    assert_equal(finished.data("train"), reference.data("train"))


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
    ],
)
def test_a_bad_setting_stops_the_run_before_any_job(empty, change, key):
    empty.configure(**change)
    output = empty.run(".", fails=True).output
    assert f"{key}:" in output and "Traceback" not in output
    assert not empty.case.exists()
