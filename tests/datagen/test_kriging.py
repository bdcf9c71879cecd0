import subprocess
import sys
import tracemalloc
from dataclasses import replace
from pathlib import Path

import gstools
import numpy as np
import pytest
import yaml

from glunet.core.errors import InputError
from glunet.core.problem import Problem
from glunet.core.settings import FieldSettings
from glunet.datagen.fields import kriging
from glunet.datagen.fields.covariance import Covariance
from glunet.datagen.fields.kriging import Kriging
from glunet.datagen.fields.measurements import Measurements, locate
from glunet.datagen.fields.prior import Prior

ROOT = Path(__file__).parents[2]

PROBLEM = Problem((2.0, 1.0), (10, 8))
AXES = np.linspace(0, 2, 11), np.linspace(0, 1, 9)
FIELD = FieldSettings(length=(0.8, 0.3), variance=2.0)
MODEL = gstools.Exponential(dim=2, var=2.0, len_scale=[0.8, 0.3])
ROWS = np.array([[0.4, 0.25, 3.0], [1.6, 0.5, 0.02], [1.0, 0.875, 0.5]])

SITE = Problem((1000, 600), (40, 24))
IN_SI_UNITS = np.array([[100, 100, 5e-5], [400, 300, 2e-4], [700, 200, 3e-5]])


@pytest.fixture(params=["kept weights", "dual"])
def either_form(request, monkeypatch):
    if request.param == "dual":
        monkeypatch.setattr(kriging, "MAX_KEPT_WEIGHTS", 0)


def moments(prior):
    """The exact mean and variance of the draws, as (x, y) like GSTools'."""
    centre = prior.field(np.zeros((1, prior.dimension), np.float32))
    columns = prior.field(np.eye(prior.dimension, dtype=np.float32)) - centre
    return centre[0].T, (columns.astype(float) ** 2).sum(axis=0).T


def scattered(count, cells, seed=0):
    """Distinct nodes of the unit square, as flat indices and as rows of (x, y)."""
    points = np.random.default_rng(seed).choice((cells + 1) ** 2, count, replace=False)
    rows, columns = np.divmod(points, cells + 1)
    return points, np.c_[columns, rows] / cells


@pytest.mark.usefixtures("either_form")
@pytest.mark.parametrize("terms", [11 * 9, "all"])
@pytest.mark.parametrize("count", [1, 3])
@pytest.mark.parametrize("mean", [-1.0, None], ids=["simple", "ordinary"])
def test_conditioned_fields_have_the_kriging_mean_and_variance(terms, count, mean):
    rows = ROWS[:count]
    prior = Prior.build(replace(FIELD, mean=mean, terms=terms), PROBLEM.grid, rows)
    at_measurements = prior.draw(0, "test", 0, 5)[:, [2, 4, 7], [2, 8, 5]][:, :count]
    np.testing.assert_allclose(np.exp(at_measurements), [rows[:, 2]] * 5, rtol=1e-5)

    data = MODEL, rows[:, :2].T, np.log(rows[:, 2])
    reference = gstools.krige.Ordinary(*data) if mean is None else gstools.krige.Simple(*data, mean=mean)
    (found_mean, found_variance), (expected_mean, expected_variance) = moments(prior), reference.structured(AXES)
    np.testing.assert_allclose(found_mean, expected_mean, atol=1e-5)
    np.testing.assert_allclose(found_variance, expected_variance, atol=1e-3)


@pytest.mark.parametrize("count", [1, 3])
def test_few_terms_keep_the_kriging_mean_and_all_the_uncertainty_of_the_mean(count):
    rows, field = ROWS[:count], replace(FIELD, terms=4)
    data = MODEL, rows[:, :2].T, np.log(rows[:, 2])
    ordinary_mean, ordinary_variance = gstools.krige.Ordinary(*data).structured(AXES)
    _, simple_variance = gstools.krige.Simple(*data).structured(AXES)

    mean, variance = moments(Prior.build(field, PROBLEM.grid, rows))
    _, variance_if_known = moments(Prior.build(replace(field, mean=0), PROBLEM.grid, rows))
    np.testing.assert_allclose(mean, ordinary_mean, atol=1e-5)
    np.testing.assert_allclose(variance - variance_if_known, ordinary_variance - simple_variance, atol=1e-4)


@pytest.mark.parametrize("latin", [False, True])
def test_draws_from_a_saved_prior_follow_measurements_in_si_units(latin, tmp_path):
    prior = Prior.build(FieldSettings(length=150), SITE.grid, IN_SI_UNITS)
    prior.save(tmp_path / "prior.h5", {})
    log_K = Prior.load(tmp_path / "prior.h5").draw(0, "test", 0, 1024, latin)
    np.testing.assert_array_equal(log_K[:8], prior.draw(0, "test", 0, 8, latin))
    assert 5e-5 < np.exp(np.median(log_K)) < 8e-5

    model = gstools.Exponential(dim=2, len_scale=150)
    _, variance = gstools.krige.Ordinary(model, IN_SI_UNITS[:, :2].T, np.log(IN_SI_UNITS[:, 2]))([[1000], [600]])
    assert log_K[:, -1, -1].var() == pytest.approx(variance[0], rel=0.12)


