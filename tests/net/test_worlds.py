"""What a `world=` may be."""

import sys

import pytest

from evenframe import Loop
from evenframe.net import Session


@pytest.mark.parametrize("world", [Session, sys, lambda: 0, 5, ([], []), Loop()])
def test_a_world_that_could_not_be_refilled_is_refused(world):
    loop = Loop()
    with pytest.raises(TypeError, match="an object, dict or list that holds the game's state"):
        Session(loop, players=2, local=0, world=world)
    assert len(list(loop.advance(seconds=0.05).ticks())) == 3
