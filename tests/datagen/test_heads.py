"""Heads where people look: on a fixed side, beside a jump in K, at a probe, and in or near a small well."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.ndimage import gaussian_filter

import glunet
from glunet import InputError, Problem, Well
from glunet.core.grid import Mirror
from glunet.core.limits import MAX_WELLS
from glunet.core.settings import FieldSettings, SolverSettings
from glunet.core.solution import Solution
from glunet.datagen.fields.prior import Prior
from glunet.datagen.solvers.medium import Medium
from glunet.datagen.solvers.solver import Solver

CELL = {"boundaries": {"left": {"pressure": 1}, "right": {"pressure": 0}}}
SQUARE = 0.44705  # a square's geometric mean distance from itself, in sides
# From 0 for the tightest rock to 1 for the most permeable.
PATTERNS = {
    "a tenth": lambda rng, shape: rng.random(shape) > 0.1,
    "half": lambda rng, shape: rng.random(shape) > 0.5,
    "uniform": lambda rng, shape: rng.random(shape),
    "blobs": lambda rng, shape: gaussian_filter(rng.standard_normal(shape), 1.2) > 0,
}


def cell(cells, at="nodes"):
    return Problem(cells=cells, sides=(1, 0, None, None), at=at)


def bore(x, y, rate=-1.0, width=0.3):
    return Well((x - width / 2, x + width / 2), (y - width / 2, y + width / 2), rate)


def drawdown(x, y, well, size=1000.0, top=-1):
    """Green's function of a square with 0 on its sides: a strip's in closed form, and images along y.

    With `top` = 1 the top is a wall. In the well itself, it is the mean over the well.
    """
    (a, b), total = well.centre, 0.0
    for m in range(-8, 9):
        for sign, image in (1, b + 2 * m * size), (-1, -b + 2 * m * size):
            across = np.sinh(np.pi * (y - image) / size / 2) ** 2
            near = across + np.sin(np.pi * (x - a) / size / 2) ** 2
            near = np.where(near > 0, near, (np.pi * SQUARE * well.extent[0] / size / 2) ** 2)
            far = across + np.sin(np.pi * (x + a) / size / 2) ** 2
            total = total + sign * (-top) ** abs(m) * np.log(far / near) / (4 * np.pi)
    return total


@settings(max_examples=40)
@given(
    at=st.sampled_from(["nodes", "cells"]),
    pattern=st.sampled_from(list(PATTERNS)),
    digits=st.sampled_from([1, 2, 4, 6, 8, 11, 14]),
    zeros=st.booleans(),
    seed=st.integers(0, 999),
)
def test_random_fields_keep_between_the_sides_and_close_to_a_finer_solve(at, pattern, digits, zeros, seed):
    problem, rng = cell((12, 9), at), np.random.default_rng(seed)
    shape = problem.grid.field_shape
    K = 10.0 ** (digits * (PATTERNS[pattern](rng, shape) - 1.0)) * (rng.random(shape) > 0.05 * zeros)
    flow, factor = Solver(problem).flow(Medium.of(K, problem))
    raw = flow["output"][0]  # before the bounds are imposed
    assert np.nanmin(raw) > -0.005 and np.nanmax(raw) < 1.005

    p = glunet.solve(K, problem)[0]
    assert np.nanmin(p) >= 0 and np.nanmax(p) <= 1
    assert np.nanmin(p[:, 0]) == 1 and np.nanmax(p[:, -1]) == 0
    if digits <= 8:
        finer = glunet.solve(K, problem, refine=max(8, 2 * factor))[0]
        assert np.sqrt(np.nanmean((raw - finer) ** 2)) < 0.02


@pytest.mark.parametrize("where", [np.s_[10:22, 8:17], np.random.default_rng(0).random((33, 33)) < 0.1])
def test_tight_nodes_raise_no_head_beyond_the_sides(where):
    K = np.ones((33, 33))
    K[where] = 1e-8
    raw = Solver(cell((32, 32))).flow(Medium.of(K, cell((32, 32))))[0]["output"][0]
    assert raw.min() > -0.005 and raw.max() < 1.005


def test_a_clogged_side_keeps_its_pressure_and_the_drop_behind_it_is_exact():
    K = np.ones((33, 33))
    K[:, 0] = 1e-3
    solution = Solver(cell((32, 32)))(K[None])

    def resistance(x):  # ln K rises evenly across the first cell
        return (1e3 - 1e3 ** (1 - np.minimum(x, 1))) / np.log(1e3) + np.maximum(x - 1, 0)

    exact = 1 - resistance(np.arange(33)) / resistance(32)
    assert (solution.output[0, 0, :, 0] == 1).all()
    np.testing.assert_allclose(solution.output[0, 0], np.tile(exact, (33, 1)), atol=1e-3)
    assert solution.at([(0.3 / 32, 0.41)])[0, 0, 0] == pytest.approx(1 - resistance(0.3) / resistance(32), abs=1e-3)


def test_a_side_beside_a_well_keeps_its_pressure():
    well = bore(3, 410)
    solution = Solver(Problem((1000, 1000), (62, 62), [well], (50, 50, 50, 50)))(np.ones((1, 63, 63)))
    assert (solution.output[0, 0, :, 0] == 50).all() and solution.at([(0, 411)])[0, 0, 0] == 50
    assert 50 - solution.well_pressure[0, 0] == pytest.approx(drawdown(*well.centre, well), rel=0.005)


@pytest.mark.parametrize("cells", [16, 64, 65, 256])
def test_a_small_well_has_the_same_head_on_every_grid(cells):
    problem = Problem((1000, 1000), (cells, cells), [bore(500, 500)], (0, 0, 0, 0))
    head = glunet.simulate(np.ones(problem.grid.node_shape), problem).well_pressure[0]
    assert -head == pytest.approx(1.32, abs=0.005)
    assert -head == pytest.approx(drawdown(500, 500, bore(500, 500)), rel=0.002)


@given(
    x=st.floats(0.2, 999.8),
    y=st.sampled_from([2.0, 310.0, 500.0, 871.3, 997.0]),
    cells=st.sampled_from([(16, 16), (21, 40), (50, 11)]),
    at=st.sampled_from(["nodes", "cells"]),
)
def test_heads_in_and_near_a_small_well_are_exact_wherever_it_lies(x, y, cells, at):
    well = bore(x, y, rate=-3.0)
    problem = Problem((1000, 1000), cells, [well], (0, 0, 0, None), at)
    K = np.full((1, *problem.grid.field_shape), 1.5)
    solution, deepest = Solver(problem)(K), 2 * drawdown(x, y, well, top=1)
    assert -solution.well_pressure[0, 0] == pytest.approx(deepest, rel=0.015 if min(x, 1000 - x) < 1 else 0.005)
    # A network's flow has only nodes.
    from_nodes = Solution(problem, K, solution.output).well_pressure
    np.testing.assert_allclose(from_nodes, solution.well_pressure, rtol=0.005)

    turns = np.arange(12)
    points = np.clip([x + 1.6**turns * np.cos(turns), y + 1.6**turns * np.sin(turns)], 0, 1000)
    heads = solution.at(list(map(tuple, points.T)))[0, 0]
    np.testing.assert_allclose(-heads, 2 * drawdown(*points, well, top=1), atol=0.005)


def test_wells_in_one_cell_feel_each_other_and_an_idle_one_only_listens():
    wells = bore(410, 320, -1), bore(418, 325, 0.4), bore(412, 318, 0)
    problem = Problem((1000, 1000), (16, 16), wells, (0, 0, 0, 0))
    exact = [sum(source.rate * drawdown(*well.centre, source) for source in wells[:2]) for well in wells]
    np.testing.assert_allclose(glunet.simulate(np.ones((17, 17)), problem).well_pressure, exact, atol=0.003)


@pytest.mark.parametrize("at", ["nodes", "cells"])
@pytest.mark.parametrize("well", [bore(431, 577), Well((300, 520), (577, 577.3), -1.0)], ids=["bore", "trench"])
def test_a_small_well_in_rough_rock_has_the_head_of_a_much_finer_grid(at, well):
    problem = Problem((1000, 1000), (12, 12), [well], (0, 0, None, None), at)
    K = np.random.default_rng(3).lognormal(0, 0.7, (4, *problem.grid.field_shape))
    heads = [Solver(problem, SolverSettings(refine=n))(K).well_pressure for n in (1, 12)]
    np.testing.assert_allclose(*heads, rtol=0.03)


@pytest.mark.parametrize("beyond", [0, 1e-3, 0.2, 1e3])
@pytest.mark.parametrize("distance", [0.5, 2, 5, 40])
def test_a_small_well_beside_a_contact_has_the_head_of_its_image(beyond, distance):
    """The contact halves the square, so the sides' images keep the exact solution."""
    well = bore(410, 500 - distance)
    problem = Problem((1000, 1000), (16, 16), [well], (0, 0, 0, 0), "cells")
    K = np.ones((1, 16, 16))
    K[:, 8:] = beyond
    solution, strength = Solver(problem)(K), (1 - beyond) / (1 + beyond)

    def exact(x, y):
        return -drawdown(x, y, well) - strength * drawdown(x, y, bore(410, 500 + distance))

    assert solution.well_pressure[0, 0] == pytest.approx(exact(*well.centre), rel=0.005)
    points = [(410, 500), (415, 499), (400, 480), (450, 500), (330, 470)]
    np.testing.assert_allclose(solution.at(points)[0, 0], exact(*np.transpose(points)), atol=0.01)


