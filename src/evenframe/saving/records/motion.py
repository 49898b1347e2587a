"""What a saved game holds of a `Smooth` and a `History`: the fields that they declare."""

from evenframe.motion._history import History
from evenframe.motion._smooth import Smooth
from evenframe.motion._stride import RowStrides, Stride
from evenframe.saving.kinds.records import RecordKind, register

register(RecordKind("smooth", Smooth))
register(RecordKind("stride", Stride))
register(RecordKind("row strides", RowStrides))
register(RecordKind("history", History))
