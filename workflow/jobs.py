"""Handing jobs to Snakemake so that results never disagree with the settings, whatever becomes of `.snakemake/`.

A finished job leaves a record of its settings beside its results. Where the record differs from what is now asked,
the job gets one more input: a file that is newer than anything else.
"""

import fcntl
import json
import os
import shutil
import uuid
from pathlib import Path
from typing import Any

from glunet import files
from glunet.workflow import fingerprints
from glunet.workflow.plan import Job

SCRATCH = Path(".snakemake/glunet")
CHANGED = SCRATCH / f"settings-or-code-changed-{uuid.uuid4().hex[:6]}"

# Keep freed memory, since page faults would cost a third of a small network's time; and keep compiled convolutions.
TUNING = "MALLOC_TRIM_THRESHOLD_=268435456 MALLOC_MMAP_THRESHOLD_=33554432 ONEDNN_PRIMITIVE_CACHE_CAPACITY=4096"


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
    """Every run holds a shared lock that the kernel drops when it dies. If nobody holds one, Snakemake's are stale."""
    SCRATCH.mkdir(parents=True, exist_ok=True)
    alive = os.open(SCRATCH.with_suffix(".alive"), os.O_CREAT | os.O_RDWR)
    try:
        fcntl.flock(alive, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        pass
    else:
        for lock in Path(".snakemake/locks").glob("*"):
            lock.unlink()
        for marker in SCRATCH.glob("settings-or-code-changed-*"):
            marker.unlink()
    fcntl.flock(alive, fcntl.LOCK_SH)


def has_gpu() -> bool:
    return shutil.which("nvidia-smi") is not None and any(Path("/dev").glob("nvidia[0-9]*"))
