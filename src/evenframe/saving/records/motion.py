"""What a saved game holds of a `Smooth` and a `History`."""

from types import NoneType

from evenframe.motion._history import History
from evenframe.motion._smooth import Smooth
from evenframe.motion._stride import RowStrides, Stride
from evenframe.saving.kinds.records import Record, register

register(
    Record(
        "smooth",
        Smooth,
        {
            "angle": ("_angle", str, NoneType),
            "previous": ("_previous",),
            "current": ("_current",),
            "moves to ease": ("_easing", int),
            "right": ("_right",),
            "stride": ("_stride", Stride, NoneType),
            "row strides": ("_row_strides", RowStrides, NoneType),
        },
    )
)
register(
    Record(
        "stride",
        Stride,
        {
            "mover": ("_mover",),
            "moved on": ("_moved", int),
            "lag": ("_lag", int, float),
            "reach": ("_reach", int),
            "paused on": ("_paused_on", int, NoneType),
            "trail": ("_trail", tuple),
            "gaps": ("_gaps", tuple),
            "straight": ("_straight", bool, NoneType),
        },
    )
)
register(
    Record(
        "history",
        History,
        {
            "angle": ("_angle", str, NoneType),
            "seconds": ("_seconds", float),
            "times": ("_times", list),
            "values": ("_values", list),
            "last asked": ("_asked",),
            "held": ("_held", tuple, NoneType),
        },
    )
)
register(
    Record(
        "row strides",
        RowStrides,
        {
            "crowd": ("_crowd",),
            "goal": ("_goal",),
            "moved on": ("_moved", int),
            "lag": ("_lag",),
            "ticks left": ("_left",),
        },
    )
)
