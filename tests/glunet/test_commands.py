import json
import os
import shutil
import signal
import subprocess
import sys
import time
import tracemalloc
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

import h5py
import meshio
import numpy as np
import psutil
import pytest
import torch
import yaml

import glunet
from glunet.app import system, workers
from glunet.app.cli import main
from glunet.core.problem import Problem
from glunet.core.settings import SolverSettings
from glunet.core.solution import ARRAYS, Solution
from glunet.datagen.fields import geology
from glunet.datagen.fields.prior import Prior
from glunet.datagen.solvers import METHODS
from glunet.datagen.solvers.solver import Solver
from glunet.io import hdf5
from glunet.uq.errorbars.surrogate import off_walls

RELEASE = Path(__file__).parents[1] / "released/0.1.0"
FLOW_CELL = {"domain": {"size": [3, 2]}, "boundaries": {"left": {"pressure": 5}, "right": {"pressure": 2}}}


def velocity_errors(flow, truth):
    return np.sqrt(((flow - truth)[:, 1:] ** 2).sum(axis=(1, 2, 3)) / (truth[:, 1:] ** 2).sum(axis=(1, 2, 3)))


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(command, field, *options):
        if not isinstance(field, Path):
            np.save("K.npy", field)
            field = Path("K.npy")
        assert main([command, str(field), "-o", "out.h5", *map(str, options)]) == 0
        with h5py.File("out.h5") as file:
            names = hdf5.read_problem(file).budget_names
            budget = {"budget": np.column_stack([file["budget"][name] for name in names])} if "budget" in file else {}
            return {name: values[:] for name, values in file.items() if name != "budget"} | budget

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


def test_simulate_gives_the_exact_cell_pressures_and_fluxes_of_layers():
    layers = np.array([1.0, 4.0, 0.5, 2.0])
    result = glunet.simulate(np.tile(layers[:, None], 6), FLOW_CELL, at="cells")
    # The gradient is −1, and cells are 0.5 wide and high.
    np.testing.assert_allclose(result.cell_pressure, np.tile(4.75 - 0.5 * np.arange(6), (4, 1)))
    np.testing.assert_allclose(result.output[0], np.tile(5 - 0.5 * np.arange(7), (5, 1)))
    np.testing.assert_allclose(result.flux_x, np.tile(0.5 * layers[:, None], 7))
    np.testing.assert_allclose(result.flux_y, np.zeros((5, 6)), atol=1e-10)
    assert result.well_pressure.shape == (0,)


@pytest.mark.parametrize("problem", ["closed", "left to right"], indirect=True)
@pytest.mark.parametrize("count", [1, 2])
def test_the_file_and_simulate_hold_the_solvers_arrays(run, monkeypatch, problem, count):
    K = np.random.default_rng(0).lognormal(size=(3, *problem.grid.field_shape))
    truth, result = (
        Solver(problem, SolverSettings(degree=1, refine=2))(K),
        glunet.simulate(K, problem, degree=1, refine=2),
    )
    monkeypatch.setattr(workers, "how_many", lambda *_: count)
    Path("problem.yaml").write_text(yaml.safe_dump(problem.to_config()))
    written = run("solve", K, "--problem", "problem.yaml", "--degree", 1, "--refine", 2)
    assert set(written) == {"input", *ARRAYS} and written["well_pressure"].shape == (3, len(problem.wells))
    result = replace(result, budget=np.column_stack(list(result.budget.values())))
    for name in ARRAYS:
        np.testing.assert_allclose(written[name], getattr(truth, name), atol=1e-10, strict=True)
        np.testing.assert_allclose(getattr(result, name), getattr(truth, name), atol=1e-10, strict=True)
    with h5py.File("out.h5") as file:
        assert json.loads(file.attrs["settings"]).items() >= {"method": "auto", "degree": 1, "refine": 2}.items()


@pytest.mark.parametrize("method", METHODS)
def test_each_solver_can_be_named(run, method):
    K = np.random.default_rng(0).lognormal(size=(6, 7))
    reference = glunet.solve(K, method=method if method == "two-point" else "auto")
    np.testing.assert_allclose(run("solve", K, "--solver", method)["output"][0], reference, atol=1e-8)


