"""From the rules to their jobs, so that results never disagree with the settings, whatever becomes of `.snakemake/`.

A rule states all that its job depends on: its inputs, and a `Stage` with its settings. The job's fingerprint is made of
those settings, the stage's code, and the fingerprints of the inputs: of the jobs that make them, or of a user's files.

- A file under cache/ has the fingerprint in its name.
- Any other job leaves a record beside its log. Where that differs from what is now asked, the job gets one more input:
  a file that is newer than anything else.
"""

import json
import uuid
from collections.abc import Callable, Iterable, Mapping
from functools import cache, cached_property, partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from glunet.core.errors import InputError, reported
from glunet.core.settings import plain
from glunet.io import files
from glunet.workflow import failures, fingerprints

SCRATCH = Path(".snakemake/glunet")
TRANSIENT = SCRATCH / "transient"
CHANGED = TRANSIENT / f"settings-or-code-changed-{uuid.uuid4().hex[:6]}"


class Stage:
    """The `function` that a rule calls, as module:name, and its `settings`.

    As in a rule, a value may be text with wildcards, or a function of them. Settings, inputs and outputs reach the
    function as the keyword arguments of the same names. A setting that it does not take is only recorded.

    `imports` lists what the function imports by name, from a table. `part` holds the settings that tell apart the jobs
    which share a fingerprint. `also` lists further files that it writes, whose names depend on the settings.
    """

    def __init__(self, function: Any, /, imports: Any = (), part: Any = None, also: Any = (), **settings: Any) -> None:
        self.function, self.imports, self.part, self.also, self.settings = function, imports, part, also, settings


class Rule:
    """What one of Snakemake's rules states."""

    def __init__(self, rule: Any) -> None:
        self.stage: Stage = rule.params.stage
        self.inputs: Mapping[str, Any] = rule.ruleinfo.input.kwpaths if rule.ruleinfo.input else {}
        self.outputs = dict(rule.output.items())
        self.record = rule.ruleinfo.log.paths[0].replace("/logs/", "/records/").removesuffix(".log") + ".json"


class Job:
    """A rule with its wildcards. An input is the name of another job's output, the `Path` of a user's file or None."""

    def __init__(self, plan: "Plan", rule: Rule, wildcards: Mapping[str, str]) -> None:
        self.plan, self.rule, self.wildcards = plan, rule, wildcards

    @property
    def function(self) -> str:
        return f"glunet.{self._value(self.rule.stage.function)}"

    @cached_property
    def inputs(self) -> dict[str, Any]:
        return {name: self._value(stated) for name, stated in self.rule.inputs.items()}

    @cached_property
    def outputs(self) -> dict[str, str]:
        wildcards = {**self.wildcards, "fingerprint": self.fingerprint}
        return {name: str(pattern.apply_wildcards(wildcards)) for name, pattern in self.rule.outputs.items()}

    @cached_property
    def settings(self) -> dict[str, Any]:
        stage = self.rule.stage
        code = [fingerprints.of_code(name) for name in (self.function, *self._value(stage.imports))]
        inputs = {name: self.plan.identify(_listed(paths)) for name, paths in self.inputs.items()}
        settings = {name: plain(self._value(stated)) for name, stated in stage.settings.items()}
        return settings | {"built_on": fingerprints.of([code, inputs])}

    @cached_property
    def fingerprint(self) -> str:
        return fingerprints.of(self.settings)

    @property
    def record(self) -> Path:
        return Path(self._value(self.rule.record))

    @property
    def cached(self) -> bool:
        return "fingerprint" in self.wildcards

    def changed(self) -> bool:
        """Whether the outputs, if there are any, may come from other settings, code or inputs."""
        if not self.cached:
            present = all(Path(path).exists() for path in (self.record, *self._value(self.rule.stage.also)))
            return not present or files.read_json(self.record)["settings"] != self.settings
        # A job on a cluster reads the settings and the code again as it starts, and they may have been edited by then.
        if self.wildcards["fingerprint"] != self.fingerprint:
            raise InputError(
                f"the settings or code of {self.wildcards['case']} no longer give this file. Run the case again."
            )
        return False

    def finished(self) -> bool:
        return not self.changed() and all(Path(output).exists() for output in self.outputs.values())

    def describe(self) -> str:
        """Write what `entry.py` needs to a file, and return its path."""
        content = {
            "stage": self.function,
            "settings": self.settings | plain(self._value(self.rule.stage.part) or {}),
            "paths": plain(self.inputs | self.outputs),
            "record": str(self.record),
        }
        name = fingerprints.of(content)
        path = SCRATCH / "jobs" / name[:2] / f"{name}.json"  # a writer lists its folder, and there may be thousands
        if not path.exists():
            files.write_text(path, json.dumps(content))
        if path not in self.plan.described:
            failures.note_of(path).unlink(missing_ok=True)
            self.plan.described.add(path)
        return str(path)

    def _value(self, stated: Any) -> Any:
        if callable(stated):
            return stated(SimpleNamespace(**self.wildcards))
        if isinstance(stated, list):
            return [self._value(item) for item in stated]
        return stated.format_map(self.wildcards) if isinstance(stated, str) else stated


