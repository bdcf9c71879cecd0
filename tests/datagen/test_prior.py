import gstools
import numpy as np
import pytest
import scipy.linalg
from scipy.special import ndtr

from glunet.core.errors import InputError
from glunet.core.problem import Problem
from glunet.datagen.fields import kle
from glunet.datagen.fields.covariance import Covariance
from glunet.datagen.fields.prior import BLOCK, Prior

KERNELS = {
    "exponential": {},
    "anisotropic gaussian": {"covariance": "gaussian", "length": [0.5, 0.1], "variance": 2},
    "rotated matern": {"covariance": "matern", "smoothness": 1.5, "length": [0.4, 0.15], "angle": 30},
}


def dense(covariance):
    everywhere = np.arange(np.prod(covariance.shape))
    return covariance.between(everywhere, everywhere)


def modes(expansion):
    return expansion(np.eye(expansion.dimension, dtype=np.float32)).astype(float)


def test_reference_eigenvalues(field_settings):
    values = Prior.build(field_settings | {"terms": 500}, Problem()).expansion.eigenvalues / 4225
    expected = [0.05077929, 0.03975723, 0.03975723, 0.03193243, 0.02812299, 0.02807309]
    np.testing.assert_allclose(values[:6], expected, atol=1e-8)
    np.testing.assert_allclose([values[:50].sum(), values.sum()], [0.608493, 0.875132], atol=1e-6)


def test_the_kernel_is_the_papers_and_the_main_axis_turns_anticlockwise(field_settings):
    y, x = np.mgrid[:5, :7].reshape(2, -1) * [[0.05], [0.02]]
    distance = np.hypot(x[:, None] - x, y[:, None] - y)
    np.testing.assert_allclose(dense(Covariance(field_settings, (5, 7), (0.02, 0.05))), np.exp(-distance / 0.1))
    turned = Covariance(field_settings | {"length": [2, 0.5], "angle": 45}, (3, 3), (1, 1))
    np.testing.assert_allclose(
        turned.at_lags(np.array([1, -1]), np.array([1]))[:, 0], np.exp(-(2**0.5) / np.r_[2, 0.5])
    )


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("cells", [(8, 6), (7, 6), (5, 9)])
@pytest.mark.parametrize("circulant", [False, True])
def test_all_modes_reproduce_the_kernel(field_settings, kernel, cells, circulant):
    problem = Problem(cells=cells)
    field = field_settings | KERNELS[kernel] | {"terms": "all" if circulant else int(np.prod(problem.grid.node_shape))}
    basis = modes(Prior.build(field, problem).expansion)
    expected = dense(Covariance(field, problem.grid.node_shape, problem.grid.spacing))
    np.testing.assert_allclose(basis.T @ basis, expected, atol=3e-4 if circulant else 1e-5)


@pytest.mark.parametrize("kernel", KERNELS)
def test_lanczos_and_lapack_give_the_same_modes_with_the_same_signs(field_settings, kernel, monkeypatch):
    covariance = Covariance(field_settings | KERNELS[kernel], (33, 33), (1 / 32, 1 / 32))
    by_lapack = kle.expand(covariance, 21)
    monkeypatch.setattr(kle, "DENSE", 0)
    by_lanczos = kle.expand(covariance, 21)
    np.testing.assert_allclose(by_lapack.eigenvalues, scipy.linalg.eigvalsh(dense(covariance))[::-1][:21])
    np.testing.assert_allclose(modes(by_lanczos), modes(by_lapack), atol=1e-5)


@pytest.mark.parametrize("terms", [20, "all"])
def test_a_sample_depends_on_its_index_and_stream_alone(field_settings, terms, tmp_path):
    prior = Prior.build(field_settings | {"terms": terms}, Problem(cells=(9, 6)))
    prior.save(tmp_path / "prior.h5", {})
    for latin in False, True:
        whole = prior.draw(3, "train", 0, 100, latin)
        np.testing.assert_array_equal(Prior.load(tmp_path / "prior.h5").draw(3, "train", 41, 70, latin), whole[41:70])
        for other in prior.draw(4, "train", 0, 1, latin), prior.draw(3, "test", 0, 1, latin), whole[BLOCK]:
            assert abs(other - whole[0]).mean() > 0.1


def test_training_coefficients_form_latin_hypercubes(field_settings):
    prior = Prior.build(field_settings | {"terms": 12}, Problem(cells=(8, 8)))
    z = np.linalg.lstsq(modes(prior.expansion).T, prior.draw(0, "train", BLOCK, 2 * BLOCK, True).reshape(BLOCK, -1).T)[
        0
    ]
    np.testing.assert_array_equal(np.sort(np.floor(ndtr(z) * BLOCK)), np.tile(np.arange(BLOCK), (12, 1)))


@pytest.mark.parametrize("terms", [11 * 9, "all"])
def test_conditioned_fields_match_simple_kriging(field_settings, terms):
    problem = Problem((2.0, 1.0), (10, 8))
    field = field_settings | {"mean": -1.0, "variance": 2.0, "length": [0.8, 0.3], "terms": terms}
    rows = np.array([[0.4, 0.25, 3.0], [1.6, 0.5, 0.02], [1.0, 0.875, 0.5]])
    prior = Prior.build(field, problem, rows)
    np.testing.assert_allclose(
        np.exp(prior.draw(0, "test", 0, 5)[:, [2, 4, 7], [2, 8, 5]]), [rows[:, 2]] * 5, rtol=1e-5
    )

    model = gstools.Exponential(dim=2, var=2.0, len_scale=[0.8, 0.3])
    kriging = gstools.krige.Simple(model, rows[:, :2].T, np.log(rows[:, 2]), mean=-1.0)
    mean, variance = kriging.structured([np.linspace(0, 2, 11), np.linspace(0, 1, 9)])
    size = prior.expansion.dimension
    centre = prior.field(np.zeros((1, size), np.float32))
    np.testing.assert_allclose(centre[0], mean.T, atol=1e-5)
    np.testing.assert_allclose(
        ((prior.field(np.eye(size, dtype=np.float32)) - centre) ** 2).sum(0), variance.T, atol=1e-3
    )


@pytest.mark.parametrize(
    ("rows", "message"), [([[1.5, 0.5, 1]], "outside the domain"), ([[0.5, 0.5, 1], [0.501, 0.5, 2]], "one grid point")]
)
def test_impossible_measurements_are_refused(field_settings, rows, message):
    with pytest.raises(InputError, match=message):
        Prior.build(field_settings, Problem(cells=(8, 8)), np.array(rows))
