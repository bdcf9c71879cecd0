"""VTK files, read back by other code than wrote them."""

import re
from pathlib import Path
from xml.etree import ElementTree

import meshio
import numpy as np
import pytest

from glunet.core.grid import At
from glunet.core.problem import Problem
from glunet.io import vtk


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
