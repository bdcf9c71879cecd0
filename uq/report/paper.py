"""One report with the counterparts of the paper's Figures 1 and 5 to 15 and its Tables 1 and 2."""

from collections.abc import Callable, Mapping
from pathlib import Path

from matplotlib.figure import Figure

from glunet.core.problem import CHANNELS
from glunet.core.settings import Provenance
from glunet.io import files
from glunet.model.catalogue import NETWORKS
from glunet.uq.report import charts, maps, published
from glunet.uq.report.models import MOMENT_HEADER, r2
from glunet.uq.report.page import Page
from glunet.uq.report.scores import Scores

# For each case and model: its runs, from the fewest training fields to the most.
Runs = dict[str, dict[str, list[Scores]]]
COMPARED = "glunet", "multiscale"


def write(scores: list[Path], report: Path, metrics: Path, provenance: Provenance) -> None:
    runs: Runs = {}
    for path in scores:
        run = Scores.load(path)
        runs.setdefault(path.parent.parent.name, {}).setdefault(run.name, []).append(run)
    page = Page("The GLU-Net paper, reproduced", report.parent / "figures")
    reached = {
        m: ", ".join(f"{r2(case[m][-1].metrics['test']['r2'])} on {name}" for name, case in runs.items())
        for m in COMPARED
    }
    page.lead(
        f"Mendu and Chakraborty (arXiv 2111.05123) report R² above {published.R2:.2f} in each case. With the largest "
        f"training sets, their network reaches {reached['glunet']} here. The multiscale network reaches "
        f"{reached['multiscale']}."
    )
    page.text(
        "The task is to predict the pressure p and the velocity u of steady Darcy flow between two wells from a random "
        "permeability K. A case's number counts the random terms in ln K: the more, the rougher the field. "
        + "; ".join(f"{name} is {entry.about}" for name, entry in NETWORKS.items())
        + ". The paper gives Figures 5 and 6 only as plots, so of those just its claim is shown."
    )
    add_tables(page, runs)
    add_figures(page, runs)
    page.write(report)
    content = {
        name: {model: {str(size(run)): run.metrics for run in each} for model, each in case.items()}
        for name, case in runs.items()
    }
    files.write_json(metrics, {"format_version": files.FORMAT_VERSION, "cases": content, "settings": provenance})


def add_tables(page: Page, runs: Runs) -> None:
    page.heading("Tables 1 and 2")
    ours = next(iter(runs.values()))["glunet"][-1].details["modules"]
    counts = [(name, ours[name], theirs) for name, theirs in published.TABLE_1.items()]
    counts.append(("total", sum(ours.values()), sum(published.TABLE_1.values())))
    page.table(
        ["module", "here", "paper"],
        [[name, f"{here:,}", f"{theirs:,}"] for name, here, theirs in counts],
        "Table 1: the parameters of GLU-Net. The paper's count for the UQ module includes 196 that are never used.",
    )
    moments, accuracy = [], []
    for name, case in runs.items():
        if name in published.TABLE_2:
            moments.append([f"{name}, paper", *(f"{value:.2f}" for value in published.TABLE_2[name])])
        for model, each in case.items():
            moments.append([f"{name}, {model}", *(r2(each[-1].metrics["moments"][key]) for key in published.MOMENTS)])
            for run in each:
                test = run.metrics["test"]
                fits = (r2(test[key]) for key in ("r2", "r2_p", "r2_ux", "r2_uy"))
                claims = {"glunet": f"above {published.R2:.2f}", "densed": published.DENSED_R2.get(name, "–")}
                claim = claims.get(model, "–") if run is each[-1] else "–"
                accuracy.append([f"{name}, {model}", size(run) or "–", claim, *fits, f"{test['velocity_error']:.2%}"])
    page.table(["", *MOMENT_HEADER], moments, "Table 2: R² of the Monte Carlo maps, with the largest training set.")
    page.table(
        ["", "training fields", "R², published", "R²", "R² of p", "R² of ux", "R² of uy", "velocity error"],
        accuracy,
        "Accuracy on the test fields: the numbers behind Figure 5. R² is measured against each node's mean (Eq. 22).",
    )


