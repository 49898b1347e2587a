import math

import pytest

from evenframe import Loop
from evenframe.profiling import Profiler, draw_overlay
from evenframe.testing import FakeClock

pygame = pytest.importorskip("pygame")

from evenframe.profiling import _overlay  # noqa: E402


@pytest.fixture
def written(monkeypatch):
    rows, row = [], _overlay.Panel._row

    def note(self, y, left, right, colour):
        rows.append((left, right))
        row(self, y, left, right, colour)

    monkeypatch.setattr(_overlay.Panel, "_row", note)
    return rows


def make(name="think"):
    loop = Loop(50, max_fps=50, clock=FakeClock())
    loop.schedule.every(lambda dt: loop.clock.advance(seconds=0.005), name=name)
    return loop, pygame.Surface((400, 300))


def play(loop, surface, frames, slow=0):
    for frame in loop:
        list(frame.ticks())
        loop.clock.advance(seconds=0.05 if frame.number == slow else 0.0025)
        rect = draw_overlay(loop, surface, (0, 0))
        if frame.number >= frames:
            loop.stop()
    return rect


def bar(surface, age):
    x, graph = _overlay._GRAPH.right - age * _overlay._BAR, _overlay._GRAPH
    return [tuple(surface.get_at((x, y)))[:3] for y in range(graph.top, graph.bottom)]


def test_one_line_draws_the_graph_and_the_costliest_work(written):
    loop, surface = make()
    rect = play(loop, surface, 70)
    assert rect.topleft == (0, 0)
    assert surface.get_at(rect.bottomright)[:3] == (0, 0, 0)
    assert written[-6:] == [
        ("50 fps   speed 1.00", "worst 20.0 ms"), ("", "top 40 ms"), ("think", "5.00 ms"),
        ("drawing", "2.50 ms"), ("jobs waiting: 0", ""), ("no hitch", ""),
    ]  # fmt: skip
    colours = (_overlay._FLOOR, _overlay._IDLE, _overlay._DRAWING, _overlay._TICKS)
    assert [bar(surface, 1).count(colour) for colour in colours] == [32, 20, 4, 8]
    assert len(loop._sim.hooks.observers) == 1


def test_it_shows_the_running_profiler_and_marks_its_hitch(written):
    loop, surface = make()
    with Profiler(loop):
        play(loop, surface, 40, slow=20)
    assert loop._sim.hooks.observers == ()
    assert [age for age in range(1, 141) if bar(surface, age)[0] == _overlay._LATE] == [20]
    assert written[-1] == ("hitch: drawing", "55 ms, 0 s ago")


@pytest.mark.slow(but_the_first=True)
@pytest.mark.parametrize(
    "name", ["\0", "\ud800", "길찾기 😀", "\u0301", "a\nb", "x" * 100_000], ids=range(6)
)
def test_any_name_is_drawn_inside_its_row(name):
    pictures = []
    for loop, surface in (make(name), make(" ")):
        play(loop, surface, 20)
        pictures.append(surface)
    same = pygame.mask.from_threshold(pictures[0], 0, (1, 1, 1, 255), pictures[1])
    same.invert()
    first, *rest = same.get_bounding_rects()
    changed = first.unionall(rest)
    assert changed.height <= _overlay._LINE
    assert changed.right < _overlay._GRAPH.right - 40


def test_letters_that_no_font_has_are_escaped_and_not_drawn_as_boxes(monkeypatch):
    monkeypatch.setattr(pygame.font, "match_font", lambda names: None)
    panel = _overlay.Panel(None, None)
    one, other = (panel._words(text, (255, 255, 255)) for text in ("é길", "é\\uae38"))
    assert pygame.image.tobytes(one, "RGB") == pygame.image.tobytes(other, "RGB")


def test_it_outlives_pygame_being_restarted(written):
    loop, surface = make()
    play(loop, surface, 2)
    pygame.font.quit()
    written.clear()
    play(loop, surface, 30)
    assert written[-1] == ("no hitch", "")


@pytest.mark.parametrize("position", [0, "ab", (1,), (math.nan, 0), (True, 0), (0, math.inf)])
def test_bad_arguments_start_no_profiler(position):
    loop, surface = make()
    with pytest.raises((TypeError, ValueError), match="position must be"):
        draw_overlay(loop, surface, position)
    with pytest.raises(TypeError, match="surface must be"):
        draw_overlay(loop, None)
    with pytest.raises(TypeError, match="loop must be"):
        draw_overlay(surface, loop)
    assert loop._sim.hooks.observers == ()
