"""One panel for each method, on shared axes."""

from typing import Any

import torch
from matplotlib.figure import Figure

from glunet.uq.studies.toy.data import DOMAIN, GAPS, Points, truth
from glunet.uq.studies.toy.methods import Z95, Fit

SCORES = "{}: RMSE {rmse:.2f}  NLL {nll:6.2f}  CRPS {crps:.2f}  covered {coverage95:4.0%}"


def panels(train: Points, fits: list[Fit], scores: dict[str, Any]) -> Figure:
    """The methods without a network come first. Below them, a row is a method and a column an activation."""
    methods = [fit.method for fit in fits]
    rows = len(fits) // 2
    figure = Figure(figsize=(11.5, 2.3 * rows + 0.6), layout="constrained")
    axes = figure.subplots(rows, 2, sharex=True, sharey=True)
    x = torch.linspace(*DOMAIN, 401, dtype=torch.float64)
    limits = truth(x).min().item() - 1, truth(x).max().item() + 1
    for ax, fit in zip(axes.flat, sorted(fits, key=lambda fit: methods.index(fit.method)), strict=True):
        mean, own = fit.predict(x)
        for gap in GAPS:
            ax.axvspan(*gap, color="0.93", label="gap")
        for std, colour, label in (fit.total(own), "#f3c98b", "with noise"), (own, "#a9c8e6", "method's own"):
            ax.fill_between(x, mean - Z95 * std, mean + Z95 * std, color=colour, lw=0, label=f"95% band, {label}")
        ax.plot(x, mean, color="#1b5e9e", lw=1.3, label="mean")
        ax.plot(x, truth(x), "--", color="#b3261e", lw=1.1, label="truth")
        ax.plot(*train, "k.", ms=2.5, label="training data")
        ax.set_title(fit.name, loc="left", fontsize=11, fontweight="bold")
        ax.set_title(f"own std, gaps / data: {scores[fit.name]['std_ratio']:.1f}×", loc="right", fontsize=10)
        text = "\n".join(SCORES.format(region, **scores[fit.name][region]) for region in ("data", "gaps"))
        box = {"facecolor": "white", "edgecolor": "0.8", "pad": 2}
        ax.text(0.985, 0.045, text, transform=ax.transAxes, ha="right", family="monospace", size=8.5, bbox=box)
        ax.set(xlabel="x", ylabel="y", xlim=DOMAIN, ylim=limits)
        ax.label_outer()
    handles = {label: handle for handle, label in zip(*axes[0, 0].get_legend_handles_labels(), strict=True)}
    figure.legend(handles.values(), handles, loc="outside upper center", ncols=len(handles), frameon=False)
    return figure