class Plan:
    """The jobs of all rules that have a stage."""

    def __init__(self) -> None:
        self.rules: dict[str, Rule] = {}
        self.described: set[Path] = set()
        self._jobs: dict[object, Job] = {}
        self._of_file = cache(fingerprints.of_file)  # a run holds to the files that it started with
        self.producer = cache(self._producer)

    def adopt(self, rules: Iterable[Any], forced: Callable[[], bool]) -> None:
        """Give each of Snakemake's rules the inputs that make it rerun, and the parameter `job` for `entry.py`."""
        for rule in rules:
            if "stage" in dict(rule.params.items()):
                self.rules[rule.name] = Rule(rule)
                rule._input = type(rule.input)()
                rule.set_input(self._asked(rule.name, partial(self._triggers, forced=forced)))
                rule.set_params(job=self._asked(rule.name, Job.describe))

    def job(self, rule: str, /, **wildcards: str) -> Job:
        key = rule, frozenset(wildcards.items())
        if key not in self._jobs:
            self._jobs[key] = Job(self, self.rules[rule], wildcards)
        return self._jobs[key]

    def planned(self, rule: str) -> list[Job]:
        """The jobs of a rule that this run has looked at."""
        return [job for job in self._jobs.values() if job.rule is self.rules[rule]]

    def identify(self, inputs: list[str | Path]) -> list[str]:
        """The fingerprints of some inputs. How a data set is cut into shards does not count."""
        own = [self._of_file(path) for path in inputs if isinstance(path, Path)]
        jobs = [self.producer(path) for path in inputs if isinstance(path, str)]
        cached = {job.wildcards["fingerprint"] for job in jobs if job.cached}
        return [*own, *sorted(cached), *(job.fingerprint for job in jobs if not job.cached)]

    def _producer(self, path: str) -> Job:
        for name, rule in self.rules.items():
            for pattern in rule.outputs.values():
                if match := pattern.match(path):
                    return self.job(name, **match.groupdict())
        raise LookupError(f"no rule makes {path}")

    def _asked(self, rule: str, question: Callable[[Job], Any]) -> Callable[[Any], Any]:
        def answer(wildcards: Any) -> Any:
            with reported():
                return question(self.job(rule, **dict(wildcards.items())))

        return answer

    def _triggers(self, job: Job, forced: Callable[[], bool]) -> list[str]:
        """The inputs as Snakemake is to see them."""
        # A user's file counts by its content. Snakemake would remake it, if it saw that it is another case's result.
        inputs = [path for paths in job.inputs.values() for path in _listed(paths) if not isinstance(path, Path)]
        from_cache = [path for path in inputs if self.producer(path).cached]
        missing = [path for path in from_cache if not Path(path).exists()]
        # Snakemake reruns all that reads a file which it makes again. So a cache that is gone would cost results.
        if missing and from_cache == inputs and job.finished() and not forced():
            return []
        if job.changed():
            if not CHANGED.exists():
                files.write_text(CHANGED, "")
            inputs.append(str(CHANGED))
        return inputs


def _listed(paths: Any) -> list[Any]:
    if paths is None:
        return []
    return list(paths) if isinstance(paths, list | tuple) else [paths]
