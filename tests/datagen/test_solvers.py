"""The three methods against one another, against exact solutions, and against the laws of flow."""

import itertools

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from numpy.polynomial import legendre
from scipy.ndimage import gaussian_filter

from glunet.core.arrays import mean_at_nodes
from glunet.core.conditions import Well
from glunet.core.problem import Problem
from glunet.core.settings import SolverSettings
from glunet.core.solution import ARRAYS
from glunet.datagen.solvers.cell import CORNERS
from glunet.datagen.solvers.level import Level
from glunet.datagen.solvers.medium import Medium
from glunet.datagen.solvers.recovery import Recovery
from glunet.datagen.solvers.solver import Solver
from glunet.datagen.solvers.stream import StreamSolver
from glunet.model import mirrors

FAST = "stream", "hybrid"


def rough(problem, seed=0, std=1.5):
    return np.exp(std * np.random.default_rng(seed).standard_normal(problem.grid.field_shape))


def unsplit(problem, method, degree=2):
    """From one field to its arrays, on the problem's own grid."""
    level = Level(problem, SolverSettings(method, degree), 1)
    return lambda K: level(Medium.of(K, problem))


def assert_same(ours, reference, atol=1e-9):
    for name in ARRAYS:
        np.testing.assert_allclose(ours[name], reference[name], atol=atol, rtol=0, err_msg=name)


@pytest.fixture(scope="module")
def paper():
    solve = Solver(Problem())
    return lambda K: solve(K[None]).output[0]


def test_reference_values():
    """The reference takes, at each node, the mean of the polynomials of the cells that touch it."""
    elements = StreamSolver(Problem())
    recover = Recovery(elements)

    def solve(K):
        coefficients = elements(medium := Medium.of(K, Problem()))
        flow = recover(coefficients, medium)["output"]
        corners = (elements.cell.pressure(CORNERS) @ coefficients.pressure).reshape(2, 2, 64, 64)
        flow[0] = mean_at_nodes(corners, medium.aquifer.active)
        return flow

    y, x = np.mgrid[:65, :65] / 64
    uniform, wavy = solve(np.ones((65, 65))), solve(np.exp(np.sin(2 * np.pi * x) + 2 * x * y**2))
    for flow, (i, j), expected in [
        (uniform, (0, 0), (0.216718, 0, 0)),
        (uniform, (32, 32), (0, 0.130442, 0.130442)),
        (uniform, (49, 38), (-0.047683, 0.117987, 0.183836)),
        (wavy, (0, 0), (0.130017, 0, 0)),
        (wavy, (49, 38), (-0.042950, 0.119018, 0.086403)),
        (wavy, (16, 48), (0.004803, 0.099726, 0.178598)),
    ]:
        np.testing.assert_allclose(flow[:, j, i], expected, atol=5.1e-7)


def test_the_papers_problem_has_the_pressure_of_its_cosine_series(paper):
    k = np.pi * np.arange(3000)
    x = np.arange(65) / 64
    wells = np.sinc(k / 8 / np.pi) / 8 * np.where(k > 0, 2, 1)  # the series of the first eighth of a side
    parity = (-1.0) ** np.arange(3000)
    source = 10 * (np.outer(wells, wells) - np.outer(parity * wells, parity * wells))
    modes = np.cos(np.outer(x, k))
    exact = modes @ (source / np.maximum(k**2 + k[:, None] ** 2, 1)) @ modes.T
    np.testing.assert_allclose(paper(np.ones((65, 65)))[0], exact, atol=1.1e-4)


@pytest.mark.parametrize("method", FAST)
def test_equals_the_saddle_point_solve_on_the_papers_grid(method):
    K = rough(Problem(), std=1)
    assert_same(unsplit(Problem(), method)(K), unsplit(Problem(), "saddle")(K))


def test_equals_the_saddle_point_solve_for_every_kind_of_side(problem):
    saddle, *fast = (unsplit(problem, method) for method in ("saddle", *FAST))
    for seed in range(3):  # later fields meet reused objects
        K = rough(problem, seed)
        if seed == 1:
            K[-1, 1] = K[0, -3] = 0
        for solve in fast:
            assert_same(solve(K), saddle(K))


