"""Fields and their flows as files for ParaView: pyevtk writes images (.vti), and meshio meshes (.vtu, .vtk)."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Protocol

import numpy as np

from glunet.core.errors import InputError
from glunet.core.problem import Problem
from glunet.io.files import atomic

SUFFIXES = (".vti", ".vtu", ".vtk")

Arrays = dict[str, np.ndarray]  # (y, x) for a scalar, (3, y, x) for a vector


class Write(Protocol):
    def __call__(
        self, index: int, K: np.ndarray, nodal: Arrays, scalars: Mapping[str, float] = ..., cellwise: Arrays = ...
    ) -> None: ...


@contextmanager
def writer(path: Path, problem: Problem, count: int) -> Iterator[Write]:
    """Yield write(index, K, nodal, scalars), where `nodal` maps "output", "std" and so on to (p, ux, uy).

    A stack goes to NAME_0000.EXT and on. No file takes its place before all are written, so a failed run does not
    leave a series that is half old and half new.
    """
    if path.suffix.lower() not in SUFFIXES:
        raise InputError(f"{path}: not a VTK file that glunet writes. Use one of {', '.join(SUFFIXES)}.")
    digits = max(4, len(str(count - 1)))
    targets = [path] if count == 1 else [path.with_stem(f"{path.stem}_{i:0{digits}}") for i in range(count)]
    with ExitStack() as pending:

        def write(
            index: int,
            K: np.ndarray,
            nodal: Arrays,
            scalars: Mapping[str, float] | None = None,
            cellwise: Arrays | None = None,
        ) -> None:
            points: Arrays = {}
            cells = dict(cellwise or {})
            for name, channels in nodal.items():
                (p, ux, uy), tail = np.asarray(channels, float), "" if name == "output" else f"_{name}"
                points |= {f"p{tail}": p, f"velocity{tail}": np.stack([ux, uy, np.zeros_like(p)])}
            (points if problem.grid.at == "nodes" else cells)["K"] = np.asarray(K, float)
            scratch = pending.enter_context(atomic(targets[index]))
            if path.suffix.lower() == ".vti":
                _image(scratch, problem, points, cells, scalars or {})
            else:
                _mesh(scratch, path.suffix.lower(), problem, points, cells, scalars or {})

        yield write


def _image(path: Path, problem: Problem, points: Arrays, cells: Arrays, scalars: Mapping[str, float]) -> None:
    # pyevtk's one-call writer would add an extension, and put field data where VTK does not look for it.
    from pyevtk.vtk import VtkFile, VtkFileType

    file, extent = (
        VtkFile(str(path), VtkFileType("ImageData", "")),
        {"start": (0, 0, 0), "end": (*problem.grid.cells, 0)},
    )
    file.openGrid(**extent, origin=(0.0, 0.0, 0.0), spacing=(*map(float, problem.grid.spacing), 1.0))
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


def _mesh(
    path: Path, suffix: str, problem: Problem, points: Arrays, cells: Arrays, scalars: Mapping[str, float]
) -> None:
    import meshio

    (y, x), (dx, dy) = np.indices(problem.grid.node_shape), problem.grid.spacing
    node = y * problem.grid.node_shape[1] + x
    quads = _tuples(np.stack([node[:-1, :-1], node[:-1, 1:], node[1:, 1:], node[1:, :-1]]))
    cells = cells | {name: np.full(len(quads), float(value)) for name, value in scalars.items()}  # no field data here
    mesh = meshio.Mesh(
        _tuples(np.stack([x * dx, y * dy, 0.0 * x])),
        [("quad", quads)],
        {name: _tuples(array).squeeze() for name, array in points.items()},
        {name: [array.ravel()] for name, array in cells.items()},
    )
    mesh.write(path, suffix[1:])


def _tuples(array: np.ndarray) -> np.ndarray:
    """(points, components), x fastest."""
    return array.reshape(-1, array.shape[-2] * array.shape[-1]).T
