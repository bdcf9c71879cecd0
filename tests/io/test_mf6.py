"""The reader of MODFLOW 6 models, against what mf6 itself makes of the same files."""

import os
import re
import shutil
import struct
import subprocess
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from modflow import random_model, run
from numpy.testing import assert_allclose, assert_array_equal

from glunet.core.errors import InputError
from glunet.io.mf6.files import exists, named
from glunet.io.mf6.model import read


def included(path):
    return list(filter(exists, named(path)))


def balance(settings, K, heads):
    """Under MODFLOW's scheme: the net inflow of each cell that is not fixed, and the budget."""
    domain, aquifer = settings["domain"], settings["aquifer"]
    (dx, dy), (west, south) = np.divide(domain["size"], domain["cells"]), domain["origin"]
    T = K * (np.where(aquifer["unconfined"], np.minimum(heads, aquifer["top"]), aquifer["top"]) - aquifer["bottom"])
    inflow, budget, fixed = np.zeros(K.shape), Counter(), np.zeros(K.shape, bool)
    for into, h, t in (inflow, heads, T * dy / dx), (inflow.T, heads.T, (T * aquifer["anisotropy"] * dx / dy).T):
        flow = np.nan_to_num(2 / (1 / t[:, 1:] + 1 / t[:, :-1]) * np.diff(h))
        into[:, :-1] += flow
        into[:, 1:] -= flow
    for feature in sorted(settings["modflow"]["features"], key=lambda each: each["package"]):  # CHD first
        cells, level = (feature["rows"], feature["columns"]), feature["level"]
        if feature["package"] == "CHD":
            assert_allclose(heads[cells], level)
            fixed[cells], flow = True, -inflow[cells]
        else:
            floor = level if feature["package"] == "DRN" else feature.get("bed", -np.inf)
            flow = ~fixed[cells] * (level - np.maximum(heads[cells], floor)) * feature["conductance"]
        np.add.at(inflow, cells, flow)
        budget[feature["name"]] += flow.sum()
    for well in settings["wells"]:
        inflow[int((np.mean(well["y"]) - south) / dy), int((np.mean(well["x"]) - west) / dx)] += well["rate"]
        budget[well["name"]] += well["rate"]
    if "recharge" in settings:
        inflow += (rain := ~fixed * settings["recharge"] * dx * dy)
        budget["recharge"] = rain.sum()
    return inflow, dict(budget)


def assert_as_mf6(path, tolerance=1e-6):
    """mf6's heads solve the model as it was read."""
    (settings, K), result = read(path), run(path)
    assert result.converged and not result.dry
    assert_array_equal(K > 0, np.isfinite(result.heads))
    inflow, budget = balance(settings, K, result.heads)
    assert abs(inflow).max() < tolerance
    return budget, result


@pytest.mark.parametrize("seed", range(6))
def test_random_models_have_the_heads_and_the_budget_of_mf6(tmp_path, seed):
    budget, result = assert_as_mf6(path := random_model(tmp_path, seed))
    assert budget == pytest.approx(result.budget, abs=1e-6)
    assert " ".join(sorted(budget)) == "brook chd ditches ghb hills lake recharge riv supply wel-2 wel-3 wel-4"
    aquifer = read(path)[0]["aquifer"]
    assert isinstance(aquifer["anisotropy"], float) == (seed % 4 == 1)
    assert np.unique(aquifer["unconfined"]).tolist() == [[0], [1], [0, 1]][seed % 3]
    assert (result.heads > aquifer["top"]).any() and (result.heads < aquifer["top"]).any()


@pytest.mark.skipif("GLUNET_PUBLIC_DATA" not in os.environ, reason="GLUNET_PUBLIC_DATA is not set")
def test_freyberg(tmp_path):
    for file in included(Path(os.environ["GLUNET_PUBLIC_DATA"]) / "freyberg" / "mfsim.nam"):
        shutil.copyfile(file, tmp_path / file.name)
    budget, result = assert_as_mf6(tmp_path / "mfsim.nam", 1e-9)
    assert budget == pytest.approx(result.budget, abs=1e-9)
    assert set(budget) == {"chd", "riv", "recharge", *(f"wel-{i}" for i in range(6))}
    settings, K = read(tmp_path / "mfsim.nam")
    assert settings["units"] == {"length": "m", "time": "s"} and np.count_nonzero(K) == 705
    assert settings["wells"][0] == {"name": "wel-0", "x": [3750, 4000], "y": [7750, 8000], "rate": -0.0082}


