"""`evenframe replay info`."""

import dataclasses
import json
import reprlib
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from evenframe._tools.cli._failure import Failure
from evenframe._tools.cli._help import CliCommand, CliGroup

if TYPE_CHECKING:
    from evenframe.replay import Info

app = typer.Typer(cls=CliGroup, help="Look into recordings.")


class _Unreadable:
    def __repr__(self) -> str:
        return "not shown, since it needs the game's own classes: use replay.info() in the game"


@app.command(cls=CliCommand)
def info(
    file: Annotated[Path, typer.Argument(help="A recording.", metavar="FILE", show_default=False)],
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Check a recording from end to end, and print its length, seed, keyframes and metadata."""
    from evenframe import replay

    try:
        facts = replay.info(file)
    except replay.RecordingError as error:
        raise Failure(str(error)) from None
    try:
        metadata = facts.metadata
    except replay.RecordingError:
        metadata = _Unreadable()
    if as_json:
        public = {k: v for k, v in dataclasses.asdict(facts).items() if not k.startswith("_")}
        print(json.dumps({**public, "metadata": _for_json(metadata)}))
        return
    for label, value in _rows(facts, metadata).items():
        print(f"{label:<12}{_printable(value)}")


def _rows(facts: "Info", metadata: object) -> dict[str, str]:
    later = f", from tick {facts.start_tick + 1:,}" if facts.start_tick else ""
    each = f" ({facts.size / facts.ticks:,.1f} a tick)" if facts.ticks else ""
    return {
        "format": f"version {facts.version}",
        "written by": facts.written_by,
        "ending": "complete" if facts.complete else "cut short; it plays as far as it goes",
        "ticks": f"{facts.ticks:,}{later}",
        "game time": f"{facts.seconds:,.2f} s",
        "tick rate": f"{facts.tick_rate:g} Hz",
        "mode": facts.mode,
        "seed": str(facts.seed),
        "inputs": f"{facts.inputs:,}",
        "checks": f"{facts.checks:,}",
        "keyframes": _keyframes(facts.keyframes),
        "size": f"{facts.size:,} bytes{each}",
        "metadata": "none" if metadata is None else _brief(metadata),
    }


def _keyframes(ticks: Sequence[int]) -> str:
    shown = [f"{tick:,}" for tick in ticks]
    if len(shown) > 5:
        shown[3:-1] = ["..."]
    return (
        f"{len(ticks):,}, after tick{'s' * (len(ticks) > 1)} {'; '.join(shown)}"
        if ticks
        else "none"
    )


def _brief(value: object) -> str:
    brief = reprlib.Repr()
    brief.maxlevel, brief.maxdict, brief.maxstring, brief.maxother = 3, 16, 100, 100
    try:
        return brief.repr(value)
    except Exception:  # an integer of thousands of digits, or a class with a repr of its own
        return "not shown: it cannot be printed"


def _for_json(value: object) -> object:
    """Return a value as it is if JSON can hold it, and else as text."""
    try:
        json.dumps(value, allow_nan=False)
    except (TypeError, ValueError):
        return _brief(value)
    return value


def _printable(text: str) -> str:
    """The file's text may hold terminal codes, or letters that this terminal lacks."""
    encoding = sys.stdout.encoding or "utf-8"
    line = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
    return line.encode(encoding, "backslashreplace").decode(encoding)
