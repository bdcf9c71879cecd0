"""What shapes and drives a flow. Each kind of condition reads and writes its key of the settings, and lowers to arrays.

The settings name no files by then: `glunet.io.site` has read those. Wells and sides need only the standard library.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Protocol, Self

from glunet.core.conditions.aquifer import Layer, Outline, Recharge
from glunet.core.conditions.modflow import Packages
from glunet.core.conditions.sides import Side
from glunet.core.conditions.surface_water import Drain, FixedHead, River
from glunet.core.conditions.wells import Well
from glunet.core.grid import Grid

if TYPE_CHECKING:
    from glunet.core.arrays import Arrays

__all__ = ["Drain", "FixedHead", "Layer", "Outline", "Packages", "Recharge", "River", "Side", "Well"]


class Condition(Protocol):
    """One that a network models also has `mirrored(mirror, grid)`."""

    @property
    def kind(self) -> str:
        """In words. A network lists the kinds that it models."""

    @classmethod
    def read(cls, entry: Any, grid: Grid) -> Sequence[Self]:
        """All of this class, from its key of the settings. Their map coordinates become local ones."""

    @classmethod
    def write(cls, conditions: Sequence[Self], grid: Grid) -> Any:
        """The inverse of `read`."""

    def lower(self, arrays: "Arrays") -> None: ...


# Each class under its key in the settings, in the order in which they are lowered. `outline` lies under `domain`.
CONDITIONS: dict[str, type[Any]] = {
    "outline": Outline,
    "aquifer": Layer,
    "wells": Well,
    "boundaries": Side,
    "recharge": Recharge,
    "rivers": River,
    "drains": Drain,
    "fixed_heads": FixedHead,
    "modflow": Packages,
}
# A problem with no other kinds is linear, and fills its rectangle with one thickness of isotropic rock.
SIMPLE_KINDS = "wells", "fixed sides", "porosity"
