"""Real aquifers: the methods against one another, against exact solutions, and against the laws of flow."""

import numpy as np
import pytest
import sites
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import gaussian_filter
from scipy.optimize import brentq

import glunet
from glunet.core.config import merge
from glunet.core.errors import InputError
from glunet.core.settings import SolverSettings
from glunet.core.solution import ARRAYS
from glunet.datagen.solvers import solver_for
from glunet.volumes import iteration

ELEMENTS = "hybrid", "saddle"
METHODS = *ELEMENTS, "two-point"


def simulate(K, config, method, **options):
    return glunet.simulate(K, config, at="cells", method=method, **options)


def assert_closes(solution):
    inflows = solution.budget
    assert (abs(inflows.sum(axis=1)) <= 1e-9 * abs(inflows).sum(axis=1) / 2).all()


def assert_same(ours, reference):
    for name in ARRAYS:
        np.testing.assert_allclose(getattr(ours, name), getattr(reference, name), atol=1e-9, rtol=0, err_msg=name)


@pytest.mark.parametrize("condition", sites.CONDITIONS)
def test_the_fast_elements_equal_the_saddle_point_solve(condition):
    at = "nodes" if list(sites.CONDITIONS).index(condition) % 2 else "cells"
    problem = sites.problem_of(sites.settings(condition), at)
    K = np.array([sites.rock(problem.grid.field_shape, seed, std=0.5) for seed in range(3)])
    K[1, 3, 4] = K[1, 0, -2] = 0  # the second lies in the lake
    reference = solver_for(problem, SolverSettings("saddle"))(K)
    assert not reference.dry.any()
    assert_closes(reference)
    for method in "hybrid", "auto":
        ours = solver_for(problem, SolverSettings(method))(K)
        assert_same(ours, reference)
        assert_closes(ours)


@pytest.mark.parametrize(("degree", "at"), [(1, "nodes"), (2, "nodes"), (3, "cells")])
def test_so_they_do_at_every_degree(degree, at):
    problem = sites.problem_of(sites.settings(), at)
    K = sites.rock(problem.grid.field_shape, std=0.5)[None]
    assert_same(*(solver_for(problem, SolverSettings(method, degree))(K) for method in ELEMENTS))


@pytest.mark.parametrize("condition", sites.CONDITIONS)
def test_finite_volumes_come_to_the_elements_as_the_cells_are_split(condition):
    problem, K = sites.problem_of(sites.settings(condition)), sites.rock(std=0.4)[None]
    elements = solver_for(problem, SolverSettings(refine=9))(K)
    coarse, fine = (solver_for(problem, SolverSettings("two-point", refine=n))(K) for n in (1, 9))
    assert_closes(coarse)
    assert_closes(fine)
    heads = np.nanmax(elements.output[:, 0]) - min(np.nanmin(elements.output[:, 0]), elements.well_pressure.min())
    for read, span in (
        (lambda solution: solution.cell_pressure, heads),
        (lambda solution: solution.output[:, 0], heads),
        (lambda solution: solution.well_pressure, heads),
        (lambda solution: solution.budget, np.ptp(elements.budget)),
    ):
        truth = read(elements)
        misses = [np.sqrt(np.nanmean((read(each) - truth) ** 2)) for each in (coarse, fine)]
        assert misses[1] < 0.01 * span and misses[1] < misses[0] / 2 + 1e-9


@pytest.mark.parametrize("method", METHODS)
def test_dupuits_mound(method):
    """b² runs as a parabola between two rivers, and the water divides where its slope is zero."""
    L, K, N, left, right = 1000, 8, 1e-3, 12, 9
    config = {
        "domain": {"size": [L, 60]},
        "aquifer": {"bottom": 100, "unconfined": True},
        "recharge": N,
        "boundaries": {"left": {"pressure": 100 + left}, "right": {"pressure": 100 + right}},
    }
    result = simulate(np.full((4, 100), K), config, method)
    x = np.linspace(0, L, 101)
    b = np.sqrt(left**2 + (right**2 - left**2) * x / L + N / K * x * (L - x))
    q = K * (left**2 - right**2) / (2 * L) + N * (x - L / 2)
    np.testing.assert_allclose(result.output[0], np.tile(100 + b, (5, 1)), atol=2e-4 if method in ELEMENTS else 2e-3)
    np.testing.assert_allclose(result.output[1, 2, 1:-1], (q / b)[1:-1], atol=2e-5)
    np.testing.assert_allclose([result.budget["left"], result.budget["right"]], [60 * q[0], -60 * q[-1]], rtol=1e-3)
    assert result.budget["recharge"] == pytest.approx(N * L * 60)


