"""The commands and examples of Markdown pages, and a folder in which they run as they are written."""

import os
import re
import shlex
import shutil
import subprocess
from collections import defaultdict
from contextlib import chdir
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import h5py
import modflow
import numpy as np
import scipy.io
import yaml
from samples import geotiff

from glunet.app import cli
from glunet.core import config

ROOT = Path(__file__).parents[2]
FENCED = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
passed = set()  # dry runs take seconds, and the present docs share most with those of a release


@dataclass(frozen=True)
class Pages:
    text: str
    examples: Path  # the folder that they call examples/

    def blocks(self, language):
        """Without Snakemake's rules, which are highlighted as Python."""
        return [code for kind, code in FENCED.findall(self.text) if kind == language and not code.startswith("rule ")]

    def spans(self):
        """Code within a line of prose."""
        return re.findall(r"`([^`\n]+)`", FENCED.sub("", self.text))

    def commands(self, *beginnings):
        """The indented command lines that begin in one of these ways, as words, without `./run`."""
        lines = re.findall(rf"^ {{4}}(?:\./run )?((?:{'|'.join(beginnings)}) .*)$", self.text, re.MULTILINE)
        return [shlex.split(line, comments=True) for line in dict.fromkeys(lines)]

    def settings(self):
        """Each YAML example. Lines that repeat one key are alternatives."""
        for block in self.blocks("yaml"):
            lines = block.splitlines()
            alternatives = len({line.partition(":")[0] for line in lines}) == 1
            yield from map(yaml.safe_load, lines if alternatives else [block])

    def snakemake_options(self):
        """The options in the prose that are not those of `solve` and `predict`, each with its values."""
        ours = cli.parser()._subparsers._group_actions[0].choices
        known = {option for command in ours.values() for option in command._option_string_actions}
        spans = dict.fromkeys(span.replace("CHECKOUT", shlex.quote(str(ROOT))) for span in self.spans())
        # The pages write Slurm's own options with =, which this passes over.
        options = [shlex.split(span) for span in spans if re.match(r"--[a-z-]+( |$)", span)]
        return [option for option in options if option[0] not in known]

    def workflow_runs(self):
        """Command lines that between them hold every documented target, and every option that has a value."""
        targets = defaultdict(set)  # by the rest of the command line
        for words in self.commands("snakemake", "glunet run"):
            rest = tuple(word for word in words if not word.startswith("results/"))
            targets[rest] |= set(words) - set(rest)
        for target in re.findall(r"(?<=`)results/[\w/]+(?=`)", "".join(self._first_cells())):
            targets["snakemake", "--cores", "16"].add(target.replace("CASE", "quick"))
        on_slurm = ["glunet", "run", "--profile", "slurm"]
        for option in self.snakemake_options():
            if option[0] == "--config":  # a later one would take its place
                targets["snakemake", "--cores", "16", *option].add("results/kle500")
            elif len(option) > 1:
                on_slurm += option
        targets[tuple(on_slurm)].add("results/kle500")
        for rest, wanted in targets.items():
            program = 2 if rest[0] == "glunet" else 1
            yield [*rest[:program], *sorted(wanted), *rest[program:]]

    def _first_cells(self):
        """Of the rows of tables whose first column is headed `target`."""
        for table in re.findall(r"^\| target \|.*\n((?:\|.*\n)+)", self.text, re.MULTILINE):
            yield from (row.split("|")[1] for row in table.splitlines())


def furnish(folder, pages):
    """Make the files that the pages take their reader to have."""
    shutil.copytree(pages.examples, folder / "examples")
    shutil.copy(pages.examples / "flow-cell.csv", folder / "wells.csv")
    site = next(each for each in pages.settings() if "site" in each.get("cases", {}))
    (folder / "site.yaml").write_text(yaml.safe_dump(site))
    nx, ny = site["cases"]["site"]["domain"]["cells"]
    K = np.random.default_rng(0).lognormal(sigma=0.5, size=(2, ny + 1, nx + 1))
    np.save(folder / "field.npy", K[0])
    np.save(folder / "fields.npy", K)
    scipy.io.savemat(folder / "stack.mat", {"K": K.transpose(1, 2, 0)})
    for town in (each for each in pages.settings() if "units" in each):
        (folder / "town.yaml").write_text(yaml.safe_dump(town))
        geotiff(folder / "K.tif", K[:1, :20, :30], (100, 0, 512000, 0, -100, 5636000))
    for valley in (each for each in pages.settings() if "valley" in each.get("cases", {})):
        (folder / "valley.yaml").write_text(yaml.safe_dump(valley))
        modflow.random_model(folder / "model", seed=1, shape=(9, 14))
        np.save(folder / "model-K.npy", 5 * K[:, :9, :14])
    models = folder / "results/site/models"
    models.mkdir(parents=True)
    shutil.copy(ROOT / "tests/released/0.1.0/multiscale.safetensors", models)


def run_command(words, folder):
    """`glunet solve` or `glunet predict` must write each file that it is asked for."""
    with chdir(folder):
        assert cli.main(words[1:]) == 0
    for option, name in pairwise(words):
        if option in ("-o", "--plot", "--report"):
            written = list(folder.glob(f"{Path(name).stem}*{Path(name).suffix}"))
            assert written and all(file.stat().st_size for file in written)
            if name.endswith(".h5"):
                with h5py.File(folder / name) as file:
                    assert np.isfinite(file["output"]).all()


def run_python(code, folder):
    """Return the names that an example defines. It may use a small regression problem: X, y and X_new."""
    X, X_new = np.random.default_rng(0).normal(size=(2, 60, 3))
    names = {"X": X, "y": X @ [1.0, -2.0, 0.5], "X_new": X_new}
    with chdir(folder):
        exec(code, names)
    return names


def check_settings(settings):
    """An example is a whole config, or some keys of a case."""
    for case in settings["cases"].values() if "cases" in settings else [settings]:
        config.read_problem(case)  # which checks every key of a case


def dry_run(words, folder):
    configs = tuple((folder / word).read_text() for word in words if word.endswith(".yaml"))
    if (key := (*words, *configs)) in passed:
        return
    argv = [word if word != "profiles/slurm" else str(ROOT / word) for word in words]
    if words[0] == "snakemake":
        argv += ["--snakefile", ROOT / "Snakefile"]
    shutil.rmtree(folder / "results")  # the model there is not of the case `site`
    variables = os.environ | {"GLUNET_CACHE": str(folder / "cache")}
    run = subprocess.run([*argv, "--dry-run"], cwd=folder, env=variables, capture_output=True, text=True)
    assert run.returncode == 0 and "This was a dry-run" in run.stdout + run.stderr, run.stdout + run.stderr
    passed.add(key)


def unknown_options(pages):
    from snakemake.cli import get_argument_parser

    return {option[0] for option in pages.snakemake_options()} - get_argument_parser()._option_string_actions.keys()
