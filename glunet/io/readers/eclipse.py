"""Eclipse decks and include files, through OPM's parser.

The parser applies no edit of an array without a whole deck, so a file that edits what we read is refused.
"""

import json
import math
import re
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from glunet.core.errors import InputError
from glunet.io.readers import deck, eclipse_grid, names
from glunet.io.readers.numerals import check_repeats
from glunet.io.readers.stack import Shape, Stack, arrange, choose, flat_shape, is_map, layout, option

Parts = dict[str, list[np.ndarray]]  # the values of each mention of a keyword

# For each keyword that edits arrays: which item of its records names the array that changes.
EDITS = {
    **dict.fromkeys(["ADD", "ADDREG", "EQUALS", "EQUALREG", "MULTIPLY", "MULTIREG", "OPERATE", "OPERATER"], 0),
    **dict.fromkeys(["COPYBOX", "MAXVALUE", "MINVALUE"], 0),
    **dict.fromkeys(["COPY", "COPYREG"], 1),
}
VOLUMES = "ACTNUM", "PORO", "NTG", "PORV", "MULTPV"  # a cell is inactive where one of these is 0
REFINEMENTS = "CARFIN", "RADFIN", "RADFIN4", "REFINE"  # the arrays that follow are a local grid's

# What the parser does not tell, or tells too late, is looked for in the text without its comments.
COMMENT = re.compile(r"--[^\n]*+")
UNREAD = re.compile(
    r"\n(?<!TITLE\n)[ \t]*+(PYINPUT|PYACTION|IMPORT|GDFILE|PATHS)\b", re.IGNORECASE
)  # code, and further files
REPEAT = re.compile(r"\*(?<=\d{4}\*)")  # of a thousand or more
DEFAULT = re.compile(r"\*(?![^\s,])")


def read(path: Path, shape: Shape | None, key: str | None, files: ExitStack) -> Stack:
    wanted, text = (key or "PERMX").upper(), deck.flatten(path)
    plain = COMMENT.sub("", text)
    _screen(plain)
    keywords = _parse(text)
    grid = _dimensions(keywords)
    if is_map() and not key:
        others = "DIMENS", "SPECGRID", "ACTNUM", *eclipse_grid.KEYWORDS
        wanted = choose({keyword.name: None for keyword in keywords if keyword.name not in others}, None, "keyword")
    if not any(keyword.name == wanted for keyword in keywords):
        _check_edits(keywords, wanted, {})
        if keywords:
            choose({keyword.name: None for keyword in keywords}, wanted, "keyword")
        raise InputError(f"there is no keyword {wanted}. Put it above the values, or name a plain list .txt.")

    parts, faults = _arrays(keywords, [wanted, *VOLUMES, *eclipse_grid.KEYWORDS], grid or shape)
    harmless = _harmless(parts, faults, keywords, math.prod(grid or shape or ())) - {wanted}
    arrays = {name: given[-1] for name, given in parts.items() if name not in harmless}
    needed = [name for name in (wanted, *VOLUMES) if name in arrays]
    for name in needed:
        if not arrays[name].all() and _has_defaults(plain, name):
            raise _edited("a default, N*,", name)
        if name in faults:
            raise _edited(faults[name], name)
    _check_edits(keywords, wanted, arrays)
    values = arrays[wanted]
    full = grid or flat_shape(len(values), shape)
    inactive = np.zeros(len(values), bool)
    for name in needed:
        if len(arrays[name]) != math.prod(full):
            raise InputError(
                f"{name} has {len(arrays[name]):,} values, but the grid {option(full)} has {math.prod(full):,} "
                "cells. Check that the file is complete, and has decimal points: a comma parts two values."
            )
        inactive |= (arrays[name] == 0) & (name != wanted)
    stack = arrange(np.ma.array(values, mask=inactive), shape, "cells", grid)

    edited = faults | {target: name for name, target, _ in _edits(keywords)}
    geometry = eclipse_grid.geometry(arrays, edited, (1, *full)[-3:], keywords)
    return replace(
        stack, geometry=replace(geometry, transposed=False if grid else None), logarithm=names.logarithm(wanted)
    )


def _screen(plain: str) -> None:
    if "\0" in plain:
        raise InputError("this is UTF-16 or binary data. Save the file as UTF-8 text.")
    if unread := UNREAD.search(plain):
        raise InputError(f"{unread[1].upper()} is not followed. Put the arrays in the deck, or INCLUDE them by path.")
    before_stars = (plain[max(0, star.start() - 18) : star.start()] for star in REPEAT.finditer(plain))
    check_repeats(sum(int(re.split(r"\D", text)[-1]) for text in before_stars))


def _has_defaults(plain: str, name: str) -> bool:
    """The parser gives 0 for a value that is left to its default."""
    records = re.finditer(rf"\n[ \t]*+{re.escape(name)}\b[^\n/]*+\n([^/]*+)", plain, re.IGNORECASE)
    return any(DEFAULT.search(record[1]) for record in records)


