"""Getting every player's stream to every peer, and agreeing where a lost player's stream ends."""

import os
from collections.abc import Callable, Iterator
from functools import partial

from evenframe.net._stream import REACH, Records, Stream
from evenframe.net._sync import Lead
from evenframe.net._wire import CHUNK, BadDatagram, Datagram, OtherVersion, pack, unpack

_BURST = 8  # datagrams of one stream to one peer at a time


class Peer:
    """What is known of one other machine."""

    def __init__(self, players: int) -> None:
        self.token = 0
        self.met = False  # it has echoed our token, so it is no leftover of an earlier session
        self.serial = -1
        self.gone = 0
        self.have = (0,) * players
        self.cursors = [0] * players  # where in each stream a long burst goes on
        self.lead = Lead()
        self.heard = False  # since the last frame
        self.quiet_ns = 0
        self.unaware = False  # it has been dropped, and still writes


class Mesh:
    """Every datagram repeats what has not been acknowledged, so a loss costs no round trip."""

    def __init__(self, players: int, local: int, accept: Callable[[int, Records], None]) -> None:
        self.local = local
        self.streams = [Stream() for _ in range(players)]
        self.own = self.streams[local]
        self.peers = {player: Peer(players) for player in range(players) if player != local}
        self.live = dict(self.peers)
        self.gone = 0  # a bit for each player that is no longer listened to
        self.position = 0
        self.refusal: str | None = None
        self.dropped_by: int | None = None
        self._accept = accept
        self._token = 2**48 + int.from_bytes(os.urandom(6))
        self._serial = 0

    # Receiving

    def receive(self, player: int, raw: bytes) -> None:
        """Take in a datagram, or raise `BadDatagram`."""
        peer = self.peers[player]
        try:
            datagram = unpack(raw)
        except OtherVersion as error:
            if not peer.met and player in self.live:
                self.refusal = f"player {player} has another version of evenframe: {error}"
            raise
        if not self._is_ours(player, datagram):
            return
        if player not in self.live:
            peer.unaware = not datagram.gone & (1 << player | 1 << self.local)
            return
        self._check(player, datagram)
        peer.met = True
        origin = datagram.origin
        self.streams[origin].add(datagram.offset, datagram.data, partial(self._accept, origin))
        peer.heard = True
        if datagram.serial > peer.serial:
            peer.serial, peer.gone = datagram.serial, datagram.gone
            peer.have = tuple(map(max, peer.have, datagram.have))
            peer.lead.hear(datagram.position, datagram.lead)
        if datagram.gone >> self.local & 1 and not self.gone >> self.local & 1:
            self.dropped_by = player
        else:
            self.cut(datagram.gone)

    def _is_ours(self, player: int, datagram: Datagram) -> bool:
        """Whether it answers this very session. One that cannot know it yet is a greeting."""
        peer = self.peers[player]
        if datagram.sender != player:
            raise BadDatagram(f"it says that it is from player {datagram.sender}")
        if not peer.met:
            peer.token = datagram.token
        if datagram.token != peer.token or datagram.echo not in (0, self._token):
            raise BadDatagram("it belongs to another session")
        if not datagram.echo:
            peer.heard |= not peer.met
            peer.unaware = player not in self.live
        return bool(datagram.echo)

    def _check(self, player: int, datagram: Datagram) -> None:
        players, origin = len(self.streams), datagram.origin
        if len(datagram.have) != players:
            problem = f"has players={len(datagram.have)}, and this session has players={players}"
            if not self.peers[player].met:
                self.refusal = f"player {player} {problem}"
            raise BadDatagram(f"it {problem}")
        if datagram.gone >> players:
            raise BadDatagram("it drops a player who does not exist")
        if origin == self.local or (origin != player and not datagram.gone >> origin & 1):
            raise BadDatagram(f"it speaks for player {origin}")
        if datagram.have[self.local] > self.own.end:
            raise BadDatagram("it acknowledges what was never sent")

    # Players who are gone

    def cut(self, players: int) -> None:
        """Stop listening to the players whose bits are set. Every peer will do the same."""
        if players & ~self.gone:
            self.gone |= players
            for player, stream in enumerate(self.streams):
                if self.gone >> player & 1:
                    self.live.pop(player, None)
                    stream.drop_early()

    def sealed(self, player: int) -> bool:
        """Whether a player is gone, and all who remain hold exactly as much of its stream.

        They listen only to each other, so none can ever get more: the end is the same for all,
        even if further players are lost later.
        """
        end = self.streams[player].end
        return bool(self.gone >> player & 1) and all(
            peer.gone == self.gone and peer.have[player] == end for peer in self.live.values()
        )

    def delivered(self) -> bool:
        """Whether every peer has all of the local stream."""
        return all(peer.have[self.local] == self.own.end for peer in self.live.values())

    # Sending

    def outgoing(self) -> list[tuple[int, bytes]]:
        """Return at least one datagram for each peer that remains."""
        have = tuple(stream.end for stream in self.streams)
        for origin, stream in enumerate(self.streams):
            needed = [peer.have[origin] for other, peer in self.live.items() if other != origin]
            stream.trim(min(needed, default=stream.end))
        sent = []
        for player, peer in self.peers.items():
            if player in self.live or peer.unaware:
                pieces = list(self._pieces(peer)) if player in self.live and peer.token else []
                peer.unaware = False
                for origin, offset, data in pieces or [(self.local, 0, b"")]:
                    self._serial += 1
                    datagram = Datagram(
                        self.local, self._token, peer.token, self._serial, self.position,
                        peer.lead.seen, self.gone, have, origin, offset, data,
                    )  # fmt: skip
                    sent.append((player, pack(datagram)))
        return sent

    def _pieces(self, peer: Peer) -> Iterator[tuple[int, int, bytes]]:
        """Yield what a peer lacks of our stream, and of those whose players cannot send it."""
        for origin, stream in enumerate(self.streams):
            if origin != self.local and not self.gone >> origin & 1:
                continue
            first = peer.have[origin]
            offsets = range(first, min(stream.end, first + REACH), CHUNK)
            chosen = list(offsets[:_BURST])
            if len(offsets) > _BURST:  # always the first, which fills a gap; the others in turn
                turn = max(0, (peer.cursors[origin] - first) // CHUNK - 1)
                chosen[1:] = [
                    offsets[1 + (turn + n) % (len(offsets) - 1)] for n in range(_BURST - 1)
                ]
                peer.cursors[origin] = chosen[-1] + CHUNK
            for offset in chosen:
                yield origin, offset, stream.piece(offset)
