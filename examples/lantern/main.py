"""Lantern: take five gems from a castle at night, and keep out of the guards' light.

Arrows walk, Shift runs, Space throws a pebble, and Esc pauses. For two players, start it twice.
README.md says what to install.

This file has the scenes: read world.py, guards.py and story.py next.
"""

import argparse
import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import menus
import pygame
from level import Level
from link import Link
from menus import clock, events, pressed
from pymunk import Vec2d
from sounds import make_sounds
from view import SIZE, View
from world import TICK_RATE, World

from evenframe import Frame, Loop, Tick, replay, saving, script
from evenframe.hosts.pygame import PygameLoop
from evenframe.net import Session, SessionError


class Game:
    def __init__(self, flags: argparse.Namespace) -> None:
        self.flags, self.sounds = flags, make_sounds()
        pygame.init()
        screen = pygame.display.set_mode(SIZE)
        self.level = Level()
        self.assets = {"level": self.level}  # saves hold its name, and not the whole map
        self.view = View(screen, self.level)
        self.scenery = World(Loop(TICK_RATE), self.level, players=0)
        self.notice = ""

    def new_world(self, players: int) -> World:
        return World(PygameLoop(TICK_RATE), self.level, players)

    def draw_scenery(self, frame: Frame) -> None:
        """Behind the title, the guards make their rounds on a loop of their own."""
        world = self.scenery
        theirs = world.loop.advance(seconds=frame.dt)
        for tick in theirs.ticks():
            world.update(tick)
        drift = math.sin((world.loop.tick_count + theirs.alpha) / 300) * 250
        self.view.draw(world, theirs.alpha, Vec2d(768 + drift, 560))
        self.view.screen.fill("gray55", special_flags=pygame.BLEND_RGB_MULT)

    def choose(self, title: str, note: str, *labels: str) -> str | None:
        return menus.choose(self.view, self.draw_scenery, title, note, *labels)

    def title(self) -> None:
        note = "Five gems, four guards, one night"
        while True:
            self.notice = ""
            try:
                match self.choose("Lantern", note, "New game", "Load", "Two players", "Quit"):
                    case "New game":
                        self.play_alone(self.new_world(players=1))
                    case "Load":
                        self.load()
                    case "Two players":
                        self.meet()
                    case "Quit":
                        return
            except (OSError, saving.SaveError, SessionError) as error:  # such as a port in use
                self.choose("Sorry", str(error), "Back")

    def load(self) -> None:
        if path := menus.choose_slot(self.view, self.draw_scenery, "Load", self.flags.folder):
            try:
                world = saving.load(PygameLoop(), path, assets=self.assets)
            except FileNotFoundError:
                self.choose("Empty", "Nothing is saved there yet", "Back")
            else:
                self.play_alone(world)

    def meet(self) -> None:
        players = "Player 1", "Player 2"
        if me := self.choose("Together", "Start the game twice, once for each player", *players):
            self.play_together(players.index(me))

    @contextmanager
    def recorded(self, world: World) -> Iterator[replay.Recording]:
        """Keep the last minute in memory, for the kill-cam and for a crash. Or all, in a file."""
        path = self.flags.record
        with replay.record(
            world.loop, path, world=world, assets=self.assets, overwrite=True,
            keep_seconds=None if path else 60, keyframe_every=5 * TICK_RATE,
            metadata={"players": len(world.thieves)},
        ) as recording:  # fmt: skip
            try:
                yield recording
            except Exception as error:
                crash = self.flags.folder / "crash.replay"
                crash.write_bytes(recording.clip())
                error.add_note(f"To see this again, run the game with --play {crash}")
                raise
        report(world)

    def update(self, world: World, tick: Tick, session: Session | None = None) -> None:
        world.update(tick)
        for noise in world.noises:
            is_new = noise.tick == tick.number and (not session or session.first_time(noise.name))
            if is_new and self.sounds:
                self.sounds[noise.name].play()

    def draw(self, world: World, frame: Frame, player: int = 0) -> None:
        self.view.follow(world, frame.alpha, player)
        self.view.draw_status(world)
        if self.notice:
            self.view.label(self.notice, 36)
        scene = "Story" if world.cutscene else world.score()
        pygame.display.set_caption(f"Lantern: {scene}  {self.notice}")

    def play_alone(self, world: World) -> None:
        loop = world.loop
        with self.recorded(world) as recording:
            for frame in loop:
                found, taken, catches = events(), world.taken, world.catches
                for tick in world.thieves[0].controls.ticks(frame, found):
                    self.update(world, tick)
                if world.won:
                    loop.stop()
                elif world.catches > catches:
                    with paused(loop):
                        self.kill_cam(recording.clip(), world.catches)
                elif pressed(found, pygame.K_ESCAPE):
                    with paused(loop):
                        self.pause_menu(world)
                if world.taken > taken:
                    loop.frame_schedule.start(self.autosave, world)
                self.draw(world, frame)
        self.ending(world)

    async def autosave(self, world: World) -> None:
        path = menus.slot_path(self.flags.folder, "Autosave")
        metadata = menus.describe(world, self.view.screen)
        try:
            await saving.autosave(world.loop, world, path, assets=self.assets, metadata=metadata)
        except (OSError, saving.SaveError) as error:
            self.notice = f"Not saved: {error}"
        else:
            self.notice = "Saved"
            await script.wait(seconds=2)
            self.notice = ""

    def pause_menu(self, world: World) -> None:
        view, metadata = self.view, menus.describe(world, self.view.screen)
        behind = menus.blurred(view)
        match menus.choose(view, behind, "Paused", world.score(), "Go on", "Save", "Leave"):
            case "Save" if path := menus.choose_slot(view, behind, "Save", self.flags.folder):
                try:
                    saving.save(world.loop, world, path, assets=self.assets, metadata=metadata)
                except (OSError, saving.SaveError) as error:  # a full disk must not end the game
                    menus.choose(view, behind, "Not saved", str(error), "Back")
            case "Leave":
                world.loop.stop()

    def ending(self, world: World) -> None:
        if world.won:
            note = f"The village has its gems again.\n{world.score()}, in {clock(world.loop.time)}"
            self.choose("Escaped", note, "Back")

    def kill_cam(self, clip: bytes, catches: int) -> None:
        """Play the last three seconds again, in a second world."""
        pygame.display.set_caption("Lantern: Caught")
        past = self.new_world(players=1)
        past.loop.speed = 0.5
        with replay.play(past.loop, clip, world=past, assets=self.assets) as playback:
            playback.seek(max(playback.info.start_tick, playback.info.last_tick - 3 * TICK_RATE))
            for frame in past.loop:
                for tick in frame.ticks():
                    past.update(tick)
                if pressed(events(), pygame.K_RETURN) or past.catches == catches:
                    break
                self.view.draw_kill_cam(past, frame.alpha)

    def play_together(self, me: int) -> None:
        world = self.new_world(players=2)
        with (
            Link(me, self.flags.ports) as link,
            Session(
                world.loop, players=2, local=me, world=world, assets=self.assets, timeout=10
            ) as session,
            self.recorded(world),
        ):
            for frame in world.loop:
                found = events()
                for tick in world.thieves[me].controls.ticks(frame, found):
                    self.update(world, tick, session)
                    if world.won:
                        session.end()
                link.exchange(session)
                if pressed(found, pygame.K_ESCAPE):
                    session.leave()
                waiting = session.state == "connecting" or session.silent
                self.notice = "Waiting for the other player. Esc leaves." if waiting else ""
                self.draw(world, frame, me)
        self.ending(world)

    def watch(self, path: Path, players: int) -> None:
        world = self.new_world(players)
        world.loop.speed = self.flags.speed
        with replay.play(world.loop, path, world=world, assets=self.assets):
            for frame in world.loop:
                events()
                for tick in frame.ticks():
                    self.update(world, tick)
                self.draw(world, frame)
        report(world)


