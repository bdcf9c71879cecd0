"""Maps of a site, at true aspect and in its own coordinates."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch, PathPatch
from matplotlib.ticker import MaxNLocator, PercentFormatter

from glunet.core.grid import Grid
from glunet.core.problem import Problem
from glunet.io import zones
from glunet.uq.report import features
from glunet.uq.report.features import Marks, path_of
from glunet.uq.report.labels import NORMAL, SMALL, Labels, plain
from glunet.uq.report.maps import DIGIT, WIDTH, axes_at, clipped, scale

__all__ = ["Marks", "capture", "moments", "overview"]

HEADS = LinearSegmentedColormap.from_list("heads", ["#fdfaee", "#e6efd2", "#c4dfcb", "#a3c6cf"])
CHANCES = LinearSegmentedColormap.from_list("chances", ["#ffffff", "#ffeaa6", "#fdc76a", "#f59e4c"])
STROKES: dict[float, dict[str, Any]] = {
    0.05: {"color": "#3b2208", "linewidth": 1.2, "linestyle": (0, (1, 1.4))},
    0.5: {"color": "#3b2208", "linewidth": 1.2, "linestyle": (0, (4, 1.6))},
    0.95: {"color": "#3b2208", "linewidth": 1.4, "linestyle": "-"},
}
ROCK = "#e2e2e2"
NO_MARKS = Marks({}, np.empty((0, 3)))
# In inches: the room above and below a panel, for a colour bar, and for a line of the legend.
ABOVE, BELOW, BAR, LINE = 0.45, 0.5, 1.15, 0.25
NARROWEST = 7.5  # inches, which a legend of three columns needs


class Atlas:
    """Panels of one shape, as large as fits in `height` inches, with room for colour bars and a legend."""

    def __init__(
        self, problem: Problem, marks: Marks, count: int, height: float, columns: int = 0, own_bars: bool = False
    ) -> None:
        self.grid, self.active, self.kinds = problem.grid, problem.arrays.active, features.of(problem, marks)
        self.entries: dict[str, Artist] = {}
        self.centre, extent = _view(self.grid, marks)
        aspect = np.clip(extent[1] / extent[0], *((0.14, 3) if count == 1 else (0.2, 2)))
        self.extent = max(extent[0], extent[1] / aspect) * np.array([1, aspect])

        self.digits = [max(len(f"{end:.0f}") for end in self.grid.span(axis)) for axis in (0, 1)]
        self.digits = np.add(self.digits, max(0, math.ceil(3 - math.log10(min(self.grid.size)))))
        left = 0.45 + DIGIT * self.digits[1]
        around = np.array([left + (BAR if own_bars else 0.1), ABOVE + BELOW])
        room = WIDTH - (0 if own_bars else BAR)

        def width(columns: int) -> float:
            rows = math.ceil(count / columns)
            return min(room / columns - around[0], (height / rows - around[1]) / aspect)

        columns = columns or max(range(1, count + 1), key=width)
        self.size = width(columns) * np.array([1, aspect])
        step = self.size + around
        used = columns * step[0] + WIDTH - room
        across = max(used, NARROWEST)
        self.legend_columns = int(across / 2.2)
        legend = 0.1 + LINE * math.ceil((len(self.kinds) + 1 + len(STROKES) * (count > 1)) / self.legend_columns)
        self.legend_top, top = legend, legend + math.ceil(count / columns) * step[1]
        self.figure = Figure(figsize=(across, top))
        first = np.array([(across - used) / 2 + left, top - ABOVE - self.size[1]])
        self.corners = [first + step * (i % columns, -(i // columns)) for i in range(count)]

    def panel(self, index: int, title: str = "", around: Any = None) -> Axes:
        """It shows the whole site, or zooms in `around` a shape that is small."""
        ax = axes_at(self.figure, *self.corners[index], *self.size)
        centre, extent = self.centre, self.extent
        if around is not None and not around.is_empty:
            low, high = np.reshape(around.bounds, (2, 2))
            share = (np.maximum(1.6 * (high - low), 10 * np.array(self.grid.spacing)) / extent).max()
            if share < 0.4:
                slack = (1 - share) * extent / 2
                centre, extent = np.clip((low + high) / 2, centre - slack, centre + slack), share * extent
                title += f", enlarged {1 / share:.0f}×"
        ax.set_title(plain(title, int(11 * self.size[0]) + 4), fontsize=NORMAL + 0.5, y=1)
        ax.set(xlim=centre[0] + extent[0] * np.array([-0.5, 0.5]), ylim=centre[1] + extent[1] * np.array([-0.5, 0.5]))
        pitches = max(0.8, DIGIT * self.digits[0] + 0.25), 0.5
        for axis, name, length, pitch in zip((ax.xaxis, ax.yaxis), "xy", self.size, pitches, strict=True):
            bins = int(np.clip(length / pitch, 1, 7))
            axis.set_major_locator(MaxNLocator(bins, steps=[1, 2, 2.5, 5, 10], min_n_ticks=min(bins, 2)))
            axis.set_major_formatter("{x:.12g}")
            axis.set_label_text(_with_unit(name, self.grid.units.length), fontsize=NORMAL)
        ax.spines[:].set_color("#999999")
        return ax

    def paint(self, ax: Axes, values: np.ndarray, **style: Any) -> ScalarMappable:
        extent = *self.grid.span(0), *self.grid.span(1)
        return ax.imshow(values, origin="lower", extent=extent, aspect="auto", interpolation="nearest", **style)

    def mark(self, ax: Axes, values: np.ndarray, named: bool = True) -> Labels:
        """The aquifer, which is where there are values unless every field ran dry, and the features."""
        cells = ~np.isnan(values) if np.isfinite(values).any() else self.active
        labels = Labels(ax)
        self.entries |= features.draw(ax, self.kinds, labels)
        ax.add_artist(PathPatch(path_of(zones.covered(cells, self.grid)), fill=False, edgecolor="#555555", zorder=2.2))
        if not cells.all():
            ax.add_artist(PathPatch(path_of(zones.covered(~cells, self.grid)), color=ROCK, linewidth=0, zorder=0.5))
            self.entries["no aquifer"] = Patch(facecolor=ROCK, edgecolor="#555555")
        if named:
            features.name(ax, self.kinds, labels)
        return labels

    def bar(self, colours: ScalarMappable, label: str, index: int | None = None, **options: Any) -> None:
        """To the right of one panel, or of all."""
        corners = np.array(self.corners if index is None else [self.corners[index]])
        (right, top), bottom = corners.max(axis=0) + self.size, corners[:, 1].min()
        height = min(top - bottom, 4)
        ax = axes_at(self.figure, right + 0.15, (top + bottom - height) / 2, 0.15, height)
        options = {"format": "{x:.7g}", "ticks": MaxNLocator(min(6, int(3 * height)), steps=[1, 2, 5, 10])} | options
        self.figure.colorbar(colours, cax=ax, **options).set_label(label, fontsize=NORMAL)

    def with_legend(self) -> Figure:
        units = self.grid.units
        texts = {"measured K": _with_unit("measured K", units.length and units.time and f"{units.length}/{units.time}")}
        self.figure.legend(
            self.entries.values(),
            [texts.get(kind, kind) for kind in self.entries],
            loc="upper center",
            bbox_to_anchor=(0.5, self.legend_top / self.figure.get_figheight()),
            ncols=self.legend_columns,
            fontsize=NORMAL,
            frameon=False,
            borderaxespad=0,
        )
        return self.figure


def _view(grid: Grid, marks: Marks) -> tuple[np.ndarray, np.ndarray]:
    """The centre and the extent of the domain, with a margin, and with the measurements that lie close outside."""
    corners, margin = np.transpose([grid.span(0), grid.span(1)]), 0.02 * max(grid.size)
    points = np.reshape(marks.measurements, (-1, 3))[:, :2]
    near = (points == np.clip(points, corners[0] - 10 * margin, corners[1] + 10 * margin)).all(axis=1)
    points = np.concatenate([corners, points[near]])
    return (points.min(axis=0) + points.max(axis=0)) / 2, np.ptp(points, axis=0) + 2 * margin


def _with_unit(words: str, unit: str | None) -> str:
    return f"{words} ({plain(unit, lines=1)})" if unit else words


def overview(problem: Problem, head: np.ndarray, marks: Marks) -> Figure:
    """The site's features, on the contours of a head (cell y, cell x)."""
    atlas, unit = Atlas(problem, marks, 1, height=9), problem.grid.units.length
    ax = atlas.panel(0)
    labels = atlas.mark(ax, head)
    low, high = scale(head)
    if np.isfinite(head).any():
        levels = np.asarray(MaxNLocator(14, steps=[1, 2, 2.5, 5, 10]).tick_values(low, high))
        surface, extend = zones.surface(head, problem.grid), clipped(head, levels[0], levels[-1])
        colours = ax.contourf(*surface, levels, cmap=HEADS, extend=extend, corner_mask=False)
        contours = ax.contour(colours, colors="#6f8088", linewidths=0.6, linestyles="-", corner_mask=False)
        for level, lines in zip(contours.levels, contours.allsegs, strict=True):
            for line in sorted(filter(len, lines), key=len, reverse=True)[:3]:
                labels.along(f"{level:.7g}", line, color="#4a5a62", fontsize=SMALL)
        atlas.bar(colours, _with_unit("head" if unit else "pressure", unit))
    return atlas.with_legend()


