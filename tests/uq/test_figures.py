"""Maps that can be read, and a page that fits its window."""

from itertools import combinations

import browser
import modflow
import numpy as np
import pytest
import shapely
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.text import Text
from sites import COLUMNS, ORIGIN, ROWS, SHAPE, bore, points, problem_of, settings

from glunet.core.problem import Problem
from glunet.io.site import problem as read_site
from glunet.io.site import with_model
from glunet.uq.report import maps, site
from glunet.uq.report.page import Page

PROBLEM = problem_of(settings(units={"length": "m", "time": "d"}))
HEAD = np.where(PROBLEM.arrays.active, 52 - 0.2 * COLUMNS + 0.05 * ROWS, np.nan)
ASKED = dict(zip(["in-well", "zone", "wetland"], points((412, 171), (412, 171), (250, 380)), strict=True))
MARKS = site.Marks(ASKED, np.c_[points((200, 200), (-20, 100)), [12.345, 2e-5]])
NO_MARKS = site.Marks({}, np.empty((0, 3)))
FLOW = np.random.default_rng(0).normal(size=(3, 12, 15))
AWKWARD = "$\\no$", "_under", "a\\$b <i>", '"it\'s" \\'


def drawn(figure):
    """Its texts as a reader sees them, which must be large enough, inside the figure, and clear of one another."""
    texts = []
    with pytest.MonkeyPatch.context() as patch:  # a figure also holds texts that it does not draw
        patch.setattr(Text, "draw", lambda text, _: texts.append(text))
        FigureCanvasAgg(figure).draw()
    boxes = {text: text.get_window_extent() for text in texts if text.get_visible() and text.get_text()}
    assert figure.bbox.width <= 1152 and min(text.get_fontsize() for text in boxes) * figure.dpi / 72 >= 10.5
    assert not [text for text, box in boxes.items() if figure.bbox.count_contains(box.corners()) < 4]
    assert not [(one, other) for one, other in combinations(boxes, 2) if boxes[one].overlaps(boxes[other])]
    return [text._preprocess_math(text.get_text())[0] for text in boxes]


def legend(figure):
    return {text.get_text() for text in figure.legends[0].get_texts()}


def extends(figure):
    return [image.colorbar.extend for ax in figure.axes for image in ax.images if image.colorbar]


def test_the_overview_names_all_that_is_there_where_it_is():
    figure = site.overview(PROBLEM, HEAD, MARKS)
    names = {"supply", "watch", "brook", "ditch", "lake", "left: 52 to 50", "bottom: outflow 0.005", "in-well,\nzone"}
    assert names | {"wetland", "12.3", "2e-05", "head (m)", "x (m)", "5634200", "51"} <= set(drawn(figure))
    assert {"pumping well", "idle well", "leaky side", "measured K (m/d)", "no aquifer"} <= legend(figure)
    assert "injecting well" not in legend(figure)
    ax = figure.axes[0]
    (well,) = (line for line in ax.lines if line.get_marker() == "v")
    assert well.get_xydata().tolist() == points((412, 171))
    assert ax.bbox.width / ax.viewLim.width == pytest.approx(ax.bbox.height / ax.viewLim.height)
    assert ax.viewLim.contains(*MARKS.measurements[1, :2])


@pytest.mark.parametrize("size", [(1, 1), (9000, 200), (0.002, 0.03)])
def test_domains_of_any_shape_can_be_read(size):
    problem = Problem(size, SHAPE[::-1])
    figure = site.overview(problem, 1e-3 * ROWS, NO_MARKS)
    assert {"well-0", "well-1", "pressure"} <= set(drawn(figure))
    assert legend(figure) == {"pumping well", "injecting well"}
    drawn(site.capture(problem, np.array([ROWS + COLUMNS > 21, ROWS > 2], float), ["soon", "ever"], NO_MARKS))
    drawn(site.moments(problem, {"pressure": np.array([-1e-4 * ROWS, COLUMNS])}))


def test_a_modflow_model_shows_its_packages(tmp_path):
    problem = read_site(with_model({"modflow": str(modflow.random_model(tmp_path, 0))})[0])
    figure = site.overview(problem, np.where(problem.arrays.active, 25.0, np.nan), NO_MARKS)
    assert set(problem.budget_names) - {"recharge"} <= set(drawn(figure))
    assert {"river", "drain", "fixed head", "general head"} <= legend(figure)


def test_of_a_crowd_the_wells_that_matter_are_named():
    rng = np.random.default_rng(0)
    wells = [bore(f"w{i}", *rng.uniform(10, 430, 2), -1 - i) for i in range(200)]
    marks = site.Marks({"asked": (wells[0]["x"], wells[0]["y"])}, rng.uniform(0, 440, (5000, 3)) + np.append(ORIGIN, 0))
    texts = drawn(site.overview(problem_of(settings("a flux", wells=wells)), 50.0 + ROWS, marks))
    assert {"w0", "w199", "asked"} <= set(texts) and len(texts) < 80


def test_a_site_whose_fields_all_ran_dry_has_its_maps():
    dry = np.full((2, *SHAPE), np.nan)
    for figure in site.overview(PROBLEM, dry[0], MARKS), site.capture(PROBLEM, dry, "ab", MARKS):
        assert "supply" in drawn(figure)
    drawn(site.moments(PROBLEM, {"head": dry}))