def in_a_square(x, y, at, side):
    """The potential of a unit rate in a square whose sides are held at zero: each of its sine modes is exact in y."""
    n = np.arange(1, 200_001) * np.pi / side
    low, high = sorted((y, at[1]))
    along_y = np.exp(n * (low - high)) * np.expm1(-2 * n * low) * np.expm1(-2 * n * (side - high))
    return (np.sin(n * x) * np.sin(n * at[0]) * along_y / (-n * side * np.expm1(-2 * n * side))).sum()


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("aquifer", ["confined", "unconfined", "unconfined near the well", "anisotropic"])
@pytest.mark.parametrize("centred", [True, False])
def test_thiems_well(method, aquifer, centred):
    """Girinskii's potential is linear in the rate: it is b p below a top, and b²/2 below a water table."""
    side, place, radius, K, rate, head = 1000, (437.5, 562.5) if centred else (450, 552), 0.2, 6, -600, 30
    top = {"unconfined": 50, "unconfined near the well": 28.5}.get(aquifer, 20)
    layer = {"top": top, "bottom": 0, "unconfined": "unconfined" in aquifer}
    stretch = 2 if aquifer == "anisotropic" else 1  # which makes the domain a square again
    config = {
        "domain": {"size": [side, side / stretch]},
        "aquifer": layer | {"anisotropy": stretch**-2},
        "boundaries": {name: {"pressure": head} for name in ("left", "right", "bottom", "top")},
        "wells": [{"x": place[0], "y": place[1] / stretch, "radius": radius, "rate": rate}],
    }

    def potential(p):
        wet = min(p, top) if layer["unconfined"] else top
        return wet**2 / 2 + wet * (p - wet)

    def exact(distance):
        fallen = potential(head) + rate * stretch / K * in_a_square(place[0], place[1] + distance, place, side)
        return brentq(lambda p: potential(p) - fallen, 0, head)

    problem = sites.problem_of(config, shape=(40, 40))
    solution = solver_for(problem, SolverSettings(method))(np.full((1, 40, 40), float(K)))
    rtol = 0.002 if method in ELEMENTS else 0.01
    # An ellipse draws as the circle of its mean half-axis does.
    assert head - solution.well_pressure[0, 0] == pytest.approx(head - exact(radius * (1 + stretch) / 2), rel=rtol)
    distances = (3, 20, 110) if centred else (3, 20, 60)
    probes = solution.at([(place[0], (place[1] + r) / stretch) for r in distances])[0, 0]
    np.testing.assert_allclose(
        head - probes, [head - exact(r) for r in distances], rtol=0.005 if method in ELEMENTS else 0.025
    )


@pytest.mark.parametrize("method", METHODS)
def test_a_leaky_aquifers_decay(method):
    """Under a leaky bed, a head dies away over the length √(T / c)."""
    T, c, L = 40, 1e-3, 1000
    rivers = [{"path": [[0, y], [L, y]], "stage": 5, "conductance": 10 * c} for y in (5, 15, 25, 35)]
    config = {"domain": {"size": [L, 40]}, "boundaries": {"left": {"pressure": 7}}, "rivers": rivers}
    result = simulate(np.full((4, 50), T), config, method)
    x, length = np.linspace(0, L, 51), np.sqrt(T / c)
    means = -2 * length * np.diff(np.sinh((L - x) / length)) / (20 * np.cosh(L / length))
    accuracy = 1e-6 if method in ELEMENTS else 3e-3
    np.testing.assert_allclose(result.cell_pressure[2] - 5, means, accuracy)
    assert result.budget["left"] == pytest.approx(40 * 2 * T / length * np.tanh(L / length), rel=accuracy)


@pytest.mark.parametrize("method", METHODS)
def test_a_flux_passes_the_rock_and_a_leaky_side_in_series(method):
    K, thickness = np.array([3, 0.5, 8, 2, 1.0]), np.array([4, 6, 5, 2, 3.0])
    config = {
        "domain": {"size": [30, 50]},
        "aquifer": {"top": np.tile(thickness[:, None], 4), "bottom": 0, "anisotropy": 0.25},
        "boundaries": {"top": {"flux": 0.3}, "bottom": {"pressure": 20, "conductance": 0.1}},
    }
    result = simulate(np.tile(K[:, None], 4), config, method)
    exact = 20 + 0.3 * (1 / 0.1 + np.r_[0, np.cumsum(10 / (0.25 * K * thickness))])
    np.testing.assert_allclose(result.output[0], np.tile(exact[:, None], 5))
    assert result.budget == pytest.approx({"left": 0, "right": 0, "bottom": -9, "top": 9})


