"""A deck gives what OPM makes of it, or is refused by the name of a keyword."""

import gzip
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from opm.io.ecl_state import EclipseState
from opm.io.parser import Parser
from samples import K, read, saved, table

from glunet.core.errors import InputError

SQUARE = "DIMENS\n 4 4 1 /\n"
UNIFORM = SQUARE + "PERMX\n 16*100 /\n"
PERMX = "PERMX\n" + table(K, " ") + "/\n"


@pytest.mark.parametrize(
    "text",
    [
        SQUARE + "PERMX   in mD\n 100, 100, 14*100 /\n",
        UNIFORM + "SKIP\nACTNUM\n 4*0 12*1 /\nINCLUDE\n'gone.inc' /\nENDSKIP\n",
        "TITLE\nImport from Petrel\n" + UNIFORM + "SCHEDULE\nNOTOPMS\n 'P1' /\nINCLUDE\n 'gone.inc' /\n",
        UNIFORM + "END\nMULTIPLY\n PERMX 2 /\n/\n",
        UNIFORM + "PORO\n16*0.2 /\nMULTIPLY\n PORO 1.1 /\n PERMZ 0.1 /\n/\nEQUALS\n NTG 0.9 /\n/\n",
        "\ufeff" + UNIFORM.lower().replace("\n", "\r\n") + "FACIES_07\r\n16*2 /\r\n\x1a",
        UNIFORM + "PORO\n16*0.2 /\nMAXVALUE\n PORO 0.1 /\n/\nBOX\n1 1 1 4 1 1 /\nMULTPV\n4*1000 /\nENDBOX\n",
        UNIFORM + "BOX\n1 4 1 2 1 1 /\nPORO\n8*0.2 /\nBOX\n1 4 3 4 1 1 /\nPORO\n8*0.3 /\nENDBOX\n",
        SQUARE + "BOX\n1 4 1 4 1 1 /\nPERMX\n16*1D2 /\nENDBOX\n",
    ],
)
def test_spellings_of_a_uniform_field(text):
    assert_array_equal(read(saved("A.DATA", text))[0], np.full((1, 4, 4), 100))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("MULTIPLY   after calibration\n PERMX 0.1 /\n/\n", "MULTIPLY sets or changes PERMX"),
        ("EQUALS\n PORO 0 1 1 1 1 1 1 /\n/\n", "EQUALS sets or changes PORO"),
        ("ACTNUM\n 1 15* /\n", r"N\*, sets or changes ACTNUM"),
        ("CARFIN\nA 1 1 1 1 1 1 4 4 1 /\nPORO\n16*0 /\nENDFIN\n", "CARFIN"),
        ("PORO\n16*0,2 /\n", "PORO has 17 values"),
        ("BOX\n1 4 1 2 1 1 /\nPORO\n8*0.2 /\nENDBOX\n", "BOX sets or changes PORO"),
        ("EQUALS\n DX 100 /\n/\n", r"by EQUALS, DX is edited.*domain\.size"),
        ("ACTNUM\n12*1 /\n", "ACTNUM has 12 values"),
        ("ACTNUM\n12*1 /\nBOX\n1 1 1 1 1 1 /\nPERMY\n2 /\nENDBOX\n", "ACTNUM has 12 values"),
        ("SCALEK\n PERMX 2 /\n", "SCALEK"),
        ("PYINPUT\nraise SystemExit\nPYEND\n", "PYINPUT"),
        ("INCLUDE\n'A.DATA' /\n", "includes itself"),
        ("PORO\n2000000000*1 /\n", "repeats"),
    ],
)
def test_what_is_refused(text, cause):
    with pytest.raises(InputError, match=cause):
        read(saved("A.DATA", UNIFORM + text))


@pytest.mark.parametrize("log", [False, True])
@pytest.mark.parametrize("keyword", ["ACTNUM", "PORO", "NTG"])
def test_cells_without_pore_volume_are_inactive(keyword, log):
    values, _ = read(saved("A.DATA", f"{SQUARE}PERMX\n16*2 /\n{keyword}\n5*1 0 10*1 /\n"), log=log)
    assert_allclose(values.ravel(), np.where(np.arange(16) == 5, 0, np.exp(2) if log else 2))


def test_a_dead_layer_is_named_and_can_be_left_out():
    path = saved("a.grdecl", "SPECGRID\n5 4 3 1 F /\nPERMX\n20*100 20*0 20*50 /\n")
    with pytest.raises(InputError, match=r"layer 1.*--fields 0,2"):
        read(path)
    assert_array_equal(read(path, fields="0,2")[0][:, 0, 0], [100, 50])


