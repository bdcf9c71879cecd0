"""A case's `questions` as typed values, and their checks. For a simple problem these need only the standard library."""

import symtable
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from importlib.util import decode_source
from pathlib import Path
from typing import Any

from glunet.core.errors import InputError, suggestion
from glunet.core.grid import Point
from glunet.core.problem import Problem
from glunet.core.settings import check_point, listed, touches, typed

# Each kind, with the keys that only it takes.
KINDS = {
    "pressure": (),
    "drawdown": ("by",),
    "inflow": (),
    "travel_time": ("to",),
    "capture": ("within",),
    "function": (),
}
MAPS = "pressure", "log_K"  # which every case writes, beside those of its questions


@dataclass(frozen=True)
class Question:
    name: str
    kind: str
    subject: Point | str  # a point in map coordinates, the name of a feature, or FILE:FUNCTION
    by: tuple[str, ...] = ()
    to: str = ""
    within: tuple[float, ...] = ()
    above: float | None = None
    below: float | None = None

    @property
    def quantity(self) -> "Question":
        """Without its threshold, on which no solve depends."""
        return replace(self, above=None, below=None)

    @property
    def file(self) -> Path | None:
        """The user's code."""
        return Path(str(self.subject).rpartition(":")[0]) if self.kind == "function" else None

    @property
    def function(self) -> str:
        return str(self.subject).rpartition(":")[2]

    @property
    def threshold(self) -> float | None:
        return self.above if self.below is None else self.below

    def key(self, part: str | None = None) -> str:
        """In messages."""
        return f"questions.{self.name}.{part or self.kind}"

    def wells(self, problem: Problem, part: str | None = None) -> list[int]:
        """Those that its subject names, or its key `part`. A MODFLOW model's wells may share a name."""
        named = getattr(self, part or "subject")
        names = [named] if isinstance(named, str) else named
        for name in names:
            _check_name(self.key(part), "well", name, problem.well_names)
        return [i for i, name in enumerate(problem.well_names) if name in names]

    def idle(self, problem: Problem) -> Problem:
        """The problem that a drawdown is measured from."""
        return problem.with_idle(self.wells(problem, "by") if self.by else range(len(problem.wells)))


def read(config: Mapping[str, Any]) -> list[Question]:
    """From settings that have passed the schema."""
    return [_read(name, entry) for name, entry in config.get("questions", {}).items()]


def _read(name: str, entry: Mapping[str, Any]) -> Question:
    key, kinds = f"questions.{name}", [kind for kind in KINDS if kind in entry]
    if name in MAPS:
        raise InputError(f"{key}: that name is reserved for a map. Choose another.")
    if len(kinds) != 1:
        raise InputError(f"{key}: a question has just one of {', '.join(KINDS)}, and this has {len(kinds)}.")
    (kind,) = kinds
    if extra := entry.keys() - {kind, *KINDS[kind], "above", "below"}:
        raise InputError(f"{key}.{min(extra)}: a question of the kind {kind} does not take it. Leave it out.")
    if entry.keys() >= {"above", "below"}:
        raise InputError(f"{key}: it has both above and below. Ask two questions.")
    if kind == "travel_time" and "to" not in entry:
        raise InputError(f"{key}.to: it is missing. Name the well that the water is to reach.")
    lists = {part: sorted(set(listed(entry[part]))) for part in ("by", "within") if part in entry}
    question = typed({**entry, **lists, "name": name, "kind": kind, "subject": entry[kind]}, Question)
    if question.file:
        _check_function(question, question.file)
    return question


def _check_function(question: Question, file: Path) -> None:
    """Without running the file, whose imports may need another environment."""
    if not file.is_file():
        raise InputError(f"{question.key()}: there is no file {file}, seen from {Path.cwd()}.")
    try:
        names = symtable.symtable(decode_source(file.read_bytes()), str(file), "exec").get_identifiers()
    except (SyntaxError, ValueError) as error:
        raise InputError(f"{question.key()}: {file} failed with {type(error).__name__}: {error}") from None
    if question.function not in names:
        raise InputError(f"{question.key()}: {file} has no function {question.function}.")


def check(questions: Sequence[Question], problem: Problem) -> None:
    """Refuse a question that the problem cannot answer."""
    for question in questions:
        if not isinstance(question.subject, str):
            check_point(problem, question.subject, question.key())
        elif question.kind in ("pressure", "drawdown") and len(wells := question.wells(problem)) > 1:
            raise InputError(f"{question.key()}: {len(wells)} wells have the name {question.subject}. Give a point.")
        if question.kind == "drawdown":
            _check_drawdown(question, problem)
        if question.kind == "inflow":
            _check_name(question.key(), "feature or side", str(question.subject), problem.budget_names)
        if question.kind in ("travel_time", "capture"):
            _check_particles(question, problem)


def _check_name(key: str, what: str, name: str, known: Sequence[str]) -> None:
    if name not in known:
        advice = suggestion(name, list(dict.fromkeys(known))) if known else "The problem has none."
        raise InputError(f"{key}: there is no {what} named {name}. {advice}")


def _check_drawdown(question: Question, problem: Problem) -> None:
    idle, key = question.idle(problem), question.key("by" if question.by else None)
    if idle == problem:
        raise InputError(f"{key}: no such well has a rate, so there is no drawdown.")
    try:
        if not idle.at_rest:
            idle.check()
    except InputError as error:
        raise InputError(f"{key}: with these wells off, there are no heads to measure from. Then {error}") from None


def _check_particles(question: Question, problem: Problem) -> None:
    part = "to" if question.to else None
    if not any(problem.wells[i].rate < 0 for i in question.wells(problem, part)):
        name = question.to or question.subject
        raise InputError(f"{question.key(part)}: {name} does not pump, so no water reaches it. A negative rate pumps.")
    if not (question.to or question.within):
        return
    if not problem.has_porosity:
        raise InputError(f"questions.{question.name}: a travel time needs the porosity. Give aquifer.porosity.")

    from glunet.core.inactive import Aquifer

    free, porosity = Aquifer.of_problem(problem).free, problem.arrays.porosity
    assert porosity is not None
    if len(gaps := (free & ~(porosity > 0)).ravel().nonzero()[0]):
        place = problem.grid.place_of_cell(gaps[0])
        raise InputError(f"aquifer.porosity: it has no data at {place}, and {question.name} needs it there. Fill it.")
    if not isinstance(question.subject, str) and not touches(free, problem.grid, question.subject):
        raise InputError(f"{question.key()}: it lies in a fixed head, where no flow is computed. Move it to the shore.")
