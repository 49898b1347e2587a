"""What peers must have in common before the first tick, and bringing that about."""

import zlib
from collections.abc import Mapping

from evenframe._loop.loop import Loop
from evenframe._sim.simulation import Position
from evenframe.net._link import SessionError
from evenframe.net._wire import write
from evenframe.net.peers.messages import Terms
from evenframe.net.peers.shared import SessionParts

_MUST_AGREE = {
    "version": ("version={!r:.120}", "all must run the same release of the game"),
    "planner": ("evenframe's planner {}", "all must run the same release of evenframe"),
    "players": ("players={}", "all must pass the same"),
    "tick_rate": ("tick_rate={:.40}", "all must have the same tick rate"),
    "check_every": ("check_every={}", "all must pass the same"),
}
_COMPARED = {
    "state": "what state= returns",
    "world": "its world=",
    "save": "what save= returns",
    "nothing": "only loop.random",
}
_ELSEWHERE = (
    "pass world= on every machine, or add the tasks and jobs in the match's first tick, or make a "
    "new Loop for the session"
)


def terms_of(shared: SessionParts) -> Terms:
    """Describe the local game as it is now."""
    from evenframe.phases._planner import VERSION  # loads NumPy

    loop, world, checksums = shared.loop, shared.world, shared.checksums
    tick, time, skew, _, _ = loop._sim.position()
    return Terms(
        shared.version, VERSION, shared.players, str(loop._sim.rate), checksums.every,
        tick, str(time), str(skew), loop._sim.is_empty, loop.seed.to_bytes(8),
        loop._sim.random_is_used, zlib.crc32(write(loop._sim.random.getstate())), world.savable,
        checksums.compares,
    )  # fmt: skip


def check_terms(
    now: Terms, everyone: Mapping[int, Terms], local: int | None, *, following: bool = False
) -> None:
    """Raise `SessionError` unless all run the same game."""
    for player, terms in everyone.items():
        unlike = (terms.compares == "world") != (now.compares == "world")
        if unlike and now.check_every and local is not None:
            raise SessionError(
                f"player {player} compares {_COMPARED[terms.compares]}, and this game "
                f"{_COMPARED[now.compares]}: all must pass world= and state= alike"
            )
        for field, (wording, fix) in _MUST_AGREE.items():
            theirs, ours = getattr(terms, field), getattr(now, field)
            # A match may have changed its rate, and nobody compares with a spectator.
            free = following and (
                field == "tick_rate" or (field == "check_every" and local is None)
            )
            if theirs != ours and not free:
                who = "this game, when it greeted its peers," if player == local else None
                raise SessionError(
                    f"{who or f'player {player}'} has {wording.format(theirs)}, and this game has "
                    f"{wording.format(ours)}: {fix}"
                )


def needs_save(everyone: Mapping[int, Terms]) -> bool:
    """Whether the loops have gone different ways, so that all take the first player's game."""
    terms = everyone.values()
    apart = len({(each.tick_count, each.time) for each in terms}) > 1
    drawn = len({each.random for each in terms}) > 1 and any(each.drawn for each in terms)
    return all(each.savable for each in terms) and (apart or drawn)


def agree(loop: Loop, now: Terms, everyone: Mapping[int, Terms], local: int) -> None:
    """Bring the loop to the same tick and random numbers as all others, or raise `SessionError`."""
    furthest = max(everyone, key=lambda n: (everyone[n].tick_count, int(everyone[n].time), -n))
    goal, seed = everyone[furthest], int.from_bytes(everyone[min(everyone)].seed)
    for player, terms in everyone.items():
        if (terms.tick_count, terms.time) != (goal.tick_count, goal.time):
            if not now.empty or not all(each.empty for each in everyone.values()):
                raise SessionError(
                    f"player {furthest} has run {goal.tick_count} ticks, and player {player} has "
                    f"run {terms.tick_count} ticks, among tasks or jobs: {_ELSEWHERE}"
                )
            _move(loop, now, goal)
            break
    if goal.tick_count:  # an earlier match or a menu has drawn numbers, which nothing depends on
        if any(terms.random != goal.random for terms in everyone.values()):
            loop._sim.reseed((seed + goal.tick_count) % 2**64)
    elif any(terms.seed != now.seed for terms in everyone.values()):
        drawn = [player for player, terms in {**everyone, local: now}.items() if terms.drawn]
        if drawn:
            raise SessionError(
                f"player {drawn[0]} has used loop.random before the session began, and the seeds "
                "differ: build the world in the first tick, or give every Loop the same seed="
            )
        loop._sim.reseed(seed)


def follow(loop: Loop, now: Terms, start: Terms) -> None:
    """Bring a spectator's loop to where the match began, or raise `SessionError`."""
    if now.tick_rate != start.tick_rate:
        raise SessionError(
            f"the players have tick_rate={start.tick_rate:.40}, and this game has "
            f"tick_rate={now.tick_rate}: all must have the same tick rate"
        )
    if (now.tick_count, now.time) != (start.tick_count, start.time):
        if not now.empty:
            raise SessionError(f"the match began after tick {start.tick_count}: {_ELSEWHERE}")
        _move(loop, now, start)
    if now.random != start.random:
        if start.drawn or (now.drawn and not now.tick_count):
            raise SessionError(
                "loop.random was used before the match began, and differently here: pass world= on "
                "every machine, or build the world in the first tick"
            )
        loop._sim.reseed(int.from_bytes(start.seed))


def _move(loop: Loop, now: Terms, goal: Terms) -> None:
    if (now.tick_count, now.time) != (goal.tick_count, goal.time):
        serial, rate = loop._sim.position().serial, loop._sim.rate
        loop._sim.move_to(Position(goal.tick_count, int(goal.time), int(goal.skew), serial, rate))
