import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import h5py
import numpy as np
import pytest
import torch
import yaml

import glunet
from glunet.app import workers
from glunet.app.cli import main
from glunet.core.problem import Problem
from glunet.core.settings import SolverSettings
from glunet.datagen.fields import geology
from glunet.datagen.fields.prior import Prior
from glunet.datagen.solvers.solver import Solver
from glunet.uq.errorbars.surrogate import uncertain


def velocity_errors(flow, truth):
    return np.sqrt(((flow - truth)[:, 1:] ** 2).sum(axis=(1, 2, 3)) / (truth[:, 1:] ** 2).sum(axis=(1, 2, 3)))


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(command, field, *options):
        if not isinstance(field, Path):
            np.save("K.npy", field)
        assert (
            main([command, str(field) if isinstance(field, Path) else "K.npy", "-o", "out.h5", *map(str, options)]) == 0
        )
        with h5py.File("out.h5") as file:
            return {name: values[:] for name, values in file.items()}

    return run


@pytest.fixture
def known(small_case):
    """K and the flow of the test set that the trained models belong to."""
    with h5py.File(small_case["test"]) as file:
        return file["input"][:], file["output"][:]


def test_help_and_import_load_no_heavy_package():
    code = "import sys; from glunet.app.cli import parser; parser().format_help();"
    code += "print({'torch', 'dolfinx', 'numpy', 'yaml', 'dataclasses'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_solve_and_predict_answer_the_same_problem(run, problem):
    Path("problem.yaml").write_text(yaml.safe_dump(problem.to_config()))
    g = 0.5 * np.random.default_rng(0).standard_normal((3, *problem.grid.field_shape))
    solved = run("solve", g, "--log", "--problem", "problem.yaml")
    np.testing.assert_allclose(solved["input"][:, 0], np.exp(g))
    np.testing.assert_allclose(solved["output"], Solver(problem)(np.exp(g)).output, atol=1e-10)
    np.testing.assert_allclose(glunet.solve(np.exp(g[1]), problem), solved["output"][1], atol=1e-10)
    assert (
        velocity_errors(run("predict", g, "--log", "--problem", "problem.yaml")["output"], solved["output"]).max() < 0.1
    )
    forced = run("predict", g, "--log", "--problem", "problem.yaml", "--tolerance", 0)
    assert forced["solved"].all() and not forced["std"].any()
    np.testing.assert_allclose(forced["upper"], solved["output"], atol=1e-10)


def test_an_output_file_is_a_valid_input_even_per_cell(run):
    first = run("solve", np.random.default_rng(0).lognormal(size=(8, 9)), "--at", "cells")
    np.testing.assert_array_equal(run("solve", Path("out.h5").rename("first.h5"))["output"], first["output"])


def test_workers_give_the_same_flows_in_the_same_order(known):
    K, flow = known
    with workers.solver(Problem(cells=(24, 20)), SolverSettings(), workers=2) as solve:
        outputs = [solve(K[:5, 0]).output, solve(K[5:6, 0]).output]
    np.testing.assert_allclose(np.concatenate(outputs), flow[:6], atol=1e-6)


@pytest.mark.parametrize("model", ["multiscale", "glunet", "densed"])
def test_a_cases_model_writes_intervals_that_hold(run, trained, known, model):
    K, truth = known
    for level in 0.5, 0.9:
        out = run("predict", K, "--model", trained(model)[1], "--tolerance", "inf", "--level", level)
        inside = ((out["lower"] <= truth) & (truth <= out["upper"]))[:, uncertain(Problem(cells=(24, 20)))]
        assert inside.mean() == pytest.approx(level, abs=0.05)
    assert not out["solved"].any() and out["std"].shape == truth.shape
    excess = out["estimated_error"] / velocity_errors(out["output"], truth)
    assert (excess > 1).mean() > 0.9 and np.median(excess) < 3


def test_unfamiliar_fields_and_problems_go_to_the_solver(run, trained, known, capsys):
    K, model = known[0][:4].copy(), trained("multiscale")[1]
    K[2, 0, :, 12] *= 1e-4
    out = run("predict", K, "--model", model, "--tolerance", 0.5)
    assert out["solved"].tolist() == [False, False, True, False]
    assert "unlike the training data: field 2." in capsys.readouterr().out
    np.testing.assert_allclose(out["output"][2], glunet.solve(K[2, 0]), atol=1e-10)
    assert run("predict", K, "--model", model, "--at", "cells")["solved"].all()


def test_the_general_model_on_the_papers_fields(field_settings):
    for terms, limit in (500, 0.01), ("all", 0.02):
        K = np.exp(Prior.build(replace(field_settings, terms=terms), Problem()).draw(7, "unit test", 0, 8))
        result, truth = glunet.predict(K), glunet.solve(K)
        assert not result.solved.any() and velocity_errors(result.output, truth).mean() < limit
        assert 0.9 <= ((result.lower <= truth) & (truth <= result.upper))[:, uncertain(Problem())].mean() <= 0.99


@pytest.mark.parametrize("which", ["general", "multiscale"])
def test_by_default_no_field_comes_back_ten_percent_wrong(trained, which):
    rng, shape = np.random.default_rng(5), (21, 25)
    g = [s * kind(rng, shape) for kind in geology.KINDS.values() for s in (0, 0.5, 2, 4)]
    g += [depth * geology.fault(rng, shape) for depth in (-3, -8, -18, 6, 12)] + [5 * (np.indices(shape).sum(0) % 2)]
    result = glunet.predict(g, log=True, model=None if which == "general" else trained(which)[1])
    assert velocity_errors(result.output, glunet.solve(g, log=True)).max() < 0.1
    assert 0 < result.solved.sum() < len(g)


