"""Handing jobs to Snakemake so that results never disagree with the settings, whatever becomes of `.snakemake/`.

A finished job leaves a record of its settings beside its results. Where the record differs from what is now asked,
the job gets one more input: a file that is newer than anything else.
"""

import json
import os
import uuid
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from glunet.io import files
from glunet.workflow import fingerprints, locks
from glunet.workflow.plan import Job

SCRATCH = Path(".snakemake/glunet")
TRANSIENT = SCRATCH / "transient"
CHANGED = TRANSIENT / f"settings-or-code-changed-{uuid.uuid4().hex[:6]}"


def changed(job: Job, record: str) -> list[str]:
    if Path(record).exists() and files.read_json(Path(record))["settings"] == job.settings:
        return []
    if not CHANGED.exists():
        files.write_text(CHANGED, "")
    return [str(CHANGED)]


def describe(job: Job, record: str | None, *named: Any) -> str:
    """Write what `entry.py` needs to a file, and return its path. `named` are a rule's inputs and outputs."""
    paths = {k: [*map(str, v)] if isinstance(v, list) else str(v) for items in named for k, v in items.items()}
    paths.pop("changed", None)
    content = {"stage": job.stage, "settings": job.settings, "paths": paths, "record": record}
    path = SCRATCH / f"{fingerprints.of(content)}.json"
    if not path.exists():
        files.write_text(path, json.dumps(content))
    return str(path)


def clear_stale_locks() -> None:
    """Remove what killed runs have left, unless another run is alive in this folder."""
    locks.join(SCRATCH / "alive", Path(".snakemake/locks"), TRANSIENT)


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
