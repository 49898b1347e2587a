"""The tick source of a player: when a tick may run, must run again, or is final."""

import math
from collections import deque
from fractions import Fraction

from evenframe._state.hooks import Go, Hold, Rewind
from evenframe._time.exact import NS
from evenframe.net._link import SessionError
from evenframe.net._stream import Tag
from evenframe.net._wire import write
from evenframe.net.peers import admission, lead
from evenframe.net.peers.checksums import Difference
from evenframe.net.peers.feeds import Feeds
from evenframe.net.peers.mesh import Mesh
from evenframe.net.peers.messages import Ask, FinalTick, Lineup, Offer, PeerReport
from evenframe.net.peers.parting import Parting
from evenframe.net.peers.players import Player, Roster
from evenframe.net.peers.shared import CATCH_UP_NS, KEPT_TICKS, MOST_TICKS, SessionParts
from evenframe.net.peers.terms import agree, check_terms, needs_save, terms_of

_PARTS_LINGERS = 6  # times as long, while a peer has yet to say which part of the state differs
_ABSENT_NS = NS // 4  # of silence from a player, after which the match does not begin
_NEWCOMER_NS = NS  # of silence from one who has been let in, after which nobody waits for it
_FEED_CHECK_EVERY = 32  # ticks at least, from one checksum for followers to the next


