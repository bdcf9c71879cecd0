"""Figures of fields. Panels that are compared share a colour scale."""

from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib.ticker import MaxNLocator

from glunet.core.arrays import cells_at_nodes
from glunet.core.problem import Problem
from glunet.uq.report.labels import SMALL, plain

LABELS = "pressure $p$", "velocity $u_x$", "velocity $u_y$"
SYMBOLS = "$p$", "$u_x$", "$u_y$"
WIDTH = 11.5  # inches: a page shows a figure this wide at its full size
# In inches: the margin for the axes' labels, the gap between panels, and the room for a colour bar and for a title.
MARGIN, GAP, BAR, TITLE = 0.6, 0.16, 0.85, 0.44
DIGIT = 0.08  # the width of one in a tick's label
ABREAST = 4  # the most models in a row


def scale(values: np.ndarray, signed: bool = False) -> tuple[float, float]:
    """The ends of a colour scale, which a few extreme values do not set."""
    shown = values[np.isfinite(values)]
    if not shown.size:  # a dry field
        return 0, 1
    low, high = np.quantile(shown, [0.001, 0.999])
    if low == high:
        low, high = shown.min(), shown.max()
    return (min(low, -high), max(-low, high)) if signed else (low, high)


def clipped(values: np.ndarray, low: float, high: float) -> Any:
    """The ends of a colour scale that some values lie beyond, as a colour bar's `extend`."""
    rounding = 1e-6 * (high - low)
    below, above = (values < low - rounding).any(), (values > high + rounding).any()
    return ("neither", "min", "max", "both")[below + 2 * above]


class Sheet:
    """Rows of panels. Each row has groups of the given sizes, and a group shares a colour bar.

    The layout is worked out here, since a layout engine would take three times as long as the drawing.
    """

    def __init__(self, rows: Sequence[Sequence[int]], problem: Problem) -> None:
        self.rows, self.problem = len(rows), problem
        self.y_ends = [f"{end:.10g}" for end in problem.grid.span(1)]
        margin = max(MARGIN, 0.2 + DIGIT * max(map(len, self.y_ends)))
        self.width = min(2.4, *((WIDTH - margin - len(groups) * BAR) / sum(groups) - GAP for groups in rows))
        self.height = self.width * np.clip(problem.grid.size[1] / problem.grid.size[0], 0.35, 1.6)
        self.starts = [margin + np.cumsum([0, *(size * (self.width + GAP) + BAR for size in row)]) for row in rows]
        right = max(starts[-1] for starts in self.starts)
        self.figure = Figure(figsize=(right, MARGIN + self.rows * (self.height + TITLE)))

    def paint(self, row: int, group: int, panels: Mapping[str, np.ndarray], signed: bool = False) -> Axes:
        """Draw a group's panels under their titles, and return the last."""
        low, high = scale(shown := np.array(list(panels.values())), signed)
        extend = clipped(shown, low, high)
        style: dict[str, Any] = {"cmap": "RdBu_r" if signed else "viridis", "norm": Normalize(low, high)}
        (lx, ly), (hx, hy), last_row = self.problem.grid.size, self.problem.grid.spacing, row == self.rows - 1
        for i, (title, values) in enumerate(panels.items()):
            ax = self._axes(row, left := self.starts[row][group] + i * (self.width + GAP), self.width)
            dx, dy = (hx / 2, hy / 2) if values.shape == self.problem.grid.node_shape else (0, 0)
            image = ax.imshow(values, origin="lower", extent=(-dx, lx + dx, -dy, ly + dy), aspect="auto", **style)
            ax.set(xlim=(0, lx), ylim=(0, ly), xticks=[], yticks=[])
            ax.set_title(title, fontsize=9.5, y=1)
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
        self.figure.colorbar(image, cax=bar, extend=extend, extendfrac=0.08, ticks=MaxNLocator(4), format="{x:.5g}")
        return ax

    def _axes(self, row: int, left: float, width: float) -> Axes:
        bottom = MARGIN + (self.rows - 1 - row) * (self.height + TITLE)
        return axes_at(self.figure, left, bottom, width, self.height)


def axes_at(figure: Figure, *inches: float) -> Axes:
    """From their left, bottom, width and height."""
    ax = figure.add_axes(tuple(inches / np.tile(figure.get_size_inches(), 2)))
    ax.tick_params(labelsize=SMALL)
    return ax


def flows(
    samples: Mapping[str, tuple[np.ndarray, np.ndarray]], problem: Problem, std: np.ndarray | None = None
) -> Figure:
    """A row for each named (K, flow), with its streamlines and wells; and perhaps a row for a standard deviation."""
    sheet = Sheet([[1] * 4] * (len(samples) + (std is not None)), problem)
    x, y = (np.linspace(0, length, n + 1) for length, n in zip(problem.grid.size, problem.grid.cells, strict=True))
    for row, (name, (K, flow)) in enumerate(samples.items()):
        active = problem.arrays.active
        known = (K > 0) & (active if K.shape == active.shape else cells_at_nodes(active) > 0)
        ax = sheet.paint(row, 0, {f"{plain(name, 18)} ln $K$".strip(): np.log(np.where(known, K, np.nan))})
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
    """For each channel: the solver and the models on one scale, then each model's error on its own."""
    models = [(plain(name, 16), flow) for name, flow in predictions.items()]
    rows: list[list[tuple[dict[str, np.ndarray], bool]]] = []  # of groups, each with whether it is an error
    for c, first in product(range(3), range(0, len(models), ABREAST)):
        some = models[first : first + ABREAST]
        solver = {f"{what} of {SYMBOLS[c]}, solver" if what else f"{LABELS[c]}, solver": truth[c]}
        values = [(solver | {name: flow[c] for name, flow in some}, False)]
        errors = [({f"error, {name}": flow[c] - truth[c]}, True) for name, flow in some]
        rows += [values + errors] if len(models) <= 2 else [values, errors]
    sheet = Sheet([[len(panels) for panels, _ in groups] for groups in rows], problem)
    for row, groups in enumerate(rows):
        for group, (panels, signed) in enumerate(groups):
            sheet.paint(row, group, panels, signed)
    return sheet.figure


def statistics(maps: Mapping[str, np.ndarray], problem: Problem) -> Figure:
    """The mean and the standard deviation, each beside the half-width of its confidence interval."""
    maps = {name: np.where(np.isnan(maps["mean"][0]), np.nan, values) for name, values in maps.items()}
    # A control variate can put a variance, or the end of its interval, below zero.
    low, std, high = (np.sqrt((maps["variance"] + k * maps["variance_half_width"]).clip(0)) for k in (-1, 0, 1))
    sheet = Sheet([[1] * 4] * 3, problem)
    for c in range(3):
        sheet.paint(c, 0, {f"mean of {LABELS[c]}": maps["mean"][c]})
        sheet.paint(c, 1, {"± (95% confidence)": maps["mean_half_width"][c]})
        sheet.paint(c, 2, {f"standard deviation of {SYMBOLS[c]}": std[c]})
        sheet.paint(c, 3, {"± (95% confidence)": (high[c] - low[c]) / 2})
    return sheet.figure
