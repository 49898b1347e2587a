"""esper's entities, processors and event handlers, which it keeps in its module.

They are saved beside every world, in all of esper's worlds.
"""

from itertools import count
from typing import Any

import esper

from evenframe.saving.kinds import registry


class Worlds:
    """Stands for the state in esper's module. It is false while that is empty."""

    def __bool__(self) -> bool:
        return any(entities or processors for _, _, entities, _, processors, _ in _get(self)[1:])


def _get(worlds: Worlds) -> tuple[Any, ...]:
    current, saved = esper.current_world, []
    for name in esper.list_worlds():
        esper.switch_world(name)
        handlers = [(event, ref()) for event, refs in esper.event_registry.items() for ref in refs]
        handlers.sort(key=lambda pair: (str(pair[0]), getattr(pair[1], "__qualname__", "")))
        entities = {entity: tuple(parts.items()) for entity, parts in esper._entities.items()}
        next_entity = int(repr(esper._entity_count).removeprefix("count(")[:-1])
        dead, processors = tuple(sorted(esper._dead_entities)), tuple(esper._processors)
        saved.append((name, next_entity, entities, dead, processors, tuple(handlers)))
    esper.switch_world(current)
    return current, *saved


def _put(worlds: Worlds, data: tuple[Any, ...]) -> None:
    current, *saved = data
    for name, next_entity, entities, dead, processors, handlers in saved:
        esper.switch_world(name)
        esper.clear_database()
        esper._entity_count = count(next_entity)
        for entity, parts in entities.items():
            esper._entities[entity] = dict(parts)
            for cls, _ in parts:
                esper._components.setdefault(cls, set()).add(entity)
        esper._dead_entities.update(dead)
        esper._processors[:] = processors
        esper._processors_dict = {type(processor): processor for processor in processors}
        esper.event_registry.clear()
        for event, handler in handlers:
            esper.set_handler(event, handler)
    esper.switch_world(current)
    for name in set(esper.list_worlds()) - {current, *(world[0] for world in saved)}:
        esper.delete_world(name)


# A query goes through a set of entities, whose order depends on its history.
registry.register(Worlds, get=_get, make=lambda data: Worlds(), put=_put, exact=False)
registry.MODULES["esper"] = Worlds()
registry.trust(esper.Processor, esper.process, esper.timed_process, esper.delete_entity)
