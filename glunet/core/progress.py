"""Progress bars with the time left, for steps long enough to need one."""

import sys
from typing import Any

from tqdm import tqdm


def bar(total: int, label: str, unit: str = "field", **options: Any) -> tqdm:
    # In a log file every refresh stays, so there are few of them.
    interval = 0.2 if sys.stderr.isatty() else 5.0
    return tqdm(total=total, desc=label, unit=unit, delay=2, mininterval=interval, maxinterval=30, **options)
