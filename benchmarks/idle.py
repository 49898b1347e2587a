"""What a loop with nothing to do costs the battery."""

from benchmarks._harness import Result, main
from benchmarks.pacing import CONTESTANTS, cpu_percent, lap

_NAMES = ("evenframe, power saving", "evenframe", "pygame tick", "Panda3D")


def _idle(fps: int, seconds: float, rounds: int) -> Result:
    turns = [{name: lap(CONTESTANTS[name], fps, seconds) for name in _NAMES} for _ in range(rounds)]
    used = {name: cpu_percent([turn[name] for turn in turns]) for name in _NAMES}
    ratio = used[_NAMES[0]] / max(used["pygame tick"], 1e-6)
    return Result(
        f"Idle CPU at {fps} fps",
        "% of a core",
        used,
        target="at most 2.5 times pygame's, when saving power" if fps == 60 else "",
        met=ratio <= 2.5 if fps == 60 else None,
        outcome=f"{ratio:.1f} times pygame's",
        method="Process time over real time for empty frames. evenframe also runs 60 empty ticks "
        "a second, and the peers only wait.",
    )


def run(quick: bool = False) -> list[Result]:
    """Measure a lobby's rate and a game's."""
    if quick:
        return [_idle(fps, 0.1, 1) for fps in (20, 60)]
    return [_idle(20, 1.0, 1), _idle(60, 0.7, 4)]


if __name__ == "__main__":
    main(run)
