import json
import re
from dataclasses import replace
from pathlib import Path
from textwrap import indent

import pytest
from snakemake.common.configfile import load_configfile

import glunet
from glunet.core import config as settings
from glunet.core import limits
from glunet.core.errors import InputError
from glunet.core.grid import Mirror
from glunet.core.problem import Problem
from glunet.core.settings import MonteCarloSettings, plain, typed
from glunet.io import site
from glunet.model.catalogue import NETWORKS
from glunet.workflow import configfiles
from glunet.workflow.cases import Config

EXAMPLES = sorted((Path(__file__).parents[2] / "examples").glob("*.yaml"))
SITE = "domain: {size: [1000, 600]}\nboundaries: {left: {pressure: 52}}\n"
WELL = "wells:\n  - {x: [050, 070], y: [010, 020], rate: -1e-4}\n"


@pytest.fixture(autouse=True)
def in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(text, encoding="utf-8"):
    Path("mine.yaml").write_text(text, encoding)
    return Path("mine.yaml")


def read(text, **changes):
    return Config.read(configfiles.read([saved(text)], changes))


def resolve(case):
    return read(f"cases: {{mine: {case}}}").case("mine")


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
        ("{domain: {cells: [8, 8]}, models: [glunet]}", "cases.mine.models: glunet needs"),
        ("{models: [multiscales]}", "cases.mine.models: there is no model multiscales. Did you mean multiscale?"),
        ("{training: {finite-volume: {}}}", "cases.mine.training.finite-volume: no model of that name is trained"),
        ("{training: {multiscale: {stride: 3}}}", "cases.mine.training.multiscale.stride"),
        ("{samples: {mc: 1000000000}}", "cases.mine.samples.mc: 1,000,000,000 is above the limit of 10,000,000"),
        ("{monte_carlo: {surrogate_samples: 1e9}}", "cases.mine.monte_carlo.surrogate_samples: 1,000,000,000 is above"),
        ("{uq: {members: 1e9}}", "cases.mine.uq.members"),
        ("{uq: {active: {seeds: 1e9}}}", "cases.mine.uq.active.seeds"),
        ("{uq: {active: {pool: 1e9}}}", "cases.mine.uq.active.pool"),
        ("{solver: {refine: 11}}", "cases.mine.solver.refine: 11 takes this grid of 64×64 cells past the limit"),
        (
            "{monte_carlo: {surrogate_samples: 10000000, probes: [" + "[0, 0], " * 8 + "]}}",
            "cases.mine.monte_carlo.probes: 8 probes of 10,020,000 samples each are above the limit",
        ),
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
    Path("12").touch()
    case = resolve("{training: {glunet: {learning_rate: 1e-4, epochs: '3'}}, realisations: {files: '12', log: 'True'}}")
    assert case.training["glunet"] == {"learning_rate": 1e-4, "epochs": 3}
    assert case.settings["realisations"] == {"files": ["12"], "log": True}


@pytest.mark.parametrize("name", ["no", "on", "050", "1e3", "1_0", "2024-01-02"])
def test_a_name_stays_as_it_is_written(name):
    Path(name).touch()
    config = read(
        f"gpu: no\ngpu_partition: {name}\ncases: {{{name}: {{realisations: {{files: {name}, key: {name}}}}}}}"
    )
    case = config.case(name)
    assert (config.gpu, config.gpu_partition, case.files, case.realisations.key) == (False, name, (Path(name),), name)


def test_anchors_and_json_are_read_and_the_command_line_wins():
    config = read("cases: {a: &a {seed: 3, samples: {mc: 5}}, b: {<<: *a, seed: 4}}", cases={"a": {"seed": "010"}})
    assert [(case.seed, case.samples["mc"]) for case in map(config.case, "ab")] == [(10, 5), (4, 5)]
    assert read('{\n\t"ranks": 3,\n\t"gpu_partition": null\n}').ranks == 3


def through_the_api(text, encoding):
    return Problem.from_config(settings.read_problem(saved(text, encoding)))


def through_a_configfile(text, encoding):
    path = saved("cases:\n  mine:\n" + indent(text, "    "), encoding)
    option, readable = configfiles.readable(["--configfile", str(path)])
    assert option == "--configfile" and "mine" in load_configfile(readable)["cases"]
    return Config.read(configfiles.read([Path(readable)], {})).case("mine").problem


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16"])
@pytest.mark.parametrize("problem_of", [through_the_api, through_a_configfile])
def test_a_leading_zero_is_decimal_and_a_comment_may_be_in_any_encoding(problem_of, encoding):
    problem = problem_of(f"# Brunnen Süd – m³/d\n{SITE}{WELL}", encoding)
    assert problem.wells == (glunet.Well((50, 70), (10, 20), -1e-4),)


