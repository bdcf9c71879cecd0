"""What a run that is killed, or that fails, leaves behind."""

import os
import uuid
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from glunet.workflow import locks
from glunet.workflow.plan import SCRATCH, TRANSIENT


def clear_stale_locks() -> None:
    """Remove what killed runs have left, unless another run is alive in this folder."""
    with locks.Presence(SCRATCH / "alive").alone() as alone:
        for file in [*Path(".snakemake/locks").glob("*"), *TRANSIENT.glob("*")] if alone else ():
            file.unlink()


class Earlier:
    """Snakemake deletes a job's outputs before it runs the job. Hard links keep them in case it fails, at no cost."""

    def __init__(self) -> None:
        self.links: dict[Path, Path] = {}

    def keep(self, outputs: Iterable[str]) -> None:
        TRANSIENT.mkdir(parents=True, exist_ok=True)
        for output in outputs:
            with suppress(OSError):  # there is no earlier result, or it is on another file system
                os.link(output, link := TRANSIENT / uuid.uuid4().hex)
                self.links[Path(output)] = link

    def restore(self) -> None:
        """Put back those that no job has replaced. They keep their age, so they are still out of date."""
        for output, link in self.links.items():
            with suppress(OSError):
                output.parent.mkdir(parents=True, exist_ok=True)
                os.link(link, output)
            link.unlink()
