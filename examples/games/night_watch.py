"""Take the four gems, and keep out of the guards' light. Arrows walk, space dashes, Esc pauses.

A title, a cutscene and a level are runs of one loop, and each guard is a script.
`--record FILE` saves your game, and `--play FILE` shows it again.
"""

import argparse
import math
from contextlib import ExitStack

import pygame
from pygame import Vector2

from evenframe import Group, Script, Task, Tick, replay, script
from evenframe.hosts.pygame import PygameLoop
from evenframe.motion import Smooth

WALK, PATROL, CHASE, DASH, SIGHT = 130, 70, 110, 90, 65  # pixels and seconds
START, GEMS = (40, 180), [(200, 70), (200, 300), (570, 70), (570, 300)]
ROUTES = [[(270, 70), (270, 300)], [(400, 300), (400, 70)], [(480, 110), (600, 185), (480, 260)]]
ARROWS = {
    pygame.K_LEFT: (-1, 0), pygame.K_RIGHT: (1, 0), pygame.K_UP: (0, -1), pygame.K_DOWN: (0, 1)
}  # fmt: skip


def slow_down(share: float) -> float:
    return 1 - (1 - share) ** 3


class Figure:
    """Something that walks, and is drawn between its last two places."""

    def __init__(self, time: Group, place: tuple[int, int], colour: str) -> None:
        self.colour, self.words, self.light = colour, "", 0.0
        self.shown = Smooth(Vector2(place), moved_by=time)

    @property
    def place(self) -> Vector2:
        return self.shown.current

    @place.setter
    def place(self, place: Vector2) -> None:
        self.shown.move_to(place)

    async def walk(self, to: tuple[int, int], speed: float) -> None:
        await script.tween(self, "place", to=to, seconds=self.place.distance_to(to) / speed)

    async def say(self, words: str, seconds: float) -> None:
        self.words = words
        try:
            await script.wait(seconds=seconds)
        finally:  # also when it is cut short
            self.words = ""


class Scene:
    """Part of the simulation. All that it starts is in the group `time`, and ends with it."""

    text = ""

    def __init__(self, loop: PygameLoop, held: set[int]) -> None:
        self.loop, self.held = loop, held
        self.time = loop.schedule.group(type(self).__name__)
        self.figures: list[Figure] = []
        self.gems: list[tuple[int, int]] = []
        self.then: type[Scene] = Title
        self.begin()

    def begin(self) -> None:
        """Build it."""

    def update(self, dt: float, pressed: list[int]) -> None:
        """Act on a tick's keys."""

    def add(self, place: tuple[int, int], colour: str) -> Figure:
        self.figures.append(Figure(self.time, place, colour))
        return self.figures[-1]

    def end(self, then: "type[Scene]") -> None:
        self.then = then
        self.loop.stop()


class Title(Scene):
    text = "NIGHT WATCH: press space"

    def begin(self) -> None:
        self.time.start(self.pace, self.add((120, 200), "tomato"))

    async def pace(self, guard: Figure) -> None:
        await script.tween(guard, "light", to=SIGHT, seconds=0.6, ease=slow_down)
        while True:
            await guard.walk((520, 200), PATROL)
            await guard.walk((120, 200), PATROL)

    def update(self, dt: float, pressed: list[int]) -> None:
        if pygame.K_SPACE in pressed:
            self.end(Cutscene)


class Cutscene(Scene):
    text = "Space skips"

    def begin(self) -> None:
        self.time.start(self.play, self.add((-20, 200), "gold"), self.add((420, 200), "orchid"))

    async def play(self, thief: Figure, boss: Figure) -> None:
        await thief.walk((300, 200), 2 * WALK)
        await boss.say("Four gems. Three guards.", 1.5)
        await thief.say("Easy.", 1)
        await thief.walk((660, 260), 3 * WALK)
        self.end(Level)

    def update(self, dt: float, pressed: list[int]) -> None:
        if pygame.K_SPACE in pressed:
            self.end(Level)


class Level(Scene):
    def begin(self) -> None:
        self.thief, self.gems, self.caught = self.add(START, "gold"), list(GEMS), False
        self.cooldown: Task | None = None
        self.action = self.time.group("action")  # stands still for the last words
        self.action.every(self.move_thief)
        for route in ROUTES:
            self.action.start(self.watch, self.add(route[-1], "tomato"), route)
        self.time.start(self.judge)

    def sees(self, guard: Figure) -> bool:
        return guard.place.distance_to(self.thief.place) < guard.light

    async def watch(self, guard: Figure, route: list[tuple[int, int]]) -> None:
        while not self.caught:
            await script.tween(guard, "light", to=SIGHT, seconds=0.5, ease=slow_down)
            await script.first(self.patrol(guard, route), script.until(lambda: self.sees(guard)))
            await guard.say("!", 0.3)
            await script.first(self.chase(guard), script.wait(seconds=1.5))
            guard.light = 0
            await guard.say("" if self.caught else "?", 1)

    async def patrol(self, guard: Figure, route: list[tuple[int, int]]) -> None:
        while True:
            for post in route:
                await guard.walk(post, PATROL)
                await script.wait(seconds=self.loop.random.uniform(0.2, 1))

    async def chase(self, guard: Figure) -> None:
        while guard.place.distance_to(self.thief.place) > 18:
            guard.place = guard.place.move_towards(self.thief.place, CHASE / self.loop.tick_rate)
            await script.wait(ticks=1)
        self.caught = True

    async def judge(self) -> None:
        await script.until(lambda: self.caught or not self.gems)
        self.action.paused = True
        await self.thief.say("Caught!" if self.caught else "Mine!", 1.5)
        self.end(Title)

    def heading(self) -> Vector2:
        way = sum((Vector2(ARROWS[key]) for key in ARROWS if key in self.held), Vector2())
        return way.normalize() if way else way

    def move_thief(self, dt: float) -> None:
        x, y = self.thief.place + self.heading() * WALK * dt
        self.thief.place = Vector2(min(max(x, 12), 628), min(max(y, 50), 348))
        self.gems = [gem for gem in self.gems if self.thief.place.distance_to(gem) > 20]

    def update(self, dt: float, pressed: list[int]) -> None:
        wait = 0 if self.cooldown is None else self.cooldown.remaining
        if pygame.K_SPACE in pressed and not wait and not self.action.paused:
            self.thief.place += self.heading() * DASH
            self.cooldown = self.action.once(lambda dt: None, seconds=2)
        dash = f"in {math.ceil(wait)} s" if wait else "ready"
        self.text = f"{len(self.gems)} gems left, dash {dash}"


