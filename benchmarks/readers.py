"""Reading a large file of each format, checks included, beside its library's own call.

./run python benchmarks/readers.py
"""

import gzip
import tempfile
from collections.abc import Callable
from pathlib import Path

import h5py
import netCDF4
import numpy as np
import openpyxl
import rasterio
import timing
from flopy.utils import Util2d
from opm.io.parser import Parser
from python_calamine import CalamineWorkbook
from scipy.io import loadmat, savemat

from glunet.core.settings import FileSettings
from glunet.io.permeability import open_fields

N, LAYERS = 640, 20
STACK = np.random.default_rng(0).lognormal(size=(LAYERS, N, N))
K = STACK[0]
PLACE = {"transform": rasterio.Affine(10, 0, 512000, 0, -10, 5634000), "crs": "EPSG:32632", "dtype": "float64"}


def compare(
    what: str, path: Path, library: str, call: Callable[[], object], shape: tuple[int, ...] | None = None
) -> None:
    def ours() -> None:
        with open_fields(path, {}, FileSettings(shape=shape)) as fields:
            fields.check()

    mine, theirs = timing.race(ours, call, rounds=9)
    timing.row(what, mine, library, theirs, f"{path.stat().st_size / 1e6:.0f} MB")


def text(path: Path, values: np.ndarray, header: str = "", **options: str) -> Path:
    np.savetxt(path, values, "%.7g", header=header, comments="", **options)
    return path


def with_rasterio(path: Path) -> np.ndarray:
    with rasterio.open(path) as raster:
        return raster.read(masked=True)


def with_calamine(path: Path) -> list:
    return CalamineWorkbook.from_path(path).get_sheet_by_index(0, load_merged_cells=False).to_python()


def binary_formats(folder: Path) -> None:
    np.save(path := folder / "a.npy", STACK)
    compare("NumPy", path, "numpy.load", lambda: np.load(path))
    with h5py.File(path := folder / "a.h5", "w") as file:
        file["K"] = STACK
    compare("HDF5", path, "h5py", lambda: h5py.File(path)["K"][:])
    savemat(path := folder / "a.mat", {"K": STACK.T}, do_compression=True)
    compare("MATLAB", path, "SciPy", lambda: loadmat(path))
    with netCDF4.Dataset(path := folder / "a.nc", "w") as file:
        for name, size in zip("nyx", STACK.shape, strict=True):
            file.createDimension(name, size)
            file.createVariable(name, float, name)[:] = np.arange(size)
        file.createVariable("K", float, ("n", "y", "x"))[:] = STACK
    compare("netCDF", path, "netCDF4", lambda: netCDF4.Dataset(path)["K"][:])
    for label, options in ("GeoTIFF", {}), ("GeoTIFF, deflated", {"compress": "deflate"}):
        with rasterio.open(path := folder / "a.tif", "w", "GTiff", N, N, LAYERS, **PLACE, **options) as raster:
            raster.write(STACK)
        compare(label, path, "rasterio", lambda: with_rasterio(path))
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()
    for row in K.tolist():
        sheet.append(row)
    book.save(path := folder / "a.xlsx")
    compare("Excel", path, "calamine", lambda: with_calamine(path))


def text_formats(folder: Path) -> None:
    path = text(folder / "a.csv", K, delimiter=",")
    compare("CSV grid", path, "numpy.loadtxt", lambda: np.loadtxt(path, delimiter=","))
    (zipped := folder / "a.csv.gz").write_bytes(gzip.compress(path.read_bytes()))
    compare("CSV grid in gzip", zipped, "numpy.loadtxt", lambda: np.loadtxt(zipped, delimiter=","))
    y, x = 10 * np.indices(K.shape)
    path = text(folder / "a.csv", np.c_[x.ravel(), y.ravel(), K.ravel()], "x,y,K", delimiter=",")
    compare("CSV of x, y, K", path, "numpy.loadtxt", lambda: np.loadtxt(path, delimiter=",", skiprows=1))
    path = text(folder / "a.gslib", STACK[:5].ravel(), f"{N} {N} 5\n1\nK")
    compare("GSLIB", path, "numpy.loadtxt", lambda: np.loadtxt(path, skiprows=3))
    path = text(folder / "a.asc", K, f"ncols {N}\nnrows {N}\nxllcorner 0\nyllcorner 0\ncellsize 10")
    compare("ESRI ASCII", path, "rasterio", lambda: with_rasterio(path))
    path = text(folder / "a.asc", K, f"north: {N}\nsouth: 0\neast: {N}\nwest: 0\nrows: {N}\ncols: {N}")
    compare("GRASS ASCII", path, "rasterio", lambda: with_rasterio(path))
    wrapped = (" ".join(f"{value:.7g}" for value in row[i : i + 7]) for row in K for i in range(0, N, 7))
    (path := folder / "a.ref").write_text("\n".join(wrapped))
    compare("MODFLOW, wrapped", path, "FloPy", lambda: Util2d.load_txt(K.shape, str(path), float, "(FREE)"), K.shape)
    path = text(folder / "a.grdecl", STACK[:5].reshape(-1, 8), f"SPECGRID\n{N} {N} 5 /\nPERMX", footer="/")
    compare("Eclipse", path, "OPM", lambda: Parser().parse(str(path))["PERMX"].get_raw_array())


if __name__ == "__main__":
    timing.header()
    with tempfile.TemporaryDirectory() as scratch:
        binary_formats(Path(scratch))
        text_formats(Path(scratch))