def capture(problem: Problem, chance: np.ndarray, titles: Sequence[str], marks: Marks) -> Figure:
    """A panel for each band of the chance (band, cell y, cell x) that water there reaches a well."""
    marks = Marks(marks.points, NO_MARKS.measurements)  # they would crowd the outlines
    atlas = Atlas(problem, marks, len(titles), height=7.5 + 0.8 * len(titles))
    atlas.entries = {f"{level:.0%} chance": Line2D([], [], **stroke) for level, stroke in STROKES.items()}
    for index, (title, band) in enumerate(zip(titles, chance, strict=True)):
        outlines = zones.outlines(band, problem.grid)
        widest = outlines[min(outlines)]
        ax = atlas.panel(index, title, around=zones.covered(band > 0, problem.grid) if widest.is_empty else widest)
        colours = atlas.paint(ax, band, cmap=CHANCES, vmin=0, vmax=1)
        for level, zone in outlines.items():
            ax.add_artist(PathPatch(path_of(zone), fill=False, zorder=3.5, **STROKES[level]))
        atlas.mark(ax, band)
    atlas.bar(colours, "chance of capture", format=PercentFormatter(1))
    return atlas.with_legend()


def moments(problem: Problem, maps: Mapping[str, np.ndarray]) -> Figure:
    """A row for each named pair of a mean and a standard deviation, as (2, cell y, cell x)."""
    atlas = Atlas(problem, NO_MARKS, 2 * len(maps), height=6 * len(maps), columns=2, own_bars=True)
    for row, (name, (mean, std)) in enumerate(maps.items()):
        panels = (f"mean of {name}", mean, "viridis"), (f"standard deviation of {name}", std, "magma_r")
        for index, (title, values, palette) in enumerate(panels, start=2 * row):
            ax, (low, high) = atlas.panel(index, title), scale(values)
            colours = atlas.paint(ax, values, cmap=palette, vmin=low, vmax=high)
            atlas.bar(colours, "", index, extend=clipped(values, low, high))
            atlas.mark(ax, values, named=False)
    return atlas.with_legend()
