"""The tick source of a spectator, and of a player who joins until it is let in.

It runs only confirmed ticks, which one of the players tells it, so it never rolls back.
"""

from collections import deque
from fractions import Fraction
from typing import Any

from evenframe._state.hooks import Go, Hold
from evenframe._time.exact import NS
from evenframe.net._link import SessionError
from evenframe.net._stream import Records, Stream, Tag
from evenframe.net._wire import BadDatagram, decode, read, write
from evenframe.net.peers.messages import MATCH_OVER, Ask, FinalTick, Lineup, Offer, Terms
from evenframe.net.peers.shared import CATCH_UP_NS, KEPT_TICKS, SessionParts
from evenframe.net.peers.terms import check_terms, follow, terms_of

_PATIENCE_NS = NS // 2  # of silence, after which any other player will do
_GIVE_UP = 5  # timeouts of silence from all players, after which they must have gone
_FEW, _SOME, _MANY = 2, 6, 20  # waiting ticks at which it slows, speeds up, and runs at once
_MOST_WAITING, _MOST_WAITING_BYTES = 4096, 2**24  # of ticks, beyond which the feed has to wait


class Follower:
    """Follows one player at a time, and another if that one falls silent or leaves."""

    def __init__(self, shared: SessionParts) -> None:
        self._shared, self._loop = shared, shared.loop
        self._sim, self._runner = shared.loop._sim, shared.loop._runner
        self._candidates = {n for n in range(shared.players) if n != shared.local}
        self._host: int | None = None
        self._host_token = self._feed = 0
        self._links, self._stream = shared.links, Stream()
        self._heard_ns = self._links.counted_ns  # when a player last fed this machine
        self._through: int | None = None  # the last tick that has arrived
        self._asked_from: int | None = None
        self._waiting: deque[tuple[FinalTick, int, str]] = deque()  # size, and what is summed
        self._start: Terms | tuple[int, bytes] | None = None  # to be taken before those
        self._waiting_bytes, self._compares = 0, ""
        self._parted = self._match_over = False  # as the last player to be followed has said
        self._refusal: SessionError | None = None
        self._running: tuple[FinalTick, str] | None = None
        self._failure: Exception | None = None
        self.pace = Fraction(1)
        self.confirmed = self._loop.tick_count
        self.departed: tuple[int, ...] = () if shared.local is None else (shared.local,)
        self.lineup: Lineup | None = None
        """Set once the players have let this one in."""
        self._look_for_a_host()

    # Ticks

    def ask(self, due: bool) -> Go | Hold:
        """Answer for the next tick."""
        shared = self._shared
        self._watch_links()
        self._finish_tick()
        if shared.state in ("left", "ended"):
            return Hold.END
        if self.lineup is not None or shared.state == "closed" or self._loop.stopped:
            return Hold.WAIT
        if self._failure is None and self._start is not None and self._through is not None:
            self._begin()
        is_over = not self._waiting and self._all_have_gone()
        if is_over and self._failure is None and not self._match_over:
            self._failure = self._refusal
        if self._failure is not None:
            shared.state = "failed"
            raise self._failure.with_traceback(None)
        if is_over:
            shared.state = "ended" if self._match_over else "left"
            return Hold.END
        if not self._waiting:
            self._runner.drop_owed_time(keep=KEPT_TICKS if shared.state == "playing" else 0)
            return Hold.WAIT
        behind = len(self._waiting)
        self.pace = Fraction(100 + 4 * ((behind > _SOME) - (behind < _FEW)), 100)
        hurries = behind > (_MANY if shared.local is None else _FEW) and not self._loop.paused
        if not due and not (hurries and self._runner.may_hurry(CATCH_UP_NS)):
            return Hold.WAIT
        tick, size, compares = self._waiting.popleft()
        self._waiting_bytes -= size
        self._running, self.departed = (tick, compares), tuple(tick.departed)
        inputs = [tuple(map(shared.decoder.decode, values)) for values in tick.inputs]
        shared.world.begin_tick()
        return Go(tuple(inputs), self.departed, free=not due)

    def _finish_tick(self) -> None:
        shared = self._shared
        if self._running is not None:
            shared.world.finish_tick()
            (tick, compares), self._running = self._running, None
            self.confirmed = self._loop.tick_count
            self._sim.confirm(self.confirmed)
            if tick.sums is not None and self._failure is None:
                self._failure = shared.checksums.compare_now(tick.sums, self._host, compares)
            shared.world.confirm(self.confirmed + 1)
            lineup, local = tick.lineup, shared.local
            if lineup and local is not None and lineup.tokens[local] == self._links.token:
                self.lineup = lineup if self._failure is None else None
            elif shared.last_tick is not None and self._failure is None:
                shared.state = "ended"
        shared.effects.confirm(self.confirmed, self._sim.failures)
        if shared.local is None:
            self._loop.inputs._take()  # a spectator's reach nobody

    def _begin(self) -> None:
        """Take the players' game as it was when the match began, or as a save has it."""
        shared, start, self._start = self._shared, self._start, None
        assert start is not None
        try:
            if isinstance(start, Terms):
                follow(self._loop, terms_of(shared), start)
            else:
                shared.world.load_bytes(start[1], start[0])
        except SessionError as error:
            self._failure = error
        except ValueError as error:
            self._failure = SessionError(f"the game that a player sent cannot be loaded: {error}")
        else:
            shared.world.settle()
            shared.state, self.confirmed = "playing", self._loop.tick_count

    # Players who fall silent

    @property
    def _quiet_ns(self) -> int:
        return self._links.counted_ns - self._heard_ns

    def _watch_links(self) -> None:
        if self._host is not None and self._quiet_ns > _PATIENCE_NS:
            self._look_for_a_host()
        for player in self._candidates if self._through is None else ():
            if (refusal := self._links[player].refusal) is not None:
                self._failure = SessionError(f"player {player} {refusal}")

    def _all_have_gone(self) -> bool:
        """Whether no more ticks will come. Before any player has answered, they may yet start."""
        patience_ns = self._links.timeout_ns * (1 if self._parted else _GIVE_UP)
        has_met = any(link.token for link in self._links.values())
        return not self._candidates or (has_met and self._quiet_ns >= patience_ns)

    def is_stranded(self) -> bool:
        """Whether the match has vanished, so that this player may begin another."""
        state = self._shared.state
        patience_ns = _PATIENCE_NS if state == "connecting" else self._links.timeout_ns
        lost = self._host is None and not self._waiting and self._quiet_ns >= patience_ns
        return lost and state in ("connecting", "playing")

    # Datagrams

    def _look_for_a_host(self) -> None:
        self._host, self._host_token, self._feed = None, 0, self._feed + 1
        self._stream, self._asked_from = Stream(large=(Tag.SAVE, Tag.TICK)), self._through

    def receive(self, player: int, offer: Offer) -> None:
        """Take in a message, or raise `BadDatagram`."""
        if offer.feed != self._feed:
            return
        token = self._links[player].token
        # A player who has joined lately lacks older ticks, and would make this machine skip them.
        lacks_ticks = self._asked_from is not None and offer.oldest > self._asked_from
        will_do = not lacks_ticks or self._quiet_ns >= self._links.timeout_ns
        if self._host is None and player in self._candidates and will_do:
            self._host, self._host_token, self._parted = player, token, False
        if (player, token) == (self._host, self._host_token):
            self._heard_ns = self._links.counted_ns
            if len(self._waiting) < _MOST_WAITING and self._waiting_bytes < _MOST_WAITING_BYTES:
                stream = self._stream
                stream.add(offer.offset, offer.data, lambda records: self._accept(player, records))
                stream.trim(stream.end)

    def _accept(self, host: int, records: Records) -> None:
        values = [self._read(kind, payload) for kind, payload in records]
        for (kind, payload), value in zip(records, values, strict=True):
            if kind is Tag.TERMS:
                self._accept_terms(host, value)
            elif kind is Tag.SAVE:
                self._waiting.clear()
                self._start, self._through, self._waiting_bytes = value, value[0], 0
            elif kind is Tag.TICK:
                self._accept_tick(value, len(payload))
            elif kind is Tag.REFUSAL or kind is Tag.END:  # another player may do better
                self._refusal = SessionError(f"player {host} {value}") if value else self._refusal
                self._parted, self._match_over = True, kind is Tag.END and payload == MATCH_OVER
                for player in [*self._candidates] if self._match_over else [host]:
                    self.drop(player)
                return

    def _accept_tick(self, tick: FinalTick, size: int) -> None:
        if self._through is None:  # the first tick shows that the terms are of the match's start
            if not isinstance(self._start, Terms):
                return
            self._through = self._start.tick_count
        self._through += 1
        self._waiting.append((tick, size, self._compares))
        self._waiting_bytes, self._refusal = self._waiting_bytes + size, None
        if tick.lineup is not None:  # one who had left may be back
            playing = {player for player, token in enumerate(tick.lineup.tokens) if token}
            self._candidates |= playing - {self._shared.local}

    def _accept_terms(self, host: int, terms: Terms) -> None:
        shared, self._compares = self._shared, terms.compares
        try:
            check_terms(terms_of(shared), {host: terms}, shared.local, following=True)
        except SessionError as error:
            self._failure = error
        if self._through is None and not (terms.savable and shared.world.savable):
            self._start = terms

    def _read(self, kind: Tag, payload: bytes) -> Any:
        if kind is Tag.SAVE and self._shared.world.savable:
            return int.from_bytes(payload[:8]), payload[8:]
        if kind is Tag.TERMS or kind is Tag.REFUSAL:
            return read(payload, Terms) if kind is Tag.TERMS else read(payload, str)[:1000]
        if kind is Tag.END:
            return None
        if kind is not Tag.TICK:
            raise BadDatagram("its records are out of order")
        tick = read(payload, FinalTick)
        lists = [tick.inputs, *((tick.lineup.tokens, tick.lineup.firsts) if tick.lineup else ())]
        players = self._shared.players
        if any(len(each) != players for each in lists) or max(tick.departed, default=0) >= players:
            raise BadDatagram("it has a tick of other players")
        for values in tick.inputs:
            for value in values:
                decode(self._shared.decoder, value)
        return tick

    @property
    def news(self) -> object:
        """What changes when there is something new to say."""
        return self._feed, self._host

    def say(self) -> dict[int, list[bytes]]:
        """Return a message for the player that is followed, or for each that should know of it."""
        shared, host = self._shared, self._host
        caught_up = shared.state == "playing" and len(self._waiting) <= _MANY
        wants_in = caught_up and shared.local is not None
        facts = self._asked_from, shared.world.savable, wants_in
        return {
            n: [write(Ask(self._feed, n == host, self._stream.end * (n == host), *facts))]
            for n in (self._candidates if host is None or wants_in else [host])
        }

    # What the session asks

    def pings(self) -> dict[int, float | None]:
        """Return the seconds there and back to the player that is followed."""
        return {} if self._host is None else {self._host: self._links[self._host].ping}

    def waiting_for(self) -> tuple[int, ...]:
        """Return the players that the next tick is expected from, if it has not come."""
        hosts = sorted(self._candidates) if self._host is None else [self._host]
        return () if self._waiting else tuple(hosts)

    def silent(self) -> tuple[int, ...]:
        """Return all the players, if none has answered for too long."""
        is_over = self._shared.state in ("left", "ended")
        is_silent = self._quiet_ns >= self._links.timeout_ns and not is_over
        return tuple(sorted(self._candidates)) if is_silent else ()

    def drop(self, player: int) -> None:
        """Expect nothing more of a player."""
        self._candidates.discard(player)
        if player == self._host:
            self._look_for_a_host()

    def leave(self) -> None:
        """Begin no further tick. Nobody waits for a follower, so there is nobody to tell."""
        if self._shared.state in ("connecting", "playing"):
            self._shared.state = "left"

    def close(self) -> list[bytes]:
        """Return the local inputs that were given to a tick which has not run: none."""
        return []
