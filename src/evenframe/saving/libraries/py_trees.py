"""py_trees' behaviours and trees, which are plain Python objects, and its global blackboard."""

from typing import Any

import py_trees
from py_trees.behaviour import Behaviour
from py_trees.blackboard import Blackboard

from evenframe.saving.kinds import registry


class Board:
    """Stands for the blackboard, which lies in a class. It is false while that is empty."""

    def __bool__(self) -> bool:
        return bool(Blackboard.storage or Blackboard.metadata)


def _get(board: Board) -> tuple[Any, ...]:
    return dict(Blackboard.storage), dict(Blackboard.metadata), dict(Blackboard.clients)


def _put(board: Board, data: tuple[Any, ...]) -> None:
    Blackboard.storage, Blackboard.metadata, Blackboard.clients = map(dict, data)


def _renew_iterator(behaviour: Any, data: tuple[()]) -> None:
    """A behaviour holds a generator that it never starts."""
    behaviour.iterator = behaviour.tick()


registry.register_base(Behaviour, get=lambda _: (), put=_renew_iterator, hidden={"iterator"})
registry.register(Board, get=_get, make=lambda data: Board(), put=_put)
registry.MODULES["py_trees"] = Board()
registry.trust_classes_in(py_trees.behaviour, py_trees.behaviours, py_trees.composites)
registry.trust_classes_in(py_trees.decorators, py_trees.trees, py_trees.visitors)
registry.trust_classes_in(py_trees.blackboard, py_trees.common, py_trees.logging)
_POLICY = py_trees.common.ParallelPolicy
registry.trust(_POLICY.Base, _POLICY.SuccessOnAll, _POLICY.SuccessOnOne, _POLICY.SuccessOnSelected)
