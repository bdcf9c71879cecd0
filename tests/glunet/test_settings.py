import re
from pathlib import Path

import pytest
import yaml

from glunet.core import config as settings
from glunet.core.errors import InputError
from glunet.core.grid import Mirror
from glunet.core.problem import Problem

BASE = yaml.safe_load((settings.WORKFLOW / "config.yaml").read_text())
EXAMPLES = sorted((Path(__file__).parents[2] / "examples").glob("*.yaml"))


def resolve(case):
    return settings.resolve(settings.merge(BASE, {"cases": {"mine": yaml.safe_load(case)}}))["cases"]["mine"]


@pytest.mark.parametrize(
    ("case", "message"),
    [
        ("{sampels: {train: 3}}", "cases.mine.sampels: no such setting. Did you mean samples?"),
        ("{samples: {train: -3}}", "cases.mine.samples.train"),
        ("{training: {glunet: {width: 3}}}", "cases.mine.training.glunet.width"),
        ("{field: {variance: .nan}}", "cases.mine.field.variance"),
        ("{field: {terms: 4226}}", "cases.mine.field.terms"),
        ("{field: {terms: 500}, domain: {cells: [16, 16]}}", "cases.mine.field.terms: this grid allows at most 289"),
        ("{domain: {cells: [700, 700]}}", "cases.mine.domain.cells"),
        ("{domain: {cells: [8, 8]}}", "cases.mine.models: glunet needs"),
        ("{boundaries: {left: 1}}", "cases.mine.boundaries.left: 1 will not do: a side is no-flow or {pressure"),
        ("{boundaries: {left: {pressure: 1}}}", "nothing drives a flow"),
        ("{wells: [{x: [0, 0.1], y: [0, 0.1], rate: 1}]}", "cases.mine.wells: the rates sum to 1"),
        ("{wells: [{x: [0, 0.1], y: [0.9, 1.1], rate: 0}]}", "cases.mine.wells[0].y: [0.9, 1.1] reaches outside"),
        ("{monte_carlo: {probes: [[0.5, 2]]}}", "cases.mine.monte_carlo.probes[0]"),
        ("{realisations: {files: a.npy}, field: {terms: 5}}", "cases.mine.field"),
    ],
)
def test_a_bad_setting_is_named(case, message):
    with pytest.raises(InputError, match=re.escape(message)):
        resolve(case)


def test_numbers_are_read_however_yaml_or_the_command_line_spell_them():
    case = resolve("{training: {glunet: {learning_rate: 1e-4, epochs: '3'}}, realisations: {files: '12', log: 'True'}}")
    assert case["training"]["glunet"] == {"learning_rate": 1e-4, "epochs": 3}
    assert case["realisations"] == {"files": ["12"], "log": True}


def test_a_problem_survives_its_config_and_a_mirror_undoes_itself(problem):
    assert Problem.from_config(settings.read_problem(problem.to_config())) == problem
    assert problem.mirrored(Mirror(swap=True)).mirrored(Mirror(swap=True)) == problem


def test_the_examples_are_cases_and_problems():
    assert len(EXAMPLES) == 2
    for path in EXAMPLES:
        config = yaml.safe_load(path.read_text())
        case = settings.resolve(settings.merge(BASE, config))["cases"][next(iter(config["cases"]))]
        assert Problem.from_config(settings.read_problem(path)) == Problem.from_config(case["problem"]) != Problem()
