"""Wells, recharge and the features of CHD, RIV, DRN and GHB."""

from collections import Counter, defaultdict
from typing import Any

import numpy as np

from glunet.core.errors import InputError
from glunet.io.mf6.layer import Layer, refuse_cells
from glunet.io.mf6.loading import Entries, Values

RESERVED = "recharge", "pressure", "log_k"
# Each value's name in a feature.
FEATURES = {
    "CHD": {"head": "level"},
    "RIV": {"stage": "level", "cond": "conductance", "rbot": "bed"},
    "DRN": {"elev": "level", "cond": "conductance"},
    "GHB": {"bhead": "level", "cond": "conductance"},
}
LOWEST = {"RIV": "rbot", "DRN": "elev", "GHB": "bhead"}


def check(entries: Entries, layer: Layer) -> None:
    """As mf6 does."""
    kind, values = entries.package.kind, entries.values
    outside = ((entries.cells < 0) | (entries.cells >= (1, *layer.active.shape))).any(axis=1)
    _refuse(entries, entries.cells[:, 0] != 0, "is not in layer 1", "Put it there.")
    _refuse(entries, outside, "lies outside the grid", "Move or remove it.")
    _refuse(entries, ~layer.active[_at(entries)], "lies in an inactive cell", "Move or remove it.")
    for name, column in values.items():
        _refuse(entries, ~np.isfinite(column), f"has a {name.upper()} that is not finite", "Give a number.")

    bottom = np.where(layer.convertible, layer.bottom, -np.inf)[_at(entries)]
    if kind == "CHD":
        _refuse(entries, values["head"] <= bottom, "has its HEAD at or below a convertible cell's bottom", "Raise it.")
    if name := LOWEST.get(kind, ""):
        _refuse(entries, values["cond"] < 0, "has a negative conductance", "Give a COND of 0 or more.")
        _refuse(
            entries, values[name] < bottom, f"has its {name.upper()} below a convertible cell's bottom", "Raise it."
        )
    if kind == "RIV":
        _refuse(entries, values["stage"] < values["rbot"], "has its STAGE below its RBOT", "Mend one of them.")


def _refuse(entries: Entries, faulty: np.ndarray, fault: str, remedy: str) -> None:
    if faulty.any():
        package, (_, row, column) = entries.package, entries.cells[faulty.argmax()] + 1
        raise InputError(f"{package.file}: the {package.kind} entry in row {row}, column {column} {fault}. {remedy}")


def _at(entries: Entries) -> tuple[np.ndarray, np.ndarray]:
    return entries.cells[:, 1], entries.cells[:, 2]


def fixed_cells(lists: list[Entries], layer: Layer) -> np.ndarray:
    counts = np.zeros(layer.active.shape, int)
    for entries in lists:
        if entries.package.kind == "CHD":
            np.add.at(counts, _at(entries), 1)
            _refuse(entries, counts[_at(entries)] > 1, "repeats a CHD cell", "Keep one.")
    return counts > 0


def recharge(values: Values, layer: Layer) -> np.ndarray:
    total = np.zeros(layer.active.shape)
    for package, rates in values.recharges:
        refuse_cells(layer.active & ~np.isfinite(rates), f"{package.file}: RECHARGE is not finite")
        total += rates
    for entries in values.lists:
        if entries.package.kind == "RCH":
            np.add.at(total, _at(entries), entries.values["recharge"])
    return layer.south_first(total, 0.0)


def named(lists: list[Entries]) -> list[tuple[Entries, list[str]]]:
    """All lists but recharge, with the name of each entry."""
    found = [(entries, _names(entries)) for entries in lists if entries.package.kind != "RCH"]
    owners = {(name, entries.package.kind) for entries, names in found for name in names}
    uses = Counter([*RESERVED, *(name for name, _ in owners)])
    return [
        (entries, [name if uses[name] == 1 else f"{name} ({entries.package.kind.lower()})" for name in names])
        for entries, names in found
    ]


def _names(entries: Entries) -> list[str]:
    own, numbered = entries.package.name, entries.package.kind == "WEL"
    return [name or (f"{own}-{i}" if numbered else own) for i, name in enumerate(entries.boundnames)]


def wells(lists: list[tuple[Entries, list[str]]], layer: Layer, fixed: np.ndarray) -> list[dict[str, Any]]:
    (west, south), (dx, dy), found = layer.origin, layer.spacing, []
    for entries, names in lists:
        if entries.package.kind == "WEL":
            rates = np.where(fixed[_at(entries)], 0.0, entries.values["q"]).tolist()
            for name, j, i, rate in zip(names, *_places(entries, layer), rates, strict=True):
                x, y = [west + i * dx, west + (i + 1) * dx], [south + j * dy, south + (j + 1) * dy]
                found.append({"name": name, "x": x, "y": y, "rate": rate})
    return found


def features(lists: list[tuple[Entries, list[str]]], layer: Layer) -> list[dict[str, Any]]:
    found: dict[tuple[str, str], dict[str, list]] = defaultdict(lambda: defaultdict(list))
    for entries, names in lists:
        if (kind := entries.package.kind) in FEATURES:
            table = dict(zip(("rows", "columns"), _places(entries, layer), strict=True))
            table |= {key: entries.values[name].tolist() for name, key in FEATURES[kind].items()}
            for key, column in table.items():
                for name, value in zip(names, column, strict=True):
                    found[name, kind][key].append(value)
    return [{"name": name, "package": kind, **table} for (name, kind), table in found.items()]


def _places(entries: Entries, layer: Layer) -> tuple[list[int], list[int]]:
    """Rows from the south, and columns."""
    rows, columns = _at(entries)
    return (len(layer.active) - 1 - rows).tolist(), columns.tolist()
