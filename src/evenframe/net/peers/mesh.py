"""Getting every player's stream to every peer, and agreeing where a lost player's stream ends.

Each player sends its own stream to all. Once a player is gone, the others pass on what they have
of its stream until they all have the same. A newcomer has none of the old streams, so each join
begins a new lineup, with new streams in a new mesh.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from evenframe.net._link import Link, LinkTable
from evenframe.net._stream import Records, Stream, Tag, Transfer
from evenframe.net._wire import BadDatagram
from evenframe.net.peers.lead import Lead
from evenframe.net.peers.messages import PeerReport

_ALL_HAVE_EVERY = 8  # frames; what it has of third players only lets them forget their copies
_MOST_EARLIER = 8  # lineups for which a peer that lags is still answered: all may join at once


class Peer:
    """What is known of the process that plays as one of the others."""

    def __init__(self, link: Link, streams: list[Stream]) -> None:
        self.link = link
        self.token = 0  # until it has spoken, or a lineup has named it
        self.met = False  # the link has led to this very process
        self.quiet_ns = 0
        self.transfers = [Transfer(stream, link) for stream in streams]
        self.serial = self.gone = self.position = 0  # as in its newest report
        self.lead = Lead()
        self.reports = 0  # frames in which it has been written to
        self.veteran = False  # it has spoken in an earlier lineup, and so needs no feed
        self.wants_answer = False  # it is gone, or lags in this lineup, and still writes

    @property
    def is_replaced(self) -> bool:
        """Whether another process answers at its address, so that it will never speak again."""
        return self.met and self.link.token != self.token

    def have(self, origin: int) -> int:
        """Return how much it holds of a player's stream."""
        return self.transfers[origin].have

    def pass_time(self, passed_ns: int) -> None:
        """A frame begins."""
        if self.token in (0, self.link.token):
            self.met, self.quiet_ns = self.token != 0, self.link.quiet_ns
        else:
            self.quiet_ns += passed_ns


