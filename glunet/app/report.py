"""The page that `--report` writes."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from glunet.app.batches import Batch
from glunet.app.outputs import Write
from glunet.core.errors import InputError
from glunet.core.settings import MonteCarloSettings, plain
from glunet.io.permeability import Fields

PILOT = 16  # the first fields of a stack set the scales of its statistics


@contextmanager
def report(path: Path, fields: Fields, asked: MonteCarloSettings) -> Iterator[Write]:
    """The statistics of a stack."""
    if len(fields) < 2:
        raise InputError("--report gives the statistics of a stack, and this is one field. For that, use --plot.")
    import torch

    from glunet.uq.answers.montecarlo import Statistics
    from glunet.uq.report import statistics
    from glunet.uq.report.page import Page

    waiting: list[np.ndarray] = []
    total, predicted = None, 0

    def write(start: int, batch: Batch) -> None:
        nonlocal total, predicted
        predicted += (~batch["solved"]).sum() if "solved" in batch else 0
        waiting.append(batch["output"])
        if start + len(batch["output"]) >= min(PILOT, len(fields)):
            flows = torch.from_numpy(np.concatenate(waiting))
            total = total or Statistics(fields.problem, plain(asked), flows, len(fields), extra=0)
            total.add(flows, flows)
            waiting.clear()

    yield write
    assert total
    page = Page(f"Flow statistics of {Path(fields.stack.name).name}")
    page.lead(
        f"{len(fields):,} fields of permeability, {len(fields) - predicted:,} of them solved by finite elements"
        + (f" and {predicted:,} predicted by the surrogate, whose error is not in the intervals." if predicted else ".")
    )
    page.text(f"{statistics.describe(fields.problem)} The intervals take the fields to be independent realisations.")
    statistics.add(page, fields.problem, total.maps.result(), total.summary(), len(fields))
    page.write(path)
