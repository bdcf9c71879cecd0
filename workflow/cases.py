"""A config as typed values. A case is checked once it is asked for, so only that case can fail."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from operator import itemgetter
from pathlib import Path
from typing import Any, Literal

from glunet.core import config, questions
from glunet.core.config import Settings
from glunet.core.errors import InputError, suggestion
from glunet.core.limits import MAX_PROBE_SAMPLES, MAX_SHARDS
from glunet.core.problem import Problem, entries
from glunet.core.questions import Question
from glunet.core.settings import (
    FieldSettings,
    MeasurementSettings,
    MonteCarloSettings,
    RealisationSettings,
    SolverSettings,
    listed,
    plain,
    typed,
)
from glunet.datagen.solvers import AUTO, METHODS
from glunet.io import site_files
from glunet.model.catalogue import NETWORKS, Entry

SETS = "train", "validation", "calibration", "test", "mc"
MIXED_SETS = "mixed_pool", "mixed_test"  # of synthetic geology, for active learning
# A model's name, alone or as trained on a part of the training set, from another seed, or with dropout.
VARIANT = rf"({'|'.join(map(re.escape, NETWORKS))})(?:\.(?:size(\d+)|member(\d+)|(dropout)))?"
TRAINING_DROPOUT = 0.05


@dataclass(frozen=True)
class ActiveSettings:
    pool: int
    test: int
    start: int
    add: int
    rounds: int
    seeds: int
    epochs: int


@dataclass(frozen=True)
class UQSettings:
    members: int
    shifted: int
    active: ActiveSettings


@dataclass(frozen=True)
class PaperSettings:
    sizes: Mapping[str, tuple[int, ...]]
    densed: tuple[str, ...]


@dataclass(frozen=True)
class GeneralSettings:
    seed: int
    problems: Mapping[str, int]
    training: Mapping[str, Any]
    cases: tuple[str, ...]


@dataclass(frozen=True)
class ToySettings:
    seed: int


@dataclass(frozen=True)
class Variant:
    model: str
    size: int | None
    seed: int
    training: Mapping[str, Any]

    @property
    def network(self) -> Entry:
        return NETWORKS[self.model]


@dataclass(frozen=True)
class Case:
    name: str
    seed: int
    problem: Problem  # where it is `deferred`, only the kinds of its conditions are certain
    deferred: bool  # the case's first job reads the problem, and hands it on with the source of the fields
    field: FieldSettings
    mean_map: Any  # the entry of `field.mean`, if that is no number
    measurements: MeasurementSettings | None
    realisations: RealisationSettings | None
    solver: SolverSettings
    samples: Mapping[str, int | None]  # None is a set's usual share of the realisations
    models: tuple[str, ...]
    training: Mapping[str, Mapping[str, Any]]
    monte_carlo: MonteCarloSettings
    own_probes: bool  # or else the default one
    questions: tuple[Question, ...]
    uq: UQSettings
    files: tuple[Path, ...]  # the user's: the realisations, or else the measurements
    site_files: tuple[Path, ...]  # maps, places and a MODFLOW model
    settings: Settings  # all of it in the config's words, as reports list it

    @property
    def kind(self) -> str:
        """Of the source of its fields."""
        return "realisations" if self.realisations else "gaussian"

    @property
    def control(self) -> str | None:
        """The model that serves as the control variate: the most accurate kind that the case has."""
        return min(self.models, key=list(NETWORKS).index, default=None)

    def size_of(self, data_set: str) -> int | None:
        return {**self.samples, "mixed_pool": self.uq.active.pool, "mixed_test": self.uq.active.test}[data_set]

    def variant(self, name: str) -> Variant:
        match = re.fullmatch(VARIANT, name)
        assert match
        model, size, member, dropout = match.groups()
        if objection := NETWORKS[model].objection(self.problem):
            raise InputError(f"cases.{self.name}: {model} {objection}, and this target needs it. Choose another.")
        training = {**self.training.get(model, {}), **({"dropout": TRAINING_DROPOUT} if dropout else {})}
        return Variant(model, int(size) if size else None, self.seed + 1000 * int(member or 0), training)


@dataclass(frozen=True)
class Config:
    gpu: bool | Literal["auto"]
    gpu_partition: str | None
    ranks: int
    shard: int
    paper: PaperSettings
    general: GeneralSettings
    toy: ToySettings
    defaults: Settings
    cases: Mapping[str, Any]  # as given, and not yet checked

    @classmethod
    def read(cls, given: Mapping[str, Any]) -> "Config":
        checked = config.validate(given, config.schema())
        general = checked["general"]
        general["training"] = _training("multiscale", general["training"], "general.training")
        for key, names in ("paper.sizes", checked["paper"]["sizes"]), ("general.cases", general["cases"]):
            if unknown := set(names) - set(checked["cases"]):
                raise InputError(f"{key}: there is no case {min(unknown)}.")
        if not any(checked["paper"]["sizes"].values()):
            raise InputError("paper.sizes: every list is empty. Give at least one case a size.")
        return typed(checked, cls)

    def case(self, name: str) -> Case:
        """With every default filled in, and checked for what no schema can see."""
        own = config.validate(self.cases[name], config.definition("case"), f"cases.{name}")
        try:
            case = _complete(name, plain(self.defaults), own)
            _check_counts(case, self.shard)
        except InputError as error:
            raise InputError(f"cases.{name}.{error}") from None
        return case

    def named_files(self) -> set[Path]:
        """The realisations of all cases, even of those that are not sound."""
        named: set[Path] = set()
        for own in self.defaults, *self.cases.values():
            with suppress(LookupError, TypeError):
                named.update(Path(path).resolve() for path in listed(own["realisations"]["files"]))
        return named

    def paper_variants(self, case: Case) -> list[str]:
        full, sizes = case.samples["train"], sorted(self.paper.sizes[case.name])
        if full is None or sizes[-1] > full:
            raise InputError(f"paper.sizes.{case.name}: {sizes[-1]} is more than cases.{case.name}.samples.train.")
        variants = [model if n == full else f"{model}.size{n}" for model in ("glunet", "multiscale") for n in sizes]
        return [*variants, "finite-volume", *(["densed"] if case.name in self.paper.densed else [])]


def learns(variant: str) -> bool:
    return NETWORKS[variant.partition(".")[0]].recipe is not None


def _complete(name: str, defaults: Settings, own: Settings) -> Case:
    settings = config.merge(defaults, own)
    source = settings.get("realisations")
    on_site = site_files.of(settings)
    for key, path in on_site.items():
        _existing([str(path)], key)
    problem, deferred = _problem(settings)
    stated = settings["problem"] = {key: settings.pop(key) for key in config.PROBLEM_KEYS if key in settings}
    mean = None if "measurements" in settings["field"] or "modflow" in stated else 0
    field = settings["field"] = {"mean": mean} | settings["field"]
    mean_map = None if isinstance(field["mean"], int | float) else field["mean"]
    gaussian = typed(field | {"mean": None if mean_map else field["mean"]}, FieldSettings)
    # A user's realisations or MODFLOW model may give another grid, which their job then checks.
    own_grid = not source and "modflow" not in stated
    settings["models"] = _models(settings.get("models"), problem)
    settings["training"] = {
        model: _training(model, each, f"training.{model}") for model, each in settings["training"].items()
    }

    measurements = None
    if source:
        if "field" in own:
            raise InputError("field: the fields of this case come from its realisations. Leave one of the two out.")
        if "channels" in source and (turned := source.keys() & {"rows", "transpose", "fields"}):
            raise InputError(f"realisations.{min(turned)}: solved data are taken as they are stored. Leave it out.")
        if "fields" in source:
            source["fields"] = ",".join(map(str, listed(source["fields"])))
        source["files"] = listed(source["files"])
        files = _existing(source["files"], "realisations.files")
        settings["samples"] = dict.fromkeys(settings["samples"]) | own.get("samples", {})
    else:
        if isinstance(measurements := field.get("measurements"), str):
            measurements = {"file": measurements}
        files = _existing([measurements["file"]] if measurements else [], "field.measurements")
    if own_grid:
        gaussian = replace(gaussian, length=gaussian.length_on(problem.grid))
        gaussian.check_terms(problem.grid)
        field["length"] = plain(gaussian.length)
    asked, own_probes = questions.read(settings), "probes" in settings["monte_carlo"]
    if not deferred:
        questions.check(asked, problem)
        settings["monte_carlo"] = plain(config.monte_carlo(settings, problem))

    if (method := settings["solver"]["method"]) not in (AUTO, *METHODS):
        raise InputError(f"solver.method: there is no solver {method}. {suggestion(method, [AUTO, *METHODS])}")
    if own_grid or "cells" in stated.get("domain", {}):
        problem.grid.check_refinement(settings["solver"]["refine"], "solver.refine")
    return Case(
        name=name,
        seed=settings["seed"],
        problem=problem,
        deferred=deferred,
        field=gaussian,
        mean_map=mean_map,
        measurements=typed(measurements, MeasurementSettings),
        realisations=typed(source, RealisationSettings),
        solver=typed(settings["solver"], SolverSettings),
        samples=settings["samples"],
        models=tuple(settings["models"]),
        training=settings["training"],
        monte_carlo=typed(settings["monte_carlo"], MonteCarloSettings),
        own_probes=own_probes,
        questions=tuple(asked),
        uq=typed(settings["uq"], UQSettings),
        files=files,
        site_files=tuple(on_site.values()),
        settings=settings,
    )


def _problem(settings: Settings) -> tuple[Problem, bool]:
    """As far as the settings tell it, and whether the rest is deferred to the case's first job."""
    files = listed(settings["realisations"]["files"]) if "realisations" in settings else []
    if any(path.lower().endswith(".nam") for path in files):  # such a field brings its model's conditions
        return Problem.unread({"modflow": files} | settings), True
    problem = Problem.unread(settings)
    if files or not problem.simple or entries(settings).keys() - {"wells", "boundaries"}:
        return problem, True
    return Problem.from_config(settings), False