@pytest.mark.parametrize("at", ["nodes", "cells"])
def test_probes_near_a_small_well_in_varied_rock_read_what_idle_wells_do_on_a_finer_grid(at):
    points = [(104, 86), (95, 75), (86, 87), (60, 100)]
    wells = [bore(83, 84), *(bore(*point, rate=0) for point in points)]
    problem = Problem((160, 160), (16, 16), wells, (0, 0, 0, 0), at)
    K = np.exp(Prior.build(FieldSettings(length=16, variance=2), problem.grid).draw(0, "test", 0, 12))
    probes = Solver(problem)(K).at(points)[:, 0]
    errors = probes / Solver(problem, SolverSettings(refine=4))(K).well_pressure[:, 1:] - 1
    assert np.sqrt(np.mean(errors**2, axis=0)).max() < 0.04


def test_a_small_wells_correction_crosses_neither_sand_nor_a_wall():
    problem = Problem((160, 160), (16, 16), [bore(85, 83), bore(112, 83, rate=0)], (0, 0, 0, 0), "cells")
    K = np.ones((2, 16, 16))
    K[0, :, 8] = K[0, :, 10:13] = 1e-6
    K[1, :, 9] = 0
    ours, finer = (Solver(problem, SolverSettings(refine=n))(K) for n in (1, 8))
    np.testing.assert_allclose(ours.output[0, 0, 8, 11:13], finer.output[0, 0, 8, 11:13], rtol=0.02)
    for head in ours.well_pressure[:, 1], ours.at([(112, 83)])[:, 0, 0]:
        np.testing.assert_allclose(head, [finer.well_pressure[0, 1], 0], rtol=0.03, atol=1e-12)
    assert abs(ours.output[1, 0, :, 10:]).max() < 1e-12


