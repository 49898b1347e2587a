"""Lockstep and rollback for 2 to 8 players, over any way of sending datagrams.

Each machine runs the whole game, and only inputs travel. A `Session` opens no socket: the game
hands it what arrives, and sends what it hands back.
"""

from evenframe.net import _wire  # noqa: F401  first, so that a missing package names this extra

# isort: split
from evenframe._base.desync import Desync
from evenframe.net._handshake import SessionError
from evenframe.net._session import Session, SessionStats

__all__ = ["Desync", "Session", "SessionError", "SessionStats"]
