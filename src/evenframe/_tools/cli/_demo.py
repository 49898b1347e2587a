"""`evenframe demo`: checks the flags, and runs the game live, recorded or replayed."""

from __future__ import annotations

import io
import json
import math
import os
import signal
import sys
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

import evenframe
from evenframe._extras import needs_extra
from evenframe._files import write_whole
from evenframe._tools.cli._demo_report import in_words, progress_bar
from evenframe._tools.cli._failure import Failure, check_writable, say
from evenframe._tools.cli._number_flag import number_flag
from evenframe.demo import MOST_AGENTS, SAVE_FILE

if TYPE_CHECKING:
    import pygame

    import evenframe.replay
    from evenframe.demo._game import DemoGame
    from evenframe.demo._recipe import Recipe

_HEADLESS_SECONDS = 5.0
_KEYFRAME_SECONDS, _MOST_AGENTS_IN_KEYFRAMES = 10, 20_000
_PICTURES = (".png", ".jpg", ".jpeg", ".bmp", ".tga")


def _file(flag: str, text: str) -> Any:
    return Option(flag, metavar="FILE", help=text, show_default=False)


def demo(
    map_file: Annotated[Path | None, _file("--map", "A Moving AI map. Default: a town.")] = None,
    scenario: Annotated[
        Path | None, _file("--scenario", "A Moving AI scenario: the agents' first journeys.")
    ] = None,
    agents: Annotated[
        int | None, number_flag("N", "Up to a million. Default: 5000.", 1, MOST_AGENTS)
    ] = None,
    seconds: Annotated[
        float | None, number_flag("S", "Stop after this many real seconds.", 0.001, 10**9)
    ] = None,
    seed: Annotated[
        int | None, number_flag("N", "For the town and the agents. Default: 0.", 0, 2**63 - 1)
    ] = None,
    naive: Annotated[bool, Option("--naive", help="Start in the usual loop, to compare.")] = False,
    fps: Annotated[float, number_flag("N", "Frames a second.", 1, 1000)] = 60,
    unpaced: Annotated[bool, Option("--unpaced", help="One tick a frame, and no wait.")] = False,
    headless: Annotated[bool, Option("--headless", help="Draw, but open no window.")] = False,
    as_json: Annotated[bool, Option("--json", help="Print the report as one object.")] = False,
    screenshot: Annotated[Path | None, _file("--screenshot", "Save the last frame.")] = None,
    trace: Annotated[
        Path | None, _file("--trace", "Save the last ten seconds as a trace for Perfetto.")
    ] = None,
    record: Annotated[Path | None, _file("--record", "Record the run in a new file.")] = None,
    replay: Annotated[Path | None, _file("--replay", "Play a recording again, exactly.")] = None,
    keyframe_every: Annotated[
        float | None,
        number_flag("S", "Game seconds between keyframes of --record. 0 for none.", 0, 10**6),
    ] = None,
    save_file: Annotated[
        Path | None, _file("--save-file", f"For F5 and F9. Default: {SAVE_FILE}.")
    ] = None,
) -> None:
    """Run a colony of pathfinding agents at even frames."""
    os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
    _check_pygame()
    from evenframe.demo._game import DemoGame
    from evenframe.demo._view import has_display, open_screen

    if screenshot is not None and screenshot.suffix.lower() not in _PICTURES:
        raise Failure(f"--screenshot {screenshot}: the name must end in {', '.join(_PICTURES)}")
    if record is not None and replay is not None:
        raise Failure("--record and --replay cannot be given together")
    if keyframe_every is not None and record is None:
        raise Failure("--keyframe-every needs --record FILE")
    outputs = {"--screenshot": screenshot, "--trace": trace, "--record": record}
    _check_files(
        inputs={"--map": map_file, "--scenario": scenario, "--replay": replay},
        outputs={**outputs, "--save-file": save_file},
    )
    recipe = _recipe(map_file, scenario, agents, seed, naive, replay)

    if not headless and not has_display():
        print("No display was found, so the demo runs headless.", file=sys.stderr)
        headless = True
    if headless and seconds is None and replay is None:
        seconds = _HEADLESS_SECONDS
    with open_screen(headless=headless) as screen:
        game = DemoGame(
            screen,
            recipe,
            fps=fps,
            unpaced=unpaced,
            recording=record is not None,
            replaying=replay is not None,
            save_file=save_file or Path(SAVE_FILE),
        )
        bar = headless and not as_json
        report = _run(game, recipe, seconds, record, replay, keyframe_every, bar=bar)
        published = [journey.published_length for journey in recipe.world[1]]
        print(json.dumps(report) if as_json else in_words(report, published))
        if trace is not None:
            game.profiler.save_trace(trace)
        if screenshot is not None:
            _save_picture(screen, screenshot)


def _check_pygame() -> None:
    """pygame and pygame-ce install into one folder, so removing either breaks the other."""
    from importlib.metadata import distributions

    try:
        with needs_extra("pygame"):
            import pygame
    except ImportError:
        if not any(True for name in ("pygame", "pygame-ce") for _ in distributions(name=name)):
            raise
    else:
        if getattr(pygame, "IS_CE", False):
            return
    raise Failure(
        "the demo needs pygame-ce, which shares its folder with pygame: run "
        "`pip uninstall -y pygame pygame-ce` and then `pip install pygame-ce`. "
        "To keep pygame, use `python run.py demo` in a checkout of evenframe"
    )


