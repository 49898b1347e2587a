"""`evenframe run`."""

import os
from pathlib import Path
from typing import Annotated

import typer

from evenframe._extras import needs_extra
from evenframe._tools.cli._failure import Failure, check_writable
from evenframe._tools.cli._number_flag import number_flag

SETTINGS = {"allow_interspersed_args": False}
"""What follows the game's name is the game's, flags too."""


def _file(text: str) -> typer.models.OptionInfo:
    option: typer.models.OptionInfo = typer.Option(metavar="FILE", help=text, show_default=False)
    return option


def run(
    context: typer.Context,
    game: Annotated[
        list[str] | None,
        typer.Argument(metavar="GAME [ARGUMENTS]", help="Its file.", show_default=False),
    ] = None,
    module: Annotated[bool, typer.Option("-m", help="GAME is a module, as in python -m.")] = False,
    record: Annotated[Path | None, _file("Record the game.")] = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Let --record or --video replace a file.")
    ] = False,
    play: Annotated[Path | None, _file("Play a recording of the game.")] = None,
    video: Annotated[Path | None, _file("Save the replay as a .gif or an .mp4.")] = None,
    headless: Annotated[
        bool, typer.Option("--headless", help="No window or sound. A replay runs at full speed.")
    ] = False,
    skip_to: Annotated[
        int | None, number_flag("FRAME", "Play at full speed up to this frame.", 1, 10**9)
    ] = None,
    pdb: Annotated[
        bool, typer.Option("--pdb", help="Stop in pdb at a crash, a difference or --skip-to.")
    ] = False,
    profile: Annotated[
        bool, typer.Option("--profile", help="End with where the time went, and what to fix.")
    ] = False,
    trace: Annotated[Path | None, _file("Profile, and save a trace for Perfetto.")] = None,
    overlay: Annotated[
        bool, typer.Option("--overlay", help="Profile, and draw a graph over the game.")
    ] = False,
    slow: Annotated[
        float, number_flag("FACTOR", "As on a machine that many times slower.", 1, 100)
    ] = 1,
) -> None:
    """Run a pygame game as it is, at an exact frame rate. Record, replay or profile it."""
    from evenframe._tools.run.launch import launch
    from evenframe._tools.run.options import RunOptions

    if not game:
        for flag, path in (("--record", record), ("--play", play), ("--trace", trace)):
            if path is not None and path.suffix == ".py":
                raise Failure(f"{flag} takes a file of its own first: write {flag} FILE {path}")
        raise Failure("name the game, as in: evenframe run game.py")
    name, *arguments = game
    if record and play:
        raise Failure("--record and --play cannot be used together: choose one")
    if (skip_to or video) and not play:
        raise Failure(f"{'--video' if video else '--skip-to'} is for a replay: add --play FILE")
    if video is not None:
        if video.suffix.lower() not in (".gif", ".mp4"):
            raise Failure(f"--video {video}: give a name that ends in .gif or .mp4")
        with needs_extra("video"):
            import imageio_ffmpeg  # type: ignore[import-untyped]  # noqa: F401
    if overwrite and not (record or video):
        raise Failure("--overwrite is for a recording: add --record FILE")
    if not module and not os.path.exists(name):
        hint = "" if name.endswith(".py") or os.sep in name else f"; for a module, write -m {name}"
        raise Failure(f"{name}: there is no such file{hint}")
    files = {"--play": play, "--record": record, "--trace": trace, "--video": video}
    _check_files(name, files, overwrite)
    options = RunOptions(
        name, arguments, module, _text(record), _text(play), overwrite, headless,
        skip_to or 0, pdb, profile or overlay or trace is not None, _text(trace), overlay,
        slow, _text(video),
    )  # fmt: skip
    refusals: tuple[type[Exception], ...] = ()
    if record or play:
        with needs_extra("run"):
            import msgspec  # noqa: F401
            import xxhash  # noqa: F401
        from evenframe.replay import RecordingError

        refusals = (RecordingError,)
    try:
        status = launch(options, replace_process=bool(context.obj))
    except refusals as error:
        raise Failure(str(error)) from None
    raise typer.Exit(status)


def _text(path: Path | None) -> str | None:
    return None if path is None else str(path)


def _check_files(game: str, files: dict[str, Path | None], overwrite: bool) -> None:
    taken = {os.path.realpath(game): "the game"}
    for flag, path in files.items():
        if path is None:
            continue
        if (other := taken.setdefault(os.path.realpath(path), flag)) != flag:
            raise Failure(f"{flag} {path}: is also the file of {other}; choose another name")
        if path.suffix in (".py", ".pyw"):
            raise Failure(f"{flag} takes a file of its own first: write {flag} FILE {path}")
        if flag in ("--record", "--video") and path.is_file() and not overwrite:
            raise Failure(f"{flag} {path}: already exists; choose another name, or add --overwrite")
        if flag != "--play":
            check_writable(flag, path)
