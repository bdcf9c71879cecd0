"""The page that `--report` writes."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from glunet.app.batches import Batch
from glunet.core.errors import InputError
from glunet.core.settings import MonteCarloSettings
from glunet.core.solution import ARRAYS, Solution
from glunet.io.permeability import Fields
from glunet.io.variables import Write
from glunet.uq.answers.montecarlo import Statistics
from glunet.uq.report import statistics
from glunet.uq.report.page import Page


@contextmanager
def report(path: Path, fields: Fields, asked: MonteCarloSettings) -> Iterator[Write]:
    """The statistics of a stack."""
    if len(fields) < 2:
        raise InputError("--report gives the statistics of a stack, and this is one field. For that, use --plot.")
    total, predicted = Statistics(fields.problem, asked, len(fields)), 0

    def write(start: int, batch: Batch) -> None:
        nonlocal predicted
        predicted += (~batch["solved"]).sum() if "solved" in batch else 0
        arrays = {name: batch[name] for name in ARRAYS if name in batch}
        total.add_solved(start, Solution(fields.problem, batch["input"][:, 0], **arrays))

    yield write
    page = Page(f"Flow statistics of {Path(fields.name).name}")
    page.lead(
        f"{len(fields):,} fields of permeability, {len(fields) - predicted:,} of them solved"
        + (f" and {predicted:,} predicted by the surrogate, whose error is not in the intervals." if predicted else ".")
    )
    site = total.of_site()
    if sentence := statistics.running_dry(site, len(fields)):
        page.lead(sentence)
    page.text(f"{statistics.describe(fields.problem)} The intervals take the fields to be independent realisations.")
    statistics.add(page, fields.problem, total.maps.result(), total.summary(), site, len(fields))
    page.write(path)
