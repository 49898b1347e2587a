"""The story, from top to bottom. A save goes on in the middle of it, even after you edit it."""

from typing import TYPE_CHECKING

from pymunk import Vec2d

from evenframe import script
from evenframe.saving import resumable

if TYPE_CHECKING:
    from world import World


@resumable
async def tell(world: "World") -> None:
    await cutscene(world, [
        (world.gems[-1], "The duke has taken the five gems of our village."),
        (world.guards[0].posts[2], "His guards see all that their lanterns touch."),
        (world.thieves[0].home, "The gate has shut behind you. Only the gems will open it."),
    ])  # fmt: skip
    world.caption = "Arrows walk.  Shift runs, but guards hear it."
    await world.gem_taken
    await say(world, "That is one. Space throws a pebble, to lead a guard away.")
    await script.until(lambda: not world.gems)
    world.open_gate()
    await cutscene(world, [(world.thieves[0].home, "The gate is open, and everybody heard it.")])
    world.caption = "Run for the gate!"
    await script.until(world.thief_is_out)
    world.won = True


@resumable
async def say(world: "World", words: str) -> None:
    world.caption = words
    await script.wait(seconds=2.5)
    world.caption = ""


@resumable
async def cutscene(world: "World", shots: list[tuple[Vec2d, str]]) -> None:
    """Take the camera from the players, until the shots are over or somebody skips them."""
    await script.tween(world, "cutscene", to=1, seconds=0.5, ease=gently)
    await script.first(show(world, shots), world.skipped)
    world.caption = ""
    await script.tween(world, "cutscene", to=0, seconds=0.5, ease=gently)


@resumable
async def show(world: "World", shots: list[tuple[Vec2d, str]]) -> None:
    for place, words in shots:
        await script.tween(world, "focus", to=place, seconds=1.2, ease=gently)
        await say(world, words)


def gently(share: float) -> float:
    return share * share * (3 - 2 * share)