@contextmanager
def paused(loop: Loop) -> Iterator[None]:
    """Stop the game's time while another scene shows, or it would try to catch up afterwards."""
    loop.paused = True
    yield
    loop.paused = False


def report(world: World) -> None:
    """Print how a game ended. Its replay prints the same."""
    places = [tuple(thing.place) for thing in (*world.thieves, world.guards[0])]
    print(f"Tick {world.loop.tick_count}: {world.score()}, at {places}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--folder", type=Path, help="for saves and crash recordings")
    parser.add_argument("--record", type=Path, metavar="FILE", help="record the latest game")
    parser.add_argument("--play", type=Path, metavar="FILE", help="watch a recording")
    parser.add_argument("--speed", type=float, default=1, help="of the recording that you watch")
    parser.add_argument("--ports", type=int, nargs=2, default=[47001, 47002], help="of the players")
    flags = parser.parse_args()
    if flags.play:
        try:
            players = replay.info(flags.play).metadata["players"]
        except (OSError, replay.RecordingError) as error:
            parser.error(str(error))
        except (KeyError, TypeError):
            parser.error(f"{flags.play} is a recording of another game")
        Game(flags).watch(flags.play, players)
    else:
        flags.folder = flags.folder or Path(pygame.system.get_pref_path("evenframe", "lantern"))
        flags.folder.mkdir(parents=True, exist_ok=True)
        Game(flags).title()


if __name__ == "__main__":
    main()
