import modflow
import numpy as np
import prt
import pytest
import sites
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special
from scipy.ndimage import gaussian_filter

from glunet.core.grid import Mirror
from glunet.core.problem import Problem
from glunet.core.settings import SolverSettings
from glunet.core.solution import Solution
from glunet.datagen.solvers import solver_for
from glunet.io import site
from glunet.uq.answers import particles, pollock
from glunet.uq.answers.arrivals import pooled

POROSITY, THICKNESS = 0.2, 12
LAYER = {"top": 7, "bottom": 7 - THICKNESS, "porosity": POROSITY}
SIZE = 1100, 900
SOLVERS = {"elements": ("auto", 1), "two-point": ("two-point", 1), "two-point, refined": ("two-point", 3)}


class Tracker(particles.Tracker):
    def arrivals(self, solution, points):
        """(n, point, 2): the mean time, and the whole share."""
        return np.moveaxis(pooled(super().arrivals(solution, points)), 0, -1)


def bore(x, y, rate):
    return {"x": x, "y": y, "radius": 0.1, "rate": rate}


def aquifer(cells=(100, 100), at="cells", size=SIZE, **conditions):
    return site.problem({"domain": {"size": size, "cells": cells, "at": at}, "aquifer": LAYER} | conditions)


def rock(problem, std=0.0, seed=0):
    smooth = gaussian_filter(np.random.default_rng(seed).standard_normal(problem.grid.field_shape), 2)
    return 8 * np.exp(std * smooth / smooth.std())[None]


def solved(problem, K, method="auto", refine=1):
    return solver_for(problem, SolverSettings(method, refine=refine))(K)


def areas(problem, shares):
    return np.nansum(shares, axis=(-2, -1), dtype=float) * np.prod(problem.grid.spacing)


def centres(problem):
    """(y, x, 2)"""
    return (np.indices(problem.grid.cell_shape)[::-1].transpose(1, 2, 0) + 0.5) * problem.grid.spacing


AROUND = {side: {"pressure": 20} for side in ("left", "right", "bottom", "top")}


def test_a_lone_well_draws_water_in_the_time_that_empties_the_circle():
    problem = aquifer(wells=[bore(548, 453, -300)], boundaries=AROUND)
    radius, angle = np.array([90, 120, 150, 180, 200]), np.array([0.3, 1.5, 2.4, 4.0, 5.5])
    points = np.column_stack([548 + radius * np.cos(angle), 453 + radius * np.sin(angle)])
    time, share = Tracker(problem, [0]).arrivals(solved(problem, rock(problem)), points)[0].T
    assert (share == 1).all()
    assert_allclose(time, np.pi * POROSITY * THICKNESS * radius**2 / 300, 0.02)


def test_without_recharge_a_zone_holds_the_water_that_is_pumped_in_its_time():
    problem = aquifer(wells=[bore(520, 471, -300)], boundaries=AROUND | {"left": {"pressure": 21}})
    within = np.array([20, 100, 500])
    found = areas(problem, Tracker(problem, [0]).capture(solved(problem, rock(problem, 1)), within))[0, :-1]
    assert_allclose(found, 300 * within / (POROSITY * THICKNESS), 0.02)


def test_a_well_that_recharge_feeds_has_the_zone_that_its_rate_needs():
    problem = aquifer(wells=[bore(420, 371, -60)], recharge=4e-4, boundaries={"right": {"pressure": 20}})
    assert_allclose(
        areas(problem, Tracker(problem, [0]).capture(solved(problem, rock(problem, 1)), [])), 60 / 4e-4, 0.02
    )


def test_far_upstream_the_zone_is_as_wide_as_the_flow_that_the_well_needs():
    problem = aquifer(wells=[bore(804, 417, -200)], boundaries={"left": {"flux": 0.5}, "right": {"pressure": 20}})
    shares = Tracker(problem, [0]).capture(solved(problem, rock(problem)), [])
    assert_allclose(shares[0, 0, :, 0].sum() * problem.grid.spacing[1], 200 / 0.5, 0.02)