def test_solve_holds_only_the_output_of_a_stack(monkeypatch):
    def solve(K):
        return Solution(problem, K, np.zeros((len(K), 3, 65, 65)))

    problem, K = Problem(), np.ones((600, 65, 65))
    monkeypatch.setattr(workers, "solver", lambda *_: nullcontext(solve))
    tracemalloc.start()
    try:
        size = glunet.solve(K).nbytes
        assert tracemalloc.get_traced_memory()[1] < 1.4 * size  # the other arrays would double it
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("function", "options", "message"),
    [
        *[
            ("solve", {"refine": bad}, "refine: .* whole number")
            for bad in (0, -1, 1.5, "2", None, True, np.nan, np.inf)
        ],
        ("simulate", {"refine": 41}, "Give 40 at most"),
        ("solve", {"method": "lu"}, "method: .* auto, stream, hybrid, saddle"),
        ("simulate", {"method": ["stream"]}, "method: "),
        ("solve", {"degree": 4}, "degree: "),
        ("solve", {"degree": "2"}, "degree: "),
        ("solve", {"at": "faces"}, "at: "),
        ("solve", {"log": "no"}, "log: "),
        ("solve", {"problem": 3}, "problem: "),
        ("predict", {"tolerance": "inf"}, "tolerance"),
        ("predict", {"level": None}, "level"),
        ("predict", {"model": 3}, "model: "),
        ("predict", {"device": "tpu"}, "device: "),
        ("predict", {"device": ["cpu"]}, "device: "),
    ],
)
def test_bad_arguments_are_refused_before_any_work(monkeypatch, function, options, message):
    monkeypatch.delattr(workers, "solver")
    with pytest.raises(glunet.InputError, match=message):
        getattr(glunet, function)(np.ones((17, 17)), **options)


def test_the_number_of_workers_allows_for_the_refinement(monkeypatch):
    monkeypatch.setattr(system, "cores", lambda: 16)
    counts = [workers.how_many(Problem(), SolverSettings(refine=refine), 100) for refine in (1, 4, 10)]
    assert counts == [1, 8, 2]  # too little work to share; enough; too large for more to fit in memory


def solve_in_workers_with(monkeypatch, code):
    """The command, with workers in which `code` defines the solver."""
    start = workers.START.replace(
        "serve()", f"import glunet.app.workers as w\n{code}\nw._local_solver = solver\nserve()"
    )
    monkeypatch.setattr(workers, "START", start)
    monkeypatch.setattr(workers, "how_many", lambda *_: 2)


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("def solver(*_): raise w.InputError('wells[0]: no way.')", r"^glunet: wells\[0\]: no way.$"),
        ("def fail(K): raise w.InputError('K ≤ 0.')\nsolver = lambda *_: fail", "^glunet: K ≤ 0.$"),
        ("solver = lambda *_: w.os._exit(9)", "^glunet: The solver stopped"),
    ],
)
def test_a_fault_in_a_worker_is_one_message(run, monkeypatch, capfd, code, message):
    solve_in_workers_with(monkeypatch, code)
    before = psutil.Process().children()
    with pytest.raises(SystemExit, match=message):
        run("solve", np.ones((8, 65, 65)))
    out, err = capfd.readouterr()
    assert out.startswith("K.npy: 8 fields") and out.count("\n") == 1
    assert not err and psutil.Process().children() == before
    assert [path.name for path in Path().iterdir()] == ["K.npy"]


@pytest.mark.parametrize("moment", ["*.lock", "*.partial"], ids=["while workers start", "while they solve"])
def test_ctrl_c_gives_one_line_and_leaves_nothing(tmp_path, moment):
    np.save(tmp_path / "K.npy", np.ones((4000, 33, 33), np.int8))
    code = "import signal, sys; from glunet.app import cli, system; system.cores = lambda: 2;"
    code += "signal.signal(signal.SIGINT, signal.default_int_handler); sys.exit(cli.main())"
    argv = [sys.executable, "-c", code, "solve", "K.npy", "-o", "out.h5"]
    variables = os.environ | {"TMPDIR": str(tmp_path), "TQDM_DISABLE": "1"}
    with psutil.Popen(argv, cwd=tmp_path, env=variables, stderr=subprocess.PIPE, start_new_session=True) as command:
        least = 100_000 if moment == "*.partial" else 0
        while len(command.children()) < 2 or not any(file.stat().st_size >= least for file in tmp_path.glob(moment)):
            assert command.poll() is None
            time.sleep(0.02)
        children = command.children()
        os.killpg(command.pid, signal.SIGINT)  # as a terminal does
        assert command.stderr.read() == b"glunet: interrupted.\n"
    assert command.returncode == 130 and not any(child.is_running() for child in children)
    assert [path.name for path in tmp_path.iterdir()] == ["K.npy"]