class Timeline:
    """Everything happens in `ask`, between ticks, and may be tried again after an exception."""

    def __init__(self, shared: SessionParts, local: int) -> None:
        self._shared, self._loop = shared, shared.loop
        self._sim, self._runner = shared.loop._sim, shared.loop._runner
        self.world, self._checksums, self._local = shared.world, shared.checksums, local
        self.roster = Roster(shared.players, shared.decoder)
        self.own = self.roster.players[local]
        large = (Tag.SAVE,) if self.world.savable else ()
        self.mesh = Mesh(shared.players, local, shared.links, self.roster.accept, large)
        self.feeds = Feeds(shared)
        self.pace = Fraction(1)
        self._started = self._must_load = False
        self._stops = False  # the latest tick has called `loop.stop()`, and may be a wrong guess
        self._catching_up_to = 0  # the tick until which one who has joined may hurry
        self._failure: Exception | Difference | None = None
        self._links = links = shared.links
        self._counted_ns, self._paced_ns = links.counted_ns, links.now_ns
        self._invited: set[int] = set()  # players who greet too late, and are told so
        self._parting = Parting(shared, local, self.roster, self.feeds)
        # A follower is told only those ticks that the others would keep if this machine crashed.
        self._safe = self._feed_checked = 0
        self._unacknowledged: deque[tuple[int, int]] = deque()  # ticks, and their ends in `own`

    def ask(self, due: bool) -> Go | Hold | Rewind:
        """Answer for the next tick."""
        if self._shared.state in ("left", "ended"):
            return Hold.END
        if self._links.counted_ns != self._counted_ns:
            self._watch_peers()
        if self._failure is None:
            self._hear_of_trouble()
        if self._failure is None and self._shared.state == "connecting":
            self._start()
        if self._failure is None and self._started:
            answer = self._play(due)
            if answer is not None:
                return answer
        return self._hold(due)

    # Playing

    def _play(self, due: bool) -> Go | Hold | Rewind | None:
        """Go back if a guess was wrong. Or else confirm what is final, and run the next tick."""
        shared, roster, last = self._shared, self.roster, self._loop.tick_count
        self._finish_tick(last)
        if (rewind := self._rewind_if_wrong(last)) is not None:
            return rewind
        halts = shared.last_tick is not None or self._stops
        self._checksums.note(last, always=shared.last_tick is not None)
        again = last < self._sim.newest and not halts
        if last <= roster.known() or not again:
            self.feeds.save_if_wanted(last)
        if not again:  # so that effects never see the world in the middle of a repair
            self._confirm(self._final_through(last, halts=halts))
            if shared.state == "closed":  # by an effect
                return None
            if (rewind := self._rewind_if_wrong(last)) is not None:  # somebody has joined
                return rewind
        if halts:
            return self._halt() if roster.confirmed == last else None
        # An effect may just have stopped or paused the loop.
        if self._failure is not None or self._loop.stopped:
            return None
        return self._next_tick(last + 1, due and (again or self._runner.tick_is_due()), again)

    def _finish_tick(self, last: int) -> None:
        """Bring the world to the end of the loop's tick, which has run or been gone back to."""
        if self._must_load:
            self.world.load(last)
            self._checksums.rewind(last)
            self._must_load = False
        self.world.finish_tick()

    def _rewind_if_wrong(self, last: int) -> Rewind | None:
        shared, roster, known = self._shared, self.roster, self.roster.known()
        wrong, roster.wrong = roster.wrong, math.inf
        # A lineup begins after the very tick of a join, so there must be a snapshot of that one.
        if known in roster.joins and known < last and self.world.latest_snapshot(known) < known:
            wrong = min(wrong, known)
        if wrong > last:
            return None
        to = self.world.latest_snapshot(wrong - 1)
        shared.effects.rewind(to)
        self.feeds.rewind(to)
        shared.last_tick, shared.rollbacks = None, shared.rollbacks + 1
        self._must_load, self._stops = True, False
        return Rewind(to)

    def _final_through(self, last: int, *, halts: bool) -> int:
        """Return the latest tick that no rollback will have to go back beyond."""
        known = self.roster.known()
        goes_on = self._shared.state == "playing" and not halts and known not in self.roster.joins
        if known > last or (known == last and (not goes_on or self.world.wants_snapshot(last))):
            return last
        return self.world.latest_snapshot(known)

    def _next_tick(self, number: int, due: bool, again: bool) -> Go | None:
        shared, roster, last = self._shared, self.roster, number - 1
        if not due and not (number < self._catching_up_to and self._is_behind(number)):
            return None
        if not again:
            if shared.state != "playing" or self.mesh.own.full:
                return None
            while self.own.last < number + shared.delay:
                self._commit(shared.outbox.take())
        guessed = number - roster.known()
        if guessed > shared.window:
            return None
        if guessed > 0 and (last in roster.joins or self.world.wants_snapshot(last)):
            self.world.save(last)
        shared.resimulated += again
        self.world.begin_tick()
        return Go(roster.inputs(number), roster.departed(number), free=not due)

    def stop_when_final(self) -> bool:
        """Take over a tick's `loop.stop()`, since a rollback could not go back into its run."""
        self._stops = self._sim.in_tick and self._started and self._shared.window > 0
        return self._stops

    def _halt(self) -> Hold | None:
        """The tick that has ended the match, or stopped the loop, has turned out to be right."""
        self._sim.forget_undone_ticks()
        if self._shared.last_tick is not None:
            self.leave()
        stops, self._stops = self._stops, False
        return Hold.END if stops else None

    def _commit(self, values: list[bytes]) -> None:
        self.own.add(values)
        self._send_inputs(self.own.last)

    def _send_inputs(self, tick: int) -> None:
        values, stream = self.own.inputs.get(tick, []), self.mesh.own
        if len(values) == 1:
            stream.append(Tag.INPUT, values[0])
        else:
            stream.append(Tag.INPUTS, write(values) if values else b"")
        if self.feeds.wanted:
            self._unacknowledged.append((tick, stream.end))

    def _confirm(self, through: int) -> None:
        roster, sums = self.roster, {}
        for check in self._checksums.confirm(through):
            self.mesh.own.append(Tag.CHECK, check.short)
            sums[check.tick] = check.sums
        lineup = None
        if through in roster.joins:
            lineup = admission.lineup_after(through, self.mesh, roster, self._loop.tick_rate)
        for tick in range(roster.confirmed + 1, through + 1) if self.feeds.wanted else ():
            final = FinalTick(roster.raw_inputs(tick), list(roster.departed(tick)))
            if tick in sums and tick >= self._feed_checked + _FEED_CHECK_EVERY:
                final.sums, self._feed_checked = sums[tick], tick
            final.lineup = lineup if tick == through else None
            self.feeds.confirm(final)
        if through > roster.confirmed:
            roster.confirm(through)
            self._sim.confirm(through)
            self.world.confirm(through)
        # A dropped player may have confirmed ticks with inputs that no survivor ever got.
        difference = self._checksums.compare([(n, roster.players[n]) for n in self.mesh.live])
        if difference is not None:
            self.mesh.own.append(Tag.PARTS, difference.number.to_bytes(8) + difference.ours.sums)
            self._fail(difference)
        elif lineup is not None:
            self._begin_anew(lineup)
        self._shared.effects.confirm(through, self._sim.failures)

    def _hold(self, due: bool) -> Hold:
        shared, failure = self._shared, self._failure
        if shared.state == "closed":  # by an effect
            return Hold.WAIT
        if due:  # waiting for a peer is not lag, so it is neither repaid nor counted as dropped
            self._runner.drop_owed_time(keep=KEPT_TICKS if self._started else 0)
        if isinstance(failure, Difference):
            theirs = self.roster.players[failure.player].parts.get(failure.number)
            if self._parting.has_lingered(1 if theirs is not None else _PARTS_LINGERS):
                self._failure = self._checksums.desync(failure.ours, theirs, failure.player)
                shared.state = "failed"
                raise self._failure
        elif failure is not None:
            if shared.state == "failed" or self._parting.has_lingered():
                shared.state = "failed"
                raise failure.with_traceback(None)
        elif shared.state == "leaving":
            if self._parting.has_left(self.mesh, started=self._started, ended=self._has_ended):
                shared.state = "ended" if self._has_ended else "left"
                return Hold.END
        elif shared.state == "playing":
            self._keep_step()
        return Hold.WAIT

    def _keep_step(self) -> None:
        mesh, players = self.mesh, self.roster.players
        mesh.position = int((self._sim.newest + self._runner.alpha) * lead.PARTS)
        passed_ns, self._paced_ns = self._links.now_ns - self._paced_ns, self._links.now_ns
        passed = passed_ns * self._loop.tick_rate / NS
        present = [n for n in mesh.live if players[n].first <= self._loop.tick_count]
        leads = [mesh.live[n].lead for n in present if not players[n].ended]
        for each in leads:
            each.update(mesh.position, passed)
        self.pace = lead.pace(leads)

    # Beginning

    def greet(self) -> None:
        """Begin the local stream. Not sooner than needed, since the game may still be set up."""
        if not self.own.greeted:
            self.own.terms, self.own.greeted = terms_of(self._shared), True
            self.mesh.own.append(Tag.TERMS, write(self.own.terms))

    def _start(self) -> None:
        self.greet()
        players = self.roster.players
        if any(player.terms is None and not player.ended for player in players) or self._absent():
            return
        everyone = {index: player.terms for index, player in enumerate(players) if player.terms}
        now, first = terms_of(self._shared), min(everyone)
        try:
            check_terms(now, everyone, self._local)
            if not needs_save(everyone):
                agree(self._loop, now, everyone, self._local)
            elif first == self._local:
                self.mesh.own.append(Tag.SAVE, self.world.to_bytes())
            elif (save := players[first].save) is not None:
                self.world.load_bytes(save, everyone[first].tick_count)
                players[first].save = None
            elif players[first].ended:
                raise SessionError(f"player {first} has gone before it had sent the game")
            else:
                return
        except SessionError as error:
            self._fail(error)
        except ValueError as error:
            self._fail(SessionError(f"the game of player {first} cannot be shared: {error}"))
        else:
            self._begin(joined=False)
            for _ in range(self._shared.delay):
                self._commit([])

    def _absent(self) -> list[int]:
        """Return the players who have fallen silent, and may be starting again."""
        live = self.mesh.live.items()
        return [n for n, peer in live if peer.quiet_ns >= _ABSENT_NS or peer.is_replaced]

    def _begin(self, *, joined: bool) -> None:
        start = self._loop.tick_count
        self.roster.begin(start)
        if not joined:
            self.world.settle()
            self._checksums.note(start, always=True)
        self.feeds.begin(terms_of(self._shared), joined=joined)
        self._shared.state, self._started, self._paced_ns = "playing", True, self._links.now_ns
        self._safe = start

    # Players who join

    def enter(self, lineup: Lineup) -> None:
        """Begin as one who has followed the match up to the tick after which it was let in."""
        self._begin(joined=True)
        self._begin_anew(lineup)
        self._safe, self._catching_up_to = self.own.last, self.own.first + MOST_TICKS

    def _is_behind(self, number: int) -> bool:
        """Whether a peer has run this tick by now, and the frame has time to run it early."""
        rate, peers = self._loop.tick_rate, self.mesh.live.values()
        ticks = (peer.position / lead.PARTS + (peer.link.ping or 0) * rate / 2 for peer in peers)
        behind = number + 1 < max(ticks, default=0)
        return behind and not self._loop.paused and self._runner.may_hurry(CATCH_UP_NS)

    def _begin_anew(self, lineup: Lineup) -> None:
        """A newcomer has none of the old streams, so all begin again after the confirmed tick."""
        confirmed = self.roster.confirmed
        self.mesh = self.mesh.successor(lineup.number, lineup.tokens)
        self.roster.begin_anew(lineup.tokens, lineup.firsts, self._local)
        self._checksums.begin_anew(confirmed)
        self._unacknowledged = deque([(confirmed, 0)])
        for tick in range(max(confirmed + 1, self.own.first), self.own.last + 1):
            self._send_inputs(tick)
        if self.own.ended:
            self.mesh.own.append(Tag.END)

    # Datagrams

    def receive(self, sender: int, serial: int, message: PeerReport | Ask | Offer) -> None:
        """Take in a message, or raise `BadDatagram`."""
        state, mesh = self._shared.state, self.mesh
        peer = mesh.peers.get(sender)
        if isinstance(message, Ask):
            # Before the match, a player or one who has ticks is still after an earlier match.
            is_fresh = peer is None and message.tick is None
            if state != "failed" and (is_fresh or state != "connecting"):
                self.feeds.hear(sender, serial, message)
        elif isinstance(message, PeerReport) and peer is not None:
            is_new = peer.token != peer.link.token and (peer.token or sender not in mesh.live)
            if is_new and state == "connecting" and sender in mesh.live:
                mesh.forget(sender)
                self.roster.players[sender] = Player()
            elif is_new and self.world.savable:
                # One who has seen this match to its end is greeting for the next.
                is_late = state == "leaving" and not self.roster.players[sender].finished
                if self._started and (state == "playing" or is_late):
                    self._invited.add(sender)
                    self.feeds.expect()
                return
            mesh.receive(sender, serial, message)

    @property
    def news(self) -> object:
        """What changes when there is something new to say."""
        self.greet()
        return self.mesh.own.end, self.mesh.gone

    def say(self) -> dict[int, list[bytes]]:
        """Return the messages for the peers and the followers."""
        while self._unacknowledged and self.mesh.all_have(self._unacknowledged[0][1]):
            self._safe = max(self._safe, self._unacknowledged.popleft()[0])
        if self._started:
            self.mesh.trim()
        over = self._shared.state == "leaving" and self.roster.confirmed >= self._sim.newest
        said = {n: self.feeds.say(n, self._safe, over=over) for n in self._links}
        for player in self.mesh.peers:
            said[player] += self.mesh.say(player) + [write(Offer(0))] * (player in self._invited)
        self._invited.clear()
        return said

    # Peers that fall silent

    def _watch_peers(self) -> None:
        """Time has passed, so give up on those peers that will never speak again."""
        links = self._links
        passed_ns, self._counted_ns = links.counted_ns - self._counted_ns, links.counted_ns
        self._parting.pass_time(passed_ns)
        for index, peer in list(self.mesh.live.items()):
            peer.pass_time(passed_ns)
            player = self.roster.players[index]
            # Its goodbye was lost, or the others need what it told us of the match's last ticks.
            is_over = peer.quiet_ns >= links.timeout_ns and (player.ended or self._has_ended)
            never_came = peer.quiet_ns >= _NEWCOMER_NS and player.last < player.first
            has_crashed = self._started and peer.is_replaced
            if has_crashed and not player.finished:
                self.feeds.expect()
            if is_over or has_crashed or (never_came and index in self.waiting_for()):
                self.mesh.cut(1 << index)
            elif not self._started and peer.link.refusal is not None:
                self.mesh.refusal = f"player {index} {peer.link.refusal}"
        self.feeds.pass_time(passed_ns)
        if self._shared.state == "playing" and self.world.savable:
            admission.answer_joiners(self.mesh, self.roster, self.feeds, self._local)

    def _hear_of_trouble(self) -> None:
        mesh = self.mesh
        if mesh.refusal is not None:
            self._fail(SessionError(mesh.refusal))
        elif mesh.dropped_by is not None:
            if self._shared.state != "leaving":
                self._shared.state = "failed"
                self._failure = SessionError(
                    f"player {mesh.dropped_by} says that this player has been dropped, and the "
                    "others play on: close this session. With world=, a new one joins them again"
                )
        elif mesh.gone:
            for index in filter(mesh.sealed, mesh.peers):
                self.roster.end(self.roster.players[index])

    def _fail(self, error: Exception | Difference) -> None:
        """Stop ticking. The error is raised a moment later, so that peers can find it too."""
        self._failure = error
        self._parting.linger_anew()

    # What the session asks

    @property
    def confirmed(self) -> int:
        """The latest tick that will not run again."""
        return self.roster.confirmed if self._started else self._loop.tick_count

    @property
    def departed(self) -> tuple[int, ...]:
        """The players who take no part in the latest tick."""
        return self.roster.departed(self._loop.tick_count if self._started else 0)

    def pings(self) -> dict[int, float | None]:
        """Return the seconds there and back to each peer."""
        return {self._local: 0.0} | {n: peer.link.ping for n, peer in self.mesh.live.items()}

    def waiting_for(self) -> tuple[int, ...]:
        """Return the players without whom the next tick cannot run."""
        needed = (self._sim.newest if self._started else 0) + 1 - self._shared.window
        players = self.roster.players
        others = ((n, players[n]) for n in self.mesh.peers if not players[n].ended)
        absent = () if self._started else self._absent()
        return tuple(n for n, p in others if not p.greeted or p.last < needed or n in absent)

    def silent(self) -> tuple[int, ...]:
        """Return the players who are still in the game, and have not been heard for too long."""
        live, timeout_ns = self.mesh.live.items(), self._links.timeout_ns
        return tuple(n for n, peer in live if peer.quiet_ns >= timeout_ns)

    def drop(self, player: int) -> None:
        """Stop listening to a player."""
        self.mesh.cut(1 << player)

    # Ending

    @property
    def _has_ended(self) -> bool:
        return self._shared.last_tick == self.roster.confirmed

    def leave(self) -> None:
        """Begin no further tick, and end the local stream."""
        shared = self._shared
        if shared.state not in ("connecting", "playing"):
            return
        if self._started:
            for _ in range(MOST_TICKS):
                if not (values := shared.outbox.take()):
                    break
                self._commit(values)
            self.mesh.own.append(Tag.END)
            self.roster.end(self.own)
        shared.state, self.roster.stopped, self.pace = "leaving", True, Fraction(1)
        self._parting.begin()

    def close(self) -> list[bytes]:
        """Leave the world at the loop's tick, and return the inputs of ticks that have not run."""
        number = self._loop.tick_count
        if self._must_load:  # an exception has kept the world from following the tasks back
            self._finish_tick(number)
        if self._stops:
            self._loop.stop()
        unused = (values for tick, values in sorted(self.own.inputs.items()) if tick > number)
        return [value for values in unused for value in values]
