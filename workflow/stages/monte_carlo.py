"""A case's answers. `uq` is handed a source of fresh fields, and knows nothing of `datagen`."""

from dataclasses import replace
from pathlib import Path

from glunet.core.problem import Problem
from glunet.core.questions import Question
from glunet.core.settings import MonteCarloSettings, Provenance
from glunet.core.solution import Surrogate
from glunet.datagen.fields.sources import Gaussian
from glunet.io import dataset, hdf5
from glunet.model.catalogue import NETWORKS
from glunet.uq.answers import montecarlo


def monte_carlo(
    source: Path,
    kind: str,
    seed: int,
    mc: Path,
    finer: Path,
    control: str | None,
    asked: MonteCarloSettings,
    questions: list[Question],
    output: Path,
    provenance: Provenance,
    model: Path | None = None,
) -> None:
    fresh = Gaussian(source, seed) if control and kind == "gaussian" else None
    with dataset.open_set(mc) as solved:
        surrogate = _surrogate(control, model, solved.problem) if control else None
        statistics = montecarlo.estimate(solved, asked, surrogate, fresh, questions)
    with dataset.open_groups(finer) as groups:
        refinement = [group.solution() for group in groups]
        finer_answers = [group.answers(question.name for question in questions) for group in groups]
    findings = statistics.findings(refinement, finer_answers)
    findings.summary["model"] = control
    with hdf5.read(source) as file:
        if "measured" in file:
            findings = replace(findings, measured=file["measured"][:])
    findings.save(output, provenance)


def _surrogate(control: str, weights: Path | None, problem: Problem) -> Surrogate:
    from glunet.model import checkpoint  # a case without models need not wait for torch
    from glunet.model.forward import NetworkModel

    network = checkpoint.load_network(weights) if weights else NETWORKS[control].load()()
    return NetworkModel(network.mixed_precision(), problem)