def _parse(text: str) -> list[Any]:
    """OPM's keywords, in order. One that OPM does not know is taken for an array, as Petrel exports a property."""
    try:
        from opm.io import action
        from opm.io.parser import ParseContext, Parser
    except ImportError:
        raise InputError("Eclipse files need OPM's parser, which runs only on Linux. Convert the file there.") from None
    parser, context, added = Parser(), ParseContext([("*", action.throw)]), set()
    while True:
        try:
            return list(parser.parse_string(text, context))
        except (RuntimeError, ValueError) as error:
            unknown = re.search(r"Unknown keyword: (\w+)", str(error))
            if not unknown or unknown[1] in added:
                # Its line numbers count those of the included files too, so they would mislead.
                cause = re.sub(r"In (file )?<memory string>.*|(detected )?in <memory string>.*", "", str(error))
                lines = [line.strip(" .")[:200] for line in cause.splitlines() if line.strip(" .")]
                raise InputError(
                    f"OPM's parser refuses it. {'. '.join(lines)}. Mend it; it may be truncated."
                ) from None
            added.add(unknown[1])
            parser.add_keyword(json.dumps({"name": unknown[1], "sections": ["GRID"], "data": {"value_type": "DOUBLE"}}))


def _dimensions(keywords: list[Any]) -> Shape | None:
    records = [(each.name, each[0]) for each in keywords if each.name in ("DIMENS", "SPECGRID")]
    stated = {tuple(_item(name, record, i) for i in (2, 1, 0)) for name, record in records}
    if len(stated) > 1:
        raise InputError("DIMENS and SPECGRID give different grids. Mend one.")
    for grid in stated:
        layout(grid)
    return stated.pop() if stated else None


def _arrays(keywords: list[Any], asked: list[str], grid: Shape | None) -> tuple[Parts, dict[str, str]]:
    """The arrays of these names, in the deck's units; and for each that is not plainly given, the cause."""
    arrays: Parts = {}
    faults: dict[str, str] = {}
    whole = [end for count in (1, *(grid or ()))[-3:][::-1] for end in (1, count)]
    part = ""  # the keyword that confines arrays to a part of the grid
    for keyword in keywords:
        name = keyword.name
        if name == "BOX":
            part = "" if str(keyword).split()[1:-1] == list(map(str, whole)) else name
        elif name in (*REFINEMENTS, "ENDBOX", "ENDFIN"):
            part = name if name in REFINEMENTS else ""
        elif name in asked:
            if part or name in arrays:
                faults[name] = part or f"a second {name}"
            arrays.setdefault(name, []).append(_numbers(keyword))
    return arrays, faults


def _harmless(parts: Parts, faults: dict[str, str], keywords: list[Any], cells: int) -> set[str]:
    """The pore volumes that are given, in whatever parts, and make no cell inactive."""
    positive = {name for name in parts.keys() & VOLUMES if all(map(np.all, parts[name]))}
    short = {name for name in positive if sum(map(len, parts[name])) < cells}
    if "PORO" in short and any(each.name == "BOX" for each in keywords):
        positive.remove("PORO")  # a cell that no box gives a porosity is inactive
    if "ACTNUM" in short and "ACTNUM" not in faults:
        positive.remove("ACTNUM")  # it is never filled in from the layer above, so it is truncated
    return positive


def _item(name: str, record: Any, place: int) -> Any:
    item = record[place]
    try:
        return item.get_int(0) if item.is_int() else item.get_str(0) if item.is_string() else item.get_raw(0)
    except ValueError:
        raise InputError(f"{name} lacks its item {item.name()}. Give it.") from None


def _numbers(keyword: Any) -> np.ndarray:
    for as_array in keyword.get_raw_array, keyword.get_int_array:  # to ask for its type would copy it
        with suppress(ValueError, RuntimeError):
            return as_array()
    raise InputError(f"{keyword.name} is not an array of numbers. Pick another keyword with --key.")


def _edits(keywords: list[Any]) -> list[tuple[str, str, Any]]:
    """The keyword, the array that changes and the record of each edit."""
    return [
        (keyword.name, _item(keyword.name, record, EDITS[keyword.name]).strip().upper(), record)
        for keyword in keywords
        if keyword.name in EDITS
        for record in keyword
    ]


def _check_edits(keywords: list[Any], wanted: str, arrays: dict[str, np.ndarray]) -> None:
    """An edit of a pore volume does no harm if it leaves the same cells active."""
    for name, target, record in _edits(keywords):
        keeps_zeros = name in ("MULTIPLY", "MAXVALUE") or (name in ("EQUALS", "MINVALUE") and target not in arrays)
        if target == wanted or (target in VOLUMES and not (keeps_zeros and _item(name, record, 1) > 0)):
            raise _edited(name, target)


def _edited(cause: str, array: str) -> InputError:
    return InputError(
        f"{cause} sets or changes {array}, and such edits are not applied. "
        f"Export the final {array} for the whole grid, or delete the edit."
    )
