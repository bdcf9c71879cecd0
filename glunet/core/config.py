"""Checking settings against the schema. Needs only what Snakemake itself brings: PyYAML and jsonschema."""

import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cache
from os import PathLike
from pathlib import Path
from typing import Any

import yaml

from glunet.core import documents, limits
from glunet.core.conditions import CONDITIONS
from glunet.core.errors import InputError, suggestion
from glunet.core.problem import Problem
from glunet.core.settings import MonteCarloSettings, plain, probes_in, typed

PROBLEM_KEYS = "units", "domain", *(key for key in CONDITIONS if key != "outline")
BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}

Settings = dict[str, Any]
Schema = Mapping[str, Any]


def read_problem(source: Problem | Mapping[str, Any] | str | PathLike[str] | None) -> Settings:
    """The `units`, `domain`, conditions, `monte_carlo` and `questions` of a case, or of a config with just one.

    The name file of a MODFLOW simulation stands for `modflow: FILE`.
    """
    if source is None:
        return {}
    if isinstance(source, Problem):
        return source.to_config()
    if not isinstance(source, Mapping) and Path(source).suffix.lower() == ".nam":
        return {"modflow": str(source)}
    content = source if isinstance(source, Mapping) else documents.load(Path(source))
    try:
        case = validate(_only_case(content) if "cases" in content else content, definition("case"))
    except InputError as error:
        raise InputError(f"{'problem' if isinstance(source, Mapping) else source}: {error}") from None
    return {key: case[key] for key in (*PROBLEM_KEYS, "monte_carlo", "questions") if key in case}


def monte_carlo(config: Mapping[str, Any], problem: Problem) -> MonteCarloSettings:
    """A case's `monte_carlo`, with its probes checked or filled in."""
    asked = typed(config.get("monte_carlo", {}), MonteCarloSettings)
    return replace(asked, probes=probes_in(problem, asked.probes))


def validate(config: Any, rules: Schema, key: str = "") -> Any:
    """The config with its numbers as numbers, or an error that names the first key, below `key`, that is refused."""
    import jsonschema

    config = _interpret(config, rules)
    errors = jsonschema.Draft202012Validator({**rules, "$defs": schema()["$defs"]}).iter_errors(config)
    if error := min(errors, key=lambda each: len(each.path), default=None):
        key += "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in error.path)
        if error.validator == "additionalProperties":
            known = list(error.schema["properties"])
            unknown = next(str(name) for name in error.instance if name not in known)
            raise InputError(f"{key}.{unknown}: no such setting. {suggestion(unknown, known)}".lstrip("."))
        raise InputError(f"{key.lstrip('.') or 'settings'}: {_complaint(error)}.")
    return config


def merge(base: Mapping[str, Any], changes: Mapping[str, Any]) -> Settings:
    """Mappings merge key by key; anything else, a list too, is replaced."""
    merged = dict(base)
    for key, value in changes.items():
        nested = isinstance(value, Mapping) and isinstance(base.get(key), Mapping)
        merged[key] = merge(base[key], value) if nested else value
    return merged


@cache
def schema() -> Schema:
    """Of a whole config."""

    class Loader(yaml.SafeLoader):
        pass

    Loader.add_constructor("!limit", lambda loader, node: getattr(limits, node.value))
    return yaml.load(Path(__file__).with_name("schema.yaml").read_bytes(), Loader)


def definition(name: str) -> Schema:
    return schema()["$defs"][name]


def _only_case(config: Mapping[str, Any]) -> Any:
    cases, defaults = config["cases"], config.get("defaults", {})
    if not isinstance(cases, Mapping) or len(cases) != 1:
        found = f"{len(cases)} cases" if isinstance(cases, Mapping) else "no named case"
        raise InputError(f"it has {found}. Give a file with one, or with one's own keys alone.")
    (case,) = cases.values()
    return merge({"case": defaults}, {"case": case})["case"]


def _complaint(error: Any) -> str:
    if "description" in error.schema and error.validator not in ("maximum", "minimum"):
        return f"{error.instance!r} will not do: {error.schema['description']}"
    if error.validator == "maximum":
        return f"{error.instance:,} is above the limit of {error.validator_value:,}"
    if error.validator in ("minItems", "maxItems") and error.schema.get("minItems") == error.schema.get("maxItems"):
        return f"{error.instance!r} will not do: give {error.validator_value} values, with no thousands separators"
    if error.validator in ("maxItems", "maxProperties"):
        return f"{len(error.instance):,} entries are above the limit of {error.validator_value:,}"
    return error.message


def _interpret(value: Any, rules: Schema) -> Any:
    """Text becomes a number or a truth value where the schema wants one. Files and --config both give text."""
    forms = _forms(rules)
    if hasattr(value, "tolist"):  # of NumPy
        value = value.tolist()
    if isinstance(value, Mapping):
        form = next((form for form in forms if "object" in _types(form)), {})
        named, others = form.get("properties", {}), form.get("additionalProperties") or {}
        return {name: _interpret(item, named.get(name, others)) for name, item in value.items()}
    if isinstance(value, list | tuple):
        items: Schema = next((form["items"] for form in forms if "items" in form), {})
        return [_interpret(item, items) for item in value] if items else list(value)  # a map's are left to its reader
    wanted = {name for form in forms for name in _types(form)}
    if isinstance(value, str) and "boolean" in wanted:
        value = BOOLEANS.get(value.lower(), value)
    may_be_a_number = wanted & {"number", "integer"} if "string" in wanted else wanted
    if isinstance(value, str) and may_be_a_number:
        with suppress(ValueError):
            value = int(value) if value.isdecimal() else float(value)
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)  # which the schema refuses
    return plain(value)


def _forms(rules: Schema) -> list[Schema]:
    """The alternatives that a rule allows."""
    if "$ref" in rules:
        return _forms(definition(rules["$ref"].removeprefix("#/$defs/")))
    return [form for each in rules["oneOf"] for form in _forms(each)] if "oneOf" in rules else [rules]


def _types(form: Schema) -> list[str]:
    if "enum" in form:
        names = {bool: "boolean", int: "integer", float: "number"}
        return [names.get(type(choice), "string") for choice in form["enum"]]
    stated = form.get("type", [])
    return [stated] if isinstance(stated, str) else stated
