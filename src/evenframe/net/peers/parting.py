"""How long a player stays after it has left or failed, so that the others can finish."""

from evenframe._time.exact import NS
from evenframe.net.peers.feeds import Feeds
from evenframe.net.peers.mesh import Mesh
from evenframe.net.peers.players import Roster
from evenframe.net.peers.shared import SessionParts

_LINGER_NS = NS // 4  # for which a last word is repeated, since nobody can acknowledge it
_LINGER_FRAMES = (4, 600)  # the least, and the most on a clock that stands still


class Parting:
    """A player first waits while the others make progress, and then repeats its last word."""

    def __init__(self, shared: SessionParts, local: int, roster: Roster, feeds: Feeds) -> None:
        self._shared, self._local, self._roster, self._feeds = shared, local, roster, feeds
        self._progress = (0, 0)  # the ticks confirmed, and the bytes acknowledged
        self._stuck_ns = 0  # since that last changed
        self._lingering: tuple[int, int] | None = None  # the frame and the time of its start

    def begin(self) -> None:
        """The player has begun to leave."""
        self._stuck_ns = 0

    def pass_time(self, passed_ns: int) -> None:
        """Count time in which the peers could have answered."""
        self._stuck_ns += passed_ns

    def has_left(self, mesh: Mesh, *, started: bool, ended: bool) -> bool:
        """Say goodbye once the peers need nothing more, and stay on for the followers."""
        bit = 1 << self._local
        acknowledged = sum(peer.have(self._local) for peer in mesh.peers.values())
        if (progress := (self._roster.confirmed, acknowledged)) != self._progress:
            self._progress, self._stuck_ns = progress, 0
        patience_ns = self._shared.links.timeout_ns * (1 + ended)
        waits = started and self._stuck_ns < patience_ns and mesh.dropped_by is None
        if waits and not (mesh.gone & bit or self._is_done(mesh)):
            return False
        if waits and not self._feeds.delivered():
            self.linger_anew()
            return False
        mesh.cut(bit)
        return self.has_lingered()

    def _is_done(self, mesh: Mesh) -> bool:
        """Whether every tick here is final and checked, and no peer needs anything more of us."""
        checked = (self._roster.players[index].compared for index in mesh.live)
        return (
            self._roster.confirmed == self._shared.loop._sim.newest
            and mesh.delivered()
            and all(count == self._shared.checksums.count for count in checked)
        )

    def linger_anew(self) -> None:
        """There is a new last word, which must be repeated for the whole time."""
        self._lingering = None

    def has_lingered(self, times: int = 1) -> bool:
        """Whether the last word has been repeated long enough. The first call starts the time."""
        frame, now_ns = self._shared.links.frame, self._shared.links.now_ns
        if self._lingering is None:
            self._lingering = (frame, now_ns)
        frames, passed_ns = frame - self._lingering[0], now_ns - self._lingering[1]
        least, most = _LINGER_FRAMES
        return frames >= most or (frames >= least and passed_ns >= times * _LINGER_NS)
