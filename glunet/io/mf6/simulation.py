"""Follows mfsim.nam to the packages of its flow model, and refuses what is not one steady layer."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from glunet.core.errors import InputError
from glunet.core.grid import check_grid
from glunet.io.mf6 import files, supported, text
from glunet.io.readers.stack import blame

TIMES = {"SECONDS": "s", "MINUTES": "min", "HOURS": "h", "DAYS": "d", "YEARS": "yr"}
LENGTHS = {"METERS": "m", "FEET": "ft", "CENTIMETERS": "cm"}


@dataclass(frozen=True)
class Package:
    kind: str
    name: str
    file: str
    options: dict[str, list[str]]
    blocks: text.Blocks

    def option(self, keyword: str, default: str = "") -> str:
        return (self.options.get(keyword) or [default])[0]

    def dimension(self, keyword: str) -> int:
        value = (text.keywords(self.blocks["DIMENSIONS"]).get(keyword) or [""])[0].removeprefix("+")
        if not (value.isdecimal() and int(value)):
            raise InputError(f"{keyword} is missing, or is not a whole number above 0. Give it under DIMENSIONS.")
        return int(value)


@dataclass(frozen=True)
class Simulation:
    folder: Path
    shape: tuple[int, int]
    units: dict[str, str]
    newton: bool
    dis: Package
    npf: Package
    ic: Package
    boundaries: list[Package]


def survey(path: Path) -> Simulation:
    """No array is converted yet."""
    if any(text.words(line.upper())[:2] == ["BEGIN", "PACKAGES"] for line in text.lines(path)):
        raise InputError("this is a model's own name file. Give the simulation's mfsim.nam.")
    folder, (_, blocks) = path.parent, _parse(path, "SIM")
    timing, models = (
        _listed(blocks["TIMING"], "package", ["TDIS"]),
        _listed(blocks["MODELS"], "model", supported.MODELS),
    )
    if not (timing and models):
        raise InputError("found no TIMING and MODELS blocks. Give the mfsim.nam of a MODFLOW 6 simulation.")
    flow = [entry for entry in models if entry[0] == "GWF"]
    if len(flow) != 1:
        raise InputError(f"there are {len(flow)} GWF models, and exactly one is supported. Keep one.")
    _listed(blocks["EXCHANGES"], "exchange", supported.EXCHANGES)

    tdis, gwf = _package(folder, *timing[0]), _package(folder, *flow[0])
    with blame(gwf.file):
        listed = _named(_listed(gwf.blocks["PACKAGES"], "package", supported.PACKAGES))
    packages = [_package(folder, *entry) for entry in listed if entry[0] not in supported.UNREAD]
    by_kind = {package.kind: package for package in packages}
    _check_steady(tdis, by_kind.get("STO"))
    dis, npf, ic = (by_kind[kind] for kind in supported.REQUIRED)
    shape = _shape(dis)
    for file in files.named(path):
        if not files.exists(file):
            raise InputError(f"the model reads {file}, which is missing. Check the name, and its capitals.")
    boundaries = [package for package in packages if package.kind in supported.COLUMNS]
    return Simulation(folder, shape, _units(dis, tdis), "NEWTON" in gwf.options, dis, npf, ic, boundaries)


def _parse(path: Path, kind: str) -> tuple[dict[str, list[str]], text.Blocks]:
    blocks = text.blocks(path, supported.BLOCKS[kind])
    for line in blocks["OPTIONS"]:
        supported.check("option", text.words(line)[0].upper(), supported.OPTIONS[kind] | supported.OUTPUT)
    return text.keywords(blocks["OPTIONS"]), blocks


def _package(folder: Path, kind: str, file: str, name: str) -> Package:
    with blame(file):
        return Package(kind, name, file, *_parse(text.locate(folder, file), kind))


def _listed(block: list[str], what: str, allowed: Collection[str]) -> list[tuple[str, str, str]]:
    """The type, the file and the name, if any, on each line."""
    entries = []
    for line in block:
        kind, file, name = (*text.words(line), "", "")[:3]
        supported.check(what, kind.upper(), [f"{each}6" for each in allowed])
        if not file:
            raise InputError(f"{kind.upper()} has no file. Name one.")
        entries.append((kind.upper()[:-1], file, name.lower()))
    return entries


def _named(entries: list[tuple[str, str, str]]) -> list[tuple[str, str, str]]:
    """A package without a name takes its type. Several of one type are numbered, as mf6 numbers them."""
    counts, seen, named = Counter(kind for kind, _, _ in entries), Counter[str](), []
    for kind in (*supported.REQUIRED, "STO"):
        if counts[kind] > 1 or (kind != "STO" and not counts[kind]):
            raise InputError(f"there are {counts[kind]} {kind} packages. Give one.")
    for name, count in Counter(name for _, _, name in entries if name).items():
        if count > 1:
            raise InputError(f"{count} packages are called {name.upper()}. Give each its own name.")
    for kind, file, name in entries:
        seen[kind] += 1
        named.append((kind, file, name or kind.lower() + f"-{seen[kind]}" * (counts[kind] > 1)))
    return named


def _check_steady(tdis: Package, sto: Package | None) -> None:
    with blame(tdis.file):
        if (periods := tdis.dimension("NPER")) > 1:
            raise InputError(f"NPER is {periods}, but only one steady period is supported. Keep the one that you need.")
    if sto and [text.words(line)[0].upper() for line in sto.blocks["PERIOD"]] != ["STEADY-STATE"]:
        raise InputError(
            f"{sto.file}: STO makes the period TRANSIENT, as it does by default, and only steady flow is supported. "
            "Write STEADY-STATE alone in its block PERIOD 1, or remove the package."
        )


def _shape(dis: Package) -> tuple[int, int]:
    with blame(dis.file):
        layers, rows, columns = map(dis.dimension, ("NLAY", "NROW", "NCOL"))
        if layers > 1:
            raise InputError(f"NLAY is {layers}, but only one layer is supported. Merge the layers, or keep one.")
        try:
            check_grid(columns, rows)
        except InputError as error:
            raise InputError(str(error).replace("domain.cells", "NCOL and NROW")) from None
    return rows, columns


def _units(dis: Package, tdis: Package) -> dict[str, str]:
    length, time = dis.option("LENGTH_UNITS").upper(), tdis.option("TIME_UNITS", "UNKNOWN").upper()
    if time not in (*TIMES, "UNKNOWN", "UNDEFINED"):  # whereas mf6 takes any other length for unknown
        raise InputError(f"{tdis.file}: TIME_UNITS {time} is not known. Give one of {', '.join(TIMES)}.")
    return {name: unit for name, unit in (("length", LENGTHS.get(length)), ("time", TIMES.get(time))) if unit}
