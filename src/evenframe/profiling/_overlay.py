"""The pygame overlay: a graph of frame times, and the costliest work of the last second."""

from __future__ import annotations

import functools
import os
from itertools import islice

from evenframe import Loop
from evenframe import _checks as checks
from evenframe._extras import needs_extra
from evenframe._time.exact import NS
from evenframe.profiling._history import FrameHistory
from evenframe.profiling._hitches import Hitch
from evenframe.profiling._records import PRESENTING, WAITING, FrameRecord, Part
from evenframe.profiling._text import escaped, shown

with needs_extra("pygame"):
    import pygame

Colour = tuple[int, int, int]
_BACK, _FLOOR, _TEXT, _DIM = (20, 22, 28), (32, 35, 44), (232, 234, 240), (150, 156, 170)
_TICKS, _DRAWING, _JOBS, _IDLE = (86, 170, 240), (240, 190, 80), (90, 200, 150), (62, 67, 82)
_LATE = (255, 100, 100)
_COLOURS = {
    **dict.fromkeys(
        ("task", "script", "state", "tasks", "tick", "body", "delivery", "group"), _TICKS
    ),
    **dict.fromkeys(("job", "share"), _JOBS),
    "drawing": _DRAWING,
}

_PAD, _LINE, _BAR, _ROWS = 8, 17, 2, 5
_GRAPH = pygame.Rect(_PAD, _PAD + _LINE + 2, 280, 64)
_SIZE = (_GRAPH.right + _PAD, _GRAPH.bottom + 4 + (_ROWS + 3) * _LINE + _PAD // 2)
_WORDS_EVERY_NS = NS // 4  # numbers that change faster cannot be read
_WIDE_FONTS = "notosanscjkkr,notosanskr,malgungothic,applesdgothicneo,nanumgothic,arialunicodems"


def check(surface: object, position: object) -> tuple[int, int]:
    """Refuse a wrong surface or position, and return the position in pixels."""
    if not isinstance(surface, pygame.Surface):
        raise TypeError(checks.complaint("surface", surface, "a pygame.Surface"))
    if not isinstance(position, tuple | list | pygame.Vector2) or len(position) != 2:
        raise TypeError(checks.complaint("position", position, "a pair such as (8, 8)"))
    x, y = (v if type(v) is int else round(checks.number("position", v)) for v in position)
    return max(-(2**30), min(x, 2**30)), max(-(2**30), min(y, 2**30))


class Panel:
    """Keeps its picture, so that most frames cost one new bar and one blit."""

    def __init__(self, loop: Loop, history: FrameHistory) -> None:
        self._loop, self._history = loop, history
        self._picture = pygame.Surface(_SIZE)
        self._graph = self._picture.subsurface(_GRAPH)
        self._worded_ns: int | None = None
        self._drawn = 0  # the number of the newest frame in the graph
        self._top_ns = NS // 30
        self._fonts: dict[bool, pygame.font.Font] = {}

    def draw(self, surface: pygame.Surface, at: tuple[int, int], last: Hitch | None) -> pygame.Rect:
        """Bring the picture up to date, and show it."""
        frames = self._history.frames
        end_ns = frames[-1][0].report.end_ns if frames else 0
        if self._worded_ns is None or abs(end_ns - self._worded_ns) >= _WORDS_EVERY_NS:
            self._worded_ns = end_ns if frames else None
            try:
                self._write(end_ns, last)
            finally:
                self._fonts.clear()  # one that outlived pygame.quit() could crash the game
        new = frames[-1][0].report.number - self._drawn if frames else 0
        if new:
            self._add_bars(min(new, len(frames), _GRAPH.width // _BAR))
            self._drawn += new
        return surface.blit(self._picture, at)

    def _add_bars(self, count: int) -> None:
        graph, (width, height) = self._graph, _GRAPH.size
        graph.scroll(-count * _BAR, 0)
        graph.fill(_FLOOR, (width - count * _BAR, 0, count * _BAR, height))
        for age, (record, hitch) in enumerate(islice(reversed(self._history.frames), count), 1):
            report, x = record.report, width - age * _BAR
            work_ns = max(
                report.tick_ns, report.finish_ns - report.start_ns - report.hidden_wait_ns
            )
            for colour, ns in (
                (_IDLE if hitch is None else _LATE, record.length_ns),
                (_JOBS, work_ns + report.job_ns),
                (_DRAWING, work_ns),
                (_TICKS, report.tick_ns),
            ):
                tall = min(height, ns * height // self._top_ns)
                graph.fill(colour, (x, height - tall, _BAR, tall))
            if hitch is not None:
                graph.fill(_LATE, (x, 0, _BAR, 6))

    def _write(self, end_ns: int, last: Hitch | None) -> None:
        records: list[FrameRecord] = []
        for record, _ in islice(reversed(self._history.frames), 240):
            if end_ns - record.report.end_ns >= NS:
                break
            records.append(record)
        picture, stats = self._picture, self._loop.stats()
        lengths = sorted(record.length_ns for record in records) or [0]
        top_ns = max(2 * lengths[len(lengths) // 2], 1_000_000)
        if not 0.8 < top_ns / self._top_ns < 1.25 or not self._drawn:
            self._top_ns, self._drawn = top_ns, 0
            picture.fill(_BACK)
            self._graph.fill(_FLOOR)
        picture.fill(_BACK, (0, 0, _SIZE[0], _GRAPH.top))
        picture.fill(_BACK, (0, _GRAPH.bottom, *_SIZE))
        head = f"{stats.fps:.0f} fps   speed {stats.game_speed:.2f}"
        self._row(_PAD, head, f"worst {lengths[-1] / 1e6:.1f} ms", _TEXT)
        y, x = _GRAPH.bottom + 4, _PAD
        self._row(y, "", f"top {self._top_ns / 1e6:.0f} ms", _DIM)
        for word, colour in (("ticks", _TICKS), ("drawing", _DRAWING), ("jobs", _JOBS)):
            x = picture.blit(self._words(word, colour), (x, y)).right + 10
        for row, ((kind, name, _), ns) in enumerate(_costliest(records), 1):
            cost = f"{ns / len(records) / 1e6:.2f} ms"
            self._row(y + row * _LINE, name, cost, _COLOURS.get(kind, _TEXT))
        y += (_ROWS + 1) * _LINE
        jobs = self._loop.jobs
        oldest = jobs.oldest
        age = "" if oldest is None else f"oldest {oldest.age:,} ticks"
        self._row(y, f"jobs waiting: {jobs.pending:,}", age, _DIM)
        if last is None:
            self._row(y + _LINE, "no hitch", "", _DIM)
        else:
            ago_ns = end_ns - last._end_ns
            when = f"{last.seconds * 1000:.0f} ms, {ago_ns // NS} s ago"
            who = f"{os.path.basename(last.file)}:{last.line}" if last.file else last.culprit
            who = "the system" if last.cause == "system" else who
            self._row(y + _LINE, f"hitch: {who}", when, _LATE if ago_ns < 5 * NS else _DIM)

    def _row(self, y: int, left: str, right: str, colour: Colour) -> None:
        figure = self._words(right, colour)
        room = _GRAPH.width - figure.get_width()
        self._picture.blit(figure, (_PAD + room, y))
        self._picture.blit(self._words(left, colour), (_PAD, y), (0, 0, room - 8, _LINE))

    def _words(self, text: str, colour: Colour) -> pygame.Surface:
        text = shown(text)
        font = self._font(wide=False)
        if any(_lacks(font, character) for character in text):
            font = self._font(wide=True)
            text = "".join(escaped(c) if _lacks(font, c) else c for c in text)
        return font.render(text or " ", True, colour, _BACK)

    def _font(self, *, wide: bool) -> pygame.font.Font:
        """pygame's own font has no Korean, Chinese or Japanese, so those need a system font."""
        if wide not in self._fonts:
            pygame.font.init()
            path = _wide_font() if wide else None
            self._fonts[wide] = pygame.font.Font(path, 12 if path else 19)
        return self._fonts[wide]


@functools.cache
def _wide_font() -> str | None:
    return pygame.font.match_font(_WIDE_FONTS)


def _lacks(font: pygame.font.Font, character: str) -> bool:
    """Whether a character would be drawn as the box that stands for every unknown one."""
    if character.isascii():
        return False
    try:
        one, unknown = (font.render(f" {c}", False, _TEXT) for c in (character, "\uffff"))
    except (UnicodeError, pygame.error):
        return True
    return pygame.image.tobytes(one, "RGBA") == pygame.image.tobytes(unknown, "RGBA")


def _costliest(records: list[FrameRecord]) -> list[tuple[Part, int]]:
    totals: dict[Part, int] = {}
    for record in records:
        for part, ns in record.own_ns.items():
            totals[part] = totals.get(part, 0) + ns
    totals.pop(WAITING, None)
    if PRESENTING in totals:
        totals[PRESENTING] -= sum(record.report.blocked_ns for record in records)
    return sorted((pair for pair in totals.items() if pair[1] > 0), key=lambda pair: -pair[1])[
        :_ROWS
    ]
