"""The tick source of a session: when a tick may run, must run again, or is final."""

import math
from fractions import Fraction
from typing import Literal

from evenframe._base.exact import NS
from evenframe._base.seams import Go, Hold, Rewind
from evenframe._loop.port import Port
from evenframe.net import _sync
from evenframe.net._effects import Effects
from evenframe.net._handshake import SessionError, agree, terms_of
from evenframe.net._mesh import Mesh
from evenframe.net._outbox import Outbox
from evenframe.net._players import Roster
from evenframe.net._stream import Kind
from evenframe.net._wire import write
from evenframe.net._world import World

State = Literal["connecting", "playing", "leaving", "left", "failed", "closed"]

MOST_TICKS = 120
"""The longest window or input delay."""
_KEPT_TICKS = 2  # of the time spent waiting, so that jitter costs no speed and a stall no rush
_LINGER_NS = NS // 4  # for which a last word is repeated, since nobody can acknowledge it
_LINGER_FRAMES = (4, 600)  # the least, and the most on a clock that stands still


class Timeline:
    """Everything happens in `ask`, between ticks, and may be tried again after an exception."""

    def __init__(
        self, port: Port, players: int, local: int, world: World, version: str,
        delay: int, window: int, timeout_ns: int,
    ) -> None:  # fmt: skip
        self._port, self._loop = port, port.loop
        self._version, self._delay, self._timeout_ns = version, delay, timeout_ns
        self.window, self.world = window, world
        self.roster = Roster(players, self._loop.tick_count)
        self.mesh = Mesh(players, local, self.roster.accept)
        self.outbox = Outbox(port, self.roster.decoder)
        self.effects = Effects(window)
        self.own = self.roster.players[local]
        self.others = [(index, self.roster.players[index]) for index in self.mesh.peers]
        self.state: State = "connecting"
        self.pace = Fraction(1)
        self.rollbacks = self.resimulated = 0
        self._started = self._must_load = False
        self._failure: Exception | None = None
        self._frame, self._now_ns = self._port.frame_time()
        self._paced_ns = self._now_ns
        self._progress = (0, 0)  # of leaving, and how long there has been none
        self._stuck_ns = 0
        self._lingering: tuple[int, int] | None = None

    def ask(self, number: int, due: bool) -> Go | Hold | Rewind:
        """Answer for tick `number`."""
        if self.state == "left":
            return Hold.END
        if self._port.frame_time()[0] != self._frame:
            self._begin_frame()
        if self._failure is None:
            self._hear_of_trouble()
        if self._failure is None and self.state == "connecting":
            self._start()
        if self._failure is None and self._started:
            answer = self._play(number, due)
            if answer is not None:
                return answer
        return self._hold(due)

    # Playing

    def _play(self, number: int, due: bool) -> Go | Rewind | None:
        roster, last = self.roster, number - 1
        wrong, roster.wrong = roster.wrong, math.inf
        if wrong <= last:
            self.effects.rewind(int(wrong) - 1)
            self._must_load, self.rollbacks = True, self.rollbacks + 1
            return Rewind(int(wrong) - 1)
        if self._must_load:
            self.world.load(last)
            self._must_load = False
        self.world.mark(last)
        again = number <= self._port.newest_tick
        if not again:  # so that effects never see the world in the middle of a repair
            self._confirm(int(min(roster.known(), last)))
        # An effect may just have closed the session, or stopped or paused the loop.
        if not due or self._failure is not None or self.state == "closed" or self._loop.stopped:
            return None
        if not again:
            if self.state != "playing" or self.mesh.own.full or not self._port.tick_is_due:
                return None
            if self.own.last < number + self._delay:
                self._commit(self.outbox.take())
        guessed = number - roster.known()
        if guessed > self.window:
            return None
        if guessed > 0:
            self.world.save(last)
        self.resimulated += again
        players = enumerate(roster.players)
        departed = tuple([index for index, each in players if each.ended and each.last < number])
        return Go(roster.inputs(number), departed)

    def _commit(self, values: list[bytes]) -> None:
        self.mesh.own.append(Kind.INPUTS, write(values) if values else b"")
        self.own.add(values)

    def _confirm(self, through: int) -> None:
        for sums in self.world.confirm(through):
            self.mesh.own.append(Kind.CHECK, sums)
        if through > self.roster.confirmed:
            self.roster.confirm(through)
            self._port.confirm(through)
        # A dropped player may have confirmed ticks with inputs that no survivor ever got.
        live = [pair for pair in self.others if pair[0] in self.mesh.live]
        self._fail(self.world.compare(live))
        self.effects.confirm(through, self._port.failures)

    def _hold(self, due: bool) -> Hold:
        if self.state == "closed":  # by an effect
            return Hold.WAIT
        if due:  # waiting for a peer is not lag, so it is neither repaid nor counted as dropped
            self._port.drop_owed_time(keep=_KEPT_TICKS if self._started else 0)
        if self._failure is not None:
            if self.state == "failed" or self._has_lingered():
                self.state = "failed"
                raise self._failure.with_traceback(None)
        elif self.state == "leaving" and self._has_left():
            self.state = "left"
            return Hold.END
        elif self.state == "playing":
            self._keep_step()
        return Hold.WAIT

    def _keep_step(self) -> None:
        mesh = self.mesh
        mesh.position = int((self._port.newest_tick + self._port.alpha) * _sync.PARTS)
        passed_ns, self._paced_ns = self._now_ns - self._paced_ns, self._now_ns
        passed = passed_ns * self._loop.tick_rate / NS
        players = self.roster.players
        leads = [peer.lead for index, peer in mesh.live.items() if not players[index].ended]
        for lead in leads:
            lead.update(mesh.position, passed)
        self.pace = _sync.pace(leads)

    # Beginning

    def greet(self) -> None:
        """Begin the local stream. Not sooner than needed, since the game may still be set up."""
        if self.own.terms is None:
            self.own.terms = terms_of(self._port, self._version, self.world.check_every)
            self.mesh.own.append(Kind.TERMS, write(self.own.terms))

    def _start(self) -> None:
        self.greet()
        players = self.roster.players
        if any(player.terms is None and not player.ended for player in players):
            return
        everyone = {index: player.terms for index, player in enumerate(players) if player.terms}
        now = terms_of(self._port, self._version, self.world.check_every)
        try:
            agree(self._port, now, everyone, self.mesh.local)
        except SessionError as error:
            self._fail(error)
            return
        for _ in range(self._delay):
            self._commit([])
        self.state, self._started, self._paced_ns = "playing", True, self._now_ns

    # Peers that fall silent

    def _begin_frame(self) -> None:
        before_ns = self._now_ns
        self._frame, self._now_ns = self._port.frame_time()
        # One long frame here, as at a breakpoint, is no evidence against a peer.
        passed_ns = min(self._now_ns - before_ns, self._timeout_ns // 2)
        self._stuck_ns += passed_ns
        for index, peer in list(self.mesh.live.items()):
            peer.quiet_ns, peer.heard = 0 if peer.heard else peer.quiet_ns + passed_ns, False
            if peer.quiet_ns >= self._timeout_ns and self.roster.players[index].ended:
                self.mesh.cut(1 << index)  # it has left, and its goodbye was lost

    def silent(self) -> tuple[int, ...]:
        """Return the players who are still in the game, and have not been heard for too long."""
        live = self.mesh.live.items()
        return tuple(n for n, peer in live if peer.quiet_ns >= self._timeout_ns and not peer.heard)

    def _hear_of_trouble(self) -> None:
        mesh = self.mesh
        if mesh.refusal is not None:
            self._fail(SessionError(mesh.refusal))
        elif mesh.dropped_by is not None:
            if self.state != "leaving":
                self.state = "failed"
                self._failure = SessionError(
                    f"player {mesh.dropped_by} says that this player has been dropped, and the "
                    "others play on: there is no way back into a session, so close it"
                )
        elif mesh.gone:
            for index, player in self.others:
                if not player.ended and mesh.sealed(index):
                    self.roster.end(player)

    def _fail(self, error: Exception | None) -> None:
        """Stop ticking. The error is raised a moment later, so that peers can find it too."""
        if error is not None:
            self._failure, self._lingering = error, None

    # Ending

    def leave(self) -> None:
        """Begin no further tick, and end the local stream."""
        if self.state not in ("connecting", "playing"):
            return
        if self._started:
            for _ in range(MOST_TICKS):
                if not (values := self.outbox.take()):
                    break
                self._commit(values)
            self.mesh.own.append(Kind.END)
            self.roster.end(self.own)
        self.state, self.roster.stopped, self._stuck_ns = "leaving", True, 0
        self.pace = Fraction(1)

    def _has_left(self) -> bool:
        mesh, bit = self.mesh, 1 << self.mesh.local
        if not mesh.gone & bit:
            acknowledged = sum(peer.have[mesh.local] for peer in mesh.peers.values())
            if (progress := (self.roster.confirmed, acknowledged)) != self._progress:
                self._progress, self._stuck_ns = progress, 0
            hopeless = self._stuck_ns >= self._timeout_ns or mesh.dropped_by is not None
            if self._started and not hopeless and not self._is_settled():
                return False
            mesh.cut(bit)
        return self._has_lingered()

    def _is_settled(self) -> bool:
        """Whether every tick here is final and checked, and no peer needs anything more of us."""
        checked = (self.roster.players[index].compared for index in self.mesh.live)
        return (
            self.roster.confirmed == self._port.newest_tick
            and self.mesh.delivered()
            and all(count == self.world.count for count in checked)
        )

    def _has_lingered(self) -> bool:
        if self._lingering is None:
            self._lingering = (self._frame, self._now_ns)
        frames, passed_ns = self._frame - self._lingering[0], self._now_ns - self._lingering[1]
        least, most = _LINGER_FRAMES
        return frames >= most or (frames >= least and passed_ns >= _LINGER_NS)

    def close(self) -> None:
        """Unplug, and leave the loop at the tick where its world is."""
        self.state, number = "closed", self._loop.tick_count
        self._port.set_source(None)
        unused = (values for tick, values in self.own.inputs.items() if tick > number)
        self.outbox.close([value for values in unused for value in values])
        self.effects.rewind(self.roster.confirmed)
        if self._must_load:  # an exception has kept the world from following the tasks back
            self.world.load(number)
