from itertools import permutations

import h5py
import numpy as np
import pytest

from glunet.core.errors import InputError
from glunet.core.problem import Problem
from glunet.core.settings import RealisationSettings, SolverSettings
from glunet.datagen.fields import geology, realisations
from glunet.datagen.fields.sources import Realisations
from glunet.datagen.shards import solve_shard
from glunet.datagen.solvers.solver import Solver
from glunet.io import dataset, hdf5

AUTOMATIC = dict.fromkeys(["train", "validation", "calibration", "test", "mc"])


@pytest.fixture
def foreign(small_case, tmp_path):
    """A solved data set with its channels as ux, uy, p."""
    with h5py.File(small_case["test"]) as ours, h5py.File(tmp_path / "theirs.hdf5", "w") as theirs:
        theirs["input"], theirs["output"] = ours["input"][:], ours["output"][:][:, [1, 2, 0]]
    return tmp_path / "theirs.hdf5"


def collect(file, folder, problem=None, **settings):
    realisations.collect([file], RealisationSettings(**settings), problem or {}, folder / "all.h5", {})
    return folder / "all.h5"


def solve_set(source, stream, stop=None):
    output = source.with_name(f"{stream}.h5")
    solve_shard(source, "realisations", {"samples": AUTOMATIC}, stream, 0, stop, SolverSettings(), output, {})
    return output


def take_test_set(file, folder, problem=None, **settings):
    with dataset.open_set(solve_set(collect(file, folder, problem, **settings), "test")) as fields:
        return fields.read()[1]


def source_of(count, samples, folder):
    with hdf5.create(folder / "count.h5", {}) as file:
        hdf5.write_problem(file, Problem(cells=(4, 4)))
        file["input"] = np.ones((count, 1, 5, 5))
    return Realisations(folder / "count.h5", samples)


def saved(K, flow, folder):
    with h5py.File(folder / "solved.hdf5", "w") as file:
        file["input"], file["output"] = K[:, None], flow
    return folder / "solved.hdf5"


@pytest.mark.parametrize("source", [{"channels": ["ux", "uy", "p"]}, {}], ids=["solved", "unsolved"])
def test_users_files_give_the_same_sets(small_case, foreign, tmp_path, source):
    rows = source_of(96, AUTOMATIC, tmp_path).rows("test")
    with h5py.File(small_case["test"]) as file:
        expected = file["output"][rows.start : rows.stop]
    np.testing.assert_allclose(take_test_set(foreign, tmp_path, **source), expected, atol=1e-7)


def test_data_in_the_order_of_zhu_and_zabaras_are_accepted(small_case, tmp_path):
    with dataset.open_set(small_case["test"]) as fields:
        ours = fields.solution()
    p, ux, uy = ours.output.swapaxes(0, 1)
    theirs = saved(ours.K, np.stack([p, uy, ux], axis=1), tmp_path)
    rows = source_of(96, AUTOMATIC, tmp_path).rows("test")
    np.testing.assert_array_equal(take_test_set(theirs, tmp_path, channels=("p", "uy", "ux")), ours.output[rows])
    with pytest.raises(InputError, match=r"satisfies it is \[p, uy, ux\]"):
        collect(theirs, tmp_path, channels=("ux", "uy", "p"))


@pytest.mark.parametrize("at", ["nodes", "cells"])
def test_darcys_law_tells_a_solution_from_a_mix_up_at_any_contrast(at):
    for seed in range(10):
        rng = np.random.default_rng(seed)
        problem = geology.problem(rng, (24, 20), at)
        K = np.exp(3 * geology.facies(rng, problem.grid.field_shape))[None]
        flow = Solver(problem)(K).output
        right, *wrong = (realisations.darcy_misfit(K, flow[:, order], problem) for order in permutations(range(3)))
        assert right < realisations.MAX_MISFIT
        assert right < min(wrong)


def two_channels(at):
    """Exact flow from left to right on both sides of an impermeable band: a config, K, the flow, and the band."""
    sides = {"left": {"pressure": 1}, "right": {"pressure": 0}}
    config = {"domain": {"size": [2, 1], "cells": [8, 7], "at": at}, "boundaries": sides}
    grid = Problem.from_config(config).grid
    K, flow = np.full((3, *grid.field_shape), 4.0), np.zeros((3, 3, *grid.node_shape))
    flow[:, 0], flow[:, 1] = np.linspace(1, 0, 9), 2
    band = np.s_[..., 2:4, :]
    K[band if at == "nodes" else np.s_[:, 1:4]] = 0
    flow[band], flow[:, 0][band] = 0, np.nan
    return config, K, flow, band


