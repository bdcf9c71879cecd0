import numpy as np
import pytest
import torch
from scipy.stats import norm

from glunet.model import gln


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def uniform(low, high, *shape):
    return torch.empty(shape, dtype=torch.float64).uniform_(low, high)


def mixture(n=6, neurons=3, inputs=5):
    """Weights, input Gaussians and targets."""
    gaussians = gln.Gaussians(uniform(-2, 2, n, inputs), uniform(0.1, 3, n, inputs))
    return uniform(0.05, 2, n, neurons, inputs), gaussians, uniform(-3, 3, n)


def regression(features, n, seed):
    """X, y, and the true mean and noise. The noise rises from 0.05 to 0.35 along the first feature."""
    rng = np.random.default_rng(seed)
    X = rng.uniform(-2, 2, (n, features))
    mean = np.sin(2 * X[:, 0]) + (X[:, 1:] ** 2).sum(axis=1) / 4
    noise = 0.05 + 0.3 / (1 + np.exp(-3 * X[:, 0]))
    return X, rng.normal(mean, noise), mean, noise


def test_product_is_the_normalised_product_of_powers():
    weights, inputs, _ = mixture()
    y, dy = np.linspace(-12, 12, 4001, retstep=True)
    factors = norm.pdf(y[:, None, None, None], inputs.mean[:, None], inputs.variance[:, None].sqrt())
    density = (factors ** weights.numpy()).prod(axis=-1)
    density /= density.sum(axis=0) * dy
    output = gln.product(weights, inputs)
    np.testing.assert_allclose(norm.pdf(y[:, None, None], output.mean, output.variance.sqrt()), density, atol=1e-9)


def test_gradient_matches_autograd():
    weights, inputs, y = mixture()
    output = gln.product(weights.requires_grad_(), inputs)
    (expected,) = torch.autograd.grad(gln.loss(output, y).sum(), weights)
    torch.testing.assert_close(gln.gradient(inputs, output, y), expected)


def test_loss_is_convex_in_the_weights():
    weights, inputs, y = mixture(n=2000)
    others, t = uniform(0, 10, *weights.shape), uniform(0, 1, 2000, 3)

    def loss(w):
        return gln.loss(gln.product(w, inputs), y)

    assert (loss(weights.lerp(others, t[..., None])) <= loss(weights).lerp(loss(others), t) + 1e-12).all()


def test_preconditioned_step_descends_whatever_the_unit_of_the_target():
    weights, inputs, y = mixture(n=200)

    def step(unit):
        scaled = gln.Gaussians(unit * inputs.mean, unit**2 * inputs.variance)
        output = gln.product(weights, scaled)
        return gln.precondition(gln.gradient(scaled, output, unit * y), weights, scaled, output)

    before, after = (gln.loss(gln.product(w, inputs), y) for w in (weights, weights - 1e-5 * step(1)))
    assert (after < before).all()
    torch.testing.assert_close(step(1e-3), step(1))


def test_projection_lands_in_the_set_and_leaves_its_members_alone():
    outside = torch.tensor([[-1.0, 0.5, 2e3], [-1, -2, -3], [0, 1e-5, 0]], dtype=torch.float64)
    projected = gln.project(outside)
    assert projected[0].tolist() == [0, 0.5, gln.MAX_WEIGHT]
    assert (projected >= 0).all()
    assert projected[1:].sum(dim=1).tolist() == pytest.approx([gln.MIN_WEIGHT_SUM] * 2)
    inside = mixture()[0]
    assert torch.equal(gln.project(inside), inside)


def test_gate_numbers_the_half_spaces_of_each_neuron():
    layer, context = gln.Layer(inputs=2, neurons=3, context=4, hyperplanes=5), torch.randn(50, 4)
    for z, rows in zip(context, layer.gate(context), strict=True):
        for neuron, row in enumerate(rows):
            sides = z @ layer.normals[:, neuron] >= layer.offsets[neuron]
            assert row == 32 * neuron + sum(2**k for k in range(5) if sides[k])


def test_update_moves_only_the_gated_weights_and_lowers_each_neurons_loss():
    layer, context = gln.Layer(inputs=5, neurons=3, context=2).double(), uniform(-1, 1, 1, 2)
    _, inputs, y = mixture(n=1)
    start, expected = layer.weight.detach().clone(), layer(inputs, context)
    before = layer.update(inputs, context, y, rate=0.05)
    torch.testing.assert_close(before, expected)
    assert (layer.weight != start).any(dim=1).nonzero().ravel().tolist() == layer.gate(context)[0].tolist()
    assert (gln.loss(layer(inputs, context), y) < gln.loss(before, y)).all()


@pytest.mark.parametrize(("features", "rows", "r2", "noise_ratio"), [(1, 1000, 0.97, 2.5), (3, 4000, 0.85, 1.3)])
def test_defaults_learn_a_nonlinear_mean_and_a_varying_noise(features, rows, r2, noise_ratio):
    X, y, truth, _ = regression(features, 2000, seed=1)
    mean, std = gln.GGLN().fit(*regression(features, rows, seed=0)[:2]).predict(X)
    assert 1 - np.mean((mean - truth) ** 2) / truth.var() > r2
    assert 0.9 < np.mean(abs(y - mean) < 1.96 * std) < 0.98
    assert std[X[:, 0] > 1].mean() > noise_ratio * std[X[:, 0] < -1].mean()


def test_online_learning_improves_and_follows_a_change():
    X, y, truth, _ = regression(1, 1500, seed=0)
    model = gln.GGLN()

    def error_after(rows, shift):
        return np.sqrt(np.mean((model.partial_fit(X[rows], y[rows] + shift).predict(X)[0] - truth - shift) ** 2))

    early, late = error_after(slice(30), 0), error_after(slice(30, 700), 0)
    assert late < min(early / 2, 0.25)
    assert error_after(slice(700, None), 1) < 0.3


def test_one_wild_target_does_little_harm():
    X, y, _, _ = regression(1, 300, seed=0)
    model = gln.GGLN().fit(X, y)
    mean, std = model.predict(X)
    assert (abs(model.partial_fit(X[:1], [1e6]).predict(X)[0] - mean) < std).all()


def test_fit_starts_afresh_and_ignores_units():
    X, y, _, _ = regression(2, 100, seed=0)
    model = gln.GGLN()
    mean, std = model.fit(X, y, epochs=2).predict(X)
    scaled = model.fit(1e3 * X + 7, 1e-4 * y - 1, epochs=2).predict(1e3 * X + 7)
    np.testing.assert_allclose((1e4 * (scaled[0] + 1), 1e4 * scaled[1]), (mean, std), atol=1e-6)


def test_constant_columns_and_targets_are_learned():
    mean, std = gln.GGLN().fit(np.ones((200, 2)), np.full(200, 4.0)).predict([[1, 1]])
    assert mean == pytest.approx(4, abs=1e-3)
    assert 0 < std < 0.01


def test_bad_input_is_refused():
    model = gln.GGLN()
    with pytest.raises(RuntimeError, match="before predict"):
        model.predict([1.0])
    for X, y, message in ([1, np.nan], [1, 2], "NaN"), ([], [], "non-empty"), ([1, 2], [1, 2, 3], "one value for each"):
        with pytest.raises(ValueError, match=message):
            model.fit(X, y)
    with pytest.raises(ValueError, match="2 features"):
        model.fit([1, 2], [1, 2]).predict([[1, 2]])