# A small model as text. An edit is (file, old, new), or (file, content).


def blocks(**bodies):
    named = {name.replace("_", " ").upper(): body for name, body in bodies.items()}
    return "".join(f"BEGIN {name}\n{body}\nEND {name}\n" for name, body in named.items())


def table(rows, separator=" "):
    return "\n".join(separator.join(f"{value:g}" for value in row) for row in rows)


def listing(entries, options=""):
    return blocks(options=options, dimensions="MAXBOUND 4", period_1=entries)


K = np.arange(1.0, 21).reshape(4, 5)  # north first
ARRAY, WELLS, RECHARGE = f"INTERNAL\n{table(K)}", "1 2 3 -30\n1 4 5 -10", "RECHARGE\nCONSTANT 0.001"
PACKAGES = "\n".join(f"{kind.upper()}6 m.{kind}" for kind in ("dis", "ic", "oc", "npf", "chd", "wel", "riv", "rch"))
MODEL = {
    "mfsim.nam": blocks(
        options="", timing="TDIS6 m.tdis", models="GWF6 m.nam m", exchanges="", solutiongroup_1="IMS6 m.ims m"
    ),
    "m.tdis": blocks(options="", dimensions="NPER 1", perioddata="1 1 1"),
    "m.ims": blocks(
        nonlinear="OUTER_DVCLOSE 1e-10\nOUTER_MAXIMUM 200",
        linear="INNER_DVCLOSE 1e-11\nINNER_RCLOSE 1e-9\nLINEAR_ACCELERATION BICGSTAB",
    ),
    "m.nam": blocks(options="SAVE_FLOWS\nLIST m.lst", packages=PACKAGES),
    "m.dis": blocks(
        options="",
        dimensions="NLAY 1\nNROW 4\nNCOL 5",
        griddata="DELR\nCONSTANT 10\nDELC\nCONSTANT 20\nTOP\nCONSTANT 30\nBOTM\nCONSTANT 2",
    ),
    "m.ic": blocks(griddata="STRT\nCONSTANT 25"),
    "m.oc": blocks(options="HEAD FILEOUT m.hds\nBUDGET FILEOUT m.cbc", period_1="SAVE HEAD ALL\nSAVE BUDGET ALL"),
    "m.npf": blocks(options="", griddata=f"ICELLTYPE\nCONSTANT 0\nK\n{ARRAY}"),
    "m.chd": listing("1 1 1 20"),
    "m.wel": listing(WELLS),
    "m.riv": listing("1 3 2 21 5 18"),
    "m.rch": blocks(options="READASARRAYS", period_1=RECHARGE),
}


def written(folder, edits):
    files = dict(MODEL)
    for name, *old, new in edits:
        assert not old or old[0] in files[name]
        files[name] = files[name].replace(old[0], new, 1) if old else new
    for name, content in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder / "mfsim.nam"


def option(kind, line):
    return [(f"m.{kind}", "END OPTIONS", f"{line}\nEND OPTIONS")]


def griddata(kind, lines):
    return [(f"m.{kind}", "END GRIDDATA", f"{lines}\nEND GRIDDATA")]


def package(kind, content="", name=""):
    return [("m.nam", "END PACKAGES", f"{kind}6 more.{kind} {name}\nEND PACKAGES"), (f"more.{kind}", content)]


def k(array, file=None):
    return [("m.npf", ARRAY, array)] + [("a", file)] * (file is not None)


def wells(entries, options="", file=None):
    return [("m.wel", listing(entries, options))] + [("a", file)] * (file is not None)


def storage(**periods):
    arrays = "ICONVERT\nCONSTANT 0\nSS\nCONSTANT 0.01\nSY\nCONSTANT 0.1"
    return package("STO", blocks(options="", griddata=arrays, **periods))