@pytest.mark.parametrize("method", METHODS)
def test_sides_that_slope_alike_give_a_plane(method):
    pressures = {"left": [50, 53], "right": [46, 49], "bottom": [50, 46], "top": [53, 49]}
    config = {"domain": {"size": [8, 3]}, "boundaries": {side: {"pressure": p} for side, p in pressures.items()}}
    y, x = np.indices((7, 5))
    np.testing.assert_allclose(simulate(np.ones((6, 4)), config, method).output[0], 50 - x + y / 2)


@pytest.mark.parametrize("method", METHODS)
def test_above_the_water_table_a_river_is_a_fixed_source_and_a_drain_nothing(method):
    """Of the path's 700, the first 100 lie outside the domain, and a half runs along faces."""
    high = {"path": sites.points((-100, 120), (250, 120), (460, 400)), "conductance": 0.002}
    config = sites.settings("recharge", rivers=[high | {"name": "brook", "stage": [73, 72], "bed": [70, 72]}])
    result = simulate(sites.rock(), config, method)
    assert result.budget["brook"] == pytest.approx(0.002 * 600 * 3 * (6 / 7) / 2)
    drained = simulate(sites.rock(), config | {"drains": [high | {"level": 70}]}, method)
    assert drained.budget["drain-0"] == 0
    np.testing.assert_allclose(drained.output, result.output, atol=1e-9)


@pytest.mark.parametrize("method", METHODS)
def test_drains_alone_hold_a_water_table(method):
    config = sites.settings(
        "a water table", recharge=1e-4, boundaries={"left": "no-flow"}, **sites.CONDITIONS["a drain"]
    )
    result = simulate(sites.rock(), config, method)
    assert result.budget["ditch"] == pytest.approx(9 - 1e-4 * 700 * 440, rel=1e-9)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("conductance", [1, 100])
def test_a_drain_near_the_bottom_takes_dupuits_flow_and_nothing_runs_dry(method, conductance):
    drain = {"path": [[5, 0], [5, 40]], "level": 1, "conductance": conductance}
    config = {"domain": {"size": [1000, 40]}, "aquifer": {"bottom": 0, "unconfined": True}, "drains": [drain]}
    result = simulate(np.full((4, 100), 5), config | {"boundaries": {"right": {"pressure": 10}}}, method)
    q = brentq(lambda q: 5 * (10**2 - (1 + q / conductance) ** 2) / (2 * 995) - q, 0, 1)
    assert result.budget["drain-0"] == pytest.approx(-40 * q, rel=5 / 995)  # the grid places it to half a cell
    assert result.cell_pressure.min() > 0.9


@pytest.mark.parametrize("level", [1, 2])
def test_the_elements_do_not_run_dry_behind_such_a_drain(level):
    """Nothing is pumped, so no head can lie below the drain."""
    drain = {"path": [[600, 0], [750, 450], [650, 1000]], "level": level, "conductance": 50}
    config = {"domain": {"size": [1500, 1000]}, "aquifer": {"bottom": 0, "unconfined": True}, "drains": [drain]}
    config["boundaries"] = {"left": {"pressure": 20}}
    K = np.array([sites.rock((10, 15), seed, std=0.5) for seed in range(3)])
    result, reference = simulate(K, config, "auto"), simulate(K, config, "two-point", refine=8)
    assert not result.dry.any()
    np.testing.assert_allclose(result.budget["left"], reference.budget["left"], rtol=50 / 600)  # half a cell again


@pytest.mark.parametrize("method", ELEMENTS)
def test_a_lake_may_be_as_shallow_as_it_likes(method):
    lake = {"area": [[0, 0], [50, 0], [50, 200], [0, 200]], "pressure": 1e-6}
    config = {"domain": {"size": [1000, 200]}, "aquifer": {"bottom": 0, "unconfined": True}, "recharge": 1e-3}
    heads = simulate(np.full((4, 20), 5), config | {"fixed_heads": [lake]}, method).output[0]
    assert heads.max() == pytest.approx(950 * np.sqrt(1e-3 / 5), rel=0.003)


@pytest.mark.parametrize("method", ["auto", "two-point"])
def test_a_water_table_without_a_top_is_one_far_below_its_top(method):
    K = sites.rock()
    K[2, 5] = 0
    config = sites.settings("recharge", aquifer={"bottom": 30, "unconfined": True})
    high = simulate(K, merge(config, {"aquifer": {"top": 100}}), method)
    np.testing.assert_allclose(simulate(K, config, method).output, high.output, atol=1e-9, rtol=0)


