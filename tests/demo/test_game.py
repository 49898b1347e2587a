import gc
from contextlib import contextmanager

import numpy as np
import pytest

from evenframe import Loop, replay, saving
from evenframe.testing import FakeClock

pygame = pytest.importorskip("pygame")

from evenframe.demo._camera import SCREEN, ZOOMS  # noqa: E402
from evenframe.demo._colony import Look, Order  # noqa: E402
from evenframe.demo._comparison import CARD, Comparison  # noqa: E402
from evenframe.demo._game import DemoGame  # noqa: E402
from evenframe.demo._movingai import TextFile  # noqa: E402
from evenframe.demo._recipe import Recipe  # noqa: E402
from evenframe.demo._timeline import BAR  # noqa: E402
from evenframe.demo._view import open_screen  # noqa: E402

ROWS = [b"." * 100 + b"@@TW" + b"." * 96] * 100
MAP = TextFile("a.map", b"type octile\nheight 100\nwidth 200\nmap\n" + b"\n".join(ROWS))


@pytest.fixture
def screen():
    with open_screen(headless=True) as screen:
        yield screen


@pytest.fixture
def game(screen):
    return DemoGame(screen, Recipe(agents=50, map=MAP), clock=FakeClock())


def key(code):
    return pygame.Event(pygame.KEYDOWN, key=code)


def run(game, frames, script=()):
    """Run with `(frame, event or function)` pairs, and return the report and the ticks' inputs."""
    inputs = []
    game.loop.schedule.every(lambda dt: inputs.extend(game.loop.tick.inputs))
    for frame, what in [*script, (frames, pygame.Event(pygame.QUIT))]:
        act = what if callable(what) else lambda dt, what=what: pygame.event.post(what)
        game.loop.frame_schedule.once(act, frames=frame)
    return game.run(), inputs


@pytest.mark.slow
def test_the_report_counts_frames_ticks_and_a_planted_hitch(game):
    def autosave(dt):
        game.loop.clock.advance(seconds=0.05)

    report, _ = run(game, 30, [(10, autosave)])
    assert (report["frames"], report["late_frames"], report["worst_frame_ms"]) == (30, 1, 50)
    assert (report["seconds"], report["ticks"], report["dropped_ticks"]) == (0.533, 15, 0)
    assert "autosave" in report["worst_hitch"]


@pytest.mark.slow
def test_n_compares_the_worst_frames_of_both_loops_but_not_those_of_a_pause(game, screen):
    def hitch(seconds):
        return lambda dt: game.loop.clock.advance(seconds=seconds)

    def look(dt):
        card = pygame.mask.from_threshold(screen.subsurface(CARD), "#ff9170", (4, 4, 4))
        seen.append((game.comparison.worst_ms(), card.count() > 0))

    seen = []
    even = [(5, hitch(0.025)), (9, look), (10, key(pygame.K_n))]
    usual = [*[(frame, hitch(0.02)) for frame in range(11, 16)], (17, hitch(0.09))]
    run(game, 25, [*even, *usual, (19, key(pygame.K_SPACE)), (21, hitch(0.5)), (24, look)])
    assert seen == [({False: 25}, False), ({False: 25, True: 90}, True)]


def test_a_slow_frame_leaves_the_comparison_and_the_frame_of_a_switch_never_enters(screen):
    comparison = Comparison()
    for naive, seconds in [(True, 0.04), (False, 0.3), (False, 0.05), *[(False, 0.017)] * 599]:
        comparison.count(naive, seconds)
    assert comparison.worst_ms() == {False: 50, True: 40}
    comparison.count(False, 0.017)
    assert comparison.worst_ms() == {False: 17, True: 40}


@pytest.mark.slow
def test_space_pauses_and_the_full_stop_steps(game):
    script = [(8, key(pygame.K_SPACE)), (12, key(pygame.K_PERIOD)), (15, key(pygame.K_PERIOD))]
    assert run(game, 30, script)[0]["ticks"] == 3 + 2


@pytest.mark.slow
@pytest.mark.parametrize(("code", "speed"), [(pygame.K_EQUALS, 8), (pygame.K_MINUS, 0.125)])
def test_speed_has_limits(game, code, speed):
    run(game, 3, [(1, key(code))] * 5)
    assert game.loop.speed == speed


