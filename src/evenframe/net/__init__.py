"""Network play over any way of sending datagrams.

In a `Session`, each machine runs the whole game, and only inputs travel. With a `Server`, one
machine runs it, and each `Client` shows it. None of them opens a socket: the game hands them what
arrives, and sends what they hand back.
"""

from evenframe.net import _wire  # noqa: F401  first, so that a missing package names this extra

# isort: split
from evenframe.net._link import SessionError
from evenframe.net.peers.session import Session, SessionStats
from evenframe.net.server.client import Client, ClientStats
from evenframe.net.server.server import Server, ServerStats
from evenframe.replay._errors import Desync

__all__ = [
    "Client", "ClientStats", "Desync", "Server", "ServerStats", "Session", "SessionError",
    "SessionStats",
]  # fmt: skip
