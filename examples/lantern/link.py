"""Carries a session's datagrams between two players on this machine, over UDP."""

import socket
from contextlib import suppress

from evenframe.net import Session

HOST = "127.0.0.1"


class Link(socket.socket):
    def __init__(self, me: int, ports: list[int]) -> None:
        super().__init__(socket.AF_INET, socket.SOCK_DGRAM)
        self.bind((HOST, ports[me]))
        self.setblocking(False)
        self.other, self.address = 1 - me, (HOST, ports[1 - me])

    def exchange(self, session: Session) -> None:
        """Call this in every frame, after the ticks."""
        for _, datagram in session.outgoing():
            with suppress(BlockingIOError):  # a lost one is made good by the next
                self.sendto(datagram, self.address)
        # Windows reports a reset here if an earlier datagram found nobody listening.
        with suppress(BlockingIOError, ConnectionResetError):
            while True:
                datagram, sender = self.recvfrom(2048)
                if sender == self.address:
                    session.receive(self.other, datagram)
