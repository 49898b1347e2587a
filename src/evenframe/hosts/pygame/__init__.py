"""evenframe in pygame, in two steps.

`Clock` takes the place of `pygame.time.Clock`, and keeps the rate that is asked for. `PygameLoop`
is a `Loop` that flips the display, runs at its refresh rate, and rests in the background.
"""

from evenframe.hosts.pygame._clock import Clock
from evenframe.hosts.pygame._loop import PygameLoop

__all__ = ["Clock", "PygameLoop"]
