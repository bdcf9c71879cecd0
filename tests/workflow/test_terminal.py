"""What a run shows to a user who does not ask for Snakemake's details."""

import json
import logging
import os
import re
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from snakemake.logging import ColorizingTextHandler, DefaultFormatter

from glunet.workflow import terminal

ROOT = Path(__file__).parents[2]
REPORT = "Report: results/tiny/report.html"


def run(folder, *words, **variables):
    argv = ["snakemake", *words, "--snakefile", folder.snakefile, "--configfile", "config.yaml", "--cores", "2"]
    argv += ["--conda-prefix", ROOT / ".snakemake/conda"]
    return subprocess.run(argv, cwd=folder.path, env=os.environ | variables, capture_output=True, text=True)


def test_a_run_shows_a_line_for_each_job_and_ends_with_its_answers(empty):
    empty.configure(models=[], samples={"mc": 32})
    plan = run(empty, "results/tiny", "--dry-run")
    assert all(words in plan.stdout + plan.stderr for words in ("Job stats", "rule solve:", "reason:"))
    assert "[1/6]" not in plan.stdout + plan.stderr and "Report:" not in plan.stdout
    first = run(empty, "results/tiny")
    assert first.returncode == 0, first.stderr
    assert re.findall(r"^\[(\d)/6\]", first.stderr, re.MULTILINE) == list("123456")
    assert "[2/6] solving mc, fields 0 to 31\n" in first.stderr and "Random fields on" in first.stderr
    assert not re.search("jobid|Job stats|Activating|Select jobs|Elapsed|Complete log|DAG", first.stderr)
    assert first.stdout.splitlines()[-1] == REPORT
    assert "Finished jobid" in max(empty.path.glob(".snakemake/log/*")).read_text()

    (empty.case / "metrics.json").write_text(json.dumps({"summary": ["Süd\x1b[2J is dry.", "Nord is not."]}))
    again = run(empty, "results/tiny/report.html", PYTHONIOENCODING="ascii")
    assert again.returncode == 0 and "Nothing to be done" in again.stderr
    assert again.stdout.splitlines() == ["", r"S\xfcd [2J is dry.", "Nord is not.", REPORT]


def test_a_failed_run_ends_with_the_log_and_the_jobs_own_message(empty):
    (empty.path / "wells.csv").write_text("x,y,K\n0.5,0.5,-1\n")
    empty.configure(models=[], field={"measurements": "wells.csv"})
    failed = run(empty, "results/tiny")
    assert failed.returncode and not failed.stdout
    *_, job, log, _, message = failed.stderr.splitlines()
    assert job == "Failed: preparing the random fields"
    assert message.startswith("glunet: wells.csv: line 2")
    assert message in (empty.path / log.removeprefix("Log: ")).read_text()
    assert "entry.py" not in failed.stderr


def test_a_closed_pipe_is_no_error():
    reader, writer = os.pipe()
    os.close(reader)
    code = "from glunet.workflow.terminal import *; show_answers([Path('report.html')])"
    shown = subprocess.run([sys.executable, "-c", code], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (shown.returncode, shown.stderr) == (0, b"")


def test_every_rule_has_its_words():
    rules = "".join(path.read_text() for path in ROOT.glob("workflow/rules/*.smk"))
    assert set(re.findall(r"^rule (\w+):", rules, re.MULTILINE)) == set(terminal.WORDS)
    assert terminal.in_words("new_rule", {}) == "new rule"


@pytest.fixture
def shown(capsys):
    """What the terminal shows of a record, in a run of 1,000 jobs."""
    jobs = [SimpleNamespace(output=["file"], wildcards_dict={"case": case}) for case in "ab" * 500]
    settings = SimpleNamespace(quiet=None, show_failed_logs=True)
    workflow = SimpleNamespace(dryrun=False, output_settings=settings, dag=SimpleNamespace(needrun_jobs=lambda: jobs))
    progress = terminal.Progress(ColorizingTextHandler(formatter=DefaultFormatter()), workflow)

    def show(text="", level=logging.INFO, **fields):
        progress.terminal.stream = sys.stderr
        progress.handle(logging.makeLogRecord({"msg": text, "levelno": level, **fields}))
        return capsys.readouterr().err

    assert show(event="workflow_started") == show(event="run_info") == ""
    return show


def test_many_shards_get_one_line_for_each_set(shown):
    lines = ""
    for i, case in enumerate("ab" * 500):
        wildcards = {"case": case, "set": "mc", "start": "0", "stop": "64"}
        lines += shown(event="job_info", jobid=i, rule_name="solve", wildcards=wildcards, output=["file"])
    assert lines == "[1/1000] a: solving mc, fields 0 to 63\n[2/1000] b: solving mc, fields 0 to 63\n"


def test_what_is_not_known_to_be_bookkeeping_is_shown(shown):
    assert shown("Creating conda environment ../envs/fem.yaml...").startswith("Building the environment fem. ")
    assert shown("Waiting at most 60 seconds for missing files")
    assert shown("Building DAG went wrong", logging.WARNING)
    assert shown("WorkflowError:\nAt least one job did not complete successfully.", logging.ERROR)  # none has said why
    killed = "RuleException:\nCalledProcessError in file:\nCommand 'python' returned non-zero exit status 137.\n  File"
    assert shown(killed, logging.ERROR) == "A job returned non-zero exit status 137.\n"


def test_a_job_that_failed_on_a_cluster_shows_the_reason_and_the_first_log_that_says_anything(shown, tmp_path):
    (tmp_path / "slurm.log").write_text("out of time")
    logs = [str(tmp_path / "own.log"), str(tmp_path / "slurm.log")]
    text = shown(event="job_error", jobid=1, rule_name="train", rule_msg="status is: 'TIMEOUT'.", log=logs)
    assert "TIMEOUT" in text and "out of time" in text
