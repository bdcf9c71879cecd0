"""Config files as Snakemake, `glunet run` and `./run snakemake` take them."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
CASE = """# Brunnen Süd
defaults: {domain: {at: cells}}
cases:
  no: {domain: {cells: [8, 8]}, samples: {mc: 050, test: 3}}
"""
COMMANDS = {
    "glunet run": [Path(sys.executable).with_name("glunet"), "run"],
    "./run snakemake": [sys.executable, "-m", "glunet.workflow.configfiles", "snakemake", "-s", ROOT / "Snakefile"],
}


@pytest.mark.parametrize("command", COMMANDS)
def test_a_file_in_windows_1252_is_read_strictly_and_under_the_command_line(tmp_path, command):
    (tmp_path / "site.yaml").write_text(CASE, "cp1252")
    options = "--configfile", "site.yaml", "--config", "cases={no: {samples: {test: 010}}}", "-n", "-c1"
    argv, variables = [*COMMANDS[command], "results/no", *options], os.environ | {"GLUNET_CACHE": str(tmp_path)}
    run = subprocess.run(argv, cwd=tmp_path, env=variables, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    assert run.returncode == 0, run.stdout
    assert "set=mc, fingerprint=" in run.stdout and "/0-50.h5" in run.stdout and "/0-10.h5" in run.stdout


def test_a_plain_snakemake_refuses_a_key_that_is_given_twice(empty):
    (empty.path / "config.yaml").write_text("cases:\n  tiny:\n    seed: 1\n    seed: 2\n")
    output = empty.run(".", fails=True).output
    assert "config.yaml: line 4: seed is given twice" in output and "Traceback" not in output


def test_the_rules_import_only_what_a_plain_snakemake_brings():
    rules = "".join(path.read_text() for path in ROOT.glob("workflow/rules/*.smk"))
    imports = re.findall(r"^from glunet.*", rules, re.MULTILINE)
    absent = "import sys; sys.modules.update(dict.fromkeys(['numpy', 'scipy', 'h5py', 'torch']))"
    planning = "cases.Config.read(configfiles.read([], {})).case('quick')"
    subprocess.run([sys.executable, "-c", "\n".join([absent, *imports, planning])], check=True)