@pytest.mark.parametrize("at", ["nodes", "cells"])
@pytest.mark.parametrize("marker", [np.nan, -999])
def test_solved_data_may_have_impermeable_rock(at, marker, tmp_path):
    config, K, flow, band = two_channels(at)
    assert realisations.darcy_misfit(K, flow, Problem.from_config(config)) == pytest.approx(0, abs=1e-12)
    marked = flow.copy()
    marked[band] = marker
    file = saved(K, marked, tmp_path)
    with h5py.File(collect(file, tmp_path, config, channels=("p", "ux", "uy"))) as collected:
        np.testing.assert_array_equal(collected["input"][:, 0], K)
        np.testing.assert_array_equal(collected["output"], flow)
    with pytest.raises(InputError, match=r"satisfies it is \[p, ux, uy\]"):
        collect(file, tmp_path, config, channels=("ux", "p", "uy"))


@pytest.mark.parametrize("at", ["nodes", "cells"])
@pytest.mark.parametrize(("channel", "value"), [(0, np.nan), (2, np.inf)])
def test_a_gap_in_the_aquifer_is_refused_with_its_place(at, channel, value, tmp_path):
    config, K, flow, _ = two_channels(at)
    flow[2, channel, 4, 6] = value
    with pytest.raises(InputError, match="field 2 is NaN or infinite at row 4, column 6"):
        collect(saved(K, flow, tmp_path), tmp_path, config, channels=("p", "ux", "uy"))


@pytest.mark.parametrize("at", ["nodes", "cells"])
def test_our_own_solves_around_a_sealed_pocket_are_accepted(at, tmp_path):
    config = {"domain": {"cells": [16, 12], "at": at}}
    problem = Problem.from_config(config)
    K = np.exp(np.random.default_rng(0).normal(size=(2, *problem.grid.field_shape)))
    K[1, 3:9, 4:11] = 0
    K[1, 4:8, 5:10] = 1
    flow = Solver(problem)(K).output
    assert np.isnan(flow[1, 0, 5, 7])
    with h5py.File(collect(saved(K, flow, tmp_path), tmp_path, config, channels=("p", "ux", "uy"))) as collected:
        np.testing.assert_array_equal(collected["output"], flow.astype(np.float32))


@pytest.mark.parametrize("channels", [["p", "ux", "uy"], ["uy", "ux", "p"]])
def test_a_wrong_channel_order_is_refused_with_the_right_one(foreign, tmp_path, channels):
    with pytest.raises(InputError, match=r"satisfies it is \[ux, uy, p\]"):
        take_test_set(foreign, tmp_path, channels=channels)


def test_solved_data_of_another_problem_are_refused(foreign, tmp_path):
    sides = {"boundaries": {"left": {"pressure": 1}, "right": {"pressure": 0}}}
    with pytest.raises(InputError, match="from a solve of this case's problem"):
        take_test_set(foreign, tmp_path, sides, channels=["ux", "uy", "p"])


def test_no_field_is_both_learnt_from_and_scored(tmp_path):
    source = source_of(300, AUTOMATIC, tmp_path)
    train, validation, calibration, test, mc = (set(source.rows(name)) for name in AUTOMATIC)
    assert len(train | validation | calibration | mc) == sum(map(len, (train, validation, calibration, mc))) == 300
    assert test <= mc
    counts = {"train": 70, "validation": 10, "calibration": 10}
    assert source_of(100, AUTOMATIC | counts, tmp_path).rows("test") == range(90, 100)


def test_a_set_that_runs_past_the_files_is_refused(foreign, tmp_path):
    with pytest.raises(InputError, match=r"samples.mc: 30 fields .* the files hold 96"):
        solve_set(collect(foreign, tmp_path), "mc", 30)


@pytest.mark.parametrize("kind", geology.KINDS)
def test_each_kind_of_geology_is_standardised(kind):
    for seed in range(20):
        g = geology.KINDS[kind](np.random.default_rng(seed), (33, 48))
        assert g.shape == (33, 48)
        np.testing.assert_allclose([g.mean(), g.std()], [0, 1], atol=1e-9)
