"""Users' files give the values that were saved, or a message that names the cause."""

import os
import subprocess
import sys
import tracemalloc
from collections.abc import Callable
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from samples import saved, table
from scipy.io import savemat

from glunet.core.errors import InputError
from glunet.core.settings import FileSettings
from glunet.io.readers import spool
from glunet.io.readers.formats import SUFFIXES
from glunet.io.readers.opening import open_file
from glunet.io.readers.stack import Stack

STACK = np.random.default_rng(0).integers(1, 4000, (3, 5, 7)) / 16
K = STACK[0]


def load(path: str | Path, shape: tuple[int, ...] | None = None, key: str | None = None) -> np.ndarray:
    with open_file(Path(path), FileSettings(shape=shape, key=key)) as file:
        count = len(file.numbers)
        whole = file.read(0, count)
        assert whole.dtype == np.float64 and whole.flags.c_contiguous and whole.shape == (count, *file.shape)
        assert_array_equal(file.read(count - 1, count + 5), whole[-1:])
        return whole


def save_hdf5(path: str, **arrays: np.ndarray) -> None:
    with h5py.File(path, "w") as file:
        file.update(arrays)


def save_mat73(path: str, **arrays: np.ndarray) -> None:
    with h5py.File(path, "w", userblock_size=512) as file:
        for name, array in arrays.items():
            file.create_dataset(name, data=np.atleast_2d(array).T).attrs["MATLAB_class"] = np.bytes_("double")


SAVERS: dict[str, Callable[..., None]] = {
    "a.npy": lambda path, K: np.save(path, K),
    "a.npz": np.savez,
    "zipped.npz": np.savez_compressed,
    "a.h5": save_hdf5,
    "old.mat": lambda path, **arrays: savemat(path, arrays),
    "new.mat": save_mat73,
}


@pytest.mark.parametrize("name", SAVERS)
def test_binary_formats(name: str) -> None:
    for array in K, STACK, STACK[:, None], STACK.astype(">f4"), *map(np.asfortranarray, (K, STACK, STACK[:, None])):
        SAVERS[name](name, K=array)
        assert_array_equal(load(name), array.reshape(-1, 5, 7))
    for flat in STACK.ravel(), STACK.reshape(3, -1):
        SAVERS[name](name, K=flat)
        assert_array_equal(load(name, (3, 5, 7)), STACK)


@pytest.mark.parametrize("name", SAVERS)
def test_binary_faults(name: str) -> None:
    for array, shape, cause in [
        (K * 1j, None, "complex"),
        (K.ravel(), None, "flat list of 35"),
        (STACK.ravel(), (5, 7), "--shape 3,5,7"),
        (K, (7, 5), "contradicts"),
        (np.ones((2, 3, 5, 7)), None, "holds no fields"),
        (np.ones((700, 700), np.int8), None, "above the limit"),
    ]:
        SAVERS[name](name, K=array)
        with pytest.raises(InputError, match=f"{name}.*{cause}"):
            load(name, shape)
    SAVERS[name](name, K=STACK)
    os.truncate(name, Path(name).stat().st_size - 100)
    with pytest.raises(InputError, match="truncated"):
        load(name)


@pytest.mark.parametrize("name", list(SAVERS)[1:])
def test_several_arrays(name: str) -> None:
    SAVERS[name](name, K=K, poro=K + 1, dx=np.array(2.0))
    assert_array_equal(load(name, key="poro")[0], K + 1)
    with pytest.raises(InputError, match=r"several arrays: K, poro\. .*--key"):
        load(name)


def test_hdf5_conventions() -> None:
    save_hdf5("a.h5", input=STACK[:, None], output=np.ones((3, 3, 5, 7)))
    assert_array_equal(load("a.h5"), STACK)
    with h5py.File("a.h5", "a") as file:
        file["input"].attrs["_FillValue"] = K[1, 2]
    assert_array_equal(load("a.h5"), np.where(K[1, 2] == STACK, 0, STACK))


@pytest.mark.parametrize("name", ["old.mat", "new.mat"])
def test_matlab_pages(name: str) -> None:
    stack = np.concatenate([STACK, STACK + 1])
    for fields in STACK, stack[..., :5]:
        SAVERS[name](name, K=np.moveaxis(fields, 0, -1))
        assert_array_equal(load(name), fields)
    SAVERS[name](name, K=np.moveaxis(stack, 0, -1))
    assert_array_equal(load(name, (5, 7)), stack)
    with pytest.raises(InputError, match="which axis"):
        load(name)


