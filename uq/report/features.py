"""What a site's maps show besides their colours: its features, each with a symbol and a name."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import shapely
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch, PathPatch
from matplotlib.path import Path
from shapely.affinity import translate

from glunet.core.conditions import Drain, FixedHead, Packages, River, Side
from glunet.core.conditions.values import ends
from glunet.core.grid import SIDES, Point
from glunet.core.problem import Problem
from glunet.io.zones import covered
from glunet.uq.report.labels import NORMAL, SMALL, Labels, plain

FEW = 20  # the most of one kind that a large panel labels


@dataclass(frozen=True)
class Marks:
    """In map coordinates: the point of each question by its name, and rows of x, y and a measured K."""

    points: Mapping[str, Point]
    measurements: np.ndarray


class Symbol(NamedTuple):
    colour: str
    marker: str = ""
    size: float = 2.2  # of the marker, or else the width of the line
    dashes: Any = "-"


# In the order in which they are named. Earlier ones are drawn on top.
SYMBOLS = {
    "pumping well": Symbol("#c1121f", "v", 9),
    "injecting well": Symbol("#1446a0", "^", 9),
    "idle well": Symbol("#444444", "s", 6.5),
    "question": Symbol("#7b1fa2", "o", 13),
    "river": Symbol("#1273c4"),
    "drain": Symbol("#8a4b14", dashes=(0, (3, 1.2))),
    "fixed head": Symbol("#00798c"),
    "general head": Symbol("#2e7d32"),
    "side at a fixed head": Symbol("#0b2a55", size=4),
    "leaky side": Symbol("#2e7d32", size=4, dashes=(0, (2, 0.8))),
    "side with a given flux": Symbol("#b85c00", size=4, dashes=(0, (0.8, 0.6))),
    "measured K": Symbol("#222222", "D", 5),
}
PACKAGES = {"RIV": "river", "DRN": "drain", "CHD": "fixed head", "GHB": "general head"}


@dataclass(frozen=True)
class Feature:
    kind: str
    label: str  # as Matplotlib takes it, and empty for none
    shape: shapely.Geometry  # on the map


def of(problem: Problem, marks: Marks) -> dict[str, list[Feature]]:
    """By kind, and in the order of their claim to a label."""
    kinds = defaultdict(list)
    for feature in *_wells(problem, marks), *_waters(problem), *_sides(problem), *_marked(marks):
        kinds[feature.kind].append(feature)
    return {kind: kinds[kind] for kind in SYMBOLS if kind in kinds}


def _wells(problem: Problem, marks: Marks) -> list[Feature]:
    """First those that a question is about, and then the strongest."""
    wells, asked = [], shapely.MultiPoint(list(marks.points.values()))
    for well, name in sorted(zip(problem.wells, problem.well_names, strict=True), key=lambda pair: -abs(pair[0].rate)):
        kind = "pumping" if well.rate < 0 else "injecting" if well.rate > 0 else "idle"
        shape = shapely.Point(well.bore[0]) if well.bore else shapely.box(well.x[0], well.y[0], well.x[1], well.y[1])
        wells.append(Feature(f"{kind} well", plain(name), translate(shape, *problem.grid.origin)))
    return sorted(wells, key=lambda well: not well.shape.dwithin(asked, min(problem.grid.spacing) / 2))


def _waters(problem: Problem) -> Iterator[Feature]:
    grid = problem.grid
    for each in problem.conditions:
        if isinstance(each, River | Drain):
            path = shapely.MultiLineString([part.array for part in each.parts])
            inside = translate(path & shapely.box(0, 0, *grid.size), *grid.origin)
            yield Feature("river" if isinstance(each, River) else "drain", plain(each.name), inside)
        elif isinstance(each, FixedHead):
            yield Feature("fixed head", plain(each.name), covered(each.cells.on(grid) > 0, grid))
        elif isinstance(each, Packages):
            own = replace(grid, cells=each.cells)
            for feature in each.features:
                cells = np.zeros(own.cell_shape, bool)
                cells[feature.rows.array.astype(int), feature.columns.array.astype(int)] = True
                yield Feature(PACKAGES[feature.package], plain(feature.name), covered(cells, own))


def _sides(problem: Problem) -> Iterator[Feature]:
    """Each is drawn only where the aquifer reaches it."""
    grid = problem.grid
    for side in problem.sides:
        across, end = divmod(SIDES.index(side.side), 2)
        active = problem.arrays.active.take(-end, axis=1 - across)
        changes = np.flatnonzero(np.diff(active, prepend=False, append=False)).reshape(-1, 2)
        stretches = np.full((len(changes), 2, 2), grid.span(across)[end])
        stretches[..., 1 - across] = grid.origin[1 - across] + changes * grid.spacing[1 - across]
        kind, value = _condition(side)
        yield Feature(kind, f"{side.side}: {value}", shapely.MultiLineString(list(stretches)))


def _condition(side: Side) -> tuple[str, str]:
    if side.pressure is None:
        return "side with a given flux", f"{'inflow' if side.flux > 0 else 'outflow'} {abs(side.flux):g}"
    heads = " to ".join(f"{head:g}" for head in dict.fromkeys(ends(side.pressure)))
    return "side at a fixed head" if side.fixed else "leaky side", heads


def _marked(marks: Marks) -> Iterator[Feature]:
    names_at = defaultdict(list)
    for name, (x, y) in marks.points.items():
        names_at[x, y].append(plain(name))
    for point, names in names_at.items():
        listed = names if len(names) <= 5 else [*names[:4], f"and {len(names) - 4} more"]
        yield Feature("question", ",\n".join(listed), shapely.Point(point))
    for x, y, K in marks.measurements:
        label = f"{float(f'{K:.3g}'):g}" if len(marks.measurements) <= FEW else ""
        yield Feature("measured K", label, shapely.Point(x, y))


def draw(ax: Axes, kinds: Mapping[str, Sequence[Feature]], labels: Labels) -> dict[str, Artist]:
    """Their symbols, and the legend's entries for those."""
    legend: dict[str, Artist] = {}
    for rank, (kind, features) in enumerate(kinds.items()):
        (colour, marker, size, dashes), zorder = SYMBOLS[kind], 6 - rank / len(kinds)
        shapes = shapely.get_parts([feature.shape for feature in features])
        lines, areas = (shapes[shapely.get_dimensions(shapes) == n] for n in (1, 2))
        labels.shun([*lines, *areas])
        if len(areas):
            fill: dict[str, Any] = {"facecolor": (colour, 0 if marker else 0.3), "edgecolor": colour}
            fill["hatch"] = None if marker else "////"  # or a lake would pass for a colour of the heads
            ax.add_artist(PathPatch(path_of(areas), zorder=2.5, **fill))
            legend[kind] = Patch(**fill)
        if len(lines):
            stroke: dict[str, Any] = {"color": colour, "linewidth": size, "linestyle": dashes}
            ax.add_artist(PathPatch(path_of(lines), fill=False, joinstyle="round", zorder=3, **stroke))
            legend[kind] = Line2D([], [], **stroke)
        if marker:
            points = shapely.get_coordinates(shapely.centroid(shapes))
            size *= np.clip((2 * FEW / len(points)) ** 0.25, 0.45, 1)  # a crowd would hide the map
            style: dict[str, Any] = {
                "mfc": colour,
                "mec": "white",
                "mew": size / 12,
                "alpha": 0.4 if len(points) > 1000 else 1,
            }
            if kind == "question":  # a ring, which leaves a well in view
                style = {"mfc": "none", "mec": colour, "mew": 1.6}
            (legend[kind],) = ax.plot(*points.T, linestyle="", marker=marker, markersize=size, zorder=zorder, **style)
            if len(points) <= 4 * FEW:  # or else no label would find a place
                labels.avoid(points, 0.65 * size)
    return legend


