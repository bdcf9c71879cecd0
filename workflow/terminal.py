"""What a run shows: a line for each job in place of Snakemake's bookkeeping, and at the end the answers."""

import atexit
import json
import logging
import re
import sys
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from glunet.workflow.failures import MOST

FEW = 50  # jobs: in a longer run, the shards of one set get a line only after a pause
PAUSE = 30  # seconds

# By rule, with its wildcards. A rule that is not here goes by its name.
WORDS = {
    "kle": "preparing the random fields",
    "realisations": "reading the realisations",
    "solve": "solving {set}",
    "data_set": "writing the {set} set",
    "train": "training {variant}",
    "calibrate": "calibrating {variant}",
    "evaluate": "scoring {variant}",
    "resolution": "solving on a finer grid",
    "monte_carlo": "computing the statistics",
    "case_report": "writing the report",
    "shifted_fields": "drawing shifted fields",
    "assess_method": "assessing {method}",
    "active_learning": "active learning, {strategy} picks, repeat {repeat}",
    "uq_report": "writing the report on error bars",
    "paper_report": "writing the paper's report",
    "toy": "running the toy problem",
    "general_data": "solving the general model's {set} set",
    "general_train": "training the general model",
    "general_calibrate": "calibrating the general model",
    "general_evaluate": "scoring the general model",
}

# Only what is known to be bookkeeping is left out, so a message that is new to this list is shown.
BOOKKEEPING_EVENTS = "workflow_started", "run_info", "resources_info", "job_started", "job_finished", "progress"
BOOKKEEPING = re.compile(
    r"Assuming unrestricted|Building DAG|Using shell|Select jobs|Job rate limit|Shutting down|Elapsed time"
    r"|Activating conda|Downloading and installing|Cleaning up (conda|SLURM)|Environment for"
    r"|Removing output files of failed job|SLURM run ID|Job \d+ has been submitted"
)
NEW_ENVIRONMENT = re.compile(r"Creating conda environment (.*)\.\.\.")
FAILED_COMMAND = re.compile(r"(?s)RuleException:\nCalledProcessError.*' (returned non-zero [\w ]+|died with [^\n]+)\.")
FAILED_AGAIN = re.compile(r"Exiting because a job execution failed|WorkflowError:\nAt least one job did not complete")


def in_words(rule: str, wildcards: Mapping[str, str]) -> str:
    words = rule.replace("_", " ")
    with suppress(KeyError):
        words = WORDS[rule].format_map(wildcards)
    if wildcards.get("stop", "all") != "all":
        words += f", fields {wildcards['start']} to {int(wildcards['stop']) - 1}"
    return words


