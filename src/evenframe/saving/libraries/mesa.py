"""What Mesa keeps in classes: the next agent's id, and a grid's layers of properties.

All else in a model is plain Python, which a file may name after `saving.allow("mesa")`.
"""

from collections.abc import Iterable
from itertools import count
from typing import Any

from mesa import Agent, Model
from mesa.discrete_space import Cell, DiscreteSpace, Grid
from mesa.discrete_space.property_layer import PropertyDescriptor

from evenframe.saving.graph.batch import Batch, Context, Kind, Use
from evenframe.saving.kinds import registry
from evenframe.saving.kinds.instances import Instances

_IDS = Agent._ids  # by model


def _get_next_id(model: Any) -> int:
    return int(repr(_IDS.get(model, count(1))).removeprefix("count(")[:-1])


def _put_next_id(model: Any, next_id: int) -> None:
    _IDS[model] = count(next_id)


class CellClass:
    """Stands for the class that a grid makes for its cells, in which the layers are properties."""

    def __init__(self, cls: Any) -> None:
        self.cls, cls._stand_in = cls, self


def _stand_in(cls: Any) -> Any:
    made_by_grid = "_mesa_properties" in vars(cls)
    return (vars(cls).get("_stand_in") or CellClass(cls)) if made_by_grid else cls


def _get_class(made: CellClass) -> tuple[Any, ...]:
    names = sorted(made.cls._mesa_properties)
    return made.cls.__base__, *((name, vars(made.cls)[name].layer) for name in names)


def _make_class(data: tuple[Any, ...]) -> CellClass:
    if not issubclass(data[0], Cell):
        raise ValueError("a grid's cells are no cells")
    members = {"_mesa_properties": set(), "__module__": Grid.__module__}
    made = CellClass(type("GridCell", data[:1], members))
    _put_class(made, data)
    return made


def _put_class(made: CellClass, data: tuple[Any, ...]) -> None:
    for name in made.cls._mesa_properties:
        delattr(made.cls, name)
    made.cls._mesa_properties = {name for name, _ in data[1:]}
    for name, layer in data[1:]:
        setattr(made.cls, name, PropertyDescriptor(layer))


def _make_cell(cls: Any) -> Any:
    return Cell.__new__(cls.cls if type(cls) is CellClass else cls)


_CELL = registry.Registered(lambda cell: _stand_in(type(cell)), _make_cell, lambda *_: None)


class _GridCells(Kind):
    """A file cannot name a grid's own class, so it names the class that this was made from."""

    def read(self, cls: Any, objects: list[Any], context: Context) -> Iterable[Batch]:
        cls = cls.__base__ if context.use is Use.FILE else cls
        kinds = context.notes.setdefault("grid cells", {})
        return kinds.setdefault(cls, Instances(cls, _CELL)).read(cls, objects, context)  # type: ignore[no-any-return]


def _put_grid(grid: Any, made: CellClass) -> None:
    grid.cell_klass = made.cls


registry.register_base(Model, get=_get_next_id, put=_put_next_id, hidden=())
registry.register(CellClass, get=_get_class, make=_make_class, put=_put_class)
registry.add(registry.BASES, Cell, _CELL)
registry.add(registry.FAMILIES, f"{Grid.__module__}.GridCell", _GridCells())
registry.register_base(
    Grid, get=lambda grid: _stand_in(grid.cell_klass), put=_put_grid, hidden={"cell_klass"}
)
# Its own hooks for pickle would lose the connections that a model has changed.
registry.register_base(DiscreteSpace, get=lambda space: (), put=lambda *_: None, hidden=())