@pytest.mark.parametrize("degree", [1, 3])
def test_other_degrees_equal_the_saddle_point_solve(degree):
    problem = Problem((2.0, 1.0), (7, 6), (Well((0.2, 0.9), (0.1, 0.45), -1.0),), (1.0, 0.0, None, None))
    K = rough(problem)
    reference = unsplit(problem, "saddle", degree)(K)
    for method in FAST:
        assert_same(unsplit(problem, method, degree)(K), reference)


@pytest.mark.parametrize("tight", [1e-8, 0])
def test_impermeable_islands_in_rough_rock_lose_no_accuracy(tight):
    problem = Problem(cells=(40, 40), at="cells")
    K = rough(problem, std=3)
    K[10:30, 12:16] = K[20:24, 22:36] = tight * np.median(K)
    ours, saddle = (unsplit(problem, method)(K)["output"] for method in ("auto", "saddle"))
    for channel, reference in zip(ours, saddle, strict=True):
        np.testing.assert_allclose(channel, reference, atol=1e-6 * np.nanmax(abs(reference)), rtol=0)


@pytest.mark.parametrize("method", FAST)
@pytest.mark.parametrize("degree", [1, 2, 3])
def test_every_cell_conserves_mass(problem, degree, method):
    solution = Solver(problem, SolverSettings(method, degree))(rough(problem)[None])
    outflow = np.diff(solution.flux_x[0], axis=1) + np.diff(solution.flux_y[0], axis=0)
    x, y = (np.linspace(0, size, n + 1) for size, n in zip(problem.grid.size, problem.grid.cells, strict=True))
    shares = (np.outer(np.diff(y.clip(*w.y)), np.diff(x.clip(*w.x))) / np.prod(w.extent) for w in problem.wells)
    sources = sum(well.rate * share for well, share in zip(problem.wells, shares, strict=True))
    np.testing.assert_allclose(outflow, sources + 0 * outflow, atol=1e-11)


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
        elements = StreamSolver(problem, degree)
        points, weights = legendre.leggauss(degree + 1)
        along = (np.arange(n)[:, None] + (1 + points) / 2) / n
        moments = legendre.legvander(points, degree - 1).T * weights / (2 * n)
        f = exact(along, along[..., None, None])[2]
        elements.load = np.einsum("jb,ia,ybxa->jiyx", moments, moments, f).reshape(degree**2, -1)
        K, flow, _ = exact(*np.mgrid[: n + 1, : n + 1][::-1] / n)
        medium = Medium.of(K, problem)
        errors.append(abs(Recovery(elements)(elements(medium), medium)["output"] - flow).max(axis=(1, 2)))
    for coarse, fine in itertools.pairwise(errors):
        assert (np.log2(coarse / fine) > degree - 0.15).all()


@pytest.mark.parametrize("method", FAST)
@pytest.mark.parametrize("refine", [1, 3])
def test_layers_in_series_and_in_parallel(method, refine):
    problem = Problem((3.0, 2.0), (6, 5), (), (4.0, 1.0, None, None), "cells")
    across, along = np.array([1, 30, 0.2, 5, 2, 0.7]), np.array([3, 0.1, 8, 1, 2])
    K = np.array([np.tile(across, (5, 1)), np.tile(along[:, None], 6)])
    solution = Solver(problem, SolverSettings(method, refine=refine))(K)

    p, ux, uy = solution.output[0]
    resistance = np.r_[0, np.cumsum(0.5 / across)]
    exact = 4 - 3 * resistance / resistance[-1]
    np.testing.assert_allclose(ux, 3 / resistance[-1])
    np.testing.assert_allclose(p, np.tile(exact, (6, 1)))
    np.testing.assert_allclose(uy, 0, atol=1e-12)
    np.testing.assert_allclose(solution.cell_pressure[0], np.tile((exact[1:] + exact[:-1]) / 2, (5, 1)))
    np.testing.assert_allclose(solution.flux_x[0], np.full((5, 7), 0.4 * 3 / resistance[-1]))

    p, ux, uy = solution.output[1]
    at_nodes = (np.r_[along[0], along] + np.r_[along, along[-1]]) / 2
    np.testing.assert_allclose(ux, np.tile(at_nodes[:, None], 7))
    np.testing.assert_allclose(p, np.tile(np.linspace(4, 1, 7), (6, 1)))
    np.testing.assert_allclose(solution.flux_x[1], np.tile(0.4 * along[:, None], 7))


