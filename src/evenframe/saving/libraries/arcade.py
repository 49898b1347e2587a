"""arcade's colours are data, as its vectors and rectangles are, which are named tuples."""

from arcade.types import Color

from evenframe.saving.kinds.registry import refuse, share, trust
from evenframe.saving.libraries import DRAWN

trust(Color)
share("arcade.texture", "arcade.sound")
refuse("arcade.sprite", "arcade.sprite_list", "arcade.scene", "arcade.text", advice=DRAWN)
refuse("arcade.camera", "arcade.gui", "arcade.gl", advice=DRAWN)