def binary(array):
    return struct.pack("<2i2d16s3i", 1, 1, 1, 1, b"K".ljust(16), *array.shape[::-1], 1) + array.tobytes()


CONVERTIBLE, NEGATIVE = [("m.npf", "CONSTANT 0", "CONSTANT 1")], [("m.npf", "CONSTANT 0", "CONSTANT -1")]
HOLE = griddata("dis", "IDOMAIN\nINTERNAL\n1 1 1 2 -1\n15*1")
MULTIPLIED = "AUXILIARY c f\nAUXMULTNAME F"
PARTICLES = [
    ("mfsim.nam", "END MODELS", "PRT6 p.nam p\nEND MODELS"),
    ("mfsim.nam", "END EXCHANGES", "GWF6-PRT6 p.exg m p\nEND EXCHANGES"),
    ("mfsim.nam", "END SOLUTIONGROUP", "EMS6 p.ems p\nEND SOLUTIONGROUP"),
    ("p.nam", blocks(options="", packages="DIS6 p.dis\nMIP6 p.mip")),
    ("p.dis", MODEL["m.dis"]),
    ("p.mip", blocks(options="", griddata="POROSITY\nCONSTANT 0.2")),
    ("p.exg", ""),
    ("p.ems", ""),
]
OBSERVED = [
    *option("riv", "OBS6 FILEIN r.obs"),
    ("r.obs", "BEGIN CONTINUOUS FILEOUT r.csv\nq RIV 1 3 2\nEND CONTINUOUS"),
]