def test_two_commands_with_one_output_both_finish(run, monkeypatch):
    K = np.random.default_rng(0).lognormal(size=(2, 6, 7))
    expected = glunet.solve(K)
    np.save("other.npy", K[0])

    def start_after_a_rival(*arguments):
        monkeypatch.setattr(workers, "solver", start)
        assert len(run("solve", Path("other.npy"))["output"]) == 1
        return start(*arguments)

    start = workers.solver
    monkeypatch.setattr(workers, "solver", start_after_a_rival)
    np.testing.assert_allclose(run("solve", K)["output"], expected, atol=1e-10)
    assert {path.name for path in Path().iterdir()} == {"K.npy", "other.npy", "out.h5"}


def foreign(**attributes):
    with h5py.File("out.h5", "w") as file:
        file["input"] = file["output"] = np.ones((1, 3, 8, 8))
        file.attrs.update(attributes)


NOT_OUTPUTS = {
    "another program's": foreign,
    "with attributes of the same names": lambda: foreign(format_version="2.1", settings=3),
    "with other settings": lambda: foreign(format_version=1, settings="[]"),
    "a data set": lambda: shutil.copyfile(RELEASE / "test.h5", "out.h5"),
    "a case's maps": lambda: shutil.copyfile(RELEASE / "monte_carlo.h5", "out.h5"),
    "truncated": lambda: Path("out.h5").write_bytes((RELEASE / "solve.h5").read_bytes()[:3000]),
    "text": lambda: Path("out.h5").write_text("notes"),
}


@pytest.mark.parametrize("command", ["solve", "predict"])
@pytest.mark.parametrize("kind", NOT_OUTPUTS)
def test_a_file_that_is_no_earlier_output_is_not_overwritten(run, monkeypatch, command, kind):
    monkeypatch.delattr(workers, "solver")
    NOT_OUTPUTS[kind]()
    content = Path("out.h5").read_bytes()
    with pytest.raises(SystemExit, match=r"out\.h5 exists, .* delete it"):
        run(command, np.ones((8, 8)))
    assert Path("out.h5").read_bytes() == content
    assert {path.name for path in Path().iterdir()} == {"K.npy", "out.h5"}


@pytest.mark.parametrize("earlier", ["solve.h5", "predict-general.h5", None])
def test_an_earlier_output_or_an_empty_file_is_overwritten(run, earlier):
    Path("out.h5").write_bytes((RELEASE / earlier).read_bytes() if earlier else b"")
    assert run("solve", np.ones((6, 7)))["input"].shape == (1, 1, 6, 7)


def test_a_vtk_series_does_not_overwrite_an_input(run):
    Path("flow_0001.vti").write_text(yaml.safe_dump(FLOW_CELL))
    with pytest.raises(SystemExit, match=r"flow_0001\.vti exists"):
        run("solve", np.ones((2, 8, 8)), "--problem", "flow_0001.vti", "-o", "flow.vti")
    assert yaml.safe_load(Path("flow_0001.vti").read_text()) == FLOW_CELL


ELSEWHERE = """
import os, sys, torch, scipy.linalg, matplotlib.figure  # these need the system that they were built for
sys.platform = sys.argv[1]
sys.modules.update(fcntl=None, resource=None, dolfinx=None)
del os.sched_getaffinity, os.killpg
from glunet.app.cli import main
for line in sys.argv[2:]:
    try:
        main(line.split())
    except SystemExit as error:
        print(error)
"""


@pytest.mark.parametrize(("platform", "remedy"), [("darwin", "Linux container"), ("win32", "WSL")])
def test_off_linux_predict_works_and_the_rest_says_what_it_needs(tmp_path, platform, remedy):
    np.save(tmp_path / "K.npy", np.ones((2, 33, 33)))
    lines = ["run results/quick", "solve K.npy -o no.h5", "predict K.npy -o no.h5 --tolerance 0"]
    lines += ["predict K.npy -o out.h5 --plot out.png", "predict K.npy -o out.vti"]
    argv = [sys.executable, "-c", ELSEWHERE, platform, *lines]
    printed = subprocess.check_output(argv, cwd=tmp_path, text=True).splitlines()
    said = [line for line in printed if not line.startswith("K.npy: 2 fields of K on")]
    assert all("runs only on Linux" in line and remedy in line for line in said[:3]) and len(said) == 5
    assert {path.name for path in tmp_path.iterdir()} == {"K.npy", "out.h5", "out.png", "out_0000.vti", "out_0001.vti"}


