"""evenframe's `Controls`, which a game may import without any of saving."""

import sys
from typing import Any

from evenframe._loop.loop import Loop
from evenframe.saving.kinds.records import RecordKind, register

_FIELDS: dict[str, Any] = {
    "loop": ("_loop", Loop),
    "player": ("_player", int, type(None)),
    "held": ("_held", tuple),
    "pushed keys": ("_pushed", tuple),
    "events": ("_events", list),
}
_CONTROLS = sys.modules["evenframe.hosts.pygame._controls"].Controls  # which is a layer above
register(
    RecordKind("pygame controls", _CONTROLS, _FIELDS, unsaved="_taken", added={"pushed keys": ()})
)