def test_a_probe_is_exact_on_a_fixed_side_beside_a_corner_and_behind_a_diagonal_wall():
    corner = Solver(Problem(cells=(8, 8), sides=(1, None, 0, None)))(np.ones((1, 9, 9)))
    assert corner.at([(0, 0.05), (0.05, 0), (0, 0)])[0, 0].tolist() == [1, 0, 0.5]
    parted = Solver(cell((8, 8), "cells"))(np.where(np.eye(8), [[[0]], [[1e-12]]], 1))
    np.testing.assert_allclose(parted.at([(0.31, 0.44), (0.44, 0.31)])[:, 0], [[1, 0]] * 2, atol=1e-9)


@pytest.mark.filterwarnings("error")
def test_an_idle_well_reads_as_much_of_itself_as_lies_in_the_aquifer():
    wells = bore(30, 30), bore(85, 85, rate=0), bore(80, 85, rate=0), bore(79.9, 85, rate=0, width=0.1)
    K = np.ones((16, 16))
    K[8, 8] = 0
    _, inside, on_edge, beside = glunet.simulate(
        K, Problem((160, 160), (16, 16), wells, (0, 0, 0, 0), "cells")
    ).well_pressure
    assert np.isnan(inside) and on_edge == pytest.approx(beside, rel=1e-3)


def test_a_probe_between_nodes_reads_the_point_and_not_a_node():
    problem = Problem(cells=(8, 8), sides=(1, -1, None, None))
    values = Solver(problem)(np.full((1, 9, 9), 3.0)).at([(0.488, 0.3), (0.51, 1.0)])[0]
    np.testing.assert_allclose(values, [[0.024, -0.02], [6, 6], [0, 0]], atol=1e-12)


