"""A program that follows the docs of release 0.1.0 keeps working, whatever the docs say now."""

from pathlib import Path

import documentation
import numpy as np
import pytest

import glunet

RELEASE = Path(__file__).parent / "0.1.0"
PAGES = documentation.Pages((RELEASE / "documented.md").read_text(), RELEASE / "examples")
# The rest of its table of options.
OPTIONS = [
    "glunet solve field.npy -o out.vtu --log --at cells --degree 1 --solver saddle --plot out.svg",
    "glunet solve stack.mat -o out.vtk --key K --shape 46,76 --degree 3 --solver stream --report out.html",
    "glunet predict fields.npy -o out.h5 --at nodes --tolerance inf --level 0.9 --plot out.pdf --report out.html",
]


@pytest.fixture
def folder(tmp_path):
    documentation.furnish(tmp_path, PAGES)
    return tmp_path


@pytest.mark.parametrize("words", [*PAGES.commands("glunet solve", "glunet predict"), *map(str.split, OPTIONS)])
def test_its_commands_run(words, folder):
    documentation.run_command(words, folder)


def test_its_python_examples_give_what_their_comments_say(folder):
    api, gln = (documentation.run_python(code, folder) for code in PAGES.blocks("python"))
    assert api["p"].shape == api["ux"].shape == api["uy"].shape == (41, 61)
    np.testing.assert_allclose(api["p"][:, [0, -1]], [[1, 0]] * 41, atol=0.02)
    result = api["result"]
    assert result.output.shape == result.std.shape == result.lower.shape == result.upper.shape == (3, 41, 61)
    assert np.shape(result.estimated_error) == np.shape(result.unfamiliar) == np.shape(result.solved) == ()
    assert api["log_K"].grad.shape == (40, 60) and api["log_K"].grad.any()
    assert gln["mean"].shape == gln["std"].shape == (60,)


def test_its_keyword_arguments_and_kinds_of_problem_are_accepted(folder):
    log_K = np.log(np.load(folder / "fields.npy"))
    flow = glunet.solve(log_K, folder / "site.yaml", log=True, at="nodes", degree=1, method="stream")
    model = str(RELEASE / "general.safetensors")
    result = glunet.predict(log_K, glunet.Problem(cells=(75, 45)), log=True, model=model, tolerance=0.1, level=0.9)
    assert flow.shape == result.output.shape == (2, 3, 46, 76)
    assert issubclass(glunet.InputError, ValueError)


def test_its_settings_are_valid():
    examples = list(PAGES.settings())
    assert len(examples) == 3
    for settings in examples:
        documentation.check_settings(settings)


@pytest.mark.parametrize("words", list(PAGES.workflow_runs()))
def test_the_workflow_accepts_its_targets_and_options(words, folder):
    documentation.dry_run(words, folder)


def test_its_options_exist():
    assert not documentation.unknown_options(PAGES)
