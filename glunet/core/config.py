"""Reading and checking settings. Needs only what Snakemake itself brings: PyYAML and jsonschema."""

import difflib
import math
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from os import PathLike
from pathlib import Path
from typing import Any

import yaml

from glunet.core.errors import InputError
from glunet.core.limits import MAX_MODE_VALUES
from glunet.core.problem import Problem

PROBLEM_KEYS = "domain", "wells", "boundaries"
TEXT_KEYS = "files", "key", "measurements", "gpu_partition", "cases", "densed"

Settings = dict[str, Any]


def resolve(config: Mapping[str, Any]) -> Settings:
    """Check a whole config, and give each of its cases the defaults."""
    checked = validate(config)
    cases = {}
    for name, own in checked["cases"].items():
        try:
            cases[name] = _complete(checked["defaults"], own)
        except InputError as error:
            raise InputError(f"cases.{name}.{error}") from None
    for key, names in ("paper.sizes", checked["paper"]["sizes"]), ("general.cases", checked["general"]["cases"]):
        if unknown := set(names) - set(cases):
            raise InputError(f"{key}: there is no case {min(unknown)}.")
    return checked | {"cases": cases}


def read_problem(source: Problem | Mapping[str, Any] | str | PathLike[str] | None) -> Settings:
    """The `domain`, `wells`, `boundaries` and `monte_carlo` of a case, or of a config that has just one case."""
    if source is None or isinstance(source, Problem):
        return source.to_config() if source else {}
    try:
        content = source if isinstance(source, Mapping) else yaml.safe_load(Path(source).read_bytes())
        if isinstance(content, Mapping) and isinstance(cases := content.get("cases"), Mapping):
            if len(cases) != 1:
                raise InputError(f"it has {len(cases)} cases. Give a file with one, or with one's own keys alone.")
            content = merge(content.get("defaults", {}), *cases.values())
        case = validate(content, "case")
    except (InputError, yaml.YAMLError) as error:
        raise InputError(f"{'problem' if isinstance(source, Mapping) else source}: {error}") from None
    return {key: case[key] for key in (*PROBLEM_KEYS, "monte_carlo") if key in case}


def monte_carlo(case: Mapping[str, Any], problem: Problem) -> Settings:
    """A case's `monte_carlo`, with the defaults that depend on its problem. The default probe is the paper's."""
    lx, ly = problem.grid.size
    asked: Settings = {"probes": [[0.77 * lx, 0.6 * ly]], "quantiles": [0.05, 0.5, 0.95], "thresholds": {}}
    asked |= case.get("monte_carlo", {})
    for i, (x, y) in enumerate(asked["probes"]):
        if not (0 <= x <= lx and 0 <= y <= ly):
            raise InputError(f"monte_carlo.probes[{i}]: ({x:g}, {y:g}) lies outside the domain of {lx:g} × {ly:g}.")
    return asked


def validate(config: Any, part: str | None = None) -> Settings:
    """The config with its numbers as numbers, or an error that names the first key that the schema refuses."""
    import jsonschema

    schema = _schema() if part is None else {"$defs": _schema()["$defs"], "$ref": f"#/$defs/{part}"}
    config = _numbers(config, "")
    for error in sorted(jsonschema.Draft202012Validator(schema).iter_errors(config), key=lambda e: len(e.path)):
        key = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in error.path)
        rule: Any = error.schema
        message = f"{error.instance!r} will not do: {rule['description']}" if "description" in rule else error.message
        if error.validator == "additionalProperties":
            known, given = list(rule["properties"]), dict.fromkeys(error.instance)  # type: ignore[arg-type]
            unknown = next(str(name) for name in given if name not in known)
            close = difflib.get_close_matches(unknown, known, 1)
            key += f".{unknown}"
            message = "no such setting. " + (f"Did you mean {close[0]}?" if close else f"Use {', '.join(known)}")
        raise InputError(f"{key.lstrip('.') or 'settings'}: {message}" + "." * (not message.endswith("?")))
    return config


def merge(base: Mapping[str, Any], changes: Mapping[str, Any]) -> Settings:
    """Mappings merge key by key; anything else, a list too, is replaced."""
    merged = dict(base)
    for key, value in changes.items():
        nested = isinstance(value, Mapping) and isinstance(base.get(key), Mapping)
        merged[key] = merge(base[key], value) if nested else value
    return merged


def _complete(defaults: Settings, own: Settings) -> Settings:
    """A case with every default filled in, and checked for what no schema can see."""
    case = merge(defaults, own)
    problem = Problem.from_config(case)
    case["problem"] = {key: case.pop(key) for key in PROBLEM_KEYS if key in case}
    field = case["field"]
    case["field"] = {"length": min(problem.grid.size) / 10} | field
    case["monte_carlo"] = monte_carlo(case, problem)

    if source := case.get("realisations"):
        if "field" in own:
            raise InputError("field: the fields of this case come from its realisations. Leave one of the two out.")
        source["files"] = [source["files"]] if isinstance(source["files"], str) else source["files"]
        # A count that the case does not give is a share of the files, and known only once they are read.
        case["samples"] = dict.fromkeys(case["samples"]) | own.get("samples", {})
    elif field["terms"] != "all":
        points = math.prod(problem.grid.field_shape)
        if field["terms"] > (most := min(points, MAX_MODE_VALUES // points)):
            raise InputError(f"field.terms: this grid allows at most {most} terms. Use that, or all.")
    for model, smallest in ("glunet", 16), ("densed", 8):
        if model in case["models"] and min(problem.grid.node_shape) < smallest:
            raise InputError(f"models: {model} needs {smallest} nodes a side. Leave it out of the list.")
    active = case["uq"]["active"]
    if active["start"] + active["rounds"] * active["add"] > active["pool"]:
        raise InputError("uq.active.pool: it must hold at least start + rounds × add fields.")
    return case


def _numbers(value: Any, key: str) -> Any:
    """PyYAML reads 1e-4 as text, and Snakemake passes nested --config values as text."""
    if isinstance(value, Mapping):
        return {name: _numbers(item, name) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_numbers(item, key) for item in value]
    if isinstance(value, str) and key not in TEXT_KEYS:
        value = {"true": True, "false": False}.get(value.lower(), value)
        if isinstance(value, str):
            with suppress(ValueError):
                value = float(value)
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)  # which the schema refuses
    return int(value) if isinstance(value, float) and value.is_integer() and abs(value) < 2**53 else value


@cache
def _schema() -> Settings:
    return yaml.safe_load(Path(__file__).with_name("schema.yaml").read_bytes())
