import subprocess
import sys

import numpy as np
import pytest
import torch

from glunet.model import poisson
from glunet.volumes.five_point import FivePoint

SHAPES = [(5, 5), (6, 4), (7, 4), (6, 5), (3, 8), (3, 3)]


def system(shape, spread=1.0):
    torch.manual_seed(0)
    ny, nx = shape
    tx, ty = ((spread * torch.randn(2, *size, dtype=torch.float64)).exp() for size in ((ny, nx - 1), (ny - 1, nx)))
    free = torch.ones(shape, dtype=torch.float64)
    free[0, 1:] = 0
    return tx, ty, torch.randn(2, ny, nx, dtype=torch.float64), free


def by_dense_matrix(tx, ty, b, free):
    ny, nx = free.shape
    dx, dy = np.kron(np.eye(ny), np.diff(np.eye(nx), axis=0)), np.kron(np.diff(np.eye(ny), axis=0), np.eye(nx))
    keep, p = free.numpy().ravel() > 0, np.zeros((len(b), ny * nx))
    for i in range(len(b)):
        A = dx.T * tx[i].double().numpy().ravel() @ dx + dy.T * ty[i].double().numpy().ravel() @ dy
        p[i, keep] = np.linalg.solve(A[np.ix_(keep, keep)], b[i].numpy().ravel()[keep])
    return p.reshape(b.shape)


@pytest.fixture(params=["banded", "block"])
def factorisation(request, monkeypatch):
    """`block` takes the GPU's path, with tensors on the CPU."""
    if request.param == "block":
        monkeypatch.setattr(poisson, "_in_numpy", lambda values: False)


@pytest.mark.parametrize("shape", SHAPES)
def test_both_factorisations_match_a_dense_solve(shape, factorisation):
    tx, ty, b, free = system(shape)
    expected = by_dense_matrix(tx, ty, b, free)
    np.testing.assert_allclose(poisson.solve(tx, ty, b, free), expected, atol=1e-10)
    np.testing.assert_allclose(FivePoint(tx.numpy(), ty.numpy(), free.numpy()).solve(b.numpy()), expected, atol=1e-10)


def test_a_singular_field_spoils_no_other(factorisation):
    tx, ty, b, free = system((6, 5))
    expected = by_dense_matrix(tx, ty, b, free)
    tx[0, 3, :] = ty[0, 2:4, :] = 0
    p = poisson.solve(tx, ty, b, free)
    assert p[0].isnan().any()
    np.testing.assert_allclose(p[1], expected[1], atol=1e-10)


def test_the_system_needs_no_torch():
    code = "import sys, glunet.volumes.five_point; sys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("shape", [(5, 4), (3, 6)])
def test_the_adjoint_gradient_matches_finite_differences(shape, factorisation):
    *inputs, free = system(shape)
    assert torch.autograd.gradcheck(lambda *args: poisson.solve(*args, free), [x.requires_grad_() for x in inputs])


def test_high_contrast_keeps_its_digits_in_single_precision():
    tx, ty, b, free = system((12, 12))
    tx[:, 4:8, 4:7] *= 1e7  # a floating island of high conductance
    ty[:, 4:7, 4:8] *= 1e7
    tx, ty = tx.float(), ty.float()
    np.testing.assert_allclose(poisson.solve(tx, ty, b, free), by_dense_matrix(tx, ty, b, free), atol=1e-4)