def test_refining_solves_the_same_rock_on_split_cells(problem):
    log_K = torch.from_numpy(np.log(rough(problem, std=0.5)))[None, None]
    fine = problem.refined(3)
    how = {"mode": "bilinear", "align_corners": True} if problem.grid.at == "nodes" else {"mode": "nearest-exact"}
    reference = Solver(fine)(torch.nn.functional.interpolate(log_K, fine.grid.field_shape, **how)[0].exp().numpy())
    ours = Solver(problem, SolverSettings(refine=3))(log_K[0].exp().numpy())
    channels = 3 if problem.grid.at == "nodes" else 1  # per cell, the velocity at a node is singular
    np.testing.assert_allclose(ours.output[:, :channels], reference.output[:, :channels, ::3, ::3], atol=1e-10)
    np.testing.assert_allclose(ours.well_pressure, reference.well_pressure, atol=1e-10)


def test_per_cell_the_velocity_at_the_nodes_settles_as_the_cells_are_split():
    problem = Problem((2.0, 1.0), (12, 9), sides=(1.0, 0.0, None, None), at="cells")
    coarse, fine, finest = (Solver(problem, SolverSettings(refine=n))(rough(problem, std=1)[None]) for n in (1, 4, 8))
    misses = [np.linalg.norm((each.output - finest.output)[0, 1:]) for each in (coarse, fine)]
    assert misses[1] < misses[0] / 2 and misses[1] < 0.03 * np.linalg.norm(finest.output[0, 1:])


@given(exponent=st.floats(-15, 6), seed=st.integers(0, 99))
def test_scaling_K_scales_only_the_pressure(paper, exponent, seed):
    K, c = rough(Problem(), seed, std=1), 10**exponent
    np.testing.assert_allclose(paper(c * K) * np.array([c, 1, 1])[:, None, None], paper(K), atol=1e-10)


def test_mirroring_the_problem_mirrors_the_solution(problem):
    K = torch.from_numpy(rough(problem))
    solution = Solver(problem)(K[None].numpy())
    for mirror in mirrors.ALL[1::2]:
        seen = Solver(problem.mirrored(mirror))(mirrors.field(K, mirror)[None].numpy())
        np.testing.assert_allclose(seen.output, mirrors.flow(torch.from_numpy(solution.output), mirror), atol=1e-9)
        np.testing.assert_allclose(seen.well_pressure, solution.well_pressure, atol=1e-9)


@pytest.mark.parametrize("tight", [1e-7, 1e-10, 1e-13])
def test_any_accepted_contrast_gives_the_flow_around_impermeable_blobs(tight):
    problem = Problem(cells=(48, 48), wells=(), sides=(1.0, 0.0, None, None), at="cells")
    blobs = gaussian_filter(np.random.default_rng(0).standard_normal((48, 48)), 2) > 0.08
    flow, limit = (unsplit(problem, "auto")(np.where(blobs, K, 1))["output"][1:] for K in (tight, 1e-6))
    assert np.linalg.norm(flow - limit) < 1e-4 * np.linalg.norm(limit)
    assert not flow[1, [0, -1]].any()


@pytest.mark.parametrize("tight", [1e-6, 1e-10, 1e-14])
def test_permeable_islands_in_tight_rock_keep_their_level_and_their_flow(tight):
    problem = Problem(cells=(60, 50), sides=(1.0, 0.0, None, None), at="cells")
    layers = np.ones(60)
    layers[[7, 30, 31, 50]] = tight
    solution = Solver(problem)(np.tile(layers, (1, 50, 1)))
    resistance = np.r_[0, np.cumsum(1 / layers)] / 60
    np.testing.assert_allclose(solution.output[0, 0], np.tile(1 - resistance / resistance[-1], (51, 1)), atol=1e-8)
    np.testing.assert_allclose(solution.output[0, 1], 1 / resistance[-1], rtol=1e-6)