def test_drawing_needs_no_gstools(tmp_path):
    Prior.build(FIELD, PROBLEM.grid, ROWS).save(tmp_path / "prior.h5", {})
    program = (
        "import sys; sys.modules['gstools'] = None\n"
        "from glunet.datagen.fields.sources import Gaussian\n"
        "Gaussian(sys.argv[1], 0).draw('test', 0, 1)"
    )
    subprocess.run([sys.executable, "-c", program, tmp_path / "prior.h5"], check=True)


@pytest.mark.parametrize("mean", [0, -4.2, 1.75], ids=["zero", "log10", "metres a day"])
def test_a_mean_that_the_measurements_contradict_is_refused(mean):
    with pytest.raises(InputError, match=rf"field.mean is {mean} .* at -9.6\d ± .* log10.* leave it out"):
        Prior.build(FieldSettings(length=150, mean=mean), SITE.grid, IN_SI_UNITS)


def test_the_example_has_a_mean_that_its_measurements_allow():
    case = yaml.safe_load((ROOT / "examples/flow-cell.yaml").read_text())["cases"]["flow-cell"]
    rows = np.loadtxt(ROOT / case["field"].pop("measurements"), delimiter=",", skiprows=1)
    assert Prior.build(FieldSettings(**case["field"]), Problem.from_config(case).grid, rows).mean == (2.3, 0)


@pytest.mark.parametrize(
    ("count", "kernel"),
    [
        (1, {"length": 0.1}),
        (8, {"length": 0.5}),
        (2000, {"length": 0.01}),
        (2000, {"length": 0.3}),
        (60, {"length": 0.15, "covariance": "gaussian"}),
        (300, {"length": 0.1, "covariance": "matern", "smoothness": 2.5}),
    ],
)
def test_an_honest_mean_is_not_refused(count, kernel):
    """Even if it is rounded, the variance is understated, and the measurements are noisier than the kernel allows."""
    problem, field = Problem(cells=(48, 48)), FieldSettings(mean=2.0, **kernel)
    covariance = Covariance(field, problem.grid.field_shape, problem.grid.spacing)
    points, _ = scattered(count, 48)
    truths = Prior.build(replace(field, mean=2.2, variance=1.5), problem.grid).draw(0, "truth", 0, 200).reshape(200, -1)
    for log_K in truths[:, points] + np.random.default_rng(0).normal(0, 0.1, (200, count)):
        Kriging(covariance, Measurements(points, log_K, 0 * log_K)).check_mean(2.0)
        with pytest.raises(InputError, match=r"field\.mean"):
            Kriging(covariance, Measurements(points, log_K, 0 * log_K)).check_mean(2.0 - np.log(86400))


def test_large_errors_do_not_hide_a_wrong_mean():
    _, places = scattered(200, 48)
    rows = np.c_[places, np.exp(np.random.default_rng(0).normal(2, np.hypot(0.5, 2), 200))]
    field, grid = FieldSettings(length=0.02, variance=0.25), Problem(cells=(48, 48)).grid
    Prior.build(replace(field, mean=2), grid, rows, 2)
    with pytest.raises(InputError, match=r"field\.mean .* ± 0\.1[56]"):  # √(4.25 / 200) = 0.146, were they independent
        Prior.build(replace(field, mean=2 / np.log(10)), grid, rows, 2)


def test_many_measurements_tell_feet_from_metres():
    _, places = scattered(500, 48)
    K = np.exp(np.random.default_rng(0).normal(2, 1, 500))
    with pytest.raises(InputError, match=r"field\.mean"):
        Prior.build(FieldSettings(length=0.02, mean=2 + np.log(3.28)), Problem(cells=(48, 48)).grid, np.c_[places, K])


@pytest.mark.parametrize("length", [0.03, 0.06, 0.09, 0.12, 0.15])
@pytest.mark.parametrize("seed", range(3))
def test_the_largest_weight_is_that_of_the_dense_system(length, seed):
    covariance = Covariance(FieldSettings(length, covariance="gaussian"), (49, 49), (1 / 48, 1 / 48))
    points, _ = scattered(200, 48, seed)
    gram = covariance.between(points, points) + kriging.NUGGET * np.eye(200)
    weights = np.linalg.solve(gram, covariance.between(points, np.arange(49 * 49)))
    found = Kriging(covariance, Measurements(points, *np.zeros((2, 200)))).largest_weight()
    assert found == pytest.approx(abs(weights).max(), rel=0.1)


def test_both_forms_agree_for_a_kernel_that_is_only_just_allowed(monkeypatch):
    _, places = scattered(200, 48)
    field = FieldSettings(length=0.1, mean=0, covariance="gaussian", terms=30)
    prior = Prior.build(field, Problem(cells=(48, 48)).grid, np.c_[places, np.exp(np.sin(9 * places[:, 0]))])
    assert prior.kriging.largest_weight() > 10
    by_weights = prior.draw(0, "test", 0, 4)
    monkeypatch.setattr(kriging, "MAX_KEPT_WEIGHTS", 0)
    np.testing.assert_allclose(prior.draw(0, "test", 0, 4), by_weights, atol=1e-4)


