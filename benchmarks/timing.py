"""Timing rivals side by side, and printing the result."""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from statistics import median

from glunet.app.workers import KEEP_MEMORY, ONE_THREAD


def restart_as_a_job() -> None:
    """Run as the workflow's jobs do. The libraries read these variables when they load."""
    if any(os.environ.get(name) != value for name, value in (ONE_THREAD | KEEP_MEMORY).items()):
        os.execve(sys.executable, sys.orig_argv, os.environ | ONE_THREAD | KEEP_MEMORY)


def race(*rivals: Callable[[], object], rounds: int = 7, warm: bool = True) -> list[float]:
    """The median seconds of each. They take turns, so that a busy moment slows all alike."""
    times: list[list[float]] = [[] for _ in rivals]
    for _ in range(rounds + warm):
        for rival, own in zip(rivals, times, strict=True):
            started = time.perf_counter()
            rival()
            own.append(time.perf_counter() - started)
    return [median(own[warm:]) for own in times]


def command(*argv: object) -> Callable[[], int]:
    """Runs a program as a user would, with all threads, and gives the peak memory of its largest process in MB."""
    env = {name: value for name, value in os.environ.items() if name not in ONE_THREAD | KEEP_MEMORY}

    def run() -> int:
        process = subprocess.Popen(
            [str(word) for word in argv], env=env, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
        )
        assert process.stderr
        errors = process.stderr.read()
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            raise SystemExit(errors.decode())
        return usage.ru_maxrss // 1024

    return run


def row(what: str, ours: float, rival: str, theirs: float, note: str = "") -> None:
    print(f"| {what} | {duration(ours)} | {rival} | {duration(theirs)} | {theirs / ours:.3g}× | {note} |", flush=True)


def header() -> None:
    print("| task | glunet | baseline | its time | ratio | note |\n|---|---|---|---|---|---|")


def duration(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds >= 1 else f"{1e3 * seconds:.3g} ms"
