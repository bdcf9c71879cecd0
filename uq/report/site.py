"""Maps of a site: its features on its heads, its capture zones, and the mean and the spread of its fields."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.image import AxesImage
from matplotlib.lines import Line2D
from matplotlib.patches import Patch, PathPatch
from matplotlib.ticker import MaxNLocator, PercentFormatter

from glunet.core.grid import Grid
from glunet.core.problem import Problem
from glunet.io import zones
from glunet.uq.report import features
from glunet.uq.report.atlas import Atlas
from glunet.uq.report.features import Marks, path_of
from glunet.uq.report.labels import SMALL, Labels, with_unit
from glunet.uq.report.maps import clipped, scale
from glunet.uq.report.sentences import head_or_pressure, head_unit

__all__ = ["Marks", "capture", "moments", "overview"]

HEADS = LinearSegmentedColormap.from_list("heads", ["#fdfaee", "#e6efd2", "#c4dfcb", "#a3c6cf"])
CHANCES = LinearSegmentedColormap.from_list("chances", ["#ffffff", "#ffeaa6", "#fdc76a", "#f59e4c"])
STROKES: dict[float, dict[str, Any]] = {
    level: {"color": "#111111", "linewidth": 1.25, "linestyle": dashes}
    for level, dashes in zip(zones.CHANCES, [(0, (1, 1.4)), (0, (4, 1.6)), "-"], strict=True)
}
ROCK, EDGE = "#e2e2e2", "#555555"
NO_MEASUREMENTS = np.empty((0, 3))


def overview(problem: Problem, head: np.ndarray, marks: Marks) -> Figure:
    """The site's features, on the contours of a head (cell y, cell x)."""
    grid, kinds = problem.grid, features.of(problem, marks)
    atlas = Atlas(grid, np.reshape(marks.measurements, (-1, 3))[:, :2], 1, height=9)
    ax = atlas.panel(0)
    labels = Labels(ax)
    legend = features.draw(ax, kinds, labels) | _aquifer(ax, head, problem)
    features.name(ax, kinds, labels)
    if np.isfinite(head).any():
        levels = np.asarray(MaxNLocator(14, steps=[1, 2, 2.5, 5, 10]).tick_values(*scale(head)))
        extend = clipped(head, levels[0], levels[-1])
        colours = ax.contourf(*zones.surface(head, grid), levels, cmap=HEADS, extend=extend, corner_mask=False)
        contours = ax.contour(colours, colors="#6f8088", linewidths=0.6, linestyles="-", corner_mask=False)
        for level, lines in zip(levels, contours.allsegs, strict=True):
            for line in sorted(filter(len, lines), key=len, reverse=True)[:3]:
                labels.along(f"{level:.7g}", line, color="#4a5a62", fontsize=SMALL)
        atlas.bar(colours, with_unit(head_or_pressure(problem), head_unit(problem)))
    if "measured K" in legend and grid.units.length and grid.units.time:
        legend[with_unit("measured K", f"{grid.units.length}/{grid.units.time}")] = legend.pop("measured K")
    return atlas.with_legend(legend)


def capture(problem: Problem, chance: np.ndarray, titles: Sequence[str], marks: Marks) -> Figure:
    """A panel for each band of the chance (band, cell y, cell x) that the water there reaches a well."""
    grid, kinds = problem.grid, features.of(problem, Marks(marks.points, NO_MEASUREMENTS))
    named = {kind: each for kind, each in kinds.items() if "side" not in kind}  # the outlines need the room
    atlas = Atlas(grid, np.empty((0, 2)), len(titles), height=7.5 + 0.8 * len(titles))
    legend: dict[str, Artist] = {f"{level:.0%} chance": Line2D([], [], **stroke) for level, stroke in STROKES.items()}
    for index, (title, band) in enumerate(zip(titles, chance, strict=True)):
        outlines = zones.outlines(band, grid)
        ax = atlas.panel(index, title, around=outlines[min(outlines)] or zones.covered(band > 0, grid))
        labels, colours = Labels(ax), _paint(ax, band, grid, cmap=CHANCES, vmin=0, vmax=1)
        for level, zone in outlines.items():
            ax.add_artist(PathPatch(path_of(zone), fill=False, zorder=3.5, **STROKES[level]))
            labels.shun(zone)
        legend |= features.draw(ax, kinds, labels) | _aquifer(ax, band, problem)
        features.name(ax, named, labels)
    atlas.bar(colours, "chance of capture", format=PercentFormatter(1))
    return atlas.with_legend(legend)


def moments(problem: Problem, maps: Mapping[str, np.ndarray]) -> Figure:
    """A row for each named pair of a mean and a standard deviation, as (2, cell y, cell x)."""
    grid, kinds = problem.grid, features.of(problem, Marks({}, NO_MEASUREMENTS))
    atlas = Atlas(grid, np.empty((0, 2)), 2 * len(maps), height=6 * len(maps), pairs=True)
    legend: dict[str, Artist] = {}
    for row, (name, (mean, std)) in enumerate(maps.items()):
        panels = (f"mean of {name}", mean, "viridis"), (f"standard deviation of {name}", std, "magma_r")
        for index, (title, values, palette) in enumerate(panels, start=2 * row):
            ax, (low, high) = atlas.panel(index, title), scale(values)
            colours = _paint(ax, values, grid, cmap=palette, vmin=low, vmax=high)
            atlas.bar(colours, index=index, extend=clipped(values, low, high))
            legend |= features.draw(ax, kinds, Labels(ax)) | _aquifer(ax, mean, problem)
    return atlas.with_legend(legend)


def _paint(ax: Axes, values: np.ndarray, grid: Grid, **style: Any) -> AxesImage:
    extent = *grid.span(0), *grid.span(1)
    return ax.imshow(values, origin="lower", extent=extent, aspect="auto", interpolation="nearest", **style)


def _aquifer(ax: Axes, values: np.ndarray, problem: Problem) -> dict[str, Artist]:
    """Its outline, and the legend's entry. It is where there are values, unless every field ran dry."""
    cells = ~np.isnan(values) if np.isfinite(values).any() else problem.arrays.active
    ax.add_artist(PathPatch(path_of(zones.covered(cells, problem.grid)), fill=False, edgecolor=EDGE, zorder=2.2))
    ax.add_artist(PathPatch(path_of(zones.covered(~cells, problem.grid)), color=ROCK, linewidth=0, zorder=0.5))
    return {} if cells.all() else {"no aquifer": Patch(facecolor=ROCK, edgecolor=EDGE)}
