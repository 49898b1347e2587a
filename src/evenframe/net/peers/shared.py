"""What a session keeps whether it plays, watches, or goes from watching to playing."""

from dataclasses import dataclass
from typing import Literal

from evenframe._codec.values import Decoder
from evenframe._loop.loop import Loop
from evenframe.net._link import LinkTable
from evenframe.net.peers.checksums import Checksums
from evenframe.net.peers.effects import Effects
from evenframe.net.peers.outbox import Outbox
from evenframe.net.peers.world import World

State = Literal["connecting", "playing", "leaving", "left", "ended", "failed", "closed"]

MOST_TICKS = 120
"""The longest window or input delay."""
KEPT_TICKS = 2
"""Of the time spent waiting, so that jitter costs no speed and a stall no rush."""
CATCH_UP_NS = 8_000_000
"""Of each frame, in which a machine that is far behind runs ticks that are not due."""


@dataclass(slots=True)
class SessionParts:
    """The session's settings and totals, and the parts that face the game."""

    loop: Loop
    players: int
    local: int | None
    spectators: int
    version: str
    delay: int
    window: int
    links: LinkTable
    world: World
    checksums: Checksums
    decoder: Decoder
    outbox: Outbox
    effects: Effects
    state: State = "connecting"
    last_tick: int | None = None
    """The tick that has called `end`, which may still be a wrong guess."""
    rollbacks: int = 0
    resimulated: int = 0