@pytest.mark.parametrize("dimensions", ["4 1 4", "1 4 4"])
def test_a_section_has_its_top_layer_on_top(dimensions):
    deck = f"DIMENS\n{dimensions} /\nDX\n16*25 /\nDY\n16*25 /\nDZ\n16*2.5 /\nPERMX\n4*1000 12*1 /\n"
    values, grid = read(saved("A.DATA", deck))
    assert_array_equal(values[0, :, 0], [1, 1, 1, 1000])
    assert (grid.origin, grid.size) == ((0, 0), (100, 10))
    with pytest.raises(InputError, match="by DZ, its grid is uneven"):
        read(saved("A.DATA", deck.replace("16*2.5", "4*1 12*3")))
    assert read("A.DATA", {"size": [100, 10]})[1].size == (100, 10)


def test_a_corner_point_grid_lies_where_its_pillars_and_map_axes_say():
    pillars = [(10 * i, 5 * j, 0, 10 * i, 5 * j, 1) for j in range(7) for i in range(9)]
    grid = f"SPECGRID\n8 6 1 1 F /\nCOORD\n{table(pillars, ' ')}/\nZCORN\n192*0 192*1 /\n{PERMX}"
    axes = "MAPUNITS\nMETRES /\nMAPAXES\n512000 5633000 512000 5634030 513000 5634030 /\n"
    assert read(saved("a.grdecl", f"{axes}GRIDUNIT\nMETRES MAP /\n{grid}"))[1].origin == (0, 0)
    with pytest.raises(InputError, match="MAPUNITS"):
        read(saved("a.grdecl", f"{axes}GRIDUNIT\nFEET /\n{grid}"))
    values, found = read(saved("a.grdecl", f"{axes}GRIDUNIT\nMETRES /\n{grid}"))
    assert_array_equal(values[0], K[::-1])  # its y axis points south
    assert (found.origin, found.size) == ((512000, 5634000), (80, 30))
    with pytest.raises(InputError, match="MAPAXES, its grid is uneven, tilted or rotated"):
        read(saved("a.grdecl", "MAPAXES\n-1 1 0 0 1 1 /\n" + grid))


def test_a_deck_as_opm_writes_it_in_gzip_and_over_included_files():
    Path("grid").mkdir()
    saved("grid/k--1.inc", f"\ufeff{Parser().parse_string(PERMX)}ENDINC\nPORO\n48*0 /\n")
    saved("A.DATA.gz", gzip.compress(b"DIMENS\n8 6 1 /\nINCLUDE -- K\n  'grid\\k--1.inc'  / done\n"))
    assert_array_equal(read("A.DATA.gz")[0], [K])


PIECES = [
    "PERMX\n 8*3 8*4 /",
    "PERMY\n 16*7 /",
    "ACTNUM\n 3*1 0 12*1 /",
    "NTG\n 15*1 0 /",
    "MULTIPLY x\n PERMX 2 /\n/",
    "MULTIPLY\n PORO 2 /\n/",
    "MULTIPLY\n PORO 0 1 1 2 2 1 1 /\n/",
    "EQUALS\n NTG 0.5 /\n/",
    "EQUALS\n 'PERMZ' 2 /\n/",
    "ADD\n PORO -0.25 2 2 2 2 1 1 /\n/",
    "COPY\n PERMX PERMZ /\n/",
    "MINVALUE\n PERMX 5 /\n/",
    "SKIP\nACTNUM\n 16*0 /\nENDSKIP",
    "BOX\n1 2 1 2 1 1 /\nPERMX\n4*9 /\nENDBOX",
    "BOX\n1 2 1 2 1 1 /\nPERMY\n4*9 /\nENDBOX",
    "BOX\n1 2 1 2 1 1 /\nMULTPV\n4*9 /\nENDBOX",
    "BOX\n1 2 1 2 1 1 /\nNTG\n0 3*1 /\nENDBOX",
    "MAXVALUE\n PORO 0.1 /\n/",
    "MINVALUE\n PORO 0.5 /\n/",
    "INCLUDE\n 'more.inc' /",
    "-- MULTIPLY\nNOECHO",
    "RPTGRID\n PERMX /",
]


@settings(max_examples=80)
@given(st.lists(st.sampled_from(PIECES), max_size=3))
def test_a_whole_deck_gives_the_simulators_field_or_names_a_keyword(pieces):
    saved("more.inc", "MULTPV\n 9*1 0 6*1 /\n")
    start = "RUNSPEC\n" + SQUARE + "GRID\nDX\n16*1 /\nDY\n16*1 /\nDZ\n16*1 /\nTOPS\n16*0 /\nPORO\n16*0.25 /\n"
    path = saved("A.DATA", start + "PERMX\n" + table(np.arange(1, 17)) + "/\n" + "\n".join(pieces) + "\n")
    try:
        values = read(path)[0].ravel()
    except InputError as error:
        assert any(piece.split()[0].replace("INCLUDE", "MULTPV") in str(error) for piece in pieces)
        return
    state = EclipseState(Parser().parse(str(path)))
    in_millidarcy = state.field_props().get_double_array("PERMX") / 9.869233e-16
    assert_allclose(values[values > 0], in_millidarcy, rtol=1e-6)  # OPM holds the active cells alone