def _models(given: list[str] | None, problem: Problem) -> list[str]:
    if given is None:
        return [name for name, network in NETWORKS.items() if network.default and not network.objection(problem)]
    for name in given:
        if name not in NETWORKS:
            raise InputError(f"models: there is no model {name}. {suggestion(name, list(NETWORKS))}")
        if objection := NETWORKS[name].objection(problem):
            raise InputError(f"models: {name} {objection}. Leave it out of the list.")
    return given


def _training(model: str, given: Settings, key: str) -> Settings:
    """Checked against what every recipe takes, and the network's own options."""
    trained = list(filter(learns, NETWORKS))
    if model not in trained:
        raise InputError(f"{key}: no model of that name is trained. {suggestion(model, trained)}")
    recipe = config.definition("recipe")
    return config.validate(given, config.merge(recipe, {"properties": NETWORKS[model].options}), key)


def _existing(paths: list[str], key: str) -> tuple[Path, ...]:
    for path in paths:
        if not Path(path).is_file():
            raise InputError(f"{key}: there is no file {path}, seen from {Path.cwd()}.")
    return tuple(map(Path, paths))


def _check_counts(case: Case, shard: int) -> None:
    active = case.uq.active
    if active.start + active.rounds * active.add > active.pool:
        raise InputError("uq.active.pool: it must hold at least start + rounds × add fields.")
    asked = case.monte_carlo
    kept = 2 * (case.samples["mc"] or 0) + (0 if case.realisations or not case.models else asked.surrogate_samples)
    key, count = max(("monte_carlo.probes", len(asked.probes)), ("questions", len(case.questions)), key=itemgetter(1))
    if count * kept > MAX_PROBE_SAMPLES:
        raise InputError(
            f"{key}: {count:,} {key.rpartition('.')[2]} of {kept:,} samples each are above the limit of "
            f"{MAX_PROBE_SAMPLES:,} in all. Give fewer, or lower samples.mc or surrogate_samples."
        )
    counts = {f"samples.{name}": count or 0 for name, count in case.samples.items()}
    for key, count in (counts | {"uq.active.pool": active.pool, "uq.active.test": active.test}).items():
        if count > MAX_SHARDS * shard:
            raise InputError(f"{key}: {count:,} fields, {shard} to a job, are above {MAX_SHARDS:,} jobs. Raise shard.")
