"""What each player's stream has said: terms, inputs by tick, checksums, who joins, and its end."""

import math
from collections import deque
from typing import Any

from evenframe._codec.values import Decoder
from evenframe.net._stream import Records, Tag
from evenframe.net._wire import BadDatagram, Count, decode, read
from evenframe.net.peers.messages import Terms

MOST_AHEAD = 1024
"""Ticks or checksums of one player that are kept. No window and delay allow so many."""


class Player:
    """One player's part in the game."""

    def __init__(self) -> None:
        self.terms: Terms | None = None
        self.save: bytes | None = None  # of the game that all begin from
        self.greeted = False
        self.first = 0  # the tick from which it takes part
        self.last = 0  # the latest tick whose inputs are known
        self.ended = False  # nothing comes after `last`
        self.finished = False  # it has said so itself, and was not lost
        self.inputs: dict[int, list[bytes]] = {}  # of the unconfirmed ticks that have any
        self.sums: deque[bytes] = deque()  # not yet compared
        self.compared = 0
        self.parts: dict[int, bytes] = {}  # the sums of a check that differed, by its number

    def add(self, values: list[bytes]) -> bool:
        """Take its values for the next tick, and return whether they differ from the guess."""
        self.last += 1
        guess = self.inputs.pop(self.last, [])
        if values:
            self.inputs[self.last] = values
        return values != guess


class Roster:
    """All players, the local one too. Until `begin`, their ticks count from the match's start."""

    def __init__(self, players: int, decoder: Decoder) -> None:
        self.players = [Player() for _ in range(players)]
        self._decoder = decoder
        self.wrong = math.inf  # the first tick that news has come for, which no guess foresaw
        self.confirmed = 0
        self.stopped = False  # no new tick will run here, though others may play on
        self.joins: dict[int, dict[int, tuple[int, int]]] = {}
        """By tick and by the player who says so: who joins after it, and with which token."""

    def begin(self, start: int) -> None:
        """The match begins after a tick."""
        for player in self.players:
            player.last += start
            player.inputs = {start + tick: values for tick, values in player.inputs.items()}
        self.joins = {start + tick: joins for tick, joins in self.joins.items()}
        self.confirmed, self.wrong = start, math.inf

    def known(self) -> float:
        """Return the latest tick for which nobody's inputs have to be guessed."""
        lasts = [player.last for player in self.players if not player.ended]
        return min([*lasts, *self.joins], default=math.inf)

    def raw_inputs(self, tick: int) -> list[list[bytes]]:
        """Return each player's values as they were sent."""
        return [player.inputs.get(tick, []) for player in self.players]

    def inputs(self, tick: int) -> tuple[tuple[Any, ...], ...]:
        """Return new copies for each run of a tick, since the game may change them."""
        decode = self._decoder.decode
        return tuple([tuple(map(decode, values)) for values in self.raw_inputs(tick)])

    def departed(self, tick: int) -> tuple[int, ...]:
        """Return the players who take no part in a tick."""
        players = enumerate(self.players)
        return tuple([n for n, p in players if tick < p.first or (p.ended and p.last < tick)])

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
            player.inputs = {tick: v for tick, v in player.inputs.items() if tick <= player.last}
            self.wrong = min(self.wrong, player.last + 1)

    def take_joins(self, tick: int) -> dict[int, int]:
        """Return the token of each player who joins after a confirmed tick. All agree on this."""
        joiners: dict[int, int] = {}
        for sponsor, (joiner, token) in sorted(self.joins.pop(tick, {}).items()):
            if self.players[sponsor].last >= tick > self.players[joiner].last:
                joiners.setdefault(joiner, token)
        return joiners

    def begin_anew(self, tokens: list[int], firsts: list[int], local: int) -> None:
        """Expect new streams from the confirmed tick on. What was known beyond it is the guess."""
        for index, player in enumerate(self.players):
            player.greeted, player.first = True, firsts[index]
            player.sums, player.compared = deque(), 0
            if index != local or player.last < player.first:
                player.ended = not tokens[index]
                player.finished &= player.ended
                start = max(self.confirmed, player.first - 1)
                player.last = min(player.last, self.confirmed - 1) if player.ended else start
        self.joins, self.wrong = {}, self.confirmed + 1

    def accept(self, index: int, records: Records) -> None:
        """Take all of some records, or raise `BadDatagram` and take none."""
        player = self.players[index]
        for (kind, payload), value in zip(records, self._read(player, records), strict=True):
            if kind is Tag.INPUTS or kind is Tag.INPUT:
                # Only a machine that has stopped is left so far behind, and it needs no more.
                if player.add(value if player.last - self.confirmed < MOST_AHEAD else []):
                    self.wrong = min(self.wrong, player.last)
            elif kind is Tag.TERMS:
                player.terms, player.greeted = value, True
            elif kind is Tag.SAVE:
                player.save = payload
            elif kind is Tag.JOIN and player.last - self.confirmed < MOST_AHEAD:
                self.joins.setdefault(player.last + 1, {})[index] = value
            elif kind is Tag.PARTS:
                player.parts = {int.from_bytes(payload[:8]): payload[8:]}
            elif kind is Tag.END:
                player.finished = True
                self.end(player)
            elif kind is Tag.CHECK and len(player.sums) < MOST_AHEAD:
                player.sums.append(payload)

    def _read(self, player: Player, records: Records) -> list[Any]:
        greeted, ended, last = player.greeted, player.ended, player.last
        values: list[Any] = []
        for kind, payload in records:
            late = ended and kind not in (Tag.CHECK, Tag.PARTS)
            if greeted == (kind is Tag.TERMS) or late or kind > Tag.SAVE:
                raise BadDatagram("its records are out of order")
            greeted, ended = True, ended or kind is Tag.END
            last += kind is Tag.INPUTS or kind is Tag.INPUT
            if last - self.confirmed > MOST_AHEAD and not self.stopped:
                raise BadDatagram("its inputs are too far ahead")
            values.append(self._read_one(kind, payload))
        return values

    def _read_one(self, kind: Tag, payload: bytes) -> Any:
        if kind is Tag.TERMS:
            return read(payload, Terms)
        if kind is Tag.JOIN:
            joiner, token = read(payload, tuple[Count, Count])
            if joiner >= len(self.players) or not token:
                raise BadDatagram("it lets in a player who does not exist")
            return joiner, token
        if kind is not Tag.INPUT and not (kind is Tag.INPUTS and payload):
            return []
        values = [payload] if kind is Tag.INPUT else read(payload, list[bytes])
        for value in values:
            decode(self._decoder, value)
        return values
