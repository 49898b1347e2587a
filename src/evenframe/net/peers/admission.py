"""How a player lets another into a match that has begun.

The joiner first follows the match, as a spectator does. Once it has caught up, a player says so in
its stream. When that tick is confirmed, all work out the same new lineup.
"""

import math

from evenframe.net._stream import Tag
from evenframe.net._wire import write
from evenframe.net.peers.feeds import Feeds
from evenframe.net.peers.mesh import Mesh
from evenframe.net.peers.messages import Lineup
from evenframe.net.peers.players import Roster
from evenframe.net.peers.shared import MOST_TICKS


def answer_joiners(mesh: Mesh, roster: Roster, feeds: Feeds, local: int) -> None:
    """Let in each joiner that has caught up, once its earlier process has departed."""
    own = roster.players[local]
    for joiner, feed in feeds.listening().items():
        peer, token = mesh.peers.get(joiner), feed.token
        if peer is None or peer.token == token:
            continue
        player, unsaid = roster.players[joiner], not roster.joins
        if feed.ask.wants_in and unsaid and player.ended and player.last <= own.last:
            mesh.own.append(Tag.JOIN, write((joiner, token)))
            roster.joins[own.last + 1] = {local: (joiner, token)}


def lineup_after(tick: int, mesh: Mesh, roster: Roster, tick_rate: float) -> Lineup | None:
    """Take the joins of a confirmed tick, and return who plays from then on, if that changes."""
    joiners, players = roster.take_joins(tick), roster.players
    if not joiners:
        return None
    # A second for the newcomer to hear of it and catch up, so that nobody has to wait.
    first = tick + 1 + min(math.ceil(tick_rate), MOST_TICKS)
    tokens = [mesh.token_of(n) * (p.last >= tick) for n, p in enumerate(players)]
    return Lineup(
        mesh.lineup + 1,
        [joiners.get(n, token) for n, token in enumerate(tokens)],
        [first if n in joiners else player.first for n, player in enumerate(players)],
    )
