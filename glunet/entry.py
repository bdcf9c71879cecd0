"""Runs one job of the workflow, in the rule's own environment: `python -I entry.py JOB.json`.

With -I nothing of the caller's environment is on the path, so this script loads just `glunet` from its folder.
"""

import atexit
import importlib
import importlib.util
import json
import resource
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import get_type_hints


def load_package() -> None:
    spec = importlib.util.spec_from_file_location("glunet", Path(__file__).with_name("__init__.py"))
    assert spec and spec.loader
    sys.modules["glunet"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules["glunet"])


def run(job: dict) -> None:
    """Call the stage with its settings and paths. The record says that the outputs were made with those settings."""
    from glunet.core.errors import reported
    from glunet.core.settings import typed
    from glunet.io.files import write_json

    started, record = time.perf_counter(), job["record"] and Path(job["record"])
    module, function = job["stage"].split(":")
    with reported():
        if record:
            record.unlink(missing_ok=True)
        stage = getattr(importlib.import_module(module), function)
        given = job["settings"] | job["paths"] | {"provenance": job["settings"]}
        stage(**{name: typed(given[name], kind) for name, kind in get_type_hints(stage).items() if name in given})
        mpi = sys.modules.get("mpi4py.MPI")
        if record and (not mpi or mpi.COMM_WORLD.rank == 0):  # the other ranks end before the outputs are whole
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
            write_json(record, {"settings": job["settings"], "seconds": time.perf_counter() - started, "peak_mb": peak})


def leave_note(job: Path, error: BaseException) -> None:
    """For the workflow to show last, as `workflow/failures.py` does."""
    from glunet.workflow.failures import note_of

    stage = json.loads(job.read_bytes())["stage"]
    message = str(error) if isinstance(error, SystemExit) else f"glunet: {stage} failed with {error!r}. See its log."
    if not isinstance(error, KeyboardInterrupt):
        with suppress(OSError):  # the disk may be full
            note_of(job).write_text(message, encoding="utf-8", errors="replace")


if __name__ == "__main__":
    load_package()
    try:
        run(json.loads(Path(sys.argv[1]).read_bytes()))
    except BaseException as error:
        leave_note(Path(sys.argv[1]), error)
        # End the other ranks too. `python -m mpi4py` would do so only after PETSc's clean-up, which waits for them.
        if mpi := sys.modules.get("mpi4py.MPI"):
            atexit.register(mpi.COMM_WORLD.Abort, 1)
        raise
