"""Answers in plain words, each with its unit, its 95% interval and its change on a finer grid."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from glunet.core.problem import Problem
from glunet.core.questions import Question
from glunet.io.zones import FEW_CELLS
from glunet.uq.answers.findings import Findings

Interval = Mapping[str, Any]  # an estimate as JSON


def rounded(value: float, reach: float, way: Callable[[float], float] = round) -> str:
    """To the digit that a margin of `reach` leaves, or to two if that begins with 1 or 2. Without one, to six."""
    decimals = -math.floor(math.log10(reach / 3)) if reach > 0 else 5 - math.floor(math.log10(abs(value) or 1))
    value = round(way(round(value * 10.0**decimals, 6)) / 10.0**decimals, decimals) + 0.0
    if value and not 1e-4 <= abs(value) < 1e10:
        return f"{value:.12g}"
    return f"{value:,.{max(decimals, 0)}f}" if reach > 0 and value else f"{value:,.12g}"


def margin(estimate: Interval, spread: float | None = None) -> float:
    """To the nearer end, or where both are open, the `spread` of the sample. It leaves the value two digits."""
    value, ends = estimate["value"], (estimate["low"], estimate["high"])
    unknown = 0 if None not in ends else spread or abs(value) / 100
    reach = min((abs(end - value) for end in ends if end is not None and end != value), default=unknown)
    return min(reach, abs(value) / 4) if value else reach


def digits(estimate: Interval, reach: float) -> tuple[str, str | None, str | None]:
    """The value, and the ends, which are rounded outwards. An open one is None."""

    def end(key: str, outwards: Callable[[float], float]) -> str | None:
        return None if estimate[key] is None else rounded(estimate[key], reach, outwards if reach else round)

    return rounded(estimate["value"], reach), end("low", math.floor), end("high", math.ceil)


def signed(change: float, estimate: Interval, reach: float) -> str:
    """A change on a finer grid, with a digit more than the estimate, but no more than two."""
    text = rounded(change, max(reach, abs(change), abs(estimate["value"]) / 1e6) / 10)
    return f"+{text}" if change > 0 and text != "0" else text


def stated(estimate: Interval, unit: str, change: float | None, words: str = "", spread: float | None = None) -> str:
    """Such as “2.31 m on average (95% interval: 2.28 to 2.34 m; +0.01 m on a grid twice as fine)”."""
    reach = min(margin(estimate, spread), 10 if unit == "%" else math.inf)
    value, low, high = digits(estimate, reach)
    if low and high:
        interval = f"{low}{unit * (unit == '%')} to {high}{unit}"
    else:
        interval = f"at least {low}{unit}" if low else f"at most {high}{unit}" if high else "it needs more fields"
    parts = [f"95% interval: {interval}" if reach or not low else "the same in every field"]
    if change is not None and math.isfinite(change):
        moved = signed(change, estimate, reach)
        moved = "no change" if moved == "0" else moved + unit.replace("%", " points")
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
        head = head_unit(problem)
        words, unit = {
            "pressure": (f"{head_or_pressure(problem)} {place}", head),
            "drawdown": (f"drawdown {place}" + f" due to {', '.join(question.by)}" * bool(question.by), head),
            "inflow": (f"net inflow to the aquifer from {subject}", rate_unit(problem)),
            "travel_time": (f"travel time from {subject} to {question.to}", time),
            "capture": (f"area of the capture zone of {subject}", length and f"{length}²"),
            "function": (f"value of {subject}", None),
        }[question.kind]
        return cls(words, f" {unit}" if unit else "")


def head_unit(problem: Problem) -> str | None:
    """With both units, K is a hydraulic conductivity and p a head."""
    return problem.grid.units.time and problem.grid.units.length


def rate_unit(problem: Problem) -> str | None:
    """Without a thickness, a rate is per unit of that."""
    length, time = problem.grid.units.length, problem.grid.units.time
    return length and time and f"{length}{'³' if problem.arrays.has_thickness else '²'}/{time}"


def head_or_pressure(problem: Problem) -> str:
    return "head" if head_unit(problem) or not problem.simple else "pressure"


def answer(question: Question, findings: Findings) -> str:
    answer, quantity = findings.summary["answers"][question.name], Quantity.of(question, findings.problem)
    if answer["fields"] < 2:
        return f"The {quantity.words} is unknown, since fewer than two fields have one."
    change = answer["resolution"] or {}
    sentences = _arrival(question, answer, change, quantity) if question.to else _number(question, answer, quantity)
    for time, band in answer.get("within", {}).items():
        area = stated(band["mean"], quantity.unit, (band["resolution"] or {}).get("mean"))
        sentences.append(f"The part {within(float(time), findings.problem)} is {area}.")
    if question.kind == "capture":
        smallest = next(iter(answer["within"].values()), answer)["mean"]["value"]
        if smallest < FEW_CELLS * math.prod(findings.problem.grid.spacing):
            sentences.append(f"A zone of under {FEW_CELLS} cells, as here, needs smaller cells to show its shape.")
    return " ".join(sentences + _left_out(question, answer, findings))


def _number(question: Question, answer: Mapping[str, Any], quantity: Quantity) -> list[str]:
    change, sentences = answer["resolution"] or {}, []
    if "chance" in answer:
        side = "above" if question.below is None else "below"
        event = f"the {quantity.words} is {side} {_given(question.threshold)}{quantity.unit}"
        sentences.append(f"The chance that {event} is {percent(answer['chance'], change.get('chance'))}.")
    opening = "It" if sentences else f"The {quantity.words}"
    if answer["mean"]["value"] is None:
        return [*sentences, f"{opening} has no finite mean."]
    mean = stated(answer["mean"], quantity.unit, change.get("mean"), " on average", answer["std"]["value"])
    return [*sentences, f"{opening} is {mean}{_range(answer['quantiles'], quantity.unit)}."]


def _arrival(question: Question, answer: Mapping[str, Any], change: Mapping[str, Any], quantity: Quantity) -> list[str]:
    water = f"water from ({question.subject[0]:.10g}, {question.subject[1]:.10g})"
    ever, sentences = percent(answer["arrives"], change.get("arrives")), []
    if "chance" in answer:
        verb = "does not reach" if question.below is None else "reaches"
        event = f"{water} {verb} {question.to} within {_given(question.threshold)}{quantity.unit}"
        sentences.append(f"The chance that {event} is {percent(answer['chance'], change.get('chance'))}.")
        sentences.append(f"The chance that it ever arrives is {ever}.")
    else:
        sentences.append(f"The chance that {water} ever reaches {question.to} is {ever}.")
    if answer["mean_on_arrival"]["value"] is not None:
        mean = stated(answer["mean_on_arrival"], quantity.unit, change.get("mean"), " on average")
        sentences.append(f"What arrives takes {mean}.")
    return sentences


def _range(quantiles: Mapping[str, Interval], unit: str) -> str:
    """Between the outer quantiles, if both are finite and there are fields enough to bound them."""
    levels = sorted(quantiles, key=float)
    ends = [quantiles[level] for level in levels[:1] + levels[-1:]]
    if len({end["value"] for end in ends} - {None}) < 2 or None in (ends[0]["low"], ends[-1]["high"]):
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
        others = ", and the mean is over the others" if findings.wet > 1 else ""
        sentences.append(f"Dry fields count as {side} any value{others}.")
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
        sentence += (
            f" Of {summary['finer_solves']} that were solved again, {finer[0]} are dry on this grid and {finer[1]} on "
            "one twice as fine."
        )
    return [sentence]


def _given(number: Any) -> str:
    return f"{number:,.12g}"


def within(time: float, problem: Problem) -> str:
    return f"within {_given(time)} {problem.grid.units.time or ''}".strip()