def name(ax: Axes, kinds: Mapping[str, Sequence[Feature]], labels: Labels) -> None:
    """The first few of each kind that are in view."""
    view, large = shapely.box(*ax.viewLim.extents), max(ax.bbox.size) > 600
    for kind, features in kinds.items():
        colour, marker, *_ = SYMBOLS[kind]
        size = NORMAL if large and kind != "measured K" and len(features) <= FEW else SMALL
        style = {"color": colour, "fontsize": size, "fontstyle": "normal" if marker else "italic"}
        seen = [(each.label, (each.shape.centroid if marker else each.shape) & view) for each in features if each.label]
        for label, shape in [(label, shape) for label, shape in seen if shape][: FEW if large else FEW // 2]:
            labels.beside(label, _anchors(shape), **style)


def _anchors(shape: shapely.Geometry) -> np.ndarray:
    """Points of a shape that its label may stand by, best first."""
    part = max(shapely.get_parts(shape), key=lambda each: each.length)
    if isinstance(part, shapely.LineString):
        return shapely.get_coordinates(shapely.line_interpolate_point(part, [0.5, 0.3, 0.7, 0.15], normalized=True))
    return shapely.get_coordinates(part.representative_point())


def path_of(shapes: Any) -> Path:
    """Of lines or polygons, with their holes."""
    parts = shapely.get_parts(shapes)
    rings = [Path(shapely.get_coordinates(ring), closed=True) for ring in shapely.get_rings(parts)]
    lines = [Path(shapely.get_coordinates(line)) for line in parts if isinstance(line, shapely.LineString)]
    return Path.make_compound_path(*rings, *lines)