def test_measurements_too_close_for_a_smooth_kernel_are_refused():
    rows = np.array([[x, 300, 1] for x in range(400, 550, 25)])
    with pytest.raises(InputError, match="too close together"):
        Prior.build(FieldSettings(length=150, mean=0, covariance="gaussian"), SITE.grid, rows)


def test_memory_is_not_measurements_times_nodes(tmp_path):
    points, places = scattered(1000, 200)
    log_K = np.random.default_rng(0).normal(-9, 1, 1000)
    dense_weights = 1000 * 201**2 * 4  # bytes, in single precision
    tracemalloc.start()
    try:
        prior = Prior.build(FieldSettings(length=0.05), Problem(cells=(200, 200)).grid, np.c_[places, np.exp(log_K)])
        prior.save(tmp_path / "prior.h5", {})
        del prior
        drawn = Prior.load(tmp_path / "prior.h5").draw(0, "test", 0, 2)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < dense_weights / 3
    assert (tmp_path / "prior.h5").stat().st_size < dense_weights / 50
    np.testing.assert_allclose(drawn.reshape(2, -1)[:, points], [log_K] * 2, atol=1e-5)


@pytest.mark.parametrize(("at", "points"), [("nodes", [1 * 11 + 2, 8 * 11 + 10]), ("cells", [0 * 10 + 1, 7 * 10 + 9])])
def test_a_measurement_counts_once_at_its_nearest_node_or_in_its_cell(at, points):
    found, _ = locate(np.array([[0.35, 0.1, 2], [2, 1, 3], [0.36, 0.11, 2]]), 0, replace(PROBLEM.grid, at=at))
    np.testing.assert_array_equal(found.points, points)
    np.testing.assert_allclose(found.log_K, np.log([2, 3]), rtol=1e-6)


@pytest.mark.usefixtures("either_form")
@pytest.mark.parametrize("mean", [-1.0, None], ids=["simple", "ordinary"])
def test_noisy_shared_and_outside_measurements_give_the_gaussian_posterior(mean, tmp_path):
    rows = np.array([*ROWS, [0.4, 0.25, 5], [2.4, 0.5, 9], [-0.2, -0.125, 0.1]])
    errors = np.array([0.3, 0, 1, 0.6, 0.2, 0])
    on_map = replace(PROBLEM.grid, origin=(612000, 5754000))
    Prior.build(replace(FIELD, mean=mean), on_map, np.add(rows, [*on_map.origin, 0]), errors).save(
        tmp_path / "a.h5", {}
    )
    found_mean, found_variance = moments(Prior.load(tmp_path / "a.h5"))

    def covariance(a, b):  # an unknown mean is one of a huge variance
        lags = (a[:, None] - b).reshape(-1, 2)
        return MODEL.cov_spatial(lags.T).reshape(len(a), -1) + (1e7 if mean is None else 0)

    nodes = np.stack(np.meshgrid(*AXES, indexing="ij"), axis=-1).reshape(-1, 2)
    to_nodes = covariance(rows[:, :2], nodes)
    weights = np.linalg.solve(covariance(rows[:, :2], rows[:, :2]) + np.diag(errors**2), to_nodes)
    np.testing.assert_allclose(
        found_mean.ravel(), (mean or 0) + (np.log(rows[:, 2]) - (mean or 0)) @ weights, atol=1e-4
    )
    expected_variance = covariance(nodes[:1], nodes[:1]).item() - (weights * to_nodes).sum(axis=0)
    np.testing.assert_allclose(found_variance.ravel(), expected_variance, atol=2e-3)


def test_exact_measurements_at_one_node_give_their_geometric_mean():
    rows = np.array([[100, 100, 5], [106, 103, 5.5], [106, 103, 5.5], [400, 300, 2]])
    drawn = Prior.build(FieldSettings(length=150, terms=50), SITE.grid, rows).draw(0, "test", 0, 3)
    np.testing.assert_allclose(np.exp(drawn[:, 4, 4]), np.cbrt(5 * 5.5 * 5.5), rtol=1e-5)


@pytest.mark.parametrize("mean", [0, 1.2, None])
def test_close_measurements_need_an_error_under_a_smooth_kernel(mean):
    rows = np.array([[500, 300, 1], [525, 300, 20], [550, 300, 2]])
    field = FieldSettings(length=150, mean=mean, covariance="gaussian")
    with pytest.raises(InputError, match="Give them an error"):
        Prior.build(field, SITE.grid, rows)
    assert abs(Prior.build(field, SITE.grid, rows, 0.3).draw(0, "test", 0, 32)).max() < 7


def test_a_measurement_far_outside_is_refused():
    with pytest.raises(InputError, match=r"\(612100, 5754100\) lies far outside the domain.*domain.origin"):
        Prior.build(FIELD, SITE.grid, np.array([[612100, 5754100, 5]]))
