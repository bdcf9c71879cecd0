import h5py
import numpy as np
import pytest

from glunet.core.errors import InputError
from glunet.datagen.fields import geology, realisations
from glunet.datagen.shards import solve_shard
from glunet.io import dataset

AUTOMATIC = dict.fromkeys(["train", "validation", "calibration", "test", "mc"])


@pytest.fixture
def foreign(small_case, tmp_path):
    """A solved data set with its channels as ux, uy, p."""
    with h5py.File(small_case["test"]) as ours, h5py.File(tmp_path / "theirs.hdf5", "w") as theirs:
        theirs["input"], theirs["output"] = ours["input"][:], ours["output"][:][:, [1, 2, 0]]
    return tmp_path / "theirs.hdf5"


def take_test_set(files, folder, problem=None, **source):
    realisations.collect({"realisations": source, "problem": problem or {}}, files, folder / "all.h5")
    job = {"set": "test", "start": 0, "stop": None, "samples": AUTOMATIC, "solver": {}}
    solve_shard(job, folder / "all.h5", folder / "test.h5")
    with dataset.open_set(folder / "test.h5") as fields:
        return fields.read()[1]


@pytest.mark.parametrize("source", [{"channels": ["ux", "uy", "p"]}, {}], ids=["solved", "unsolved"])
def test_users_files_give_the_same_sets(small_case, foreign, tmp_path, source):
    rows = realisations.rows("test", AUTOMATIC, 96)
    with h5py.File(small_case["test"]) as file:
        expected = file["output"][rows.start : rows.stop]
    np.testing.assert_allclose(take_test_set([foreign], tmp_path, **source), expected, atol=1e-7)


@pytest.mark.parametrize("channels", [["p", "ux", "uy"], ["uy", "ux", "p"]])
def test_a_wrong_channel_order_is_refused_with_the_right_one(foreign, tmp_path, channels):
    with pytest.raises(InputError, match=r"satisfies it is \[ux, uy, p\]"):
        take_test_set([foreign], tmp_path, channels=channels)


def test_solved_data_of_another_problem_are_refused(foreign, tmp_path):
    sides = {"boundaries": {"left": {"pressure": 1}, "right": {"pressure": 0}}}
    with pytest.raises(InputError, match="from a solve of this case's problem"):
        take_test_set([foreign], tmp_path, sides, channels=["ux", "uy", "p"])


def test_no_field_is_both_learnt_from_and_scored():
    train, validation, calibration, test, mc = (set(realisations.rows(name, AUTOMATIC, 300)) for name in AUTOMATIC)
    assert len(train | validation | calibration | mc) == sum(map(len, (train, validation, calibration, mc))) == 300
    assert test <= mc
    assert realisations.rows("test", AUTOMATIC | {"train": 70, "validation": 10, "calibration": 10}, 100) == range(
        90, 100
    )


def test_a_set_that_runs_past_the_files_is_refused(foreign, tmp_path):
    realisations.collect({"realisations": {}, "problem": {}}, [foreign], tmp_path / "all.h5")
    job = {"set": "mc", "start": 0, "stop": 30, "samples": AUTOMATIC, "solver": {}}
    with pytest.raises(InputError, match=r"samples.mc: 30 fields .* the files hold 96"):
        solve_shard(job, tmp_path / "all.h5", tmp_path / "mc.h5")


@pytest.mark.parametrize("kind", geology.KINDS)
def test_each_kind_of_geology_is_standardised(kind):
    for seed in range(20):
        g = geology.KINDS[kind](np.random.default_rng(seed), (33, 48))
        assert g.shape == (33, 48)
        np.testing.assert_allclose([g.mean(), g.std()], [0, 1], atol=1e-9)