def test_a_bore_heeds_the_anisotropy_and_the_thickness_around_it():
    config = {"domain": {"size": [1200, 1200]}, "boundaries": {"left": {"pressure": 0}}}
    K, ratio, thickness = np.full((12, 12), 5.0), np.ones((12, 12)), np.full((12, 12), 20.0)
    ratio[3:10, 3:10], thickness[:, 7:] = 0.1, 2
    patch = config | {"aquifer": {"anisotropy": ratio}, "wells": [{"x": 650, "y": 650, "radius": 0.15, "rate": -1}]}
    reference = simulate(K, patch, "two-point", refine=9).well_pressure
    assert simulate(K, patch, "auto").well_pressure == pytest.approx(reference, rel=0.01)
    config["wells"] = [{"x": 705, "y": 650, "radius": 0.15, "rate": -1}]
    step = simulate(K, config | {"aquifer": {"top": thickness, "bottom": 0}}, "auto")
    assert step.well_pressure == pytest.approx(simulate(K * thickness, config, "auto").well_pressure)


@pytest.mark.parametrize("method", ELEMENTS)
def test_a_lake_holds_the_head_at_its_shore_and_takes_no_recharge(method):
    lake = {"name": "lake", "area": [[70, 0], [100, 0], [100, 40], [70, 40]], "pressure": 3}
    config = {"domain": {"size": [100, 40]}, "fixed_heads": [lake], "recharge": 0.01}
    result = simulate(np.full((4, 10), 5), config, method)
    x = np.arange(5, 100, 10)
    means = 3 + 0.01 * (70**2 - x**2 - 10**2 / 12) / (2 * 5)
    np.testing.assert_allclose(result.cell_pressure, np.tile(np.where(x < 70, means, 3), (4, 1)))
    assert (result.output[0, :, 7:] == 3).all()
    assert (result.budget["recharge"], result.budget["lake"]) == pytest.approx((28, -28))


@pytest.mark.parametrize("method", ["auto", "two-point"])
def test_an_outline_is_rock_with_no_K_and_a_pocket_has_no_pressure(method):
    config, K = sites.settings("an outline"), sites.rock()
    K[7, 0:3] = K[8:, 3] = 0  # which cuts off the north-west corner, and with it the idle well
    config["boundaries"] = {"right": {"pressure": 52}}
    outlined = simulate(np.where(sites.problem_of(config).arrays.active, K, np.nan), config, method)
    del config["domain"]["outline"]
    zeroed = simulate(np.where(np.isnan(outlined.cell_pressure), 0, K), config, method)
    np.testing.assert_allclose(outlined.output, zeroed.output, atol=1e-9)
    assert np.isnan(outlined.cell_pressure[8:, :3]).all() and np.isfinite(outlined.cell_pressure[:7]).all()


@given(seed=st.integers(0, 99), method=st.sampled_from(["hybrid", "two-point"]))
def test_moving_mirroring_and_raising_a_site_changes_nothing(seed, method):
    def moved(places):
        return [[700 - (x - sites.ORIGIN[0]), y - sites.ORIGIN[1]] for x, y in places]

    def raised(entry):
        return {key: np.add(value, 1000) if key in LEVELS else value for key, value in entry.items()}

    LEVELS = "pressure", "stage", "bed", "level", "top", "bottom"
    config, K = sites.settings(wells=[sites.bore("supply", 412, 171, -90)]), sites.rock(seed=seed, std=0.5)
    sides, ((x, y),) = config["boundaries"], moved(sites.points((412, 171)))
    other = {
        "domain": {"size": [700, 440], "outline": moved(config["domain"]["outline"])},
        "aquifer": raised(config["aquifer"] | {name: values[:, ::-1] for name, values in sites.LAYER.items()}),
        "recharge": config["recharge"][:, ::-1],
        "wells": [config["wells"][0] | {"x": x, "y": y}],
        "boundaries": {
            "left": sides["right"],
            "right": raised(sides["left"]),
            "bottom": sides["bottom"],
            "top": raised(sides["top"] | {"pressure": sides["top"]["pressure"][::-1]}),
        },
    }
    for key, place in ("rivers", "path"), ("drains", "path"), ("fixed_heads", "area"):
        other[key] = [raised(each) | {place: moved(each[place])} for each in config[key]]
    ours, theirs = simulate(K, config, method), simulate(K[:, ::-1], other, method)
    np.testing.assert_allclose(theirs.cell_pressure[:, ::-1], ours.cell_pressure + 1000, atol=1e-8, rtol=0)
    np.testing.assert_allclose(theirs.well_pressure, ours.well_pressure + 1000, atol=1e-7, rtol=0)
    np.testing.assert_allclose(theirs.flux_x[:, ::-1], -ours.flux_x, atol=1e-7)