@pytest.mark.skipif("GLUNET_PUBLIC_DATA" not in os.environ, reason="needs the public fields")
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("PERM_SPE10MODEL1.INC", ["--shape", "20,100"]),
        ("PERMVALUES.DATA", ["--shape", "15,25,24"]),
        ("spe10_layers_84_85_permx.txt", ["--shape", "2,220,60", "--at", "cells"]),
    ],
)
def test_public_fields_come_back_within_ten_percent(run, name, options):
    path = Path(os.environ["GLUNET_PUBLIC_DATA"]).resolve() / name
    assert velocity_errors(run("predict", path, *options)["output"], run("solve", path, *options)["output"]).max() < 0.1


def test_the_torch_module_is_differentiable_and_close_to_the_solver():
    g = torch.tensor(0.5 * geology.gaussian(np.random.default_rng(0), (17, 21)), requires_grad=True)
    flow = glunet.surrogate()(g)
    assert velocity_errors(flow.detach().numpy()[None], glunet.solve(g.detach(), log=True)[None]) < 0.05
    # Multiplying K by e^ε divides p by it, so the gradient sums to −p.
    assert torch.autograd.grad(flow[0, 0, 0], g)[0].sum().item() == pytest.approx(-flow[0, 0, 0].item(), rel=1e-4)


def test_zero_is_an_impermeable_cell(run):
    K = np.random.default_rng(0).lognormal(size=(16, 16))
    K[6:9, 3:12] = 0
    filled = np.where(K > 0, K, 1e-8 * np.median(K[K > 0]))
    flow = run("solve", K, "--at", "cells")["output"][0]
    np.testing.assert_allclose(flow, glunet.solve(filled, at="cells"))
    assert abs(flow[1:, 7:9, 4:12]).max() < 1e-6


def test_a_picture_a_report_and_vtk(run, known):
    run("predict", known[0][:20], "--plot", "flow.png", "--report", "page.html")
    assert Path("flow.png").read_bytes().startswith(b"\x89PNG")
    assert "20 fields of permeability" in Path("page.html").read_text()
    assert main(["predict", "K.npy", "-o", "flow.vti"]) == 0
    assert len(list(Path().glob("flow_00*.vti"))) == 20


def spoilt(where, value):
    K = np.ones((3, 16, 16))
    K[where] = value
    return K


@pytest.mark.parametrize("command", ["solve", "predict"])
@pytest.mark.parametrize(
    ("field", "options", "message"),
    [
        (spoilt(np.s_[2, 3, 5], np.nan), [], "field 2 has nan at row 3, column 5"),
        (spoilt(np.s_[1, 4, 0], -2), [], "field 1 has -2 at row 4, column 0 .* give --log"),
        (spoilt(np.s_[0, 1, 1], np.inf), [], "field 0 has inf at row 1, column 1"),
        (spoilt(np.s_[0, 1, 1], 4000), ["--log"], "leave out --log"),
        (spoilt(np.s_[0, 9, 9], 1e-25), [], "write 0 for impermeable"),
        (spoilt(np.s_[1, :, 8], 0), ["--at", "cells"], r"field 1 .* seal off wells\[0\]"),
        (spoilt(np.s_[1, 15, 15], 0), [], r"field 1 .* in wells\[1\]"),
        (np.ones((2, 3, 16, 16)), [], "holds no fields"),
        (np.ones((700, 700), np.int8), [], "above the limit"),
        (np.ones((16, 16)), ["-o", "K.npy"], "also an input"),
        (np.ones((16, 16)), ["-o", "out.xyz"], "ends in .h5"),
        (np.ones((16, 16)), ["--problem", "absent.yaml"], "absent.yaml: No such file"),
        (np.ones((16, 16)), ["--report", "page.html"], "this is one field"),
    ],
)
def test_bad_input_gets_one_message_and_spoils_nothing(run, command, field, options, message):
    Path("out.h5").write_text("an earlier result")
    with pytest.raises(SystemExit, match=message):
        run(command, field, *options)
    assert Path("out.h5").read_text() == "an earlier result"
    assert {path.name for path in Path().iterdir()} == {"K.npy", "out.h5"}


@pytest.mark.parametrize("model", ["glunet", "multiscale", None])
def test_error_bars_do_not_collapse_on_a_uniform_field(trained, model):
    K = np.ones((1, 21, 25))
    result, truth = glunet.predict(K, model=model and trained(model)[1], tolerance=np.inf), glunet.solve(K)
    assert result.unfamiliar[0] == (model == "glunet")
    assert result.estimated_error[0] > velocity_errors(result.output, truth)[0] / 2


@pytest.mark.parametrize("at", ["nodes", "cells"])
@pytest.mark.parametrize("problem", [None, {"boundaries": {"left": {"pressure": 1}, "right": {"pressure": 0}}}])
def test_a_wall_across_the_domain_spoils_neither_velocity_nor_pressure(problem, at):
    g = np.zeros((9, 40, 48))
    g[:, :, 23] = -np.arange(2, 11)[:, None]
    ours, truth = glunet.predict(g, problem, log=True, at=at).output, glunet.solve(g, problem, log=True, at=at)
    assert velocity_errors(ours, truth).max() < 0.1
    assert ((ours - truth)[:, 0].std(axis=(1, 2)) < 0.1 * truth[:, 0].std(axis=(1, 2))).all()