ACCEPTED = {
    "factor": k(f"INTERNAL IPRN 1 FACTOR 2D0\n{table(K)}"),
    "factor 0 is 1": k(f"INTERNAL FACTOR 0\n{table(K)}"),
    "factor in a comment counts": k(f"INTERNAL # FACTOR 2\n{table(K)}"),
    "bare factor does not": k(f"INTERNAL 2.0 (FREE) 1\n{table(K)}"),
    "factor of recharge": [("m.rch", "CONSTANT 0.001", f"INTERNAL FACTOR 1e-3\n{table(K)}")],
    "exponents and repeats": k("INTERNAL\n1.5D1 2d-1 2.5+1 1q0 16*3.5 # the end"),
    "commas and tabs": k("INTERNAL\n" + table(K, ",\t").replace("\n", ",\n\n")),
    "wrapped rows": k(f"INTERNAL\n{table(K.reshape(-1, 2))}"),
    "layered": [("m.npf", "K\n", "K LAYERED\n")],
    "open/close": k("OPEN/CLOSE a FACTOR 2", table(K)),
    "quoted name": [*k("open/close 'sub dir/a b'"), ("sub dir/a b", table(K))],
    "names count from mfsim.nam": [("mfsim.nam", "m.nam", "sub/m.nam"), ("sub/m.nam", MODEL["m.nam"])],
    "binary": k("OPEN/CLOSE a FACTOR 2 (BINARY)", binary(K)),
    "binary integers": [("m.npf", "CONSTANT 0", "OPEN/CLOSE a (binary)"), ("a", binary(np.int32(K % 3)))],
    "binary recharge": [("m.rch", "CONSTANT 0.001", "OPEN/CLOSE a FACTOR 1e-3 (BINARY)"), ("a", binary(K))],
    "binary widths": [("m.dis", "CONSTANT 10", "OPEN/CLOSE a (BINARY)"), ("a", binary(np.full((1, 5), 7.0)))],
    "CRLF and lower case": [(name, content.lower().replace("\n", "\r\n")) for name, content in MODEL.items()],
    "BOM": [("m.wel", "\ufeff# wells\n" + MODEL["m.wel"])],
    "Latin-1": [("m.wel", ("# Süd\nno block\n" + MODEL["m.wel"]).encode("latin-1"))],
    "list": wells("! a\n1,2,,3\t-3D1 more words\n// b\n1 4 5 -1+1 # c"),
    "list in a file and after it": wells("OPEN/CLOSE a\n1 4 5 -10", file="# q\n1 2 3 -30"),
    "binary list": wells("OPEN/CLOSE a (BINARY)", MULTIPLIED, struct.pack("<3i3d", 1, 2, 3, -30, 7, 2) * 2),
    "text between blocks": [("m.wel", MODEL["m.wel"] + "1 2 2 -99\n")],
    "empty period": wells(""),
    "empty recharge": [("m.rch", RECHARGE, "")],
    "only a later period": [("m.wel", "PERIOD 1", "PERIOD 2")],
    "a period beyond NPER": [("m.wel", MODEL["m.wel"] + blocks(period_2="1 2 2 -99"))],
    "multiplied wells": wells("1 2 3 -15 7 2 A\n1 4 5 -20 7 0.5", MULTIPLIED + "\nBOUNDNAMES"),
    "multiplied heads": [("m.chd", listing("1 1 1 10 7 2", MULTIPLIED))],
    "multiplied conductance": [("m.riv", listing("1 3 2 21 5 18 7 2", MULTIPLIED))],
    "multiplied recharge": package("RCH", listing("1 2 2 0.1 7 2", MULTIPLIED)),
    "auxiliary arrays": [("m.rch", RECHARGE, f"{RECHARGE}\nc\n{ARRAY}"), *option("rch", "AUXILIARY c")],
    "IRCH": [("m.rch", RECHARGE, f"IRCH\nCONSTANT 1\n{RECHARGE}"), *option("rch", "FIXED_CELL")],
    "repeated recharge": package("RCH", listing("1 2 2 0.1\n1 2 2 0.2")),
    "IDOMAIN": HOLE + k(ARRAY.replace(" 5\n", " 0\n")),
    "negative ICELLTYPE": NEGATIVE,
    "steady STO": storage(period_1="STEADY-STATE", period_2="TRANSIENT"),
    "time steps": [("m.tdis", "1 1 1", "10 3 1.2")],
    "confined NEWTON": option("nam", "NEWTON UNDER_RELAXATION"),
    "idle options": CONVERTIBLE + option("npf", "THICKSTRT\nPERCHED\nVARIABLECV") + option("wel", "MOVER"),
    "idle angles": griddata("npf", "K33\nCONSTANT 1\nANGLE1\nCONSTANT 30\nANGLE2\nCONSTANT 20\nANGLE3\nCONSTANT 10"),
    "idle ANGLE1": griddata("npf", f"K22\n{ARRAY}\nANGLE1\nCONSTANT 30"),
    "zero angles": griddata("npf", "K22\nCONSTANT 3\nANGLE1\nCONSTANT 0") + option("dis", "ANGROT 0.0"),
    "drain below a confined cell": package("DRN", listing("1 2 2 1 1")),
    "dry start of a fixed cell": [*CONVERTIBLE, ("m.ic", "CONSTANT 25", "INTERNAL\n0 19*25")],
    "particles and observations": PARTICLES + OBSERVED,
}


@pytest.mark.parametrize("name", ACCEPTED)
def test_what_is_accepted_has_the_heads_of_mf6(tmp_path, name):
    assert_as_mf6(written(tmp_path, ACCEPTED[name]))