def test_the_zone_ends_where_the_well_cancels_the_uniform_flow():
    q, rate, (x, y) = 0.5, 200, (548, 453)
    ends = {"left": ((0, 0), (0, 900)), "right": ((1100, 0), (1100, 900))}
    ends |= {"bottom": ((0, 0), (1100, 0)), "top": ((0, 900), (1100, 900))}
    sides = {side: {"pressure": [20 - q * end[0] / (8 * THICKNESS) for end in pair]} for side, pair in ends.items()}
    problem = aquifer(wells=[bore(x, y, -rate)], boundaries=sides)
    d = np.linspace(20, 200, 1801)
    share = Tracker(problem, [0]).arrivals(solved(problem, rock(problem)), [(x + each, y) for each in d])[0, :, 1]
    assert_allclose(d[share > 0.5].max(), rate / (2 * np.pi * q), 0.02)


def test_the_mean_travel_time_is_the_pore_volume_over_the_flow():
    """A faint well in the last column of cells times the water that gets there."""
    gauge = {"x": [1089, 1100], "y": [0, 900], "rate": -1e-6}
    problem = aquifer(wells=[gauge], boundaries={"left": {"pressure": 21}, "right": {"pressure": 20}})
    solution = solved(problem, rock(problem, 1))
    time = Tracker(problem, [0]).arrivals(solution, [(0, y) for y in np.arange(0.5, 900)])[0, :, 0]
    inflow = solution.flux_x[0, :, 0]
    assert_allclose(np.average(time, weights=inflow.repeat(9)), POROSITY * THICKNESS * 1089 * 900 / inflow.sum(), 0.02)


