"""The wheel, the environments, and ./run."""

import os
import shutil
import subprocess
import sys
import time
import tomllib
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import h5py
import modflow
import numpy as np
import pytest
import yaml
from packaging.requirements import Requirement
from packaging.version import Version

from glunet.app import environments

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """The wheel, built from the source distribution and unpacked."""
    folder = tmp_path_factory.mktemp("wheel")
    subprocess.run([sys.executable, "-m", "build", "--no-isolation", "--outdir", folder, ROOT], check=True, cwd=folder)
    with zipfile.ZipFile(*folder.glob("*.whl")) as wheel:
        wheel.extractall(folder / "site")
    return folder / "site"


def files(package):
    walk = package.walk(follow_symlinks=True)
    return {(at / name).relative_to(package) for at, _, names in walk for name in names if at.name != "__pycache__"}


def test_the_wheel_holds_the_whole_package_and_nothing_beside_it(installed):
    assert [path.name for path in installed.iterdir() if path.suffix != ".dist-info"] == ["glunet"]
    assert files(installed / "glunet") == files(ROOT / "glunet") > {Path("Snakefile"), Path("envs/fem.yaml")}


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ([], "--cores all"),
        (["-c1"], "GLUNET_RANKS=1 "),
        (["--profile", "slurm"], "glunet/profiles/slurm"),
        (["--profile=profiles/slurm"], "glunet/profiles/slurm"),
    ],
)
def test_the_installed_command_runs_its_own_workflow_in_any_folder(installed, tmp_path, options, expected):
    (tmp_path / "yaml.py").write_text("raise ImportError('a file of the user')")
    argv = [Path(sys.executable).with_name("glunet"), "run", "results/quick/data", "-np", *options]
    variables = os.environ | {"PYTHONPATH": str(installed), "GLUNET_CACHE": str(tmp_path / "cache")}
    run = subprocess.run(argv, cwd=tmp_path, env=variables, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    assert run.returncode == 0, run.stdout
    assert expected in run.stdout and str(installed / "glunet/entry.py") in run.stdout
    assert ("--cores all" in run.stdout) == (not options)
    assert (tmp_path / "cache/rules").is_dir()


def test_a_modflow_model_is_solved_with_only_what_pip_brings(installed, tmp_path):
    """Any import of what the wheel does not require fails, and an environment has nowhere to be built."""
    code = (
        "import sys; sys.modules.update(dict.fromkeys(['dolfinx', 'basix', 'ufl', 'petsc4py', 'mpi4py', 'snakemake']));"
        "from glunet.app.cli import main; sys.exit(main())"
    )
    path = modflow.random_model(tmp_path, seed=1)
    variables = {"PYTHONPATH": str(installed), "GLUNET_CACHE": os.devnull}
    subprocess.run([sys.executable, "-c", code, "solve", path, "-o", "out.h5"], cwd=tmp_path, env=variables, check=True)
    with h5py.File(tmp_path / "out.h5") as file:
        np.testing.assert_allclose(file["cell_pressure"][0], modflow.run(path).heads, atol=1e-5, rtol=0)
    assert {"flopy", "pyogrio", "shapely"} <= floors().keys()


def pins(name):
    entries = yaml.safe_load((ROOT / f"envs/{name}.yaml").read_text())["dependencies"]
    return {pin for entry in entries for pin in (entry["pip"] if isinstance(entry, dict) else [entry])}


@pytest.mark.parametrize("name", ["kle", "fem", "train", "uq", "workflow"])
def test_the_tests_run_with_the_versions_that_the_rules_run_with(name):
    assert pins(name) - pins("dev") <= {"libblas=*=*openblas"}  # torch brings MKL


def test_the_solvers_environment_is_built_without_conda_and_can_compile(monkeypatch):
    monkeypatch.setenv("GLUNET_CACHE", str(ROOT / ".snakemake/cache"))
    script = "import sys, basix.ufl, dolfinx.fem, dolfinx.mesh as m, mpi4py.MPI as MPI, ufl; print(sys.prefix);"
    script += "dx = ufl.dx(m.create_unit_interval(MPI.COMM_SELF, 1));"
    script += "import tempfile; dolfinx.fem.form(1 * dx, jit_options={'cache_dir': tempfile.mkdtemp()})"
    argv, variables = environments.command("fem", ["python", "-c", script])
    assert subprocess.check_output(argv, env=variables, text=True).strip() == str(environments.prefix("fem"))


def test_an_interrupted_build_starts_afresh_and_rival_builds_take_turns(tmp_path, monkeypatch):
    monkeypatch.setenv("GLUNET_CACHE", str(tmp_path))
    builds = []

    def build(spec, folder):
        folder.mkdir()
        builds.append(spec)
        if len(builds) == 1:
            raise KeyboardInterrupt
        time.sleep(0.2)

    monkeypatch.setattr(environments, "build", build)
    with pytest.raises(KeyboardInterrupt):
        environments.prefix("fem")
    with ThreadPoolExecutor() as pool:
        assert len(set(pool.map(environments.prefix, ["fem"] * 4))) == 1
    assert len(builds) == 2


def test_run_builds_once_and_again_after_a_failure_a_change_or_a_move(tmp_path):
    checkout, builds, micromamba = tmp_path / "a checkout", tmp_path / "builds", tmp_path / "micromamba"
    shutil.copytree(ROOT / "envs", checkout / "envs")
    shutil.copy(ROOT / "run", checkout)
    micromamba.write_text(f"""#!/bin/sh
        echo >>{builds}; sleep 0.2
        mkdir -p "$5/bin" "$5/etc/conda/activate.d" && ln -s /bin/true "$5/bin/python" || exit
        echo export ACTIVE=yes >"$5/etc/conda/activate.d/a.sh"
        exit $STATUS""")
    micromamba.chmod(0o755)

    def run(status=0):
        variables = {"PATH": f"{tmp_path}:{os.defpath}", "STATUS": str(status)}
        argv = [checkout / "run", "printenv", "ACTIVE"]
        return subprocess.run(argv, env=variables, capture_output=True, text=True).stdout, builds.stat().st_size

    assert run(status=1) == ("", 1)
    with ThreadPoolExecutor() as pool:
        assert list(pool.map(run, [0] * 3)) == [("yes\n", 2)] * 3
    (checkout / "envs/dev.yaml").write_text("changed")
    assert run() == run() == ("yes\n", 3)
    checkout = checkout.rename(tmp_path / "moved")
    assert run() == ("yes\n", 4)


def floors():
    requirements = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    return {each.name: Version(next(iter(each.specifier)).version) for each in map(Requirement, requirements)}


@pytest.mark.parametrize(("name", "first"), [("h5py", "3.11"), ("matplotlib", "3.8.4"), ("scipy", "1.13")])
def test_compiled_packages_are_no_older_than_their_first_build_for_numpy_2(name, first):
    assert floors()["numpy"] >= Version("2") and floors()[name] >= Version(first)
