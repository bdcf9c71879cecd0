"""A report as a list of blocks, written as one HTML file. All text is escaped, so a user's words stay words."""

import base64
import io
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import jinja2
from matplotlib.figure import Figure

from glunet.io import files

DPI = 100
ASIDE = re.compile(r"(\(95% interval[^()]*\))")  # in a lead, it is set lighter than the answer


class Page:
    """If `figures` is a folder, each figure is also kept there as a file."""

    def __init__(self, title: str, figures: Path | None = None) -> None:
        self.title, self.figures = title, figures
        self.leads: list[str] = []
        self.written: set[Path] = set()
        self.blocks: list[dict[str, Any]] = []

    def heading(self, text: str) -> None:
        self.blocks.append({"kind": "heading", "text": text})

    def lead(self, text: str, name: str = "") -> None:
        """The finding that a reader should take away."""
        self.blocks.append({"kind": "lead", "name": name, "parts": ASIDE.split(text)})
        self.leads.append(f"{name}: {text}" if name else text)

    def text(self, text: str) -> None:
        self.blocks.append({"kind": "text", "text": text})

    def listing(self, text: str) -> None:
        self.blocks.append({"kind": "listing", "text": text})

    def table(self, header: Sequence[str], rows: Iterable[Sequence[object]], caption: str = "") -> None:
        cells = [[f"{cell:.4g}" if isinstance(cell, float) else str(cell) for cell in row] for row in rows]
        self.blocks.append({"kind": "table", "header": header, "rows": cells, "text": caption})

    def figure(self, name: str, figure: Figure, caption: str) -> None:
        image = png(figure)
        if self.figures:
            self.written.add(path := self.figures / f"{name}.png")
            with files.atomic(path) as scratch:
                scratch.write_bytes(image)
        self.blocks.append({"kind": "figure", "image": base64.b64encode(image).decode(), "text": caption})

    def write(self, path: Path) -> None:
        template = Path(__file__).with_name("page.html").read_text(encoding="utf-8")
        page = jinja2.Template(template, autoescape=True, trim_blocks=True)
        files.write_text(path, page.render(title=self.title, blocks=self.blocks))


def png(figure: Figure) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=DPI)
    return buffer.getvalue()
