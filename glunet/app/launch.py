"""`glunet run`: Snakemake on the packaged workflow."""

import os
import re
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

from glunet.app import environments, system
from glunet.app.environments import PACKAGE
from glunet.workflow import configfiles

SETS_CORES = re.compile(r"--(cores|jobs|profile|executor)(=|$)|-[a-zA-Z]*[cje]")


def run_workflow(arguments: list[str]) -> int:
    """Run the packaged Snakefile in the current folder, and return Snakemake's exit status."""
    system.require_linux("The workflow")
    options = ["--snakefile", str(PACKAGE / "Snakefile"), "--workflow-profile", str(PACKAGE / "profiles/default")]
    # On a cluster, which a profile or an executor names, --cores would limit all jobs together.
    if not any(SETS_CORES.match(word) for word in arguments):
        options += ["--cores", "all"]
    # With -I, a file of the user's in this folder cannot shadow one of Snakemake's modules.
    argv = ["-I", "-m", "snakemake", *options, *_with_packaged_profiles(configfiles.readable(arguments))]
    if find_spec("snakemake") and shutil.which("conda"):
        argv, variables = [sys.executable, *argv], dict(os.environ)
    else:
        argv, variables = environments.command("workflow", ["python", *argv])
    variables.setdefault("SNAKEMAKE_CONDA_PREFIX", str(environments.cache() / "rules"))
    with subprocess.Popen(argv, env=variables) as snakemake:
        while True:
            try:
                return snakemake.wait()
            except KeyboardInterrupt:  # Snakemake got it too, and is cancelling its jobs
                continue


def _with_packaged_profiles(arguments: list[str]) -> list[str]:
    """`slurm` and `profiles/slurm` name the packaged profile, unless the current folder has one of that name."""
    words = []
    for argument in arguments:
        words += argument.split("=", 1) if argument.startswith("--profile=") else [argument]
    for i, word in enumerate(words[1:], 1):
        packaged = PACKAGE / "profiles" / word.removeprefix("profiles/")
        if words[i - 1] == "--profile" and packaged.is_dir() and not any(Path(word).glob("*.yaml")):
            words[i] = str(packaged)
    return words
