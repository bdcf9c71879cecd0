"""Figures of fields. Panels that are compared share a colour scale."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib.ticker import MaxNLocator

from glunet.problem import Problem

LABELS = "pressure $p$", "velocity $u_x$", "velocity $u_y$"
Row = Mapping[str, np.ndarray]  # panels by title, on one colour scale


def panels(rows: int, columns: int, problem: Problem, width: float = 2.3) -> tuple[Figure, np.ndarray]:
    height = width * 0.85 * np.clip(problem.size[1] / problem.size[0], 0.4, 1.6)
    figure = Figure(figsize=(width * columns + 1.2, (height + 0.35) * rows + 0.4), layout="constrained")
    axes = figure.subplots(rows, columns, sharex=True, sharey=True, squeeze=False)
    for ax in axes[-1]:
        ax.set_xlabel("$x$")
    for ax in axes[:, 0]:
        ax.set_ylabel("$y$")
    return figure, axes


def paint(axes: Sequence[Axes], row: Row, problem: Problem, label: str = "", signed: bool = False) -> None:
    """Draw a row's panels with one colour bar. A few extreme nodes, as at a well, do not set the scale."""
    low, high = np.nanquantile(np.concatenate([values.ravel() for values in row.values()]), [0.001, 0.999])
    style: dict[str, Any] = {"cmap": "viridis", "vmin": low, "vmax": high}
    if signed:
        style = {"cmap": "RdBu_r", "vmin": -max(-low, high), "vmax": max(-low, high)}
    (lx, ly), (hx, hy) = problem.size, problem.spacing
    for ax, (title, values) in zip(axes, row.items(), strict=True):
        dx, dy = (hx / 2, hy / 2) if values.shape == problem.node_shape else (0, 0)
        image = ax.imshow(values, origin="lower", extent=(-dx, lx + dx, -dy, ly + dy), aspect="auto", **style)
        ax.set(xlim=(0, lx), ylim=(0, ly))
        ax.set_title(title, fontsize=10)
        ax.tick_params(labelsize=8)
        for axis in ax.xaxis, ax.yaxis:
            axis.set_major_locator(MaxNLocator(2))
            axis.set_major_formatter("{x:g}")
    bar = axes[0].figure.colorbar(image, ax=list(axes), label=label, aspect=12, pad=0.02, ticks=MaxNLocator(4))
    bar.ax.tick_params(labelsize=8)
    bar.ax.yaxis.get_offset_text().set_fontsize(8)


def flows(
    samples: Mapping[str, tuple[np.ndarray, np.ndarray]], problem: Problem, std: np.ndarray | None = None
) -> Figure:
    """A row for each named (ln K, flow), with its streamlines and wells; and perhaps a row for a standard deviation."""
    figure, axes = panels(len(samples) + (std is not None), 4, problem, width=2.8)
    for row, (name, (g, flow)) in zip(axes, samples.items(), strict=False):
        paint(row[:1], {f"{name} ln $K$".strip(): g}, problem)
        x, y = (np.linspace(0, length, n + 1) for length, n in zip(problem.size, problem.cells, strict=True))
        row[0].streamplot(x, y, *flow[1:], color="white", linewidth=0.5, density=0.6, arrowsize=0.6)
        for well in problem.wells:
            box = Rectangle((well.x[0], well.y[0]), np.ptp(well.x), np.ptp(well.y), fill=False, linewidth=2)
            row[0].add_patch(box).set_edgecolor("blue" if well.rate > 0 else "red")
        for ax, label, values in zip(row[1:], LABELS, flow, strict=True):
            paint([ax], {label: values}, problem)
    if std is not None:
        axes[-1, 0].set_axis_off()
        for ax, label, values in zip(axes[-1, 1:], LABELS, std, strict=True):
            paint([ax], {f"standard deviation of {label.split()[1]}": values}, problem)
    return figure


def comparison(truth: np.ndarray, predictions: Mapping[str, np.ndarray], problem: Problem, what: str = "") -> Figure:
    """A row for each channel: the solver and the models on one scale, then each model's error on its own."""
    n = len(predictions)
    figure, axes = panels(3, 1 + 2 * n, problem, width=2.2 if n > 1 else 2.8)
    for c, (row, label) in enumerate(zip(axes, LABELS, strict=True)):
        values = {"solver": truth[c]} | {name: flow[c] for name, flow in predictions.items()}
        paint(row[: 1 + n], values, problem, f"{what} {label.split()[1]}" if what else label)
        for ax, (name, flow) in zip(row[1 + n :], predictions.items(), strict=True):
            paint([ax], {f"error, {name}": flow[c] - truth[c]}, problem, signed=True)
    return figure


def statistics(maps: Mapping[str, np.ndarray], problem: Problem) -> Figure:
    titles = {"mean": "mean", "mean_half_width": "± 95%", "variance": "variance", "variance_half_width": "± 95%"}
    figure, axes = panels(3, 4, problem, width=2.8)
    for c, (row, label) in enumerate(zip(axes, LABELS, strict=True)):
        for ax, (key, title) in zip(row, titles.items(), strict=True):
            paint([ax], {title if "±" in title else f"{title} of {label}": maps[key][c]}, problem)
    return figure