@pytest.mark.parametrize("bands", [1, 3, 10])
def test_a_small_zone_is_enlarged(bands):
    problem, chance = problem_of(settings(), shape=SHAPE).refined(6), np.ones((bands, 66, 84))
    chance[0] = 0
    chance[0, 24:27, 48:52] = 1
    figure = site.capture(problem, chance, [f"band {i}" for i in range(bands)], MARKS)
    assert {"5% chance", "50% chance", "95% chance", "100%", "supply"} <= set(drawn(figure))
    zoomed, *whole = (shapely.box(*ax.viewLim.extents) for ax in figure.axes[:bands])
    assert zoomed.contains(shapely.MultiPoint(points((400, 160), (433, 180)))) and zoomed.area < 700 * 440 / 20
    assert "enlarged" in figure.axes[0].get_title() and all(view.area > 700 * 440 for view in whole)


def test_the_words_of_users_stay_as_they_are():
    wells = [bore(name, 100 + 100 * i, 200, -1) for i, name in enumerate([*AWKWARD, "x" * 96 + "-end"])]
    problem = problem_of(settings("a flux", wells=wells, units={"length": "$m$", "time": "\\"}))
    texts = drawn(site.overview(problem, HEAD, MARKS))
    assert {*AWKWARD, "head ($m$)", "measured K ($m$/\\)"} <= set(texts) and any(t.endswith("x-end") for t in texts)
    assert set(AWKWARD) <= set(drawn(site.capture(problem, np.ones((4, *SHAPE)), AWKWARD, NO_MARKS)))
    assert set(AWKWARD) <= set(drawn(maps.comparison(FLOW, dict.fromkeys(AWKWARD, FLOW), problem)))
    drawn(maps.flows({name: (np.ones(SHAPE), FLOW) for name in AWKWARD[::2]}, problem, FLOW))


@pytest.mark.parametrize("count", [1, 2, 5])
def test_a_comparison_fits_the_page(count):
    predictions = {f"model {i}": FLOW * (1 + 1e-5 * i) for i in range(count)}
    texts = drawn(maps.comparison(FLOW, predictions, PROBLEM, "variance"))
    assert all(texts.count(name) == texts.count(f"error, {name}") == 3 for name in predictions)


def test_arrows_mark_the_ends_of_a_scale_that_clip():
    tied = np.clip(FLOW[0, 1:, 1:], -1, 1)
    high, low, both = (np.where(ROWS + COLUMNS, tied, 99), np.where(ROWS + COLUMNS, tied, -99), FLOW[0, 1:, 1:])
    figure = site.moments(PROBLEM, {"a": np.array([tied, high]), "b": np.array([low, both])})
    assert extends(figure) == ["neither", "max", "min", "both"]
    sheet = maps.Sheet([[1, 1]], PROBLEM)
    sheet.paint(0, 0, {"": high})
    sheet.paint(0, 1, {"": low}, signed=True)
    assert extends(sheet.figure) == ["max", "min"]


def test_the_spread_is_shown_as_a_standard_deviation():
    variance = np.ones_like(FLOW) * np.array([25, 1, -1])[:, None, None]
    arrays = {"mean": FLOW, "mean_half_width": FLOW, "variance": variance, "variance_half_width": 24 + 0 * FLOW}
    figure = maps.statistics(arrays, PROBLEM)
    assert not any("variance" in text for text in drawn(figure))
    shown = np.reshape([ax.images[0].get_array()[0, 0] for ax in figure.axes if ax.images], (3, 4))
    np.testing.assert_allclose(shown[:, 2:], [[5, (7 - 1) / 2], [1, 5 / 2], [0, 23**0.5 / 2]])


def test_a_page_with_long_names_fits_its_window(tmp_path):
    name, script = "W" * 100, "<script>alert(1)</script>"
    page = Page(name)
    page.heading(name)
    for lead in f"{name}: 12%.", script, "The drawdown at the neighbour is 1.2 m.":
        page.lead(lead)
    page.table([name] * 9, [[name] * 9], name)
    page.table(["question", *["exceedance"] * 8], [[name, *["-1.2345e-05\n(-1.2345e-05 to -1.2345e-05)"] * 8]])
    for columns, letters in (9, 7), (9, 12), (7, 9), (6, 10), (6, 12), (2, 32):
        page.table([""] * columns, [["W" * letters] * columns])
    page.listing(f"name: {name * 3}\npath: {[[512000.5, 5634000.5]] * 30}")
    page.figure("site", site.overview(PROBLEM, HEAD, MARKS), name)
    page.write(tmp_path / "page.html")
    seen = browser.inspect(tmp_path / "page.html")
    assert not (seen.scrolling or seen.sticking_out or seen.broken or seen.scripts or seen.dialogs)
    assert (seen.headings, seen.images, seen.scales) == ([name, name], 1, [1]) and script in seen.text


def test_the_browser_finds_what_is_wrong_with_a_page(tmp_path):
    wide = "<svg xmlns='http://www.w3.org/2000/svg' width='400' height='9'/>"
    (tmp_path / "page.html").write_text(
        f'<pre style="overflow-x: auto">{"x" * 999}</pre><p style="width: 2000px">wide</p><p hidden>unseen</p>'
        f'<img alt="lost" src="lost.png"><img width="100" src="data:image/svg+xml,{wide}"><script>alert("hi")</script>'
    )
    seen = browser.inspect(tmp_path / "page.html")
    assert [each.split(":")[0] for each in seen.scrolling] == ["html", "body", "pre"]
    assert (seen.sticking_out, seen.broken, seen.scales, seen.dialogs) == (["p: wide"], ["lost"], [0.25], ["hi"])
    assert len(seen.scripts) == 1 and "unseen" not in seen.text