@pytest.mark.parametrize(("problem_of", "first"), [(through_the_api, 3), (through_a_configfile, 5)])
def test_a_key_that_is_given_twice_is_refused_with_its_line(problem_of, first):
    message = f"mine.yaml: line {first + 2}: wells is given twice, first on line {first}"
    with pytest.raises(InputError, match=message):
        problem_of(SITE + WELL + WELL, "utf-8")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "found no settings"),
        ("domain:\n  size: [1, 2\nwells: []", "line 3"),
        ("domain: \0", "not YAML"),
        ("domain: {size: [1:30, 2]}", r"domain.size\[0\]: '1:30' is not"),
        ("cases: {a: {}, b: {}}", "it has 2 cases"),
        ("cases: {a: }", "not of type 'object'"),
        ("samples: {mc: 1000000000}", "samples.mc: 1,000,000,000 is above the limit"),
        (f"monte_carlo: {{probes: {[[0, 0]] * (limits.MAX_PROBES + 1)}}}", "monte_carlo.probes: 1,001 entries"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_problem_file_is_named_with_its_fault(text, message):
    with pytest.raises(InputError, match=f"mine.yaml: .*{message}"):
        settings.read_problem(saved(text))


def test_only_a_case_that_is_asked_for_can_fail():
    config = read("defaults: {domain: {at: cells}}\ncases: {unsound: {sead: 1}}")
    assert config.case("kle500").problem.grid.at == "cells"
    for name, key in ("kle4225", "field.terms"), ("unsound", "sead"):
        with pytest.raises(InputError, match=f"cases.{name}.{key}"):
            config.case(name)


def test_the_default_models_are_those_that_the_grid_allows():
    assert set(resolve("{}").models) == {"glunet", "multiscale", "finite-volume"}
    small = resolve("{domain: {cells: [8, 8]}}")
    assert set(small.models) == {"multiscale", "finite-volume"}
    with pytest.raises(InputError, match="glunet needs 16"):
        small.variant("glunet")


def test_a_new_network_needs_only_its_entry_in_the_table(monkeypatch):
    monkeypatch.setitem(NETWORKS, "fno", replace(NETWORKS["densed"], options={"modes": {"type": "integer"}}))
    case = resolve("{models: [fno, multiscale], training: {fno: {modes: 012, epochs: 2}}}")
    assert (case.training["fno"], case.control) == ({"modes": 12, "epochs": 2}, "multiscale")


def test_the_mean_is_left_to_the_measurements_if_there_are_any():
    Path("wells.csv").touch()
    assert resolve("{field: {measurements: wells.csv}}").field.mean is None
    assert resolve("{}").field.mean == 0


def test_the_largest_counts_and_refinement_are_allowed():
    case = resolve(f"{{samples: {{mc: {limits.MAX_SOLVES}}}, solver: {{refine: 10}}}}")
    assert (case.samples["mc"], case.solver.refine) == (limits.MAX_SOLVES, 10)
    with pytest.raises(InputError, match=r"samples\.mc: .* Raise shard"):
        read("shard: 32\ncases: {mine: {samples: {mc: 1000000}}}").case("mine")


def test_typed_settings_survive_json():
    asked = settings.monte_carlo({"monte_carlo": {"thresholds": {"p": [1, 2.5]}}}, Problem(size=(100, 10)))
    assert asked == MonteCarloSettings(((77, 6),), thresholds={"p": (1, 2.5)})
    assert typed(json.loads(json.dumps(plain(asked))), MonteCarloSettings) == asked


def test_a_problem_survives_its_config_and_a_mirror_undoes_itself(problem):
    for source in problem, problem.to_config():
        assert Problem.from_config(settings.read_problem(source)) == problem
    assert problem.mirrored(Mirror(swap=True)).mirrored(Mirror(swap=True)) == problem


def test_the_examples_are_cases_and_problems(monkeypatch):
    assert len(EXAMPLES) == 3
    monkeypatch.chdir(EXAMPLES[0].parents[1])
    for path in EXAMPLES:
        case = Config.read(configfiles.read([path], {})).case(path.stem)
        problem = site.problem(settings.read_problem(path))
        assert problem != Problem() and (
            problem == case.problem or (case.deferred and problem.wells == case.problem.wells)
        )
