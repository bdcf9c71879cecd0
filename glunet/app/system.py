"""What this machine can do."""

import os
import sys

from glunet.core.errors import InputError


def require_linux(what: str, otherwise: str = "") -> None:
    """The environments of envs/, and the locks that guard them, exist only for Linux."""
    if sys.platform != "linux":
        remedy = "Use WSL 2" if sys.platform == "win32" else "Use a Linux container or machine"
        raise InputError(f"{what} runs only on Linux. {remedy}{otherwise}.")


def cores() -> int:
    """Those that this process may use."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
