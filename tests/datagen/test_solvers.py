import itertools

import numpy as np
import pytest
import torch
from glunet.datagen.solvers.catalogue import solver
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import gaussian_filter

from glunet.core.conditions import Well
from glunet.core.problem import Problem
from glunet.datagen.solvers import mesh
from glunet.datagen.solvers.saddle import SaddleSolver
from glunet.datagen.solvers.stream import StreamSolver
from glunet.model import mirrors


def rough(problem, seed=0, std=1.5):
    return np.exp(std * np.random.default_rng(seed).standard_normal(problem.grid.field_shape))


@pytest.fixture(scope="module")
def paper():
    return StreamSolver(Problem())


def test_reference_values(paper):
    y, x = np.mgrid[:65, :65] / 64
    uniform, wavy = paper(np.ones((65, 65))), paper(np.exp(np.sin(2 * np.pi * x) + 2 * x * y**2))
    for flow, (i, j), expected in [
        (uniform, (0, 0), (0.216718, 0, 0)),
        (uniform, (32, 32), (0, 0.130442, 0.130442)),
        (uniform, (49, 38), (-0.047683, 0.117987, 0.183836)),
        (wavy, (0, 0), (0.130017, 0, 0)),
        (wavy, (49, 38), (-0.042950, 0.119018, 0.086403)),
        (wavy, (16, 48), (0.004803, 0.099726, 0.178598)),
    ]:
        np.testing.assert_allclose(flow[:, j, i], expected, atol=5.1e-7)


def test_equals_the_saddle_point_solve_on_the_papers_grid(paper):
    K = rough(Problem(), std=1)
    np.testing.assert_allclose(paper(K), SaddleSolver(Problem())(K), atol=1e-9, rtol=0)


def test_equals_the_saddle_point_solve_for_every_kind_of_side(problem):
    stream, saddle = StreamSolver(problem), SaddleSolver(problem)
    for seed in range(2):  # the second field meets reused objects
        K = rough(problem, seed)
        np.testing.assert_allclose(stream(K), saddle(K), atol=1e-9, rtol=0)


@pytest.mark.parametrize("degree", [1, 3])
def test_other_degrees_equal_the_saddle_point_solve(degree):
    problem = Problem((2.0, 1.0), (7, 6), (Well((0.2, 0.9), (0.1, 0.45), -1.0),), (1.0, 0.0, None, None))
    K = rough(problem)
    np.testing.assert_allclose(StreamSolver(problem, degree)(K), SaddleSolver(problem, degree)(K), atol=1e-9, rtol=0)


def test_impermeable_islands_in_rough_rock_lose_no_accuracy():
    problem = Problem(cells=(40, 40), at="cells")
    K = rough(problem, std=3)
    K[10:30, 12:16] = K[20:24, 22:36] = 1e-8 * np.median(K)
    stream, saddle = StreamSolver(problem)(K), SaddleSolver(problem)(K)
    for ours, reference in zip(stream, saddle, strict=True):
        assert abs(ours - reference).max() < 1e-6 * abs(reference).max()


@pytest.mark.parametrize("degree", [1, 2, 3])
def test_every_cell_conserves_mass(problem, degree):
    stream = StreamSolver(problem, degree)
    u = stream.velocity(stream.resistance(rough(problem)))
    outflow = (stream.cell.divergence @ u).sum(axis=0).reshape(problem.grid.cells[::-1])
    np.testing.assert_allclose(outflow, problem.arrays.cell_sources, atol=1e-11)


@pytest.mark.parametrize("degree", [1, 2, 3])
def test_converges_at_the_theoretical_rate(degree):
    """p = cos πx cos 2πy, with a ln K that the grid holds exactly. The worst node converges as hᵏ or better."""
    pi = np.pi

    def exact(x, y):
        K = np.exp(x - 0.5 * y + 1.5 * x * y)
        px, py = -pi * np.sin(pi * x) * np.cos(2 * pi * y), -2 * pi * np.cos(pi * x) * np.sin(2 * pi * y)
        p = np.cos(pi * x) * np.cos(2 * pi * y)
        return K, np.array([p, -K * px, -K * py]), -K * (-5 * pi**2 * p + (1 + 1.5 * y) * px + (1.5 * x - 0.5) * py)

    errors = []
    for n in 16, 32, 64:
        problem = Problem(cells=(n, n))
        load = mesh.moments(problem, degree, lambda x, y: exact(x, y)[2], (0, 1), (0, 1))
        K, flow, _ = exact(*np.mgrid[: n + 1, : n + 1][::-1] / n)
        errors.append(abs(StreamSolver(problem, degree, load)(K) - flow).max(axis=(1, 2)))
    for coarse, fine in itertools.pairwise(errors):
        assert (np.log2(coarse / fine) > degree - 0.15).all()


def test_layers_in_series_and_in_parallel():
    problem = Problem((3.0, 2.0), (6, 5), (), (4.0, 1.0, None, None), "cells")
    solve, across, along = StreamSolver(problem), np.array([1, 30, 0.2, 5, 2, 0.7]), np.array([3, 0.1, 8, 1, 2])

    p, ux, uy = solve(np.tile(across, (5, 1)))
    resistance = np.r_[0, np.cumsum(0.5 / across)]
    np.testing.assert_allclose(ux, 3 / resistance[-1])
    np.testing.assert_allclose(p, np.tile(4 - 3 * resistance / resistance[-1], (6, 1)))
    np.testing.assert_allclose(uy, 0, atol=1e-12)

    p, ux, uy = solve(np.tile(along[:, None], 6))
    at_nodes = (np.r_[along[0], along] + np.r_[along, along[-1]]) / 2
    np.testing.assert_allclose(ux, np.tile(at_nodes[:, None], 7))
    np.testing.assert_allclose(p, np.tile(np.linspace(4, 1, 7), (6, 1)))


@given(exponent=st.floats(-15, 6), seed=st.integers(0, 99))
def test_scaling_K_scales_only_the_pressure(paper, exponent, seed):
    K, c = rough(Problem(), seed, std=1), 10**exponent
    np.testing.assert_allclose(paper(c * K) * np.array([c, 1, 1])[:, None, None], paper(K), atol=1e-10)


def test_mirroring_the_problem_mirrors_the_solution(problem):
    K = torch.from_numpy(rough(problem))
    flow = torch.from_numpy(StreamSolver(problem)(K.numpy()))[None]
    for mirror in mirrors.ALL[1::2]:
        seen = StreamSolver(problem.mirrored(mirror))(mirrors.field(K, mirror).numpy())
        np.testing.assert_allclose(seen, mirrors.flow(flow, mirror)[0], atol=1e-9)


@pytest.mark.parametrize("tight", [1e-7, 1e-10, 1e-13])
def test_any_accepted_contrast_gives_the_flow_around_impermeable_blobs(tight):
    problem = Problem(cells=(48, 48), wells=(), sides=(1.0, 0.0, None, None), at="cells")
    blobs = gaussian_filter(np.random.default_rng(0).standard_normal((48, 48)), 2) > 0.08
    flow, limit = solver(problem)(np.where(blobs, [[[tight]], [[1e-6]]], 1))[:, 1:]
    assert np.linalg.norm(flow - limit) < 1e-4 * np.linalg.norm(limit)
    assert not flow[1, [0, -1]].any()
