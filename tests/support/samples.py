"""One field without any symmetry, and ways to save and read it."""

from pathlib import Path

import numpy as np

from glunet.core.settings import FileSettings
from glunet.io.permeability import open_fields

# 6 rows by 8 columns, with 11.5 in the south-west corner and 61.5 in the north-west.
K = 11.5 + 10 * np.arange(6)[:, None] + np.arange(8)
FLOW = {"boundaries": {"left": {"pressure": 1}, "right": {"pressure": 0}}}
ESRI = "ncols 8\nnrows 6\nxllcorner 512000\nyllcorner 5634000\ncellsize 10\nNODATA_value -9999\n"
GRASS = "north: 5634030\nsouth: 5634000\neast: 512080\nwest: 512000\nrows: 6\ncols: 8\n"


def table(rows, separator=","):
    return "".join(separator.join(map(str, row if np.ndim(row) else [row])) + "\n" for row in rows)


def saved(name, text):
    Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return Path(name)


def read(path, domain=None, at=None, **settings):
    """K (n, y, x) and its grid."""
    with open_fields(path, FLOW | {"domain": domain or {}}, FileSettings(**settings), at) as fields:
        return np.concatenate(list(fields.batches(2))), fields.problem.grid


def workbook(name, **sheets):
    import openpyxl

    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(list(row))
    book.save(name)
    return Path(name)


def geotiff(name, values, transform=(10, 0, 512000, 0, -5, 5634030), crs="EPSG:32632", **options):
    """`values` are as they are stored, (band, row, column)."""
    import rasterio

    place = {"transform": rasterio.Affine(*transform), "crs": crs} if transform else {}
    count, height, width = values.shape
    driver = options.pop("driver", "GTiff")
    with rasterio.open(name, "w", driver, width, height, count, dtype=values.dtype, **place, **options) as raster:
        raster.write(values)
    return Path(name)
