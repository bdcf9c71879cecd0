"""The conda environments of envs/, built on first use, for an installation that has only what pip brings."""

import asyncio
import hashlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

import yaml

from glunet.core.errors import InputError, reported

PACKAGE = Path(__file__).parents[1]


def cache() -> Path:
    default = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "glunet"
    return Path(os.environ.get("GLUNET_CACHE") or default).expanduser().resolve()


def prefix(name: str) -> Path:
    """The folder of the environment envs/NAME.yaml. It is named by that file's content, so it is never out of date."""
    from glunet.workflow import locks  # needs fcntl, and so must wait until the system is known to have it

    spec = PACKAGE / "envs" / f"{name}.yaml"
    folder = cache() / f"{name}-{hashlib.sha256(spec.read_bytes()).hexdigest()[:12]}"
    # An environment cannot be moved into place, since it holds its own path. So a last file says that it is whole.
    whole = folder / ".whole"
    if not whole.exists():
        with locks.take_turn(folder.with_suffix(".lock")):
            if not whole.exists():
                print(f"glunet: building the {name} environment in {folder}. This is done once.", file=sys.stderr)
                shutil.rmtree(folder, ignore_errors=True)
                build(spec, folder)
                whole.touch()
    return folder


def build(spec: Path, folder: Path) -> None:
    """What `conda env create` does, without conda."""
    import rattler

    content = yaml.safe_load(spec.read_bytes())
    from_conda = [rattler.MatchSpec(entry) for entry in content["dependencies"] if isinstance(entry, str)]
    from_pip = [name for entry in content["dependencies"] if isinstance(entry, dict) for name in entry["pip"]]

    async def install() -> None:
        gateway, machine = rattler.Gateway(cache_dir=cache() / "index"), rattler.VirtualPackage.detect()
        records = await rattler.solve(content["channels"], from_conda, gateway, virtual_packages=machine)
        await rattler.install(records, folder, cache() / "packages", show_progress=sys.stderr.isatty())

    try:
        asyncio.run(install())
        if from_pip:
            pip = folder / "bin/python", "-I", "-m", "pip", "install", "--quiet", "--no-warn-script-location"
            subprocess.run([*pip, *from_pip], check=True, stdout=sys.stderr)
    except Exception as error:  # rattler's exceptions share no narrower base
        raise InputError(
            f"the {spec.stem} environment could not be built: {error}\n"
            f"It needs conda-forge and PyPI within reach, and room in {cache()}, which GLUNET_CACHE moves."
        ) from error
    shutil.copyfile(PACKAGE / "envs/condarc", folder / ".condarc")


def command(name: str, argv: list[str]) -> tuple[list[str], dict[str, str]]:
    """The arguments and variables that run `argv` in an environment, whose own programs come first on the path."""
    from rattler.shell import ActivationVariables, Shell, activate

    activation = activate(prefix(name), ActivationVariables(), Shell.bash).script
    variables = {key: value for key, value in os.environ.items() if key not in ("PYTHONPATH", "PYTHONHOME")}
    return ["bash", "-c", f'{activation}\nexec "$@"', name, *argv], variables | {"CC": "gcc", "PYTHONNOUSERSITE": "1"}


if __name__ == "__main__":
    with reported():
        build(*map(Path, sys.argv[1:]))
