"""A job reruns if and only if something that it depends on has changed. These are dry runs on finished results."""

import shutil
from fnmatch import fnmatch
from pathlib import Path

import numpy as np
import pytest

import glunet
from glunet.core.config import merge

ANSWERS = "kle500/monte-carlo", "kle500/report"
MULTISCALE = "*multiscale*", "kle500/assess-[!g]*", "*/assess-gln", "*/uq-report", "paper/*", *ANSWERS
ASKED_AGAIN = "kle500/*-mc", "kle500/evaluate-*", "kle500/resolution", "paper/*", *ANSWERS
OF_MEASURED = "measured/*-mc", "measured/evaluate-*", "measured/resolution", "measured/monte-carlo", "measured/report"


@pytest.fixture(scope="module")
def all_jobs(everything):
    return everything.planned(*everything.targets, options=["--forceall"])


@pytest.fixture
def copy(everything, empty):
    """Of the results, and of the package that made them."""
    shutil.copytree(everything.path, empty.path, dirs_exist_ok=True)
    empty.package = empty.path / "site/glunet"
    shutil.copytree(Path(glunet.__file__).parent, empty.package, ignore=shutil.ignore_patterns("__pycache__"))
    empty.snakefile = empty.package / "Snakefile"
    return empty


@pytest.fixture
def expect(copy, everything, all_jobs):
    """Asserts that just those jobs would run which match one of the patterns, and none of `but`."""

    def matching(patterns):
        groups = [{job for job in all_jobs if fnmatch(job, pattern)} for pattern in patterns]
        assert all(groups)
        return set().union(*groups)

    def check(*patterns, but=()):
        assert copy.planned(*everything.targets) == matching(patterns) - matching(but)

    return check


def edit(path, old, new):
    text = path.read_text()
    assert old in text
    path.write_text(text.replace(old, new, 1))


def extend(path, line="EDITED = True"):
    path.write_text(f"{path.read_text()}\n{line}\n")


def test_nothing_reruns_for_what_changes_no_result(copy, everything, expect):
    shutil.rmtree(copy.path / ".snakemake")
    for name in "wells.csv", "fields.npy":
        (copy.path / name).touch()
    for source in copy.package.rglob("*.py"):
        edit(source, '"""', '"""Reworded. ')
        extend(source, "# a comment")
    edit(copy.package / "io/readers/formats.py", '".hdf5"', '".hdf5", ".he5"')
    extend(copy.package / "io/readers/eclipse.py")
    copy.write(merge(everything.config, {"ranks": 1, "shard": 32, "cases": {"kle500": {"field": {"mean": 0.0}}}}))
    expect()


@pytest.mark.parametrize(
    ("case", "change", "reruns", "but"),
    [
        ("kle500", {"seed": 1}, ["kle500/*", "paper/*", "general/evaluate"], ["*/kle"]),
        ("measured", {"solver": {"degree": 1}}, ["measured/*"], ["*/kle"]),
        ("measured", {"wells": [{"x": [1, 2], "y": [1, 2], "rate": 1e-4}]}, ["measured/*"], ["*/kle"]),
        ("kle500", {"field": {"variance": 2}}, ["kle500/*", "paper/*", "general/evaluate"], ["*mixed*", "*/active-*"]),
        ("own", {"seed": 1}, ["own/monte-carlo", "own/report"], []),
        ("own", {"monte_carlo": {"surrogate_samples": 5}}, ["own/report"], []),
        ("kle500", {"monte_carlo": {"surrogate_samples": 5, "quantiles": [0.1]}}, ANSWERS, []),
        ("kle500", {"monte_carlo": {"probes": [[0.1, 0.2]]}}, [*ANSWERS, "kle500/evaluate-*", "paper/*"], []),
        ("kle500", {"questions": {"new": {"drawdown": "well-1"}}}, ASKED_AGAIN, []),
        ("measured", {"questions": {"middle": {"below": 1.6}}}, ["measured/monte-carlo", "measured/report"], []),
        ("kle500", {"training": {"multiscale": {"epochs": 3}}}, MULTISCALE, []),
        ("kle500", {"uq": {"active": {"epochs": 2}}}, ["*/active-*", "*/uq-report", "kle500/report"], []),
    ],
    ids=str,
)
def test_a_setting(copy, everything, expect, case, change, reruns, but):
    copy.write(merge(everything.config, {"cases": {case: change}}))
    expect(*reruns, but=but)


def test_a_moved_file_reruns_only_the_report_that_names_it_and_an_edited_one_its_case(copy, everything, expect):
    (copy.path / "wells.csv").rename(copy.path / "pump tests.csv")
    copy.write(merge(everything.config, {"cases": {"measured": {"field": {"measurements": "pump tests.csv"}}}}))
    np.save(copy.path / "fields.npy", np.load(copy.path / "fields.npy")[::-1])
    expect("measured/report", "own/*")


@pytest.mark.parametrize(
    ("source", "reruns", "but"),
    [
        ("io/readers/text.py", ["measured/*"], []),
        ("io/readers/npy.py", ["own/*"], []),
        ("model/networks/densed.py", ["*densed", "kle500/report", "paper/*"], []),
        ("uq/errorbars/methods/laplace.py", ["*/assess-laplace", "*/uq-report"], []),
        ("uq/report/sentences.py", ["kle500/report", "measured/report", "own/report"], []),
        ("uq/report/page.html", ["*report"], []),
        ("datagen/solvers/stream.py", ["*"], ["*/kle", "*/realisations"]),
    ],
    ids=str,
)
def test_an_edit_of_the_code(copy, expect, source, reruns, but):
    extend(copy.package / source)
    expect(*reruns, but=but)


def test_an_edit_of_a_users_function_solves_only_the_monte_carlo_set_again(copy, expect):
    edit(copy.path / "own.py", "flux_x", "flux_y")
    expect(*OF_MEASURED)


def test_a_recipe_retrains_its_own_network_and_a_new_entry_none(copy, expect):
    edit(copy.package / "model/catalogue.py", "\n}\n", '\n    "new": Entry("new:New", "is new", "k", None),\n}\n')
    edit(copy.package / "model/catalogue.py", '"plateau", 3e-3', '"plateau", 2e-3')
    expect("*densed", "kle500/report", "paper/*")
