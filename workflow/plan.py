"""What each job is told. A job gets only the settings that bear on it, with a fingerprint of all that it builds on."""

import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from glunet.core.config import Settings, merge
from glunet.core.errors import InputError
from glunet.model.catalogue import NETWORKS
from glunet.uq.errorbars.methods import METHODS
from glunet.workflow import fingerprints

SETS = "train", "validation", "calibration", "test", "mc"
TRAINING_DROPOUT = 0.05


@dataclass(frozen=True)
class Job:
    stage: str  # module:function
    settings: Settings

    @property
    def fingerprint(self) -> str:
        return fingerprints.of(self.settings)


def job(stage: str, *after: Job, **settings: object) -> Job:
    stage = f"glunet.{stage}"
    code = fingerprints.of_code(stage.split(":")[0])
    return Job(stage, settings | {"built_on": fingerprints.of([code, *(other.fingerprint for other in after)])})


class Case:
    """The jobs of one case. A variant is a model's name, perhaps with .sizeN, .memberN or .dropout after it."""

    def __init__(self, name: str, config: Settings) -> None:
        self.name, self.config, self.settings = name, config, config["cases"][name]
        self.folder = f"results/{name}"
        self.source, self.data, self.train = cache(self._source), cache(self._data), cache(self._train)

    @property
    def user_files(self) -> list[str]:
        if "realisations" in self.settings:
            key, paths = "realisations.files", self.settings["realisations"]["files"]
        else:
            key, path = "field.measurements", self.settings["field"].get("measurements")
            paths = [path] if path else []
        if missing := [path for path in paths if not Path(path).is_file()]:
            raise InputError(f"cases.{self.name}.{key}: there is no file {missing[0]}, seen from {Path.cwd()}.")
        return paths

    def _source(self) -> Job:
        s, files = self.settings, [fingerprints.of_file(path) for path in self.user_files]
        if "realisations" in s:
            return job(
                "datagen.fields.realisations:collect", problem=s["problem"], realisations=s["realisations"], files=files
            )
        return job("workflow.stages.prior:write_prior", problem=s["problem"], field=s["field"], files=files)

    @property
    def source_file(self) -> str:
        kind = "realisations" if "realisations" in self.settings else "kle"
        return f"{self.folder}/cache/{kind}-{self.source().fingerprint}.h5"

    @property
    def kind(self) -> str:
        return "realisations" if "realisations" in self.settings else "gaussian"

    def shard(self, name: str, start: int | None = None, stop: int | None = None) -> Job:
        s = self.settings
        kind, options = self.kind, {"seed": s["seed"]}
        if name.startswith("mixed"):
            kind, options = "geology", options | {"mean": s["field"].get("mean", 0.0)}
        elif kind == "realisations":  # where a set starts depends on the sets before it
            options = {"samples": {key: s["samples"][key] for key in SETS[: min(SETS.index(name), 3)]}}
        rest = {"stream": name, "start": start, "stop": stop, "solver": s["solver"]}
        return job("datagen.shards:solve_shard", self.source(), kind=kind, options=options, **rest)

    def count(self, name: str) -> int | None:
        active = self.settings["uq"]["active"]
        return (self.settings["samples"] | {"mixed_pool": active["pool"], "mixed_test": active["test"]})[name]

    def shard_files(self, name: str) -> list[str]:
        """Files that cover a set. Those that exist already are used, so raising the count solves only what is new."""
        folder, count = Path(f"{self.folder}/cache/{name}-{self.shard(name).fingerprint}"), self.count(name)
        if count is None:
            return [f"{folder}/0-all.h5"]
        solved = sorted((int(m[1]), int(m[2])) for f in folder.glob("*.h5") if (m := re.match(r"(\d+)-(\d+)", f.name)))
        stops, files, start, size = dict(solved), [], 0, self.config["shard"]
        while start < count:
            stop = stops.get(start) or min(count, (start // size + 1) * size, *(s for s in stops if s > start))
            files.append(f"{folder}/{start}-{stop}.h5")
            start = stop
        return files

    def _data(self, name: str) -> Job:
        made_by = {key: self.settings[key] for key in ("seed", "solver")} | self.source().settings
        return job("io.dataset:concatenate", self.shard(name), set=name, count=self.count(name), made_by=made_by)

    def _train(self, variant: str) -> Job:
        model, _, suffix = variant.partition(".")
        kind, number = re.fullmatch(r"([a-z]*)(\d*)", suffix).groups()  # type: ignore[union-attr]
        training = self.settings["training"].get(model, {})
        return job(
            "model.train:train",
            *map(self.data, ("train", "validation")),
            model=model,
            code=fingerprints.of_code(NETWORKS[model].module),  # the stage imports it by name
            size=int(number) if kind == "size" else None,
            seed=self.settings["seed"] + (1000 * int(number) if kind == "member" else 0),
            training=merge(training, {"dropout": TRAINING_DROPOUT}) if kind == "dropout" else training,
        )

    def calibrate(self, variant: str) -> Job:
        return job(
            "uq.errorbars.predictor:calibrate",
            self.train(variant),
            self.data("calibration"),
            seed=self.settings["seed"],
        )

    def evaluate(self, variant: str) -> Job:
        after = [*map(self.data, ("train", "test", "mc")), *([self.calibrate(variant)] if learns(variant) else [])]
        return job(
            "uq.studies.evaluate:evaluate", *after, variant=variant, probes=self.settings["monte_carlo"]["probes"]
        )

    @property
    def control(self) -> str:
        """The model that serves as the control variate: the most accurate kind that the case has."""
        return min(self.settings["models"], key=list(NETWORKS).index)

    def finer(self) -> Job:
        return job("datagen.resolution:solve_finer", self.data("mc"), solver=self.settings["solver"])

    def monte_carlo(self) -> Job:
        after = [self.data("train"), self.data("mc"), *([self.train(self.control)] if learns(self.control) else [])]
        after.append(self.finer())
        rest = {
            "control": self.control,
            "kind": self.kind,
            "seed": self.settings["seed"],
            "asked": self.settings["monte_carlo"],
        }
        return job("workflow.stages.monte_carlo:monte_carlo", *after, **rest)

    def report(self) -> Job:
        after = self.monte_carlo(), *map(self.evaluate, self.settings["models"])
        return job("uq.report.case:write", *after, name=self.name, case=self.settings)

    def shifts(self) -> Job:
        s = self.settings
        return job(
            "datagen.fields.shifts:write_shifts",
            self.data("test"),
            seed=s["seed"],
            field=s["field"],
            count=s["uq"]["shifted"],
        )

    def networks(self, method: str) -> list[str]:
        return METHODS[method].variants(self.settings["uq"]["members"])

    def method(self, method: str) -> Job:
        after = [*map(self.train, self.networks(method)), *map(self.data, SETS[:4]), self.shifts()]
        code = fingerprints.of_code(METHODS[method].module)  # the stage imports it by name
        return job("uq.studies.compare:assess", *after, method=method, code=code, seed=self.settings["seed"])

    def active(self, strategy: str, repeat: str) -> Job:
        after = map(self.data, ("mixed_pool", "mixed_test"))
        seed = self.settings["seed"] + int(repeat)
        return job("uq.studies.active:learn", *after, strategy=strategy, seed=seed, **self.settings["uq"]["active"])

    @property
    def active_runs(self) -> list[tuple[str, str]]:
        repeats = range(self.settings["uq"]["active"]["seeds"])
        return [(strategy, str(repeat)) for strategy in ("uncertain", "random") for repeat in repeats]

    def uq_report(self) -> Job:
        after = [*map(self.method, METHODS), *(self.active(*run) for run in self.active_runs)]
        return job("uq.report.methods:write", *after, name=self.name, uq=self.settings["uq"])

    def paper_variants(self) -> list[str]:
        full, sizes = self.settings["samples"]["train"], self.config["paper"]["sizes"][self.name]
        if full is None or max(sizes) > full:
            raise InputError(f"paper.sizes.{self.name}: {max(sizes)} is more than cases.{self.name}.samples.train.")
        variants = [m if n == full else f"{m}.size{n}" for m in ("glunet", "multiscale") for n in sorted(sizes)]
        return [*variants, "finite-volume", *(["densed"] if self.name in self.config["paper"]["densed"] else [])]


@dataclass(frozen=True)
class Studies:
    """The jobs that belong to no one case."""

    config: Settings
    cases: dict[str, Case]

    def _paper_runs(self) -> list[tuple[Case, str]]:
        cases = (self.cases[name] for name in self.config["paper"]["sizes"])
        return [(case, variant) for case in cases for variant in case.paper_variants()]

    def paper_scores(self) -> list[str]:
        return [f"{case.folder}/scores/{variant}.h5" for case, variant in self._paper_runs()]

    def paper(self) -> Job:
        return job("uq.report.paper:write", *(case.evaluate(variant) for case, variant in self._paper_runs()))

    def toy(self) -> Job:
        return job("uq.studies.toy.study:run", **self.config["toy"])

    def general_data(self, name: str) -> Job:
        general = self.config["general"]
        return job("datagen.general:generate", stream=name, seed=general["seed"], problems=general["problems"][name])

    def general_train(self) -> Job:
        general, after = self.config["general"], map(self.general_data, ("train", "validation"))
        rest = {"seed": general["seed"], "training": general["training"]}
        return job("model.train:train", *after, model="multiscale", size=None, **rest)

    def general_calibrate(self) -> Job:
        after = self.general_train(), self.general_data("calibration")
        return job("uq.errorbars.predictor:calibrate", *after, seed=self.config["general"]["seed"])

    def general_evaluate(self) -> Job:
        cases = (self.cases[name].data("test") for name in self.config["general"]["cases"])
        return job("uq.studies.general:evaluate", self.general_calibrate(), self.general_data("test"), *cases)


def learns(variant: str) -> bool:
    return NETWORKS[variant.partition(".")[0]].recipe is not None
