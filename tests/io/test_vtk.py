"""VTK files, read back by other code than wrote them."""

import re
import shutil
from pathlib import Path
from xml.etree import ElementTree

import meshio
import numpy as np
import pytest

from glunet.core.errors import InputError
from glunet.core.grid import At
from glunet.core.problem import Problem
from glunet.io import series, vtk


def fields(problem: Problem) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    rng = np.random.default_rng(0)
    return rng.random(problem.grid.field_shape), {
        name: rng.random((3, *problem.grid.node_shape)) for name in ("output", "std")
    }


def read_image(path: Path) -> tuple[ElementTree.Element, dict[str, np.ndarray]]:
    head, _, raw = path.read_bytes().partition(b"<AppendedData")
    root, raw, arrays = ElementTree.fromstring(head + b"</VTKFile>")[0], raw.partition(b"_")[2], {}
    for array in root.iterfind("Piece/*/DataArray"):
        start = int(array.attrib["offset"])
        length = int(np.frombuffer(raw, np.uint64, 1, start)[0])
        arrays[array.attrib["Name"]] = np.frombuffer(raw, float, length // 8, start + 8)
    return root, arrays


def read_legacy(path: Path) -> dict[str, np.ndarray]:
    raw = path.read_bytes()
    found = re.finditer(rb"\n(\w+) (\d) (\d+) double\n", raw)
    return {m[1].decode(): np.frombuffer(raw, ">f8", int(m[2]) * int(m[3]), m.end()) for m in found}


@pytest.mark.parametrize("at", ["nodes", "cells"])
@pytest.mark.parametrize("suffix", vtk.SUFFIXES)
def test_values_lie_at_their_points(tmp_path: Path, suffix: str, at: At) -> None:
    problem, path = Problem(size=(3.0, 1.0), cells=(6, 4), at=at), tmp_path / f"out{suffix}"
    K, nodal = fields(problem)
    with vtk.writer(path, problem, 1) as write:
        write(0, K, nodal, scalars={"estimated_error": 0.25, "solved": True})
    assert list(tmp_path.iterdir()) == [path]
    if suffix == ".vti":
        root, arrays = read_image(path)
        assert root.attrib["WholeExtent"].split() == ["0", "6", "0", "4", "0", "0"]
        assert root.attrib["Spacing"].split()[:2] == ["0.5", "0.25"]
        assert root.find(f"Piece/{'Point' if at == 'nodes' else 'Cell'}Data/*[@Name='K']") is not None
        assert float(root.findtext("FieldData/*[@Name='estimated_error']", "")) == 0.25
    else:
        mesh = meshio.read(path)
        np.testing.assert_array_equal(
            mesh.points[mesh.cells[0].data[1], :2], [[0.5, 0], [1, 0], [1, 0.25], [0.5, 0.25]]
        )
        assert "K" in (mesh.point_data if at == "nodes" else mesh.cell_data)
        arrays = read_legacy(path) if suffix == ".vtk" else mesh.point_data | mesh.cell_data
        assert set(np.ravel(arrays["estimated_error"])) == {0.25}
    np.testing.assert_array_equal(np.ravel(arrays["K"]), K.ravel())
    for tail, (p, ux, uy) in zip(("", "_std"), nodal.values(), strict=True):
        np.testing.assert_array_equal(arrays[f"p{tail}"], p.ravel())
        np.testing.assert_array_equal(np.ravel(arrays[f"velocity{tail}"]), np.dstack([ux, uy, 0 * p]).ravel())


def test_a_stack_is_a_numbered_series(tmp_path: Path) -> None:
    problem = Problem(cells=(6, 4))
    K, nodal = fields(problem)
    with vtk.writer(tmp_path / "out.vti", problem, 3) as write:
        for i in range(3):
            write(i, K + i, nodal)
    assert sorted(path.name for path in tmp_path.iterdir()) == [f"out_000{i}.vti" for i in range(3)]
    np.testing.assert_array_equal(read_image(tmp_path / "out_0002.vti")[1]["K"], K.ravel() + 2)


def test_a_failed_run_leaves_nothing(tmp_path: Path) -> None:
    problem = Problem(cells=(6, 4))
    with pytest.raises(KeyboardInterrupt), vtk.writer(tmp_path / "out.vti", problem, 3) as write:
        write(0, *fields(problem))
        raise KeyboardInterrupt
    assert not list(tmp_path.iterdir())


def write_series(path: Path, count: int, offset: float = 0.0) -> None:
    problem = Problem(cells=(6, 4))
    K, nodal = fields(problem)
    with vtk.writer(path, problem, count) as write:
        for i in range(count):
            write(i, K + offset, nodal)


def names(folder: Path) -> list[str]:
    return sorted(path.name for path in folder.iterdir())


@pytest.mark.parametrize("suffix", vtk.SUFFIXES)
@pytest.mark.parametrize("stem", ["out", "a--b [1] é"])
def test_a_series_takes_the_place_of_the_whole_earlier_one(tmp_path: Path, stem: str, suffix: str) -> None:
    for count, endings in (4, "0123"), (2, "01"), (1, ""), (3, "012"):
        write_series(tmp_path / f"{stem}{suffix}", count)
        assert names(tmp_path) == ([f"{stem}_000{i}{suffix}" for i in endings] or [f"{stem}{suffix}"])
    last = tmp_path / f"{stem}_0002{suffix}"
    assert "K" in (read_image(last)[1] if suffix == ".vti" else meshio.read(last).point_data)


def test_an_earlier_series_with_more_digits_goes_too(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(series, "MIN_DIGITS", 1)
    write_series(tmp_path / "out.vti", 11)
    assert names(tmp_path)[:2] == ["out_00.vti", "out_01.vti"]
    write_series(tmp_path / "out.vti", 2)
    assert names(tmp_path) == ["out_0.vti", "out_1.vti"]


def test_files_that_only_look_like_the_series_stay(tmp_path: Path) -> None:
    write_series(tmp_path / "out.vti", 4)
    (tmp_path / "out_0003.vti").write_text("saved over by the user")
    (tmp_path / "out.vti").write_text("the user's")
    (tmp_path / "out_0005.vti").mkdir()
    shutil.copy(tmp_path / "out_0002.vti", tmp_path / "out_best.vti")
    shutil.copy(tmp_path / "out_0002.vti", tmp_path / "out_20260102.vti")
    write_series(tmp_path / "out_2024.vti", 1)
    write_series(tmp_path / "out.vtu", 3)
    before = set(names(tmp_path))
    write_series(tmp_path / "out.vti", 2)
    assert before ^ set(names(tmp_path)) == {"out_0002.vti"}


@pytest.mark.parametrize("suffix", [".vtu", ".vtk"])
@pytest.mark.parametrize(("count", "stem"), [(1, "out"), (3, "out_0001")])
def test_a_mesh_of_the_users_is_not_overwritten(tmp_path: Path, count: int, stem: str, suffix: str) -> None:
    theirs = tmp_path / f"{stem}{suffix}"
    meshio.Mesh(np.eye(3), [("triangle", [[0, 1, 2]])], {"K": np.ones(3)}).write(theirs)
    content = theirs.read_bytes()
    with pytest.raises(InputError, match=f"{theirs.name} exists"):
        write_series(tmp_path / f"out{suffix}", count)
    assert names(tmp_path) == [theirs.name] and theirs.read_bytes() == content


@pytest.mark.parametrize("suffix", vtk.SUFFIXES)
def test_an_output_without_a_label_is_overwritten(tmp_path: Path, suffix: str) -> None:
    path = tmp_path / f"out{suffix}"
    write_series(path, 1)
    content = path.read_bytes()
    path.write_bytes(content.replace(b"written by glunet", b""))
    write_series(path, 1)
    assert path.read_bytes() == content


def test_of_two_series_at_once_the_later_stays_whole(tmp_path: Path) -> None:
    problem = Problem(cells=(6, 4))
    K, nodal = fields(problem)
    with vtk.writer(tmp_path / "out.vti", problem, 2) as write:
        write(0, K, nodal)
        write_series(tmp_path / "out.vti", 3, offset=1)
        write(1, K, nodal)
    assert names(tmp_path) == ["out_0000.vti", "out_0001.vti"]
    for path in tmp_path.iterdir():
        np.testing.assert_array_equal(read_image(path)[1]["K"], K.ravel())


@pytest.mark.parametrize("suffix", vtk.SUFFIXES)
def test_cell_pressures_lie_in_their_cells_and_may_be_missing(tmp_path: Path, suffix: str) -> None:
    problem, path = Problem(cells=(6, 4)), tmp_path / f"out{suffix}"
    K, nodal = fields(problem)
    pressure = np.arange(24.0).reshape(4, 6)
    pressure[1, 2] = nodal["output"][0, 1, 2] = np.nan
    with vtk.writer(path, problem, 1) as write:
        write(0, K, nodal, cellwise={"cell_pressure": pressure})
    if suffix == ".vti":
        root, arrays = read_image(path)
        assert root.find("Piece/CellData/*[@Name='cell_pressure']") is not None
    else:
        mesh = meshio.read(path)
        arrays = {"p": mesh.point_data["p"], "cell_pressure": mesh.cell_data["cell_pressure"]}
    np.testing.assert_array_equal(np.ravel(arrays["cell_pressure"]), pressure.ravel())
    np.testing.assert_array_equal(np.ravel(arrays["p"]), nodal["output"][0].ravel())
