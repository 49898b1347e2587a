"""Connect Four against an opponent that thinks in the loop's spare time. Click a column.

Its search is a job that looks ever further ahead, and a timer takes its `best` move so far.
Columns given as arguments, as in `connect_four.py 0 0 6 6`, are played for you, and then it ends.
"""

import sys
import time
from collections.abc import Generator

import pygame

from evenframe import Job, Loop, SystemClock
from evenframe.hosts.pygame import PygameLoop

THINKING_SECONDS, CELL = 1.0, 70
COLUMNS = (3, 2, 4, 1, 5, 0, 6)  # the middle first, where the good moves tend to be

# A player's discs are the bits of one number: seven for each column, of which the top is unused.


def drop(taken: int, column: int) -> int:
    """Return the bit where a disc would land, or 0 if the column is full."""
    return (taken + (1 << 7 * column)) & (0b111111 << 7 * column)


def has_four(discs: int) -> bool:
    return any((pairs := discs & discs >> way) & pairs >> 2 * way for way in (1, 6, 7, 8))


def search(
    mine: int, theirs: int, depth: int, low: int = -99, high: int = 99
) -> Generator[None, None, tuple[int, int]]:
    """Return a score and a column, by alpha-beta. A win scores more the sooner it comes."""
    yield  # the loop may stop here to show a frame
    moves = [(column, disc) for column in COLUMNS if (disc := drop(mine | theirs, column))]
    for column, disc in moves:
        if has_four(mine | disc):
            return depth + 1, column
    choice = moves[0][0] if moves else -1
    if depth == 0 or not moves:
        return 0, choice
    for column, disc in moves:
        reply, _ = yield from search(theirs, mine | disc, depth - 1, -high, -low)
        if -reply > low:
            low, choice = -reply, column
        if low >= high:
            break
    return low, choice


def think(mine: int, theirs: int) -> Generator[tuple[int, int] | None]:
    for depth in range(43 - (mine | theirs).bit_count()):
        score, column = yield from search(mine, theirs, depth)
        yield column, depth + 1  # becomes job.best, which the bare yields leave alone
        if score:  # the outcome is certain
            return


class Game:
    def __init__(self, loop: Loop) -> None:
        self.loop = loop
        self.discs = {"you": 0, "computer": 0}
        self.thought: Job[None] | None = None
        self.result = ""

    def play(self, who: str, column: int) -> None:
        disc = drop(sum(self.discs.values()), column)
        if not disc:
            return
        self.discs[who] |= disc
        self.loop.redraw()
        if has_four(self.discs[who]):
            self.result = f"{who} won"
        elif sum(self.discs.values()).bit_count() == 42:
            self.result = "a draw"
        elif who == "you":
            self.time_limit = self.loop.schedule.once(self.answer, seconds=THINKING_SECONDS)
            self.thought = self.loop.jobs.spawn(
                think,
                self.discs["computer"],
                self.discs["you"],
                on_done=lambda _: self.time_limit.wake(),  # no need to wait the time out
            )

    def answer(self, dt: float) -> None:
        assert self.thought is not None
        column, depth = self.thought.best
        self.thought.cancel()
        self.thought = None
        print(f"computer plays {column}, looking {depth} ahead, after {dt:.2f} s", flush=True)
        self.play("computer", column)


def draw(screen: pygame.Surface, font: pygame.Font, game: Game, pointed: int) -> None:
    screen.fill("#14202e")
    screen.fill("royalblue4", (0, CELL, 7 * CELL, 6 * CELL))
    screen.fill("royalblue3", (pointed * CELL, CELL, CELL, 6 * CELL))
    for column in range(7):
        for row in range(6):
            bit = 1 << 7 * column + row
            yours, its = game.discs["you"] & bit, game.discs["computer"] & bit
            colour = "gold" if yours else "tomato" if its else "#14202e"
            pygame.draw.circle(screen, colour, ((column + 0.5) * CELL, (6.5 - row) * CELL), 28)
    status = game.result or ("thinking..." if game.thought else "your move")
    screen.blit(font.render(status.capitalize(), True, "white"), (14, 22))


def main(script: list[int]) -> None:
    pygame.font.init()
    pygame.display.set_caption("evenframe: connect four")
    screen, font = pygame.display.set_mode((7 * CELL, 7 * CELL)), pygame.Font(size=40)
    loop = PygameLoop(tick_rate=30, max_fps=30, clock=SystemClock(power_saving=True))
    loop.draw_on_demand = True  # a board that stands still is not drawn again
    game, pointed, scripted, drawn = Game(loop), 3, bool(script), 0

    for frame in loop:
        for event in pygame.event.get():
            loop.redraw()
            if event.type == pygame.QUIT:
                loop.stop()
            elif event.type == pygame.MOUSEMOTION:
                pointed = event.pos[0] // CELL
            elif event.type == pygame.MOUSEBUTTONDOWN and event.button == pygame.BUTTON_LEFT:
                loop.inputs.push(event.pos[0] // CELL)
        for tick in frame.ticks():
            for column in tick.inputs:
                if not game.thought and not game.result:
                    game.play("you", column)
            if scripted and not game.thought:
                if script and not game.result:
                    loop.inputs.push(script.pop(0))
                else:
                    loop.stop()
        if frame.should_draw:
            draw(screen, font, game, pointed)
            drawn += 1

    pygame.quit()
    print(f"{game.result or 'unfinished'}; drew {drawn} of {loop.stats().frames} frames")
    print(f"{time.process_time():.1f} s of CPU in {loop.time:.1f} s")


if __name__ == "__main__":
    if not set(sys.argv[1:]) <= set("0123456"):
        sys.exit("each argument must be a column, from 0 to 6")
    main([int(column) for column in sys.argv[1:]])
