"""Fields and their flows as files for ParaView: pyevtk writes images (.vti), and meshio meshes (.vtu, .vtk)."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote

import numpy as np

from glunet.core.errors import InputError
from glunet.core.problem import Problem
from glunet.io.series import Series, replacing

SUFFIXES = (".vti", ".vtu", ".vtk")

Arrays = dict[str, np.ndarray]  # (y, x) for a scalar, (3, y, x) for a vector


class Writer:
    """Writes each field of a stack to its file of a series."""

    def __init__(self, series: Series, problem: Problem) -> None:
        self.series, self.problem = series, problem

    def __call__(
        self,
        index: int,
        K: np.ndarray,
        nodal: Arrays,
        scalars: Mapping[str, float] | None = None,
        cellwise: Arrays | None = None,
    ) -> None:
        """`nodal` maps "output", "std" and so on to (p, ux, uy)."""
        points: Arrays = {}
        for name, channels in nodal.items():
            p, ux, uy = np.asarray(channels, float)
            ending = "" if name == "output" else f"_{name}"
            points[f"p{ending}"] = p
            points[f"velocity{ending}"] = np.stack([ux, uy, np.zeros_like(p)])
        cells = {name: np.asarray(values, float) for name, values in (cellwise or {}).items()}
        with_K = points if self.problem.grid.at == "nodes" else cells
        with_K["K"] = np.asarray(K, float)
        # VTK has no place for units, and meshio can read no array of text. So they stand in the names of numbers.
        units = {f"{name}_unit={quote(unit)}": 1.0 for name, unit in self.problem.grid.units.given().items()}
        with self.series.member(index) as path:
            write = _image if path.suffix.lower() == ".vti" else _mesh
            write(path, self.problem, points, cells, {**(scalars or {}), **units})


@contextmanager
def writer(path: Path, problem: Problem, count: int) -> Iterator[Writer]:
    """One field goes to `path`, and a stack to NAME_0000.EXT and on."""
    if path.suffix.lower() not in SUFFIXES:
        raise InputError(f"{path}: not a VTK file that glunet writes. Use one of {', '.join(SUFFIXES)}.")
    with replacing(path, count) as series:
        yield Writer(series, problem)


def _image(path: Path, problem: Problem, points: Arrays, cells: Arrays, scalars: Mapping[str, float]) -> None:
    # pyevtk's one-call writer would add an extension, and put field data where VTK does not look for it.
    from pyevtk.vtk import VtkFile, VtkFileType

    file = VtkFile(str(path), VtkFileType("ImageData", ""))
    extent = {"start": (0, 0, 0), "end": (*problem.grid.cells, 0)}
    file.openGrid(**extent, origin=(*problem.grid.origin, 0.0), spacing=(*map(float, problem.grid.spacing), 1.0))
    file.openData("Field")
    for name, value in scalars.items():
        file.xml.openElement("DataArray").addAttributes(Name=name, type="Float64", NumberOfTuples=1, format="ascii")
        file.xml.addText(repr(float(value)))
        file.xml.closeElement("DataArray")
    file.closeData("Field")
    file.openPiece(**extent)
    blocks = []
    for kind, arrays, active in (("Point", points, ("p", "velocity")), ("Cell", cells, ())):
        file.openData(kind, *active)
        for name, array in arrays.items():
            blocks.append(_tuples(array).ravel())
            file.addHeader(name, "float64", *_tuples(array).shape)
        file.closeData(kind)
    file.closePiece()
    file.closeGrid()
    for block in blocks:
        file.appendData(block)
    file.save()


def _mesh(path: Path, problem: Problem, points: Arrays, cells: Arrays, scalars: Mapping[str, float]) -> None:
    import meshio

    y, x = np.indices(problem.grid.node_shape)
    (west, south), (dx, dy) = problem.grid.origin, problem.grid.spacing
    node = y * problem.grid.node_shape[1] + x
    quads = _tuples(np.stack([node[:-1, :-1], node[:-1, 1:], node[1:, 1:], node[1:, :-1]]))
    cells = cells | {name: np.full(len(quads), float(value)) for name, value in scalars.items()}  # no field data here
    mesh = meshio.Mesh(
        _tuples(np.stack([west + x * dx, south + y * dy, 0.0 * x])),
        [("quad", quads)],
        {name: _tuples(array).squeeze() for name, array in points.items()},
        {name: [array.ravel()] for name, array in cells.items()},
    )
    mesh.write(path, path.suffix.lower()[1:])


def _tuples(array: np.ndarray) -> np.ndarray:
    """(points, components), x fastest."""
    return array.reshape(-1, array.shape[-2] * array.shape[-1]).T