# The key is part of the message.
UNSUPPORTED = {
    "NLAY is 2": [("m.dis", "NLAY 1", "NLAY 2")],
    "NCOL and NROW: a grid of 5×4000000 cells is above": [("m.dis", "NROW 4", "NROW 4000000")],
    "NPER is 3": [("m.tdis", "NPER 1", "NPER 3")],
    "ANGROT turns the grid by 15°": option("dis", "ANGROT 15"),
    "DELR is uneven, from 10 to 10.01": [("m.dis", "CONSTANT 10", "INTERNAL\n4*10 10.01")],
    "DELC is uneven": [("m.dis", "CONSTANT 20", "INTERNAL\n1 2 3 4")],
    "TRANSIENT": storage(period_1="TRANSIENT"),
    "TRANSIENT, as it does by default": storage(),
    "Write STEADY-STATE": storage(period_2="STEADY-STATE"),
    "NEWTON": CONVERTIBLE + option("nam", "NEWTON"),
    "THICKSTRT": NEGATIVE + option("npf", "THICKSTRT"),
    "ANGLE1": griddata("npf", "K22\nCONSTANT 3\nANGLE1\nCONSTANT 30"),
    "ANGLE2": griddata("npf", f"K22\n{ARRAY}\nK33\nCONSTANT 1\nANGLE1\nCONSTANT 0\nANGLE2\nCONSTANT 30"),
    "convertible cell in row 1, column 5": [*CONVERTIBLE, ("m.ic", "CONSTANT 25", "INTERNAL\n4*25 1 15*25")],
    "AUXMULTNAME is not supported with READASARRAYS": option("rch", MULTIPLIED),
    "2 GWF models": [("mfsim.nam", "END MODELS", "GWF6 m.nam n\nEND MODELS")],
    "model OLF6": [("mfsim.nam", "END MODELS", "OLF6 m.nam n\nEND MODELS")],
    "exchange GWF6-GWF6": [("mfsim.nam", "END EXCHANGES", "GWF6-GWF6 e m m\nEND EXCHANGES")],
    "found 21 values, but the grid takes 20": k(f"{ARRAY} 21"),
    "found 900,000,000,000 values": k("INTERNAL\n900000000000*1"),
    "K: it is given twice": griddata("npf", "K\nCONSTANT 7"),
    "OPTIONS is repeated or out of order": [("m.npf", MODEL["m.npf"] + blocks(options="K22OVERK"))],
    "PERIOD 1 is repeated": [("m.wel", MODEL["m.wel"] + blocks(period_1="1 2 2 -99"))],
    "XORIGIN is given twice": option("dis", "XORIGIN 1\nXORIGIN 2"),
    **{
        f"package {kind}6": package(kind)
        for kind in (
            "DISV",
            "DISU",
            "HFB",
            "EVT",
            "MAW",
            "SFR",
            "LAK",
            "UZF",
            "MVR",
            "CSUB",
            "BUY",
            "VSC",
            "GNC",
            "API",
        )
    },
    **{
        f"m.{kind}: the option {line.split()[0]}": option(kind, line.lower())
        for kind, lines in {
            "npf": ["XT3D", "ALTERNATIVE_CELL_AVERAGING LOGARITHMIC", "REWET WETFCT 1", "TVK6 FILEIN a", "NOVELTY"],
            "wel": ["AUTO_FLOW_REDUCE 0.1", "TS6 FILEIN a", "READARRAYGRID"],
            "rch": ["TAS6 FILEIN a"],
            "nam": ["NETCDF FILEIN a"],
        }.items()
        for line in lines
    },
    "option AUXDEPTHNAME": package("DRN", listing("1 2 2 20 1 1", "AUXILIARY d\nAUXDEPTHNAME d")),
}
INVALID = {
    "m.dis: BOTM is not below TOP in row 2, column 3": [("m.dis", "CONSTANT 2\n", "INTERNAL\n7*2 30 12*2\n")],
    "m.npf: K is not positive in row 3, column 2": k(ARRAY.replace("12", "0")),
    "K is not positive in row 4, column 5": k(ARRAY.replace("20", "nan")),
    "K22 is not positive": griddata("npf", "K22\nCONSTANT -1"),
    "K22OVERK is set": option("npf", "K22OVERK"),
    "between two commas": k(ARRAY.replace("2 3", "2,,3")),
    "K: found 19 values": k(ARRAY.removesuffix(" 20")),
    "K: '1;2' is not a number": k(ARRAY.replace("1 2", "1;2 2", 1)),
    "ICELLTYPE: '0.0' is not a whole number": [("m.npf", "CONSTANT 0", "CONSTANT 0.0")],
    "the array ICELLTYPE is missing": [("m.npf", "ICELLTYPE\nCONSTANT 0\n", "")],
    "TOP: the line after its name": [("m.dis", "TOP\n", "TOP ")],
    "a has 132 bytes, not 212": k("OPEN/CLOSE a (BINARY)", binary(np.float32(K))),
    "the BINARY list a": wells("OPEN/CLOSE a (BINARY)", "BOUNDNAMES", struct.pack("<3id", 1, 2, 3, -30)),
    "IRCH is not plainly 1": [("m.rch", RECHARGE, f"IRCH\nCONSTANT 2\n{RECHARGE}")],
    "m.wel: the WEL entry in row 1, column 5 lies in an inactive cell": HOLE + wells("1 1 5 -1"),
    "row 5, column 1 lies outside": wells("1 5 1 -1"),
    "row 1, column 0 lies outside": wells("1 1 0 -1"),
    "is not in layer 1": wells("2 1 2 -1"),
    "entry 2, '1 4 5', is short": wells("1 2 3 -30\n1 4 5"),
    "'rate' is not a number": wells("1 2 3 rate"),
    "5 entries, but MAXBOUND is 4": wells("1 2 3 -1\n" * 5),
    "AUXMULTNAME F is not": wells("1 2 3 -1 2", "AUXILIARY c\nAUXMULTNAME f"),
    "negative conductance": package("GHB", listing("1 2 2 20 -1")),
    "STAGE below its RBOT": [("m.riv", "5 18", "5 22")],
    "RBOT below a convertible": [*CONVERTIBLE, ("m.riv", "5 18", "5 1")],
    "ELEV below a convertible": CONVERTIBLE + package("DRN", listing("1 2 2 1 1")),
    "HEAD at or below a convertible": CONVERTIBLE + package("CHD", listing("1 2 2 2")),
    "more.CHD: the CHD entry in row 1, column 1 repeats": package("CHD", listing("1 1 1 20")),
    "2 packages are called A": [("m.nam", "m.wel", "m.wel a"), ("m.nam", "m.riv", "m.riv A")],
    "there are 0 IC packages": [("m.nam", "IC6 m.ic\n", "")],
    "PERIOD 1 has no END": [("m.wel", "END PERIOD 1", "")],
    "'BEGIN PERIOD 1' is out of place": [("m.chd", "END DIMENSIONS", "")],
    "TIME_UNITS DAY": option("tdis", "TIME_UNITS day"),
    "gone.wel: no such file": [("m.nam", "m.wel", "gone.wel")],
    "gone.txt, which is missing": k("OPEN/CLOSE gone.txt"),
    "gone.ims, which is missing": [("mfsim.nam", "m.ims", "gone.ims")],
}


