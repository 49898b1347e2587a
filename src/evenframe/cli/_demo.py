"""`evenframe demo`: checks the flags, runs the game, and prints its report."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from evenframe._base.extras import needs_extra
from evenframe.cli._failure import Failure, check_writable

if TYPE_CHECKING:
    from evenframe import Loop
    from evenframe.demo._recipe import Recipe

_HEADLESS_SECONDS = 5.0
_PICTURES = (".png", ".jpg", ".jpeg", ".bmp", ".tga")


def _file(flag: str, text: str) -> Any:
    return Option(flag, metavar="FILE", help=text, show_default=False)


def _number(metavar: str, text: str) -> Any:
    return Option(metavar=metavar, help=text, show_default=False)


def demo(
    map_file: Annotated[Path | None, _file("--map", "A Moving AI map. Default: a town.")] = None,
    scenario: Annotated[
        Path | None, _file("--scenario", "A Moving AI scenario: the agents' first journeys.")
    ] = None,
    agents: Annotated[int | None, _number("N", "Up to a million. Default: 5000.")] = None,
    seconds: Annotated[float | None, _number("S", "Stop after this many real seconds.")] = None,
    seed: Annotated[int | None, _number("N", "For the town and the agents. Default: 0.")] = None,
    naive: Annotated[bool, Option("--naive", help="Start in the usual loop, to compare.")] = False,
    fps: Annotated[float, _number("N", "Frames a second. Default: 60.")] = 60,
    unpaced: Annotated[bool, Option("--unpaced", help="One tick a frame, and no wait.")] = False,
    headless: Annotated[bool, Option("--headless", help="Draw, but open no window.")] = False,
    as_json: Annotated[bool, Option("--json", help="Print the report as one object.")] = False,
    screenshot: Annotated[Path | None, _file("--screenshot", "Save the last frame.")] = None,
    trace: Annotated[
        Path | None, _file("--trace", "Save the last ten seconds as a trace for Perfetto.")
    ] = None,
) -> None:
    """Run a colony of pathfinding agents at even frames."""
    os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
    with needs_extra("all"):
        import pygame

        from evenframe.demo._game import Game
        from evenframe.demo._view import has_display, open_screen

    _check_range("--seconds", seconds, 0.001, 10**9)
    _check_range("--fps", fps, 1, 1000)
    if screenshot is not None and screenshot.suffix.lower() not in _PICTURES:
        raise Failure(f"--screenshot {screenshot}: the name must end in {', '.join(_PICTURES)}")
    _check_files(
        inputs={"--map": map_file, "--scenario": scenario},
        outputs={"--screenshot": screenshot, "--trace": trace},
    )
    recipe = _recipe(map_file, scenario, agents, seed, naive)

    if not headless and not has_display():
        print("No display was found, so the demo runs headless.", file=sys.stderr)
        headless = True
    if headless and seconds is None:
        seconds = _HEADLESS_SECONDS
    with open_screen(headless=headless) as screen:
        game = Game(screen, recipe, fps=fps, unpaced=unpaced)
        if seconds is not None:
            game.loop.frame_schedule.once(lambda dt: game.loop.stop(), seconds=seconds)
        with ExitStack() as stack:
            if headless and not as_json:
                stack.enter_context(_progress_bar(game.loop, seconds))
            report = game.run()
        if as_json:
            print(json.dumps(report))
        else:
            _print_report(report, recipe)
        if trace is not None:
            game.profiler.save_trace(trace)
        if screenshot is not None:
            try:
                pygame.image.save(screen, screenshot)
            except pygame.error as error:
                raise Failure(f"--screenshot {screenshot}: cannot be written: {error}") from None


def _check_range(flag: str, value: float | None, least: float, most: float) -> None:
    if value is not None and not least <= value <= most:
        raise Failure(f"{flag} must be from {least:,} to {most:,}, not {value}")


def _check_files(inputs: dict[str, Path | None], outputs: dict[str, Path | None]) -> None:
    """Refuse an output that cannot be written, or that would overwrite another flag's file."""
    flags = {os.path.realpath(path): flag for flag, path in inputs.items() if path is not None}
    for flag, path in outputs.items():
        if path is not None and (other := flags.setdefault(os.path.realpath(path), flag)) != flag:
            raise Failure(f"{flag} {path}: is also the file of {other}; choose another name")
        check_writable(flag, path, overwrite=flag != "--record")


def _recipe(
    map_file: Path | None, scenario: Path | None, agents: int | None, seed: int | None, naive: bool
) -> Recipe:
    from evenframe.demo._movingai import BadFile, TextFile
    from evenframe.demo._recipe import MOST_AGENTS, Recipe

    _check_range("--agents", agents, 1, MOST_AGENTS)
    _check_range("--seed", seed, 0, 2**63 - 1)
    if scenario is not None and map_file is None:
        raise Failure(f"--scenario {scenario}: needs its map too; add --map FILE")
    files = (None if path is None else TextFile.read(path) for path in (map_file, scenario))
    recipe = Recipe(agents or Recipe.agents, seed or 0, naive, *files)
    try:
        _ = recipe.world  # before a window opens
    except BadFile as error:
        raise Failure(str(error)) from None
    return recipe


@contextmanager
def _progress_bar(loop: Loop, seconds: float | None) -> Iterator[None]:
    from rich.console import Console
    from rich.progress import Progress

    # The loop refreshes it, since Rich's own thread would take the interpreter in mid-frame.
    with Progress(console=Console(stderr=True), auto_refresh=False) as progress:
        bar = progress.add_task("Running the colony", total=seconds)
        loop.frame_schedule.every(
            lambda dt: progress.update(bar, completed=loop.frame_schedule.time, refresh=True),
            seconds=0.2,
            name="progress bar",
        )
        yield
        progress.update(bar, completed=loop.frame_schedule.time)


def _print_report(report: dict[str, Any], recipe: Recipe) -> None:
    rows = {
        "Loop": "the usual one" if report["loop"] == "naive" else "evenframe",
        "Agents": "{agents:,}, and {moving_share:.0%} of them moving",
        "Frames": "{frames:,} in {seconds:.1f} s, which is {fps:.1f} a second",
        "Late frames": "{late_frames:,}",
        "Worst frame": "{worst_frame_ms:,.1f} ms",
        "Worst hitch": "{worst_hitch}" if report["worst_hitch"] else "none",
        "Ticks": "{ticks:,}, and {dropped_ticks:,} dropped",
        "Paths found": "{paths_found:,}, which is {paths_per_second:,.0f} a second",
        "Out of reach": "{unreachable_goals:,} goals",
        "Longest wait": "{oldest_wait_s:.2f} s; {waiting_jobs:,} searches were still waiting",
    }
    if journeys := recipe.world[1]:
        errors = [
            abs(length - journey.published_length)
            for length, journey in zip(report["scenario_lengths"], journeys, strict=True)
            if length is not None
        ]
        rows["Scenario"] = (
            f"{len(errors):,} of {len(journeys):,} rows solved, "
            f"{sum(error <= 0.01 for error in errors):,} of them within 0.01 of the file's length"
        )
    for name, text in rows.items():
        print(f"{name:<14}{text.format(**report)}")