class Mesh:
    """The streams of one lineup."""

    def __init__(
        self, players: int, local: int, links: LinkTable, accept: Callable[[int, Records], None],
        large: tuple[Tag, ...] = (),
    ) -> None:  # fmt: skip
        self.local, self.lineup = local, 0
        self.streams = [Stream(large) for _ in range(players)]
        self.own = self.streams[local]
        self.peers = {n: Peer(links[n], self.streams) for n in range(players) if n != local}
        self.live = dict(self.peers)
        self.gone = 0  # a bit for each player that is no longer listened to
        self.position = 0
        self.refusal: str | None = None
        self.dropped_by: int | None = None
        self._links, self._accept, self._large = links, accept, large
        self._earlier: list[Mesh] = []

    def token_of(self, player: int) -> int:
        """Return the token of a player's process."""
        return self._links.token if player == self.local else self.peers[player].token

    def successor(self, lineup: int, tokens: list[int]) -> Mesh:
        """Return the mesh of a new lineup, in which those with a token of 0 are gone."""
        mesh = Mesh(len(self.streams), self.local, self._links, self._accept)
        mesh.lineup, mesh.position = lineup, self.position
        for player, peer in mesh.peers.items():
            before = self.peers[player]
            peer.token = tokens[player] or before.token
            if same := before.token == peer.token:
                peer.veteran = before.veteran or before.serial > 0
                peer.met, peer.lead, peer.quiet_ns = before.met, before.lead, before.quiet_ns
            if not tokens[player] or (same and player not in self.live):
                mesh.cut(1 << player)
        # Those who have not come as far yet still need the old streams, and we need nothing more.
        self._accept = lambda player, records: None
        mesh._earlier, self._earlier = [*self._earlier[1 - _MOST_EARLIER :], self], []
        return mesh

    def forget(self, player: int) -> None:
        """Meet a player anew, before the match has begun and anything has been trimmed."""
        self.streams[player] = stream = Stream(self._large)
        self.peers[player] = self.live[player] = Peer(self._links[player], self.streams)
        for peer in self.peers.values():
            peer.transfers[player] = Transfer(stream, peer.link)

    def _same_players(self, other: Mesh, players: int) -> int:
        """Return those of some bits whose processes play in another lineup too."""
        same = (n for n, peer in self.peers.items() if peer.token == other.peers[n].token)
        return players & sum(1 << player for player in same)

    # Receiving

    def receive(self, player: int, serial: int, report: PeerReport) -> None:
        """Take in a report, or raise `BadDatagram`."""
        for earlier in self._earlier:
            if earlier.lineup == report.lineup:
                earlier.receive(player, serial, report)
                earlier.peers[player].wants_answer |= not self.peers[player].serial
                self.cut(self._same_players(earlier, earlier.gone))
                if earlier.dropped_by is not None:
                    self.dropped_by = earlier.dropped_by
        peer = self.peers[player]
        if report.lineup != self.lineup:
            return
        if peer.token not in (0, peer.link.token):
            raise BadDatagram("it belongs to another session")
        if player not in self.live:
            peer.wants_answer = not report.gone & (1 << player | 1 << self.local)
            return
        self._check(player, report)
        peer.token, peer.met = peer.link.token, True
        origin = report.origin
        self.streams[origin].add(report.offset, report.data, partial(self._accept, origin))
        if serial > peer.serial:
            peer.serial, peer.gone, peer.position = serial, report.gone, report.position
            peer.lead.hear(report.position, report.lead)
            for transfer, have in zip(peer.transfers, report.have, strict=True):
                transfer.acknowledge(have)
        if report.gone >> self.local & 1 and not self.gone >> self.local & 1:
            self.dropped_by = player
        else:
            self.cut(report.gone)

    def _check(self, player: int, report: PeerReport) -> None:
        players, origin = len(self.streams), report.origin
        if len(report.have) != players:
            problem = f"has players={len(report.have)}, and this session has players={players}"
            if not self.peers[player].met:
                self.refusal = f"player {player} {problem}"
            raise BadDatagram(f"it {problem}")
        if report.gone >> players:
            raise BadDatagram("it drops a player who does not exist")
        if origin == self.local or (origin != player and not report.gone >> origin & 1):
            raise BadDatagram(f"it speaks for player {origin}")
        if report.have[self.local] > self.own.end:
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
            peer.gone == self.gone and peer.have(player) == end for peer in self.live.values()
        )

    def all_have(self, offset: int) -> bool:
        """Whether every peer has the local stream up to an offset, and all of earlier lineups."""
        return all(
            peer.have(self.local) >= offset and (peer.serial > 0 or not peer.veteran)
            for peer in self.live.values()
        )

    def delivered(self) -> bool:
        """Whether every peer has all that this machine has to send."""
        peers = self.live.values()
        return all(peer.have(n) >= self.streams[n].end for peer in peers for n in self._origins())

    def _origins(self) -> list[int]:
        """Return whose streams this machine sends: its own, and those of players who are gone."""
        return [n for n in range(len(self.streams)) if n == self.local or self.gone >> n & 1]

    # Sending

    def trim(self) -> None:
        """Let go of what every peer has."""
        for origin, stream in enumerate(self.streams):
            needed = [peer.have(origin) for other, peer in self.live.items() if other != origin]
            stream.trim(min(needed, default=stream.end))

    def say(self, player: int) -> list[bytes]:
        """Return the reports for a player. There is at least one, unless it is gone."""
        reports = self._reports(player, wanted=player in self.live)
        for earlier in self._earlier:
            reports += earlier._reports(player, wanted=False)
        return reports

    def _reports(self, player: int, *, wanted: bool) -> list[bytes]:
        peer = self.peers[player]
        wanted, peer.wants_answer = wanted or peer.wants_answer, False
        if not wanted:
            return []
        if peer.token not in (0, peer.link.token):
            return [b""]  # only a greeting, until the link leads to the right process
        origins = self._origins() if player in self.live and peer.link.token else []
        pieces = [(n, *piece) for n in origins for piece in peer.transfers[n].pieces()]
        peer.reports += 1
        told = -1 if peer.reports % _ALL_HAVE_EVERY == 0 else self.gone | 1 << player
        have = tuple([stream.end * (told >> n & 1) for n, stream in enumerate(self.streams)])
        facts = self.lineup, self.position, peer.lead.seen, self.gone
        return [
            PeerReport(self.local, origin, *facts, offset, have, data).pack()
            for origin, offset, data in pieces or [(self.local, 0, b"")]
        ]
