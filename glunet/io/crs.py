"""Coordinate reference systems, through pyproj. A problem holds its own as text."""

from typing import TYPE_CHECKING

from glunet.core.errors import InputError

if TYPE_CHECKING:
    from pyproj import CRS

IN_DEGREES = "the coordinates are degrees, which are not lengths. Reproject to a projected CRS, such as a UTM zone."


def parse(text: str) -> "CRS":
    """The horizontal part, which must be in lengths."""
    from pyproj import CRS
    from pyproj.exceptions import CRSError

    try:
        crs = CRS(text).to_2d()
    except CRSError:
        raise InputError(f"{text[:60]!r} is not a known CRS. Give a code such as EPSG:32632, or WKT.") from None
    if crs.is_geographic:
        raise InputError(f"in {crs.name}, {IN_DEGREES}")
    return crs


def check(text: str | None) -> None:
    """Of `domain.crs`."""
    try:
        if text:
            parse(text)
    except InputError as error:
        raise InputError(f"domain.crs: {error}") from None


def shortest(text: str) -> str:
    """Its code, if it has one."""
    code = parse(text).to_authority()
    return ":".join(code) if code else text


def name(text: str) -> str:
    return text if len(text) < 20 else parse(text).name


def length_unit(text: str) -> str:
    """As UDUNITS spells it."""
    unit = parse(text).axis_info[0].unit_name
    return {"metre": "m", "kilometre": "km", "foot": "ft"}.get(unit, unit.replace(" ", "_"))
