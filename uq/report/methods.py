"""The report that compares the methods for error bars, and active learning with random choice."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from glunet.core.settings import Provenance
from glunet.io import files
from glunet.uq.errorbars.conformal import fields_needed
from glunet.uq.errorbars.methods import METHODS
from glunet.uq.report import charts
from glunet.uq.report.page import Page

SHIFTS = {
    "double_std": "twice the standard deviation",
    "short_range": "short range, all modes",
    "two_facies": "two facies, 100:1",
    "fault": "one sealing fault",
}
LEVELS = "0.5", "0.9", "0.95", "0.99"

Results = Mapping[str, Mapping[str, Any]]


def write(
    name: str, methods: list[Path], active: list[Path], report: Path, metrics: Path, provenance: Provenance
) -> None:
    results = {path.stem: files.read_json(path) for path in methods}
    runs = [files.read_json(path) for path in active]
    page = Page(f"Which error bars to trust: {name}", report.parent / "figures")
    choice, reason = recommend(results)
    page.lead(reason)
    page.text(
        "A surrogate errs, and each method estimates by how much: "
        + "; ".join(f"{m} {METHODS[m].about}" for m in results)
        + ". "
        "All but the last work on the multiscale network. Noise levels are fitted on validation fields and intervals "
        "are calibrated on calibration fields. Test fields only score."
    )
    add_scores(page, results)
    add_coverage(page, results)

    page.heading("Noticing the unfamiliar")
    page.table(
        ["method", *SHIFTS.values()],
        [[name, *(f"{r['ood_auroc'][shift]:.3f}" for shift in SHIFTS)] for name, r in results.items()],
        "AUROC: the chance that a shifted field scores as more unusual than a test field, so 1 is perfect and 0.5 is "
        "guessing. The score of gln also looks at the field's own variance and jumps; the others use their spread. "
        f"With its threshold, gln calls {results['gln']['unfamiliar_share']:.1%} of the ordinary test fields "
        "unfamiliar.",
    )
    learning = add_active_learning(page, runs)
    page.write(report)
    content = {"methods": results, "recommended": choice, "active_learning": learning, "settings": provenance}
    files.write_json(metrics, {"format_version": files.FORMAT_VERSION} | content)


def recommend(results: Results) -> tuple[str, str]:
    """The best likelihood among the methods whose intervals hold and that notice every shift, if there are any."""

    def sound(r: Mapping[str, Any]) -> bool:
        certified = [q for q in LEVELS if q in r["coverage"]]
        holds = all(abs(r["coverage"][q] - float(q)) <= max(0.02, 3 * r["coverage_error"][q]) for q in certified)
        return holds and min(r["ood_auroc"].values()) >= 0.99

    passed = [name for name, r in results.items() if sound(r)]
    ranked = sorted(passed or results, key=lambda name: results[name]["nll"])
    best = ranked[0]
    r = results[best]
    other = min(set(results) - {best}, key=lambda name: results[name]["nll"])
    among = (
        f"Intervals that hold and detection of every shift (AUROC 0.99): {', '.join(passed)}."
        if passed
        else "No method both holds its coverage and detects every shift, so treat all with care."
    )
    return best, (
        f"Use {best}. {among} Its negative log likelihood is {r['nll']:.2f}, against {results[other]['nll']:.2f} for "
        f"{other}, the best of the rest and the one to cross-check with. It takes "
        f"{1e3 * r['seconds']['per_field']:.1f} ms a field.{uncertified(r)}"
    )


def uncertified(result: Mapping[str, Any]) -> str:
    """A sentence on the levels that are left out, if there are any."""
    missing = [float(level) for level in LEVELS if level not in result["coverage"]]
    if not missing:
        return ""
    needs = ", ".join(f"{level:.0%} needs {fields_needed(level)}" for level in missing)
    return f" With {result['calibration_fields']} calibration fields, some levels cannot be certified: {needs}."


def add_scores(page: Page, results: Results) -> None:
    page.heading("Scores and cost")
    page.table(
        [
            "method",
            "velocity error",
            "NLL",
            "NLL, constant std",
            "CRPS",
            "95% width",
            "training (s)",
            "fitting (s)",
            "a field (ms)",
            "fitted",
        ],
        [
            [
                name,
                f"{r['velocity_error']:.2%}",
                f"{r['nll']:.2f}",
                f"{r['nll_constant_std']:.2f}",
                f"{r['crps']:.2g}",
                "–" if r["width"] is None else f"{r['width']:.2g}",
                f"{r['seconds']['train']:.0f}",
                f"{r['seconds']['fit']:.1f}",
                f"{1e3 * r['seconds']['per_field']:.1f}",
                ", ".join(f"{key} {value:.2g}" for key, value in r["fitted"].items()) or "–",
            ]
            for name, r in results.items()
        ],
        "Lower is better throughout. NLL (negative log likelihood) and CRPS (continuous ranked probability score) "
        "reward a standard deviation that is small where the error is small and large where it is large. “Constant "
        "std” gives the same prediction one fixed standard deviation per node. Width is that of the calibrated 95% "
        "interval.",
    )


def add_coverage(page: Page, results: Results) -> None:
    page.heading("Do the intervals hold?")
    figure, ((before, after),) = charts.grid(1, 2, width=4.8, height=3.8, sharey=True)
    for ax, key, title in (before, "raw_coverage", "Gaussian intervals"), (after, "coverage", "after calibration"):
        ax.plot([0, 1], [0, 1], "k:", label="ideal")
        for name, r in results.items():
            ax.plot(list(map(float, r[key])), list(r[key].values()), "o-", markersize=3, linewidth=1, label=name)
        ax.set(title=title, xlabel="promised coverage", ylabel="observed coverage")
    after.legend()
    page.figure("reliability", figure, "Reliability diagram. Below the diagonal, a method is overconfident.")
    page.table(
        ["method", *(f"{float(level):.0%}" for level in LEVELS)],
        [[name, *(_coverage(r, level) for level in LEVELS)] for name, r in results.items()],
        "The percentage of true values inside the interval, before → after conformal calibration, ± one standard error "
        "over fields. Values that need no model are left out: the velocity across a wall, the pressure on a fixed "
        "side, and all outside the aquifer.",
    )


def _coverage(result: Mapping[str, Any], level: str) -> str:
    before = f"{100 * result['raw_coverage'][level]:.1f}"
    if level not in result["coverage"]:
        return f"{before} → too few fields"
    return f"{before} → {100 * result['coverage'][level]:.1f} ± {100 * result['coverage_error'][level]:.1f}"


def add_active_learning(page: Page, runs: list[dict[str, Any]]) -> dict[str, Any]:
    solves = [step["solves"] for step in runs[0]["rounds"]]
    errors = {
        strategy: np.array(
            [
                [step["velocity_error"] for step in run["rounds"]]
                for run in runs
                if run["settings"]["strategy"] == strategy
            ]
        )
        for strategy in ("uncertain", "random")
    }
    gain = errors["random"][:, -1] - errors["uncertain"][:, -1]
    outcome = "a tie"
    if len(gain) > 1 and abs(gain.mean()) > 2 * gain.std(ddof=1) / np.sqrt(len(gain)):
        outcome = "a win for uncertainty" if gain.mean() > 0 else "a win for random choice"
    page.heading("Active learning")
    page.text(
        f"A network starts from {solves[0]} fields of mixed geology. In each round it adds the fields of a pool on "
        f"which its mirror images disagree most, or random ones, and trains on. After {solves[-1]} solves its "
        f"velocity error is {errors['uncertain'][:, -1].mean():.1%} when choosing by uncertainty and "
        f"{errors['random'][:, -1].mean():.1%} at random. Over {len(gain)} paired seeds that is {outcome}, where a "
        "win takes two standard errors."
    )
    page.figure("active", _active_figure(solves, errors), "Thin lines are single seeds, and thick lines their means.")
    slowest = max(step["seconds"] for run in runs for step in run["rounds"])
    curves = {strategy: values.tolist() for strategy, values in errors.items()}
    return {"solves": solves, "outcome": outcome, "longest_round_seconds": slowest, **curves}


def _active_figure(solves: list[int], errors: Mapping[str, np.ndarray]) -> Figure:
    figure, ((ax,),) = charts.grid(1, 1, width=6, height=3.6)
    for colour, (strategy, values) in zip(("C0", "C1"), errors.items(), strict=True):
        ax.plot(solves, 100 * values.T, color=colour, linewidth=0.6, alpha=0.5)
        ax.plot(solves, 100 * values.mean(axis=0), "o-", color=colour, linewidth=2.2, label=strategy)
    ax.set(xlabel="finite element solves", ylabel="velocity error (%)", xticks=solves)
    ax.legend()
    return figure
