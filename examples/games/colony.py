"""Ants fetch food along paths from networkx. A click squashes those near it.

Each ant is a script in a group of its own, so its search and its timers die with it. The game is
saved and recorded with all of them. It needs `pip install networkx`.

    python colony.py [FOLDER]    # where the saves and the recording go
"""

import argparse
from pathlib import Path

import networkx
import pygame
from pygame import Vector2

from evenframe import Frame, Loop, Tick, replay, saving, script
from evenframe.hosts.pygame import PygameLoop
from evenframe.motion import Smooth

Cell = tuple[int, int]

WIDE, HIGH, SIZE, NEST = 40, 26, 20, (2, 2)
WALLS = [(x, y) for x in range(6, WIDE, 7) for y in range(HIGH) if (x + y) % 9 > 1]
GROUND = networkx.grid_2d_graph(WIDE, HIGH)  # it never changes, so it is no part of a save
GROUND.remove_nodes_from(WALLS)
CELLS = sorted(GROUND)
JUMPS = {pygame.K_LEFT: -150, pygame.K_RIGHT: 150}  # ticks


def find_path(start: Cell, goal: Cell) -> list[Cell]:
    """A save can name this function, since it is the game's own."""
    return list(networkx.astar_path(GROUND, start, goal))


def middle(cell: Cell) -> Vector2:
    return Vector2(cell[0] + 0.5, cell[1] + 0.5) * SIZE


class Ant:
    def __init__(self, colony: "Colony") -> None:
        self.colony, self.cell, self.place, self.laden = colony, NEST, middle(NEST), False
        self.life = colony.time.group("ant")
        self.shown = Smooth(self.place, moved_by=self.life)
        self.life.every(lambda dt: self.shown.move_to(self.place), stage="after")
        self.life.once(lambda dt: self.die(), seconds=colony.loop.random.uniform(15, 30))
        self.life.start(self.work)

    @saving.resumable
    async def work(self) -> None:
        colony = self.colony
        while True:
            await script.until(lambda: colony.food)
            crumb = colony.loop.random.choice(colony.food)
            await self.walk_to(crumb)
            if crumb in colony.food:  # another ant may have been quicker
                colony.food.remove(crumb)
                self.laden = True
                await self.walk_to(NEST)
                self.laden = False
                colony.store += 1

    @saving.resumable
    async def walk_to(self, goal: Cell) -> None:
        path = await self.colony.loop.jobs.spawn(find_path, self.cell, goal, preempt=True)
        for cell in path[1:]:
            await script.tween(self, "place", to=middle(cell), seconds=0.08)
            self.cell = cell

    def die(self) -> None:
        self.life.cancel()
        self.colony.ants.remove(self)


class Colony:
    def __init__(self, loop: Loop) -> None:
        self.loop, self.store = loop, 0
        self.ants: list[Ant] = []
        self.food: list[Cell] = []
        self.time = loop.schedule.group("colony")
        self.time.repeat(lambda dt: self.ants.append(Ant(self)), seconds=0.5)
        self.time.repeat(lambda dt: self.food.append(loop.random.choice(CELLS)), seconds=0.3)

    def update(self, tick: Tick) -> None:
        for click in tick.inputs:
            for ant in [ant for ant in self.ants if ant.place.distance_to(click) < 60]:
                ant.die()

    def state(self) -> dict[str, object]:
        return {"ants": [ant.place for ant in self.ants], "food": self.food, "store": self.store}


