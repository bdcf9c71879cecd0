"""Coordinate reference systems, through pyproj. A problem holds its own as text."""

import re
from typing import TYPE_CHECKING

from glunet.core.errors import InputError

if TYPE_CHECKING:
    from pyproj import CRS

IN_DEGREES = "the coordinates are degrees, which are not lengths. Reproject to a projected CRS, such as a UTM zone."
LENGTHS = {"m": "m|met(re|er)s?", "km": "km|kilomet(re|er)s?", "ft": "ft|foot|feet"}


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
    if not (crs.is_projected or crs.is_engineering):
        raise InputError(f"{crs.name} is no map's CRS. Give a projected one, such as a UTM zone.")
    return crs


def check(text: str | None, length: str | None = None) -> None:
    """Of `domain.crs` and `units.length`."""
    try:
        if text:
            parse(text)
    except InputError as error:
        raise InputError(f"domain.crs: {error}") from None
    if text and length and contradicts(text, length):
        raise InputError(
            f"units.length is {length}, but the coordinates of {name(text)} are in {length_unit(text)}. "
            "Nothing is converted, so give K, heads and rates in that unit too."
        )


def same(first: str, second: str) -> bool:
    """Whatever the order of their axes, which a .prj file does not keep."""
    if shortest(first) == shortest(second):
        return True
    one, other = (parse(text).to_wkt("WKT1_ESRI") for text in (first, second))
    return parse(one) == parse(other)


def shortest(text: str) -> str:
    """Its code, if it has one."""
    code = parse(text).to_authority()
    return ":".join(code) if code else text


def name(text: str) -> str:
    return text if len(text) < 20 else parse(text).name.replace("unknown", "a CRS without a name")


def length_unit(text: str) -> str:
    """As UDUNITS spells it."""
    return short_unit(parse(text).axis_info[0].unit_name).replace(" ", "_")


def short_unit(unit: str) -> str:
    return next((short for short, spelled in LENGTHS.items() if re.fullmatch(spelled, unit, re.IGNORECASE)), unit)


def contradicts(text: str, unit: str) -> bool:
    """Whether a unit of length is known not to be that of a CRS. All feet count as one."""
    given, own = short_unit(unit), length_unit(text)
    return given in LENGTHS and given != ("ft" if "foot" in own else own)
