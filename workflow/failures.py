"""Snakemake buries a job's message under its own. So a job that fails leaves it in a file, to be shown again last."""

import sys
from collections.abc import Iterable
from pathlib import Path

MOST = 5  # messages


def note_of(job: Path) -> Path:
    return job.with_suffix(".failed")


def show(jobs: Iterable[Path]) -> None:
    notes = [note for note in map(note_of, jobs) if note.exists()]
    messages = dict.fromkeys(note.read_text(encoding="utf-8") for note in notes)
    for message in list(messages)[:MOST]:
        print(f"\n{message}", file=sys.stderr)