@pytest.mark.slow
def test_a_click_and_the_camera_reach_the_colony_as_inputs_and_only_when_they_change(game):
    click = pygame.Event(pygame.MOUSEBUTTONDOWN, button=1, pos=(640 + 165, 360 - 20))
    drag = pygame.Event(pygame.MOUSEMOTION, buttons=(0, 0, 1), rel=(168, 8))
    _, inputs = run(game, 20, [(5, click), (8, drag), (12, key(pygame.K_x))])
    assert inputs == [Look(100, 50, 40), Order(110, 48), Look(89, 49, 40), Look(89, 49, 53)]


@pytest.mark.slow
def test_panning_while_paused_piles_up_no_inputs(game):
    drag = pygame.Event(pygame.MOUSEMOTION, buttons=(0, 0, 1), rel=(16, 0))
    pause = key(pygame.K_SPACE)
    _, inputs = run(game, 30, [(4, pause), *[(n, drag) for n in range(5, 20)], (22, pause)])
    assert len(inputs) == 3
    assert inputs[-1].x in (84, 85)


@pytest.mark.slow
def test_ctrl_c_gives_the_report_and_leaves_the_collector_as_it_was(game):
    def interrupt(dt):
        raise KeyboardInterrupt

    before = gc.get_threshold(), gc.get_freeze_count(), list(gc.callbacks)
    game.loop.schedule.once(interrupt, ticks=4)
    assert run(game, 100)[0]["frames"] == 8
    assert (gc.get_threshold(), gc.get_freeze_count(), gc.callbacks) == before


def test_zooming_keeps_the_point_under_the_mouse_and_panning_stops_at_the_edge(game):
    camera = game.view.camera
    held = camera.to_map(300 + 200j)
    camera.step_zoom(2, about=300 + 200j)
    assert camera.to_screen(held) == pytest.approx(300 + 200j, abs=1)
    camera.pan(10**6 + 10**6 * 1j)
    assert camera.to_map(complex(*SCREEN)) == 199.5 + 99.5j


@pytest.mark.slow
def test_an_agent_and_the_ground_are_drawn_where_they_are_at_every_zoom(screen):
    scenario = TextFile("a.scen", b"version 1\n0 a.map 200 100 96 52 0 0 1")
    game = DemoGame(screen, Recipe(agents=1, map=MAP, scenario=scenario))
    camera = game.view.camera
    for camera.zoom in ZOOMS:
        game.view.draw(game.colony, 1.0)
        red, green, blue = pygame.surfarray.array3d(screen)[400:900, 250:550].astype(int).T
        y, x = np.nonzero((abs(red - 0x8D) < 20) & (abs(green - 0x4F) < 20) & (blue > 190))
        drawn = camera.to_map(complex(400 + x.mean(), 250 + y.mean()))
        assert abs(drawn - (96 + 52j)) < 0.8 + 1 / camera.zoom
        water = camera.to_screen(103 + 50j)
        colour = screen.get_at((int(water.real), int(water.imag)))
        assert colour.b > colour.g > colour.r


def said(game):
    """Return a list that gets each line which the game shows."""
    lines, say = [], game.view.hud.say
    game.view.hud.say = lambda text: (lines.append(text), say(text))
    return lines


def frames(game, count, *events):
    """Play some frames of one tick each, after some events. Return where the agents then are."""
    for event in events:
        pygame.event.post(event)
    for _ in range(count):
        game.loop.clock.advance(seconds=1 / 30)
        frame = game.loop.advance(seconds=1 / 30)
        game.play(frame)
        frame.finish()
    return game.loop.tick_count, game.colony.walkers.position.tobytes()


def slow_searches(screen, path, map=MAP, **options):
    """A game in which some search is always half done."""
    scenario = TextFile("a.scen", b"version 1\n" + b"0 a.map 200 100 0 0 99 60 1\n" * 9)
    recipe = Recipe(agents=50, map=map, scenario=scenario)
    game = DemoGame(screen, recipe, clock=FakeClock(), unpaced=True, save_file=path, **options)
    game.loop.jobs.steps_per_tick = 1
    return game


