"""Questions through the API and `glunet solve --report`."""

import re
from pathlib import Path

import browser
import flopy
import modflow
import numpy as np
import pytest
import sites
import yaml
from sites import bore, points

import glunet
from glunet.app import workers
from glunet.app.cli import main
from glunet.core.config import merge
from glunet.core.potential import cell_of
from glunet.io import site as io_site
from glunet.io.mf6 import model

K = np.array([sites.rock(seed=seed, std=0.5) for seed in range(6)])
WELLS = [bore("supply", 412, 171, -60), bore("watch", 150, 300, 0), bore("farm", 260, 90, -25)]
SITE = sites.settings(wells=WELLS, domain={"at": "cells"}, aquifer={"porosity": 0.2})
(UPSTREAM, OUTSIDE, IN_LAKE) = points((150, 300), (690, 430), (680, 30))


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def answer(question, site=SITE, fields=K, **options):
    return glunet.answer(fields, site | {"questions": {"q": question}}, **options)["q"]


def with_rates(*rates):
    return SITE | {"wells": [well | {"rate": rate} for well, rate in zip(WELLS, rates, strict=True)]}


def report(site, fields=K, command="solve"):
    np.save("K.npy", fields)
    Path("site.yaml").write_text(yaml.safe_dump(site, sort_keys=False))
    return main([command, "K.npy", "-o", "out.h5", "--problem", "site.yaml", "--report", "out.html"])


def plain_site(**changes):
    site = sites.settings("a river", wells=WELLS, domain={"at": "cells"}, aquifer={"porosity": 0.2})
    return merge(site, changes)


@pytest.mark.parametrize("method", ["auto", "two-point"])
def test_a_drawdown_is_the_difference_of_two_solves(method):
    on, off, no_farm = (
        glunet.simulate(K, with_rates(*rates), method=method) for rates in ((-60, 0, -25), (0, 0, 0), (-60, 0, 0))
    )
    asked = {
        "all": {"drawdown": "supply"},
        "by farm": {"drawdown": "supply", "by": ["farm"]},
        "node": {"drawdown": points((300, 200))[0], "by": "farm"},
        "head": {"pressure": "watch"},
        "lake": {"inflow": "lake"},
    }
    found = glunet.answer(K, SITE | {"questions": asked}, method=method)
    np.testing.assert_allclose(found["all"], (off.well_pressure - on.well_pressure)[:, 0], rtol=1e-9)
    np.testing.assert_allclose(found["by farm"], (no_farm.well_pressure - on.well_pressure)[:, 0], rtol=1e-9)
    np.testing.assert_allclose(found["node"], (no_farm.output - on.output)[:, 0, 5, 6], rtol=1e-6)
    np.testing.assert_allclose(found["head"], on.well_pressure[:, 1])
    np.testing.assert_allclose(found["lake"], on.budget["lake"])
    assert (found["all"] > found["by farm"]).all() and (found["by farm"] > 0).all()


def test_the_drawdown_beside_a_river_is_that_of_its_image_wells():
    """With its wells off, this aquifer is at rest."""
    site = {"domain": {"size": [4000, 6000], "at": "cells"}, "boundaries": {"left": {"pressure": 1050}}}
    site["wells"] = [{"name": "w", "x": 220, "y": 3020, "radius": 0.2, "rate": -30}]
    fall = [answer({"drawdown": at}, site, np.full((120, 80), 8.0)) for at in ("w", [233, 3041], [400, 2900])]
    # The river's mirror turns a well's sign, and a wall's keeps it.
    i, j, mirror_x, mirror_y = np.meshgrid(np.arange(-400, 401), np.arange(-6, 7), [1, -1], [1, -1])
    x, y, signs = 8000 * i + 220 * mirror_x, 12000 * j + 3020 * mirror_y, mirror_x * (-1.0) ** i
    exact = [-(signs * np.log(np.hypot(x - a, y - b))).sum() for a, b in ((220, 3020.2), (233, 3041), (400, 2900))]
    np.testing.assert_allclose(fall, 30 / (2 * np.pi * 8) * np.array(exact), rtol=0.004)


