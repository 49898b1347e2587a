"""Getting every player's stream to every peer, and agreeing where a lost player's stream ends."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterator
from functools import partial

from evenframe.net._stream import Kind, Records, Stream
from evenframe.net._sync import Lead, Ping
from evenframe.net._wire import CHUNK, BadDatagram, Datagram, pack

# New bytes go out in two datagrams, and in up to four while those stay this short. So a loss
# seldom costs a round trip, and a long link costs no more traffic than a short one.
_LEAST_SENDS, _MOST_SENDS, _CHEAP_BYTES = 2, 4, 32
_ALL_HAVE_EVERY = 8  # datagrams; what it has of third players only lets them forget their copies
_MOST_EARLIER = 8  # lineups for which a peer that lags is still answered: all may join at once
_MOST_UNHEARD = 512


class Peer:
    """What is known of one other machine."""

    def __init__(self, players: int) -> None:
        self.token = 0
        self.met = False  # it has echoed our token, so it is no leftover of an earlier session
        self.serial = self.sent = 0  # of its newest datagram, and of ours
        self.ends: dict[int, int] = {}  # of our stream, when each datagram left
        self.recent: deque[int] = deque([0], maxlen=_MOST_SENDS + 1)  # the same, for each frame
        self.should_have = 0  # of our stream, by the newest datagram that it has heard
        self.gone = 0
        self.have = (0,) * players
        self.cursors = [0] * players  # where in each stream a long burst goes on
        self.lead, self.ping = Lead(), Ping()
        self.position = 0  # its game time, as it last arrived
        self.veteran = False  # it has spoken in an earlier lineup, and so needs no feed
        self.heard = False  # since the last frame
        self.quiet_ns = 0
        self.unaware = False  # it has been dropped, and still writes


class Mesh:
    """The streams of one lineup. When a player joins, a successor takes over."""

    def __init__(
        self, players: int, local: int, token: int, accept: Callable[[int, Records], None],
        large: tuple[Kind, ...] = (),
    ) -> None:  # fmt: skip
        self.local, self.lineup = local, 0
        self.streams = [Stream(large) for _ in range(players)]
        self.own = self.streams[local]
        self.peers = {player: Peer(players) for player in range(players) if player != local}
        self.live = dict(self.peers)
        self.gone = 0  # a bit for each player that is no longer listened to
        self.position = 0
        self.refusal: str | None = None
        self.dropped_by: int | None = None
        self._accept = accept
        self._token, self._large = token, large
        self._earlier: list[Mesh] = []

    def token_of(self, player: int) -> int:
        """Return a player's mark."""
        return self._token if player == self.local else self.peers[player].token

    def successor(self, lineup: int, tokens: list[int]) -> Mesh:
        """Return the mesh of a new lineup, whose players know each other's marks already."""
        mesh = Mesh(len(self.streams), self.local, self._token, self._accept)
        mesh.lineup, mesh.position = lineup, self.position
        for player, peer in mesh.peers.items():
            before = self.peers[player]
            peer.token, peer.met = (
                tokens[player] or before.token,
                bool(tokens[player]) or before.met,
            )
            if same := before.met and before.token == peer.token:
                peer.veteran = before.veteran or before.serial > 0
                peer.lead, peer.quiet_ns = before.lead, before.quiet_ns
                peer.ping.seconds = before.ping.seconds
            if not tokens[player] or (same and player not in self.live):
                mesh.cut(1 << player)
        # Those who have not come as far yet still need the old streams, and we need nothing more.
        self._accept = lambda player, records: None
        mesh._earlier, self._earlier = [*self._earlier[1 - _MOST_EARLIER :], self], []
        return mesh

    def forget(self, player: int) -> None:
        """Meet a player anew, before the match has begun and anything has been trimmed."""
        self.peers[player] = self.live[player] = Peer(len(self.streams))
        self.streams[player] = Stream(self._large)

    def _same_players(self, other: Mesh, players: int) -> int:
        same = (n for n, peer in self.peers.items() if peer.token == other.peers[n].token)
        return players & sum(1 << player for player in same)

    # Receiving

    def receive(self, player: int, datagram: Datagram) -> None:
        """Take in a datagram, or raise `BadDatagram`."""
        peer = self.peers[player]
        if datagram.lineup != self.lineup:
            for earlier in self._earlier:
                if earlier.lineup == datagram.lineup:
                    earlier.receive(player, datagram)
                    peer.heard |= datagram.token == peer.token
                    self.cut(self._same_players(earlier, earlier.gone))
                    if earlier.dropped_by is not None:
                        self.dropped_by = earlier.dropped_by
            return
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
            peer.position = datagram.position
            peer.ping.hear(datagram.heard)
            peer.should_have = peer.ends.get(datagram.heard, self.own.end)
            peer.ends = {n: end for n, end in peer.ends.items() if n >= datagram.heard}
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
            for earlier in self._earlier:
                earlier.cut(self._same_players(earlier, players))

    def sealed(self, player: int) -> bool:
        """Whether a player is gone, and all who remain hold exactly as much of its stream.

        They listen only to each other, so none can ever get more: the end is the same for all,
        even if further players are lost later.
        """
        end = self.streams[player].end
        return bool(self.gone >> player & 1) and all(
            peer.gone == self.gone and peer.have[player] == end for peer in self.live.values()
        )

    def all_have(self, offset: int) -> bool:
        """Whether every peer has the local stream up to an offset, and all of earlier lineups."""
        return all(
            peer.have[self.local] >= offset and (peer.serial > 0 or not peer.veteran)
            for peer in self.live.values()
        )

    def delivered(self) -> bool:
        """Whether every peer has all of the local stream, and of those that are gone."""
        relayed = [n for n in range(len(self.streams)) if n == self.local or self.gone >> n & 1]
        peers = self.live.values()
        return all(peer.have[n] >= self.streams[n].end for peer in peers for n in relayed)

    # Sending

    def trim(self) -> None:
        """Let go of what every peer has."""
        for origin, stream in enumerate(self.streams):
            needed = [peer.have[origin] for other, peer in self.live.items() if other != origin]
            stream.trim(min(needed, default=stream.end))

    def outgoing(self, now_ns: int) -> list[tuple[int, bytes]]:
        """Return at least one datagram for each peer that remains."""
        sent: list[tuple[int, bytes]] = []
        for player, peer in self.peers.items():
            if player in self.live or peer.unaware:
                sent += self._write_to(player, now_ns)
        for earlier in self._earlier:
            for player, peer in earlier.peers.items():
                if (peer.heard and not self.peers[player].serial) or peer.unaware:
                    peer.heard = False
                    sent += earlier._write_to(player, now_ns)
        return sent

    def _write_to(self, player: int, now_ns: int) -> Iterator[tuple[int, bytes]]:
        peer = self.peers[player]
        pieces = list(self._pieces(peer, now_ns)) if player in self.live and peer.token else []
        peer.unaware = False
        for origin, offset, data in pieces or [(self.local, 0, b"")]:
            peer.sent += 1
            peer.ping.note(peer.sent, now_ns)
            peer.ends[peer.sent] = self.own.end
            peer.ends.pop(peer.sent - _MOST_UNHEARD, None)
            told = -1 if peer.sent % _ALL_HAVE_EVERY == 0 else self.gone | 1 << player
            have = tuple([stream.end * (told >> n & 1) for n, stream in enumerate(self.streams)])
            datagram = Datagram(
                self.local, origin, self.lineup, self._token, peer.token, peer.sent, peer.serial,
                self.position, peer.lead.seen, self.gone, offset, have, data,
            )  # fmt: skip
            yield player, pack(datagram)

    def _pieces(self, peer: Peer, now_ns: int) -> Iterator[tuple[int, int, bytes]]:
        """Yield what a peer lacks of our stream, and of those whose players cannot send it."""
        for origin, stream in enumerate(self.streams):
            if origin == self.local or self.gone >> origin & 1:
                first = self._first(peer, now_ns) if origin == self.local else peer.have[origin]
                for offset, data in stream.pieces(first, peer.cursors[origin]):
                    peer.cursors[origin] = offset
                    yield origin, offset, data

    def _first(self, peer: Peer, now_ns: int) -> int:
        """Return where to begin in the local stream: at all that a peer lacks, or at the news."""
        have, end, recent = peer.have[self.local], self.own.end, peer.recent
        recent.append(end)
        missed = have < peer.should_have or peer.ping.is_overdue(now_ns)
        if missed or not _CHEAP_BYTES < end - have <= CHUNK:
            return have
        starts = list(recent)[:-_LEAST_SENDS] or [0]
        return max(have, next((at for at in starts if end - at <= _CHEAP_BYTES), starts[-1]))