class Progress(logging.Handler):
    """Stands before Snakemake's handler for the `terminal`. Its log file has a handler of its own, and gets all."""

    def __init__(self, terminal: Any, workflow: Any) -> None:
        super().__init__()
        self.terminal, self.workflow = terminal, workflow
        self.running = False
        self.total = 0
        self.cases: set[str] = set()
        self.started: dict[int, str] = {}
        self.next_line: dict[str, float] = {}
        self.failed: dict[int, list[str]] = {}  # the logs of each job

    def emit(self, record: Any) -> None:
        event, text = getattr(record, "event", None), str(record.msg)
        # Modes such as --dag and --summary never start the workflow.
        if event == "workflow_started" or text.startswith("Assuming unrestricted"):
            self.running = True
        if not self.running or self.workflow.dryrun:  # which Snakemake knows only after the start
            self.terminal.handle(record)
        elif event == "run_info":
            jobs = [job for job in self.workflow.dag.needrun_jobs() if job.output]  # a folder's rule does nothing
            self.total = len(jobs)
            self.cases = {job.wildcards_dict["case"] for job in jobs if "case" in job.wildcards_dict}
        elif event == "job_info":
            self._start(record)
        elif event == "job_error":
            self._fail(record)
        elif command := FAILED_COMMAND.match(text):
            if not command[1].endswith("status 1"):  # with 1 the job has said why; others may come from a kill
                self._say(f"A job {command[1]}.", logging.ERROR)
        elif environment := NEW_ENVIRONMENT.match(text):
            self._say(f"Building the environment {Path(environment[1]).stem}. This takes a few minutes, once.")
        elif text.startswith("Complete log"):
            self._list_logs()
        elif not self._needless(record.levelno, event, text):
            self.terminal.handle(record)

    def _needless(self, level: int, event: str | None, text: str) -> bool:
        if level > logging.INFO:
            return bool(self.failed and FAILED_AGAIN.match(text))
        return event in BOOKKEEPING_EVENTS or bool(BOOKKEEPING.match(text))

    def _start(self, job: Any) -> None:
        if not job.output:
            return
        words = in_words(job.rule_name, job.wildcards)
        if len(self.cases) > 1 and "case" in job.wildcards:
            words = f"{job.wildcards['case']}: {words}"
        self.started[job.jobid] = words
        same_set = words.partition(", fields")[0]
        due = self.total <= FEW or time.monotonic() >= self.next_line.get(same_set, 0)
        if due and not _quiet(self.workflow) & {"RULES", "PROGRESS"}:
            self.next_line[same_set] = time.monotonic() + PAUSE
            self._say(f"[{len(self.started)}/{self.total}] {words}")

    def _fail(self, job: Any) -> None:
        from snakemake.logging import show_logs

        lines = [f"Failed: {self.started.get(job.jobid, job.rule_name)}"]
        if job.rule_msg:  # Slurm's reason, such as a time limit
            lines.append(job.rule_msg.partition("For further error details")[0])
        if self.workflow.output_settings.show_failed_logs:
            # The job's own log comes first. Slurm's repeats it amid bookkeeping, but is there if the job never started.
            written = [log for log in map(Path, job.log) if log.exists() and log.stat().st_size]
            lines += show_logs(written[:1])
        self.failed[job.jobid] = job.log
        self._say("\n".join(lines), logging.ERROR)

    def _list_logs(self) -> None:
        for logs in list(self.failed.values())[:MOST]:
            self._say("\n".join(f"Log: {log}" for log in logs), logging.ERROR)
        if len(self.failed) > MOST:
            self._say(f"{len(self.failed) - MOST} more failed: see .snakemake/log.", logging.ERROR)

    def _say(self, text: str, level: int = logging.INFO) -> None:
        if self.terminal.is_tty and not self.terminal.nocolor:
            text = f"\r\033[K{text}"  # over a job's unfinished progress bar, which will be drawn again
        # Snakemake shows this event as it is, and does not give it the colour of a warning.
        fields = {"msg": text, "levelno": level, "levelname": logging.getLevelName(level), "event": "error"}
        self.terminal.handle(logging.makeLogRecord(fields))


def take_over(logger: logging.Logger, workflow: Any) -> None:
    """Show progress, unless the user asks for Snakemake's details or a plugin of theirs writes to the terminal."""

    def watch(record: logging.LogRecord) -> bool:
        if str(record.msg).startswith("Nothing to be done"):  # Snakemake then skips `onsuccess`
            end_with_answers(workflow)
        return True

    logger.addFilter(watch)
    asked = workflow.output_settings
    if asked.printshellcmds or asked.verbose or asked.debug_dag:
        return
    for handler in list(logger.handlers):
        if handler.name == "DefaultStreamHandler":
            logger.removeHandler(handler)
            logger.addHandler(Progress(handler, workflow))


def end_with_answers(workflow: Any) -> None:
    """Have the reports that were targets shown after Snakemake's last word."""
    if sys.stdout and workflow.is_main_process and not workflow.dryrun and "ALL" not in _quiet(workflow):
        files = {Path(file) for job in workflow.dag.targetjobs for file in job.output or job.input}
        atexit.register(show_answers, sorted(file for file in files if file.name == "report.html" and file.exists()))


def show_answers(reports: Iterable[Path]) -> None:
    for report in reports:
        lines = ["", *_summary(report.with_name("metrics.json")), f"Report: {report}"]
        # A user's names may hold characters that would steer the terminal, or that it cannot encode.
        text = "".join(re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", line) + "\n" for line in lines)
        # Not through sys.stdout: what a closed pipe left in its buffer would fail again as Python ends.
        with suppress(OSError), open(sys.stdout.fileno(), "wb", closefd=False) as stdout:
            stdout.write(text.encode(sys.stdout.encoding, "backslashreplace"))


def _summary(metrics: Path) -> list[str]:
    try:
        return json.loads(metrics.read_bytes()).get("summary", [])
    except (OSError, ValueError) as error:
        return [f"glunet: cannot read {metrics}: {error}"]


def _quiet(workflow: Any) -> set[str]:
    return {about.name for about in workflow.output_settings.quiet or ()}
