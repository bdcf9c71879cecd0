"""What people's names for columns and arrays, and their titles, say about the values."""

import re
from collections.abc import Sequence
from typing import Literal

from glunet.core.errors import InputError

Logarithm = Literal["ln", "log10", "log"]  # the last does not say its base

AFFIX = r"(?:utm|gk|map|grid|point|coords?|coordinates?|loc|location|pos|position|centre|center|m|ft)*"
# From the surest pair to the least sure.
AXES = [
    (re.compile(f"{AFFIX}(?:{x}){AFFIX}"), re.compile(f"{AFFIX}(?:{y}){AFFIX}"))
    for x, y in [
        ("x", "y"),
        ("east|eastings?|rechtswert|ostwert", "north|northings?|hochwert|nordwert"),
        ("xc", "yc"),
        ("e", "n"),
    ]
]
OTHER_COORDINATES = re.compile(f"{AFFIX}z{AFFIX}|[ij]|[ijk]index|layer|")
INDICES = {"col": "x", "column": "x", "row": "y"}
DEGREES = re.compile(r"lon|long|longitude|lat|latitude")
K = r"k[fhsx]?|kxx|k11|ksat|hk|perm(?:x|eability)?|(?:hydraulic|hyd)?cond(?:uctivity)?"
# The units of potassium and of electrical conductivity.
OF_WATER = re.compile(r"g/l\b|ppm|(meq|mol)/|(?<![a-z])[mµμud]?s/c?m\b", re.IGNORECASE)

BASE = r"log[ _]?(?:10|₁₀)|lg|ln|log"
LOGARITHM = re.compile(
    r"(?<![a-z])(?<!from )(log[ _]?(?:10|₁₀))(?!\d)"
    rf"|^\W*(ln|lg)(?![a-z])|^\W*({BASE})[\s_(\[-]*(?:{K}|hydraulic|t)(?![a-z])"
    rf"|[(\[]\s*({BASE})(?![a-z])|(?:_|[)\]]\s*)({BASE})$|(?<![a-z])(?<!from )ln\s*\("
    r"|(?<![a-z])(log)(?:2\b|arithm|[ -]transformed)|natural (log)",
    re.IGNORECASE,
)
NEGATED = re.compile(rf"[-−][\s(]*({BASE})", re.IGNORECASE)
STATISTIC = re.compile(r"\b(mean|var|variance|std|sigma)\b.*\b\d", re.IGNORECASE)  # as in "ln K has variance 1"

POWER = r"(10\s*(\^|\*\*)|10[-−⁻²³⁴-⁹]|1(\.0*)?e[-+]?\d)"
NO_DATA = "no[ _]?data(_value)?|null|missing([ _]values?)?|fill[ _]?value"
CHANGE = re.compile(
    rf"(factor|mult(iplier)?|^\W*scal(e|ing)|offset|units of|{NO_DATA})[\s=:,;]*[-+]?\.?\d(?!:)|\d\s*=\s*({NO_DATA})"
    rf"|(multipl(y|ied)|divided?|scaled?) by|((?<![a-z\d])x|[×*(\[]|\bin)\s*{POWER}|\b(k|values)\s+[x×*]\s*\d",
    re.IGNORECASE,
)
# In a name, unlike a title, such a number can be nothing but a scale, or a range of depths.
SCALE = re.compile(rf"[\s·](?!10-\d\d+\s*(c?m|ft)\b(?!/)){POWER}|[\s(\[]e[-+]\d|[\s(\[][x×*·]\s*10", re.IGNORECASE)


def bare(name: str) -> str:
    """A name without its case, unit or punctuation: "K (m/s)" is "k"."""
    return re.sub(r"[\W_]", "", re.split(r"[(\[]| unit1 scale1", name)[0].lower())  # Petrel writes the last


def axes(names: Sequence[str]) -> tuple[int, int] | None:
    """The places of x and y among the names of columns."""
    plain = list(map(bare, names))
    if len(plain) > 13 and max(map(len, plain)) == 1:  # a spreadsheet's A, B, C, …
        return None
    for patterns in AXES:
        xs, ys = ([i for i, name in enumerate(plain) if pattern.fullmatch(name)] for pattern in patterns)
        if xs and ys:
            xs, ys = ([i for i in found if len(plain[i]) == 1] or found for found in (xs, ys))
            if len(xs + ys) > 2:
                raise InputError(f"{', '.join(names[i] for i in xs + ys)} all name x or y. Rename all but two.")
            return xs[0], ys[0]
    return None


def with_indices_as_axes(names: Sequence[str]) -> list[str]:
    """`row` and `col` under the names y and x."""
    return [INDICES.get(bare(name), name) for name in names]


def axis(name: str) -> str | None:
    """Whether a name, taken alone, is that of "x" or of "y"."""
    for x, y in AXES[:-1]:
        if x.fullmatch(bare(name)) or y.fullmatch(bare(name)):
            return "x" if x.fullmatch(bare(name)) else "y"
    return None


def is_coordinate(name: str) -> bool:
    """An index counts as one, also where it has no name."""
    return bool(axis(name) or OTHER_COORDINATES.fullmatch(bare(name)) or DEGREES.fullmatch(bare(name)))


def in_degrees(names: Sequence[str]) -> bool:
    return sum(bool(DEGREES.fullmatch(bare(name))) for name in names) > 1


def is_conductivity(name: str) -> bool:
    """Or its logarithm. A unit may follow after an underscore, as in K_m_per_day."""
    inside = re.sub(rf"^\W*(?:{BASE})[\s_(\[-]*", "", name.lower())
    with_unit = rf"(?:{K})[\s_,]+(in )?({BASE}|c?m[ds2]?|ft|darcy)(?![a-z])"
    return bool(re.fullmatch(K, bare(inside)) or re.match(with_unit, inside)) and not OF_WATER.search(name)


def numbered(names: Sequence[str]) -> bool:
    """Whether the names differ only in their numbers, as real_1 and real_2 do."""
    return len({re.sub(r"\d[eE][-+]?\d|[-+\d.,]", "", name) for name in names}) == 1


def logarithm(name: str) -> Logarithm | None:
    """Which logarithm of K a name stands for. One that gives a power of ten as the unit is refused."""
    if CHANGE.search(name) or SCALE.search(name) or NEGATED.match(name):
        raise InputError(f"{name[:60]!r} may scale the values, and is not understood. Save K itself, and rename it.")
    return _logarithm_in(name)


def _logarithm_in(text: str) -> Logarithm | None:
    if not (match := LOGARITHM.search(text)):
        return None
    word = match[match.lastindex or 0].lower()
    # A logarithm that is only mentioned, as in "exp of ln(K)", is a reason to ask.
    return "ln" if word == "ln" else "log" if word == "log" or word.endswith("(") else "log10"


def heed_titles(titles: Sequence[tuple[int, str]]) -> Logarithm | None:
    """Refuse a title or comment that may change the values. One that speaks of ln K leaves it to --log to say so."""
    stated: Logarithm | None = None
    for line, text in titles:
        title = text.strip()[:1000]
        of_logarithm = None if STATISTIC.search(title) else _logarithm_in(title)
        if CHANGE.search(title) or NEGATED.match(title) or of_logarithm == "log10":
            raise InputError(
                f"line {line}: {title[:60]!r} may change the values, and is not understood. "
                "Apply it and delete the line, or only delete it if it changes nothing."
            )
        stated = "log" if of_logarithm else stated
    return stated
