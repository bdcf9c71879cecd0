"""The page of the toy study. Every finding on it is computed from the scores."""

from pathlib import Path
from typing import Any

from glunet.uq.report.page import Page
from glunet.uq.studies.toy.data import DOMAIN, GAPS, NOISE, Data
from glunet.uq.studies.toy.figure import panels
from glunet.uq.studies.toy.methods import MASKS, SLACK, Fit
from glunet.uq.studies.toy.network import ACTIVATIONS

WIDENS, COVERS = 3, 0.9  # a ratio and a coverage that count as noticing a gap, and as spanning it
COLUMNS = {"rmse": ".3f", "nll": ".2f", "crps": ".3f", "coverage95": ".0%", "own_std": ".3f", "total_std": ".3f"}

METHODS = (
    "GP: a Gaussian process with a squared-exponential kernel. Its height, length and noise maximise the marginal "
    "likelihood of the training points.",
    "Ensemble: networks that differ only in their random start. Each trains until its RMSE on the training points is "
    f"below a tolerance, {SLACK} times the noise that the GP found. So they fit the data alike, and are free to "
    "disagree elsewhere. The small ensemble is the first members of the large one.",
    "Laplace: a Gaussian over all weights of the ensemble's first member, from the curvature of its loss (the full "
    "Gauss-Newton matrix), passed through the linearised network. The prior precision maximises the evidence, and the "
    "noise is the network's RMSE on the validation points. With LeakyReLU the linearisation changes abruptly wherever "
    "a unit switches, so the band can spike between training points.",
    "Dropout: one network, in which each hidden unit is switched off at random at the given rate, both in training and "
    f"in {MASKS} passes of prediction. Here and for the ensembles, the noise maximises the likelihood of the "
    "validation points, and is zero if the spread explains the errors alone.",
    "G-GLN: a Gaussian gated linear network, whose neurons each learn a mean and a variance in cells of x. It predicts "
    "how measurements scatter, so its own standard deviation includes the noise, and nothing makes it grow in a gap. "
    "Its hyperplanes per neuron and its epochs maximise the likelihood of the validation points.",
)


def write(path: Path, data: Data, fits: list[Fit], scores: dict[str, Any]) -> None:
    page = Page("Error bars where data are missing", path.parent / "figures")
    page.lead(findings(scores))
    page.text(
        f"A known function on [{DOMAIN[0]:g}, {DOMAIN[1]:g}] is measured with Gaussian noise of standard deviation "
        f"{NOISE}, except in the gaps {' and '.join(f'[{a:g}, {b:g}]' for a, b in GAPS)}. Each method learns from "
        f"{len(data.train.x)} points and may tune itself on {len(data.validation.x)} more, none of them in a gap. "
        "A useful error bar is narrow at the data and widens in the gaps enough to hold the truth. The networks have "
        f"two hidden layers of 100 units, with {' or '.join(ACTIVATIONS)} as the activation."
    )
    page.heading("Predictions")
    page.figure(
        "methods",
        panels(data.train, fits, scores),
        "The blue band is the method's own uncertainty about the function. The orange band adds the measurement "
        "noise that it estimated, and is the one that is scored. All panels share their axes, which cut off the "
        "widest bands.",
    )

    page.heading("Scores")
    page.text(
        "RMSE is the root mean square error of the mean. The negative log likelihood (NLL) and the continuous ranked "
        "probability score (CRPS) judge the mean and the error bar together; NLL punishes overconfidence harder. Lower "
        "is better for all three. Coverage is the share of measurements inside the 95% band."
    )
    for region, where in ("data", "At the data"), ("gaps", "In the gaps"):
        page.table(
            [where, "RMSE", "NLL", "CRPS", "95% coverage", "own std", "std with noise"],
            ([name, *(f"{s[region][key]:{form}}" for key, form in COLUMNS.items())] for name, s in scores.items()),
            f"Means over {len(data.test[region].x)} fresh noisy measurements, which no method has seen.",
        )
    page.table(
        ["Gaps over data", "own std", "std with noise"],
        ([name, f"{s['std_ratio']:.1f}×", f"{s['total_std_ratio']:.1f}×"] for name, s in scores.items()),
        "The mean standard deviation in the gaps, divided by that at the data.",
    )

    page.heading("Methods")
    for text in METHODS:
        page.text(text)
    for activation in ACTIVATIONS:
        dropouts = [fit for fit in fits if fit.activation == activation and "rate" in fit.settings]
        chosen = min(dropouts, key=lambda fit: scores[fit.name]["validation_nll"])
        page.text(f"With {activation}, the validation points favour a dropout rate of {chosen.settings['rate']:.0%}.")
    page.table(
        ["Method", "validation NLL", "settings"],
        (
            [
                name,
                f"{s['validation_nll']:.2f}",
                ", ".join(f"{key.replace('_', ' ')} {value:.3g}" for key, value in s["settings"].items()),
            ]
            for name, s in scores.items()
        ),
        "“Converged” counts the members that reached the tolerance. Any other keeps the best weights that it found.",
    )
    page.write(path)


def findings(scores: dict[str, Any]) -> str:
    widen = [name for name, s in scores.items() if s["std_ratio"] >= WIDENS]
    cover = [name for name, s in scores.items() if s["gaps"]["coverage95"] >= COVERS]
    at_data = [s["data"]["coverage95"] for s in scores.values()]
    best = min(scores, key=lambda name: scores[name]["gaps"]["crps"])
    return (
        f"At the data, the 95% bands hold {min(at_data):.0%} to {max(at_data):.0%} of new measurements. In the gaps, "
        f"{len(widen)} of {len(scores)} methods raise their own standard deviation at least {WIDENS}-fold, and "
        f"{len(cover)} hold at least {COVERS:.0%} ({'; '.join(cover) or 'none'}). The best CRPS in the gaps is "
        f"{scores[best]['gaps']['crps']:.3f} ({best})."
    )
