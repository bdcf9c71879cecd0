from dataclasses import replace

import numpy as np
import pytest
import scipy.linalg
from scipy.special import ndtr

from glunet.core.grid import Grid
from glunet.core.problem import Problem
from glunet.core.settings import FieldSettings
from glunet.datagen.fields import kle
from glunet.datagen.fields.covariance import Covariance
from glunet.datagen.fields.prior import BLOCK, Prior
from glunet.datagen.fields.sources import Gaussian

KERNELS = {
    "exponential": {},
    "anisotropic gaussian": {"covariance": "gaussian", "length": [0.5, 0.1], "variance": 2},
    "rotated matern": {"covariance": "matern", "smoothness": 1.5, "length": [0.4, 0.15], "angle": 30},
}

# Three values of one field, as release 0.1.0 drew it, by (terms, Latin hypercube, with measurements).
RELEASED = {
    (20, False, False): [0.564476, 1.635069, 0.921279],
    (20, True, False): [1.619827, 0.705897, 0.139792],
    ("all", False, False): [-2.411373, -0.810591, 1.943149],
    ("all", True, False): [-0.889714, 0.357601, -1.275295],
    (20, False, True): [1.04351, 1.36779, 1.291677],
    ("all", True, True): [-0.132042, 0.830373, -0.791592],
}


def dense(covariance):
    everywhere = np.arange(np.prod(covariance.shape))
    return covariance.between(everywhere, everywhere)


def modes(expansion):
    return expansion(np.eye(expansion.dimension, dtype=np.float32)).astype(float)


def test_reference_eigenvalues(field_settings):
    values = Prior.build(replace(field_settings, terms=500), Problem().grid).expansion.eigenvalues / 4225
    expected = [0.05077929, 0.03975723, 0.03975723, 0.03193243, 0.02812299, 0.02807309]
    np.testing.assert_allclose(values[:6], expected, atol=1e-8)
    np.testing.assert_allclose([values[:50].sum(), values.sum()], [0.608493, 0.875132], atol=1e-6)


def test_the_kernel_is_the_papers_and_the_main_axis_turns_anticlockwise(field_settings):
    y, x = np.mgrid[:5, :7].reshape(2, -1) * [[0.05], [0.02]]
    distance = np.hypot(x[:, None] - x, y[:, None] - y)
    np.testing.assert_allclose(dense(Covariance(field_settings, (5, 7), (0.02, 0.05))), np.exp(-distance / 0.1))
    turned = Covariance(replace(field_settings, length=(2, 0.5), angle=45), (3, 3), (1, 1))
    np.testing.assert_allclose(
        turned.at_lags(np.array([1, -1]), np.array([1]))[:, 0], np.exp(-(2**0.5) / np.r_[2, 0.5])
    )


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("cells", [(8, 6), (7, 6), (5, 9)])
@pytest.mark.parametrize("circulant", [False, True])
def test_all_modes_reproduce_the_kernel(field_settings, kernel, cells, circulant):
    problem = Problem(cells=cells)
    terms = "all" if circulant else int(np.prod(problem.grid.node_shape))
    field = replace(field_settings, terms=terms, **KERNELS[kernel])
    basis = modes(Prior.build(field, problem.grid).expansion)
    expected = dense(Covariance(field, problem.grid.node_shape, problem.grid.spacing))
    np.testing.assert_allclose(basis.T @ basis, expected, atol=3e-4 if circulant else 1e-5)


@pytest.mark.parametrize("kernel", KERNELS)
def test_lanczos_and_lapack_give_the_same_modes_with_the_same_signs(field_settings, kernel, monkeypatch):
    covariance = Covariance(replace(field_settings, **KERNELS[kernel]), (33, 33), (1 / 32, 1 / 32))
    by_lapack = kle.expand(covariance, 21)
    monkeypatch.setattr(kle, "DENSE", 0)
    by_lanczos = kle.expand(covariance, 21)
    np.testing.assert_allclose(by_lapack.eigenvalues, scipy.linalg.eigvalsh(dense(covariance))[::-1][:21])
    np.testing.assert_allclose(modes(by_lanczos), modes(by_lapack), atol=1e-5)


