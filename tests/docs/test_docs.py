"""What README.md and docs/ show can be run as it is written."""

import re
import runpy

import documentation
import pytest
from documentation import FENCED, ROOT

FILES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
# An example's file begins with the command that runs it.
EXAMPLES = [re.sub(r"(?m)^#   ", "    ", file.read_text()) for file in sorted(ROOT.glob("examples/*.yaml"))]
PAGES = documentation.Pages("\n".join([*(file.read_text() for file in FILES), *EXAMPLES]), ROOT / "examples")


def brief(value):
    return " ".join(value)[:70] if isinstance(value, list) else str(value)[:40]


@pytest.fixture
def folder(tmp_path):
    documentation.furnish(tmp_path, PAGES)
    return tmp_path


def test_every_kind_of_example_is_found():
    assert {words[1] for words in PAGES.commands("glunet")} >= {"solve", "predict", "run"}
    assert len(PAGES.blocks("python")) >= 2 and len(list(PAGES.settings())) >= 2
    words = {word for run in PAGES.workflow_runs() for word in run}
    assert words >= {"results/paper", "results/quick/uq", "results/five-spot", "site.yaml", "--set-resources"}


@pytest.mark.parametrize("words", PAGES.commands("glunet solve", "glunet predict"), ids=brief)
def test_a_command_runs(words, folder):
    documentation.run_command(words, folder)


@pytest.mark.parametrize("code", PAGES.blocks("python"), ids=brief)
def test_a_python_example_runs(code, folder):
    documentation.run_python(code, folder)


@pytest.mark.parametrize("settings", list(PAGES.settings()), ids=brief)
def test_a_yaml_example_is_valid(settings):
    documentation.check_settings(settings)


@pytest.mark.parametrize("words", list(PAGES.workflow_runs()), ids=brief)
def test_the_workflow_accepts_its_targets_and_options(words, folder):
    documentation.dry_run(words, folder)


def test_no_target_follows_an_option_that_would_take_it_for_a_value():
    for words in PAGES.commands("snakemake", "glunet run"):
        options = [
            word for word in words[: [word.startswith("results/") for word in words].index(True)] if word[0] == "-"
        ]
        assert options[-1:] not in (["--configfile"], ["--config"], ["--set-resources"]), words


def test_every_option_that_the_prose_names_exists():
    assert not documentation.unknown_options(PAGES)


@pytest.mark.parametrize("script", sorted(ROOT.glob("benchmarks/*.py")), ids=lambda script: script.name)
def test_a_benchmark_finds_what_it_imports(script, monkeypatch):
    monkeypatch.syspath_prepend(script.parent)
    assert runpy.run_path(str(script))["__doc__"]


def anchors(file):
    """Of the headings, as GitHub forms them."""
    headings = re.findall(r"^#+ (.*)$", FENCED.sub("", file.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("file", [*FILES, ROOT / "CHANGELOG.md"], ids=lambda file: file.name)
def test_relative_links_resolve(file):
    for link in re.findall(r"\]\((?!\w+:)([^)\s]+)\)", FENCED.sub("", file.read_text())):
        name, _, anchor = link.partition("#")
        target = file.parent / name if name else file
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link
