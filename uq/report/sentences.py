"""Answers in plain words, each with its unit, its 95% interval and its change on a finer grid."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from glunet.core.problem import Problem
from glunet.core.questions import Question
from glunet.uq.answers.findings import Findings

Interval = Mapping[str, Any]  # an estimate as JSON


def rounded(value: float, reach: float) -> str:
    """To the digit that a margin of `reach` leaves, or to two if that begins with 1 or 2."""
    decimals = -math.floor(math.log10(reach / 3)) if reach > 0 else 5 - math.floor(math.log10(abs(value) or 1))
    value = round(value, decimals) + 0.0
    if value and not 1e-4 <= abs(value) < 1e10:
        return f"{value:.12g}"
    text = f"{value:,.{max(decimals, 0)}f}"
    return text if reach > 0 and value else f"{value:,.12g}"


def margin(estimate: Interval) -> float:
    """To the nearer end. Where both are open, the value keeps three digits."""
    value, ends = estimate["value"], (estimate["low"], estimate["high"])
    exact = 0 if None not in ends else abs(value) / 100
    return min((abs(end - value) for end in ends if end is not None and end != value), default=exact)


def stated(estimate: Interval, unit: str, change: float | None, words: str = "") -> str:
    """Such as “2.31 m on average (95% interval: 2.28 to 2.34 m; +0.01 m on a grid twice as fine)”."""
    reach = margin(estimate)
    value, low, high = (estimate[key] if estimate[key] is None else rounded(estimate[key], reach) for key in estimate)
    if low and high:
        interval = f"{low}{unit * (unit == '%')} to {high}{unit}"
    else:
        interval = f"at least {low}{unit}" if low else f"at most {high}{unit}" if high else "open"
    parts = [f"95% interval: {interval}" if reach or not low else "the same in every field"]
    if change is not None and math.isfinite(change):
        moved = rounded(change, max(reach, abs(change), abs(estimate["value"]) / 1e6) / 10)
        moved = f"{'+' if change > 0 else ''}{moved}{unit.replace('%', ' points')}" if moved != "0" else "no change"
        parts.append(f"{moved} on a grid twice as fine")
    return f"{value}{unit}{words} ({'; '.join(parts)})"


def percent(estimate: Interval, change: float | None = None) -> str:
    return stated({key: 100 * x for key, x in estimate.items()}, "%", change and 100 * change)


@dataclass(frozen=True)
class Quantity:
    words: str  # they follow "the"
    unit: str  # with its space, or nothing

    @classmethod
    def of(cls, question: Question, problem: Problem) -> "Quantity":
        length, time = problem.grid.units.length, problem.grid.units.time
        subject = question.subject
        if not isinstance(subject, str):
            subject = f"({subject[0]:.10g}, {subject[1]:.10g})"
        place = f"{'in' if isinstance(question.subject, str) else 'at'} {subject}"
        # With both units, K is a hydraulic conductivity and p a head.
        head = time and length
        words, unit = {
            "pressure": (f"{head_or_pressure(problem)} {place}", head),
            "drawdown": (f"drawdown {place}" + f" due to {', '.join(question.by)}" * bool(question.by), head),
            "inflow": (f"net inflow to the aquifer from {subject}", rate_unit(problem)),
            "travel_time": (f"travel time from {subject} to {question.to}", time),
            "capture": (f"area of the capture zone of {subject}", length and f"{length}²"),
            "function": (f"value of {subject}", None),
        }[question.kind]
        return cls(words, f" {unit}" if unit else "")


def rate_unit(problem: Problem) -> str | None:
    """Without a thickness, a rate is per unit of that."""
    length, time = problem.grid.units.length, problem.grid.units.time
    return length and time and f"{length}{'³' if problem.arrays.has_thickness else '²'}/{time}"


def head_or_pressure(problem: Problem) -> str:
    return "head" if len(problem.grid.units.given()) == 2 or not problem.simple else "pressure"


def answer(question: Question, findings: Findings) -> str:
    answer, quantity = findings.summary["answers"][question.name], Quantity.of(question, findings.problem)
    if answer["fields"] < 2:
        return f"The {quantity.words} is unknown, since fewer than two fields have one."
    change = answer["resolution"] or {}
    sentences = _arrival(question, answer, change, quantity) if question.to else _number(question, answer, quantity)
    for time, band in answer.get("within", {}).items():
        area = stated(band["mean"], quantity.unit, (band["resolution"] or {}).get("mean"))
        sentences.append(f"Within {_given(float(time))}{_time_unit(findings.problem)} it is {area}.")
    return " ".join(sentences + _left_out(question, answer, findings))


def _number(question: Question, answer: Mapping[str, Any], quantity: Quantity) -> list[str]:
    change, sentences = answer["resolution"] or {}, []
    if "chance" in answer:
        side, threshold = ("above", question.above) if question.below is None else ("below", question.below)
        event = f"the {quantity.words} is {side} {_given(threshold)}{quantity.unit}"
        sentences.append(f"The chance that {event} is {percent(answer['chance'], change.get('chance'))}.")
    opening = "It" if sentences else f"The {quantity.words}"
    if answer["mean"]["value"] is None:
        return [*sentences, f"{opening} has no finite mean."]
    mean = stated(answer["mean"], quantity.unit, change.get("mean"), " on average")
    return [*sentences, f"{opening} is {mean}{_range(answer['quantiles'], quantity.unit)}."]


def _arrival(question: Question, answer: Mapping[str, Any], change: Mapping[str, Any], quantity: Quantity) -> list[str]:
    water = f"water from ({question.subject[0]:.10g}, {question.subject[1]:.10g})"
    ever, sentences = percent(answer["arrives"], change.get("arrives")), []
    if "chance" in answer:
        verb, time = ("does not reach", question.above) if question.below is None else ("reaches", question.below)
        event = f"{water} {verb} {question.to} within {_given(time)}{quantity.unit}"
        sentences.append(f"The chance that {event} is {percent(answer['chance'], change.get('chance'))}.")
        sentences.append(f"The chance that it ever arrives is {ever}.")
    else:
        sentences.append(f"The chance that {water} ever reaches {question.to} is {ever}.")
    if answer["mean_on_arrival"]["value"] is not None:
        mean = stated(answer["mean_on_arrival"], quantity.unit, change.get("mean"), " on average")
        sentences.append(f"What arrives takes {mean}.")
    return sentences


def _range(quantiles: Mapping[str, Interval], unit: str) -> str:
    """Between the outer quantiles, if there are two and both are finite."""
    levels = sorted(quantiles, key=float)
    ends = [quantiles[level] for level in levels[:1] + levels[-1:]]
    if len({end["value"] for end in ends} - {None}) < 2:
        return ""
    low, high = (rounded(end["value"], margin(end)) for end in ends)
    return (
        f", and has a {100 * (float(levels[-1]) - float(levels[0])):.6g}% chance to lie between {low} and {high}{unit}"
    )


def _left_out(question: Question, answer: Mapping[str, Any], findings: Findings) -> list[str]:
    dry, sentences = findings.summary["dry_fields"], []
    counts_dry = question.kind in ("pressure", "drawdown")
    if dry and counts_dry:
        side = "below" if question.kind == "pressure" else "above"
        sentences.append(f"Dry fields count as {side} any value, and the mean is over the others.")
    elif dry:
        sentences.append(f"This is over the {findings.wet:,} wet fields.")
    if missing := findings.wet + dry * counts_dry - answer["fields"]:
        sentences.append(f"Left out, since they have no such value: {missing:,} of the fields.")
    return sentences


def exceedances(findings: Findings, thresholds: Mapping[str, Any]) -> list[str]:
    """For the quantities whose kind has `thresholds` of the user's."""
    return [
        f"The chance that {name} is above {threshold} is "
        f"{percent(chance, quantity['resolution'] and quantity['resolution']['exceedance'][threshold])}."
        for name, quantity in findings.summary["quantities"].items()
        if thresholds.get(quantity["kind"])
        for threshold, chance in quantity.get("exceedance", {}).items()
    ]


def running_dry(summary: Mapping[str, Any]) -> list[str]:
    """Nothing where there is no water table."""
    if not summary["dry"]["high"]:
        return []
    sentence = (
        f"The chance that the aquifer or a well runs dry is {percent(summary['dry'])}: {summary['dry_fields']:,} of "
        f"the {summary['solves']:,} fields have no steady flow at these rates."
    )
    if any(finer := summary["finer_dry_fields"]):
        sentence += f" Of those solved again on a grid twice as fine, {finer[1]} are dry there, against {finer[0]}."
    return [sentence]


def _given(number: Any) -> str:
    return f"{number:,.12g}"


def _time_unit(problem: Problem) -> str:
    return f" {problem.grid.units.time}" if problem.grid.units.time else ""