@pytest.mark.parametrize("message", UNSUPPORTED | INVALID)
def test_refusals_name_the_cause(tmp_path, message):
    path = written(tmp_path, (UNSUPPORTED | INVALID)[message])
    with pytest.raises(InputError, match=f"^{re.escape(str(path))}: .*{re.escape(message)}"):
        read(path)
    assert path in included(path)
    if message in INVALID:
        with pytest.raises(RuntimeError, match="mf6 rejects"):
            run(path)


def test_other_files_than_mfsim_are_refused(tmp_path):
    written(tmp_path, [("old.nam", "LIST 2 old.lst\nBAS6 1 old.bas"), ("noise", np.random.default_rng(0).bytes(999))])
    for name, message in {"m.nam": "own name file", "old.nam": "Give the mfsim.nam", "noise": "Give the mfsim"}.items():
        with pytest.raises(InputError, match=message):
            read(tmp_path / name)


def test_settings(tmp_path):
    place = option("dis", "LENGTH_UNITS feet\nXORIGIN 1D3\nYORIGIN -50\nCRS EPSG:2263")
    edits = HOLE + CONVERTIBLE + place + option("tdis", "TIME_UNITS years")
    edits += griddata("npf", f"K22\nINTERNAL FACTOR 0.3\n{table(K)}") + wells("1 2 3 -30\n1 1 1 -10")
    settings, found = read(written(tmp_path, edits))
    active = K[::-1] != 5
    expected = {
        "units": {"length": "ft", "time": "yr"},
        "domain": {
            "origin": [1000, -50],
            "size": [50, 80],
            "cells": [5, 4],
            "at": "cells",
            "crs": "EPSG:2263",
            "outline": {"cells": active},
        },
        "aquifer": {
            "top": np.where(active, 30, np.nan),
            "bottom": np.where(active, 2, np.nan),
            "unconfined": True,
            "anisotropy": 0.3,
        },
        "recharge": 0.001 * active,
        "wells": [
            {"name": "wel-0", "x": [1020, 1030], "y": [-10, 10], "rate": -30},
            {"name": "wel-1", "x": [1000, 1010], "y": [10, 30], "rate": 0},
        ],
        "modflow": {
            "features": [
                {"name": "chd", "package": "CHD", "rows": [3], "columns": [0], "level": [20]},
                {"name": "riv", "package": "RIV", "rows": [1], "columns": [1], "level": [21]}
                | {"conductance": [5], "bed": [18]},
            ]
        },
    }
    np.testing.assert_equal(settings, expected)
    assert_array_equal(found, K[::-1] * active, strict=True)


