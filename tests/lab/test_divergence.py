import math

import pytest

from evenframe import lab


@pytest.mark.slow
def test_a_variable_step_ends_elsewhere_at_each_frame_rate():
    ends = lab.divergence()
    assert (ends[40][0], ends[80][0]) == (10.000000000000075, 9.999999999999966)


@pytest.mark.slow
def test_a_fixed_tick_ends_in_one_place_at_every_frame_rate():
    expected = 0.0
    for _ in range(500):
        expected += 0.001 * 20
    ends = lab.divergence([1, 7, 40, 80, 144], tick_rate=50)
    assert {fixed for _, fixed in ends.values()} == {expected}


@pytest.mark.parametrize("value", [0, -1, math.nan, math.inf, True, "1", 10**9])
def test_nonsense_is_refused(value):
    for arguments in ({"frame_rates": value}, {"frame_rates": [value]}, {"tick_rate": value}):
        with pytest.raises((TypeError, ValueError), match=next(iter(arguments))):
            lab.divergence(**arguments)