class PauseMenu:
    """No part of the simulation: its script runs on frames, and so while the game stands still."""

    def __init__(self, loop: PygameLoop) -> None:
        self.loop, self.y = loop, -80.0
        self.sliding: Script[None] | None = None

    def toggle(self) -> None:
        self.loop.paused = not self.loop.paused
        if self.sliding is not None:
            self.sliding.cancel()
        self.sliding = self.loop.frame_schedule.start(self.slide, 180 if self.loop.paused else -80)

    async def slide(self, y: float) -> None:
        await script.tween(self, "y", to=y, seconds=0.3, ease=slow_down)


class Game:
    def __init__(self) -> None:
        pygame.font.init()
        pygame.display.set_caption("evenframe: night watch")
        self.screen, self.font = pygame.display.set_mode((640, 360)), pygame.Font(size=28)
        self.loop = PygameLoop(tick_rate=30)
        self.menu, self.closed = PauseMenu(self.loop), False
        self.held: set[int] = set()
        self.scene: Scene | None = None

    def state(self) -> object:
        return self.scene and ([figure.place for figure in self.scene.figures], self.scene.gems)

    def run(self) -> None:
        kind: type[Scene] = Title
        while not self.closed:
            scene = self.scene = kind(self.loop, self.held)
            began = self.loop.tick_count
            for frame in self.loop:
                self.read_events()
                for tick in frame.ticks():
                    self.update(scene, tick)
                self.draw(scene, frame.alpha)
            scene.time.cancel()
            if ticks := self.loop.tick_count - began:
                print(f"{kind.__name__}: {ticks} ticks, {len(scene.gems)} gems left")
            kind = scene.then

    def read_events(self) -> None:
        for event in pygame.event.get():
            down = event.type == pygame.KEYDOWN
            if event.type == pygame.QUIT:
                self.closed = True
                self.loop.stop()
            elif down and event.key == pygame.K_ESCAPE:
                self.menu.toggle()
            elif down and event.key == pygame.K_t and self.loop.paused:
                self.loop.inputs.push(("title", True))  # so that a replay goes there too
                self.menu.toggle()
            elif event.type == pygame.KEYUP or (down and not self.loop.paused):
                self.loop.inputs.push((event.key, down))

    def update(self, scene: Scene, tick: Tick) -> None:
        for key, down in tick.inputs:
            if key == "title":
                scene.end(Title)
            else:
                (self.held.add if down else self.held.discard)(key)
        scene.update(tick.dt, [key for key, down in tick.inputs if down])

    def write(self, text: str, centre: Vector2 | tuple[float, float]) -> None:
        image = self.font.render(text, True, "white")
        self.screen.blit(image, image.get_rect(center=centre))

    def draw(self, scene: Scene, alpha: float) -> None:
        screen = self.screen
        screen.fill("#101826")
        for figure in scene.figures:
            pygame.draw.circle(screen, "#3a3d2e", figure.shown.at(alpha), figure.light)
        for x, y in scene.gems:
            pygame.draw.polygon(screen, "cyan", [(x, y - 11), (x + 8, y), (x, y + 11), (x - 8, y)])
        for figure in scene.figures:
            pygame.draw.circle(screen, figure.colour, figure.shown.at(alpha), 11)
            self.write(figure.words, figure.shown.at(alpha) - Vector2(0, 26))
        self.write(scene.text, (320, 22))
        panel = pygame.FRect(0, 0, 260, 130).move_to(center=(320, self.menu.y))
        pygame.draw.rect(screen, "#2b4066", panel, border_radius=12)
        for line, text in enumerate(["Paused", "Esc: go on", "T: back to the title"], -1):
            self.write(text, (320, self.menu.y + 34 * line))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    files = parser.add_mutually_exclusive_group()
    files.add_argument("--record", metavar="FILE")
    files.add_argument("--play", metavar="FILE")
    options = parser.parse_args()

    game = Game()
    with ExitStack() as stack:
        try:
            if options.record:
                stack.enter_context(replay.record(game.loop, options.record, state=game.state))
            elif options.play:
                stack.enter_context(replay.play(game.loop, options.play, state=game.state))
        except (OSError, replay.RecordingError) as error:
            parser.error(str(error))
        game.run()
    pygame.quit()


if __name__ == "__main__":
    main()
