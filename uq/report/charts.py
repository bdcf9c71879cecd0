"""Figures of curves and points."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure
from scipy.stats import gaussian_kde

from glunet.model.catalogue import NETWORKS
from glunet.uq.answers.estimates import is_constant
from glunet.uq.report.maps import LABELS
from glunet.uq.report.scores import Scores


def grid(
    rows: int, columns: int, width: float = 3.7, height: float = 2.9, **options: bool | str
) -> tuple[Figure, np.ndarray]:
    figure = Figure(figsize=(width * columns, height * rows), layout="constrained")
    axes = figure.subplots(rows, columns, squeeze=False, **options)  # type: ignore[call-overload]
    for ax in axes.flat:
        ax.grid(alpha=0.25)
        ax.spines[["top", "right"]].set_visible(False)
    return figure, axes


def legend(figure: Figure, columns: int) -> None:
    """One legend above all panels."""
    handles = {text: line for ax in figure.axes for line, text in zip(*ax.get_legend_handles_labels(), strict=True)}
    figure.legend(handles.values(), handles, loc="outside upper center", ncols=columns, frameon=False)


def learning_curves(models: Sequence[Scores]) -> Figure:
    figure, axes = grid(1, len(models), width=4.2)
    for ax, model in zip(axes[0], models, strict=True):
        history = model.details["history"]
        for key, style in ("train", "--"), ("validation", "-"):
            ax.semilogy(
                range(1, len(history) + 1),
                [e[key] for e in history],
                style,
                color=NETWORKS[model.name].colour,
                label=key,
            )
        ax.set(title=model.name, xlabel="epoch", ylabel="loss")
        ax.locator_params("x", integer=True, nbins=6)
        ax.legend()
    return figure


def error_against_time(models: Sequence[Scores], solver_seconds: float) -> Figure:
    figure, ((ax,),) = grid(1, 1, width=6.5, height=3.6)
    for model in models:
        point = 1e3 * model.metrics["seconds"]["per_field"], 100 * model.metrics["test"]["velocity_error"]
        ax.loglog(*point, "o", color=NETWORKS[model.name].colour, markersize=9, label=model.name)
    ax.axvline(1e3 * solver_seconds, color="k", linestyle="--", label="solver (the reference)")
    ax.set(xlabel="CPU time per field (ms)", ylabel="velocity error (%)")
    ax.margins(0.15)
    for axis in ax.xaxis, ax.yaxis:
        axis.set_major_formatter("{x:g}")
        axis.set_minor_formatter(lambda value, _: f"{value:g}" if f"{value:e}"[0] in "25" else "")
    figure.legend(loc="outside right center")
    return figure


def densities(rows: Mapping[str, Sequence[Scores]], probe: int = 0) -> Figure:
    """PDFs at one probe: a row for each named list of models, against the solver."""
    figure, axes = grid(len(rows), 3, height=2.7, sharex="col")
    for row, (title, models) in zip(axes, rows.items(), strict=True):
        for c, ax in enumerate(row):
            ax.set(xlabel=LABELS[c], ylabel=f"density, {title}" if title and not c else "density")
            ax.locator_params(nbins=5)
            truth = models[0].arrays["probes_solver"][:, c, probe].astype(float)
            truth = truth[~np.isnan(truth)]
            if not _varies(truth):
                note = f"always {truth[0]:.10g}" if len(truth) else "no aquifer"
                ax.text(0.5, 0.5, note, ha="center", transform=ax.transAxes)
                continue
            low, high = np.quantile(truth, [0.002, 0.998])
            x = np.linspace(low - 0.1 * (high - low), high + 0.1 * (high - low), 160)
            ax.plot(x, _density(truth, x), "k", linewidth=3, alpha=0.75, label="solver")
            for model in models:
                values = model.arrays["probes"][:, c, probe]
                ax.plot(
                    x, pdf := _density(values, x), color=NETWORKS[model.name].colour, linewidth=1.4, label=model.name
                )
                if (draws := model.arrays.get("probes_draws")) is not None:
                    # Draws exist for some of the fields: their spread there is set around the PDF of all.
                    spread = 1.96 * np.std([_density(draw[:, c, probe], x) for draw in draws], axis=0)
                    ax.fill_between(
                        x, (pdf - spread).clip(0), pdf + spread, color=NETWORKS[model.name].colour, alpha=0.2, lw=0
                    )
    legend(figure, columns=5)
    return figure


def _density(values: np.ndarray, x: np.ndarray) -> np.ndarray:
    values = values[~np.isnan(values)].astype(float)
    return gaussian_kde(values)(x) if _varies(values) else np.zeros_like(x)


def _varies(values: np.ndarray) -> bool:
    return len(values) > 1 and not is_constant(values)
