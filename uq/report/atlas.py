"""The layout of a site's maps: panels at true aspect and in map coordinates, with colour bars and a legend."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import shapely
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import Affine2D

from glunet.core.grid import Grid
from glunet.uq.report.labels import NORMAL, plain, with_unit
from glunet.uq.report.maps import DIGIT, WIDTH, axes_at

# In inches: the room above and below a panel, for a colour bar, and for an entry of the legend.
ABOVE, BELOW, BAR, ENTRY = 0.45, 0.5, 1.2, np.array([2.2, 0.25])
NARROWEST = 7.5  # inches, for a legend of three columns


class Atlas:
    """Panels of one shape, as large as fits in `height` inches. With `pairs`, two to a row and each with a colour bar.

    They show the domain, and the `points` that lie close outside it.
    """

    def __init__(self, grid: Grid, points: np.ndarray, count: int, height: float, pairs: bool = False) -> None:
        self.grid, (self.centre, extent) = grid, _view(grid, points)
        aspect = np.clip(extent[1] / extent[0], *((0.14, 3) if count == 1 else (0.2, 2)))  # a sliver gets more margin
        self.extent = max(extent[0], extent[1] / aspect) * np.array([1, aspect])

        left, shared_bar = 0.45 + _tick_width(grid, 1), 0 if pairs else BAR
        around = np.array([left + (BAR if pairs else 0.1), ABOVE + BELOW])

        def width(columns: int) -> float:
            rows = math.ceil(count / columns)
            return min((WIDTH - shared_bar) / columns - around[0], (height / rows - around[1]) / aspect)

        columns = 2 if pairs else max(range(1, count + 1), key=width)
        rows = math.ceil(count / columns)
        self.size = width(columns) * np.array([1, aspect])
        step = self.size + around
        used = columns * step[0] + shared_bar
        self.figure = Figure(figsize=(max(used, NARROWEST), rows * step[1]))
        first = (self.figure.get_figwidth() - used) / 2 + left, BELOW + (rows - 1) * step[1]
        corners = [first + step * (column, -row) for row, column in np.ndindex(rows, columns)]
        self.corners, self.spare = corners[:count], corners[count:]

    def panel(self, index: int, title: str = "", around: shapely.Geometry | None = None) -> Axes:
        """It shows the whole site, or zooms in `around` a shape that is small."""
        ax = axes_at(self.figure, *self.corners[index], *self.size)
        centre, extent = self.centre, self.extent
        if around:
            low, high = np.reshape(around.bounds, (2, 2))
            share = (np.maximum(1.5 * (high - low), 7 * np.array(self.grid.spacing)) / extent).max()
            if share < 0.55:
                slack = (1 - share) * extent / 2
                centre, extent = np.clip((low + high) / 2, centre - slack, centre + slack), share * extent
                title += f", enlarged {1 / share:.0f}×"
        ax.set_title(plain(title, int(11 * self.size[0]) + 4), fontsize=NORMAL + 0.5, y=1)
        xlim, ylim = np.transpose([centre - extent / 2, centre + extent / 2])
        ax.set(xlim=xlim, ylim=ylim)
        pitches = _tick_width(self.grid, 0) + 0.25, 0.5
        for axis, name, length, pitch in zip((ax.xaxis, ax.yaxis), "xy", self.size, pitches, strict=True):
            bins = int(np.clip(length / pitch, 1, 7))
            axis.set_major_locator(MaxNLocator(bins, steps=[1, 2, 2.5, 5, 10], min_n_ticks=min(bins, 2)))
            axis.set_major_formatter("{x:.12g}")
            axis.set_label_text(with_unit(name, self.grid.units.length), fontsize=NORMAL)
        ax.spines[:].set_color("#999999")
        return ax

    def bar(self, colours: ScalarMappable, label: str = "", index: int | None = None, **options: Any) -> None:
        """To the right of one panel, or of all."""
        corners = np.array(self.corners if index is None else [self.corners[index]])
        (right, top), bottom = corners.max(axis=0) + self.size, corners[:, 1].min()
        height = min(top - bottom, max(self.size[1], 2.5), 5)
        ax = axes_at(self.figure, right + 0.15, top - height, 0.15, height)
        ticks = MaxNLocator(int(np.clip(3 * height, 2, 7)), steps=[1, 2, 5, 10])
        options.setdefault("format", "{x:.7g}")
        # On any other scale, a bar of contours would show the ticks that lie beyond its ends.
        bar = self.figure.colorbar(colours, ax, ticks=ticks, spacing="proportional", **options)
        bar.set_label(label, fontsize=NORMAL)

    def with_legend(self, entries: Mapping[str, Artist]) -> Figure:
        """It takes the place of a missing panel if it fits there, and else a strip that is added below."""
        columns, lines = ((self.size + 0.6) // ENTRY).astype(int)
        if self.spare and columns * lines >= len(entries):
            centre = self.spare[-1] + self.size / 2
        else:
            columns = int(self.figure.get_figwidth() / ENTRY[0])
            strip = 0.1 + ENTRY[1] * math.ceil(len(entries) / columns)
            self._add_below(strip)
            centre = self.figure.get_figwidth() / 2, strip / 2
        place: dict[str, Any] = {"loc": "center", "bbox_to_anchor": tuple(centre / self.figure.get_size_inches())}
        self.figure.legend(entries.values(), entries, ncols=columns, fontsize=NORMAL, frameon=False, **place)
        return self.figure

    def _add_below(self, inches: float) -> None:
        self.figure.set_figheight(self.figure.get_figheight() + inches)
        share = inches / self.figure.get_figheight()
        for ax in self.figure.axes:
            ax.set_position(
                ax.get_position(original=True).transformed(Affine2D().scale(1, 1 - share).translate(0, share))
            )


def _view(grid: Grid, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The centre and the extent of what is shown."""
    corners, margin = np.transpose([grid.span(0), grid.span(1)]), 0.02 * max(grid.size)
    near = (points == np.clip(points, corners[0] - 10 * margin, corners[1] + 10 * margin)).all(axis=1)
    points = np.concatenate([corners, points[near]])
    return (points.min(axis=0) + points.max(axis=0)) / 2, np.ptp(points, axis=0) + 2 * margin


def _tick_width(grid: Grid, axis: int) -> float:
    """In inches, with the decimals that a zoomed panel may need."""
    decimals = max(0, math.ceil(0.5 - math.log10(min(grid.spacing))))
    return DIGIT * max(len(f"{end:.{decimals}f}") for end in grid.span(axis))