def _run(
    game: DemoGame,
    recipe: Recipe,
    seconds: float | None,
    record: Path | None,
    replay: Path | None,
    keyframe_seconds: float | None,
    *,
    bar: bool,
) -> dict[str, Any]:
    """Run the game, which is the same code whether it is live, recorded or replayed."""
    loop, colony, recorded_ticks = game.loop, game.colony, math.inf
    checked: dict[str, Any] = {"state": colony.state}
    saved: dict[str, Any] = {"world": colony, "assets": colony.assets()}
    if seconds is not None:
        loop.frame_schedule.once(lambda dt: loop.stop(), seconds=seconds, stage="after")

    def share_done() -> float:
        by_time = loop.frame_schedule.time / (seconds or math.inf)
        return min(1, max(by_time, loop.tick_count / max(1, recorded_ticks)))

    with ExitStack() as stack:
        stack.enter_context(warnings.catch_warnings())
        warnings.showwarning = lambda message, *where, **more: say(f"warning: {message}")
        stack.enter_context(_ctrl_c_stops(game))
        if record is not None or replay is not None:
            stack.enter_context(_one_line_for_recordings(replay))
        if record is not None:
            every = _keyframe_ticks(keyframe_seconds, recipe.agents, loop.tick_rate)
            options: dict[str, Any] = {**checked, "metadata": recipe.to_metadata()}
            if every:
                options.update(saved, keyframe_every=every)
            try:
                recording = evenframe.replay.record(loop, record, **options)
            except ValueError as error:
                raise Failure(f"--record {record}: map and scenario do not fit: {error}") from None
            stack.enter_context(recording)
        if replay is not None:
            playback = stack.enter_context(evenframe.replay.play(loop, replay, **checked, **saved))
            recorded_ticks = playback.info.ticks
            game.show_timeline(playback)
        if bar:
            stack.enter_context(progress_bar(loop, share_done))
        report = game.run()
    return report if replay is None else {**report, "recorded_ticks": recorded_ticks}


def _keyframe_ticks(seconds: float | None, agents: int, tick_rate: float) -> int:
    """A keyframe grows with the colony, so a large one gets none unless it is asked for."""
    if seconds is None:
        seconds = _KEYFRAME_SECONDS if agents <= _MOST_AGENTS_IN_KEYFRAMES else 0
    return math.ceil(seconds * tick_rate)


@contextmanager
def _ctrl_c_stops(game: DemoGame) -> Iterator[None]:
    """Close the window, since a `KeyboardInterrupt` is lost if it strikes in some NumPy code."""
    import pygame

    def stop(*signal_and_frame: object) -> None:
        signal.signal(signal.SIGINT, signal.default_int_handler)  # a second one waits for nothing
        pygame.event.post(pygame.Event(pygame.QUIT))
        if game.colony.naive:  # one of its frames may last for minutes
            raise KeyboardInterrupt

    before = signal.signal(signal.SIGINT, stop)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, before)


@contextmanager
def _one_line_for_recordings(replay: Path | None) -> Iterator[None]:
    from evenframe.replay import Desync, RecordingError

    try:
        yield
    except RecordingError as error:
        raise Failure(str(error)) from None
    except Desync as error:
        raise Failure(f"--replay {replay}: {error}") from None


def _save_picture(screen: pygame.Surface, path: Path) -> None:
    import pygame

    try:
        pygame.image.save(screen, picture := io.BytesIO(), f"picture{path.suffix}")
    except pygame.error as error:
        raise Failure(f"--screenshot {path}: cannot be written: {error}") from None
    write_whole(path, picture.getvalue())


def _check_files(inputs: dict[str, Path | None], outputs: dict[str, Path | None]) -> None:
    """Refuse an output that cannot be written, or that would overwrite another flag's file."""
    flags = {os.path.realpath(path): flag for flag, path in inputs.items() if path is not None}
    for flag, path in outputs.items():
        if path is not None and (other := flags.setdefault(os.path.realpath(path), flag)) != flag:
            raise Failure(f"{flag} {path}: is also the file of {other}; choose another name")
        check_writable(flag, path, overwrite=flag != "--record")


def _recipe(
    map_file: Path | None,
    scenario: Path | None,
    agents: int | None,
    seed: int | None,
    naive: bool,
    replay: Path | None,
) -> Recipe:
    from evenframe.demo._movingai import BadFile, TextFile
    from evenframe.demo._recipe import Recipe

    if scenario is not None and map_file is None and replay is None:
        raise Failure(f"--scenario {scenario}: needs its map too; add --map FILE")
    flags: dict[str, Any] = {"agents": agents, "seed": seed, "naive": naive or None}
    flags["map"] = map_file and TextFile.read(map_file)
    flags["scenario"] = scenario and TextFile.read(scenario)
    given = {name: value for name, value in flags.items() if value is not None}
    recipe = Recipe(**given) if replay is None else _recorded_recipe(replay, given)
    try:
        grid, _ = recipe.world  # before a window opens
    except BadFile as error:
        raise Failure(str(error)) from None
    if grid.scaled_from is not None:
        sizes = "from {} x {} to {} x {}".format(*grid.scaled_from, grid.width, grid.height)
        say(f"the map is scaled {sizes}, the size that the scenario's rows give")
    return recipe


def _recorded_recipe(replay: Path, given: dict[str, Any]) -> Recipe:
    from evenframe.demo._recipe import Recipe

    with _one_line_for_recordings(replay):
        metadata = evenframe.replay.info(replay).metadata
    try:
        recipe = Recipe.from_metadata(metadata)
    except ValueError as error:
        raise Failure(f"--replay {replay}: {error}") from None
    for name, value in given.items():
        if value != getattr(recipe, name):
            raise Failure(f"--{name} is not what {replay} was recorded with; leave it out")
    return recipe
