"""What a saved game holds of a `Smooth` and a `History`: the fields that they declare."""

from evenframe.motion._history import History
from evenframe.motion._smooth import Smooth
from evenframe.motion._stride import RowStrides, Stride
from evenframe.saving.kinds.records import Record, register

register(Record("smooth", Smooth))
register(Record("stride", Stride))
register(Record("row strides", RowStrides))
register(Record("history", History))