def test_in_a_closed_domain_all_wells_may_be_off_but_not_one():
    field = np.exp(np.random.default_rng(0).normal(size=(17, 17)))
    assert answer({"drawdown": "well-1"}, {}, field) == pytest.approx(-glunet.simulate(field).well_pressure[1])
    with pytest.raises(glunet.InputError, match=r"questions.q.by: with these wells off.*must balance"):
        answer({"drawdown": "well-1", "by": ["well-1"]}, {}, field)


def test_a_gallery_takes_a_particle_bit_by_bit_as_its_cells_would(capsys):
    site = {"domain": {"size": [900, 600], "at": "cells"}, "aquifer": {"top": 30, "bottom": 0, "porosity": 0.25}}
    site["boundaries"] = {"left": {"pressure": 52}, "right": {"pressure": 50}}
    fields, start = 5 * np.random.default_rng(0).lognormal(0, 0.1, (8, 20, 30)), [255, 285]
    cells = [{"x": [x, x + 30], "y": [270, 300], "rate": -40 / 17} for x in range(300, 810, 30)]
    asked = {str(i): {"travel_time": start, "to": f"well-{i}"} for i in range(17)}
    time, share = np.hstack(list(glunet.answer(fields, site | {"wells": cells, "questions": asked}).values())).T
    site["wells"] = [{"x": [300, 810], "y": [270, 300], "rate": -40}]
    report(site | {"questions": {"q": {"travel_time": start, "to": "well-0", "below": 3000}}}, fields)
    stated = float(re.search(r"within 3,000 is ([\d.]+)%", capsys.readouterr().out)[1])
    assert 40 < stated < 70 and stated == pytest.approx(100 * share[time < 3000].sum() / 8, abs=0.6)


@pytest.mark.parametrize("stage", [50, [50, 49]])
def test_a_drawdown_in_a_closed_part_is_measured_from_its_own_level(stage):
    site = {"domain": {"size": [900, 600], "at": "cells"}}
    site["wells"] = [{"x": x, "y": 290, "radius": 0.1, "rate": rate} for x, rate in ((310, -9), (110, 9))]
    site["rivers"] = [{"path": [[800, 0], [800, 600]], "stage": stage, "conductance": 1}]
    fields = np.full((2, 10, 15), 5.0)
    fields[0, :, 9] = 0
    walled, whole = answer({"drawdown": "well-0"}, site, fields)
    assert walled == pytest.approx(-glunet.simulate(fields[0], site).well_pressure[0]) == pytest.approx(whole, rel=0.2)


def test_a_flow_that_is_exact_has_no_rounding_error():
    site = {"boundaries": {"left": {"pressure": 52}}, "domain": sites.BASE["domain"] | {"at": "cells"}}
    for rate, inflow in (17, 0), (0, 17):
        wells = [bore("a", 412, 171, -17), bore("b", 150, 300, rate)]
        assert (answer({"inflow": "left"}, site | {"wells": wells}) == inflow).all()


@pytest.mark.parametrize("elsewhere", [False, True], ids=["here", "in a worker"])
def test_a_users_function_keeps_its_shapes_on_the_finer_grid(capsys, monkeypatch, elsewhere):
    Path("my.py").write_text("def head(solution, K): return (solution.cell_pressure * K / K)[4, 8]")
    site = plain_site(questions={"q": {"function": "my.py:head"}, "fall": {"drawdown": "farm", "by": "supply"}})
    coarse, fine = (glunet.answer(K, site, refine=n) for n in (1, 2))
    if elsewhere:
        start = workers._worker
        monkeypatch.setattr(workers, "find_spec", lambda name: None)
        monkeypatch.setattr(workers, "_worker", lambda temporary, here: start(temporary, True))
    report(site)
    stated = re.findall(r"; ([+-][\d.]+) on a grid", capsys.readouterr().out)
    expected = [(fine[name] - coarse[name]).mean() for name in coarse]
    assert list(map(float, stated)) == pytest.approx(expected, abs=0.06, rel=0.1)


