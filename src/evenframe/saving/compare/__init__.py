"""Comparing worlds, for peers and for recordings, through the kinds that save them.

`contents` takes a world apart, `sums` makes checksums of that, and `difference` finds where two
worlds differ. None of them changes a world.
"""

from evenframe.saving.compare.contents import WHOLE, Contents
from evenframe.saving.compare.difference import first_difference, looped_set
from evenframe.saving.compare.sums import Sums, checksums

__all__ = ["WHOLE", "Contents", "Sums", "checksums", "first_difference", "looped_set"]
