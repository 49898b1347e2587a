"""AI with no `yield` in a pygame game at 60 fps: preempted, on a bare thread, and called inline."""

import gc
import os
import random
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import networkx

from benchmarks._harness import Result, main
from evenframe import Budget, Loop, replay
from evenframe.hosts.pygame import PygameLoop

os.environ.setdefault("SDL_VIDEODRIVER", "dummy")
os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")

FRAME_NS = 1_000_000_000 // 60
LINES = [(0, 1, 2), (3, 4, 5), (6, 7, 8), (0, 3, 6), (1, 4, 7), (2, 5, 8), (0, 4, 8), (2, 4, 6)]
Search = Callable[[], object]
Start = Callable[[Loop, Search, Callable[[object], None]], object]


def minimax(board: tuple[int, ...], player: int) -> int:
    for a, b, c in LINES:
        if board[a] == board[b] == board[c] != 0:
            return -1
    replies = [(*board[:at], player, *board[at + 1 :]) for at in range(9) if not board[at]]
    return max((-minimax(reply, -player) for reply in replies), default=0)


def searches() -> dict[str, Search]:
    roads, dice = networkx.grid_2d_graph(150, 150), random.Random(1)
    for _, _, road in roads.edges(data=True):
        road["weight"] = dice.randint(1, 9)
    return {
        "Minimax": partial(minimax, (1, 0, 0, 0, 0, 0, 0, 0, 0), -1),
        "networkx": partial(networkx.astar_path_length, roads, (0, 0), (149, 149)),
    }


STARTS: dict[str, Start] = {
    "preempt=True": lambda loop, search, done: loop.jobs.spawn(search, preempt=True, on_done=done),
    "bare thread": lambda _, search, done: threading.Thread(target=lambda: done(search())).start(),
    "inline call": lambda _, search, done: done(search()),
}


class Game(NamedTuple):
    late_percent: float
    answers: list[tuple[int, object]]  # with the tick of each


def play(
    start: Start,
    search: Search,
    ticks: int,
    session: Callable[[Loop], AbstractContextManager[Any]] = nullcontext,
) -> Game:
    """Draw 400 sprites a frame, and ask for the next search as soon as the last has answered."""
    import pygame

    pygame.display.init()
    screen, sprite = pygame.display.set_mode((640, 480)), pygame.Surface((16, 16))
    answers: list[tuple[int, object]] = []
    loop, asked = PygameLoop(max_fps=60), 0
    with session(loop):
        for frame in loop:
            pygame.event.pump()
            for tick in frame.ticks():
                if len(answers) == asked and tick.number >= ticks:
                    loop.stop()
                elif len(answers) == asked:
                    asked += 1
                    start(loop, search, lambda answer: answers.append((loop.tick_count, answer)))
            screen.fill("black")
            for index in range(400):
                screen.blit(sprite, ((index * 37 + frame.number) % 640, index * 53 % 480))
    stats = loop.stats()
    return Game(100 * stats.late_frames / stats.frames, answers)


def cpu_ms(search: Search, rounds: int) -> dict[str, float]:
    """The whole process's CPU for one search, in slices as long as the game's slack."""

    def preempted() -> None:
        budget = Budget()
        job = budget.spawn(search, preempt=True)
        while not job.done:
            budget.spend(seconds=0.012)

    def threaded() -> None:
        thread = threading.Thread(target=search)
        thread.start()
        thread.join()

    spent = dict.fromkeys(STARTS, 0.0)
    for _ in range(rounds):
        for name, call in zip(STARTS, (preempted, threaded, search), strict=True):
            gc.collect()
            before = time.process_time()
            call()
            spent[name] += 1000 * (time.process_time() - before) / rounds
    return spent


def cancelling(search: Search, times: int) -> float:
    """Return the longest that `cancel()` took, in milliseconds."""
    loop, job, took = Loop(max_fps=60), None, []
    for frame in loop:
        for _ in frame.ticks():
            if job is not None:
                before = time.perf_counter()
                job.cancel()
                took.append(1000 * (time.perf_counter() - before))
            job = loop.jobs.spawn(search, preempt=True)
        if len(took) >= times:
            loop.stop()
    return max(took)


def measure(name: str, search: Search, quick: bool) -> list[Result]:
    ticks, ours = 10 if quick else 180, STARTS["preempt=True"]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "game.replay")
        recorded = play(ours, search, max(2, ticks // 9), lambda loop: replay.record(loop, path))
        again = play(ours, search, max(2, ticks // 9), lambda loop: replay.play(loop, path))
    game = play(ours, search, ticks)
    late = {"preempt=True": game.late_percent}
    for peer, part in (("bare thread", 4), ("inline call", 20)):  # these need few frames to show
        late[peer] = play(STARTS[peer], search, max(3, ticks // part)).late_percent
    late["no AI"] = play(STARTS["inline call"], int, ticks // 4).late_percent
    cpu, most = cpu_ms(search, 1 if quick else 3), 1.25 if sys.version_info >= (3, 12) else 1.5
    ratio = cpu["preempt=True"] / cpu["inline call"]
    waited = {"preempt=True": 1000 * game.answers[-1][0] / 60 / len(game.answers)}
    waited["inline call"] = cpu["inline call"]
    longer = waited["preempt=True"] / waited["inline call"]
    cancel_ms = cancelling(search, 2 if quick else 20)
    same = sum(a == b for a, b in zip(recorded.answers, again.answers, strict=False))
    share = 100 * same / len(recorded.answers)
    return [
        Result(
            f"{name}: late frames", "%", late, "under 1%", late["preempt=True"] < 1,
            f"{late['preempt=True']:.1f}%",
            "A pygame game at 60 fps draws 400 sprites, and asks for one search after another. "
            "Late frames are those of `loop.stats()`, and the game with no AI shows the noise.",
        ),
        Result(
            f"{name}: time until an answer", "ms", waited, "at most 1.8 times the inline call",
            longer <= 1.8, f"{longer:.2f} times the inline call",
            "In that game, from one answer to the next.",
        ),
        Result(
            f"{name}: CPU for one search", "ms", cpu, f"at most {most} times the inline call",
            ratio <= most, f"{ratio:.2f} times the inline call",
            "The whole process's CPU time, with the preempted search in passes of 12 ms.",
        ),
        Result(
            f"{name}: the slowest of 20 cancels", "ms", {"preempt=True": cancel_ms},
            "within a frame", cancel_ms < FRAME_NS / 1e6, f"{cancel_ms:.1f} ms",
            "From the call of `cancel()` until the job's thread has ended.",
        ),
        Result(
            f"{name}: answers that a replay repeats", "%", {"preempt=True": share}, "all",
            again.answers == recorded.answers, f"{share:.0f}%",
            "A short game is played again from its recording: each answer, and its tick.",
        ),
    ]  # fmt: skip


def run(quick: bool = False) -> list[Result]:
    return [row for name, search in searches().items() for row in measure(name, search, quick)]


if __name__ == "__main__":
    main(run)