@pytest.mark.parametrize("method", METHODS)
def test_a_field_runs_dry_where_dupuit_says_and_harms_no_other(method):
    """A trench across a strip can draw K b² / 2L for each unit of its length."""
    config = {
        "domain": {"size": [500, 40]},
        "aquifer": {"bottom": -10, "unconfined": True},
        "boundaries": {"left": {"pressure": 0}},
        "wells": [{"x": [480, 500], "y": [0, 40], "rate": -40 * 10**2 / (2 * 490)}],
    }
    K = np.multiply.outer([2, 0.97, 1.06, 0.01], np.ones((4, 100)))
    result = simulate(K, config, method)
    assert result.dry.tolist() == [False, True, False, True]
    for name in "output", "cell_pressure", "flux_x", "well_pressure":
        assert np.isnan(getattr(result, name)[result.dry]).all()
    assert np.isnan(result.budget["left"]).tolist() == result.dry.tolist()
    alone = simulate(K[2], config, method).output
    np.testing.assert_allclose(result.output[2], alone, rtol=0, atol=1e-10 * (method == "saddle"))  # MUMPS keeps pivots


@pytest.mark.parametrize("method", ["hybrid", "two-point"])
def test_a_bore_runs_dry_while_its_cell_is_wet(method):
    sides = {name: {"pressure": 10} for name in ("left", "right", "bottom", "top")}
    most = 10**2 / 2 / in_a_square(437.5, 562.6, (437.5, 562.5), 1000)
    config = {"domain": {"size": [1000, 1000]}, "aquifer": {"bottom": 0, "unconfined": True}, "boundaries": sides}
    config["wells"] = [{"x": 437.5, "y": 562.5, "radius": 0.1, "rate": -most}]
    result = simulate(np.multiply.outer([0.98, 1.02], np.ones((40, 40))), config, method)
    assert result.dry.tolist() == [True, False] and result.cell_pressure[1].min() > 6


@pytest.mark.parametrize("method", ["hybrid", "two-point"])
def test_a_thin_sheet_of_water_on_a_hillside_is_wet(method):
    """Far up a slope i, the water runs with the bed, and so is q / (K i) deep."""
    x = np.arange(2.5, 1000, 5)
    config = {
        "domain": {"size": [1000, 40]},
        "aquifer": {"bottom": np.tile(0.05 * x, (4, 1)), "unconfined": True},
        "boundaries": {"left": {"pressure": 4}, "right": {"flux": 0.25}},
    }
    depth = simulate(np.full((4, 200), 10), config, method).cell_pressure[0] - 0.05 * x
    np.testing.assert_allclose(depth[100:180], 0.25 / (10 * 0.05), rtol=0.02)


@pytest.mark.parametrize("method", ["hybrid", "two-point"])
@pytest.mark.parametrize("seed", range(3))
def test_rain_keeps_rough_hills_wet(method, seed):
    """The bottom rises far above the river, so the water runs off it in sheets and gathers in hollows."""
    bumps = gaussian_filter(np.random.default_rng(seed).standard_normal((18, 24)), 2)
    bottom = 50 * (np.arange(24) / 24 + 0.15 * bumps / bumps.std())
    river = {"path": [[20, 0], [30, 900]], "stage": 25, "conductance": 1}
    config = {"domain": {"size": [1200, 900]}, "aquifer": {"bottom": bottom, "unconfined": True}, "recharge": 2e-4}
    result = simulate(sites.rock((18, 24), seed), config | {"rivers": [river]}, method)
    assert 0 < (result.cell_pressure - bottom).min() < 0.05
    assert result.budget["river-0"] == pytest.approx(-2e-4 * 1200 * 900, rel=1e-9)


@pytest.mark.parametrize("method", ["hybrid", "two-point"])
def test_a_solve_that_does_not_converge_is_an_error(method, monkeypatch):
    monkeypatch.setattr(iteration, "MAX_ITERATIONS", 2)
    with pytest.raises(InputError, match="did not converge"):
        simulate(sites.rock(), sites.settings(), method)


@pytest.mark.parametrize("method", ["auto", "two-point"])
def test_a_closed_aquifer_that_balances_has_a_mean_pressure_of_zero(method):
    config = merge(sites.settings("a thickness"), {"boundaries": {"left": "no-flow"}, "recharge": 9 / (700 * 440)})
    result = simulate(sites.rock(), config, method)
    assert abs(result.cell_pressure.mean()) < 1e-12 and result.cell_pressure[4, 8] == result.cell_pressure.min()
