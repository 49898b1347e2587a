"""A player's side of spectators and of players who join: a saved game, then each confirmed tick."""

from collections import deque

from evenframe._time.exact import NS
from evenframe.net._link import Link
from evenframe.net._stream import REACH, Stream, Tag, Transfer
from evenframe.net._wire import BadDatagram, write
from evenframe.net.peers.messages import MATCH_OVER, Ask, FinalTick, Offer, Terms
from evenframe.net.peers.shared import SessionParts

# How far back a follower can begin without a save: ten minutes at 60 Hz.
_MOST_TICKS, _MOST_BYTES = 36_000, 2**23
_TICKS_A_FRAME = 500  # that are written to one feed
_FRESH_TICKS = 120  # for which a save serves all who ask, so that none can cause one a frame
_LISTENING_NS = NS // 2  # after its last word, for which a follower is written to and waited for


class _Feed:
    """What one follower is told."""

    def __init__(self, ask: Ask, link: Link) -> None:
        self.ask, self.token, self.serial = ask, link.token, 0
        self.stream = Stream()
        self.transfer = Transfer(self.stream, link)
        self.tick = ask.tick  # the last that is in the stream
        self.begun = self.over = self.wants_save = False
        self.quiet_ns = 0


class Feeds:
    """Keeps the latest confirmed ticks, and never waits for a follower."""

    def __init__(self, shared: SessionParts) -> None:
        self._shared = shared
        self.feeds: dict[int, _Feed] = {}
        self._terms: Terms | None = None
        self._log: deque[bytes] = deque()  # which the garbage collector need not look into
        self._bytes = self._confirmed = 0
        self._from_start = True
        self._save: tuple[int, bytes | str] | None = None  # or why there can be none
        self._expected_until_ns = 0

    @property
    def wanted(self) -> bool:
        """Whether anybody can ever follow."""
        return self._shared.world.savable or self._shared.spectators > 0

    def begin(self, terms: Terms, *, joined: bool) -> None:
        """Ticks begin here, from a game that the terms describe."""
        self._terms, self._confirmed, self._from_start = terms, terms.tick_count, not joined

    def confirm(self, tick: FinalTick) -> None:
        """Keep the next confirmed tick."""
        self._log.append(write(tick))
        self._confirmed += 1
        self._bytes += len(self._log[-1])
        while len(self._log) > _MOST_TICKS or self._bytes > _MOST_BYTES:
            self._bytes -= len(self._log.popleft())

    def hear(self, follower: int, serial: int, ask: Ask) -> None:
        """Take a follower's message, or raise `BadDatagram`."""
        feed, link = self.feeds.get(follower), self._shared.links[follower]
        if feed is None or link.token != feed.token or ask.feed > feed.ask.feed:
            if ask.have:  # a late one, or for a feed that has been forgotten
                return
            feed = self.feeds[follower] = _Feed(ask, link)
        if ask.feed == feed.ask.feed and serial > feed.serial:
            if ask.have > feed.stream.end:
                raise BadDatagram("it acknowledges what was never sent")
            feed.ask, feed.serial, feed.quiet_ns = ask, serial, 0
            feed.transfer.acknowledge(ask.have)

    def listening(self) -> dict[int, _Feed]:
        """Return the feeds whose followers have chosen this player, and are there."""
        return {n: f for n, f in self.feeds.items() if f.ask.chosen and f.quiet_ns < _LISTENING_NS}

    def expect(self) -> None:
        """A player has started again, and its first `Ask` is a few round trips away."""
        self._expected_until_ns = self._shared.links.counted_ns + _LISTENING_NS

    def pass_time(self, passed_ns: int) -> None:
        """A frame has begun."""
        links = self._shared.links
        for follower, feed in list(self.feeds.items()):
            feed.quiet_ns += passed_ns
            is_replaced = feed.token != links[follower].token
            if is_replaced or feed.quiet_ns > links.timeout_ns + _LISTENING_NS:
                del self.feeds[follower]

    # Saves

    def save_if_wanted(self, tick: int) -> None:
        """The world stands at the end of a tick, which may yet be undone."""
        if not any(feed.wants_save for feed in self.listening().values()):
            if self._save is not None and self._save[0] < tick - _FRESH_TICKS:
                self._save = None
        elif self._save is None:
            try:
                self._save = tick, self._shared.world.to_bytes()
            except ValueError as error:
                self._save = tick, f"cannot send the game: {error}"

    def rewind(self, to: int) -> None:
        """The ticks after one did not happen."""
        if self._save is not None and self._save[0] > to:
            self._save = None

    # Sending

    def delivered(self) -> bool:
        """Whether all who follow, or are looking for a player, have all the confirmed ticks."""
        return self._shared.links.counted_ns >= self._expected_until_ns and all(
            (feed.over or feed.tick == self._confirmed) and feed.transfer.have == feed.stream.end
            for feed in self.feeds.values()
            if feed.quiet_ns < _LISTENING_NS
        )

    def say(self, follower: int, safe: int, *, over: bool) -> list[bytes]:
        """Return offers with the ticks up to `safe`. `over` says that no more will follow."""
        feed, pieces = self.feeds.get(follower), []
        if feed is None or feed.quiet_ns >= _LISTENING_NS:
            return []
        if feed.token != self._shared.links[follower].token:
            return []
        if feed.ask.chosen:
            feed.stream.trim(feed.transfer.have)
            self._fill(feed, min(safe, self._confirmed), over)
            pieces = feed.transfer.pieces()
        oldest = self._confirmed - len(self._log)
        return [write(Offer(feed.ask.feed, oldest, *piece)) for piece in pieces or [(0, b"")]]

    def _fill(self, feed: _Feed, through: int, over: bool) -> None:
        stream, terms = feed.stream, self._terms
        if terms is None or feed.over or stream.end - feed.transfer.have > REACH:
            return
        can_save = feed.ask.can_load and self._shared.world.savable
        if not feed.begun:
            feed.begun = True
            stream.append(Tag.TERMS, write(terms))
            if feed.tick is None and not can_save and self._from_start:
                feed.tick = terms.tick_count
        oldest = self._confirmed - len(self._log)
        feed.wants_save = feed.tick is None or feed.tick < oldest
        if feed.wants_save and not can_save:
            _refuse(feed, "does not have the match from its start: pass world= on every machine")
        elif feed.wants_save and self._save is not None:
            tick, save = self._save
            if tick < oldest:
                self._save = None
            elif isinstance(save, str):
                _refuse(feed, save)
            elif tick <= through:
                feed.tick, feed.wants_save = tick, False
                stream.append(Tag.SAVE, tick.to_bytes(8) + save)
        if feed.tick is None or feed.wants_save or feed.over:
            return
        for _ in range(min(through - feed.tick, _TICKS_A_FRAME)):
            stream.append(Tag.TICK, self._log[feed.tick - oldest])
            feed.tick += 1
        if over and feed.tick >= self._confirmed:
            feed.over = True
            ended = self._shared.last_tick == self._confirmed
            stream.append(Tag.END, MATCH_OVER if ended else b"")


def _refuse(feed: _Feed, cause: str) -> None:
    feed.over, feed.wants_save = True, False
    feed.stream.append(Tag.REFUSAL, write(cause[:1000]))
