"""Excel and OpenDocument workbooks, through calamine. A sheet is then read as any other table, its rows as lines."""

import csv
import io
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from glunet.io.readers import table
from glunet.io.readers.stack import Shape, Stack, choose
from glunet.io.readers.text import Block, Columns, Text


class Sheet(Text):
    def __init__(self, path: Path, cells: list[list[Any]]) -> None:
        self.cells = cells
        super().__init__(path)

    def find_separator(self, lines: Sequence[tuple[int, str]]) -> str:
        return "\t"

    def blocks(self, start: int, columns: Columns = slice(None), margin: int = 0) -> Iterator[Block]:
        """Numbers need not pass through text, where they fill all cells."""
        rows = self.cells[start - 1 :]
        if not margin and set(map(type, chain.from_iterable(rows))) <= {int, float}:
            with suppress(IndexError):
                values = np.array(rows, float)
                lines = np.arange(start, start + len(rows))
                return iter([Block(lines, np.full(len(rows), values.shape[1]), values[:, columns].ravel())])
        return super().blocks(start, columns, margin)

    def chunks(self, start: int) -> Iterator[tuple[int, str]]:
        for first in range(start - 1, len(self.cells), 10):
            text = io.StringIO()
            rows = (map(_as_text, row) for row in self.cells[first : first + 10])
            csv.writer(text, delimiter="\t", lineterminator="\n").writerows(rows)
            yield first + 1, text.getvalue().removesuffix("\n")


def read(path: Path, shape: Shape | None, key: str | None, files: ExitStack) -> Stack:
    sheet, column = open_sheet(path, key)
    return table.parse(sheet, shape, column, files)


def open_sheet(path: Path, key: str | None) -> tuple[Sheet, str | None]:
    """`key` names a sheet, a column, or both as SHEET!COLUMN. Returns the sheet and the column's name."""
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    with path.open("rb") as file:
        workbook = CalamineWorkbook.from_filelike(file)  # by its content, whatever its extension

    def cells(name: str) -> list[list[Any]]:
        return workbook.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False)

    sheets = [sheet for sheet in workbook.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    name, both, column = (key or "").partition("!")
    if both or name.lower() in (sheet.name.lower() for sheet in sheets):
        return Sheet(path, cells(choose([sheet.name for sheet in sheets], name, "sheet"))), column or None
    # Notes and empty sheets are no candidates.
    shown = {sheet.name: cells(sheet.name) for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible}
    tables = [name for name, rows in shown.items() if any(sum(type(c) in (int, float) for c in row) for row in rows)]
    return Sheet(path, shown[choose(tables or shown, None, "sheet")]), key


def _as_text(cell: Any) -> str:
    """On one line. A workbook holds whole numbers as floats, but labels such as 1, 2, 3 are told by their spelling."""
    return str(cell).removesuffix(".0") if isinstance(cell, float) else " ".join(str(cell).split())