class Game:
    """The window, the keys and the files. None of this is saved."""

    def __init__(self, folder: Path) -> None:
        pygame.init()
        self.screen = pygame.display.set_mode((WIDE * SIZE, HIGH * SIZE + 56))
        self.font, self.loop = pygame.font.Font(None, 24), PygameLoop(tick_rate=30)
        self.quick, self.auto = folder / "quick.save", folder / "auto.save"
        self.film, self.note, self.closed = folder / "colony.replay", "", False

    def write(self, words: str, y: int) -> None:
        self.screen.blit(self.font.render(words, True, "white"), (10, y))

    def keys(self) -> list[int]:
        keys = []
        for event in pygame.event.get():
            if event.type == pygame.KEYDOWN:
                keys.append(event.key)
            elif event.type == pygame.MOUSEBUTTONDOWN and not self.loop.paused:
                self.loop.inputs.push(event.pos)
            elif event.type == pygame.QUIT:
                self.closed = True
        if self.closed or pygame.K_ESCAPE in keys:
            self.loop.stop()
        return keys

    def menu(self) -> str:
        choice = ""
        for _ in self.loop:
            for name in map(pygame.key.name, self.keys()):
                if name in ("n", "l", "a", "r", "w"):
                    choice = name
                    self.loop.stop()
            self.screen.fill("black")
            self.write("N new game    L quick save    A autosave    R record    W watch", 240)
            self.write(self.note, 280)
        self.loop.inputs.clear()
        self.note = ""
        return choice

    def play(self, colony: Colony, playback: replay.Playback | None, loads: bool) -> Colony:
        loop = self.loop
        timers = loop.frame_schedule.group("play")
        if playback is None:
            timers.repeat(lambda dt: saving.autosave(loop, colony, self.auto), seconds=10)
        hint = "Left and Right seek" if playback else "F5 saves" + ", F9 loads" * loads
        for frame in loop:
            for key in self.keys():
                if key == pygame.K_p:
                    loop.paused = not loop.paused
                elif key == pygame.K_F5:
                    saving.save(loop, colony, self.quick)
                elif key == pygame.K_F9 and loads:
                    try:
                        colony = saving.load(loop, self.quick)
                    except (FileNotFoundError, saving.SaveError) as error:
                        print(error)
                elif key in JUMPS and playback is not None:
                    first, length = playback.info.start_tick, playback.info.ticks
                    playback.seek(min(max(loop.tick_count + JUMPS[key], first), first + length))
            for tick in frame.ticks():
                colony.update(tick)
            self.draw(colony, frame)
            self.write(f"{hint}, P pauses, Esc leaves", HIGH * SIZE + 32)
        timers.cancel()
        loop.paused = False
        print(f"tick {loop.tick_count}: {len(colony.ants)} ants, {colony.store} crumbs stored")
        return colony

    def draw(self, colony: Colony, frame: Frame) -> None:
        screen = self.screen
        screen.fill((30, 40, 30))
        for x, y in WALLS:
            screen.fill("gray40", (x * SIZE, y * SIZE, SIZE, SIZE))
        pygame.draw.circle(screen, "sienna", middle(NEST), 16)
        for cell in colony.food:
            pygame.draw.circle(screen, "green", middle(cell), 3)
        for ant in colony.ants:
            pygame.draw.circle(
                screen, "yellow" if ant.laden else "coral", ant.shown.at(frame.alpha), 5
            )
        self.write(f"{len(colony.ants)} ants, {colony.store} crumbs stored", HIGH * SIZE + 8)

    def scene(self, choice: str) -> None:
        loop, saved = self.loop, {"l": self.quick, "a": self.auto}.get(choice)
        colony = saving.load(loop, saved) if saved else Colony(loop)
        try:
            if choice == "r":
                with replay.record(
                    loop,
                    self.film,
                    world=colony,
                    state=colony.state,
                    keyframe_every=90,
                    overwrite=True,
                ):
                    self.play(colony, None, loads=False)
            elif choice == "w":
                with replay.play(loop, self.film, world=colony, state=colony.state) as playback:
                    self.play(colony, playback, loads=False)
            else:
                colony = self.play(colony, None, loads=True)
        finally:
            colony.time.cancel()

    def run(self) -> None:
        while not self.closed and (choice := self.menu()):
            try:
                self.scene(choice)
            except (FileNotFoundError, saving.SaveError, replay.RecordingError) as error:
                self.note = str(error)


def main() -> None:
    parser = argparse.ArgumentParser(description="A colony of ants, with saves and a replay.")
    parser.add_argument("folder", nargs="?", type=Path, default=Path())
    Game(parser.parse_args().folder).run()


if __name__ == "__main__":
    main()