@pytest.mark.parametrize("terms", [20, "all"])
def test_a_sample_depends_on_its_index_and_stream_alone(field_settings, terms, tmp_path):
    prior = Prior.build(replace(field_settings, terms=terms), Problem(cells=(9, 6)).grid)
    prior.save(tmp_path / "prior.h5", {})
    for latin in False, True:
        whole = prior.draw(3, "train", 0, 100, latin)
        np.testing.assert_array_equal(Prior.load(tmp_path / "prior.h5").draw(3, "train", 41, 70, latin), whole[41:70])
        for other in prior.draw(4, "train", 0, 1, latin), prior.draw(3, "test", 0, 1, latin), whole[BLOCK]:
            assert abs(other - whole[0]).mean() > 0.1


def test_training_coefficients_form_latin_hypercubes(field_settings):
    prior = Prior.build(replace(field_settings, terms=12), Problem(cells=(8, 8)).grid)
    block = prior.draw(0, "train", BLOCK, 2 * BLOCK, True).reshape(BLOCK, -1)
    z, *_ = np.linalg.lstsq(modes(prior.expansion).T, block.T)
    np.testing.assert_array_equal(np.sort(np.floor(ndtr(z) * BLOCK)), np.tile(np.arange(BLOCK), (12, 1)))


@pytest.mark.parametrize(("terms", "latin", "measured"), RELEASED)
def test_a_seed_gives_the_fields_of_the_first_release(terms, latin, measured):
    field = FieldSettings(length=(0.4, 0.2), mean=0.5 if measured else None, terms=terms)
    rows = np.array([[0.2, 0.3, 3.0], [0.8, 0.5, 0.4]]) if measured else None
    log_K = Prior.build(field, Problem(cells=(9, 6)).grid, rows).draw(3, "train", 40, 41, latin)
    np.testing.assert_allclose(log_K[0, [0, 2, 6], [1, 7, 4]], RELEASED[terms, latin, measured], atol=1e-5)


@pytest.mark.parametrize("stream", ["train", "surrogate"])
def test_the_gaussian_source_gives_the_priors_draws_however_they_are_asked_for(field_settings, stream, tmp_path):
    prior = Prior.build(replace(field_settings, terms=20), Problem(cells=(9, 6)).grid)
    prior.save(tmp_path / "prior.h5", {})
    source = Gaussian(tmp_path / "prior.h5", 3)
    expected = np.exp(prior.draw(3, stream, 0, 100, latin=stream == "train"))
    for start, stop in (0, 32), (0, 32), (5, 6), (30, 100), (64, 96):
        np.testing.assert_array_equal(source.draw(stream, start, stop), expected[start:stop], strict=True)


@pytest.mark.parametrize("at", ["cells", "nodes"])
def test_a_mean_map_is_what_fields_return_to_away_from_a_measurement(at):
    grid = Grid((60.0, 20.0), (30, 10), at)
    y, x = (np.indices(grid.field_shape) + 0.5 * (at == "cells")) * 2
    rows, columns = np.indices(grid.cell_shape) * 2 + 1
    measured = np.array([[x[2, 3], y[2, 3], 7.0]])
    prior = Prior.build(FieldSettings(length=3, variance=0.5), grid, measured, mean_map=0.1 * columns - 0.05 * rows)
    mean = prior.field(np.zeros((1, prior.dimension), np.float32))[0]
    trend = 0.1 * x - 0.05 * y
    kriged = trend + (np.log(7) - trend[2, 3]) * np.exp(-np.hypot(x - x[2, 3], y - y[2, 3]) / 3)
    np.testing.assert_allclose(mean[1:-1, 1:-1], kriged[1:-1, 1:-1], atol=1e-5)
    np.testing.assert_allclose(prior.draw(0, "mc", 0, 4)[:, 2, 3], np.log(7), atol=1e-5)