def add_figures(page: Page, runs: Runs) -> None:
    first = {name: case["glunet"][-1] for name, case in runs.items()}
    problem = next(iter(first.values())).problem
    page.heading("Figures 1, 5 and 6")
    samples = {f"{name}:": (run.arrays["sample_K"], run.arrays["sample_solver"]) for name, run in first.items()}
    page.figure("figure-1", maps.flows(samples, problem), "Figure 1: a field of each case, and its flow.")

    shortfalls = {f"1 − R² of {c}": {"": lambda run, c=c: 1 - run.metrics["test"][f"r2_{c}"]} for c in CHANNELS}
    figure = against_size(runs, shortfalls)  # type: ignore[arg-type]
    for ax in figure.axes:
        ax.axhline(1 - published.R2, color="k", linestyle=":")
    page.figure("figure-5", figure, "Figure 5: the unexplained variance, so lower is better. Dotted: R² = 0.90.")
    errors = {", test": lambda run: run.metrics["test"]["mse"], ", training": lambda run: run.metrics["train"]["mse"]}
    page.figure("figure-6", against_size(runs, {"mean squared error": errors}), "Figure 6: training and test errors.")

    for i, (name, case) in enumerate(runs.items()):
        page.heading(f"Figures {7 + i}, {10 + i} and {13 + i}: {name}")
        # The paper shows its second smallest training set beside its largest.
        pairs = {model: [case[model][:2][-1], case[model][-1]] for model in COMPARED}
        for model, pair in pairs.items():
            predictions = {f"{size(run)} fields": run.arrays["sample"] for run in pair}
            page.figure(
                f"figure-{7 + i}-{model}",
                maps.comparison(first[name].arrays["sample_solver"], predictions, problem),
                f"Figure {7 + i}: the field of Figure 1 by the solver, and by {model} from two sizes of training set.",
            )
        for kind in "mean", "variance":
            predictions = {model: pair[-1].arrays[kind] for model, pair in pairs.items()}
            page.figure(
                f"figure-{10 + i}-{kind}",
                maps.comparison(first[name].arrays[f"{kind}_solver"], predictions, problem, kind),
                f"Figure {10 + i}: the {kind} over {len(first[name].arrays['probes']):,} fields.",
            )
        rows = {f"{size(both[0])} fields": both for both in zip(*pairs.values(), strict=True)}
        x, y = first[name].details["probes"][0]
        caption = (
            f"Figure {13 + i}: densities at ({x:.10g}, {y:.10g}). "
            "Bands are ±1.96 standard deviations over a network's draws."
        )
        page.figure(f"figure-{13 + i}", charts.densities(rows), caption)


def against_size(runs: Runs, rows: Mapping[str, Mapping[str, Callable[[Scores], float]]]) -> Figure:
    """A column for each case, and a row for each named set of curves."""
    figure, axes = charts.grid(len(rows), len(runs), height=2.6 if len(rows) > 1 else 3.6, sharey="row", sharex="col")
    for row, (label, curves) in zip(axes, rows.items(), strict=True):
        row[0].set_ylabel(label)
        for ax, (name, case) in zip(row, runs.items(), strict=True):
            sizes = [size(run) for run in case["glunet"]]
            for model, each in case.items():
                for style, (suffix, value) in zip(("o-", "s--"), curves.items(), strict=False):
                    look = {"color": NETWORKS[model].colour, "label": model + suffix, "markersize": 4}
                    if size(each[0]):
                        ax.loglog([size(run) for run in each], [value(run) for run in each], style, **look)
                    elif style == "o-":
                        ax.axhline(value(each[0]), **look)
            ax.set_xticks(sizes, map(str, sizes))
            ax.set_xticks([], minor=True)
            ax.set(
                title=name if row[0] is axes[0, 0] else "", xlabel="training fields" if row[0] is axes[-1, 0] else ""
            )
    charts.legend(figure, columns=4)
    return figure


def size(run: Scores) -> int:
    return run.metrics["training_fields"]