def test_what_the_model_does_not_state_is_left_out(tmp_path):
    settings, _ = read(written(tmp_path, [("m.nam", "WEL6 m.wel\n", ""), ("m.nam", "RCH6 m.rch\n", "")]))
    assert settings["units"] == {} and settings["wells"] == [] and "recharge" not in settings
    assert settings["domain"] == {"origin": [0, 0], "size": [50, 80], "cells": [5, 4], "at": "cells"}
    assert settings["aquifer"]["unconfined"] is False and settings["aquifer"]["anisotropy"] == 1


def test_names(tmp_path):
    edits = wells("1 2 3 -1 'Old Mill'\n1 2 4 -1 007\n1 2 5 -1 # none\n1 3 3 -1 NA", "BOUNDNAMES")
    edits += package("GHB", listing("1 2 2 20 1 na\n1 2 2 20 1 Recharge\n1 2 2 20 1", "BOUNDNAMES"), "Hills")
    edits += package("RIV", listing("1 4 1 20 1 19\n1 4 2 20 1 19 RIV-1", "BOUNDNAMES"))
    settings, _ = read(written(tmp_path, edits))
    assert [well["name"] for well in settings["wells"]] == ["old mill", "007", "wel-2", "na (wel)"]
    columns = {feature["name"]: feature["columns"] for feature in settings["modflow"]["features"]}
    assert columns == {"chd": [0], "riv-1": [1, 1], "na (ghb)": [1], "recharge (ghb)": [1], "hills": [1], "riv-2": [0]}


def test_paths_from_windows(tmp_path):
    path = written(tmp_path, [*k(r"OPEN/CLOSE .\sub\k.txt"), ("sub/k.txt", "\ufeff" + table(K))])
    assert_array_equal(read(path)[1], K[::-1])
    assert tmp_path / "sub/k.txt" in included(path)


def test_reading_leaves_no_trace(tmp_path, capfd, recwarn):
    path, here = written(tmp_path, k("OPEN/CLOSE a (BINARY)", binary(K))), Path.cwd()
    before = {file: file.stat().st_mtime_ns for file in tmp_path.rglob("*")}
    read(path)
    assert {file: file.stat().st_mtime_ns for file in tmp_path.rglob("*")} == before and Path.cwd() == here
    assert capfd.readouterr() == ("", "") and not recwarn


def test_included_are_all_inputs_and_no_outputs(tmp_path):
    edits = PARTICLES + OBSERVED + wells("# OPEN/CLOSE m.lst\nOPEN/CLOSE 'a'", file=WELLS)
    path = written(tmp_path, [*edits, *k('OPEN/CLOSE "b c" (BINARY)'), ("b c", binary(K))])
    inputs = sorted(tmp_path.iterdir())
    run(path)
    assert sorted(included(path)) == inputs


def test_included_bears_broken_models(tmp_path):
    listed = f"A6 mfsim.nam\nB6 m.nam\nC6 .\nD6 {'x' * 999}\nE6 a\0b\nF6\nG6 ''\nEND PACKAGES"
    path = written(tmp_path, [("m.nam", "END PACKAGES", listed), ("m.npf", np.random.default_rng(0).bytes(9999))])
    assert sorted(included(path)) == sorted(tmp_path.iterdir())
    assert included(tmp_path / "gone") == []


def test_included_needs_only_the_standard_library():
    code = "import sys, glunet.io.mf6.files; sys.exit(any(name in sys.modules for name in ('numpy', 'flopy')))"
    subprocess.run([sys.executable, "-c", code], check=True)
