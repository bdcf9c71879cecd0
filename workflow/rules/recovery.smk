"""What lets a run be killed, fail, or start beside another, and leave nothing to repair by hand."""

import atexit
from contextlib import ExitStack, suppress

from glunet.workflow import failures, recovery

EARLIER, SETTING_UP = recovery.Earlier(), ExitStack()

if workflow.is_main_process:
    with reported():
        recovery.clear_stale_locks()
    # Snakemake would take an environment that another run is still building for a broken one, and delete it.
    with suppress(OSError):  # a shared prefix may be read-only
        prefix = Path(os.path.expandvars(workflow.deployment_settings.conda_prefix or ".snakemake/conda"))
        SETTING_UP.enter_context(locks.take_turn(prefix.expanduser() / "lock"))


onstart:
    SETTING_UP.close()
    EARLIER.keep(output for job in workflow.dag.needrun_jobs() for output in job.output)


onsuccess:
    EARLIER.restore()
    remove_abandoned()
    terminal.end_with_answers(workflow)


onerror:
    EARLIER.restore()
    atexit.register(failures.show, sorted(PLAN.described))