def test_nothing_is_unpickled() -> None:
    np.save("a.npy", K.astype(object))
    with pytest.raises(InputError, match="object"):
        load("a.npy")


@pytest.mark.parametrize("suffix", [*SUFFIXES, ".doc", ".txt.gz", ".npy.gz"])
def test_missing_empty_and_foreign_files(suffix: str) -> None:
    for path in Path(f"missing{suffix}"), saved(f"empty{suffix}", ""), saved(f"prose{suffix}", "no numbers\nhere\n"):
        with pytest.raises(InputError, match=path.name):
            load(path)


def test_arrays_in_memory() -> None:
    assert_array_equal(Stack.of(STACK[:, None].tolist()).read(1, 3), STACK[1:])
    assert_array_equal(Stack.of(np.ma.masked_equal(K, K[1, 2])).read(0, 1)[0], np.where(K[1, 2] == K, 0, K))
    assert not np.shares_memory(Stack.of(K).read(0, 1), K)
    for array in K.ravel(), [[1, 2], [3]], "K":
        with pytest.raises(InputError):
            Stack.of(array)


INDEXED = "".join(f"{i},{table([row])}" for i, row in enumerate(K))
LONG = [(x / 2, y, K[y, x]) for x in range(7) for y in range(5)]


@pytest.mark.parametrize(
    "text",
    [
        table(K),
        table(K, "\t").replace("\n", "\t\n"),
        table(K, "   ").replace(" 1", " +1"),
        table(K, ", "),
        table(K, ";").replace(".", ","),
        table(K, " ").replace(".", ","),
        table([[f"{v:.8E}".replace("E", "D") for v in row] for row in K], " "),
        "\ufeff" + table(K).replace("\n", ",\r\n\r\n"),
        "Permeability, run 12\n\n# mD\n" + table(K),
        "c1,c2,c3,c4,c5,c6,c7\n" + table(K),
        "0,1,2,3,4,5,6\n" + table(K),
        ",0,1,2,3,4,5,6\n" + INDEXED,
        INDEXED,
        "x,y,K\n" + table(LONG),
    ],
)
def test_tables_as_people_save_them(text: str) -> None:
    assert_array_equal(load(saved("a.csv", text)), [K])


@pytest.mark.parametrize(
    "text",
    [
        table(STACK.ravel()),
        "K\n" + table(STACK.ravel()).replace(".", ","),
        table([STACK.ravel()]),
        table(STACK.reshape(-1, 5), " "),
        table(np.split(STACK.ravel(), range(8, 105, 8)), " "),
        table(STACK.reshape(3, -1)),
        "\n".join(map(table, STACK)),
        "r1,r2,r3\n" + table(STACK.reshape(3, -1).T),
    ],
)
def test_flat_lists(text: str) -> None:
    assert_array_equal(load(saved("a.txt", text), (3, 5, 7)), STACK)


GSLIB = "7 5 1\n1\nK\n" + table(K.ravel())
PERMX = "SPECGRID\n7 5 1 1 F /\nPERMX\n" + table(K, " ") + "/\n"


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.csv", table(K).replace(f",{K[2, 3]},", ",,"), "line 3: a cell is empty"),
        ("a.csv", table(K).replace(f"{K[0, 0]},", ","), "line 1: a cell is empty"),
        ("a.csv", table(K).replace(f",{K[0, 3]},", ",NA,"), "line 1: 'NA' is not a number"),
        ("a.csv", table(K).replace(f",{K[2, 6]}\n", ",\n"), "line 3 has 6 values"),
        ("a.csv", table(K, ";").replace(str(K[2, 3]), "1,234"), "line 3 has '1,234'"),
        ("a.csv", "c1,c2,c3,c4,c5,c6,c7\n" + table(K[:, :6]), "only 6 have values"),
        ("a.csv", "0,1,2,3,4,5,6\n" + table(K.astype(int)), "labels or values"),
        ("a.csv", "\n".join(map(table, STACK)), "3 equal blocks"),
        ("a.csv", "x,y,K\n" + table(LONG[1:]), "evenly spaced grid"),
        ("a.csv", "perm,poro,ntg,sw\n" + table(K[:, :4]), "several columns: perm, poro"),
        ("a.gslib", GSLIB.replace(str(K[0, 1]), "-999"), "line 5: -999 marks a missing"),
        ("a.gslib", GSLIB.replace("7 5", "7 6"), "35 rows do not fill"),
        ("a.gslib", GSLIB.replace("7 5 1", "title"), "--shape"),
        ("a.gslib", "900 900 1\n1\nK\n", "above the limit"),
        ("a.gslib", "7 5 1\n2\nperm\nporo\n", "several columns"),
        ("a.inc", PERMX[:-2], "truncated"),
        ("a.inc", PERMX.replace("7 5", "7 6"), "35 values"),
        ("a.inc", PERMX.replace("7 5", "900 900"), "above the limit"),
        ("a.inc", PERMX.replace("PERMX", "PORO"), "no keyword 'PERMX'.*PORO"),
        ("a.inc", PERMX.replace(str(K[0, 1]), "1*"), r"a default, N\*"),
        ("a.inc", PERMX + "MULTIPLY\nPERMZ 2 /\n'PERMX' 2 /\n/\n", "MULTIPLY"),
        ("a.inc", PERMX + "COPY\nPERMY PERMX /\n/\n", "COPY"),
        ("a.inc", "BOX\n1 2 1 2 1 1 /\n" + PERMX, "BOX"),
        ("a.inc", PERMX + "INCLUDE\n'edits.inc' /\n", "edits.inc"),
    ],
)
def test_faulty_text(name: str, text: str, cause: str) -> None:
    with pytest.raises(InputError, match=f"{name}: .*{cause}"):
        load(saved(name, text))