def test_a_users_function_gets_one_field_and_cannot_spoil_it():
    Path("my.py").write_text(
        "import numpy as np\n"
        "def cost(solution, K):\n"
        "    value = solution.budget['brook'] + solution.well_pressure[0] * np.count_nonzero(K)\n"
        "    solution.well_pressure[:] = K[:] = 0\n"
        "    return value\n"
    )
    found = glunet.answer(K, SITE | {"questions": {"own": {"function": "my.py:cost"}, "p": {"pressure": "supply"}}})
    truth = glunet.simulate(K, SITE)
    active = np.isfinite(truth.cell_pressure[0]).sum()
    np.testing.assert_allclose(found["own"], truth.budget["brook"] + truth.well_pressure[:, 0] * active)
    np.testing.assert_array_equal(found["p"], truth.well_pressure[:, 0])


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("def other(s, K): pass", "my.py has no function cost"),
        ("def cost(s, K):\n    return s.budget['creek']", "my.py, line 2, failed with KeyError: 'creek'"),
        ("def cost(s, K)", "my.py failed with SyntaxError"),
        ("def cost(s, K): pass", "cost gave None"),
        ("def cost(s, K): return K", "cost gave an array of the shape (11, 14)"),
    ],
)
def test_a_fault_in_a_users_function_is_told_in_its_terms(code, message):
    Path("my.py").write_text(code)
    with pytest.raises(glunet.InputError, match=re.escape(f"questions.q.function: {message}")):
        answer({"function": "my.py:cost"}, fields=K[0])


GAP = np.where((sites.ROWS == 3) & (sites.COLUMNS == 4), np.nan, 0.2)


