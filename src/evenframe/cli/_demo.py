"""`evenframe demo`."""

from evenframe.cli._failure import Failure


def demo() -> None:
    """Run a colony of pathfinding agents at even frames."""
    raise Failure("the demo is not built yet")