@pytest.mark.slow
def test_a_quick_load_goes_on_as_the_saved_game_did_even_in_a_new_one(screen, tmp_path):
    game, new = (slow_searches(screen, tmp_path / "a.save") for _ in range(2))
    lines = said(game)
    frames(game, 1, key(pygame.K_F9))
    frames(game, 9)
    assert game.loop.jobs.pending > 5
    later = frames(game, 20, key(pygame.K_F5))
    assert frames(game, 20, key(pygame.K_F9)) == later == frames(new, 20, key(pygame.K_F9))
    assert (lines[0], later[0]) == ("Nothing is saved yet: press F5", 30)
    assert (lines[1], lines[-1]) == ("Saving...", "Loaded tick 10")


@pytest.mark.parametrize(
    ("file", "words"),
    [
        ("junk", "Not loaded: "),
        ("another game", "is a save of another game"),
        ("another map", "was saved with another map"),
        ("recording", "cannot be loaded with --record"),
    ],
)
def test_a_save_that_cannot_be_loaded_is_named_and_the_game_goes_on(screen, tmp_path, file, words):
    path = tmp_path / "a.save"
    path.write_bytes(b"junk")
    game = slow_searches(screen, path, recording=file == "recording")
    if file == "another game":
        saving.save(Loop(), {}, path)
    elif file == "another map":
        other = slow_searches(screen, path, TextFile("a.map", MAP.data.replace(b"TW", b"TT")))
        saving.save(other.loop, other.colony, path, assets=other.colony.assets())
    lines, colony = said(game), game.colony
    assert frames(game, 2, key(pygame.K_F9))[0] == 2
    assert (game.colony is colony, words in lines[0]) == (True, True)


def test_a_save_that_cannot_be_written_is_named(screen, tmp_path):
    game = slow_searches(screen, tmp_path / "gone" / "a.save")
    lines = said(game)
    frames(game, 1, key(pygame.K_F5))
    assert lines[0].startswith("Not saved: ")


@contextmanager
def watching(screen, path, **options):
    """Record 40 ticks, and yield a paused replay with what each tick is to look like."""
    live, game = slow_searches(screen, path), slow_searches(screen, path, replaying=True)
    with replay.record(live.loop, path, state=live.colony.state, **saved(live, **options)):
        ticks = [frames(live, 0), *(frames(live, 1) for _ in range(40))]
    with replay.play(game.loop, path, state=game.colony.state, **saved(game)) as playback:
        game.show_timeline(playback)
        game.loop.paused = True
        yield game, ticks


def saved(game, *, keyframes=True, **options):
    return {"world": game.colony, "assets": game.colony.assets(), **options} if keyframes else {}


def mouse(kind, share):
    return pygame.Event(
        kind, button=1, buttons=(1, 0, 0), pos=(BAR.left + BAR.width * share, BAR.y)
    )


@pytest.mark.slow
def test_the_timeline_follows_a_drag_by_keyframes_and_then_to_the_very_tick(screen, tmp_path):
    with watching(screen, tmp_path / "a.replay", keyframe_every=10) as (game, ticks):
        assert frames(game, 1, mouse(pygame.MOUSEBUTTONDOWN, 0.9)) == ticks[30]
        assert frames(game, 7) == ticks[36]
        assert frames(game, 1, mouse(pygame.MOUSEMOTION, 0.4)) == ticks[10]
        assert frames(game, 3, mouse(pygame.MOUSEBUTTONUP, 0.4)) == ticks[16]
        assert frames(game, 2, key(pygame.K_COMMA), key(pygame.K_COMMA)) == ticks[14]
        assert frames(game, 2, key(pygame.K_PERIOD)) == ticks[15]
        assert frames(game, 2, key(pygame.K_PAGEUP)) == ticks[0]
        assert frames(game, 2, key(pygame.K_END), key(pygame.K_PERIOD)) == ticks[40]
        assert frames(game, 3, key(pygame.K_SPACE)) == ticks[2]  # from the start again
        assert frames(game, 45) == ticks[40]
        assert (game.loop.paused, game.loop.stopped) == (True, False)


@pytest.mark.slow
def test_the_timeline_of_a_recording_without_keyframes_goes_only_forward(screen, tmp_path):
    with watching(screen, tmp_path / "a.replay", keyframes=False) as (game, ticks):
        lines = said(game)
        for share in (0.5, 0.1):
            click = (mouse(kind, share) for kind in (pygame.MOUSEBUTTONDOWN, pygame.MOUSEBUTTONUP))
            assert frames(game, 1, *click) == ticks[20]
    assert lines == ["This recording has no keyframes, so it only goes forward"]
