"""What `evenframe demo` shows in the terminal: a progress bar, and the report in words."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from evenframe import Loop


@contextmanager
def progress_bar(loop: Loop, share_done: Callable[[], float]) -> Iterator[None]:
    """Show a bar on standard error while a loop runs."""
    from rich.console import Console
    from rich.progress import Progress

    # The loop refreshes it, since Rich's own thread would take the interpreter in mid-frame.
    with Progress(console=Console(stderr=True), auto_refresh=False) as progress:
        bar = progress.add_task("Running the colony", total=1)

        def refresh(dt: float) -> None:
            progress.update(bar, completed=share_done(), refresh=True)

        loop.frame_schedule.every(refresh, seconds=0.2, name="progress bar")
        yield
        refresh(0)


def in_words(report: dict[str, Any], published_lengths: Sequence[float]) -> str:
    """Return the report as lines to read."""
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
        "Longest wait": "{oldest_wait_s:.2f} s; {waiting_jobs:,} still waiting",
    }
    if published_lengths:
        pairs = zip(report["scenario_lengths"], published_lengths, strict=True)
        errors = [abs(found - published) for found, published in pairs if found is not None]
        rows["Scenario"] = (
            f"{len(errors):,} of {len(published_lengths):,} rows solved, "
            f"{sum(error <= 0.01 for error in errors):,} of them within 0.01 of the file's length"
        )
    if "recorded_ticks" in report:
        rows["Replay"] = "{ticks:,} of {recorded_ticks:,} ticks played, and no state differed"
    return "\n".join(f"{name:<14}{text.format(**report)}" for name, text in rows.items())