@pytest.mark.parametrize(
    "text",
    [
        "7 5 3\n1\nK\n" + table(STACK.ravel()),
        "SGSIM realizations\n1 7 5 1\nvalue\n" + table(STACK.ravel()),
        "grid (7x5x1)\n3\nK__real0\nK__real1\nK__real2\n" + table(STACK.reshape(3, -1).T, " "),
    ],
)
def test_gslib(text: str) -> None:
    assert_array_equal(load(saved("a.sgems", text)), STACK)
    with open_file(Path("a.sgems"), FileSettings(shape=(5, 7))) as file:
        assert file.stack.at == "cells"


def test_eclipse_deck() -> None:
    saved("perm.inc", "PERMX -- mD\n" + table(K, " ") + "30*2.5 5*1D2/ the end\n")
    deck = "TITLE\nPERMX\nDIMENS\n7 5 2 /\nGRID\nPORO\n70*0.2 /\nINCLUDE\n'./perm.inc' /\nACTNUM\n0 69*1 /\n"
    expected = np.append(K, [2.5] * 30 + [100] * 5).reshape(2, 5, 7)
    expected[0, 0, 0] = 0
    assert_array_equal(load(saved("A.DATA", deck + "COPY\nPERMX PERMY /\n/\n")), expected)
    assert load("A.DATA", key="poro")[1, 2, 3] == 0.2


@pytest.mark.skipif("GLUNET_PUBLIC_DATA" not in os.environ, reason="GLUNET_PUBLIC_DATA is not set")
def test_public_fields() -> None:
    folder = Path(os.environ["GLUNET_PUBLIC_DATA"])
    section = load(folder / "PERM_SPE10MODEL1.INC", (20, 100))
    assert section.shape == (1, 20, 100) and section[0, 0, 1] == 84.4631
    assert_array_equal(load(folder / "PERM_SPE10MODEL1.INC", (20, 1, 100)), section[:, ::-1])
    assert load(folder / "PERMVALUES.DATA", (15, 25, 24))[0, 1, 0] == 59.36459
    layers = folder / "spe10_layers_84_85_permx.txt"
    assert_array_equal(load(layers, (2, 220, 60)).ravel(), np.loadtxt(layers))


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("name", ["a.npy", "a.npz", "a.h5", "new.mat"])
def test_stacks_are_streamed(name: str, order: Any, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(spool, "BLOCK", 1 << 15)
    fields = np.asarray(np.random.default_rng(0).random((400, 40, 40)), order=order)
    SAVERS[name](name, K=fields)
    with open_file(Path(name), FileSettings()) as stack:
        tracemalloc.start()
        for start in range(0, 400, 10):
            assert np.array_equal(stack.read(start, start + 10), fields[start : start + 10])
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert peak < fields.nbytes / 3


def test_importing_loads_only_numpy() -> None:
    code = "import sys, glunet.io.readers.opening, glunet.io.vtk;"
    code += "assert not {'scipy', 'h5py', 'meshio', 'pyevtk', 'pyproj'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True, cwd=Path(__file__).parents[2])
