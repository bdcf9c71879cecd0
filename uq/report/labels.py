"""Text in figures: users' words as plain text, and labels on a map that keep clear of one another."""

import textwrap
import warnings
from typing import Any

import numpy as np
import shapely
from matplotlib.axes import Axes
from matplotlib.patheffects import withStroke
from matplotlib.text import Text

# A letter that the font lacks is drawn as a box. The page's own text has it, and a terminal needs no warning for each.
warnings.filterwarnings("ignore", r"Glyph \d+ .* missing from font")

SMALL, NORMAL = 8.5, 10  # points; the first is 11.8 pixels on a page
HALO = [withStroke(linewidth=2.5, foreground="white", alpha=0.85)]
# Where a label may lie from its point, best first: the direction, and the distance in pixels.
DIRECTIONS = np.array([(1, 0), (-1, 0), (0, 1), (0, -1), (1, 1), (-1, 1), (1, -1), (-1, -1)])
DISTANCES = np.array([12, 24, 42, 66])


def plain(text: str, width: int = 26, lines: int = 2) -> str:
    """What Matplotlib shows as it is written, on a few lines. One that is too long loses its middle."""
    wrapped = textwrap.wrap(text, width)
    if len(wrapped) > lines:
        wrapped[lines - 1 :] = ["…" + " ".join(text.split())[1 - width :]]
    return "\n".join(wrapped).replace("$", r"\$")


def with_unit(words: str, unit: str | None) -> str:
    return f"{words} ({plain(unit, lines=1)})" if unit else words


class Labels:
    """Those of a panel whose limits are set. Each takes the best free place, and is left out if there is none."""

    def __init__(self, ax: Axes) -> None:
        self.ax = ax
        self.taken = np.empty((0, 2, 2))  # boxes in pixels, each as its lower left and upper right corner
        self.lines: list[shapely.Geometry] = []  # in pixels

    def avoid(self, points: np.ndarray, radius: float) -> None:
        """Keep later labels off markers of a radius in pixels."""
        centres = self.ax.transData.transform(np.reshape(points, (-1, 2)))
        self.taken = np.concatenate([self.taken, np.stack([centres - radius, centres + radius], axis=1)])

    def shun(self, shapes: Any) -> None:
        """Keep later labels off lines and the edges of areas, where there is a place nearly as good."""
        for part in shapely.get_parts(shapely.transform(shapes, self.ax.transData.transform)):
            self.lines.append(part.boundary if part.area else part)
        shapely.prepare(self.lines)

    def beside(self, words: str, points: np.ndarray, **style: Any) -> None:
        """Near one of the points, with a line to it if the label is not next to it."""
        pixels, text = self.ax.transData.transform(points), self._text(words, **style)
        size = np.array(text.get_window_extent().size)
        step, point, way = np.indices((len(DISTANCES), len(pixels), len(DIRECTIONS))).reshape(3, -1)
        ends = pixels[point] + (DISTANCES[step] / np.hypot(*DIRECTIONS[way].T))[:, None] * DIRECTIONS[way]
        centres = ends + DIRECTIONS[way] * size / 2
        boxes = shapely.box(*(centres - size / 2).T, *(centres + size / 2).T)
        crossing = shapely.intersects(np.array(self.lines, object)[:, None], boxes).any(axis=0)
        leads = np.linspace(ends, pixels[point], 5)[:3, :, None]  # one across a marker would seem to be that one's
        blocked = ((leads > self.taken[:, 0]) & (leads < self.taken[:, 1])).all(axis=3).any(axis=(0, 2))
        for best in np.argsort(step + 2.5 * crossing + 4 * (blocked & (step > 0)), kind="stable"):
            if self._put(text, centres[best], size):
                if step[best]:
                    self._lead(pixels[point[best]], ends[best], text)
                return
        text.remove()

    def along(self, words: str, line: np.ndarray, **style: Any) -> None:
        """On a contour, near its middle, if it is long enough to hold the label."""
        pixels = self.ax.transData.transform(line)
        reach = np.append(0, np.hypot(*np.diff(pixels, axis=0).T).cumsum())
        text = self._text(words, **style)
        half = text.get_window_extent().width / 2
        for share in (0.5, 0.35, 0.65, 0.2, 0.8) if reach[-1] > 8 * half else ():
            stops = share * reach[-1] + np.array([-half, 0, half])
            before, centre, after = np.transpose([np.interp(stops, reach, values) for values in pixels.T])
            dx, dy = after - before
            text.set_rotation((np.degrees(np.arctan2(dy, dx)) + 90) % 180 - 90)
            if self._put(text, centre, np.array(text.get_window_extent().size)):
                return
        text.remove()

    def _text(self, words: str, **style: Any) -> Text:
        return self.ax.text(0, 0, words, ha="center", va="center", path_effects=HALO, zorder=9, **style)

    def _put(self, text: Text, centre: np.ndarray, size: np.ndarray) -> bool:
        low, high = centre - size / 2 - 1.5, centre + size / 2 + 1.5
        if (low < self.ax.bbox.min).any() or (high > self.ax.bbox.max).any():
            return False
        if ((low < self.taken[:, 1]) & (high > self.taken[:, 0])).all(axis=1).any():
            return False
        self.taken = np.concatenate([self.taken, [[low, high]]])
        text.set_position(tuple(self.ax.transData.inverted().transform(centre)))
        return True

    def _lead(self, start: np.ndarray, end: np.ndarray, text: Text) -> None:
        line = self.ax.transData.inverted().transform(np.linspace(start, end, 12))
        self.ax.plot(*line[[0, -1]].T, color=text.get_color(), linewidth=0.7, zorder=4)
        self.avoid(line, 1)
