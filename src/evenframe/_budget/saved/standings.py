"""How far ahead of its fair time each job and group is.

A game whose steps are counted needs this to go on exactly. But it belongs to one way of sharing the
time, so a file names that way. Under another, the jobs all start level, and nothing else is lost.
"""

from typing import Any

from evenframe._budget.fair import Node
from evenframe._codec.graph.records import require

_WAY = "fair queue 1"
_EARLIEST = -(2**256)  # so that joining the queue raises nobody's virtual time

Standings = tuple[Any, ...]


def take(members: list[Any]) -> Standings:
    """Return the way, and then two numbers for each member."""
    pairs = ((one._virtual, one._virtual_now if isinstance(one, Node) else 0) for one in members)
    return (_WAY, *(number for pair in pairs for number in pair))


def before_queueing(standings: Standings, members: list[Any]) -> None:
    """Give the members, of which none is queued yet, the places that they will join at."""
    if standings[0] == _WAY:
        numbers = standings[1:]
        require(all(type(n) is int and n.bit_length() < 256 for n in numbers), "a job's standing")
        for member, virtual in zip(members, numbers[::2], strict=True):
            member._virtual = virtual
            if isinstance(member, Node):
                member._virtual_now = _EARLIEST


def after_queueing(standings: Standings, members: list[Any]) -> None:
    """Say where newcomers start."""
    if standings[0] == _WAY:
        for member, now in zip(members, standings[2::2], strict=True):
            if isinstance(member, Node):
                member._virtual_now = now
