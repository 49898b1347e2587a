"""evenframe in pygame, in two steps.

`Clock` takes the place of `pygame.time.Clock`, and keeps the rate that is asked for. `PygameLoop`
is a `Loop` that flips the display, runs at its refresh rate, and rests in the background.
`Controls` takes keys, mouse and events to the ticks, and `draw_sprites` draws between them.
"""

from evenframe.hosts.pygame._clock import Clock
from evenframe.hosts.pygame._controls import Controls
from evenframe.hosts.pygame._loop import PygameLoop
from evenframe.hosts.pygame._sprites import draw_sprites

__all__ = ["Clock", "Controls", "PygameLoop", "draw_sprites"]
