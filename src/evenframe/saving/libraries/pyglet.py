"""pyglet's vectors are data. Its pictures and sounds are shared, and its sprites refused."""

import pyglet.math

from evenframe.saving.kinds.registry import refuse, share, trust_classes_in
from evenframe.saving.libraries import DRAWN

trust_classes_in(pyglet.math)
# By name, since importing some of these opens a window.
share("pyglet.image", "pyglet.media", "pyglet.font", "pyglet.window", "pyglet.input")
refuse("pyglet.sprite", "pyglet.shapes", "pyglet.text", "pyglet.graphics", advice=DRAWN)
refuse("pyglet.model", "pyglet.gui", advice=DRAWN)