@pytest.mark.parametrize("seed", [1, 2])
def test_times_are_those_of_modflow(tmp_path, seed):
    shape, rng = (23, 31), np.random.default_rng(seed)
    mfsim, porosity = modflow.random_model(tmp_path, seed, shape), rng.uniform(0.1, 0.35, shape)
    settings, K = site.with_model({"modflow": str(mfsim), "aquifer": {"porosity": porosity}})
    problem = site.problem(settings)
    solution, index = solved(problem, K[None]), np.argmin([well.rate for well in problem.wells])
    points = (centres(problem) + rng.uniform(-0.49, 0.49, (*shape, 2)) * problem.grid.spacing)[problem.arrays.active]
    time, share = Tracker(problem, [index]).arrivals(solution, points)[0].T

    column, row = (np.array(problem.wells[index].centre) // problem.grid.spacing).astype(int)
    stops = ~np.isnan(problem.arrays.fixed_head)
    stops[row, column] = True
    folder = prt.write(mfsim, "paths", porosity, points, stops)
    prt.mf6(folder)
    theirs, rows, columns = prt.ends(folder, shape)
    arrived = (rows == row) & (columns == column)
    assert 50 < arrived.sum() < len(points) - 50
    assert_array_equal(share > 0, arrived)
    assert_allclose(time[arrived], theirs[arrived], rtol=1e-5)


def strip(sides=None, **conditions):
    """A flow of 9 along x, through 11 × 4 cells of 100 × 225."""
    return aquifer((11, 4), boundaries={"left": {"flux": 0.01}} | (sides or {}), **conditions)


def across(column, rate):
    return {"x": [100 * column, 100 * column + 100], "y": [0, 900], "rate": rate}


VOLUME = POROSITY * THICKNESS * 100 * 900  # of a column of the strip


@pytest.mark.parametrize("scale", [1, 1e-13])
def test_a_weak_well_takes_its_share_and_the_rest_goes_on(scale):
    problem = strip({"left": {"flux": 0.01 * scale}}, wells=[across(3, -3 * scale), across(8, -6 * scale)])
    solution = solved(problem, scale * rock(problem))
    first, second, both = (Tracker(problem, w).arrivals(solution, [(50, 300)])[0, 0] for w in ([0], [1], [0, 1]))
    early = 2.5 * VOLUME / 9
    late = early + VOLUME * np.log(9 / 6) / 3 + 4 * VOLUME / 6
    assert_allclose([first, second], np.array([[early / scale, 1 / 3], [late / scale, 2 / 3]]), 1e-7)
    each = particles.Tracker(problem, [0, 1]).arrivals(solution, [(50, 300)])[0, 0]
    assert_allclose(each[each[:, 1] > 0], [first, second])
    assert both[1] == 1
    assert_allclose(both[0], (early + 2 * late) / 3 / scale, 1e-7)
    within = (np.array([0.9, 1.1]) * early + (1 / 3 + 1) * VOLUME / 9) / scale  # with the lag in the wells' cells
    shares = Tracker(problem, [0, 1]).capture(solution, within)[0, :, 1, 0]
    assert shares[0] < shares[1] <= np.float32(1 / 3) and shares[2] == 1


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("stage", [19.9, 20.2])
def test_only_a_gaining_river_takes_a_share(solver, stage):
    method, refine = SOLVERS[solver]
    river = {"name": "brook", "path": [[440, 0], [440, 900]], "stage": stage, "conductance": 0.02}
    problem = strip(wells=[across(8, -2)], rivers=[river], sides={"right": {"pressure": 20}})
    solution = solved(problem, 10 * rock(problem), method, refine)
    leak = solution.budget[0, problem.budget_names.index("brook")]
    assert (leak < -1) if stage < 20 else (leak > 1)
    share = Tracker(problem, [0], SolverSettings(method, refine=refine)).arrivals(solution, [(120, 500)])[0, 0, 1]
    assert_allclose(share, 2 / (9 + max(leak, 0)), 1e-7)


def test_evaporation_takes_a_share():
    recharge = np.zeros((4, 11))
    recharge[:, 2] = -4 / (100 * 900)
    problem = strip(wells=[across(7, -5)], recharge=recharge)
    assert_allclose(Tracker(problem, [0]).arrivals(solved(problem, rock(problem)), [(20, 700)])[0, 0, 1], 5 / 9, 1e-7)


@pytest.mark.parametrize("solver", SOLVERS)
def test_the_zones_of_all_sinks_share_the_recharge(solver):
    method, refine = SOLVERS[solver]
    rates = np.array([4, 95])
    problem = aquifer((44, 30), wells=[bore(707, 433, -rates[0]), bore(935, 517, -rates[1])], recharge=1e-4)
    solution = solved(problem, rock(problem, 0.7), method, refine)
    weak, strong = (
        Tracker(problem, [i], SolverSettings(method, refine=refine)).capture(solution, [])[0, 0] for i in (0, 1)
    )
    assert 0.1 < weak.max() < 0.9
    assert_allclose(1e-4 * areas(problem, np.array([weak, strong])), rates, 0.03)
    weak, strong = (
        Tracker(problem, [i], SolverSettings(method, refine=refine)).arrivals(solution, centres(problem).reshape(-1, 2))
        for i in (0, 1)
    )
    assert_allclose(weak[..., 1] + strong[..., 1], 1, 1e-9)


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("at", ["nodes", "cells"])
@pytest.mark.parametrize(
    "well", [bore(600, 360, -50), bore(611, 360, -50), {"x": [430, 690], "y": [250, 530], "rate": -50}]
)
def test_a_well_that_is_the_only_sink_takes_all(solver, at, well):
    """A bore on a node or a face, and a rectangle: each solver lays them on the cells in its own way."""
    method, refine = SOLVERS[solver]
    problem = aquifer((22, 15), at, wells=[well], boundaries={"left": {"pressure": 20}})
    solution, tracker = (
        solved(problem, rock(problem, 0.7), method, refine),
        Tracker(problem, [0], SolverSettings(method, refine=refine)),
    )
    corners = [(0, 0), (0, 900), (1100, 0), (1100, 900)]
    time, share = tracker.arrivals(solution, [(600, 360), (0, 410), (300, 900), (150, 120), (977, 31), *corners])[0].T
    assert (share == 1).all() and np.isfinite(time).all()
    shares = tracker.capture(solution, [1, 2000, 1e30])[0]
    assert shares.dtype == np.float32 and (shares[2:] == 1).all() and (np.diff(shares, axis=0) >= 0).all()
    assert 0 < shares[0].sum() < shares[1].sum() < shares[2].sum()


@pytest.mark.parametrize("solver", SOLVERS)
def test_a_dry_drain_takes_nothing(solver):
    method, refine = SOLVERS[solver]
    drain = {"name": "ditch", "path": [[0, 340], [1100, 390]], "level": 30, "conductance": 1}
    layer = LAYER | {"top": 25, "unconfined": True}
    problem = aquifer(
        (22, 15), aquifer=layer, wells=[bore(820, 377, -150)], drains=[drain], boundaries={"left": {"pressure": 20}}
    )
    solution = solved(problem, rock(problem, 0.7), method, refine)
    assert (
        Tracker(problem, [0], SolverSettings(method, refine=refine)).arrivals(
            solution, centres(problem).reshape(-1, 2)
        )[..., 1]
        == 1
    ).all()


@pytest.fixture(scope="module")
def everything():
    """The site with all conditions but recharge. Its second field has K = 0 around a pocket, and its third runs dry."""
    problem = sites.problem_of(sites.settings(aquifer={"porosity": 0.25}, recharge=0))
    K = np.array([sites.rock(), sites.rock(), sites.rock()])
    K[1, 6:9, 4:7], K[1, 7, 5], K[2, 3:6, 7:10] = 0, 5, 1e-4
    solution = solved(problem, K, "two-point")
    assert solution.dry.tolist() == [False, False, True]
    return Tracker(problem, [0], SolverSettings("two-point")), solution


def test_there_is_no_answer_without_water(everything):
    tracker, solution = everything
    shares = tracker.capture(solution, [400])
    assert np.isnan(solution.cell_pressure[1, 7, 5])
    assert_array_equal(np.isnan(shares), np.isnan(solution.cell_pressure)[:, None].repeat(2, axis=1))
    # In open rock, in the pocket, on its wall, at the wall's outer corner and face, and outside the outline.
    found = tracker.arrivals(solution, [(400, 170), (275, 300), (250, 300), (350, 360), (350, 300), (690, 430)])
    missing = [[0, 0, 0, 0, 0, 1], [0, 1, 1, 0, 0, 1], [1] * 6]
    assert_array_equal(np.isnan(found), np.array(missing, bool)[..., None].repeat(2, axis=2))
    assert tracker.arrivals(solution, []).shape == (3, 0, 2)


def test_a_point_in_a_corner_of_the_outline_flows_as_its_neighbours():
    outline = [[0, 0], [1100, 0], [1100, 480], [700, 480], [700, 900], [0, 900]]
    domain = {"size": SIZE, "cells": (22, 15), "at": "cells", "outline": outline}
    problem = aquifer(domain=domain, wells=[bore(320, 377, -99)], recharge=1e-4, boundaries={"left": {"pressure": 20}})
    found = Tracker(problem, [0]).arrivals(solved(problem, rock(problem, 0.5)), [(700, 900), (1100, 480), (900, 480)])
    assert np.isfinite(found).all() and (found[..., 1] == 1).all()


def test_a_lake_ends_paths_and_starts_them():
    lake = {"name": "lake", "area": [[400, 0], [600, 0], [600, 900], [400, 900]], "pressure": 20}
    problem = strip(wells=[across(9, -5)], fixed_heads=[lake])
    solution, tracker = solved(problem, rock(problem)), Tracker(problem, [0])
    found = tracker.arrivals(solution, [(100, 300), (400, 300), (500, 300), (600, 300)])[0]
    assert_allclose(found, [[np.inf, 0]] * 3 + [[3 * VOLUME / 5, 1]], rtol=1e-7)
    # Behind the well the water stands still.
    assert_array_equal(tracker.capture(solution, [])[0, 0], [[0] * 6 + [1] * 4 + [0]] * 4)


@pytest.mark.parametrize("mirror", [Mirror(x=True), Mirror(y=True, swap=True)])
def test_a_mirrored_site_has_mirrored_answers(mirror):
    def flipped(values):
        values = values[..., :: -1 if mirror.y else 1, :: -1 if mirror.x else 1]
        return values.swapaxes(-1, -2) if mirror.swap else values

    sides = {"left": {"pressure": 20.4}, "top": {"pressure": 20}}
    plain = {"domain": {"size": SIZE, "cells": (22, 15), "at": "nodes"}, "boundaries": sides}
    plain = Problem.from_config(
        plain | {"wells": [bore(620, 377, -12), {"x": [210, 330], "y": [500, 610], "rate": -5}]}
    )
    problem, other = (site.problem(p.to_config() | {"aquifer": LAYER}) for p in (plain, plain.mirrored(mirror)))
    K, points = rock(problem, 0.7), np.array([(100, 240), (0, 333), (450, 410), (137, 601), (250, 540)])
    images = np.where([mirror.x, mirror.y], SIZE - points, points)[:, :: -1 if mirror.swap else 1]
    solution, image = solved(problem, K), solved(other, flipped(K))
    ours, theirs = Tracker(problem, [0, 1]), Tracker(other, [0, 1])
    assert_allclose(theirs.arrivals(image, images), ours.arrivals(solution, points), rtol=1e-6)
    assert_allclose(theirs.capture(image, [9000]), flipped(ours.capture(solution, [9000])), atol=1e-6)


def test_the_zone_is_followed_where_it_is_narrower_than_a_cell():
    """It comes through a gorge, between two rows of centres."""
    problem = aquifer(
        (44, 15), wells=[bore(937, 570, -1)], boundaries={"left": {"flux": 0.5}, "right": {"pressure": 20}}
    )
    K = rock(problem)
    K[:, :6, :18] = K[:, 9:, :18] = 0
    solution, tracker = solved(problem, K), Tracker(problem, [0])
    assert not tracker.arrivals(solution, centres(problem)[6:9, :15].reshape(-1, 2))[..., 1].any()
    assert_allclose(tracker.capture(solution, [])[0, 0, 6:9, :15].sum(axis=0), 1 / 0.5 / 60, 0.3)


def test_water_in_a_loop_never_arrives():
    problem = strip(wells=[across(8, -9)])
    flux_x, flux_y = np.zeros((1, 4, 12)), np.zeros((1, 5, 11))
    flux_x[0, :, :9] = 9 / 4
    flux_x[0, 1:3, 4] += 500, -500
    flux_y[0, 2, 3:5] = -500, 500
    known = {"flux_x": flux_x, "flux_y": flux_y, "cell_pressure": np.ones((1, 4, 11))}
    solution = Solution(problem, rock(problem), np.empty(0), **known)
    found = Tracker(problem, [0]).arrivals(solution, [(410, 430), (400, 450), (50, 100)])[0]
    assert_allclose(found, [[np.inf, 0], [np.inf, 0], [7.5 * VOLUME / 9, 1]])


def test_a_whole_zone_needs_no_porosity():
    problem = Problem(cells=(16, 12))
    solution, tracker = solved(problem, rock(problem, 0.7)), Tracker(problem, [1])
    assert (tracker.capture(solution, []) == 1).all()


@pytest.mark.parametrize(("limit", "tolerance"), [(3, 1e-10), (9, 1e-6)])
def test_the_series_for_the_logarithm(limit, tolerance):
    r = np.append(np.logspace(-limit, limit, 101), [1, 1 + 1e-15, 1 - 1e-9])
    assert_allclose(list(map(pollock.logrel, r)), 1 / special.exprel(np.log(r)), rtol=tolerance)


@pytest.mark.parametrize(("limit", "tolerance"), [(5, 1e-12), (50, 1e-6)])
def test_the_series_for_the_exponential(limit, tolerance):
    z = np.append(np.linspace(-limit, limit, 101), [0, 1e-15, -1e-9])
    assert_allclose(list(map(pollock.exprel, z)), special.exprel(z), rtol=tolerance)


@pytest.mark.parametrize("cells", [0.3, 6, 16])
def test_a_zone_of_a_few_cells_around_a_bore_on_a_node_has_its_area(cells):
    problem = aquifer((55, 36), "nodes", wells=[bore(600, 400, -50)], boundaries=AROUND)
    shares = Tracker(problem, [0]).capture(
        solved(problem, rock(problem, 0.5)), [cells * 500 * POROSITY * THICKNESS / 50]
    )
    assert shares[0, 0].sum() == pytest.approx(cells, rel=0.03)