def test_a_reader_of_the_first_line_alone_gets_the_output_and_no_traceback(tmp_path):
    np.save(tmp_path / "K.npy", np.ones((9, 9)))
    run = subprocess.run("glunet solve K.npy -o out.h5 | head -1", shell=True, cwd=tmp_path, capture_output=True)
    assert run.stdout.startswith(b"K.npy: 1 field") and not run.stderr and (tmp_path / "out.h5").exists()


def test_with_a_tolerance_the_networks_pressure_keeps_to_the_sides_and_their_range():
    K = np.random.default_rng(1).lognormal(0, 0.5, (2, 25, 33))
    raw, kept = (glunet.predict(K, FLOW_CELL, tolerance=tolerance, level=0.999) for tolerance in (np.inf, 1e9))
    assert not kept.solved.any()
    assert raw.upper[:, 0].max() > 5 and raw.lower[:, 0].min() < 2 and raw.std[:, 0, :, 0].all()
    for name in "output", "lower", "upper":
        expected = getattr(raw, name).copy()
        expected[:, 0] = expected[:, 0].clip(2, 5)
        expected[:, 0, :, 0], expected[:, 0, :, -1] = 5, 2
        np.testing.assert_array_equal(getattr(kept, name), expected)
    raw.std[:, 0, :, [0, -1]] = 0
    np.testing.assert_array_equal(kept.std, raw.std)


@pytest.mark.parametrize("model", ["multiscale", "glunet", "densed"])
def test_a_cases_model_writes_intervals_that_hold(run, trained, known, model):
    K, truth = known
    for level in 0.5, 0.9:
        out = run("predict", K, "--model", trained(model)[1], "--tolerance", "inf", "--level", level)
        inside = ((out["lower"] <= truth) & (truth <= out["upper"]))[:, off_walls(Problem(cells=(24, 20)))]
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
        K = np.exp(Prior.build(replace(field_settings, terms=terms), Problem().grid).draw(7, "unit test", 0, 8))
        result, truth = glunet.predict(K), glunet.solve(K)
        assert not result.solved.any() and velocity_errors(result.output, truth).mean() < limit
        assert 0.9 <= ((result.lower <= truth) & (truth <= result.upper))[:, off_walls(Problem())].mean() <= 0.99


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
    solved = run("solve", K, "--at", "cells")
    flow, no_aquifer = solved["output"][0], np.zeros((17, 17), bool)
    no_aquifer[7:9, 4:12] = True
    np.testing.assert_array_equal(solved["input"][0, 0], K)
    np.testing.assert_array_equal(np.isnan(flow[0]), no_aquifer)
    np.testing.assert_array_equal(np.isnan(solved["cell_pressure"][0]), K == 0)
    assert not flow[1:, no_aquifer].any()
    # Very tight rock lets the same water pass.
    tight = glunet.simulate(np.where(K > 0, K, 1e-10), at="cells")
    for name in "flux_x", "flux_y":
        np.testing.assert_allclose(solved[name][0], getattr(tight, name), atol=1e-8)


@pytest.mark.parametrize("command", ["solve", "predict"])
@pytest.mark.parametrize("at", ["nodes", "cells"])
def test_impermeable_rock_passes_through_every_output_and_back_in(run, command, at):
    K = np.random.default_rng(0).lognormal(sigma=0.5, size=(16, 18))
    K[6:9, 3:12] = 0
    first = run(command, K, "--at", at, "--plot", "flow.png")
    assert np.isnan(first["output"][0, 0, 7, 5]) and Path("flow.png").read_bytes().startswith(b"\x89PNG")
    assert main([command, "out.h5", "-o", "flow.vtu"]) == 0
    np.testing.assert_allclose(meshio.read("flow.vtu").point_data["p"], first["output"][0, 0].ravel(), atol=1e-10)


def test_predict_stays_on_the_cpu_unless_told_and_refuses_a_gpu_that_is_not_there(run, monkeypatch):
    K, model = np.ones((16, 16)), shutil.copy(RELEASE / "general.safetensors", "not-yet-loaded.safetensors")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(SystemExit, match="no usable GPU"):
        run("predict", K, "--model", model, "--device", "cuda")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    assert np.isfinite(run("predict", K, "--model", model, "--tolerance", "inf")["output"]).all()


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