@pytest.mark.parametrize("turned", [False, True])
def test_a_probe_in_a_layer_reads_that_layers_velocity(turned):
    layers = np.array([3, 0.1, 8, 0, 2])
    K = np.tile(layers[:, None], 6)
    problem, points = cell((6, 5), "cells"), [(0.31, y) for y in (0.05, 0.27, 0.58, 0.7, 0.81, 0.2)]
    if turned:
        K, problem, points = K.T, problem.mirrored(Mirror(swap=True)), [point[::-1] for point in points]
    np.testing.assert_allclose(Solver(problem)(K[None]).at(points)[0, 1 + turned], [*layers, 1.55])


def test_zero_lets_nothing_through():
    K = np.ones((2, 8, 8))
    K[:, :, 4] = 1e-10
    K[1, 4:, 4] = 0
    flow = glunet.simulate(K, CELL, at="cells").flux_x
    np.testing.assert_allclose(flow.sum(axis=1), np.tile([[8e-10], [4e-10]], 9), rtol=1e-6)
    assert not flow[1, 4:, 4:6].any()


@pytest.mark.parametrize("method", ["auto", "saddle"])
def test_a_wall_parts_the_sides_and_a_pocket_has_no_pressure(method):
    K = np.random.default_rng(0).lognormal(size=(9, 12))
    K[:, 3] = K[2:7, 6:11] = 0
    K[3:6, 7:10] = 1
    result = glunet.simulate(K, CELL, at="cells", method=method)
    expected = np.tile(np.r_[1, 1, 1, np.nan, np.zeros(8)], (9, 1))
    expected[2:7, 6:11] = np.nan
    np.testing.assert_allclose(result.cell_pressure, expected, atol=1e-12)
    assert abs(result.flux_x).max() < 1e-12 and np.isnan(result.output[0]).sum() == 4 * 4
    probes = Solution(cell((12, 9), "cells"), K[None], result.output[None]).at([(0.29, 0.5), (0.25, 0.5)])
    np.testing.assert_allclose(probes[0, 0], [np.nan, 1], atol=1e-12)


def test_a_zero_at_a_node_takes_the_cells_that_touch_it():
    on_nodes, per_cell = np.ones((10, 13)), np.ones((9, 12))
    on_nodes[4, 7] = per_cell[3:5, 6:8] = 0
    np.testing.assert_allclose(glunet.solve(on_nodes, CELL), glunet.solve(per_cell, CELL, at="cells"), atol=1e-12)


def test_an_aquifer_cut_out_by_zeros_is_the_smaller_problem():
    wells = Well((0.1, 0.3), (0.1, 0.3), 1.0), bore(0.7, 0.45, width=0.01)
    K = np.pad(np.random.default_rng(0).lognormal(0, 0.5, (12, 14)), [(0, 3), (0, 2)])
    inner = glunet.simulate(K[:12, :14], Problem((1.4, 1.2), (14, 12), wells, at="cells"))
    whole = glunet.simulate(K, Problem((1.6, 1.5), (16, 15), wells, at="cells"))
    np.testing.assert_allclose(whole.output[:, :13, :15], inner.output, atol=1e-9)
    np.testing.assert_allclose(whole.well_pressure, inner.well_pressure, atol=1e-9)


def test_one_zero_costs_no_more_memory_a_node_than_none():
    peaks = []
    for value in 1, 0:
        K = np.ones((161, 161))
        K[80, 80] = value
        tracemalloc.start()
        glunet.solve(K)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 2 * peaks[0]


def test_the_constructor_means_what_the_same_words_mean_in_yaml():
    assert Problem(size=(400, 400)) == Problem.from_config({"domain": {"size": [400, 400]}})
    assert Problem(size=(400, 400)).wells[1] == Well((350, 400), (350, 400), -0.15625)
    assert Problem(sides=(1, 0, None, None)) == Problem.from_config(CELL)
    assert not Problem(sides=(1, 0, None, None)).wells


def test_too_many_wells_are_refused():
    with pytest.raises(InputError, match="wells: 1,001 are above the limit"):
        Problem((1000, 1000), wells=[bore(5, 5)] * (MAX_WELLS + 1), sides=(0, 0, 0, 0))
