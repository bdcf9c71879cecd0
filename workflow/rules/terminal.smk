"""A run shows its progress and ends with its answers. A job on a cluster keeps Snakemake's own output, for its log."""

from glunet.workflow import terminal

if workflow.is_main_process:
    terminal.take_over(logger, workflow)