@pytest.mark.parametrize(
    ("question", "site", "message"),
    [
        ({"drawdown": "suply"}, SITE, "q.drawdown: there is no well named suply. Did you mean supply?"),
        ({"drawdown": "supply", "by": ["town"]}, SITE, "q.by: there is no well named town"),
        ({"drawdown": "supply", "by": ["watch"]}, SITE, "q.by: no such well has a rate"),
        ({"capture": "brook"}, SITE, "q.capture: there is no well named brook"),
        ({"capture": "watch"}, SITE, "q.capture: watch does not pump"),
        ({"inflow": "creek"}, SITE, "q.inflow: there is no feature or side named creek"),
        ({"pressure": OUTSIDE}, SITE, "q.pressure: (512690, 5634430) lies outside the aquifer"),
        ({"drawdown": [150, 300]}, SITE, "q.drawdown: (150, 300) lies outside the domain"),
        ({"travel_time": OUTSIDE, "to": "supply"}, SITE, "q.travel_time: (512690, 5634430) lies outside the aquifer"),
        ({"travel_time": IN_LAKE, "to": "supply"}, SITE, "q.travel_time: it lies in a fixed head"),
        ({"travel_time": UPSTREAM}, SITE, "q.to: it is missing"),
        ({"travel_time": UPSTREAM, "to": "town"}, SITE, "q.to: there is no well named town"),
        ({"travel_time": UPSTREAM, "to": "supply"}, sites.settings(), "q: a travel time needs the porosity"),
        ({"capture": "supply", "within": 50}, sites.settings(), "q: a travel time needs the porosity"),
        ({"capture": "supply", "within": 50}, merge(SITE, {"aquifer": {"porosity": GAP}}), "no data at (512225"),
        ({"capture": "supply", "within": [0]}, SITE, "q.within[0]"),
        ({"capture": "supply", "to": "farm"}, SITE, "q.to: a question of the kind capture does not take it"),
        ({"pressure": "supply", "above": 1, "below": 2}, SITE, "q: it has both above and below"),
        ({"pressure": "supply", "inflow": "left"}, SITE, "q: a question has just one of"),
        ({"head": "supply"}, SITE, "q.head: no such setting"),
        ({"pressure": [1, 2, 3]}, SITE, "give a point as [x, y], or the name of a well"),
        ({"function": "my.py:cost"}, SITE, "q.function: there is no file my.py"),
        ({"function": "cost"}, SITE, "give FILE.py:FUNCTION"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_question_is_refused_before_any_solve(question, site, message, monkeypatch):
    monkeypatch.setattr(workers, "solver", lambda *arguments: pytest.fail("it began to solve"))
    with pytest.raises(glunet.InputError, match=re.escape(message)):
        answer(question, site, at="cells")


def test_the_command_writes_nothing_for_a_bad_question():
    with pytest.raises(SystemExit, match="no well named town"):
        report(plain_site(questions={"q": {"capture": "town"}}))
    assert sorted(path.name for path in Path().iterdir()) == ["K.npy", "site.yaml"]


def test_the_command_ends_with_its_answers_and_names_stay_text(capsys):
    well, names = '<b>"a"</b> $x^{ \'', ["<script>alert(1)</script>", "a/b $\\frac", "w" * 100]
    asked = [
        {"drawdown": well, "above": 3},
        {"travel_time": UPSTREAM, "to": well, "below": 900},
        {"capture": well, "within": [50]},
    ]
    wells = [WELLS[0] | {"name": well}]
    site = plain_site(wells=wells, units={"length": "m", "time": "d"}, questions=dict(zip(names, asked, strict=True)))
    assert report(site) == 0
    *_, fall, travel, zone, last = capsys.readouterr().out.splitlines()
    assert last == "Report: out.html" and zone.startswith(f"{names[2]}: The area of the capture zone of {well} is")
    values = glunet.answer(K, site)[names[0]]
    stated = re.search(r"It is ([\d.]+) m on average .*?; ([+-][\d.]+) m on a grid twice as fine", fall)
    finer = glunet.answer(K, site, refine=2)[names[0]]
    assert float(stated[1]) == round(values.mean())
    assert float(stated[2]) == round((finer - values).mean(), 1) != 0

    seen = browser.inspect(Path("out.html"))
    assert not (seen.scrolling or seen.sticking_out or seen.broken or seen.scripts or seen.dialogs)
    assert all(line in seen.text.partition("\nThe site\n")[0] for line in (fall, travel, zone))
    assert "ux at" not in seen.text and "variance" not in seen.text


def test_dry_fields_count_in_each_answer_as_what_they_are(capsys):
    site = {"domain": {"size": [700, 440], "at": "cells"}, "aquifer": {"bottom": 30, "unconfined": True}}
    site |= {"boundaries": {"left": {"pressure": 52}}, "wells": [{"x": 412, "y": 171, "radius": 0.1, "rate": -500}]}
    site["questions"] = {"fall": {"drawdown": "well-0", "above": 1e3}, "in": {"inflow": "left"}}
    site["questions"]["zone"] = {"capture": "well-0"}
    report(site, np.multiply.outer([0.1, 20, 0.2, 30, 25, 22, 40, 21], K[0] / 5))
    fall, inflow, zone, dry = capsys.readouterr().out.splitlines()[-5:-1]
    assert "is above 1,000 is 25%" in fall and "Dry fields count as above any value" in fall
    assert "is 500 on average" in inflow and "over the 6 wet fields" in inflow and "over the 6 wet fields" in zone
    assert "runs dry is 25%" in dry
    report(site, K / 100)
    fall, inflow = capsys.readouterr().out.splitlines()[-5:-3]
    assert "is above 1,000 is 100%" in fall and "is unknown" in inflow


def test_only_a_report_of_solves_answers_questions(capsys):
    assert report(plain_site(questions={"q": {"pressure": "supply"}}), command="predict") == 0
    assert "questions are not answered here" in capsys.readouterr().out


def test_workers_give_the_same_answers(monkeypatch):
    site = plain_site(questions={"fall": {"drawdown": "watch", "by": "farm"}, "zone": {"capture": "farm"}})
    alone = glunet.answer(K, site, method="two-point")
    monkeypatch.setattr(workers, "how_many", lambda *arguments: 2)
    for name, values in glunet.answer(K, site, method="two-point").items():
        np.testing.assert_allclose(values, alone[name], rtol=1e-9)


def test_a_modflow_models_drawdown_is_that_of_modflow_without_its_wells():
    path = modflow.random_model(Path("model"), seed=1)
    own, on = model.read(path), modflow.run(path).heads
    simulation = flopy.mf6.MFSimulation.load(sim_ws="model", verbosity_level=0)
    simulation.get_model().remove_package("wel")
    simulation.set_sim_path("idle")
    simulation.write_simulation(silent=True)
    site, fall = {"modflow": str(path)}, modflow.run(Path("idle/mfsim.nam")).heads - on
    problem = io_site.problem(own[0])
    name = next(name for name in problem.well_names if name.startswith("wel"))
    cell = cell_of(problem.grid, problem.wells[problem.well_names.index(name)])
    assert answer({"drawdown": name}, site, own[1]) == pytest.approx(fall[cell], abs=1e-6)
    with pytest.raises(glunet.InputError, match=r"(?i)2 wells have the name supply\. Give a point"):
        answer({"drawdown": problem.well_names[0]}, site, own[1])
