"""The values of a model, through FloPy. It loads a plain copy, which holds only what decides the heads."""

from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from flopy.mf6 import MFSimulation

from glunet.core.errors import InputError
from glunet.io.mf6 import spelling, supported
from glunet.io.mf6.simulation import Package, Simulation
from glunet.io.readers.stack import blame

Arrays = dict[str, np.ndarray]  # by MODFLOW's names, and with its rows: north first


@dataclass(frozen=True)
class Entries:
    """A list. Its cells are (layer, row, column) from 0, and its values are named as in `supported.COLUMNS`."""

    package: Package
    cells: np.ndarray
    values: Arrays
    boundnames: list[str]


@dataclass(frozen=True)
class Values:
    arrays: Arrays  # of DIS, NPF and IC
    lists: list[Entries]
    recharges: list[tuple[Package, np.ndarray]]  # of the RCH packages that READASARRAYS


def load(simulation: Simulation) -> Values:
    packages = [simulation.dis, simulation.npf, simulation.ic, *simulation.boundaries]
    values = Values({}, [], [])
    with TemporaryDirectory(prefix="glunet-mf6-") as folder:
        copied = _copy(simulation, packages, Path(folder))
        model = MFSimulation.load(sim_ws=folder, verbosity_level=0).get_model()
        for i, names in copied.items():
            package, loaded = packages[i], model.get_package(f"part{i}")
            if package.kind in supported.REQUIRED:
                values.arrays.update({name: _array(loaded, name, simulation.shape) for name in names})
            elif "READASARRAYS" in package.options:
                values.recharges.append((package, loaded.recharge.get_data(0, apply_mult=True)))
            else:
                values.lists.append(_entries(package, loaded, names))
    return values


def _copy(simulation: Simulation, packages: list[Package], scratch: Path) -> dict[int, list[str]]:
    """The names of the arrays or the entries in each package that has any."""
    copied = {}
    for i, package in enumerate(packages):
        with blame(package.file):
            if package.kind in supported.REQUIRED:
                blocks, names = _plain_griddata(package, simulation, scratch)
            elif "READASARRAYS" in package.options:
                blocks, names = _plain_recharge(package, simulation, scratch)
            else:
                blocks, names = _plain_list(package, simulation, scratch)
        if names:
            _write(scratch / f"part{i}", blocks)
            copied[i] = names
    _write(scratch / "gwf.nam", {"PACKAGES": "\n".join(f"{packages[i].kind}6 part{i} part{i}" for i in copied)})
    _write(scratch / "tdis", {"DIMENSIONS": "NPER 1", "PERIODDATA": "1 1 1"})
    _write(scratch / "ims", {"OPTIONS": ""})
    listed = {"TIMING": "TDIS6 tdis", "MODELS": "GWF6 gwf.nam gwf", "SOLUTIONGROUP 1": "IMS6 ims gwf"}
    _write(scratch / "mfsim.nam", listed)
    return copied


def _write(path: Path, blocks: dict[str, str]) -> None:
    path.write_text("".join(f"BEGIN {name}\n{body}\nEND {name}\n" for name, body in blocks.items()), "utf-8")


def _plain_griddata(package: Package, simulation: Simulation, scratch: Path) -> tuple[dict[str, str], list[str]]:
    (needed, optional), shape = supported.ARRAYS[package.kind], simulation.shape
    found = spelling.arrays(package.blocks["GRIDDATA"], needed + optional, shape, simulation.folder, scratch)
    for name in needed:
        if name not in found:
            raise InputError(f"the array {name} is missing. Give it under GRIDDATA.")
    sizes = {"DIMENSIONS": f"NLAY 1\nNROW {shape[0]}\nNCOL {shape[1]}"} if package.kind == "DIS" else {}
    return sizes | {"GRIDDATA": "\n".join(f"{name}\n{array}" for name, array in found.items())}, list(found)


def _plain_recharge(package: Package, simulation: Simulation, scratch: Path) -> tuple[dict[str, str], list[str]]:
    if "AUXMULTNAME" in package.options:
        raise InputError("AUXMULTNAME is not supported with READASARRAYS. Multiply RECHARGE by that array instead.")
    known = ["IRCH", "RECHARGE", *_auxiliary(package)]
    found = spelling.arrays(package.blocks["PERIOD"], known, simulation.shape, simulation.folder, scratch)
    if not set(found.get("IRCH", "").split()) <= {"CONSTANT", "INTERNAL", "FACTOR", "1"}:
        raise InputError("IRCH is not plainly 1 throughout. Remove it, since there is one layer.")
    return {"OPTIONS": "READASARRAYS", "PERIOD 1": "RECHARGE\n" + found.get("RECHARGE", "CONSTANT 0")}, ["RECHARGE"]


def _plain_list(package: Package, simulation: Simulation, scratch: Path) -> tuple[dict[str, str], list[str]]:
    """Boundnames stay out of the copy, since FloPy takes some for numbers or for missing values."""
    auxiliary, most = [f"aux{i}" for i, _ in enumerate(_auxiliary(package))], package.dimension("MAXBOUND")
    width, named = len(supported.COLUMNS[package.kind]) + len(auxiliary), "BOUNDNAMES" in package.options
    body, names = spelling.entries(package.blocks["PERIOD"], width, named, simulation.folder, scratch)
    if len(names) > most:
        raise InputError(f"there are {len(names):,} entries, but MAXBOUND is {most:,}. Raise it.")
    options = " ".join(["AUXILIARY", *auxiliary]) if auxiliary else ""
    return {"OPTIONS": options, "DIMENSIONS": f"MAXBOUND {len(names)}", "PERIOD 1": body}, names


def _auxiliary(package: Package) -> list[str]:
    return [name.upper() for name in package.options.get("AUXILIARY", [])]


def _multiplier(package: Package) -> int | None:
    """Which auxiliary variable it is."""
    if "AUXMULTNAME" not in package.options:
        return None
    if (name := package.option("AUXMULTNAME").upper()) not in _auxiliary(package):
        raise InputError(f"AUXMULTNAME {name} is not an AUXILIARY variable. Name one that is.")
    return _auxiliary(package).index(name)


def _array(loaded: Any, name: str, shape: tuple[int, int]) -> np.ndarray:
    array = np.asarray(getattr(loaded, name.lower()).array, np.float64)
    return array.ravel() if name in ("DELR", "DELC") else array.reshape(shape)


def _entries(package: Package, loaded: Any, boundnames: list[str]) -> Entries:
    table = loaded.stress_period_data.get_data(0)
    values = {name: np.array(table[name], np.float64) for name in supported.COLUMNS[package.kind]}
    with blame(package.file):
        if (factor := _multiplier(package)) is not None:
            values["cond" if "cond" in values else next(iter(values))] *= table[f"aux{factor}"]
    return Entries(package, np.array(table["cellid"].tolist(), np.int64), values, boundnames)
