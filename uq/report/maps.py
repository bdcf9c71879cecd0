"""Figures of fields. Panels that are compared share a colour scale."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib.ticker import MaxNLocator

from glunet.core.arrays import cells_at_nodes
from glunet.core.problem import Problem

LABELS = "pressure $p$", "velocity $u_x$", "velocity $u_y$"
SYMBOLS = "$p$", "$u_x$", "$u_y$"
# In inches: the margin for the axes' labels, the gap between panels, and the room for a colour bar and for a title.
MARGIN, GAP, BAR, TITLE = 0.6, 0.16, 0.85, 0.42
DIGIT = 0.08  # the width of one in a tick's label


class Sheet:
    """Rows of panels, in groups of the given sizes that share a colour bar.

    The layout is worked out here, since a layout engine would take three times as long as the drawing.
    """

    def __init__(self, rows: int, groups: Sequence[int], problem: Problem, side: float = 2.0) -> None:
        self.rows, self.problem = rows, problem
        self.width, self.height = side, side * np.clip(problem.grid.size[1] / problem.grid.size[0], 0.35, 1.6)
        self.y_ends = [f"{end:.10g}" for end in problem.grid.span(1)]
        margin = max(MARGIN, 0.2 + DIGIT * max(map(len, self.y_ends)))
        self.starts = margin + np.cumsum([0, *(size * (side + GAP) + BAR for size in groups)])
        self.figure = Figure(figsize=(self.starts[-1], MARGIN + rows * (self.height + TITLE)))

    def paint(self, row: int, group: int, panels: Mapping[str, np.ndarray], signed: bool = False) -> Axes:
        """Draw a group's panels under their titles, and return the last. A few extreme nodes do not set the scale."""
        shown = np.concatenate([values[~np.isnan(values)] for values in panels.values()])
        low, high = np.quantile(shown, [0.001, 0.999]) if shown.size else (0, 1)  # a dry field has none
        style: dict[str, Any] = {"cmap": "viridis", "vmin": low, "vmax": high}
        if signed:
            style = {"cmap": "RdBu_r", "vmin": -max(-low, high), "vmax": max(-low, high)}
        (lx, ly), (hx, hy), last_row = self.problem.grid.size, self.problem.grid.spacing, row == self.rows - 1
        for i, (title, values) in enumerate(panels.items()):
            ax = self._axes(row, left := self.starts[group] + i * (self.width + GAP), self.width)
            dx, dy = (hx / 2, hy / 2) if values.shape == self.problem.grid.node_shape else (0, 0)
            image = ax.imshow(values, origin="lower", extent=(-dx, lx + dx, -dy, ly + dy), aspect="auto", **style)
            ax.set(xlim=(0, lx), ylim=(0, ly), xticks=[], yticks=[])
            ax.set_title(title, fontsize=10, y=1)
            if last_row:
                ax.set_xticks([0, lx], [f"{end:.10g}" for end in self.problem.grid.span(0)])
                ax.get_xticklabels()[0].set_horizontalalignment("left")
                ax.get_xticklabels()[1].set_horizontalalignment("right")
                ax.set_xlabel("$x$", labelpad=-6)
            if group == i == 0:
                ax.set_yticks([0, ly], self.y_ends)
                ax.set_ylabel("$y$")
                ax.yaxis.set_label_coords(-0.1 / self.width, 0.5)
        bar = self._axes(row, left + self.width + 0.07, 0.11)
        self.figure.colorbar(image, cax=bar, ticks=MaxNLocator(4), format="{x:.5g}")
        return ax

    def _axes(self, row: int, left: float, width: float) -> Axes:
        bottom = MARGIN + (self.rows - 1 - row) * (self.height + TITLE)
        box = np.array([left, bottom, width, self.height]) / np.tile(self.figure.get_size_inches(), 2)
        ax = self.figure.add_axes(tuple(box))
        ax.tick_params(labelsize=8)
        return ax


def flows(
    samples: Mapping[str, tuple[np.ndarray, np.ndarray]], problem: Problem, std: np.ndarray | None = None
) -> Figure:
    """A row for each named (K, flow), with its streamlines and wells; and perhaps a row for a standard deviation."""
    sheet = Sheet(len(samples) + (std is not None), [1] * 4, problem)
    x, y = (np.linspace(0, length, n + 1) for length, n in zip(problem.grid.size, problem.grid.cells, strict=True))
    for row, (name, (K, flow)) in enumerate(samples.items()):
        active = problem.arrays.active
        known = (K > 0) & (active if K.shape == active.shape else cells_at_nodes(active) > 0)
        ax = sheet.paint(row, 0, {f"{name} ln $K$".strip(): np.log(np.where(known, K, np.nan))})
        flow = np.where(np.isnan(flow[0]), np.nan, flow)
        ax.streamplot(x, y, flow[1], flow[2], color="white", linewidth=0.5, density=0.6, arrowsize=0.6)
        _mark_features(ax, problem)
        for c, label in enumerate(LABELS):
            sheet.paint(row, 1 + c, {label: flow[c]})
    for c, values in enumerate(() if std is None else std):
        sheet.paint(len(samples), 1 + c, {f"standard deviation of {SYMBOLS[c]}": values})
    return sheet.figure


def _mark_features(ax: Axes, problem: Problem) -> None:
    """The cells of rivers, drains and fixed heads in cyan, and the wells."""
    arrays, (lx, ly) = problem.arrays, problem.grid.size
    held = ~np.isnan(arrays.fixed_head)
    held.flat[arrays.leaks.cell] = True
    colours = np.where((held & arrays.active)[..., None], [0, 1, 1, 0.8], 0)
    ax.imshow(colours, origin="lower", extent=(0, lx, 0, ly), aspect="auto")
    for well in problem.wells:
        colour = "blue" if well.rate > 0 else "red"
        if max(well.extent) < lx / 100:  # too small to see
            ax.plot(*well.centre, "o", color=colour, markersize=4)
        else:
            ax.add_patch(Rectangle((well.x[0], well.y[0]), *well.extent, fill=False, linewidth=2, edgecolor=colour))


def comparison(truth: np.ndarray, predictions: Mapping[str, np.ndarray], problem: Problem, what: str = "") -> Figure:
    """A row for each channel: the solver and the models on one scale, then each model's error on its own."""
    n = len(predictions)
    sheet = Sheet(3, [1 + n, *[1] * n], problem, side=2.2 if n == 1 else 1.6)
    for c in range(3):
        solver = {f"{what} of {SYMBOLS[c]}, solver" if what else f"{LABELS[c]}, solver": truth[c]}
        sheet.paint(c, 0, solver | {name: flow[c] for name, flow in predictions.items()})
        for group, (name, flow) in enumerate(predictions.items(), start=1):
            sheet.paint(c, group, {f"error, {name}": flow[c] - truth[c]}, signed=True)
    return sheet.figure


def statistics(maps: Mapping[str, np.ndarray], problem: Problem) -> Figure:
    maps = {name: np.where(np.isnan(maps["mean"][0]), np.nan, values) for name, values in maps.items()}
    sheet = Sheet(3, [1] * 4, problem)
    for c, label in enumerate(LABELS):
        for group, kind in (0, "mean"), (2, "variance"):
            sheet.paint(c, group, {f"{kind} of {label}": maps[kind][c]})
            sheet.paint(c, group + 1, {"± (95% confidence)": maps[f"{kind}_half_width"][c]})
    return sheet.figure
