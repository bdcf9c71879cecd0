"""settings → random fields → solves → data sets → networks → predictions → statistics → report"""

import runpy
from pathlib import Path

from snakemake.utils import min_version

min_version("9.0")

# In a checkout the package lies beside this file. Once installed, this file lies inside the package.
ROOT = Path(workflow.basedir)
ENTRY = next(path for path in (ROOT / "glunet/entry.py", ROOT / "entry.py") if path.exists())
runpy.run_path(str(ENTRY))["load_package"]()


include: "workflow/rules/common.smk"
include: "workflow/rules/terminal.smk"
include: "workflow/rules/resources.smk"
include: "workflow/rules/recovery.smk"
include: "workflow/rules/targets.smk"
include: "workflow/rules/data.smk"
include: "workflow/rules/models.smk"
include: "workflow/rules/uq.smk"
include: "workflow/rules/studies.smk"


PLAN.adopt(workflow.rules, forced)
