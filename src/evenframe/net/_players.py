"""What each player's stream has said: terms, inputs by tick, checksums, and its end."""

import math
from collections import deque
from typing import Any

from evenframe._codec.values import Decoder
from evenframe.net._stream import Kind, Records
from evenframe.net._wire import BadDatagram, Terms, read

MOST_AHEAD = 1024
"""Ticks or checksums of one player that are kept. No window and delay allow so many."""


class Player:
    """One player's part in the game."""

    def __init__(self, start: int) -> None:
        self.terms: Terms | None = None
        self.last = start  # the latest tick whose inputs are known
        self.ended = False  # nothing comes after `last`
        self.inputs: dict[int, list[bytes]] = {}  # of the unconfirmed ticks that have any
        self.sums: deque[bytes] = deque()  # not yet compared
        self.compared = 0

    @property
    def known(self) -> float:
        """The latest tick for which nothing has to be guessed."""
        return math.inf if self.ended else self.last

    def add(self, values: list[bytes]) -> None:
        """Take its values for the next tick."""
        self.last += 1
        if values:
            self.inputs[self.last] = values


class Roster:
    """All players, the local one too."""

    def __init__(self, players: int, start: int) -> None:
        self.players = [Player(start) for _ in range(players)]
        self.decoder = Decoder()
        self.wrong = math.inf  # the first tick that news has come for, which no guess foresaw
        self.confirmed = start
        self.stopped = False  # no new tick will run here, though others may play on

    def known(self) -> float:
        """Return the latest tick for which nobody's inputs have to be guessed."""
        return min([player.known for player in self.players])

    def inputs(self, tick: int) -> tuple[tuple[Any, ...], ...]:
        """Return new copies for each run of a tick, since the game may change them."""
        decode = self.decoder.decode
        return tuple([tuple(map(decode, player.inputs.get(tick, ()))) for player in self.players])

    def confirm(self, through: int) -> None:
        """Let go of the inputs of ticks that will not run again."""
        for player in self.players:
            for tick in range(self.confirmed + 1, through + 1):
                player.inputs.pop(tick, None)
        self.confirmed = through

    def end(self, player: Player) -> None:
        """A player takes no part after its last inputs, which the game may act on."""
        if not player.ended:
            player.ended = True
            self.wrong = min(self.wrong, player.last + 1)

    def accept(self, index: int, records: Records) -> None:
        """Take all of some records, or raise `BadDatagram` and take none."""
        player = self.players[index]
        for (kind, payload), value in zip(records, self._read(player, records), strict=True):
            if kind is Kind.INPUTS:
                # Only a machine that has stopped is left so far behind, and it needs no more.
                player.add(value if player.last - self.confirmed < MOST_AHEAD else [])
                if value:
                    self.wrong = min(self.wrong, player.last)
            elif kind is Kind.TERMS:
                player.terms = value
            elif kind is Kind.END:
                self.end(player)
            elif len(player.sums) < MOST_AHEAD:
                player.sums.append(payload)

    def _read(self, player: Player, records: Records) -> list[Any]:
        greeted, ended, last = player.terms is not None, player.ended, player.last
        values: list[Any] = []
        for kind, payload in records:
            if greeted == (kind is Kind.TERMS) or (ended and kind is not Kind.CHECK):
                raise BadDatagram("its records are out of order")
            greeted, ended, last = True, ended or kind is Kind.END, last + (kind is Kind.INPUTS)
            if last - self.confirmed > MOST_AHEAD and not self.stopped:
                raise BadDatagram("its inputs are too far ahead")
            if kind is Kind.INPUTS:
                values.append(self._read_inputs(payload) if payload else [])
            else:
                values.append(read(payload, Terms) if kind is Kind.TERMS else None)
        return values

    def _read_inputs(self, payload: bytes) -> list[bytes]:
        values = read(payload, list[bytes])
        try:
            for value in values:  # now, so that no tick can fail on it
                self.decoder.decode(value)
        except ValueError as error:
            raise BadDatagram(f"it holds an input that cannot be read: {error}") from None
        return values
