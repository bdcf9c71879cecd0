"""Damaged text gives values or an InputError. The readers are called bare, since `blame` would hide any other."""

from contextlib import ExitStack, nullcontext, suppress
from importlib import import_module

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from samples import ESRI, GRASS, K, saved, table

from glunet.core.errors import InputError
from glunet.core.settings import FileSettings, MeasurementSettings
from glunet.io.readers import formats, measurements
from glunet.io.readers.geometry import place
from glunet.io.readers.opening import Oriented

VALUES = table(K, " ")
POINTS = [(x, y, K[y, x]) for y in range(6) for x in range(8)]
PILLARS = table([(i, j, 0, i, j, 1) for j in range(7) for i in range(9)], " ")
MAP = "GRIDUNIT\nFEET /\nMAPAXES\n0 1 0 0 1 0 /\n"
GRIDS = {
    "plain.txt": "A title\n" + VALUES,
    "labels.csv": table([["y", *range(5, 85, 10)], *([50 - 10 * i, *row] for i, row in enumerate(K))]),
    "german.csv": table(K, ";").replace(".", ","),
    "long.csv": "x,y,K\nm,m,mD\n" + table(POINTS),
    "bare.txt": table(POINTS, " "),
    "indices.csv": "col,row,K\n" + table(POINTS),
    "zero.csv": table([[0, *range(5, 85, 10)], *([50 - 10 * i, *row] for i, row in enumerate(K))]),
    "esri.asc": ESRI + VALUES,
    "grass.asc": GRASS + "multiplier: 2\n" + VALUES,
    "array.ref": "Layer 1\nINTERNAL 2.0 (FREE) -1\n" + VALUES.replace("11.5 12.5", "2*11.5"),
    "grid.gslib": "SGSIM\n1 8 6 1 0.5 0.5 0.5 1 1 1\nK\n" + table(K.ravel()),
    "points.gslib": "title\n3\nx\ny\nK\n" + table(POINTS, " "),
    "layers.gslib": "8 6 2\n3\nx\ny\nK\n" + table(2 * POINTS, " "),
    "sizes.DATA": f"DIMENS\n8 6 1 /\nDX\n48*2 /\nDYV\n6*1 /\nEQUALS\nNTG 1 /\n/\nPERMX\n{VALUES}/\nACTNUM\n0 47*1 /\n",
    "corners.grdecl": f"SPECGRID\n8 6 1 /\n{MAP}PERMX\n{VALUES}/\nCOORD\n{PILLARS}/\n",
}
TABLES = [
    "well,x,y,K,sd\n,m,m,mD,\nA,1,2,3.5,0.1\nB,4,5,6,0\n",
    "1 2 3.5\n4 5 6\n",
    "title\n3\nEast\nNorth\nPerm\n1 2 3\n",
]
JUNK = [
    *"\n\r\t ,;|\"'#%*/-+.:(0179eDxy\0\x1a\x0cé−²",
    "",
    "\n\n",
    "nan",
    "inf",
    "1e999",
    "99999999999",
    "0*",
    "3*",
    "--",
    "K",
]

# Each replaces some characters. Most fall near the start, where the headers are.
EDITS = st.lists(
    st.tuples(st.integers(0, 90) | st.integers(0, 900), st.sampled_from([0, 1, 2, 7, 999]), st.sampled_from(JUNK)),
    min_size=1,
    max_size=4,
)
many = settings(max_examples=100, suppress_health_check=[HealthCheck.function_scoped_fixture])


def damaged(text, edits):
    for start, length, junk in edits:
        start %= len(text) + 1
        text = text[:start] + junk + text[start + length :]
    return text


@pytest.mark.parametrize("name", GRIDS)
@many
@given(edits=EDITS, shape=st.sampled_from([None, None, (6, 8), (2, 4, 6)]), key=st.sampled_from([None, None, "K"]))
def test_grids(name, edits, shape, key):
    path = saved(name, damaged(GRIDS[name], edits))
    with suppress(InputError), ExitStack() as files:
        file = Oriented.of(import_module(formats.reader(path)).read(path, shape, key, files), FileSettings())
        assert file.read(0, 1).shape == (1, *file.shape)
        place({}, file.geometry, file.shape, file.stack.at)


@pytest.mark.parametrize("text", TABLES)
@many
@given(edits=EDITS, error=st.sampled_from([0, 0, "sd"]))
def test_measurements(text, edits, error, monkeypatch):
    monkeypatch.setattr(measurements, "blame", lambda *_, **__: nullcontext())
    with suppress(InputError):
        rows, errors = measurements.read_measurements(
            saved("a.csv", damaged(text, edits)), MeasurementSettings(error=error)
        )
        assert rows.shape == (len(errors), 3) and (rows[:, 2] > 0).all()
