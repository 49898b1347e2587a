"""What peers must have in common before the first tick."""

from collections.abc import Mapping

from evenframe._loop.port import Port
from evenframe.net._wire import Terms

_MUST_AGREE = {
    "version": ("version={!r:.120}", "all must run the same release of the game"),
    "planner": ("evenframe's planner {}", "all must run the same release of evenframe"),
    "tick_rate": ("tick_rate={:.40}", "all must have the same tick rate"),
    "tick_count": ("run {} ticks", "make a new Loop for the session"),
    "check_every": ("check_every={}", "all must pass the same"),
}


class SessionError(RuntimeError):
    """The session cannot go on: a peer does not match, or the others have dropped this one."""


def terms_of(port: Port, version: str, check_every: int) -> Terms:
    """Describe the local game as it is now."""
    from evenframe.phases._planner import VERSION  # loads NumPy

    rate, seed = str(port.next_rate), port.loop.seed.to_bytes(8)
    return Terms(
        version, VERSION, rate, port.loop.tick_count, check_every, seed, port.random_is_used
    )


def agree(port: Port, now: Terms, everyone: Mapping[int, Terms], local: int) -> None:
    """Raise `SessionError` unless all match, and give `loop.random` the first player's seed."""
    for player, terms in everyone.items():
        for field, (wording, fix) in _MUST_AGREE.items():
            theirs, ours = getattr(terms, field), getattr(now, field)
            if theirs != ours:
                who = "this game, when it greeted its peers," if player == local else None
                raise SessionError(
                    f"{who or f'player {player}'} has {wording.format(theirs)}, and this game has "
                    f"{wording.format(ours)}: {fix}"
                )
    if all(terms.seed == now.seed for terms in everyone.values()):
        return
    drawn = [player for player, terms in {**everyone, local: now}.items() if terms.drawn]
    if drawn:
        raise SessionError(
            f"player {drawn[0]} has used loop.random before the session began, and the seeds "
            "differ: build the world in the first tick, or give every Loop the same seed="
        )
    port.reseed(int.from_bytes(everyone[min(everyone)].seed))
