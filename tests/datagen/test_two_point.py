"""MODFLOW's scheme against MODFLOW 6 itself, and its adjoint against finite differences."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import flopy
import modflow
import numpy as np
import pytest
import sites

import glunet
from glunet.core.inactive import Aquifer
from glunet.io.mf6 import model
from glunet.volumes import two_point
from glunet.volumes.two_point import TwoPoint


@pytest.fixture
def freyberg(tmp_path):
    if "GLUNET_PUBLIC_DATA" not in os.environ:
        pytest.skip("needs the public data in GLUNET_PUBLIC_DATA")
    for file in Path(os.environ["GLUNET_PUBLIC_DATA"], "freyberg").iterdir():
        shutil.copyfile(file, tmp_path / file.name)
    return tmp_path / "mfsim.nam"


def assert_agrees(ours, index, theirs):
    np.testing.assert_allclose(ours.cell_pressure[index], theirs.heads, atol=1e-5, rtol=0)
    assert {name: inflow[index] for name, inflow in ours.budget.items()} == pytest.approx(theirs.budget, rel=1e-6)
    inflows = np.array([inflow[index] for inflow in ours.budget.values()])
    assert abs(inflows.sum()) < 1e-9 * inflows.clip(min=0).sum()


def test_freyberg_has_modflows_heads_and_budget(freyberg):
    ours = glunet.simulate(freyberg)
    assert_agrees(ours, 0, modflow.run(freyberg))
    assert list(ours.budget) == [*(f"wel-{i}" for i in range(6)), "recharge", "chd", "riv"]
    assert ours.well_pressure[0, 1] == ours.cell_pressure[0, 40 - 11, 13 - 1]


@pytest.mark.parametrize("seed", range(8))
def test_so_has_a_model_with_every_package(tmp_path, seed):
    path = modflow.random_model(tmp_path, seed, shape=(17, 8) if seed == 7 else None)
    assert_agrees(glunet.simulate(path), 0, modflow.run(path))


def test_other_fields_run_dry_where_modflows_do(freyberg):
    K = model.read(freyberg)[1] * np.exp(0.7 * np.random.default_rng(0).standard_normal((24, 40, 20)))
    ours = glunet.simulate(K, freyberg)
    assert 3 < ours.dry.sum() < 15
    for i, field in enumerate(K):
        values = "\n".join(f"{value:.17g}" for value in np.where(field > 0, field, 1)[::-1].ravel())
        npf = f"BEGIN GRIDDATA\nICELLTYPE\nCONSTANT 1\nK\nINTERNAL\n{values}\nEND GRIDDATA\n"
        freyberg.with_name("freyberg.npf").write_text(npf)
        theirs = modflow.run(freyberg)
        assert ours.dry[i] == theirs.dry
        if not theirs.dry:
            np.testing.assert_allclose(ours.cell_pressure[i], theirs.heads, atol=1e-5, rtol=0)


def split(path, factor):
    """The same model on finer cells, made by FloPy alone."""
    simulation = flopy.mf6.MFSimulation.load(sim_ws=path.parent, verbosity_level=0)
    simulation.simulation_data.float_precision, simulation.simulation_data.float_characters = 16, 24
    gwf = simulation.get_model()
    arrays = gwf.dis.top, gwf.dis.botm, gwf.dis.idomain, gwf.npf.k, gwf.npf.k22, gwf.npf.icelltype
    finer = [array.array.repeat(factor, -1).repeat(factor, -2) for array in arrays]
    rain = gwf.get_package("rain").recharge.get_data(0).repeat(factor, -1).repeat(factor, -2)
    lists = {
        name: gwf.get_package(name).stress_period_data for name in ("chd", "wel", "riv", "ditches", "ghb", "ponds")
    }
    entries = {name: each.get_data(0).repeat(factor**2) for name, each in lists.items()}
    widths = gwf.dis.delr.array[0] / factor, gwf.dis.delc.array[0] / factor
    gwf.dis.nrow, gwf.dis.ncol = finer[0].shape
    gwf.dis.delr, gwf.dis.delc, gwf.ic.strt = *widths, 26.0
    for array, values in zip(arrays, finer, strict=True):
        array.set_data(values)
    gwf.get_package("rain").recharge.set_data({0: rain})
    for name, records in entries.items():
        for i, (_, row, column) in enumerate(records["cellid"]):
            records["cellid"][i] = 0, factor * row + i // factor % factor, factor * column + i % factor
        for total in {"q", "cond"} & set(records.dtype.names):
            records[total] /= factor**2
        lists[name].set_data({0: records})
    simulation.set_sim_path(folder := path.parent / f"split{factor}")
    simulation.write_simulation(silent=True)
    return folder / "mfsim.nam"


def test_finite_elements_and_modflow_agree_as_both_grids_are_refined(tmp_path):
    path, misses = modflow.random_model(tmp_path, 2), []
    for factor in 1, 3, 9:
        heads = modflow.run(split(path, factor)).heads
        means = heads.reshape(len(heads) // factor, factor, -1, factor).mean(axis=(1, 3))
        if factor == 3:
            np.testing.assert_allclose(glunet.simulate(path, refine=3).cell_pressure[0], means, atol=1e-5, rtol=0)
        misses.append(np.nanmax(abs(glunet.simulate(path, method="hybrid", refine=factor).cell_pressure[0] - means)))
    assert misses[2] < misses[1] / 2 < misses[0] / 4
    assert misses[2] < 0.02 * (np.nanmax(heads) - np.nanmin(heads))


@pytest.mark.parametrize("closed", [False, True])
def test_the_adjoint_gives_the_derivative_by_ln_K(closed):
    config = sites.settings(wells=[sites.bore("supply", 412, 171, -250)])
    if closed:
        config = sites.settings("a thickness", boundaries={"left": "no-flow"}, recharge=9 / (700 * 440))
    scheme = TwoPoint(Aquifer.of_problem(sites.problem_of(config)))
    weights, direction = scheme.ringed(np.random.default_rng(1).standard_normal((2, 1, *sites.SHAPE)))
    K = scheme.ringed(sites.rock()[None], 1.0)
    above, below = ((weights * scheme.solve(K * np.exp(step * direction))[0]).sum() for step in (1e-5, -1e-5))
    gradient = scheme.gradient(K, scheme.solve(K)[0], weights)
    assert (gradient * direction).sum() == pytest.approx((above - below) / 2e-5, rel=1e-6)


@pytest.mark.parametrize(("condition", "std"), [("everything", 1), ("a river with a bed", 4), ("an outline", 2)])
def test_wide_grids_iterate_to_the_heads_that_bands_give(condition, std, monkeypatch):
    config, K = sites.settings(condition, wells=[sites.bore("supply", 412, 171, 5)]), sites.rock((44, 56), std=std)
    results = []
    for band in 100, 10:
        monkeypatch.setattr(two_point, "MAX_BAND", band)
        results.append(glunet.simulate(K, config, at="cells", method="two-point"))
    bands, wide = results
    np.testing.assert_allclose(wide.cell_pressure, bands.cell_pressure, atol=1e-7, rtol=0)
    assert wide.budget == pytest.approx(bands.budget, rel=1e-7)
    assert abs(sum(wide.budget.values())) < 1e-9 * max(wide.budget.values())


def test_it_needs_neither_dolfinx_nor_torch(tmp_path):
    code = (
        "import sys, glunet; glunet.simulate(sys.argv[1]);"
        "sys.exit(sorted({'dolfinx', 'basix', 'petsc4py', 'mpi4py', 'torch'} & sys.modules.keys()) or None)"
    )
    subprocess.run([sys.executable, "-c", code, modflow.random_model(tmp_path, 1)], check=True)
